"""Runs Vela on each NPU segment of this bundle. Other arguments are handed on to Vela."""

from __future__ import annotations

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True  # The bundle stays as it is.
import edgewise_driver as driver  # noqa: E402

LAYER = re.compile(r"^ +(CPU|NPU): (\w+) = (\S+)", re.MULTILINE)


def find_vela() -> str:
    # A Python environment that is not activated has its programs beside its interpreter.
    vela = shutil.which("vela", path=str(Path(sys.executable).parent)) or shutil.which("vela")
    if vela is None:
        raise driver.BuildError("`vela` was not found: install it with `pip install ethos-u-vela`")
    return vela


class Vela(driver.Compiler):
    takes_more_flags = True

    def build(self, segment: driver.Segment) -> driver.Built:
        model = segment.path(".tflite")
        if any(port["dtype"] == "float32" for port in segment.inputs):
            raise driver.BuildError(f"{model.name} is not quantized: export it again with --calib")
        command = [find_vela(), str(model), "--accelerator-config", self.manifest["arch"]]
        command += ["--show-cpu-operations", "--output-dir", str(self.options.output)]
        run = subprocess.run(
            [*command, *self.options.more],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            cwd=self.options.caller,  # The user's flags may name files from there.
            check=False,
        )
        print(run.stdout, end="")
        if run.returncode != 0:
            cause = run.stdout.strip().rpartition("\n")[2]
            raise driver.BuildError(f"Vela could not compile {model.name}: {cause}")
        built = driver.Built([f"{segment.stem}_vela.tflite"])
        for device, op, name in LAYER.findall(run.stdout):
            where = "npu" if device == "NPU" else "host"
            built.layers.append({"name": name, "op": op, "device": where, "type": "int8"})
        summaries = self.options.output.glob(f"{segment.stem}_summary_*.csv")
        if latest := max(summaries, key=lambda path: path.stat().st_mtime, default=None):
            summary = next(csv.DictReader(latest.read_text(encoding="utf-8").splitlines()))
            built.cycles = int(float(summary["cycles_total"]))
            built.latency_ms = 1000 * float(summary["inference_time"])
        return built


if __name__ == "__main__":
    driver.main(Vela, __doc__)
