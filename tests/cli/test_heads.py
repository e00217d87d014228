"""Heads beyond plain DFL and anchors: other codings, tasks, tails, branches and batches."""

import numpy as np
import pytest
from detectors import (
    ANCHORS,
    HEIGHT,
    PRIORS,
    WIDTH,
    anchor_head,
    assert_detections,
    assert_rows,
    branch,
    cells,
    detections,
    dfl_head,
    exp_head,
    features,
    flattened,
    from_rows,
    grid,
    prior_head,
    suppressed,
)
from graphs import Graph
from harness import assert_close, codes, diagnostic, edgewise, input_flags, oracle, refusal, run_on


def test_plain_distances(tmp_path):
    g = Graph()
    maps = features(g, (8, 16))
    distances = flattened(g, [g.Relu(g.Add(g.conv(x, 8, 4), 2.0)) for x in maps])
    near, far = g.Split(distances, axis=1, outputs=2)
    positions, scales = cells((8, 16))
    corners = g.Mul(
        g.Concat(g.Sub(positions + 0.5, near), g.Add(positions + 0.5, far), axis=1), scales
    )
    model = g.save(tmp_path, corners, g.Sigmoid(branch(g, maps, 4)))
    assert edgewise("inspect", model)["detector"]["box_coding"] == "distance"
    assert_detections(model, g, tmp_path, *(array[0].T for array in oracle(model, g.feeds)))


@pytest.mark.parametrize("classes", [1, 4, 7])
def test_exp_head_also_where_its_tensors_have_equal_shapes(tmp_path, classes):
    g, raw = Graph(seed=1), []
    model = g.save(tmp_path, exp_head(g, classes, raw))
    answer = edgewise("inspect", model)
    assert (answer["detector"]["box_coding"], answer["detector"]["classes"]) == ("exp", classes)
    roles = ["box", "objectness", "class"] * 2
    assert [(point["tensor"], point["role"]) for point in answer["cut"]] == list(
        zip(raw, roles, strict=True)
    )
    assert_detections(model, g, tmp_path, *from_rows(oracle(model, g.feeds)[0][0]))


def test_darknet_anchors(tmp_path):
    g = Graph()
    model = g.save(tmp_path, anchor_head(g, darknet=True))
    detector = edgewise("inspect", model)["detector"]
    assert (detector["box_coding"], detector["anchors"]) == ("anchor_exp", list(ANCHORS.values()))
    assert_detections(model, g, tmp_path, *from_rows(oracle(model, g.feeds)[0][0]))


@pytest.mark.parametrize(("classes", "variances"), [(1, (0.1, 0.2)), (3, (0.125, 0.3))])
def test_priors(tmp_path, classes, variances):
    g = Graph()
    model = g.save(tmp_path, *prior_head(g, classes, variances))
    detector = edgewise("inspect", model)["detector"]
    assert (detector["classes"], detector["anchors"]) == (classes, list(PRIORS.values()))
    assert detector["variances"] == [variances[0]] * 2 + [variances[1]] * 2
    corners, scores = (array[0] for array in oracle(model, g.feeds))
    assert_detections(model, g, tmp_path, corners * ([WIDTH, HEIGHT] * 2), scores[:, 1:])


@pytest.mark.parametrize(
    ("count", "values", "gain", "offset"), [(4, 3, 2, 0), (3, 2, 1, 0.5), (1, 3, 3.5, -1.25)]
)
def test_the_keypoint_formula_is_read_from_the_graph(tmp_path, count, values, gain, offset):
    g = Graph()
    maps = features(g, (8, 16))
    corners, scores = dfl_head(g, classes=count * values, maps=maps)
    raw = g.Reshape(branch(g, maps, count * values), [1, count, values, -1])
    positions, scales = cells((8, 16))
    points = g.Mul(
        g.Add(g.Mul(g.Slice(raw, [0], [2], [2]), float(gain)), positions + offset), scales
    )
    if values == 3:
        points = g.Concat(points, g.Sigmoid(g.Slice(raw, [2], [3], [2])), axis=2)
    model = g.save(
        tmp_path, g.Concat(corners, scores, g.Reshape(points, [1, count * values, -1]), axis=1)
    )
    detector = edgewise("inspect", model)["detector"]
    assert detector["keypoints"] == {
        "count": count,
        "values": values,
        "gain": gain,
        "offset": offset,
    }
    corners, scores, points = np.split(oracle(model, g.feeds)[0][0].T, [4, 4 + count * values], 1)
    found = np.array([np.ravel(one["keypoints"]) for one in detections(model, g, tmp_path)])
    assert_close([found], [points[suppressed(corners, scores)]], 1e-3)


