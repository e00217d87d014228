"""`best.pt`, through a stand-in for Ultralytics. test_exports.py tries the real one."""

import json
import sys
import zipfile

import pytest
from harness import DEMO, DEMO_RECIPE, edgewise, refusal

STAND_IN = """
import json, os, shutil

class YOLO:
    def __init__(self, checkpoint):
        self.checkpoint = checkpoint

    def export(self, **arguments):
        with open(os.environ["CALLS"], "a") as calls:
            print(json.dumps(arguments | {"installs": os.environ["YOLO_AUTOINSTALL"]}), file=calls)
        shutil.copy(os.environ["EXPORT"], self.checkpoint.removesuffix(".pt") + ".onnx")
"""


@pytest.fixture
def checkpoint(tmp_path):
    with zipfile.ZipFile(tmp_path / "best.pt", "w") as file:
        file.writestr("best/data.pkl", b"\x80\x02cultralytics.nn.tasks\nDetectionModel\n")
    return tmp_path / "best.pt"


@pytest.fixture
def with_ultralytics(tmp_path):
    (tmp_path / "ultralytics.py").write_text(STAND_IN)
    return {
        "EDGEWISE_PYTHON": sys.executable,
        "PYTHONPATH": str(tmp_path),
        "CALLS": str(tmp_path / "calls"),
        "EXPORT": str(DEMO / "shapes.onnx"),
    }


def test_it_converts_as_its_export_does_and_leaves_ours_alone(
    checkpoint, with_ultralytics, tmp_path
):
    (tmp_path / "best.onnx").write_text("mine")
    flags = ("--calib", DEMO / "calibration", "--effort", "fast", *DEMO_RECIPE)
    answer = edgewise("convert", checkpoint, *flags, "-o", tmp_path / "a", **with_ultralytics)
    edgewise("convert", DEMO / "shapes.onnx", *flags, "-o", tmp_path / "b")
    assert (tmp_path / "a/model.ewm").read_bytes() == (tmp_path / "b/model.ewm").read_bytes()
    assert "checkpoint-loaded" in [one["code"] for one in answer["diagnostics"]]
    assert (tmp_path / "best.onnx").read_text() == "mine"
    (call,) = map(json.loads, (tmp_path / "calls").read_text().splitlines())
    assert (call["format"], call["installs"]) == ("onnx", "false")


def test_a_shape_becomes_the_size_of_the_export(checkpoint, with_ultralytics, tmp_path):
    name = edgewise("inspect", DEMO / "shapes.onnx")["inputs"][0]["name"]
    shape = ("--tensor-shapes", f"{name}=[1,3,192,192]")
    edgewise("parse", checkpoint, *shape, "-o", tmp_path / "m.ewa", **with_ultralytics)
    assert json.loads((tmp_path / "calls").read_text())["imgsz"] == [192, 192]


def test_one_that_a_config_names_is_not_loaded(checkpoint, with_ultralytics, tmp_path):
    config = tmp_path / "my.yaml"
    config.write_text("model_parameters: {onnx_model: best.pt, march: bayes-e, working_dir: out}")
    assert refusal("convert", "--config", config, **with_ultralytics)["code"] == "wrong-file-kind"
    assert not (tmp_path / "calls").exists()


def test_a_python_without_the_package_is_named_as_the_cause(checkpoint, tmp_path):
    error = refusal("parse", checkpoint, "-o", tmp_path / "m.ewa", EDGEWISE_PYTHON=sys.executable)
    assert error["code"] == "checkpoint-failed"
    assert "No module named 'ultralytics'" in error["message"]
