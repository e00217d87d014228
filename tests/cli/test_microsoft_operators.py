"""ONNX Runtime's own quantized operators, for which ONNX has no node cases."""

import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import oracle, run_on

DOMAIN = "com.microsoft"
STEP = 1 / 256


class Operands:
    """Each is levels, a scale and a zero point. `result` lacks the levels."""

    def __init__(self, g, dtype):
        self.g, self.dtype = g, dtype
        self.result = (STEP, self.zero(-20))

    def zero(self, offset):
        return self.dtype(np.iinfo(self.dtype).min + 128 + offset)

    def real(self, *shape):
        return self.g.Mul(self.g.input(*shape or (1, 4, 6, 8)), 0.25)

    def __call__(self, *shape, scale=0.0071, offset=9):
        rounding = (scale, self.zero(offset))
        return self.g.QuantizeLinear(self.real(*shape), *rounding), *rounding


def gemm(g, x):
    weights = g.random.integers(-40, 40, (12, 16)).astype(np.int8)
    bias = g.random.integers(-2000, 2000, 12).astype(np.int32)
    return g.QGemm(*x(5, 16), weights, 0.0093, np.int8(0), bias, *x.result, transB=1)


# Each gives levels in the result's scale.
OPERATORS = {
    "DequantizeLinear": lambda g, x: g.QuantizeLinear(x.real(), *x.result),
    "QGemm": gemm,
    "QLinearAdd": lambda g, x: g.QLinearAdd(*x(), *x(scale=0.0053, offset=-7), *x.result),
    "QLinearAveragePool": lambda g, x: g.QLinearAveragePool(
        *x(), *x.result, kernel_shape=[3, 2], strides=[1, 2], pads=[1, 0, 1, 0]
    ),
    "QLinearConcat": lambda g, x: g.QLinearConcat(*x.result, *x(), *x(scale=0.0053), axis=1),
    "QLinearGlobalAveragePool": lambda g, x: g.QLinearGlobalAveragePool(*x(1, 32, 2, 3), *x.result),
    "QLinearLeakyRelu": lambda g, x: g.QLinearLeakyRelu(*x(), *x.result, alpha=0.3),
    "QLinearMul": lambda g, x: g.QLinearMul(*x(), *x(scale=0.0053, offset=-7), *x.result),
    "QLinearSigmoid": lambda g, x: g.QLinearSigmoid(*x(), *x.result),
    "QLinearSoftmax": lambda g, x: g.QLinearSoftmax(*x(), *x.result, axis=1, opset=13),
    "QuantizeLinear": lambda g, x: g.QuantizeLinear(x.real(), *x.result),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("name", OPERATORS)
def test_it_agrees_with_onnx_runtime(tmp_path, name, dtype):
    g = Graph()
    x = Operands(g, dtype)
    if name in ("QLinearSigmoid", "QLinearSoftmax"):
        x.result = (STEP, x.zero(-128))
    model = g.model(g.DequantizeLinear(OPERATORS[name](g, x), *x.result))
    (node,) = [node for node in model.graph.node if node.op_type == name]
    node.domain = DOMAIN
    model.opset_import.append(onnx.helper.make_opsetid(DOMAIN, 1))
    onnx.save(model, path := tmp_path / "model.onnx")
    (expected,) = oracle(path, g.feeds)
    assert len(np.unique(expected)) > 10
    for stage in ("source", "compiled"):
        (found,) = run_on(path, g.feeds, tmp_path, "--stage", stage)
        # A rounding may fall the other way, but seldom.
        np.testing.assert_allclose(found, expected, rtol=0, atol=1.01 * STEP)
        assert np.mean(found == expected) > 0.9
