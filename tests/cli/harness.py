"""Runs the built program, and ONNX Runtime as its oracle."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("EDGEWISE_PROGRAM", ROOT / "build/release/bin/edgewise"))
DEMO = ROOT / "demo"
DEMO_RECIPE = ("--color", "rgb", "--mean", "0", "--std", "255", "--resize", "letterbox")

fork_server = None  # conftest.py starts it.


def execute(*arguments, **environment):
    words = list(map(str, arguments))
    if fork_server and not environment and fork_server.is_ready():
        process = fork_server.run(words)
    else:
        variables = os.environ | environment
        process = subprocess.run([PROGRAM, *words], capture_output=True, text=True, env=variables)
    # A sanitizer ends the program with status 1, which may also be a verdict.
    assert "Sanitizer:" not in process.stderr, process.stderr
    return process


def edgewise(*arguments, **environment):
    """The JSON answer of a command that must succeed."""
    process = execute(*arguments, "--json", **environment)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def errors(*arguments, **environment):
    """The errors of a command that must fail with status 2."""
    process = execute(*arguments, "--json", **environment)
    assert process.returncode == 2, process.stderr
    found = [d for d in json.loads(process.stdout)["diagnostics"] if d["severity"] == "error"]
    assert all(error["help"] and error["code"] in process.stderr for error in found)
    return found


def refusal(*arguments, **environment):
    """The one error of a command that must fail."""
    (error,) = errors(*arguments, **environment)
    return error


def codes(answer):
    return [diagnostic["code"] for diagnostic in answer["diagnostics"]]


def diagnostic(answer, code):
    (found,) = [entry for entry in answer["diagnostics"] if entry["code"] == code]
    return found


def oracle(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


def input_flags(feeds, folder):
    flags = []
    for index, (name, array) in enumerate(feeds.items()):
        np.save(folder / f"input_{index}.npy", array)
        flags.append(f"{name}={folder}/input_{index}.npy")
    return flags


def shape_flags(feeds):
    return ["--tensor-shapes", *(f"{name}={list(array.shape)}" for name, array in feeds.items())]


def saved_outputs(folder):
    return [np.load(folder / f"output_{i}.npy") for i in range(len(list(folder.glob("output_*"))))]


def run_on(model, feeds, folder, *flags, **environment):
    inputs = input_flags(feeds, folder)
    edgewise("run", model, "--input", *inputs, "-o", folder / "out", *flags, **environment)
    return saved_outputs(folder / "out")


def assert_close(found, expected, tolerance=1e-4):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs.astype(np.float64), rtol=tolerance, atol=tolerance)


def assert_compiled_equals_emulator(converted, feeds, folder, *flags):
    expected = run_on(converted / "model.ewa", feeds, folder, "--stage", "quantized", *flags)
    for threads in (1, 2):
        found = run_on(converted / "model.ewm", feeds, folder, "--threads", threads, *flags)
        assert [array.tobytes() for array in found] == [array.tobytes() for array in expected]


def snr_db(found, expected):
    return 10 * np.log10(np.sum(expected**2) / np.sum((found - expected) ** 2))
