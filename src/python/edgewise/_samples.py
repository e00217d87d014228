"""Puts samples into files, so that an iterable is read once and need not fit into memory."""

import os
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .diagnostics import error
from .picture import Picture, as_picture


def _bitmap(picture: Picture) -> bytes:
    rows = picture.to_rgb()[::-1, :, ::-1].reshape(picture.height, -1)
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 0, 54, 40, picture.width, picture.height, 1, 24)
    return header + rows.tobytes()


def _is_one(value: Any) -> bool:
    return (
        isinstance(value, (str, os.PathLike))
        or hasattr(value, "__array__")
        or not isinstance(value, Iterable)
    )


class Spool:
    """Gives the words that name `samples` to a verb, writing to `folder` what is not a file yet."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._words: list[str] = []
        self._last: dict[str, Path] = {}  # For each input, the folder that is being filled.
        self._count = 0

    def words(self, samples: Any) -> list[str]:
        if isinstance(samples, Mapping):
            for name, own in samples.items():
                self._add_all(own, f"{name}=")
        else:
            self._add_all(samples, "")
        if not self._words:
            remedy = "give some; a generator can be read only once"
            raise error("no-samples", f"`{self._folder.name}` gives no samples", remedy)
        return self._words

    def _add_all(self, samples: Any, prefix: str) -> None:
        if _is_one(samples):
            return self._add(samples, prefix, alone=True)
        for sample in samples:
            for name, own in sample.items() if isinstance(sample, Mapping) else [(None, sample)]:
                self._add(own, prefix if name is None else f"{name}=", alone=False)
        return None

    def _add(self, sample: Any, prefix: str, alone: bool) -> None:
        if isinstance(sample, (str, os.PathLike)):
            self._last.pop(prefix, None)
            self._words.append(prefix + os.fspath(sample))
        elif picture := as_picture(sample):
            self._place(prefix, ".bmp", alone).write_bytes(_bitmap(picture))
        elif hasattr(sample, "__array__"):
            np.save(self._place(prefix, ".npy", alone), np.asarray(sample))
        else:
            raise error(
                "usage",
                f"`{self._folder.name}` gives a {type(sample).__name__}",
                "give paths, arrays or images, or dicts of them by input; of pairs such as "
                "(image, label), take the first",
            )

    def _place(self, prefix: str, ending: str, alone: bool) -> Path:
        """A folder holds one kind of file, since a verb reads only one kind from it."""
        if alone or prefix not in self._last or self._last[prefix].suffix != ending:
            self._last[prefix] = self._folder / f"{len(self._words)}{ending}"
            self._words.append(prefix + str(self._last[prefix]))
            (self._folder if alone else self._last[prefix]).mkdir(parents=True, exist_ok=True)
        if alone:
            return self._last.pop(prefix)
        self._count += 1
        return self._last[prefix] / f"{self._count - 1:08}{ending}"
