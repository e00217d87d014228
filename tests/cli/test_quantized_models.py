"""Models that arrive quantized keep their scales, and compile with no calibration."""

import json
import zipfile

import numpy as np
import onnx
import pytest
from detectors import detections, dfl_head
from graphs import Graph
from harness import (
    assert_compiled_equals_emulator,
    codes,
    diagnostic,
    edgewise,
    input_flags,
    oracle,
    refusal,
    run_on,
    snr_db,
)
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType


def classifier(g):
    x = g.Relu(g.conv(g.input(1, 3, 16, 16), 3, 8, 3))
    x = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    y = g.Clip(g.conv(x, 8, 8, 3, group=8), 0.0, 6.0)
    x = g.Concat(g.Add(x, y), g.Mul(y, g.Sigmoid(g.conv(y, 8, 8))), axis=1)
    pooled = g.GlobalAveragePool(g.LeakyRelu(g.conv(x, 16, 24)))
    return g.Gemm(g.Flatten(pooled), g.noise(40, 24), g.noise(40), transB=1)


def quantized(g, model, **options):
    class Samples(quantization.CalibrationDataReader):
        left = iter([{name: g.noise(*x.shape) for name, x in g.feeds.items()} for _ in range(8)])

        def get_next(self):
            return next(self.left, None)

    target = model.with_name("quantized.onnx")
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(model)), model)
    quantization.quantize_static(model, target, Samples(), **options)
    return target


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [
        (QuantType.QInt8, QuantType.QInt8, True),
        (QuantType.QUInt8, QuantType.QInt8, False),
        (QuantType.QUInt8, QuantType.QUInt8, False),
    ],
)
def test_onnx_runtimes_own_quantization(tmp_path, form, activations, weights, per_channel):
    g = Graph()
    model = quantized(
        g,
        g.save(tmp_path, classifier(g)),
        quant_format=form,
        activation_type=activations,
        weight_type=weights,
        per_channel=per_channel,
    )
    answer = edgewise("convert", model, "-o", tmp_path / "c")
    assert answer["int8_mac_share"] == 1
    assert codes(answer) == ["scales-kept"]
    (expected,) = oracle(model, g.feeds)
    (found,) = run_on(tmp_path / "c/model.ewm", g.feeds, tmp_path)
    constants = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(model).graph.initializer}
    step = constants[f"{answer['outputs'][0]['name']}_scale"]
    assert np.abs(found - expected).max() <= 1.01 * step
    assert np.mean(np.abs(found - expected) < step / 2) > 0.8
    assert_compiled_equals_emulator(tmp_path / "c", g.feeds, tmp_path)

    stated = np.concatenate(
        [np.ravel(v) for name, v in constants.items() if name.endswith("scale")]
    )
    graph = json.loads(zipfile.ZipFile(tmp_path / "c/model.ewa").read("graphs/quantized.json"))
    for value in graph["values"]:
        for scale in (value["type"]["quantization"] or {"scales": []})["scales"]:
            assert np.isclose(stated, scale, 1e-6, 0).any(), value["name"]


def test_calibration_data_changes_no_scale(tmp_path):
    g = Graph()
    model = quantized(g, g.save(tmp_path, classifier(g)))
    edgewise("compile", model, "-o", tmp_path / "plain.ewm")
    answer = edgewise("convert", model, "--calib", *input_flags(g.feeds, tmp_path), "-o", tmp_path)
    assert answer["snr_db"] > 30
    assert (tmp_path / "plain.ewm").read_bytes() == (tmp_path / "model.ewm").read_bytes()


def test_a_float_model_still_needs_samples(tmp_path):
    g = Graph()
    assert (
        "--calib" in refusal("convert", g.save(tmp_path, classifier(g)), "-o", tmp_path)["message"]
    )


def test_training_style_pairs_with_an_unfused_batch_norm_and_a_float_layer(tmp_path):
    g = Graph()

    def rounded(x, scale, zero, **axis):
        return g.DequantizeLinear(g.QuantizeLinear(x, scale, zero, **axis), scale, zero, **axis)

    x = rounded(g.input(1, 3, 8, 8), 0.03, np.uint8(120))
    weights = rounded(
        g.noise(4, 3, 3, 3), np.float32([0.02, 0.03, 0.04, 0.05]), np.zeros(4, np.int8), axis=0
    )
    x = g.BatchNormalization(
        g.Conv(x, weights), g.noise(4), g.noise(4), g.noise(4), np.float32([1, 2, 3, 4])
    )
    model = g.save(tmp_path, g.conv(rounded(g.Relu(x), 0.1, np.uint8(0)), 4, 2))
    answer = edgewise("convert", model, "-o", tmp_path)
    assert diagnostic(answer, "scales-not-kept")["nodes"] == [g.nodes[-1].name]
    assert 0.9 < answer["int8_mac_share"] < 1
    assert (
        snr_db(run_on(tmp_path / "model.ewm", g.feeds, tmp_path)[0], oracle(model, g.feeds)[0]) > 45
    )


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_a_head_is_recognised_through_its_rounding(tmp_path, form):
    g = Graph()
    plain = g.save(tmp_path, *dfl_head(g))
    model = quantized(g, plain, quant_format=form, activation_type=QuantType.QUInt8)
    answer = edgewise("convert", model, "--calib", *input_flags(g.feeds, tmp_path), "-o", tmp_path)
    assert answer["detector"] == edgewise("inspect", plain)["detector"]
    assert answer["snr_db"] > 30


