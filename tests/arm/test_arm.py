"""The runtime as built for aarch64, under qemu-user."""

import re
import subprocess

import numpy as np
import pytest
from harness import DEMO, DEMO_RECIPE, ROOT, edgewise, run_on
from native import call
from stand_ins import (
    FAMILIES,
    TRAINED,
    assert_same_results,
    board,
    built_for_images,
    crowded_image,
    tolerances,
)
from videos import ffmpeg, lines_in, run_lines, scene_video

PROGRAMS = ROOT / "build/aarch64/bin"
KERNELS = {"cortex-a76": "neon-dotprod", "cortex-a53": "neon"}
SHARDS = 8

each_cpu = pytest.mark.parametrize("cpu", KERNELS)


def on_arm(cpu, program, *arguments, **variables):
    settings = [word for pair in variables.items() for word in ("-E", "=".join(pair))]
    emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu, *settings]
    command = [*emulator, PROGRAMS / program, *arguments]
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


@pytest.mark.parametrize("shard", range(2))
@pytest.mark.parametrize(
    ("cpu", "kernels"), [("cortex-a76", "neon-dotprod-in-order"), ("max", "neon-i8mm")]
)
def test_the_products_of_their_own_that_some_cores_have(cpu, kernels, shard, monkeypatch):
    monkeypatch.setenv("GTEST_TOTAL_SHARDS", "2")
    monkeypatch.setenv("GTEST_SHARD_INDEX", str(shard))
    monkeypatch.setenv("EDGEWISE_ISA", kernels)
    chosen = "--gtest_filter=Kernels.*Convolution*/int8:Kernels.MatMul*/int8"
    assert re.search(rb"\[  PASSED  \] [1-9]", on_arm(cpu, "unit_tests", chosen))


@each_cpu
def test_a_quantized_model_gives_the_same_bytes(cpu, demo, tmp_path):
    assert_same_bytes_as_here(cpu, demo / "model.ewm", tmp_path)


@each_cpu
def test_a_float_model_gives_the_same_bytes(cpu, tmp_path):
    edgewise("parse", DEMO / "shapes.onnx", *DEMO_RECIPE, "-o", tmp_path / "model.ewa")
    edgewise("compile", tmp_path / "model.ewa", "-o", tmp_path / "model.ewm")
    assert_same_bytes_as_here(cpu, tmp_path / "model.ewm", tmp_path)


def test_the_library_is_small_and_needs_only_the_standard_one(tmp_path):
    library = PROGRAMS.parent / "lib/libedgewise_rt.so"
    call("aarch64-linux-gnu-strip", library, "-o", tmp_path / "stripped")
    assert (tmp_path / "stripped").stat().st_size < 2_000_000
    for file in (library, PROGRAMS / "edgewise-rt"):
        needed = re.findall(r"NEEDED +(lib\S+?)\.so", call("aarch64-linux-gnu-objdump", "-p", file))
        assert set(needed) <= {"libc", "libgcc_s", "libm", "libstdc++"}


@pytest.mark.parametrize("target", FAMILIES)
def test_each_driver_gives_the_same_results_as_here(target, tmp_path):
    images = [DEMO / "scene.jpg"]
    bundle = built_for_images(DEMO / "shapes.onnx", target, tmp_path / "b", images, *DEMO_RECIPE)
    video, there = scene_video(tmp_path / "a.mp4", 4), board(tmp_path, target, "aarch64")
    found = lines_in(
        on_arm("cortex-a76", "edgewise-rt", "run", bundle, video, "--track", "--jsonl", **there)
    )
    expected, _ = run_lines(bundle, video, "--track", **board(tmp_path, target))
    for ours, theirs in zip(found, expected, strict=True):
        assert_same_results(ours, theirs, score=0.01, iou=0.99)
    assert b"agrees" in on_arm("cortex-a53", "edgewise-rt", "verify", bundle, **there)


@pytest.mark.slow
@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("name", TRAINED)
def test_trained_models_give_the_cpus_results_through_each_driver(corpus, tmp_path, target, name):
    image, model = crowded_image(corpus), corpus / f"onnx/{name}.onnx"
    bundle = built_for_images(model, target, tmp_path / "b", [image], *TRAINED[name])
    ffmpeg("-i", image, "-c:v", "png", frame := tmp_path / "a.mkv")
    there = board(tmp_path, target, "aarch64")
    (found,) = lines_in(
        on_arm(
            "cortex-a76", "edgewise-rt", "run", bundle, frame, "--jsonl", "--device", "npu", **there
        )
    )
    ((expected,), _) = run_lines(bundle, frame, "--device", "cpu")
    assert_same_results(found, expected, **tolerances(target))
