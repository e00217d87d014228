"""What a bundle makes of the user's folder, arrays and archives."""

import json

import numpy as np
import pytest
import yaml
from bundles import chain_outputs, manifest_of
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, assert_close, codes, edgewise, execute, oracle, refusal
from onnxruntime import quantization

SHAPES = DEMO / "shapes.onnx"


def test_the_users_files_are_never_lost(tmp_path):
    export = ("export", SHAPES, *DEMO_RECIPE, "-o", tmp_path)
    (tmp_path / "README.md").write_text("mine")
    assert "README.md" in refusal(*export, "--target", "hailo8")["message"]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    (tmp_path / "README.md").unlink()
    for edit, copy in ("one", "npu_0.alls.edited"), ("two", "npu_0.alls.edited2"):
        edgewise(*export, "--target", "hailo8")
        (tmp_path / "npu_0.alls").write_text(edit)
        edgewise(*export, "--target", "rdk-x5")
        assert (tmp_path / copy).read_text() == edit
    assert len(list(tmp_path.glob("*.edited*"))) == 2


def picture_model(folder):
    g = Graph()
    return g.save(folder, g.conv(g.input(1, 3, 6, 8), 3, 4))


def test_under_a_script_an_array_holds_pixels_with_channels_last(tmp_path):
    script = "n = normalization([104, 117, 123], [1, 2, 3])\ns = input_conversion(bgr_to_rgb)\n"
    (tmp_path / "m.alls").write_text(script)
    pixels = np.random.default_rng(0).integers(0, 256, (9, 6, 8, 3), np.uint8)
    np.save(tmp_path / "x.npy", pixels)
    flags = ("--model-script", tmp_path / "m.alls", "--calib", tmp_path / "x.npy")
    edgewise("export", picture_model(tmp_path), "--target", "hailo8", *flags, "-o", tmp_path / "b")
    assert np.array_equal(np.load(tmp_path / "b/npu_0_calibration_0.npy"), pixels)


def rdk_config(folder, **inputs):
    inputs = {
        "input_type_train": "bgr",
        "input_layout_train": "NCHW",
        "input_type_rt": "nv12",
    } | inputs
    config = {"model_parameters": {"march": "bayes-e"}, "input_parameters": inputs}
    (folder / "c.yaml").write_text(yaml.safe_dump(config))
    return "--config", folder / "c.yaml"


def test_under_a_config_an_array_holds_pixels(tmp_path):
    config = rdk_config(tmp_path, norm_type="data_mean", mean_value="104 117 123")
    pixels = np.random.default_rng(0).integers(0, 256, (1, 3, 6, 8)).astype(np.float32)
    np.save(tmp_path / "x.npy", pixels)
    flags = (*config, "--calib", tmp_path / "x.npy", "-o", tmp_path / "b")
    assert "few-samples" in codes(edgewise("export", picture_model(tmp_path), *flags))
    (sample,) = tmp_path.glob("b/calibration/*/*")
    assert np.array_equal(np.fromfile(sample, np.float32), pixels.ravel())


@pytest.mark.parametrize(
    ("inputs", "flag"),
    [
        ({"input_type_train": "rgb"}, ("--std", "255")),
        ({"norm_type": "data_scale", "scale_value": 1 / 255}, ("--color", "rgb")),
    ],
)
def test_a_config_that_contradicts_the_models_recipe_needs_a_flag(tmp_path, inputs, flag):
    edgewise("parse", SHAPES, *DEMO_RECIPE, "-o", tmp_path / "m.ewa")
    export = ("export", tmp_path / "m.ewa", *rdk_config(tmp_path, **inputs), "-o", tmp_path / "b")
    assert "the model's own" in refusal(*export)["message"]
    edgewise(*export, *flag)
    (recipe,) = manifest_of(tmp_path / "b")["preprocessing"].values()
    assert (recipe["color"], recipe["std"]) == ("rgb", pytest.approx([255]))


