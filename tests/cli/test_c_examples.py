"""The C examples, built against the installed runtime."""

import json
import subprocess

import cv2
import numpy as np
import onnx
import pytest
from bundles import manifest_of
from frames import even, letterboxed, nv12, unit_input
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, assert_close, edgewise, oracle
from native import call, printed_detections

SCENE = cv2.imread(DEMO / "scene.jpg")


def test_detect_finds_the_scenes_shapes_in_a_camera_frame(examples, demo, tmp_path):
    frame = even(SCENE)
    nv12(frame).tofile(tmp_path / "frame")
    command = [examples / "detect", demo / "model.ewm", tmp_path / "frame", *frame.shape[1::-1]]
    labels, rows = printed_detections(call(*command))
    truth = json.loads((DEMO / "scene.json").read_text())
    assert len(labels) == len(truth)
    for shape in truth:
        nearest = np.abs(np.array(rows)[:, 1:] - shape["box"]).max(1)
        assert (labels[nearest.argmin()], nearest.min() < 15) == (shape["label"], True)

    (tmp_path / "frame").write_bytes(b"short")
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert process.returncode == 2
    assert f"needs {frame.size // 2} bytes, and has 5" in process.stderr


def run_on_board(examples, bundle, *arrays):
    for segment in manifest_of(bundle)["segments"]:
        if segment["device"] == "npu":
            file = bundle / segment["file"]
            edgewise("compile", file, "--no-cut", "-o", f"{file}.ewm")
    for index, array in enumerate(arrays):
        array.tofile(bundle / f"input_{index}.bin")
    return call(examples / "board", *sorted(bundle.glob("input_*.bin")), cwd=bundle)


@pytest.mark.parametrize("target", ["hailo8", "rdk-x5", "rk3588"])
def test_the_board_goes_through_npu_host_npu(examples, tmp_path, target):
    g = Graph()
    x = g.Relu(g.conv(g.input(1, 4, 8, 12), 4, 6, 3))
    model = g.save(tmp_path, g.conv(g.Add(g.Sin(x), x), 6, 5, 3))
    edgewise("export", model, "--target", target, "--run-on-cpu", "n2", "-o", tmp_path / "b")
    devices = [segment["device"] for segment in manifest_of(tmp_path / "b")["segments"]]
    assert devices == ["npu", "host", "npu"]
    run_on_board(examples, tmp_path / "b", *g.feeds.values())
    found = np.fromfile(tmp_path / "b/output_0.bin", np.float32).reshape(1, 5, 8, 12)
    assert_close([found], oracle(model, g.feeds))


@pytest.mark.parametrize("target", ["hailo8", "rdk-x5", "rk3588"])
def test_the_board_leaves_channels_last_tensors_as_they_are(examples, tmp_path, target):
    g = Graph()
    x = g.conv(g.Transpose(g.input(1, 8, 8, 8), perm=[0, 3, 1, 2]), 8, 8, 3)
    model = g.save(tmp_path, g.Transpose(x, perm=[0, 2, 3, 1]))
    edgewise("export", model, "--target", target, "-o", tmp_path / "b")
    run_on_board(examples, tmp_path / "b", *g.feeds.values())
    found = np.fromfile(tmp_path / "b/output_0.bin", np.float32).reshape(1, 8, 8, 8)
    assert_close([found], oracle(model, g.feeds))


def test_the_board_repeats_a_segment_for_each_view(examples, corpus, tmp_path):
    case = corpus / "cases/multiview_5d"
    flags = ("--target", "hailo8", "--input-type", "featuremap")
    edgewise("export", case / "model.onnx", *flags, "-o", tmp_path)
    assert max(segment["repeat"] for segment in manifest_of(tmp_path)["segments"]) > 1
    run_on_board(examples, tmp_path, *map(np.load, sorted(case.glob("input_*.npy"))))
    expected = np.load(case / "output_0.npy")
    found = np.fromfile(tmp_path / "output_0.bin", np.float32).reshape(expected.shape)
    assert_close([found], [expected])


@pytest.mark.parametrize("target", ["hailo8", "rk3588"])
def test_the_board_gives_the_chip_pixels_and_decodes_its_heads(examples, tmp_path, target):
    (tmp_path / "raw.alls").write_text("change_output_activation(sigmoid)\n")
    script = ("--model-script", tmp_path / "raw.alls") if target == "hailo8" else ()
    model, bundle = DEMO / "shapes.onnx", tmp_path / "b"
    edgewise("export", model, *DEMO_RECIPE, "--target", target, *script, "-o", bundle)
    side = manifest_of(bundle)["inputs"][0]["shape"][-1]
    labels, rows = printed_detections(
        run_on_board(examples, bundle, letterboxed(SCENE, side)[0][..., ::-1])
    )
    (table,) = oracle(model, {onnx.load(model).graph.input[0].name: unit_input(SCENE, side)})
    centres, sizes, scores = table[0, :2].T, table[0, 2:4].T, table[0, 4:].T
    expected = np.column_stack([scores.max(1), centres - sizes / 2, centres + sizes / 2])
    assert len(rows) == len(json.loads((DEMO / "scene.json").read_text()))
    for label, row in zip(labels, rows, strict=True):
        distances = np.abs((expected - row) * [50, 1, 1, 1, 1]).max(1)
        assert distances.min() < 0.1
        assert scores[distances.argmin()].argmax() == int(label)
