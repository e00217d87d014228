"""Seeded random graphs. ONNX Runtime runs each piece as it is drawn, so all are valid."""

import numpy as np
import onnx
from graphs import Graph
from harness import oracle

ACTIVATIONS = "Relu Sigmoid Tanh HardSwish HardSigmoid LeakyRelu Elu Softplus Abs Neg Erf Sin Selu"
OPSETS = [onnx.helper.make_opsetid("", 17)]
INT64_MAX = 2**63 - 1


class Drawer:
    """Each method whose name starts with `draw_` adds a piece after `x`, and gives its result."""

    def __init__(self, seed):
        self.g = Graph(seed=seed)
        self.random = self.g.random
        batch = 2 if self.random.random() < 0.05 else 1
        shape = (batch, self.pick(1, 3, 3, 4, 6, 8, 17), self.between(2, 18), self.between(2, 18))
        for _ in range(2 if self.random.random() < 0.15 else 1):
            self.g.input(*shape)
        self.values = dict(self.g.feeds)

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def axis(self, shape):
        return self.between(1, len(shape) - 1) - self.pick(0, len(shape))

    def weights(self, *shape, depth):
        return self.g.noise(*shape, scale=1.2 / depth**0.5)

    def window(self, largest):
        kernel = [self.between(1, largest)] * 2
        if self.random.random() < 0.25:
            kernel[1] = self.between(1, largest)
        pads = self.pick([0] * 4, [side // 2 for side in kernel] * 2, None)
        pads = pads or [self.between(0, side - 1) for side in kernel * 2]
        strides = self.pick([1, 1], [1, 1], [2, 2], [self.between(1, 5), self.between(1, 3)])
        return {"kernel_shape": kernel, "pads": pads, "strides": strides}

    def draw_conv(self, x, shape):
        window, channels = self.window(self.pick(1, 3, 3, 5, 13)), shape[1]
        groups = self.pick(1, 1, 1, channels, 2 - channels % 2)
        filters = groups * (self.pick(1, 1, 2) if groups > 2 else self.between(1, 12))
        dilations = self.pick([1, 1], [1, 1], [2, 2], [self.between(1, 4), self.between(1, 3)])
        depth = channels // groups * np.prod(window["kernel_shape"])
        w = self.weights(filters, channels // groups, *window["kernel_shape"], depth=depth)
        bias = self.pick([], [self.g.noise(filters, scale=0.3)])
        return self.g.Conv(x, w, *bias, group=groups, dilations=dilations, **window)

    draw_second_conv = draw_third_conv = draw_conv

    def draw_conv_transpose(self, x, shape):
        window, groups, filters = self.window(4), self.pick(1, 1, shape[1]), self.between(1, 3)
        window["strides"] = [min(stride, 3) for stride in window["strides"]]
        extra = [self.between(0, stride - 1) for stride in window["strides"]]
        w = self.weights(shape[1], filters, *window["kernel_shape"], depth=shape[1] // groups)
        bias = self.g.noise(filters * groups)
        return self.g.ConvTranspose(x, w, bias, group=groups, output_padding=extra, **window)

    def draw_pool(self, x, shape):
        window = self.window(self.pick(2, 3, 9)) | {"ceil_mode": self.pick(0, 0, 1)}
        # ONNX Runtime rounds the count of windows towards zero where none fits.
        room = np.add(shape[-2:], window["pads"][:2]) + window["pads"][2:]
        window["kernel_shape"] = np.minimum(window["kernel_shape"], room).tolist()
        return self.pick(
            lambda: self.g.MaxPool(x, **window),
            lambda: self.g.AveragePool(x, count_include_pad=self.pick(0, 1), **window),
            lambda: self.g.Mul(x, self.g.Sigmoid(self.g.GlobalAveragePool(x))),
        )()

    def draw_activation(self, x, shape):
        slopes = self.g.noise(*shape[1:2], *[1] * (len(shape) - 2), scale=0.3)
        return self.pick(
            *[lambda: getattr(self.g, self.pick(*ACTIVATIONS.split()))(x)] * 4,
            lambda: self.g.Mul(x, self.g.Sigmoid(x)),
            lambda: self.g.Clip(x, self.pick(0.0, -1.0), self.pick(6.0, 0.7)),
            lambda: self.g.PRelu(x, slopes),
            lambda: self.g.Sqrt(self.g.Add(self.g.Mul(x, x), 0.5)),
        )()

    draw_second_activation = draw_activation

    def draw_arithmetic(self, x, shape):
        others = [name for name, own in self.values.items() if own.shape == shape]
        constant = self.g.noise(*[self.pick(1, size) for size in shape[self.between(0, 1) :]])
        if self.random.random() < 0.1:
            return self.g.Div(x, np.abs(constant) + 0.5)
        operands = [x, self.pick(self.pick(*others), constant, self.pick(-2.0, 0.5))]
        function = self.pick("Add", "Add", "Mul", "Sub", "Max", "Min")
        return getattr(self.g, function)(*operands[:: self.pick(1, -1)])

    def draw_concat(self, x, shape):
        axis = self.pick(1, self.axis(shape))
        rest = np.delete(shape, axis).tolist()
        fitting = [
            name
            for name, own in self.values.items()
            if own.ndim == len(shape) and np.delete(own.shape, axis).tolist() == rest
        ]
        return self.g.Concat(x, *(self.pick(*fitting) for _ in range(self.pick(1, 2))), axis=axis)

    def draw_part(self, x, shape):
        axis = self.pick(1, self.axis(shape))
        size, step = shape[axis], self.pick(1, 1, 2, 3, -1)
        start = self.between(0, size - 1)
        end = self.pick(INT64_MAX, self.between(start + 1, size)) if step > 0 else -size - 1
        return self.pick(
            lambda: self.g.Slice(x, [start], [end], [axis], [step]),
            lambda: self.pick(*self.g.Split(x, [start, size - start], axis=axis, outputs=2)),
            lambda: self.g.Gather(x, self.random.integers(-size, size, self.pick(1, 3)), axis=axis),
        )()

    def draw_pad(self, x, shape):
        pads = [self.between(0, 2) * (axis >= self.pick(1, 2, 2)) for axis in range(len(shape))]
        pads += [self.between(0, 2) * (axis > 1) for axis in range(len(shape))]
        mode = self.pick("constant", "constant", "edge", "reflect")
        if mode == "reflect":
            pads = np.minimum(pads, np.subtract(shape * 2, 1)).tolist()
        return self.g.Pad(x, pads, *self.pick([], [0.5]), mode=mode)

    def draw_resize(self, x, shape):
        if self.random.random() < 0.5:
            scales = [1.0, 1.0, *[float(self.pick(2, 2, 3, 4))] * (len(shape) - 2)]
            nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return self.g.Resize(x, "", scales, **nearest)
        sizes = [*shape[:2], *(self.pick(2 * size, self.between(2, 20)) for size in shape[2:])]
        placing = self.pick("half_pixel", "align_corners", "asymmetric")
        return self.g.Resize(
            x, "", "", sizes, mode="linear", coordinate_transformation_mode=placing
        )

    def draw_shuffle(self, x, shape):
        split = [shape[0], 2, -1, *shape[2:]]
        order = [0, 2, 1, *range(3, len(split))]
        return self.pick(
            lambda: self.g.DepthToSpace(x, blocksize=2, mode=self.pick("DCR", "CRD")),
            lambda: self.g.SpaceToDepth(x, blocksize=2),
            lambda: self.g.Reshape(self.g.Transpose(self.g.Reshape(x, split), perm=order), shape),
            lambda: self.g.Tile(x, [1, *(self.pick(1, 2) for _ in shape[1:])]),
        )()

    def draw_reshape(self, x, shape):
        turned = [0, *self.random.permutation(len(shape) - 1) + 1]
        return self.pick(
            lambda: self.g.Transpose(x, perm=turned),
            lambda: self.g.Reshape(x, [*shape[:2], -1]),
            lambda: self.g.Reshape(x, [shape[0], -1, self.pick(1, 2, 3), shape[-1]]),
            lambda: self.g.Reshape(x, np.take(shape, turned)),
            lambda: self.g.Unsqueeze(x, [self.axis(shape)]) if len(shape) < 5 else x,
            lambda: self.g.Flatten(x),
        )()

    def draw_normalization(self, x, shape):
        gain, bias, mean, spread = self.g.noise(4, shape[1])
        # A constant row would be normalized to its own rounding errors.
        lifted = {"epsilon": 0.05}
        return self.pick(
            *[lambda: self.g.BatchNormalization(x, gain, bias, mean, np.abs(spread) + 0.5)] * 2,
            lambda: self.g.InstanceNormalization(x, gain, bias, **lifted),
            lambda: self.g.LayerNormalization(x, *self.g.noise(2, shape[-1]), **lifted),
            lambda: self.g.Softmax(x, axis=self.axis(shape)),
        )()

    def draw_reduction(self, x, shape):
        axes = self.pick([self.axis(shape)], list(range(2, len(shape))) or [1])
        keep = self.pick(1, 1, 0) if len(shape) - len(axes) > 1 else 1
        if self.random.random() < 0.25:
            return self.g.ReduceSum(x, axes, keepdims=keep)
        kind = self.pick("ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2")
        return getattr(self.g, kind)(x, axes=axes, keepdims=keep)

    def draw_product(self, x, shape):
        depth, width = shape[-1], self.between(1, 9)
        w, turned = self.weights(depth, width, depth=depth), [*range(len(shape) - 2), -1, -2]

        def attention():
            keys = self.g.Transpose(x, perm=np.mod(turned, len(shape)))
            return self.g.MatMul(self.g.Softmax(self.g.Mul(self.g.MatMul(x, keys), 1 / depth)), x)

        if len(shape) == 2:
            return self.g.Gemm(
                x, w.T.copy(), self.g.noise(width), transB=1, alpha=self.pick(1.0, 0.5)
            )
        return self.pick(lambda: self.g.Add(self.g.MatMul(x, w), self.g.noise(width)), attention)()

    def try_piece(self):
        names, g = list(self.values), self.g
        x = names[-1] if self.random.random() < 0.75 else self.pick(*names)
        before = len(g.nodes), len(g.initializers)
        draw = getattr(self, self.pick(*(name for name in dir(self) if name.startswith("draw_"))))
        try:
            y = draw(x, self.values[x].shape)
            read = {name for node in g.nodes[before[0] :] for name in node.input} & set(names)
            ports = [onnx.helper.make_tensor_value_info(y, 1, None)]
            ports += [onnx.helper.make_tensor_value_info(n, 1, self.values[n].shape) for n in read]
            piece = onnx.helper.make_graph(
                g.nodes[before[0] :], "piece", ports[1:], ports[:1], g.initializers[before[1] :]
            )
            model = onnx.helper.make_model(piece, opset_imports=OPSETS, ir_version=10)
            (value,) = oracle(model.SerializeToString(), {name: self.values[name] for name in read})
            # Where a pool's inferred size is not the computed one, the whole model is refused.
            inferred = onnx.shape_inference.infer_shapes(model).graph.output[0].type.tensor_type
            assert [size.dim_value for size in inferred.shape.dim] == list(value.shape)
            if 2 <= value.size <= 6000 and 0.05 < value.std() < 20 and np.abs(value).max() < 100:
                self.values[y] = value
                return
        except Exception:
            pass  # Such a piece does not fit there.
        del g.nodes[before[0] :], g.initializers[before[1] :]


def random_graph(seed):
    """A model with declared shapes, and a sample for it."""
    drawer = Drawer(seed)
    g, pieces = drawer.g, drawer.between(2, 10)
    for _ in range(200):
        if len(drawer.values) < pieces + len(g.inputs):
            drawer.try_piece()
    read = {name for node in g.nodes for name in node.input}
    outputs = [name for name in drawer.values if name not in read and name not in g.feeds]
    model = g.model(*outputs)
    for port, name in zip(model.graph.output, outputs, strict=True):
        port.CopyFrom(onnx.helper.make_tensor_value_info(name, 1, drawer.values[name].shape))
    return model, g.feeds
