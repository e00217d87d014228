"""A board's application for YOLOv8 and YOLOv5 in NumPy, with the faults that people give it."""

import json
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from frames import letterboxed, unit_input
from harness import edgewise, oracle

ANCHORS = np.reshape(
    [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326], (3, 3, 2)
)
SIDE = 640


def sigmoid(x):
    return 1 / (1 + np.exp(-np.clip(x, -50, 50)))


@cache
def cut_of(model):
    return edgewise("inspect", model)["cut"]


@cache
def heads_of(model, picture):
    """The tensors at the cut, in NCHW, by the model's own runtime."""
    names, x = [point["tensor"] for point in cut_of(model)], unit_input(cv2.imread(picture), SIDE)
    if model.suffix == ".tflite":
        runtime = Interpreter(
            str(model),
            experimental_preserve_all_tensors=True,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        runtime.allocate_tensors()
        runtime.set_tensor(runtime.get_input_details()[0]["index"], x.transpose(0, 2, 3, 1))
        runtime.invoke()
        indices = {entry["name"]: entry["index"] for entry in runtime.get_tensor_details()}
        return [runtime.get_tensor(indices[name]).transpose(0, 3, 1, 2) for name in names]
    source = onnx.load(model)
    del source.graph.output[:]
    source.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    first = source.graph.input[0]
    x = x.astype(onnx.helper.tensor_dtype_to_np_dtype(first.type.tensor_type.elem_type))
    return [t.astype(np.float32) for t in oracle(source.SerializeToString(), {first.name: x})]


def in_bytes(head):
    """Levels, scale and zero point."""
    low, high = min(head.min(), 0), max(head.max(), 0)
    scale = float(high - low) / 255
    zero = round(-low / scale)
    return np.clip(np.rint(head / scale) + zero, 0, 255).astype(np.uint8), scale, zero


@dataclass
class Decoder:
    classes: int = 80
    sigmoids: int = 1
    stored: str = "nhwc"
    read: str = "nhwc"
    strides: tuple = (8, 16, 32)
    anchors: tuple = tuple(ANCHORS)
    unpads: bool = True
    scales: bool = True
    normalized: bool = False
    first_class: int = 0
    threshold: float = 0.25
    rounds: bool = True

    def cells(self, head, channels):
        """[H, W, channels] from the board's memory, as this decoder steps through it."""
        levels, scale, zero = in_bytes(head[0]) if self.rounds else (head[0], 1, 0)
        stored = levels if self.stored == "nchw" else levels.transpose(1, 2, 0)
        side = head.shape[-1]
        memory = np.resize((stored.ravel() - np.float32(zero)) * scale, channels * side * side)
        if self.read == "nchw":
            return memory.reshape(-1, side, side).transpose(1, 2, 0)
        return memory.reshape(side, side, -1)

    def activated(self, x):
        for _ in range(self.sigmoids):
            x = sigmoid(x)
        return x

    def dfl_level(self, box, scores, stride):
        bins = np.exp(self.cells(box, 64).reshape(-1, 4, 16))
        reach = bins @ np.arange(16) / bins.sum(-1)
        at = np.indices(box.shape[2:])[::-1].reshape(2, -1).T + 0.5
        corners = np.hstack([at - reach[:, :2], at + reach[:, 2:]]) * stride
        return corners, self.activated(self.cells(scores, self.classes)).reshape(len(at), -1)

    def anchor_level(self, head, stride, anchors):
        rows = self.cells(head, 3 * (5 + self.classes)).reshape(-1, 3, 5 + self.classes)
        p = self.activated(rows)
        at = np.indices(head.shape[2:])[::-1].reshape(2, -1).T[:, None]
        centre, half = (2 * p[..., :2] - 0.5 + at) * stride, 2 * p[..., 2:4] ** 2 * anchors
        corners = np.concatenate([centre - half, centre + half], -1)
        return corners.reshape(-1, 4), (p[..., 4:5] * p[..., 5:]).reshape(-1, self.classes)

    def detections(self, model, picture):
        by_role = {}
        for point, head in zip(cut_of(model), heads_of(model, picture), strict=True):
            by_role.setdefault(point["role"], []).append(head)
        if "all" in by_role:
            levels = map(self.anchor_level, by_role["all"], self.strides, self.anchors)
        else:
            levels = map(self.dfl_level, by_role["box"], by_role["class"], self.strides)
        corners, scores = map(np.concatenate, zip(*levels, strict=True))
        best = np.argsort(-scores.max(1), stable=True)[:3000]
        corners, labels, scores = corners[best], scores.argmax(1)[best], scores.max(1)[best]
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).tolist()
        kept = cv2.dnn.NMSBoxesBatched(
            boxes, scores.tolist(), labels.tolist(), self.threshold, 0.45
        )
        _, zoom, padding = letterboxed(cv2.imread(picture), SIDE)
        corners = corners / (SIDE if self.normalized else 1) - np.tile(padding, 2) * self.unpads
        corners = corners / (zoom if self.scales else 1)
        return [
            {
                "class": int(labels[i]) + self.first_class,
                "score": float(scores[i]),
                "box": corners[i].tolist(),
            }
            for i in kept[:300]
        ]

    def save(self, model, pictures, path):
        results = [{"input": p.name, "detections": self.detections(model, p)} for p in pictures]
        path.write_text(json.dumps({"results": results}))
        return path
