"""The models of the accuracy benchmark, and the reference's own way to feed and read each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
# Corners in input pixels, and a score for each class.
Decoder = Callable[[Sequence[Array], int], tuple[Array, Array]]

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
STRIDES = (8, 16, 32)
VIT = "google/vit-base-patch16-224"


def corners(centres: Array, sizes: Array) -> Array:
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def cells(side: int, stride: int) -> Array:
    rows, columns = np.divmod(np.arange((side // stride) ** 2), side // stride)
    return np.column_stack([columns, rows]).astype(np.float32)


def yolov8(outputs: Sequence[Array], side: int) -> tuple[Array, Array]:
    rows = outputs[0][0].T
    return corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:]


def yolov5(outputs: Sequence[Array], side: int) -> tuple[Array, Array]:
    rows = outputs[0][0]
    return corners(rows[:, :2], rows[:, 2:4]), rows[:, 5:] * rows[:, 4:5]


def yolox(outputs: Sequence[Array], side: int) -> tuple[Array, Array]:
    rows = outputs[0][0]
    grid = np.vstack([cells(side, stride) for stride in STRIDES])
    steps = np.vstack([np.full_like(cells(side, stride), stride) for stride in STRIDES])
    boxes = corners((rows[:, :2] + grid) * steps, np.exp(rows[:, 2:4]) * steps)
    return boxes, rows[:, 5:] * rows[:, 4:5]


def nanodet(outputs: Sequence[Array], side: int) -> tuple[Array, Array]:
    boxes, scores = [], []
    for stride in STRIDES:
        centres = (cells(side, stride) + 0.5) * stride
        own = (output[0] for output in outputs if output.shape[1] == len(centres))
        bins, classes = sorted(own, key=lambda rows: rows.shape[1])
        weights = np.exp(bins.reshape(len(centres), 4, -1))
        reach = weights @ np.arange(weights.shape[2]) / weights.sum(2) * stride
        boxes.append(np.hstack([centres - reach[:, :2], centres + reach[:, 2:]]))
        scores.append(classes)
    return np.vstack(boxes), np.vstack(scores)


@dataclass(frozen=True)
class Model:
    """A file of the corpus, or with `weights` one that PyTorch exports."""

    name: str
    side: int
    resize: str = "letterbox"
    color: str = "rgb"
    mean: tuple[float, ...] = (0,)
    std: tuple[float, ...] = (255,)
    pad: int = 114
    decoder: Decoder | None = None
    names_decoder: bool = False
    weights: str = ""

    def flags(self) -> list[str]:
        mean, std = (",".join(map(str, values)) for values in (self.mean, self.std))
        flags = ["--color", self.color, "--mean", mean, "--std", std, "--resize", self.resize]
        flags += ["--pad-value", str(self.pad)] if "letterbox" in self.resize else []
        named = self.decoder is not None and self.names_decoder
        return [*flags, "--decoder", self.name.split("_")[0]] if named else flags

    def file(self, corpus: Path, cache: Path) -> Path:
        if not self.weights:
            return corpus / f"onnx/{self.name}.onnx"
        path = cache / f"{self.name}.onnx"
        if not path.exists():
            import timm
            import torch
            import transformers

            cache.mkdir(parents=True, exist_ok=True)
            network = (
                transformers.AutoModelForImageClassification.from_pretrained(VIT)
                if self.weights == VIT
                else timm.create_model(self.weights, pretrained=True, exportable=True)
            ).eval()
            example = (torch.zeros(1, 3, self.side, self.side),)
            torch.onnx.export(network, example, path, dynamo=False, opset_version=17)
        return path

    def prepared(self, path: Path) -> tuple[Array, Callable[[Array], Array]]:
        """The input, and what maps corners in it back to the picture."""
        picture: Any = cv2.imread(str(path))
        picture = picture[..., ::-1] if self.color == "rgb" else picture
        size = np.array(picture.shape[1::-1])
        crops = self.resize.startswith("center-crop")
        zoom = int(self.resize.split(":")[1]) / size.min() if crops else self.side / size.max()
        width, height = new = np.rint(size * zoom).astype(int)
        small = np.rint(cv2.resize(picture.astype(np.float32), (width, height)))
        left, top = np.abs(new - self.side) // 2 * ("top-left" not in self.resize)
        if crops:
            canvas = small[top : top + self.side, left : left + self.side]
        else:
            canvas = np.full((self.side, self.side, 3), self.pad, np.float32)
            canvas[top : top + height, left : left + width] = small
        tensor = ((canvas - self.mean) / self.std).transpose(2, 0, 1)[None]

        def back(boxes: Array) -> Array:
            points = (boxes.reshape(-1, 2) - (left, top)) * size / new
            return np.asarray(points.clip(0, size).reshape(-1, 4), np.float32)

        return np.ascontiguousarray(tensor, np.float32), back


def from_timm(name: str, weights: str, short_side: int = 256) -> Model:
    resize = f"center-crop:{short_side}"
    return Model(name, 224, resize, mean=IMAGENET_MEAN, std=IMAGENET_STD, weights=weights)


MODELS = [
    Model("yolov8n", 640, decoder=yolov8),
    Model("yolo11n", 640, decoder=yolov8),
    Model("yolov5n_fp16", 640, decoder=yolov5),
    Model(
        "yolox_nano", 416, "letterbox-top-left", "bgr", std=(1,), decoder=yolox, names_decoder=True
    ),
    Model(
        "nanodet_m_320",
        320,
        color="bgr",
        mean=IMAGENET_MEAN[::-1],
        std=IMAGENET_STD[::-1],
        pad=0,
        decoder=nanodet,
        names_decoder=True,
    ),
    from_timm("resnet18", "resnet18.a1_in1k"),
    from_timm("resnet50", "resnet50.a1_in1k"),
    Model("vit_b16", 224, "center-crop:256", mean=(127.5,), std=(127.5,), weights=VIT),
]
