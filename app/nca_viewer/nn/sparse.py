"""The sparse rollout, for CPUs: it evaluates only the cells that update.

The batch is one flat array of cells with padding around each grid, so a neighbor is at a fixed
offset. Filters are weighted sums of rows, which `embedding_bag` computes efficiently. The state is
updated in place and the backward pass is hand-written, since autograd would copy every grid at
every step.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_viewer.model.network import NetworkSpec
from nca_viewer.model.rule import ALIVE_THRESHOLD, PaddingMode, Rule, Size
from nca_viewer.model.step import NUMPY_PAD_MODES
from nca_viewer.nn.dense import RolloutResult
from nca_viewer.nn.network import Network, unpack_weights


def supports_rule(rule: Rule) -> bool:
    """Return whether the forward pass supports `rule`."""
    return rule.perception_scales == 1


def supports_gradients(rule: Rule) -> bool:
    """Return whether the backward pass supports `rule` too."""
    return supports_rule(rule) and rule.bounds is None and rule.edge != "repeat"


class StepActivations(NamedTuple):
    """The tensors of one step that the backward pass needs."""

    updated_indices: Tensor  # (n,) flat cell indices
    perception: Tensor  # (n, perception_size)
    hidden_layers: list[tuple[Tensor, Tensor]]  # Each activation function's inputs and outputs.
    survivor_mask: Tensor  # (cells,) false where the alive mask zeroed the cell


Tap = tuple[int, int, float]  # A flat cell offset, a row index within that cell, and a weight.


class _Stencil:
    """Weighted sums ("bags") of a table's rows, at fixed offsets from the selected cells."""

    def __init__(self, bags: list[list[Tap]], source_indices: Tensor, rows_per_cell: int) -> None:
        """`source_indices` maps each cell to the cell read for it, which implements padding."""
        offsets, row_offsets, weights = zip(*(tap for bag in bags for tap in bag), strict=True)
        bag_offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
        cell_count = len(source_indices)
        cell_indices = torch.arange(cell_count)[:, None]
        neighbor_indices = source_indices[(cell_indices + torch.tensor(offsets)) % cell_count]
        self.row_indices = (neighbor_indices * rows_per_cell + torch.tensor(row_offsets)).int()
        self.bag_offsets = (cell_indices * len(offsets) + bag_offsets).int()
        self.weights = torch.tensor(weights).repeat(cell_count, 1)

    def __call__(self, table: Tensor, cell_indices: Tensor) -> Tensor:
        """Return one row for each of `cell_indices`, with its bags' sums concatenated."""
        cell_count = len(cell_indices)
        sums = F.embedding_bag(
            self.row_indices.index_select(0, cell_indices).flatten(),
            table,
            self.bag_offsets[:cell_count].flatten(),
            mode="sum",
            per_sample_weights=self.weights[:cell_count].flatten(),
        )
        return sums.view(cell_count, self.bag_offsets.shape[1] * table.shape[1])


