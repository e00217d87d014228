from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import flags as f
from ..diagnostics import error
from ..model import Model
from ..picture import Picture

if TYPE_CHECKING:
    from typing_extensions import Unpack

_OFFSET = 128


class NodeArg(NamedTuple):
    name: str
    shape: list[int]
    type: str


def _arguments(ports: Sequence[Mapping[str, Any]]) -> list[NodeArg]:
    spelling = {"float32": "float", "float64": "double"}
    return [
        NodeArg(
            port["name"], port["shape"], f"tensor({spelling.get(port['dtype'], port['dtype'])})"
        )
        for port in ports
    ]


def _pictures(port: Mapping[str, Any], pixels: NDArray[Any]) -> list[Picture]:
    """In the format that the chip would take, of which NV12 has been expanded to YUV444."""
    name, shape, camera = port["name"], port["shape"][-3:], port.get("camera", {})
    channels, height, width = shape if port["layout"] == "nchw" else (shape[2], *shape[:2])
    format = camera.get("format", port["preprocessing"]["color"])
    if format in ("nv12", "yuy2", "i420"):
        format = "yuv444"
    if pixels.shape[-3:] == (channels, height, width):
        pixels = np.moveaxis(pixels, -3, -1)
    if pixels.shape[-3:] != (height, width, channels):
        raise error(
            "input-mismatch",
            f"`{name}` takes {width}x{height} pixels of {format}, and the array is {pixels.shape}",
            "give it in NCHW or NHWC; NV12ToYUV444Transformer expands NV12",
        )
    if not (pixels.min() > -1 and pixels.max() < 256):
        raise error(
            "input-range",
            f"with that input_offset, `{name}` gets pixels from {pixels.min()} to {pixels.max()}",
            "give 0..255 with input_offset=128, -128..127 with 0, or a normalized input to "
            "run_feature",
        )
    if 0 < np.ptp(pixels) < 8 and not np.array_equal(pixels, np.rint(pixels)):
        raise error(
            "input-range",
            f"`{name}` takes pixels, and gets fractions that span only {np.ptp(pixels):.2g}",
            "give the pixels before normalization, or call run_feature",
        )
    items = np.rint(pixels).clip(0, 255).astype(np.uint8).reshape(-1, height, width, channels)
    return [Picture(item, format, full_range=camera.get("range") == "full") for item in items]


class HB_ONNXRuntime:
    """Runs any stage of a model, archive or compiled model. `flags` are those of `Model`."""

    def __init__(
        self, model_file: f.Path, *, cut: bool = False, **flags: Unpack[f.RunFlags]
    ) -> None:
        self._model = Model(model_file, cut=cut, **flags)
        self.input_names = [port.name for port in self.get_inputs()]
        self.output_names = [port.name for port in self.get_outputs()]
        self.input_shapes = [port.shape for port in self.get_inputs()]
        self.layout = [(port["layout"] or "").upper() for port in self._model.inputs]

    def get_inputs(self) -> list[NodeArg]:
        return _arguments(self._model.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return _arguments(self._model.outputs)

    def set_dim_param(self, index: int, axis: int, name: str) -> None:
        """Does nothing: the model's shapes are fixed."""

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        input_offset: float = _OFFSET,
    ) -> list[NDArray[Any]]:
        """Image inputs take pixels, and the model's own conversion and normalization follow.

        As on the chip, an input minus `input_offset` is the pixels minus 128.
        """
        if not any(port["preprocessing"] for port in self._model.inputs) and input_offset != 0:
            raise error(
                "recipe-unknown",
                "the model does not say how pixels are normalized",
                "give `color`, `mean` and `std`, or call run_feature with the float model's input",
            )
        feeds: dict[str, Any] = dict(input_feed)
        for port in self._model.inputs:
            if port["preprocessing"] and port["name"] in feeds:
                given = np.asarray(feeds[port["name"]], np.float32)
                feeds[port["name"]] = _pictures(port, given - input_offset + _OFFSET)
        return self._selected(output_names, self._model.run(feeds))

    def run_feature(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        input_offset: float = 0,
    ) -> list[NDArray[Any]]:
        """Each input, minus `input_offset`, goes to the source model as it is."""
        feeds = {
            name: np.asarray(values, np.float32) - input_offset if input_offset else values
            for name, values in input_feed.items()
        }
        return self._selected(output_names, self._model.run(feeds))

    def _selected(
        self, names: Sequence[str] | None, outputs: list[NDArray[Any]]
    ) -> list[NDArray[Any]]:
        if unknown := [name for name in names or [] if name not in self.output_names]:
            remedy = f"the outputs are {self.output_names}; cut=True gives those at the cut"
            raise error("unknown-node", f"the model has no output `{unknown[0]}`", remedy)
        return [outputs[self.output_names.index(name)] for name in names or self.output_names]


HBRuntime = HB_ONNXRuntime
