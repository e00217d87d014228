#!/usr/bin/env python3
"""Compiles this bundle's NPU segments with Hailo's Dataflow Compiler."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

sys.dont_write_bytecode = True  # The bundle stays as it is.
import edgewise_driver as driver  # noqa: E402

if TYPE_CHECKING:
    from edgewise_driver import Simulator

QUOTED_OR_COMMENT = re.compile(r'("[^"\n]*")|#.*')
INPUT_COMMAND = re.compile(r"\b(?:normalization|input_conversion|resize)\s*\([^)]*\)")
OUTPUT_COMMAND = re.compile(r"\b(?:change_output_activation|logits_layer)\s*\([^)]*\)")
PRECISION_COMMAND = re.compile(r"\bquantization_param\s*\([^)]*\)")
PLACEHOLDER = re.compile(r"(?<![\w/])(?:in|out)put_layer\d+\b")
SCOPE = re.compile(r"([\w-]+)/[\w*]")
QUOTED = re.compile(r'"[^"]*"')
PRECISION_MODES = ["a8_w8", "a8_w4", "a16_w16"]
LAYERS_THAT_ROUND = ("conv", "dw", "deconv", "dense", "ew_add")


def network_name(script: str, stem: str) -> str:
    """A command that names `network/conv1` fits only a network of that name."""
    scope = SCOPE.search(QUOTED.sub("", script))
    return scope[1] if scope else stem


def matched(sources: list[str], ordered: list[str], layers: dict[str, Any]) -> list[str]:
    """The layer that the parser made of each ONNX name. Where it kept none, the order decides."""
    if len(ordered) != len(sources):
        raise driver.BuildError(
            f"the parser made the layers {ordered} of {sources}, which do not pair up"
        )
    found = [
        next((name for name in ordered if source in layers[name].get("original_names", [])), own)
        for source, own in zip(sources, ordered)
    ]
    if len(set(found)) != len(found):
        raise driver.BuildError(
            f"cannot tell which of the layers {ordered} belongs to which of {sources}"
        )
    return found


def last_layers(network: dict[str, Any]) -> list[str]:
    """In the order of the network's outputs."""
    stated: list[str] = network.get("net_params", {}).get("output_layers_order")
    layers = network["layers"].values()
    return stated or [layer["input"][0] for layer in layers if layer["type"] == "output_layer"]


def layer_names(network: dict[str, Any], inputs: list[str], ends: list[str]) -> dict[str, str]:
    """The parser's name for each `input_layerN`, and for the layer before each `output_layerN`."""
    layers = network["layers"]
    first = [name for name, layer in layers.items() if layer["type"] == "input_layer"]
    last = last_layers(network)
    sides = {"input": matched(inputs, first, layers), "output": matched(ends, last, layers)}
    return {
        f"{side}_layer{number}": name
        for side, names in sides.items()
        for number, name in enumerate(names, 1)
    }


def filled(text: str, names: dict[str, str], side: str) -> str:
    return PLACEHOLDER.sub(lambda m: names.get(m[0], m[0]) if m[0].startswith(side) else m[0], text)


def output_layers(names: dict[str, str], layers: dict[str, Any]) -> dict[str, str]:
    """The parser's own output layer for each `output_layerN`, in case it numbers them otherwise."""
    after = {
        layer["input"][0]: name.rpartition("/")[2]
        for name, layer in layers.items()
        if layer["type"] == "output_layer"
    }
    return {placeholder: after[name] for placeholder, name in names.items() if name in after}


def filled_script(script: str, names: dict[str, str], layers: dict[str, Any]) -> str:
    """A precision is for the output layer itself, and an activation for the layer before it."""
    outputs = output_layers(names, layers)
    script = PRECISION_COMMAND.sub(lambda m: filled(m[0], outputs, "output"), script)
    script = INPUT_COMMAND.sub(lambda m: filled(m[0], names, "input"), script)
    return OUTPUT_COMMAND.sub(lambda m: filled(m[0], names, "output"), script)


