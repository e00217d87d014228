"""The models of the speed benchmark."""

from dataclasses import dataclass
from pathlib import Path

import accuracy_models
import numpy as np
from accuracy_models import IMAGENET_MEAN, IMAGENET_STD, Array, Model


def calibration_folder(model: Model, corpus: Path) -> Path:
    return corpus / ("coco" if model.decoder else "imagenet") / "calibration"


def pictures_of(model: Model, folder: Path, count: int) -> Array:
    return np.concatenate([model.prepared(p)[0] for p in sorted(folder.glob("*.jpg"))[:count]])


@dataclass(frozen=True)
class Untrained(Model):
    """A timm network with seeded random weights, so that no download is needed."""

    def file(self, corpus: Path, cache: Path) -> Path:
        path = cache / f"{self.name}_untrained.onnx"
        if path.exists():
            return path
        import timm
        import torch

        torch.manual_seed(0)
        network = timm.create_model(self.weights, exportable=True)
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
                # With half of all units off, a random network amplifies rounding at every layer.
                torch.nn.init.uniform_(layer.weight, 0.5, 1.0)
                torch.nn.init.uniform_(layer.bias, 0.5, 1.5)
        pictures = torch.from_numpy(pictures_of(self, calibration_folder(self, corpus), 32))
        with torch.no_grad():
            network.train()(pictures)  # Sets the statistics of the batch normalizations.
        cache.mkdir(parents=True, exist_ok=True)
        torch.onnx.export(network.eval(), (pictures[:1],), path, dynamo=False, opset_version=17)
        return path


def is_convolutional(model: Model) -> bool:
    return model.weights != accuracy_models.VIT


def scores_in(model: Model, output: Array) -> Array:
    """Leaves out boxes and the classes' common offset, either of which would drown the scores."""
    if model.decoder:
        return model.decoder([output], model.side)[1]
    return np.asarray(output - output.mean(), np.float32)


SHARED = {model.name: model for model in accuracy_models.MODELS}
MODELS = [
    SHARED["resnet18"],
    SHARED["resnet50"],
    Untrained(
        "mobilenetv2",
        224,
        "center-crop:256",
        mean=IMAGENET_MEAN,
        std=IMAGENET_STD,
        weights="mobilenetv2_100",
    ),
    Model("squeezenet1_1", 227, "center-crop:256", "bgr", mean=(104, 117, 123), std=(1,)),
    SHARED["yolov8n"],
    SHARED["yolo11n"],
    SHARED["yolov5n_fp16"],
    SHARED["yolox_nano"],
    SHARED["vit_b16"],
]
