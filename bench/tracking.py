"""Scores a tracker on the MOT sequences whose truth comes with motmetrics."""

from collections.abc import Callable
from pathlib import Path

import edgewise
import motmetrics
import numpy as np
from numpy.typing import NDArray

SEQUENCES = ["TUD-Campus", "TUD-Stadtmitte"]
Rows = NDArray[np.float64]


def rows_in(path: Path) -> Rows:
    """Frame, identity, left, top, right, bottom and score."""
    rows = np.loadtxt(path, delimiter=",")[:, :7]
    rows[:, 4:6] += rows[:, 2:4]
    return rows


def distances(truth: Rows, found: Rows) -> Rows:
    a, b = truth[:, None], found[None]
    shared = np.maximum(np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2], 0).prod(2)
    areas = (a[..., 2:] - a[..., :2]).prod(2) + (b[..., 2:] - b[..., :2]).prod(2)
    overlap = shared / (areas - shared)
    return np.where(overlap >= 0.5, 1 - overlap, np.nan)


def scores(corpus: Path, sequence: str, update: Callable[[Rows], Rows]) -> tuple[float, float]:
    """MOTA and IDF1. `update` turns a frame's boxes and scores into boxes and tracks."""
    detections = rows_in(corpus / f"more/tracking/{sequence}.det.txt")
    truth = rows_in(Path(motmetrics.__file__).parent / f"data/{sequence}/gt.txt")
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(1, int(truth[:, 0].max()) + 1):
        found = update(detections[detections[:, 0] == frame, 2:]).reshape(-1, 5)
        own = truth[truth[:, 0] == frame]
        events.update(own[:, 1], found[:, 4], distances(own[:, 2:6], found[:, :4]))
    summary = motmetrics.metrics.create().compute(events, metrics=["mota", "idf1"])
    return 100 * summary["mota"].item(), 100 * summary["idf1"].item()


def our_tracker(box: str = "smooth_box") -> Callable[[Rows], Rows]:
    tracker = edgewise.Tracker()

    def update(rows: Rows) -> Rows:
        found = tracker.update([{"box": row[:4], "score": row[4]} for row in rows])
        return np.array([[*one[box], one["track"]] for one in found])

    return update
