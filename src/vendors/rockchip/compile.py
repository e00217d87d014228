#!/usr/bin/env python3
"""Builds this bundle's NPU segments with rknn-toolkit2."""

from __future__ import annotations

import argparse
import contextlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

sys.dont_write_bytecode = True  # The bundle stays as it is.
import edgewise_driver as driver  # noqa: E402

if TYPE_CHECKING:
    from edgewise_driver import Simulator

LAYER = re.compile(
    r"\] \d+ +(\w+) +(\w+) +(NPU|CPU|GPU) .*? (?:\d+/\d+/(\d+) +(?:\S+% +)?(\d+) +)?\w+:(\S.*?) *$",
    re.MULTILINE,
)
# What it adds to the name of a tensor whose axes it changes.
RESHAPED = re.compile(r"(?:[_-](?:mm|tp|sw|rs|expand|squeeze|sdpa|int8)|#\d+)+$")
FLAT_BELOW = {"HardSwish": -3.0, "exSwish": -10.0, "exMish": -10.0, "exGelu": -5.0}
PORTS = ("InputOperator", "OutputOperator")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
# The toolkit prints these errors, and builds a model that is wrong.
MISCOMPILED = re.compile(r".*(?:exceeds the limit|only support dilations).*")
# One of its own rewrites has crashed, as that for attention does on DETR's constant queries.
BROKEN_RULE = re.compile(r"You can add disable_rules=\['(\w+)'\]")


def check(status: int, step: str) -> None:
    if status != 0:
        raise driver.BuildError(f"rknn-toolkit2 could not {step}")


def normalization(inputs: list[dict[str, Any]], key: str, neutral: float) -> Any:
    """The toolkit wants a value for each channel of every input, or none at all."""
    if not any(port["picture"] for port in inputs):
        return None

    def channels(port: dict[str, Any]) -> int:
        shape = port["shape"]
        return int(shape[3] if len(shape) == 4 else shape[1] if len(shape) > 1 else 1)

    return [
        port["picture"][key] if port["picture"] else [neutral] * channels(port) for port in inputs
    ]


@contextlib.contextmanager
def printing_to(log: Path) -> Iterator[None]:
    """Only the toolkit's verbose output, which its C++ part prints, tells where layers run."""
    streams = {number: os.dup(number) for number in (1, 2)}
    sys.stdout.flush()
    with log.open("wb") as file:
        for number in streams:
            os.dup2(file.fileno(), number)
    try:
        yield
    finally:
        sys.stdout.flush()
        for number, saved in streams.items():
            os.dup2(saved, number)
            os.close(saved)


class ShortNames:
    """The toolkit adds to names, cuts them at 128 characters, and then fails to find some."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}

    def give_to(self, graph: Any) -> None:
        for named in (
            *graph.input,
            *graph.output,
            *graph.value_info,
            *graph.initializer,
            *graph.node,
        ):
            named.name = self.shorten(named.name)
        for node in graph.node:
            for names in (node.input, node.output):
                names[:] = [self.shorten(name) for name in names]

    def shorten(self, name: str) -> str:
        return (
            name
            if len(name) <= 100
            else f"long_name{self.places.setdefault(name, len(self.places))}x"
        )

    def restore(self, text: str) -> str:
        names = list(self.places)
        return (
            re.sub(r"long_name(\d+)x", lambda match: names[int(match[1])], text) if names else text
        )


def counterparts(graph: Any) -> Callable[[str], str | None]:
    """For a tensor of the toolkit's own graph, that of ours which has the same values, if any."""
    tensors = {name: name for node in graph.node for name in node.output}
    tensors.update({value.name: value.name for value in graph.input})
    constants = {tensor.name for tensor in graph.initializer}
    products = {node.output[0] for node in graph.node if node.op_type == "MatMul"}
    for node in graph.node:  # It names a dense layer's result after the product without the bias.
        if node.op_type == "Add" and constants.intersection(node.input):
            tensors.update(dict.fromkeys(products.intersection(node.input), node.output[0]))
    nodes = {node.name: node.output[0] for node in graph.node}
    return lambda name: (
        tensors.get(name) or (nodes if "#" in name else tensors).get(RESHAPED.sub("", name))
    )


def float_results(graph: Any, wanted: set[str], ours: Callable[[str], str | None]) -> set[str]:
    """A node that the toolkit has made up is float where all that it reads is."""
    constants = {tensor.name for tensor in graph.initializer}
    floats: set[str] = set()
    for node in graph.node:
        follows = floats.issuperset(set(node.input) - constants - {""})
        floats.update(
            name for name in node.output if (ours(name) in wanted if ours(name) else follows)
        )
    return floats


