"""LiteRT's forms of a model, which Edgewise exports."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from command import edgewise
from speed_cache import code_of
from speed_form import Form, PeerError
from speed_workload import Workload


def write(work: Workload, quantizes: bool, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        np.save(samples := Path(scratch, "samples.npy"), work.peer_samples)
        # More effort may keep layers in a wider type, which would slow LiteRT down.
        int8 = ("--calib", samples, "--effort", "fast", "--trust-samples") * quantizes
        flags = ("--format", "tflite", *work.model.flags(), *int8)
        try:
            edgewise(work.program, "export", work.float_onnx, *flags, "-o", path)
        except SystemExit as refusal:
            raise PeerError(f"`edgewise export` says: {refusal}") from None


def forms(work: Workload) -> list[Form]:
    def form(name: str) -> Form:
        writer = partial(write, work, name == "int8")
        key = (code_of(__name__), work.peer_samples.tobytes())
        return Form(name, partial(work.made_by_edgewise, f"{name}.tflite", writer, key))

    return [form("int8"), form("float32")]
