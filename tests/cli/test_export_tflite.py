"""`export --format tflite`: LiteRT runs the files, against ONNX Runtime or the source file."""

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import OpResolverType
from ethos_probes import all_probes
from exported_tflite import File, is_full_integer, nodes, operators
from graphs import Graph
from harness import (
    DEMO,
    DEMO_RECIPE,
    assert_close,
    edgewise,
    errors,
    input_flags,
    oracle,
    run_on,
    shape_flags,
    snr_db,
)
from onnx import TensorProto
from onnxruntime.quantization import QuantType
from test_corpus import MODELS, picture_feeds, widened
from test_quantized_models import classifier, quantized

PROBES = all_probes()
KERNELS = (OpResolverType.BUILTIN_REF, OpResolverType.AUTO)


def exported(model, folder, *flags):
    edgewise("export", model, "--format", "tflite", *flags, "-o", folder / "out.tflite")
    return folder / "out.tflite"


def agrees(g, folder, *outputs):
    model = g.model(*outputs)
    for output in model.graph.output:
        output.ClearField("type")
    onnx.save(model, folder / "model.onnx")
    expected = oracle(folder / "model.onnx", g.feeds)
    path = exported(folder / "model.onnx", folder)
    for kernels in KERNELS:
        assert_close(File(path, kernels).run_as_onnx(g.feeds, expected), expected)
    return path


def integers(g, *shape, to=TensorProto.INT64):
    return g.Cast(g.Mul(g.input(*shape), 4.0), to=to)


@pytest.mark.parametrize("name", [name for name in PROBES if "70000" not in name])
def test_one_operator_in_float(tmp_path, name):
    g = Graph(opset=20)
    agrees(g, tmp_path, PROBES[name](g))


def test_functions_that_become_formulas(tmp_path):
    g = Graph()
    x = g.input(3, 50)
    inside = g.Mul(g.Tanh(x), 0.95)
    outputs = [getattr(g, name)(x) for name in ("Atan", "Sinh", "Cosh", "Asinh", "Reciprocal")]
    outputs += [getattr(g, name)(inside) for name in ("Tan", "Asin", "Acos", "Atanh")]
    outputs += [g.Acosh(g.Add(g.Abs(x), 1.1)), g.Mod(x, 0.7, fmod=1), g.Erf(g.Relu(x))]
    agrees(g, tmp_path, *outputs)


def test_integers_and_logic(tmp_path):
    g = Graph(opset=18)
    x, a, small = g.input(3, 5), integers(g, 3, 5), integers(g, 3, 5, to=TensorProto.INT32)
    less, same = g.Less(x, 0.2), g.Equal(a, 1)
    outputs = [g.Add(a, 3), g.Div(a, 3), g.Mod(a, 3), g.Mod(a, 3, fmod=1), g.Max(a, -1)]
    outputs += [g.And(less, same), g.Or(less, g.Not(same)), g.Where(less, x, g.Neg(x))]
    outputs += [g.BitwiseXor(small, np.int32(5)), g.ReduceSum(a, [1]), g.CumSum(a, 1, reverse=1)]
    outputs += [g.Cast(less, to=TensorProto.FLOAT), g.GreaterOrEqual(small, np.int32(0))]
    agrees(g, tmp_path, *outputs)


def test_ranking_gathering_and_scattering(tmp_path):
    g = Graph(opset=18)
    x = g.input(2, 5, 4, 3)
    along = g.Sub(g.Mod(integers(g, 2, 7, 3, 2), 10), 5)
    pairs = g.Mod(integers(g, 2, 6, 2), [2, 4])
    outputs = [*g.TopK(x, [2], axis=1, outputs=2), *g.TopK(x, [2], largest=0, outputs=2)]
    outputs += [g.ArgMax(x, axis=2), g.GatherElements(x, along, axis=1), g.GatherND(x, pairs)]
    outputs += [g.GatherND(x, pairs, batch_dims=1), g.Gather(x, along, axis=1)]
    outputs += [g.Gather(x, [[-1, 0]], axis=2), g.ScatterND(x, [[1, -2]], g.input(1, 4, 3))]
    agrees(g, tmp_path, *outputs)


