"""Stands in for `hailo_sdk_client`, with layer names of its own, and records what it is given.

Its emulator rounds only where the script forces a range. MOCK_HAILO plants a fault: `refuses`,
`crashes` or `hangs` while it compiles, or `ruins` every result. MOCK_HAILO_STARTS names a file that
gets a line for each start of the emulator.
"""

import contextlib
import json
import os
import re
import time
from pathlib import Path

import hailo_chip as chip
import numpy as np
import onnx

FAULT = os.environ.get("MOCK_HAILO")
FORCED = re.compile(r"quantization_param\(\[(.*)\], force_range_out=(.*)\)")


def nhwc(value):
    sizes = [axis.dim_value for axis in value.type.tensor_type.shape.dim][1:]
    return [-1, *{3: [*sizes[1:], sizes[0]], 2: [1, *sizes]}.get(len(sizes), sizes)]


def round_to_range(graph, tensor, low, high):
    step = np.float32((high - low) / 255)
    grid = {f"{tensor}/step": step, f"{tensor}/zero": np.uint8(round(-low / step))}
    graph.initializer.extend(onnx.numpy_helper.from_array(np.array(v), k) for k, v in grid.items())
    (place,) = [place for place, node in enumerate(graph.node) if node.output[0] == tensor]
    graph.node[place].output[0], make = f"{tensor}/exact", onnx.helper.make_node
    graph.node.insert(
        place + 1, make("QuantizeLinear", [f"{tensor}/exact", *grid], [f"{tensor}/q"])
    )
    graph.node.insert(place + 2, make("DequantizeLinear", [f"{tensor}/q", *grid], [tensor]))


class InferenceContext:
    SDK_QUANTIZED = "quantized"


class ClientRunner:
    def __init__(self, hw_arch=None, har=None):
        self.record, self.layers = {"hw_arch": hw_arch}, {}
        if har:
            self.record, self.layers = json.loads(Path(har).read_text())

    def translate_onnx_model(self, model, net_name, end_node_names):
        graph = onnx.load(model).graph
        outputs = {value.name: value for value in graph.output}
        self.record |= {"net_name": net_name, "model": model}

        def add(name, kind, sources, shape, **more):
            layer = {"type": kind, "original_names": sources, "output_shapes": [shape]}
            self.layers[f"{net_name}/{name}"] = layer | more

        # Backwards, so that only their original names tell the layers apart.
        for number, value in enumerate(reversed(graph.input), 1):
            add(f"input_layer{number}", "input_layer", [value.name], nhwc(value))
        ends = [node for node in reversed(graph.node) if node.name in end_node_names]
        for number, node in enumerate(ends, 1):
            value, name = outputs[node.output[0]], f"conv{40 + number}"
            add(name, "conv", [node.name], nhwc(value), tensor=value.name)
            last = [f"{net_name}/{name}"]
            add(f"output_layer{number}", "output_layer", ["out"], nhwc(value), input=last)
        convs = {node.output[0]: node.name for node in graph.node if node.op_type == "Conv"}
        inner = [n for n in graph.node if n.op_type == "Relu" and n.input[0] in convs]
        for number, node in enumerate([node for node in inner if node not in ends], 1):
            sources = [node.name, convs[node.input[0]]]
            add(f"conv{number}", "conv", sources, None, tensor=node.output[0])

    def get_hn(self):
        return json.dumps({"layers": self.layers})

    def save_har(self, path):
        Path(path).write_text(json.dumps([self.record, self.layers]))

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
        print("mapping the layers", flush=True)
        if FAULT == "refuses":
            node = self.layers[f"{self.record['net_name']}/conv1"]["original_names"][1]
            raise RuntimeError(f"no cluster has room for '{node}'")
        if FAULT == "crashes":
            os.abort()
        if FAULT == "hangs":
            print("process", os.getpid(), "waits", flush=True)
            time.sleep(600)
        return json.dumps(self.record | {"layers": self.layers}).encode()

    @contextlib.contextmanager
    def infer_context(self, kind):
        assert kind == InferenceContext.SDK_QUANTIZED
        if starts := os.environ.get("MOCK_HAILO_STARTS"):
            with Path(starts).open("a") as file:
                print("start", file=file)
        path = Path(self.record["model"])
        stem, model = path.stem.removesuffix("_scaled"), onnx.load(path)
        for layer, bounds in dict(FORCED.findall(self.record["script"])).items():
            round_to_range(model.graph, self.layers[layer]["tensor"], *json.loads(bounds))
        onnx.save(model, rounded := Path(f"{stem}.onnx").resolve())
        (segment,) = [s for s in chip.npu_segments(path.parent) if s["file"] == rounded.name]
        yield path.parent, segment | {"file": rounded}

    def infer(self, context, feeds):
        bundle, segment = context
        if isinstance(feeds, dict):
            feeds = {self.layers[name]["original_names"][0]: x for name, x in feeds.items()}
        else:
            feeds = {segment["inputs"][0]: feeds}
        if FAULT == "ruins":
            feeds = {name: np.roll(x, 5, (1, 2))[:, ::-1] for name, x in feeds.items()}
        layers = chip.run_segment(bundle, segment, feeds)
        if not segment["device_io"]["nms"]:
            return list(layers.values())[::-1]
        corners, scores, config = chip.candidates(bundle, segment, layers)
        found = np.zeros((1, scores.shape[1], 5, config["max_proposals_per_class"]), np.float32)
        rows = chip.boxes(corners, scores, config)
        for label in range(scores.shape[1]):
            own = rows[rows[:, 5] == label][:, [1, 0, 3, 2, 4]] / [*config["image_dims"] * 2, 1]
            found[0, label, :, : len(own)] = own.T
        return found
