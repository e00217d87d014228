"""Faults planted in the preprocessing and the quantization of real models."""

import json
import shutil

import cv2
import numpy as np
import pytest
from frames import even, letterboxed, nv12, unit_input
from harness import DEMO, DEMO_RECIPE, codes, edgewise, oracle, refusal

SQUEEZENET, MOBILENET = "onnx/squeezenet1_1.onnx", "tflite/mobilenet_v1_025_224.tflite"
FASTESTDET, V8, V5 = "onnx/fastestdet.onnx", "onnx/yolov8n.onnx", "onnx/yolov5n_fp16.onnx"
# As the corpus states them.
RECIPES = {
    SQUEEZENET: {"color": "bgr", "mean": "104,117,123", "std": "1", "resize": "center-crop:256"},
    MOBILENET: {"color": "rgb", "mean": "127.5", "std": "127.5", "resize": "center-crop:256"},
    FASTESTDET: {"color": "bgr", "mean": "0", "std": "255", "resize": "stretch"},
}
IMAGENET = {"mean": "123.675,116.28,103.53", "std": "58.395,57.12,57.375"}


def labelled(corpus, model):
    if model == FASTESTDET:
        return "--images", corpus / "coco/eval", "--labels", corpus / "coco/instances_eval.json"
    return "--images", corpus / "imagenet/eval", "--labels", corpus / "imagenet/eval/labels.txt"


def flags_of(model, **changes):
    words = [
        word for key, value in (RECIPES[model] | changes).items() for word in (f"--{key}", value)
    ]
    return [*words, "--decoder", "fastestdet"] if model == FASTESTDET else words


def causes(*arguments):
    return [cause["cause"] for cause in edgewise("doctor", *arguments)["causes"]]


def assert_normalizes_as(found, recipe):
    assert found["color"] == recipe["color"]
    for key in ("mean", "std"):
        assert found[key] == [float(number) for number in recipe[key].split(",")]


@pytest.mark.parametrize("model", RECIPES)
def test_the_recipe_is_found_with_no_hint(corpus, model):
    answer = edgewise("doctor", corpus / model, *labelled(corpus, model))
    assert_normalizes_as(answer["preprocessing"][0], RECIPES[model])
    assert (answer["ranked_by"], answer["causes"]) == ("labels", [])
    assert edgewise("inspect", corpus / model, *answer["flags"].split())["inputs"]


@pytest.mark.parametrize("model", [MOBILENET, FASTESTDET])
def test_labels_leave_a_right_recipe_alone(corpus, model):
    assert not causes(corpus / model, *labelled(corpus, model), *flags_of(model))


def some_labelled(corpus, model, folder, step):
    """A part of `labelled`, which shortens the search."""
    _, images, _, labels = labelled(corpus, model)
    if model == FASTESTDET:
        truth = json.loads(labels.read_text())
        truth["images"] = truth["images"][::step]
        names = {image["id"]: image["file_name"] for image in truth["images"]}
        truth["annotations"] = [one for one in truth["annotations"] if one["image_id"] in names]
        text, names = json.dumps(truth), names.values()
    else:
        lines = labels.read_text().splitlines(keepends=True)[::step]
        text, names = "".join(lines), [line.split()[0] for line in lines]
    (folder / labels.name).write_text(text)
    (folder / "images").mkdir()
    for name in names:
        (folder / "images" / name).symlink_to(images / name)
    return "--images", folder / "images", "--labels", folder / labels.name


@pytest.mark.parametrize(
    ("model", "changes", "cause"),
    [
        (MOBILENET, {"color": "bgr"}, "color-order"),
        (FASTESTDET, {"color": "rgb"}, "color-order"),
        (MOBILENET, {"mean": "0", "std": "1"}, "range"),
        (FASTESTDET, {"std": "1"}, "range"),
        (MOBILENET, IMAGENET, "mean-std"),
        (FASTESTDET, IMAGENET, "mean-std"),
    ],
)
def test_labels_show_a_wrong_recipe(corpus, tmp_path, model, changes, cause):
    data = some_labelled(corpus, model, tmp_path, 4 if cause == "color-order" else 10)
    assert causes(corpus / model, *data, *flags_of(model, **changes)) == [cause]


