"""RDK bundles, run as their `device_io` and YAML files say."""

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from bundles import checked_segments, manifest_of, run_chain
from graphs import Graph
from harness import (
    DEMO,
    assert_close,
    codes,
    edgewise,
    execute,
    input_flags,
    oracle,
    refusal,
    shape_flags,
)
from rdk import (
    TO_NCHW,
    calibration_of,
    config_of,
    from_nv12,
    in_color,
    npu_segments,
    run_on_board,
    to_nv12,
)
from test_cases import RUNNABLE, Case
from test_corpus import widened

BOARDS = ["rdk-x3", "rdk-x5", "rdk-s100"]
# No two channels are alike, so that a wrong order shows.
UNEVEN = ("bgr", [100, 110, 125], [55, 60, 70])
UNIT = ("rgb", [0], [255])
CORPUS_RECIPES = {
    "yolov8n": UNIT,
    "yolo11n": UNIT,
    "yolov8n_seg": UNIT,
    "yolov5n_fp16": UNIT,
    "yolox_nano": ("bgr", [0], [1]),
    "nanodet_m_320": ("bgr", [103.53, 116.28, 123.675], [57.375, 57.12, 58.395]),
    "fastestdet": ("bgr", [0], [255]),
    "ultraface_rfb_320": ("rgb", [127], [128]),
    "yunet_n_320": ("bgr", [0], [1]),
}


def flags_for(recipe):
    color, mean, std = recipe
    numbers = [",".join(map(str, values)) for values in (mean, std)]
    return "--color", color, "--mean", numbers[0], "--std", numbers[1], "--resize", "stretch"


def export(model, folder, *flags, target="rdk-x5"):
    answer = edgewise("export", model, "--target", target, *flags, "-o", folder / "bundle")
    return folder / "bundle", answer


def resized(path, height, width):
    return cv2.resize(cv2.imread(str(path)), (width, height))[..., ::-1].copy()


def check_on_board(model, bundle, recipe, feeds, photos=None, tolerance=1e-3):
    """The source gets the pictures as OpenCV recovers them from NV12. Gives the chip's formats."""
    photos = photos or sorted((DEMO / "calibration").iterdir())
    taken = {
        tensor["picture"]["input"]: (tensor, segment["repeat"])
        for segment in npu_segments(bundle)
        for tensor in segment["device_io"]["inputs"]
        if tensor["picture"]
    }
    color, mean, std = recipe
    pictures, originals = {}, dict(feeds)
    for port in manifest_of(bundle)["inputs"]:
        if port["name"] not in taken:
            continue
        tensor, count = taken[port["name"]]
        size = tensor["shape"][2:] if tensor["layout"] == "nchw" else tensor["shape"][1:3]
        seen = pictures[port["name"]] = [resized(path, *size) for path in photos[:count]]
        if tensor["picture"]["format"] == "nv12":
            seen = [from_nv12(to_nv12(rgb, video=True), video=True) for rgb in seen]
        values = (np.float32([in_color(rgb, color) for rgb in seen]) - mean) / std
        values = values.transpose(TO_NCHW) if port["layout"] == "nchw" else values
        originals[port["name"]] = values.reshape(port["shape"]).astype(feeds[port["name"]].dtype)
    others = {name: array for name, array in feeds.items() if name not in pictures}
    assert_close(run_on_board(bundle, others, pictures), oracle(model, originals), tolerance)
    return [tensor["picture"]["format"] for tensor, _ in taken.values()]


def small_model(folder, *shape):
    g = Graph()
    x = g.input(*shape)
    return g.save(folder, g.conv(g.Relu(g.conv(x, shape[1], 8, 3)), 8, 4)), g.feeds


def loadable(case, folder):
    """ONNX Runtime refuses repeated node names, and computes in training mode if asked to."""
    model = onnx.load(case.model)
    for node in model.graph.node:
        node.name = ""
    onnx.save(model, folder / "source.onnx")
    return folder / "source.onnx"


@pytest.mark.parametrize("name", sorted(set(RUNNABLE) - {"training_mode_export"}))
def test_each_case_gives_its_outputs_on_the_board(corpus, tmp_path, name):
    case = Case(corpus / "cases" / name)
    flags = [*shape_flags(case.feeds), "--keep-outputs"]
    inputs = edgewise("inspect", case.model, *flags)["inputs"]
    shapes = [port["shape"] for port in inputs if port.get("layout")]
    recipe = UNEVEN if any(3 in shape[1:] for shape in shapes) else ("gray", [110], [60])
    if "in_graph" in inputs[0]:
        recipe = ("bgr", [0], [1])
    bundle, _ = export(case.model, tmp_path, *flags, *(flags_for(recipe) if shapes else ()))
    tolerance = max(case.expected["tolerance"], 1e-3)
    formats = check_on_board(loadable(case, tmp_path), bundle, recipe, case.feeds, None, tolerance)
    assert len(formats) == len(shapes)


