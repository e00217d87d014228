"""The runtime as built for aarch64, under qemu-user."""

import re
import subprocess

import numpy as np
import pytest
from harness import DEMO, DEMO_RECIPE, ROOT, edgewise, run_on

PROGRAMS = ROOT / "build/aarch64/bin"
KERNELS = {"cortex-a76": "neon-dotprod", "cortex-a53": "neon"}
SHARDS = 8

each_cpu = pytest.mark.parametrize("cpu", KERNELS)


def on_arm(cpu, program, *arguments):
    command = ["qemu-aarch64", "-cpu", cpu, PROGRAMS / program, *arguments]
    process = subprocess.run(command, capture_output=True)
    assert process.returncode == 0, (process.stdout + process.stderr).decode(errors="replace")
    return process.stdout


def assert_same_bytes_as_here(cpu, model, folder):
    (port,) = edgewise("inspect", model)["inputs"]
    feeds = {port["name"]: np.random.default_rng(0).random(port["shape"], np.float32)}
    here = run_on(model, feeds, folder)
    kernels, _, there = on_arm(cpu, "run_model", model, folder / "input_0.npy").partition(b"\n")
    assert kernels.decode() == KERNELS[cpu]
    assert there == b"".join(output.tobytes() for output in here)


def test_a_trained_detector_with_attention_gives_the_same_bytes(corpus, tmp_path):
    flags = ("--calib", corpus / "coco/calibration", "--effort", "fast", *DEMO_RECIPE)
    edgewise("convert", corpus / "onnx/yolo11n.onnx", *flags, "-o", tmp_path)
    for cpu in KERNELS:
        assert_same_bytes_as_here(cpu, tmp_path / "model.ewm", tmp_path)


@each_cpu
@pytest.mark.parametrize("shard", range(SHARDS))
def test_the_unit_tests_pass(cpu, shard, monkeypatch):
    """In shards, so that no worker is left with all of them."""
    monkeypatch.setenv("GTEST_TOTAL_SHARDS", str(SHARDS))
    monkeypatch.setenv("GTEST_SHARD_INDEX", str(shard))
    monkeypatch.setenv("EDGEWISE_ISA", KERNELS[cpu])  # The other sets are tested elsewhere.
    assert re.search(rb"\[  PASSED  \] [1-9]", on_arm(cpu, "unit_tests"))


@each_cpu
def test_a_quantized_model_gives_the_same_bytes(cpu, demo, tmp_path):
    assert_same_bytes_as_here(cpu, demo / "model.ewm", tmp_path)


@each_cpu
def test_a_float_model_gives_the_same_bytes(cpu, tmp_path):
    edgewise("parse", DEMO / "shapes.onnx", *DEMO_RECIPE, "-o", tmp_path / "model.ewa")
    edgewise("compile", tmp_path / "model.ewa", "-o", tmp_path / "model.ewm")
    assert_same_bytes_as_here(cpu, tmp_path / "model.ewm", tmp_path)
