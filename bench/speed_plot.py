"""The speed benchmark's plot."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from speed_report import on_threads
from speed_results import Result

TICKS = (0.7, 1, 1.5, 2, 3, 4, 6)
MARKERS = "osD^v<>P"


def plot(
    results: Sequence[Result], peers: Sequence[str], threads: Sequence[int], title: str, path: Path
) -> None:
    """Ratios, since the models' times differ a thousandfold."""
    rows = sorted(results, key=lambda one: (one.convolutional, one.speedup(peers, threads[0]) or 0))
    figure = Figure((2 + 4 * len(threads), 1.6 + 0.2 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(threads), sharex=True, sharey=True, squeeze=False)[0]
    for panel, count in zip(panels, threads, strict=True):
        for index, name in enumerate(peers):
            ratios = [row.speedup([name], count) or float("nan") for row in rows]
            panel.plot(ratios, range(len(rows)), MARKERS[index], markersize=4, label=name)
        panel.axvline(1, color="black", linewidth=1)
        panel.set(title=on_threads(count), xscale="log", xlabel="its time over Edgewise's in int8")
        panel.set_xticks(TICKS, map(str, TICKS))
        panel.set_yticks(range(len(rows)), [row.model + " †" * row.held_out for row in rows])
        panel.minorticks_off()
        panel.grid(linewidth=0.3)
    keys = panels[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"{title} († held out of tuning)")
    figure.savefig(path, dpi=90)
