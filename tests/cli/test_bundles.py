"""A bundle's files, run one after another in ONNX Runtime, give the source model's outputs."""

import json

import numpy as np
import onnx
import pytest
import test_tflite
from bundles import chain_outputs, checked_segments, manifest_of, run_chain
from graphs import Graph, scramble
from harness import (
    DEMO,
    DEMO_RECIPE,
    assert_close,
    codes,
    edgewise,
    oracle,
    refusal,
    run_on,
    shape_flags,
)
from test_cases import DETECTORS, OTHERS, RUNNABLE, Case
from test_corpus import MODELS, picture_feeds, widened
from tflite_files import litert

MAIN_TARGETS = ["hailo10h", "rdk-x5"]
OPSETS = {"hailo8": (11, 17), "hailo10h": (15, 21), "rdk": (10, 11), "rk3": (12, 19)}
MOSTLY_ON_THE_NPU = ("yolo", "squeezenet")


def exported(model, target, folder, *flags):
    """Exports a bundle, and checks what every bundle must keep."""
    answer = edgewise("export", model, "--target", target, "-o", folder, *flags)
    (lowest, highest) = next(span for key, span in OPSETS.items() if target.startswith(key))
    for segment, file in checked_segments(folder):
        if segment["device"] == "host":
            continue
        assert lowest <= file.opset_import[0].version <= highest
        assert file.ir_version <= 7 or not target.startswith("rdk")
        for value in [*file.graph.input, *file.graph.output] if "hailo" in target else []:
            shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
            assert (shape[0], len(shape) <= 4) == (1, True)
    return answer["targets"][0]


def assert_case(corpus, folder, name, target, *flags):
    case = Case(corpus / "cases" / name)
    verdict = exported(
        case.model, target, folder, *shape_flags(case.feeds), "--keep-outputs", *flags
    )
    assert_close(chain_outputs(folder, case.feeds), case.outputs, case.expected["tolerance"])
    return verdict


@pytest.mark.parametrize("target", MAIN_TARGETS)
@pytest.mark.parametrize("name", RUNNABLE)
def test_a_case(corpus, tmp_path, name, target):
    verdict = assert_case(corpus, tmp_path, name, target)
    if name in DETECTORS.split():
        assert verdict["fits"]
        assert verdict["npu_mac_share"] >= 0.95
        assert [segment["device"] for segment in verdict["segments"]].count("npu") == 1


@pytest.mark.parametrize("target", ["hailo8", "rdk-x3", "rdk-s100", "rk3566", "rk3588"])
@pytest.mark.parametrize("name", [*OTHERS.split(), "yolo11_64_classes", "yolox_focus"])
def test_a_case_on_the_other_chips(corpus, tmp_path, name, target):
    assert_case(corpus, tmp_path, name, target)


@pytest.mark.parametrize("target", MAIN_TARGETS)
def test_views_repeat_or_fold(corpus, tmp_path, target):
    for form, most in [("per-item", 6), ("fold", 1)]:
        verdict = assert_case(corpus, tmp_path / form, "multiview_5d", target, "--views", form)
        assert verdict["fits"]
        assert max(s["repeat"] for s in manifest_of(tmp_path / form)["segments"]) == most


@pytest.mark.parametrize("target", MAIN_TARGETS)
def test_an_unknown_operator_gets_a_segment_of_its_own(corpus, tmp_path, target):
    case = Case(corpus / "cases/unknown_domain_op")
    assert not exported(case.model, target, tmp_path)["fits"]
    segments = manifest_of(tmp_path)["segments"]
    assert [segment["device"] for segment in segments] == ["npu", "host", "npu"]
    assert segments[1]["runtime_file"] is None
    middle = onnx.load(tmp_path / segments[1]["file"])
    (node,) = middle.graph.node
    assert (node.domain, node.op_type) == ("org.example", "Squash")
    node.CopyFrom(onnx.helper.make_node("Tanh", node.input, node.output))
    onnx.save(middle, tmp_path / segments[1]["file"])
    assert_close(chain_outputs(tmp_path, case.feeds), case.outputs)