class SparseRollout:
    """A `Rollout` with preallocated buffers for one grid size and batch size."""

    def __init__(self, rule: Rule, grid: Size, batch_size: int) -> None:
        width, height = grid
        self.rule, self.padding = rule, max(rule.kernel_radius, 1)
        self.padded_shape = (batch_size, height + 2 * self.padding, width + 2 * self.padding)
        self.row_stride = self.padded_shape[2]
        full_mask = torch.ones(batch_size, height, width, dtype=torch.bool)
        self.interior_mask = self.flatten_grids(full_mask)
        self.unpadded_indices = self.interior_mask.cumsum(0) - 1
        cell_count = len(self.interior_mask)
        self.state = torch.zeros(cell_count, rule.channels)
        # The positional encoding is separable: a cell's is the sum of two rows of this table.
        encodings = [rule.encode_axis_positions(axis, length) for axis, length in enumerate(grid)]
        self.position_table = torch.from_numpy(np.vstack(encodings))
        row_indices, column_indices = np.indices((height, width))
        position_indices = torch.from_numpy(np.dstack([column_indices, width + row_indices]))
        self.position_indices = self.flatten_grids(position_indices.expand(batch_size, -1, -1, -1))

        source_indices = self._get_source_indices(rule.edge)
        self.mask_source_indices = self._get_source_indices(rule.mask_edge)
        bags = [
            [(dy * self.row_stride + dx, 0, weight) for dx, dy, weight in filter_.taps]
            for filter_ in rule.filters
        ]
        self.perception_stencil = _Stencil(bags, source_indices, rows_per_cell=1)
        transposed_taps = [
            (-offset, index, weight) for index, bag in enumerate(bags) for offset, _, weight in bag
        ]
        self.transposed_stencil = _Stencil([transposed_taps], source_indices, len(bags))
        self.gradient_buffer = torch.zeros(cell_count, rule.perception_size)

    def __call__(
        self,
        state: Tensor,
        update_masks: Tensor,
        *weights: Tensor,
        output_mask: Tensor | None = None,
    ) -> RolloutResult:
        """See `Rollout.__call__` in dense.py."""
        self.unflatten_cells(self.state).copy_(state)
        cell_states, cell_indices = _SparseRolloutFunction.apply(  # type: ignore[no-untyped-call]
            self, update_masks, output_mask, *weights
        )
        final_state = self.unflatten_cells(self.state).clone()
        return RolloutResult(
            cell_states, self.unpadded_indices.index_select(0, cell_indices), final_state
        )

    def flatten_grids(self, grids: Tensor) -> Tensor:
        """Zero-pad `grids` (batch, height, width, ...) and flatten them to (cells, ...)."""
        return F.pad(grids, (0, 0) * (grids.ndim - 3) + (self.padding,) * 4).flatten(0, 2)

    def unflatten_cells(self, cells: Tensor) -> Tensor:
        """Return a (batch, height, width, channels) view of the flat `cells`, without padding."""
        interior = slice(self.padding, -self.padding)
        return cells.view(*self.padded_shape, -1)[:, interior, interior]

    def _get_source_indices(self, edge: PaddingMode) -> Tensor:
        """Return the index of the cell that is read for each cell, also in the padding."""
        indices = torch.arange(len(self.interior_mask))
        if edge == "zero":
            return indices
        pad_widths = [(0, 0), *[(self.padding, self.padding)] * 2, (0, 0)]
        interior_indices = self.unflatten_cells(indices).numpy()
        padded_indices = np.pad(interior_indices, pad_widths, NUMPY_PAD_MODES[edge])
        return torch.from_numpy(padded_indices).flatten()

    def _dilate_alive_mask(self, alive_mask: Tensor) -> Tensor:
        """Return the flat mask of cells that may update: `alive_mask` dilated by one cell."""
        if not self.rule.alive_mask:
            return self.interior_mask
        if self.rule.mask_edge == "wrap":
            alive_mask = alive_mask.index_select(0, self.mask_source_indices)
        row_mask = alive_mask[:-2] | alive_mask[1:-1] | alive_mask[2:]
        stride = self.row_stride
        dilated_mask = row_mask[: -2 * stride] | row_mask[stride:-stride] | row_mask[2 * stride :]
        return F.pad(dilated_mask, (stride + 1, stride + 1)) & self.interior_mask

    def iterate_steps(self, update_masks: Tensor, *weights: Tensor) -> Iterator[StepActivations]:
        """Advance `self.state` in place, once per update mask. See `Rollout` for the arguments."""
        state, bounds, w1 = self.state, self.rule.bounds, weights[0]
        network = Network(self.rule.update_network, weights)
        _, *middle_layers, (output_weight, output_bias) = network.layers
        perception_size = self.rule.perception_size
        # Without an alive mask the channel is read but ignored, so any valid index works.
        alive_channel = self.rule.layout.visible_channel_count if self.rule.alive_mask else 0
        perception_weights, b1 = w1[:, :perception_size].T.contiguous(), w1[:, -1]
        # Each cell sums two rows, so each row includes half of the bias.
        position_biases = torch.addmm(b1 / 2, self.position_table, w1[:, perception_size:-1].T)
        alive_mask = state[:, alive_channel] > ALIVE_THRESHOLD
        pre_alive_mask, nonzero_mask = self._dilate_alive_mask(alive_mask), self.interior_mask
        flat_masks = self.flatten_grids(update_masks.flatten(0, 1)).view(len(update_masks), -1)
        for update_mask in flat_masks:
            updated_indices = _find_nonzero(pre_alive_mask & update_mask)
            perception = self.perception_stencil(state, updated_indices)
            if bounds:
                perception.clamp_(bounds.low, bounds.high)
            if self.position_table.numel():
                position_indices = self.position_indices.index_select(0, updated_indices)
                sums = F.embedding_bag(position_indices, position_biases, mode="sum")
                sums.addmm_(perception, perception_weights)
            else:
                sums = torch.addmm(b1, perception, perception_weights)
            hidden_layers = [(sums, hidden := network.activate(sums))]
            for layer in middle_layers:
                sums = F.linear(hidden, *layer)
                hidden_layers.append((sums, hidden := network.activate(sums)))
            cell_states = state.index_select(0, updated_indices)
            if bounds:
                clamp_range = bounds.low, bounds.high
                update = F.linear(hidden, output_weight, output_bias)
                cell_states.add_(update.clamp_(*clamp_range)).clamp_(*clamp_range)
            else:
                cell_states.addmm_(hidden, output_weight.T)
                if output_bias is not None:
                    cell_states += output_bias
            _copy_rows(state, updated_indices, cell_states)
            is_alive = cell_states[:, alive_channel] > ALIVE_THRESHOLD
            alive_mask.index_copy_(0, updated_indices, is_alive)
            # Only cells below the threshold are zeroed, so this mask is valid for the next step.
            post_alive_mask = self._dilate_alive_mask(alive_mask)
            survivor_mask = pre_alive_mask & post_alive_mask
            state.index_fill_(0, _find_nonzero((nonzero_mask | pre_alive_mask) & ~survivor_mask), 0)
            pre_alive_mask, nonzero_mask = post_alive_mask, survivor_mask
            yield StepActivations(updated_indices, perception, hidden_layers, survivor_mask)

    def backpropagate_perception(
        self, d_perception: Tensor, updated_indices: Tensor, cell_indices: Tensor
    ) -> Tensor:
        """Map perception gradients at `updated_indices` to state gradients at `cell_indices`."""
        _copy_rows(self.gradient_buffer, updated_indices, d_perception)
        gradient_rows = self.gradient_buffer.view(-1, self.rule.channels)
        d_state = self.transposed_stencil(gradient_rows, cell_indices)
        self.gradient_buffer.numpy()[updated_indices.numpy()] = 0
        return d_state


