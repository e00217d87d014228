"""What other quantizers are given: a plain float model, its tail, and samples."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from accuracy_models import Array
from onnx import version_converter
from onnxruntime import quantization


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterator[dict[str, Array]]) -> None:
        self.feeds = feeds

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def nodes_after(model: Path, tensors: set[str]) -> list[str]:
    names = []
    for node in onnx.load(model).graph.node:
        if tensors.intersection(node.input):
            tensors = tensors.union(node.output)
            names.append(node.name)
    return names


def for_peers(source: Path, folder: Path, shape: Sequence[int] = ()) -> Path:
    """In float32, and at an opset that has scales for each channel."""
    model = onnx.load(source)
    graph = model.graph
    constants = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
    for tensor in [*graph.initializer, *constants]:
        if tensor.data_type == onnx.TensorProto.FLOAT16:
            array = onnx.numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    del graph.input[:], graph.value_info[:]
    graph.input.extend(inputs)
    for value in [*graph.input, *graph.output]:
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    for axis, size in zip(graph.input[0].type.tensor_type.shape.dim, shape, strict=False):
        axis.dim_value = size
    for index, node in enumerate(graph.node):
        node.name = node.name or f"node{index}"
    opsets = {opset.domain: opset.version for opset in model.opset_import}  # Paddle repeats them.
    del model.opset_import[:]
    model.opset_import.extend(onnx.helper.make_opsetid(*pair) for pair in opsets.items())
    if opsets[""] < 13:
        model.ir_version = max(model.ir_version, 7)
        model = version_converter.convert_version(model, 13)
    onnx.save(model, folder / "float.onnx")
    return folder / "float.onnx"