@pytest.mark.parametrize("name", CORPUS_RECIPES)
def test_trained_detectors_give_their_outputs_from_nv12(corpus, tmp_path, name):
    source = corpus / f"onnx/{name}.onnx"
    bundle, _ = export(source, tmp_path, *flags_for(CORPUS_RECIPES[name]))
    (port,) = manifest_of(bundle)["inputs"]
    if name == "yolov5n_fp16":
        (tmp_path / "source.onnx").write_bytes(widened(onnx.load(source)))
        source = tmp_path / "source.onnx"
    feeds = {port["name"]: np.zeros(port["shape"], np.float32)}
    photos = sorted((corpus / "coco/eval").iterdir())
    assert check_on_board(source, bundle, CORPUS_RECIPES[name], feeds, photos, 5e-3) == ["nv12"]


@pytest.mark.parametrize(
    "name", ["yolov8n", "yolo11n", "yolov8n_seg", "yolov5n_fp16", "yolox_nano", "squeezenet1_1"]
)
def test_common_networks_are_one_piece_on_the_x5(corpus, name):
    (verdict,) = edgewise("check", corpus / f"onnx/{name}.onnx", "--target", "rdk-x5")["targets"]
    assert verdict["npu_mac_share"] >= 0.95
    assert [segment["device"] for segment in verdict["segments"]].count("npu") == 1


@pytest.mark.parametrize("target", BOARDS)
@pytest.mark.parametrize(
    ("shape", "recipe", "expected"),
    [
        ((1, 3, 16, 24), UNEVEN, "nv12"),
        ((1, 3, 15, 24), UNEVEN, "bgr"),
        ((1, 3, 16, 23), UNIT, "rgb"),
        ((1, 1, 16, 24), ("gray", [110], [60]), "gray"),
    ],
)
def test_nv12_is_taken_where_it_can_be(tmp_path, target, shape, recipe, expected):
    model, feeds = small_model(tmp_path, *shape)
    bundle, _ = export(model, tmp_path, *flags_for(recipe), target=target)
    assert check_on_board(model, bundle, recipe, feeds) == [expected]
    for segment, file in checked_segments(bundle):
        if segment["device"] == "npu":
            assert (file.opset_import[0].version, file.ir_version <= 7) == (11, True)


@pytest.mark.parametrize("target", BOARDS)
def test_calibration_files_are_what_each_board_wants(tmp_path, target):
    model, _ = small_model(tmp_path, 1, 3, 16, 24)
    flags = ("--calib", DEMO / "calibration", *flags_for(UNEVEN))
    bundle, _ = export(model, tmp_path, *flags, target=target)
    photos = sorted((DEMO / "calibration").iterdir())
    pixels = np.float32([in_color(resized(path, 16, 24), "bgr") for path in photos])
    found = np.concatenate(calibration_of(bundle)).transpose(0, 2, 3, 1)
    if target == "rdk-s100":
        found = found * UNEVEN[2] + UNEVEN[1]
    np.testing.assert_allclose(found, pixels, atol=1.01)


def test_a_graph_s_own_normalization_is_left_out_of_the_calibration_files(corpus, tmp_path):
    case = Case(corpus / "cases/preprocessing_in_graph")
    bundle, _ = export(case.model, tmp_path, "--calib", *input_flags(case.feeds, tmp_path))
    (bgr,) = case.feeds.values()
    assert config_of(bundle)["input_type_train"] == "rgb"
    assert_close(calibration_of(bundle), [bgr[..., ::-1].transpose(TO_NCHW)])


def test_each_view_is_a_calibration_sample(corpus, tmp_path):
    case = Case(corpus / "cases/multiview_5d")
    flags = ("--calib", *input_flags(case.feeds, tmp_path), *flags_for(UNIT))
    bundle, _ = export(case.model, tmp_path, *flags)
    (views,) = case.feeds.values()
    assert_close(calibration_of(bundle), [255 * view[None] for view in views[0]], 2e-3)


@pytest.mark.parametrize("target", BOARDS)
def test_a_later_segment_takes_featuremaps_with_samples_of_its_own(corpus, tmp_path, target):
    case = Case(corpus / "cases/gridsample_middle")
    flags = ("--calib", *input_flags(case.feeds, tmp_path), *flags_for(UNIT))
    bundle, _ = export(case.model, tmp_path, *flags, target=target)
    last = npu_segments(bundle)[1]
    config = config_of(bundle, last)
    assert (config["onnx_model"], config["input_type_rt"]) == (last["file"], "featuremap")
    assert "mean_value" not in config
    crossing = run_chain(bundle, case.feeds)[last["inputs"][0]]
    assert_close(calibration_of(bundle, last), [crossing])


