"""LiteRT's form of a model, which Edgewise exports."""

import tempfile
from pathlib import Path

import numpy as np
from command import edgewise
from speed_cache import code_of
from speed_form import Form, PeerError
from speed_workload import Workload

# More effort may keep layers in a wider type, which would slow LiteRT down.
FLAGS = ("--format", "tflite", "--effort", "fast")


def forms(work: Workload) -> list[Form]:
    def write(path: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            samples = Path(scratch, "samples.npy")
            np.save(samples, work.peer_samples)
            flags = (*FLAGS, *work.model.flags(), "--calib", samples)
            try:
                edgewise(work.program, "export", work.float_onnx, *flags, "-o", path)
            except SystemExit as refusal:
                raise PeerError(f"`edgewise export` says: {refusal}") from None

    key = (code_of(__name__), work.peer_samples.tobytes())
    return [Form("XNNPACK", lambda: work.made_by_edgewise("litert.tflite", write, key))]
