"""Small networks that are hard to quantize, and their conversion on seeded noise."""

import numpy as np
import onnx
from graphs import Graph
from harness import edgewise, oracle, run_on, snr_db


def unequal_channels(g, filters=4):
    """Its two inner tensors have channels that differ in range by a thousand times."""
    first, second = (np.logspace(-1.5, 1.5, 16)[g.random.permutation(16)] for _ in range(2))

    def column(factors):
        return factors.reshape(-1, 1, 1, 1)

    x = g.Relu(g.Conv(g.input(1, 3, 8, 8), g.noise(16, 3, 1, 1) * column(first)))
    weights = g.noise(16, 1, 3, 3, scale=0.4) * column(second / first)
    x = g.Relu(g.Conv(x, weights, group=16, pads=[1] * 4))
    return g.Conv(x, g.noise(filters, 16, 1, 1, scale=0.2) / second.reshape(-1, 1, 1))


def transformer(g, outlier=1, mask=None, tokens=24, width=32):
    """One block. A few channels of each norm are `outlier` times as large as the others."""
    gain = np.where(np.arange(width) < 2, outlier, 1).astype(np.float32)

    def dense(x, inputs, outputs, after_norm=False):
        weights = g.noise(inputs, outputs, scale=inputs**-0.5)
        weights = weights / gain[:, None] if after_norm else weights
        return g.Add(g.MatMul(x, weights), g.noise(outputs, scale=0.1))

    def norm(x):
        return g.LayerNormalization(x, gain, g.noise(width, scale=0.1))

    def heads(x, order):
        x = dense(x, width, width, True)
        return g.Transpose(g.Reshape(x, [1, tokens, 2, width // 2]), perm=order)

    x = dense(g.input(1, tokens, 8), 8, width)
    y = norm(x)
    scores = g.Mul(g.MatMul(heads(y, [0, 2, 1, 3]), heads(y, [0, 2, 3, 1])), 0.25)
    scores = scores if mask is None else g.Add(scores, np.triu(np.full((tokens, tokens), mask), 1))
    y = g.MatMul(g.Softmax(scores, axis=-1), heads(y, [0, 2, 1, 3]))
    x = g.Add(
        x, dense(g.Reshape(g.Transpose(y, perm=[0, 2, 1, 3]), [1, tokens, width]), width, width)
    )
    x = g.Add(x, dense(g.Relu(dense(norm(x), width, 64, True)), 64, width))
    return dense(norm(x), width, 4, True)


def kept(answer):
    return [step["step"] for step in answer["steps"] if step["kept"]]


class Converted:
    """`feeds` is a sample that calibration has not seen."""

    def __init__(self, folder, network, *flags, samples=32, **environment):
        folder.mkdir(exist_ok=True)
        g = Graph()
        self.folder, self.source, self.feeds = folder, g.save(folder, network(g)), g.feeds
        np.save(folder / "samples.npy", g.noise(samples, *g.feeds["x0"].shape[1:]))
        self.calibration = ("--calib", folder / "samples.npy")
        arguments = (self.source, *self.calibration, *flags, "-o", folder)
        self.answer = edgewise("convert", *arguments, **environment)

    def run(self, *flags):
        return run_on(
            self.folder / ("model.ewa" if flags else "model.ewm"), self.feeds, self.folder, *flags
        )

    def expected(self):
        return oracle(self.source, self.feeds)

    def snr_db(self):
        return snr_db(self.run()[0], self.expected()[0])

    def qdq(self, *flags):
        file = self.folder / "qdq.onnx"
        edgewise("export", self.folder / "model.ewa", "--format", "qdq", *flags, "-o", file)
        return onnx.load(file)
