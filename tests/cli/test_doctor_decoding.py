"""Faults planted in a board's decoder, on real detectors."""

import json
import shutil

import cv2
import numpy as np
import pytest
from harness import DEMO, DEMO_RECIPE, edgewise, refusal

from board import ANCHORS, Decoder

V8, V11 = "onnx/yolov8n.onnx", "onnx/yolo11n.onnx"
V5, V5_LITE = "onnx/yolov5n_fp16.onnx", "tflite/yolov5n_fp16.tflite"
OTHER_ANCHORS = [12, 16, 19, 36, 40, 28, 36, 75, 76, 55, 72, 146, 142, 110, 192, 243, 459, 401]
FAULTS = {
    "20 classes": (Decoder(classes=20), "class-count"),
    "one class more": (Decoder(classes=81), "class-count"),
    "no sigmoid": (Decoder(sigmoids=0), "sigmoid-missing"),
    "two sigmoids": (Decoder(sigmoids=2), "sigmoid-twice"),
    "nchw as nhwc": (Decoder(stored="nchw"), "output-layout"),
    "nhwc as nchw": (Decoder(read="nchw"), "output-layout"),
    "padding kept": (Decoder(unpads=False), "letterbox"),
    "input's pixels": (Decoder(unpads=False, scales=False), "letterbox"),
    "strides reversed": (Decoder(strides=(32, 16, 8)), "strides"),
    "strides halved": (Decoder(strides=(4, 8, 16)), "strides"),
    "normalized": (Decoder(normalized=True), "normalized-boxes"),
    "classes from 1": (Decoder(first_class=1), "class-numbers"),
}


@pytest.fixture(scope="module")
def pictures(corpus, tmp_path_factory):
    """Smaller than the input, so that the way back has a scale too."""
    folder = tmp_path_factory.mktemp("pictures")
    for path in sorted((corpus / "coco/calibration").iterdir())[2:8]:
        cv2.imwrite(folder / f"{path.stem}.png", cv2.resize(cv2.imread(path), None, fx=0.8, fy=0.8))
    return folder


def causes(model, decoder, pictures, folder, count=None):
    """The doctor examines only the `count` pictures that have detections."""
    found = decoder.save(model, sorted(pictures.iterdir())[:count], folder / "found.json")
    answer = edgewise("doctor", model, *DEMO_RECIPE, "--images", pictures, "--detections", found)
    assert all(cause["evidence"] and cause["remedy"] for cause in answer["causes"])
    return [cause["cause"] for cause in answer["causes"]]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("model", [V8, V5])
def test_a_planted_fault_is_named(corpus, pictures, tmp_path, model, fault):
    decoder, cause = FAULTS[fault]
    count = None if fault == "20 classes" else 3  # It leaves too few traces in three.
    assert causes(corpus / model, decoder, pictures, tmp_path, count) == [cause]


@pytest.mark.parametrize("anchors", [ANCHORS[::-1], np.reshape(OTHER_ANCHORS, (3, 3, 2))])
@pytest.mark.parametrize("model", [V5, V5_LITE])
def test_wrong_anchors_are_named(corpus, pictures, tmp_path, model, anchors):
    assert causes(corpus / model, Decoder(anchors=anchors), pictures, tmp_path) == ["anchors"]


@pytest.mark.parametrize("threshold", [0.01, 0.25, 0.5])
@pytest.mark.parametrize("model", [V8, V11, V5, V5_LITE])
def test_a_healthy_decoder_is_left_alone(corpus, pictures, tmp_path, model, threshold):
    assert not causes(corpus / model, Decoder(threshold=threshold), pictures, tmp_path)


def test_cocos_results_are_read(demo, tmp_path):
    scene, path = DEMO / "scene.jpg", tmp_path / "results.json"
    (result,) = edgewise("run", demo / "model.ewm", scene)["results"]
    arguments = ("doctor", demo / "model.ewa", "--images", scene, "--detections", path)
    for share, expected in [(0, []), (0.5, ["box-format"]), (None, ["unexplained"])]:
        rows = []
        for found in result["detections"] if share is not None else []:
            corner, size = (
                np.array(found["box"][:2]),
                np.subtract(*np.split(np.array(found["box"]), 2)[::-1]),
            )
            box = [*(corner + share * size), *size]
            rows.append(
                {"image_id": "scene", "category_id": 7, "score": found["score"], "bbox": box}
            )
        path.write_text(json.dumps(rows))
        assert [cause["cause"] for cause in edgewise(*arguments)["causes"]] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"image_id": 1, "score": 1, "bbox": [1, 2]}]', "entry 1"),
        ('{"results": [{"input": "other.jpg", "detections": []}]}', "other.jpg"),
        ("[1,\n", "line 2"),
    ],
)
def test_detections_that_cannot_be_used_are_refused(demo, tmp_path, text, cause):
    (tmp_path / "found.json").write_text(text)
    flags = ("--images", DEMO / "scene.jpg", "--detections", tmp_path / "found.json")
    error = refusal("doctor", demo / "model.ewa", *flags)
    assert (error["code"], cause in error["message"]) == ("detections-invalid", True)


def test_settings_are_held_against_the_model(corpus, tmp_path):
    def causes_in(model, settings):
        flags = (*DEMO_RECIPE, "--images", DEMO / "scene.jpg", "--decoder-settings", settings)
        return [cause["cause"] for cause in edgewise("doctor", corpus / model, *flags)["causes"]]

    configs = corpus / "hailo-zoo/cfg-v2-extra/postprocess_config"
    assert not causes_in(V5, configs / "yolov5m_nms_config.json")
    assert causes_in(V5, configs / "yolov5m_vehicles_nms_config.json") == ["class-count"]
    own = tmp_path / "decoder.yaml"
    own.write_text(f"decoder:\n  anchors_table: {OTHER_ANCHORS}\n  strides: [8, 16, 64]\n")
    assert causes_in(V5, own) == ["strides", "anchors"]
    own.write_text("num_classes: 80\nreg_max: 16\nstrides: [32, 16, 8]\nsigmoid: false\n")
    assert causes_in(V8, own) == ["sigmoid-missing"]
    own.write_text("threshold: 0.3\n")
    flags = ("--images", DEMO / "scene.jpg", "--decoder-settings", own)
    assert refusal("doctor", corpus / V8, *flags)["code"] == "detections-invalid"


def test_detections_find_their_pictures_among_equal_names(demo, tmp_path):
    for index, folder in enumerate("ab"):
        (tmp_path / "set" / folder).mkdir(parents=True)
        shutil.copy(DEMO / f"calibration/0{index}.jpg", tmp_path / "set" / folder / "x.jpg")
    results = edgewise("run", demo / "model.ewm", tmp_path / "set")["results"]
    path = tmp_path / "found.json"
    arguments = ("doctor", demo / "model.ewa", "--images", tmp_path / "set", "--detections", path)

    def save(*names):
        named = [result | {"input": name} for result, name in zip(results, names, strict=True)]
        path.write_text(json.dumps({"results": named}))

    save("C:\\board\\a\\x.jpg", "C:\\board\\b\\x.jpg")
    assert not edgewise(*arguments)["causes"]
    save("x.jpg", "x.jpg")
    assert "fits both" in refusal(*arguments)["message"]
