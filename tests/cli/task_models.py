"""Small models of each task, with random weights."""

import cv2
import numpy as np
import onnx
from graphs import Graph

FLAGS = ("--color", "rgb", "--mean", "127.5", "--std", "127.5", "--resize", "stretch")
HEIGHT, WIDTH = 48, 64


def unit_input(path, width=WIDTH, height=HEIGHT):
    pixels = np.rint(cv2.resize(cv2.imread(path)[..., ::-1].astype(np.float32), (width, height)))
    return {"x0": (pixels / 127.5 - 1).transpose(2, 0, 1)[None].astype(np.float32)}


def write_blobs(folder, count, size=(150, 100)):
    """Smooth pictures in many colours."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(1)
    for index in range(count):
        coarse = random.integers(0, 256, (4, 5, 3), np.uint8)
        cv2.imwrite(
            folder / f"{index}.png", cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
        )
    return sorted(folder.iterdir())


def layers(g, filters, stride=4):
    x = g.Relu(g.conv(g.input(1, 3, HEIGHT, WIDTH), 3, 16, 3, stride))
    return g.conv(x, 16, filters)


def enlarged(g, x, coordinates="half_pixel", mode="linear"):
    scales = np.float32([1, 1, 4, 4])
    return g.Resize(x, "", scales, mode=mode, coordinate_transformation_mode=coordinates)


def saved(g, path, *outputs, **metadata):
    model = g.model(*outputs, **metadata)
    for output in model.graph.output:
        output.type.Clear()
    onnx.save(model, path)
    return path


def segmenter(path, classes=6, **metadata):
    g = Graph()
    return saved(g, path, enlarged(g, layers(g, classes)), **metadata)


def matter(path):
    g = Graph(seed=3)
    return saved(g, path, g.Sigmoid(g.Mul(layers(g, 1, 1), 4.0)))


def depth_estimator(path, **metadata):
    g = Graph()
    depths = g.Exp(g.Clip(layers(g, 1), -4.0, 5.0))
    return saved(g, path, enlarged(g, depths, "align_corners"), **metadata)


def embedder(path, normalizes=True):
    g = Graph()
    row = g.Gemm(
        g.Flatten(g.AveragePool(layers(g, 8), kernel_shape=[4, 4], strides=[4, 4])), g.noise(96, 32)
    )
    return saved(
        g, path, g.Div(row, g.Clip(g.ReduceL2(row, axes=[1]), 1e-12)) if normalizes else row
    )


def ink_finder(path, height=96, width=256):
    """Takes dark pixels for the cores of lines."""
    g = Graph()
    weights = np.full((1, 3, 3, 9), -12 / 81, np.float32)
    logits = g.Conv(g.input(1, 3, height, width), weights, np.float32([4]), pads=[1, 4, 1, 4])
    return saved(g, path, g.Sigmoid(logits))


def colour_reader(path, width=64, softmax=True, height=16, **metadata):
    """Reads each 8 columns of blue, green or red as a class, and any grey as the blank."""
    g = Graph()
    colours = 20 * (np.eye(3) - 1 / 3)
    weights = np.vstack([np.zeros(3), colours, np.zeros(3)]).astype(np.float32)
    x = g.input(
        1, 3, height, 64 if isinstance(width, str) else width, declared=[1, 3, height, width]
    )
    means = g.AveragePool(x, kernel_shape=[height, 8], strides=[height, 8])
    steps = g.Transpose(g.Reshape(means, [1, 3, -1]), perm=[0, 2, 1])
    logits = g.Add(g.MatMul(steps, weights.T.copy()), np.float32([5, 0, 0, 0, -9]))
    return saved(g, path, g.Softmax(logits, axis=2) if softmax else logits, **metadata)


def coloured_line(text):
    """What `colour_reader` reads as these of `b`, `g` and `r`."""
    cells = [255 * np.eye(3)["bgr".index(letter)] for letter in text]
    spaced = [colour for cell in cells for colour in (cell, cell, [128] * 3, [128] * 3)]
    return np.uint8(spaced)[None].repeat(16, 0).repeat(8, 1)
