"""The corpus's hard cases, each as its README says. These run when EDGEWISE_CORPUS is set."""

import shutil

import numpy as np
import pytest
from cases import Case
from graphs import scramble
from harness import (
    assert_close,
    codes,
    diagnostic,
    edgewise,
    input_flags,
    refusal,
    run_on,
    shape_flags,
)

DETECTORS = """
    yolo11_64_classes yolo26_dynamo yolov10_topk yolov5_anchors yolov8_detect yolov8_dynamic_axes
    yolov8_nms_in_graph yolov8_obb yolov8_pose yolov8_seg yolov9_dual_branch yolox_focus
"""
OTHERS = """
    audio_3d_input batch6_4d batchnorm_unfolded channel_shuffle crnn_lstm
    decomposed_norm_gelu_hardswish depthwise_unequal_ranges dynamic_shape_chain external_data
    fp16_weights gridsample_middle keras_nhwc mlp_2d_input multiview_5d names_empty_and_duplicate
    opset21_dynamo opset9_initializers_as_inputs pixel_shuffle pooling_and_limits
    preprocessing_in_graph resize_modes training_mode_export two_inputs video_conv3d
"""
RUNNABLE = DETECTORS.split() + OTHERS.split()


@pytest.fixture
def case(corpus):
    return lambda name: Case(corpus / "cases" / name)


def test_every_case_is_here(corpus):
    found = {path.parent.name for path in corpus.glob("cases/*/expected.json")}
    assert found == {*RUNNABLE, "unknown_domain_op"}


@pytest.mark.parametrize("name", RUNNABLE)
def test_outputs_at_each_float_stage_and_after_saving(case, tmp_path, name):
    c = case(name)
    edgewise("parse", c.model, *shape_flags(c.feeds), "--keep-outputs", "-o", tmp_path / "m.ewa")
    edgewise("compile", tmp_path / "m.ewa", "-o", tmp_path / "m.ewm")
    for file, stage in [("m.ewa", "source"), ("m.ewa", "parsed"), ("m.ewm", "compiled")]:
        found = run_on(tmp_path / file, c.feeds, tmp_path, "--stage", stage)
        assert_close(found, c.outputs, c.expected["tolerance"])


@pytest.mark.parametrize("name", RUNNABLE)
def test_conversion_to_int8_keeps_the_outputs_shapes(case, tmp_path, name):
    c = case(name)
    samples = input_flags(c.feeds, tmp_path)
    answer = edgewise(
        "convert",
        c.model,
        *shape_flags(c.feeds),
        "--keep-outputs",
        "--calib",
        *samples,
        "-o",
        tmp_path,
    )
    assert answer["int8_mac_share"] > 0.3
    assert "rewrite-mismatch" not in codes(answer)
    found = run_on(tmp_path / "model.ewm", c.feeds, tmp_path)
    assert [array.shape for array in found] == [array.shape for array in c.outputs]


@pytest.mark.parametrize("scrambled", [False, True])
@pytest.mark.parametrize("name", DETECTORS.split())
def test_cut_roles_and_detections(case, tmp_path, name, scrambled):
    c = case(name)
    expected, model, cut = c.expected["detector"], c.model, c.expected["detector"]["cut"]
    if scrambled:
        model = tmp_path / "m.onnx"
        names = scramble(c.model, model)
        cut = [
            point | {"tensor": names[point["tensor"]], "node": names[f"node {point['node']}"]}
            for point in cut
        ]
    answer = edgewise("parse", model, *shape_flags(c.feeds), "-o", tmp_path / "m.ewa")
    keys = (
        "task",
        "classes",
        "strides",
        "anchors",
        "box_coding",
        "reg_max",
        "masks",
        "keypoints",
        "tail",
    )
    found = {"tail": "dense"} | answer["detector"]
    assert {key: found.get(key) for key in keys} == {key: expected.get(key) for key in keys}
    assert answer["cut"] == cut
    assert [d for d in answer["diagnostics"] if d["severity"] != "note"] == []

    edgewise("compile", tmp_path / "m.ewa", "-o", tmp_path / "m.ewm")
    for file, stage in [("m.ewa", "source"), ("m.ewm", "compiled")]:
        # The case lists rotated boxes before suppression.
        flags = ("--stage", stage, *(("--iou-threshold", 1) if expected["task"] == "obb" else ()))
        (result,) = edgewise("run", tmp_path / file, *input_flags(c.feeds, tmp_path), *flags)[
            "results"
        ]
        for ours, wanted in zip(result["detections"], expected["detections"], strict=True):
            assert ours["class"] == wanted["class"]
            box = ours.get("rotated_box", ours["box"])
            assert [ours["score"], *box] == pytest.approx(
                [wanted["score"], *wanted["box"]], abs=2e-3
            )


