"""Converts and runs a model that has a private operator.

Usage: custom_operator.py MODEL.onnx INPUT.npy
"""

import sys

import edgewise
import numpy as np
from numpy.typing import NDArray


def squash(x: NDArray[np.float32], gain: float = 1.0) -> NDArray[np.float32]:
    return np.asarray(gain * np.tanh(x))


edgewise.register_operator("org.example::Squash", squash, shape=lambda x, **attributes: x)

sample = np.load(sys.argv[2])
edgewise.convert(sys.argv[1], "out", calib=sample)
in_float = edgewise.Model("out/model.ewa", stage="parsed").run(sample)[0]
in_int8 = edgewise.Model("out/model.ewm").run(sample)[0]
print(f"int8 differs from float by at most {np.abs(in_int8 - in_float).max():.4f}")
