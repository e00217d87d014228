"""Times all contenders on one model, in interleaved rounds."""

import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from speed_contenders import Contender, Launcher, Ours, Worker
from speed_form import Form, PeerError
from speed_models import HELD_OUT
from speed_results import LEAST_SNR_DB, ORT_INT8, OURS, OURS_FLOAT, Entry, Result
from speed_workload import Workload

TURN_MS = 100
FEWEST_RUNS, MOST_RUNS = 3, 30
LOADS = 3


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    forms: Callable[[Workload], list[Form]]


def runs_for(ms: float) -> int:
    return min(max(round(TURN_MS / ms), FEWEST_RUNS), MOST_RUNS)


def best_form(launcher: Launcher, forms: list[Form], threads: int) -> Worker:
    """The fastest form whose answers are right, or failing that the least wrong one."""
    workers: list[Worker] = []
    errors = []

    def right() -> list[Worker]:
        return [worker for worker in workers if worker.snr_db >= LEAST_SNR_DB]

    for form in forms:
        try:
            if not (form.last_resort and right()):
                workers.append(launcher.start(form, threads))
        except Exception as error:  # The peers' tools raise whatever they like.
            print(f"{launcher.engine}, {form.name}: {error}", file=sys.stderr)
            errors.append(error)
    if not workers:
        raise PeerError(str(errors[0]).partition("\n")[0])
    heats = {worker: [worker.ready["ms"]] for worker in right()}
    for worker in list(heats) * 2 if len(heats) > 1 else []:
        heats[worker].append(worker.median_ms(runs_for(worker.ready["ms"])))
    least_wrong = max(workers, key=lambda worker: worker.snr_db)
    best = min(heats, key=lambda worker: min(heats[worker]), default=least_wrong)
    for worker in workers:
        if worker is not best:
            worker.close()
    return best


class Race:
    def __init__(self, work: Workload, threads: Sequence[int], workers: ExitStack) -> None:
        self.work, self.threads, self.workers = work, threads, workers
        model = work.model
        self.result = Result(
            model.name, model.convolutional, model.untrained, model.name in HELD_OUT
        )
        # By name and threads: the contender, and the runs of its turn.
        self.lanes: dict[tuple[str, int], tuple[Contender, int]] = {}

    def enter_ours(self, name: str) -> Ours:
        file = self.work.int8_model() if name == OURS else self.work.float_model()
        lanes = [Ours(self.work, file, count) for count in self.threads]
        runs = runs_for(lanes[0].median_ms(1))
        self.lanes |= {(name, lane.threads): (lane, runs) for lane in lanes}
        self.result.entries[name] = Entry("", self.work.snr_db(lanes[0].outputs()))
        return lanes[0]

    def enter_peer(self, peer: Peer, environment: Mapping[str, str]) -> None:
        launcher = Launcher(self.work, peer.package, environment)
        first = best_form(launcher, peer.forms(self.work), self.threads[0])
        workers = [self.workers.enter_context(closing(first))]
        for count in self.threads[1:]:
            workers.append(self.workers.enter_context(closing(launcher.start(first.form, count))))

        loads = [first.ready]
        while peer.name in ORT_INT8 and len(loads) < LOADS:  # Ours are set against these.
            with closing(launcher.start(first.form, self.threads[0])) as again:
                loads.append(again.ready)
        entry = Entry(first.form.name, min(worker.snr_db for worker in workers))
        note_footprint(entry, loads)
        self.result.entries[peer.name] = entry
        for count, worker in zip(self.threads, workers, strict=True):
            self.lanes[peer.name, count] = (worker, runs_for(first.ready["ms"]))

    def run_round(self, backwards: bool) -> None:
        for name, count in sorted(self.lanes, key=lambda lane: lane[1])[:: -1 if backwards else 1]:
            contender, runs = self.lanes[name, count]
            times = self.result.entries[name].rounds_ms.setdefault(count, [])
            times.append(contender.median_ms(runs))


def note_footprint(entry: Entry, loads: Sequence[Mapping[str, float]]) -> None:
    entry.load_ms = statistics.median(load["load_ms"] for load in loads)
    entry.memory_bytes = statistics.median(load["memory_bytes"] for load in loads)


def race(
    work: Workload,
    peers: Sequence[Peer],
    threads: Sequence[int],
    rounds: int,
    environment: Mapping[str, str],
    with_float: bool,
) -> Result:
    with ExitStack() as workers:
        track = Race(work, threads, workers)
        result = track.result
        ours = {name: track.enter_ours(name) for name in [OURS, *[OURS_FLOAT] * with_float]}
        for peer in peers:
            try:
                track.enter_peer(peer, environment)
            except PeerError as error:
                result.failures[peer.name] = str(error)
        for index in range(rounds):
            track.run_round(backwards=index % 2 == 1)

    for name, lane in ours.items():
        note_footprint(result.entries[name], lane.answers)
    answers = ours[OURS].answers
    result.isa, result.macs = answers[0]["isa"], answers[0]["macs"]
    result.arena_bytes, result.live_bytes = answers[0]["arena_bytes"], answers[0]["live_bytes"]
    for kind in ("int8", "float"):
        result.peak_gmacs[kind] = statistics.median(each["peak_gmacs"][kind] for each in answers)
    return result