def precision_commands(path: Path, layers: dict[str, Any]) -> str:
    """A layer that does the work of several nodes takes the strongest of their modes."""
    modes = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    commands, unmet = "", set(modes)
    for name, layer in layers.items():
        nodes = set(layer.get("original_names", [])) & set(modes)
        if nodes and layer["type"] != "output_layer":
            mode = max((modes[node] for node in nodes), key=PRECISION_MODES.index)
            commands += f"\nquantization_param([{name}], precision_mode={mode})"
            unmet -= nodes
    if unmet:
        print(f"warning: no layer is made of {sorted(unmet)} in {path.name}", file=sys.stderr)
    return commands and f"{commands}\n"


def long_axes(shape: list[int]) -> list[int]:
    return [size for size in shape[1:] if size != 1]


def check_shape(tensor: dict[str, Any], layer: dict[str, Any]) -> None:
    """The parser guesses what each axis means, and does not say so."""
    parsed = layer["output_shapes"][0]
    if long_axes(parsed) != long_axes(tensor["shape"]):
        print(
            f"warning: the parser gives {tensor['name']} the shape {parsed}, "
            f"where manifest.json has {tensor['shape']}",
            file=sys.stderr,
        )


def range_commands(ranges: dict[str, Any], layers: dict[str, Any], left_alone: set[str]) -> str:
    """`ranges` are by node, in running order. A layer gives what the last of its nodes does."""
    order, commands = {node: place for place, node in enumerate(ranges)}, ""
    for name, layer in layers.items():
        nodes = [node for node in layer.get("original_names", []) if node in order]
        own = ranges[max(nodes, key=order.__getitem__)] if nodes else None
        if own and layer["type"] in LAYERS_THAT_ROUND and name not in left_alone:
            bounds = f"[{own['min']:.9f}, {own['max']:.9f}]"
            commands += f"quantization_param([{name}], force_range_out={bounds})\n"
    return commands


def network_of(runner: Any) -> dict[str, Any]:
    network = runner.get_hn()
    return dict(json.loads(network) if isinstance(network, str) else network)


