"""ONNX import and the rewrites, against ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import assert_close, codes, edgewise, input_flags, oracle, refusal, run_on


def agrees(g, folder, *outputs, flags=()):
    model = g.save(folder, *outputs)
    expected = oracle(model, g.feeds)
    for stage in ("source", "compiled"):
        assert_close(run_on(model, g.feeds, folder, "--stage", stage, *flags), expected)


def test_convolutions(tmp_path):
    g = Graph()
    x = g.input(2, 4, 9, 8)
    agrees(
        g,
        tmp_path,
        g.Conv(x, g.noise(6, 2, 3, 2), group=2, dilations=[2, 1], pads=[0, 1, 2, 0]),
        g.Conv(x, g.noise(8, 1, 3, 3), g.noise(8), group=4, strides=[2, 3]),
        g.Conv(x, g.noise(3, 4, 4, 4), auto_pad="SAME_UPPER", strides=[2, 2]),
        g.Conv(x, g.noise(3, 4, 4, 4), auto_pad="SAME_LOWER"),
        g.Conv(g.input(1, 3, 11), g.noise(2, 3, 3), pads=[2, 0], strides=[2]),
    )


@pytest.mark.parametrize(
    "attributes",
    [
        {"strides": [2, 2]},
        {"strides": [2, 3], "pads": [1, 0, 0, 2], "output_padding": [1, 2]},
        {"strides": [3, 1], "dilations": [2, 2], "group": 2},
        {"strides": [2, 2], "auto_pad": "SAME_UPPER"},
        {"strides": [2, 2], "auto_pad": "SAME_LOWER"},
        {"strides": [2, 2], "output_shape": [10, 9]},
    ],
    ids=str,
)
def test_transposed_convolutions(tmp_path, attributes):
    g = Graph()
    bias = g.noise(3 * attributes.get("group", 1))
    y = g.ConvTranspose(g.input(1, 4, 5, 4), g.noise(4, 3, 3, 4), bias, **attributes)
    agrees(g, tmp_path, y)


def test_pooling(tmp_path):
    g = Graph(opset=19)
    x = g.input(1, 3, 10, 9)
    outputs = [g.GlobalAveragePool(x), g.GlobalMaxPool(x)]
    for ceil, pad, (kernel, stride) in itertools.product((0, 1), (0, 1), ((3, 2), (2, 3), (2, 2))):
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
        outputs.append(g.MaxPool(x, ceil_mode=ceil, dilations=[2, 1], **window))
        outputs += [g.AveragePool(x, ceil_mode=ceil, count_include_pad=c, **window) for c in (0, 1)]
    agrees(g, tmp_path, *outputs)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resizing(tmp_path, mode):
    g = Graph()
    x = g.input(1, 2, 5, 8)
    outputs = []
    for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
        how = {"mode": mode, "coordinate_transformation_mode": coordinates}
        outputs.append(g.Resize(x, "", [1, 1, 1.7, 0.6], **how))
        outputs.append(g.Resize(x, "", "", [1, 2, 1, 16], nearest_mode="floor", **how))
    if mode != "cubic":
        outputs.append(g.Resize(g.input(1, 4, 5, 3), "", [1.0, 2, 2, 1], mode=mode))
    agrees(g, tmp_path, *outputs)


def test_activations_of_recent_opsets(tmp_path):
    g = Graph(opset=20)
    x = g.Mul(g.input(5, 40), 4.0)
    agrees(g, tmp_path, g.Gelu(x), g.Gelu(x, approximate="tanh"), g.Mish(x))


def test_old_opsets_keep_their_meaning(tmp_path):
    g = Graph(opset=9)
    x = g.input(1, 3, 4, 5)
    agrees(
        g,
        tmp_path,
        g.Softmax(x, axis=2),
        g.Upsample(x, [1.0, 1, 2, 3], mode="linear"),
        g.Clip(x, max=0.5),
        g.Slice(x, starts=[1], ends=[-1], axes=[3]),
        g.Pad(x, pads=[0, 0, 1, -1, 0, 0, 2, 1], value=2.0),
        g.Squeeze(g.ReduceSum(x, axes=[1, 3])),
    )


def test_batch_norm_and_silu_are_fused(tmp_path):
    g = Graph()
    statistics = g.noise(4), g.noise(4), g.noise(4), g.noise(4) ** 2
    y = g.BatchNormalization(g.conv(g.input(1, 3, 6, 6), 3, 4, 3), *statistics, epsilon=0.1)
    agrees(g, tmp_path, g.Mul(y, g.Sigmoid(y)))
    assert edgewise("inspect", tmp_path / "model.onnx")["operators"] == {"conv": 1, "silu": 1}


def test_shapes_computed_in_the_graph_fold_away(tmp_path):
    g = Graph()
    x = g.input(1, 3, 4, 6, declared=["batch", 3, "height", "width"])
    rows = g.Unsqueeze(g.Gather(g.Shape(x), 2), [0])
    y = g.Reshape(x, g.Concat([1], g.Mul(rows, [3]), [-1], axis=0))
    agrees(g, tmp_path, y, flags=("--tensor-shapes", "x0=[1,3,4,6]"))

    error = refusal("inspect", tmp_path / "model.onnx")
    assert error["code"] == "free-axes"
    assert "--tensor-shapes x0=[batch,3,height,width]" in error["help"]
    for shapes in ("x0=[1,4,4,6]", "other=[1,3,4,6]"):
        error = refusal("inspect", tmp_path / "model.onnx", "--tensor-shapes", shapes)
        assert error["code"] == "input-mismatch"


def test_a_free_batch_becomes_one_with_a_note(tmp_path):
    g = Graph()
    answer = edgewise("inspect", g.save(tmp_path, g.Relu(g.input(1, 5, declared=["n", 5]))))
    assert answer["inputs"][0]["shape"] == [1, 5]
    assert codes(answer) == ["batch-assumed"]


def test_float16_is_widened(tmp_path):
    g = Graph()
    weights = np.array([[6e-8, -2.5, 0.1], [65504, 1, -6e-5]], np.float16)
    model = g.model(g.Cast(g.Mul(g.input(2, 3), weights), to=1))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    onnx.save(model, tmp_path / "half.onnx")
    x = g.feeds["x0"].astype(np.float16)
    (found,) = run_on(tmp_path / "half.onnx", {"x0": x}, tmp_path)
    np.testing.assert_array_equal(found, x.astype(np.float32) * weights.astype(np.float32))
    assert edgewise("inspect", tmp_path / "half.onnx")["inputs"][0]["dtype"] == "float16"


def test_external_weights_go_into_the_archive(tmp_path):
    g = Graph()
    model = g.model(g.conv(g.input(1, 3, 5, 5), 3, 4, 3))
    expected = oracle(model.SerializeToString(), g.feeds)
    path, weights = tmp_path / "m.onnx", tmp_path / "m.data"
    onnx.save(model, path, save_as_external_data=True, location=weights.name, size_threshold=0)
    edgewise("parse", path, "-o", tmp_path / "m.ewa")

    assert refusal("parse", path, "-o", weights)["code"] == "cannot-write"
    weights.write_bytes(weights.read_bytes()[:50])
    assert "m.data" in refusal("inspect", path)["message"]
    weights.unlink()
    assert refusal("inspect", path)["code"] == "file-missing"
    assert_close(run_on(tmp_path / "m.ewa", g.feeds, tmp_path, "--stage", "source"), expected)

    path.write_bytes(path.read_bytes().replace(b"m.data", b"../m.d"))
    assert "outside the model's folder" in refusal("inspect", path)["message"]


def test_a_cycle_is_refused(tmp_path):
    g = Graph()
    y = g.Relu(g.Add(g.input(3), "n1_0"))
    assert "cycle" in refusal("inspect", g.save(tmp_path, y))["message"]


def test_a_tensor_of_an_unsupported_type_matters_only_where_it_is_read(tmp_path):
    g = Graph()
    x, shorts = g.input(3), g.tensor(np.complex64([1, 2, 3]))
    agrees(g, tmp_path, g.Mul(x, g.Cast(g.Abs([-2, 0, 5]), to=1)))
    model = g.save(tmp_path, g.Add(x, g.Cast(shorts, to=1)))
    error = refusal("run", model, *input_flags(g.feeds, tmp_path))
    assert (error["code"], error["nodes"]) == ("unsupported-operator", ["n3"])
