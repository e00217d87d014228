"""Exports are preprocessed and decoded as Ultralytics' own code does it."""

import json
import zipfile

import numpy as np
import pytest
from detectors import branch, cells, detections, dfl_head, features
from graphs import Graph
from harness import DEMO, assert_close, edgewise, oracle
from PIL import Image
from test_inputs import classifier, mirror, seen
from tflite_files import Net

NAMES = ["hard\xa0hat", 'it\'s "x"\\', "\u200b円\U000e0001"]
SIGNED = {"author": "Ultralytics", "task": "classify"}


def test_names_with_every_escape_of_repr(tmp_path):
    model = classifier(tmp_path, **SIGNED, names=repr(dict(reversed(list(enumerate(NAMES))))))
    assert edgewise("inspect", model)["class_names"] == NAMES


@pytest.mark.parametrize(("member", "spell"), [("metadata.json", json.dumps), ("meta.txt", repr)])
def test_the_metadata_that_is_appended_to_tflite(tmp_path, member, spell):
    net = Net()
    x = net.input(np.zeros((1, 8, 8, 3), np.float32))
    net.add("MEAN", [x, net.constant([1, 2])], shape=[1, 3])
    model = net.save(tmp_path)
    with zipfile.ZipFile(model, "a", zipfile.ZIP_DEFLATED) as appendix:
        rest = {"imgsz": (8, 8), "args": {"nms": False}, "names": dict(enumerate(NAMES))}
        appendix.writestr(member, spell(SIGNED | rest))
    answer = edgewise("inspect", model)
    assert answer["class_names"] == NAMES
    assert answer["inputs"][0]["preprocessing"]["resize"] == "center-crop:8"


@pytest.mark.parametrize(
    ("metadata", "resize"),
    [
        ({"head": "RTDETRDecoder"}, "stretch"),
        ({"description": "Ultralytics rt-detr-l model trained on coco.yaml"}, "stretch"),
        ({"description": "Ultralytics YOLOv8n model trained on rtdetr.yaml"}, "letterbox"),
    ],
)
def test_rt_detr_is_stretched(tmp_path, metadata, resize):
    model = mirror(tmp_path, 1, 3, 8, 8, author="Ultralytics", task="detect", **metadata)
    assert edgewise("inspect", model)["inputs"][0]["preprocessing"]["resize"] == resize


@pytest.mark.parametrize("size", [(640, 480), (333, 517), (45, 40), (20, 13), (1, 1)])
@pytest.mark.parametrize("wanted", [(32, 32), (40, 24)])
def test_a_classifier_sees_what_torchvision_gives(tmp_path, size, wanted):
    picture = Image.open(DEMO / "scene.jpg").resize(size)
    picture.save(tmp_path / "p.png")
    if wanted[0] == wanted[1]:
        scaled = [int(wanted[0] * side / min(size)) for side in size]
        left, top = (round((side - wanted[0]) / 2) for side in scaled)
        picture = picture.resize(scaled, Image.BILINEAR).crop((left, top, left + 32, top + 32))
    expected = np.asarray(picture.resize(wanted, Image.BILINEAR))
    model = mirror(tmp_path, 1, *wanted[::-1], 3, **SIGNED)
    np.testing.assert_allclose(seen(model, tmp_path / "p.png") * 255, expected, atol=1.01)
    if size[0] > 100:
        plain = seen(model, tmp_path / "p.png", "--no-antialias")
        assert np.abs(plain * 255 - expected).max() > 20


@pytest.mark.parametrize("kind", ["bgr", "rgbx", "yuv444", "nv12", "yuy2", "i420"])
def test_frames_are_antialiased_like_pictures(tmp_path, kind):
    model, flags = mirror(tmp_path, 1, 30, 30, 3), ("--std=1", "--resize=letterbox", "--antialias")
    expected = seen(model, DEMO / "scene.jpg", *flags)
    found = seen(model, DEMO / "scene.jpg", *flags, "--input-type", kind)
    np.testing.assert_allclose(found, expected, atol=3)


def rotated_rows(g, classes):
    """A row for each candidate: centre, size, angle and the classes' scores."""
    maps = features(g, (8, 16))
    corners, scores = dfl_head(g, classes=classes, maps=maps)
    angle = g.Mul(g.Sub(g.Sigmoid(branch(g, maps, 1)), 0.25), np.pi)
    positions, scales = cells((8, 16))
    centres = (positions + 0.5) * scales
    first, second = g.Split(corners, axis=1, outputs=2)
    x, y = g.Split(g.Sub(g.Div(g.Add(first, second), 2.0), centres), axis=1, outputs=2)
    cos, sin = g.Cos(angle), g.Sin(angle)
    turned = (g.Sub(g.Mul(x, cos), g.Mul(y, sin)), g.Add(g.Mul(x, sin), g.Mul(y, cos)))
    centre = g.Add(g.Concat(*turned, axis=1), centres)
    return g.Concat(centre, g.Sub(second, first), angle, scores, axis=1)


