"""Makes the peers take a newer x86 CPU for one that has only AVX2."""

import os
import subprocess
import sys
from pathlib import Path

from speed_cache import cached, digest

PROBE = (
    "from numpy._core._multiarray_umath import __cpu_features__ as has;"
    "assert has['AVX2'] and not has['AVX512F'], 'the process does not see plain AVX2'"
)


def avx2_environment(folder: Path) -> dict[str, str]:
    source = Path(__file__).with_suffix(".c")

    def write(path: Path) -> None:
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", path], check=True)

    library = cached(folder / "as_avx2.so", digest(source), write)
    environment = {"LD_PRELOAD": str(library.resolve())}
    if subprocess.run([sys.executable, "-c", PROBE], env=os.environ | environment).returncode:
        raise SystemExit("--as-avx2 needs AVX2, and `cpuid_fault` among the flags in /proc/cpuinfo")
    return environment
