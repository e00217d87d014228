"""The cut and head recognition, on detectors written here in several spellings."""

import numpy as np
import pytest
from detectors import ANCHORS, HEIGHT, WIDTH, anchor_head, assert_detections, dfl_head, from_rows
from graphs import Graph, scramble
from harness import assert_close, codes, edgewise, input_flags, oracle, run_on


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"classes": 1},
        {"classes": 20, "bins": 5},
        {"classes": 16, "bins": 4, "joined_first": True},
        {"strides": (16, 4, 8)},
        {"strides": (8,)},
    ],
    ids=str,
)
@pytest.mark.parametrize("outputs", ["joined", "rows", "apart"])
def test_dfl_heads(tmp_path, shape, outputs):
    g = Graph()
    corners, scores = dfl_head(g, **shape)
    expected = [array[0].T for array in oracle(g.save(tmp_path, corners, scores), g.feeds)]
    if outputs == "apart":
        model = g.save(tmp_path, scores, g.Div(corners, np.float32([[WIDTH], [HEIGHT]] * 2)))
    else:
        joined = g.Concat(corners, scores, axis=1)
        model = g.save(
            tmp_path, joined if outputs == "joined" else g.Transpose(joined, perm=[0, 2, 1])
        )

    answer = edgewise("inspect", model)
    strides = sorted(shape.get("strides", (8, 16)))
    assert answer["detector"] == {
        "task": "detect",
        "classes": shape.get("classes", 3),
        "strides": strides,
        "anchors": None,
        "box_coding": "dfl",
        "reg_max": shape.get("bins", 5),
    }
    roles = [(point["stride"], point["role"]) for point in answer["cut"]]
    assert roles == [(stride, role) for stride in strides for role in ("box", "class")]
    assert_detections(model, g, tmp_path, *expected)


def test_anchor_head_whatever_the_names_and_node_order(tmp_path):
    g = Graph()
    model = g.save(tmp_path, anchor_head(g))
    rows = oracle(model, g.feeds)[0][0]
    names = scramble(model, tmp_path / "scrambled.onnx")
    plain, answer = edgewise("inspect", model), edgewise("inspect", tmp_path / "scrambled.onnx")
    assert answer["detector"]["anchors"] == list(ANCHORS.values())
    assert (answer["detector"]["classes"], answer["detector"]["strides"]) == (2, [8, 16])
    assert [p["tensor"] for p in answer["cut"]] == [names[p["tensor"]] for p in plain["cut"]]
    assert_detections(tmp_path / "scrambled.onnx", g, tmp_path, *from_rows(rows))


def squared_scores(g):
    corners, scores = dfl_head(g)
    return g.Concat(corners, g.Mul(scores, scores), axis=1)


@pytest.mark.parametrize(
    "tail",
    [
        lambda g: g.Concat(*dfl_head(g, offset=0.49), axis=1),
        lambda g: anchor_head(g, gain=2.01),
        squared_scores,
    ],
)
def test_a_tail_that_only_resembles_a_head_is_not_taken_for_one_and_still_runs(tmp_path, tail):
    g = Graph()
    model = g.save(tmp_path, tail(g))
    answer = edgewise("inspect", model)
    assert answer["detector"] is None
    assert codes(answer) == ["head-not-recognised"]
    assert {point["role"] for point in answer["cut"]} == {"features"}
    assert_close(run_on(model, g.feeds, tmp_path), oracle(model, g.feeds))


def test_a_classifier_keeps_its_pooling_and_gives_up_its_softmax(tmp_path):
    g = Graph()
    pooled = g.GlobalAveragePool(g.Relu(g.conv(g.input(1, 3, 8, 8), 3, 7)))
    model = g.save(tmp_path, g.Softmax(g.Flatten(pooled)))
    assert [point["tensor"] for point in edgewise("inspect", model)["cut"]] == [pooled]
    assert edgewise("inspect", model, "--no-cut")["cut"] == []


@pytest.mark.parametrize("ending", ["logits", "softmax", "spelled out"])
def test_class_scores_are_probabilities(tmp_path, ending):
    g = Graph()
    logits = g.Gemm(g.Flatten(g.input(1, 3, 4, 4)), g.noise(48, 9, scale=0.2), g.noise(9))
    probabilities = g.Softmax(logits)
    expected = oracle(g.save(tmp_path, probabilities), g.feeds)[0][0]
    by_hand = g.Div(g.Exp(logits), g.ReduceSum(g.Exp(logits)))
    model = g.save(tmp_path, {"logits": logits, "softmax": probabilities}.get(ending, by_hand))
    ranked = edgewise("run", model, *input_flags(g.feeds, tmp_path))["results"][0]["classes"]
    best = np.argsort(-expected)[:5]
    assert [entry["class"] for entry in ranked] == best.tolist()
    assert [entry["score"] for entry in ranked] == pytest.approx(expected[best], abs=1e-5)


def test_a_tail_that_cannot_take_random_logits_is_no_head(tmp_path):
    g = Graph()
    indices = g.Cast(g.Clip(g.conv(g.input(1, 3, 4, 4), 3, 6), -20.0, 20.0), to=7)
    model = g.save(tmp_path, g.Reshape(g.Gather(np.arange(8.0), indices), [1, 6, 16]))
    assert edgewise("inspect", model)["detector"] is None


def test_the_cut_never_falls_inside_one_of_the_users_nodes(tmp_path):
    g = Graph()
    activated = g.Relu(g.Conv(g.input(1, 3, 20), g.noise(8, 3, 3)))
    (point,) = edgewise("inspect", g.save(tmp_path, g.Softmax(activated)))["cut"]
    assert (point["tensor"], point["shape"]) == (activated, [1, 8, 18])
