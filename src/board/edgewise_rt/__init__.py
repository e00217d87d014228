"""Edgewise on a board: bundles and .ewm files through libedgewise_rt, with no other package."""

from __future__ import annotations

import ctypes
import itertools
import json
import os
import pathlib
import shutil
import subprocess
import sysconfig
from collections.abc import Generator, Sequence
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int32, c_size_t, c_void_p
from typing import Any, Dict, Union

__all__ = ["Error", "Model", "bench", "run", "verify"]

Path = Union[str, "os.PathLike[str]"]
Answer = Dict[str, Any]

_DEVICES = [None, "npu", "cpu"]
_FORMATS = ["rgb", "bgr", "gray", "rgbx", "yuv444", "nv12", "yuy2", "i420"]
_CHANNELS = dict(zip(_FORMATS, [3, 3, 1, 4, 3, 1, 2, 1]))
_OPTIONS = {"score_threshold": 1, "iou_threshold": 2, "max_detections": 3, "track": 5}


class _Frame(ctypes.Structure):
    _fields_ = (
        *[(name, c_int32) for name in ("format", "width", "height")],
        ("data", c_void_p),
        ("size", c_size_t),
        *[(name, c_int32) for name in ("row_stride", "full_range", "planar")],
        ("chroma", c_void_p),
        ("chroma_size", c_size_t),
        ("chroma_stride", c_int32),
    )


class _VideoFrame(ctypes.Structure):
    _fields_ = (("index", ctypes.c_int64), ("time", c_double), ("dropped", ctypes.c_int64))


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        *[(name, c_int32) for name in ("dtype", "rank")],
        *[(name, ctypes.c_int64 * 8) for name in ("shape", "strides")],
        ("size", c_size_t),
        ("scale", ctypes.c_float),
        *[(name, c_int32) for name in ("zero_point", "varies")],
        ("data", c_void_p),
    )


# A wheel has the library here.
_CARRIED = pathlib.Path(__file__).with_name("libedgewise_rt.so.1")
_library = ctypes.CDLL(str(_CARRIED) if _CARRIED.exists() else _CARRIED.name)
_library.ew_last_error.restype = POINTER(c_char_p * 3)
_library.ew_result_map.restype = POINTER(_Tensor)
_library.ew_results_json.restype = c_char_p


