"""The models of the speed benchmark."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import accuracy_models
import numpy as np
import speed_exports
from accuracy_models import Array

IMAGENET = "--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375"
CROPPED = f"{IMAGENET} --resize center-crop:256"
SIGNED = "--mean 127.5 --std 127.5"
CACHE = Path("build/models")
# About a third of the convolutional models, on which no kernel is tuned.
HELD_OUT = {
    "resnet50",
    "yolov8n_seg",
    "nanodet_m_320",
    "ppocrv4_rec",
    "deeplabv3_257",
    "mobilenet_v1_025_224",
    "resnet8_cifar10",
    "vww_96",
}


def centred(output: Array) -> Array:
    return np.asarray(output - output.mean(), np.float32)


@dataclass(frozen=True)
class Timed:
    name: str
    file: Callable[[Path], Path]
    """From the corpus."""
    words: str
    samples: str = "coco"
    """A folder of the corpus, or `tokens`."""
    scores: Callable[[Array], Array] = centred
    """Leaves out boxes or the first output's offset, either of which would drown the scores."""
    convolutional: bool = True
    untrained: bool = False
    needs_corpus: bool = False

    def flags(self) -> list[str]:
        return self.words.split()


def in_corpus(name: str, words: str, folder: str = "onnx", samples: str = "coco") -> Timed:
    suffix = "tflite" if folder == "tflite" else "onnx"
    path = f"{folder}/{name}.{suffix}"
    return Timed(name, lambda corpus: corpus / path, words, samples, needs_corpus=True)


def shared(name: str) -> Timed:
    (model,) = (one for one in accuracy_models.MODELS if one.name == name)
    file, words = partial(model.file, cache=CACHE), " ".join(model.flags())
    decoder = model.decoder
    if decoder is None:
        return Timed(name, file, words, "imagenet", convolutional=name != "vit_b16")
    if decoder is accuracy_models.nanodet:
        return Timed(name, file, words, needs_corpus=True)
    return Timed(
        name, file, words, scores=lambda output: decoder([output], model.side)[1], needs_corpus=True
    )


def untrained(name: str, network: str, convolutional: bool = True) -> Timed:
    file = partial(speed_exports.untrained, network, CACHE / f"{name}_untrained.onnx")
    return Timed(name, file, CROPPED, "imagenet", centred, convolutional, untrained=True)


def transformer(name: str, export: Callable[[Path], None], words: str, samples: str) -> Timed:
    def file(_: Path) -> Path:
        if not (path := CACHE / f"{name}.onnx").exists():
            export(path)
        return path

    return Timed(name, file, words, samples, convolutional=False)


MODELS = [
    shared("resnet18"),
    shared("resnet50"),
    untrained("mobilenetv2", "mobilenetv2_100"),
    untrained("mobilenetv3", "mobilenetv3_large_100"),
    untrained("efficientnet_b0", "efficientnet_b0"),
    in_corpus(
        "squeezenet1_1",
        "--color bgr --mean 104,117,123 --resize center-crop:256",
        samples="imagenet",
    ),
    *map(shared, ["yolov8n", "yolo11n", "yolov5n_fp16", "yolox_nano", "nanodet_m_320"]),
    in_corpus("yolov8n_seg", "--std 255 --resize letterbox"),
    in_corpus("fastestdet", "--color bgr --std 255"),
    in_corpus("ultraface_rfb_320", "--mean 127 --std 128"),
    in_corpus("yunet_n_320", "--color bgr --std 1"),
    in_corpus("scrfd_500m", "--mean 127.5 --std 128", "more"),
    in_corpus("selfie_segmentation", "--task matte --std 255"),
    in_corpus("tcmonodepth", "--task depth --std 1", "more"),
    in_corpus("espcn_x3", "--color gray --std 255"),
    in_corpus("ppocrv3_det_en", f"--tensor-shapes x=[1,3,480,480] --color bgr {IMAGENET}"),
    in_corpus("ppocr_cls", f"--tensor-shapes x=[1,3,48,192] --color bgr {SIGNED}"),
    in_corpus("ppocrv4_rec", f"--tensor-shapes x=[1,3,48,320] --color bgr {SIGNED}", "more"),
    in_corpus("deeplabv3_257", SIGNED, "tflite"),
    in_corpus("blazeface_short", SIGNED, "tflite"),
    in_corpus("mobilenet_v1_025_224", f"{SIGNED} --resize center-crop:224", "tflite", "imagenet"),
    in_corpus("resnet8_cifar10", "--std 1", "tflite", "imagenet"),
    in_corpus("vww_96", "--std 255", "tflite"),
    untrained("vit_s16", "vit_small_patch16_224", convolutional=False),
    shared("vit_b16"),
    transformer("dinov2_small", speed_exports.dinov2, f"--task embedding {CROPPED}", "imagenet"),
    transformer("minilm", speed_exports.minilm, "", "tokens"),
    transformer("detr", speed_exports.detr, IMAGENET, "coco"),
]
