"""A user's Hailo model script is honoured, passed through, named in a warning, or refused."""

import json
import re

import cv2
import detectors
import hailo_chip as chip
import numpy as np
import pytest
from graphs import Graph
from harness import assert_close, codes, diagnostic, edgewise, oracle, refusal

NORMALIZE = "norm = normalization([10, 20, 30], [40, 50, 60])\n"
SWAP = "swap = input_conversion(bgr_to_rgb)\n"
NMS = 'nms_postprocess("nms.json", meta_arch=yolov5, engine=cpu)\n'
CONFIG = {
    "nms_scores_th": 0.31,
    "nms_iou_th": 0.62,
    "image_dims": [32, 48],
    "max_proposals_per_class": 3,
    "classes": 2,
    "bbox_decoders": [
        {"stride": 16, "w": [20, 33.25], "h": [31, 18], "encoded_layer": "conv9"},
        {"stride": 8, "w": [5.5, 12], "h": [9, 7], "encoded_layer": "conv7"},
    ],
}


def network(folder, last=lambda g, y: y, channels=3, **metadata):
    g = Graph()
    return g.save(folder, last(g, g.conv(g.input(1, channels, 16, 24), channels, 4)), **metadata)


def detector(folder, head=detectors.anchor_head, config=CONFIG):
    (folder / "nms.json").write_text(json.dumps(config, indent=1))
    g = Graph()
    outputs = head(g)
    return g.save(folder, *([outputs] if isinstance(outputs, str) else outputs))


def arguments(model, script, *flags):
    folder = model.parent
    (folder / "x.alls").write_bytes(script if isinstance(script, bytes) else script.encode())
    flags = ("--target", "hailo8", "--model-script", folder / "x.alls", *flags)
    return "export", model, *flags, "-o", folder / "bundle"


def export(model, script, *flags):
    return model.parent / "bundle", edgewise(*arguments(model, script, *flags))


def warnings(answer):
    found = [d for d in answer["diagnostics"] if d["severity"] == "warning"]
    return [f"{d['message']} {d['help']}" for d in found if d["code"].startswith("config")]


def picture(bundle, index=0):
    found = chip.device_io(bundle)["inputs"][index]["picture"]
    return [found[key] for key in ("format", "color", "mean", "std")]


# The recipe.


@pytest.mark.parametrize(
    "script",
    [NORMALIZE, NORMALIZE + SWAP, SWAP + NORMALIZE, SWAP, "n = normalization([3], [7])"],
)
def test_the_bundle_prepares_a_picture_as_the_script_does(tmp_path, script):
    bundle, answer = export(network(tmp_path), script)
    pixels = np.random.default_rng(0).integers(0, 256, (16, 24, 3))
    expected = chip.prepared(chip.commands(script), pixels, 1, None)
    assert_close([chip.prepared(chip.script(bundle), pixels, 1, None)], [expected])
    recipe = chip.manifest(bundle)["preprocessing"]["x0"]
    ordered = pixels[..., ::-1] if recipe["color"] == "bgr" else pixels
    assert_close([(ordered - recipe["mean"]) / recipe["std"]], [expected])
    assert (picture(bundle)[0], warnings(answer)) == ("rgb", [])


def test_flags_win(tmp_path):
    bundle, _ = export(network(tmp_path), NORMALIZE + SWAP, "--mean", "5", "--color", "rgb")
    assert picture(bundle) == ["bgr", "rgb", [5] * 3, [40, 50, 60]]
    assert chip.arguments_of(chip.script(bundle), "normalization") == [
        ["[5.0, 5.0, 5.0]", "[40.0, 50.0, 60.0]"]
    ]


def test_a_swap_before_a_model_known_to_be_rgb_is_for_the_camera(tmp_path):
    bundle, answer = export(network(tmp_path, author="Ultralytics"), SWAP)
    assert picture(bundle) == ["bgr", "rgb", [0] * 3, [255] * 3]
    assert "--color bgr" in warnings(answer)[0]


