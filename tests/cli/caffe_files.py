"""Writes Caffe models, and runs them in OpenCV 4, which ./dev installs beside the later one."""

import os
import subprocess
import sys

import numpy as np
from harness import ROOT

OPENCV_4 = {"PYTHONPATH": str(ROOT / "build/opencv4")}
SCRIPT = """
import sys, cv2, numpy
net = cv2.dnn.readNetFromCaffe(sys.argv[1], sys.argv[2])
net.enableWinograd(False)
for name, array in numpy.load(sys.argv[3]).items():
    net.setInput(array, name)
numpy.savez(sys.argv[3], *net.forward(net.getUnconnectedOutLayersNames()))
"""


def opencv(prototxt, feeds, folder):
    np.savez(arrays := folder / "opencv.npz", **feeds)
    words = [sys.executable, "-c", SCRIPT, prototxt, prototxt.with_suffix(".caffemodel"), arrays]
    subprocess.run(words, env=os.environ | OPENCV_4, check=True)
    return list(np.load(arrays).values())


def varint(number):
    low, rest = number & 127, number >> 7
    return bytes([low | 128]) + varint(rest) if rest else bytes([low])


def field(number, *parts):
    payload = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def blob(array):
    return field(7, field(1, *map(varint, array.shape))) + field(5, array.tobytes())


class Net:
    """`net.ReLU(x, "relu_param {…}")` adds a layer. A blob is an array, or a shape for noise."""

    def __init__(self, old=False):
        self.old, self.text, self.stored, self.feeds = old, "", b"", {}
        self.random = np.random.default_rng(0)
        self.blobs = []

    def noise(self, shape):
        is_array = isinstance(shape, np.ndarray)
        return np.float32(shape if is_array else self.random.normal(0, 0.5, shape))

    def input(self, shape):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array = self.noise(shape)
        sizes = " ".join(f"dim: {size}" for size in array.shape)
        self.text += f'input: "{name}"\ninput_shape {{ {sizes} }}\n'
        return name

    def __getattr__(self, kind):
        def add(bottoms, parameters="", *blobs, tops=1, in_place=False):
            name = f"l{len(self.blobs)}"
            bottoms = [bottoms] if isinstance(bottoms, str) else bottoms
            outputs = (
                bottoms if in_place else [f"{name}_{i}" if tops > 1 else name for i in range(tops)]
            )
            ends = [f'bottom: "{one}"' for one in bottoms] + [f'top: "{one}"' for one in outputs]
            start = f"layers {{ type: {kind}" if self.old else f'layer {{ type: "{kind}"'
            self.text += f'{start} name: "{name}" {" ".join(ends)} {parameters} }}\n'
            self.blobs.append(arrays := [self.noise(shape) for shape in blobs])
            layer, label, weights = (2, 4, 6) if self.old else (100, 1, 7)
            kept = [field(weights, blob(array)) for array in arrays]
            kind_field = bytes([5 << 3, 4]) if self.old else field(2, kind.encode())
            self.stored += field(layer, field(label, name.encode()), kind_field, *kept)
            return outputs[0] if len(outputs) == 1 else outputs

        return add

    def conv(self, x, channels, filters, kernel=1, more=""):
        text = f"convolution_param {{ num_output: {filters} kernel_size: {kernel} {more} }}"
        add = self.CONVOLUTION if self.old else self.Convolution
        return add(x, text, (filters, channels, kernel, kernel), (filters,))

    def save(self, folder):
        (folder / "net.caffemodel").write_bytes(self.stored)
        (folder / "net.prototxt").write_text(self.text)
        return folder / "net.prototxt"
