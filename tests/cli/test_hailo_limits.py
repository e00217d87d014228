"""What `check` says of Hailo's limits, and their cures."""

import json

import hailo_chip as chip
import pytest
from graphs import Graph
from harness import assert_close, execute, oracle
from test_hailo import export


def verdict(model, *flags, target="hailo10h"):
    process = execute("check", model, "--target", target, "--json", *flags)
    assert process.returncode in (0, 1), process.stderr
    return json.loads(process.stdout)["targets"][0]


def rules(found):
    return {violation["rule"] for violation in found["violations"]} - {"opset"}


def deconv(g, kernel, stride, pad, **more):
    geometry = {"strides": [stride] * 2, "pads": [pad] * 4, **more}
    return g.ConvTranspose(g.input(1, 4, 6, 6), g.noise(4, 4, kernel, kernel), **geometry)


def doubled(g, channels):
    x = g.input(1, channels, 6, 6)
    return g.ConvTranspose(x, g.noise(channels, channels, 2, 2), strides=[2, 2])


def two_maps(g):
    return [g.conv(g.input(1, 4, 6, 6), 4, 4) for _ in range(2)]


def dilated(g, width):
    return g.Conv(g.input(1, 4, 12, width), g.noise(4, 4, 3, 3), dilations=[3, 3], pads=[3] * 4)


def resized(g, mode):
    return g.Resize(g.input(1, 4, 6, 6), "", [1.0, 1.0, 2.0, 2.0], mode=mode)


def padded(g, mode):
    return g.Pad(g.input(1, 4, 6, 6), [0, 0, 1, 2, 0, 0, 2, 1], mode=mode)


# For each rule: a network made of `value`, and a value beyond the limit and one within it.
LIMITS = {
    "pad-mode": (padded, "reflect", "constant"),
    "deconv-2x2": (doubled, 16, 64),
    "deconv-form": (lambda g, k: deconv(g, k, k, 0), 3, 4),
    "deconv-output-padding": (
        lambda g, k: deconv(g, k, 2, 1, output_padding=[k % 2] * 2),
        3,
        4,
    ),
    "inverse-root": (lambda g, e: g.Pow(g.Exp(g.input(1, 4, 6, 6)), e), -0.5, 2.0),
    "power": (lambda g, e: g.Pow(g.input(1, 4, 6, 6), e), 3.0, 2.0),
    "maximum": (lambda g, op: getattr(g, op)(*two_maps(g)), "Max", "Min"),
    "dilation-3": (dilated, 10, 11),
    "depthwise-7x7": (lambda g, n: g.conv(g.input(1, 2, n, n), 2, 2, 7, group=2), 80, 79),
    "conv-groups": (lambda g, n: g.conv(g.input(1, 4, 8, 8), 4, 2 * n, 5, group=2), 9, 8),
    "average-pool": (lambda g, n: g.GlobalAveragePool(g.input(1, 2, n, 100)), 80, 79),
    "resize-mode": (resized, "cubic", "linear"),
    "softmax-axis": (lambda g, axis: g.Softmax(g.input(1, 4, 6, 6), axis=axis), 2, 1),
    "reduce-axis": (lambda g, axis: g.ReduceMax(g.input(1, 4, 6, 6), axes=[axis]), 2, 1),
    "slice-step": (lambda g, axis: g.Slice(g.input(1, 4, 6, 6), [0], [9], [axis], [2]), 1, 2),
}


@pytest.mark.parametrize("rule", LIMITS)
def test_a_limit_holds_on_one_side_and_is_cured_on_the_other(tmp_path, rule):
    make, beyond, within = LIMITS[rule]
    for value, expected in ((within, set()), (beyond, {rule})):
        g = Graph()
        y = make(g, value)
        model = g.save(tmp_path, y)
        assert rules(verdict(model, "--no-cut", "--no-rewrite")) - {"conv-fast-path"} == expected
    bundle, _ = export(model, tmp_path, "--no-cut")
    assert [segment["device"] for segment in chip.manifest(bundle)["segments"]] == ["npu"]
    assert_close(oracle(bundle / "npu_0.onnx", g.feeds), oracle(model, g.feeds))


def test_what_has_no_cure_runs_on_the_host(tmp_path):
    g = Graph()
    a, b = two_maps(g)
    found = verdict(g.save(tmp_path, g.Floor(a), g.MatMul(a, b)), "--no-cut")
    assert {(v["rule"], v["effect"]) for v in found["violations"]} == {
        ("floor", "wrong"),
        ("matmul", "refused"),
    }
    assert [p["device"] for p in found["placements"]] == ["npu", "npu", "host", "host"]


def test_a_slow_form_stays_on_the_chip(tmp_path):
    g = Graph()
    found = verdict(g.save(tmp_path, g.conv(g.input(1, 3, 32, 32), 3, 4, 5, 4)))
    assert [v["effect"] for v in found["violations"]] == ["slow"]
    assert found["npu_mac_share"] == 1


def test_only_hailo8_limits_a_row(tmp_path):
    for width, expected in ((2048, set()), (2049, {"row-size"})):
        g = Graph()
        model = g.save(tmp_path, g.conv(g.input(1, 3, 2, width), 3, 64))
        assert (rules(verdict(model, target="hailo8l")), rules(verdict(model))) == (expected, set())


def test_a_vision_transformer_needs_no_rewrite(tmp_path):
    g = Graph()
    patches = g.Reshape(g.conv(g.input(1, 3, 8, 8), 3, 16, 3, 2), [1, 16, 16])
    x = g.Concat(g.noise(1, 1, 16), g.Transpose(patches, perm=[0, 2, 1]), axis=1)
    qkv = g.MatMul(g.LayerNormalization(x, g.noise(16), g.noise(16)), g.noise(16, 48))
    qkv = g.Transpose(g.Reshape(qkv, [1, 17, 3, 2, 8]), perm=[2, 0, 3, 1, 4])
    q, k, v = (g.Gather(qkv, index, axis=0) for index in range(3))
    weights = g.Softmax(g.MatMul(g.Mul(q, 0.35), g.Transpose(k, perm=[0, 1, 3, 2])), axis=-1)
    x = g.Add(x, g.Reshape(g.Transpose(g.MatMul(weights, v), perm=[0, 2, 1, 3]), [1, 17, 16]))
    found = verdict(g.save(tmp_path, g.Gemm(g.Gather(x, 0, axis=1), g.noise(16, 10))))
    assert (rules(found), len(found["segments"])) == (set(), 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("onnx/yolov5n_fp16.onnx", set()),
        ("onnx/yolov8n.onnx", set()),
        ("onnx/yolov8n_seg.onnx", set()),
        ("onnx/yolo11n.onnx", set()),
        ("onnx/yolox_nano.onnx", {"space-to-depth"}),
        ("onnx/nanodet_m_320.onnx", set()),
        ("onnx/squeezenet1_1.onnx", set()),
        ("onnx/espcn_x3.onnx", set()),
        ("tflite/yolov5n_fp16.tflite", set()),
        ("tflite/mobilenet_v1_025_224.tflite", set()),
    ],
)
def test_the_zoos_families_are_one_segment(corpus, name, expected):
    found = verdict(corpus / name, target="hailo8")
    assert rules(found) == expected
    assert [segment["device"] for segment in found["segments"]].count("npu") == 1
