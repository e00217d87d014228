"""Rockchip's bundles and limits, without the toolkit: tests/vendors/test_rknn.py has that."""

import json
import subprocess
import sys
from itertools import pairwise

import cv2
import numpy as np
import onnx
import pytest
from bundles import chain_outputs, checked_segments, manifest_of, run_segment
from graphs import Graph
from harness import (
    DEMO,
    DEMO_RECIPE,
    assert_close,
    codes,
    edgewise,
    execute,
    oracle,
    refusal,
    snr_db,
)

RECIPE = ("--color", "bgr", "--mean", "104,117,123", "--std", "50,60,70", "--resize", "stretch")
PICTURES = sorted((DEMO / "calibration").iterdir())


def bundle_of(model, folder, target, *flags):
    edgewise("export", model, "--target", target, *flags, "-o", folder / "bundle")
    return folder / "bundle"


def npu_segments(bundle):
    return [segment for segment in manifest_of(bundle)["segments"] if segment["device"] == "npu"]


def picture_feeds(bundle, path):
    """A stretched picture as the model takes it, and as BGR pixels, each by the input's name."""
    manifest = manifest_of(bundle)
    ((name, recipe),) = manifest["preprocessing"].items()
    (port,) = [port for port in manifest["inputs"] if port["name"] == name]
    last = port["layout"] == "nhwc"
    pixels = cv2.resize(cv2.imread(path), port["shape"][2:0:-1] if last else port["shape"][:1:-1])
    ordered = pixels[None, ..., :: 1 if recipe["color"] == "bgr" else -1]
    reals = np.float32((ordered - np.float32(recipe["mean"])) / recipe["std"])
    return {name: reals if last else reals.transpose(0, 3, 1, 2)}, {name: pixels}


def device_input(port, tensors, pictures):
    if picture := port["picture"]:
        array = pictures[picture["input"]][None, ..., :: 1 if picture["format"] == "bgr" else -1]
    else:
        array = tensors[port["name"]]
        array = array.transpose(0, 2, 3, 1) if port["layout"] == "nhwc" else array
    assert (list(array.shape), array.dtype) == (port["shape"], port["dtype"])
    return array


def follow(bundle, samples, on_chip):
    """Each sample's outputs, as a board would get them. A picture comes only as pixels."""
    manifest = manifest_of(bundle)
    replaced = {file for s in npu_segments(bundle) for file in s["device_io"]["replaces"]}
    known = [{n: x for n, x in feeds.items() if n not in pictures} for feeds, pictures in samples]
    for segment in manifest["segments"]:
        if segment["device"] == "npu":
            batches = [
                [device_input(port, tensors, pictures) for port in segment["device_io"]["inputs"]]
                for tensors, (_, pictures) in zip(known, samples, strict=True)
            ]
            for tensors, outputs in zip(known, on_chip(segment, batches), strict=True):
                tensors.update(zip(segment["outputs"], outputs, strict=True))
        elif segment["file"] not in replaced:
            for tensors in known:
                tensors |= run_segment(bundle, segment, tensors)
    return [[tensors[port["name"]] for port in manifest["outputs"]] for tensors in known]


def normalized(port, array):
    """What the toolkit makes of an array in the file's order of axes."""
    if not port["picture"]:
        return array
    mean, std = (np.float32(port["picture"][key])[:, None, None] for key in ("mean", "std"))
    return (array - mean) / std


def stand_in(bundle):
    def on_chip(segment, batches):
        for arrays in batches:
            feeds = {
                port["name"]: normalized(port, x.transpose(0, 3, 1, 2) if x.ndim == 4 else x)
                for port, x in zip(segment["device_io"]["inputs"], arrays, strict=True)
            }
            yield oracle(bundle / segment["file"], feeds)

    return on_chip


def calibrated(g, folder, *outputs):
    """The model, its bundle, and a sample. The first input takes pictures."""
    folder.mkdir(exist_ok=True)
    model, (first, *others) = g.save(folder, *outputs), g.feeds
    sources = [f"{first}={DEMO / 'calibration'}"]
    for name in others:
        stack = g.noise(len(PICTURES), *g.feeds[name].shape)
        stack[0] = g.feeds[name]
        np.save(folder / f"{name}.npy", stack)
        sources.append(f"{name}={folder / name}.npy")
    bundle = bundle_of(model, folder, "rk3588", "--calib", *sources, *RECIPE)
    feeds, pictures = picture_feeds(bundle, PICTURES[0])
    return model, bundle, (g.feeds | feeds, pictures)


def mixed_inputs(folder):
    g = Graph()
    x = g.Add(g.Relu(g.conv(g.input(1, 3, 16, 24), 3, 8, 3)), g.conv(g.input(1, 5, 16, 24), 5, 8))
    dense = g.Gemm(g.input(1, 7), g.noise(7, 4), g.noise(4))
    signal = g.Conv(g.input(1, 6, 18), g.noise(4, 6, 3))
    return calibrated(g, folder, g.conv(x, 8, 4), g.Relu(dense), g.Relu(signal))


