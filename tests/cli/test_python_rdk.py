"""`edgewise.rdk`. test_transformers.py holds each transformer's arithmetic against its library."""

import re

import cv2
import edgewise as ew
import numpy as np
import pytest
from edgewise import rdk
from frames import yuv444
from graphs import Graph
from harness import DEMO, ROOT, assert_close, edgewise, oracle, snr_db
from PIL import Image

pytestmark = pytest.mark.filterwarnings("ignore::edgewise.DiagnosticWarning")
BGR = cv2.resize(cv2.imread(DEMO / "scene.jpg"), (48, 32), interpolation=cv2.INTER_AREA)
NAMES = [
    name.removesuffix("Transformer") for name in rdk.transformers.__all__ if name != "Transformer"
]
ARGUMENTS = {
    "Add": "2", "Mean": "np.array([1, 2, 3])", "Scale": "1/8", "Normalize": "4.0", "YUV": "'BGR'",
    "Transpose": "(1, 0, 2)", "CenterCrop": "16", "PILCenterCrop": "16", "PadResize": "(40, 40)",
    "Resize": "(20, 24), mode='opencv'", "PILResize": "20", "ShortSideResize": "20",
    "ShortLongResize": "20, 24, False", "WarpAffine": "(24, 24), 1.0", "NV12ToYUV444": "(32, 96)",
}  # fmt: skip


def test_the_classes_are_those_of_the_core():
    tables = "".join(path.read_text() for path in (ROOT / "src/data/transform").glob("*.cpp"))
    assert sorted(NAMES) == sorted(re.findall(r'^    \{"(\w+)",', tables, re.MULTILINE))
    assert len(NAMES) == 36


@pytest.mark.parametrize("name", NAMES)
def test_a_class_has_the_parameters_and_defaults_of_the_command(tmp_path, name):
    transformer = eval(f"rdk.{name}Transformer({ARGUMENTS.get(name, '')})")
    planar = hasattr(transformer, "data_format") or name == "CHW2HWC"
    values = BGR.transpose(2, 0, 1) if planar else BGR.ravel() if name == "NV12ToYUV444" else BGR
    np.save(tmp_path / "x.npy", values)
    call = f"{name}({ARGUMENTS.get(name, '')})"
    edgewise("preprocess", tmp_path / "x.npy", "--transform", call, "-o", tmp_path / "out")
    (found,), expected = transformer([values]), np.load(tmp_path / "out/x.npy")
    assert (found.dtype, found.tolist()) == (expected.dtype, expected.tolist())


def test_a_vendors_chain_and_a_class_of_ones_own():
    class Halved(rdk.ScaleTransformer):
        def run_transform(self, data):
            return super().run_transform(data) / 2

    data = [BGR]
    for step in [
        rdk.PILResizeTransformer((16, 20), Image.BICUBIC),
        rdk.HWC2CHWTransformer(),
        Halved(4),
    ]:
        data = step(data)
    resized = np.asarray(Image.fromarray(BGR).resize((20, 16), Image.BICUBIC))
    assert_close(data, [resized.transpose(2, 0, 1) * 2.0], 0)
    picture, info = rdk.ShortLongResizeTransformer(16, 100).run_transform(BGR)
    assert (picture.shape, info.ravel().tolist()) == ((16, 24, 3), [16, 24, 0.5])
    with pytest.raises(ew.Error, match="crop_size"):
        rdk.CenterCropTransformer(-1)([BGR])


@pytest.fixture
def net(tmp_path):
    g = Graph()
    path = g.save(tmp_path, g.Relu(g.conv(g.input(1, 3, 32, 48), 3, 4, 3)))
    x = ((BGR[None, ..., ::-1] - [10, 20, 30]) / 64).transpose(0, 3, 1, 2).astype(np.float32)
    return path, x, oracle(path, {"x0": x})


def test_a_session_takes_pixels_with_their_offset_or_features(net):
    path, x, expected = net
    session = rdk.HB_ONNXRuntime(model_file=path, color="rgb", mean=[10, 20, 30], std=64)
    assert session.get_inputs() == [("x0", [1, 3, 32, 48], "tensor(float)")]
    names, rgb = [output.name for output in session.get_outputs()], BGR[None, ..., ::-1]
    assert_close(session.run(names, {"x0": rgb}, input_offset=128), expected)
    assert_close(session.run(None, {"x0": rgb.transpose(0, 3, 1, 2) - 128.0}, 0), expected)
    assert_close(session.run_feature(names, {"x0": x}, input_offset=0), expected)
    for attempt, words in [
        (lambda: session.run(names, {"x0": rgb}, input_offset=0), "input_offset=128"),
        (lambda: session.run(names, {"x0": rgb[:, 1:]}), "48x32 pixels"),
        (lambda: session.run(names, {"x0": rgb / 255}), "fractions"),
        (lambda: session.run(["other"], {"x0": rgb}), "no output `other`"),
        (lambda: rdk.HB_ONNXRuntime(path).run(None, {"x0": x}), "run_feature"),
    ]:
        with pytest.raises(ew.Error, match=words):
            attempt()


@pytest.mark.parametrize("stage", ["source", "parsed", "optimized", "quantized", "compiled"])
def test_an_nv12_model_takes_yuv444_at_every_stage(net, tmp_path, stage):
    path, x, (expected,) = net
    flags = {"mean": [10, 20, 30], "std": 64, "input_type": "nv12", "input_range": "full"}
    ew.optimize(path, tmp_path / "m.ewa", target="rdk-x5", calib=x, **flags)
    session = rdk.HB_ONNXRuntime(tmp_path / "m.ewa", stage=stage)
    assert snr_db(session.run(None, {"x0": yuv444(BGR, True)[None]})[0], expected) > 30
