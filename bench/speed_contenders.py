"""Edgewise and its peers, each in its own process, behind one interface."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from accuracy_models import Array
from command import edgewise
from speed_form import Form, PeerError
from speed_workload import Workload


class Contender(Protocol):
    def median_ms(self, runs: int) -> float: ...


class Ours:
    def __init__(self, work: Workload, file: Path, threads: int) -> None:
        self.work, self.file, self.threads = work, file, threads
        self.answers: list[dict[str, Any]] = []

    def outputs(self) -> Array:
        with tempfile.TemporaryDirectory() as scratch:
            edgewise(self.work.program, "run", self.file, self.work.checks, "-o", scratch)
            files = sorted(Path(scratch).rglob("output_0.npy"))
            return np.array([np.load(file) for file in files], np.float32)

    def median_ms(self, runs: int) -> float:
        arguments = (self.file, self.work.sample, "--runs", runs, "--threads", self.threads)
        self.answers.append(edgewise(self.work.program, "bench", *arguments).answer)
        return float(self.answers[-1]["latency_ms"]["median"])


@dataclass(frozen=True)
class Launcher:
    """Starts the workers of one engine on one model."""

    work: Workload
    engine: str
    environment: Mapping[str, str]

    def start(self, form: Form, threads: int) -> "Worker":
        with tempfile.TemporaryDirectory() as scratch:
            script, outputs = Path(__file__).with_name("speed_worker.py"), Path(scratch, "out.npy")
            files = (form.prepare(), self.work.checks, outputs)
            command = [sys.executable, script, self.engine, threads, form.setting, *files]
            worker = Worker(form, [str(word) for word in command], self.environment)
            worker.snr_db = self.work.snr_db(np.load(outputs))
        return worker


class Worker:
    """A `speed_worker` process. It is stopped between turns, as idle thread pools would spin."""

    def __init__(self, form: Form, command: list[str], environment: Mapping[str, str]) -> None:
        self.form, self.snr_db = form, -np.inf
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env={**os.environ, **environment},
            text=True,
        )
        self.ready = self.reply()

    def reply(self) -> dict[str, float]:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            status = self.process.wait()
            self.log.seek(0)
            last_words = self.log.read().strip().rpartition("\n")[2]
            self.close()
            raise PeerError(f"its process ends with status {status}: {last_words}")
        self.process.send_signal(signal.SIGSTOP)
        return dict(json.loads(line))

    def median_ms(self, runs: int) -> float:
        self.process.send_signal(signal.SIGCONT)
        print(runs, file=self.process.stdin, flush=True)
        return self.reply()["ms"]

    def close(self) -> None:
        with self.process, self.log:
            self.process.kill()
