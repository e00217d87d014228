"""Finds the vendors' tools that `./dev vendors` has installed."""

import os
from pathlib import Path

import pytest


def environment(tool):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("EDGEWISE_VENDORS") or cache / "edgewise/toolchains") / tool
    if not (folder / "bin/python").exists():
        pytest.skip(f"`./dev vendors {tool}` installs it")
    return folder
