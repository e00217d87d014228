"""Compiles the NPU segments of this bundle into compiled/, with D-Robotics' tools."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent


def main() -> None:
    manifest = json.loads((BUNDLE / "manifest.json").read_text(encoding="utf-8"))
    if manifest["target"] == "rdk-s100":
        command, suffix = ["hb_compile"], ".hbm"
    else:
        command, suffix = ["hb_mapper", "makertbin", "--model-type", "onnx"], ".bin"
    if shutil.which(command[0]) is None:
        sys.exit(f"{command[0]} is not on the path; README.md says where to get it")

    segments = [segment for segment in manifest["segments"] if segment["device"] == "npu"]
    for segment in segments:
        config = Path(segment["file"]).with_suffix(".yaml")
        if subprocess.run([*command, "--config", str(config)], cwd=BUNDLE).returncode != 0:
            hint = "" if (BUNDLE / "calibration").is_dir() else "; export the bundle with --calib"
            sys.exit(f"{command[0]} failed on {config}{hint}")
    for path in sorted((BUNDLE / "compiled").glob(f"*{suffix}")):
        print(path)


if __name__ == "__main__":
    main()
