"""Edgewise's speed beside that of other runtimes, interleaved in one run.

Without EDGEWISE_CORPUS it times the models that can be downloaded or made, on the demo's images.
"""

import argparse
import dataclasses
import json
import logging
import os
import platform
import re
import statistics
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import speed_litert
import speed_mnn
import speed_ncnn
import speed_onnxruntime
import speed_openvino
from as_avx2 import avx2_environment
from speed_models import MODELS
from speed_plot import plot
from speed_race import Peer, race
from speed_report import report
from speed_results import OPENVINO_FLOAT, ORT_FLOAT, ORT_INT8, Result
from speed_workload import FOLDER, Workload

PEERS = {
    "ort-u8s8": Peer(ORT_INT8[0], "onnxruntime", speed_onnxruntime.u8s8_forms),
    "ort-u8u8": Peer(ORT_INT8[1], "onnxruntime", speed_onnxruntime.u8u8_forms),
    "openvino": Peer("OpenVINO", "openvino", speed_openvino.forms),
    "litert": Peer("LiteRT", "ai-edge-litert", speed_litert.forms),
    "ncnn": Peer("ncnn", "ncnn", speed_ncnn.forms),
    "mnn": Peer("MNN", "MNN", speed_mnn.forms),
    "ort-float": Peer(ORT_FLOAT, "onnxruntime", speed_onnxruntime.float_forms),
    "openvino-float": Peer(OPENVINO_FLOAT, "openvino", speed_openvino.float_forms),
}
# OpenVINO, NNCF and ONNX Runtime would otherwise report their use.
NO_TELEMETRY = {"CI": "true", "NNCF_CI": "1", "ORT_DISABLE_TELEMETRY": "1"}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    names = [model.name for model in MODELS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", choices=names)
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=PEERS,
        default=list(PEERS),
        help="without ort-float, our float model is not timed either",
    )
    parser.add_argument(
        "--threads",
        nargs="+",
        type=positive,
        default=[1, 2],
        help="each peer's form is chosen, and loading measured, on the lowest",
    )
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument(
        "--keep-models", action="store_true", help="reuse the files of another build of Edgewise"
    )
    parser.add_argument("--as-avx2", action="store_true", help="hide AVX-512 and VNNI from all")
    options = parser.parse_args()
    options.corpus = Path(folder) if (folder := os.environ.get("EDGEWISE_CORPUS")) else None
    at_hand = [model.name for model in MODELS if options.corpus or not model.needs_corpus]
    options.models = options.models or at_hand
    if lacking := [name for name in options.models if name not in at_hand]:
        parser.error(f"set EDGEWISE_CORPUS for {', '.join(lacking)}")
    return options


def processor() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return named[1] if named else platform.machine()


def conditions(results: Sequence[Result], peers: Sequence[Peer], rounds: int) -> str:
    int8, fp32 = (statistics.median(r.peak_gmacs[k] for r in results) for k in ("int8", "float"))
    packages = dict.fromkeys(peer.package for peer in peers)
    return (
        f"One core's measured peak is {int8:.0f} GMAC/s in int8 and {fp32:.0f} in float.\n"
        f"Interleaved rounds: {rounds}.\n"
        f"Peers: {', '.join(f'{name} {version(name)}' for name in packages) or 'none'}."
    )


def main() -> None:
    options = parse_options()
    logging.disable(logging.WARNING)
    os.environ.update(NO_TELEMETRY)
    environment = {}
    if options.as_avx2:
        environment = avx2_environment(FOLDER)
        os.environ["EDGEWISE_ISA"] = "avx2"

    threads = sorted(set(options.threads))
    peers = [peer for key, peer in PEERS.items() if key in options.peers]
    with_float = "ort-float" in options.peers
    results = []
    for model in (model for model in MODELS if model.name in options.models):
        print(f"timing {model.name}", file=sys.stderr)
        work = Workload(options.edgewise, model, options.corpus, options.keep_models)
        results.append(race(work, peers, threads, options.rounds, environment, with_float))

    title = f"{processor()}{' as AVX2' * options.as_avx2}, Edgewise with {results[0].isa} kernels"
    names = [peer.name for peer in peers]
    tables = report(results, names, threads)
    text = f"# {title}\n\n{conditions(results, peers, options.rounds)}\n\n{tables}\n"
    print(text)
    stem = FOLDER / ("speed_as_avx2" if options.as_avx2 else "speed")
    stem.with_suffix(".md").write_text(text)
    stem.with_suffix(".json").write_text(json.dumps(list(map(dataclasses.asdict, results))))
    plot(results, names, threads, title, stem.with_suffix(".png"))
    print(f"wrote {stem}.md, .json and .png", file=sys.stderr)


if __name__ == "__main__":
    main()
