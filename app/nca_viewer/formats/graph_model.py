"""The TensorFlow.js graph that the Growing NCA notebook saves."""

from typing import Annotated, Any

import msgspec
import numpy as np

from nca_viewer.errors import NcaError, format_list
from nca_viewer.formats.encoding import decode_array, deinterleave_inputs, make_float_layers
from nca_viewer.formats.model_factory import make_growing_model
from nca_viewer.model.model import ModelSpec


class Dimension(msgspec.Struct):
    size: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = 0


class Shape(msgspec.Struct):
    dim: list[Dimension] = []


class Tensor(msgspec.Struct, rename="camel"):
    dtype: str = ""
    tensor_shape: Shape = msgspec.field(default_factory=Shape)
    tensor_content: bytes = b""


class Value(msgspec.Struct):
    tensor: Tensor | None = None


class Attributes(msgspec.Struct):
    value: Value | None = None


class Node(msgspec.Struct):
    op: str
    attr: Attributes = msgspec.field(default_factory=Attributes)


class Graph(msgspec.Struct):
    node: list[Node]


def matches_format(document: Any) -> bool:
    """Return whether the parsed JSON is a TensorFlow.js graph model."""
    return isinstance(document, dict) and document.get("format") == "graph-model"


def decode_models(document: Any, name: str) -> list[ModelSpec]:
    """Extract one growing model from the graph's constants, and name it `name`."""
    nodes = msgspec.convert(document.get("modelTopology"), Graph, strict=False).node
    tensors = [node.attr.value.tensor for node in nodes if node.op == "Const" and node.attr.value]
    arrays = [
        _decode_tensor(tensor)
        for tensor in tensors
        if tensor and tensor.dtype == "DT_FLOAT" and tensor.tensor_content
    ]
    # Node names and order vary, so the layers are identified by their shapes.
    kernels = [array[0, 0].T for array in arrays if array.ndim == 4 and array.shape[:2] == (1, 1)]
    biases = [array for array in arrays if array.ndim == 1]
    if len(kernels) != 2 or sorted(map(len, kernels)) != sorted(map(len, biases)):
        shapes = format_list([list(array.shape) for array in kernels + biases], 12) or "none"
        raise NcaError(f"the graph lacks the two layers of a Growing NCA; weight shapes: {shapes}")
    w1, w2 = kernels if kernels[0].shape[1] == 3 * len(kernels[1]) else kernels[::-1]
    b1, b2 = biases if len(biases[0]) == len(w1) else biases[::-1]
    return [
        make_growing_model(
            name, make_float_layers(deinterleave_inputs(w1, w1.shape[1] // 3, 3), b1, w2, b2)
        )
    ]


def _decode_tensor(tensor: Tensor) -> np.ndarray:
    shape = tuple(dimension.size for dimension in tensor.tensor_shape.dim)
    return decode_array("a constant", tensor.tensor_content, "float32", shape)
