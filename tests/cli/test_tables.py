"""Detectors whose heads are tables, and selections that are run as they are."""

import numpy as np
import pytest
from detectors import HEIGHT, WIDTH, assert_rows, cells, detections, dfl_head, features, flattened
from graphs import Graph
from harness import diagnostic, edgewise, oracle, refusal
from scipy.special import expit, softmax


def queries(g, bias):
    x = g.Transpose(flattened(g, features(g, (8,))), perm=[0, 2, 1])
    logits = g.Add(g.MatMul(x, g.noise(8, len(bias), scale=0.5)), np.float32(bias))
    return logits, g.Sigmoid(g.Add(g.MatMul(x, g.noise(8, 4, scale=0.3)), g.noise(4)))


def corners_of(boxes):
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * [
        WIDTH,
        HEIGHT,
        WIDTH,
        HEIGHT,
    ]


@pytest.mark.parametrize("family", ["detr", "rt-detr", "joined"])
def test_queries(tmp_path, family):
    g = Graph()
    logits, boxes = queries(g, [0, 0, 0, 5] if family == "detr" else [-4, -4, -4])
    outputs = (
        [g.Concat(boxes, g.Sigmoid(logits), axis=2)] if family == "joined" else [logits, boxes]
    )
    raw, shares = (one[0] for one in oracle(g.save(tmp_path, logits, boxes), g.feeds))
    scores = softmax(raw, axis=1)[:, :-1] if family == "detr" else expit(raw)
    if family != "rt-detr":
        scores *= scores == scores.max(axis=1, keepdims=True)
    rows, labels = np.unravel_index(np.argsort(-scores, axis=None)[:8], scores.shape)
    found = detections(
        g.save(tmp_path, *outputs), g, tmp_path, "--score-threshold", 0, "--max-detections", 8
    )
    assert_rows(found, corners_of(shares)[rows], scores[rows, labels], labels)


def test_queries_that_show_no_family_are_not_guessed(tmp_path):
    g = Graph()
    answer = edgewise("inspect", g.save(tmp_path, *queries(g, [0, 0, 0])))
    assert diagnostic(answer, "head-not-recognised")["help"].endswith("fit detr, rt-detr")


def suppressing(g, corners, scores, decay=False):
    """Rows of class, score and corners, from ONNX's own suppression."""
    boxes = g.Transpose(corners, perm=[0, 2, 1])
    kept = g.NonMaxSuppression(boxes, scores, [20], [0.45], [0.4])
    own = g.Unsqueeze(g.GatherND(scores, kept), [1])
    if decay:
        own = g.Mul(own, g.Div(own, g.ReduceMax(own)))
    rows = g.GatherND(boxes, g.Gather(kept, [0, 2], axis=1))
    return g.Concat(g.Cast(g.Gather(kept, [1], axis=1), to=1), own, rows, axis=1)


def assert_own_rows(model, g, folder, least=0):
    (rows,) = oracle(model, g.feeds)
    rows = rows[np.argsort(-rows[:, 1])]
    rows = rows[rows[:, 1] > least]
    assert len(rows) > 3
    edgewise("compile", model, "-o", folder / "m.ewm")
    edgewise("export", model, "--target", "hailo8", "-o", folder / "bundle")
    for file, flags in [("m.ewm", ()), ("bundle", ("--device", "cpu"))]:
        assert_rows(
            detections(folder / file, g, folder, *flags), rows[:, 2:], rows[:, 1], rows[:, 0]
        )


def test_boxes_of_an_unknown_formula_reach_the_graphs_nms(tmp_path):
    g = Graph()
    corners, scores = dfl_head(g)
    model = g.save(tmp_path, suppressing(g, g.Add(corners, g.Sin(corners)), scores))
    assert edgewise("inspect", model)["detector"]["box_coding"] == "table"
    assert_own_rows(model, g, tmp_path)


def test_a_selection_of_its_own_is_run_as_it_is(tmp_path):
    g = Graph()
    model = g.save(tmp_path, suppressing(g, *dfl_head(g), decay=True))
    assert "run as it is" in diagnostic(edgewise("inspect", model), "tail-selection")["message"]
    assert_own_rows(model, g, tmp_path, 0.4)


def test_exponential_distances(tmp_path):
    g = Graph()
    maps = features(g, (8, 16))
    distances, scores = (flattened(g, [g.conv(x, 8, count) for x in maps]) for count in (4, 3))
    positions, scales = cells((8, 16))
    near, far = g.Split(g.Exp(distances), axis=1, outputs=2)
    corners = g.Mul(g.Concat(g.Sub(positions, near), g.Add(positions, far), axis=1), scales)
    model = g.save(tmp_path, suppressing(g, corners, g.Sigmoid(scores)))
    assert edgewise("inspect", model)["detector"]["box_coding"] == "exp_distance"
    assert_own_rows(model, g, tmp_path)


def test_roles_that_nothing_settles_are_asked_for(tmp_path):
    g = Graph()
    maps = features(g, (8, 16))
    weights = g.noise(64, 8, 1, 1, scale=0.01)
    model = g.save(
        tmp_path,
        *(g.Conv(x, weights * factor, np.full(64, 2.0)) for x in maps for factor in (1, 2)),
    )
    assert "--roles" in refusal("inspect", model, "--decoder", "yolov8")["help"]
    answer = edgewise("inspect", model, "--decoder", "yolov8", "--roles", "class,box")
    assert [(p["node"], p["role"]) for p in answer["cut"] if p["stride"] == 8] == [
        ("n9", "box"),
        ("n8", "class"),
    ]
