"""A model as an `nn.Module`, for custom losses and training loops."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from nca_viewer import limits
from nca_viewer.errors import NcaError, check_range, validate_int
from nca_viewer.formats.encoding import make_float_layer
from nca_viewer.model.model import Model, ModelSpec, make_initial_state
from nca_viewer.model.network import NetworkSpec
from nca_viewer.model.rule import FloatArray, Rule, Size
from nca_viewer.model.weights import Layers
from nca_viewer.nn.decoder import StateDecoder
from nca_viewer.nn.dense import FoldedStep
from nca_viewer.nn.initialization import initialize_model
from nca_viewer.nn.network import LayerTensors, copy_layers, pack_weights

# With the names w1 and w2, a saved state dict would match the torch texture format.
LAYER_NAMES = ("first", "second", "third", "fourth")


class LinearLayers(nn.Module):
    """The parameters of one network, as `nn.Linear` attributes that a user may modify."""

    def __init__(self, layers: Layers) -> None:
        super().__init__()
        for name, layer in zip(LAYER_NAMES, copy_layers(layers), strict=False):
            self.add_module(name, _make_linear(layer))

    def read_layers(self, path: str) -> list[LayerTensors]:
        """Return each layer's effective tensors. `path` names this module in errors."""
        layers = {name: getattr(self, name, None) for name in LAYER_NAMES}
        return [
            _read_linear(f"{path}.{name}", layer)
            for name, layer in layers.items()
            if layer is not None
        ]


class TorchModel(LinearLayers):
    """A differentiable automaton. States are ([batch,] height, width, channels)."""

    def __init__(self, model: ModelSpec) -> None:
        if not isinstance(model, Model):
            random_seed = int(torch.randint(limits.MAX_RANDOM_SEED, (), device="cpu"))
            model = initialize_model(model, np.random.default_rng(random_seed))
        super().__init__(model.layers)
        self.source = model
        self.decoder = LinearLayers(model.decoder_layers) if model.rule.decoder else None

    def read_parameters(self) -> tuple[Rule, list[LayerTensors], list[LayerTensors]]:
        """Return the rule, resized to the current layers, and the layers of its two networks."""
        layers, decoder = self.read_layers("module"), self.source.rule.decoder
        decoder_layers = self.decoder.read_layers("module.decoder") if self.decoder else []
        if decoder:
            decoder = replace(decoder, hidden=_get_output_sizes(decoder_layers[:-1]))
        sizes = _get_output_sizes(layers)
        rule = replace(self.source.rule, hidden=sizes[:-1], channels=sizes[-1], decoder=decoder)
        _check_layer_shapes("module", layers, rule.update_network, rule.channels)
        if rule.decoder_network:
            _check_layer_shapes("decoder", decoder_layers, rule.decoder_network, rule.channels)
        return rule, layers, decoder_layers

    def export_model(self) -> Model:
        """Return a model with a copy of the current weights."""
        rule, layers, decoder_layers = self.read_parameters()
        return replace(self.source, rule=rule).with_layers(
            _export_layers("layer", layers), _export_layers("decoder layer", decoder_layers)
        )

    def start(self, batch: int = 1, grid: Size | None = None) -> Tensor:
        """Return `batch` initial states on a `grid` of (width, height), by default the model's."""
        (rule, layers, _), grid = self.read_parameters(), grid or self.source.grid
        seed_state = torch.from_numpy(
            make_initial_state(rule, grid, self.source.get_seed_positions(grid))
        )
        noise = (torch.rand(batch, *seed_state.shape) - 0.5) * rule.noise
        return torch.where(seed_state.any(-1, keepdim=True), seed_state, noise).to(layers[0].weight)

    def forward(
        self,
        state: Tensor,
        fired: Tensor | None = None,
        *,
        steps: int = 1,
        fire_rate: float | None = None,
    ) -> Tensor:
        """Return `state` after `steps` steps.

        `fired` is the update mask for every step, with shape ([batch,] height, width). Without
        it, each cell updates with probability `fire_rate`, by default the rule's.
        """
        rule, layers, _ = self.read_parameters()
        state = _validate_state(rule, state).to(layers[0].weight)
        steps = validate_int("`steps`", steps, 0, limits.MAX_STEPS)
        fire_rate = rule.fire_rate if fire_rate is None else fire_rate
        check_range("`fire_rate`", fire_rate, 0, 1)
        if fired is not None:
            fired = torch.as_tensor(fired, device=state.device).bool()
            if fired.shape not in (state.shape[:-1], state.shape[-3:-1]):
                raise NcaError(
                    f"`fired` must have shape {tuple(state.shape[:-1])}, not {tuple(fired.shape)}"
                )
        positional_encoding = state.new_tensor(
            rule.encode_positions((state.shape[-2], state.shape[-3]))
        )
        folded_step = FoldedStep(rule, positional_encoding, *pack_weights(layers))
        states = state.reshape(-1, *state.shape[-3:])
        for _ in range(steps):
            update_mask = torch.rand_like(states[..., 0]) < fire_rate if fired is None else fired
            states = folded_step(states, update_mask)
        return states.reshape(state.shape)

    def decode(self, state: Tensor, pixels_per_cell: int | None = None) -> Tensor:
        """Return the decoder's unclamped image of `state`: ([batch,] rows, columns, outputs).

        `pixels_per_cell` is along each axis, and by default the decoder's.
        """
        rule, _, decoder_layers = self.read_parameters()
        if not rule.decoder:
            raise NcaError("the rule has no decoder; its image is the first channels of the state")
        if pixels_per_cell is None:
            pixels_per_cell = rule.decoder.pixels_per_cell
        scale = validate_int("`pixels_per_cell`", pixels_per_cell, 1, limits.MAX_OUTPUT_SIDE)
        state = _validate_state(rule, state).to(decoder_layers[0].weight)
        decoder = StateDecoder(rule, pack_weights(decoder_layers))
        images = decoder.decode_image(state.reshape(-1, *state.shape[-3:]), scale)
        return images if state.ndim == 4 else images[0]


