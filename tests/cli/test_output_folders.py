"""An output folder describes one model and one run, and the user's files outlive any command."""

import json
import os
import shutil
import subprocess
import zlib

import numpy as np
import pytest
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, PROGRAM, codes, diagnostic, edgewise, refusal
from test_faults import contents, with_read_only

PICTURES = sorted((DEMO / "calibration").iterdir())
FAST = ("--std", 255, "--effort", "fast", "--calib", *PICTURES[:8])


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def small(folder, outputs=1, seed=0):
    folder.mkdir(exist_ok=True)
    g = Graph(seed=seed)
    x = g.Relu(g.conv(g.input(1, 3, 16, 16), 3, 4, 3))
    return g.save(folder, *(g.conv(x, 4, 2) for _ in range(outputs)))


def test_a_conversion_leaves_nothing_of_the_one_before(tmp_path):
    first, second, out = small(tmp_path / "a"), small(tmp_path / "b", seed=1), tmp_path / "out"
    edgewise("convert", first, *FAST, "--target", "rdk-x5", "-o", out)
    edgewise("run", out / "model.ewm", *PICTURES[:2], "-o", out)
    (out / "notes.txt").write_text("mine")
    assert "file-kept" not in codes(edgewise("convert", second, *FAST, "-o", out))
    assert names_in(out) == ["model.ewa", "model.ewm", "notes.txt", "report.html"]


def test_a_run_leaves_nothing_of_the_one_before_but_keeps_the_conversion(demo, tmp_path):
    out = shutil.copytree(demo, tmp_path / "out")
    edgewise("run", out / "model.ewm", *PICTURES[:3], "-o", out, "--dump-layers", out)
    edgewise("run", out / "model.ewm", PICTURES[5], "-o", out / "other")
    (out / "01.annotated.png").rename(out / "favourite.png")
    edgewise("run", out / "model.ewm", DEMO / "scene.jpg", "-o", out)
    assert sorted(contents(out)) == sorted(
        [
            *contents(demo),
            *("favourite.png", "output_0.npy", "scene.annotated.png"),
            *("other/05.annotated.png", "other/output_0.npy"),
        ]
    )
    assert not (out / "00").exists()


def test_fewer_outputs_and_fewer_inputs_leave_no_stale_arrays(tmp_path):
    out, inputs = tmp_path / "out", tmp_path / "inputs"
    for count in (3, 1):
        model = small(tmp_path / "model", count)
        edgewise("run", model, PICTURES[0], "--std", 255, "-o", out)
        edgewise("preprocess", model, *PICTURES[:count], "--std", 255, "-o", inputs)
    assert (names_in(out), names_in(inputs)) == (["output_0.npy"], ["00.npy"])


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (("convert", *FAST, "-o", "."), "report.html"),
        (("convert", *FAST, "-o", "."), "model.ewm"),
        (("report", "-o", "page.html"), "page.html"),
        (("parse", "-o", "best.pt"), "best.pt"),
        (("export", "--format", "onnx", "-o", "other.onnx"), "other.onnx"),
        (("run", PICTURES[0], "--std", 255, "-o", "."), "output_0.npy"),
        (("preprocess", PICTURES[0], "--std", 255, "-o", "."), "00.npy"),
    ],
)
def test_a_users_file_is_kept_and_ours_is_replaced(tmp_path, monkeypatch, words, name):
    command = (words[0], small(tmp_path), *words[1:])
    (out := tmp_path / "out").mkdir()
    monkeypatch.chdir(out)
    (out / name).write_text("mine")
    assert f"{name}.edited" in diagnostic(edgewise(*command), "file-kept")["message"]
    assert "file-kept" not in codes(edgewise(*command))
    with (out / name).open("a") as file:
        file.write("and my addition")
    edgewise(*command)
    assert (out / f"{name}.edited").read_text() == "mine"
    assert (out / f"{name}.edited2").read_bytes().endswith(b"and my addition")


