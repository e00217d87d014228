"""The time and memory of `edgewise parse`: beside onnxslim, and as graphs and files grow."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxslim
from command import measured
from onnx import helper, numpy_helper

ROUNDS = 7


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(first: Callable[[], object], second: Callable[[], object]) -> tuple[float, ...]:
    """The median times of interleaved rounds, and the median of their ratios."""
    rounds = [(seconds(first), seconds(second)) for _ in range(ROUNDS)]
    return tuple(map(statistics.median, zip(*((a, b, a / b) for a, b in rounds), strict=True)))


def write_chain(path: Path, blocks: int, channels: int, half: bool = False) -> Path:
    """Residual blocks of Conv, BatchNormalization and a SiLU in parts: five nodes each."""
    random, dtype = np.random.default_rng(0), np.float16 if half else np.float32
    nodes, weights = [], []
    for i in range(blocks):
        shapes = [(channels, channels, 3, 3), *[(channels,)] * 4]
        names = [f"w{i}_{k}" for k in range(len(shapes))]
        for name, shape in zip(names, shapes, strict=True):
            weights.append(numpy_helper.from_array(random.random(shape).astype(dtype), name))
        nodes += [
            helper.make_node("Conv", [f"x{i}", names[0]], [f"c{i}"], pads=[1] * 4),
            helper.make_node("BatchNormalization", [f"c{i}", *names[1:]], [f"b{i}"]),
            helper.make_node("Sigmoid", [f"b{i}"], [f"s{i}"]),
            helper.make_node("Mul", [f"b{i}", f"s{i}"], [f"m{i}"]),
            helper.make_node("Add", [f"m{i}", f"x{i}"], [f"x{i + 1}"]),
        ]
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    first, last = (
        helper.make_tensor_value_info(f"x{i}", element, [1, channels, 8, 8]) for i in (0, blocks)
    )
    onnx.save(helper.make_model(helper.make_graph(nodes, "chain", [first], [last], weights)), path)
    return path


def report(program: Path, models: list[Path], folder: Path) -> None:
    def command(model: Path) -> list[str]:
        return [str(program), "parse", str(model), "-o", str(folder / "parsed.ewa")]

    def parse(model: Path) -> Callable[[], object]:
        return lambda: subprocess.run(command(model), check=True, capture_output=True)

    slim = [
        str(Path(sys.executable).with_name("onnxslim")),
        str(models[0]),
        str(folder / "slim.onnx"),
    ]
    peers: dict[str, Callable[[], object]] = {
        "the onnxslim command": lambda: subprocess.run(slim, check=True, capture_output=True),
        "onnxslim.slim(), already imported": lambda: onnx.save(onnxslim.slim(slim[1]), slim[2]),
    }
    for name, peer in peers.items():
        ours, theirs, ratio = compare(parse(models[0]), peer)
        print(f"{models[0].name}: {ours:.3f} s; {name}: {theirs:.3f} s; ratio {ratio:.3f}")

    for blocks in (200, 2000):
        small, large = (write_chain(folder / f"{n}.onnx", n, 8) for n in (blocks, 10 * blocks))
        slow, fast, ratio = compare(parse(large), parse(small))
        print(
            f"{5 * blocks} nodes: {fast:.3f} s, ten times as many {slow:.3f} s, ratio {ratio:.1f}"
        )

    heavy = [
        write_chain(folder / "float32.onnx", 40, 512),
        write_chain(folder / "float16.onnx", 40, 512, half=True),
    ]
    for model in [*models, *heavy]:
        succeeded, _, peak_mib = measured(*command(model))
        assert succeeded
        size = sum(path.stat().st_size for path in model.parent.glob(f"{model.name}*")) / 1e6
        peak = peak_mib * 2**20 / 1e6
        share = peak / (3 * size + 100)
        print(f"{model.name}: {size:.0f} MB, peak {peak:.0f} MB, {share:.2f} of 3 x size + 100 MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True)
    parser.add_argument("models", type=Path, nargs="*", help="by default, the corpus's YOLOv8n")
    arguments = parser.parse_args()
    if not arguments.models and "EDGEWISE_CORPUS" not in os.environ:
        parser.error("give a model, or set EDGEWISE_CORPUS")
    models = arguments.models or [Path(os.environ["EDGEWISE_CORPUS"], "onnx/yolov8n.onnx")]
    with tempfile.TemporaryDirectory() as folder:
        report(arguments.edgewise, models, Path(folder))


if __name__ == "__main__":
    main()
