"""Where the program can know that a result would be wrong, it gives the right one or stops."""

import json

import cv2
import numpy as np
import pytest
from frames import nv12
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, codes, diagnostic, edgewise, execute, oracle, refusal
from test_calibration_sets import CENTRED, centred, one_input, pixels

SHAPES, PICTURES = DEMO / "shapes.onnx", sorted((DEMO / "calibration").iterdir())
FAST = ("--effort", "fast")


def compiled(model, array, *flags):
    np.save(model.parent / "x.npy", array.astype(np.float32).transpose(0, 3, 1, 2))
    out = model.parent / "out"
    answer = edgewise("convert", model, "--calib", model.parent / "x.npy", *flags, *FAST, "-o", out)
    np.save(model.parent / "probe.npy", centred(pixels()[:1]).astype("f4").transpose(0, 3, 1, 2))
    edgewise("run", out / "model.ewm", model.parent / "probe.npy", "-o", model.parent / "run")
    said = [code for code in codes(answer) if code != "head-not-recognised"]
    return said, np.load(model.parent / "run/output_0.npy")


@pytest.mark.parametrize("divisor", [1, 255])
def test_arrays_of_pixels_calibrate_as_if_they_were_normalized(tmp_path, divisor):
    model = one_input(tmp_path)
    said, expected = compiled(model, centred(pixels()), *CENTRED)
    assert said == []
    said, found = compiled(model, pixels() / divisor, *CENTRED)
    assert said == ["input-range"]
    np.testing.assert_allclose(found, expected, atol=0.05)
    said, found = compiled(model, pixels() / divisor, *CENTRED, "--trust-samples")
    assert np.abs(found - expected).max() > 0.5


def test_a_run_normalizes_an_array_of_pixels_unless_it_is_trusted(tmp_path):
    model, array = one_input(tmp_path), pixels()[:1].transpose(0, 3, 1, 2)
    np.save(tmp_path / "x.npy", array)
    for flags, given in [((), array / 255), (("--trust-samples",), array)]:
        edgewise("run", model, tmp_path / "x.npy", *DEMO_RECIPE, *flags, "-o", tmp_path / "out")
        found = np.load(tmp_path / "out/output_0.npy")
        np.testing.assert_allclose(found, oracle(model, {"x0": given})[0], atol=1e-3)


@pytest.mark.parametrize(
    ("prepare", "flags", "code"),
    [
        (lambda x: centred(centred(x)), CENTRED, "input-range"),
        (centred, DEMO_RECIPE, "input-range"),
        (lambda x: x / 255 / 255, (), "input-range"),
        (lambda x: np.concatenate([x[:4], x[4:] / 255]), DEMO_RECIPE, "input-range"),
        (lambda x: x.reshape(-1, 3, 48, 64).transpose(0, 2, 3, 1), (), "input-layout"),
        (np.zeros_like, (), "same-samples"),
    ],
)
def test_arrays_that_cannot_be_mended_are_refused_unless_trusted(tmp_path, prepare, flags, code):
    np.save(tmp_path / "x.npy", prepare(pixels()).astype(np.float32).transpose(0, 3, 1, 2))
    words = (one_input(tmp_path), "--calib", tmp_path / "x.npy", *flags, "-o", tmp_path / "out")
    for verb in (["convert"], ["export", "--target", "rk3588"]):
        assert refusal(*verb, *words)["code"] == code
    assert not (tmp_path / "out").exists()
    edgewise("convert", *words, *FAST, "--trust-samples")


def saved(folder, pictures):
    folder.mkdir()
    for index, picture in enumerate(pictures):
        cv2.imwrite(folder / f"{index}.png", picture)
    return folder