def test_a_copied_conversion_is_known_by_its_content(tmp_path):
    model = small(tmp_path)
    edgewise("convert", model, *FAST, "--target", "rdk-x5", "-o", tmp_path / "first")
    out = shutil.copytree(tmp_path / "first", tmp_path / "out", copy_function=shutil.copyfile)
    assert "file-kept" not in codes(edgewise("convert", model, *FAST, "-o", out))
    assert names_in(out) == ["model.ewa", "model.ewm", "report.html"]


@pytest.mark.parametrize("has_all_checksums", [True, False])
def test_a_replaced_calibration_file_is_kept_outside_the_set(tmp_path, has_all_checksums):
    export = ("export", small(tmp_path), *FAST, "--target", "rdk-x5", "-o", tmp_path / "made")
    edgewise(*export)
    bundle = shutil.copytree(export[-1], tmp_path / "bundle", copy_function=shutil.copyfile)
    manifest = json.loads((bundle / "manifest.json").read_text())
    assert manifest["checksums"] == {
        name: zlib.crc32((bundle / name).read_bytes()) for name in manifest["files"]
    }
    own = next(name for name in manifest["files"] if name.startswith("calibration/"))
    if not has_all_checksums:
        del manifest["checksums"][own]
        (bundle / "manifest.json").write_text(json.dumps(manifest))
        os.utime(bundle / "manifest.json", (1e9, 1e9))
    (bundle / own).write_text("mine")
    edgewise(*export[:-1], bundle)
    kept = own.replace("calibration", "calibration.edited")
    assert contents(bundle) == contents(export[-1]) | {kept: b"mine"}


@pytest.mark.parametrize(
    ("target", "made"), [("hailo8", "build/npu_0.hef"), ("rk3588", "compiled/npu_0.rknn")]
)
def test_a_compiled_file_goes_with_its_bundle(tmp_path, target, made):
    flags = (*FAST, "--target", target, "-o", bundle := tmp_path / "bundle")
    edgewise("export", small(tmp_path), *flags)
    (bundle / made).parent.mkdir()
    for path in (
        bundle / made,
        notes := (bundle / made).with_name("notes.txt"),
        bundle / f"{made}.bak",
    ):
        path.write_text("text")
    edgewise("export", small(tmp_path), *flags)
    assert (bundle / made).exists()
    edgewise("export", small(tmp_path, seed=1), *flags)
    assert ((bundle / made).exists(), notes.exists()) == (False, True)
    assert [path.name for path in bundle.glob("*.edited/*")] == [f"{(bundle / made).name}.bak"]


def test_what_a_killed_command_leaves_is_hidden_and_then_cleared(tmp_path):
    (tmp_path / "many.txt").write_text(f"{PICTURES[0]}\n" * 5000)
    export = ["export", small(tmp_path), "--std", "255", "-o", bundle := tmp_path / "bundle"]
    export += ["--target", "rdk-x5", "--calib"]
    process = subprocess.Popen([PROGRAM, *export, tmp_path / "many.txt"], stderr=subprocess.DEVNULL)
    while not any(bundle.glob("*/9.part")):
        assert process.poll() is None
    process.kill()
    process.wait()
    assert [name[0] for name in names_in(bundle)] == ["."]
    edgewise(*export, *PICTURES[:2])
    listed = json.loads((bundle / "manifest.json").read_text())["files"]
    assert sorted(contents(bundle)) == sorted([*listed, "manifest.json"])


def test_our_outputs_are_no_samples(demo, tmp_path):
    pictures = shutil.copytree(DEMO / "calibration", tmp_path / "pictures")
    edgewise("run", demo / "model.ewm", pictures, "-o", pictures / "result")
    edgewise("preprocess", demo / "model.ewm", pictures, "-o", pictures / "inputs")
    answer = edgewise("run", demo / "model.ewm", pictures)
    assert (len(answer["results"]), codes(answer)) == (len(PICTURES), ["files-skipped"])

    inputs = pictures / "inputs"
    edgewise("run", demo / "model.ewm", inputs, "-o", inputs / "result")
    shutil.copyfile(inputs / "00.npy", inputs / "mine.npy")
    assert len(edgewise("run", demo / "model.ewm", inputs)["results"]) == len(PICTURES) + 1


