"""How the corpus's models are answered once they are damaged, under a 4 GiB cap."""

import argparse
import os
import runpy
import tempfile
import time
from collections import Counter
from pathlib import Path

from command import edgewise

DAMAGE = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests/cli/damage.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True)
    parser.add_argument("--count", type=int, default=20, help="for each file")
    arguments = parser.parse_args()
    corpus, program = Path(os.environ["EDGEWISE_CORPUS"]), arguments.edgewise
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [*corpus.glob("onnx/*.onnx"), *corpus.glob("tflite/*.tflite")]
        for index, model in enumerate(sorted(files, key=lambda path: path.stat().st_size)[:4]):
            out = folder / str(index)
            edgewise(program, "parse", model, "-o", out / "model.ewa")
            edgewise(program, "compile", model, "-o", out / "model.ewm")
            files += [out / "model.ewa", out / "model.ewm"] * 4
        answers, slowest = Counter[tuple[str, int]](), 0.0
        for seed, file in enumerate(files):
            for index, (_, content) in enumerate(
                DAMAGE["damaged"](file.read_bytes(), arguments.count, seed)
            ):
                (folder / "damaged").write_bytes(content)
                words = ["bench", "--runs", "1"] if file.suffix == ".ewm" else ["inspect"]
                start = time.perf_counter()
                process = DAMAGE["under_cap"]([program, *words, folder / "damaged"])
                slowest = max(slowest, seconds := time.perf_counter() - start)
                answers[file.suffix, process.returncode] += 1
                if (
                    process.returncode not in (0, 2)
                    or seconds > 10
                    or "internal-" in process.stderr
                ):
                    print(file.name, index, process.returncode, seconds, process.stderr[-200:])
    print(f"statuses: {dict(sorted(answers.items()))}; the slowest took {slowest:.1f} s")


if __name__ == "__main__":
    main()