def _find_nonzero(mask: Tensor) -> Tensor:
    """Return the true indices of the 1-D `mask`, several times faster than `torch.nonzero`."""
    return torch.from_numpy(mask.numpy().nonzero()[0])


def _sum_by_group(group_indices: Tensor, rows: Tensor, group_count: int) -> Tensor:
    """Return the sum of the `rows` in each group, several times faster than `index_add_`."""
    sort_keys = group_indices.numpy().astype(np.int16)
    sort_indices = np.argsort(sort_keys, kind="stable")
    group_sizes = np.bincount(sort_keys, minlength=group_count)
    group_offsets = torch.from_numpy(group_sizes.cumsum() - group_sizes)
    return F.embedding_bag(torch.from_numpy(sort_indices), rows, group_offsets, mode="sum")


def _copy_rows(destination: Tensor, row_indices: Tensor, rows: Tensor) -> None:
    """Copy `rows` as 16-byte elements if possible: `index_copy_` moves one element at a time."""
    element_type = torch.complex128 if rows.shape[1] % 4 == 0 else rows.dtype
    destination.view(element_type).index_copy_(0, row_indices, rows.view(element_type))


def _backpropagate_activation(
    spec: NetworkSpec, d_outputs: Tensor, inputs: Tensor, outputs: Tensor
) -> Tensor:
    """Return the gradient for the `inputs` of an activation function, which only the sine keeps."""
    d_inputs: Tensor
    match spec.activation:
        case "relu":
            d_inputs = torch.ops.aten.threshold_backward(d_outputs, outputs, 0)
        case "leaky_relu":
            d_inputs = torch.ops.aten.leaky_relu_backward(
                d_outputs, outputs, spec.negative_slope, True
            )
        case "tanh":
            d_inputs = torch.ops.aten.tanh_backward(d_outputs, outputs)
        case "sine":
            d_inputs = d_outputs * inputs.cos()
    return d_inputs


