"""The forms of operators that ONNX's node cases miss, against ONNX Runtime."""

import itertools
import json

import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import (
    assert_close,
    assert_compiled_equals_emulator,
    edgewise,
    execute,
    input_flags,
    oracle,
    refusal,
    run_on,
)
from onnx import TensorProto


def agrees(g, folder, *outputs):
    model = g.model(*outputs)
    for output in model.graph.output:
        output.ClearField("type")
    onnx.save(model, folder / "model.onnx")
    expected = oracle(folder / "model.onnx", g.feeds)
    for stage in ("parsed", "compiled"):
        assert_close(run_on(folder / "model.onnx", g.feeds, folder, "--stage", stage), expected)


def integers(g, *shape, spread=4.0, to=TensorProto.INT64):
    return g.Cast(g.Mul(g.input(*shape), spread), to=to)


def channels_last(g, *shape):
    """A picture that the compiled graph stores in another order."""
    return g.conv(g.input(*shape), shape[1], shape[1])


def test_ranking_breaks_ties_by_position(tmp_path):
    g = Graph()
    outputs = []
    for x, axis in itertools.product(
        (g.Round(channels_last(g, 2, 9, 7, 30)), integers(g, 2, 9, 7, 30, to=TensorProto.INT32)),
        (1, -1),
    ):
        for k, largest in ((1, 1), (5, 1), (9, 0)):
            outputs += g.TopK(x, [k], axis=axis, largest=largest, outputs=2)
        for last in (0, 1):
            outputs.append(g.ArgMax(x, axis=axis, select_last_index=last))
            outputs.append(g.ArgMin(x, axis=axis, select_last_index=last, keepdims=0))
    agrees(g, tmp_path, *outputs)


def test_gathering_and_scattering_at_computed_indices(tmp_path):
    g = Graph(opset=18)
    x = channels_last(g, 2, 5, 4, 3)
    along = g.Sub(g.Mod(integers(g, 2, 7, 3, 2), 10), 5)
    pairs = g.Mod(integers(g, 2, 6, 2), [2, 4])
    outputs = [g.GatherElements(x, along, axis=1), g.GatherND(x, pairs)]
    outputs.append(g.GatherND(x, pairs, batch_dims=1))
    for reduction in ("add", "mul", "min", "max"):
        updates = g.input(2, 7, 3, 2)
        outputs.append(g.ScatterElements(x, along, updates, axis=1, reduction=reduction))
        outputs.append(g.ScatterND(x, pairs, g.input(2, 6, 4, 3), reduction=reduction))
    outputs.append(g.ScatterND(integers(g, 4, 2), [[-1], [1]], integers(g, 2, 2)))
    agrees(g, tmp_path, *outputs)


@pytest.mark.parametrize(
    "use",
    [
        lambda g, x, at: g.GatherElements(x, at),
        lambda g, x, at: g.GatherND(x, at),
        lambda g, x, at: g.ScatterElements(x, at, np.ones((1, 1))),
        lambda g, x, at: g.ScatterND(x, at, np.ones((1, 2))),
    ],
)
def test_an_index_outside_its_axis_is_an_error(tmp_path, use):
    g = Graph()
    y = use(g, g.input(3, 2), g.Cast(g.input(1, 1), to=TensorProto.INT64))
    g.feeds["x1"][:] = 3
    process = execute("run", g.save(tmp_path, y), "--input", *input_flags(g.feeds, tmp_path))
    assert process.returncode == 2
    assert "the index 3 is outside an axis of 3" in process.stderr


@pytest.mark.parametrize("to", [TensorProto.INT32, TensorProto.INT64])
def test_arithmetic_on_integers(tmp_path, to):
    g = Graph(opset=17)
    x = integers(g, 2, 3, 2, 2, to=to)
    divisor = g.Cast([3, -2], to=to)
    kinds = ("Mean", "Min", "Max", "Prod", "L1", "L2", "SumSquare")
    outputs = [getattr(g, f"Reduce{kind}")(x, axes=[2, 3]) for kind in kinds]
    outputs += [g.ReduceSum(x, [0, 1], keepdims=0), g.Sign(x), g.Pow(x, 3), g.MatMul(x, x)]
    outputs += [g.Mod(x, divisor, fmod=1), g.CumSum(x, 1, exclusive=1, reverse=1)]
    agrees(g, tmp_path, *outputs)