class Error(Exception):
    """With the `code` that `edgewise explain` takes, and the remedy as `help`."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(f"{message}\n  help: {remedy}")
        self.code, self.help = code, remedy


def _check(status: int) -> None:
    if status != 0:
        raise Error(*(text.decode(errors="replace") for text in _library.ew_last_error().contents))


class Model:
    """A bundle's folder or a .ewm. It belongs to one thread at a time.

    `options` are `score_threshold`, `iou_threshold`, `max_detections` and `track`.
    """

    def __init__(
        self,
        file: Path,
        *,
        device: str | None = None,
        threads: int = 0,
        classes: str | int | Sequence[str | int] | None = None,
        then: Path | None = None,
        **options: float,
    ) -> None:
        self._context, model = c_void_p(), c_void_p()
        if device not in _DEVICES or not set(options) <= set(_OPTIONS):
            remedy = f"the devices are npu and cpu, and the options {', '.join(_OPTIONS)}"
            raise Error("usage", f"cannot run on {device!r} with {options}", remedy)
        _check(_library.ew_model_load_on(os.fsencode(file), _DEVICES.index(device), byref(model)))
        self.device = _DEVICES[_library.ew_model_device(model)]
        status = _library.ew_context_create(model, threads, byref(self._context))
        _library.ew_model_free(model)
        _check(status)
        for name, value in options.items():
            _check(_library.ew_set_option(self._context, c_int(_OPTIONS[name]), c_double(value)))
        if then is not None:
            _check(_library.ew_model_load(os.fsencode(then), byref(model)))
            status = _library.ew_set_then(self._context, model)
            _library.ew_model_free(model)
            _check(status)
        if classes is not None:
            listed = [classes] if isinstance(classes, (str, int)) else classes
            _check(_library.ew_set_classes(self._context, ",".join(map(str, listed)).encode()))

    def __del__(self, free: Any = _library.ew_context_free) -> None:
        free(getattr(self, "_context", None))

    def predict(self, pixels: Any, format: str, *, full_range: bool = False) -> list[Answer]:
        """Detections, classes or else one entry, for bytes as OpenCV shapes them."""
        view = memoryview(pixels)
        height, width, channels = (*(view.shape or ()), 1, 1, 1)[:3]
        if view.format != "B" or view.ndim not in (2, 3) or _CHANNELS.get(format) != channels:
            message = (
                f"an array of {view.shape} and the type {view.format!r} is no {format!r} image"
            )
            raise Error("input-mismatch", message, f"give uint8 in one of {', '.join(_FORMATS)}")
        kind = ctypes.c_char * view.nbytes
        is_usable = view.c_contiguous and not view.readonly
        data = kind.from_buffer(view) if is_usable else kind.from_buffer_copy(view.tobytes())
        height = height * 2 // 3 if format in ("nv12", "i420") else height
        place = (ctypes.addressof(data), view.nbytes, 0, full_range)
        frame = _Frame(_FORMATS.index(format) + 1, width, height, *place)
        _check(_library.ew_set_frame(self._context, c_size_t(0), c_size_t(0), byref(frame)))
        _check(_library.ew_predict(self._context))
        entry = self._entry()
        return next((entry[key] for key in ("detections", "classes") if key in entry), [entry])

    def stream(self, source: Path) -> Generator[Answer, None, None]:
        """Each frame's entry of `results`, for an image, a video, a camera, a URL or `-`."""
        _check(_library.ew_video_open(self._context, os.fsencode(source)))
        frame = POINTER(_VideoFrame)()
        try:
            while True:
                _check(_library.ew_video_next(self._context, byref(frame)))
                if not frame:
                    return
                yield {**self._entry(), "dropped": frame.contents.dropped}
        finally:
            _library.ew_video_open(self._context, None)

    def _entry(self) -> Answer:
        text = _library.ew_results_json(self._context)
        _check(text is None)
        entry = dict(json.loads(text)[0])
        maps: dict[str, Any] = {}
        for index in itertools.count():
            found = _library.ew_result_map(self._context, c_size_t(0), c_size_t(index))
            if not found:
                break
            own = found.contents
            values = memoryview(ctypes.string_at(own.data, own.size))
            shape = own.shape[:2]
            is_float = own.dtype == 1
            maps[own.name.decode()] = (
                values.cast("f", shape) if is_float else values.cast("B", shape)
            )
        return {**entry, "maps": maps} if maps else entry


def run(model: Path, source: Path, **options: Any) -> Generator[Answer, None, None]:
    """`Model(model, **options).stream(source)`."""
    return Model(model, **options).stream(source)


def _call(verb: str, model: Path, flags: dict[str, Any]) -> Answer:
    words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    # A wheel's program need not be on the PATH.
    carried = _CARRIED.exists() and shutil.which("edgewise-rt", path=sysconfig.get_path("scripts"))
    command = [carried or "edgewise-rt", verb, "--json", *words, "--", os.fspath(model)]
    answer: Answer = json.loads(subprocess.run(command, capture_output=True).stdout)
    for one in answer["diagnostics"]:
        if one["severity"] == "error":
            raise Error(one["code"], one["message"], one["help"])
    return answer


def bench(model: Path, **flags: Any) -> Answer:
    """What `edgewise-rt bench --json` prints."""
    return _call("bench", model, flags)


def verify(bundle: Path) -> Answer:
    """The self-test. `passed` says whether the chip computes what it should."""
    return _call("verify", bundle, {})
