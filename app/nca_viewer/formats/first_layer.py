"""Rewrites a user's perception kernels and first layer as one matrix over the rule's inputs."""

import re
from dataclasses import replace

import numpy as np

from nca_viewer.errors import NcaError
from nca_viewer.formats.encoding import deinterleave_inputs
from nca_viewer.formats.rule_file import InputOrder
from nca_viewer.formats.tensor_chain import LinearMap, format_maps
from nca_viewer.model.rule import Rule

KERNEL_TOLERANCE = 1e-5  # Relative to a kernel's largest weight.
MISSING_ORDER_MESSAGE = (
    'the tensors do not determine the order of the inputs; set input_order to "blocks" (each '
    'filter for all channels, as from torch.cat) or "interleaved" (all filters for each channel)'
)


def merge_perception(
    rule: Rule, linear_maps: list[LinearMap], input_order: InputOrder | None
) -> list[LinearMap]:
    """Return one matrix for each layer of the update network, with the inputs in blocks."""
    kernels = [item for item in linear_maps if item.is_kernel]
    matrices = [item for item in linear_maps if not item.is_kernel]
    expected_shapes = rule.update_network.layer_shapes
    # A kernel after a matrix that takes the state would convolve hidden units.
    if len(kernels) == 1 and matrices and linear_maps[0].weights.shape[1:] != (rule.channels,):
        layers = _fold_kernel(rule, kernels[0], matrices, input_order)
        if [item.weights.shape for item in layers] == expected_shapes:
            return layers
    if [item.weights.shape for item in matrices] != expected_shapes:
        raise NcaError(
            f"the rule's update network is {rule.update_network}, for {rule.channels} channels and "
            f"{len(rule.filters)} filters, but the state dict has {format_maps(linear_maps)}; "
            "check the rule's channels, hidden, filters and decoder"
        )
    for kernel in kernels:
        _check_constant_kernel(rule, kernel)
    return [_reorder_inputs(rule, matrices[0], input_order), *matrices[1:]]


def _reorder_inputs(rule: Rule, first: LinearMap, input_order: InputOrder | None) -> LinearMap:
    if input_order == "blocks" or len(rule.filters) == 1:
        return first
    if input_order is None:
        raise NcaError(MISSING_ORDER_MESSAGE)
    return replace(
        first, weights=deinterleave_inputs(first.weights, rule.channels, len(rule.filters))
    )


def _check_constant_kernel(rule: Rule, kernel: LinearMap) -> None:
    """Raise unless `kernel` only stores some of the rule's filters, as a buffer does."""
    side = kernel.weights.shape[-1]
    differences = kernel.weights.reshape(-1, 1, side**2) - _get_filter_matrix(rule, side)
    if kernel.bias is not None or np.abs(differences).max(2).min(1).max() > KERNEL_TOLERANCE:
        raise NcaError(
            f"the kernel {kernel} is not among the rule's filters; correct filters, or list the "
            "key in ignored_tensors"
        )


def _fold_kernel(
    rule: Rule, kernel: LinearMap, matrices: list[LinearMap], input_order: InputOrder | None
) -> list[LinearMap]:
    """Return the layers, with `kernel` as the first or folded into it. Empty if no shape fits."""
    first, (kernel_count, group_size) = matrices[0], kernel.weights.shape[:2]
    feature_count = first.weights.shape[1] - (rule.input_size - rule.perception_size)
    if group_size == 1 and feature_count == kernel_count * rule.channels:
        kernel, channel_indices = _share_kernel(rule, kernel, input_order)
    elif feature_count == kernel_count and kernel_count * group_size % rule.channels == 0:
        channel_indices = _get_group_offsets(rule, kernel, input_order)
    else:
        return []
    if channel_indices.max() + group_size > rule.channels:
        return []
    weights = np.zeros((feature_count, len(rule.filters), rule.channels))
    coefficients = _express_in_filters(rule, kernel)
    for row, channel in enumerate(channel_indices):
        weights[row, :, channel : channel + group_size] = coefficients[row].T
    perception = replace(kernel, weights=weights.reshape(feature_count, -1))
    if len(matrices) < len(rule.update_network.layer_shapes):
        return [perception, *matrices]
    if group_size == rule.channels and _has_module_between(kernel.key, first.key):
        raise NcaError(
            f"the module between {kernel} and {first} is probably an activation, which the rule's "
            "hidden omits; pass the module itself to from_torch if it is not"
        )
    return [_compose_maps(perception, first), *matrices[1:]]