def test_blank_dark_and_empty_scenes(tmp_path):
    convert = ("convert", SHAPES, *DEMO_RECIPE, *FAST, "-o", tmp_path / "out", "--calib")
    covered = np.random.default_rng(0).integers(0, 3, (8, 30, 60, 3), np.uint8)
    assert refusal(*convert, saved(tmp_path / "covered", covered))["code"] == "same-samples"
    dark = saved(tmp_path / "dark", [cv2.imread(path) // 5 for path in PICTURES])
    assert "dark" in diagnostic(edgewise(*convert, dark), "input-range")["message"]
    ramp = np.linspace(90, 110, 192, dtype=np.uint8)[None, :, None].repeat(192, 0)
    empty = saved(tmp_path / "empty", [ramp + shade for shade in range(8)])
    assert "nothing-found" in codes(edgewise(*convert, empty))


def test_a_detector_shows_that_its_input_is_too_large(tmp_path):
    out = ("-o", tmp_path / "out")
    for words in [("convert", "--calib", *PICTURES, *out), ("run", PICTURES[0])]:
        error = refusal(words[0], SHAPES, *words[1:], "--resize", "letterbox")
        assert (error["code"], "--std 255" in error["help"]) == ("input-range", True)
    np.save(
        tmp_path / "x.npy", cv2.dnn.blobFromImages(list(map(cv2.imread, PICTURES)), 1, [192] * 2)
    )
    assert "too large" in refusal("convert", SHAPES, "--calib", tmp_path / "x.npy", *out)["message"]


@pytest.mark.parametrize(
    ("name", "flags", "pictures", "words"),
    [
        ("onnx/yolox_nano.onnx", "--decoder yolox --std 255", "coco", "finds nothing"),
        ("onnx/squeezenet1_1.onnx", "--std 255", "imagenet", "too small"),
        ("tflite/mobilenet_v1_025_224.tflite", "--color rgb", "imagenet", "too large"),
        ("onnx/ultraface_rfb_320.onnx", "--mean 127", "coco", "BatchNorm"),
        ("onnx/ppocr_cls.onnx", "--mean 0 --tensor-shapes x=[1,3,48,192]", "coco", "BatchNorm"),
    ],
)
def test_trained_models_show_a_wrong_scale(corpus, tmp_path, name, flags, pictures, words):
    calib = ("--calib", corpus / pictures / "calibration")
    error = refusal("convert", corpus / name, *flags.split(), *calib, "-o", tmp_path)
    assert (error["code"], words in error["message"]) == ("input-range", True)


def test_batch_norm_knows_the_scale_of_training(tmp_path):
    g, unit = Graph(), pixels().transpose(0, 3, 1, 2) / 255
    x = g.conv(g.input(1, 3, 48, 64), 3, 8, 3)
    maps = np.concatenate(
        [oracle(g.model(x).SerializeToString(), {"x0": u[None]})[0] for u in unit]
    )
    statistics = maps.mean((0, 2, 3)), maps.var((0, 2, 3))
    model = g.save(tmp_path, g.BatchNormalization(x, g.noise(8), g.noise(8), *statistics))
    convert = ("convert", model, "--calib", *PICTURES, *FAST, "-o", tmp_path / "out")
    for deviation in (255, 58):
        assert "input-range" not in codes(edgewise(*convert, "--std", deviation))
    error = refusal(*convert, "--std", 1)
    assert (error["nodes"], "too large" in error["message"]) == (["n1"], True)


def test_a_mean_and_std_for_unit_pixels_are_scaled(tmp_path):
    model = one_input(tmp_path)
    answer = edgewise("inspect", model, "--mean", "0.5", "--std", "0.25")
    recipe = answer["inputs"][0]["preprocessing"]
    assert (recipe["mean"], recipe["std"]) == ([127.5], [63.75])
    assert refusal("inspect", model, "--std", 1 / 255)["code"] == "recipe-invalid"


def test_scales_are_never_used_with_another_range(demo, tmp_path):
    for name in ("model.ewm", "model.ewa"):
        assert refusal("run", demo / name, PICTURES[0], "--std", 1)["code"] == "recipe-replaced"
    edgewise(
        "convert", demo / "model.ewa", "--std", 250, "--calib", *PICTURES, *FAST, "-o", tmp_path
    )

    compiled(one_input(tmp_path), pixels())
    run = ("run", tmp_path / "out/model.ewm", PICTURES[0], "--std")
    assert refusal(*run, 255)["code"] == "recipe-invalid"
    edgewise(*run, 1)


@pytest.mark.parametrize(
    "words",
    [
        "inspect MODEL --std 255 --pad-value 0",
        "inspect MODEL --views fold",
        "run MODEL PICTURE --std 255 --score-threshold 0.5",
        "run MODEL PICTURE --std 255 --max-detections 3",
        "export MODEL --target hailo8 --calib PICTURE -o OUT",
        "export MODEL --target hailo8 --std 255 --ranges kl -o OUT",
        "export MODEL --format onnx --activation-bits 16 -o OUT",
        "report MODEL --precision n0=int16 -o OUT",
        "report MODEL --with-pictures -o OUT",
        "verify MODEL --dtype uint8",
        "verify MODEL --tolerance device=20",
        "doctor SHAPES --images PICTURE --dtype uint8",
        "doctor SHAPES --images PICTURE --label-offset 1",
        "inspect SHAPES --decoder yolov8 --strides 4,8",
    ],
)
def test_no_flag_is_accepted_and_ignored(tmp_path, words):
    known = {"MODEL": one_input(tmp_path), "PICTURE": PICTURES[0], "SHAPES": SHAPES}
    refusal(*((known | {"OUT": tmp_path / "out"}).get(word, word) for word in words.split()))
    assert not (tmp_path / "out").exists()


def labelled_scene(folder, shift):
    names = (DEMO / "classes.txt").read_text().split()
    lines = []
    for one in json.loads((DEMO / "scene.json").read_text()):
        corners = np.reshape(one["box"], (2, 2)) / (640, 480)
        numbers = [*corners.mean(0), *np.diff(corners, axis=0)[0]]
        lines.append(f"{(names.index(one['label']) + shift) % 3} {' '.join(map(str, numbers))}\n")
    (saved(folder, [cv2.imread(DEMO / "scene.jpg")]) / "0.txt").write_text("".join(lines))
    return "--images", folder, "--labels", folder


def test_a_loss_limit_is_met_or_the_status_is_1(tmp_path):
    convert = ("convert", SHAPES, *DEMO_RECIPE, *FAST, "--calib", *PICTURES, "--max-loss", 1)
    convert += (
        "--weight-bits",
        4,
        "--percentile",
        60,
        "--skip",
        "promotion",
        "-o",
        tmp_path / "out",
    )
    assert refusal(*convert, *labelled_scene(tmp_path / "wrong", 1))["code"] == "labels-unmatched"
    process = execute(*convert, *labelled_scene(tmp_path / "right", 0), "--json")
    assert (process.returncode, json.loads(process.stdout)["loss"] > 1) == (1, True)
    assert (tmp_path / "out/model.ewm").exists()


def recording(path, width, height, count):
    frame = nv12(cv2.resize(cv2.imread(DEMO / "scene.jpg"), (width, height)))
    path.write_bytes(frame.tobytes() * count)
    return path


def test_a_recordings_rows_show_its_frame_size(demo, tmp_path):
    run = ("run", demo / "model.ewm", "--input-type", "nv12", path := tmp_path / "camera.nv12")
    for width, height, count in [(1920, 1080, 4), (640, 480, 1)]:
        recording(path, width, height, count)
        stated = edgewise(*run, "--frame-size", f"{width}x{height}")["results"]
        assert edgewise(*run)["results"] == stated
        assert (len(stated), len(stated[0]["detections"]) > 2) == (count, True)
    recording(path, 1920, 1080, 4)
    assert "1920x1080" in refusal(*run, "--frame-size", "1280x720")["help"]
    recording(path, 576, 384, 2)
    assert "576xHEIGHT" in refusal(*run)["help"]
    recording(path, 192, 192, 50)
    assert len(edgewise(*run)["results"]) == 50


def test_a_missing_file_is_named_as_such_among_several_inputs(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Add(g.input(1, 2), g.input(1, 2)))
    assert refusal("run", model, tmp_path / "absent.npz")["code"] == "file-missing"


def test_eval_stops_where_run_does(tmp_path):
    words = ("eval", SHAPES, "--std", 1, *labelled_scene(tmp_path / "val", 0))
    assert refusal(*words)["code"] == "input-range"
    assert edgewise(*words, "--trust-samples")["map"] < 30


@pytest.mark.parametrize("flags", [(), DEMO_RECIPE])
def test_a_quantized_model_refuses_any_array_far_beyond_its_scale(tmp_path, flags):
    compiled(one_input(tmp_path), pixels() / 255, *flags)
    stack = pixels().transpose(0, 3, 1, 2) / 255
    stack[1] *= 255
    np.save(tmp_path / "mixed.npy", stack)
    assert (
        "mixed.npy[1]"
        in refusal("run", tmp_path / "out/model.ewm", tmp_path / "mixed.npy")["message"]
    )


def test_an_int8_detector_that_finds_nothing_is_status_1(tmp_path):
    flags = (*DEMO_RECIPE, *FAST, "--calib", *PICTURES, "--percentile", 50, "-o", tmp_path)
    process = execute("convert", SHAPES, *flags)
    assert (process.returncode, "finds nothing" in process.stderr) == (1, True)


def test_coco_boxes_that_are_corners_are_refused(tmp_path):
    boxes = [one["box"] for one in json.loads((DEMO / "scene.json").read_text())]
    labels = {
        "images": [{"id": 1, "file_name": "scene.jpg", "width": 640, "height": 480}],
        "annotations": [{"image_id": 1, "category_id": 0, "bbox": box} for box in boxes],
        "categories": [{"id": index, "name": str(index)} for index in range(3)],
    }
    (tmp_path / "coco.json").write_text(json.dumps(labels))
    data = ("--images", DEMO / "scene.jpg", "--labels", tmp_path / "coco.json")
    assert "corners" in refusal("eval", SHAPES, *DEMO_RECIPE, *data)["message"]


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_an_exported_file_carries_its_preprocessing_and_names(tmp_path, kind):
    flags = (*DEMO_RECIPE, "--class-names", DEMO / "classes.txt", "--input-type", "nv12")
    edgewise("export", SHAPES, *flags, "--format", kind, "-o", path := tmp_path / "exported")
    found, wanted = edgewise("inspect", path), edgewise("inspect", SHAPES, *flags)
    assert found["class_names"] == wanted["class_names"]
    for key in ("preprocessing", "camera"):
        assert found["inputs"][0][key] == wanted["inputs"][0][key]
