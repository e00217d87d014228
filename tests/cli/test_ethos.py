"""Ethos-U bundles, chained on LiteRT and ONNX Runtime. tests/vendors has the tests with Vela."""

import json
import subprocess
import sys

import numpy as np
import pytest
from ethos_probes import all_probes
from exported_tflite import Chain, File, is_full_integer, operators
from graphs import Graph
from harness import assert_close, codes, edgewise, input_flags, oracle, run_on, snr_db
from onnxruntime.quantization import QuantFormat, QuantType
from test_quantized_models import classifier, quantized

PROBES = all_probes()


def bundle_of(model, feeds, folder, *flags):
    """The chain, once its files and its manifest are found to agree."""
    calibration = ("--calib", *input_flags(feeds, folder)) if feeds else ()
    edgewise("convert", model, "--target", "ethos-u65", *calibration, *flags, "-o", folder / "c")
    chain = Chain(folder / "c/bundle")
    for segment in chain.npu:
        path = folder / "c/bundle" / segment["file"]
        assert is_full_integer(path)
        file = File(path)
        for side, ports in (("inputs", file.inputs), ("outputs", file.outputs)):
            assert [port["name"] for port in ports] == segment[side]
            for port, stated in zip(ports, segment["device_io"][side], strict=True):
                (scale,), zero = stated["quantization"].values()
                assert port["quantization"] == (np.float32(scale), zero)
                assert list(port["shape"]) == stated["shape"]
                assert port["dtype"] == np.dtype(stated["dtype"])
    return chain


def emulated(feeds, folder):
    return run_on(folder / "c/model.ewa", feeds, folder, "--stage", "quantized")


@pytest.mark.parametrize("name", [name for name in PROBES if "70000" not in name])
def test_litert_computes_what_the_emulator_does(tmp_path, name):
    g = Graph(opset=20)
    chain = bundle_of(g.save(tmp_path, PROBES[name](g)), g.feeds, tmp_path, "--no-cut")
    outputs = [port for segment in chain.npu for port in segment["device_io"]["outputs"]]
    step = max((port["quantization"]["scales"][0] for port in outputs), default=1e-4)
    (found,), (expected,) = chain.run(g.feeds), emulated(g.feeds, tmp_path)
    # Fixed-point rounding may fall the other way, in the node and in the one before it.
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2.01 * step)


def test_pictures_cross_channels_last_around_a_host_node(tmp_path):
    g = Graph()
    x = g.conv(g.input(1, 3, 12, 16), 3, 8, 3)
    x = g.Mul(x, g.Sigmoid(x))
    y = g.Add(g.conv(g.Sin(g.conv(x, 8, 8, 3)), 8, 8, 3), x)
    model = g.save(tmp_path, y, g.Flatten(g.GlobalAveragePool(y)))
    chain = bundle_of(model, g.feeds, tmp_path, "--no-cut")
    assert [segment["device"] for segment in chain.segments] == ["host", "npu"] * 2 + ["host"]
    for segment in chain.npu:
        assert "TRANSPOSE" not in operators(tmp_path / "c/bundle" / segment["file"])
        for port in segment["device_io"]["inputs"] + segment["device_io"]["outputs"]:
            assert port["layout"] == ("nhwc" if len(port["shape"]) == 4 else None)
            assert port["dtype"] == "int8"
    for found, expected in zip(chain.run(g.feeds), oracle(model, g.feeds), strict=True):
        assert snr_db(found, expected) > 25


def test_a_batch_runs_item_by_item(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.Relu(g.conv(g.input(3, 3, 8, 10), 3, 8, 3)), 8, 4))
    chain = bundle_of(model, g.feeds, tmp_path)
    assert [segment["repeat"] for segment in chain.npu] == [3]
    assert snr_db(chain.run(g.feeds)[0], oracle(model, g.feeds)[0]) > 30


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
@pytest.mark.parametrize("weights", [QuantType.QInt8, QuantType.QUInt8])
def test_a_quantized_model_keeps_its_scales(tmp_path, form, weights):
    g = Graph()
    options = {"quant_format": form, "activation_type": QuantType.QUInt8, "weight_type": weights}
    model = quantized(g, g.save(tmp_path, classifier(g)), **options)
    chain = bundle_of(model, None, tmp_path)
    (segment,) = chain.npu
    (step,) = segment["device_io"]["outputs"][0]["quantization"]["scales"]
    assert np.abs(chain.run(g.feeds)[0] - oracle(model, g.feeds)[0]).max() <= 2.01 * step


def test_what_a_quantized_model_leaves_in_float_runs_on_the_host(tmp_path):
    g = Graph()
    model = quantized(g, g.save(tmp_path, classifier(g)), op_types_to_quantize=["Conv"])
    chain = bundle_of(model, None, tmp_path)
    assert len(chain.npu) > 1
    assert snr_db(chain.run(g.feeds)[0], oracle(model, g.feeds)[0]) > 35


def test_an_int8_tflite_file_needs_no_host(corpus, tmp_path):
    model = corpus / "tflite/vww_96_int8.tflite"
    assert edgewise("check", model, "--target", "ethos-u55")["targets"][0]["violations"] == []
    chain = bundle_of(model, None, tmp_path, "--no-cut")
    assert len(chain.segments) == 1
    source = File(model)
    pixels = np.random.default_rng(0).integers(-128, 128, (1, 96, 96, 3), np.int8)
    (found,) = chain.run({source.inputs[0]["name"]: pixels})
    assert np.abs(found.astype(int) - source.run([pixels])[0]).max() <= 1


@pytest.mark.parametrize("name", ["keras_nhwc", "multiview_5d", "two_inputs", "yolov8_seg"])
def test_cases(corpus, tmp_path, name):
    folder = corpus / "cases" / name
    inputs = edgewise("inspect", folder / "model.onnx")["inputs"]
    feeds = {port["name"]: np.load(folder / f"input_{i}.npy") for i, port in enumerate(inputs)}
    chain = bundle_of(folder / "model.onnx", feeds, tmp_path)
    for found, expected in zip(chain.run(feeds), emulated(feeds, tmp_path), strict=True):
        assert snr_db(found, expected.astype(np.float64) + 1e-12) > 25


def test_without_samples_the_chain_is_float_and_the_script_says_so(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Relu(g.conv(g.input(1, 3, 8, 10), 3, 4, 3)))
    answer = edgewise("export", model, "--target", "ethos-u85-512", "-o", tmp_path / "b")
    assert "bundle-incomplete" in codes(answer)
    assert json.loads((tmp_path / "b/manifest.json").read_text())["arch"] == "ethos-u85-512"
    assert_close(Chain(tmp_path / "b").run(g.feeds), oracle(model, g.feeds))
    script = subprocess.run([sys.executable, tmp_path / "b/compile.py"], capture_output=True)
    assert script.returncode == 1
    assert b"--calib" in script.stderr
