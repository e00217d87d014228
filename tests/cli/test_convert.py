"""From a model to int8 results, as a user goes."""

import json
import zipfile

import cv2
import numpy as np
import pytest
from graphs import Graph
from harness import (
    DEMO,
    DEMO_RECIPE,
    assert_close,
    assert_compiled_equals_emulator,
    codes,
    edgewise,
    execute,
    input_flags,
    oracle,
    refusal,
    run_on,
    snr_db,
)


@pytest.mark.parametrize("stage", ["source", "parsed", "optimized", "quantized", "compiled"])
def test_every_stage_finds_the_figures_that_were_drawn(demo, stage):
    (result,) = edgewise("run", demo / "model.ewa", DEMO / "scene.jpg", "--stage", stage)["results"]
    drawn = json.loads((DEMO / "scene.json").read_text())
    found = [
        {"label": d["label"], "box": pytest.approx(d["box"], abs=9)} for d in result["detections"]
    ]
    assert len(found) == len(drawn)
    assert all(figure in found for figure in drawn)


def test_boxes_are_printed_and_drawn(demo, tmp_path):
    process = execute("run", demo / "model.ewm", DEMO / "scene.jpg", "-o", tmp_path)
    assert "7 detections" in process.stdout
    assert "triangle" in process.stdout
    changed = (cv2.imread(tmp_path / "scene.annotated.png") != cv2.imread(DEMO / "scene.jpg")).any(
        2
    )
    assert changed.mean() < 0.1
    for found in edgewise("run", demo / "model.ewm", DEMO / "scene.jpg")["results"][0][
        "detections"
    ]:
        left, _, right, bottom = map(round, found["box"])
        assert changed[bottom, left:right].all()


def test_decoding_flags(demo):
    def count(*flags):
        answer = edgewise("run", demo / "model.ewm", DEMO / "scene.jpg", *flags)
        return len(answer["results"][0]["detections"])

    assert count("--max-detections", 2) == 2
    assert count("--score-threshold", 1) == 0
    assert count("--iou-threshold", 1) > count() == 7


def test_the_separate_verbs_give_the_same_bytes_on_any_machine(demo, tmp_path):
    other = {"TZ": "Asia/Tokyo", "LC_ALL": "C", "EDGEWISE_ISA": "portable"}
    flags = (*DEMO_RECIPE, "--class-names", DEMO / "classes.txt")
    edgewise("parse", DEMO / "shapes.onnx", *flags, "-o", tmp_path / "float.ewa")
    flags = ("--calib", DEMO / "calibration", "--threads", 3)
    answer = edgewise(
        "optimize", tmp_path / "float.ewa", *flags, "-o", tmp_path / "model.ewa", **other
    )
    edgewise("compile", tmp_path / "model.ewa", "-o", tmp_path / "model.ewm")
    assert answer["int8_mac_share"] > 0.99
    for name in ("model.ewa", "model.ewm"):
        assert (tmp_path / name).read_bytes() == (demo / name).read_bytes()


def test_an_archive_is_a_zip_file_that_keeps_the_source(demo):
    with zipfile.ZipFile(demo / "model.ewa") as archive:
        assert archive.testzip() is None
        assert archive.read("source/model.onnx") == (DEMO / "shapes.onnx").read_bytes()
        assert json.loads(archive.read("edgewise.json"))["stages"] == [
            "parsed",
            "optimized",
            "quantized",
        ]


def test_a_float_archive_compiles(tmp_path):
    edgewise("parse", DEMO / "shapes.onnx", "-o", tmp_path / "float.ewa")
    edgewise("compile", tmp_path / "float.ewa", "-o", tmp_path / "float.ewm")
    feeds = {"picture": Graph().noise(1, 3, 192, 192)}
    assert_close(
        run_on(tmp_path / "float.ewm", feeds, tmp_path), oracle(DEMO / "shapes.onnx", feeds), 1e-3
    )


def mobile_block(g):
    x = g.HardSwish(g.conv(g.input(1, 3, 16, 16), 3, 12, 3))
    y = g.Clip(g.conv(x, 12, 12, 3, group=12), 0.0, 6.0)
    gate = g.HardSigmoid(g.conv(g.GlobalAveragePool(y), 12, 12))
    return g.conv(g.Add(x, g.Mul(y, gate)), 12, 5)


def decoder(g):
    x = g.LeakyRelu(g.conv(g.input(1, 3, 16, 16), 3, 8, 3))
    low = g.PRelu(g.conv(g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]), 8, 8), g.noise(8, 1, 1))
    up = g.Relu(g.ConvTranspose(low, g.noise(8, 4, 4, 4, scale=0.2), strides=[2, 2], pads=[1] * 4))
    joined = g.Concat(x, up, g.Resize(low, "", [1.0, 1, 2, 2], mode="linear"), axis=1)
    return g.conv(g.Pad(joined, [0, 0, 1, 1] * 2, mode="reflect"), 20, 3, 3)


