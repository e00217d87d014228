"""The optional steps of quantization, and the ways to choose ranges."""

import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import (
    assert_close,
    assert_compiled_equals_emulator,
    codes,
    edgewise,
    oracle,
    refusal,
    run_on,
    snr_db,
)
from quantized import Converted, kept, transformer, unequal_channels


def test_equalization_saves_unequal_channels_and_changes_no_float_result(tmp_path):
    plain = Converted(
        tmp_path / "a", unequal_channels, "--effort", "fast", "--skip", "equalization"
    )
    equal = Converted(tmp_path / "b", unequal_channels, "--effort", "fast")
    assert kept(equal.answer) == ["equalization"]
    assert plain.snr_db() < 15
    assert equal.snr_db() > 28
    assert_close(equal.run("--stage", "optimized"), equal.expected())


def half_small(g):
    sizes = np.where(np.arange(16) % 2, 1, 0.02).reshape(-1, 1, 1)
    x = g.Relu(g.Conv(g.input(1, 3, 8, 8), g.noise(16, 3, 1, 1) * sizes[..., None]))
    return g.Conv(x, g.noise(4, 16, 1, 1) / sizes)


def test_equalization_is_tried_when_only_some_channels_are_small(tmp_path):
    assert Converted(tmp_path, half_small, "--effort", "fast").snr_db() > 30


def test_a_row_without_a_softmax_is_judged_whole(tmp_path):
    def regression(g):
        sizes = np.where(np.arange(16) < 8, 1, 0.004).reshape(-1, 1, 1)
        x = g.Relu(g.Conv(g.input(1, 3, 8, 8), g.noise(16, 3, 8, 8) * sizes[..., None]))
        # The ten highest outputs read only the large channels, and the others only the small.
        reads = (np.arange(20) < 10).reshape(-1, 1, 1, 1) == (sizes == 1)
        offsets = np.where(np.arange(20) < 10, 100, -100).astype(np.float32)
        weights = g.noise(20, 16, 1, 1) * reads / sizes
        return g.Flatten(g.Conv(x, weights, offsets))

    model = Converted(tmp_path, regression)
    assert snr_db(model.run()[0][:, 10:] + 100, model.expected()[0][:, 10:] + 100) > 25


def test_entropy_ranges_survive_the_spike_at_a_clips_bound(tmp_path):
    def clipped(g):
        x = g.Conv(g.input(1, 3, 16, 16), g.noise(16, 3, 1, 1, scale=3))
        return g.conv(g.Clip(x, 0.0, 6.0), 16, 4)

    assert Converted(tmp_path, clipped, "--ranges", "kl", "--effort", "fast").snr_db() > 30


def test_sixteen_bits_everywhere_count_as_quantized(tmp_path):
    answer = Converted(tmp_path, half_small, "--activation-bits", 16).answer
    assert codes(answer) == ["head-not-recognised"]


def test_cross_layer_equalization_serves_one_scale_for_a_layer(tmp_path):
    flags = ("--target", "hailo8", "--effort", "fast", "--skip")
    plain = Converted(tmp_path / "a", unequal_channels, *flags, "equalization,cross-layer")
    equal = Converted(tmp_path / "b", unequal_channels, *flags, "equalization")
    assert kept(equal.answer) == ["cross-layer"]
    assert equal.snr_db() > max(25, plain.snr_db() + 10)
    assert_close(equal.run("--stage", "optimized"), equal.expected())


def shuffled(g, x):
    left, right = g.Split(x, [4, 4], axis=1, outputs=2)
    both = g.Reshape(g.Concat(right, g.Relu(left), axis=1), [1, 2, 4, 8, 8])
    return g.Reshape(g.Transpose(both, perm=[0, 2, 1, 3, 4]), [1, 8, 8, 8])


