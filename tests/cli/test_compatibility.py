"""Files of every released format version keep opening, with the same results.

Each folder under tests/compatibility is written once, by `python test_compatibility.py FOLDER` with
the release that introduces its version, and never again. Those under bundle-N are that
release's `export`, without its script and README.
"""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from graphs import Graph
from harness import ROOT, assert_close, edgewise, input_flags, oracle, run_on, saved_outputs

FOLDERS = sorted((ROOT / "tests/compatibility").glob("[0-9]*/*"))
BUNDLES = sorted((ROOT / "tests/compatibility").glob("bundle-*/*"))
KEPT_KEYS = ("inputs", "outputs", "cut", "detector", "classifier", "class_names")


def mixed_precision(g):
    x = g.conv(g.Relu(g.conv(g.input(1, 3, 6, 6), 3, 5, 3)), 5, 8)
    x = g.LayerNormalization(g.Transpose(g.Reshape(x, [1, 8, 36]), perm=[0, 2, 1]), g.noise(8))
    q, k, v = (g.MatMul(x, g.noise(8, 8, scale=0.3)) for _ in range(3))
    return g.MatMul(g.Softmax(g.MatMul(q, g.Transpose(k, perm=[0, 2, 1]))), v)


def camera_input(g):
    return g.Relu(g.conv(g.input(1, 3, 4, 6), 3, 2, 3))


def two_classes(g):
    x = g.GlobalAveragePool(g.Relu(g.conv(g.input(1, 3, 6, 6), 3, 4, 3)))
    return g.Sigmoid(g.Flatten(g.conv(x, 4, 1)))


def float_winograd(g):
    return g.conv(g.input(1, 16, 12, 15), 16, 16, 3)


FLAGS = {
    two_classes: "--std 64 --mean 128 --antialias --target rdk-x5 --precision n0=int16",
    mixed_precision: "--precision n0=int4 n2=int16",
    camera_input: "--std 64 --mean 128 --input-type nv12 --input-range full --frame-size 64x48",
}


def write(version, build):
    g, folder = Graph(), version / build.__name__
    folder.mkdir(parents=True)
    model = g.save(folder, build(g))
    samples = input_flags(g.feeds, folder)
    if build in FLAGS:
        answer = edgewise(
            "convert", model, "--calib", *samples, *FLAGS[build].split(), "-o", folder
        )
    else:
        answer = edgewise("parse", model, "-o", folder / "model.ewa")
        edgewise("compile", folder / "model.ewa", "-o", folder / "model.ewm")
    edgewise("run", folder / "model.ewm", folder / "input_0.npy", "-o", folder)
    description = {key: answer[key] for key in KEPT_KEYS}
    (folder / "description.json").write_text(json.dumps(description) + "\n")
    model.unlink()
    (folder / "report.html").unlink(missing_ok=True)
    shutil.rmtree(folder / "bundle", ignore_errors=True)


def includes(found, saved):
    """Later versions may add keys."""
    if isinstance(saved, dict):
        return all(includes(found[key], value) for key, value in saved.items())
    if isinstance(saved, list):
        return len(found) == len(saved) and all(map(includes, found, saved))
    return found == saved


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_saved_files_open_whole(folder, tmp_path):
    feeds = {"x0": np.load(folder / "input_0.npy")}
    for name in ("model.ewa", "model.ewm"):
        assert includes(
            edgewise("inspect", folder / name),
            json.loads((folder / "description.json").read_text()),
        )
        stage = ("--stage", "compiled") * (folder.name == "float_winograd")
        assert_close(run_on(folder / name, feeds, tmp_path, *stage), saved_outputs(folder), 0)
    with zipfile.ZipFile(folder / "model.ewa") as archive:
        expected = oracle(archive.read("source/model.onnx"), feeds)
    for stage in ("source", "parsed", "optimized"):
        assert_close(run_on(folder / "model.ewa", feeds, tmp_path, "--stage", stage), expected)


def test_a_float_model_can_keep_its_plain_sums(tmp_path):
    folder = ROOT / "tests/compatibility/4/float_winograd"
    feeds = {"x0": np.load(folder / "input_0.npy")}
    edgewise("compile", folder / "model.ewa", "--no-winograd", "-o", tmp_path / "plain.ewm")
    (plain,) = run_on(tmp_path / "plain.ewm", feeds, tmp_path)
    assert_close([plain], run_on(folder / "model.ewa", feeds, tmp_path), 0)
    (tiled,) = saved_outputs(folder)
    assert 0 < np.abs(tiled - plain).max() < 1e-5 * np.abs(plain).max()


@pytest.mark.parametrize("folder", BUNDLES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_saved_bundles_run(folder, tmp_path):
    feeds = {"x0": np.load(folder / "input_0.npy")}
    found = run_on(folder / "bundle", feeds, tmp_path, "--device", "cpu")
    tolerance = 0.1 if folder.name.startswith("ethos") else 1e-4
    assert_close(found, oracle(folder / "model.onnx", feeds), tolerance)


def test_there_are_saved_files():
    assert FOLDERS
    assert BUNDLES


if __name__ == "__main__":
    for build in [*FLAGS, float_winograd]:
        if not any(folder.name == build.__name__ for folder in FOLDERS):
            write(Path(sys.argv[1]), build)
