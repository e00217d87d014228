#!/usr/bin/env python3
"""Compiles this bundle's NPU segments with Hailo's Dataflow Compiler."""

from __future__ import annotations

import argparse
import importlib
import json
import re
import sys
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parent
QUOTED_OR_COMMENT = re.compile(r'("[^"\n]*")|#.*')
INPUT_COMMAND = re.compile(r"\b(?:normalization|input_conversion|resize)\s*\([^)]*\)")
OUTPUT_COMMAND = re.compile(r"\b(?:change_output_activation|logits_layer)\s*\([^)]*\)")
PRECISION_COMMAND = re.compile(r"\bquantization_param\s*\([^)]*\)")
PLACEHOLDER = re.compile(r"(?<![\w/])(?:in|out)put_layer\d+\b")
SCOPE = re.compile(r"([\w-]+)/[\w*]")
QUOTED = re.compile(r'"[^"]*"')
PRECISION_MODES = ["a8_w8", "a8_w4", "a16_w16"]


def module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        sys.exit(f"{error}: run this in the Python environment of Hailo's Dataflow Compiler")


def network_name(script: str, stem: str) -> str:
    """A command that names `network/conv1` fits only a network of that name."""
    scope = SCOPE.search(QUOTED.sub("", script))
    return scope[1] if scope else stem


def end_nodes(model: Path, outputs: list[str]) -> list[str]:
    nodes = module("onnx").load(str(model)).graph.node
    producers = {tensor: node.name for node in nodes for tensor in node.output}
    return [producers[tensor] for tensor in outputs]


def matched(sources: list[str], ordered: list[str], layers: dict[str, Any]) -> list[str]:
    """The layer that the parser made of each ONNX name. Where it kept none, the order decides."""
    if len(ordered) != len(sources):
        sys.exit(f"the parser made the layers {ordered} of {sources}, which do not pair up")
    found = [
        next((name for name in ordered if source in layers[name].get("original_names", [])), own)
        for source, own in zip(sources, ordered)  # noqa: B905 (Python 3.8 has no `strict`)
    ]
    if len(set(found)) != len(found):
        sys.exit(f"cannot tell which of the layers {ordered} belongs to which of {sources}")
    return found


def layer_names(network: dict[str, Any], inputs: list[str], ends: list[str]) -> dict[str, str]:
    """The parser's name for each `input_layerN`, and for the layer before each `output_layerN`."""
    layers = network["layers"]
    first = [name for name, layer in layers.items() if layer["type"] == "input_layer"]
    last = network.get("net_params", {}).get("output_layers_order") or [
        layer["input"][0] for layer in layers.values() if layer["type"] == "output_layer"
    ]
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


def calibration(stem: str, index: int, tensor: dict[str, Any], layer: dict[str, Any]) -> Any:
    path = BUNDLE / f"{stem}_calibration_{index}.npy"
    if not path.exists():
        sys.exit(f"{path} is missing: export the bundle again with --calib")
    samples = module("numpy").load(path, mmap_mode="r")
    if tensor["picture"]:
        return samples
    parsed = layer["output_shapes"][0]
    if long_axes(parsed) != long_axes(samples.shape):
        sys.exit(f"{path} has the shape {samples.shape}, and the parsed input has {parsed}")
    return samples.reshape(len(samples), *parsed[1:])


def build(segment: dict[str, Any], options: argparse.Namespace) -> None:
    model = BUNDLE / segment["file"]
    stem, device_io, folder = model.stem, segment["device_io"], options.output
    script = QUOTED_OR_COMMENT.sub(
        r"\1", model.with_suffix(".alls").read_text(encoding="utf-8-sig")
    )
    ends = end_nodes(model, segment["outputs"])

    runner = module("hailo_sdk_client").ClientRunner(hw_arch=options.hw_arch)
    runner.translate_onnx_model(str(model), network_name(script, stem), end_node_names=ends)
    runner.save_har(str(folder / f"{stem}_parsed.har"))
    network = runner.get_hn()
    network = json.loads(network) if isinstance(network, str) else network
    layers, names = network["layers"], layer_names(network, segment["inputs"], ends)
    for number, tensor in enumerate(device_io["outputs"], 1):
        print(f"{stem}: {tensor['name']} comes from {names[f'output_layer{number}']}")
        check_shape(tensor, layers[names[f"output_layer{number}"]])

    script = filled_script(script, names, layers)
    script += precision_commands(BUNDLE / f"{stem}_precision.json", layers)
    if device_io["nms"]:
        name = device_io["nms"]["config"]
        config = (BUNDLE / name).read_text(encoding="utf-8-sig")
        (folder / name).write_text(filled(config, names, "output"), encoding="utf-8")
        script = script.replace(f'"{name}"', f'"{folder / name}"')
    (folder / f"{stem}.alls").write_text(script, encoding="utf-8")
    if options.parse_only:
        for name, layer in layers.items():
            print(name, *layer.get("original_names", []), sep="\t")
        return

    samples = {}
    for index, tensor in enumerate(device_io["inputs"]):
        name = names[f"input_layer{index + 1}"]
        samples[name] = calibration(stem, index, tensor, layers[name])
    runner.load_model_script(str(folder / f"{stem}.alls"))
    runner.optimize(samples if len(samples) > 1 else next(iter(samples.values())))
    runner.save_har(str(folder / f"{stem}_optimized.har"))
    (folder / f"{stem}.hef").write_bytes(runner.compile())
    print(f"wrote {folder / stem}.hef")


def main() -> None:
    manifest = json.loads((BUNDLE / "manifest.json").read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hw-arch", default=manifest["arch"], help="default: %(default)s")
    parser.add_argument("--output", type=Path, default=BUNDLE / "build", help="default: build/")
    parser.add_argument("--parse-only", action="store_true", help="list the layers, and stop")
    options = parser.parse_args()
    options.output = options.output.resolve()
    if options.output == BUNDLE:
        parser.error("--output must not be the bundle itself, whose scripts it would replace")
    options.output.mkdir(parents=True, exist_ok=True)
    for segment in manifest["segments"]:
        if segment["device"] == "npu":
            build(segment, options)


if __name__ == "__main__":
    main()
