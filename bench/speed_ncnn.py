"""ncnn's forms of a model, converted by pnnx."""

import json
import re
import subprocess
import tempfile
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import ncnn_file
import ncnn_int8
import numpy as np
import onnx
from ncnn_file import Layer
from speed_form import Form, PeerError
from speed_workload import Workload


def run_pnnx(model: Path, folder: Path) -> None:
    # The package's own command would import PyTorch first.
    program = str(distribution("pnnx").locate_file("pnnx/pnnx"))
    (folder / "model.onnx").symlink_to(model.resolve())
    done = subprocess.run([program, "model.onnx", "fp16=0"], cwd=folder, capture_output=True)
    if done.returncode != 0:
        raise PeerError(f"pnnx ends with status {done.returncode}")


def fuse_swish(layers: list[Layer]) -> None:
    """pnnx leaves some as Split, Sigmoid and a product."""
    writer = {name: layer for layer in layers for name in layer.outputs}
    for product in [layer for layer in layers if layer.kind == "BinaryOp" and layer.param(0) == 2]:
        split, sigmoid = writer[product.inputs[0]], writer[product.inputs[-1]]
        parts = (split.kind, sigmoid.kind) == ("Split", "Sigmoid")
        if parts and {*split.outputs} == {product.inputs[0], *sigmoid.inputs}:
            product.kind, product.inputs, product.params = "Swish", split.inputs, {}
            layers.remove(split)
            layers.remove(sigmoid)


def replace_focus(layers: list[Layer], pnnx_graph: str) -> None:
    """ncnn lacks the strided slices of YOLOX's stem, but Reorg gives them in another order."""
    starts = re.findall(
        r"^Tensor.slice +(\S+) .*starts=\((\d),(\d)\) steps=\(2,2\)", pnnx_graph, re.M
    )
    if len(starts) != 4:
        return
    split, *slices, concat, convolution = layers[1:8]
    phase = {name: 2 * int(row) + int(column) for name, row, column in starts}
    phase_of = {layer.outputs[0]: phase[layer.name] for layer in slices}
    order = np.argsort([phase_of[name] for name in concat.inputs])
    weights = convolution.blobs[0]
    weights.values = weights.values.reshape(convolution.param(0), 4, -1)[:, order].ravel()
    layers[1:7] = [Layer("Reorg", "focus", split.inputs, concat.outputs, {0: "2", 1: "1"})]


def tail_constants(work: Workload) -> set[bytes]:
    """pnnx renames everything, so the tail's layers are known by their weights."""
    graph, tail = onnx.load(work.float_onnx).graph, set(work.tail_in(work.float_onnx))
    names = {name for node in graph.node if node.name in tail for name in node.input}
    return {onnx.numpy_helper.to_array(t).tobytes() for t in graph.initializer if t.name in names}


def write(work: Workload, quantizes: bool, path: Path) -> None:
    if not work.model.convolutional:
        raise PeerError("our script converts only convolutional models for it")
    with tempfile.TemporaryDirectory() as scratch:
        run_pnnx(work.float_onnx, Path(scratch))
        float_file = Path(scratch, "model.ncnn.param")
        layers = ncnn_file.read(float_file)
        fuse_swish(layers)
        replace_focus(layers, Path(scratch, "model.pnnx.param").read_text())
        if unknown := {layer.kind for layer in layers if "." in layer.kind}:
            raise PeerError(f"pnnx finds no ncnn layer for {', '.join(sorted(unknown))}")
        if not quantizes:
            return ncnn_file.write(layers, path)
        ncnn_file.write(layers, float_file)
        scales = ncnn_int8.input_scales(float_file, layers, work.peer_samples)
    tail = tail_constants(work)
    for layer in layers:
        if layer.blobs and layer.blobs[0].values.tobytes() not in tail:
            ncnn_int8.quantize_layer(layer, scales)
    ncnn_int8.fuse_requantization(layers, scales)
    return ncnn_file.write(layers, path)


def forms(work: Workload) -> list[Form]:
    modules = [__name__, ncnn_file.__name__, ncnn_int8.__name__]

    def made(name: str, quantizes: bool) -> Path:
        return work.made_by_peer(name, partial(write, work, quantizes), modules, "ncnn", "pnnx")

    file = partial(made, "ncnn.param", True)
    return [
        Form("default", file),
        Form("no Winograd", file, json.dumps({"use_winograd_convolution": False})),
        Form("bf16 storage", file, json.dumps({"use_bf16_storage": True})),
        Form("float", partial(made, "ncnn_float.param", False)),
    ]