def test_casts_to_narrow_integers_wrap(tmp_path):
    g = Graph()
    x = integers(g, 40, spread=1e5)
    widths = (TensorProto.INT16, TensorProto.UINT16, TensorProto.UINT32)
    agrees(g, tmp_path, *(g.Cast(g.Cast(x, to=to), to=TensorProto.INT64) for to in widths))


@pytest.mark.parametrize("source", ["constant", "computed"])
def test_empty_operands(tmp_path, source):
    g = Graph(opset=18)
    full = g.input(3, 4)
    x = g.Slice(full if source == "computed" else g.noise(3, 4), [0], [0])
    none = np.zeros(0, np.int64)
    maps = g.Reshape(x, [-1, 1, 2, 2])
    outputs = [
        g.Gather(x, none),
        g.Gather(x, 2, axis=1),
        g.GatherND(full, none.reshape(0, 2)),
        g.GatherElements(x, none.reshape(0, 4)),
        g.ScatterND(full, none.reshape(0, 1), x),
        g.Concat(x, full, x, axis=0),
        g.Slice(x, [-1, 1], [-9, 3], [0, 1], [-1, 1]),
        g.Pad(x, [0, 1, 2, 0], 7.0),
        g.Expand(x, [2, 1, 1]),
        g.Tile(x, [2, 2]),
        g.Transpose(x),
        *g.Split(x, [1, 3], axis=1, outputs=2),
        *g.TopK(x, [0], axis=0, outputs=2),
        *g.TopK(full, [0], outputs=2),
        g.ArgMax(x, axis=1),
        g.ReduceMax(x, [1]),
        g.ReduceMax(x, [0]),
        g.ReduceSum(x),
        g.ReduceProd(x, [0]),
        g.CumSum(x, 0),
        g.MatMul(x, g.noise(4, 2)),
        g.MatMul(g.Transpose(x), x),
        g.Softmax(x, axis=0),
        g.Where(g.Less(x, 0.0), g.Sigmoid(x), g.Mul(x, g.noise(4))),
        g.Resize(maps, "", [1.0, 1, 2, 2]),
        g.Conv(maps, g.noise(2, 1, 1, 1)),
        g.MaxPool(maps, kernel_shape=[2, 2]),
        g.RoiAlign(g.input(1, 2, 4, 4), x, none),
    ]
    agrees(g, tmp_path, *outputs)


@pytest.mark.parametrize(("opset", "prefix"), [(16, "bi"), (20, "")])
def test_grid_sampling(tmp_path, opset, prefix):
    g = Graph(opset=opset)
    x, grid = channels_last(g, 2, 3, 5, 7), g.Mul(g.input(2, 9, 8, 2), 1.5)
    forms = itertools.product(
        ("nearest", f"{prefix}linear", f"{prefix}cubic"), ("zeros", "border", "reflection"), (0, 1)
    )
    outputs = [g.GridSample(x, grid, mode=m, padding_mode=p, align_corners=a) for m, p, a in forms]
    agrees(g, tmp_path, *outputs)


def test_a_spatial_transformer(tmp_path):
    g = Graph(opset=20)
    x, theta = g.input(2, 3, 5, 7), g.input(2, 2, 3)
    grids = [g.AffineGrid(theta, [2, 3, 4, 6], align_corners=a) for a in (0, 1)]
    agrees(g, tmp_path, *(g.GridSample(x, grid) for grid in grids))


@pytest.mark.parametrize("opset", [11, 16])
def test_regions_that_leave_the_picture(tmp_path, opset):
    g = Graph(opset=opset)
    x = channels_last(g, 2, 3, 8, 9)
    regions = [[-6.0, -3, 9, 7], [3, 2, 25, 19], [4, 4, 4.5, 4.2], [30, 30, 40, 40]]
    size = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    outputs = [
        g.RoiAlign(x, regions, [1, 0, 1, 0], mode=mode, sampling_ratio=ratio, **size)
        for mode, ratio in itertools.product(("avg", "max"), (0, 2))
    ]
    agrees(g, tmp_path, *outputs)


GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent_operands(g, cell, ways):
    """Five steps of three sequences, with four features and six units."""
    rows = GATES[cell] * 6
    weights = [g.noise(ways, rows, 4), g.noise(ways, rows, 6, scale=0.4), g.noise(ways, 2 * rows)]
    return [g.input(5, 3, 4), *weights]


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("cell", "attributes"),
    [
        ("RNN", {"clip": 0.7}),
        ("RNN", {"activations": ["Relu"]}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.7}),
        ("LSTM", {}),
        ("LSTM", {"clip": 0.7}),
        ("LSTM", {"input_forget": 1}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Softsign", "LeakyRelu"],
                "activation_alpha": [0.3, 0.1],
                "activation_beta": [0.4],
            },
        ),
    ],
    ids=str,
)
def test_recurrent_layers(tmp_path, cell, attributes, direction):
    g = Graph()
    ways = 2 if direction == "bidirectional" else 1
    attributes = {k: v * ways if isinstance(v, list) else v for k, v in attributes.items()}
    attributes |= {"direction": direction, "hidden_size": 6, "outputs": 3 if cell == "LSTM" else 2}
    operands = recurrent_operands(g, cell, ways)
    optional = [np.int32([5, 0, 2]), g.input(ways, 3, 6)]
    if cell == "LSTM":
        optional += [g.input(ways, 3, 6), g.noise(ways, 18)]
    layer = getattr(g, cell)
    outputs = layer(*operands, **attributes) + layer(*operands, *optional, **attributes)
    agrees(g, tmp_path, *outputs)


def test_a_recurrent_layer_with_the_batch_first_is_one_node(tmp_path):
    """ONNX Runtime lacks this layout, so it runs the transposed layer."""
    g = Graph()
    x, *weights = recurrent_operands(g, "LSTM", 2)
    states = g.input(2, 3, 6), g.input(2, 3, 6)
    how = {"direction": "bidirectional", "hidden_size": 6, "outputs": 3}
    y, *last = oracle(g.save(tmp_path, *g.LSTM(x, *weights, "", *states, **how)), g.feeds)
    x, *states = (g.Transpose(value, perm=[1, 0, 2]) for value in (x, *states))
    model = g.save(tmp_path, *g.LSTM(x, *weights, "", *states, layout=1, **how))
    expected = [y.transpose(2, 0, 1, 3), *(state.transpose(1, 0, 2) for state in last)]
    assert_close(run_on(model, g.feeds, tmp_path), expected)
    assert edgewise("inspect", model)["operators"]["lstm"] == 1


def test_3d_convolutions(tmp_path):
    g = Graph()
    x = g.input(2, 4, 7, 6, 5)
    agrees(
        g,
        tmp_path,
        g.Conv(x, g.noise(3, 4, 3, 3, 3), g.noise(3), pads=[1] * 6),
        g.Conv(x, g.noise(6, 2, 2, 3, 1), group=2, dilations=[3, 1, 2], pads=[2, 0, 1, 0, 1, 0]),
        g.Conv(x, g.noise(4, 1, 3, 1, 1), group=4, strides=[3, 2, 1]),
        g.Conv(x, g.noise(3, 4, 1, 2, 2), strides=[2, 1, 1]),
        g.Conv(x, g.noise(3, 4, 7, 2, 2)),
        g.Conv(x, g.noise(3, 4, 4, 2, 3), auto_pad="SAME_UPPER", strides=[2, 2, 2]),
        g.Conv(x, g.noise(3, 4, 4, 2, 3), auto_pad="SAME_LOWER"),
    )


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"strides": [2, 2, 2], "pads": [1, 0, 1, 0, 1, 0], "output_padding": [1, 1, 0]},
        {"strides": [4, 1, 2], "group": 2},
        {"strides": [2, 1, 1], "pads": [3, 0, 0, 3, 0, 0]},
        {"strides": [3, 1, 1], "dilations": [2, 2, 1]},
        {"strides": [2, 2, 2], "auto_pad": "SAME_UPPER"},
    ],
    ids=str,
)
def test_3d_transposed_convolutions(tmp_path, attributes):
    g = Graph()
    bias = g.noise(3 * attributes.get("group", 1))
    y = g.ConvTranspose(g.input(2, 4, 4, 3, 5), g.noise(4, 3, 3, 2, 3), bias, **attributes)
    agrees(g, tmp_path, y)