def _validate_state(rule: Rule, state: Tensor) -> Tensor:
    state = torch.as_tensor(state)
    if state.ndim not in (3, 4) or state.shape[-1] != rule.channels:
        expected_shape = f"([batch,] height, width, {rule.channels})"
        raise NcaError(f"`state` must have shape {expected_shape}, not {tuple(state.shape)}")
    return state


def _get_output_sizes(layers: list[LayerTensors]) -> tuple[int, ...]:
    return tuple(len(layer.weight) for layer in layers)


def _check_layer_shapes(
    owner: str, layers: list[LayerTensors], spec: NetworkSpec, channel_count: int
) -> None:
    shapes = [tuple(layer.weight.shape) for layer in layers]
    if shapes != spec.layer_shapes:
        actual, expected = (
            " and ".join(f"{inputs} → {outputs}" for outputs, inputs in layer_shapes)
            for layer_shapes in (shapes, spec.layer_shapes)
        )
        raise NcaError(
            f"the {owner}'s layers are {actual}, but with {channel_count} channels its rule needs "
            f"{expected}"
        )


def _export_layers(label: str, layers: list[LayerTensors]) -> Layers:
    def copy_array(tensor: Tensor) -> FloatArray:
        return tensor.detach().cpu().float().numpy().copy()

    return tuple(
        make_float_layer(
            f"{label} {number}", copy_array(weight), None if bias is None else copy_array(bias)
        )
        for number, (weight, bias) in enumerate(layers, 1)
    )


def _read_linear(path: str, layer: object) -> LayerTensors:
    if not isinstance(layer, nn.Linear):
        raise NcaError(f"{path} must be a torch.nn.Linear, not a {type(layer).__name__}")
    if layer.bias is not None and layer.bias.shape != layer.weight.shape[:1]:
        raise NcaError(f"{path} has {len(layer.weight)} outputs, but {layer.bias.numel()} biases")
    # Pruning recomputes `weight` in a forward pre-hook, which an empty batch triggers.
    layer(next(layer.parameters()).new_empty(0, layer.weight.shape[1]))
    return LayerTensors(layer.weight, layer.bias)


def _make_linear(layer: LayerTensors) -> nn.Linear:
    """Return an `nn.Linear` whose parameters are the tensors of `layer`."""
    output_size, input_size = layer.weight.shape
    linear = nn.Linear(input_size, output_size, bias=layer.bias is not None, device="meta")
    linear.weight = nn.Parameter(layer.weight)
    if layer.bias is not None:
        linear.bias = nn.Parameter(layer.bias)
    return linear