def test_transposed_convolutions(tmp_path):
    g = Graph()
    x = g.Relu(g.conv(g.input(1, 3, 5, 7), 3, 6))
    forms = [
        {"pads": [1] * 4},
        {"pads": [1] * 4, "output_padding": [1, 1]},
        {"output_padding": [1, 0]},
        {"dilations": [2, 1], "group": 2},
    ]
    outputs = [
        g.Relu(g.ConvTranspose(x, g.noise(6, 2, side, side), strides=[2, 2], **form))
        for form in forms
        for side in (3, 4)
    ]
    found = operators(agrees(g, tmp_path, *outputs))
    assert found.count("TRANSPOSE_CONV") == len(outputs)
    assert "TRANSPOSE" not in found


def test_many_axes(tmp_path):
    g = Graph()
    x = g.input(2, 3, 2, 3, 2, 3)
    outputs = [g.Add(x, g.noise(3, 1, 1, 2, 3)), g.Slice(x, [1, 2], [3, -9], [1, 5], [1, -1])]
    outputs += [g.Pad(x, [0, 1, 0, 0, 1, 0] * 2), g.Transpose(x, perm=[5, 3, 1, 4, 2, 0])]
    agrees(g, tmp_path, *outputs)


def test_outputs_that_repeat_an_input_or_each_other(tmp_path):
    g = Graph()
    x = g.input(2, 3)
    y = g.Relu(x)
    outputs = [g.Identity(x), y, g.Identity(y)]
    assert [port["name"] for port in File(agrees(g, tmp_path, *outputs)).outputs] == outputs