def two_segments(folder):
    """With a channels-last input, as Keras exports it."""
    g = Graph()
    x = g.conv(g.Transpose(g.input(1, 16, 24, 3), perm=[0, 3, 1, 2]), 3, 8, 3)
    return calibrated(g, folder, g.conv(g.Atan(x), 8, 8, 3))


@pytest.mark.parametrize(("make", "count"), [(mixed_inputs, 1), (two_segments, 2)])
def test_device_io_gives_the_models_outputs(tmp_path, make, count):
    model, bundle, sample = make(tmp_path)
    assert len(npu_segments(bundle)) == count
    assert all(file.opset_import[0].version <= 19 for _, file in checked_segments(bundle))
    expected = oracle(model, sample[0])
    assert_close(chain_outputs(bundle, sample[0]), expected)
    assert_close(follow(bundle, [sample], stand_in(bundle))[0], expected)


@pytest.mark.parametrize("make", [mixed_inputs, two_segments])
def test_the_dataset_holds_what_each_segment_sees(tmp_path, make):
    model, bundle, sample = make(tmp_path)
    segment = npu_segments(bundle)[-1]
    lines = (bundle / segment["file"].replace(".onnx", "_dataset.txt")).read_text().splitlines()
    assert len(lines) == len(PICTURES)
    feeds = {}
    for port, file in zip(segment["device_io"]["inputs"], lines[0].split(), strict=True):
        array = np.load(bundle / file)
        assert array.dtype == port["dtype"]
        feeds[port["name"]] = normalized(port, array)
    found = dict(zip(segment["outputs"], oracle(bundle / segment["file"], feeds), strict=True))
    names = [port["name"] for port in manifest_of(bundle)["outputs"]]
    for name, expected in zip(names, oracle(model, sample[0]), strict=True):
        assert snr_db(found[name] + 1e-6, expected) > 35  # Resizing may round a pixel otherwise.


def test_without_calibration_the_script_says_what_to_do(tmp_path):
    flags = ("--target", "rk3568", *DEMO_RECIPE, "-o", tmp_path)
    assert "bundle-incomplete" in codes(edgewise("export", DEMO / "shapes.onnx", *flags))
    assert (manifest_of(tmp_path)["target"], manifest_of(tmp_path)["arch"]) == ("rk3566", "rk3568")
    script = [sys.executable, tmp_path / "compile.py"]
    for more, remedy in (([], "--calib"), (["--float16", "--simulate", tmp_path], "input_0.npy")):
        process = subprocess.run([*script, *more], capture_output=True, text=True)
        assert process.returncode == 1
        assert remedy in process.stderr
        assert "Traceback" not in process.stderr


def resize(g, x, scale, mode):
    return g.Resize(x, "", [1, 1, scale, scale], mode=mode)


def transposed(g, x, kernel, stride):
    return g.ConvTranspose(x, g.noise(8, 8, kernel, kernel, scale=0.1), strides=[stride] * 2)


def average(g, x, counts):
    return g.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=counts)


# For each limit, a node and the values of its setting within and beyond it.
SIDES = {
    "stride": (lambda g, x, stride: g.conv(x, 8, 8, 3, stride), 14, 11),
    "average-divisor": (average, 1, 0),
    "pool-dilation": (lambda g, x, d: g.MaxPool(x, kernel_shape=[2, 2], dilations=[d, d]), 1, 2),
    "conv-transpose-stride": (lambda g, x, stride: transposed(g, x, 4, stride), 4, 3),
    "conv-transpose-kernel": (lambda g, x, kernel: transposed(g, x, kernel, 2), 16, 17),
    "resize-cubic": (lambda g, x, mode: resize(g, x, 2.0, mode), "linear", "cubic"),
    "resize-linear": (lambda g, x, scale: resize(g, x, scale, "linear"), 0.5, 1.5),
    "exponent": (lambda g, x, exponent: g.Pow(x, exponent), 3.0, 4.0),
    "slice-step": (lambda g, x, step: g.Slice(x, [1], [8], [1], [step]), 1, 2),
}


@pytest.mark.parametrize("rule", SIDES)
def test_both_sides_of_a_limit(tmp_path, rule):
    make, within, beyond = SIDES[rule]
    for setting, broken in ((within, []), (beyond, [rule])):
        g = Graph()
        model = g.save(tmp_path, make(g, g.conv(g.input(1, 4, 16, 16), 4, 8, 3), setting))
        flags = ("--target", "rk3588", "--no-cut", "--no-rewrite", "--json")
        (verdict,) = json.loads(execute("check", model, *flags).stdout)["targets"]
        assert [violation["rule"] for violation in verdict["violations"]] == broken
    bundle = bundle_of(model, tmp_path, "rk3588")
    assert_close(chain_outputs(bundle, g.feeds), oracle(model, g.feeds), 1e-3)


