"""One of the corpus's cases: a model, its arrays, and what is expected of it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import edgewise


@dataclass
class Case:
    folder: Path

    def __post_init__(self):
        self.model = self.folder / "model.onnx"
        self.expected = json.loads((self.folder / "expected.json").read_text())
        self.feeds, self.outputs = self.arrays("")

    def arrays(self, prefix):
        inputs, outputs = self.expected["inputs"], self.expected["outputs"]
        feeds = {
            port["name"]: np.load(self.folder / f"{prefix}input_{i}.npy")
            for i, port in enumerate(inputs)
        }
        return feeds, [
            np.load(self.folder / f"{prefix}output_{i}.npy") for i in range(len(outputs))
        ]

    def inspect(self, *flags):
        return edgewise("inspect", self.model, *flags)