def test_one_models_outputs_can_feed_the_next(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Neg(g.input(1, 4)))
    np.save(tmp_path / "x.npy", g.noise(3, 4))
    edgewise("run", model, tmp_path / "x.npy", "-o", tmp_path / "out")
    assert len(edgewise("run", model, tmp_path / "out")["results"]) == 3


@pytest.mark.parametrize("verb", ["convert", "export", "optimize", "run", "preprocess"])
def test_a_read_only_folder_is_found_before_the_work(tmp_path, verb):
    (out := tmp_path / "out").mkdir()
    samples = [DEMO / "calibration"]
    if verb not in ("run", "preprocess"):
        samples = ["--target", "rdk-x5", "--calib", *samples]
    command = [PROGRAM, verb, DEMO / "shapes.onnx", *DEMO_RECIPE, *samples, "-o", out / "below"]
    process = with_read_only(out, command)
    assert (process.returncode, process.stdout) == (2, "")
    assert "error[cannot-write]" in process.stderr
    assert "/16" not in process.stderr


def test_an_archive_keeps_its_target_placement_and_precisions(tmp_path):
    model, archive = small(tmp_path), tmp_path / "q.ewa"
    choices = ("--target", "bayes-e", "--precision", "n0=int16", "--run-on-cpu", "n2")
    edgewise("optimize", model, *FAST, *choices, "-o", archive)
    edgewise("export", model, *FAST, *choices, "-o", tmp_path / "direct")
    edgewise("export", archive, *FAST, "-o", tmp_path / "later")
    assert contents(tmp_path / "later") == contents(tmp_path / "direct")
    assert "int16" in (tmp_path / "later/npu_0.yaml").read_text()
    assert edgewise("check", archive)["targets"][0]["target"] == "rdk-x5"

    edgewise("optimize", archive, *FAST, "-o", tmp_path / "again.ewa")
    assert (tmp_path / "again.ewa").read_bytes() == archive.read_bytes()
    answer = edgewise("convert", archive, *FAST, "--target", "cpu", "-o", tmp_path / "cpu")
    assert (answer["int8_mac_share"], "scales-dropped" in codes(answer)) == (1, True)

    edgewise("export", archive, *FAST, "--no-rewrite", "-o", tmp_path / "as is")
    assert "host_0.onnx" in names_in(tmp_path / "as is")

    assert codes(edgewise("run", archive, PICTURES[0], "--target", "rdk-x5")) == []
    assert refusal("run", archive, PICTURES[0], "--target", "hailo8")["code"] == "usage"


def test_what_cannot_be_cleared_away_is_named(tmp_path):
    model, out = small(tmp_path), tmp_path / "out"
    edgewise("preprocess", model, *PICTURES[:3], "--std", 255, "-o", tmp_path / "first")
    shutil.copytree(tmp_path / "first", out, copy_function=shutil.copyfile)
    answer = edgewise("preprocess", model, PICTURES[5], "--std", 255, "-o", out)
    assert "3 similar ones" in diagnostic(answer, "file-kept")["message"]

    (tmp_path / "x.alls").write_text("model_optimization_flavor(optimization_level=0)")
    script = ("--target", "hailo8", "--model-script", tmp_path / "x.alls")
    edgewise("export", model, *FAST, *script, "-o", out := tmp_path / "converted")
    edgewise("convert", model, *FAST, *script, "-o", out)
    assert names_in(out) == ["bundle", "model.ewa", "model.ewm", "report.html"]
    said = codes(edgewise("export", out / "model.ewa", *FAST, "-o", out / "bundle"))
    assert ("config-unused" in said, "file-kept" in said) == (True, False)
    assert "file-kept" in codes(edgewise("export", model, *FAST, *script, "-o", out / "bundle"))
