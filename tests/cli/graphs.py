"""Writes small ONNX models."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    """`g.Relu(x)` adds a node. An input that is not a tensor's name becomes an initializer."""

    def __init__(self, opset=17, seed=0):
        self.opset = opset
        self.random = np.random.default_rng(seed)
        self.nodes, self.initializers, self.inputs, self.feeds = [], [], [], {}

    def noise(self, *shape, scale=1.0):
        return self.random.normal(0, scale, shape).astype(np.float32)

    def input(self, *shape, declared=None):
        name = f"x{len(self.inputs)}"
        self.feeds[name] = self.noise(*shape)
        self.inputs.append(helper.make_tensor_value_info(name, 1, declared or shape))
        return name

    def tensor(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def __getattr__(self, op_type):
        def add(*inputs, outputs=1, **attributes):
            name = f"n{len(self.nodes)}"
            results = [f"{name}_{index}" for index in range(outputs)]
            operands = [self.tensor(value) for value in inputs]
            self.nodes.append(helper.make_node(op_type, operands, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def conv(self, x, channels, filters, kernel=1, stride=1, group=1):
        depth = channels // group
        weights = self.noise(filters, depth, kernel, kernel, scale=1.4 / kernel / depth**0.5)
        geometry = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": group}
        return self.Conv(x, weights, self.noise(filters, scale=0.2), **geometry)

    def model(self, *outputs, **metadata):
        results = [helper.make_tensor_value_info(name, 1, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        helper.set_model_props(model, metadata)
        return model

    def save(self, folder, *outputs, **metadata):
        onnx.save(self.model(*outputs, **metadata), folder / "model.onnx")
        return folder / "model.onnx"


def scramble(path, target):
    """The same model with meaningless names and its nodes in random order."""
    model = onnx.load(path)
    graph, random = model.graph, np.random.default_rng(0)
    names = {"": ""} | {value.name: value.name for value in graph.input}

    def renamed(name):
        return names.setdefault(name, f"t{random.integers(1 << 60)}")

    del graph.value_info[:]
    for value in [*graph.output, *graph.initializer]:
        value.name = renamed(value.name)
    for node in graph.node:
        node.name = renamed(f"node {node.name}")
        node.input[:] = map(renamed, node.input)
        node.output[:] = map(renamed, node.output)
    graph.node.sort(key=lambda node: node.name)
    onnx.save(model, target)
    return names
