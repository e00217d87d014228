"""A loaded model, with NumPy in and out."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Union

import numpy as np
from numpy.typing import NDArray

from . import _core
from . import flags as f
from ._commands import flag_words, supervise
from .diagnostics import Error, deliver, error
from .operators import last_failure
from .picture import Picture, as_picture

if TYPE_CHECKING:
    from typing_extensions import Unpack

Input = Union[f.Sample, Sequence[Union[f.Path, Picture]]]
Inputs = Union[Input, Mapping[str, Input]]


def _pictures_in(value: Any) -> list[Picture] | None:
    items = value if isinstance(value, (list, tuple)) else [value]
    found = [
        Picture.read(item) if isinstance(item, (str, os.PathLike)) else as_picture(item)
        for item in items
    ]
    pictures = [picture for picture in found if picture]
    return pictures if pictures and len(pictures) == len(found) else None


def _widened(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Pixels are not made floats: they would not be normalized, and nothing would say so."""
    if array.dtype.kind not in "fiub":
        remedy = "give an array of real numbers, a path or a Picture"
        raise error("input-mismatch", f"an input holds values of {array.dtype}", remedy)
    fits = array.dtype.kind == dtype.kind == "f" or (
        array.dtype.kind in "iu"
        and dtype.kind in "iu"
        and dtype.itemsize > 1
        and np.array_equal(array.astype(dtype), array)
    )
    return array.astype(dtype, copy=False) if fits else array


class SelectionFlags(TypedDict, total=False):
    score_threshold: float
    iou_threshold: float
    max_detections: int
    classes: str | int | Sequence[str | int]


def _selection(flags: SelectionFlags, every_class: bool = False) -> _core.Selection:
    score, iou = flags.get("score_threshold"), flags.get("iou_threshold")
    most, classes = flags.get("max_detections"), flags.get("classes", [])
    if set(flags) - set(SelectionFlags.__annotations__) or not (
        all(0 <= share <= 1 for share in (score or 0, iou or 0))
        and (most is None or 0 < most < 2**31)
    ):
        remedy = "give score_threshold and iou_threshold from 0 to 1, and max_detections from 1"
        raise error("usage", f"cannot select by {flags}", remedy)
    names = [str(one) for one in ([classes] if isinstance(classes, (str, int)) else classes)]
    return score, iou, most, every_class, names


def _entry(given: _core.Entry) -> dict[str, Any]:
    entry: dict[str, Any] = json.loads(given[0])
    return entry | {"maps": given[1]} if given[1] else entry


