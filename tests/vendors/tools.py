"""Finds the vendors' toolchains that `edgewise toolchain install` has installed."""

import functools
import os
from pathlib import Path

import pytest
from harness import edgewise

# conftest.py hides them from every command that does not get these.
TOOLCHAINS = {"EDGEWISE_TOOLCHAINS": os.environ["EDGEWISE_REAL_TOOLCHAINS"]}


@functools.cache
def environment(tool):
    listed = edgewise("toolchain", "list", **TOOLCHAINS)["toolchains"]
    (path,) = [one["path"] for one in listed if one["name"] == tool]
    if path is None:
        pytest.skip(f"`./dev vendors {tool}` installs it")
    return Path(path).parent
