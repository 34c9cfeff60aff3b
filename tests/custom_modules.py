"""Automata as their authors would write them, each with the rule that describes it."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations, prune

from nca_viewer import Bounds, Rule

IDENTITY = torch.tensor([[0.0, 0, 0], [0, 1, 0], [0, 0, 0]])
SOBEL = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
LAPLACIAN = torch.tensor([[1.0, 2, 1], [2, -12, 2], [1, 2, 1]])
TEXTURE_FILTERS = ("value", "sobel_x", "sobel_y", "laplacian")


class GrowingCA(nn.Module):
    """Channels first, with a depthwise buffer, and its own update mask and alive mask."""

    def __init__(self, fire_rate=0.5, threshold=0.1, mask_padding="constant"):
        super().__init__()
        self.fire_rate, self.threshold, self.mask_padding = fire_rate, threshold, mask_padding
        kernels = torch.stack([IDENTITY, SOBEL / 8, SOBEL.T / 8])
        self.register_buffer("kernels", kernels.repeat(16, 1, 1)[:, None])
        self.update = nn.Sequential(
            nn.Conv2d(48, 40, 1), nn.ReLU(inplace=True), nn.Conv2d(40, 16, 1, bias=False)
        )

    def get_alive_mask(self, x):
        alpha = F.pad(x[:, 3:4], (1, 1, 1, 1), self.mask_padding)
        return F.max_pool2d(alpha, 3, 1) > self.threshold

    def forward(self, x):
        pre_mask = self.get_alive_mask(x)
        dx = self.update(F.conv2d(x, self.kernels, padding=1, groups=16))
        x = x + dx * (torch.rand_like(x[:, :1]) <= self.fire_rate)
        return x * (pre_mask & self.get_alive_mask(x))


class TransposedCA(nn.Module):
    """Channels last. It transposes the grid, builds its kernels on each call, and scales dx."""

    def __init__(self):
        super().__init__()
        self.fire_rate = 0.5
        self.fc1, self.fc0 = nn.Linear(32, 12, bias=False), nn.Linear(36, 32)

    def forward(self, x, step_size=0.3):
        x = x.transpose(1, 3)
        gradients = [
            F.conv2d(x, kernel.repeat(12, 1, 1, 1) / 8, padding=1, groups=12)
            for kernel in (SOBEL, SOBEL.T)
        ]
        dx = self.fc1(F.relu(self.fc0(torch.cat([x, *gradients], 1).transpose(1, 3))))
        return x.transpose(1, 3) + step_size * dx * (torch.rand(*dx.shape[:3], 1) < self.fire_rate)


class TextureCA(nn.Module):
    """One set of kernels for all channels, which is not in the state dict."""

    def __init__(self, activation=torch.relu, padding="circular"):
        super().__init__()
        self.fire_rate, self.activation, self.padding = 0.5, activation, padding
        self.w1, self.w2 = nn.Conv2d(48, 24, 1), nn.Conv2d(24, 12, 1, bias=False)

    def forward(self, x):
        batch_size, _, height, width = x.shape
        kernels = torch.stack([IDENTITY, SOBEL, SOBEL.T, LAPLACIAN])[:, None].to(x)
        y = F.conv2d(F.pad(x.reshape(-1, 1, height, width), [1] * 4, self.padding), kernels)
        y = self.w2(self.activation(self.w1(y.reshape(batch_size, -1, height, width))))
        return x + y * (torch.rand(batch_size, 1, height, width) + self.fire_rate).floor()


class SegmentationCA(nn.Module):
    """The state and two learned convolutions, with batch normalization. It returns a tuple."""

    def __init__(self):
        super().__init__()
        self.p0, self.p1 = (nn.Conv2d(8, 8, 3, padding=1, groups=8) for _ in range(2))
        self.fc0, self.norm, self.fc1 = nn.Linear(24, 20), nn.BatchNorm2d(20), nn.Linear(20, 8)
        self.norm.running_mean.normal_(), self.norm.running_var.uniform_(0.5, 2)

    def forward(self, x):
        y = self.fc0(torch.cat([x, self.p0(x), self.p1(x)], 1).permute(0, 2, 3, 1))
        y = F.leaky_relu(self.norm(y.permute(0, 3, 1, 2)), 0.2)
        x += self.fc1(y.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return x, x[:, :3]


class VideoCA(nn.Module):
    """Two perception scales, buffers in blocks, and coordinates."""

    def __init__(self):
        super().__init__()
        for name, kernel in (("sx", SOBEL), ("sy", SOBEL.T), ("laplacian", LAPLACIAN)):
            self.register_buffer(name, kernel.clone())
        self.w1, self.w2 = nn.Conv2d(26, 16, 1), nn.Conv2d(16, 6, 1)

    def perceive(self, x):
        padded = F.pad(x, [1] * 4, "replicate")
        kernels = (kernel.repeat(6, 1, 1, 1) for kernel in (self.sx, self.sy, self.laplacian))
        return torch.cat([x, *(F.conv2d(padded, kernel, groups=6) for kernel in kernels)], 1)

    def forward(self, x):
        coarse = self.perceive(F.interpolate(x, scale_factor=0.5, mode="bilinear"))
        y = (self.perceive(x) + F.interpolate(coarse, x.shape[2:], mode="bilinear")) / 2
        axes = (2 * (torch.arange(side) + 0.5) / side - 1 for side in x.shape[2:])
        coordinates = torch.stack(torch.meshgrid(*axes, indexing="ij"))[None]
        return x + self.w2(self.w1(torch.cat([y, coordinates], 1)).relu())


class SineLayer(nn.Module):
    def __init__(self, input_size, output_size, omega):
        super().__init__()
        self.linear, self.omega = nn.Linear(input_size, output_size), omega

    def forward(self, x):
        return torch.sin(self.omega * self.linear(x))


class SirenCA(nn.Module):
    """Unfolds each neighbourhood, and flattens the cells."""

    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(SineLayer(45, 12, 3), SineLayer(12, 12, 3), nn.Linear(12, 5))

    def forward(self, x):
        patches = F.unfold(x, 3, padding=1).transpose(1, 2).reshape(-1, 45)
        return x + self.net(patches).reshape(len(x), -1, 5).transpose(1, 2).reshape(x.shape)


class ClampedCA(nn.Module):
    """Kernels in blocks on a repeated state, and a bound on every stage."""

    def __init__(self):
        super().__init__()
        kernels = torch.stack([IDENTITY, SOBEL / 8, SOBEL.T / 8])
        self.register_buffer("kernels", kernels.repeat_interleave(4, 0)[:, None])
        self.a, self.b = nn.Conv2d(12, 10, 1), nn.Conv2d(10, 4, 1)

    def forward(self, x):
        y = F.conv2d(x.repeat(1, 3, 1, 1), self.kernels, padding=1, groups=12).clamp(-0.5, 0.5)
        return (x + self.b(self.a(y).clamp(0, 0.3)).clamp(-0.5, 0.5)).clamp(-0.5, 0.5)


def make_sequential():
    """Three layers on 24 channels. The first is a dense 3×3 convolution."""
    return nn.Sequential(
        nn.Conv2d(24, 48, 3, padding=1, padding_mode="circular"),
        nn.Tanh(),
        nn.Dropout(0.3),
        nn.Conv2d(48, 32, 1),
        nn.Tanh(),
        nn.Conv2d(32, 24, 1),
    )


def make_grouped_sequential(groups=24):
    """Learned depthwise or grouped kernels with a bias, and then three layers."""
    return nn.Sequential(
        nn.Conv2d(24, 72, 3, padding=1, groups=groups, padding_mode="replicate"),
        nn.Conv2d(72, 40, 1, bias=False),
        nn.ReLU(),
        nn.Conv2d(40, 40, 1),
        nn.ReLU(),
        nn.Conv2d(40, 24, 1),
    )


def make_reparametrized_sequential():
    """A pruned and a weight-normalized layer, and a low-rank output layer."""
    first = prune.l1_unstructured(nn.Conv2d(6, 16, 3, padding=1), "weight", 0.5)
    second = parametrizations.weight_norm(nn.Conv2d(16, 3, 1))
    return nn.Sequential(first, nn.ReLU(), second, nn.Conv2d(3, 6, 1))


@dataclass
class Case:
    make_module: object
    rule: Rule
    conventions: dict | None = field(default_factory=dict)  # None: its state dict is not enough.
    is_channels_last: bool = False

    def compute_step(self, module, state):
        """Return the module's own step of `state` (height, width, channels). Every cell fires."""
        module.fire_rate = 1
        inputs = torch.tensor(state)[None]
        inputs = inputs if self.is_channels_last else inputs.permute(0, 3, 1, 2)
        with torch.no_grad():
            outputs = module.eval()(inputs.clone())
        outputs = outputs[0] if isinstance(outputs, tuple) else outputs
        outputs = outputs + inputs if isinstance(module, nn.Sequential) else outputs
        return (outputs if self.is_channels_last else outputs.permute(0, 2, 3, 1))[0].numpy()


