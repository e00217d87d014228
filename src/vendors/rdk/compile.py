"""Compiles the NPU segments of this bundle into compiled/, with D-Robotics' tools."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent


def quick_copy(config: Path) -> Path:
    """It lies beside the original, because the paths in it start from there."""
    text = config.read_text(encoding="utf-8")
    copy = config.with_suffix(".quick.yaml")
    copy.write_text(re.sub(r"(?m)^( +optimize_level:).*$", r"\1 O1", text), encoding="utf-8")
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="compile at O1: far sooner, but the model runs slower"
    )
    quick = parser.parse_args().quick
    manifest = json.loads((BUNDLE / "manifest.json").read_text(encoding="utf-8"))
    if manifest["target"] == "rdk-s100":
        command, suffix = ["hb_compile"], ".hbm"
    else:
        command, suffix = ["hb_mapper", "makertbin", "--model-type", "onnx"], ".bin"
    if shutil.which(command[0]) is None:
        sys.exit(f"{command[0]} is not on the path; README.md says where to get it")

    segments = [segment for segment in manifest["segments"] if segment["device"] == "npu"]
    for segment in segments:
        config = (BUNDLE / segment["file"]).with_suffix(".yaml")
        used = quick_copy(config) if quick else config
        status = subprocess.run([*command, "--config", used.name], cwd=BUNDLE).returncode
        if quick:
            used.unlink()
        if status != 0:
            hint = "" if (BUNDLE / "calibration").is_dir() else "; export the bundle with --calib"
            sys.exit(f"{command[0]} failed on {config.name}{hint}")
    for path in sorted((BUNDLE / "compiled").glob(f"*{suffix}")):
        print(path)


if __name__ == "__main__":
    main()
