"""Caffe models against OpenCV's reader, or where that lacks a layer, ONNX Runtime or NumPy."""

import shutil
import sys

import numpy as np
import pytest
from caffe_files import OPENCV_4, Net, opencv
from graphs import Graph
from harness import (
    assert_close,
    codes,
    edgewise,
    errors,
    execute,
    input_flags,
    oracle,
    refusal,
    run_on,
)

SHAPE = (1, 4, 9, 10)
POSITIVE = np.float32([0.5, 1, 2, 3])
REGIONS = np.float32(
    [[0, 0, 0, 19, 17], [0, 3.2, 4.7, 12.4, 9], [0, 8, 2, 9, 3], [0, 10, 10, 30, 30]]
)


def of(kind, parameters="", *blobs, **options):
    return lambda net, x: getattr(net, kind)(x, parameters, *blobs, **options)


def with_second(kind, shape, parameters="", *blobs):
    return lambda net, x: getattr(net, kind)([x, net.input(shape)], parameters, *blobs)


def pool(parameters):
    return of("Pooling", f"pooling_param {{ {parameters} }}")


def unpool(net, x):
    values, mask = net.Pooling(x, "pooling_param { pool: MAX kernel_size: 2 stride: 2 }", tops=2)
    return [net.TanH(values), mask]


LAYERS = {
    "convolution": of(
        "Convolution",
        "convolution_param { num_output: 6 kernel_h: 3 kernel_w: 2 pad_h: 2 pad_w: 1 stride: 2"
        ' group: 2 dilation: 2 weight_filler { type: "xavier" } engine: CAFFE }'
        " param { lr_mult: 1 }",
        (6, 2, 3, 2),
        (6,),
    ),
    "deconvolution": of(
        "Deconvolution",
        "convolution_param { num_output: 6 kernel_size: 4 stride: 2 pad: 1 group: 2"
        " bias_term: false }",
        (4, 3, 4, 4),
    ),
    "max pool": pool("pool: MAX kernel_size: 3 stride: 2"),
    "padded average": pool("pool: AVE kernel_size: 3 stride: 2 pad: 1"),
    "clipped average": pool("pool: AVE kernel_size: 2 stride: 2 pad: 1"),
    "floored pool": pool("pool: MAX kernel_size: 3 stride: 2 ceil_mode: false"),
    "global pool": pool("pool: AVE global_pooling: true"),
    "inner product": of("InnerProduct", "inner_product_param { num_output: 5 }", (5, 360), (5,)),
    "batch norm": of(
        "BatchNorm", "batch_norm_param { eps: 0.01 }", (4,), POSITIVE, np.float32([3])
    ),
    "scale": of("Scale", "scale_param { bias_term: true }", (4,), (4,)),
    "gate": with_second("Scale", (1, 4), "scale_param { axis: 0 }"),
    "sum": with_second("Eltwise", SHAPE, "eltwise_param { coeff: 2 coeff: -1 }"),
    "product": with_second("Eltwise", SHAPE, "eltwise_param { operation: PROD }"),
    "maximum": with_second("Eltwise", SHAPE, "eltwise_param { operation: MAX }"),
    "leaky": of("ReLU", "relu_param { negative_slope: 0.1 }"),
    "prelu": of("PReLU", "", (4,)),
    "exp": of("Exp", "exp_param { base: 2 scale: 0.5 shift: 1 }"),
    "power": of("Power", "power_param { power: 2 scale: 0.5 shift: 1 }"),
    "concat": with_second("Concat", (1, 4, 2, 10), "concat_param { axis: 2 }"),
    "slice": of("Slice", "slice_param { axis: 3 slice_point: 2 slice_point: 7 }", tops=3),
    "split": lambda net, x: net.Eltwise(net.Split(x, tops=2)),
    "reshape": of("Reshape", "reshape_param { shape { dim: 0 dim: -1 dim: 5 } }"),
    "reshape inside": of(
        "Reshape", "reshape_param { shape { dim: 2 dim: 2 } axis: 1 num_axes: 1 }"
    ),
    "flatten": of("Flatten", "flatten_param { axis: 1 end_axis: 2 }"),
    "permute": of("Permute", "permute_param { order: 0 order: 2 order: 3 order: 1 }"),
    "lrn": of("LRN", "lrn_param { local_size: 3 alpha: 0.5 beta: 0.75 }"),
    "lrn within": of("LRN", "lrn_param { local_size: 3 alpha: 0.5 norm_region: WITHIN_CHANNEL }"),
    "mvn": of("MVN"),
    "mvn across": of("MVN", "mvn_param { across_channels: true normalize_variance: false }"),
    "crop": with_second("Crop", (1, 4, 5, 6), "crop_param { axis: 2 offset: 1 offset: 3 }"),
    "normalize": of(
        "Normalize", "norm_param { across_spatial: false channel_shared: false }", (4,)
    ),
    "normalize all": of("Normalize", "", (1,)),
    "roi pooling": with_second(
        "ROIPooling", REGIONS, "roi_pooling_param { pooled_h: 3 pooled_w: 2 spatial_scale: 0.5 }"
    ),
    "psroi pooling": with_second(
        "PSROIPooling",
        REGIONS,
        "psroi_pooling_param { spatial_scale: 0.5 output_dim: 1 group_size: 2 }",
    ),
    "in place": lambda net, x: net.Dropout(
        net.ReLU(net.conv(x, 4, 3), in_place=True), in_place=True
    ),
    **{
        kind: of(kind)
        for kind in ["AbsVal", "BNLL", "ELU", "ReLU", "ReLU6", "Sigmoid", "Softmax", "TanH"]
    },
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_as_opencv_runs_it(tmp_path, name):
    net = Net()
    LAYERS[name](net, net.input(SHAPE))
    model = net.save(tmp_path)
    found, expected = run_on(model, net.feeds, tmp_path), opencv(model, net.feeds, tmp_path)
    assert_close(found[: len(expected)], expected)


def planes(x):
    return x.reshape(*x.shape[:2], -1)


def by_onnx(build):
    def run(x, folder):
        g = Graph()
        y = build(g, g.input(*x.shape))
        return oracle(g.save(folder, y), {"x0": x})[0]

    return run


def unpooled(g, x):
    values, places = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], outputs=2)
    return g.MaxUnpool(g.Tanh(values), places, kernel_shape=[2, 2], strides=[2, 2])