class Tracker:
    """ByteTrack, for detections from anywhere. They should include scores down to 0.1."""

    def __init__(self) -> None:
        self._core = _core.Tracker()

    def update(self, detections: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Of the next frame's, each with `box` and `score`, gives those with a `track`."""
        edges = [float(edge) for one in detections for edge in one["box"]]
        tracks = self._core.update(edges, [float(one["score"]) for one in detections])
        return [{**detections[at], "track": own, "smooth_box": box} for at, own, box in tracks]


class Model:
    """Any file that the verbs take, at any stage, or a bundle. Threads may share it.

    With `cut`, its outputs are the tensors at the cut, as an NPU gives them.
    """

    def __init__(self, file: f.Path, *, cut: bool = False, **flags: Unpack[f.RunFlags]) -> None:
        with tempfile.TemporaryDirectory(prefix="edgewise-") as folder:
            words = ["run", *flag_words(flags, Path(folder)), "--", os.fspath(file)]
            self._core, diagnostics = supervise(words, folder, lambda command: command.load(cut))
        deliver(json.loads(diagnostics))
        description = json.loads(self._core.describe())
        self.inputs: list[dict[str, Any]] = description["inputs"]
        self.outputs: list[dict[str, Any]] = description["outputs"]
        self.detector: dict[str, Any] | None = description["detector"]
        self.class_names: list[str] = description["class_names"]
        self.device: str = description["device"]
        self._takes_one_image: bool = description["takes_one_image"]
        self._dtypes = [np.dtype(name) for name in description["input_types"]]
        self._needed = sum("state" not in port and "measures" not in port for port in self.inputs)
        self._sole_dtype = self._dtypes[0] if self._needed == 1 else None

    def run(self, *inputs: Inputs) -> list[NDArray[Any]]:
        """All outputs. Inputs come in order or as one dict; an array is not preprocessed."""
        try:
            # A run leaves the caches cold, so that each call of Python's costs microseconds.
            x = inputs[0] if len(inputs) == 1 else None
            if type(x) is np.ndarray and x.dtype is self._sole_dtype:
                return self._core.run((x,), ())
            return self._core.run(*self._arrays(self._ordered(inputs)))
        except Error as failure:
            raise failure from last_failure(failure)

    def reset(self) -> None:
        """The next run starts with a state of zeros."""
        self._core.reset()

    def predict(self, *inputs: Inputs, **flags: Unpack[SelectionFlags]) -> list[dict[str, Any]]:
        """Detections or classes, best first, or else the one entry that `results` gives.

        In a batch, each says which `item` it is of.
        """
        items = self._predict(inputs, flags)
        if len(items) == 1:
            return items[0]
        return [found | {"item": item} for item, own in enumerate(items) for found in own]

    def results(self, *inputs: Inputs, **flags: Unpack[SelectionFlags]) -> list[dict[str, Any]]:
        """Each item's entry of `results`, with any `maps` as arrays by name."""
        return self._results(inputs, flags)

    def stream(
        self,
        source: f.Path,
        *,
        track: bool = False,
        pixels: bool = False,
        **flags: Unpack[SelectionFlags],
    ) -> Generator[dict[str, Any], None, None]:
        """Each frame's entry of `results`, for a video file, a camera, a stream's URL or `-`.

        It also has `dropped`, the frames lost so far, and if asked for, the frame's RGB `pixels`.
        """
        video = _core.Video(self._core, os.fsencode(source), _selection(flags), track)
        try:
            while frame := video.next(pixels):
                yield _entry(frame[0]) | ({"pixels": frame[1]} if pixels else {})
        finally:
            video.close()

    def prepare(self, picture: Input, index: int = 0) -> NDArray[Any]:
        """What the model's preprocessing makes of an image, or of each view's, for that input."""
        if index not in range(len(self.inputs)):
            remedy = f"give an index below {len(self.inputs)}"
            raise error("input-mismatch", f"the model has no input {index}", remedy)
        return self._array(index, picture)[0]

    def _predict(
        self, inputs: Sequence[Inputs], flags: SelectionFlags, every_class: bool = False
    ) -> list[list[dict[str, Any]]]:
        entries = self._results(inputs, flags, every_class)
        return [entry.get("detections", entry.get("classes", [entry])) for entry in entries]

    def _results(
        self, inputs: Sequence[Inputs], flags: SelectionFlags, every_class: bool = False
    ) -> list[dict[str, Any]]:
        selection, ordered = _selection(flags, every_class), self._ordered(inputs)
        is_one_image = self._takes_one_image and len(ordered) == 1
        pictures = _pictures_in(ordered[0]) if is_one_image else None
        try:
            if pictures and len(pictures) == 1:
                items = [
                    self._core.predict_frame(pictures[0].pixels, pictures[0]._camera, selection)
                ]
            else:
                items = self._core.predict(*self._arrays(ordered), selection)
        except Error as failure:
            raise failure from last_failure(failure)
        return [_entry(item) for item in items]

    def _ordered(self, inputs: Sequence[Any]) -> Sequence[Any]:
        is_named = len(inputs) == 1 and isinstance(inputs[0], Mapping)
        if not is_named and len(inputs) in (len(self.inputs), self._needed):
            return inputs
        names = [port["name"] for port in self.inputs]
        if is_named and set(inputs[0]) in (set(names), set(names[: self._needed])):
            return [inputs[0][name] for name in names[: len(inputs[0])]]
        given = list(inputs[0]) if is_named else len(inputs)
        raise error("input-mismatch", f"the inputs are {names}, not {given}", "give each once")

    def _arrays(
        self, ordered: Sequence[Any]
    ) -> tuple[tuple[NDArray[Any], ...], list[tuple[int, int]]]:
        prepared = [self._array(index, own) for index, own in enumerate(ordered)]
        return tuple(array for array, _ in prepared), prepared[0][1] if prepared else []

    def _array(self, index: int, value: Any) -> tuple[NDArray[Any], list[tuple[int, int]]]:
        """With the sizes of the images that it is made from."""
        dtype = self._dtypes[index]
        if type(value) is np.ndarray and value.dtype == dtype:
            return value, []
        pictures = _pictures_in(value)
        if pictures is None:
            return _widened(np.asarray(value), dtype), []
        items = [self._core.prepare(index, one.pixels, one._camera) for one in pictures]
        port = self.inputs[index]
        smaller = [own for own in port.get("smaller_shapes", []) if np.prod(own) == items[0].size]
        shape = smaller[0] if smaller else port["shape"]
        count = int(np.prod(shape)) // items[0].size
        if len(items) != count:
            message = f"`{port['name']}` takes {count} images at once, not {len(items)}"
            raise error("input-mismatch", message, "give a list with one for each view or item")
        return np.stack(items).reshape(shape), [(one.width, one.height) for one in pictures]
