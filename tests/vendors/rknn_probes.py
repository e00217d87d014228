"""Models of one operation, on both sides of each limit in Rockchip's documents or toolkit."""

import numpy as np
from graphs import Graph

MAP = (1, 8, 16, 16)
ACTIVATIONS = """
    Relu LeakyRelu Sigmoid HardSigmoid HardSwish Tanh Softplus Elu Exp Erf Abs Neg Log Sqrt Floor
    Ceil Round Sin Cos Tan Atan Asin Sinh Sign Softsign Reciprocal
"""


def node(op_type, *operands, shape=MAP, opset=17, **attributes):
    """An operand that is a tuple is the shape of another input."""

    def make():
        g = Graph(opset)
        x = g.input(*shape)
        others = [g.input(*o) if isinstance(o, tuple) else o for o in operands]
        return g, getattr(g, op_type)(x, *others, **attributes)

    return make


def chain(nodes, shape=MAP):
    def make():
        g = Graph()
        return g, nodes(g, g.input(*shape))

    return make


def gelu(g, x):
    return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0)), 0.5)


def gelu_tanh(g, x):
    inner = g.Add(x, g.Mul(g.Mul(x, g.Mul(x, x)), 0.044715))
    return g.Mul(g.Mul(x, g.Add(g.Tanh(g.Mul(inner, (2 / np.pi) ** 0.5)), 1.0)), 0.5)


def layer_norm(g, x, axis):
    centred = g.Sub(x, g.ReduceMean(x, axes=[axis]))
    spread = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[axis]), 1e-5))
    line = [size if i == axis else 1 for i, size in enumerate(MAP)]
    return g.Add(g.Mul(g.Div(centred, spread), weights(*line)), weights(*line))


def dense(g, x, size):
    return g.Relu(g.MatMul(x, weights(size, 16)))


def tokens(g, x):
    return dense(g, g.Transpose(g.Reshape(x, [0, 0, -1]), perm=[0, 2, 1]), 24)


def joined_heads(g, x):
    return dense(g, g.Reshape(g.Transpose(x, perm=[0, 2, 1, 3]), [1, 17, 21]), 21)


def shuffle(g, x, split, order, result):
    return g.Reshape(g.Transpose(g.Reshape(x, split), perm=order), result)


def weights(*shape):
    return np.random.default_rng(0).uniform(0.1, 1, shape).astype(np.float32)