@pytest.mark.parametrize(
    ("script", "second"),
    [
        ("a, b = normalization([1, 2, 3], [4, 5, 6])", ["rgb", "rgb", [1, 2, 3], [4, 5, 6]]),
        (
            "s = input_conversion(net/input_layer2, bgr_to_rgb)\n"
            "a = normalization([1, 2, 3], [4, 5, 6], input_layer1)\n"
            "b = normalization([7, 8, 9], [2, 2, 2], net/input_layer2)",
            ["rgb", "bgr", [9, 8, 7], [2, 2, 2]],
        ),
    ],
)
def test_two_inputs(tmp_path, script, second):
    g = Graph()
    model = g.save(tmp_path, g.Add(*(g.conv(g.input(1, 3, 8, 8), 3, 4) for _ in range(2))))
    bundle, _ = export(model, script)
    assert [picture(bundle, 0), picture(bundle, 1)] == [
        ["rgb", "rgb", [1, 2, 3], [4, 5, 6]],
        second,
    ]
    text = (bundle / "npu_0.alls").read_text()
    assert re.findall(r"(\w+) = normalization.*(input_layer\d)", text) == [
        ("a", "input_layer1"),
        ("b", "input_layer2"),
    ]


def test_a_normalization_that_contradicts_the_model_needs_the_flags(tmp_path):
    model = network(tmp_path, author="Ultralytics")
    for flags in (), ("--mean", "10,20,30"):
        error = refusal(*arguments(model, NORMALIZE, *flags))
        assert "line 1: `normalization`" in error["message"]
    bundle, _ = export(model, NORMALIZE, "--mean", "10,20,30", "--std", "40,50,60")
    assert picture(bundle)[2:] == [[10, 20, 30], [40, 50, 60]]
    assert picture(export(model, "n = normalization([0], [256])")[0])[3] == [256] * 3


def test_a_graph_that_normalizes_is_not_normalized_twice(tmp_path):
    g = Graph()
    mean = np.float32([124, 116, 104]).reshape(1, 3, 1, 1)
    model = g.save(tmp_path, g.conv(g.Div(g.Sub(g.input(1, 3, 8, 8), mean), 58.0), 3, 4, 3))
    bundle, answer = export(model, NORMALIZE)
    assert "twice" in warnings(answer)[0]
    (segment,) = chip.npu_segments(bundle)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3)).astype(np.float32)
    (found,) = chip.run_segment(bundle, segment, {segment["inputs"][0]: pixels}).values()
    expected = oracle(model, {"x0": pixels.transpose(0, 3, 1, 2).copy()})
    assert_close([found.transpose(0, 3, 1, 2)], expected)


# Conversions.

YUV = "yuv = input_conversion(yuv_to_rgb)\n"
RESIZE = "big = resize(input_layer1, resize_shapes=[32, 64])\n"


def unpack(kind, emulated=True):
    return f"raw = input_conversion(input_layer1, {kind}, emulator_support={emulated})\n"


def calibrated(folder, script, *flags):
    """The bundle, its answer, its one calibration picture, and the smooth RGB picture behind it."""
    rows, columns = np.mgrid[:16, :24]
    rgb = np.dstack([40 + 2 * rows, 200 - 2 * columns, 90 + rows + columns]).astype(np.uint8)
    cv2.imwrite(str(folder / "x.png"), rgb[..., ::-1])
    bundle, answer = export(network(folder), script, "--calib", folder / "x.png", *flags)
    return bundle, answer, np.load(bundle / "npu_0_calibration_0.npy")[0], rgb


