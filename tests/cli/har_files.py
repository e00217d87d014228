"""Writes Hailo archives in the layout of a real one, beside the same network in ONNX."""

import io
import json
import tarfile

import numpy as np
from graphs import Graph


def write_har(path, layers, arrays, state="hailo_model"):
    weights = io.BytesIO()
    np.savez(weights, **arrays)
    metadata = {"state": state, "model_name": "net", "hn": "net.hn", "params": "net.npz"}
    members = {
        "net.hn": json.dumps({"name": "net", "net_params": {}, "layers": layers}).encode(),
        "net.npz": weights.getvalue(),
        "net.metadata.json": json.dumps(metadata).encode(),
    }
    with tarfile.open(path, "w") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


class Twins:
    """A tensor is a pair: its layer's name, and its name in ONNX."""

    def __init__(self):
        self.g, self.layers, self.arrays, self.seen = Graph(), {}, {}, 0

    def layer(self, kind, inputs, tensor, shape, weights=(), **params):
        name = f"net/{kind}{len(self.layers)}"
        originals = [node.name for node in self.g.nodes[self.seen :]] or [tensor]
        self.seen = len(self.g.nodes)
        self.layers[name] = {
            "type": kind,
            "input": [own for own, _ in inputs],
            "output": [],
            "output_shapes": [[-1, *shape]],
            "original_names": originals,
            "params": params,
        }
        for own, _ in inputs:
            self.layers[own]["output"].append(name)
        self.arrays |= {f"{name}/{key}:0": array for key, array in dict(weights).items()}
        return name, tensor

    def shape(self, x):
        return self.layers[x[0]]["output_shapes"][0][1:]

    def conv(self, x, filters, stride=1, padding="SAME", kind="conv", added=None):
        height, width, channels = self.shape(x)
        group = channels if kind == "dw" else 1
        kernel, bias = (
            self.g.noise(filters, channels // group, 3, 3, scale=0.2),
            self.g.noise(filters),
        )
        pads = {"pads": [1] * 4} if padding == "SAME" else {"auto_pad": "SAME_UPPER"}
        y = self.g.Conv(x[1], kernel, bias, strides=[stride] * 2, group=group, **pads)
        y = self.g.Relu(self.g.Add(y, added[1]) if added else y)
        stored = kernel.transpose(2, 3, 0, 1) if kind == "dw" else kernel.transpose(2, 3, 1, 0)
        return self.layer(
            kind,
            [x, added] if added else [x],
            y,
            [height // stride, width // stride, filters],
            {"kernel": stored, "bias": np.float64(bias)},
            kernel_shape=stored.shape,
            strides=[1, stride, stride, 1],
            padding=padding,
            elementwise_add=bool(added),
            activation="relu",
        )

    def save(self, folder, *outputs):
        for x in outputs:
            self.layer("output_layer", [x], "out", self.shape(x))
        return self.g.save(folder, *(x[1] for x in outputs)), self.write(folder)

    def write(self, folder):
        return write_har(folder / "net.har", self.layers, self.arrays)


def twins(folder):
    t = Twins()
    g = t.g
    x = t.layer("input_layer", [], g.input(1, 3, 16, 24), [16, 24, 3])
    a = t.conv(t.conv(x, 8, stride=2), 8, kind="dw")
    b = t.conv(t.conv(a, 8), 8, added=a)
    window = {"kernel_shape": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
    c = t.layer(
        "maxpool", [b], g.MaxPool(b[1], kernel_shape=[2, 2], strides=[2, 2]), [4, 6, 8], **window
    )
    c = t.layer(
        "resize", [c], g.Resize(c[1], "", [1.0, 1, 2, 2]), [8, 12, 8], method="nearest_neighbor"
    )
    c = t.layer("ew_mult", [c, a], g.Mul(c[1], a[1]), [8, 12, 8])
    c = t.layer("concat", [c, b], g.Concat(c[1], b[1], axis=1), [8, 12, 16], concat_axis="features")
    maps = t.conv(c, 5, stride=2, padding="SAME_TENSORFLOW")
    mean = t.layer("global_avg_pool", [c], g.Flatten(g.GlobalAveragePool(c[1])), [16])
    weights = {"kernel": g.noise(16, 4), "bias": g.noise(4)}
    d = t.layer(
        "dense", [mean], g.Gemm(mean[1], *weights.values()), [4], weights, activation="linear"
    )
    return t, *t.save(folder, maps, t.layer("softmax", [d], g.Softmax(d[1]), [4], groups=1))
