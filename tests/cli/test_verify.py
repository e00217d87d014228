"""`verify` passes what is sound, and names a layer that has been damaged."""

import json
import sys
import zipfile

import cv2
import numpy as np
import onnx
import pytest
from frames import unit_input
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, codes, edgewise, execute, input_flags, oracle, refusal

SCENE = DEMO / "scene.jpg"
PYTHON = {"EDGEWISE_PYTHON": sys.executable}
CONVS = [node for node in onnx.load(DEMO / "shapes.onnx").graph.node if node.op_type == "Conv"]


def failures(*arguments):
    process = execute("verify", *arguments, "--json", EDGEWISE_PYTHON="/bin/false")
    assert process.returncode == 1, process.stdout + process.stderr
    return {r["name"]: r for r in json.loads(process.stdout)["rungs"] if not r["passed"]}


def damaged(archive, stage, node_name, target):
    """The archive with the order of one node's weights reversed in one stage."""
    with zipfile.ZipFile(archive) as source:
        members = {name: source.read(name) for name in source.namelist()}
    graph = json.loads(members[f"graphs/{stage}.json"])
    node = next(n for n in graph["nodes"] if n["sources"][:1] == [node_name])
    value = graph["values"][node["inputs"][1]]
    weights = np.frombuffer(
        constants := bytearray(members["constants.bin"]),
        value["type"]["dtype"],
        np.prod(value["type"]["shape"]),
        value["offset"],
    )
    value["offset"] = len(constants) + -len(constants) % 64
    members["constants.bin"] = bytes(constants).ljust(value["offset"]) + weights[::-1].tobytes()
    members[f"graphs/{stage}.json"] = json.dumps(graph)
    with zipfile.ZipFile(target, "w") as result:
        for name, content in members.items():
            result.writestr(name, content)
    return target


