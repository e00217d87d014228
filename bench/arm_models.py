"""Whole models on a Cortex-A76, estimated: qemu counts each block of code, and `llvm-mca` times it.

The estimate leaves out cache misses and mispredicted branches. The models' files are those that
`./dev bench` has left.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from arm_loops import output_of

FOLDER = Path("build/bench")
GIGAHERTZ = 2.4  # Of a Raspberry Pi 5.
TIMED_SHARE = 0.99  # Of the instructions; the others are taken to be as fast.
ITERATIONS = 30
FILES = {"Edgewise": "model.ewm", "ncnn": "ncnn.param", "ai-edge-litert": "int8.tflite"}
# XNNPACK chooses its kernels by /proc/cpuinfo, where qemu shows the host's.
CORE = """processor\t: {}
Features\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1

"""

Block = tuple[int, ...]


def counted(options: argparse.Namespace, engine: str, files: list[Path]) -> list[Counter[Block]]:
    """For each model, how often each block runs."""
    guest = [options.python, Path(__file__).with_name("arm_guest.py")]
    name = options.library.resolve() if engine == "Edgewise" else engine
    with tempfile.TemporaryDirectory() as root:
        Path(root, "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
        Path(root, "proc").mkdir()
        Path(root, "proc/cpuinfo").write_text("".join(map(CORE.format, range(os.cpu_count() or 1))))
        emulator = ["qemu-aarch64", "-L", root, "-cpu", "cortex-a76", "-plugin", options.plugin]
        command = [*emulator, *guest, name, *files]
        reports = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    models = []
    for report in reports.split("end\n")[1::2]:
        models.append(runs := Counter[Block]())
        for count, code in re.findall(r"^block (\d+) (.*)", report, re.M):
            runs[tuple(int(word, 16) for word in code.split())] += int(count)
    return models


def cycles_of(blocks: list[Block]) -> list[float]:
    """A loop is simulated. Any other block overlaps its neighbours, and takes its busiest unit."""
    code = b"".join(word.to_bytes(4, "little") for block in blocks for word in block)
    listing = output_of(
        "llvm-mc-22", "--disassemble", "-triple=aarch64", "-mcpu=neoverse-n1",
        given=" ".join(map(hex, code)),
    )  # fmt: skip
    lines = iter(line for line in listing.splitlines() if ".text" not in line)
    texts = ["\n".join(next(lines) for _ in block) for block in blocks]
    regions = "".join(f"# LLVM-MCA-BEGIN\n{text}\n# LLVM-MCA-END\n" for text in texts)
    flags = ("-mtriple=aarch64", "-mcpu=neoverse-n1", f"-iterations={ITERATIONS}")
    leniency = ("-skip-unsupported-instructions=lack-sched", "-call-latency=1")
    views = ("-instruction-info=0", "-resource-pressure=0")
    answer = output_of("llvm-mca-22", *flags, *leniency, *views, given=regions)
    figures = re.findall(r"Total Cycles: +(\d+).*?RThroughput: +([\d.]+)", answer, re.S)
    return [
        int(total) / ITERATIONS if text.endswith(f"#{4 - 4 * len(block)}") else float(least)
        for block, text, (total, least) in zip(blocks, texts, figures, strict=True)
    ]


def estimate(runs: Counter[Block]) -> tuple[float, float]:
    """Millions of instructions, and milliseconds."""
    weights = Counter({block: count * len(block) for block, count in runs.items()})
    hot, covered = [], 0
    for block, weight in weights.most_common():
        hot.append(block)
        if (covered := covered + weight) >= TIMED_SHARE * weights.total():
            break
    cycles = sum(runs[block] * each for block, each in zip(hot, cycles_of(hot), strict=True))
    return weights.total() / 1e6, cycles * weights.total() / covered / GIGAHERTZ / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-arm-models", description=__doc__)
    for name in ("library", "plugin", "python"):
        parser.add_argument(f"--{name}", type=Path, required=True, help=argparse.SUPPRESS)
    names = sorted(path.parent.name for path in FOLDER.glob("*/model.ewm"))
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--engines", nargs="+", choices=FILES, default=list(FILES))
    options = parser.parse_args()
    if not names:
        parser.error("run `./dev bench` first")

    table: dict[str, dict[str, tuple[float, float]]] = {model: {} for model in options.models}
    for engine in options.engines:
        print(f"counting {engine}", file=sys.stderr)
        files = [path for model in table if (path := FOLDER / model / FILES[engine]).exists()]
        for file, runs in zip(files, counted(options, engine, files), strict=True):
            table[file.parent.name][engine] = estimate(runs)

    print(f"| Model | {' | '.join(f'{e}: million instructions | ms' for e in options.engines)} |")
    for model, row in table.items():
        cells = (
            f"{row[e][0]:.0f} | {row[e][1]:.1f}" if e in row else " | " for e in options.engines
        )
        print(f"| {model} | {' | '.join(cells)} |")
    ratios = [
        min(ms for engine, (_, ms) in row.items() if engine != "Edgewise") / row["Edgewise"][1]
        for row in table.values()
        if "Edgewise" in row and len(row) > 1
    ]
    if ratios:
        print(f"The fastest peer's time over ours: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