@pytest.mark.parametrize(
    ("script", "format", "shape", "stored"),
    [
        (SWAP, "rgb", [16, 24, 3], (16, 24, 3)),
        (RESIZE, "rgb", [32, 64, 3], (32, 64, 3)),
        (YUV, "yuv444", [16, 24, 3], (16, 24, 3)),
        (SWAP + YUV + unpack("nv12_to_hailo_yuv"), "nv12", [8, 24, 3], (8, 24, 3)),
        (RESIZE + "a, " + unpack("nv12_to_rgb"), "nv12", [16, 64, 3], (16, 64, 3)),
        (YUV + RESIZE + unpack("yuy2_to_hailo_yuv"), "yuy2", [32, 64, 2], (32, 64, 2)),
        (YUV + unpack("i420_to_hailo_yuv"), "i420", [8, 24, 3], (8, 24, 3)),
        (SWAP + unpack("tf_rgbx_to_hailo_rgb"), "rgbx", [16, 24, 4], (16, 24, 4)),
    ],
)
def test_conversions_show_in_device_io_and_calibration(tmp_path, script, format, shape, stored):
    bundle, answer, sample, rgb = calibrated(tmp_path, script)
    (tensor,) = chip.device_io(bundle)["inputs"]
    assert (tensor["picture"]["format"], tensor["shape"][1:], sample.shape) == (
        format,
        shape,
        stored,
    )
    found = chip.prepared(chip.script(bundle), sample, 1, (16, 24))
    assert np.abs(found - (rgb[..., ::-1] if SWAP in script else rgb)).max() < 4
    names = r"(?m)^([\w, ]+) = (\w+)"
    assert re.findall(names, (bundle / "npu_0.alls").read_text()) == re.findall(names, script)
    assert warnings(answer) == []


def test_nv12_is_opencvs(tmp_path):
    _, _, sample, rgb = calibrated(tmp_path, YUV + unpack("nv12_to_hailo_yuv"))
    found = cv2.cvtColor(sample.reshape(24, 24), cv2.COLOR_YUV2RGB_NV12)
    assert np.abs(found.astype(int) - rgb).max() < 4


def test_without_emulator_support_calibration_is_not_packed(tmp_path):
    _, _, sample, rgb = calibrated(tmp_path, YUV + unpack("nv12_to_hailo_yuv", False))
    assert np.abs(chip.converted(sample, "yuv_to_rgb") - rgb).max() < 2


@pytest.mark.parametrize(
    ("script", "flags", "word"),
    [
        (YUV + NORMALIZE, (), "last to the first"),
        (NORMALIZE + unpack("nv12_to_hailo_yuv"), (), "adds yuv_to_rgb"),
        (NORMALIZE + YUV, ("--color", "bgr"), "adds a swap"),
    ],
)
def test_conversions_that_cannot_work_are_mended_aloud(tmp_path, script, flags, word):
    bundle, answer, sample, rgb = calibrated(tmp_path, script, *flags)
    (warning,) = warnings(answer)
    assert word in warning
    assert "line 2" in warning
    found = chip.prepared(chip.script(bundle), sample, 1, (16, 24)) * [40, 50, 60] + [10, 20, 30]
    assert np.abs(found - (rgb[..., ::-1] if flags else rgb)).max() < 4


def test_a_grey_model_takes_no_colours(tmp_path):
    bundle, answer = export(
        network(tmp_path, channels=1), "normalization([9, 9, 9], [2, 2, 2])\n" + YUV
    )
    assert picture(bundle) == ["gray", "gray", [9], [2]]
    assert "grey" in warnings(answer)[0]
    assert (
        "has 1 channel" in refusal(*arguments(network(tmp_path, channels=1), NORMALIZE))["message"]
    )


# Outputs.


def test_nms_settings_are_honoured_and_sigmoids_applied_once(tmp_path):
    script = NORMALIZE + "change_output_activation(sigmoid)\n" + NMS
    bundle, answer = export(detector(tmp_path), script)
    config = chip.nms_config(bundle)
    assert [config[key] for key in list(CONFIG)[:5]] == list(CONFIG.values())[:5]
    assert chip.arguments_of(chip.script(bundle), "change_output_activation") == [
        ["output_layer1", "sigmoid"],
        ["output_layer2", "sigmoid"],
    ]
    assert warnings(answer) == []


