"""`eval` with other labels than COCO's boxes, and beside the float model."""

import json
import shutil

import cv2
import numpy as np
import pytest
from coco import PICTURES, pycocotools_figures, rough_labels
from graphs import Graph
from harness import DEMO, edgewise, refusal
from pycocotools import mask as rle


def test_yolo_labels_score_as_the_same_in_coco(demo, tmp_path):
    path = rough_labels(demo, tmp_path / "labels.json", 0)
    labels = json.loads(path.read_text())
    labels["annotations"] = [one for one in labels["annotations"] if not one["iscrowd"]]
    # Equal scores go by the images' ids, and without ids by their names.
    for one in labels["images"]:
        one["id"] = 200 - one["id"]
    for one in labels["annotations"]:
        one["image_id"] = 200 - one["image_id"]
    path.write_text(json.dumps(labels))
    ids = [category["id"] for category in labels["categories"]]
    shutil.copytree(PICTURES, tmp_path / "images/val")
    (tmp_path / "labels/val").mkdir(parents=True)
    for image in labels["images"]:
        size = np.tile(cv2.imread(PICTURES / image["file_name"]).shape[1::-1], 2)
        lines = []
        for one in labels["annotations"]:
            x, y, w, h = one["bbox"]
            if one["image_id"] == image["id"]:
                numbers = [ids.index(one["category_id"]), *[x + w / 2, y + h / 2, w, h] / size]
                lines.append(" ".join(map(str, numbers)) + "\r\n")
        (tmp_path / "labels/val" / image["file_name"]).with_suffix(".txt").write_text(
            "".join(lines)
        )
    expected = pycocotools_figures(demo / "model.ewm", PICTURES, path, ids)["map"]
    arguments = ("eval", demo / "model.ewm", "--images", tmp_path / "images/val")
    for flags in ((), ("--labels", tmp_path / "labels/val")):
        assert edgewise(*arguments, *flags)["map"] == pytest.approx(expected, abs=0.01)
    for path in (tmp_path / "labels/val").iterdir():
        path.write_text(path.read_text().replace("\n", " 0.1 0.2 2 0.3 0.4 1\n"))
    assert edgewise(*arguments)["map"] == pytest.approx(expected, abs=0.01)
    (tmp_path / "labels/val/00.txt").write_text("0 0.5 0.5 0.1 0.1\n1 120 80 30 30\n")
    assert "line 2" in refusal(*arguments)["message"]


def test_class_folders(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Softmax(g.Flatten(g.GlobalAveragePool(g.input(1, 3, 4, 4)))))
    (tmp_path / "names.txt").write_text("red\ngreen\nblue\n")
    for folder, channels in {"red": [2, 2], "green": [1], "blue": [1]}.items():
        (tmp_path / "set" / folder).mkdir(parents=True)
        for index, channel in enumerate(channels):
            colour = np.zeros((4, 4, 3), np.uint8)
            colour[..., channel] = 255
            cv2.imwrite(tmp_path / f"set/{folder}/{index}.png", colour)
    flags = ("--std", 255, "--class-names", tmp_path / "names.txt", "--images", tmp_path / "set")
    assert edgewise("eval", model, *flags)["top1"] == 75


def test_float_stands_beside_int8(demo, tmp_path):
    data = ("--images", PICTURES, "--labels", rough_labels(demo, tmp_path / "labels.json", 1))
    answer = edgewise("eval", demo / "model.ewa", *data, "--compare")
    assert answer["map"] == edgewise("eval", demo / "model.ewm", *data)["map"]
    in_float = edgewise("eval", demo / "model.ewa", *data, "--stage", "parsed")
    assert answer["float"]["map"] == in_float["map"]
    losses = [entry["float"] - entry["quantized"] for entry in answer["worst"]]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] > 0
    assert refusal("eval", demo / "model.ewm", *data, "--compare")["code"] == "stage-missing"


