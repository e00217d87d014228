"""Writes small detectors, with tails in several spellings."""

import cv2
import numpy as np
from harness import assert_close, edgewise, input_flags

HEIGHT, WIDTH = 32, 48
ANCHORS = {8: [[5.5, 9], [12, 7]], 16: [[20, 31], [33.25, 18]]}
PRIORS = {8: [[6, 6], [9, 14], [14, 9]], 16: [[20, 20], [30, 26]]}


def features(g, strides, x=None):
    x, stride, maps = x or g.input(1, 3, HEIGHT, WIDTH), 1, {}
    while stride < max(strides):
        x, stride = g.Relu(g.conv(x, 3 if stride == 1 else 8, 8, 3, 2)), stride * 2
        maps[stride] = x
    return [maps[stride] for stride in strides]


def grid(stride):
    columns, rows = np.meshgrid(np.arange(WIDTH // stride), np.arange(HEIGHT // stride))
    return np.stack([columns, rows], -1).astype(np.float32)


def cells(strides):
    """Each candidate's column and row [2,N], and its stride [N]."""
    positions = np.concatenate([grid(s).reshape(-1, 2) for s in strides]).T
    return positions, np.concatenate([np.full(grid(s).size // 2, float(s)) for s in strides])


def flattened(g, tensors):
    return g.Concat(*(g.Reshape(x, [0, 0, -1]) for x in tensors), axis=2)


def branch(g, maps, channels):
    return flattened(g, [g.conv(x, 8, channels) for x in maps])


def dfl_head(g, classes=3, bins=5, strides=(8, 16), offset=0.5, joined_first=False, maps=None):
    """Corners [1,4,N] and scores [1,classes,N]. One bin gives plain distances."""
    maps = maps or features(g, strides)
    boxes = [g.conv(x, 8, 4 * bins) for x in maps]
    logits = [g.conv(x, 8, classes) for x in maps]
    if joined_first:
        levels = [g.Concat(*pair, axis=1) for pair in zip(boxes, logits, strict=True)]
        boxes, logits = g.Split(flattened(g, levels), [4 * bins, classes], axis=1, outputs=2)
    else:
        boxes, logits = flattened(g, boxes), flattened(g, logits)
    shares = g.Softmax(g.Transpose(g.Reshape(boxes, [0, 4, bins, -1]), perm=[0, 2, 1, 3]), axis=1)
    steps = np.arange(bins, dtype=np.float32)
    if bins == 1:
        distances = boxes
    elif joined_first:
        distances = g.MatMul(g.Transpose(shares, perm=[0, 2, 3, 1]), steps)
    else:
        distances = g.Reshape(g.Conv(shares, steps.reshape(1, -1, 1, 1)), [0, 4, -1])
    positions, scales = cells(strides)
    near, far = g.Split(distances, axis=1, outputs=2)
    corners = g.Concat(g.Sub(positions + offset, near), g.Add(positions + offset, far), axis=1)
    return g.Mul(corners, scales), g.Sigmoid(logits)


def anchor_head(g, classes=2, gain=2.0, darknet=False, raw=None):
    """Rows of centre, size, objectness and classes. `raw` collects the last convolutions."""
    rows = []
    for (stride, anchors), x in zip(ANCHORS.items(), features(g, list(ANCHORS)), strict=True):
        shape = [1, len(anchors), 5 + classes, HEIGHT // stride, WIDTH // stride]
        layer = g.conv(x, 8, shape[1] * shape[2])
        t = g.Transpose(g.Reshape(layer, shape), perm=[0, 1, 3, 4, 2])
        xy, wh, scores = g.Split(g.Sigmoid(t), [2, 2, 1 + classes], axis=4, outputs=3)
        if darknet:
            xy, wh = g.Add(xy, grid(stride)), g.Exp(g.Slice(t, [2], [4], [4]))
        else:
            xy, wh = g.Add(g.Mul(xy, 2.0), grid(stride) - 0.5), g.Pow(g.Mul(wh, 2.0), gain)
        xy, wh = g.Mul(xy, float(stride)), g.Mul(wh, np.float32(anchors).reshape(-1, 1, 1, 2))
        rows.append(g.Reshape(g.Concat(xy, wh, scores, axis=4), [1, -1, 5 + classes]))
        if raw is not None:
            raw.append(layer)
    return g.Concat(*rows, axis=1)


def exp_head(g, classes=3, raw=None):
    """Rows as `anchor_head` gives them."""
    layers = [[g.conv(x, 8, n) for n in (4, 1, classes)] for x in features(g, (8, 16))]
    levels = [g.Concat(box, g.Sigmoid(o), g.Sigmoid(c), axis=1) for box, o, c in layers]
    xy, wh, scores = g.Split(flattened(g, levels), [2, 2, 1 + classes], axis=1, outputs=3)
    positions, scales = cells((8, 16))
    xy, wh = g.Mul(g.Add(xy, positions), scales), g.Mul(g.Exp(wh), scales)
    if raw is not None:
        raw += [layer for level in layers for layer in level]
    return g.Transpose(g.Concat(xy, wh, scores, axis=1), perm=[0, 2, 1])


def prior_head(g, classes=2, variances=(0.1, 0.2), raw=None):
    """Corners [1,N,4] in 0..1, and scores [1,N,1+classes] whose first is the background's."""
    maps, priors = features(g, list(PRIORS)), []
    for stride, sizes in PRIORS.items():
        priors += [
            [*(cell + 0.5) * stride, *size]
            for cell in grid(stride).reshape(-1, 2)
            for size in sizes
        ]
    centres, sizes = np.split(np.float32(priors) / np.float32([WIDTH, HEIGHT] * 2), 2, axis=1)

    def rows(count):
        layers = [
            g.conv(x, 8, count * len(own)) for x, own in zip(maps, PRIORS.values(), strict=True)
        ]
        lists = [g.Reshape(g.Transpose(x, perm=[0, 2, 3, 1]), [1, -1, count]) for x in layers]
        return g.Concat(*lists, axis=1)

    boxes, logits = rows(4), rows(1 + classes)
    shift, growth = g.Split(boxes, axis=2, outputs=2)
    centre = g.Add(g.Mul(g.Mul(shift, variances[0]), sizes), centres)
    half = g.Mul(g.Exp(g.Mul(growth, variances[1])), sizes / 2)
    if raw is not None:
        raw += [boxes, logits]
    return g.Concat(g.Sub(centre, half), g.Add(centre, half), axis=2), g.Softmax(logits, axis=2)


def from_rows(rows):
    """Corners and scores from rows of centre, size, objectness and classes."""
    corners = np.concatenate([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2], 1)
    return corners, rows[:, 5:] * rows[:, 4:5]


def suppressed(corners, scores, score=0.25, iou=0.45):
    """The rows that OpenCV keeps, best first."""
    boxes = np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1)
    kept = cv2.dnn.NMSBoxesBatched(
        boxes.tolist(), scores.max(1).tolist(), scores.argmax(1).tolist(), score, iou
    )
    assert 1 < len(kept) < len(scores)
    return kept


def detections(model, g, folder, *flags):
    (result,) = edgewise("run", model, "--input", *input_flags(g.feeds, folder), *flags)["results"]
    return result["detections"]


def assert_rows(found, corners, scores, labels):
    assert [one["class"] for one in found] == [int(label) for label in labels]
    rows = np.array([[*one["box"], one["score"]] for one in found])
    assert_close([rows], [np.column_stack([corners, scores])], 1e-3)


def assert_detections(model, g, folder, corners, scores, *flags):
    """Against OpenCV's suppression of the rows that ONNX Runtime gave."""
    kept = suppressed(corners, scores)
    found = detections(model, g, folder, *flags)
    assert_rows(found, corners[kept], scores.max(1)[kept], scores.argmax(1)[kept])
