"""write_flags.py PROGRAM VERBS.py FILE: writes Python's keywords from the program's flags."""

import ast
import json
import keyword
import subprocess
import sys
from pathlib import Path

HEAD = '''"""The verbs' flags as keywords. The build writes this file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Union

from numpy.typing import ArrayLike

from .picture import Picture

Path = Union[str, os.PathLike[str]]
Names = Union[str, Sequence[str]]
Numbers = Union[float, str, Sequence[float]]
Sample = Union[Path, ArrayLike, Picture]
Samples = Union[Sample, Iterable[Any], Mapping[str, Any]]
'''
TYPES = {
    "nothing": "bool",
    "text": "str",
    "integer": "int",
    "number": "float",
    "path": "Path",
    "size": "str | tuple[int, int]",
    "class_names": "Path | Sequence[str] | Mapping[int, str]",
    "paths": "Path | Sequence[Path]",
    "pairs": "Names | Mapping[str, Any]",
    "classes": "str | int | Sequence[str | int]",
    "anchors": "Path | Sequence[Any]",
    **dict.fromkeys(("numbers", "strides"), "Numbers"),
    **dict.fromkeys(("texts", "nodes", "targets"), "Names"),
    **dict.fromkeys(("samples", "dumps"), "Samples"),
}


def main(program: str, functions: str, output: str) -> None:
    verbs = json.loads(subprocess.check_output([program, "__flags"]))
    lines, takes = [HEAD], {}
    for function in ast.parse(Path(functions).read_text()).body:
        if not isinstance(function, ast.FunctionDef):
            continue
        named = {
            "help",
            "json",
            "jsonl",
            *(own.arg for own in [*function.args.args, *function.args.kwonlyargs]),
        }
        lines.append(
            f"class {function.name.title().replace('_', '')}Flags(TypedDict, total=False):"
        )
        for name, flag in verbs[function.name.replace("_", "-")].items():
            key = name.replace("-", "_")
            takes[key] = flag["takes"]
            kind = f"Literal{flag['words']}" if takes[key] == "choice" else TYPES[takes[key]]
            lines += [] if key in named or keyword.iskeyword(key) else [f"    {key}: {kind}"]
    Path(output).write_text("\n".join([*lines, f"TAKES: dict[str, str] = {takes}\n"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
