"""Writes small TFLite files, and runs them on LiteRT as the oracle."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)


@dataclass
class Quantized:
    """Integers that stand for `(array - zero) * scale`, with a scale for each index of `axis`."""

    array: np.ndarray
    scale: float | np.ndarray
    zero: int = 0
    axis: int = 0


def options(kind, **fields):
    table = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


class Net:
    """A model under construction. Tensors are indices; `feeds` holds a sample for each input."""

    def __init__(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.graph.inputs, self.graph.outputs = [], []
        self.model = schema.ModelT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.feeds = {}

    def __getitem__(self, index):
        return self.graph.tensors[index]

    def tensor(self, dtype=np.float32, shape=(), levels=None, name=None, axis=0):
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.graph.tensors)}" if name is None else name
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        tensor.shape = list(shape)
        if levels:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(levels[0]).tolist()
            tensor.quantization.zeroPoint = [levels[1]] * np.size(levels[0])
            tensor.quantization.quantizedDimension = axis
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def _holding(self, data, name=None):
        if isinstance(data, Quantized):
            array, levels = data.array, (data.scale, data.zero)
            return self.tensor(array.dtype, array.shape, levels, name, data.axis), array
        array = data if isinstance(data, np.ndarray | np.generic) else np.int32(data)
        return self.tensor(array.dtype, array.shape, name=name), np.asarray(array)

    def input(self, data, name=None, signature=None):
        index, array = self._holding(data, name)
        self[index].shapeSignature = signature
        self.graph.inputs.append(index)
        self.feeds[self[index].name] = array
        return index

    def constant(self, data):
        """Lists and Python's integers become int32."""
        index, array = self._holding(data)
        self[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(array.tobytes(), np.uint8)
        return index

    def add(self, operator, inputs, table=None, outputs=None, **output):
        """Gives the first output. A name that is not a builtin's is a custom operator's."""
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, operator, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if operator == "BROADCAST_TO" else 1  # It has no version 1.
        node = schema.OperatorT()
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, node.customOptions = operator, table and list(table)
        elif table is not None:
            node.builtinOptionsType = getattr(schema.BuiltinOptions, type(table).__name__[:-1])
            node.builtinOptions = table
        node.opcodeIndex, node.inputs = len(self.model.operatorCodes), list(inputs)
        node.outputs = [self.tensor(**output)] if outputs is None else outputs
        self.model.operatorCodes.append(code)
        self.graph.operators.append(node)
        self.graph.outputs = list(node.outputs)
        return node.outputs[0]

    def save(self, folder):
        """The outputs are those of the last node, unless `graph.outputs` has been set since."""
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        (folder / "model.tflite").write_bytes(builder.Output())
        return folder / "model.tflite"


def litert(path, feeds, kernels=OpResolverType.BUILTIN_REF):
    """The outputs, by default from the reference kernels."""
    # Reusing memory, it may overwrite a tensor that is still to be read: see docs/tflite.md.
    options = {"experimental_preserve_all_tensors": kernels == OpResolverType.BUILTIN_REF}
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels, **options)
    indices = [detail["index"] for detail in interpreter.get_input_details()]
    for index, array in zip(indices, feeds.values(), strict=True):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in zip(indices, feeds.values(), strict=True):
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