def test_dynamic_quantization_runs(tmp_path):
    g = Graph()
    quantization.quantize_dynamic(
        g.save(tmp_path, classifier(g)), tmp_path / "q.onnx", weight_type=QuantType.QUInt8
    )
    assert (
        snr_db(
            run_on(tmp_path / "q.onnx", g.feeds, tmp_path)[0],
            oracle(tmp_path / "q.onnx", g.feeds)[0],
        )
        > 45
    )


def test_corpus_qdq_accuracy(corpus, tmp_path):
    recipe = ("--color", "bgr", "--mean", "104,117,123", "--resize", "center-crop:256")
    assert (
        edgewise("convert", corpus / "onnx/squeezenet1_1_qdq.onnx", *recipe, "-o", tmp_path)[
            "int8_mac_share"
        ]
        == 1
    )
    data = ("--images", corpus / "imagenet/eval", "--labels", corpus / "imagenet/eval/labels.txt")
    answer = edgewise("eval", tmp_path / "model.ewm", *data)
    assert (answer["top1"], answer["top5"]) == pytest.approx((62.1, 83.4), abs=0.5)


@pytest.mark.parametrize(
    "recipe", [("--mean", 128), ("--std", 255)], ids=["pixels", "real numbers"]
)
def test_corpus_int8_tflite_accuracy(corpus, tmp_path, recipe):
    answer = edgewise("convert", corpus / "tflite/vww_96_int8.tflite", *recipe, "-o", tmp_path)
    assert answer["int8_mac_share"] == 1
    labels = json.loads((corpus / "coco/instances_eval.json").read_text())
    with (tmp_path / "labels.txt").open("w") as file:
        for image in labels["images"]:
            people = [
                a["bbox"]
                for a in labels["annotations"]
                if (a["image_id"], a["category_id"]) == (image["id"], 1)
            ]
            present = any(w * h > 0.025 * image["width"] * image["height"] for _, _, w, h in people)
            print(image["file_name"], int(present), file=file)
    data = ("--images", corpus / "coco/eval", "--labels", tmp_path / "labels.txt")
    assert edgewise("eval", tmp_path / "model.ewm", *data)["top1"] * 1.65 == pytest.approx(
        125, abs=1.01
    )


def test_a_recipe_that_misses_an_integer_inputs_range_is_refused(corpus):
    assert (
        refusal("inspect", corpus / "tflite/vww_96_int8.tflite", "--std", 1)["code"]
        == "recipe-invalid"
    )


def rounding_layers(g):
    plain, levels = g.conv, (0.1, np.uint8(128))
    g.conv = lambda *a: g.DequantizeLinear(g.QuantizeLinear(plain(*a), *levels), *levels)


def test_the_wide_tolerance_does_not_hide_half_a_cell(tmp_path):
    g = Graph(seed=3)
    rounding_layers(g)
    model = g.save(tmp_path, *dfl_head(g, strides=(2,), offset=0.0))
    corners, scores = (array[0].T for array in oracle(model, g.feeds))
    best = detections(model, g, tmp_path)[0]
    assert np.abs(corners[scores.max(1) > scores.max() - 1e-6] - best["box"]).max(1).min() < 0.01


def test_a_quantized_tail_is_proven_to_its_end(tmp_path):
    g = Graph()
    rounding_layers(g)
    corners, scores = dfl_head(g)
    assert edgewise("inspect", g.save(tmp_path, corners, g.Mul(scores, scores)))["detector"] is None


def test_normalization_before_the_first_rounding_is_not_taken_for_levels(tmp_path):
    g = Graph()
    x = g.input(1, 3, 4, 4)
    g.inputs[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    x, levels = g.Mul(g.Sub(g.Cast(x, to=1), 120.0), 1 / 64), (0.02, np.uint8(114))
    model = g.save(
        tmp_path, g.conv(g.DequantizeLinear(g.QuantizeLinear(x, *levels), *levels), 3, 2)
    )
    (port,) = edgewise("inspect", model)["inputs"]
    assert (port.get("levels"), port["in_graph"]["std"]) == (None, [64] * 3)
