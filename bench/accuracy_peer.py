"""Quantizes with another tool, in a process of its own so that its memory can be measured."""

import argparse
import json
import logging
import time
from pathlib import Path

import onnx
from accuracy_models import MODELS
from onnxruntime import quantization
from peer_inputs import Calibration


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=["onnxruntime", "nncf"])
    parser.add_argument("name")
    for path in ("source", "pictures", "output"):
        parser.add_argument(path, type=Path)
    parser.add_argument("tail", nargs="*", help="the nodes to leave in float")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    if options.tool == "nncf":
        import nncf

    start = time.perf_counter()
    (model,) = (model for model in MODELS if model.name == options.name)
    source = onnx.load(options.source)
    paths = sorted(options.pictures.glob("*.jp*g"))

    def feed(path: Path) -> dict[str, object]:
        return {source.graph.input[0].name: model.prepared(path)[0]}

    if options.tool == "nncf":
        quantized = nncf.quantize(
            source,
            nncf.Dataset(paths, feed),
            preset=nncf.QuantizationPreset.MIXED,
            model_type=nncf.ModelType.TRANSFORMER if model.name.startswith("vit") else None,
            ignored_scope=nncf.IgnoredScope(names=options.tail, validate=False),
        )
        onnx.save(quantized, options.output)
    else:
        name = source.graph.input[0].name
        quantization.quantize_static(
            options.source,
            options.output,
            Calibration({name: model.prepared(path)[0]} for path in paths),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QUInt8,  # Signed ones saturate without VNNI.
            nodes_to_exclude=options.tail,
        )
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