def test_a_name_that_the_config_cannot_hold_is_refused(tmp_path):
    g = Graph()
    model = g.model(g.conv(g.Add(g.input(1, 4, 8, 8), g.input(1, 4, 8, 8)), 4, 4))
    model.graph.input[0].name = model.graph.node[0].input[0] = "left;right"
    onnx.save(model, tmp_path / "model.onnx")
    error = refusal("export", tmp_path / "model.onnx", "--target", "rdk-x5", "-o", tmp_path / "b")
    assert error["code"] == "cannot-export"
    assert "left;right" in error["message"]


def test_what_is_forced_onto_the_bpu_is_spelled_out_or_named_there(tmp_path):
    g = Graph()
    x = g.Softmax(g.conv(g.input(1, 4, 8, 8), 4, 4), axis=3)
    model = g.save(tmp_path, g.conv(g.Min(x, g.conv(x, 4, 4)), 4, 4))
    bundle, _ = export(model, tmp_path)
    assert "node_info" not in config_of(bundle)
    bundle, _ = export(model, tmp_path, "--run-on-npu", "n1", "--run-on-npu", "n3")
    names = {node.op_type: node.name for node in onnx.load(bundle / "npu_0.onnx").graph.node}
    assert "Exp" in names
    assert "Softmax" not in names
    assert config_of(bundle)["node_info"] == {names["Min"]: {"ON": "BPU"}}


def test_what_is_unknown_of_the_s100_only_warns(tmp_path):
    g = Graph()
    x = g.Pad(g.conv(g.input(1, 4, 8, 8), 4, 4), [0, 0, 1, 1, 0, 0, 1, 1], mode="reflect")
    model = g.save(tmp_path, g.conv(g.Softmax(x, axis=1), 4, 4))
    (verdict,) = edgewise("check", model, "--target", "rdk-s100")["targets"]
    assert {place["device"] for place in verdict["placements"]} == {"npu"}
    assert [(v["node"], v["severity"]) for v in verdict["violations"]] == [("n1", "warning")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("prefix: npu_0", "prefix: a;touch ran"),
        ("compiler_parameters:", "custom_op: {}\ncompiler_parameters:"),
    ],
)
def test_build_refuses_a_config_that_would_run_code(tmp_path, old, new):
    g = Graph()
    bundle, _ = export(g.save(tmp_path, g.conv(g.input(1, 4, 8, 8), 4, 4)), tmp_path)
    (tool := tmp_path / "hb_mapper").write_text(
        f"#!{sys.executable}\nopen({str(tmp_path / 'ran')!r}, 'w')"
    )
    tool.chmod(0o755)
    config = bundle / "npu_0.yaml"
    config.write_text(config.read_text().replace(old, new))
    process = execute("build", bundle, PATH=str(tmp_path))
    assert (process.returncode, "would make the compiler run code" in process.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("form", ["nv12", "rgb"])
def test_the_estimate_has_what_the_input_format_loses(tmp_path, form):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.input(1, 3, 16, 16), 3, 8))
    np.save(tmp_path / "x.npy", np.float32(g.random.integers(0, 256, (8, 3, 16, 16)) / 255))
    flags = ("--calib", tmp_path / "x.npy", *flags_for(UNIT), "--input-type", form)
    bundle, answer = export(model, tmp_path, *flags)
    estimate = json.loads((bundle / "manifest.json").read_text())["estimate"]
    is_blamed = any("subsampled" in one["message"] for one in answer["diagnostics"])
    assert (estimate["sqnr_db"] < 15) == is_blamed == (form == "nv12")


@pytest.mark.parametrize(("target", "tool"), [("rdk-x5", "hb_mapper"), ("rdk-s100", "hb_compile")])
def test_the_script_compiles_each_segment_from_any_folder(tmp_path, target, tool):
    g = Graph()
    x = g.conv(g.input(1, 4, 8, 8), 4, 4)
    model = g.save(tmp_path, g.conv(g.conv(x, 4, 4, 3), 4, 4))
    bundle, answer = export(model, tmp_path, "--run-on-cpu", "n1", target=target)
    assert "bundle-incomplete" in codes(answer)

    def run():
        command = [sys.executable, bundle / "compile.py"]
        environment = os.environ | {"PATH": str(tmp_path)}
        return subprocess.run(command, capture_output=True, text=True, env=environment, cwd="/")

    assert f"{tool} is not on the path" in run().stderr
    (tmp_path / tool).write_text('#!/bin/sh\nfor last; do :; done\ntest -f "$last" && echo "$last"')
    (tmp_path / tool).chmod(0o755)
    assert run().stdout.split() == ["npu_0.yaml", "npu_1.yaml"]
    (tmp_path / tool).write_text('#!/bin/sh\nfor last; do :; done\ntest "$last" = npu_0.yaml')
    assert f"{tool} failed on npu_1.yaml" in run().stderr
