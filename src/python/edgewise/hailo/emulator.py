"""Runs one stage as Hailo's emulator shows it: channels-last, and with the script's layers."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..diagnostics import error
from ..model import Model
from .datasets import samples_in
from .layers import Network


class InferenceContext(str, Enum):
    SDK_NATIVE = "sdk_native"
    SDK_FP_OPTIMIZED = "sdk_fp_optimized"
    SDK_QUANTIZED = "sdk_quantized"
    SDK_BIT_EXACT = "sdk_bit_exact"
    SDK_HAILO_HW = "sdk_hailo_hw"


def _activated(values: NDArray[Any], activation: str | None) -> NDArray[Any]:
    if activation == "sigmoid":
        return np.asarray(np.exp(-np.logaddexp(0, -values)))
    if activation == "softmax":
        powers = np.exp(values - values.max(-1, keepdims=True))
        return np.asarray(powers / powers.sum(-1, keepdims=True))
    if activation in (None, "linear"):
        return values
    raise error("config-unused", f"`{activation}` cannot be emulated", "apply it to SDK_NATIVE's")


class Emulator:
    """`steps` and the manifest's `device_io` are for the stages to which the script applies."""

    def __init__(
        self,
        model: Model,
        network: Network,
        tensors: Sequence[str],
        steps: list[dict[str, Any]] | None = None,
        device_io: dict[str, Any] | None = None,
    ) -> None:
        self._model, self._network = model, network
        names = [port["name"] for port in model.outputs]
        self._order = [names.index(tensor) for tensor in tensors]
        given = {own["name"]: own["activation"] for own in (device_io or {}).get("outputs", [])}
        self._activations = [given.get(tensor) for tensor in tensors]
        self.nms: dict[str, Any] | None = (device_io or {}).get("nms")
        self._steps = steps or [{} for _ in network.inputs]
        for step, layer in zip(self._steps, network.inputs):
            if len(layer.source_shape) > 4 and (step.get("mean") or step.get("swaps")):
                message = f"`{layer.name}` has several views, so its script cannot be emulated"
                raise error("config-unused", message, "normalize the data yourself, for SDK_NATIVE")
        if any(step.get("recodes") for step in self._steps) or not (self.nms or {}).get(
            "suppresses", 1
        ):
            raise error(
                "config-unused",
                "the script's resizing, YUV conversion or bbox_decoding_only cannot be emulated",
                "emulate without that command; the bundle passes it to Hailo's compiler",
            )

    def infer(self, data: Any, count: int | None = None) -> NDArray[Any] | list[NDArray[Any]]:
        samples = islice(samples_in(data, self._network.inputs), count)
        batch = self._network.inputs[0].source_shape[0]
        runs = []
        while group := list(islice(samples, batch)):
            if len(group) != batch:
                message = f"the model takes {batch} samples at once, and {len(group)} are left over"
                raise error("input-mismatch", message, f"give a multiple of {batch}")
            inputs = [self._input(i, np.concatenate(own)) for i, own in enumerate(zip(*group))]
            runs.append([self._boxes(inputs, self.nms)] if self.nms else self._outputs(inputs))
        if not runs:
            raise error("no-samples", "the data set is empty", "give an array of [N, H, W, C]")
        outputs = [np.concatenate(own) for own in zip(*runs)]
        return outputs[0] if len(outputs) == 1 else outputs

    def _input(self, index: int, values: NDArray[Any]) -> NDArray[Any]:
        step = self._steps[index]
        if step.get("swaps"):
            values = values[..., ::-1]
        if step.get("mean"):
            channels = values.shape[-1]
            values = (values - np.array(step["mean"][:channels])) / np.array(step["std"][:channels])
        return self._network.inputs[index].to_source(values).astype(self._model._dtypes[index])

    def _outputs(self, inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
        outputs = self._model.run(*inputs)
        parts = zip(self._network.outputs, self._order, self._activations)
        return [
            _activated(layer.from_source(np.atleast_1d(outputs[index])), activation)
            for layer, index, activation in parts
        ]

    def _boxes(self, inputs: list[NDArray[Any]], nms: dict[str, Any]) -> NDArray[Any]:
        """[batch, classes, 5, most]: top, left, bottom and right from 0 to 1, and the score."""
        assert self._model.detector is not None
        classes, most = self._model.detector["classes"], nms["max_per_class"]
        _, height, width, _ = self._network.inputs[0].output_shape
        items = self._model._predict(
            inputs,
            {
                "score_threshold": nms["score_threshold"],
                "iou_threshold": nms["iou_threshold"],
                "max_detections": classes * most,
            },
            every_class=True,
        )
        boxes = np.zeros((len(items), classes, 5, most), np.float32)
        for own, detections in zip(boxes, items):
            counts = np.zeros(classes, int)
            for found in detections:
                left, top, right, bottom = np.divide(found["box"], [width, height] * 2)
                if (slot := counts[found["class"]]) < most:
                    own[found["class"], :, slot] = top, left, bottom, right, found["score"]
                counts[found["class"]] += 1
        return boxes
