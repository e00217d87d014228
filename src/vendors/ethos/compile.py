"""Runs Vela on each NPU segment of this bundle. Arguments are handed on to Vela."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent


def find_vela() -> str:
    # A Python environment that is not activated has its programs beside its interpreter.
    vela = shutil.which("vela", path=str(Path(sys.executable).parent)) or shutil.which("vela")
    if vela is None:
        sys.exit("`vela` was not found: install it with `pip install ethos-u-vela`")
    return vela


def main() -> int:
    manifest = json.loads((BUNDLE / "manifest.json").read_text(encoding="utf-8"))
    for segment in manifest["segments"]:
        if segment["device"] != "npu":
            continue
        if any(port["dtype"] == "float32" for port in segment["device_io"]["inputs"]):
            sys.exit(f"{segment['file']} is not quantized: export the model again with --calib")
        defaults = ["--accelerator-config", manifest["arch"], "--show-cpu-operations"]
        defaults += ["--output-dir", str(BUNDLE / "compiled")]
        command = [find_vela(), str(BUNDLE / segment["file"]), *defaults, *sys.argv[1:]]
        if subprocess.run(command, check=False).returncode != 0:
            sys.exit(f"Vela could not compile {segment['file']}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
