"""Edgewise beside ONNX Runtime's int8, interleaved in one run on one thread."""

import argparse
import json
import logging
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

Array = NDArray[np.float32]
RUNS_PER_ROUND = 5
# Unsigned weights are exact on every CPU. Signed ones are faster, but saturate without VNNI.
PEER_WEIGHTS = {"u8u8": quantization.QuantType.QUInt8, "u8s8": quantization.QuantType.QInt8}


@dataclass(frozen=True)
class Finished:
    answer: dict[str, Any]
    seconds: float
    peak_mib: float


def edgewise(program: Path, *arguments: object) -> Finished:
    start = time.perf_counter()
    command = [str(program), *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        answer = json.load(process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(answer["diagnostics"][-1]["message"])
    return Finished(answer, time.perf_counter() - start, usage.ru_maxrss / 1024)


def letterboxed(path: Path, height: int, width: int) -> Array:
    picture = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    assert picture is not None
    scale = min(height / picture.shape[0], width / picture.shape[1])
    rows, columns = round(picture.shape[0] * scale), round(picture.shape[1] * scale)
    top, left = (height - rows) // 2, (width - columns) // 2
    canvas = np.full((height, width, 3), 114, np.float32)
    canvas[top : top + rows, left : left + columns] = cv2.resize(picture, (columns, rows))
    return np.ascontiguousarray(canvas.transpose(2, 0, 1)[None] / 255, np.float32)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterator[dict[str, Array]]) -> None:
        self.feeds = feeds

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def nodes_after(model: Path, tensors: set[str]) -> list[str]:
    names = []
    for node in onnx.load(model).graph.node:
        if tensors.intersection(node.input):
            tensors = tensors.union(node.output)
            names.append(node.name)
    return names


def session(model: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def peer_session(
    model: Path, cut: set[str], calibration: Calibration, kind: str, folder: Path
) -> Any:
    """Leaves the same tail in float as Edgewise does; without that, the peer finds nothing."""
    logging.disable(logging.WARNING)
    path = folder / f"{kind}.onnx"
    quantization.quantize_static(
        model,
        path,
        calibration,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=PEER_WEIGHTS[kind],
        nodes_to_exclude=nodes_after(model, cut),
    )
    return session(path)


def peer_median_ms(peer: Any, feed: dict[str, Array]) -> float:
    times = []
    for _ in range(2 + RUNS_PER_ROUND):  # `edgewise bench` warms up with two runs as well.
        start = time.perf_counter()
        peer.run(None, feed)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def score_snr_db(found: Array, expected: Array) -> float:
    """On the class scores of a [1, 4 + classes, N] output, which the boxes would drown."""
    signal = expected[:, 4:]
    return float(10 * np.log10(np.sum(signal**2) / np.sum((found[:, 4:] - signal) ** 2)))


def compare(program: Path, model: Path, pictures: Path, rounds: int, folder: Path) -> None:
    converted = edgewise(program, "convert", model, "--calib", pictures, "-o", folder)
    samples = converted.answer["calibration_samples"]
    print(f"{model.name}, {samples} calibration pictures")
    print(f"  convert: {converted.seconds:.1f} s, peak memory {converted.peak_mib:.0f} MiB")

    port = converted.answer["inputs"][0]
    paths = sorted(pictures.glob("*.jpg"))
    feeds = [{port["name"]: letterboxed(path, *port["shape"][2:])} for path in paths]
    cut = {point["tensor"] for point in converted.answer["cut"]}
    peers = {
        kind: peer_session(model, cut, Calibration(iter(feeds)), kind, folder)
        for kind in PEER_WEIGHTS
    }

    feed, sample, compiled = feeds[0], folder / "sample.npy", folder / "model.ewm"
    np.save(sample, feed[port["name"]])
    edgewise(program, "run", compiled, sample, "-o", folder)
    expected = session(model).run(None, feed)[0]

    ours: list[float] = []
    theirs: dict[str, list[float]] = {kind: [] for kind in peers}
    for _ in range(rounds):
        timed = edgewise(program, "bench", compiled, sample, "--runs", RUNS_PER_ROUND).answer
        ours.append(timed["latency_ms"]["median"])
        for kind, peer in peers.items():
            theirs[kind].append(peer_median_ms(peer, feed))

    def show(name: str, times: list[float], output: Array) -> None:
        snr = score_snr_db(output, expected)
        print(f"  {name}: {statistics.median(times):.1f} ms, scores {snr:.1f} dB against float")

    show(f"Edgewise, {timed['isa']}", ours, np.load(folder / "output_0.npy"))
    for kind, peer in peers.items():
        show(
            f"ONNX Runtime {onnxruntime.__version__}, {kind}", theirs[kind], peer.run(None, feed)[0]
        )
        ratios = [peer_ms / our_ms for our_ms, peer_ms in zip(ours, theirs[kind], strict=True)]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f} over {rounds} rounds"
        print(f"    Edgewise is {statistics.median(ratios):.2f} times as fast ({spread})")


def main() -> None:
    corpus = Path(os.environ.get("EDGEWISE_CORPUS", "."))
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--model", type=Path, default=corpus / "onnx/yolov8n.onnx", help="a YOLOv8 or YOLO11 export"
    )
    parser.add_argument(
        "--calib", type=Path, default=corpus / "coco/calibration", help="a folder of .jpg pictures"
    )
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    if not options.model.exists():
        parser.error("set EDGEWISE_CORPUS, or give --model and --calib")
    with tempfile.TemporaryDirectory() as folder:
        compare(options.edgewise, options.model, options.calib, options.rounds, Path(folder))


if __name__ == "__main__":
    main()
