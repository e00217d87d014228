"""pycocotools as the oracle for `eval`."""

import json
from pathlib import Path

import numpy as np
from harness import DEMO, edgewise
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

PICTURES = DEMO / "calibration"
CATEGORY_IDS = [9, 2, 5]
EVAL_DECODING = ("--score-threshold", 0.001, "--iou-threshold", 0.65, "--max-detections", 100)


def pycocotools_figures(model, images, labels, category_ids=None, kind="bbox"):
    """Scores the detections that `run` gives."""
    truth = COCO(labels)
    category_ids = category_ids or sorted(truth.cats)
    image_ids = {image["file_name"]: image["id"] for image in truth.imgs.values()}
    found = []
    for result in edgewise("run", model, images, *EVAL_DECODING)["results"]:
        for detection in result["detections"]:
            # JSON has float32's shortest digits. As doubles they can put an overlap past a limit.
            left, top, right, bottom = np.float32(detection["box"]).tolist()
            found.append(
                {
                    "image_id": image_ids[Path(result["input"]).name],
                    "category_id": category_ids[detection["class"]],
                    "bbox": [left, top, right - left, bottom - top],
                    "score": detection["score"],
                }
            )
            if kind == "segm":
                found[-1]["segmentation"] = detection["mask"]
            if kind == "keypoints":
                found[-1]["keypoints"] = np.ravel(detection["keypoints"]).tolist()
            if kind != "bbox":
                del found[-1]["bbox"]
    evaluation = COCOeval(truth, truth.loadRes(found), kind)
    if kind == "keypoints" and (points := len(found[0]["keypoints"]) // 3) != 17:
        evaluation.params.kpt_oks_sigmas = np.full(points, 1 / points)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return {"map": 100 * evaluation.stats[0], "map50": 100 * evaluation.stats[1]}


def rough_labels(demo, path, seed):
    """Labels near the detector's own boxes, with misses, wrong classes and crowds."""
    random = np.random.default_rng(seed)
    images, annotations = [], []
    for index, result in enumerate(edgewise("run", demo / "model.ewm", PICTURES)["results"]):
        images.append({"id": 100 - index, "file_name": f"{index:02}.jpg"})
        for detection in result["detections"] * 2:
            left, top, right, bottom = detection["box"] + random.normal(0, 1.5, 4)
            kind = detection["class"] if random.random() < 0.8 else random.integers(3)
            if random.random() < 0.6:
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": 100 - index,
                        "category_id": CATEGORY_IDS[kind],
                        "bbox": [left, top, abs(right - left), abs(bottom - top)],
                        "area": 1,
                        "iscrowd": int(random.random() < 0.15),
                    }
                )
    names = (DEMO / "classes.txt").read_text().split()
    categories = [{"id": i, "name": name} for i, name in zip(CATEGORY_IDS, names, strict=True)]
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path