def test_mask_map_is_the_published_one_and_pycocotools(corpus, tmp_path):
    model, labels = corpus / "onnx/yolov8n_seg.onnx", corpus / "coco/instances_eval.json"
    flags = ("--images", corpus / "coco/eval", "--labels", labels, "--stage", "optimized")
    answer = edgewise("eval", model, *flags)
    assert (answer["mask_map"], answer["mask_map50"]) == pytest.approx((30.9, 49.1), abs=0.1)

    truth = json.loads(labels.read_text())
    crowded = {one["image_id"] for one in truth["annotations"] if one["iscrowd"]}
    truth["images"] = sorted(truth["images"], key=lambda image: image["id"] not in crowded)[:16]
    kept = {image["id"] for image in truth["images"]}
    truth["annotations"] = [one for one in truth["annotations"] if one["image_id"] in kept]
    (few := tmp_path / "few.json").write_text(json.dumps(truth))
    (images := tmp_path / "images").mkdir()
    for image in truth["images"]:
        shutil.copy(corpus / "coco/eval" / image["file_name"], images)
    answer = edgewise("eval", model, "--images", images, "--labels", few)
    expected = pycocotools_figures(model, images, few, kind="segm")
    assert answer["mask_map"] == pytest.approx(expected["map"], abs=1e-3)


POSE_FLAGS = ("--std", 255, "--resize", "letterbox")


def test_keypoint_map_equals_pycocotools(corpus, tmp_path):
    model, random = tmp_path / "pose.ewa", np.random.default_rng(0)
    edgewise("parse", corpus / "cases/yolov8_pose/model.onnx", *POSE_FLAGS, "-o", model)
    images, annotations = [], []
    flags = ("--score-threshold", 0.001, "--max-detections", 4)
    for index, result in enumerate(edgewise("run", model, PICTURES, *flags)["results"]):
        images.append({"id": index, "file_name": f"{index:02}.jpg"})
        for found in result["detections"]:
            left, top, right, bottom = found["box"]
            points = np.array(found["keypoints"]) + random.normal(0, 5, (5, 3))
            points[:, 2] = random.choice([0, 1, 2], 5)
            annotations.append(
                {"id": len(annotations) + 1, "image_id": index, "category_id": 1, "iscrowd": 0}
                | {"bbox": [left, top, right - left, bottom - top], "area": 900}
                | {
                    "keypoints": points.ravel().tolist(),
                    "num_keypoints": int(sum(points[:, 2] > 0)),
                }
            )
    labels, categories = tmp_path / "labels.json", [{"id": 1, "name": "person"}]
    labels.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    expected = pycocotools_figures(model, PICTURES, labels, kind="keypoints")["map"]
    assert 1 < expected < 99
    answer = edgewise("eval", model, "--images", PICTURES, "--labels", labels)
    assert answer["keypoint_map"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("task", ["seg", "pose", "obb"])
def test_run_draws_more_than_boxes(corpus, tmp_path, task):
    flags = (*POSE_FLAGS, "--score-threshold", 0, "--max-detections", 20, "-o", tmp_path)
    answer = edgewise("run", corpus / f"cases/yolov8_{task}/model.onnx", DEMO / "scene.jpg", *flags)
    detections = answer["results"][0]["detections"]
    found = max(detections, key=lambda one: rle.area(one["mask"]) if task == "seg" else 0)
    drawn = np.any(
        cv2.imread(tmp_path / "scene.annotated.png") != cv2.imread(DEMO / "scene.jpg"), 2
    )
    if task == "seg":
        points = np.argwhere(rle.decode(found["mask"]))[:, ::-1]
    elif task == "pose":
        points = np.array([point[:2] for point in found["keypoints"] if point[2] >= 0.5])
    else:
        x, y, width, height, angle = found["rotated_box"]
        points = cv2.boxPoints(((x, y), (width, height), np.degrees(angle)))
    inside = [
        (x, y) for x, y in points.astype(int) if 0 <= x < drawn.shape[1] and 0 <= y < len(drawn)
    ]
    assert inside
    assert np.mean([drawn[y, x] for x, y in inside]) > 0.95


def test_nv12_costs_little_accuracy(corpus, tmp_path):
    data = ("--images", corpus / "coco/eval", "--labels", corpus / "coco/instances_eval.json")
    flags = ("--calib", corpus / "coco/calibration", "--effort", "fast", "--input-type", "nv12")
    edgewise("convert", corpus / "onnx/yolov8n.onnx", *flags, "-o", tmp_path)
    in_rgb = edgewise("eval", tmp_path / "model.ewm", *data, "--input-type", "rgb")
    in_nv12 = edgewise("eval", tmp_path / "model.ewm", *data)
    assert in_nv12["map"] != in_rgb["map"]
    assert in_nv12["map"] >= in_rgb["map"] - 1
