"""Opset-11 models with one node to be judged, on both sides of the BPUs' limits.

The node is named `probe`. It lies between two convolutions, since hb_mapper leaves a node that
only moves data on the CPU unless its neighbours are on the BPU.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PICTURE = (1, 8, 16, 16)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def weights(*shape):
    return np.random.default_rng(0).uniform(0.1, 1, shape).astype(np.float32)


def four_axes(shape):
    """A batch of one with as many elements."""
    shape = (1, 1, 1, *shape)
    return (1, math.prod(shape[:-2]), *shape[-2:])


class Probe:
    """An operand that is a tuple is computed, with that shape; an array is a constant."""

    def __init__(self, op_type, *operands, outputs=1, last=False, **attributes):
        self.op_type, self.operands, self.attributes = op_type, operands, attributes
        self.outputs, self.last = outputs, last

    def model(self):
        self.nodes, self.inputs, self.constants = [], [], []
        operands = [self.operand(f"x{i}", operand) for i, operand in enumerate(self.operands)]
        results = [f"y{i}" for i in range(self.outputs)]
        self.nodes.append(
            helper.make_node(self.op_type, operands, results, "probe", **self.attributes)
        )
        types = self.inferred(results).graph.output
        return self.inferred(results if self.last else [self.reader(value) for value in types])

    def inferred(self, names):
        outputs = [helper.make_empty_tensor_value_info(name) for name in names]
        graph = helper.make_graph(self.nodes, "probe", self.inputs, outputs, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6)
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)

    def add(self, op_type, name, *operands, **attributes):
        names = [
            x if isinstance(x, str) else self.operand(f"{name}_{i}", x)
            for i, x in enumerate(operands)
        ]
        self.nodes.append(helper.make_node(op_type, names, [name], name, **attributes))
        return name

    def convolved(self, name, source, channels):
        kernel = weights(channels, 1, 3, 3)
        attributes = {"group": channels, "kernel_shape": [3, 3], "pads": [1] * 4}
        attributes["dilations"] = [1, 1]
        return self.add("Conv", name, source, kernel, **attributes)

    def operand(self, name, operand):
        if not isinstance(operand, tuple):
            self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
            return name
        shape = operand if len(operand) == 4 else four_axes(operand)
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        value = self.convolved(f"before_{name}", name, shape[1])
        if shape == operand:
            return value
        return self.add("Reshape", f"shape_{name}", value, ints(*operand))

    def reader(self, result):
        value, tensor = result.name, result.type.tensor_type
        shape = tuple(dim.dim_value for dim in tensor.shape.dim)
        if tensor.elem_type != TensorProto.FLOAT:
            return value
        if len(shape) != 4:
            shape = four_axes(shape)
            value = self.add("Reshape", f"shape_{value}", value, ints(*shape))
        return self.convolved(f"after_{result.name}", value, shape[1])


def conv(kernel, size=32, channels=4, filters=4, group=1, batch=1, **attributes):
    kernel = [kernel, kernel] if isinstance(kernel, int) else kernel
    attributes.setdefault("dilations", [1, 1])  # Without it, splitting a wide layer fails.
    return Probe(
        "Conv",
        (batch, channels, size, size),
        weights(filters, channels // group, *kernel),
        kernel_shape=kernel,
        group=group,
        **attributes,
    )


def convolutions():
    for kernel in (7, 8, 31, 32, [1, 31], [1, 32]):
        yield f"kernel {kernel}", conv(kernel)
    for kernel in (33, [1, 33], [1, 62], [1, 63], [1, 100]):
        yield f"kernel {kernel}", conv(kernel, 100 if kernel != 33 else 40)
    for kernel in (14, 16, 32):
        yield f"patches of {kernel}", conv(kernel, 64, strides=[kernel] * 2)
    for channels in (2048, 2049, 4096, 4097, 8192, 8193):
        yield f"{channels} channels", conv(1, 2, channels)
        yield f"{channels} filters", conv(1, 2, filters=channels)
    for channels in (2048, 2052):
        yield f"{channels} channels in a group", conv(1, 2, 2 * channels, group=2)
    yield "8193 channels, last", conv(1, 2, 8193, last=True)
    for channels in (668, 669):
        yield f"7x7x{channels}", conv(7, 8, channels)
    for channels in (2047, 2048):
        yield f"4x4x{channels}", conv(4, 8, channels)
    for stride in (3, 16, 256, 257):
        yield f"stride {stride}", conv(3, max(32, stride + 3), strides=[stride] * 2)
    yield "unequal strides", conv(3, strides=[1, 2])
    for pad in (8, 256, 257):
        yield f"padding {pad}", conv(3, pads=[pad, 0, pad, 0])
    yield "unequal padding", conv(3, pads=[0, 0, 1, 1])
    for dilation, size in (
        (2, 32),
        (2, 33),
        (3, 33),
        (3, 32),
        (16, 48),
        (17, 51),
        (32, 96),
        (4, 32),
        (8, 32),
        (18, 54),
        (24, 72),
        (31, 93),
    ):
        yield f"dilation {dilation} of {size}", conv(3, size, dilations=[dilation] * 2)
    for dilations in ([1, 2], [2, 1]):
        yield f"dilations {dilations}", conv(3, dilations=dilations)
    for stride in (2, 3):
        yield f"dilated, stride {stride}", conv(3, dilations=[2, 2], strides=[stride] * 2)
    yield "dilated, last", conv(3, dilations=[2, 2], last=True)
    for batch in (2, 128, 129, 4096, 4097):
        yield f"batch {batch}", conv(1, 2, batch=batch)


def transposed(kernel, stride, channels=4, filters=4, group=1, pad=0, **attributes):
    return Probe(
        "ConvTranspose",
        (1, channels, 8, 8),
        weights(channels, filters // group, kernel, kernel),
        kernel_shape=[kernel] * 2,
        strides=[stride] * 2 if isinstance(stride, int) else stride,
        pads=[pad] * 4,
        group=group,
        **attributes,
    )


def transposed_convolutions():
    sizes = (1, 1), (1, 2), (2, 2), (3, 1), (3, 3), (4, 4), (14, 2), (15, 2), (14, 14), (14, 15)
    for kernel, stride in (*sizes, (2, 4), (4, [2, 4]), (4, [4, 2])):
        yield f"kernel {kernel}, stride {stride}", transposed(kernel, stride)
    for kernel, stride, pad in (4, 2, 1), (4, 2, 2), (4, 2, 3), (6, 3, 1), (6, 3, 2), (8, 4, 3):
        yield (
            f"kernel {kernel}, stride {stride}, padding {pad}",
            transposed(kernel, stride, pad=pad),
        )
    for channels in (2048, 2049):
        yield f"{channels} channels", transposed(2, 2, channels)
        yield f"{channels} filters", transposed(2, 2, filters=channels)
    yield "dilated", transposed(3, 2, dilations=[2, 2])
    yield "depthwise", transposed(4, 2, group=4, pad=1)
    yield "grouped", transposed(4, 2, group=2, pad=1)
    for extra in (1, 2):
        yield f"output padding {extra}", transposed(4, 4, output_padding=[extra] * 2)


def pools():
    for op in ("MaxPool", "AveragePool"):
        kernels = [7, 7], [8, 8], [64, 64], [65, 65], [90, 91], [91, 91], [1, 256], [1, 257], [1, 1]
        for kernel in kernels:
            shape = (1, 4, kernel[0] + 2, kernel[1] + 2)
            yield f"{op} {kernel}", Probe(op, shape, kernel_shape=kernel, strides=[2, 2])
        for stride in (3, 185, 186, 256, 257):
            probe = Probe(op, (1, 4, 4, 300), kernel_shape=[2, 2], strides=[1, stride])
            yield f"{op} stride {stride}", probe
        yield f"{op} padded", Probe(op, PICTURE, kernel_shape=[3, 3], pads=[1] * 4)
        yield f"{op} ceil", Probe(op, PICTURE, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
        for size in ((64, 128), (91, 91), (2, 256), (2, 257), (256, 256), (2, 1024), (2, 1025)):
            yield f"Global{op} {size}", Probe(f"Global{op}", (1, 4, *size))
    counting = {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}
    yield "counting padding", Probe("AveragePool", PICTURE, **counting)
    for kernel in ([1, 128], [128, 1], [128, 128]):
        shape = (1, 4, kernel[0] + 2, kernel[1] + 2)
        yield f"MaxPool {kernel}", Probe("MaxPool", shape, kernel_shape=kernel, strides=[2, 2])
    yield "dilated", Probe("MaxPool", PICTURE, kernel_shape=[3, 3], dilations=[2, 2])


def resize(mode, y, x, coordinates="asymmetric", rounding="floor"):
    attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    return Probe("Resize", PICTURE, floats(), floats(1, 1, y, x), mode=mode, **attributes)


def resizes():
    for mode in ("nearest", "linear"):
        for y, x in (2, 2), (3, 3), (8, 8), (2, 4), (4, 2), (1.5, 1.5), (0.5, 0.5), (32, 32):
            yield f"{mode} {y}x{x}", resize(mode, y, x)
        for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners"):
            yield f"{mode} {coordinates}", resize(mode, 2, 2, coordinates, "round_prefer_floor")
    yield "cubic", resize("cubic", 2, 2, "half_pixel")


FUNCTIONS = """
    Abs Acos Asin Asinh Atan Ceil Cos Cosh Elu Erf Exp Floor HardSigmoid LeakyRelu Log Neg
    Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh
"""


def arithmetic():
    for op in FUNCTIONS.split():
        yield op, Probe(op, PICTURE)
    for op in ("Sigmoid", "Tanh", "Sqrt"):
        yield f"{op} of many", Probe(op, (1, 8, 64, 64))
    for shape in ((1, 64), (1, 8, 16), (1, 2, 4, 8, 8)):
        for op in ("Sigmoid", "Relu"):
            yield f"{op} {shape}", Probe(op, shape)
        for op in ("Add", "Mul"):
            yield f"{op} {shape}", Probe(op, shape, shape)
    yield "Clip", Probe("Clip", PICTURE, np.float32(-1), np.float32(2))
    yield "PRelu", Probe("PRelu", PICTURE, weights(8, 1, 1))
    yield "PRelu of 3 axes", Probe("PRelu", (1, 8, 16), weights(8, 1))
    yield "Pow", Probe("Pow", PICTURE, np.float32(3))
    yield "Pow of a tensor", Probe("Pow", PICTURE, PICTURE)
    yield "Mod", Probe("Mod", PICTURE, PICTURE, fmod=1)
    for op in ("Add", "Sub", "Mul", "Div", "Max", "Min"):
        for other in (PICTURE, (1, 8, 1, 1), (1, 1, 16, 16)):
            yield f"{op} {other}", Probe(op, PICTURE, other)
        yield f"{op} a constant", Probe(op, PICTURE, weights(*PICTURE))
    for op in ("Add", "Mul"):
        for channels in (2048, 2049):
            yield f"{op} {channels} channels", Probe(op, (1, channels, 2, 2), (1, channels, 2, 2))
        yield f"{op} both broadcast", Probe(op, (1, 8, 16, 1), (1, 8, 1, 16))
        yield f"{op} merging axes", Probe(op, (2, 5, 4, 5, 3), (2, 5, 1, 5, 3))
        yield f"{op} alternating axes", Probe(op, (2, 5, 4, 5, 2), (2, 1, 4, 1, 2))
    for op in ("Equal", "Less"):
        yield op, Probe(op, PICTURE, PICTURE)


def products():
    for a, b in (
        ((1, 2, 16, 8), (1, 2, 8, 16)),
        ((1, 2, 16, 8), (1, 1, 8, 16)),
        ((1, 1, 16, 8), (1, 2, 8, 16)),
        ((2, 1, 16, 8), (1, 2, 8, 16)),
        ((2, 3, 16, 8), (1, 3, 8, 16)),
        ((2, 3, 16, 8), (2, 1, 8, 16)),
        ((2, 16, 8), (2, 8, 16)),
        ((16, 8), (8, 16)),
        ((1, 2, 16, 8), (8, 16)),
        ((1, 1, 2, 8192), (1, 1, 8192, 2)),
        ((1, 1, 2, 8193), (1, 1, 8193, 2)),
        ((1, 1, 2, 2), (1, 1, 2, 8193)),
    ):
        yield f"{a} by {b}", Probe("MatMul", a, b)
    for a in ((1, 64), (16, 64), (1, 16, 64), (1, 2, 16, 64), (1, 8192), (1, 8193), (1, 16385)):
        yield f"{a} by a constant", Probe("MatMul", a, weights(a[-1], 8))
    yield "a constant first", Probe("MatMul", weights(4, 16), PICTURE)
    yield "Gemm", Probe("Gemm", (1, 64), weights(8, 64), weights(8), transB=1)


def reductions():
    for op in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"):
        for axes in ([1], [3], [2, 3]):
            yield f"{op} {axes}", Probe(op, PICTURE, axes=axes)
    for op in ("ReduceSum", "ReduceMean", "ReduceMax"):
        for shape in ((1, 8, 16), (1, 2, 4, 8, 8), (1, 2, 2, 2, 4, 8)):
            yield f"{op} {shape}", Probe(op, shape, axes=[len(shape) - 1])
        for size in (4096, 4097, 8192, 8193):
            yield f"{op} of {size}", Probe(op, (1, 2, 2, size), axes=[3])
    for shape, axis in (PICTURE, 3), ((1, 8, 1, 1), 1), ((1, 64), 1), ((1, 8, 16), 2):
        yield f"Softmax {shape}", Probe("Softmax", shape, axis=axis)
    yield "CumSum", Probe("CumSum", PICTURE, np.int32(1))
    yield "ReduceMean of channels", Probe("ReduceMean", (1, 4097, 2, 2), axes=[1])
    yield "ArgMax", Probe("ArgMax", PICTURE, axis=1)


def movements():
    for shape in ((1, 16, 8, 16), (1, 8, 256), (1, 2048), (1, 2, 4, 16, 16), (2, 4, 16, 16)):
        yield f"Reshape {shape}", Probe("Reshape", PICTURE, ints(*shape))
    for order in ([0, 2, 3, 1], [0, 1, 3, 2], [1, 0, 2, 3]):
        yield f"Transpose {order}", Probe("Transpose", PICTURE, perm=order)
    yield "Transpose of 5 axes", Probe("Transpose", (1, 2, 4, 8, 8), perm=[0, 3, 1, 4, 2])
    for axis in range(4):
        yield f"Concat {axis}", Probe("Concat", PICTURE, PICTURE, axis=axis)
        for step in (1, 2, -1):
            ends = (ints(1), ints(4)) if step > 0 else (ints(3), ints(0))
            probe = Probe("Slice", (4, 8, 8, 8), *ends, ints(axis), ints(step))
            yield f"Slice {axis} by {step}", probe
        pads = ints(*[int(i % 4 == axis) for i in range(8)])
        yield f"Pad {axis}", Probe("Pad", PICTURE, pads)
    yield "Concat of 3 axes", Probe("Concat", (1, 8, 16), (1, 8, 16), axis=2)
    yield "Slice of 3 axes", Probe("Slice", (1, 8, 16), ints(1), ints(4), ints(2))
    for channels in (1024, 1025):
        shape = (1, channels, 2, 2)
        yield f"Concat {2 * channels} channels", Probe("Concat", shape, shape, axis=1)
    for parts in ([4, 4], [3, 5]):
        yield f"Split {parts}", Probe("Split", PICTURE, outputs=2, axis=1, split=parts)
    border = ints(0, 0, 1, 1, 0, 0, 1, 1)
    for mode in ("edge", "reflect"):
        yield f"Pad {mode}", Probe("Pad", PICTURE, border, mode=mode)
    yield "Pad of 3 axes", Probe("Pad", (1, 8, 16), ints(0, 0, 2, 0, 0, 2))
    yield "Pad with ones", Probe("Pad", PICTURE, border, np.float32(1))
    for block, channels in (2, 16), (2, 12), (3, 36), (4, 64):
        for mode in ("DCR", "CRD"):
            probe = Probe("DepthToSpace", (1, channels, 8, 8), blocksize=block, mode=mode)
            yield f"DepthToSpace {block} of {channels} {mode}", probe
    for block in (2, 4):
        yield f"SpaceToDepth {block}", Probe("SpaceToDepth", PICTURE, blocksize=block)
    for shape in ((1, 8, 1, 16), (1, 8, 1, 1)):
        yield f"Expand {shape}", Probe("Expand", shape, ints(*PICTURE))
    yield "Gather", Probe("Gather", PICTURE, ints(3, 0, 1), axis=1)
    yield "Gather of 5 axes", Probe("Gather", (1, 2, 4, 8, 8), ints(3, 0, 1), axis=2)
    indices = np.arange(2048).reshape(PICTURE) % 7
    yield "GatherElements", Probe("GatherElements", PICTURE, indices, axis=1)
    yield "GatherND", Probe("GatherND", PICTURE, ints(0, 3, 0, 1).reshape(2, 2))


def probes():
    topics = convolutions, transposed_convolutions, pools, resizes, arithmetic, products
    return {
        f"{topic.__name__}: {name}": probe
        for topic in (*topics, reductions, movements)
        for name, probe in topic()
    }
