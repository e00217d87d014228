"""The time of `edgewise check --target all`, beside ONNX's own checker and shape inference."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from parse import compare

PEER = "import onnx, sys; onnx.checker.check_model(sys.argv[1], full_check=True)"


def main() -> None:
    corpus = os.environ.get("EDGEWISE_CORPUS")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True)
    parser.add_argument("model", type=Path, nargs="?" if corpus else None)
    arguments = parser.parse_args()
    model = arguments.model or Path(corpus or "") / "onnx/yolo11n.onnx"

    def check() -> None:
        command = [arguments.edgewise, "check", model, "--target", "all"]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode not in (0, 1):
            sys.exit(process.stderr)

    ours, theirs, ratio = compare(
        check, lambda: subprocess.run([sys.executable, "-c", PEER, model], check=True)
    )
    print(f"{model.name}: {ours:.3f} s; onnx.checker: {theirs:.3f} s; ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