BETWEEN = {
    "shuffle": shuffled,
    "residual": lambda g, x: g.Add(x, g.conv(g.Relu(x), 8, 8)),
    "gate": lambda g, x: g.Mul(x, g.Sigmoid(g.conv(g.GlobalAveragePool(x), 8, 8))),
    "pool and pad": lambda g, x: g.Pad(
        g.MaxPool(x, kernel_shape=[2, 2]), [0, 1, 1, 0, 0, -1, 0, 1]
    ),
    "prelu": lambda g, x: g.PRelu(x, g.noise(8, 1, 1)),
    "mixed with a fixed part": lambda g, x: g.Concat(
        g.Slice(x, [0], [5], [1]), g.Tanh(g.Slice(x, [5], [8], [1])), axis=1
    ),
    "channels and rows swapped": lambda g, x: g.Transpose(x, perm=[0, 2, 1, 3]),
    "square": lambda g, x: g.Mul(x, x),
    "shift": lambda g, x: g.Add(g.Relu(x), 0.5),
    "relu6": lambda g, x: g.Clip(x, 0.0, 6.0),
    "border of ones": lambda g, x: g.Pad(x, [0, 0, 1, 1] * 2, 1.0),
}


@pytest.mark.parametrize("name", BETWEEN)
@pytest.mark.parametrize("target", ["cpu", "hailo8"])
def test_equalization_is_exact_whatever_lies_between_two_layers(tmp_path, name, target):
    def network(g):
        # The first part makes equalization worth keeping, so that the second is scaled with it.
        x = BETWEEN[name](g, g.conv(unequal_channels(g, 8), 8, 8))
        return g.conv(x, 8, 4, 3)

    model = Converted(tmp_path, network, "--effort", "fast", "--target", target)
    assert kept(model.answer)
    assert_close(model.run("--stage", "optimized"), model.expected(), 2e-3)


def test_a_rescaled_tensor_is_not_dumped_under_the_sources_name(tmp_path):
    model = Converted(tmp_path, unequal_channels, "--effort", "fast")
    model.run("--stage", "optimized", "--dump-layers", tmp_path / "layers")
    assert len(list((tmp_path / "layers").glob("*equalized*"))) == 4


def test_smoothing_moves_a_norms_outliers_into_the_weights(tmp_path):
    def network(g):
        return transformer(g, outlier=60)

    plain = Converted(tmp_path / "a", network, "--effort", "fast", "--skip", "smoothing")
    smooth = Converted(tmp_path / "b", network, "--effort", "fast")
    assert "smoothing" in kept(smooth.answer)
    assert smooth.snr_db() > plain.snr_db() + 6
    assert_close(smooth.run("--stage", "optimized"), smooth.expected())


@pytest.mark.parametrize("activation", ["LeakyRelu", "HardSwish"])
def test_a_fused_activation_reads_the_unrounded_sums(tmp_path, activation):
    def network(g):
        x = g.input(1, 3, 20, 23)
        for channels in 3, 13, 13:
            x = getattr(g, activation)(g.conv(g.Mul(x, 3.0), channels, 13, 3))
        return g.conv(x, 13, 4)

    plain = Converted(tmp_path / "a", network, "--effort", "fast", "--skip", "fusion")
    fused = Converted(tmp_path / "b", network, "--effort", "fast")
    for model, expected in (plain, "DequantizeLinear"), (fused, "Conv"):
        nodes = model.qdq().graph.node
        producers = {node.output[0]: node.op_type for node in nodes}
        assert {producers[n.input[0]] for n in nodes if n.op_type == activation} == {expected}
    assert fused.snr_db() > plain.snr_db()
    assert fused.answer["int8_mac_share"] == 1
    assert_compiled_equals_emulator(fused.folder, fused.feeds, tmp_path)

    # TFLite's integer layers give only integers.
    file = tmp_path / "model.tflite"
    edgewise("export", fused.source, *fused.calibration, "--format", "tflite", "-o", file)
    assert edgewise("convert", file, "-o", tmp_path / "c")["int8_mac_share"] > 0.9


def correlated(g):
    """Few sources behind many channels, and inputs whose mean is far from zero."""
    x = g.Relu(g.Add(g.conv(g.input(1, 3, 12, 12), 3, 32), 2.0))
    return g.conv(g.Relu(g.conv(x, 32, 32, 3)), 32, 8)


def test_each_way_of_fitting_adds_to_the_one_before(tmp_path):
    flags = ("--weight-bits", 4, "--skip", "equalization,promotion")
    found = [
        Converted(tmp_path / str(index), correlated, *flags, *skipped).snr_db()
        for index, skipped in enumerate([["bias-correction"], ["error-feedback"], ["refit"], []])
    ]
    assert np.all(np.diff(found) > 0.5), found