def onnx_tensors(model, names):
    """By ONNX Runtime, for the scene."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    del model.graph.output[:]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    (declared,) = model.graph.input
    side = declared.type.tensor_type.shape.dim[3].dim_value
    feeds = {declared.name: unit_input(cv2.imread(SCENE), side)}
    return feeds, dict(zip(names, oracle(model.SerializeToString(), feeds), strict=True))


def test_a_sound_conversion_passes_every_rung(demo):
    answer = edgewise("verify", demo / "model.ewa", DEMO / "calibration", **PYTHON)
    rungs = {rung["name"]: rung for rung in answer["rungs"]}
    assert list(rungs) == ["source", "parsed", "optimized", "quantized", "compiled"]
    assert rungs["source"]["against"] == "onnxruntime"
    assert all(rung["snr_db"] >= rung["tolerance_db"] for rung in rungs.values())
    assert rungs["quantized"]["snr_db"] < 60
    assert list(failures(demo / "model.ewa", SCENE, "--tolerance", "quantized=60")) == ["quantized"]


@pytest.mark.parametrize("stage", ["parsed", "optimized", "quantized"])
@pytest.mark.parametrize("layer", [0, 3, 5])
def test_a_damaged_layer_is_named(demo, tmp_path, stage, layer):
    archive = damaged(demo / "model.ewa", stage, CONVS[layer].name, tmp_path / "model.ewa")
    failed = failures(archive, SCENE)
    assert next(iter(failed)) == stage
    assert failed[stage]["first_divergence"]["node"] == CONVS[layer].name
    assert CONVS[layer].name in execute("verify", archive, SCENE).stdout


def test_a_damaged_layer_of_a_compiled_file_is_named(demo, tmp_path):
    archive = damaged(demo / "model.ewa", "quantized", CONVS[2].name, tmp_path / "model.ewa")
    edgewise("compile", archive, "-o", tmp_path / "model.ewm")
    failed = failures(demo / "model.ewa", SCENE, "--compiled", tmp_path / "model.ewm")
    assert list(failed) == ["compiled"]
    assert failed["compiled"]["first_divergence"]["node"] == CONVS[2].name


def test_a_reference_finds_what_the_export_has_changed(tmp_path):
    model = onnx.load(DEMO / "shapes.onnx")
    names = [node.output[0] for node in CONVS] + [model.graph.output[0].name]
    feeds, tensors = onnx_tensors(model, names)
    np.savez(tmp_path / "reference.npz", **tensors)
    arguments = (*input_flags(feeds, tmp_path), "--reference", tmp_path / "reference.npz")
    assert edgewise("verify", DEMO / "shapes.onnx", *arguments)["rungs"][0]["name"] == "reference"

    (weights,) = [t for t in model.graph.initializer if t.name == CONVS[3].input[1]]
    changed = onnx.numpy_helper.to_array(weights) * np.float32(1.2)
    weights.CopyFrom(onnx.numpy_helper.from_array(changed, weights.name))
    onnx.save(model, tmp_path / "changed.onnx")
    failed = failures(tmp_path / "changed.onnx", *arguments)
    assert list(failed) == ["reference"]
    assert failed["reference"]["first_divergence"]["node"] == CONVS[3].name


def test_a_boards_bytes_are_the_bottom_rung(demo, tmp_path):
    heads = [point["tensor"] for point in edgewise("inspect", demo / "model.ewa")["cut"]]
    _, tensors = onnx_tensors(onnx.load(DEMO / "shapes.onnx"), heads)
    for index, head in enumerate(reversed(tensors.values())):
        levels = np.rint((head - head.min()) / np.ptp(head) * 255).astype(np.uint8)
        (tmp_path / f"out{index}.bin").write_bytes(levels.transpose(0, 2, 3, 1).tobytes())
    for model in ("model.ewa", "model.ewm"):
        rung = edgewise("verify", demo / model, SCENE, "--device-outputs", tmp_path)["rungs"][-1]
        assert (rung["name"], len(rung["results"])) == ("device", len(heads))
    other = DEMO / "calibration/00.jpg"
    assert list(failures(demo / "model.ewa", other, "--device-outputs", tmp_path)) == ["device"]


def test_references_for_several_pictures(tmp_path):
    model, pictures = DEMO / "shapes.onnx", sorted((DEMO / "calibration").iterdir())[:3]
    edgewise("run", model, *DEMO_RECIPE, *pictures, "-o", tmp_path)
    arguments = (model, *DEMO_RECIPE, DEMO / "calibration", "--reference", tmp_path)
    assert edgewise("verify", *arguments)["rungs"][0]["samples"] == 3
    assert list(failures(*arguments[:2], "bgr", *arguments[3:])) == ["reference"]


def test_what_is_left_out_is_said(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Relu(g.conv(g.input(1, 4, 5, 5), 4, 2)))
    answer = edgewise("verify", model, EDGEWISE_PYTHON="/bin/false")
    assert [rung["name"] for rung in answer["rungs"]] == ["parsed", "optimized", "compiled"]
    assert sorted(codes(answer)) == ["check-skipped", "check-skipped", "few-samples"]


def test_what_cannot_be_verified_is_refused(demo, tmp_path):
    np.save(tmp_path / "wrong.npy", np.zeros((7, 11), np.float32))
    archive = demo / "model.ewa"
    for arguments, code in [
        ((demo / "model.ewm", SCENE), "stage-missing"),
        ((archive, "--reference", tmp_path / "wrong.npy"), "no-samples"),
        ((archive, SCENE, "--tolerance", "int8=3"), "usage"),
        ((archive, SCENE, "--compiled", archive), "wrong-file-kind"),
    ]:
        assert refusal("verify", *arguments)["code"] == code
    process = execute("verify", archive, SCENE, "--reference", tmp_path / "wrong.npy")
    assert (process.returncode, "tensor-mismatch" in process.stderr) == (2, True)


def test_a_compiled_file_must_be_this_archives_own(demo, tmp_path):
    edgewise("convert", DEMO / "shapes.onnx", *DEMO_RECIPE, "--calib", SCENE, "-o", tmp_path)
    arguments = (demo / "model.ewa", SCENE, "--compiled", tmp_path / "model.ewm")
    assert list(failures(*arguments)) == ["compiled"]
    edgewise("compile", demo / "model.ewa", "--color", "bgr", "-o", tmp_path / "model.ewm")
    assert refusal("verify", *arguments)["code"] == "recipe-replaced"


def test_no_saved_head_goes_unmentioned(demo, tmp_path):
    heads = [point["tensor"] for point in edgewise("inspect", demo / "model.ewa")["cut"]]
    _, tensors = onnx_tensors(onnx.load(DEMO / "shapes.onnx"), [CONVS[0].output[0], *heads[1:]])
    arguments = ("verify", demo / "model.ewa", SCENE, "--device-outputs", tmp_path / "all.npz")
    np.savez(tmp_path / "all.npz", **tensors)
    warnings = [d for d in edgewise(*arguments)["diagnostics"] if d["severity"] == "warning"]
    assert [heads[0] in warning["message"] for warning in warnings] == [True]
    np.savez(tmp_path / "all.npz", **tensors, other=np.ones((1, 7, 5, 5), np.float32))
    assert refusal(*arguments)["code"] == "tensor-mismatch"


def test_nan_is_no_agreement(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.input(1, 4, 5, 5), 4, 2))
    np.save(tmp_path / "x.npy", g.feeds["x0"] * np.nan)
    assert failures(model, tmp_path / "x.npy")


def test_a_reference_may_hold_dropped_outputs_or_one_item_of_a_batch(corpus, tmp_path):
    case = corpus / "cases/yolov9_dual_branch"
    outputs = sorted(case.glob("output_*.npy"))
    assert edgewise("verify", case / "model.onnx", case / "input_0.npy", "--reference", *outputs)
    model = (corpus / "cases/yolov8_dynamic_axes/model.onnx", *DEMO_RECIPE)
    model += ("--tensor-shapes", "images=[2,3,64,96]")
    edgewise("run", *model, DEMO / "calibration", "-o", tmp_path)
    assert edgewise("verify", *model, DEMO / "calibration", "--reference", tmp_path)["passed"]


def test_a_real_detector_passes_until_a_class_layer_is_damaged(corpus, tmp_path):
    model, pictures = corpus / "onnx/yolo11n.onnx", sorted((corpus / "coco/eval").iterdir())[:2]
    flags = ("--calib", *sorted((corpus / "coco/calibration").iterdir())[:8], "--effort", "fast")
    cut = edgewise("convert", model, *flags, "-o", tmp_path)["cut"]
    assert edgewise("verify", tmp_path / "model.ewa", *pictures)["passed"]
    layer = [point["node"] for point in cut if point["role"] == "class"][1]
    archive = damaged(tmp_path / "model.ewa", "quantized", layer, tmp_path / "damaged.ewa")
    assert failures(archive, *pictures)["quantized"]["first_divergence"]["node"] == layer