@pytest.mark.parametrize("target", MAIN_TARGETS)
@pytest.mark.parametrize("name", MODELS)
def test_a_trained_model(corpus, tmp_path, name, target):
    model = corpus / f"onnx/{name}.onnx"
    feeds = {k: v.astype(np.float32) for k, v in picture_feeds(corpus, model, MODELS[name]).items()}
    verdict = exported(model, target, tmp_path, *shape_flags(feeds))
    assert_close(chain_outputs(tmp_path, feeds), oracle(widened(onnx.load(model)), feeds), 1e-3)
    assert verdict["npu_mac_share"] >= 0.95 or not name.startswith(MOSTLY_ON_THE_NPU)


@pytest.mark.parametrize("target", MAIN_TARGETS)
@pytest.mark.parametrize("name", test_tflite.FLOAT_MODELS)
def test_a_tflite_model(corpus, tmp_path, name, target):
    model, picture = corpus / f"tflite/{name}.tflite", min((corpus / "coco/eval").iterdir())
    feeds = test_tflite.picture_feeds(picture, model, *test_tflite.FLOAT_MODELS[name])
    verdict = exported(model, target, tmp_path)
    expected = litert(model, feeds, test_tflite.OpResolverType.AUTO)
    assert_close(chain_outputs(tmp_path, feeds), expected, 1e-3)
    assert verdict["npu_mac_share"] >= 0.95 or not name.startswith(MOSTLY_ON_THE_NPU)


@pytest.mark.parametrize("target", MAIN_TARGETS)
def test_quantized_models_become_float_and_differ_by_their_rounding(corpus, tmp_path, target):
    model = corpus / "onnx/squeezenet1_1_qdq.onnx"
    feeds = picture_feeds(corpus, model, 255)
    assert "scales-dropped" in codes(edgewise("inspect", model, "--target", target))
    assert exported(model, target, tmp_path)["npu_mac_share"] >= 0.95
    (found,), (expected,) = chain_outputs(tmp_path, feeds), oracle(model, feeds)
    (unrounded,) = oracle(corpus / "onnx/squeezenet1_1.onnx", feeds)
    assert found.argmax() == expected.argmax()
    assert np.abs(found - expected).max() < 1.5 * np.abs(unrounded - expected).max()

    model = corpus / "tflite/vww_96_int8.tflite"
    feeds = test_tflite.picture_feeds(min((corpus / "coco/eval").iterdir()), model, -128, 127)
    assert exported(model, target, tmp_path)["fits"]
    (found,), (expected,) = chain_outputs(tmp_path, feeds), litert(model, feeds)
    assert found.dtype == np.int8
    assert np.abs(found.astype(int) - expected).max() <= 12


@pytest.mark.parametrize(
    "name", ["yolov8_nms_in_graph", "gridsample_middle", "preprocessing_in_graph"]
)
def test_each_host_segment_has_a_compiled_twin(corpus, tmp_path, name):
    case, bundle = Case(corpus / "cases" / name), tmp_path / "bundle"
    exported(case.model, "hailo10h", bundle)
    tensors = run_chain(bundle, case.feeds)
    hosts = [s for s in manifest_of(bundle)["segments"] if s["device"] == "host"]
    assert hosts
    for index, segment in enumerate(hosts):
        (folder := tmp_path / str(index)).mkdir()
        feeds = {name: tensors[name] for name in segment["inputs"]}
        found = run_on(bundle / segment["runtime_file"], feeds, folder)
        assert_close(found, [tensors[name] for name in segment["outputs"]], 1e-3)


def test_names_make_no_difference(tmp_path):
    scramble(DEMO / "shapes.onnx", tmp_path / "m.onnx")
    for name, model in [("plain", DEMO / "shapes.onnx"), ("scrambled", tmp_path / "m.onnx")]:
        assert exported(model, "rdk-x5", tmp_path / name)["fits"]
    (port,) = manifest_of(tmp_path / "plain")["inputs"]
    feeds = {port["name"]: np.random.default_rng(0).random(port["shape"], np.float32)}
    assert_close(chain_outputs(tmp_path / "scrambled", feeds), oracle(DEMO / "shapes.onnx", feeds))