def _has_module_between(first_key: str, second_key: str) -> bool:
    """Return whether the keys have indices in one `nn.Sequential` that are not adjacent."""
    match = re.fullmatch(
        r"(|.*\.)(\d{1,3})\.weight \1(\d{1,3})\.weight", f"{first_key} {second_key}"
    )
    return bool(match and int(match[3]) - int(match[2]) > 1)


def _share_kernel(
    rule: Rule, kernel: LinearMap, input_order: InputOrder | None
) -> tuple[LinearMap, np.ndarray]:
    """Repeat a kernel that applies to every channel. Also return the channel of each output."""
    if input_order is None:
        raise NcaError(MISSING_ORDER_MESSAGE)
    indices = np.indices((len(kernel.weights), rule.channels))
    kernel_indices, channel_indices = (
        item.ravel("C" if input_order == "blocks" else "F") for item in indices
    )
    bias = None if kernel.bias is None else kernel.bias[kernel_indices]
    return LinearMap(kernel.key, kernel.weights[kernel_indices], bias), channel_indices


def _get_group_offsets(rule: Rule, kernel: LinearMap, input_order: InputOrder | None) -> np.ndarray:
    """Return the first channel that each output of a grouped or dense convolution reads."""
    kernel_count, group_size = kernel.weights.shape[:2]
    if group_size == 1 and kernel_count > rule.channels:
        # A block of copies for each filter may be applied to `state.repeat(1, filters, 1, 1)`.
        blocks = kernel.weights.reshape(kernel_count // rule.channels, rule.channels, -1)
        has_blocks = (blocks == blocks[:, :1]).all()
        if has_blocks and input_order is None:
            raise NcaError(MISSING_ORDER_MESSAGE)
        if has_blocks and input_order == "blocks":
            return np.tile(np.arange(rule.channels), len(blocks))
    if input_order == "blocks" and group_size < rule.channels < kernel_count:
        raise NcaError(f'input_order is "blocks", but the outputs of {kernel} are interleaved')
    group_indices = np.arange(kernel_count) * rule.channels // (kernel_count * group_size)
    return np.asarray(group_indices * group_size)


def _express_in_filters(rule: Rule, kernel: LinearMap) -> np.ndarray:
    """Return the (outputs, inputs, filters) coefficients of the rule's filters in `kernel`."""
    side = max(kernel.weights.shape[-1], 2 * rule.kernel_radius + 1)
    margin = (side - kernel.weights.shape[-1]) // 2
    taps = np.pad(kernel.weights, [(0, 0)] * 2 + [(margin, margin)] * 2)
    taps, filter_matrix = taps.reshape(*taps.shape[:2], -1), _get_filter_matrix(rule, side)
    coefficients: np.ndarray = taps @ np.linalg.pinv(filter_matrix)
    if np.abs(coefficients @ filter_matrix - taps).max() > KERNEL_TOLERANCE * np.abs(taps).max():
        raise NcaError(
            f"the kernel {kernel} is not a combination of the rule's filters; for any 3×3 kernel, "
            'set filters to "learned"'
        )
    return coefficients


def _get_filter_matrix(rule: Rule, side: int) -> np.ndarray:
    """Return each filter as a flat `side` × `side` kernel, without the taps outside it."""
    kernels, radius = np.zeros((len(rule.filters), side, side)), side // 2
    for kernel, filter_ in zip(kernels, rule.filters, strict=True):
        for dx, dy, weight in filter_.taps:
            if max(abs(dx), abs(dy)) <= radius:
                kernel[radius + dy, radius + dx] += weight
    return kernels.reshape(len(kernels), -1)


def _compose_maps(perception: LinearMap, first: LinearMap) -> LinearMap:
    """Return `first` after `perception`. Further columns of `first` take positional inputs."""
    feature_weights, position_weights = np.hsplit(first.weights, [len(perception.weights)])
    bias = first.bias
    if perception.bias is not None:
        bias = feature_weights @ perception.bias + (0 if bias is None else bias)
    weights = np.hstack([feature_weights @ perception.weights, position_weights])
    return LinearMap(first.key, weights, bias)