def test_keypoints_are_the_graphs_own(case, tmp_path):
    c = case("yolov8_pose")
    (result,) = edgewise("run", c.model, *input_flags(c.feeds, tmp_path))["results"]
    for ours, wanted in zip(
        result["detections"], c.expected["detector"]["detections"], strict=True
    ):
        assert_close(
            [np.ravel(ours["keypoints"])], [c.outputs[0][0, 5:, wanted["candidate"]]], 1e-3
        )


def test_the_thresholds_of_nms_are_recovered(case):
    detector = case("yolov8_nms_in_graph").inspect()["detector"]
    assert [detector[key] for key in ("score_threshold", "iou_threshold", "max_detections")] == [
        0.25,
        0.45,
        30,
    ]


def test_the_auxiliary_branch_is_dropped_and_the_other_output_keeps_its_index(case, tmp_path):
    c = case("yolov9_dual_branch")
    answer = c.inspect()
    assert len(answer["inputs"]) == 1
    assert answer["dropped_outputs"] == [{"name": "output0", "index": 0}]
    assert "output0" in diagnostic(answer, "auxiliary-dropped")["message"]
    assert answer["macs"] < c.inspect("--keep-outputs")["macs"]
    edgewise("run", c.model, *input_flags(c.feeds, tmp_path), "-o", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["output_1.npy"]
    assert_close([np.load(tmp_path / "out/output_1.npy")], c.outputs[1:], 1e-3)


@pytest.mark.parametrize("name", ["yolov8_dynamic_axes", "dynamic_shape_chain"])
def test_free_axes_are_asked_for_and_another_size_works(case, tmp_path, name):
    c = case(name)
    error = refusal("inspect", c.model)
    assert "--tensor-shapes" in error["help"]
    assert all(str(size) in error["message"] for size in c.expected["inputs"][0]["declared_shape"])
    feeds, outputs = c.arrays("alt_")
    assert_close(
        run_on(c.model, feeds, tmp_path, *shape_flags(feeds)), outputs, c.expected["tolerance"]
    )


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("yolox_focus", "space_to_depth", "gather"),
        ("channel_shuffle", "channel_shuffle", "reshape transpose"),
        ("pixel_shuffle", "space_to_depth depth_to_space", "reshape transpose"),
        ("decomposed_norm_gelu_hardswish", "layer_norm gelu hard_swish", "erf sqrt clip divide"),
        ("opset21_dynamo", "layer_norm gelu hard_swish", "erf sqrt clip divide"),
    ],
)
def test_decomposed_forms_are_fused(case, name, present, absent):
    operators = set(case(name).inspect()["operators"])
    assert operators >= set(present.split())
    assert not operators & set(absent.split())


def test_keras_keeps_only_the_transpose_of_its_input(case):
    answer = case("keras_nhwc").inspect()
    assert answer["inputs"][0]["layout"] == "nhwc"
    assert "batch-assumed" in codes(answer)
    assert answer["operators"]["transpose"] == 1


@pytest.mark.parametrize("name", ["keras_nhwc", "preprocessing_in_graph"])
def test_preprocessing_is_lifted_and_a_second_normalization_is_left_out(case, name):
    c = case(name)
    assert c.inspect()["inputs"][0]["in_graph"] == c.expected["preprocessing"]
    answer = c.inspect("--mean", "120,115,100", "--std", 58)
    assert diagnostic(answer, "normalized-twice")["severity"] == "warning"
    assert answer["inputs"] == c.inspect()["inputs"]
    assert "normalized-twice" not in codes(c.inspect("--color", "bgr", "--mean", 0, "--std", 1))