def test_only_the_rk3588_runs_a_softmax(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.Softmax(g.conv(g.input(1, 4, 8, 8), 4, 8), axis=1), 8, 8))
    counts = [len(npu_segments(bundle_of(model, tmp_path, chip))) for chip in ("rk3588", "rk3566")]
    assert counts == [1, 2]


def test_a_text_recognizers_sequences_stay_on_the_npu(corpus):
    """RKNN-Toolkit2 2.5.0 builds this file with all but its last reshape on the NPU."""
    model, shape = corpus / "more/ppocrv4_rec.onnx", "x=[1,3,48,320]"
    (found,) = edgewise("check", model, "--tensor-shapes", shape, "--target", "rk3588")["targets"]
    assert found["fits"]
    assert [segment["device"] for segment in found["segments"]].count("npu") == 1


@pytest.mark.parametrize(
    ("rows", "transposed", "fits"), [(1, False, True), (5, True, True), (5, False, False)]
)
def test_a_map_of_35_pixels_becomes_a_sequence(tmp_path, rows, transposed, fits):
    g = Graph()
    x = g.Reshape(g.conv(g.input(1, 8, rows, 35 // rows), 8, 24), [1, 24, 35])
    x = g.Transpose(x, perm=[0, 2, 1]) if transposed else x
    model = g.save(tmp_path, g.MatMul(x, g.noise(24 if transposed else 35, 16)))
    process = execute("check", model, "--target", "rk3588", "--no-cut")
    assert process.returncode == (0 if fits else 1)
    assert ("100.0%" if fits else ">99.9%") in process.stdout


def test_layers_are_promoted_after_equalization_and_within_float16(tmp_path):
    g = Graph()
    gains = np.logspace(-3, 1, 8).reshape(8, 1, 1, 1)
    x = g.Relu(g.Conv(g.input(1, 3, 32, 32), g.noise(8, 3, 3, 3) * gains))
    x = g.Pad(g.Conv(x, g.noise(16, 8, 1, 1) / gains.reshape(8, 1, 1)), [0] * 5 + [4, 0, 0])
    x = g.Conv(x, g.noise(20, 1, 3, 3), group=20)
    # The next layer takes the difference of these two channels, which 8 bits lose.
    twins = g.Conv(x, g.noise(1, 20, 1, 1) + g.noise(2, 20, 1, 1) / 20)
    x = g.Conv(twins, g.noise(20, 1, 1, 1) * np.float32([20, -20]).reshape(2, 1, 1))
    for inputs, outputs in pairwise([20, 128, 128, 128, 128, 20]):
        x = g.conv(x, inputs, outputs, 3)
    flags = ("--target", "rk3588", "--calib", DEMO / "calibration", *RECIPE, "-o", tmp_path / "b")
    answer = edgewise("export", g.save(tmp_path, g.conv(x, 20, 4)), *flags)
    assert {"equalization", "promotion"} <= {one["step"] for one in answer["steps"] if one["kept"]}
    constants = onnx.load(tmp_path / "b/npu_0_scaled.onnx").graph.initializer
    assert max(abs(onnx.numpy_helper.to_array(one)).max() for one in constants) < 65504


def test_a_float_layer_reaches_the_bundle_where_the_chip_has_float(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.Relu(g.conv(g.input(1, 3, 8, 8), 3, 8)), 8, 4))
    flags = ("--calib", DEMO / "calibration", *RECIPE, "--precision", "n2=float")
    bundle = bundle_of(model, tmp_path, "rk3588", *flags)
    assert json.loads((bundle / "npu_0_precision.json").read_text()) == ["n2"]
    assert "n2_0" in json.loads((bundle / "npu_0_scales.json").read_text())["float"]
    error = refusal("export", model, "--target", "rv1103", *flags, "-o", tmp_path / "b")
    assert error["code"] == "precision-unavailable"


@pytest.mark.parametrize(
    ("make", "chips"),
    [
        (lambda g, x: g.Sin(x), "rk3576"),
        (lambda g, x: transposed(g, x, 4, 3), "rk3562 rk3576 rv1106"),
        (lambda g, x: resize(g, x, 1.5, "linear"), "rk3562"),
        (lambda g, x: g.Slice(x, [-1], [-99], [3], [-1]), "rk3566 rk3588"),
        (lambda g, x: g.Gather(x, [1, 0, 1], axis=2), "rk3562 rk3566 rk3576 rk3588"),
    ],
)
def test_the_chips_differ_as_the_toolkit_shows(tmp_path, make, chips):
    g = Graph()
    model = g.save(tmp_path, make(g, g.conv(g.input(1, 4, 16, 16), 4, 8, 3)))
    flags = ("--target", "rk3562,rk3566,rk3576,rk3588,rv1106", "--no-cut", "--no-rewrite", "--json")
    verdicts = json.loads(execute("check", model, *flags).stdout)["targets"]
    assert [one["target"] for one in verdicts if not one["violations"]] == chips.split()
