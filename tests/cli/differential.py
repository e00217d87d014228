"""Takes random graphs through every step, against ONNX Runtime and LiteRT.

`./dev differential FIRST LAST` runs those seeds, and test_differential.py a few.
"""

import faulthandler
import os
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import edgewise as ew
import numpy as np
import onnx
from bundles import chain_outputs
from harness import oracle
from random_graphs import random_graph
from tflite_files import litert

TARGETS = [chip["target"] for chip in ew.targets()["targets"]]
WITH_ONNX_BUNDLES = [name for name in TARGETS if not name.startswith("ethos")]


def assert_agree(step, found, expected, least_db):
    """Gives the decibels of the worst output."""
    worst = np.inf
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.shape == theirs.shape, f"{step}: {ours.shape}, not {theirs.shape}"
        noise = np.sum((ours.astype(np.float64) - theirs) ** 2) + 1e-30
        decibels = 10 * np.log10((np.sum(theirs.astype(np.float64) ** 2) + 1e-30) / noise)
        assert decibels >= least_db, f"{step}: {decibels:.1f} dB"
        worst = min(worst, decibels)
    return worst


def in_litert(path, feeds, like):
    """A TFLite file has its pictures channels-last, and says so only by their shapes."""
    ports = ew.inspect(path, no_cut=True)
    runs = []
    for turns in [False, True] if any(x.ndim == 4 for x in [*feeds.values(), *like]) else [False]:
        given = {
            name: x.transpose(0, 2, 3, 1).copy() if turned(x.shape, port["shape"], turns) else x
            for (name, x), port in zip(feeds.items(), ports["inputs"], strict=True)
        }
        runs.append(litert(path, given))
    forms = [
        [
            form
            for run in runs
            for form in (run[index], *unturned(run[index]))
            if form.shape == y.shape
        ]
        for index, y in enumerate(like)
    ]
    return [
        min(own, key=lambda form: np.abs(form - y).sum())
        for own, y in zip(forms, like, strict=True)
    ]


def turned(shape, in_file, if_both_fit):
    fits = len(shape) == 4 and [shape[0], *shape[2:], shape[1]] == in_file
    return fits and (if_both_fit or list(shape) != in_file)


def unturned(array):
    return [array.transpose(0, 3, 1, 2)] if array.ndim == 4 else []


def check_float(path, feeds, expected, seed, refusals):
    folder = path.parent
    for stage in ("source", "parsed", "compiled"):
        assert_agree(stage, ew.Model(path, stage=stage, threads=1).run(feeds), expected, 70)
    for target in TARGETS:
        assert_agree(target, ew.Model(path, target=target, threads=1).run(feeds), expected, 70)
    opset = (11, 13, 17, 21)[seed % 4]
    ew.export(path, folder / "out.onnx", format="onnx", opset=opset, stage="optimized")
    assert_agree(f"opset {opset}", oracle(folder / "out.onnx", feeds), expected, 70)
    target = WITH_ONNX_BUNDLES[seed % len(WITH_ONNX_BUNDLES)]
    ew.export(path, folder / "bundle", target=target)
    assert_agree(f"bundle for {target}", chain_outputs(folder / "bundle", feeds), expected, 70)
    try:
        ew.export(path, folder / "out.tflite", format="tflite")
    except ew.Error as error:
        if error.code != "cannot-export":
            raise
        return refusals.append("tflite")
    return assert_agree("tflite", in_litert(folder / "out.tflite", feeds, expected), expected, 60)


def check_quantized(path, feeds, expected, seed):
    folder, random = path.parent, np.random.default_rng(seed)
    calib = {
        name: [x, *(random.normal(size=x.shape).astype(np.float32) for _ in range(7))]
        for name, x in feeds.items()
    }
    target = "cpu" if seed % 2 else TARGETS[seed // 2 % len(TARGETS)]
    flags = {"effort": ("fast", "default", "default")[seed % 3], "target": target, "threads": 1}
    archive = folder / "int8.ewa"
    # The statistics of a random BatchNorm are not those of the samples.
    ew.optimize(path, archive, calib=calib, trust_samples=True, **flags)
    ew.compile(archive, folder / "int8.ewm")
    assert_agree(
        f"equalized with {flags}", ew.Model(archive, stage="optimized").run(feeds), expected, 60
    )
    emulated = ew.Model(archive, stage="quantized").run(feeds)
    compiled = ew.Model(folder / "int8.ewm", threads=1 + seed % 2).run(feeds)
    assert [y.tobytes() for y in compiled] == [y.tobytes() for y in emulated], f"bits with {flags}"
    ew.export(archive, folder / "qdq.onnx", format="qdq")
    assert_agree(f"QDQ with {flags}", emulated, oracle(folder / "qdq.onnx", feeds), 25)
    return assert_agree(f"int8 with {flags}", emulated, expected, 6)


def check(seed):
    """The forms in which the graph could not be written, and the decibels of int8."""
    model, feeds = random_graph(seed)
    refusals = []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        onnx.save(model, path := Path(folder, "model.onnx"))
        expected = oracle(path, feeds)
        check_float(path, feeds, expected, seed, refusals)
        return refusals, check_quantized(path, feeds, expected, seed)


OUTCOMES = {0: "right", 1: "wrong", 2: "right, but TFLite cannot hold it"}


def outcome(seed):
    """In a process of its own, so that a crash names its seed."""
    if (child := os.fork()) == 0:
        faulthandler.enable()
        try:
            os._exit(2 if check(seed)[0] else 0)
        except Exception as failure:
            print(f"seed {seed}: {type(failure).__name__}: {str(failure)[:300]}", flush=True)
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        print(f"seed {seed}: signal {-status}", flush=True)
    return OUTCOMES.get(status, "wrong")


if __name__ == "__main__":
    first, last, *jobs = map(int, sys.argv[1:])
    with ProcessPoolExecutor(*jobs) as pool:
        counts = Counter(pool.map(outcome, range(first, last + 1)))
    print(dict(counts))
    sys.exit(counts["wrong"] > 0)
