"""Each TFLite operator and option against LiteRT's reference kernels."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from flatbuffers import flexbuffers
from harness import ROOT, assert_close, edgewise, run_on
from tflite_files import (
    NONE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    Net,
    OpResolverType,
    Quantized,
    litert,
    options,
)

rng = np.random.default_rng(0)


@dataclass
class Fed:
    """An operand that is an input of the model. The first always is, unless another is marked."""

    data: object


def reals(*shape):
    return rng.normal(0, 2, shape).astype(np.float32)


def positive(*shape):
    return rng.uniform(0.1, 4, shape).astype(np.float32)


def whole(*shape, low=-9, high=9, dtype=np.int32):
    return rng.integers(low, high, shape, endpoint=True).astype(dtype)


def truths(*shape):
    return rng.random(shape) < 0.5


def levels(*shape, dtype=np.int8, scale=0.05, zero=3):
    span = np.iinfo(dtype)
    return Quantized(
        whole(*shape, low=span.min, high=span.max, dtype=dtype), scale, span.min + 128 + zero
    )


def per_channel(*shape, axis=0):
    scales = rng.uniform(0.002, 0.01, shape[axis])
    return Quantized(whole(*shape, low=-127, high=127, dtype=np.int8), scales, 0, axis)


def bias_for(weights, filters):
    return Quantized(whole(filters, low=-3000, high=3000), 0.05 * weights.scale)


CASES = []


def case(operator, *operands, table=None, count=1, steps=0, tolerance=1e-5, **output):
    """Integer results may be `steps` away. `output` describes each of the `count` outputs."""
    net = Net()
    if not any(isinstance(operand, Fed) for operand in operands):
        operands = (Fed(operands[0]), *operands[1:])
    inputs = [
        -1 if x is None else net.input(x.data) if isinstance(x, Fed) else net.constant(x)
        for x in operands
    ]
    dtypes = output.pop("dtypes", [output.pop("dtype", np.float32)] * count)
    net.add(operator, inputs, table, [net.tensor(dtype, **output) for dtype in dtypes])
    number = sum(each.id.startswith(f"{operator}-") for each in CASES)
    CASES.append(pytest.param(net, steps, tolerance, id=f"{operator}-{number}"))


def window(kind, padding=SAME, stride=(1, 1), activation=NONE, **more):
    strides = {"strideH": stride[0], "strideW": stride[1]}
    return options(kind, padding=padding, fusedActivationFunction=activation, **strides, **more)


def elementwise_cases():
    for name in """ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6
            RELU_0_TO_1 RELU_N1_TO_1 SIN SQUARE TANH ZEROS_LIKE L2_NORMALIZATION""".split():  # noqa: SIM905
        case(name, reals(2, 3, 7) * 2)
    for name in ("LOG", "SQRT", "RSQRT"):
        case(name, positive(2, 5))
    for name in ("ROUND", "SIGN"):
        case(name, np.arange(-3, 3, 0.25, np.float32))
    for name in ("ABS", "NEG", "SIGN"):
        case(name, whole(30), dtype=np.int32)
    case("L2_NORMALIZATION", reals(2, 4) * 1e-8)
    case("GELU", reals(40), table=options("Gelu", approximate=True))
    case("LEAKY_RELU", reals(9), table=options("LeakyRelu", alpha=0.3))
    case("PRELU", reals(1, 4, 5, 3), reals(1, 1, 3))
    for name, activation in product(
        ("Add", "Sub", "Mul", "Div"), (NONE, RELU, RELU_N1_TO_1, RELU6)
    ):
        table = options(name, fusedActivationFunction=activation)
        case(name.upper(), Fed(reals(2, 1, 4, 3) * 3), Fed(reals(5, 1, 3)), table=table)
        case(name.upper(), whole(4, 6, high=30), whole(6, low=1), table=table, dtype=np.int32)
    for name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"):
        case(name, reals(3, 5), reals(5))
        case(name, whole(8, 4), [3, -3, 2, -1], dtype=np.int32)
    case("POW", positive(3, 4), reals(4))
    case("POW", whole(3, 4), [0, 1, 2, 5], dtype=np.int32)
    case("ADD_N", Fed(reals(2, 3)), Fed(reals(2, 3)), reals(2, 3))
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        case(
            name, whole(9, 4, low=0, high=3, dtype=np.float32), np.float32([0, 1, 2, 3]), dtype=bool
        )
    for name in ("LOGICAL_AND", "LOGICAL_OR"):
        case(name, Fed(truths(5, 6)), Fed(truths(6)), dtype=bool)
    case("LOGICAL_NOT", truths(9), dtype=bool)
    case("SELECT", np.array([True, False, False]), reals(3, 3), reals(3, 3))
    case("SELECT", truths(3, 3), reals(3, 3), reals(3, 3))
    case("SELECT_V2", np.array([True, False, False]), reals(3, 3), reals(1))
    for dtype in (np.int32, np.int64, bool):
        case("CAST", np.float32([-2.7, -0.5, 0, 0.5, 3.9]), dtype=dtype)
    case("CAST", whole(9, low=0, high=255, dtype=np.uint8))
    case("CAST", levels(9, dtype=np.uint8))


def spatial_cases():
    x = reals(2, 9, 8, 4)
    for padding, stride, dilation in product((SAME, VALID), ((1, 1), (2, 3)), ((1, 1), (3, 2))):
        more = {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
        table = window("Conv2D", padding, stride, RELU6, **more)
        case("CONV_2D", x, reals(5, 3, 2, 4), reals(5), table=table, tolerance=1e-4)
        table = window("DepthwiseConv2D", padding, stride, RELU, depthMultiplier=2, **more)
        case("DEPTHWISE_CONV_2D", x, reals(1, 2, 3, 8), reals(8), table=table)
    case("CONV_2D", x, reals(6, 1, 1, 2), reals(6), table=window("Conv2D"))
    case("DEPTHWISE_CONV_2D", x, reals(1, 3, 3, 4), table=window("DepthwiseConv2D"))
    for name, padding in product(("MAX_POOL_2D", "AVERAGE_POOL_2D"), (SAME, VALID)):
        table = window("Pool2D", padding, (2, 1), RELU_N1_TO_1, filterHeight=4, filterWidth=3)
        case(name, x / 4, table=table)
    for padding, size in ((SAME, (8, 15)), (SAME, (7, 13)), (VALID, (9, 14)), (VALID, (10, 16))):
        operands = ([1, *size, 3], reals(3, 3, 2, 2), Fed(reals(1, 4, 5, 2)))
        case("TRANSPOSE_CONV", *operands, table=window("TransposeConv", padding, (2, 3)))
        table = window("TransposeConv", padding, (2, 3), RELU)
        case("TRANSPOSE_CONV", *operands, reals(3), table=table)
    modes = ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    for mode, size in product(modes, ([18, 16], [5, 3], [1, 13])):
        case("RESIZE_BILINEAR", x, size, table=options("ResizeBilinear", **mode))
        case("RESIZE_NEAREST_NEIGHBOR", x, size, table=options("ResizeNearestNeighbor", **mode))
    # Sizes at which some positions fall right between two cells.
    for mode, (old, new) in product(modes, (((14, 26), (46, 22)), ((2, 6), (82, 74)))):
        table = options("ResizeNearestNeighbor", **mode)
        case("RESIZE_NEAREST_NEIGHBOR", reals(1, *old, 1), list(new), table=table)
    case("DEPTH_TO_SPACE", reals(1, 2, 3, 12), table=options("DepthToSpace", blockSize=2))
    case("SPACE_TO_DEPTH", reals(1, 6, 9, 2), table=options("SpaceToDepth", blockSize=3))
    case("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 0], [1, 3]])
    case("SPACE_TO_BATCH_ND", reals(2, 5, 3), [2], [[0, 1]])
    case("BATCH_TO_SPACE_ND", reals(12, 3, 2, 2), [2, 3], [[1, 0], [0, 2]])
    case("BATCH_TO_SPACE_ND", reals(4, 3, 2), [2], [[0, 1]])


def layer_cases():
    x = reals(2, 3, 4, 5)
    for keep, bias in product((False, True), (reals(6), None)):
        table = options("FullyConnected", keepNumDims=keep, fusedActivationFunction=RELU)
        case("FULLY_CONNECTED", x, reals(6, 5), bias, table=table)
    case("FULLY_CONNECTED", x, Fed(reals(6, 20)), None, table=options("FullyConnected"))
    case(
        "FULLY_CONNECTED", reals(5), reals(6, 5), table=options("FullyConnected", keepNumDims=True)
    )
    for left, right in product((False, True), repeat=2):
        table = options("BatchMatMul", adjX=left, adjY=right)
        case("BATCH_MATMUL", Fed(reals(2, 1, 4, 4)), Fed(reals(3, 4, 4)), table=table)
    for beta in (1, 0.4):
        case("SOFTMAX", x, table=options("Softmax", beta=beta))
    for exclusive, reverse in product((False, True), repeat=2):
        case("CUMSUM", x, -2, table=options("Cumsum", exclusive=exclusive, reverse=reverse))
    for axes, keep in (([1, 2], True), ([2, 1], False), (-1, False), ([0, 3, -1], True)):
        table = options("Reducer", keepDims=keep)
        for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
            case(name, x, axes, table=table)
    for name in ("SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        case(name, whole(3, 7, low=5, high=19), [1], table=options("Reducer"), dtype=np.int32)
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        case(name, truths(30, 3), [1], table=options("Reducer"), dtype=bool)


def movement_cases():
    x = reals(2, 3, 4, 5)
    case("RESHAPE", x, [4, -1, 3])
    case("RESHAPE", x, table=options("Reshape", newShape=[-1, 6]))
    case("SQUEEZE", reals(1, 3, 1, 2), table=options("Squeeze"))
    case("SQUEEZE", reals(1, 3, 1, 2), table=options("Squeeze", squeezeDims=[-2]))
    case("EXPAND_DIMS", x, -2)
    case("TRANSPOSE", x, [2, 0, -1, 1])
    case("CONCATENATION", x, Fed(reals(2, 3, 1, 5)), table=options("Concatenation", axis=-2))
    case("PACK", Fed(x), Fed(x + 1), table=options("Pack", valuesCount=2, axis=-2))
    case("UNPACK", x, table=options("Unpack", num=3, axis=-3), count=3)
    case("SPLIT", -2, Fed(x), table=options("Split", numSplits=2), count=2)
    case("SPLIT_V", x, [1, -1, 2], 3, table=options("SplitV", numSplits=3), count=3)
    borders = [[0, 1], [2, 0], [1, 3], [0, 0]]
    case("PAD", x, borders)
    case("PADV2", x, borders, np.float32(-1.5))
    for mode in (0, 1):
        case("MIRROR_PAD", x, borders, table=options("MirrorPad", mode=mode))
    case("TILE", x, [1, 2, 1, 3])
    case("BROADCAST_TO", reals(3, 1), [2, 3, 4])
    case("FILL", [2, 3], Fed(np.float32(2.5)))
    case("SHAPE", x, table=options("Shape", outType=2), dtype=np.int32)
    case("RANK", x, dtype=np.int32)


def indexing_cases():
    x = reals(3, 4, 5, 6)
    case("SLICE", x, [1, 0, 2, 3], [2, -1, 1, -1])
    for begin, end, strides, masks in (
        ([0, 1, -4, 0], [9, -1, 5, 6], [1, 1, 2, 4], {}),
        ([2, -1, 0, 9], [0, -9, 0, 1], [-1, -2, -1, -3], {"beginMask": 4, "endMask": 4}),
        ([1, 1], [2, 3], [1, 1], {"beginMask": 1, "endMask": 2}),
        ([-1, 0, 2], [0, 3, 3], [1, 2, 1], {"shrinkAxisMask": 5}),
        ([1, 0, 2], [3, 0, 5], [1, 1, 1], {"ellipsisMask": 2}),
        ([0, 0, 1], [0, 0, 4], [1, 1, 2], {"ellipsisMask": 1, "newAxisMask": 2}),
        ([0, 1, 0], [0, 2, 2], [1, 1, 1], {"newAxisMask": 1, "shrinkAxisMask": 2}),
        ([1, 1, 2, -3], [1, 2, 3, 2], [1, 1, 1, 1], {"offset": True}),
    ):
        case("STRIDED_SLICE", x, begin, end, strides, table=options("StridedSlice", **masks))
    case("REVERSE_V2", x, [1, 2])
    for axis, shared in ((0, 0), (-1, 0), (1, 1), (2, 1), (3, 2)):
        table = options("Gather", axis=axis, batchDims=shared)
        case("GATHER", Fed(reals(3, 4, 5, 3)), Fed(whole(3, 4, low=0, high=2)), table=table)
    tied = whole(3, 9, 8, low=0, high=4, dtype=np.float32)
    for name, axis in product(("ArgMax", "ArgMin"), (1, -1)):
        operator = f"ARG_{name[3:].upper()}"
        case(operator, tied, axis, table=options(name, outputType=2), dtype=np.int32)
        case(operator, levels(3, 9, 8), [axis], table=options(name, outputType=4), dtype=np.int64)
    case("TOPK_V2", tied, 5, dtypes=[np.float32, np.int32])
    case("GATHER_ND", Fed(x), Fed(whole(2, 7, 2, low=0, high=2)))
    case("SCATTER_ND", Fed(whole(9, 2, low=0, high=1)), Fed(reals(9, 4)), [2, 3, 4])
    case("EMBEDDING_LOOKUP", whole(7, low=0, high=4), reals(5, 3))
    for axis in (-1, 1):
        operands = (whole(2, 3, low=-1, high=4), 4, np.float32(2), np.float32(-1))
        case("ONE_HOT", *operands, table=options("OneHot", axis=axis))


def integer_cases(dtype):
    zero = np.iinfo(dtype).min + 128
    x = levels(1, 6, 7, 4, dtype=dtype)
    kept = {"dtype": dtype, "levels": (x.scale, x.zero)}
    other = {"dtype": dtype, "levels": (0.09, zero - 20), "steps": 1}

    def weights(*shape, axis=0):
        filters = (
            per_channel(*shape, axis=axis)
            if dtype == np.int8
            else levels(*shape, dtype=dtype, scale=0.005, zero=-9)
        )
        return filters, bias_for(filters, shape[axis])

    for activation in (NONE, RELU6):
        table = window("Conv2D", SAME, (2, 1), activation)
        case("CONV_2D", x, *weights(5, 3, 3, 4), table=table, **other)
        table = window("DepthwiseConv2D", SAME, (1, 2), activation, depthMultiplier=2)
        case("DEPTHWISE_CONV_2D", x, *weights(1, 3, 3, 8, axis=3), table=table, **other)
        table = options("FullyConnected", fusedActivationFunction=activation)
        case("FULLY_CONNECTED", x, *weights(6, 28), table=table, **other)
    filters, bias = weights(3, 3, 3, 4)
    table = window("TransposeConv", SAME, (2, 2))
    case("TRANSPOSE_CONV", [1, 12, 14, 3], filters, Fed(x), bias, table=table, **other)
    second = levels(4, dtype=dtype, scale=0.02, zero=-30)
    for name in ("Add", "Sub", "Mul"):
        case(name.upper(), x, second, table=options(name), **other)
    for name in ("HARD_SWISH", "RELU", "RELU6", "QUANTIZE"):
        case(name, x, **other)
    case("LEAKY_RELU", x, table=options("LeakyRelu", alpha=0.1), **other)
    case("MEAN", x, [1, 2], table=options("Reducer"), dtype=dtype, levels=(0.01, zero), steps=1)
    unit = {"dtype": dtype, "levels": (1 / 256, zero - 128), "steps": 1}
    case("LOGISTIC", x, **unit)
    case("SOFTMAX", x, table=options("Softmax", beta=1), **unit)
    case("TANH", x, dtype=dtype, levels=(1 / 128, zero), steps=1)
    pool = window("Pool2D", SAME, (2, 2), filterHeight=3, filterWidth=3)
    case("MAX_POOL_2D", x, table=pool, **kept)
    case("AVERAGE_POOL_2D", x, table=pool, steps=1, **kept)
    case("RESIZE_BILINEAR", x, [9, 9], table=options("ResizeBilinear"), steps=1, **kept)
    case("RESIZE_NEAREST_NEIGHBOR", x, [12, 14], table=options("ResizeNearestNeighbor"), **kept)
    case("PAD", x, [[0, 0], [1, 2], [0, 1], [0, 0]], **kept)
    case("RESHAPE", x, [-1, 4], **kept)
    case("SPLIT", 3, Fed(x), table=options("Split", numSplits=2), count=2, **kept)
    case("QUANTIZE", reals(50) * 5, **other)
    case("DEQUANTIZE", x)


def mixed_cases():
    x = levels(2, 9, dtype=np.uint8)
    case("QUANTIZE", x, dtype=np.int8, levels=(x.scale, x.zero - 128))
    parts = (Fed(x), levels(2, 3, dtype=np.uint8, scale=0.02))
    table = options("Concatenation", axis=1)
    case("CONCATENATION", *parts, table=table, dtype=np.uint8, levels=(x.scale, x.zero), steps=1)
    # With int8 weights alone, LiteRT rounds the input as it runs, and Edgewise does not.
    x, loose = reals(1, 5, 5, 4) / 2, {"tolerance": 0.06}
    case("CONV_2D", x, per_channel(3, 2, 2, 4), reals(3), table=window("Conv2D"), **loose)
    table = window("DepthwiseConv2D", depthMultiplier=1)
    case("DEPTHWISE_CONV_2D", x, per_channel(1, 2, 2, 4, axis=3), reals(4), table=table, **loose)
    for dtype in (np.int8, np.uint8):
        weights = Quantized(whole(6, 20, low=-127, high=127, dtype=np.int8).view(dtype), 0.005)
        case("FULLY_CONNECTED", x, weights, reals(6), table=options("FullyConnected"), **loose)


elementwise_cases()
spatial_cases()
layer_cases()
movement_cases()
indexing_cases()
integer_cases(np.int8)
integer_cases(np.uint8)
mixed_cases()


def assert_agrees(net, folder, steps=0, tolerance=1e-5, kernels=OpResolverType.BUILTIN_REF):
    model = net.save(folder)
    expected = litert(model, net.feeds, kernels)
    for stage in ("source", "compiled"):
        found = run_on(model, net.feeds, folder, "--stage", stage)
        for ours, theirs in zip(found, expected, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            if ours.dtype == np.float32:
                assert_close([ours], [theirs], tolerance)
            else:
                assert np.abs(ours.astype(np.int64) - theirs).max() <= steps


@pytest.mark.parametrize(("net", "steps", "tolerance"), CASES)
def test_operator(net, steps, tolerance, tmp_path):
    assert_agrees(net, tmp_path, steps, tolerance)


def test_every_documented_operator_has_a_case():
    page = (ROOT / "docs/tflite.md").read_text()
    documented = set(re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", page.split("## ")[1].split("\n\n")[1]))
    tested = {each.id.rsplit("-", 1)[0] for each in CASES}
    assert documented == tested | {"RANGE", "BROADCAST_ARGS", "LOCAL_RESPONSE_NORMALIZATION"}


def test_shapes_that_the_graph_computes(tmp_path):
    net, integers = Net(), {"dtype": np.int32}
    x = net.input(reals(2, 3, 4))
    shape = net.add("SHAPE", [x], options("Shape", outType=2), **integers)
    size = net.add("REDUCE_PROD", [shape, net.constant([0])], options("Reducer"), **integers)
    count = net.add("RANGE", [size, net.constant(-24), net.constant(-2)], **integers)
    wider = net.add("BROADCAST_ARGS", [shape, net.constant([2, 1, 1, 1])], **integers)
    steps = net.add("RANGE", [net.constant(np.float32(value)) for value in (0.5, 1.6, 0.3)])
    total = net.add("ADD", [net.add("BROADCAST_TO", [x, wider]), steps], options("Add"))
    flat = net.add("RESHAPE", [total, net.constant([2, -1])])
    net.add("MUL", [flat, net.add("CAST", [count])], options("Mul"))
    assert_agrees(net, tmp_path)


def test_local_response_normalization(tmp_path):
    net = Net()
    table = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.2, beta=0.75)
    net.add("LOCAL_RESPONSE_NORMALIZATION", [net.input(reals(2, 3, 4, 7))], table)
    # The reference kernel's window is a channel short, unlike that of the kernel in use.
    assert_agrees(net, tmp_path, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


def test_float16_weights(tmp_path):
    net = Net()
    weights = net.add("DEQUANTIZE", [net.constant(reals(3, 5).astype(np.float16))], shape=(3, 5))
    net.add("FULLY_CONNECTED", [net.input(reals(2, 5)), weights, -1], options("FullyConnected"))
    assert_agrees(net, tmp_path)


@pytest.mark.parametrize(("padding", "crop"), [(VALID, 1), (VALID, 4), (SAME, 1)])
def test_a_convolution_between_space_to_batch_and_back(tmp_path, padding, crop):
    net = Net()
    x, block = net.input(reals(1, 9, 8, 3)), net.constant([2, 3])
    x = net.add("SPACE_TO_BATCH_ND", [x, block, net.constant([[2, 3], [3, 4]])])
    table = window("DepthwiseConv2D", padding, activation=RELU, depthMultiplier=1)
    x = net.add("DEPTHWISE_CONV_2D", [x, *map(net.constant, (reals(1, 3, 3, 3), reals(3)))], table)
    net.add("BATCH_TO_SPACE_ND", [x, block, net.constant([[0, crop], [0, 1]])])
    assert_agrees(net, tmp_path)
    if (padding, crop) == (VALID, 1):
        # The dilated convolution computes none of the cells that are cropped.
        assert edgewise("inspect", tmp_path / "model.tflite")["macs"] == 9 * 8 * 3 * 3 * 3


@pytest.mark.parametrize(
    ("padding", "kernel", "size"),
    [(1, 2, (8, 10)), (1, 3, (8, 10)), (1, 4, (8, 9)), (2, 3, (9, 11))],
)
def test_mediapipes_transposed_convolution(tmp_path, padding, kernel, size):
    net = Net()
    inputs = [net.input(reals(1, 4, 5, 3))]
    inputs += [net.constant(reals(2, kernel, kernel, 3)), net.constant(reals(2))]
    settings = np.int32([padding, 2, 2]).tobytes()
    net.add("Convolution2DTransposeBias", inputs, settings, shape=(1, *size, 2))
    # Only LiteRT's default delegate has this operator.
    assert_agrees(net, tmp_path, kernels=OpResolverType.AUTO)


@pytest.mark.parametrize("regular", [False, True], ids=["fast", "regular"])
@pytest.mark.parametrize(
    ("boxes", "columns", "background", "quantized", "settings"),
    [
        (200, 4, 1, False, {}),
        (200, 6, 0, False, {"detections_per_class": 2}),
        (200, 4, 1, False, {"nms_score_threshold": 0.98}),
        (200, 4, 1, False, {"nms_score_threshold": 2.0}),
        (200, 4, 1, True, {"nms_score_threshold": 0.25}),
        (3000, 4, 0, True, {"max_detections": 400, "nms_iou_threshold": 0.1}),
    ],
    ids=["plain", "keypoints", "few", "none", "equal-scores", "crowded"],
)
def test_detection_post_process(tmp_path, regular, boxes, columns, background, quantized, settings):
    random = np.random.default_rng(boxes)
    operands = [
        random.uniform(-2, 2, (1, boxes, columns)).astype(np.float32),
        random.random((1, boxes, 5 + background), np.float32),
        random.uniform((0, 0, 0.1, 0.1), (1, 1, 0.5, 0.5), (boxes, 4)).astype(np.float32),
    ]
    if quantized:
        operands = [
            Quantized(np.round(array / scale + zero).astype(np.uint8), scale, zero)
            for array, scale, zero in zip(operands, (0.02, 1 / 16, 0.004), (128, 0, 0), strict=True)
        ]
    settings = {
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0},
        **{"max_detections": 25, "max_classes_per_detection": 1, "num_classes": 5},
        **{"nms_score_threshold": 0.1, "nms_iou_threshold": 0.4, "use_regular_nms": regular},
        **settings,
    }
    net = Net()
    inputs = [net.input(operands[0]), net.input(operands[1]), net.constant(operands[2])]
    outputs = [net.tensor() for _ in range(4)]
    net.add("TFLite_Detection_PostProcess", inputs, flexbuffers.Dumps(settings), outputs)
    model = net.save(tmp_path)
    expected = litert(model, net.feeds)
    count = int(expected[3][0])
    assert (count == 0) == (settings["nms_score_threshold"] > 1)
    for array in expected[:3]:
        array[0, count:] = 0  # LiteRT leaves the unused rows as they were.
    for stage in ("source", "compiled"):
        assert_close(run_on(model, net.feeds, tmp_path, "--stage", stage), expected, 1e-5)