@pytest.mark.parametrize(("end", "pad", "width"), [(1, 2, 0), (0, 0, 3)])
def test_a_transposed_convolution_from_or_to_nothing(tmp_path, end, pad, width):
    """ONNX Runtime refuses both, so the sizes come from the formula in ONNX's definition."""
    g, bias = Graph(), np.float32([1, 2])
    x = g.Slice(g.input(1, 3, 4, 4), [0], [end], [3])
    y = g.ConvTranspose(x, g.noise(3, 2, 1, 4), bias, pads=[0, pad, 0, pad])
    (found,) = run_on(g.save(tmp_path, y), g.feeds, tmp_path, "--stage", "compiled")
    assert np.array_equal(found, np.broadcast_to(bias[:, None, None], (1, 2, 4, width)))


def test_3d_pooling(tmp_path):
    g = Graph(opset=19)
    x = g.input(2, 3, 8, 7, 6)
    outputs = [g.MaxPool(x, kernel_shape=[1, 2, 2], strides=[1, 2, 2]), g.GlobalLpPool(x, p=3)]
    for ceil, pad in itertools.product((0, 1), (0, 1)):
        window = {"kernel_shape": [3, 2, 3], "strides": [2, 3, 2], "pads": [pad] * 6}
        window["ceil_mode"] = ceil
        outputs += [g.MaxPool(x, dilations=[2, 1, 1], **window), g.LpPool(x, **window)]
        outputs += [g.AveragePool(x, count_include_pad=c, **window) for c in (0, 1)]
    overhanging = {"kernel_shape": [3] * 3, "strides": [3] * 3, "dilations": [2] * 3}
    outputs.append(g.AveragePool(x, ceil_mode=1, count_include_pad=1, **overhanging))
    agrees(g, tmp_path, *outputs)


def test_bytes_are_pooled_and_resized(tmp_path):
    g = Graph()
    x = integers(g, 1, 2, 5, 6, spread=25.0, to=TensorProto.INT8)
    pooled = g.MaxPool(x, kernel_shape=[2, 2], pads=[1] * 4)
    agrees(g, tmp_path, pooled, g.Resize(x, "", [1, 1, 1.5, 0.5]))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resizing_other_ranks(tmp_path, mode):
    g = Graph(opset=19)
    clip, matrix = g.input(2, 3, 4, 5, 6), g.input(5, 7)
    outputs = []
    for coordinates in ("half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"):
        how = {"mode": mode, "coordinate_transformation_mode": coordinates}
        outputs.append(g.Resize(clip, "", [1, 1, 1.7, 2, 0.6], **how))
        outputs.append(g.Resize(clip, "", "", [2, 3, 4, 8, 9], **how))
        outputs.append(g.Resize(matrix, "", [0.7, 2.3], **how))
    agrees(g, tmp_path, *outputs)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_antialiasing_and_the_border(tmp_path, mode):
    g = Graph(opset=19)
    x = channels_last(g, 1, 2, 17, 12)
    outputs = [
        g.Resize(x, "", "", [1, 2, *size], mode=mode, antialias=1, exclude_outside=outside)
        for size, outside in itertools.product(((5, 7), (3, 20), (20, 30)), (0, 1))
    ]
    for policy in ("not_larger", "not_smaller"):
        how = {"mode": mode, "axes": [3, 2], "keep_aspect_ratio_policy": policy}
        outputs.append(g.Resize(x, "", "", [9, 9], **how))
    agrees(g, tmp_path, *outputs)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bmchw,bnmc->bmhwn", [(2, 3, 4, 5, 2), (2, 6, 3, 4)]),
        ("bqc, bchw -> bqhw", [(1, 5, 4), (1, 4, 3, 2)]),
        ("...ij,...jk", [(2, 1, 3, 4), (1, 5, 4, 2)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("ab,cd->ca", [(2, 3), (4, 5)]),
        ("iji,j->i", [(3, 4, 3), (4,)]),
        ("ij,ij->i", [(3, 4), (3, 1)]),
        ("ba", [(3, 4)]),
    ],
    ids=str,
)
def test_einsum(tmp_path, equation, shapes):
    g = Graph()
    agrees(g, tmp_path, g.Einsum(*(g.input(*shape) for shape in shapes), equation=equation))