def pyramid(x, _):
    quarters = x.reshape(1, 4, 2, 4, 2, 5).max(axis=(3, 5))
    return np.hstack([x.max(axis=(2, 3)), quarters.reshape(1, -1)])


OTHERS = {
    "log": (
        of("Log", "log_param { base: 10 scale: 2 shift: 9 }"),
        lambda x, _: np.log10(2 * x + 9),
    ),
    "bias": (of("Bias", "", POSITIVE), lambda x, _: x + POSITIVE[:, None, None]),
    "even slice": (
        lambda net, x: net.Eltwise(net.Slice(x, tops=2)),
        lambda x, _: x[:, :2] + x[:, 2:],
    ),
    "partial permute": (
        of("Permute", "permute_param { order: 2 }"),
        lambda x, _: x.transpose(2, 0, 1, 3),
    ),
    "axpy": (
        lambda net, x: net.Axpy([pool("pool: AVE global_pooling: true")(net, x), x, x]),
        lambda x, _: x.mean(axis=(2, 3), keepdims=True) * x + x,
    ),
    "threshold": (of("Threshold", "threshold_param { threshold: 0.2 }"), lambda x, _: x > 0.2),
    "crelu": (of("CReLU"), lambda x, _: np.maximum(np.hstack([x, -x]), 0)),
    "rrelu": (
        of("RReLU", "relu_param { negative_slope: 0.2 }"),
        lambda x, _: np.maximum(x, 0.2 * x),
    ),
    "argmax": (
        of("ArgMax", "argmax_param { axis: 1 }"),
        lambda x, _: x.argmax(axis=1, keepdims=True),
    ),
    "best with values": (
        of("ArgMax", "argmax_param { out_max_val: true }"),
        lambda x, _: np.reshape([x.argmax(), x.max()], (1, 2, 1, 1)),
    ),
    "reduction": (
        of("Reduction", "reduction_param { operation: SUMSQ axis: 2 coeff: 2 }"),
        lambda x, _: 2 * (planes(x) ** 2).sum(axis=2),
    ),
    "tile": (of("Tile", "tile_param { axis: 2 tiles: 2 }"), lambda x, _: np.tile(x, (1, 1, 2, 1))),
    "spp": (of("SPP", "spp_param { pyramid_height: 2 }"), pyramid),
    "shuffle": (
        of("ShuffleChannel", "shuffle_channel_param { group: 2 }"),
        lambda x, _: x[:, [0, 2, 1, 3]],
    ),
    "upsample": (
        of("Upsample", "upsample_param { scale: 2 }"),
        lambda x, _: x.repeat(2, 2).repeat(2, 3),
    ),
    "unpool": (
        lambda net, x: net.Upsample(unpool(net, x), "upsample_param { scale: 2 }"),
        by_onnx(unpooled),
    ),
    "pass through": (
        of("PassThrough", "pass_through_param { block_height: 2 block_width: 2 num_output: 16 }"),
        by_onnx(lambda g, x: g.SpaceToDepth(x, blocksize=2)),
    ),
    "interp": (
        of("Interp", "interp_param { zoom_factor: 2 }"),
        by_onnx(
            lambda g, x: g.Resize(
                x,
                "",
                "",
                [1, 4, 15, 19],
                mode="linear",
                coordinate_transformation_mode="align_corners",
            )
        ),
    ),
    "matmul": (
        lambda net, x: net.MatMul(
            [
                net.Reshape(x, f"reshape_param {{ shape {{ dim: {rows} dim: -1 }} }}")
                for rows in (4, 80)
            ]
        ),
        lambda x, _: x.reshape(4, 80) @ x.reshape(80, 4),
    ),
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_layer_that_opencv_lacks(tmp_path, name):
    net, (build, expected) = Net(), OTHERS[name]
    build(net, net.input((1, 4, 8, 10)))
    assert_close(
        run_on(net.save(tmp_path), net.feeds, tmp_path), [expected(net.feeds["x0"], tmp_path)]
    )


def test_an_lstm_starts_anew_where_its_second_bottom_is_zero(tmp_path):
    net = Net()
    bottoms = [net.input((6, 1, 5)), net.input(np.float32([[0], [1], [1], [0], [1], [1]]))]
    net.LSTM(bottoms, "recurrent_param { num_output: 3 }", (12, 5), (12,), (12, 3))
    # From Caffe's order of gates to ONNX's.
    w, b, r = (
        np.concatenate([np.split(one, 4)[i] for i in (0, 2, 1, 3)])[None] for one in net.blobs[0]
    )
    g = Graph()
    model = g.save(tmp_path, g.LSTM(g.input(3, 1, 5), w, r, np.hstack([b, 0 * b]), hidden_size=3))
    halves = [oracle(model, {"x0": half})[0][:, 0] for half in np.split(net.feeds["x0"], 2)]
    assert_close(run_on(net.save(tmp_path), net.feeds, tmp_path), [np.concatenate(halves)])


def test_the_old_format(tmp_path):
    net = Net(old=True)
    x = net.RELU(net.conv(net.input(SHAPE), 4, 6, 3), in_place=True)
    x = net.POOLING(x, "pooling_param { pool: MAX kernel_size: 2 stride: 2 } blobs_lr: 1")
    net.SOFTMAX(net.INNER_PRODUCT(x, "inner_product_param { num_output: 5 }", (5, 96), (5,)))
    model = net.save(tmp_path)
    assert_close(run_on(model, net.feeds, tmp_path), opencv(model, net.feeds, tmp_path))


def ssd(folder, clip):
    net = Net()
    image = x = net.input((1, 3, 64, 64))
    parts, channels = [], 3
    for size in (16, 32):
        x = net.TanH(net.conv(x, channels, 8, 3, f"stride: {8 if channels == 3 else 2} pad: 1"))
        channels = 8
        flat = [
            net.Flatten(
                net.Permute(
                    net.conv(x, 8, 4 * each),
                    "permute_param { order: 0 order: 2 order: 3 order: 1 }",
                )
            )
            for each in (4, 3)
        ]
        variances = "variance: 0.1 variance: 0.1 variance: 0.2 variance: 0.2"
        text = f"min_size: {size} max_size: {2 * size} aspect_ratio: 2 clip: {clip} {variances}"
        parts.append([*flat, net.PriorBox([x, image], f"prior_box_param {{ {text} }}")])
    boxes, logits, priors = zip(*parts, strict=True)
    scores = net.Reshape(net.Concat(logits), "reshape_param { shape { dim: 0 dim: -1 dim: 3 } }")
    scores = net.Flatten(net.Softmax(scores, "softmax_param { axis: 2 }"))
    text = "num_classes: 3 code_type: CENTER_SIZE keep_top_k: 40 confidence_threshold: 0.7"
    text += " share_location: true background_label_id: 0"
    net.DetectionOutput(
        [net.Concat(boxes), scores, net.Concat(priors, "concat_param { axis: 2 }")],
        f"detection_output_param {{ {text} nms_param {{ nms_threshold: 0.4 top_k: 100 }} }}",
    )
    return net.save(folder), net.feeds


@pytest.mark.parametrize("clip", ["false", "true"])
def test_ssd(tmp_path, clip):
    model, feeds = ssd(tmp_path, clip)
    rows = opencv(model, feeds, tmp_path)[0][0, 0]
    rows = rows[np.argsort(-rows[:, 2])][: np.count_nonzero(rows[:, 2])]
    assert len(rows) > 10
    assert_close([run_on(model, feeds, tmp_path)[0][0, 0, : len(rows)]], [rows])
    (result,) = edgewise("run", model, *input_flags(feeds, tmp_path))["results"]
    found = [
        [0, one["class"] + 1, one["score"], *np.divide(one["box"], 64)]
        for one in result["detections"]
    ]
    assert_close([np.array(found)], [rows], 1e-3)
    edgewise("convert", model, "--calib", tmp_path / "input_0.npy", "-o", tmp_path / "int8")


@pytest.fixture
def small(tmp_path):
    net = Net()
    net.ReLU(net.conv(net.input(SHAPE), 4, 3), in_place=True)
    return net.save(tmp_path)


def test_weights_are_found_or_named(small, tmp_path):
    expected = edgewise("inspect", small)["outputs"]
    weights = small.with_suffix(".caffemodel").rename(tmp_path / "iter_100.caffemodel")
    assert edgewise("inspect", small)["outputs"] == expected
    shutil.copy(weights, tmp_path / "iter_200.caffemodel")
    assert "--weights" in refusal("inspect", small)["help"]
    edgewise("parse", small, "--weights", weights, "-o", tmp_path / "m.ewa")
    weights.unlink()
    assert edgewise("verify", tmp_path / "m.ewa")["passed"]
    assert ".prototxt" in refusal("inspect", tmp_path / "iter_200.caffemodel")["help"]


def test_verify_asks_opencv(small):
    answer = edgewise("verify", small, EDGEWISE_PYTHON=sys.executable, **OPENCV_4)
    assert answer["rungs"][0]["against"] == "opencv"


def test_any_input_shape_can_be_set(small):
    answer = edgewise("inspect", small, "--tensor-shapes", "x0=[2,4,20,30]")
    assert answer["outputs"][0]["shape"] == [2, 3, 20, 30]


@pytest.mark.parametrize(("start", "newline"), [("\ufeff", "\r\n"), ("# a net\n", "\r")])
def test_text_as_editors_save_it(small, start, newline):
    expected = edgewise("inspect", small)["outputs"]
    small.write_bytes((start + small.read_text()).replace("\n", newline).encode())
    assert edgewise("inspect", small)["outputs"] == expected


@pytest.mark.parametrize(
    ("old", "new", "code", "cause"),
    [
        ("num_output: 3", "num_output: 5", "invalid-node", "12 weights"),
        ("num_output: 3", "num_output 3", "file-damaged", "line 3"),
        ("kernel_size", "kernal_size", "file-damaged", "kernal_size"),
        ('name: "l0"', 'name: "renamed"', "invalid-node", "0 blobs"),
        ('"ReLU"', '"Python"', "unsupported-operator", "Python"),
        ('"ReLU"', '"SoftmaxWithLoss"', "invalid-model", "training"),
        ('bottom: "x0"', 'bottom: "y"', "invalid-node", "`y`"),
    ],
)
def test_a_wrong_description(small, old, new, code, cause):
    small.write_text(small.read_text().replace(old, new))
    error = refusal("inspect", small)
    assert error["code"] == code
    assert cause in error["message"]


def test_damaged_weights(small):
    weights = small.with_suffix(".caffemodel")
    whole = weights.read_bytes()
    for length in range(1, 60, 7):
        weights.write_bytes(whole[:length])
        assert errors("inspect", small)[0]["code"] == "file-damaged"
    weights.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "LFS" in execute("inspect", small).stderr


@pytest.mark.parametrize("name", ["mtcnn_det1", "mtcnn_det2", "ultraface_rfb_320"])
def test_trained_models(corpus, tmp_path, name):
    model = corpus / f"more/caffe/{name}.prototxt"
    (port,) = edgewise("inspect", model)["inputs"]
    feeds = {port["name"]: np.float32(np.random.default_rng(0).uniform(-1, 1, port["shape"]))}
    found, expected = run_on(model, feeds, tmp_path), opencv(model, feeds, tmp_path)
    assert_close(found, expected)
    config = tmp_path / "config.yaml"
    config.write_text(
        f"model_parameters:\n  prototxt: {model}\n"
        f"  caffe_model: {model.with_suffix('.caffemodel')}\n"
        "  march: bayes-e\ninput_parameters:\n  input_type_rt: rgb\n  input_type_train: rgb\n"
        "  input_layout_train: NCHW\n  input_layout_rt: NHWC\n  norm_type: data_mean_and_scale\n"
        "  mean_value: 127.5\n  scale_value: 0.0078125\n"
    )
    calibration = ("--calib", corpus / "coco/calibration", "--effort", "fast")
    answer = edgewise("convert", "--config", config, *calibration, "-o", tmp_path / "x5")
    assert "config-unused" not in codes(answer)
    assert answer["snr_db"] > 15
