"""Fresh PyTorch exports of large models. Slow and optional: `./dev test-exports` runs them."""

import os
import sys

import numpy as np
import pytest
from harness import DEMO, assert_close, edgewise, oracle, run_on

if "EDGEWISE_EXPORTS" not in os.environ:
    pytest.skip("EDGEWISE_EXPORTS is not set", allow_module_level=True)

import timm
import torch
import transformers
import ultralytics


class Outputs(torch.nn.Module):
    """A Hugging Face model that gives plain tensors."""

    def __init__(self, model, *keys):
        super().__init__()
        self.model, self.keys = model, keys

    def forward(self, pixels):
        result = self.model(pixel_values=pixels)
        return tuple(result[key] for key in self.keys)


def resnet50():
    return timm.create_model("resnet50.a1_in1k", pretrained=True)


def vit():
    model = transformers.AutoModelForImageClassification.from_pretrained(
        "google/vit-base-patch16-224"
    )
    return Outputs(model, "logits")


def detr():
    model = transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return Outputs(model, "logits", "pred_boxes")


def assert_agrees(path, folder, shape, tolerance):
    answer = edgewise("parse", path, "-o", folder / "m.ewa")
    assert [d for d in answer["diagnostics"] if d["severity"] != "note"] == []
    feeds = {answer["inputs"][0]["name"]: np.random.default_rng(0).random(shape, np.float32)}
    assert_close(run_on(folder / "m.ewa", feeds, folder), oracle(path, feeds), tolerance)
    return edgewise("inspect", folder / "m.ewa")


@pytest.mark.parametrize("dynamo", [False, True], ids=["legacy", "dynamo"])
@pytest.mark.parametrize(("make", "side"), [(resnet50, 224), (vit, 224), (detr, 320)])
def test_pretrained_model(tmp_path, make, side, dynamo):
    shape = (1, 3, side, side)
    opset = 18 if dynamo else 14  # At 14, LayerNorm and GELU arrive in parts.
    torch.onnx.export(
        make().eval(), (torch.rand(shape),), tmp_path / "m.onnx", dynamo=dynamo, opset_version=opset
    )
    operators = assert_agrees(tmp_path / "m.onnx", tmp_path, shape, 1e-3)["operators"]
    assert not {"erf", "sqrt"} & set(operators)
    assert ("layer_norm" in operators) == (make is not resnet50)


@pytest.mark.parametrize("name", ["yolov9m", "yolo12n"])
def test_ultralytics_model_from_its_yaml(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    model = ultralytics.YOLO(f"{name}.yaml")
    # Untrained statistics let the signal die out, and then any result would agree.
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        model.model.train()(torch.rand(4, 3, 320, 320))
    model.model.eval()
    path = tmp_path / model.export(format="onnx", imgsz=320)
    answer = assert_agrees(path, tmp_path, (1, 3, 320, 320), 1e-2)
    assert (answer["detector"]["classes"], answer["detector"]["strides"]) == (80, [8, 16, 32])
    assert [point["role"] for point in answer["cut"]] == ["box", "class"] * 3


def test_an_ultralytics_checkpoint_converts_with_its_data_set(tmp_path):
    model = ultralytics.YOLO("yolov8n.yaml")
    model.save(tmp_path / "best.pt")
    (tmp_path / "data.yaml").write_text(f"train: {DEMO / 'calibration'}\n")
    flags = ("--calib", tmp_path / "data.yaml", "--tensor-shapes", "images=[1,3,96,128]")
    flags += ("--effort", "fast", "--trust-samples", "-o", tmp_path / "out")
    answer = edgewise("convert", tmp_path / "best.pt", *flags, EDGEWISE_PYTHON=sys.executable)
    assert answer["inputs"][0]["shape"] == [1, 3, 96, 128]
    assert answer["detector"]["classes"] == 80
