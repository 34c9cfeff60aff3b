"""The torch implementations of the step, as baselines for `nca-viewer bench`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor

from nca_viewer.model.model import Model
from nca_viewer.model.rule import FloatArray
from nca_viewer.nn.dense import FoldedStep, get_weight_tensors
from nca_viewer.nn.sparse import SparseRollout, supports_rule
from nca_viewer.training.devices import select_device

StepFunction = Callable[[Tensor], Tensor]
Baseline = Callable[[int], None]  # Runs the given number of steps, and blocks until they finish.

STEPS_PER_GRAPH = 20  # Amortizes the launch overhead of a CUDA graph.


def make_torch_baselines(model: Model, initial_state: FloatArray) -> dict[str, Baseline]:
    """Return the available baselines by name. `initial_state` is (height, width, channels)."""
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")  # Enables tensor cores, if present.
    baselines = {}
    if supports_rule(model.rule):
        baselines["torch sparse"] = _make_sparse_baseline(model, initial_state)
    for device in dict.fromkeys((select_device(), "cpu")):
        with suppress(RuntimeError):  # torch also lists GPUs for which it has no kernels.
            return _make_dense_baselines(model, initial_state, device) | baselines
    return baselines


def _make_sparse_baseline(model: Model, initial_state: FloatArray) -> Baseline:
    """Wrap the trainer's CPU rollout, which evaluates only the cells that update."""
    height, width = initial_state.shape[:2]
    rollout = SparseRollout(model.rule, (width, height), batch_size=1)
    weights, rng = get_weight_tensors(model), np.random.default_rng(0)

    def run_steps(step_count: int) -> None:
        rollout.unflatten_cells(rollout.state).copy_(torch.from_numpy(initial_state))
        random_bytes = rng.integers(256, size=(step_count, 1, height, width), dtype=np.uint8)
        update_masks = torch.from_numpy(random_bytes < 256 * model.rule.fire_rate)
        for _ in rollout.iterate_steps(update_masks, *weights):
            pass

    return run_steps


def _make_dense_baselines(
    model: Model, initial_state: FloatArray, device: str
) -> dict[str, Baseline]:
    """Wrap the dense step: eager, compiled if torch finds a compiler, and as a CUDA graph."""
    height, width = initial_state.shape[:2]
    folded_step = FoldedStep.from_model(model, (width, height), device)
    initial_batch = torch.from_numpy(initial_state)[None].to(device)
    torch.compiler.reset()

    def step_state(state: Tensor) -> Tensor:
        return folded_step(state, torch.rand(state.shape[:3], device=device) < model.rule.fire_rate)

    def run_steps(step_function: StepFunction, step_count: int) -> None:
        final_state = _repeat_step(step_function, initial_batch, step_count)
        final_state[0, 0, 0, 0].item()  # Synchronizes with the device.

    step_functions: dict[str, StepFunction] = {"torch eager": step_state}
    run_steps(step_state, 1)
    with suppress(RuntimeError):
        run_steps(compiled_step := torch.compile(step_state, dynamic=False), 2)
        step_functions["torch.compile"] = compiled_step
    baselines: dict[str, Baseline] = {
        name: partial(run_steps, function) for name, function in step_functions.items()
    }
    if device == "cuda":
        fastest_step = step_functions.get("torch.compile", step_state)
        baselines["CUDA graph"] = _make_cuda_graph_baseline(fastest_step, initial_batch)
    return baselines


def _make_cuda_graph_baseline(step_function: StepFunction, initial_batch: Tensor) -> Baseline:
    """Capture one graph of `STEPS_PER_GRAPH` steps, and one of a single step for the remainder."""
    state, graphs = initial_batch.clone(), [torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()]
    for graph, graph_step_count in zip(graphs, (STEPS_PER_GRAPH, 1), strict=True):
        with torch.cuda.graph(graph):
            state.copy_(_repeat_step(step_function, state, graph_step_count))

    def run_steps(step_count: int) -> None:
        state.copy_(initial_batch)
        for graph, replay_count in zip(graphs, divmod(step_count, STEPS_PER_GRAPH), strict=True):
            for _ in range(replay_count):
                graph.replay()
        torch.cuda.synchronize()

    return run_steps


@torch.no_grad()
def _repeat_step(step_function: StepFunction, state: Tensor, step_count: int) -> Tensor:
    for _ in range(step_count):
        state = step_function(state)
    return state
