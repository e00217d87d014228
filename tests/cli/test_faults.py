"""Damaged files, signals, a full disk and a lack of memory."""

import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from damage import damaged, under_cap
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, PROGRAM, edgewise, refusal

CONVERT = [PROGRAM, "convert", DEMO / "shapes.onnx", "--calib", DEMO / "calibration", *DEMO_RECIPE]
CONVERT += ["--effort", "fast", "--target", "rdk-x5", "-o"]


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def out(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "out")


@pytest.mark.parametrize("kind", ["onnx", "tflite", "ewa", "ewm"])
def test_a_damaged_file_is_answered_and_a_cut_off_one_of_ours_refused(demo, tmp_path, kind):
    path = DEMO / "shapes.onnx" if kind == "onnx" else demo / f"model.{kind}"
    if kind == "tflite":
        edgewise("export", demo / "model.ewa", "--format", kind, "-o", path := tmp_path / "whole")
    for how, content in damaged(path.read_bytes(), 40):
        (tmp_path / "m").write_bytes(content)
        process = under_cap(
            [
                PROGRAM,
                "run",
                tmp_path / "m",
                DEMO / "scene.jpg",
                *DEMO_RECIPE,
                "--stage",
                "compiled",
            ]
        )
        assert process.returncode in ((2,) if how == "cut" and kind.startswith("ew") else (0, 2))
        assert "internal-error" not in process.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("moment", ["working", "writing"])
def test_a_signal_leaves_earlier_outputs_whole(demo, out, number, moment):
    process = subprocess.Popen([*CONVERT, out], stderr=subprocess.PIPE)
    process.stderr.readline()
    while moment == "writing" and not any(out.rglob("*.part")):
        assert process.poll() is None
    process.send_signal(number)
    process.communicate()
    assert process.returncode == -number
    left = contents(out)
    if number == signal.SIGKILL:
        left = {name: own for name, own in left.items() if not name.endswith(".part")}
    assert left == contents(demo)


@pytest.mark.parametrize("most", [1, 100_000, 500_000])
def test_a_full_disk_leaves_earlier_outputs_whole(demo, out, most):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    process = subprocess.run([*CONVERT, out], capture_output=True, text=True, preexec_fn=fill)
    assert (process.returncode, "error[cannot-write]" in process.stderr) == (2, True)
    assert contents(out) == contents(demo)
    assert not (out / "bundle").exists()


def with_read_only(folder, command):
    # Root would otherwise write there all the same.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    folder.chmod(0o555)
    process = subprocess.run([*plain, *command], capture_output=True, text=True)
    folder.chmod(0o755)
    return process


def test_samples_are_written_where_their_preview_cannot_be(demo, tmp_path):
    (tmp_path / "out").mkdir()
    command = [
        PROGRAM,
        "preprocess",
        demo / "model.ewa",
        DEMO / "scene.jpg",
        "-o",
        tmp_path / "out",
    ]
    process = with_read_only(tmp_path, command)
    assert (process.returncode, "no preview" in process.stderr) == (0, True)
    assert (tmp_path / "out/scene.npy").exists()


def test_a_read_only_folder_is_named(demo, out):
    process = with_read_only(out, [*CONVERT, out])
    assert (process.returncode, "permission denied" in process.stderr) == (2, True)
    assert contents(out) == contents(demo)


@pytest.mark.parametrize("flags", [("--threads", "1"), ("--threads", "1000")])
def test_a_lack_of_memory_is_a_message(tmp_path, flags):
    g = Graph()
    model = g.save(tmp_path, g.Neg(g.Expand(g.input(1, 1), [30_000, 30_000])))
    np.save(tmp_path / "x.npy", g.feeds["x0"])
    process = under_cap([PROGRAM, "run", model, tmp_path / "x.npy", *flags], 1 << 30)
    assert (process.returncode, "error[out-of-memory]" in process.stderr) == (2, True)


def test_a_closed_pipe_leaves_no_file(demo, out):
    process = subprocess.Popen([*CONVERT, out], stderr=subprocess.PIPE)
    process.stderr.close()
    assert process.wait() == -signal.SIGPIPE
    assert contents(out) == contents(demo)


def test_no_sample_is_replaced_and_a_replaced_output_keeps_its_mode(tmp_path):
    picture = shutil.copy(DEMO / "scene.jpg", tmp_path)
    model = (DEMO / "shapes.onnx", *DEMO_RECIPE)
    assert (
        refusal("parse", *model, "--compare", "--input", picture, "-o", picture)["code"]
        == "cannot-write"
    )
    assert refusal("report", *model, "--images", tmp_path, "-o", picture)["code"] == "cannot-write"
    (private := tmp_path / "m.ewa").touch(0o600)
    edgewise("parse", *model, "-o", private)
    assert private.stat().st_mode & 0o777 == 0o600


def test_a_pipe_among_samples_is_passed_over_and_nan_is_named(demo, tmp_path):
    os.mkfifo(tmp_path / "never.npy")
    shape = edgewise("inspect", demo / "model.ewm")["inputs"][0]["shape"]
    np.save(tmp_path / "x.npy", np.full(shape, np.nan, np.float32))
    assert refusal("run", demo / "model.ewm", tmp_path)["code"] == "not-finite"
