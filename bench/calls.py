"""One inference from Python against the same from C, and the size of the runtime library."""

import argparse
import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import edgewise
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PAIRS = 1500


def load_in_c(program: Path, model: Path) -> ctypes.CDLL:
    libraries, built = program.resolve().parents[1] / "lib", model.with_suffix(".so")
    build = ["cc", "-O2", "-shared", "-fPIC", f"-I{ROOT}/include", f"{ROOT}/bench/calls.c"]
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ledgewise_rt"]
    subprocess.run([*build, *link, "-o", built], check=True)
    in_c = ctypes.CDLL(str(built))
    in_c.timed_call.restype = ctypes.c_double
    if in_c.load(os.fsencode(model)) != 0:
        raise SystemExit("the C library does not load the model")
    return in_c


def main() -> None:
    corpus = Path(os.environ.get("EDGEWISE_CORPUS", ""))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True)
    parser.add_argument("model", type=Path, nargs="?", default=corpus / "onnx/squeezenet1_1.onnx")
    arguments = parser.parse_args()
    libraries = arguments.edgewise.resolve().parents[1] / "lib"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shape = edgewise.inspect(arguments.model)["inputs"][0]["shape"]
        samples = np.random.default_rng(0).normal(size=(8, *shape[1:])).astype(np.float32)
        edgewise.convert(arguments.model, folder, calib=samples, effort="fast")
        subprocess.run(
            ["strip", libraries / "libedgewise_rt.so", "-o", folder / "small"], check=True
        )
        print(f"libedgewise_rt.so, stripped: {(folder / 'small').stat().st_size / 1e6:.2f} MB")

        in_c = load_in_c(arguments.edgewise, folder / "model.ewm")
        model = edgewise.Model(folder / "model.ewm", threads=1)
    x = samples[:1]

    def in_python() -> float:
        start = time.perf_counter()
        model.run(x)
        return time.perf_counter() - start

    address = ctypes.c_void_p(x.ctypes.data)
    pairs = [(in_python(), in_c.timed_call(address)) for _ in range(PAIRS)]
    python, c = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    print(f"{arguments.model.name}: Python {python:.3f} ms, C {c:.3f} ms; ratio {ratio:.4f}")


if __name__ == "__main__":
    main()
