"""Quantizes ncnn's layers by the scheme of ncnn2table and ncnn2int8, which its wheel lacks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from accuracy_models import Array
from ncnn_file import CONVOLUTIONS, Blob, Layer
from speed_form import PeerError

CALIBRATED = (*CONVOLUTIONS, "InnerProduct")
# ncnn2table chooses by KL divergence. The choice has no bearing on speed.
PERCENTILE = 99.99


def input_scales(file: Path, layers: Sequence[Layer], samples: Array) -> dict[str, float]:
    import ncnn

    net = ncnn.Net()
    net.opt.lightmode = net.opt.use_fp16_storage = False
    if net.load_param(str(file)) or net.load_model(str(file.with_suffix(".bin"))):
        raise PeerError("ncnn cannot load what pnnx wrote")
    reach = {layer.inputs[0]: 1e-6 for layer in layers if layer.kind in CALIBRATED}
    for sample in samples:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(sample))
            for name in reach:
                values = np.abs(np.array(extractor.extract(name)[1]))
                reach[name] = max(reach[name], float(np.percentile(values, PERCENTILE)))
    return {name: 127 / value for name, value in reach.items()}


def round_weights(blob: Blob, groups: int, top: int = 127) -> Blob:
    """Rounds in place, and gives the scale of each group."""
    rows = blob.values.reshape(groups, -1)
    reach = np.abs(rows).max(1)
    scales = (top / np.where(reach > 1e-12, reach, top)).astype(np.float32)
    blob.values = np.rint(rows * scales[:, None]).astype(np.int8)
    return Blob(scales)


def suits_winograd(layer: Layer) -> bool:
    kernel, dilation, stride = (1, 11), (2, 12), (3, 13)
    shape = [layer.param(key, 1) for key in kernel + dilation + stride]
    return layer.kind == "Convolution" and shape == [3, 3, 1, 1, 1, 1]


def quantize_layer(layer: Layer, scales: dict[str, float]) -> None:
    if layer.kind in CALIBRATED:
        depthwise = layer.kind == "ConvolutionDepthWise"
        top = 31 if suits_winograd(layer) else 127  # More would overflow its int16 transform.
        weight_scales = round_weights(layer.blobs[0], layer.param(7 if depthwise else 0), top)
        layer.blobs += [weight_scales, Blob(np.array([scales[layer.inputs[0]]], np.float32))]
        layer.params[8] = "1" if depthwise else "2"
    elif layer.kind == "Gemm" and layer.blobs:
        layer.blobs.append(round_weights(layer.blobs[0], 1))
        layer.params[18] = "2"
    elif layer.kind == "MultiHeadAttention":
        groups = [layer.param(0)] * 3 + [1]
        layer.blobs += list(map(round_weights, layer.blobs[::2], groups))
        layer.params[18] = "2"


def fuse_requantization(layers: Sequence[Layer], scales: dict[str, float]) -> None:
    """A convolution that only int8 convolutions read writes int8 itself."""
    reader = {name: layer for layer in layers for name in layer.inputs}

    def final_readers(name: str) -> list[Layer | None]:
        layer = reader.get(name)
        if layer is None or layer.kind != "Split":
            return [layer]
        return [last for output in layer.outputs for last in final_readers(output)]

    def is_int8(layer: Layer | None) -> bool:
        return layer is not None and layer.kind in CONVOLUTIONS and 8 in layer.params

    for layer in filter(is_int8, layers):
        readers = final_readers(layer.outputs[0])
        if readers[0] is not None and all(map(is_int8, readers)):
            layer.params[8] = str(layer.param(8) + 100)
            layer.blobs.append(Blob(np.array([scales[readers[0].inputs[0]]], np.float32)))
