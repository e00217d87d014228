"""Pixels that a model's own preprocessing is still to be applied to."""

from __future__ import annotations

import importlib
import json
import os
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .diagnostics import error

Format = Literal["rgb", "bgr", "gray", "rgbx", "yuv444", "nv12", "yuy2", "i420"]
_CHANNELS = {"rgb": 3, "bgr": 3, "yuv444": 3, "rgbx": 4, "yuy2": 2, "gray": 1, "nv12": 1, "i420": 1}


class Picture:
    """Rows of uint8 pixels, as OpenCV shapes them: `Picture(cv2.imread(path), "bgr")`.

    An array does not show its order of colours, so `format` has no default.
    """

    def __init__(self, pixels: ArrayLike, format: Format, *, full_range: bool = False) -> None:
        self.pixels: NDArray[Any] = np.ascontiguousarray(pixels)
        shape = self.pixels.shape
        if format not in _CHANNELS:
            raise error("usage", f"{format!r} is no format", f"give one of {', '.join(_CHANNELS)}")
        is_stacked = format in ("nv12", "i420")
        if (
            self.pixels.dtype != np.uint8
            or len(shape) not in (2, 3)
            or (*shape, 1)[2] != _CHANNELS[format]
            or (is_stacked and shape[0] % 3 != 0)
        ):
            rows = "height * 3 / 2" if is_stacked else "height"
            raise error(
                "input-mismatch",
                f"{format} pixels are uint8 of ({rows}, width, {_CHANNELS[format]}), and the array "
                f"is {self.pixels.dtype} of {shape}",
                "give the pixels as they were read, with no preprocessing",
            )
        self.width: int = shape[1]
        self.height: int = shape[0] * 2 // 3 if is_stacked else shape[0]
        camera = {"format": format, "width": self.width, "height": self.height}
        self._camera = json.dumps(camera | {"range": "full" if full_range else "video"})

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Picture:
        """An image file, turned upright."""
        return cls(_core.read_rgb(os.fsencode(path)), "rgb")

    def to_rgb(self) -> NDArray[np.uint8]:
        return _core.to_rgb(self.pixels, self._camera)


def as_picture(value: Any) -> Picture | None:
    """Of a Picture or one of Pillow's, and None of anything else."""
    if isinstance(value, Picture):
        return value
    if not hasattr(value, "getbands"):
        return None
    # Only those who give us its images have Pillow.
    upright = importlib.import_module("PIL.ImageOps").exif_transpose(value)
    # Its own conversion would clip these. As in a file, a dark one may have fewer bits.
    if value.mode.startswith("I;16"):
        deep = np.asarray(upright)
        if deep.max() >= 1 << 14 or not np.any(deep % 257):
            return Picture((deep >> 8).astype(np.uint8), "gray")
    if value.mode.startswith(("I", "F")):
        message = f"an image of mode {value.mode} does not say which value is white"
        raise error("input-mismatch", message, "scale it to 8 bits")
    return Picture(np.asarray(upright.convert("RGB")), "rgb")
