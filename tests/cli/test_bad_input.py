"""Bad input gets one clear message and status 2, and harms no existing output."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from harness import DEMO, DEMO_RECIPE, codes, edgewise, execute, refusal

VERBS = ["convert", "inspect", "parse", "optimize", "compile", "run", "eval", "bench"]
MODEL, PICTURE, PICTURES = DEMO / "shapes.onnx", DEMO / "scene.jpg", DEMO / "calibration"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def out(demo, tmp_path):
    """A folder of earlier outputs, which must be the same after the test."""
    folder = shutil.copytree(demo, tmp_path / "out")
    yield folder
    assert contents(folder) == contents(demo)


def arguments_for(verb, out):
    return {
        "convert": ("--calib", PICTURES, "-o", out),
        "parse": ("-o", out / "model.ewa"),
        "optimize": ("--calib", PICTURES, "-o", out / "model.ewa"),
        "compile": ("-o", out / "model.ewm"),
        "run": (PICTURE, "-o", out),
        "eval": ("--images", PICTURES, "--labels", DEMO / "scene.json"),
    }.get(verb, ())


@pytest.mark.parametrize("verb", VERBS)
def test_bad_model_files(verb, demo, out, tmp_path):
    cases = [(tmp_path / "absent", "file-missing"), (DEMO, "wrong-file-kind")]
    cases += [(PICTURE, "wrong-file-kind"), (DEMO / "classes.txt", "wrong-file-kind")]
    (tmp_path / "empty").touch()
    cases.append((tmp_path / "empty", "file-empty"))
    for whole in (MODEL, demo / "model.ewa", demo / "model.ewm"):
        for size in (3, 100, whole.stat().st_size // 2, whole.stat().st_size - 1):
            path = tmp_path / f"{whole.name}.{size}"
            path.write_bytes(whole.read_bytes()[:size])
            cases.append((path, "file-damaged"))
    for path, code in cases:
        error = refusal(verb, path, *arguments_for(verb, out))
        assert error["code"] == code
        assert str(path) in error["message"]


@pytest.mark.parametrize("verb", ["convert", "parse", "optimize"])
def test_a_compiled_model_cannot_go_back(verb, demo, out):
    assert refusal(verb, demo / "model.ewm", *arguments_for(verb, out))["code"] == "stage-missing"


def test_a_float_model_has_no_quantized_stage():
    assert refusal("run", MODEL, PICTURE, "--stage", "quantized")["code"] == "stage-missing"


def test_a_newer_archive_is_refused_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.ewa", "w") as archive:
        archive.writestr("edgewise.json", json.dumps({"version": 1000}))
    assert refusal("inspect", tmp_path / "new.ewa")["code"] == "file-too-new"


def test_bad_calibration_sets(out, tmp_path):
    def code_for(path):
        return refusal("convert", MODEL, *DEMO_RECIPE, "--calib", path, "-o", out)["code"]

    folder = tmp_path / "pictures"
    assert code_for(folder) == "file-missing"
    folder.mkdir()
    assert code_for(folder) == "no-samples"
    (folder / "notes.txt").write_text("no picture")
    assert code_for(folder) == "no-samples"
    (folder / "cut.jpg").write_bytes(PICTURE.read_bytes()[:9000])
    assert code_for(folder) == "file-damaged"
    np.save(tmp_path / "set.npy", np.zeros((2, 3, 192, 192), np.float32))
    (tmp_path / "set.npy").write_bytes((tmp_path / "set.npy").read_bytes()[:-4])
    assert code_for(tmp_path / "set.npy") == "file-damaged"


def test_one_unreadable_calibration_picture_is_named_and_skipped(tmp_path):
    folder = shutil.copytree(PICTURES, tmp_path / "pictures")
    (folder / "00-broken.png").write_text("no picture")
    answer = edgewise("convert", MODEL, *DEMO_RECIPE, "--calib", folder, "-o", tmp_path / "out")
    assert answer["calibration_samples"] == 16
    assert "00-broken.png" in answer["diagnostics"][codes(answer).index("files-skipped")]["message"]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "file-empty"),
        (b"text", "wrong-file-kind"),
        (PICTURE.read_bytes()[:9000], "file-damaged"),
    ],
    ids=["empty", "text", "cut-off"],
)
def test_a_bad_picture_stops_a_run_that_names_it(demo, out, tmp_path, content, code):
    (tmp_path / "bad.jpg").write_bytes(content)
    assert (
        refusal("run", demo / "model.ewm", PICTURE, tmp_path / "bad.jpg", "-o", out)["code"] == code
    )


def test_outputs_never_replace_inputs_or_folders(out):
    for target in (out / "model.ewa", out, out / "model.ewm/below"):
        assert refusal("compile", out / "model.ewa", "-o", target)["code"] == "cannot-write"


def test_convert_writes_all_its_files_or_none(tmp_path):
    (tmp_path / "report.html").mkdir()
    (tmp_path / "model.ewa").write_text("earlier")
    assert (
        refusal("convert", MODEL, *DEMO_RECIPE, "--calib", PICTURES, "-o", tmp_path)["code"]
        == "cannot-write"
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.ewa", "report.html"]
    assert (tmp_path / "model.ewa").read_text() == "earlier"


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("frobnicate",),
        ("convert", MODEL),
        ("inspect", MODEL, "--unknown"),
        ("inspect", MODEL, "--target", "gpu"),
        ("inspect", MODEL, "--tensor-shapes", "picture=[1,3,H,W]"),
        ("bench", MODEL, "--threads", "0"),
        ("run", MODEL, PICTURE, "--score-threshold", "25"),
        ("run", MODEL, PICTURE, "--stage", "final"),
    ],
)
def test_bad_usage(arguments):
    assert refusal(*arguments)["code"] == "usage"


def test_an_unknown_instruction_set(demo):
    assert "portable" in refusal("bench", demo / "model.ewm", EDGEWISE_ISA="mmx")["help"]


def test_without_json_an_error_is_plain_text_on_standard_error():
    process = execute("inspect", "absent.onnx")
    assert (process.returncode, process.stdout) == (2, "")
    assert (
        process.stderr
        == "error[file-missing]: `absent.onnx` does not exist\n  help: check the path\n"
    )


@pytest.mark.parametrize("verb", VERBS)
def test_help_has_an_example(verb):
    process = execute(verb, "--help")
    assert process.returncode == 0
    assert f"Example:\n  edgewise {verb} " in process.stdout
    assert "--json" in process.stdout
