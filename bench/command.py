"""Runs a program, and gives its answer, time and peak memory."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A child starts with its parent's peak memory, so a small interpreter goes between.
MEASURE = (
    "import os, sys; child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ);"
    "_, status, usage = os.wait4(child, 0); print(usage.ru_maxrss); sys.exit(status != 0)"
)


@dataclass(frozen=True)
class Finished:
    answer: dict[str, Any]
    seconds: float
    peak_mib: float


def measured(*command: object) -> tuple[bool, str, float]:
    """Whether it succeeded, what it printed, and its peak memory in MiB."""
    words = [sys.executable, "-S", "-c", MEASURE, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    printed, _, kibibytes = done.stdout.rstrip().rpartition("\n")
    return done.returncode == 0, printed, int(kibibytes) / 1024


def edgewise(program: Path, *arguments: object) -> Finished:
    start = time.perf_counter()
    succeeded, printed, peak_mib = measured(program, *arguments, "--json")
    seconds, answer = time.perf_counter() - start, json.loads(printed)
    if not succeeded and "targets" not in answer:  # A verdict may well be negative.
        raise SystemExit(answer["diagnostics"][-1]["message"])
    return Finished(answer, seconds, peak_mib)
