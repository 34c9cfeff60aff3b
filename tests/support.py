"""Paths, model factories and readers that the tests share."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from nca_viewer import Decoder, Model, Simulation, load_model
from nca_viewer.model.filters import KERNELS, LEARNED_FILTERS, Filter, make_filter
from nca_viewer.model.rule import BRAILLE, RGBA, Bounds, Rule
from nca_viewer.model.weights import Layer, QuantizedMatrix
from nca_viewer.presets.texture import CLASSIC_RULE, make_texture_filters

ROOT = Path(__file__).parent.parent
ASTRONAUT_PATH = ROOT / "assets" / "astronaut.png"
MOSS_IMAGE_PATH = ROOT / "assets" / "moss.png"
CLI_COMMAND = [sys.executable, "-m", "nca_viewer"]
DECODED_MODELS = {  # These recorded steps also have `decoded`: `before` at 4 pixels a cell.
    f"cells2pixels-{variant}": (f"cells2pixels-{variant}.json", 0)
    for variant in ("growing", "pbr", "dynamic")
}
ALL_PUBLISHED_MODELS = {  # Name of the recorded steps -> (model file, index in that file).
    "moss-published": ("moss-published.json", 0),
    "lizard": ("ex3_🦎.json", 0),
    "distill-textures": ("distill-textures.json", 25),
    "dynca-flames": ("dynca-flames.json", 4),
    "noisenca-flames": ("noisenca-flames.json", 0),
    "planarian-8000": ("planarian-8000.json", 0),
    "lizard-pth": ("lizard.pth", 0),
    "texture-noise": ("texture-noise.pt", 0),
    "texture-plain": ("texture-plain.pt", 0),
    "texture-position": ("texture-position.pt", 0),
    **DECODED_MODELS,
    "dynca-two-scale": ("dynca-video-water.json", 0),
    "port-lizard": ("port-lizard.pt", 0),
}

# The attributes to assign before each step of a run. Each invalidates precomputed update masks.
SETTING_CHANGES = [
    *({}, {"wind": 0.75}, {"seed": 4}, {"fire_rate": 0.25}, {}, {}, {"steps": 2}, {}, {}),
    *({"steps": 2**32 - 2}, {}, {}, {}),
]


def require_external_data(name):
    """Return the path of a third-party file that is not in the repository, or skip the test."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is third-party data, which is not in the repository")
    return path


def load_published_model(name):
    """Return the model for a key of ALL_PUBLISHED_MODELS, and its recorded reference steps."""
    file_name, index = ALL_PUBLISHED_MODELS[name]
    model = load_model(require_external_data(f"models/{file_name}"), index)
    return model, np.load(require_external_data(f"steps/{name}.npz"))


def get_step_pairs(recorded_steps):
    """Return each recorded (before, after) of a step in which every cell fires. Grids may vary."""
    if "after_all_fire" in recorded_steps:
        return list(zip(recorded_steps["before"], recorded_steps["after_all_fire"], strict=True))
    return [
        (recorded_steps[f"before{suffix}"], recorded_steps[f"after{suffix}"])
        for suffix in ("", "_odd")
        if f"before{suffix}" in recorded_steps
    ]