def attention(g):
    def dense(x):
        return g.Add(g.MatMul(x, g.noise(16, 16, scale=0.25)), g.noise(16))

    x = g.input(1, 10, 16)
    y = g.LayerNormalization(x, np.ones(16), np.zeros(16))
    weights = g.Softmax(g.Mul(g.MatMul(dense(y), g.Transpose(dense(y), perm=[0, 2, 1])), 0.25))
    return dense(g.Add(x, g.MatMul(weights, dense(y))))


def correlation(g):
    a, b = (g.Relu(g.conv(g.input(1, 3, 8, 8), 3, 6)) for _ in range(2))
    return g.conv(g.MatMul(a, b), 6, 4)


def one_tensor_read_twice(g):
    x = g.input(1, 8, 8, 3)
    return g.Add(*(g.conv(g.Transpose(x, perm=[0, 3, 1, 2]), 3, 4) for _ in range(2)))


def pool_padded_with_minus_infinity(g):
    x = g.Pad(g.Relu(g.conv(g.input(1, 3, 8, 8), 3, 6)), [0, 0, 1, 1] * 2, -np.inf)
    return g.conv(g.MaxPool(x, kernel_shape=[3, 3]), 6, 4)


@pytest.mark.parametrize(
    "network",
    [
        mobile_block,
        decoder,
        attention,
        correlation,
        one_tensor_read_twice,
        pool_padded_with_minus_infinity,
    ],
)
def test_int8_stays_near_onnx_runtimes_float(tmp_path, network):
    g = Graph()
    model = g.save(tmp_path, network(g))
    stacks = {name: g.noise(64, *array.shape[1:]) for name, array in g.feeds.items()}
    answer = edgewise(
        "convert", model, "--calib", *input_flags(stacks, tmp_path), "-o", tmp_path / "c"
    )
    assert answer["int8_mac_share"] > (0.7 if network is attention else 0.999)
    (found,) = run_on(tmp_path / "c/model.ewm", g.feeds, tmp_path)
    assert 25 < snr_db(found, oracle(model, g.feeds)[0]) < 60
    assert_compiled_equals_emulator(tmp_path / "c", g.feeds, tmp_path)


def test_a_ruinous_quantization_is_not_silent(tmp_path):
    g = Graph()
    gains = np.float32([1000, 1, 1, 1])
    x = g.Conv(g.input(1, 4, 8, 8), np.diag(gains)[..., None, None])
    model = g.save(tmp_path, g.Conv(x, np.diag(1 / gains)[..., None, None]))
    command = ("convert", model, "--calib", *input_flags(g.feeds, tmp_path), "-o", tmp_path / "c")
    assert codes(edgewise(*command)) == ["few-samples"]
    ruined = edgewise(*command, "--skip", "equalization", "--skip", "promotion")
    assert codes(ruined) == ["few-samples", "quantization-loss"]


def test_calibration_data_with_nan_is_refused(tmp_path):
    g = Graph()
    model = g.save(tmp_path, mobile_block(g))
    stack = g.noise(9, 3, 16, 16)
    stack[4, 1, 2, 3] = np.nan
    error = refusal(
        "convert", model, "--calib", *input_flags({"x0": stack}, tmp_path), "-o", tmp_path / "c"
    )
    assert error["code"] == "not-finite"
    assert "input_0.npy[4]" in error["message"]


def test_dumped_layers_have_the_source_shapes(tmp_path):
    g = Graph()
    inner = g.conv(g.input(1, 3, 5, 6), 3, 4)
    last = g.conv(g.Tanh(inner), 4, 2)
    expected = oracle(g.save(tmp_path, inner), g.feeds)
    run_on(g.save(tmp_path, last), g.feeds, tmp_path, "--dump-layers", tmp_path / "layers")
    (path,) = (tmp_path / "layers").glob(f"*_{inner}.npy")
    assert_close([np.load(path)], expected)


def test_names_stay_text(tmp_path):
    g = Graph()
    y = g.conv(g.input(1, 3, 5, 6), 3, 4)
    y = g.nodes[-1].output[0] = "../<script>\x1b[2J"
    model, inputs = g.save(tmp_path, y), input_flags(g.feeds, tmp_path)
    process = execute("convert", model, "--calib", *inputs, "-o", tmp_path / "c")
    assert "../<script>?[2J" in process.stdout
    assert "../\\u003cscript>" in (tmp_path / "c/report.html").read_text()
    assert "<script>" not in (tmp_path / "c/report.html").read_text()
    answer = edgewise("run", model, *inputs, "--dump-layers", tmp_path / "layers")
    assert len(answer["files"]) == len(list((tmp_path / "layers").glob("*.npy"))) == 2


def test_inspect_counts_the_cost(tmp_path):
    g = Graph()
    answer = edgewise("inspect", g.save(tmp_path, g.conv(g.input(1, 4, 6, 6), 4, 10, 3, 2, 2)))
    assert answer["macs"] == 10 * 3 * 3 * 2 * 9
    assert answer["bytes"]["inputs"] == 4 * 6 * 6 * 4
    assert answer["bytes"]["outputs"] == 10 * 3 * 3 * 4


