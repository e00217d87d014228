"""Compiles the NPU segments of this bundle with D-Robotics' hb_mapper or hb_compile."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

sys.dont_write_bytecode = True  # The bundle stays as it is.
import edgewise_driver as driver  # noqa: E402

if TYPE_CHECKING:
    from edgewise_driver import Simulator

LAYER = re.compile(r"^(\S+) +(BPU|CPU) +(?:id\(\d+\)|--) +(\S+) .*?(\S+) *$", re.MULTILINE)
ERROR = re.compile(r"\bERROR\b\S* +(?!There is an error|The detailed|exception in command)(.+)")
# The tool's own line about its back end holds only the first thing that this has printed.
BACK_END_ERROR = re.compile(r"^(?:ERROR: |hbdk-cc: ).+", re.MULTILINE)
DOMAIN = "horizon"
WIDE: dict[str, Any] = {"domain": DOMAIN, "bits": 16}
PLAIN = re.compile(r"[\w./:+;, -]*")
# hb_mapper gives these to a shell.
SHELL_WORDS = ("output_model_file_prefix", "remove_node_type", "remove_node_name")


def refuse_code(config: dict[str, Any], name: str) -> None:
    words = [str(config["model_parameters"].get(key, "")) for key in SHELL_WORDS]
    if "custom_op" in config or not all(map(PLAIN.fullmatch, words)) or ";" in words[0]:
        raise driver.BuildError(
            f"{name} would make the compiler run code, by `custom_op` or by characters in "
            f"{', '.join(SHELL_WORDS)}; if that is meant, run the bundle's compile.py yourself"
        )


def has_python_node(graph: Any) -> bool:
    return any(
        node.op_type == "PyOp" or any(has_python_node(one.g) for one in node.attribute)
        for node in graph.node
    )


def for_loading(calibration: dict[str, Any]) -> dict[str, Any]:
    """Keeps what decides placement and the outputs' types, which an application relies on."""
    kept = {key: calibration[key] for key in ["run_on_bpu"] if key in calibration}
    if words := re.findall(r"set_model_output_\w+", str(calibration.get("optimization"))):
        kept["optimization"] = ";".join(words)
    return {"calibration_type": "load", **kept}


def read_back(log: str, files: list[Path], ending: str, nodes: list[str]) -> driver.Built:
    built = driver.Built([path.name for path in files if path.suffix == ending])
    built.version = next(iter(re.findall(r"hb_(?:mapper|compile) version:? (\d\S*)", log)), None)
    for name, device, op, types in LAYER.findall(log):
        if name.startswith("..."):  # The table has only the end of a long name.
            name = next((whole for whole in nodes if whole.endswith(name[3:])), name)
        # The tool adds these around other nodes.
        if not re.search(r"_(?:transpose_output_reshape|reshape_(?:in|out)put\w*)$", name):
            where, kind = "npu" if device == "BPU" else "host", types.partition("/")[0]
            built.layers.append({"name": name, "op": op, "device": where, "type": kind})
    parts = [driver.read_json(path)["summary"] for path in files if path.match("*subgraph_*.json")]
    if parts:
        built.latency_ms = sum(1000 / part["FPS"] for part in parts)
        built.memory_traffic = sum(part["DDR bytes per frame"] for part in parts)
    return built


