"""Looks into the TFLite files that Edgewise writes, and runs them and Ethos-U bundles on LiteRT."""

import json

import numpy as np
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def unpacked(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes())


def nodes(path):
    """The operator, its version and the name of the first output of each node."""
    model = unpacked(path)
    graph = model.subgraphs[0]
    for node in graph.operators or ():
        code = model.operatorCodes[node.opcodeIndex]
        builtin = BUILTINS[max(code.builtinCode, code.deprecatedBuiltinCode)]
        yield builtin, code.version, graph.tensors[node.outputs[0]].name.decode()


def operators(path):
    return [builtin for builtin, _, _ in nodes(path)]


def is_full_integer(path):
    return all(t.type != schema.TensorType.FLOAT32 for t in unpacked(path).subgraphs[0].tensors)


class File:
    def __init__(self, path, kernels=OpResolverType.BUILTIN_REF):
        self.interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
        self.interpreter.allocate_tensors()
        self.inputs = self.interpreter.get_input_details()
        self.outputs = self.interpreter.get_output_details()

    def run(self, arrays):
        for port, array in zip(self.inputs, arrays, strict=True):
            self.interpreter.set_tensor(port["index"], array)
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(port["index"]) for port in self.outputs]

    def run_as_onnx(self, feeds, expected):
        """On real numbers. A port whose shape is not that of the ONNX model's must be NHWC."""
        arrays = []
        for port, array in zip(self.inputs, feeds.values(), strict=True):
            array = array if tuple(port["shape"]) == array.shape else array.transpose(0, 2, 3, 1)
            scale, zero = port["quantization"]
            if scale:
                array = np.clip(np.rint(array / np.float32(scale)) + zero, -128, 127)
            arrays.append(array.astype(port["dtype"]))
        found = []
        for port, array, like in zip(self.outputs, self.run(arrays), expected, strict=True):
            array = array if array.shape == like.shape else array.transpose(0, 3, 1, 2)
            scale, zero = port["quantization"]
            found.append((array.astype(np.float32) - zero) * scale if scale else array)
        return found


class Chain:
    """A bundle's segments, connected as its manifest says."""

    def __init__(self, folder, kernels=OpResolverType.BUILTIN_REF):
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.segments = self.manifest["segments"]
        self.npu = [segment for segment in self.segments if segment["device"] == "npu"]
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        self.runners = [
            File(folder / segment["file"], kernels)
            if segment["device"] == "npu"
            else onnxruntime.InferenceSession(folder / segment["file"], options)
            for segment in self.segments
        ]

    def run(self, feeds):
        known = dict(feeds)
        for segment, runner in zip(self.segments, self.runners, strict=True):
            items = []
            for item in range(segment["repeat"]):
                arrays = [known[name] for name in segment["inputs"]]
                if segment["repeat"] > 1:
                    arrays = [array[item : item + 1] for array in arrays]
                if segment["device"] == "npu":
                    items.append(runner.run(arrays))
                else:
                    named = dict(zip(segment["inputs"], arrays, strict=True))
                    items.append(runner.run(segment["outputs"], named))
            joined = items[0] if len(items) == 1 else map(np.concatenate, zip(*items, strict=True))
            known |= zip(segment["outputs"], joined, strict=True)
        return [known[port["name"]] for port in self.manifest["outputs"]]