def test_the_result_depends_on_neither_threads_nor_kernels(tmp_path):
    files = []
    for threads, environment in (1, {"EDGEWISE_ISA": "portable"}), (3, {}):
        folder = tmp_path / str(threads)
        Converted(folder, correlated, "--threads", threads, "--effort", "max", **environment)
        files.append((folder / "model.ewm").read_bytes())
    assert files[0] == files[1]


def pair_sums(model):
    arrays = map(onnx.numpy_helper.to_array, model.qdq().graph.initializer)
    weights = [w.astype(int) for w in arrays if w.ndim == 4 and w.shape[1] % 2 == 0]
    return [np.abs(w[:, ::2] + w[:, 1::2]).max() for w in weights]


def test_weights_are_pair_safe_where_that_costs_nothing(tmp_path):
    plain = Converted(tmp_path / "a", correlated, "--skip", "pair-safe")
    safe = Converted(tmp_path / "b", correlated)
    assert min(pair_sums(plain)) > 128 >= min(pair_sums(safe))
    losses = []
    for sample in Graph().noise(16, 1, 3, 12, 12):  # One alone varies by as much as is allowed.
        plain.feeds = safe.feeds = {"x0": sample}
        losses.append(plain.snr_db() - safe.snr_db())
    assert np.mean(losses) < 0.5
    assert_compiled_equals_emulator(safe.folder, safe.feeds, tmp_path)


def test_a_quarter_of_the_samples_is_held_out(tmp_path):
    for count, held in (7, 0), (8, 2), (100, 16):
        answer = Converted(tmp_path / str(count), correlated, samples=count).answer
        assert (answer["calibration_samples"], answer["held_out_samples"]) == (count, held)
        assert all(step["kept"] == (step["gain_db"] > 0) for step in answer["steps"])


def input_range(folder, values, *flags):
    g = Graph()
    model = g.save(folder, g.conv(g.input(1, 4, 100, 100), 4, 2))
    np.save(folder / "x.npy", values.astype(np.float32).reshape(-1, 4, 100, 100))
    flags = ("--calib", folder / "x.npy", "--effort", "fast", *flags)
    edgewise("export", model, "--format", "qdq", *flags, "-o", folder / "q.onnx")
    graph = onnx.load(folder / "q.onnx").graph
    constants = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
    (node,) = (node for node in graph.node if node.op_type == "QuantizeLinear")
    scale, zero = (float(constants[name]) for name in node.input[1:])
    return np.array([-zero, 255 - zero]) * scale


def test_ranges_by_name(tmp_path):
    values = np.random.default_rng(0).laplace(size=320_000)
    values[0] = 40
    full = input_range(tmp_path, values, "--ranges", "max")
    assert full == pytest.approx([values.min(), 40], abs=0.11)
    limit = np.percentile(np.abs(values), 99)
    assert input_range(tmp_path, values, "--percentile", 99) == pytest.approx(
        [-limit, limit], abs=0.05
    )
    low, high = input_range(tmp_path, values, "--ranges", "kl")
    assert np.percentile(np.abs(values), 99.9) < high < 20
    assert low < -6

    def error(low, high):
        step = (high - low) / 255
        return np.mean((np.rint(values / step).clip(low / step, high / step) * step - values) ** 2)

    assert error(*input_range(tmp_path, values)) <= min(error(*full), error(low, high))


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--skip", "equalisation"), "equalization"),
        (("--effort", "best"), "default"),
        (("--ranges", "kl", "--percentile", 99), "--percentile"),
        (("--percentile", 0.9999), "50 to 100"),
        (("--weight-bits", 6), "8 or 4"),
        (("--precision", "n0"), "NAME=KIND"),
        (("--max-loss", 1), "--labels"),
    ],
)
def test_flags_that_are_wrong(tmp_path, flags, named):
    error = refusal("convert", tmp_path / "missing.onnx", *flags, "-o", tmp_path / "out")
    assert named in error["message"] + error["help"]


def test_the_unequal_depthwise_case(corpus, tmp_path):
    case = corpus / "cases/depthwise_unequal_ranges"
    model, calibration = case / "model.onnx", ("--calib", case / "calibration_0.npy")
    answer = edgewise("convert", model, *calibration, "-o", tmp_path)
    feeds = {answer["inputs"][0]["name"]: np.load(case / "input_0.npy")}
    (found,) = run_on(tmp_path / "model.ewm", feeds, tmp_path)
    print(figure := snr_db(found, oracle(model, feeds)[0]))
    assert figure >= 27
    assert answer["int8_mac_share"] == 1
