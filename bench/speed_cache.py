"""Keeps a prepared file for as long as all that it was made from stays the same."""

import ast
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_of(*modules: str) -> list[str]:
    """The modules' code, less comments and layout, for use in a key."""
    files = (Path(str(sys.modules[module].__file__)) for module in modules)
    return [ast.dump(ast.parse(file.read_text())) for file in files]


def cached(path: Path, key: object, write: Callable[[Path], object], keep: bool = False) -> Path:
    """With `keep`, a finished file is reused whatever its key."""
    stamp = path.with_name(f".{path.name}.key")
    wanted = hashlib.sha256(repr(key).encode()).hexdigest()
    if not (path.exists() and stamp.exists() and (keep or stamp.read_text() == wanted)):
        print(f"writing {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        write(path)
        stamp.write_text(wanted)
    return path