def test_masks_as_many_as_classes(tmp_path):
    g = Graph()
    fine, *maps = features(g, (4, 8, 16))
    prototypes = g.Relu(g.conv(fine, 8, 3))
    model = g.save(
        tmp_path,
        g.Concat(*dfl_head(g, classes=3, maps=maps), branch(g, maps, 3), axis=1),
        prototypes,
    )
    answer = edgewise("inspect", model)
    assert (answer["detector"]["task"], answer["detector"]["masks"]) == ("segment", 3)
    assert (answer["cut"][-1]["tensor"], answer["cut"][-1]["role"]) == (
        prototypes,
        "mask_prototypes",
    )
    assert_detections(model, g, tmp_path, *np.split(oracle(model, g.feeds)[0][0].T, [4, 7], 1)[:2])


def test_a_top_k_tail_keeps_every_class_and_suppresses_nothing(tmp_path):
    g = Graph()
    corners, scores = dfl_head(g)
    best, index = g.TopK(g.Reshape(g.Transpose(scores, perm=[0, 2, 1]), [-1]), [12], outputs=2)
    boxes = g.Gather(g.Transpose(g.Squeeze(corners, [0])), g.Div(index, 3))
    model = g.save(tmp_path, boxes, best, g.Cast(g.Mod(index, 3), to=1))
    detector = edgewise("inspect", model)["detector"]
    assert (detector["tail"], detector["max_detections"]) == ("topk", 12)
    assert_rows(detections(model, g, tmp_path), *oracle(model, g.feeds))


def nms_tail(g, across_classes, score=0.55, iou=0.6):
    corners, scores = dfl_head(g)
    boxes, best = g.Transpose(corners, perm=[0, 2, 1]), g.ReduceMax(scores, axes=[1])
    labels = g.Cast(g.Transpose(g.ArgMax(scores, axis=1), perm=[0, 2, 1]), to=1)
    apart = boxes if across_classes else g.Add(boxes, g.Mul(labels, 1000.0))
    kept = g.Gather(g.NonMaxSuppression(apart, best, [100], [iou], [score]), 2, axis=1)
    rows = g.Concat(boxes, g.Transpose(best, perm=[0, 2, 1]), labels, axis=2)
    return g.Gather(g.Squeeze(rows, [0]), kept)


@pytest.mark.parametrize("across_classes", [False, True])
def test_an_nms_tail_gives_its_thresholds_and_its_true_shape(tmp_path, across_classes):
    g = Graph()
    model = g.save(tmp_path, nms_tail(g, across_classes))
    answer = edgewise("compile", model, "-o", tmp_path / "m.ewm")
    assert [answer["detector"][key] for key in ("tail", "score_threshold", "iou_threshold")] == [
        "nms",
        0.55,
        0.6,
    ]
    assert answer["outputs"][0] | {"name": ""} == {
        "name": "",
        "shape": [30, 6],
        "dtype": "float32",
        "varies": True,
    }
    (rows,) = oracle(model, g.feeds)
    assert 1 < len(rows) < 30
    assert_close(run_on(tmp_path / "m.ewm", g.feeds, tmp_path), [rows])
    assert_rows(detections(tmp_path / "m.ewm", g, tmp_path), rows[:, :4], rows[:, 4], rows[:, 5])


def test_a_plugin_after_the_head_stands_only_in_the_way_of_the_raw_outputs(tmp_path):
    g = Graph()
    corners, scores = dfl_head(g)
    expected = [array[0].T for array in oracle(g.save(tmp_path, corners, scores), g.feeds)]
    model = g.save(tmp_path, g.EfficientNMS_TRT(corners, scores, domain="TRT"))
    assert diagnostic(edgewise("inspect", model), "tail-selection")["severity"] == "warning"
    assert_detections(model, g, tmp_path, *expected)
    samples = input_flags(g.feeds, tmp_path)
    assert (
        edgewise("convert", model, "--calib", *samples, "-o", tmp_path / "c")["int8_mac_share"]
        > 0.9
    )
    assert (
        refusal("run", tmp_path / "c/model.ewm", *samples, "-o", tmp_path)["code"]
        == "unsupported-operator"
    )


