"""Stands in for `hailo_sdk_client`, with layer names of its own, and records what it is given."""

import json
import re
from pathlib import Path

import onnx


def nhwc(value):
    sizes = [axis.dim_value for axis in value.type.tensor_type.shape.dim][1:]
    return [-1, *{3: [*sizes[1:], sizes[0]], 2: [1, *sizes]}.get(len(sizes), sizes)]


class ClientRunner:
    def __init__(self, hw_arch):
        self.record, self.layers = {"hw_arch": hw_arch}, {}

    def translate_onnx_model(self, model, net_name, end_node_names):
        graph = onnx.load(model).graph
        outputs = {value.name: value for value in graph.output}
        self.record["net_name"] = net_name

        def add(name, kind, source, value, **more):
            layer = {"type": kind, "original_names": [source], "output_shapes": [nhwc(value)]}
            self.layers[f"{net_name}/{name}"] = layer | more

        # Backwards, so that only their original names tell the layers apart.
        for number, value in enumerate(reversed(graph.input), 1):
            add(f"input_layer{number}", "input_layer", value.name, value)
        ends = [node for node in reversed(graph.node) if node.name in end_node_names]
        for number, node in enumerate(ends, 1):
            value, name = outputs[node.output[0]], f"conv{40 + number}"
            add(name, "conv", node.name, value, tensor=value.name)
            add(f"output_layer{number}", "output_layer", "out", value, input=[f"{net_name}/{name}"])

    def get_hn(self):
        return json.dumps({"layers": self.layers})

    def save_har(self, path):
        Path(path).write_bytes(b"har")

    def load_model_script(self, path):
        self.record["script"] = text = Path(path).read_text()
        if config := re.search(r'nms_postprocess\("([^"]*)"', text):
            self.record["nms"] = json.loads(Path(config[1]).read_text())

    def optimize(self, samples):
        assert "script" in self.record
        samples = samples if isinstance(samples, dict) else {"": samples}
        self.record["samples"] = {name: array.shape for name, array in samples.items()}

    def compile(self):
        assert "samples" in self.record
        return json.dumps(self.record | {"layers": self.layers}).encode()
