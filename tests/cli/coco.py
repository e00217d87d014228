"""pycocotools as the oracle for `eval`."""

from pathlib import Path

import numpy as np
from harness import edgewise
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

EVAL_DECODING = ("--score-threshold", 0.001, "--iou-threshold", 0.65, "--max-detections", 100)


def pycocotools_figures(model, images, labels, category_ids=None):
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
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return {"map": 100 * evaluation.stats[0], "map50": 100 * evaluation.stats[1]}
