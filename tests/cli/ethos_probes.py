"""Models of one node, on both sides of each of Ethos-U's limits and over all its operators."""

import numpy as np

PICTURE = (1, 8, 12, 12)


def probe(op_type, *constants, shape=PICTURE, other=None, **attributes):
    """`other` is the shape of a second input. A constant that is a tuple is noise of that shape."""

    def build(g):
        inputs = [g.input(*each) for each in (shape, other) if each]
        if op_type in ("Log", "Sqrt"):
            g.feeds["x0"] = np.abs(g.feeds["x0"]) + 0.5
        extra = [g.noise(*c, scale=0.3) if isinstance(c, tuple) else c for c in constants]
        return getattr(g, op_type)(*inputs, *extra, **attributes)

    return build


def conv(kernel=3, stride=1, dilation=1, group=1, filters=8, pad=None, shape=(1, 8, 24, 36)):
    pads = [kernel // 2 * dilation if pad is None else pad] * 4
    weights = (filters, shape[1] // group, kernel, kernel)
    geometry = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": pads}
    return probe("Conv", weights, shape=shape, group=group, **geometry)


def pool(kind, kernel, stride=1, pad=0, shape=(1, 8, 24, 36), **attributes):
    kernel = kernel if isinstance(kernel, list) else [kernel] * 2
    geometry = {"kernel_shape": kernel, "strides": [stride] * 2, "pads": [pad] * 4}
    return probe(f"{kind}Pool", shape=shape, **geometry, **attributes)


def resize(mode, coordinates, size, start=(6, 6)):
    attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": "floor"}
    return probe("Resize", "", "", [1, 4, *size], shape=(1, 4, *start), mode=mode, **attributes)


def after_conv(op_type, *constants, shape=PICTURE, **attributes):
    """The node reads a picture, which the file holds channels-last."""

    def build(g):
        x = g.conv(g.input(*shape), shape[1], shape[1])
        return getattr(g, op_type)(x, *constants, **attributes)

    return build


def activations():
    plain = "Abs Ceil Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Log Mish Neg Relu"
    for op_type in f"{plain} Round Sigmoid Sign Sin Softplus Softsign Sqrt Tanh".split():
        yield op_type, probe(op_type)
    yield "Elu 0.5", probe("Elu", alpha=0.5)
    yield "Gelu tanh", probe("Gelu", approximate="tanh")
    for low, high in ((0.0, 6.0), (-1.0, 1.0), (0.3, 1.2)):
        yield f"Clip {low} {high}", probe("Clip", low, high)
    for slope in ((1,), (8, 1, 1), (8, 12, 12)):
        yield f"PRelu {slope}", probe("PRelu", slope)


def arithmetic():
    for op_type in ("Add", "Sub", "Mul", "Min", "Max", "Div"):
        yield f"{op_type} tensor", probe(op_type, other=PICTURE)
        yield f"{op_type} number", probe(op_type, 0.7)
    yield "Add rows and columns", probe("Add", shape=(1, 8, 12, 1), other=(1, 8, 1, 12))
    yield "Add batch", probe("Add", shape=(3, 8, 4, 4), other=(1, 8, 4, 4))
    yield "Mul 5 axes", probe("Mul", shape=(2, 3, 4, 5, 6), other=(2, 1, 4, 1, 6))
    yield "Mul long", probe("Mul", (70000,), shape=(1, 70000))
    for exponent in (2.0, 5.0):
        yield f"Pow {exponent}", probe("Pow", exponent)


def layers():
    for stride in (3, 4):
        yield f"Conv stride {stride}", conv(5, stride)
        yield f"Conv unpadded stride {stride}", conv(5, stride, pad=0)
        yield f"Conv SAME stride {stride}", conv(5, stride, shape=(1, 8, 25, 25))
        yield f"Conv dilated stride {stride}", conv(3, stride, 2)
        yield f"Conv depthwise stride {stride}", conv(5, stride, group=8)
    yield "Conv patches", conv(16, 16, pad=0, shape=(1, 3, 64, 64))
    yield "Conv dilation 12", conv(3, 1, 12)
    yield "Conv depthwise dilation 5", conv(3, 1, 5, group=8)
    yield "Conv kernel 65", conv(65, shape=(1, 2, 70, 70), filters=2, pad=0)
    yield "Conv groups", conv(group=2)
    yield "Conv multiplier", conv(group=8, filters=16)
    yield "Conv batch", conv(shape=(3, 8, 6, 10))
    yield "Conv depthwise batch", conv(group=8, shape=(3, 8, 6, 10))
    for depth in (32768, 32769):
        yield f"MatMul depth {depth}", probe("MatMul", (depth, 2), shape=(1, depth))
    yield "MatMul rows", probe("MatMul", (16, 8), shape=(2, 10, 16))
    yield "MatMul many rows", probe("MatMul", (2, 2), shape=(70000, 2))
    yield "MatMul many columns", probe("MatMul", (2, 70000), shape=(1, 2))
    yield "MatMul tensors", probe("MatMul", shape=(1, 2, 10, 16), other=(1, 2, 16, 12))
    yield "MatMul broadcast", probe("MatMul", shape=(2, 3, 10, 16), other=(1, 3, 16, 12))
    yield "MatMul stacked weights", probe("MatMul", (3, 16, 4), shape=(3, 10, 16))
    for columns in (65536, 65537):
        yield f"MatMul columns {columns}", probe("MatMul", shape=(1, 2), other=(2, columns))
    for kernel, stride in ((2, 2), (4, 2), (3, 3), (3, 1)):
        weights = (8, 4, kernel, kernel)
        yield (
            f"ConvTranspose {kernel} {stride}",
            probe("ConvTranspose", weights, strides=[stride] * 2),
        )
    large = {"shape": (1, 16, 160, 160), "strides": [2, 2]}
    yield "ConvTranspose large", probe("ConvTranspose", (16, 16, 2, 2), **large)
    yield "LayerNormalization", probe("LayerNormalization", (12,), (12,))


def pools():
    for kind in ("Max", "Average"):
        for rows in (256, 257):
            yield f"{kind}Pool rows {rows}", pool(kind, [rows, 2], shape=(1, 2, 260, 4))
        for columns in (256, 257):
            yield f"{kind}Pool 256x{columns}", pool(kind, [256, columns], shape=(1, 1, 258, 258))
        for stride in (3, 4):
            yield f"{kind}Pool stride {stride}", pool(kind, 4, stride)
            yield f"{kind}Pool SAME stride {stride}", pool(kind, 5, stride, 2, (1, 8, 25, 25))
        for kernel in (7, 9):
            yield f"{kind}Pool SAME {kernel}", pool(kind, kernel, 1, kernel // 2)
        yield f"{kind}Pool PyTorch", pool(kind, 3, 2, 1)
        yield f"{kind}Pool ceil", pool(kind, 3, 2, ceil_mode=1)
        yield f"{kind}Pool dilated", pool(kind, 2, dilations=[2, 2])
        yield f"{kind}Pool batch", pool(kind, 2, 2, shape=(3, 8, 6, 10))
    yield "AveragePool SAME 8", probe("AveragePool", kernel_shape=[8, 8], auto_pad="SAME_UPPER")
    yield "AveragePool counted 9", pool("Average", 9, 1, 4, count_include_pad=1)
    for shape in (
        (1, 8, 300, 300),
        (1, 2, 4096, 2),
        (1, 2, 2, 4097),
        (2, 8, 7, 7),
    ):
        yield f"GlobalAveragePool {shape}", probe("GlobalAveragePool", shape=shape)


def resizes():
    for size in ((12, 12), (18, 18), (48, 48), (96, 96), (12, 24), (9, 9), (3, 3), (6, 12)):
        yield f"nearest {size}", resize("nearest", "asymmetric", size)
        yield f"linear {size}", resize("linear", "asymmetric", size)
    for size in ((12, 12), (24, 24), (3, 3)):
        yield f"half-pixel {size}", resize("linear", "half_pixel", size)
    for size in ((11, 11), (12, 12), (41, 41), (81, 81)):
        yield f"corners {size}", resize("linear", "align_corners", size)
    for mode in ("nearest", "linear"):
        yield f"{mode} pixel", resize(mode, "asymmetric", (7, 5), (1, 1))
        yield f"{mode} row", resize(mode, "asymmetric", (1, 12), (1, 6))
        for factor in (1024, 2048):
            yield f"{mode} {factor} times", resize(mode, "asymmetric", (1, 2 * factor), (1, 2))
    yield "cubic", resize("cubic", "half_pixel", (12, 12))


def reductions():
    for kind in ("Mean", "Sum", "Max", "Min"):
        for axis in (1, 2, 3):
            yield f"Reduce{kind} picture {axis}", after_conv(f"Reduce{kind}", [axis])
        for shape, axis in (((1, 20, 16), 1), ((1, 20, 16), 2), ((4, 20, 16), 2), ((4, 16), 0)):
            yield f"Reduce{kind} {shape} {axis}", probe(f"Reduce{kind}", [axis], shape=shape)
        for shape, axis in ((PICTURE, 3), ((2, 3, 4, 5), 2), ((2, 3, 4, 5, 6), 2)):
            yield f"Reduce{kind} {shape} {axis}", probe(f"Reduce{kind}", [axis], shape=shape)
        for size in (4096, 4097, 65536, 70000):
            yield f"Reduce{kind} of {size}", probe(f"Reduce{kind}", [1], shape=(1, size))
    yield "ReduceProd", probe("ReduceProd", [3], shape=(1, 4, 4, 3))
    yield "CumSum", probe("CumSum", 3)
    for shape in ((1, 256, 256, 2), (1, 256, 257, 2), (1, 65537, 2), (65537, 2), (2, 256, 200, 2)):
        yield f"Softmax {shape}", probe("Softmax", shape=shape)
    for shape in ((1, 1000), (1, 70000), (2, 3, 4, 5, 6)):
        yield f"Softmax {shape}", probe("Softmax", shape=shape)
    for axis in (1, 2):
        yield f"Softmax picture {axis}", after_conv("Softmax", axis=axis)


def movement():
    for mode in ("constant", "reflect", "edge", "wrap"):
        for size in (1, 2):
            yield f"Pad {mode} {size}", after_conv("Pad", [0, 0, size, size] * 2, mode=mode)
    yield "Pad channels", after_conv("Pad", [0, 3, 0, 0] * 2, 0.5)
    yield "Pad reflect channels", after_conv("Pad", [0, 3, 0, 0] * 2, mode="reflect")
    yield "Pad batch", probe("Pad", [1, 0, 0, 0] * 2)
    yield "Pad 5 axes", probe("Pad", [1] * 10, shape=(2, 3, 4, 5, 6))
    for axis in (1, 2, 3):
        for step in (1, 2, -1):
            ends = ([1], [7]) if step > 0 else ([6], [0])
            yield f"Slice picture {axis} {step}", after_conv("Slice", *ends, [axis], [step])
    for shape in ((8, 8), (8, 8, 8), (4, 4, 4, 4), (4, 4, 4, 4, 4)):
        for axis in range(len(shape)):
            yield f"Slice {shape} {axis}", probe("Slice", [0], [4], [axis], [2], shape=shape)
    yield "Gather one", probe("Gather", 2, axis=1)
    for axis in (0, 1, 2):
        yield f"Gather {axis}", probe("Gather", [2, 0, 3], axis=axis, shape=(4, 4, 4, 4))
    for axis in (0, 1, 3):
        yield f"Concat {axis}", probe("Concat", other=PICTURE, axis=axis)
    yield "Concat 6 axes", probe("Concat", shape=(2,) * 6, other=(2,) * 6, axis=3)
    yield "Expand", probe("Expand", [1, 8, 6, 6], shape=(1, 8, 1, 1))
    yield "Expand 5 axes", probe("Expand", [2, 3, 4, 5, 6], shape=(1, 3, 1, 5, 1))
    yield "Flatten", after_conv("Flatten")
    yield "Flatten large", after_conv("Flatten", shape=(1, 2, 300, 300))
    for op_type in ("DepthToSpace", "SpaceToDepth"):
        for side in (12, 320):
            yield f"{op_type} {side}", after_conv(op_type, blocksize=2, shape=(1, 8, side, side))
    transposes = [
        ((1, 4, 5, 6), [0, 3, 1, 2]),
        ((65536, 2), [1, 0]),
        ((65537, 2), [1, 0]),
        ((2, 256, 256, 2), [1, 0, 3, 2]),
        ((2, 256, 257, 2), [1, 0, 3, 2]),
        ((2, 256, 257, 2), [0, 2, 1, 3]),
        ((1, 256, 257, 2), [0, 3, 2, 1]),
        ((2, 3, 4, 5, 6), [4, 2, 0, 3, 1]),
        ((2, 2, 41, 41, 41), [4, 2, 0, 3, 1]),
    ]
    for shape, order in transposes:
        yield f"Transpose {shape} {order}", probe("Transpose", shape=shape, perm=order)


def all_probes():
    topics = (activations, arithmetic, layers, pools, resizes, reductions, movement)
    return {name: build for topic in topics for name, build in topic()}
