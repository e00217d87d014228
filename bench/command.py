"""Runs a verb of Edgewise and reads its answer."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Finished:
    answer: dict[str, Any]
    seconds: float
    peak_mib: float


def edgewise(program: Path, *arguments: object) -> Finished:
    start = time.perf_counter()
    command = [str(program), *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        answer = json.load(process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(answer["diagnostics"][-1]["message"])
    return Finished(answer, time.perf_counter() - start, usage.ru_maxrss / 1024)
