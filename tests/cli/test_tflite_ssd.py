"""A TFLite SSD with its own suppression is cut at its last layers, and decodes as LiteRT does."""

import numpy as np
import pytest
from detectors import HEIGHT, PRIORS, WIDTH, assert_rows, detections, grid
from flatbuffers import flexbuffers
from harness import codes, edgewise
from tflite_files import Net, litert, options

CLASSES = 3


def ssd(regular):
    random, net = np.random.default_rng(0), Net()
    x = net.input(random.normal(size=(1, HEIGHT, WIDTH, 3)).astype(np.float32))

    def layer(filters, stride):
        weights = random.normal(0, 0.05, (filters, stride, stride, 3)).astype(np.float32)
        inputs = [x, net.constant(weights), net.constant(np.zeros(filters, np.float32))]
        shape = (1, HEIGHT // stride, WIDTH // stride, filters)
        return net.add(
            "CONV_2D", inputs, options("Conv2D", strideW=stride, strideH=stride), shape=shape
        )

    def rows(count):
        layers = [layer(count * len(sizes), stride) for stride, sizes in PRIORS.items()]
        lists = [net.add("RESHAPE", [y, net.constant([1, -1, count])]) for y in layers]
        return layers, net.add("CONCATENATION", lists, options("Concatenation", axis=1))

    priors = [
        [*(cell + 0.5) * stride, *size]
        for stride, sizes in PRIORS.items()
        for cell in grid(stride).reshape(-1, 2)
        for size in sizes
    ]
    priors = np.float32(priors)[:, [1, 0, 3, 2]] / np.float32([HEIGHT, WIDTH] * 2)
    (box_layers, boxes), (class_layers, logits) = rows(4), rows(1 + CLASSES)
    settings = {
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0},
        **{"max_detections": 12, "max_classes_per_detection": 1, "num_classes": CLASSES},
        **{"nms_score_threshold": 0.8, "nms_iou_threshold": 0.3, "use_regular_nms": regular},
    }
    inputs = [boxes, net.add("LOGISTIC", [logits]), net.constant(np.ascontiguousarray(priors))]
    net.add(
        "TFLite_Detection_PostProcess",
        inputs,
        flexbuffers.Dumps(settings),
        [net.tensor() for _ in range(4)],
    )
    return net, [net[y] for pair in zip(box_layers, class_layers, strict=True) for y in pair]


@pytest.mark.parametrize("regular", [False, True])
def test_priors_thresholds_and_cut(tmp_path, regular):
    net, layers = ssd(regular)
    answer = edgewise("inspect", net.save(tmp_path))
    assert codes(answer) == ["tail-selection"]
    assert [(p["tensor"], p["shape"]) for p in answer["cut"]] == [(y.name, y.shape) for y in layers]
    detector = answer["detector"]
    assert (detector["classes"], detector["anchors"]) == (CLASSES, list(PRIORS.values()))
    assert detector["variances"] == [0.125, 0.1, 0.25, 0.2]
    assert [detector[key] for key in ("score_threshold", "iou_threshold", "max_detections")] == [
        0.8,
        0.3,
        12,
    ]
    assert (
        edgewise("inspect", net.save(tmp_path), *answer["cut_flags"].split())["cut"]
        == answer["cut"]
    )


@pytest.mark.parametrize("stage", ["source", "compiled"])
def test_detections(tmp_path, stage):
    net, _ = ssd(regular=False)
    model = net.save(tmp_path)
    corners, labels, scores, count = (array[0] for array in litert(model, net.feeds))
    assert count > 3
    kept = slice(int(count))
    corners = corners[kept][:, [1, 0, 3, 2]] * ([WIDTH, HEIGHT] * 2)
    assert_rows(
        detections(model, net, tmp_path, "--stage", stage), corners, scores[kept], labels[kept]
    )