@pytest.mark.parametrize("equation", ["ij", "ij,jk->iz", "ij,jk->ii", "ijk,jk", "i.j,jk", "ij,kj"])
def test_a_wrong_equation_names_its_node(tmp_path, equation):
    g = Graph()
    y = g.Einsum(g.input(2, 3), g.input(3, 4), equation=equation)
    error = refusal("inspect", g.save(tmp_path, y))
    assert (error["code"], error["nodes"]) == ("invalid-node", ["n0"])


@pytest.mark.parametrize(("opset", "gains"), [(18, 2), (21, 6)])
def test_normalizations(tmp_path, opset, gains):
    g = Graph(opset=opset)
    x = channels_last(g, 2, 6, 4, 5)
    agrees(
        g,
        tmp_path,
        g.GroupNormalization(x, g.noise(gains), g.noise(gains), num_groups=2),
        g.LRN(x, size=5, alpha=0.5, beta=0.6, bias=2.0),
        g.LpNormalization(g.Relu(g.Sub(x, 1.0)), axis=1),
        g.LpNormalization(x, p=1),
        g.MeanVarianceNormalization(x, axes=[2, 3]),
        g.ReduceLogSumExp(g.Mul(x, 100.0), [1, 3]),
    )


def test_attention_with_a_computed_mask(tmp_path):
    g = Graph(opset=23)
    q, k, v = g.input(2, 4, 5, 8), g.input(2, 2, 5, 8), g.input(2, 2, 5, 6)
    masks = g.input(2, 1, 5, 5), g.Less(g.input(5, 5), 1.0)
    outputs = [g.Attention(q, k, v, mask) for mask in masks]
    agrees(g, tmp_path, *outputs, g.Attention(q, k, v, is_causal=1, scale=0.2))


def test_parameters_that_decide_no_shape_may_be_computed(tmp_path):
    g = Graph()
    x, number = g.input(4, 5), g.ReduceMean(g.input(3), keepdims=0)
    agrees(
        g,
        tmp_path,
        g.Clip(x, number),
        g.Trilu(x, g.Cast(g.Add(number, 2.0), to=TensorProto.INT64)),
        g.OneHot(integers(g, 3, 4), 5, g.input(2), axis=1),
        g.ReverseSequence(x, g.Add(g.Mod(integers(g, 5), 4), 1)),
    )


def test_host_operators_between_quantized_convolutions(tmp_path):
    g = Graph()
    x = channels_last(g, 1, 4, 6, 6)
    x = g.conv(g.GridSample(x, g.noise(1, 5, 3, 2, scale=0.5)), 4, 4)
    values, indices = g.TopK(x, [2], axis=1, outputs=2)
    sequences = g.Transpose(g.Reshape(x, [4, 5, 3]), perm=[1, 2, 0])
    y = g.GRU(sequences, g.noise(1, 18, 4), g.noise(1, 18, 6), hidden_size=6)
    scattered = g.ScatterElements(x, indices, g.Neg(values), axis=1)
    model = g.save(tmp_path, g.conv(values, 2, 3), g.conv(scattered, 4, 3), g.conv(y, 1, 2))
    np.save(tmp_path / "samples.npy", g.noise(16, 4, 6, 6))
    edgewise("convert", model, "--calib", tmp_path / "samples.npy", "-o", tmp_path / "converted")
    assert_compiled_equals_emulator(tmp_path / "converted", g.feeds, tmp_path)


@pytest.mark.parametrize(
    "name", ["crnn_lstm", "gridsample_middle", "video_conv3d", "yolov10_topk", "yolo26_dynamo"]
)
def test_exported_models_give_their_stored_outputs(corpus, tmp_path, name):
    case = corpus / "cases" / name
    stated = json.loads((case / "expected.json").read_text())
    feeds = {v["name"]: np.load(case / f"input_{i}.npy") for i, v in enumerate(stated["inputs"])}
    expected = [np.load(case / f"output_{i}.npy") for i in range(len(stated["outputs"]))]
    for stage in ("parsed", "compiled"):
        found = run_on(case / "model.onnx", feeds, tmp_path, "--stage", stage)
        assert_close(found, expected, stated["tolerance"])
