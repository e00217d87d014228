"""MNN's forms of a model. None is static int8: its package's quantizer aborts on every file."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import onnx
from speed_form import Form, PeerError
from speed_workload import Workload

# The package's own command would report its use.
CONVERT = "import sys, _tools; _tools.mnnconvert(sys.argv)"
LOW_MEMORY = 2  # With it, inputs are quantized as it runs.


def write(work: Workload, flags: list[str], path: Path) -> None:
    path.unlink(missing_ok=True)
    files = ["--modelFile", str(work.float_onnx), "--MNNModel", str(path)]
    command = [sys.executable, "-c", CONVERT, "-f", "ONNX", *files, *flags]
    done = subprocess.run(command, capture_output=True)
    if not path.exists():
        raise PeerError(f"its converter ends with status {done.returncode}")


def forms(work: Workload) -> list[Form]:
    def form(name: str, flags: list[str], memory: int = 0) -> Form:
        writer = partial(write, work, flags)
        file = partial(work.made_by_peer, f"{name}.mnn", writer, [__name__], "MNN")
        return Form(name, file, json.dumps({"memory": memory}))

    graph = onnx.load(work.float_onnx).graph
    names = [[port.name for port in ports] for ports in (graph.input, graph.output)]
    (work.folder / "ports.json").write_text(json.dumps(names))
    return [form("dynamic", ["--weightQuantBits", "8"], LOW_MEMORY), form("float", [])]
