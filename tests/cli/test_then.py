"""A second model on each detection's crop, from every interface."""

import json
import os
import sys

import cv2
import numpy as np
import pytest
from harness import DEMO, PROGRAM, ROOT, edgewise, oracle, refusal
from native import BUILD, call
from skimage.transform import SimilarityTransform
from task_models import (
    FLAGS,
    colour_reader,
    coloured_line,
    embedder,
    ink_finder,
    segmenter,
    unit_input,
)

ARCFACE = [
    [38.2946, 51.6963],
    [73.5318, 51.5014],
    [56.0252, 71.7366],
    [41.5493, 92.3655],
    [70.7299, 92.2041],
]


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    folder = tmp_path_factory.mktemp("second")
    edgewise("compile", embedder(folder / "m.onnx"), *FLAGS, "-o", folder / "m.ewm")
    return folder / "m.ewm"


def assert_embeds(entry, crop, second, folder):
    cv2.imwrite(folder / "crop.png", crop)
    expected = oracle(second.with_suffix(".onnx"), unit_input(folder / "crop.png"))[0][0]
    np.testing.assert_allclose(entry["then"]["embedding"], expected, atol=3e-3)


def test_each_box_is_cropped(demo, second, tmp_path):
    scene = cv2.imread(DEMO / "scene.jpg")
    found = edgewise("run", demo / "model.ewm", DEMO / "scene.jpg", "--then", second)["results"][0]
    assert len(found["detections"]) > 2
    for one in found["detections"]:
        left, top, right, bottom = np.floor(np.add(one["box"], 0.5)).astype(int)
        assert_embeds(one, scene[top:bottom, left:right], second, tmp_path)


def test_a_face_is_aligned_by_its_landmarks(corpus, second, tmp_path):
    flags = ("--decoder", "scrfd", "--mean", 127.5, "--std", 128, "--resize", "letterbox-top-left")
    paths = sorted((corpus / "coco/eval").iterdir())[:12]
    answer = edgewise("run", corpus / "more/scrfd_500m.onnx", *paths, *flags, "--then", second)
    faces = [(entry["input"], one) for entry in answer["results"] for one in entry["detections"]]
    assert len(faces) > 2
    for path, face in faces:
        wanted = (np.array(ARCFACE) - 56) * 48 / 112 + (32, 24)
        move = SimilarityTransform.from_estimate(np.array(face["keypoints"])[:, :2], wanted)
        assert_embeds(
            face, cv2.warpAffine(cv2.imread(path), move.params[:2], (64, 48)), second, tmp_path
        )


def test_what_cannot_be_chained_is_refused(demo, second, tmp_path):
    scene = DEMO / "scene.jpg"
    assert "needs boxes" in refusal("run", second, scene, "--then", second)["message"]
    error = refusal("run", demo / "model.ewm", scene, "--then", second.with_suffix(".onnx"))
    assert error["code"] == "recipe-unknown"


SCRIPT = """
import json, sys, cv2, numpy, edgewise, edgewise_rt
boxes, text, classes, image = sys.argv[1:]
frame = cv2.imread(image)
found = edgewise.Model(boxes, then=text).predict(image)
assert found == edgewise_rt.Model(boxes, then=text).predict(frame, "bgr")
assert found == next(edgewise.Model(boxes, then=text).stream(image))["detections"]
(full,) = edgewise.Model(classes).predict(image)
(small,) = edgewise_rt.Model(classes).predict(frame, "bgr")
assert full["regions"] == small["regions"] and full["maps"]["classes"].shape == frame.shape[:2]
assert numpy.array_equal(full["maps"]["classes"], small["maps"]["classes"])
print(json.dumps(found))
"""


def test_every_interface_reads_a_slanted_line_and_a_column(examples, tmp_path):
    page = np.full((288, 768, 3), 255, np.uint8)
    page[80:96, 60:316] = coloured_line("rgbr").repeat(2, 1)
    turn = cv2.getRotationMatrix2D((150, 70), 10, 1)
    page = cv2.warpAffine(page, turn, (768, 288), borderValue=(255, 255, 255))
    page[80:272, 500:516] = np.rot90(coloured_line("bbg").repeat(2, 1), -1)
    cv2.imwrite(image := tmp_path / "page.png", page)
    models = [tmp_path / f"{name}.ewm" for name in ("boxes", "text", "classes")]
    edgewise(
        "compile",
        ink_finder(tmp_path / "a.onnx", 288, 768),
        "--task",
        "text-boxes",
        *FLAGS,
        "-o",
        models[0],
    )
    edgewise(
        "compile", colour_reader(tmp_path / "b.onnx", 128, character="b\ng\nr"), "-o", models[1]
    )
    edgewise("compile", segmenter(tmp_path / "c.onnx"), *FLAGS, "-o", models[2])
    found = edgewise("run", models[0], image, "--then", models[1])["results"][0]["detections"]
    assert [one["then"]["text"] for one in found] == ["bbg", "rgbr"]

    board = call(
        PROGRAM.with_name("edgewise-rt"), "run", models[0], image, "--then", models[1], "--jsonl"
    )
    assert json.loads(board)["detections"] == found
    assert call(examples / "read", *models[:2], image).split() == ["bbg", "rgbr"]
    (library,) = examples.glob("prefix/**/libedgewise_rt.so")
    variables = {
        "PYTHONPATH": f"{BUILD / 'python'}:{ROOT / 'src/board'}",
        "LD_LIBRARY_PATH": str(library.parent),
    }
    assert (
        json.loads(
            call(sys.executable, "-B", "-c", SCRIPT, *models, image, env=os.environ | variables)
        )
        == found
    )
