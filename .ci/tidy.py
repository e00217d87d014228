"""Runs clang-tidy on each unit that has not yet passed with the same text, flags and settings.

tidy.py BUILD [PATTERN] takes the units of a Clang build, and those that it lacks. Stamps are kept
in the user's cache, where checkouts share them.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgewise/tidy"
TIDY, CLANG = "clang-tidy-22", "clang-22"
ARM = ["-std=c++20", f"-I{ROOT}/src", "--target=aarch64-linux-gnu", "-march=armv8.2-a+dotprod"]


@dataclass
class Unit:
    source: Path
    flags: list[str]
    folder: Path = ROOT


def units(build: Path) -> Iterator[Unit]:
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not re.search("cmake_pch|site-packages", entry["file"]):
            words = shlex.split(entry["command"])
            yield Unit(Path(entry["file"]), words[1 : words.index("-o")], Path(entry["directory"]))
    for folder in ("bench", "examples", "src", "tests"):
        for source in (ROOT / folder).rglob("*.c"):
            yield Unit(source, ["-std=gnu11", f"-I{ROOT}/include"])
    for source in ROOT.glob("src/**/arm/*.cpp"):
        yield Unit(source, ARM)


def files_read(unit: Unit) -> list[Path]:
    # A precompiled header would hide the files that it is made of.
    flags = re.sub(r"-Xclang\0-include-pch\0-Xclang\0[^\0]*\0", "", "\0".join(unit.flags))
    command = [CLANG, *flags.split("\0"), "-w", "-M", str(unit.source)]
    rule = subprocess.check_output(command, cwd=unit.folder, text=True)
    files = [unit.folder / name for name in shlex.split(rule.replace("\\\n", ""))[1:]]
    settings = (folder / ".clang-tidy" for folder in {up for file in files for up in file.parents})
    return files + sorted(path for path in settings if path.exists())


def stamp_of(unit: Unit) -> Path:
    """Whole files count, so that a changed NOLINT or macro does too."""
    tool = Path(shutil.which(TIDY) or TIDY).stat()
    parts = [f"{tool.st_size} {tool.st_mtime} {unit.flags}".encode(), Path(__file__).read_bytes()]
    for path in files_read(unit):
        parts += [bytes(path), path.read_bytes()]
    return STAMPS / hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


def check(unit: Unit) -> str:
    stamp = stamp_of(unit)
    if stamp.exists():
        return "unchanged"
    command = [TIDY, "--quiet", str(unit.source), "--", *unit.flags]
    process = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True)
    if process.returncode != 0:
        print(f"{unit.source}:\n{process.stdout}{process.stderr}", flush=True)
        return "failed"
    if stamp_of(unit) == stamp:  # A file may have been edited meanwhile.
        stamp.touch()
    return "passed"


def main(build: str, pattern: str = "") -> int:
    STAMPS.mkdir(parents=True, exist_ok=True)
    chosen = [unit for unit in units(Path(build)) if re.search(pattern, str(unit.source))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(check, chosen))
    counts = (f"{outcomes.count(kind)} {kind}" for kind in ("passed", "unchanged", "failed"))
    print("clang-tidy:", ", ".join(counts))
    return int(not outcomes or "failed" in outcomes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
