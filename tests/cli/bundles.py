"""Runs a bundle's files in ONNX Runtime, as its manifest says."""

import json

import numpy as np
import onnx
from harness import oracle


def manifest_of(bundle):
    return json.loads((bundle / "manifest.json").read_text())


def run_segment(bundle, segment, tensors):
    """The segment's outputs by name."""
    count = segment["repeat"]
    runs = []
    for item in range(count):
        feeds = {name: tensors[name] for name in segment["inputs"]}
        if count > 1:
            assert all(len(array) == count for array in feeds.values())
            feeds = {name: array[item : item + 1] for name, array in feeds.items()}
        runs.append(oracle(bundle / segment["file"], feeds))
    joined = [np.concatenate(parts) if count > 1 else parts[0] for parts in zip(*runs, strict=True)]
    return dict(zip(segment["outputs"], joined, strict=True))


def run_chain(bundle, feeds, run=run_segment):
    """Every tensor that crosses, by name. `run` may stand in for a chip, or skip a segment."""
    manifest = manifest_of(bundle)
    tensors = {
        port["name"]: feeds[port["name"]].astype(port["dtype"])
        for port in manifest["inputs"]
        if port["name"] in feeds
    }
    for segment in manifest["segments"]:
        tensors |= run(bundle, segment, tensors)
    return tensors


def chain_outputs(bundle, feeds):
    tensors = run_chain(bundle, feeds)
    return [tensors[port["name"]] for port in manifest_of(bundle)["outputs"]]


def checked_segments(bundle):
    """Each segment with its ONNX model, which has passed the checker and has the stated ends."""
    found = []
    for segment in manifest_of(bundle)["segments"]:
        model = onnx.load(bundle / segment["file"])
        onnx.checker.check_model(model, full_check=True)
        assert [port.name for port in model.graph.input] == segment["inputs"]
        assert [port.name for port in model.graph.output] == segment["outputs"]
        found.append((segment, model))
    return found
