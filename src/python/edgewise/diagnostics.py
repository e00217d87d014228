"""Errors are raised, warnings go through `warnings`, and notes to the logger `edgewise`."""

import json
import logging
import warnings
from collections.abc import Sequence
from typing import Literal, TypedDict

logger = logging.getLogger("edgewise")


class Diagnostic(TypedDict):
    severity: Literal["note", "warning", "error"]
    code: str
    message: str
    nodes: list[str]
    help: str


def _text_of(diagnostic: Diagnostic) -> str:
    lines = [f"[{diagnostic['code']}] {diagnostic['message']}"]
    if nodes := diagnostic["nodes"]:
        more = f" and {len(nodes) - 3} more" if len(nodes) > 3 else ""
        lines.append(f"  nodes: {', '.join(nodes[:3])}{more}")
    if diagnostic["help"]:
        lines.append(f"  help: {diagnostic['help']}")
    return "\n".join(lines)


class Error(Exception):
    """`code`, `message`, `nodes` and `help` are those of the first error among `diagnostics`."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)
        first = next(one for one in diagnostics if one["severity"] == "error")
        self.code = first["code"]
        self.message = first["message"]
        self.nodes = first["nodes"]
        self.help = first["help"]

    def __str__(self) -> str:
        return "\n".join(_text_of(one) for one in self.diagnostics if one["severity"] == "error")


class DiagnosticWarning(UserWarning):
    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.code = diagnostic["code"]

    def __str__(self) -> str:
        return _text_of(self.diagnostic)


def error(code: str, message: str, remedy: str) -> Error:
    return Error([Diagnostic(severity="error", code=code, message=message, nodes=[], help=remedy)])


def error_from_json(text: str) -> Error:
    return Error(json.loads(text))


def deliver(diagnostics: Sequence[Diagnostic]) -> None:
    if any(one["severity"] == "error" for one in diagnostics):
        raise Error(diagnostics)
    for one in diagnostics:
        if one["severity"] == "warning":
            warnings.warn(DiagnosticWarning(one), stacklevel=4)
        else:
            logger.info(_text_of(one))