def read_back(log: str, stem: str) -> driver.Built:
    built = driver.Built([f"{stem}.rknn"], version=driver.version_of("rknn-toolkit2"))
    rows = LAYER.findall(log.rpartition("Network Layer Information Table")[2])
    built.cycles = sum(int(row[3] or 0) for row in rows) or None
    built.memory_traffic = 1024 * sum(int(row[4] or 0) for row in rows) or None
    for place, (op, kind, device, _, _, name) in enumerate(rows):
        # It lists the ports, and changes of layout there, as layers on the CPU.
        is_at_port = any(row[0] in PORTS for row in rows[max(place - 1, 0) : place + 2])
        is_glue = op == "Reshape" and (is_at_port or RESHAPED.search(name))
        if op not in (*PORTS, "exDataConvert") and not is_glue:
            where = "npu" if device == "NPU" else "host"
            built.layers.append({"name": name, "op": op, "device": where, "type": kind.lower()})
    return built


class Rockchip(driver.Compiler):
    routes: ClassVar[list[str]] = ["normal", "kl_divergence", "mmse", "float16"]
    environment = "pip install rknn-toolkit2"

    def __init__(self, options: argparse.Namespace, manifest: dict[str, Any]) -> None:
        super().__init__(options, manifest)
        self.settings["platform"] = options.platform or manifest["arch"]
        self.toolkits: dict[str, Any] = {}
        self.names = ShortNames()

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--platform", help="another chip than the bundle's")
        parser.add_argument(
            "--float16", dest="route", action="store_const", const="float16", help="do not quantize"
        )
        parser.add_argument(
            "--algorithm", dest="route", choices=Rockchip.routes[:3], help="the same as --route"
        )
        parser.add_argument("--verbose", action="store_true", help="print where each layer runs")

    def dataset(self, segment: driver.Segment) -> str:
        """The toolkit splits its lines at spaces, so they name links in the working folder."""
        listing = segment.path("_dataset.txt")
        if not listing.exists():
            remedy = "export the model with --calib, or pass --float16"
            raise driver.BuildError(f"{listing.name} is missing: {remedy}")
        lines = listing.read_text(encoding="utf-8").splitlines()
        for name in " ".join(lines).split():
            if name.endswith(".npy"):  # Refuses a pickle, which the toolkit might run.
                self.module("numpy").load(segment.bundle / name, mmap_mode="r")
        if not Path("bundle").exists():
            Path("bundle").symlink_to(segment.bundle)
        own = [" ".join(str(Path("bundle", name)) for name in line.split()) for line in lines]
        Path("dataset.txt").write_text("\n".join(own), encoding="utf-8")
        return "dataset.txt"

    def float_tensors(self, segment: driver.Segment) -> list[str]:
        requests = segment.path("_precision.json")
        if segment.route == driver.OUR_ROUTE or not requests.exists():
            return list(segment.scales()["float"])
        nodes = self.module("onnx").load(str(segment.model)).graph.node
        return [node.output[0] for node in nodes if node.name in driver.read_json(requests)]

    def keep_weight_grids(self, model: Any, path: Path) -> None:
        """Left alone, the toolkit would round our weights again, to an asymmetric grid."""
        state = pickle.loads(path.read_bytes())  # Its first step has just written that.
        constants = {tensor.name: tensor for tensor in model.graph.initializer}
        for node in model.graph.node:
            if node.op_type == "Conv" and node.input[1] in constants.keys() & state["quant_tab"]:
                entry = state["quant_tab"][node.input[1]]
                weights = self.module("onnx").numpy_helper.to_array(constants[node.input[1]])
                steps = abs(weights).reshape(len(weights), -1).max(1).astype(float) / 127
                steps[steps == 0] = steps.max()  # It would divide by the step of an empty filter.
                if len(entry["min"]) == len(steps):
                    entry.update(min=(-128 * steps).tolist(), max=(127 * steps).tolist())
        path.write_bytes(pickle.dumps(state))

    def steer(self, stem: str, segment: driver.Segment) -> None:
        """Edits what the first step of a hybrid quantization has left."""
        yaml, path = self.module("ruamel.yaml").YAML(typ="safe"), Path(f"{stem}.quantization.cfg")
        config, ranges = yaml.load(path), segment.scales()["tensors"]
        model = self.module("onnx").load(f"{stem}.model")
        in_ours = counterparts(self.module("onnx").load(str(segment.model)).graph)

        def ours(name: str) -> str | None:
            return in_ours(self.names.restore(name))

        entries = {str(name): entry for name, entry in config["quantize_parameters"].items()}
        for name, entry in entries.items():
            if own := ranges.get(ours(name)):
                entry.update(min=[own["min"]], max=[own["max"]])
        for node in model.graph.node:
            entry, result = entries.get(node.input[0]), ranges.get(ours(node.output[0]))
            if (
                node.op_type in FLAT_BELOW
                and entry
                and result
                and ours(node.input[0]) not in ranges
            ):
                # The sums index a table, which would be coarse if it spanned their outliers.
                low, high = FLAT_BELOW[node.op_type], result["max"] + 0.5
                entry.update(min=[max(entry["min"][0], low)], max=[min(entry["max"][0], high)])
        if segment.route == driver.OUR_ROUTE:
            self.keep_weight_grids(model, Path(f"{stem}.data"))
        floats = float_results(model.graph, set(self.float_tensors(segment)), ours)
        config["custom_quantize_layers"] = dict.fromkeys(sorted(floats), "float16")
        yaml.dump(config, path)

    def quantized(self, segment: driver.Segment) -> Any:
        route = segment.route
        dataset = None if route == "float16" else self.dataset(segment)
        toolkit = self.module("rknn.api").RKNN(verbose=True)
        status = toolkit.config(
            target_platform=self.settings["platform"],
            mean_values=normalization(segment.inputs, "mean", 0),
            std_values=normalization(segment.inputs, "std", 1),
            quantized_algorithm=route if route in self.routes[:3] else "normal",
            disable_rules=self.settings.get("disabled_rules", []),
        )
        check(status, "take the settings")
        model = self.module("onnx").load(str(segment.model))
        self.names.give_to(model.graph)
        self.module("onnx").save(model, segment.model.name)
        check(toolkit.load_onnx(model=segment.model.name), f"load {segment.stem}")
        if dataset is None or not (route == driver.OUR_ROUTE or self.float_tensors(segment)):
            status = toolkit.build(do_quantization=dataset is not None, dataset=dataset)
        else:
            check(toolkit.hybrid_quantization_step1(dataset=dataset), f"calibrate {segment.stem}")
            stem = segment.model.stem
            self.steer(stem, segment)
            toolkit = self.module("rknn.api").RKNN(verbose=True)
            status = toolkit.hybrid_quantization_step2(
                f"{stem}.model", f"{stem}.data", f"{stem}.quantization.cfg"
            )
        check(status, f"build {segment.stem}")
        return toolkit

    def past_broken_rules(self, segment: driver.Segment, log: Path) -> Any:
        try:
            return self.quantized(segment)
        except Exception:
            sys.stdout.flush()
            disabled = set(self.settings.get("disabled_rules", []))
            broken = set(BROKEN_RULE.findall(log.read_text(encoding="utf-8", errors="replace")))
            if broken <= disabled:
                raise
        self.settings["disabled_rules"] = sorted(disabled | broken)
        return self.past_broken_rules(segment, log)

    def build(self, segment: driver.Segment) -> driver.Built:
        log = self.options.output / f"{segment.stem}.log"
        path = self.options.output / f"{segment.stem}.rknn"
        try:
            with printing_to(log):
                toolkit = self.toolkits[segment.stem] = self.past_broken_rules(segment, log)
                check(toolkit.export_rknn(str(path)), f"write {path.name}")
        finally:
            text = log.read_text(encoding="utf-8", errors="replace")
            text = self.names.restore(COLOUR.sub("", text))
            log.unlink()
            shows_all = self.options.verbose or self.options.serve
            print(*(line for line in text.splitlines() if shows_all or line[:2] == "E "), sep="\n")
        if fault := MISCOMPILED.search(text):
            path.unlink()
            raise driver.BuildError(fault[0])
        return read_back(text, segment.stem)

    def simulator(self, segment: driver.Segment, record: dict[str, Any]) -> Simulator:
        """It cannot load a .rknn file, so that of an earlier run is built again."""
        self.settings = record["settings"]
        toolkit = self.toolkits.get(segment.stem) or self.quantized(segment)
        check(toolkit.init_runtime(), "start its simulator")
        return lambda arrays: toolkit.inference(inputs=arrays, data_format=["nhwc"] * len(arrays))


if __name__ == "__main__":
    driver.main(Rockchip, __doc__)
