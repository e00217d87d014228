"""What a bundle says of the tensors that its chip takes and gives, for every vendor."""

import numpy as np
import pytest
from bundles import chain_outputs, manifest_of
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, assert_close, edgewise, oracle

TARGETS = ["hailo8", "rdk-x5", "rk3588", "ethos-u55"]


def exported(model, target, folder, *flags):
    edgewise("export", model, "--target", target, *flags, "-o", folder)
    return [s["device_io"] for s in manifest_of(folder)["segments"] if s["device"] == "npu"]


def described(tensor):
    return tensor["shape"], tensor["layout"], tensor["file_layout"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("last", ["Identity", "Relu"])
def test_a_channels_last_output_is_stated_as_it_is(tmp_path, target, last):
    g = Graph()
    y = g.Transpose(g.conv(g.input(1, 3, 8, 16), 3, 5, 3), perm=[0, 2, 3, 1])
    model = g.save(tmp_path, getattr(g, last)(y))
    (io,) = exported(model, target, tmp_path / "b", "--no-cut")
    (expected,) = oracle(model, g.feeds)
    assert [described(y) for y in io["outputs"]] == [(list(expected.shape), "nhwc", "nhwc")]


@pytest.mark.parametrize("target", TARGETS)
def test_a_tflite_segmenter_gives_its_classes_last(corpus, tmp_path, target):
    io = exported(corpus / "tflite/deeplabv3_257.tflite", target, tmp_path, "--no-cut")[-1]
    assert [described(y) for y in io["outputs"]] == [([1, 257, 257, 21], "nhwc", "nhwc")]


@pytest.mark.parametrize("target", ["hailo8", "rdk-x5"])
def test_a_channels_last_feature_map_goes_in_as_it_is(tmp_path, target):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.Transpose(g.input(1, 6, 10, 8), perm=[0, 3, 1, 2]), 8, 4, 3))
    (io,) = exported(model, target, tmp_path / "b")
    assert (io["inputs"][0]["shape"], io["inputs"][0]["layout"]) == ([1, 6, 10, 8], "nhwc")
    assert_close(chain_outputs(tmp_path / "b", g.feeds), oracle(model, g.feeds))


def test_only_hailo_turns_a_channels_first_output(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.input(1, 3, 8, 16), 3, 5))
    found = [described(exported(model, t, tmp_path / t)[0]["outputs"][0]) for t in TARGETS[:3]]
    assert found == [([1, 8, 16, 5], "nhwc", "nchw")] + [([1, 5, 8, 16], "nchw", "nchw")] * 2


def test_hailo_states_as_many_bytes_as_an_nv12_frame_has(tmp_path):
    flags = (*DEMO_RECIPE, "--input-type", "nv12")
    (io,) = exported(DEMO / "shapes.onnx", "hailo8", tmp_path, *flags)
    height, width = manifest_of(tmp_path)["inputs"][0]["shape"][2:]
    assert np.prod(io["inputs"][0]["shape"]) == height * width * 3 // 2


@pytest.mark.parametrize(("target", "words"), [("rk3588", "logits"), ("rdk-x5", "read NHWC")])
def test_a_detectors_readme_says_how_the_vendors_samples_differ(tmp_path, target, words):
    g = Graph()
    plain = g.save(tmp_path, g.conv(g.input(1, 3, 8, 16), 3, 5))
    for model, is_said in (DEMO / "shapes.onnx", True), (plain, False):
        exported(model, target, tmp_path / model.stem)
        assert (words in (tmp_path / model.stem / "README.md").read_text()) == is_said
