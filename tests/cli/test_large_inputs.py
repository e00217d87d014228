"""What is larger than memory is read in parts, and gives what its parts give."""

import subprocess

import numpy as np
import pytest
from damage import under_cap
from graphs import Graph
from harness import DEMO, PROGRAM, edgewise, oracle

CAP = 1 << 30


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    ("count", "dtype", "order"), [(3, "f4", "C"), (40, ">f8", "C"), (40, "f2", "F")]
)
def test_each_sample_of_a_stack(tmp_path, save, count, dtype, order):
    g = Graph()
    model = g.save(tmp_path, g.ReduceMax(g.input(1, 2, 120, 120), axes=[2]))
    stack = np.asarray(g.noise(count, 2, 120, 120), dtype, order)
    save(tmp_path / "x", stack)
    edgewise("run", model, *tmp_path.glob("x.np?"), "-o", tmp_path / "out")
    found = np.load(tmp_path / f"out/x-{count - 1}/output_0.npy")
    np.testing.assert_array_equal(found, oracle(model, {"x0": stack[-1:].astype("f4")})[0])


def test_a_stack_and_a_recording_need_not_fit_into_memory(tmp_path):
    g = Graph()
    model = g.save(
        tmp_path, g.MaxPool(g.input(1, 3, 512, 512), kernel_shape=[1, 1], strides=[64] * 2)
    )
    count = 400
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (count, 3, 512, 512))
    with (tmp_path / "x.nv12").open("wb") as file:
        file.truncate(count * 1920 * 1080 * 3 // 2)
    frames = ["--std", "255", "--input-type", "nv12", "--frame-size", "1920x1080"]
    for words in ([tmp_path / "x.npy"], [tmp_path / "x.nv12", *frames]):
        assert words[0].stat().st_size > CAP
        process = under_cap([PROGRAM, "run", model, *words, "--threads", "1"], CAP)
        assert f"[{count - 1}]" in process.stdout, process.stderr


def test_an_archive_runs_in_the_runtime_with_the_emulators_bits(demo):
    run = ("run", demo / "model.ewa", DEMO / "scene.jpg")
    assert edgewise(*run)["results"] == edgewise(*run, "--stage", "quantized")["results"]
    piped = subprocess.run(
        [PROGRAM, "run", "/dev/stdin", run[2]], input=run[1].read_bytes(), capture_output=True
    )
    assert b"detections" in piped.stdout


def test_analyze_measures_the_worst_of_many_layers_and_estimates_the_rest(tmp_path):
    g = Graph()
    x = g.input(1, 8, 8, 8)
    for index in range(60):
        x = g.Add(x, g.Mul(g.Tanh(g.conv(x, 8, 8, 3)), 0.1 if index % 7 else 1.0))
    np.save(tmp_path / "x.npy", g.noise(8, 8, 8, 8))
    calib = ("--calib", tmp_path / "x.npy")
    edgewise("optimize", g.save(tmp_path, x), *calib, "--effort", "fast", "-o", tmp_path / "q.ewa")
    some, every = (
        edgewise("analyze", tmp_path / "q.ewa", *calib, "--top", top)["layers"] for top in (12, 999)
    )

    def harms(layers):
        return {
            (layer["node"], part): layer[part]
            for layer in layers
            for part in ("weights", "activations")
            if layer[part]
        }

    assert not any(harm["estimated"] for harm in harms(every).values())
    assert any(harm["estimated"] for harm in harms(some).values())
    for key, harm in harms(some).items():
        exact = harms(every)[key]
        assert harm["alone"] == exact["alone"]
        assert harm["estimated"] or harm == exact
    assert [layer["node"] for layer in some[:5]] == [layer["node"] for layer in every[:5]]