def make_constant_model(channel=15, amount=1.0, layout=RGBA, grid=(16, 12)):
    """Return a model whose update adds `amount` to `channel`, which reveals the update mask."""
    bias = np.zeros(16, np.float32)
    bias[channel] = amount
    w1 = QuantizedMatrix(np.zeros((1, 48), np.float32))
    w2 = QuantizedMatrix(np.zeros((16, 1), np.float32))
    layers = Layer(w1, np.zeros(1, np.float32)), Layer(w2, bias)
    seeds = ((grid[0] // 2, grid[1] // 2),)
    return Model("constant", "sprite", Rule(layout, hidden=1), grid, "color", seeds, layers=layers)


def make_counting_model(has_alive_mask):
    """Return a model whose channel 15 counts each cell's updates."""
    model = make_constant_model()
    if has_alive_mask:
        return model
    return replace(model, kind="texture", rule=replace(model.rule, alive_mask=False), seeds=())


def read_update_mask(grid, backend, seed, step_index, wind=0, fire_rate=0.5):
    """Return the update mask at `step_index`, read from a model that counts its updates."""
    with Simulation(make_constant_model(), grid=grid, seed=seed, backend=backend) as simulation:
        simulation.state, simulation.steps, simulation.wind = (
            make_alive_state(grid),
            step_index,
            wind,
        )
        simulation.fire_rate = fire_rate
        simulation.step()
        return simulation.state[..., 15] > 0


def make_random_model(rule, grid, rng, precision="float32", has_biases=(True, True)):
    """Return a model with normally distributed weights. `has_biases` cycles over the layers."""

    def make_layer(shape, has_bias):
        weights = rng.normal(0, 0.6 / shape[1] ** 0.5, shape).astype("f4")
        bias = rng.normal(0, 0.1, shape[0]).astype("f4") if has_bias else None
        return Layer(QuantizedMatrix.quantize(weights, precision), bias)

    layers, decoder_layers = (
        tuple(map(make_layer, network.layer_shapes if network else (), cycle(has_biases)))
        for network in (rule.update_network, rule.decoder_network)
    )
    kind, seeds = ("sprite", ((0, 0),)) if rule.alive_mask else ("texture", ())
    return Model(
        "random", kind, rule, grid, "color", seeds, layers=layers, decoder_layers=decoder_layers
    )


def make_random_texture(grid=(24, 16), **rule_overrides):
    """Return a small texture model with random weights. The keywords are fields of Rule."""
    fields = {"hidden": 5, "filters": make_texture_filters(1)} | rule_overrides
    return make_random_model(replace(CLASSIC_RULE, **fields), grid, np.random.default_rng(0))


def make_half_transparent_image():
    """Return an `image` model of 16×8 cells. All come alive, and the left half is opaque red."""
    decoder = Decoder(hidden=1, activation="relu", position="none", mask="soft")
    rule = Rule(channels=8, hidden=2, ramps=True, decoder=decoder)
    w1, w2 = np.zeros((2, 26), "f4"), np.zeros((8, 2), "f4")
    w1[0, 3], w2[3, 0] = -1, 0.3  # The alive value approaches 1.
    w1[1, [4, 25]], w2[4, 1] = (-1, -16), 0.3  # Channel 4 approaches max(-16 x, 0).
    decoder_w1, decoder_w2 = np.eye(1, 8, 4, dtype="f4"), np.float32([[1], [0], [0], [1]])
    layers = Layer(QuantizedMatrix(w1), np.float32([1, 0])), Layer(QuantizedMatrix(w2))
    decoder_layers = Layer(QuantizedMatrix(decoder_w1)), Layer(QuantizedMatrix(decoder_w2))
    seeds = ((4, 4),)
    return Model(
        "half", "image", rule, (16, 8), "color", seeds, layers=layers, decoder_layers=decoder_layers
    )


def write_color_models(path):
    """Write a file of three textures, "red", "green" and "blue", whose only weights are a bias."""

    def make_layer(row_count, output_count, values):
        record = {"shape": [row_count, output_count], "layout": [3, 1], "scale": 1, "center": 0}
        return record | {"data_flatten": values.ravel().tolist()}

    output_weights = np.zeros((2, 3, 4))
    output_weights[1, :, :3] = 0.2 * np.eye(3) - 0.1
    layers = [make_layer(13, 1, np.zeros((13, 3, 4))), make_layer(2, 3, output_weights)]
    path.write_text(json.dumps({"model_names": ["red", "green", "blue"], "layers": layers}))


def make_state_dict(name, interleaved=True):
    """Return the classic texture `name` as a third-party state dict, with unnormalised filters.

    `interleaved` orders the inputs by channel and then filter; otherwise by filter first.
    """
    import torch

    hidden_layer, output_layer = load_model(name).layers
    w1 = hidden_layer.matrix.values.reshape(-1, 4, 12) / np.float32([1, 4, 4, 4])[:, None]
    arrays = {
        "w1.weight": (w1.swapaxes(1, 2) if interleaved else w1).reshape(-1, 48, 1, 1),
        "w1.bias": hidden_layer.bias,
        "w2.weight": output_layer.matrix.values[..., None, None],
    }
    return {key: torch.tensor(array) for key, array in arrays.items()}


def make_random_filter(rng):
    """Return an arbitrary, an antisymmetric or a named filter, within a 17×17 window."""
    indices = rng.choice(17 * 17, rng.integers(1, 4), replace=False).tolist()
    taps = [(index % 17 - 8, index // 17 - 8, rng.normal(0, 0.5)) for index in indices]
    mirrored_taps = [(-dx, -dy, -weight) for dx, dy, weight in taps]
    named_filter = make_filter(rng.choice(list(KERNELS)), int(rng.integers(1, 4)))
    return [Filter(tuple(taps)), Filter((*taps, *mirrored_taps)), named_filter][rng.integers(3)]


def make_random_case(random_seed):
    """Return a model with a random rule, and a random state for it.

    Any 12 consecutive values of `random_seed` cover every padding mode, with and without an alive
    mask and bounds.
    """
    rng = np.random.default_rng(random_seed)
    layout, alive_mask = [RGBA, RGBA, BRAILLE][rng.integers(3)], bool(random_seed % 2)
    rule = Rule(
        layout,
        tuple(make_random_filter(rng) for _ in range(rng.integers(1, 5))),
        frequencies=tuple(rng.uniform(0, 20, rng.integers(3)).tolist()),
        ramps=bool(rng.integers(2)),
        hidden=int(rng.integers(1, 12)),
        channels=int(rng.integers(layout.visible_channel_count + alive_mask, 17)),
        edge=["zero", "wrap", "repeat"][random_seed % 3],
        alive_mask=alive_mask,
        bounds=Bounds(-0.4, 0.5, 0.2) if random_seed // 2 % 2 else None,
        noise=float(rng.choice([0, 0.1])),
        fire_rate=float(rng.choice([0.3, 1])),
    )
    return make_case_for_rule(rule, rng)


def make_general_case(random_seed):
    """As `make_random_case`, with up to 32 channels, deeper networks, and the other rule options.

    Any 12 consecutive values of `random_seed` cover every depth with every activation. A rule has
    a decoder unless its layout is braille.
    """
    rng, rule = np.random.default_rng([random_seed, 1]), make_random_case(random_seed)[0].rule
    activations = ["relu", "leaky_relu", "tanh", "sine"]
    channel_count = int(rng.integers(max(rule.channels, 9), 33))
    layout = BRAILLE if random_seed % 12 == 7 else RGBA
    decoder = Decoder(
        outputs=["rgb", "rgba", "pbr"][random_seed // 2 % 3],
        hidden=tuple(rng.integers(1, 10, 3 - random_seed % 3).tolist()),
        activation=activations[(random_seed + 1) % 4],
        position=["waves", "ramps", "none"][random_seed // 4 % 3],
        pixels_per_cell=int(rng.choice([2, 8])),
    )
    has_two_scales = random_seed % 5 in (0, 2)
    small_filters = [LEARNED_FILTERS, make_texture_filters(4)][random_seed // 5 % 2]
    rule = replace(
        rule,
        layout=layout,
        filters=small_filters if has_two_scales else rule.filters,
        perception_scales=1 + has_two_scales,
        channels=channel_count,
        hidden=tuple(rng.integers(1, 12, 1 + random_seed % 3).tolist()),
        activation=activations[random_seed % 4],
        negative_slope=0.2,
        seed_cell=tuple(rng.uniform(0.5, 1, channel_count).round(2).tolist()),
        mask_edge="zero" if random_seed % 6 == 5 else "wrap",
        decoder=decoder if layout == RGBA else None,
    )
    return make_case_for_rule(rule, rng, grid_sides=[3, 9, 16, 22, 37])


def make_case_for_rule(rule, rng, grid_sides=(1, 3, 9, 22, 37, 64)):
    """Return a model with `rule`, random weights and a random grid, and a random state for it."""
    grid = tuple(rng.choice(grid_sides, 2).tolist())
    precision = rng.choice(["int8", "float16", "float32"])
    model = make_random_model(rule, grid, rng, precision, rng.random(2) < 0.7)
    state = rng.normal(0, 0.4, (grid[1], grid[0], rule.channels)).astype("f4")
    if rule.alive_mask:
        alive_mask = rng.random(state.shape[:2]) < 0.3
        state[..., rule.layout.visible_channel_count] = 0.45 * alive_mask
    return model, state


def make_alive_state(grid, alive_channel=3):
    """Return a 16-channel state for `grid` (width, height) in which every cell is alive."""
    state = np.zeros((grid[1], grid[0], 16), np.float32)
    state[..., alive_channel] = 1
    return state


def run_cli(*arguments, **options):
    """Run the CLI in a subprocess and capture its output. `options` go to `subprocess.run`."""
    return subprocess.run(
        [*CLI_COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def read_video(path):
    """Return the RGB frames and the duration in seconds.

    The decoder is independent of the app's writer: libwebp's demuxer, or FFmpeg.
    """
    if path.suffix == ".webp":
        frames, duration_ms = [], 0
        for frame in ImageSequence.Iterator(Image.open(path)):
            frames.append(np.asarray(frame.convert("RGB")))
            duration_ms += frame.info["duration"]
        return frames, duration_ms / 1000
    with av.open(path) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        return frames, container.duration and container.duration / 1e6  # A streamed WebM has none.