def conv(kernel=3, stride=1, dilation=1, pad=0, group=1, size=(40, 40), op_type="Conv"):
    return node(
        op_type,
        weights(8, 8 // group, kernel, kernel),
        shape=(1, 8, *size),
        kernel_shape=[kernel] * 2,
        strides=[stride] * 2,
        dilations=[dilation] * 2,
        pads=[pad] * 4,
        group=group,
    )


def convolutions():
    for name, group in (("conv", 1), ("grouped", 2), ("depthwise", 8)):
        for kernel in (8, 9, 31, 32):
            yield f"{name}_kernel_{kernel}", conv(kernel, group=group)
        for stride in (7, 8, 11, 16):
            yield f"{name}_stride_{stride}", conv(stride=stride, group=group)
        for pad in (15, 16):
            yield f"{name}_pad_{pad}", conv(pad=pad, group=group)
        for step in (31, 32, 33):
            yield f"{name}_dilation_{step}", conv(dilation=step, group=group, size=(70, 70))
    yield "patches_32", conv(32, 32, size=(64, 64))
    for width in (8192, 8200, 16400):
        yield f"conv_width_{width}", conv(size=(3, width))
    yield "conv_batch", node("Conv", weights(8, 8, 3, 3), shape=(3, 8, 16, 16))
    yield "conv_computed", node("Conv", (8, 8, 3, 3))
    yield "conv_1d", node("Conv", weights(8, 8, 3), shape=(1, 8, 32))
    transposed = {"op_type": "ConvTranspose", "size": (8, 8)}
    for stride in (1, 2, 3, 4, 5, 6, 7, 8, 9, 16):
        yield f"deconv_stride_{stride}", conv(4, stride, **transposed)
    for kernel in (16, 17, 31, 32):
        yield f"deconv_kernel_{kernel}", conv(kernel, 2, **transposed)
    yield "deconv_kernel_17_cropped", conv(17, 2, pad=1, **transposed)
    yield "deconv_kernel_31_cropped", conv(31, 2, pad=15, **transposed)
    for group in (2, 8):
        yield f"deconv_group_{group}", conv(4, 2, group=group, **transposed)
    yield "deconv_dilated", conv(3, 2, 2, **transposed)


def pools():
    counted = {"kernel_shape": [3, 3], "count_include_pad": 1}
    yield "AveragePool_counted", node("AveragePool", pads=[1] * 4, **counted)
    yield "AveragePool_counted_ceil", node("AveragePool", strides=[2, 2], ceil_mode=1, **counted)
    yield "AveragePool_idle_ceil", node("AveragePool", kernel_shape=[2, 2], ceil_mode=1)
    for op_type in ("MaxPool", "AveragePool"):

        def pool(kernel, stride=1, pad=0, op_type=op_type, **more):
            geometry = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
            return node(op_type, shape=(1, 8, 40, 40), opset=19, **geometry, **more)

        for kernel in (7, 8, 9, 10, 11, 13, 14, 16, 33):
            yield f"{op_type}_kernel_{kernel}", pool(kernel)
            yield f"{op_type}_tiles_{kernel}", pool(kernel, kernel)
        for stride in (7, 8, 9, 11, 16):
            yield f"{op_type}_stride_{stride}", pool(3, stride)
        for pad in (1, 7, 8):
            yield f"{op_type}_pad_{pad}", pool(2 * pad + 1, 1, pad)
        yield f"{op_type}_ceil", pool(3, 2, ceil_mode=1)
        yield f"{op_type}_dilated", pool(3, dilations=[2, 2])
        for size in (7, 8, 80):
            yield f"global_{op_type}_{size}", node(f"Global{op_type}", shape=(1, 8, size, size))


def resizes():
    def resize(mode, y, x, coordinates, **more):
        scales = np.float32([1, 1, y, x])
        return node(
            "Resize", "", scales, mode=mode, coordinate_transformation_mode=coordinates, **more
        )

    for y, x in ((2, 2), (3, 3), (8, 8), (9, 9), (16, 16), (2, 4), (1, 2), (1.5, 1.5), (0.5, 0.5)):
        yield f"nearest_{y}_{x}", resize("nearest", y, x, "asymmetric", nearest_mode="floor")
        yield f"linear_{y}_{x}", resize("linear", y, x, "half_pixel")
    for y, x in ((2.5, 2.5), (0.25, 0.25), (0.75, 0.75), (0.5, 2)):
        yield f"nearest_{y}_{x}", resize("nearest", y, x, "asymmetric", nearest_mode="floor")
        yield f"linear_{y}_{x}", resize("linear", y, x, "half_pixel")
    for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
        for mode in ("nearest", "linear"):
            yield f"{mode}_{coordinates}", resize(mode, 2, 2, coordinates)
    yield "cubic", resize("cubic", 2, 2, "half_pixel")


def elementwise():
    for op_type in ACTIVATIONS.split():
        yield op_type, node(op_type)
    yield "Mish", node("Mish", opset=18)
    yield "Elu_half", node("Elu", alpha=0.5)
    yield "Clip", node("Clip", 0.2, 0.7)
    yield "PRelu_channel", node("PRelu", weights(8, 1, 1))
    yield "PRelu_pixel", node("PRelu", weights(8, 16, 16))
    for op_type in ("Add", "Sub", "Mul", "Div", "Min", "Max"):
        yield f"{op_type}_same", node(op_type, MAP)
        yield f"{op_type}_channel", node(op_type, (1, 8, 1, 1))
        yield f"{op_type}_pixel", node(op_type, (1, 1, 16, 16))
        yield f"{op_type}_constant", node(op_type, weights(16))
    for shape in ((1, 64), (1, 8, 16), (1, 2, 3, 4, 5), (2, 8, 4, 4)):
        yield f"Add_{'x'.join(map(str, shape))}", node("Add", shape, shape=shape)
    for exponent in (2.0, 3.0, 4.0, 0.5, -0.5, 1.7):
        yield f"Pow_{exponent}", node("Pow", exponent)
    yield "Pow_computed", node("Pow", MAP)
    yield "Div_from_constant", chain(lambda g, x: g.Div(weights(8, 1, 1), x))
    yield "Sub_from_constant", chain(lambda g, x: g.Sub(weights(8, 1, 1), x))
    yield "Max_number", node("Max", 0.3)
    yield "Min_number", node("Min", 0.3)
    yield "Mish_parts", chain(lambda g, x: g.Mul(x, g.Tanh(g.Softplus(x))))
    yield "Gelu_parts", chain(gelu)
    yield "Gelu_tanh_parts", chain(gelu_tanh)
    yield "Where", chain(lambda g, x: g.Where(weights(*MAP) > 0.5, x, g.input(*MAP)))
    yield "Mod", node("Mod", MAP, fmod=1)
    yield "Less", node("Less", MAP)
    yield "Equal", node("Equal", MAP)
    yield "Cast", node("Cast", to=6)


def reductions():
    for axis in range(1, 4):
        yield f"Softmax_{axis}", node("Softmax", axis=axis)
        yield f"ReduceSum_{axis}", node("ReduceSum", [axis])
        for op_type in ("ReduceMean", "ReduceMax", "ReduceMin"):
            yield f"{op_type}_{axis}", node(op_type, axes=[axis])
    for length in (1000, 8192, 8200):
        yield f"Softmax_long_{length}", node("Softmax", shape=(1, length), axis=1)
        yield f"dense_{length}", node("MatMul", weights(length, 8), shape=(1, length))
        yield f"MatMul_{length}", node("MatMul", (1, 2, length, 8), shape=(1, 2, 8, length))
    yield "MatMul_3d", node("MatMul", (1, 16, 8), shape=(1, 8, 16))
    yield "dense_tokens", node("MatMul", weights(16, 8), shape=(1, 8, 16))
    yield "ReduceProd", node("ReduceProd", axes=[1])
    for shape in ((1, 8, 16), MAP):
        stated = {"axis": -1, "epsilon": 1e-5, "shape": shape}
        yield f"LayerNorm_{len(shape)}d", node("LayerNormalization", *weights(2, 16), **stated)
    for axis in (2, 3):
        yield f"CumSum_{axis}", node("CumSum", np.int64(axis))
    for axis in (1, 2, 3):
        yield f"LayerNorm_parts_{axis}", chain(lambda g, x, axis=axis: layer_norm(g, x, axis))
    yield "ReduceMax_map", node("ReduceMax", axes=[2, 3])
    yield "CumSum", node("CumSum", np.int64(1))
    yield "ArgMax", node("ArgMax", axis=1)
    for op_type, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        matrices = *weights(2, 1, 32 * gates, 32), weights(1, 64 * gates)
        yield op_type, node(op_type, *matrices, shape=(4, 1, 32), hidden_size=32)


def movements():
    for axis in range(4):
        shape = (2, 8, 16, 16) if axis == 0 else MAP
        yield f"Concat_{axis}", node("Concat", MAP, axis=axis)
        yield f"Slice_{axis}", node("Slice", [1], [6], [axis], shape=shape)
        yield f"Gather_{axis}", node("Gather", [1, 0, 1], axis=axis, shape=shape)
    for axis in (1, 2, 3):
        yield f"Slice_step_{axis}", node("Slice", [0], [99], [axis], [2])
    yield "Slice_step_both", node("Slice", [0, 0], [99, 99], [2, 3], [2, 2])
    for shape in ((1, 6, 3, 8, 8), (1, 6, 1, 3, 8, 8)):
        yield f"Slice_{len(shape)}d", node("Slice", [1], [5], [1], shape=shape)
    yield "Slice_reverse", node("Slice", [-1], [-99], [3], [-1])
    yield "Gather_matrix", node("Gather", [[1, 0], [2, 5]], axis=1)
    yield "GatherElements", node("GatherElements", np.zeros(MAP, np.int64), axis=1)
    yield "GatherND", node("GatherND", [[0, 1], [0, 5]])
    for mode in ("constant", "reflect", "edge"):
        yield f"Pad_{mode}", node("Pad", [0, 0, 1, 2, 0, 0, 2, 1], mode=mode)
    yield "Pad_wrap", node("Pad", [0, 0, 1, 2, 0, 0, 2, 1], mode="wrap", opset=19)
    yield "Pad_channels", node("Pad", [0, 3, 0, 0, 0, 5, 0, 0])
    for channels in (24, 32):
        yield f"Pad_after_{channels}", node("Pad", [0] * 5 + [4, 0, 0], shape=(1, channels, 8, 8))
    for order in ("0231", "0312", "0132", "0213", "0321", "1023", "3210"):
        for shape in (MAP, (1, 5, 7, 9), (1, 32, 96, 96)):
            perm = list(map(int, order))
            yield f"Transpose_{order}_{shape[1]}", node("Transpose", perm=perm, shape=shape)
    yield "Transpose_3d", node("Transpose", perm=[0, 2, 1], shape=(1, 8, 16))
    yield "Transpose_5d", node("Transpose", perm=[0, 1, 3, 4, 2], shape=(1, 3, 8, 4, 4))
    for shape in ((1, 16, 8, 16), (1, 8, 256), (1, 2048), (1, 2, 4, 16, 16)):
        yield f"Reshape_{len(shape)}d", node("Reshape", list(shape))
    for channels, side in ((8, 4), (8, 5), (16, 5)):
        flat = [1, channels, 1, side * side]
        yield f"Reshape_{channels}_{side}", node("Reshape", flat, shape=(1, channels, side, side))
    yield "Reshape_tokens", chain(tokens, (1, 24, 5, 7))
    yield "Reshape_heads", chain(joined_heads, (1, 3, 17, 7))
    row = chain(lambda g, x: dense(g, g.Reshape(x, [0, 0, -1]), 35), (1, 24, 1, 35))
    yield "Reshape_row", row
    for side in (3, 4):
        block = node("DepthToSpace", blocksize=side, shape=(1, 2 * side * side, 8, 8))
        yield f"DepthToSpace_{side}", block
    yield "Expand", node("Expand", list(MAP), shape=(1, 8, 1, 1))
    yield "SpaceToDepth", node("SpaceToDepth", blocksize=2)
    for mode in ("DCR", "CRD"):
        yield f"DepthToSpace_{mode}", node("DepthToSpace", blocksize=2, mode=mode)
    yield (
        "channel_shuffle",
        chain(lambda g, x: shuffle(g, x, [1, 2, 4, 16, 16], [0, 2, 1, 3, 4], MAP)),
    )
    unshuffle = [1, 8, 8, 2, 8, 2], [0, 1, 3, 5, 2, 4], [1, 32, 8, 8]
    yield "pixel_unshuffle", chain(lambda g, x: shuffle(g, x, *unshuffle))
    yield "GridSample", node("GridSample", (1, 4, 4, 2))


def probes():
    for group in (convolutions, pools, resizes, elementwise, reductions, movements):
        yield from group()
    for opset in (11, 12, 19, 20, 21):
        yield f"opset_{opset}", node("Relu", opset=opset)
