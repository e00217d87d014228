"""Reads and writes ncnn's .param and .bin files, as far as pnnx uses them for our models."""

import math
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from speed_form import PeerError

MAGIC = "7767517"
TYPE_TAGS = {"float32": 0, "int8": 0x000D4B38}
CONVOLUTIONS = ("Convolution", "ConvolutionDepthWise")


@dataclass
class Blob:
    values: NDArray[Any]
    tagged: bool = False
    """Whether its type is written before it."""


@dataclass
class Layer:
    kind: str
    name: str
    inputs: list[str]
    outputs: list[str]
    params: dict[int, str] = field(default_factory=dict)
    blobs: list[Blob] = field(default_factory=list)

    def param(self, key: int, default: int = 0) -> int:
        return int(self.params.get(key, default))


def blob_sizes(layer: Layer) -> list[tuple[int, bool]]:
    """The count of each blob's values, and whether it is tagged. A count of 0 is no blob."""
    param = layer.param
    match layer.kind:
        case "Convolution" | "ConvolutionDepthWise" | "Deconvolution" | "DeconvolutionDepthWise":
            return [(param(6), True), (param(0) * param(5), False)]
        case "InnerProduct":
            return [(param(2), True), (param(0) * param(1), False)]
        case "Gemm":  # As pnnx writes a linear layer: a constant B, and a row of biases in C.
            return [(param(5) * param(8) * param(9), True), (param(8) * (param(10) == 4), True)]
        case "MultiHeadAttention":
            return [(param(2), True), (param(0), False)] * 4
        case "LayerNorm":
            return [(param(0) * param(2, 1), False)] * 2
        case "BatchNorm":
            return [(param(0), False)] * 4
        case "PReLU":
            return [(param(0), False)]
        case "MemoryData":
            return [(math.prod(param(key, 1) for key in (0, 1, 2, 11)), False)]
    return []


def read(path: Path) -> list[Layer]:
    layers = []
    words, position = np.fromfile(path.with_suffix(".bin"), np.float32), 0
    for line in path.read_text().splitlines()[2:]:
        kind, name, input_count, output_count, *rest = line.split()
        middle, end = int(input_count), int(input_count) + int(output_count)
        params = {int(key): value for key, value in (pair.split("=") for pair in rest[end:])}
        layer = Layer(kind, name, rest[:middle], rest[middle:end], params)
        for count, tagged in blob_sizes(layer):
            if count:
                position += tagged + count
                layer.blobs.append(Blob(words[position - count : position], tagged))
        layers.append(layer)
    if position != len(words):
        raise PeerError(f"{path.name} has a layer whose weights are not known here")
    return layers


def write(layers: list[Layer], path: Path) -> None:
    lines = [MAGIC, f"{len(layers)} {sum(len(layer.outputs) for layer in layers)}"]
    with path.with_suffix(".bin").open("wb") as weights:
        for layer in layers:
            head = f"{layer.kind} {layer.name} {len(layer.inputs)} {len(layer.outputs)}"
            params = [f"{key}={value}" for key, value in layer.params.items()]
            lines.append(" ".join([head, *layer.inputs, *layer.outputs, *params]))
            for blob in layer.blobs:
                if blob.tagged:
                    weights.write(struct.pack("<I", TYPE_TAGS[blob.values.dtype.name]))
                weights.write(blob.values.tobytes() + bytes(-blob.values.nbytes % 4))
    path.write_text("\n".join(lines) + "\n")
