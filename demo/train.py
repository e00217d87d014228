"""Trains the demo detector and writes it, with its pictures, beside this file.

Needs torch, onnx and opencv-python-headless; takes about ten minutes on two cores.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import torch
from scenes import CLASSES, Figure, scene
from torch import Tensor, nn
from torch.nn import functional

SIZE = 192
STRIDES = (8, 16)
BINS = 8
STEPS = 2000
BATCH = 16
HERE = Path(__file__).parent


def block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


def grid() -> tuple[Tensor, Tensor]:
    """The centre [2, N] of every cell, in cells, and its stride [N]."""
    centres, strides = [], []
    for stride in STRIDES:
        steps = torch.arange(SIZE // stride) + 0.5
        centres.append(torch.cartesian_prod(steps, steps).flip(1).T)
        strides.append(torch.full((len(steps) ** 2,), float(stride)))
    return torch.cat(centres, 1), torch.cat(strides)


CENTRES, CELL_STRIDES = grid()


class Detector(nn.Module):
    """Two strides and a DFL head; `forward` includes the decode tail, as stock exports do."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(block(3, 8, 3, 2), block(8, 16, 3, 2), block(16, 32, 3, 2))
        self.down = block(32, 48, 3, 2)
        self.residual = nn.Sequential(block(48, 48), block(48, 48))
        self.merge = block(80, 32, 1)
        self.necks = nn.ModuleList([block(32, 32), block(48, 32)])
        self.boxes = nn.ModuleList(nn.Conv2d(32, 4 * BINS, 1) for _ in STRIDES)
        self.classes = nn.ModuleList(nn.Conv2d(32, len(CLASSES), 1) for _ in STRIDES)
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False).requires_grad_(False)
        self.expectation.weight.copy_(torch.arange(BINS).view(1, BINS, 1, 1))
        for name, parameter in self.classes.named_parameters():
            if name.endswith("bias"):
                nn.init.constant_(parameter, -4.0)

    def logits(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(pictures)
        coarse = self.down(fine)
        coarse = coarse + self.residual(coarse)
        fine = self.merge(torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1))
        maps = [neck(x) for neck, x in zip(self.necks, (fine, coarse), strict=True)]
        boxes, classes = (
            torch.cat([head(x).flatten(2) for head, x in zip(heads, maps, strict=True)], 2)
            for heads in (self.boxes, self.classes)
        )
        return boxes.unflatten(1, (4, BINS)).transpose(1, 2), classes

    def forward(self, pictures: Tensor) -> Tensor:
        bins, classes = self.logits(pictures)
        near, far = self.expectation(bins.softmax(1)).flatten(1, 2).chunk(2, 1)
        first, last = CENTRES - near, CENTRES + far
        boxes = torch.cat([(first + last) / 2, last - first], 1) * CELL_STRIDES
        return torch.cat([boxes, classes.sigmoid()], 1)


def targets(figures: list[Figure]) -> tuple[Tensor, Tensor]:
    """Class flags [classes, N] and side distances [4, N] for the cells at each figure's middle."""
    flags, distances = (
        torch.zeros(len(CLASSES), len(CELL_STRIDES)),
        torch.zeros(4, len(CELL_STRIDES)),
    )
    for figure in figures:
        box = torch.tensor(figure.box)[:, None] / CELL_STRIDES
        stride = STRIDES[figure.box[2] - figure.box[0] > 30]
        central = (CENTRES - (box[:2] + box[2:]) / 2).abs().amax(0) < 0.8
        cells = central & CELL_STRIDES.eq(stride)
        flags[figure.kind, cells] = 1
        distances[:, cells] = torch.cat([CENTRES - box[:2], box[2:] - CENTRES])[:, cells]
    return flags, distances.clamp(0, BINS - 1.01)


def example(rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """A letterboxed scene and its targets."""
    height = int(rng.integers(SIZE * 5 // 8, SIZE + 1))
    picture, figures = scene(rng, height, SIZE)
    top = (SIZE - height) // 2
    padded = np.pad(picture, ((top, SIZE - height - top), (0, 0), (0, 0)), constant_values=114)
    moved = [Figure(f.kind, (f.box[0], f.box[1] + top, f.box[2], f.box[3] + top)) for f in figures]
    return torch.from_numpy(padded).permute(2, 0, 1) / 255, *targets(moved)


def loss(model: Detector, pictures: Tensor, flags: Tensor, distances: Tensor) -> Tensor:
    bins, classes = model.logits(pictures)
    positive = flags.amax(1, keepdim=True)
    two_nearest_bins = (
        1 - (distances[:, None] - torch.arange(BINS).view(1, -1, 1, 1)).abs()
    ).relu()
    box_loss = functional.cross_entropy(bins, two_nearest_bins, reduction="none") * positive
    class_loss = functional.binary_cross_entropy_with_logits(classes, flags, reduction="sum")
    return (box_loss.sum() / 2 + class_loss) / positive.sum()


def train(rng: np.random.Generator) -> Detector:
    model = Detector()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 8e-3, total_steps=STEPS, pct_start=0.1
    )
    for step in range(STEPS):
        batch = [
            torch.stack(part) for part in zip(*(example(rng) for _ in range(BATCH)), strict=True)
        ]
        value = loss(model, *batch)
        optimizer.zero_grad()
        torch.autograd.backward(value)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {value.item():.3f}", flush=True)
    model.eval()
    return model


def write_pictures(rng: np.random.Generator) -> None:
    (HERE / "calibration").mkdir(exist_ok=True)
    for index in range(16):
        picture, _ = scene(rng, 144, SIZE)
        cv2.imwrite(str(HERE / f"calibration/{index:02}.jpg"), picture[..., ::-1])
    picture, figures = scene(rng, 480, 640)
    while len(figures) < 6 or len({figure.kind for figure in figures}) < len(CLASSES):
        picture, figures = scene(rng, 480, 640)
    cv2.imwrite(str(HERE / "scene.jpg"), picture[..., ::-1])
    drawn = [{"label": CLASSES[f.kind], "box": [round(v, 1) for v in f.box]} for f in figures]
    (HERE / "scene.json").write_text(json.dumps(drawn) + "\n")
    (HERE / "classes.txt").write_text("\n".join(CLASSES) + "\n")


def main() -> None:
    torch.manual_seed(0)
    write_pictures(np.random.default_rng(1))
    torch.onnx.export(
        train(np.random.default_rng(0)),
        (torch.zeros(1, 3, SIZE, SIZE),),
        HERE / "shapes.onnx",
        input_names=["picture"],
        output_names=["detections"],
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
