"""From an image to results, in Python and with the command: the time beyond the network's."""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import command
import cv2
import edgewise

MODELS = ["yolov8n", "yolox_nano", "resnet18", "mobilenetv2", "selfie_segmentation", "tcmonodepth"]
FEW, MANY = 5, 45
ROUNDS = 5


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def one_round(program: Path, file: Path, pictures: list[Path]) -> tuple[float, float, float]:
    """The network's time, and the shares beyond it from Python and from the command."""
    on_board = program.with_name("edgewise-rt")
    answer = command.edgewise(on_board, "bench", file, "--threads", 1, "--runs", 20).answer
    network = answer["frame_latency_ms"]["median"] / (1 + answer["frame_overhead"])

    images: list[Any] = []
    decoding = milliseconds(lambda: images.extend(cv2.imread(str(p)) for p in pictures[FEW:]))
    frames = [edgewise.Picture(image, "bgr") for image in images]
    model = edgewise.Model(file, threads=1)
    model.predict(frames[0])
    in_python = milliseconds(lambda: [model.predict(frame) for frame in frames])

    def run(count: int) -> float:
        words: list[str | Path] = [program, "run", file, *pictures[:count], "--threads", "1"]
        return milliseconds(lambda: subprocess.run(words, capture_output=True, check=True))

    by_command = run(MANY) - run(FEW) - decoding  # The difference leaves out starting and loading.
    whole = network * len(images)
    return network, in_python / whole - 1, by_command / whole - 1


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-overhead", description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", default=MODELS, help="as `./dev bench` left them")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    pictures = sorted(Path(os.environ["EDGEWISE_CORPUS"], "coco/eval").glob("*.jpg"))[:MANY]
    print("| Model | Network, ms | Beyond it in Python | With the command |")
    for name in options.models:
        file = Path("build/bench", name, "model.ewm")
        rounds = [one_round(options.edgewise, file, pictures) for _ in range(ROUNDS)]
        network, in_python, by_command = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {network:.1f} | {in_python:.0%} | {by_command:.0%} |")


if __name__ == "__main__":
    main()
