"""Builds ONNX files in rknn-toolkit2's environment: rknn_build.py PLATFORM MODEL...

Each gets MODEL.PLATFORM.log, with the toolkit's verbose output. The toolkit may abort, so each
build has a process of its own.
"""

import os
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
import onnx
from rknn.api import RKNN


def build(platform, model):
    graph = onnx.load(model).graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    for index, value in enumerate(inputs):
        kind = value.type.tensor_type
        array = np.random.default_rng(index).uniform(0.1, 1, [d.dim_value for d in kind.shape.dim])
        np.save(f"{index}.npy", array.astype(onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)))
    with Path("dataset.txt").open("w") as dataset:
        print(*(f"{index}.npy" for index in range(len(inputs))), file=dataset)
    toolkit = RKNN(verbose=True)
    toolkit.config(target_platform=platform)
    if toolkit.load_onnx(model=model) == 0 and toolkit.build(dataset="dataset.txt") == 0:
        print("\nBUILT", flush=True)


def main(platform, *models):
    for model in models:
        with tempfile.TemporaryDirectory() as folder:
            if os.fork() == 0:
                log = os.open(f"{model}.{platform}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
                os.dup2(log, 1)
                os.dup2(log, 2)
                os.chdir(folder)
                try:
                    build(platform, model)
                except Exception:
                    traceback.print_exc()
                os._exit(0)
            os.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
