"""What ten times each dimension of its input costs each verb."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from command import Finished, edgewise
from scaling_inputs import DEMO, Inputs

MOST_TIME = 12
MOST_MEMORY = 1.25  # For more samples, of which only the names are kept.
SAMPLES = ("pictures", "frames", "stacked arrays", "compressed arrays")

Words = Callable[[int], tuple[object, ...]]


def cases(program: Path, make: Inputs) -> Iterator[tuple[str, int, Words]]:
    """The dimension, its smaller size, and the command for a size."""
    unit, out = ("--std", 255), ("-o", make.folder / "out")
    few = ("--calib", DEMO / "calibration")
    detector = (DEMO / "shapes.onnx", *unit, "--resize", "letterbox")
    edgewise(program, "convert", *detector, *few, "-o", make.folder / "demo")
    archive, scene = make.folder / "demo/model.ewa", DEMO / "scene.jpg"

    def of_model(model: Callable[[int], Path], *words: object) -> Words:
        return lambda n: (words[0], model(n), *unit, *words[1:])

    words: tuple[object, ...]
    for words in [
        ("inspect",),
        ("parse", *out),
        ("check", "--target", "all"),
        ("report", *out),
        ("compile", *out),
        ("export", "--target", "rdk-x5", *few, *out),
        ("run", scene, *out),
        ("verify", scene),
        ("bench",),
    ]:
        yield "layers", 1500, of_model(make.layers, *words)
    for words in [("convert", *few, *out), ("analyze", *few, "--effort", "fast")]:
        yield "layers", 300, of_model(make.layers, *words)
        yield "area", 160 * 160, of_model(make.area, *words)
    yield "area", 500 * 500, of_model(make.area, "run", scene)
    for words in [("check",), ("export", *few, *out)]:
        yield "segments", 100, of_model(make.segments, *words, "--target", "hailo8")
    for words in [("convert", *few, *out), ("run", DEMO / "calibration")]:
        yield "classes", 20_000, of_model(make.classes, *words)

    yield "pixels", 2_000_000, lambda n: ("run", archive, make.pixels(n), *out)
    yield "pictures", 64, lambda n: ("convert", *detector, "--calib", make.pictures(n), *out)
    export = ("export", *detector, *out, "--target")
    yield "pictures", 64, lambda n: (*export, "hailo8", "--calib", make.pictures(n))
    yield "pictures", 200, lambda n: ("run", archive, make.pictures(n))
    yield "pictures", 100, lambda n: ("preprocess", archive, make.pictures(n), *out)
    labelled = ("eval", archive, "--images")
    yield "pictures", 100, lambda n: (*labelled, make.pictures(n), "--labels", make.coco(n, 5))
    yield "pictures", 64, lambda n: ("doctor", *detector, "--images", make.pictures(n))
    yield "objects", 50, lambda n: (*labelled, make.pictures(100), "--labels", make.coco(100, n))
    camera = ("--input-type", "i420", "--frame-size", "640x480")
    yield "frames", 200, lambda n: ("run", archive, make.frames(n), *camera)
    yield "stacked arrays", 100, lambda n: ("run", archive, make.stack(n))
    yield "stacked arrays", 64, lambda n: ("convert", *detector, "--calib", make.stack(n), *out)
    yield "compressed arrays", 40, lambda n: ("run", archive, make.stack(n, "npz"))


def best_of(program: Path, words: tuple[object, ...], out: Path, runs: int = 2) -> Finished:
    finished = []
    for _ in range(runs):
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        finished.append(edgewise(program, *words))
    return min(finished, key=lambda run: run.seconds)


def tenfold(program: Path, folder: Path) -> None:
    print("| Verb | Ten times the | From | Seconds | Time | Memory |\n|---|---|---|---|---|---|")
    missed = []
    for what, size, command in cases(program, Inputs(folder)):
        small = best_of(program, words := command(size), folder / "out")
        large = best_of(program, command(10 * size), folder / "out")
        time, memory = large.seconds / small.seconds, large.peak_mib / small.peak_mib
        figures = f"{size:,} | {small.seconds:.2f} | {time:.1f} | {memory:.2f}"
        print(f"| `{words[0]}` | {what} | {figures} |", flush=True)
        if time > MOST_TIME or (what in SAMPLES and memory > MOST_MEMORY):
            missed.append(f"{words[0]} by {what}")
    if missed:
        raise SystemExit(f"beyond the bounds: {', '.join(missed)}")