def test_nms_settings_become_the_decoders_defaults(tmp_path):
    model = detector(tmp_path, config=CONFIG | {"nms_scores_th": 0.01})
    (tmp_path / "x.alls").write_text(NORMALIZE + NMS)
    np.save(tmp_path / "x.npy", Graph().random.uniform(0, 5, (1, 3, 32, 48)))
    flags = ("--model-script", tmp_path / "x.alls", "--calib", tmp_path / "x.npy")
    edgewise("convert", model, *flags, "-o", tmp_path / "out")
    found = edgewise("inspect", tmp_path / "out/model.ewm")["detector"]
    assert (found["score_threshold"], found["iou_threshold"]) == (0.01, 0.62)
    run = edgewise("run", tmp_path / "out/model.ewm", "--input", f"x0={tmp_path}/x.npy")
    assert sorted(d["class"] for d in run["results"][0]["detections"]) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"classes": 80}, "`classes` 80 where the model has 2"),
        ({"image_dims": [48, 32]}, "[48,32] where the model has [32,48]"),
        ({"bbox_decoders": [{"stride": 8, "w": [1], "h": [2]}]}, "anchors 1,2 where the model has"),
        ({"nms_score_th": 0.1}, "`nms_scores_th`"),
    ],
)
def test_the_model_wins_where_the_nms_config_disagrees(tmp_path, change, words):
    expected = chip.nms_config(export(detector(tmp_path), NMS)[0])
    bundle, answer = export(detector(tmp_path, config=CONFIG | change), NMS)
    (warning,) = warnings(answer)
    assert words in warning
    assert "nms.json" in warning
    assert chip.nms_config(bundle) == expected


def test_an_nms_config_is_found_beside_a_script_that_left_the_zoo(tmp_path):
    bundle, answer = export(detector(tmp_path), NMS.replace("nms.json", "../../config/nms.json"))
    assert chip.nms_config(bundle)["nms_scores_th"] == CONFIG["nms_scores_th"]
    assert "is read" in warnings(answer)[0]


def test_a_missing_nms_config_is_not_needed_where_the_script_has_the_thresholds(tmp_path):
    script = 'nms_postprocess("gone.json", yolov5, nms_scores_th=0.4, nms_iou_th=0.5)'
    config = chip.nms_config(export(detector(tmp_path), script)[0])
    assert (config["nms_scores_th"], config["nms_iou_th"]) == (0.4, 0.5)


def test_the_script_describes_the_head_of_a_model_without_its_tail(tmp_path):
    expected = chip.nms_config(export(detector(tmp_path), NORMALIZE + NMS)[0])
    g, raw = Graph(), []
    detectors.anchor_head(g, raw=raw)
    bundle, _ = export(g.save(tmp_path, *raw), NORMALIZE + NMS)
    assert chip.nms_config(bundle) == expected


@pytest.mark.parametrize(
    ("layers", "widened"),
    [("output_layer2", True), ("conv6", True), ("{conv*}", True), ("conv1", False)],
)
def test_hailort_gets_heads_of_one_type(tmp_path, layers, widened):
    script = f"{NMS}quantization_param({layers}, precision_mode=a16_w16)"
    statements = chip.script(export(detector(tmp_path), script)[0])
    assert chip.wide_layers(statements[-1:]) == ["output_layer1", "output_layer2"] * widened


def test_arguments_of_nms_postprocess(tmp_path):
    script = "nms_postprocess(config_path='nms.json', meta_arch=yolov5, engine=nn_core, "
    bundle, _ = export(detector(tmp_path), script + "nms_iou_th=0.5, bbox_decoding_only=True, x=1)")
    nms = chip.device_io(bundle)["nms"]
    assert (nms["engine"], nms["iou_threshold"]) == ("nn_core", 0.5)
    assert (nms["kind"], nms["suppresses"]) == ("yolov5", False)
    (found,) = chip.arguments_of(chip.script(bundle), "nms_postprocess")
    assert found[2:] == ["engine=nn_core", "bbox_decoding_only=True", "x=1"]


def test_plain_distances_are_decoded_where_the_script_asks(tmp_path):
    model = detector(tmp_path, lambda g: detectors.dfl_head(g, bins=1))
    bundle, _ = export(model, NORMALIZE + "nms_postprocess(meta_arch=yolov6, engine=nn_core)")
    (segment,) = chip.npu_segments(bundle)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 32, 48, 3))
    found = chip.candidates(bundle, segment, chip.run_segment(bundle, segment, {"x0": pixels}))
    x = np.float32((pixels - [10, 20, 30]) / [40, 50, 60]).transpose(0, 3, 1, 2).copy()
    assert_close(found[:2], [y[0].T for y in oracle(model, {"x0": x})], 1e-3)


