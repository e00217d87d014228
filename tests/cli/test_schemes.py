"""Quantization follows the target's scheme, which a QDQ file shows."""

import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import assert_compiled_equals_emulator, edgewise, input_flags, oracle, run_on, snr_db


def network(g):
    x = g.Relu(g.conv(g.input(1, 3, 16, 20), 3, 8, 3))
    y = g.conv(x, 8, 8, 3)
    x = g.Concat(x, g.Mul(y, g.Sigmoid(y)), g.Tanh(g.conv(x, 8, 8)), axis=1)
    x = g.AveragePool(g.Add(x, g.noise(24, 1, 1, scale=0.3)), kernel_shape=[2, 2], strides=[2, 2])
    return g.conv(x, 24, 6)


def converted(folder, target):
    g = Graph()
    model = g.save(folder, network(g))
    flags = ("--target", target, "--calib", *input_flags(g.feeds, folder))
    edgewise("convert", model, *flags, "-o", folder / "c")
    return g, model


class Qdq:
    def __init__(self, folder, target):
        converted(folder, target)
        edgewise("export", folder / "c/model.ewa", "--format", "qdq", "-o", folder / "qdq.onnx")
        graph = onnx.load(folder / "qdq.onnx").graph
        self.nodes = list(graph.node)
        self.constants = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
        self.makers = {node.output[0]: node for node in self.nodes}

    def of(self, op_type):
        return [node for node in self.nodes if node.op_type == op_type]

    def levels(self, node):
        """The scale of a QuantizeLinear, and its zero point as that of uint8."""
        scale, zero = (self.constants[name] for name in node.input[1:])
        return float(scale), int(zero) + (128 if zero.dtype == np.int8 else 0)

    def levels_after(self, node):
        readers = [q for q in self.of("QuantizeLinear") if q.input[0] == node.output[0]]
        return self.levels(readers[0]) if readers else None

    def weight_scales(self):
        return [self.constants[self.makers[conv.input[1]].input[1]] for conv in self.of("Conv")]


@pytest.mark.parametrize("target", ["cpu", "hailo8", "hailo10h", "rdk-x5", "ethos-u65"])
def test_the_runtime_equals_the_emulator_and_is_near_float(tmp_path, target):
    g, model = converted(tmp_path, target)
    assert_compiled_equals_emulator(tmp_path / "c", g.feeds, tmp_path)
    (found,) = run_on(tmp_path / "c/model.ewm", g.feeds, tmp_path)
    assert snr_db(found, oracle(model, g.feeds)[0]) > 28


@pytest.mark.parametrize(("target", "per_layer"), [("cpu", False), ("hailo8", True)])
def test_weight_scales(tmp_path, target, per_layer):
    scales = Qdq(tmp_path, target).weight_scales()
    assert {len(np.unique(each)) == 1 for each in scales} == {per_layer}


@pytest.mark.parametrize(("target", "symmetric"), [("cpu", False), ("rdk-x5", True)])
def test_zero_points(tmp_path, target, symmetric):
    qdq = Qdq(tmp_path, target)
    assert ({qdq.levels(node)[1] for node in qdq.of("QuantizeLinear")} == {128}) == symmetric


@pytest.mark.parametrize(("target", "in_8_bits"), [("cpu", 0), ("hailo8", 1), ("ethos-u55", 1)])
def test_the_last_layer(tmp_path, target, in_8_bits):
    qdq = Qdq(tmp_path, target)
    assert (qdq.levels_after(qdq.of("Conv")[-1]) is not None) == in_8_bits


def test_tflite_prescribes_scales(tmp_path):
    qdq = Qdq(tmp_path, "ethos-u55")
    assert [qdq.levels_after(node) for node in qdq.of("Sigmoid")] == [(1 / 256, 0)]
    assert [qdq.levels_after(node) for node in qdq.of("Tanh")] == [(1 / 128, 128)]
    (pool,) = qdq.of("AveragePool")
    assert qdq.levels_after(pool) == qdq.levels(qdq.makers[pool.input[0]])