class ScaledModel:
    """Our ranges as pairs of nodes, which is how hb_mapper loads the result of QAT."""

    def __init__(self, compiler: driver.Compiler, segment: driver.Segment) -> None:
        self.onnx, self.numpy = compiler.module("onnx"), compiler.module("numpy")
        self.model, self.ranges = self.onnx.load(str(segment.model)), segment.scales()["tensors"]
        self.constants = {tensor.name: tensor for tensor in self.model.graph.initializer}

    def array(self, name: str) -> Any:
        return self.onnx.numpy_helper.to_array(self.constants[name])

    def replace(self, name: str, array: Any) -> None:
        self.constants[name].CopyFrom(self.onnx.numpy_helper.from_array(array.astype("f"), name))

    def step(self, name: str) -> float:
        own = self.ranges[name]
        return float((own["max"] - own["min"]) / (2 ** own["bits"] - 1))

    def scale_by_channel(self, conv: Any, peaks: list[float]) -> list[Any]:
        """Has a depthwise layer read 8 bits with a scale for each channel; gives their pair.

        With 16 bits it would be ten times slower, or with a stride, silently get 8 in one scale.
        """
        scales, name = self.numpy.array(peaks, "float32") / 127, f"{conv.name}/input"
        # The tool takes the first channel's scale for all, so the weights make up the difference.
        weights = self.array(conv.input[1])
        factors = (scales / scales[0]).repeat(len(weights) // len(scales)).reshape(-1, 1, 1, 1)
        self.replace(conv.input[1], weights * factors)
        grid, make = self.add_grid(name, scales, 8), self.onnx.helper.make_node
        source, conv.input[0] = conv.input[0], name
        along = {"domain": DOMAIN, "axis": 1}
        return [
            make(
                "HzQuantize",
                [source, *grid],
                [f"{name}/steps"],
                f"{name}/quantize",
                bits=8,
                **along,
            ),
            make("HzDequantize", [f"{name}/steps", *grid], [name], f"{name}/dequantize", **along),
        ]

    def suit_layer(self, conv: Any) -> list[Any]:
        """Gives the nodes that must come before it."""
        if self.ranges.get(conv.output[0], {}).get("bits") == 16:  # The chip rounds those down.
            self.replace(conv.input[2], self.array(conv.input[2]) + self.step(conv.output[0]) / 2)
        peaks = self.ranges.get(conv.input[0], {}).get("channel_peaks")
        is_depthwise = self.constants[conv.input[1]].dims[1] == 1
        return self.scale_by_channel(conv, peaks) if peaks and is_depthwise else []

    def is_by_channel(self, node: Any) -> bool:
        arrays = [self.array(name) for name in node.input if name in self.constants]
        return any(array.shape[-3:] == (array.size, 1, 1) for array in arrays)

    def round_operand(self, node: Any) -> list[Any]:
        """Gives a pair for a constant that joins no layer, and would stay on the CPU."""
        place = 0 if node.input[0] in self.constants else 1
        constant, other = node.input[place], self.ranges.get(node.input[1 - place])
        if constant not in self.constants or other is None:
            return []
        array, name, top = self.array(constant), f"{node.name}/operand", 2 ** (other["bits"] - 1)
        if array.size == 1 or (node.op_type == "Mul" and self.is_by_channel(node)):
            return []
        step = (float(abs(array).max()) or 1) / (top - 1)
        self.ranges[name] = {"min": -top * step, "max": (top - 1) * step, "bits": other["bits"]}
        node.input[place] = name
        pair = self.pair(name, constant, name)
        del self.ranges[name]
        return pair

    def respell(self, node: Any) -> None:
        x = node.input[0]
        if node.op_type == "Add" and x in self.constants:
            node.input[:] = node.input[::-1]  # Only there does the tool see a bias.
        elif node.op_type == "GlobalAveragePool":  # It would get its input's coarse scale.
            node.op_type = "ReduceMean"
            node.attribute.append(self.onnx.helper.make_attribute("axes", [2, 3]))
        elif node.op_type == "Div" and x in self.constants and self.array(x).tolist() == 1:
            node.op_type = "Reciprocal"
            del node.input[0]

    def fuses(self, first: Any, second: Any) -> bool:
        """Whether the tool makes one layer of the two, unless a pair lies between them."""
        if second.op_type in ("Relu", "Clip") and first.op_type in ("Conv", "ConvTranspose", "Add"):
            before, after = (self.ranges.get(node.output[0], {}) for node in (first, second))
            return bool(before.get("max") == after.get("max"))
        is_affine = (first.op_type, second.op_type) == ("Mul", "Add")
        return is_affine and self.is_by_channel(first) and self.is_by_channel(second)

    def suited_to_the_tool(self) -> list[Any]:
        nodes, plain = [], self.model.graph.node
        readers = Counter(name for node in plain for name in node.input)
        producers = {node.output[0]: node for node in plain}
        for node in plain:
            self.respell(node)
            x = node.input[0]
            if x in producers and readers[x] == 1 and self.fuses(producers[x], node):
                self.ranges.pop(x, None)
            if node.op_type == "Conv":
                nodes += self.suit_layer(node)
            elif node.op_type in ("Add", "Sub", "Mul"):
                nodes += self.round_operand(node)
            nodes.append(node)
        return nodes

    def add_grid(self, name: str, scale: Any, bits: int) -> list[str]:
        zero = self.numpy.zeros(self.numpy.shape(scale), f"int{bits}")
        grid = {f"{name}/scale": self.numpy.array(scale, "float32"), f"{name}/zero": zero}
        tensors = (self.onnx.numpy_helper.from_array(array, key) for key, array in grid.items())
        self.model.graph.initializer.extend(tensors)
        return list(grid)

    def pair(self, name: str, source: str, result: str) -> list[Any]:
        own, helper = self.ranges[name], self.onnx.helper
        grid = self.add_grid(name, self.step(name), own["bits"])
        # It would read a standard pair of 16 bits as 8.
        op, more = ("HzQuantize", WIDE) if own["bits"] == 16 else ("QuantizeLinear", {})
        steps = f"{name}/steps"
        return [
            helper.make_node(op, [source, *grid], [steps], f"{name}/quantize", **more),
            helper.make_node("DequantizeLinear", [steps, *grid], [result], f"{name}/dequantize"),
        ]

    def save(self, path: str) -> None:
        plain, graph, ranges = self.suited_to_the_tool(), self.model.graph, self.ranges
        rounded = {one.name: f"{one.name}/rounded" for one in graph.input if one.name in ranges}
        nodes = [node for name, result in rounded.items() for node in self.pair(name, name, result)]
        for node in plain:
            names = list(node.output)
            node.input[:] = [rounded.get(name, name) for name in node.input]
            node.output[:] = [f"{name}/exact" if name in ranges else name for name in names]
            nodes.append(node)
            for name in filter(ranges.__contains__, names):
                nodes += self.pair(name, f"{name}/exact", name)
        del graph.node[:]
        graph.node.extend(nodes)
        self.model.opset_import.append(self.onnx.helper.make_opsetid(DOMAIN, 1))
        self.onnx.save(self.model, path)


class Rdk(driver.Compiler):
    routes: ClassVar[list[str]] = ["config", "kl", "max", "mix"]
    environment = "run this with the Python of D-Robotics' toolchain"

    @property
    def is_s100(self) -> bool:
        return bool(self.manifest["target"] == "rdk-s100")

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--quick",
            action="store_true",
            help="compile at O1: far sooner, but the model is slower",
        )

    def load_without_code(self, path: Path) -> Any:
        model = self.module("onnx").load(str(path))
        if has_python_node(model.graph):
            raise driver.BuildError(f"{path.name} has a node that would run Python code")
        return model

    def config_for(self, segment: driver.Segment) -> dict[str, Any]:
        path = segment.path(".yaml")
        config: dict[str, Any] = self.module("yaml").safe_load(path.read_bytes())
        if self.options.serve:
            refuse_code(config, path.name)
            self.load_without_code(segment.model)
            self.load_without_code(segment.bundle / config["model_parameters"]["onnx_model"])
        model, calibration = config["model_parameters"], config["calibration_parameters"]
        # The tool splits paths at semicolons, and its shell at spaces.
        if not Path("bundle").exists():
            Path("bundle").symlink_to(segment.bundle)
        folders = [str(Path("bundle", one)) for one in calibration["cal_data_dir"].split(";")]
        calibration["cal_data_dir"] = ";".join(folders)
        model["working_dir"] = segment.stem
        model["onnx_model"] = str(Path("bundle", model["onnx_model"]))
        if self.options.quick:
            config["compiler_parameters"]["optimize_level"] = "O1"
        if segment.route == driver.OUR_ROUTE and self.is_s100:
            model["onnx_model"] = str(Path("bundle", segment.model.name))
        elif segment.route == driver.OUR_ROUTE:
            model["onnx_model"] = segment.model.name
            ScaledModel(self, segment).save(segment.model.name)
            config["calibration_parameters"] = for_loading(calibration)
            # The pairs already say what the types are.
            nodes = model.pop("node_info", {})
            if places := {name: {"ON": one["ON"]} for name, one in nodes.items() if "ON" in one}:
                model["node_info"] = places
        elif segment.route != "config":
            calibration["calibration_type"] = segment.route
        return config

    def build(self, segment: driver.Segment) -> driver.Built:
        command = (
            ["hb_compile"] if self.is_s100 else ["hb_mapper", "makertbin", "--model-type=onnx"]
        )
        if shutil.which(command[0]) is None:
            raise driver.BuildError(f"{command[0]} is not on the path; README.md says where it is")
        name, log = f"{segment.stem}.yaml", ""
        config = self.module("yaml").safe_dump(self.config_for(segment), sort_keys=False)
        Path(name).write_text(config, encoding="utf-8")
        with subprocess.Popen(
            [*command, "--config", name],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as tool:
            for line in tool.stdout or []:
                print(line, end="", flush=True)
                log += line
        if tool.returncode != 0:
            log = re.sub(r"\x1b\[[\d;]*m", "", log)
            causes = BACK_END_ERROR.findall(log) or ERROR.findall(log) or log.splitlines()[-1:]
            if not (segment.bundle / "calibration").is_dir():
                causes = ["export the bundle with --calib"]
            raise driver.BuildError(f"{command[0]} failed on {name}: {' '.join(causes[:2])}")
        files = sorted(path for path in Path(segment.stem).glob("*") if path.is_file())
        sources = segment.path("_sources.json")
        nodes = list(driver.read_json(sources)) if sources.exists() else []
        built = read_back(log, files, ".hbm" if self.is_s100 else ".bin", nodes)
        for path in files:
            shutil.move(str(path), self.options.output / path.name)
        return built

    def simulator(self, segment: driver.Segment, record: dict[str, Any]) -> Simulator:
        prefix = Path(record["files"][0]).stem
        if self.is_s100:
            path = self.options.output / f"{prefix}_quantized_model.bc"
            runtime = self.module("horizon_tc_ui.hb_runtime").HBRuntime(str(path))
            return lambda arrays: runtime.run(runtime.output_names, for_s100(arrays, segment))
        model = self.load_without_code(self.options.output / f"{prefix}_quantized_model.onnx")
        session = self.module("horizon_tc_ui").HB_ONNXRuntime(onnx_model=model, input_batch=1)
        shapes = dict(zip(session.input_names, session.input_shapes))

        def run(arrays: list[Any]) -> Any:
            feeds = {}
            for array, port in zip(arrays, segment.inputs):
                feeds[port["name"]] = as_quantized_input(array, port, shapes[port["name"]])
            return session.run_direct(segment.entry["outputs"], feeds)

        return run


def as_quantized_input(array: Any, port: dict[str, Any], shape: list[Any]) -> Any:
    """The tool's ONNX file takes an image as three channels of int8, in a layout of its choice."""
    if port["picture"]:
        array = driver.three_channels(array, port)
        array = array if array.dtype == "int8" else (array ^ 0x80).view("int8")
    if array.ndim != 4 or list(array.shape[1:]) == shape[1:]:
        return array
    is_last = port["picture"] or port["layout"] == "nhwc"
    return array.transpose((0, 3, 1, 2) if is_last else (0, 2, 3, 1))


def for_s100(arrays: list[Any], segment: driver.Segment) -> dict[str, Any]:
    feeds = {}
    for array, port in zip(arrays, segment.inputs):
        name = port["name"]
        if port["picture"] and port["picture"]["format"] == "nv12":
            height, width = port["shape"][2:]
            feeds[f"{name}_y"] = array[: height * width].reshape(1, height, width, 1)
            feeds[f"{name}_uv"] = array[height * width :].reshape(1, height // 2, width // 2, 2)
        else:
            feeds[name] = array
    return feeds


if __name__ == "__main__":
    driver.main(Rdk, __doc__)