def test_outputs_that_are_inputs_constants_or_twins(tmp_path):
    g = Graph()
    x = g.input(1, 3, 4, 4)
    y = g.conv(x, 3, 2)
    model = g.save(tmp_path, y, g.Identity(y), g.Identity(x), g.Identity(g.noise(2)))
    exported(model, "hailo8", tmp_path / "b")
    assert_close(chain_outputs(tmp_path / "b", g.feeds), oracle(model, g.feeds))


@pytest.mark.parametrize("target", ["hailo8", "rdk-x5", "ethos-u55", "rk3588"])
def test_without_samples_or_a_recipe_it_warns_and_writes_the_segments(tmp_path, target):
    flags = ("export", DEMO / "shapes.onnx", "--target", target, "-o", tmp_path)
    assert "bundle-incomplete" in codes(edgewise(*flags))
    assert refusal(*flags, "--calib", DEMO / "calibration")["code"] == "recipe-unknown"
    assert all(
        (tmp_path / segment["file"]).exists() for segment in manifest_of(tmp_path)["segments"]
    )


def test_a_new_bundle_leaves_no_file_of_the_old_one_and_all_of_the_users(tmp_path):
    flags = ("export", DEMO / "shapes.onnx", *DEMO_RECIPE, "-o", tmp_path / "b")
    edgewise(*flags, "--target", "rdk-x5", "--calib", DEMO / "calibration")
    manifest = manifest_of(tmp_path / "b")
    for path in (tmp_path / "b/notes.txt", tmp_path / "outside.txt"):
        path.write_text("mine")
    manifest["files"] += ["../outside.txt", str(tmp_path / "outside.txt")]
    (tmp_path / "b/manifest.json").write_text(json.dumps(manifest))
    edgewise(*flags, "--target", "hailo8", "--calib", min((DEMO / "calibration").iterdir()))
    found = {
        str(path.relative_to(tmp_path / "b")) for path in tmp_path.glob("b/**/*") if path.is_file()
    }
    assert found == {
        *manifest_of(tmp_path / "b")["files"],
        "manifest.json",
        "manifest.json.edited",
        "notes.txt",
    }
    assert (tmp_path / "outside.txt").exists()


@pytest.mark.parametrize(
    ("target", "estimate"), [("hailo8", True), ("rdk-x5", True), ("ethos-u65", False)]
)
def test_convert_adds_a_bundle_and_says_when_its_figure_is_an_estimate(tmp_path, target, estimate):
    flags = ("--calib", DEMO / "calibration", *DEMO_RECIPE, "--target", target, "-o", tmp_path)
    answer = edgewise("convert", DEMO / "shapes.onnx", *flags)
    assert answer.get("estimate_for") == (target if estimate else None)
    assert ("estimate" in (tmp_path / "report.html").read_text()) == estimate
    assert not {"rewrite-mismatch", "bundle-incomplete"} & set(codes(answer))
    manifest = manifest_of(tmp_path / "bundle")
    assert manifest["decoder"]["classes"] == answer["detector"]["classes"]
    assert manifest["decoder"]["heads"]
    assert list(manifest["preprocessing"].values()) == [answer["inputs"][0]["preprocessing"]]
    (ours,), (source,) = (
        edgewise("run", file, DEMO / "scene.jpg", *DEMO_RECIPE)["results"]
        for file in (tmp_path / "model.ewm", DEMO / "shapes.onnx")
    )
    assert sorted(d["class"] for d in ours["detections"]) == sorted(
        d["class"] for d in source["detections"]
    )


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ((), "--format"),
        (("--target", "hailo9"), "hailo8l"),
        (("--target", "hailo8", "--stage", "parsed"), "--stage"),
        (("--format", "qdq"), "--calib"),
        (("--format", "qdq", "--stage", "parsed"), "--format onnx"),
        (("--format", "onnx", "--stage", "compiled"), "quantized"),
        (("--format", "tflite", "--opset", 13), "--opset"),
        (("--format", "onnx", "--run-on-cpu", "x"), "--target"),
    ],
)
def test_flags_that_do_not_go_together(tmp_path, flags, named):
    error = refusal("export", DEMO / "shapes.onnx", *flags, "-o", tmp_path / "out")
    assert named in error["message"] + error["help"]
    assert not (tmp_path / "out").exists()
