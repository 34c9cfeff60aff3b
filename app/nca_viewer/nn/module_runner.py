"""Calls a copy of a user's module on channels-last grids, whichever layout the module takes."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature

import torch
from torch import Tensor, nn

from nca_viewer.errors import NcaError, format_error

# The axes of (batch, height, width, channels), in the order that a module takes them.
AXIS_ORDERS = ((0, 3, 1, 2), (0, 1, 2, 3))
STEP_COUNT_PATTERN = re.compile(r"(n_?|num_)?(steps|iters|iterations)|step_n|step_count")


@dataclass(frozen=True)
class ModuleRunner:
    """Maps a float32 CPU tensor (1, height, width, inputs) to one with `output_size` channels."""

    module: nn.Module
    axis_order: tuple[int, ...]
    output_size: int

    def __call__(self, inputs: Tensor) -> Tensor:
        arguments = inputs.permute(self.axis_order).to(_get_parameter(self.module))
        arguments = arguments.clone(memory_format=torch.contiguous_format)
        try:
            outputs = self.module(arguments, **_get_single_step_keywords(self.module))
        except Exception as error:  # The user's code may raise anything.
            cause = f"{type(error).__name__}: {format_error(error)[:200]}"
            raise NcaError(f"calling the module raises {cause}") from error
        shape = [(*inputs.shape[:3], self.output_size)[axis] for axis in self.axis_order]
        for output in outputs if isinstance(outputs, tuple | list) else [outputs]:
            if isinstance(output, Tensor) and list(output.shape) == shape:
                return output.movedim((0, 1, 2, 3), self.axis_order).cpu().float()
        raise NcaError(f"the module returns no tensor of shape {tuple(shape)}")


def find_runner(module: nn.Module, inputs: Tensor, output_size: int) -> ModuleRunner | NcaError:
    """Return a runner for the layout in which `module` accepts `inputs`, or else its error."""
    errors = []
    for axis_order in AXIS_ORDERS:
        try:
            (runner := ModuleRunner(module, axis_order, output_size))(inputs)
        except NcaError as error:
            errors.append(error)
        else:
            return runner
    return errors[0]


def _get_single_step_keywords(module: nn.Module) -> dict[str, int]:
    """Return 1 for each parameter of `module.forward` that counts steps."""
    if isinstance(module, torch.jit.ScriptModule):  # It has no Python signature.
        return {}
    return dict.fromkeys(
        filter(STEP_COUNT_PATTERN.fullmatch, signature(module.forward).parameters), 1
    )


@contextmanager
def isolate_module(module: nn.Module) -> Iterator[nn.Module]:
    """Yield a copy of `module` in eval mode. Calls are seeded, and in full float32 precision.

    The copy stays on its device, which its code may name. torch's random state is restored.
    """
    parameter = _get_parameter(module)
    device_type = "cuda" if parameter.is_cpu else parameter.device.type
    devices = [] if parameter.is_cpu else [parameter.device]
    with torch.random.fork_rng(devices, device_type=device_type), torch.no_grad(), _disable_tf32():
        torch.default_generator.manual_seed(0)
        module = _copy_module(module).eval()
        yield module if parameter.dtype == torch.float64 else module.float()


def _get_parameter(module: nn.Module) -> Tensor:
    """Return a tensor with the device and dtype of `module`."""
    return next(module.parameters(), torch.empty(0))


def _copy_module(module: nn.Module) -> nn.Module:
    # Observing the module's operations needs the eager module inside torch.compile's wrapper.
    module = getattr(module, "_orig_mod", module)
    # deepcopy refuses computed tensors, which pruning and weight_norm store as attributes.
    memo = {
        id(value): value.detach().clone()
        for submodule in module.modules()
        for value in vars(submodule).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        return copy.deepcopy(module, memo)
    except Exception as error:
        raise NcaError(
            f"the module cannot be copied for checking ({format_error(error)[:120]}); pass its "
            "state_dict() to convert it unchecked"
        ) from error


@contextmanager
def _disable_tf32() -> Iterator[None]:
    backends = torch.backends.cuda.matmul, torch.backends.cudnn.conv  # type: ignore[attr-defined]
    precisions = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        yield
    finally:
        for backend, precision in zip(backends, precisions, strict=True):
            backend.fp32_precision = precision
