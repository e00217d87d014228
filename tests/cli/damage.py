"""Damages files at random, and gives them to the program under a cap on its memory."""

import resource
import struct
import subprocess
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

CAP = 4 << 30


def damaged(whole: bytes, count: int, seed: int = 0) -> Iterator[tuple[str, bytes]]:
    """Cut off, or with a few bytes changed, mostly near the ends, where the structure lies."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        if random.random() < 0.15:
            yield "cut", whole[: random.integers(1, len(whole))]
            continue
        content, reach = bytearray(whole), min(len(whole), random.choice([3000, 60_000, 1 << 30]))
        for place in random.integers(-reach, reach, random.integers(1, 5)):
            content[place] = random.choice([0, 1, 127, 255, int(random.integers(256))])
        if content.startswith(b"\x89EWM"):
            struct.pack_into("<I", content, 8, zlib.crc32(content[12:]))
        yield "changed", bytes(content)


def under_cap(command: list[str | Path], cap: int = CAP) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
