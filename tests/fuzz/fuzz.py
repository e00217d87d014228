"""Fuzzes each reader for a time, from generated files. It fails if there is a find."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import seeds
from harness import ROOT

WORK = ROOT / "build/fuzz"


def fuzz(reader, seconds, keep_going):
    """Whether it ends with no find."""
    corpus, finds = WORK / "corpus" / reader, WORK / "finds" / reader
    for folder in (corpus, finds):
        folder.mkdir(parents=True, exist_ok=True)
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as helpers:
        shutil.copytree(WORK / "seeds/helpers", helpers, dirs_exist_ok=True)
        flags = [f"-max_total_time={seconds}", f"-artifact_prefix={finds}/", "-timeout=10"]
        flags += ["-malloc_limit_mb=1024", "-max_len=65536", "-print_final_stats=1"]
        flags += ["-fork=1", "-ignore_crashes=1"] if keep_going else []
        settings = {"EDGEWISE_READER": reader, "EDGEWISE_HELPERS": helpers}
        # The system's libraries do not mark their containers.
        settings["ASAN_OPTIONS"] = "detect_container_overflow=0"
        earlier = set(finds.iterdir())
        log = WORK / f"{reader}.log"
        with log.open("w") as file:
            command = [ROOT / "build/fuzzer/bin/fuzz", corpus, WORK / "seeds" / reader, *flags]
            status = subprocess.run(command, env=os.environ | settings, stderr=file).returncode
    status = status or len(set(finds.iterdir()) - earlier)
    runs, edges = re.findall(
        r"#(\d+).*? cov: (\d+)", "#0 cov: 0" + log.read_text(errors="replace")
    )[-1]
    print(
        f"{reader}: {runs} runs, {edges} edges, {f'finds: see {log}' if status else 'no find'}",
        flush=True,
    )
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", help=", ".join(seeds.READERS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--keep-going", action="store_true", help="collect finds instead of stopping"
    )
    options = parser.parse_args()
    if not (WORK / "seeds").exists():
        seeds.write_all(WORK / "seeds")
    with ThreadPoolExecutor(options.jobs) as pool:
        readers = options.readers or seeds.READERS
        clean = list(
            pool.map(lambda name: fuzz(name, options.seconds, options.keep_going), readers)
        )
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
