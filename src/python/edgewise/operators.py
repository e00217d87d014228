"""Operators that Python defines, for calibration, the emulator and the runtime alike."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple, Optional

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from .diagnostics import Error

Operand = Optional[tuple[str, list[int], Optional[NDArray[Any]]]]
_failures: list[BaseException] = []


class TensorType(NamedTuple):
    shape: tuple[int, ...]
    dtype: DTypeLike = np.float32
    value: NDArray[Any] | None = None
    """An input's, if it is known yet."""


def _text_or_bytes(hexadecimal: str) -> str | bytes:
    content = bytes.fromhex(hexadecimal)
    try:
        return content if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return content


def _attributes(text: str) -> dict[str, Any]:
    def plain(kind: str, value: Any) -> Any:
        # JSON spells infinities as text, which float() reads.
        if kind == "tensor":
            return np.array(value["values"], value["type"]["dtype"]).reshape(value["type"]["shape"])
        if kind == "string":
            return _text_or_bytes(value)
        if kind == "strings":
            return [_text_or_bytes(own) for own in value]
        if kind == "floats":
            return [float(number) for number in value]
        return float(value) if kind == "float" else value

    return {name: plain(*next(iter(own.items()))) for name, own in json.loads(text).items()}


def _guarded(work: Callable[[dict[str, Any], list[Operand]], Any]) -> Callable[..., Any]:
    """The core takes text for a failure. No exception may pass through it."""

    def call(attributes: str, operands: list[Operand]) -> Any:
        try:
            return work(_attributes(attributes), operands)
        except BaseException as cause:
            _failures[:] = [cause]
            return ascii(cause)

    return call


def last_failure(error: Error) -> BaseException | None:
    """What a Python operator has raised to cause `error`. Ctrl-C in one is raised again."""
    cause = _failures.pop() if error.code == "operator-failed" and _failures else None
    if isinstance(cause, KeyboardInterrupt):
        raise cause
    return cause


def _as_array(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    return np.asarray(array, np.float32 if array.dtype.kind == "f" else None, order="C")


def register_operator(name: str, run: Callable[..., Any], *, shape: Callable[..., Any]) -> None:
    """Defines `domain::Type` for this process.

    Both callables take the node's inputs in order, None for one that is left out, and its
    attributes as keywords. `run` takes and gives arrays, and `shape` TensorTypes; each gives a list
    for several outputs.
    """

    def infer(attributes: dict[str, Any], operands: list[Operand]) -> Any:
        types = [own and TensorType(tuple(own[1]), np.dtype(own[0]), own[2]) for own in operands]
        answer = shape(*types, **attributes)
        outputs = [answer] if isinstance(answer, TensorType) else list(answer)
        if not all(isinstance(own, TensorType) for own in outputs):
            raise TypeError(f"`shape` must give a TensorType or a list of them, not {answer!r}")
        return [
            (np.dtype(own.dtype).name, [np.int64(n).item() for n in own.shape]) for own in outputs
        ]

    def evaluate(attributes: dict[str, Any], operands: list[Operand]) -> Any:
        answer = run(*(own and own[2] for own in operands), **attributes)
        arrays = [
            _as_array(own) for own in (answer if isinstance(answer, (tuple, list)) else [answer])
        ]
        if any(array.dtype.kind not in "fiub" for array in arrays):
            raise TypeError(f"`run` must give arrays of numbers, not {answer!r}")
        return arrays

    _core.define_operator(name, _guarded(infer), _guarded(evaluate))


def remove_operator(name: str) -> None:
    _core.remove_operator(name)
