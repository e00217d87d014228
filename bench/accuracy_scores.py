"""Accuracy by pycocotools or by counting, and paired comparisons with the float model."""

import contextlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from accuracy_models import Array, Model
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

# For one picture: its best class, or a row of corners, score and class for each detection.
Answer = Any
Picks = NDArray[np.int64]
DECODING = {"--score-threshold": 0.001, "--iou-threshold": 0.65, "--max-detections": 100}


class Scored(Protocol):
    def on(self, picks: Picks) -> float:
        """In percent, on the pictures with these indices."""


class Top1:
    def __init__(self, hits: Sequence[bool]) -> None:
        self.hits = np.array(hits)

    def on(self, picks: Picks) -> float:
        return 100 * float(self.hits[picks].mean())


class AveragePrecision:
    """pycocotools' matches, accumulated again for any choice of pictures."""

    def __init__(self, evaluation: Any) -> None:
        position = {image: index for index, image in enumerate(evaluation.params.imgIds)}
        by_class: dict[int, list[Any]] = {}
        for entry in filter(None, evaluation.evalImgs):
            by_class.setdefault(entry["category_id"], []).append(entry)
        self.classes = []
        for entries in by_class.values():
            objects = np.zeros(len(position))
            for entry in entries:
                objects[position[entry["image_id"]]] = np.sum(entry["gtIgnore"] == 0)
            order = np.argsort(-np.hstack([e["dtScores"] for e in entries]), kind="stable")
            owners = np.hstack(
                [np.full(len(e["dtScores"]), position[e["image_id"]]) for e in entries]
            )
            counted = ~np.hstack([e["dtIgnore"] for e in entries]).astype(bool)[:, order]
            right = (np.hstack([e["dtMatches"] for e in entries]) > 0)[:, order] & counted
            self.classes.append((objects, owners[order], right, counted))

    def on(self, picks: Picks) -> float:
        means = []
        for objects, owners, right, counted in self.classes:
            copies = np.bincount(picks, minlength=len(objects))
            if not (total := copies @ objects):
                continue
            found, tried = (np.cumsum(kind * copies[owners], 1) for kind in (right, counted))
            precision = np.maximum.accumulate((found / np.maximum(tried, 1))[:, ::-1], 1)[:, ::-1]
            for recall, curve in zip(found / total, precision, strict=True):
                at = np.searchsorted(recall, np.linspace(0, 1, 101))
                means.append(np.append(curve, 0)[at].mean())
        return 100 * float(np.mean(means))


class Dataset:
    def __init__(self, corpus: Path, model: Model) -> None:
        self.model = model
        root = corpus / ("coco" if model.decoder else "imagenet")
        self.calibration, self.folder = root / "calibration", root / "eval"
        if model.decoder:
            with contextlib.redirect_stdout(io.StringIO()):
                self.truth = COCO(root / "instances_eval.json")
            self.names = [self.truth.imgs[i]["file_name"] for i in sorted(self.truth.imgs)]
        else:
            lines = map(str.split, (self.folder / "labels.txt").read_text().splitlines())
            self.labels = {name: int(label) for name, label in lines}
            self.names = list(self.labels)

    def answers_of(self, session: Any) -> list[Answer]:
        answers: list[Answer] = []
        for name in self.names:
            tensor, back = self.model.prepared(self.folder / name)
            outputs: list[Array] = session.run(None, {session.get_inputs()[0].name: tensor})
            if not self.model.decoder:
                answers.append(int(outputs[0].argmax()))
                continue
            boxes, scores = self.model.decoder(outputs, self.model.side)
            best, labels = scores.max(1), scores.argmax(1)
            sized: Any = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)
            kept = list(cv2.dnn.NMSBoxesBatched(sized, best, labels, 0.001, 0.65)[:100])
            answers.append(np.column_stack([back(boxes[kept]), best[kept], labels[kept]]))
        return answers

    def answers_in(self, results: Sequence[dict[str, Any]]) -> list[Answer]:
        """From the JSON of `edgewise run`."""
        by_name = {Path(result["input"]).name: result for result in results}
        if not self.model.decoder:
            return [by_name[name]["classes"][0]["class"] for name in self.names]
        rows = (
            [[*d["box"], d["score"], d["class"]] for d in by_name[n]["detections"]]
            for n in self.names
        )
        return [np.array(some).reshape(-1, 6) for some in rows]

    def scored(self, answers: Sequence[Answer]) -> Scored:
        if not self.model.decoder:
            return Top1([a == b for a, b in zip(answers, self.labels.values(), strict=True)])
        return self.against(self.truth, answers)

    def entries(self, answers: Sequence[Answer]) -> list[dict[str, Any]]:
        categories = sorted(self.truth.cats)
        return [
            {
                "image_id": image,
                "category_id": categories[int(label)],
                "bbox": [left, top, right - left, bottom - top],
                "score": score,
            }
            for image, rows in zip(sorted(self.truth.imgs), answers, strict=True)
            for left, top, right, bottom, score, label in rows.tolist()
        ]

    def against(self, truth: COCO, answers: Sequence[Answer]) -> Scored:
        if not (found := self.entries(answers)):
            return Top1([False] * len(answers))
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
            evaluation.params.areaRng = evaluation.params.areaRng[:1]
            evaluation.evaluate()
        return AveragePrecision(evaluation)

    def drifts(self, answers: Sequence[Answer], expected: Sequence[Answer]) -> list[float]:
        """100 less the score against float's confident answers, on even and on odd pictures."""
        scored: Scored
        if self.model.decoder:
            with contextlib.redirect_stdout(io.StringIO()):
                labels = self.truth.loadRes(self.entries([a[a[:, 4] > 0.3] for a in expected]))
            scored = self.against(labels, answers)
        else:
            scored = Top1([a == b for a, b in zip(answers, expected, strict=True)])
        return [100 - scored.on(np.arange(first, len(answers), 2)) for first in (0, 1)]


def loss_of(found: Scored, expected: Scored, count: int) -> tuple[float, float, float]:
    """With its 95% interval, by drawing the same pictures again for both."""
    draws = np.random.default_rng(0).integers(0, count, (200, count))
    low, high = np.percentile(
        [expected.on(picks) - found.on(picks) for picks in draws], [2.5, 97.5]
    )
    every = np.arange(count)
    return expected.on(every) - found.on(every), low, high
