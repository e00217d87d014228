"""A report or a bug report holds no picture, weight, sample's name or absolute path unasked."""

import shutil

import numpy as np
import pytest
from harness import DEMO, DEMO_RECIPE, edgewise, execute
from test_bug_report import report


@pytest.fixture
def home(tmp_path):
    """Everything lies in a private place, and some samples draw a warning."""
    home = tmp_path / "Jane Secret"
    (home / "scans").mkdir(parents=True)
    for index in range(8):
        shutil.copy(DEMO / f"calibration/0{index % 7}.jpg", home / f"scans/patient {index}.jpg")
    (home / "scans/patient 8.png").write_text("damaged")
    (home / "scans/patient.json").write_text("stray")
    for name in ("shapes.onnx", "classes.txt"):
        shutil.copy(DEMO / name, home)
    return home


def assert_private(text, home):
    for secret in (str(home.parent), "Secret", "patient", "data:image/jpeg"):
        assert secret not in text


@pytest.mark.parametrize("is_absolute", [True, False])
def test_the_report(home, monkeypatch, is_absolute):
    monkeypatch.chdir(home)
    at = f"{home}/" if is_absolute else ""
    words = (f"{at}shapes.onnx", *DEMO_RECIPE, "--class-names", f"{at}classes.txt", "--effort=fast")
    for verb, samples in [("convert", ["scans"]), ("report", ["scans/patient 1.jpg"] * 2)]:
        answer = edgewise(verb, *words, "--calib", *(at + s for s in samples), "-o", f"{at}out/")
        assert "patient" in str(answer["diagnostics"])
        page = (home / "out/report.html").read_text()
        assert_private(page, home)
        assert "SAMPLE" in page
        assert "s objects" in page  # What it found in the images is counted.

    edgewise("convert", *words, "--calib", f"{at}scans", "--with-pictures", "-o", f"{at}out")
    page = (home / "out/report.html").read_text()
    assert ("data:image/jpeg" in page, "Secret" in page) == (True, False)


def test_the_report_of_a_failure(home):
    words = (home / "shapes.onnx", "--end-node-names", "/absent/Conv", "--calib", home / "scans")
    assert execute("convert", *words, "-o", home / "out").returncode == 2
    page = (home / "out/report.html").read_text()
    assert_private(page, home)
    assert "/absent/Conv" in page


def test_the_bug_report(home):
    (config := home / "config.yaml").write_text(
        f"model_parameters:\n  onnx_model: {home}/shapes.onnx\n  march: bayes-e\n"
        "input_parameters:\n  input_type_rt: nv12\n  input_type_train: rgb\n"
        "  input_layout_train: NCHW\n"
        "calibration_parameters:\n  cal_data_dir: '/absent/A Secret/scans'\n"
    )
    samples = ("--calib", home / "scans", "--calib", home / "scans/patient 1.jpg")
    command = ("convert", "--config", config, *DEMO_RECIPE, *samples, "--effort", "fast")
    members = report(home, "--", *command, "-o", home / "out")
    assert b"shapes.onnx" in members[f"config/{config.name}"]
    assert b"skipping a sample" in members["log.txt"]
    assert_private(str(members), home)


@pytest.mark.parametrize("flag", ["--config", "--model-script", "--anchors"])
def test_weights_in_a_configs_place_stay_out(home, flag):
    weights = np.random.default_rng(0).normal(size=100).astype(np.float32).tobytes()
    (home / "weights.pt").write_bytes(weights)
    for path in (home / "weights.pt", home / "shapes.onnx"):
        members = report(home, "--", "convert", flag, path, "-o", home / "out")
        assert not any(name.startswith(("config/", "model/")) for name in members)


@pytest.mark.parametrize(
    "words",
    [
        ("run", "/Users/Secret/absent"),
        ("run", "HOME/scans/patient who is absent.jpg", "-o", "HOME/new out"),
        ("run", "HOME/list.txt"),
        ("eval", "--images", "HOME/scans"),
        ("convert", "--config", "HOME/config.yaml"),
    ],
)
def test_paths_that_are_absent_or_have_blanks(home, words):
    (home / "list.txt").write_text("patient without an ending\n")
    (home / "config.yaml").write_text(
        f"calibration_parameters:\n  cal_data_dir: {home}/a set # x\n"
    )
    words = [word.replace("HOME", str(home)) for word in words]
    members = report(home, "--", words[0], home / "shapes.onnx", *DEMO_RECIPE, *words[1:])
    assert b"error" in members["log.txt"]
    assert_private(str(members), home)