def test_without_labels_it_is_called_a_guess(corpus):
    answer = edgewise("doctor", corpus / MOBILENET, "--images", corpus / "imagenet/calibration")
    assert answer["ranked_by"] == "confidence"
    assert "guess" in answer["preprocessing"][0]["evidence"]
    assert answer["preprocessing"][0]["std"] != [1]
    assert "check-skipped" in codes(answer)


def test_a_reference_output_pins_the_whole_recipe(tmp_path):
    model, scene = DEMO / "shapes.onnx", DEMO / "scene.jpg"
    (port,) = edgewise("inspect", model)["inputs"]
    (output,) = oracle(model, {port["name"]: unit_input(cv2.imread(scene), port["shape"][-1])})
    np.save(tmp_path / "output.npy", output)
    arguments = (model, "--images", scene, "--reference", tmp_path / "output.npy")
    assert edgewise("doctor", *arguments)["flags"].startswith(" ".join(DEMO_RECIPE))
    assert not causes(*arguments, *DEMO_RECIPE)
    assert causes(*arguments, *DEMO_RECIPE[:-1], "stretch") == ["resize"]
    assert causes(*arguments, "--color", "bgr", *DEMO_RECIPE[2:]) == ["color-order"]


def planes(rgb):
    return np.float32(rgb).transpose(2, 0, 1)


def square(bgr):
    return letterboxed(bgr, 640)[0]


def swapped_chroma(frame):
    return np.concatenate([frame[:640], frame[640:].reshape(-1, 2)[:, ::-1].reshape(-1, 640)])


NV12 = ("--input-type", "nv12", "--input-range")
BOARD_INPUTS = {
    "right": (lambda x: unit_input(x, 640), (), None),
    "right, by another filter": (lambda x: unit_input(cv2.blur(x, (2, 2)), 640), (), None),
    "right bytes": (lambda x: square(x)[..., ::-1], ("--input-type", "rgb"), None),
    "right frame": (lambda x: nv12(square(x)), (*NV12, "video"), None),
    "bgr": (lambda x: unit_input(x, 640)[:, ::-1], (), "color-order"),
    "bgr bytes": (square, ("--input-type", "rgb"), "color-order"),
    "nv21": (lambda x: swapped_chroma(nv12(square(x))), (*NV12, "video"), "color-order"),
    "0..255": (lambda x: unit_input(x, 640) * 255, (), "range"),
    "imagenet": (
        lambda x: planes((square(x)[..., ::-1] - [123.7, 116.3, 103.5]) / [58.4, 57.1, 57.4]),
        (),
        "mean-std",
    ),
    "stretched": (lambda x: unit_input(cv2.resize(x, (640, 640)), 640), (), "resize"),
    "nhwc": (lambda x: unit_input(x, 640).transpose(0, 2, 3, 1), (), "input-layout"),
    "signed": (lambda x: square(x)[..., ::-1] ^ 128, ("--input-type", "rgb"), "offset-128"),
    "full as video": (lambda x: nv12(square(x), True), (*NV12, "video"), "yuv-range"),
    "video as full": (lambda x: nv12(square(x)), (*NV12, "full"), "yuv-range"),
}


