"""Runs models inside qemu, with the call that `arm_count.c` watches before and after one run."""

import ctypes
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from speed_worker import ENGINES, Load, Run, samples_for

DTYPES = {"float32": 1, "int64": 5}  # As in edgewise.h.


def import_edgewise(path: str) -> Load:
    library = ctypes.CDLL(path)

    def call(name: str, *arguments: object) -> None:
        if getattr(library, name)(*arguments) != 0:
            sys.exit(f"{name} fails")

    def load(file: Path, threads: int, setting: str) -> Run:
        model, context = ctypes.c_void_p(), ctypes.c_void_p()
        call("ew_model_load", bytes(file), ctypes.byref(model))
        call("ew_context_create", model, threads, ctypes.byref(context))

        def run(sample: Any) -> None:
            dtype = DTYPES[sample.dtype.name]
            data, size = ctypes.c_void_p(sample.ctypes.data), ctypes.c_size_t(sample.nbytes)
            call("ew_set_input", context, ctypes.c_size_t(0), dtype, data, size)
            call("ew_run", context)

        return run

    return load


def main() -> None:
    engine, *files = sys.argv[1:]
    load = ENGINES[engine]() if engine in ENGINES else import_edgewise(engine)
    for file in map(Path, files):
        run = load(file, 1, "")
        sample = samples_for(file, np.load(file.with_name("sample.npy")))
        if engine in ENGINES:  # The peers prepare some things in their first run.
            run(sample)
        os.getppid()
        run(sample)
        os.getppid()


if __name__ == "__main__":
    main()
