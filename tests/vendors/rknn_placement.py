"""Where rknn-toolkit2 puts each node of a model, read from the table in its log."""

import json
import re
import subprocess
from pathlib import Path

import onnx
from harness import edgewise
from rknn_probes import probes

LAYER = re.compile(r"\] \d+ +(\w+) +\w+ +(CPU|GPU) .* \w+:(\S+)")
# The toolkit adds these around other nodes, to change a tensor's layout or type.
GLUE = {"InputOperator", "OutputOperator", "Reshape", "exDataConvert"}
# It prints these errors, and builds the model all the same.
FAULTS = re.compile(r"exceeds the limit|only support dilations")
FREE_SIZES = (1, 3, 224, 224)


def save_numbered(model, path):
    """The toolkit names its layers after nodes and tensors, so each bears its node's number."""
    graph, names = model.graph, {}
    for index, node in enumerate(graph.node):
        node.name = f"n{index}_"
        names |= {name: f"n{index}_{place}" for place, name in enumerate(node.output) if name}
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    for value in [*graph.output, *graph.value_info]:
        value.name = names.get(value.name, value.name)
    onnx.save(model, path)
    return path


def probe_files(folder):
    for name, make in probes():
        g, output = make()
        model = g.model(output)
        model.graph.output[0].ClearField("type")
        yield save_numbered(onnx.shape_inference.infer_shapes(model), folder / f"{name}.onnx")


def corpus_models(corpus):
    """Each model's name, and the arguments that open it."""
    for path in sorted([*corpus.glob("cases/*/model.onnx"), *corpus.glob("onnx/*.onnx")]):
        if path.name == "model.onnx":
            name, ports = path.parent.name, json.loads(path.with_name("expected.json").read_text())
            shapes = [f"{port['name']}={port['shape']}" for port in ports["inputs"]]
        else:
            name, port = path.stem, onnx.load(path).graph.input[0]
            dims = zip(port.type.tensor_type.shape.dim, FREE_SIZES, strict=True)
            shapes = [f"{port.name}={[d.dim_value if d.dim_value > 0 else n for d, n in dims]}"]
        yield name, (path, "--tensor-shapes", *shapes)


def corpus_files(corpus, folder):
    """Whole and with no cures, but as Edgewise spells them: that is what the toolkit gets."""
    for name, arguments in corpus_models(corpus):
        path = folder / f"{name}.onnx"
        edgewise("export", *arguments, "--format", "onnx", "--opset", 17, "--no-cut", "-o", path)
        yield save_numbered(onnx.load(path), path)


def segment_files(corpus, folder, target):
    for name, arguments in corpus_models(corpus):
        edgewise("export", *arguments, "--target", target, "-o", folder / name)
        for path in sorted((folder / name).glob("npu_*.onnx")):
            yield save_numbered(onnx.load(path), folder / f"{name}_{path.name}")


def build(environment, platform, files):
    script = Path(__file__).with_name("rknn_build.py")
    subprocess.run([environment / "bin/python", script, platform, *files], check=True)


def off_the_npu(path, platform):
    """The names of the nodes on the CPU, or null for a model that it fails on."""
    log = Path(f"{path}.{platform}.log").read_text(errors="replace")
    if "\nBUILT" not in log or FAULTS.search(log):
        return None
    nodes = {node.name: node for node in onnx.load(path).graph.node}
    found = set()
    for kind, _, name in LAYER.findall(log):
        if kind == "exConvTransposePad":  # It is named after the tensor that it reads.
            found |= {n.name for n in nodes.values() if name.removesuffix("_pad") in n.input}
        elif kind in GLUE:
            found |= {name} if name in nodes and nodes[name].op_type == "Reshape" else set()
        else:
            found.add(number[0] if (number := re.match(r"n\d+_", name)) else name)
    return found