def test_pictures_are_channels_last_and_activations_are_fused(tmp_path):
    g = Graph()
    x = g.Relu(g.conv(g.Mul(g.input(1, 3, 9, 11), g.noise(3, 1, 1)), 3, 8, 3))
    x = g.Clip(g.conv(x, 8, 8, 3, group=8), 0.0, 6.0)
    path = agrees(g, tmp_path, g.conv(g.MaxPool(x, kernel_shape=[2, 2]), 8, 4, 3, stride=2))
    assert operators(path)[-5:] == ["CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "PAD", "CONV_2D"]
    assert "TRANSPOSE" not in operators(path)
    file = File(path)
    assert [list(p["shape"]) for p in file.inputs + file.outputs] == [[1, 9, 11, 3], [1, 4, 5, 4]]


def test_operator_versions_follow_the_features(tmp_path):
    g = Graph()
    x = g.Conv(g.input(1, 4, 9, 11), g.noise(4, 1, 3, 3), group=4, dilations=[2, 2])
    x = g.Resize(g.conv(x, 4, 4, 3, group=2), "", [1.0, 1.0, 2.0, 2.0], mode="linear")
    versions = {builtin: version for builtin, version, _ in nodes(agrees(g, tmp_path, x))}
    assert versions == {"DEPTHWISE_CONV_2D": 2, "CONV_2D": 6, "RESIZE_BILINEAR": 3}


def test_all_that_cannot_be_written_is_named(tmp_path):
    g = Graph()
    x = g.input(1, 2, 4, 5)
    sampled = g.GridSample(x, g.input(1, 3, 3, 2))
    summed = g.ScatterND(x, [[0]], g.input(1, 2, 4, 5), reduction="add")
    target = tmp_path / "out.tflite"
    found = errors("export", g.save(tmp_path, sampled, summed), "--format", "tflite", "-o", target)
    assert [(e["code"], e["nodes"]) for e in found] == [
        ("cannot-export", [n]) for n in ("n0", "n1")
    ]
    assert not target.exists()


def test_a_recurrent_layer_is_unrolled(tmp_path):
    g = Graph()
    weights = [g.noise(2, 16, size, scale=0.4) for size in (3, 4)]
    y, last = g.LSTM(
        g.input(5, 1, 3), *weights, hidden_size=4, direction="bidirectional", outputs=2
    )
    agrees(g, tmp_path, y, last)


def test_int8_layers_among_float_ones_follow_the_emulator(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Softmax(g.Mul(classifier(g), 0.1)))
    edgewise(
        "optimize", model, "--calib", *input_flags(g.feeds, tmp_path), "-o", tmp_path / "q.ewa"
    )
    path = exported(tmp_path / "q.ewa", tmp_path)
    assert ("CONV_2D", 3) in [node[:2] for node in nodes(path)]
    assert not is_full_integer(path)
    expected = run_on(tmp_path / "q.ewa", g.feeds, tmp_path, "--stage", "quantized")
    for kernels in KERNELS:
        assert snr_db(File(path, kernels).run_as_onnx(g.feeds, expected)[0], expected[0]) > 35


@pytest.mark.parametrize("weights", [QuantType.QInt8, QuantType.QUInt8])
@pytest.mark.parametrize("stage", ["parsed", "quantized"])
def test_a_qdq_model_keeps_its_scales(tmp_path, weights, stage):
    g = Graph()
    options = {"activation_type": QuantType.QUInt8, "weight_type": weights}
    model = quantized(g, g.save(tmp_path, classifier(g)), **options)
    (expected,) = oracle(model, g.feeds)
    path = exported(model, tmp_path, "--stage", stage)
    assert ("DEQUANTIZE" in operators(path)) == (stage == "parsed")
    step = np.diff(np.unique(expected)).min()
    for kernels in KERNELS:
        (found,) = File(path, kernels).run_as_onnx(g.feeds, [expected])
        assert np.abs(found - expected).max() <= 2.01 * step


def test_for_ethos_u_the_network_is_int8_and_the_tail_float(tmp_path):
    flags = ("--target", "ethos-u55", "--calib", DEMO / "calibration", *DEMO_RECIPE)
    path = exported(DEMO / "shapes.onnx", tmp_path, *flags)
    assert {version for builtin, version, _ in nodes(path) if builtin == "CONV_2D"} >= {3}
    file = File(path)
    assert [port["dtype"] for port in file.inputs + file.outputs] == [np.int8, np.float32]


@pytest.mark.parametrize("name", MODELS)
def test_onnx_models_of_the_corpus(corpus, tmp_path, name):
    model = corpus / f"onnx/{name}.onnx"
    feeds = picture_feeds(corpus, model, MODELS[name])
    path = exported(model, tmp_path, *shape_flags(feeds))
    feeds = {key: array.astype(np.float32) for key, array in feeds.items()}
    expected = oracle(widened(onnx.load(model)), feeds)
    assert_close(File(path, OpResolverType.AUTO).run_as_onnx(feeds, expected), expected, 2e-3)


@pytest.mark.parametrize(
    "name",
    [
        "blazeface_short",
        "deeplabv3_257",
        "mobilenet_v1_025_224",
        "resnet8_cifar10",
        "selfie_segmentation_fp16",
        "vww_96",
        "vww_96_int8",
        "yolov5n_fp16",
    ],
)
def test_round_trips_of_the_corpus(corpus, tmp_path, name):
    model = corpus / f"tflite/{name}.tflite"
    path = exported(model, tmp_path, "--no-cut")
    source, ours = File(model, OpResolverType.AUTO), File(path, OpResolverType.AUTO)
    for theirs, port in zip(
        source.inputs + source.outputs, ours.inputs + ours.outputs, strict=True
    ):
        for key in ("name", "shape", "dtype", "quantization"):
            assert np.array_equal(port[key], theirs[key])
    assert operators(path).count("TRANSPOSE") <= operators(model).count("TRANSPOSE")
    (port,) = source.inputs
    noise = np.random.default_rng(0).random(port["shape"])
    if port["dtype"] == np.float32:
        feeds = [noise.astype(np.float32)]
        assert_close(ours.run(feeds), source.run(feeds), 2e-3)
    else:
        feeds = [(noise * 255 - 128).astype(np.int8)]
        assert is_full_integer(path)
        assert np.abs(ours.run(feeds)[0].astype(int) - source.run(feeds)[0]).max() <= 1