@pytest.mark.parametrize("main_first", [False, True])
@pytest.mark.parametrize("own_stem", [False, True])
def test_the_auxiliary_head_is_found_by_structure_not_position(tmp_path, main_first, own_stem):
    g = Graph()
    x = g.input(1, 3, HEIGHT, WIDTH)
    shared = features(g, (8, 16), x)
    main = g.Concat(*dfl_head(g, maps=[g.Relu(g.conv(y, 8, 8, 3)) for y in shared]), axis=1)
    if own_stem:
        shared = [g.Add(a, b) for a, b in zip(shared, features(g, (8, 16), x), strict=True)]
    auxiliary = g.Concat(*dfl_head(g, maps=shared), axis=1)
    model = g.save(tmp_path, *([main, auxiliary] if main_first else [auxiliary, main]))
    assert [port["name"] for port in edgewise("inspect", model)["outputs"]] == [main]
    rows = oracle(model, g.feeds)[0 if main_first else 1][0].T
    for flags in ([], ["--keep-outputs"]):
        assert_detections(model, g, tmp_path, rows[:, :4], rows[:, 4:], *flags)


def test_a_head_for_other_classes_and_a_segmentation_are_not_auxiliary(tmp_path):
    g = Graph()
    maps = features(g, (8, 16))
    heads = [g.Concat(*dfl_head(g, classes, maps=maps), axis=1) for classes in (2, 3)]
    answer = edgewise("inspect", g.save(tmp_path, *heads, g.Sigmoid(g.conv(maps[0], 8, 2))))
    assert len(answer["outputs"]) == 3
    assert answer["detector"]["classes"] == 3


def test_a_fixed_batch_gives_a_result_for_each_item(tmp_path):
    g = Graph()
    model = g.save(tmp_path, *dfl_head(g, maps=features(g, (8, 16), g.input(3, 3, HEIGHT, WIDTH))))
    for form in ("per-item", "fold"):
        results = edgewise(
            "run", model, *input_flags(g.feeds, tmp_path), "--views", form, "--stage", "compiled"
        )["results"]
        for result, corners, scores in zip(results, *oracle(model, g.feeds), strict=True):
            kept = suppressed(corners.T, scores.T)
            assert_rows(
                result["detections"], corners.T[kept], scores.max(0)[kept], scores.argmax(0)[kept]
            )


def best_rows(g, corners, scores):
    """Each candidate's box, best score and its class."""
    boxes, scores = (g.Transpose(g.Squeeze(x, [0])) for x in (corners, scores))
    return boxes, g.ReduceMax(scores, axes=[1]), g.Cast(g.ArgMax(scores, axis=1), to=1)


def test_a_best_class_for_each_candidate_still_needs_suppression(tmp_path):
    g = Graph()
    head = dfl_head(g)
    expected = [array[0].T for array in oracle(g.save(tmp_path, *head), g.feeds)]
    model = g.save(tmp_path, g.Concat(*best_rows(g, *head), axis=1))
    assert codes(edgewise("inspect", model)) == []
    assert_detections(model, g, tmp_path, *expected)


def test_a_top_k_of_best_classes_gives_no_second_class(tmp_path):
    g = Graph()
    rows = best_rows(g, *dfl_head(g))
    _, index = g.TopK(g.Squeeze(rows[1], [1]), [20], outputs=2)
    model = g.save(tmp_path, g.Gather(g.Concat(*rows, axis=1), index))
    (rows,) = oracle(model, g.feeds)
    assert_rows(detections(model, g, tmp_path), rows[:, :4], rows[:, 4], rows[:, 5])


