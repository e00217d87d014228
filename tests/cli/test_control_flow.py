"""Loops, sequences, signals and other operators that are spelled in ours, against ONNX Runtime."""

import numpy as np
import pytest
from graphs import Graph
from harness import assert_close, codes, edgewise, oracle, refusal, run_on
from onnx import TensorProto, helper, numpy_helper


def body(nodes, inputs, outputs, **constants):
    def declared(names):
        kinds = {"i": TensorProto.INT64, "go": TensorProto.BOOL, "more": TensorProto.BOOL}
        sequence = helper.make_tensor_sequence_value_info
        return [
            sequence(name, 1, None)
            if "list" in name
            else helper.make_tensor_value_info(
                name, kinds.get(name, 1), [] if name in kinds else None
            )
            for name in names.split()
        ]

    nodes = [
        helper.make_node(kind, ins.split(), outs.split(), **dict(*more))
        for kind, ins, outs, *more in nodes
    ]
    weights = [
        numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()
    ]
    return helper.make_graph(nodes, "body", declared(inputs), declared(outputs), weights)


def counted(g):
    x = g.input(1, 4, 6, 6)
    nodes = [
        ("Conv", "h w", "c"),
        ("Add", f"c {x}", "s"),
        ("Tanh", "s", "h2"),
        ("Identity", "go", "more"),
        ("Neg", "h2", "each"),
    ]
    inner = body(nodes, "i go h", "more h2 each", w=g.noise(4, 4, 1, 1))
    return g.Loop(3, True, g.Relu(x), body=inner, outputs=2)


def until_small(g):
    """Only the data says how often it runs."""
    nodes = [
        ("Mul", "h half", "h2"),
        ("ReduceMax", "h2", "top", {"keepdims": 0}),
        ("Greater", "top small", "more"),
    ]
    inner = body(nodes, "i go h", "more h2", half=np.float32(0.5), small=np.float32(0.1))
    return [g.Loop("", True, g.conv(g.input(1, 3, 4, 4), 3, 4), body=inner)]


def gathering(g):
    x = g.input(3, 5)
    nodes = [
        ("Gather", f"{x} i", "row"),
        ("SequenceInsert", "list row", "list2"),
        ("Identity", "go", "more"),
    ]
    rows = g.Loop(
        3, True, g.SequenceConstruct(g.noise(5)), body=body(nodes, "i go list", "more list2")
    )
    return [g.ConcatFromSequence(g.SequenceErase(rows, 1), axis=1, new_axis=1)]


def scanned(g):
    inner = body([("Add", "h x", "h2"), ("Mul", "h2 x", "y")], "h x", "h2 y")
    more = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [-1]}
    return g.Scan(g.noise(2, 3), g.input(2, 4, 3), body=inner, num_scan_inputs=1, outputs=2, **more)


def unbound(g):
    parts = g.SplitToSequence(g.input(2, 3, 4), axis=1, keepdims=0)
    return [g.Mul(g.SequenceAt(parts, -1), g.Cast(g.SequenceLength(parts), to=1))]


def chosen_by_data(g):
    x = g.input(3, 4)
    return [
        g.SequenceAt(g.SplitToSequence(x, 1), g.ArgMax(g.ReduceSum(x, [1], keepdims=0), keepdims=0))
    ]


def unpooled(g):
    window = {"kernel_shape": [3, 2], "strides": [2, 2]}
    values, places = g.MaxPool(g.input(2, 3, 7, 9), outputs=2, **window)
    return [g.MaxUnpool(values, places, [2, 3, 7, 9], **window), g.Cast(places, to=1)]


def deformed(g):
    x, offsets, mask = g.input(2, 4, 7, 6), g.input(2, 24, 4, 4), g.input(2, 12, 4, 4)
    geometry = {
        "strides": [2, 1],
        "pads": [1, 0, 1, 0],
        "dilations": [1, 2],
        "group": 2,
        "offset_group": 2,
    }
    return [g.DeformConv(x, g.noise(6, 2, 3, 2), offsets, g.noise(6), mask, **geometry)]


def in_16_bits(g):
    x = g.input(2, 8)
    both = [(np.float32(1e-4), zero) for zero in (np.int16(-9), np.uint16(20000))]
    return [g.DequantizeLinear(g.QuantizeLinear(x, *levels), *levels) for levels in both]


BUILDERS = {
    **{
        build.__name__: build
        for build in (
            counted,
            until_small,
            gathering,
            scanned,
            unbound,
            chosen_by_data,
            unpooled,
            deformed,
            in_16_bits,
        )
    },
    "col2im": lambda g: [
        g.Col2Im(g.input(2, 12, 12), [7, 6], [3, 2], strides=[2, 2], pads=[1, 0, 1, 1])
    ],
    "stft": lambda g: [g.STFT(g.input(2, 100, 1), 7, g.HannWindow(24), 24)],
    "dft": lambda g: [g.DFT(g.DFT(g.input(2, 6, 5, 1), 8, -3), "", 2, inverse=1)],
    "roi": lambda g: [
        g.MaxRoiPool(
            g.input(2, 3, 8, 9),
            np.float32([[1, 1, 2, 11, 9], [0, 4, 4, 5, 30]]),
            pooled_shape=[3, 2],
            spatial_scale=0.5,
        )
    ],
}


@pytest.mark.parametrize("name", BUILDERS)
def test_as_onnx_runtime_runs_it(tmp_path, name):
    g = Graph(opset=21)
    model = g.save(tmp_path, *BUILDERS[name](g))
    expected = oracle(model, g.feeds)
    answer = edgewise("compile", model, "-o", tmp_path / "m.ewm")
    assert ("data-dependent" in codes(answer)) == (name in ("until_small", "chosen_by_data"))
    assert_close(run_on(tmp_path / "m.ewm", g.feeds, tmp_path), expected)
    edgewise("export", model, "--format", "onnx", "-o", tmp_path / "again.onnx")
    assert_close(oracle(tmp_path / "again.onnx", g.feeds), expected)


def test_an_endless_loop_is_refused(tmp_path):
    g = Graph()
    inner = body([("Identity", "go", "more"), ("Neg", "h", "h2")], "i go h", "more h2")
    model = g.save(tmp_path, g.Loop("", True, g.input(2), body=inner))
    assert refusal("inspect", model, "--limit", "nodes=1000")["code"] == "limit-exceeded"


@pytest.mark.parametrize("target", ["rk3588", "rdk-x5", "rdk-x3", "hailo8"])
@pytest.mark.parametrize(("kernel", "stride"), [(14, 14), (9, 9), (20, 18), (16, 16)])
def test_a_long_stride_stays_on_the_chip(tmp_path, target, kernel, stride):
    g = Graph()
    x = g.Conv(
        g.input(1, 3, 4 * stride + kernel, 6 * stride + kernel),
        g.noise(8, 3, kernel, kernel, scale=0.1),
        strides=[stride] * 2,
    )
    model = g.save(tmp_path, g.conv(g.Relu(x), 8, 8))
    answer = edgewise("export", model, "--target", target, "-o", tmp_path / "b")
    assert [segment["device"] for segment in answer["segments"]] == ["npu"]
    assert_close(
        run_on(tmp_path / "b", g.feeds, tmp_path, "--device", "cpu"), oracle(model, g.feeds)
    )
