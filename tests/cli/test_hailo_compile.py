"""A Hailo bundle's compile.py, against a mock of the compiler."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import hailo_chip as chip
import numpy as np
import pytest
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, codes, edgewise
from test_hailo import UNIT, export, two_inputs


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    flags = ("--calib", DEMO / "calibration", *DEMO_RECIPE)
    return export(DEMO / "shapes.onnx", tmp_path_factory.mktemp("a b"), *flags, target="hailo15m")[
        0
    ]


def compiled(bundle, folder, *flags):
    shutil.copy(Path(__file__).with_name("mock_hailo_sdk.py"), folder / "hailo_sdk_client.py")
    command = [sys.executable, bundle / "compile.py", "--output", folder / "out", *flags]
    environment = os.environ | {"PYTHONPATH": f"{folder}:{Path(__file__).parent}"}
    return subprocess.run(command, capture_output=True, text=True, cwd="/", env=environment)


def record_of(bundle, folder, stem="npu_0"):
    process = compiled(bundle, folder)
    assert (process.returncode, process.stderr) == (0, "")
    return json.loads((folder / f"out/{stem}.hef").read_text())


def test_compile_fills_in_the_parsers_names(shapes, tmp_path):
    record, (segment,) = record_of(shapes, tmp_path), chip.npu_segments(shapes)
    parsed = {layer.get("tensor"): name for name, layer in record["layers"].items()}

    def filled(text):
        return re.sub(
            r"output_layer(\d+)", lambda m: parsed[segment["outputs"][int(m[1]) - 1]], text
        )

    assert record["hw_arch"] == "hailo15m"
    assert record["nms"] == json.loads(filled(json.dumps(chip.nms_config(shapes))))
    expected = chip.commands(filled((shapes / "npu_0.alls").read_text()))
    script = re.sub(r".*force_range_out.*", "", record["script"])
    found = chip.commands(script.replace(f"{tmp_path}/out/", ""))
    assert found == expected
    assert chip.arguments_of(found, "change_output_activation")
    count = len(list((DEMO / "calibration").iterdir()))
    assert record["samples"] == {"": [count, *segment["device_io"]["inputs"][0]["shape"][1:]]}


def test_compile_gives_each_input_its_samples(tmp_path):
    record = record_of(two_inputs(tmp_path)[0], tmp_path)
    parsed = {layer["original_names"][0]: name for name, layer in record["layers"].items()}
    assert record["samples"] == {parsed["x0"]: [3, 8, 12, 3], parsed["x1"]: [3, 1, 5, 4]}
    assert chip.arguments_of(chip.commands(record["script"]), "normalization")[0][2] == parsed["x0"]


def test_compile_builds_every_segment_and_keeps_the_users_names(tmp_path):
    g = Graph()
    y = g.conv(g.Floor(g.conv(g.input(1, 3, 8, 8), 3, 8, 3)), 8, 32, 3)
    np.save(tmp_path / "x.npy", g.random.random((2, 8, 8, 3)))
    line = "quantization_param([mine/conv1, output_layer1], precision_mode=a16_w16)"
    (tmp_path / "x.alls").write_text(line)
    flags = ("--calib", tmp_path / "x.npy", "--model-script", tmp_path / "x.alls", *UNIT)
    bundle, _ = export(g.save(tmp_path, y), tmp_path, *flags)
    first, second = (record_of(bundle, tmp_path, stem) for stem in ("npu_0", "npu_1"))
    assert (line in first["script"], line in second["script"]) == (False, True)
    assert (second["net_name"], second["samples"]) == ("mine", {"": [2, 8, 8, 8]})


def test_a_users_range_keeps_the_values_that_it_is_for(tmp_path):
    g = Graph()
    weights = g.noise(8, 3, 3, 3) * np.logspace(-2, 1, 8).reshape(8, 1, 1, 1)
    x = g.Relu(g.Conv(g.input(1, 3, 8, 8), weights))
    model = g.save(tmp_path, g.Conv(x, g.noise(4, 8, 1, 1) / np.logspace(-2, 1, 8)[:, None, None]))
    np.save(tmp_path / "x.npy", g.random.random((8, 3, 8, 8)))
    (tmp_path / "x.alls").write_text("quantization_param([conv1], force_range_out=[0, 6])")
    for flags, is_kept in ((), False), (("--model-script", tmp_path / "x.alls"), True):
        bundle, _ = export(model, tmp_path, "--calib", tmp_path / "x.npy", *flags, *UNIT)
        plain, scaled = ((bundle / f"npu_0{n}.onnx").read_bytes() for n in ("", "_scaled"))
        assert (plain == scaled) == is_kept


def test_compile_says_what_is_missing(tmp_path):
    bundle, _ = export(DEMO / "shapes.onnx", tmp_path, *DEMO_RECIPE)
    assert "--calib" in compiled(bundle, tmp_path).stderr
    process = compiled(bundle, tmp_path, "--parse-only")
    assert process.returncode == 0
    assert "npu_0/conv41" in process.stdout
    process = subprocess.run(
        [sys.executable, bundle / "compile.py"], capture_output=True, text=True
    )
    assert process.returncode == 1
    assert "Dataflow Compiler" in process.stderr


def test_compile_gives_the_parsers_layers_the_precisions_of_the_flags(tmp_path):
    g = Graph()
    x = g.Tanh(g.conv(g.input(1, 3, 8, 8), 3, 8, 3))
    model = g.save(tmp_path, g.conv(x, 8, 4), g.conv(x, 8, 6), g.conv(x, 8, 2))
    np.save(tmp_path / "x.npy", g.random.random((2, 3, 8, 8)))
    flags = ("--calib", tmp_path / "x.npy", "--precision", "n2=int4", "n3_0=int16", "n0=int4")
    bundle, answer = export(model, tmp_path, *flags, *UNIT)
    assert "usage" not in codes(answer)
    # The mock makes layers only of the last nodes.
    assert "no layer is made of ['n0']" in compiled(bundle, tmp_path).stderr
    record = json.loads((tmp_path / "out/npu_0.hef").read_text())
    parsed = {layer["original_names"][0]: name for name, layer in record["layers"].items()}
    assert sorted(re.findall(r"quantization_param\((.*)\)", record["script"])) == [
        f"[{parsed['n3']}], precision_mode=a16_w16",
        f"[{parsed['n2']}], precision_mode=a8_w4",
    ]


def test_compile_widens_the_output_layers_after_the_keypoints(corpus, tmp_path):
    case = corpus / "cases/yolov8_pose"
    bundle, _ = export(case / "model.onnx", tmp_path, *UNIT, "--calib", case / "input_0.npy")
    record = record_of(bundle, tmp_path)
    layers = record["layers"]
    wide = [layers[f"npu_0/{name}"] for name in chip.wide_layers(chip.commands(record["script"]))]
    cut = edgewise("inspect", case / "model.onnx")["cut"]
    expected = {point["tensor"] for point in cut if point["role"] == "keypoints"}
    assert {layers[layer["input"][0]]["tensor"] for layer in wide} == expected != set()