def test_a_script_without_nms_gives_the_heads(tmp_path):
    model = detector(tmp_path, detectors.dfl_head)
    io = chip.device_io(export(model, NORMALIZE)[0])
    assert (io["nms"], io["replaces"]) == (None, [])
    io = chip.device_io(export(model, "change_output_activation(conv42, sigmoid)")[0])
    assert {(y["shape"][3], y["activation"]) for y in io["outputs"]} == {(20, None), (3, "sigmoid")}
    assert (io["nms"], io["replaces"]) == (None, ["host_0.onnx"])


def test_nms_beside_a_model_without_a_head_names_the_flags(tmp_path):
    (tmp_path / "nms.json").write_text(json.dumps(CONFIG))
    (warning,) = warnings(export(network(tmp_path), NMS)[1])
    assert "--decoder yolov5 --anchors '5.5,9,12,7;20,31,33.3,18'" in warning


@pytest.mark.parametrize(("last", "expected"), [("Identity", "tanh"), ("Relu", None)])
def test_an_activation_for_every_output(tmp_path, last, expected):
    model = network(tmp_path, lambda g, y: getattr(g, last)(y))
    bundle, answer = export(model, "change_output_activation(tanh)")
    assert chip.device_io(bundle)["outputs"][0]["activation"] == expected
    assert (
        ("tanh" in (bundle / "npu_0.alls").read_text()) == (not warnings(answer)) == bool(expected)
    )


@pytest.mark.parametrize(("last", "expected"), [("Identity", "softmax"), ("Softmax", None)])
def test_a_classifier_gets_one_softmax(tmp_path, last, expected):
    model = network(
        tmp_path, lambda g, y: getattr(g, last)(g.Gemm(g.Flatten(y), g.noise(1536, 10)))
    )
    bundle, answer = export(model, "s = logits_layer(net/fc1, softmax, -1, cpu)")
    assert chip.device_io(bundle)["outputs"][0]["activation"] == expected
    assert len(chip.arguments_of(chip.script(bundle), "logits_layer")) == 1 - len(warnings(answer))


# The rest.

SETTINGS = """\
model_optimization_flavor(optimization_level=4)
model_optimization_config(calibration, calibset_size=16)
quantization_param({*}, precision_mode=a16_w16)
quantization_param([conv1, net/conv2], force_range_out=[-1e-5, 1])
allocator_param(timeout=25m)
"""


def test_settings_pass_through(tmp_path):
    bundle, answer = export(network(tmp_path), SETTINGS)
    assert chip.script(bundle) == [
        ("model_optimization_flavor", ["optimization_level=4", "compression_level=0"]),
        ("model_optimization_config", ["calibration", "calibset_size=16", "batch_size=8"]),
        *chip.commands(SETTINGS)[2:],
    ]
    (warning,) = warnings(answer)
    assert "`quantization_param` (line 4)" in warning
    assert "`allocator_param` (line 5)" in diagnostic(answer, "config-passed")["message"]


def test_the_calibration_size_is_at_most_the_samples(tmp_path):
    bundle, answer, *_ = calibrated(tmp_path, NORMALIZE + SETTINGS)
    assert "calibset_size=1," in (bundle / "npu_0.alls").read_text()
    assert "line 3: `calibset_size` is 16" in warnings(answer)[0]


TRAIN = "post_quantization_optimization"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"{TRAIN}(finetune, policy=enabled)", "finetune policy=enabled dataset_size=1"),
        (f"{TRAIN}(finetune, dataset_size=4000)", "finetune dataset_size=1"),
        (f"{TRAIN}(adaround, batch_size=8)", "adaround batch_size=1 dataset_size=1"),
        (f"{TRAIN}(finetune, policy=disabled)", "finetune policy=disabled"),
        (
            "model_optimization_flavor(optimization_level=2)",
            "finetune policy=enabled dataset_size=1",
        ),
    ],
)
def test_training_is_told_how_many_samples_there_are(tmp_path, script, expected):
    bundle, *_ = calibrated(tmp_path, NORMALIZE + script)
    assert chip.arguments_of(chip.script(bundle), TRAIN) == [expected.split()]


