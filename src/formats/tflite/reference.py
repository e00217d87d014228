from typing import Any

from ai_edge_litert.interpreter import Interpreter


def run(model: str, feeds: dict[str, Any]) -> list[Any]:
    interpreter = Interpreter(model_path=model)
    inputs = list(zip(interpreter.get_input_details(), feeds.values(), strict=True))
    for details, array in inputs:
        interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    for details, array in inputs:
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]