@pytest.mark.parametrize("form", ["per-item", "fold"])
@pytest.mark.parametrize("name", ["multiview_5d", "batch6_4d"])
def test_views_in_both_forms(case, tmp_path, name, form):
    c = case(name)
    answer = edgewise("parse", c.model, "--views", form, "-o", tmp_path / "m.ewa")
    assert answer["inputs"][0]["shape"] == c.expected["inputs"][0]["shape"]
    assert answer["views"]["count"] == c.expected["views"]["count"]
    assert answer["views"]["last_tensors"] == [c.expected["views"]["last_per_view_tensor"]]
    assert answer["segments"][0]["repeat"] == (6 if form == "per-item" else 1)
    assert_close(run_on(tmp_path / "m.ewa", c.feeds, tmp_path), c.outputs)
    edgewise(
        "optimize",
        tmp_path / "m.ewa",
        "--calib",
        c.folder / "input_0.npy",
        "-o",
        tmp_path / "q.ewa",
    )


def test_a_batch_takes_single_items_too(case, tmp_path):
    c = case("batch6_4d")
    assert_close(run_on(c.model, {"image": c.feeds["image"][2:3]}, tmp_path), [c.outputs[0][2:3]])


def test_time_is_not_taken_for_views(case):
    assert case("video_conv3d").inspect()["views"] is None


@pytest.mark.parametrize("name", ["mlp_2d_input", "audio_3d_input"])
def test_other_inputs_are_no_pictures(case, name):
    (port,) = case(name).inspect()["inputs"]
    assert (port["layout"], port["preprocessing"]) == (None, None)


@pytest.mark.parametrize(("name", "crossing"), [("gridsample_middle", 2), ("unknown_domain_op", 1)])
def test_a_host_node_splits_the_network(case, name, crossing):
    segments = case(name).inspect()["segments"]
    assert [segment["device"] for segment in segments] == ["npu", "host", "npu"]
    assert (segments[1]["nodes"], len(segments[1]["inputs"])) == (1, crossing)


def test_the_lstm_is_left_to_the_host(case):
    answer = case("crnn_lstm").inspect()
    assert answer["operators"]["lstm"] > 0
    assert [segment["device"] for segment in answer["segments"]][:2] == ["npu", "host"]


def test_a_private_operator_parses_and_only_running_is_refused(case, tmp_path):
    c = case("unknown_domain_op")
    answer = edgewise("parse", c.model, "-o", tmp_path / "m.ewa")
    assert answer["outputs"][0]["shape"] == c.expected["outputs"][0]["shape"]
    samples = input_flags(c.feeds, tmp_path)
    for found in (
        diagnostic(answer, "opaque-operator"),
        refusal("run", tmp_path / "m.ewa", *samples),
        refusal("convert", c.model, "--calib", *samples, "-o", tmp_path / "out"),
    ):
        assert "org.example::Squash" in found["message"]
        assert found["nodes"] == c.expected["host_nodes"]


def test_a_repeated_name_is_answered_with_its_nodes(case):
    c = case("names_empty_and_duplicate")
    error = refusal("inspect", c.model, "--end-node-names", "Conv_0")
    assert error["code"] == "ambiguous-node"
    assert len(set(error["nodes"])) == c.inspect()["operators"]["conv"]
    assert c.inspect("--end-node-names", error["nodes"][1])["cut"][0]["node"] == error["nodes"][1]


def test_training_mode_is_warned_of(case):
    assert (
        diagnostic(case("training_mode_export").inspect(), "training-mode")["severity"] == "warning"
    )


def test_weights_among_the_inputs_are_no_inputs(case):
    assert len(case("opset9_initializers_as_inputs").inspect()["inputs"]) == 1


def test_a_missing_or_short_weight_file_is_named(case, tmp_path):
    c = case("external_data")
    shutil.copyfile(c.model, tmp_path / "model.onnx")
    assert "model.onnx.data" in refusal("inspect", tmp_path / "model.onnx")["message"]
    (tmp_path / "model.onnx.data").write_bytes((c.folder / "model.onnx.data").read_bytes()[:100])
    assert "model.onnx.data" in refusal("inspect", tmp_path / "model.onnx")["message"]