def test_another_target_names_what_it_cannot_use(tmp_path):
    (tmp_path / "x.alls").write_text(NORMALIZE + YUV + SETTINGS)
    np.save(tmp_path / "x.npy", Graph().random.uniform(0, 5, (1, 3, 16, 24)))
    flags = ("--model-script", tmp_path / "x.alls", "--calib", tmp_path / "x.npy")
    answer = edgewise("optimize", network(tmp_path), *flags, "-o", tmp_path / "x.ewa")
    message = diagnostic(answer, "config-unused")["message"]
    assert sorted(re.findall(r"\d+", message.split("alls")[-1])) == list("23467")


def test_check_and_convert_take_a_script(tmp_path):
    model = detector(tmp_path, config=CONFIG | {"classes": 80})
    (tmp_path / "x.alls").write_text(NORMALIZE + NMS + "allocator_param(timeout=1m)")
    flags = ("--target", "hailo8", "--model-script", tmp_path / "x.alls")
    (warning,) = warnings(edgewise("check", model, *flags))
    assert "`classes` 80" in warning
    np.save(tmp_path / "x.npy", Graph().random.uniform(0, 5, (2, 3, 32, 48)))
    answer = edgewise(
        "convert", model, *flags, "--calib", tmp_path / "x.npy", "-o", tmp_path / "out"
    )
    assert warnings(answer) == [warning]
    assert chip.script(tmp_path / "out/bundle")[-1] == ("allocator_param", ["timeout=1m"])


def test_unknown_words_get_the_nearest(tmp_path):
    script = "alocator_param(a=1)\npost_quantization_optimization(fintune, policy=enabled)\nzzz()"
    bundle, answer = export(network(tmp_path), script)
    first, second, third = warnings(answer)
    assert "`allocator_param`" in first
    assert "`finetune`" in second
    assert "line 3" in third
    assert chip.script(bundle)[2:] == chip.commands(script)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("n = normalisation([0], [1])", "`normalization`"),
        ("n = normalization([0, 0, 0], [1, 1, 1]\nallocator_param()", "on line 4"),
        ("n = normalization([0, 0, 0), [1])", "`]`"),
        ("n = normalization([0, a, 0], [1])", "`a` is not a number"),
        ("n = normalization([0, 0, 0], [1, 0, 1])", "std is 0"),
        ("n = normalization([0], [1], conv1)", "input's name"),
        ("n = normalization([0])", "two lists"),
        ("s = input_conversion(bgr2rgb)", "`bgr_to_rgb`"),
        ("s = input_conversion(rgb_to_bgr)", "second time what line 1"),
        ("r = resize(resize_shapes=[0, 5])", "`0` is not a size"),
        ("i = input_conversion(nv12_to_rgb); resize(resize_shapes=[5, 5])", "even"),
        ('nms_postprocess("nms.json)', "closing"),
        ("nms_postprocess(meta_arch=yolov8, engine=gpu)", "gpu"),
        ("model_optimization_config(calibration, calibset_size=-1)", "above 0"),
        ("n = normalization([0, 5], [1, 5])", "2 values"),
        ("n = normalization([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])", "pixels of 0..1"),
        ("n = normalization([0], [255], input_layer2)", "no input 2"),
        ("t = transpose()", "height and width"),
        ('nms_postprocess("gone.json", meta_arch=yolov8)', "does not exist"),
        ("nms_postprocess(meta_arch=yolov8, nms_score_th=0.1)", "`nms_scores_th`"),
        ("quantization_param", "`(` must follow"),
        ("x(" + "[" * 1000, "too deeply"),
    ],
    ids=range(22),
)
def test_errors_give_the_file_and_line(tmp_path, line, words):
    error = refusal(*arguments(network(tmp_path), f"{SWAP}# comment\n{line}\n"))
    assert error["code"] == "config-invalid"
    assert "x.alls`, line 3: " in error["message"]
    assert words in error["message"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('{\n"classes": 2,\n"nms_iou_th": 45\n}', 3),
        ('{\n"classes": 2\n"nms_iou_th": 0.4\n}', 3),
        ('{\n"nms_scores_th": null\n}', 2),
        ('{\n"nms_iou_thr": 0.4,\n"classes": 2\n}', 2),
        ('{"bbox_decoders": [\n{"stride": 8},\n{"w": [1]},\n{"stride": "x"}]}', 4),
    ],
)
def test_errors_in_the_nms_config_give_its_line(tmp_path, text, line):
    model = detector(tmp_path)
    (tmp_path / "nms.json").write_text(text)
    message = refusal(*arguments(model, NMS))["message"]
    assert "nms.json" in message
    assert f"line {line}" in message


