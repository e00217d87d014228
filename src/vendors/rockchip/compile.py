#!/usr/bin/env python3
"""Builds this bundle's NPU segments with rknn-toolkit2, into compiled/."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

BUNDLE = Path(__file__).resolve().parent
COMPILED = BUNDLE / "compiled"


def arguments(manifest: dict[str, Any], stems: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default=manifest["arch"], help="default: %(default)s")
    parser.add_argument("--float16", action="store_true", help="do not quantize")
    parser.add_argument(
        "--algorithm",
        default="normal",
        choices=["normal", "mmse", "kl_divergence"],
        help="how the toolkit chooses ranges; default: %(default)s",
    )
    parser.add_argument("--verbose", action="store_true", help="print where each layer runs")
    parser.add_argument("--segment", choices=stems, help="build only this one")
    parser.add_argument(
        "--simulate",
        nargs="+",
        default=[],
        type=lambda name: Path(name).resolve(),
        metavar="FOLDER",
        help="run the simulator on each folder's input_N.npy, which are as device_io lists them, "
        "and write output_N.npy beside them",
    )
    options = parser.parse_args()
    if options.simulate and not options.segment and len(stems) > 1:
        parser.error("--simulate needs --segment, because the bundle has several")
    return options


def check(status: int, step: str) -> None:
    if status != 0:
        sys.exit(f"rknn-toolkit2 could not {step}; its messages are above")


def normalization(inputs: list[dict[str, Any]], key: str, neutral: float) -> Any:
    """The toolkit wants a value for each channel of every input, or none at all."""
    if not any(port["picture"] for port in inputs):
        return None

    def channels(port: dict[str, Any]) -> int:
        shape = port["shape"]
        return int(shape[3] if len(shape) == 4 else shape[1] if len(shape) > 1 else 1)

    return [
        port["picture"][key] if port["picture"] else [neutral] * channels(port) for port in inputs
    ]


def read_inputs(folder: Path, ports: list[dict[str, Any]]) -> list[Any]:
    arrays = []
    for index, port in enumerate(ports):
        path = folder / f"input_{index}.npy"
        array = np.load(path) if path.is_file() else None
        if array is None or list(array.shape) != port["shape"] or array.dtype != port["dtype"]:
            sys.exit(f"{path} must be an array of {port['dtype']} with the shape {port['shape']}")
        arrays.append(array)
    return arrays


def build(stem: str, segment: dict[str, Any], options: argparse.Namespace) -> None:
    inputs = segment["device_io"]["inputs"]
    samples = {folder: read_inputs(folder, inputs) for folder in options.simulate}
    dataset = BUNDLE / f"{stem}_dataset.txt"
    if not options.float16 and not dataset.exists():
        sys.exit(f"{dataset.name} is missing: export the model with --calib, or pass --float16")
    try:
        toolkit = importlib.import_module("rknn.api").RKNN(verbose=options.verbose)
    except ImportError as error:
        sys.exit(f"cannot import the toolkit ({error}): pip install rknn-toolkit2")
    status = toolkit.config(
        target_platform=options.platform,
        mean_values=normalization(inputs, "mean", 0),
        std_values=normalization(inputs, "std", 1),
        quantized_algorithm=options.algorithm,
    )
    check(status, "take the settings")
    check(toolkit.load_onnx(model=str(BUNDLE / segment["file"])), f"load {stem}")
    listed = None if options.float16 else str(dataset)
    check(toolkit.build(do_quantization=not options.float16, dataset=listed), f"build {stem}")
    check(toolkit.export_rknn(str(COMPILED / f"{stem}.rknn")), f"write {stem}.rknn")
    print("wrote", COMPILED / f"{stem}.rknn")
    if samples:  # The simulator cannot load a .rknn file; it runs only what was just built.
        check(toolkit.init_runtime(), "start its simulator")
    for folder, arrays in samples.items():
        outputs = toolkit.inference(inputs=arrays, data_format=["nhwc"] * len(arrays))
        for index, output in enumerate(outputs):
            np.save(folder / f"output_{index}.npy", output)
    toolkit.release()


def main() -> None:
    manifest = json.loads((BUNDLE / "manifest.json").read_text(encoding="utf-8"))
    segments = {Path(s["file"]).stem: s for s in manifest["segments"] if s["device"] == "npu"}
    options = arguments(manifest, list(segments))
    COMPILED.mkdir(exist_ok=True)
    os.chdir(COMPILED)  # The toolkit leaves files in the working directory.
    for stem, segment in segments.items():
        if options.segment in (None, stem):
            build(stem, segment, options)


if __name__ == "__main__":
    main()
