"""Trained models. These run when EDGEWISE_CORPUS is set."""

import cv2
import numpy as np
import onnx
import pytest
from coco import pycocotools_figures
from harness import (
    assert_close,
    assert_compiled_equals_emulator,
    edgewise,
    input_flags,
    oracle,
    run_on,
    shape_flags,
)

# Each model's pixel range; it only has to be near enough for ordinary activations.
UNIT_RANGE = """
    espcn_x3 fastestdet nanodet_m_320 ppocr_cls ppocrv3_det_en selfie_segmentation ultraface_rfb_320
    vittrack yolo11n yolov5n_fp16 yolov8n yolov8n_seg
"""
BYTE_RANGE = "squeezenet1_1 yolox_nano yunet_n_320"
MODELS = dict.fromkeys(UNIT_RANGE.split(), 1) | dict.fromkeys(BYTE_RANGE.split(), 255)


def picture_feeds(corpus, model, peak):
    picture = cv2.imread(min((corpus / "coco/eval").iterdir())).astype(np.float32) * peak / 255
    graph, feeds = onnx.load(model).graph, {}
    for value in graph.input:
        if value.name in {tensor.name for tensor in graph.initializer}:
            continue
        declared = value.type.tensor_type
        sizes = zip(declared.shape.dim, (1, 3, 64, 192), strict=True)
        shape = [dim.dim_value if dim.dim_value > 0 else free for dim, free in sizes]
        if shape[3] == 3:
            array = cv2.resize(picture, (shape[2], shape[1]))
        else:
            array = cv2.resize(picture, (shape[3], shape[2])).transpose(2, 0, 1)[: shape[1]]
        feeds[value.name] = array[None].astype(
            onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        )
    return feeds


def widened(model):
    """A float16 model in float32, so that the oracle's rounding does not blur the comparison."""
    graph = model.graph
    constants = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
    for tensor in [*graph.initializer, *constants]:
        if tensor.data_type == onnx.TensorProto.FLOAT16:
            array = onnx.numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    for attribute in (a for node in graph.node for a in node.attribute):
        if attribute.name == "to" and attribute.i == onnx.TensorProto.FLOAT16:
            attribute.i = onnx.TensorProto.FLOAT
    for value in [*graph.input, *graph.output]:
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    del graph.value_info[:]
    return model.SerializeToString()


@pytest.mark.parametrize("name", MODELS)
def test_float_agrees_with_onnx_runtime_and_int8_with_the_emulator(corpus, tmp_path, name):
    model = corpus / f"onnx/{name}.onnx"
    feeds = picture_feeds(corpus, model, MODELS[name])
    expected = oracle(
        widened(onnx.load(model)), {k: v.astype(np.float32) for k, v in feeds.items()}
    )
    for stage in ("source", "parsed", "optimized"):
        assert_close(
            run_on(model, feeds, tmp_path, "--stage", stage, *shape_flags(feeds)), expected, 1e-3
        )
    calibration = input_flags(feeds, tmp_path)
    edgewise("convert", model, *shape_flags(feeds), "--calib", *calibration, "-o", tmp_path / "c")
    assert_compiled_equals_emulator(tmp_path / "c", feeds, tmp_path)


@pytest.mark.parametrize(
    ("name", "published", "allowed_loss"),
    [
        ("yolov8n", (37.7, 53.8), 0.5),
        ("yolo11n", (40.1, 54.2), 0.7),
        ("yolov5n_fp16", (31.4, 48.9), 1.0),
    ],
)
def test_detector_accuracy(corpus, tmp_path, name, published, allowed_loss):
    model, images, labels = (
        corpus / f"onnx/{name}.onnx",
        corpus / "coco/eval",
        corpus / "coco/instances_eval.json",
    )
    converted = edgewise("convert", model, "--calib", corpus / "coco/calibration", "-o", tmp_path)
    assert converted["int8_mac_share"] >= 0.9
    in_float = edgewise("eval", model, "--images", images, "--labels", labels)
    in_int8 = edgewise("eval", tmp_path / "model.ewm", "--images", images, "--labels", labels)
    assert (in_float["map"], in_float["map50"]) == pytest.approx(published, abs=0.1)
    assert in_float["map"] - in_int8["map"] <= allowed_loss
    expected = pycocotools_figures(tmp_path / "model.ewm", images, labels)
    assert {key: in_int8[key] for key in expected} == pytest.approx(expected, abs=0.001)


def test_classifier_accuracy(corpus, tmp_path):
    recipe = ("--color", "bgr", "--mean", "104,117,123", "--std", 1, "--resize", "center-crop:256")
    flags = ("--calib", corpus / "imagenet/calibration", *recipe, "-o", tmp_path)
    assert edgewise("convert", corpus / "onnx/squeezenet1_1.onnx", *flags)["int8_mac_share"] >= 0.9
    data = ("--images", corpus / "imagenet/eval", "--labels", corpus / "imagenet/eval/labels.txt")
    in_float = edgewise("eval", tmp_path / "model.ewa", "--stage", "parsed", *data)
    assert (in_float["top1"], in_float["top5"]) == pytest.approx((61.9, 84.1), abs=0.05)
    assert in_float["top1"] - edgewise("eval", tmp_path / "model.ewm", *data)["top1"] <= 1.0


def test_a_quantized_model_agrees_with_onnx_runtime(corpus, tmp_path):
    """A rounding that falls the other way moves a value by a step, and later layers follow."""
    model = corpus / "onnx/squeezenet1_1_qdq.onnx"
    feeds = picture_feeds(corpus, model, 255)
    (expected,) = oracle(model, feeds)
    for stage in ("source", "parsed", "compiled"):
        (found,) = run_on(model, feeds, tmp_path, "--stage", stage)
        assert found.argmax() == expected.argmax()
        assert np.abs(found - expected).max() < 0.02