def prob_iou(a, b):
    """From the integral of the root of the two densities' product, summed on a grid."""
    grid = np.stack(np.meshgrid(*[np.arange(-150, 200, 1.0)] * 2), -1)

    def density(x, y, width, height, angle):
        along = (grid - (x, y)) @ (np.cos(angle), np.sin(angle)) / width
        across = (grid - (x, y)) @ (-np.sin(angle), np.cos(angle)) / height
        values = np.exp(-6 * (along**2 + across**2))
        return values / values.sum()

    return 1 - np.sqrt(1 - np.sqrt(density(*a) * density(*b)).sum())


def test_rotated_boxes_are_suppressed_by_prob_iou_and_by_suppressed_boxes(tmp_path):
    g = Graph()
    model = g.save(tmp_path, rotated_rows(g, 1))
    rows = oracle(model, g.feeds)[0][0].T.astype(float)
    rows = rows[np.argsort(-rows[:, 5])][: np.sum(rows[:, 5] > 0.25)]
    overlaps = [[prob_iou(a[:5], b[:5]) for b in rows[:index]] for index, a in enumerate(rows)]
    kept = [max(own, default=0) < 0.6 for own in overlaps]
    assert 1 < sum(kept) < len(rows)
    found = detections(model, g, tmp_path, "--iou-threshold", 0.6)
    assert_close([np.array([[*d["rotated_box"], d["score"]] for d in found])], [rows[kept]], 1e-3)


def fast_nms(g, table, score, iou):
    """Twenty rows of centre, size, score, class and angle."""
    rows = g.Transpose(g.Squeeze(table, [0]))
    boxes, angles, scores = g.Split(rows, [4, 1, 2], axis=1, outputs=3)
    best = g.ReduceMax(scores, axes=[1], keepdims=0)
    best, order = g.TopK(g.Mul(best, g.Cast(g.Greater(best, score), to=1)), [30], outputs=2)
    labels = g.Cast(g.ArgMax(scores, axis=1), to=1)
    boxes, angles, labels = (g.Gather(x, order) for x in (boxes, angles, labels))
    x, y, w, h = g.Split(boxes, axis=1, outputs=4)
    x = g.Add(x, g.Mul(labels, 500.0))
    w, h = (g.Div(g.Mul(side, side), 12.0) for side in (w, h))
    cos, sin = g.Cos(angles), g.Sin(angles)
    cos2, sin2 = g.Mul(cos, cos), g.Mul(sin, sin)
    own = (
        g.Add(g.Mul(w, cos2), g.Mul(h, sin2)),
        g.Add(g.Mul(w, sin2), g.Mul(h, cos2)),
        g.Mul(g.Sub(w, h), g.Mul(cos, sin)),
    )
    a, b, c = (g.Add(v, g.Transpose(v)) for v in own)
    dx, dy = (g.Sub(v, g.Transpose(v)) for v in (x, y))
    determinant, spread = g.Sub(g.Mul(a, b), g.Mul(c, c)), g.Sqrt(g.Mul(w, h))
    apart = g.Add(g.Mul(a, g.Mul(dy, dy)), g.Mul(b, g.Mul(dx, dx)))
    apart = g.Div(g.Sub(apart, g.Mul(g.Mul(c, 2.0), g.Mul(dx, dy))), g.Mul(determinant, -4.0))
    sizes = g.Sqrt(g.Div(g.Mul(g.Mul(spread, g.Transpose(spread)), 4.0), determinant))
    overlap = g.Sub(1.0, g.Sqrt(g.Relu(g.Sub(1.0, g.Mul(g.Exp(apart), sizes)))))
    beaten = g.Cast(g.GreaterOrEqual(g.Trilu(overlap, 1), iou), to=7)
    kept = g.Squeeze(g.NonZero(g.LessOrEqual(g.ReduceSum(beaten, [0], keepdims=0), 0)), [0])
    rows = g.Gather(g.Concat(boxes, g.Unsqueeze(best, [1]), labels, angles, axis=1), kept)
    return g.Reshape(g.Slice(g.Concat(rows, np.zeros((20, 7)), axis=0), [0], [20]), [1, 20, 7])


def test_a_graphs_own_fast_nms_is_reproduced(tmp_path):
    g = Graph()
    model = g.save(tmp_path, fast_nms(g, rotated_rows(g, 2), 0.35, 0.55))
    detector = edgewise("inspect", model)["detector"]
    assert [detector[key] for key in ("tail", "score_threshold", "iou_threshold")] == [
        "nms",
        0.35,
        0.55,
    ]
    rows = oracle(model, g.feeds)[0][0]
    found = [
        [*one["rotated_box"][:4], one["score"], one["class"], one["rotated_box"][4]]
        for one in detections(model, g, tmp_path)
    ]
    assert len(found) > 2
    assert_close([np.array(found)], [rows[rows[:, 4] > 0]], 1e-3)
