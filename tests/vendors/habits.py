"""Small graphs, each of which shows where a vendor's tool departs from its input."""

import numpy as np
import onnx
from graphs import Graph


def global_average(g, x):
    return g.conv(g.GlobalAveragePool(g.Relu(g.conv(x, 8, 16, 3))), 16, 8)


def norm_before_a_layer(g, x):
    scaled = g.Mul(g.Relu(g.conv(x, 8, 16, 3)), g.noise(16, 1, 1))
    return g.conv(g.Add(scaled, g.noise(16, 1, 1)), 16, 8, 3)


def padded_channels(g, x):
    x = g.Relu(g.conv(x, 8, 24, 3))
    return g.conv(g.Relu(g.Add(g.conv(x, 24, 28), g.Pad(x, [0, 0, 0, 0, 0, 4, 0, 0]))), 28, 8, 3)


def dense_layers(g, x):
    x = g.Flatten(g.Relu(g.conv(x, 8, 4, 3, 4)))
    return g.Gemm(g.Relu(g.Gemm(x, g.noise(64, 32), g.noise(32))), g.noise(32, 16), g.noise(16))


def bias_first(g, x):
    x = g.Flatten(g.Relu(g.conv(x, 8, 4, 3, 4)))
    return g.Sigmoid(g.Add(g.noise(16), g.MatMul(x, g.noise(64, 16, scale=0.1))))


def scale_that_rounds_the_size(g, x):
    return g.conv(g.Resize(g.conv(x, 8, 8, 3), "", [1, 1, 0.6, 0.6], mode="linear"), 8, 8)


ON_MAPS = [global_average, norm_before_a_layer, padded_channels, scale_that_rounds_the_size]
HABITS = [*ON_MAPS, dense_layers, bias_first]


def model_with(habit, folder):
    """With names as long as TensorFlow's converter makes them. Gives `convert`'s arguments."""
    g = Graph()
    path = g.save(folder, habit(g, g.input(1, 8, 16, 16)))
    onnx.save(onnx.compose.add_prefix(onnx.load(path), "model/block/" * 12), path)
    np.save(folder / "x.npy", g.noise(32, 8, 16, 16))
    return path, "--calib", folder / "x.npy"
