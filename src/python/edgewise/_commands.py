"""Turns keywords into a command's words, and runs it so that Ctrl-C can stop it."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

from . import _core
from ._samples import Spool
from .diagnostics import Error, deliver, error, logger
from .flags import TAKES
from .operators import last_failure

PROGRAM = [os.fsencode(sys.executable), b"-m", b"edgewise"]
Result = TypeVar("Result")

_JOINED_BY = {"numbers": ",", "strides": ",", "size": "x"}


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _text(value: Any, separator: str = ",") -> str:
    if _is_list(value):
        return separator.join(map(_text, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _several(value: Any) -> Iterable[Any]:
    """A list of lists, such as an input's shapes, repeats its flag."""
    return value if isinstance(value, (list, tuple)) and all(map(_is_list, value)) else [value]


def _values(takes: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}={_text(one)}" for name, own in value.items() for one in _several(own)]
    if takes in _JOINED_BY or not _is_list(value):
        return [_text(value, _JOINED_BY.get(takes, ","))]
    if takes == "anchors":
        return [_text(value, ";" if all(map(_is_list, value)) else ",")]
    return [_text(own) for own in value]


def _names(names: Iterable[Any]) -> list[str]:
    """Of a list, or of a dict by class number, as Ultralytics keeps them."""
    if isinstance(names, Mapping):
        if set(names) != set(range(len(names))):
            remedy = "number them from 0, or give a list"
            raise error("class-names", "the keys of `class_names` are not 0, 1, 2…", remedy)
        names = [names[number] for number in range(len(names))]
    lines = [str(name) for name in names]
    for line in lines:
        if not line.strip() or "\n" in line or "\r" in line:
            raise error("class-names", f"{line!r} cannot name a class", "give one line of text")
    return lines


def flag_words(flags: Mapping[str, Any], folder: Path) -> list[str]:
    words = []
    for key, value in flags.items():
        flag, takes = "--" + key.replace("_", "-"), TAKES.get(key, "text")
        if value is True:
            words.append(flag)
        elif value is None or value is False:
            continue
        elif takes in ("samples", "dumps"):
            words += [f"{flag}={word}" for word in Spool(folder / key).words(value)]
        elif takes == "class_names" and _is_list(value):
            (path := folder / f"{key}.json").write_text(json.dumps(_names(value)))
            words.append(f"{flag}={path}")
        else:
            words += [f"{flag}={text}" for text in _values(takes, value)]
    return words


def supervise(words: Sequence[str], folder: str, work: Callable[[_core.Command], Result]) -> Result:
    """Works in another thread, because only a waiting main thread sees Ctrl-C."""
    command = _core.Command([os.fsencode(word) for word in words], PROGRAM, os.fsencode(folder))
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(work, command)
            shown = ""
            while not wait([future], timeout=0.2).done:
                if (state := command.state()) != shown:
                    logger.info(shown := state)
        except BaseException:
            command.cancel()
            raise
    return future.result()


def call(
    verb: str, paths: Sequence[Any], flags: Mapping[str, Any], samples: Any = None
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="edgewise-") as name:
        folder = Path(name)
        plain = [os.fspath(path) for path in paths if path is not None]
        if samples is not None:
            plain += Spool(folder / "samples").words(samples)
        words = [*verb.split(), *flag_words(flags, folder), *(["--", *plain] if plain else [])]
        text = supervise(words, name, _core.Command.execute)
    answer: dict[str, Any] = json.loads(text.replace(f"{name}/", ""))
    try:
        deliver(answer["diagnostics"])
    except Error as failure:
        raise failure from last_failure(failure)
    return answer
