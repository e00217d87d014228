"""What the speed benchmark measured, and the ratios that follow from it."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

OURS = "Edgewise"
OURS_FLOAT = "Edgewise float"
ORT_FLOAT = "ORT float"
OPENVINO_FLOAT = "OpenVINO float"
FLOAT_PEERS = (ORT_FLOAT, OPENVINO_FLOAT)
ORT_INT8 = ("ORT u8s8", "ORT u8u8")
# Below this, the error is more than half as large as the scores themselves.
LEAST_SNR_DB = 6.0


@dataclass
class Entry:
    """One contender on one model."""

    form: str
    snr_db: float
    rounds_ms: dict[int, list[float]] = field(default_factory=dict)
    """By the number of threads."""
    load_ms: float = 0
    memory_bytes: float = 0

    @property
    def right(self) -> bool:
        return self.snr_db >= LEAST_SNR_DB

    def ms(self, threads: int) -> float:
        return statistics.median(self.rounds_ms[threads])

    def gain(self, threads: int) -> float:
        return median_ratio(self.rounds_ms[1], self.rounds_ms[threads])


@dataclass
class Result:
    """All contenders on one model."""

    model: str
    convolutional: bool
    untrained: bool
    held_out: bool
    entries: dict[str, Entry] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    isa: str = ""
    macs: int = 0
    arena_bytes: int = 0
    live_bytes: int = 0
    peak_gmacs: dict[str, float] = field(default_factory=dict)

    def ranked(self, names: Iterable[str]) -> list[str]:
        """Those whose answers are right."""
        return [name for name in names if name in self.entries and self.entries[name].right]

    def fastest(self, names: Iterable[str], threads: int) -> str | None:
        return min(self.ranked(names), key=lambda n: self.entries[n].ms(threads), default=None)

    def speedup(self, names: Iterable[str], threads: int, ours: str = OURS) -> float | None:
        """Over the fastest of these peers that are ranked."""
        peer = self.fastest(names, threads)
        if peer is None or not self.entries[ours].right:
            return None
        return median_ratio(*(self.entries[name].rounds_ms[threads] for name in (peer, ours)))

    def share_of_peak(self, name: str, kind: str, threads: int) -> float:
        return self.macs / self.entries[name].ms(threads) / 1e6 / self.peak_gmacs[kind] / threads


def median_ratio(first: list[float], second: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(first, second, strict=True))