def make_texture_rule(channels, hidden, filters="learned", **fields):
    return Rule(channels=channels, hidden=hidden, filters=filters, alive_mask=False, **fields)


BLOCKS, INTERLEAVED = {"input_order": "blocks"}, {"input_order": "interleaved"}
CASES = {
    "dense": Case(make_sequential, make_texture_rule(24, (48, 32), edge="wrap", activation="tanh")),
    "depthwise": Case(make_grouped_sequential, make_texture_rule(24, (40, 40), edge="repeat")),
    "grouped": Case(
        lambda: make_grouped_sequential(4), make_texture_rule(24, (40, 40), edge="repeat")
    ),
    "reparametrized": Case(make_reparametrized_sequential, make_texture_rule(6, 16), None),
    "growing": Case(GrowingCA, Rule(hidden=40)),
    "wrapping": Case(
        lambda: GrowingCA(0.8, mask_padding="circular"),
        Rule(filters="learned", hidden=40, mask_edge="wrap", fire_rate=0.8),
    ),
    "transposed": Case(TransposedCA, make_texture_rule(12, 32, Rule.filters), None, True),
    "texture": Case(
        TextureCA, make_texture_rule(12, 24, TEXTURE_FILTERS, edge="wrap"), INTERLEAVED
    ),
    "segmentation": Case(
        SegmentationCA, make_texture_rule(8, 20, activation="leaky_relu", negative_slope=0.2), None
    ),
    "video": Case(
        VideoCA,
        make_texture_rule(6, 16, TEXTURE_FILTERS, edge="repeat", ramps=True, perception_scales=2),
        BLOCKS,
    ),
    "siren": Case(
        SirenCA,
        make_texture_rule(5, (12, 12), activation="sine"),
        INTERLEAVED | {"sine_frequency": 3},
    ),
    "clamped": Case(
        ClampedCA, make_texture_rule(4, 10, Rule.filters, bounds=Bounds(-0.5, 0.5, 0.3)), BLOCKS
    ),
}
