"""The speed benchmark's tables, in Markdown."""

import statistics
from collections.abc import Callable, Iterable, Sequence

from speed_results import FLOAT_PEERS, LEAST_SNR_DB, ORT_INT8, OURS, OURS_FLOAT, Result

GROUPS: dict[str, Callable[[Result], bool]] = {
    "convolutional": lambda result: result.convolutional,
    "those tuned on": lambda result: result.convolutional and not result.held_out,
    "those held out": lambda result: result.held_out,
    "transformers": lambda result: not result.convolutional,
}
MIB = 2**20
Ratio = Callable[[Result], float | None]


def table(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [["Model", *header], ["---"] * (1 + len(header)), *rows]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"## {title}\n\n{note}\n\n{body}"


def on_threads(count: int) -> str:
    return f"{count} thread{'s' * (count > 1)}"


def label(result: Result) -> str:
    return result.model + " (random weights)" * result.untrained + " (held out)" * result.held_out


def ratio_text(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}"


def mean_text(results: Sequence[Result], ratio: Ratio) -> str:
    ratios = [ratio(result) for result in results]
    known = [value for value in ratios if value is not None]
    if not known:
        return "-"
    partly = f" ({len(known)} of {len(ratios)})" * (len(known) < len(ratios))
    return ratio_text(statistics.geometric_mean(known)) + partly


def groups_of(results: Sequence[Result]) -> list[tuple[str, list[Result]]]:
    return [(f"Geometric mean, {name}", list(filter(has, results))) for name, has in GROUPS.items()]


def ms_text(result: Result, name: str, threads: int) -> str:
    if name not in result.entries:
        return "-"
    entry = result.entries[name]
    return f"{entry.ms(threads):.2f}" + " (wrong)" * (not entry.right)


def latency(results: Sequence[Result], peers: Sequence[str], threads: int) -> str:
    def row(result: Result) -> list[str]:
        times = [ms_text(result, name, threads) for name in [OURS, *peers]]
        share = result.share_of_peak(OURS, "int8", threads)
        return [label(result), f"{result.macs / 1e9:.2f}", *times, f"{share:.0%}"]

    note = "Milliseconds. The share counts the multiplications of direct convolution."
    header = ["GMAC", OURS, *peers, "Our share of peak"]
    return table(f"int8 latency, {on_threads(threads)}", note, header, map(row, results))


def speedups(results: Sequence[Result], peers: Sequence[str], threads: int) -> str:
    def over(names: Sequence[str]) -> Ratio:
        return lambda result: result.speedup(names, threads)

    ratios = [*(over([peer]) for peer in peers), over(ORT_INT8), over(peers)]
    rows = [
        [label(r), *(ratio_text(ratio(r)) for ratio in ratios), r.fastest(peers, threads) or "-"]
        for r in results
    ]
    for name, group in groups_of(results):
        rows.append([name, *(mean_text(group, ratio) for ratio in ratios), ""])
    note = "The peer's time over ours, as the median of the rounds' ratios. Above 1, we are faster."
    header = [*peers, "Fastest ORT", "Fastest peer", "Which is"]
    return table(f"int8 speed-up, {on_threads(threads)}", note, header, rows)


def gains(results: Sequence[Result], peers: Sequence[str], threads: int) -> str:
    def row(result: Result) -> list[str]:
        gain = {name: result.entries[name].gain(threads) for name in result.ranked(peers)}
        ours = result.entries[OURS].gain(threads)
        ratios = [ours, *map(gain.get, peers), max(gain.values(), default=None)]
        return [label(result), *map(ratio_text, ratios)]

    note = f"The time on one thread over that on {threads}."
    header = [OURS, *peers, "Best of the peers"]
    return table(f"Gain from {on_threads(threads)}", note, header, map(row, results))


def floats(results: Sequence[Result], threads: int) -> str:
    def speedup(result: Result) -> float | None:
        return result.speedup(FLOAT_PEERS, threads, OURS_FLOAT)

    def row(result: Result) -> list[str]:
        times = [ms_text(result, name, threads) for name in (OURS_FLOAT, *FLOAT_PEERS)]
        share = result.share_of_peak(OURS_FLOAT, "float", threads)
        return [label(result), *times, ratio_text(speedup(result)), f"{share:.0%}"]

    means = ([name, "", "", "", mean_text(own, speedup), ""] for name, own in groups_of(results))
    rows = [*map(row, results), *means]
    header = [OURS, *FLOAT_PEERS, "Speed-up", "Our share of peak"]
    return table(f"Float latency, {on_threads(threads)}", "Milliseconds.", header, rows)


def footprint(results: Sequence[Result], threads: int) -> str:
    def pair(ours: float, other: float | None) -> list[str]:
        if not other:
            return [f"{ours:.1f}", "-", "-"]
        return [f"{ours:.1f}", f"{other:.1f}", ratio_text(ours / other)]

    def row(result: Result) -> list[str]:
        ours, peer = (
            result.entries[OURS],
            result.entries.get(result.fastest(ORT_INT8, threads) or ""),
        )
        return [
            label(result),
            *pair(ours.load_ms, peer.load_ms if peer else None),
            *pair(ours.memory_bytes / MIB, peer.memory_bytes / MIB if peer else None),
            *pair(result.arena_bytes / MIB, result.live_bytes / MIB),
        ]

    note = (
        "Against ONNX Runtime's fastest int8. Loading is from the file to ready, without imports.\n"
        "Memory is the growth of the peak resident set from before loading to after running.\n"
        "Live is the largest set of tensors alive at once. Below 1, we need less."
    )
    header = ["Load ms", "ORT", "Ratio", "Memory MiB", "ORT", "Ratio"]
    header += ["Arena MiB", "Live MiB", "Ratio"]
    return table(f"Loading and memory, {on_threads(threads)}", note, header, map(row, results))


def answers(results: Sequence[Result], names: Sequence[str]) -> str:
    def cell(result: Result, name: str) -> str:
        if name not in result.entries:
            return "not run"
        entry = result.entries[name]
        return f"{entry.snr_db:.1f}" + f" ({entry.form})" * bool(entry.form)

    note = (
        "Signal to noise of the scores against ONNX Runtime's float, in dB, and the fastest form\n"
        f"that reaches {LEAST_SNR_DB:.0f} dB. Below that, a peer is not ranked."
    )
    rows = ([label(result), *(cell(result, name) for name in names)] for result in results)
    return table("Answers and forms", note, names, rows)


def report(results: Sequence[Result], peers: Sequence[str], threads: Sequence[int]) -> str:
    with_float = [OURS_FLOAT] if OURS_FLOAT in results[0].entries else []
    parts = []
    for count in threads:
        parts += [latency(results, peers, count), speedups(results, peers, count)]
    parts += [gains(results, peers, count) for count in threads if count > 1 and 1 in threads]
    parts += [floats(results, count) for count in threads if with_float]
    parts += [footprint(results, threads[0]), answers(results, [OURS, *peers, *with_float])]
    failures = [f"- {n} on {r.model}: {why}" for r in results for n, why in r.failures.items()]
    if failures:
        parts.append("## Not run\n\n" + "\n".join(failures))
    return "\n\n".join(parts)