def test_a_script_is_never_overwritten(tmp_path):
    model = network(tmp_path)
    bundle, _ = export(model, NORMALIZE)
    flags = ("--target", "hailo8", "--model-script", bundle / "npu_0.alls", "-o", bundle)
    assert "npu_0.alls" in refusal("export", model, *flags)["message"]


def test_a_bundles_own_script_gives_the_same_bundle(tmp_path):
    model = detector(tmp_path)
    bundle, _ = export(model, NORMALIZE + SWAP + NMS + SETTINGS)
    flags = ("--target", "hailo8", "--model-script", bundle / "npu_0.alls")
    edgewise("export", model, *flags, "-o", tmp_path / "again")
    for name in ("npu_0.alls", "npu_0_nms.json", "manifest.json"):
        assert (tmp_path / "again" / name).read_text() == (bundle / name).read_text()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.replace('"', "'").replace("nms.json", ".\\nms.json"),
        lambda text: text.replace("0, ", "0 ").replace("] [", "], ["),
        lambda text: text.replace(", ", " ,  # why (\n\t").replace("=", "\u00a0= "),
        lambda text: text.replace("]", ",]").replace(")", ",);"),
        lambda text: re.sub("(bgr_to_rgb|yolov5|cpu)", r'"\1"', text),
    ],
    ids=["crlf-bom", "cr", "quotes", "blanks", "spread", "trailing", "quoted-words"],
)
def test_scripts_as_people_save_them(tmp_path, saved):
    model, text = detector(tmp_path), NORMALIZE + SWAP + NMS + SETTINGS
    bundle, _ = export(model, text)
    expected = chip.script(bundle), chip.nms_config(bundle)
    config = "\ufeff" + json.dumps(CONFIG, indent="\t").replace("\n", "\r\n")
    (tmp_path / "nms.json").write_bytes(config.encode())
    export(model, saved(text))
    assert (chip.script(bundle), chip.nms_config(bundle)) == expected


def test_utf16_is_named_and_an_empty_script_loads(tmp_path):
    model = network(tmp_path)
    assert "UTF-16" in refusal(*arguments(model, NORMALIZE.encode("utf-16")))["message"]
    (warning,) = warnings(export(model, "")[1])
    assert "has no command" in warning


@pytest.mark.parametrize("make", [network, detector])
def test_every_script_of_the_zoo_loads_and_loses_nothing(corpus, tmp_path, make):
    model, bundle, missing = make(tmp_path), tmp_path / "bundle", []
    scripts = sorted((corpus / "hailo-zoo").rglob("*.alls"))
    assert len(scripts) >= 209
    for path in scripts:
        answer = edgewise(
            "export", model, "--target", "hailo10h", "--model-script", path, "-o", bundle
        )
        said = " ".join(warnings(answer))
        assert "is not known" not in said, path
        assert "last to the first" not in said, path
        assert "config-invalid" not in codes(answer)
        missing += [path.stem] * ("does not exist" in said)
        written = [command for command, _ in chip.script(bundle)]
        given = re.findall(r"(\w+)\s*\(", re.sub("#.*", "", path.read_text()))
        for command in set(given):
            if command.startswith(("model_opt", "change_output", "normalization")):
                assert command in written or f"`{command}`" in said, (path, command)
            elif written.count(command) != given.count(command):
                assert re.search(f"`{command}`[^:]*:? (is )?not used", said), (path, command)
    assert missing == ["yolov5s_wo_spp", "yolov8s_bbox_decoding_only"]