def test_nms_of_every_class_after_a_matrix_has_made_the_corners(tmp_path):
    g = Graph()
    box, objectness, classes = g.Split(anchor_head(g), [4, 1, 2], axis=2, outputs=3)
    corners = g.MatMul(
        box, np.float32([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
    )
    scores = g.Transpose(g.Mul(classes, objectness), perm=[0, 2, 1])
    kept = g.NonMaxSuppression(corners, scores, [100], [0.5], [0.2])
    boxes = g.Gather(g.Squeeze(corners, [0]), g.Gather(kept, 2, axis=1))
    model = g.save(
        tmp_path, boxes, g.GatherND(scores, kept), g.Cast(g.Gather(kept, 1, axis=1), to=1)
    )
    assert [point["role"] for point in edgewise("inspect", model)["cut"]] == ["all", "all"]
    expected = oracle(model, g.feeds)
    assert_rows(
        detections(model, g, tmp_path), *(array[np.argsort(-expected[1])] for array in expected)
    )


def test_nms_is_proven_beside_outputs_that_pass_it_by(tmp_path):
    g = Graph()
    model = g.save(tmp_path, nms_tail(g, across_classes=False), g.conv("x0", 3, 2))
    assert edgewise("inspect", model)["detector"]["iou_threshold"] == 0.6


@pytest.mark.parametrize(
    "factors", [[1.5] * 4 + [1, 1], [1] * 4 + [0.9, 1]], ids=["boxes", "scores"]
)
def test_a_tail_that_changes_what_it_has_picked_is_no_known_head(tmp_path, factors):
    g = Graph()
    model = g.save(tmp_path, g.Mul(nms_tail(g, across_classes=False), np.float32(factors)))
    assert edgewise("inspect", model)["detector"] is None


def test_equal_heads_and_a_head_that_feeds_another_keep_their_outputs(tmp_path):
    g = Graph()
    maps = features(g, (8, 16))
    start = len(g.nodes)
    first = g.Concat(*dfl_head(g, maps=maps), axis=1)
    twin = g.Concat(*dfl_head(g, maps=maps), axis=1)
    refined = [g.Add(x, g.conv(g.nodes[start + i].output[0], 20, 8)) for i, x in enumerate(maps)]
    for second in (twin, g.Concat(*dfl_head(g, maps=refined), axis=1)):
        assert len(edgewise("inspect", g.save(tmp_path, first, second))["outputs"]) == 2


def test_views_that_have_met_give_one_result(tmp_path):
    g = Graph()
    maps = features(g, (8, 16), g.Reshape(g.input(1, 2, 3, HEIGHT, WIDTH), [2, 3, HEIGHT, WIDTH]))
    model = g.save(
        tmp_path,
        *dfl_head(g, classes=4, maps=[g.conv(g.ReduceMax(x, axes=[0]), 8, 8) for x in maps]),
    )
    assert_detections(model, g, tmp_path, *(array[0].T for array in oracle(model, g.feeds)))


def test_anchors_with_masks_with_and_without_the_tail(tmp_path):
    g, rows, raw = Graph(), [], []
    fine, *maps = features(g, (4, *ANCHORS))
    for (stride, anchors), x in zip(ANCHORS.items(), maps, strict=True):
        raw.append(g.conv(x, 8, 2 * 11))
        t = g.Reshape(raw[-1], [1, 2, 11, HEIGHT // stride, WIDTH // stride])
        xy, wh, scores, masks = g.Split(
            g.Transpose(t, perm=[0, 1, 3, 4, 2]), [2, 2, 3, 4], axis=4, outputs=4
        )
        xy = g.Mul(g.Add(g.Mul(g.Sigmoid(xy), 2.0), grid(stride) - 0.5), float(stride))
        wh = g.Mul(g.Pow(g.Sigmoid(wh), 2.0), 4 * np.float32(anchors).reshape(-1, 1, 1, 2))
        rows.append(g.Reshape(g.Concat(xy, wh, g.Sigmoid(scores), masks, axis=4), [1, -1, 11]))
    prototypes = g.Relu(g.conv(fine, 8, 4))
    model = g.save(tmp_path, g.Concat(*rows, axis=1), prototypes)
    detector = edgewise("inspect", model)["detector"]
    assert (detector["classes"], detector["masks"]) == (2, 4)
    assert_detections(model, g, tmp_path, *from_rows(oracle(model, g.feeds)[0][0, :, :7]))
    flags = ("--decoder", "yolov5", "--anchors", str(list(ANCHORS.values())))
    assert edgewise("inspect", g.save(tmp_path, *raw, prototypes), *flags)["detector"] == detector
