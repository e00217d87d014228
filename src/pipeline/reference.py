"""Runs a model in its own runtime: reference.py RUNTIME.py MODEL FOLDER [INPUT_NAME DTYPE]..."""

import runpy
import sys
from pathlib import Path


def main(runtime: str, model: str, folder: str, *ports: str) -> None:
    import numpy

    feeds = {
        name: numpy.load(Path(folder, f"input_{index}.npy")).astype(dtype)
        for index, (name, dtype) in enumerate(zip(ports[::2], ports[1::2], strict=True))
    }
    run = runpy.run_path(runtime)["run"]
    for index, output in enumerate(run(model, feeds)):
        numpy.save(Path(folder, f"output_{index}.npy"), output.astype(numpy.float32))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