class Hailo(driver.Compiler):
    folder = "build"
    routes: ClassVar[list[str]] = ["normal"]
    environment = "run this in the Python environment of Hailo's Dataflow Compiler"

    contexts: ClassVar[list[Any]] = []  # The emulator's stay open until the script ends.

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--hw-arch", help="another chip than the bundle's")
        parser.add_argument("--parse-only", action="store_true", help="list the layers, and stop")

    def calibration(self, segment: driver.Segment, index: int, layer: dict[str, Any]) -> Any:
        path = segment.path(f"_calibration_{index}.npy")
        if not path.exists():
            raise driver.BuildError(f"{path} is missing: export the bundle again with --calib")
        samples = self.module("numpy").load(path, mmap_mode="r")
        if segment.inputs[index]["picture"]:
            return samples
        parsed = layer["output_shapes"][0]
        if long_axes(parsed) != long_axes(samples.shape):
            shapes = f"the shape {samples.shape}, and the parsed input has {parsed}"
            raise driver.BuildError(f"{path} has {shapes}")
        return samples.reshape(len(samples), *parsed[1:])

    def parsed(self, segment: driver.Segment, script: str) -> tuple[Any, dict[str, str], str]:
        """The runner, the parser's names for the ports, and the commands with our ranges."""
        client, scales = self.module("hailo_sdk_client"), segment.scales()["tensors"]
        nodes = self.module("onnx").load(str(segment.model)).graph.node
        producers = {tensor: node.name for node in nodes for tensor in node.output}
        ends = [producers[tensor] for tensor in segment.entry["outputs"]]
        runner = client.ClientRunner(hw_arch=self.options.hw_arch or self.manifest["arch"])
        name = network_name(script, segment.stem)
        runner.translate_onnx_model(str(segment.model), name, end_node_names=ends)
        network = network_of(runner)
        names = layer_names(network, segment.entry["inputs"], ends)
        # The script may change what the last layers give, and 16-bit ranges have spare room.
        narrow = {tensor: own for tensor, own in scales.items() if own["bits"] == 8}
        ranges = {node.name: narrow.get(node.output[0]) for node in nodes}
        return runner, names, range_commands(ranges, network["layers"], set(names.values()))

    def build(self, segment: driver.Segment) -> driver.Built:
        stem, device_io, folder = segment.stem, segment.entry["device_io"], self.options.output
        script = QUOTED_OR_COMMENT.sub(r"\1", segment.path(".alls").read_text(encoding="utf-8-sig"))
        runner, names, ranges = self.parsed(segment, script)
        runner.save_har(str(folder / f"{stem}_parsed.har"))
        network = network_of(runner)
        layers, last = network["layers"], last_layers(network)
        for number, tensor in enumerate(device_io["outputs"], 1):
            print(f"{stem}: {tensor['name']} comes from {names[f'output_layer{number}']}")
            check_shape(tensor, layers[names[f"output_layer{number}"]])

        # A later command wins, so the user's come after ours.
        script = ranges + filled_script(script, names, layers)
        script += precision_commands(segment.path("_precision.json"), layers)
        if device_io["nms"]:
            name = Path(device_io["nms"]["config"]).name
            config = (segment.bundle / name).read_text(encoding="utf-8-sig")
            (folder / name).write_text(filled(config, names, "output"), encoding="utf-8")
            script = script.replace(f'"{name}"', f'"{folder / name}"')
        (folder / f"{stem}.alls").write_text(script, encoding="utf-8")
        if self.options.parse_only:
            for name, layer in layers.items():
                print(name, *layer.get("original_names", []), sep="\t")
            return driver.Built([])

        inputs = [names[f"input_layer{index + 1}"] for index in range(len(segment.inputs))]
        samples = {
            name: self.calibration(segment, i, layers[name]) for i, name in enumerate(inputs)
        }
        runner.load_model_script(str(folder / f"{stem}.alls"))
        runner.optimize(samples if len(samples) > 1 else next(iter(samples.values())))
        runner.save_har(str(folder / f"{stem}_optimized.har"))
        (folder / f"{stem}.hef").write_bytes(runner.compile())
        self.settings = {
            "inputs": [[name, array.shape[1:]] for name, array in samples.items()],
            "outputs": [last.index(name) for key, name in names.items() if key.startswith("out")],
        }
        ports = [*segment.entry["inputs"], *segment.entry["outputs"]]
        version = driver.version_of("hailo_dataflow_compiler")
        return driver.Built(
            [f"{stem}.hef"], streams=dict(zip(ports, names.values())), version=version
        )

    def simulator(self, segment: driver.Segment, record: dict[str, Any]) -> Simulator:
        client, settings = self.module("hailo_sdk_client"), record["settings"]
        runner = client.ClientRunner(har=str(self.options.output / f"{segment.stem}_optimized.har"))
        self.contexts.append(runner.infer_context(client.InferenceContext.SDK_QUANTIZED))
        context = self.contexts[-1].__enter__()

        def run(arrays: list[Any]) -> list[Any]:
            feeds = {}
            for index, (name, shape) in enumerate(settings["inputs"]):
                array, port = arrays[index], segment.inputs[index]
                # Unless the script has `emulator_support`, it takes frames unpacked.
                if port["picture"] and list(array.shape[1:]) != shape:
                    array = driver.three_channels(array, port)
                feeds[name] = array.reshape(1, *shape).astype("float32")
            outputs = runner.infer(context, feeds if len(feeds) > 1 else feeds.popitem()[1])
            outputs = outputs if isinstance(outputs, list) else [outputs]
            if segment.entry["device_io"]["nms"]:
                return outputs
            return [outputs[place] for place in settings["outputs"]]

        return run


if __name__ == "__main__":
    driver.main(Hailo, __doc__)
