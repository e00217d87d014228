"""The 36 transformers of docs/preprocessing.md, with the vendor's names and parameters."""

from __future__ import annotations

import json
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core

Size = Union[int, Sequence[int]]
Samples = TypeVar("Samples", bound=MutableSequence[Any])


@dataclass
class Transformer:
    """A subclass of your own overrides `run_transform`."""

    def __call__(self, data: Samples) -> Samples:
        """Replaces each sample of a list."""
        for index, sample in enumerate(data):
            data[index] = self.run_transform(sample)
        return data

    def run_transform(self, data: Any) -> Any:
        return self._apply(data)[0]

    def _apply(self, data: ArrayLike) -> tuple[NDArray[Any], NDArray[Any] | None]:
        own = next(kind for kind in type(self).__mro__ if kind.__module__ == __name__)
        arguments = ", ".join(
            f"{field.name}={json.dumps(np.asarray(getattr(self, field.name)).tolist())}"
            for field in fields(own)
        )
        array = np.asarray(data)
        values = array if array.dtype.itemsize == 1 else array.astype(np.float32, copy=False)
        return _core.transform(f"{own.__name__}({arguments})", values)


@dataclass
class AddTransformer(Transformer):
    value: float


@dataclass
class MeanTransformer(Transformer):
    means: ArrayLike
    data_format: str = "CHW"


@dataclass
class ScaleTransformer(Transformer):
    scale_value: float


@dataclass
class NormalizeTransformer(Transformer):
    std: float


@dataclass
class TransposeTransformer(Transformer):
    order: Sequence[int]


class HWC2CHWTransformer(Transformer): ...


class CHW2HWCTransformer(Transformer): ...


@dataclass
class CenterCropTransformer(Transformer):
    crop_size: int
    data_type: str = "float"


@dataclass
class PILCenterCropTransformer(Transformer):
    size: Size


class LongSideCropTransformer(Transformer): ...


@dataclass
class PaddedCenterCropTransformer(Transformer):
    image_size: int = 224
    crop_pad: int = 32


@dataclass
class PadResizeTransformer(Transformer):
    target_size: Size
    pad_value: float = 127
    pad_position: str = "boundary"


@dataclass
class PadTransformer(Transformer):
    size_divisor: int = 128
    target_size: int = 512


@dataclass
class ResizeTransformer(Transformer):
    target_size: Size
    mode: str = "skimage"
    method: int = 1
    data_type: str = "float"
    interpolation: str = ""


@dataclass
class PILResizeTransformer(Transformer):
    size: Size
    interpolation: int | str = "BILINEAR"


@dataclass
class ShortSideResizeTransformer(Transformer):
    short_size: int
    data_type: str = "float"
    interpolation: str = ""


@dataclass
class ShortLongResizeTransformer(Transformer):
    short_size: int
    long_size: int
    include_im: bool = True

    def run_transform(self, data: Any) -> Any:
        """With `include_im`, the image and its height, width and scale."""
        values, info = self._apply(data)
        return values if info is None else (values, info)


@dataclass
class WarpAffineTransformer(Transformer):
    input_shape: Size
    scale: float


@dataclass
class _OfColour(Transformer):
    data_format: str = "CHW"


class BGR2RGBTransformer(_OfColour): ...


class RGB2BGRTransformer(_OfColour): ...


class ReduceChannelTransformer(_OfColour): ...


class RGB2GRAYTransformer(_OfColour): ...


class BGR2GRAYTransformer(_OfColour): ...


class RGB2GRAY_128Transformer(_OfColour): ...


class RGB2YUV444Transformer(_OfColour): ...


class BGR2YUV444Transformer(_OfColour): ...


class RGB2YUV444_128Transformer(_OfColour): ...


class BGR2YUV444_128Transformer(_OfColour): ...


class RGB2YUVBT601VIDEOTransformer(_OfColour): ...


class BGR2YUVBT601VIDEOTransformer(_OfColour): ...


@dataclass
class YUVTransformer(Transformer):
    color_sequence: str


@dataclass
class RGB2NV12Transformer(Transformer):
    data_format: str = "CHW"
    cvt_mode: str = "rgb_calc"


@dataclass
class BGR2NV12Transformer(Transformer):
    data_format: str = "CHW"
    cvt_mode: str = "rgb_calc"


@dataclass
class NV12ToYUV444Transformer(Transformer):
    target_size: Size
    yuv444_output_layout: str = "HWC"


class F32ToS8Transformer(Transformer): ...


class F32ToU8Transformer(Transformer): ...


__all__ = [name for name in dir() if name.endswith("Transformer")]
