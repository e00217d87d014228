"""The share of the SDOT peak that `llvm-mca` estimates for the dense inner loops."""

import argparse
import re
import subprocess
from pathlib import Path

# The function, LLVM's model of the core, and the SDOTs that the core can start in a cycle. The
# Neoverse N1 is the Cortex-A76's twin, and has the truer model.
LOOPS = [
    (r"DotSums, 5, 4>::dense", "neoverse-n1", 2),
    (r"DotSums, 5, 4>::dense", "cortex-a55", 1),
    (r"sum_tile_in_order", "cortex-a55", 1),
]
ITERATIONS = 200


def output_of(*command: object, given: str = "") -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, input=given, capture_output=True, text=True, check=True).stdout


def products_in(loop: list[str]) -> int:
    return sum(line.startswith("sdot") for line in loop)


def inner_loop(listing: str, function: str) -> list[str]:
    """Of the stretches that a branch repeats, the densest in products."""
    (body,) = re.findall(rf"^\w+ <.*{function}.*>:\n((?:.+\n)+)", listing, re.M)
    code = {int(at, 16): line for at, line in re.findall(r"^ *(\w+):\s+(.*)", body, re.M)}
    loops = [
        [line for at, line in code.items() if int(branch[1], 16) <= at < end] + ["b.ne ."]
        for end, last in code.items()
        if (branch := re.match(r"b\.\w+\s+(\w+)", last))
    ]
    return max(loops, key=lambda loop: products_in(loop) / len(loop))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-arm", description=__doc__)
    parser.add_argument("library", type=Path, help="libedgewise_rt for aarch64")
    listing = output_of(
        "aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", parser.parse_args().library
    )
    print("| Loop | Core | Instructions | SDOTs | Cycles | Of peak |")
    for function, core, peak in LOOPS:
        loop = inner_loop(listing, function)
        flags = ("-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}")
        answer = output_of("llvm-mca-22", *flags, given="\n".join(loop))
        cycles = int(re.findall(r"Total Cycles: +(\d+)", answer)[0]) / ITERATIONS
        figures = f"{len(loop)} | {products_in(loop)} | {cycles:.1f}"
        print(f"| {function} | {core} | {figures} | {products_in(loop) / peak / cycles:.0%} |")


if __name__ == "__main__":
    main()