class _SparseRolloutFunction(torch.autograd.Function):
    """Backpropagation through time for `SparseRollout`. `d_x` is the gradient for `x`."""

    @staticmethod
    def forward(
        ctx: Any,
        rollout: SparseRollout,
        update_masks: Tensor,
        output_mask: Tensor | None,
        *weights: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the final states and padded flat indices of the updated or requested cells."""
        saved_activations = []
        updated_mask = (
            torch.zeros_like(rollout.interior_mask)
            if output_mask is None
            else rollout.flatten_grids(output_mask)
        )
        for activations in rollout.iterate_steps(update_masks, *weights):
            updated_mask.numpy()[activations.updated_indices.numpy()] = True
            if any(ctx.needs_input_grad):
                saved_activations.append(activations)
        cell_indices = _find_nonzero(updated_mask)
        ctx.save_for_backward(*weights)
        ctx.forward_results = rollout, saved_activations, cell_indices
        ctx.mark_non_differentiable(cell_indices)
        ctx.set_materialize_grads(False)
        return rollout.state.index_select(0, cell_indices), cell_indices

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients for `weights`."""
        w1, *_ = weights = [tensor.detach() for tensor in ctx.saved_tensors]
        rollout, saved_activations, cell_indices = ctx.forward_results
        spec, d_weights = rollout.rule.update_network, list(map(torch.zeros_like, weights))
        layers = list(
            zip(unpack_weights(spec, weights), unpack_weights(spec, d_weights), strict=True)
        )
        perception_weights = w1[:, : rollout.rule.perception_size].contiguous()
        row_by_cell = torch.zeros(len(rollout.interior_mask), dtype=torch.long)  # Into `d_state`.
        row_by_cell[cell_indices] = torch.arange(len(cell_indices))

        d_state, d_w1 = output_gradients[0].clone(), torch.zeros_like(perception_weights)
        table_size = len(rollout.position_table)
        d_position_biases = torch.zeros(table_size, len(w1))
        for step_index in reversed(range(len(saved_activations))):
            updated_indices, perception, hidden_layers, survivor_mask = saved_activations.pop()
            d_state.index_fill_(0, _find_nonzero(~survivor_mask.index_select(0, cell_indices)), 0)
            d_sums = d_state.index_select(0, row_by_cell.index_select(0, updated_indices))
            for layer, d_layer in reversed(layers[1:]):
                sums, hidden = hidden_layers.pop()
                d_layer.weight.addmm_(d_sums.T, hidden)
                if d_layer.bias is not None:
                    d_layer.bias.add_(d_sums.sum(0))
                d_sums = _backpropagate_activation(spec, d_sums @ layer.weight, sums, hidden)
            d_w1.addmm_(d_sums.T, perception)
            if rollout.position_table.numel():
                for axis_indices in rollout.position_indices.index_select(0, updated_indices).T:
                    d_position_biases += _sum_by_group(axis_indices, d_sums, table_size)
            else:
                d_position_biases[0] += 2 * d_sums.sum(0)
            if step_index:
                d_state += rollout.backpropagate_perception(
                    d_sums @ perception_weights, updated_indices, cell_indices
                )
        d_position_weights = d_position_biases.T @ rollout.position_table
        d_b1 = d_position_biases.sum(0) / 2
        return (
            None,
            None,
            None,
            torch.column_stack([d_w1, d_position_weights, d_b1]),
            *d_weights[1:],
        )
