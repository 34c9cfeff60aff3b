"""The pretrained torch networks: DETR for object detection, and SAM 2 for segmentation."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig, Sam2Config, Sam2Model

from nca_viewer.hub import load_pretrained
from nca_viewer.model.rule import FloatArray, Size
from nca_viewer.preprocess.options import Box, Point

DETECTOR_INPUT_SIDE, SEGMENTER_INPUT_SIDE = 512, 512  # In pixels.
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# DETR's backbone has timm's state dict keys. Renaming them avoids needing timm and torchvision.
BACKBONE_KEY_REPLACEMENTS = {
    r"model\.conv1": "model.embedder.embedder.convolution",
    r"model\.bn1": "model.embedder.embedder.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    **{rf"\.conv{index + 1}\.": f".layer.{index}.convolution." for index in range(3)},
    **{rf"\.bn{index + 1}\.": f".layer.{index}.normalization." for index in range(3)},
    **{
        rf"model\.layer{index + 1}\.": f"model.encoder.stages.{index}.layers." for index in range(4)
    },
}


@dataclass(frozen=True)
class Detection:
    """A detected object: its COCO class, its confidence in [0, 1] and its bounding box."""

    label: str
    score: float
    box: Box


@torch.inference_mode()
def detect_objects(model_directory: Path, image: Image.Image) -> list[Detection]:
    """Run the DETR model in `model_directory` on `image`. Returns one detection for each query."""
    network = _load_cached_network(_load_detr, model_directory)
    scale = DETECTOR_INPUT_SIDE / np.sqrt(np.prod(image.size))
    width, height = (int(np.clip(side * scale, 64, 1333)) for side in image.size)
    outputs = network(_make_input_tensor(image, (width, height)))
    scores, labels = outputs.logits[0].softmax(-1)[:, :-1].max(-1)
    centers, sizes = outputs.pred_boxes[0].chunk(2, dim=-1)
    boxes = torch.hstack([centers - sizes / 2, centers + sizes / 2]).clamp(0, 1)
    return [
        Detection(network.config.id2label[label], score, tuple(box))
        for label, score, box in zip(labels.tolist(), scores.tolist(), boxes.tolist(), strict=True)
    ]


class Segmenter:
    """SAM 2 for one image. The slow image encoder runs once, so that each prompt is fast."""

    @torch.inference_mode()
    def __init__(self, model_directory: Path, image: Image.Image) -> None:
        self._network = _load_cached_network(_load_sam2, model_directory)
        input_tensor = _make_input_tensor(image, (SEGMENTER_INPUT_SIDE,) * 2)
        self._embeddings = self._network.get_image_embeddings(input_tensor)

    @torch.inference_mode()
    def predict_logits(
        self,
        size: Size,
        box: Box | None = None,
        positive_points: Sequence[Point] = (),
        negative_points: Sequence[Point] = (),
    ) -> FloatArray:
        """Return mask logits at `size` (width, height), positive inside the prompted object.

        The prompts `box`, `positive_points` and `negative_points` are in normalized coordinates.
        """
        prompts: dict[str, Any] = {}
        if box:
            prompts["input_boxes"] = torch.tensor([[box]]) * float(SEGMENTER_INPUT_SIDE)
        if points := [*positive_points, *negative_points]:
            labels = [1] * len(positive_points) + [0] * len(negative_points)
            prompts["input_points"] = torch.tensor([[points]]) * float(SEGMENTER_INPUT_SIDE)
            prompts["input_labels"] = torch.tensor([[labels]])
        outputs = self._network(
            image_embeddings=self._embeddings, multimask_output=not box, **prompts
        )
        best_logits = outputs.pred_masks[:, :1, outputs.iou_scores.argmax()]
        return np.asarray(F.interpolate(best_logits, size[::-1], mode="bicubic")[0, 0].numpy())


def _make_input_tensor(image: Image.Image, size: Size) -> torch.Tensor:
    """Composite `image` over gray, resize it to `size`, and normalize it to an NCHW tensor."""
    opaque_image = Image.alpha_composite(Image.new("RGBA", image.size, "gray"), image)
    pixels = np.asarray(opaque_image.convert("RGB").resize(size, Image.Resampling.BICUBIC)) / 255
    return torch.from_numpy((pixels - IMAGENET_MEAN) / IMAGENET_STD).float().permute(2, 0, 1)[None]


@lru_cache(maxsize=2)
def _load_cached_network(load_network: Callable[[Path], Any], model_directory: Path) -> Any:
    return load_pretrained(load_network, model_directory, "a model of the expected architecture")


def _load_detr(model_directory: Path) -> Any:
    config = DetrConfig.from_pretrained(model_directory)
    config.backbone_config = ResNetConfig(out_features=["stage4"])
    state_dict = {}
    for key, tensor in load_file(model_directory / "model.safetensors").items():
        for pattern, replacement in BACKBONE_KEY_REPLACEMENTS.items() if "backbone" in key else ():
            key = re.sub(pattern, replacement, key)
        state_dict[key] = tensor
    return DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=state_dict, output_loading_info=True
    )


def _load_sam2(model_directory: Path) -> Any:
    """Load SAM 2 at half its training resolution, which makes inference five times faster."""
    config: Any = Sam2Config.from_pretrained(model_directory)
    config.prompt_encoder_config.image_size = SEGMENTER_INPUT_SIDE
    config.vision_config.backbone_feature_sizes = [
        [SEGMENTER_INPUT_SIDE // stride] * 2 for stride in (4, 8, 16)
    ]
    return Sam2Model.from_pretrained(
        model_directory, config=config, output_loading_info=True, use_safetensors=True
    )