def test_a_quantized_archive_is_not_passed_off_as_made_for_other_flags(demo, tmp_path):
    flags = ("--target", "ethos-u65", "-o", tmp_path / "b")
    assert "--calib" in refusal("export", demo / "model.ewa", *flags)["help"]
    assert "--calib" in refusal("export", demo / "model.ewa", "--format", "qdq", *flags)["help"]
    calibration = ("--calib", DEMO / "calibration", "--effort", "fast")
    answer = edgewise(
        "optimize", demo / "model.ewa", *calibration, *flags[:2], "-o", tmp_path / "e.ewa"
    )
    edgewise("export", tmp_path / "e.ewa", *flags)
    node = answer["targets"][0]["placements"][6]["node"]
    assert (
        "placement"
        in refusal("export", tmp_path / "e.ewa", "--run-on-cpu", node, *flags)["message"]
    )


@pytest.mark.parametrize("op_type", ["Mul", "Sub", "Add"])
def test_a_relu_that_a_quantizer_folded_away_comes_back(tmp_path, op_type):
    g = Graph()
    x = g.input(1, 3, 8, 8)
    model = g.save(
        tmp_path, g.conv(g.Relu(getattr(g, op_type)(g.conv(x, 3, 4), g.conv(x, 3, 4))), 4, 4)
    )

    class Samples(quantization.CalibrationDataReader):
        feeds = iter([g.feeds])

        def get_next(self):
            return next(self.feeds, None)

    quantized = tmp_path / "q.onnx"
    quantization.quantize_static(
        model, quantized, Samples(), op_types_to_quantize=["Conv", op_type, "Relu"]
    )
    edgewise("export", quantized, "--target", "rk3588", "-o", tmp_path / "b")
    (found,), (expected,) = chain_outputs(tmp_path / "b", g.feeds), oracle(model, g.feeds)
    assert np.abs(found - expected).max() < 0.05 * np.abs(expected).max()


def masked_maximum(g):
    x = g.input(1, 3, 6, 6)
    mask = np.where(g.noise(1, 4, 6, 6) > 0, -1e9, 0)
    return g.conv(g.Max(g.Add(g.conv(x, 3, 4), mask), g.conv(x, 3, 4)), 4, 2)


def padded_batch(g):
    return g.conv(g.Pad(g.conv(g.input(2, 5, 8, 6), 5, 4), [0, 0, 1, 0] * 2, 1.5), 4, 2)


def overhanging_pool(g):
    x = g.conv(g.input(1, 3, 2, 2), 3, 4)
    return g.conv(g.AveragePool(x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1), 4, 2)


def padded_row(g):
    x = g.Relu(g.Conv(g.input(1, 3, 16), g.noise(4, 3, 3)))
    return g.Conv(g.Pad(x, [0, 0, 2] * 2, mode="edge"), g.noise(2, 4, 3))


@pytest.mark.parametrize("target", ["hailo10h", "rdk-x3", "rdk-x5", "rk3588"])
@pytest.mark.parametrize("network", [masked_maximum, padded_batch, overhanging_pool, padded_row])
def test_awkward_nodes_keep_their_results(tmp_path, network, target):
    g = Graph()
    model = g.save(tmp_path, network(g))
    edgewise("export", model, "--target", target, "-o", tmp_path / "b")
    assert_close(chain_outputs(tmp_path / "b", g.feeds), oracle(model, g.feeds))
    assert manifest_of(tmp_path / "b")["target"] == target


def test_the_order_of_targets_makes_no_difference(tmp_path):
    model = picture_model(tmp_path)
    first, second = (
        json.loads(
            execute("check", model, "--target", order, "--run-on-cpu", "n0", "--json").stdout
        )
        for order in ("cpu,hailo8", "hailo8,cpu")
    )
    assert first["targets"] == second["targets"][::-1]
