"""Files of every released format version keep opening, with the same results.

Each folder under tests/compatibility is written once, by `python test_compatibility.py FOLDER` with
the release that introduces its version, and never again.
"""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from detectors import exp_head, prior_head
from graphs import Graph
from harness import ROOT, assert_close, edgewise, input_flags, oracle, run_on, saved_outputs

FOLDERS = sorted((ROOT / "tests/compatibility").glob("*/*"))
KEPT_KEYS = ("inputs", "outputs", "cut", "detector", "classifier", "class_names")


def every_operator(g):
    x = g.LeakyRelu(g.conv(g.input(1, 3, 8, 8), 3, 4, 3, 2))
    x = g.ConvTranspose(x, g.noise(4, 4, 2, 2, scale=0.5), strides=[2, 2])
    x = g.AveragePool(g.Pad(x, [0, 0, 1, 0] * 2, mode="edge"), kernel_shape=[3, 3], ceil_mode=1)
    x = g.conv(g.Resize(g.Gather(x, [3, 0], axis=1), "", "", [1, 2, 4, 4], mode="linear"), 2, 3)
    mean = g.Expand(g.ReduceMean(x, axes=[3]), [1, 3, 4, 4])
    x = g.Where(g.Less(x, 1e6), g.MatMul(x, mean), g.Cast(g.Less(mean, x), to=1))
    return g.Softmax(g.Gemm(g.Flatten(x), g.noise(48, 5, scale=0.05)))


def with_nms(g):
    box, objectness, classes = g.Split(exp_head(g), [4, 1, 3], axis=2, outputs=3)
    scores = g.Transpose(g.Mul(classes, objectness), perm=[0, 2, 1])
    kept = g.NonMaxSuppression(box, scores, [9], [0.5], [0.3], center_point_box=1)
    return g.Gather(g.Squeeze(box, [0]), g.Gather(kept, 2, axis=1)), g.GatherND(scores, kept)


def views_and_host_operators(g):
    x = g.SpaceToDepth(g.Sub(g.Reshape(g.input(1, 2, 3, 8, 8), [2, 3, 8, 8]), 0.5), blocksize=2)
    x = g.Reshape(g.LayerNormalization(g.conv(x, 12, 2), g.noise(4)), [1, 4, 4, 4])
    x = g.GridSample(x, g.Tanh(g.Transpose(g.conv(x, 4, 2), perm=[0, 2, 3, 1])))
    x = g.GRU(
        g.Reshape(x, [4, 1, 16]), g.noise(1, 9, 16, scale=0.2), g.noise(1, 9, 3), hidden_size=3
    )
    return g.TopK(g.CumSum(g.Flatten(x, axis=0), 1), [5], outputs=2)[0]


def write(version):
    for network in (prior_head, with_nms, views_and_host_operators):
        g, folder = Graph(), version / network.__name__
        folder.mkdir(parents=True)
        outputs = network(g)
        model = g.save(folder, *([outputs] if isinstance(outputs, str) else outputs))
        answer = edgewise("convert", model, "--calib", *input_flags(g.feeds, folder), "-o", folder)
        edgewise("run", folder / "model.ewa", folder / "input_0.npy", "-o", folder)
        (folder / "description.json").write_text(
            json.dumps({key: answer[key] for key in KEPT_KEYS}) + "\n"
        )
        model.unlink()
        (folder / "report.html").unlink()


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
        assert_close(run_on(folder / name, feeds, tmp_path), saved_outputs(folder), 0)
    with zipfile.ZipFile(folder / "model.ewa") as archive:
        expected = oracle(archive.read("source/model.onnx"), feeds)
    for stage in ("source", "parsed", "optimized"):
        assert_close(run_on(folder / "model.ewa", feeds, tmp_path, "--stage", stage), expected)


def test_there_are_saved_files():
    assert FOLDERS


if __name__ == "__main__":
    write(Path(sys.argv[1]))