@pytest.fixture(scope="module")
def few(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    for path in sorted((corpus / "coco/calibration").iterdir())[:4]:
        shutil.copy(path, folder)
    return folder


@pytest.mark.parametrize("kind", BOARD_INPUTS)
@pytest.mark.parametrize(("model", "index"), [(V8, 0), (V5, 2)])
def test_a_boards_input_is_explained(corpus, few, tmp_path, model, index, kind):
    make, flags, cause = BOARD_INPUTS[kind]
    (tmp_path / "input.bin").write_bytes(make(cv2.imread(sorted(few.iterdir())[index])).tobytes())
    given = ("--images", few, "--device-input", tmp_path / "input.bin")
    assert causes(corpus / model, *DEMO_RECIPE, *flags, *given) == ([cause] if cause else [])


@pytest.mark.parametrize(
    ("make", "flags", "expected"),
    [
        (nv12, (*NV12, "video"), []),
        (lambda x: nv12(x, True), (*NV12, "full"), []),
        (lambda x: x, ("--input-type", "bgr"), []),
        (nv12, (*NV12, "full"), ["yuv-range"]),
        (lambda x: nv12(x, True), (*NV12, "video"), ["yuv-range"]),
        (lambda x: nv12(x) ^ 128, (*NV12, "video"), ["offset-128"]),
        (lambda x: x.transpose(2, 0, 1), ("--input-type", "bgr"), ["input-layout"]),
        (lambda x: x, ("--input-type", "bgr", "--input-layout", "nchw"), ["input-layout"]),
    ],
)
@pytest.mark.parametrize("model", [SQUEEZENET, FASTESTDET])
def test_frames_speak_for_themselves(corpus, few, tmp_path, model, make, flags, expected):
    for path in few.iterdir():
        frame = make(even(cv2.resize(cv2.imread(path), (320, 240))))
        (tmp_path / f"{path.stem}.bin").write_bytes(frame.tobytes())
    given = ("--images", tmp_path, "--frame-size", "320x240")
    assert causes(corpus / model, *flags_of(model), *flags, *given) == expected


@pytest.mark.parametrize("model", [MOBILENET, FASTESTDET])
def test_quantization_is_blamed_last(corpus, few, tmp_path, model):
    for path in few.iterdir():
        cv2.imwrite(tmp_path / path.name, cv2.imread(path) // 32 + 120)
    for calibration, expected in [(tmp_path, ["quantization"]), (few, [])]:
        flags = ("--calib", calibration, *flags_of(model))
        edgewise("convert", corpus / model, *flags, "-o", tmp_path / "out")
        answer = edgewise("doctor", tmp_path / "out/model.ewa", "--images", few)
        assert [cause["cause"] for cause in answer["causes"]] == expected
        assert all("edgewise analyze" in cause["remedy"] for cause in answer["causes"])


def test_what_cannot_be_examined_is_refused(demo, tmp_path):
    (tmp_path / "input.bin").write_bytes(b"12345")
    scene = ("--images", DEMO / "scene.jpg")
    error = refusal("doctor", demo / "model.ewa", *scene, "--device-input", tmp_path / "input.bin")
    assert error["code"] == "tensor-mismatch"
    edgewise("preprocess", demo / "model.ewa", DEMO / "scene.jpg", "-o", tmp_path / "arrays")
    error = refusal("doctor", demo / "model.ewa", "--images", tmp_path / "arrays")
    assert "already preprocessed" in error["message"]


def test_a_model_that_works_with_no_recipe_is_not_called_healthy(tmp_path):
    model, scene = DEMO / "shapes.onnx", DEMO / "scene.jpg"
    edgewise("run", model, *DEMO_RECIPE, DEMO / "calibration/00.jpg", "-o", tmp_path)
    flags = ("--images", scene, "--reference", tmp_path / "output_0.npy")
    assert causes(model, *DEMO_RECIPE, *flags) == ["unexplained"]
    assert refusal("doctor", model, *flags, "--labels", tmp_path)["code"] == "usage"


def test_frames_need_no_recipe_and_their_flags_are_corrected(few, tmp_path):
    for path in few.iterdir():
        np.save(tmp_path / f"{path.stem}.npy", nv12(even(cv2.imread(path)), full_range=True))
    answer = edgewise("doctor", DEMO / "shapes.onnx", "--images", tmp_path, "--input-type", "nv12")
    assert "--input-type nv12 --input-range full" in answer["flags"]
