"""Runs a model in its own runtime: reference.py RUNTIME MODEL FOLDER [INPUT_NAME DTYPE]..."""

import sys
from pathlib import Path
from typing import Any


def run_onnxruntime(model: str, feeds: dict[str, Any]) -> list[Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return list(session.run(None, feeds))


def run_litert(model: str, feeds: dict[str, Any]) -> list[Any]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=model)
    inputs = list(zip(interpreter.get_input_details(), feeds.values(), strict=True))
    for details, array in inputs:
        interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    for details, array in inputs:
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def main(runtime: str, model: str, folder: str, *ports: str) -> None:
    import numpy

    feeds = {
        name: numpy.load(Path(folder, f"input_{index}.npy")).astype(dtype)
        for index, (name, dtype) in enumerate(zip(ports[::2], ports[1::2], strict=True))
    }
    run = run_litert if runtime == "litert" else run_onnxruntime
    for index, output in enumerate(run(model, feeds)):
        numpy.save(Path(folder, f"output_{index}.npy"), output.astype(numpy.float32))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