def test_bench_reports_what_it_ran(demo):
    flags = ("--runs", 3, "--threads", 2, "--profile")
    answer = edgewise("bench", demo / "model.ewm", *flags, EDGEWISE_ISA="portable")
    assert (answer["runs"], answer["threads"], answer["isa"]) == (3, 2, "portable")
    for key in ("latency_ms", "decoded_latency_ms"):
        assert 0 < answer[key]["median"] <= answer[key]["p90"]
    assert (
        sum(layer["macs"] for layer in answer["layers"])
        == edgewise("inspect", demo / "model.ewm")["macs"]
    )


def test_bench_gives_each_layer_its_kernel_and_its_share_of_the_peak(demo):
    answer = edgewise("bench", demo / "model.ewm", "--runs", 1, "--threads", 1, "--profile")
    products = [layer for layer in answer["layers"] if layer["macs"]]
    assert products
    for layer in products:
        assert layer["kernel"].split()[0] in {"direct", "depthwise", "winograd"}
        rate = layer["macs"] / layer["median_ms"] / 1e6
        peak = answer["peak_gmacs"]["float" if layer["kernel"].endswith("float") else "int8"]
        assert layer["peak_share"] == pytest.approx(rate / peak, rel=0.02)
    assert 0 < answer["arena_bytes"] <= 1.1 * answer["live_bytes"]


def test_a_relu_that_saturation_performs_is_dumped_under_its_own_name(tmp_path):
    g = Graph()
    before = g.conv(g.input(1, 3, 5, 6), 3, 4)
    after = g.Relu(before)
    model = g.save(tmp_path, g.conv(after, 4, 2))
    edgewise("convert", model, "--calib", *input_flags(g.feeds, tmp_path), "-o", tmp_path / "c")
    run_on(tmp_path / "c/model.ewm", g.feeds, tmp_path, "--dump-layers", tmp_path / "layers")
    dumped = {path.stem.split("_", 1)[1] for path in (tmp_path / "layers").iterdir()}
    assert after in dumped
    assert before not in dumped


def test_a_channels_last_picture_input_keeps_every_level(tmp_path):
    g = Graph()
    y = g.Conv(g.Transpose(g.input(1, 144, 192, 3), perm=[0, 3, 1, 2]), np.eye(3)[..., None, None])
    edgewise(
        "convert",
        g.save(tmp_path, y),
        "--calib",
        DEMO / "calibration",
        "--std",
        255,
        "-o",
        tmp_path / "c",
    )
    levels = (np.arange(144 * 192 * 3) % 256 / 255).astype(np.float32).reshape(1, 144, 192, 3)
    assert_close(
        run_on(tmp_path / "c/model.ewm", {"x0": levels}, tmp_path),
        [levels.transpose(0, 3, 1, 2)],
        1e-6,
    )


def test_new_normalization_needs_new_calibration(demo, tmp_path):
    def severities(*arguments):
        answer = json.loads(execute(*arguments, "--mean=127.5", "--std=127.5", "--json").stdout)
        return [d["severity"] for d in answer["diagnostics"] if d["code"] == "recipe-replaced"]

    archive, output = demo / "model.ewa", tmp_path / "new"
    assert severities("run", demo / "model.ewm", DEMO / "scene.jpg") == ["note", "error"]
    assert severities("compile", archive, "-o", output) == ["note", "error"]
    assert severities("run", archive, DEMO / "scene.jpg", "--stage", "parsed") == ["note"]
    assert severities("optimize", archive, "--calib", DEMO / "calibration", "-o", output) == [
        "note"
    ]


@pytest.mark.parametrize(
    ("peak", "warnings"), [(1, []), (255, ["input-range"]), (1 / 255, ["input-range"])]
)
def test_an_array_far_from_the_recipes_range_is_pointed_out(demo, tmp_path, peak, warnings):
    np.save(tmp_path / "a.npy", np.linspace(0, peak, 3 * 192 * 192).reshape(1, 3, 192, 192))
    assert codes(edgewise("run", demo / "model.ewm", tmp_path / "a.npy")) == warnings


def test_flags_may_come_in_any_order(demo, tmp_path):
    model, shapes = DEMO / "shapes.onnx", ("--tensor-shapes", "picture=[1,3,192,192]")
    flags = ("--calib", DEMO / "scene.jpg", model, *DEMO_RECIPE, "-o", tmp_path)
    assert edgewise("convert", *flags)["calibration_samples"] == 1
    flags = ("--calib", DEMO / "scene.jpg", DEMO / "calibration", *DEMO_RECIPE, "-o", tmp_path)
    assert edgewise("convert", *shapes, model, *flags)["calibration_samples"] == 17
    assert (
        len(edgewise("--json", "run", demo / "model.ewm", *shapes, DEMO / "scene.jpg")["results"])
        == 1
    )


def test_a_folder_may_hold_links_and_earlier_results(demo, tmp_path):
    (tmp_path / "linked").symlink_to(DEMO / "calibration")
    (tmp_path / "loop").symlink_to(tmp_path)
    np.save(tmp_path / "output_0.npy", np.zeros(3))
    answer = edgewise("run", demo / "model.ewm", tmp_path)
    assert (len(answer["results"]), codes(answer)) == (16, ["files-skipped"])
