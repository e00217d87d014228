"""The speed benchmark's plot."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from speed_report import label, on_threads
from speed_results import OURS, Result


def plot(
    results: Sequence[Result], peers: Sequence[str], threads: Sequence[int], title: str, path: Path
) -> None:
    """Bars are relative to the fastest of each model, since the models differ a hundredfold."""
    names = [OURS, *peers]
    height = 1.6 + 0.16 * (len(names) + 1) * len(results)
    figure = Figure((2 + 4.5 * len(threads), height), layout="constrained")
    panels = figure.subplots(1, len(threads), sharey=True, squeeze=False)[0]
    step = 1 / (len(names) + 1)
    for panel, count in zip(panels, threads, strict=True):
        for row, result in enumerate(results):
            best_ms = result.entries[result.fastest(names, count) or OURS].ms(count)
            for index, name in enumerate(names):
                place = row + step * (index - (len(names) - 1) / 2)
                entry = result.entries.get(name)
                length, text = 0.0, f"{name}: not run"
                if entry and entry.right:
                    length, text = best_ms / entry.ms(count), f"{entry.ms(count):.1f} ms"
                elif entry:
                    text = f"{name}: wrong answers in {entry.ms(count):.1f} ms"
                panel.barh(place, length, step * 0.9, color=f"C{index}")
                panel.text(length + 0.01, place, text, va="center", fontsize=7)
        panel.set(title=on_threads(count), xlim=(0, 1.15), ylim=(len(results) - 0.5, -0.5))
        panel.set_xlabel("int8 speed as a share of the fastest (longer is better)")
        panel.set_yticks(range(len(results)), [label(r).replace(" (", "\n(") for r in results])
        panel.spines[["top", "right"]].set_visible(False)
    keys = [Patch(color=f"C{index}", label=name) for index, name in enumerate(names)]
    figure.legend(handles=keys, loc="outside lower center", ncols=3 * len(threads), frameon=False)
    figure.suptitle(title)
    figure.savefig(path, dpi=110)
