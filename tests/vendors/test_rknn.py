"""Rockchip's toolkit builds our bundles, and places nodes as `check` says."""

import json
import subprocess
from collections import Counter

import builds
import numpy as np
import onnx
import pytest
import rknn_placement
from habits import HABITS, model_with
from harness import execute, oracle, snr_db
from test_rockchip import follow, mixed_inputs, two_segments
from tools import environment

CHIPS = ["rk3562", "rk3566", "rk3576", "rk3588", "rv1106"]
SHORT_ON_UNSEEN = {
    "rk3566": "95%: `check` sends the reshapes beside a host's transpose there too",
    "rv1106": "the toolkit overflows a register on one whole file, which `check` does not foresee",
}


def simulated(bundle, samples, *flags):
    """The model's outputs, with each NPU segment built by the bundle's script and simulated."""

    def on_chip(segment, batches):
        stem = segment["file"].removesuffix(".onnx")
        folders = [bundle.parent / f"{stem}_sample_{index}" for index in range(len(batches))]
        for folder, arrays in zip(folders, batches, strict=True):
            folder.mkdir()
            for index, array in enumerate(arrays):
                np.save(folder / f"input_{index}.npy", array)
        command = [environment("rknn") / "bin/python", bundle / "compile.py", "--segment", stem]
        subprocess.run([*command, *flags, "--simulate", *folders], check=True)
        assert (bundle / f"compiled/{stem}.rknn").read_bytes().startswith(b"RKNN")
        count = len(segment["outputs"])
        return [[np.load(folder / f"output_{i}.npy") for i in range(count)] for folder in folders]

    return follow(bundle, samples, on_chip)


@pytest.mark.slow
@pytest.mark.parametrize("name", builds.STOCK_MODELS)
def test_a_stock_model_keeps_its_accuracy_and_speed(corpus, tmp_path, name):
    environment("rknn")
    routes = ["normal", "kl_divergence"]
    builds.assert_accurate_and_fast(corpus, tmp_path, name, "rk3588", 1, routes, ["mmse"])


@pytest.mark.parametrize(
    "target",
    ["rk3588", *(pytest.param(name, marks=pytest.mark.slow) for name in CHIPS if name != "rk3588")],
)
def test_the_demo_finds_its_shapes(tmp_path, target):
    environment("rknn")
    builds.assert_the_demo_finds_its_shapes(tmp_path, target)


def test_a_wrong_range_is_caught(tmp_path):
    environment("rknn")
    builds.assert_a_wrong_range_is_caught(tmp_path, "rk3588")


@pytest.mark.parametrize("habit", HABITS)
def test_the_simulator_gives_what_is_estimated(tmp_path, habit):
    environment("rknn")
    model, *flags = model_with(habit, tmp_path)
    builds.assert_as_estimated(model, tmp_path, "rk3588", *flags)


def test_a_rule_that_crashes_the_toolkit_is_left_out(tmp_path):
    def constant_queries(g, x):
        maps = g.Reshape(g.conv(x, 8, 64, 3, 2), [1, 2, 32, 64])
        weights = g.Softmax(g.MatMul(g.noise(1, 2, 16, 32, scale=0.1), maps), axis=-1)
        values = g.Transpose(g.Reshape(g.conv(x, 8, 64, 3, 2), [1, 2, 32, 64]), perm=[0, 1, 3, 2])
        return g.conv(g.MatMul(weights, values), 2, 8)

    environment("rknn")
    model, *flags = model_with(constant_queries, tmp_path)
    builds.assert_as_estimated(model, tmp_path, "rk3588", *flags)
    assert "disable_rules" in (tmp_path / "bundle/compiled/build.log").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["onnx/fastestdet.onnx", "tflite/blazeface_short.tflite"])
def test_float16_layers_give_what_is_estimated(corpus, tmp_path, name):
    environment("rknn")
    flags = (
        "--calib",
        corpus / "coco/calibration",
        "--color",
        "rgb",
        "--mean",
        127.5,
        "--std",
        127.5,
    )
    builds.assert_as_estimated(corpus / name, tmp_path, "rk3588", *flags)


@pytest.mark.parametrize(
    ("make", "flags"),
    [(mixed_inputs, ()), (mixed_inputs, ("--float16",)), (two_segments, ("--platform", "rk3568"))],
)
def test_any_inputs_and_segments(tmp_path, make, flags):
    environment("rknn")
    model, bundle, sample = make(tmp_path / "a folder")
    (found,) = simulated(bundle, [sample], *flags)
    for ours, theirs in zip(found, oracle(model, sample[0]), strict=True):
        assert snr_db(ours, theirs) > (50 if "--float16" in flags else 20)


def agreement(files, target):
    """Counts nodes by whether the toolkit puts them on the NPU, and whether `check` says so."""
    counts, misses = Counter(), {}
    for path, is_probe in files:
        off = rknn_placement.off_the_npu(path, target)
        flags = ("--target", target, "--no-cut", "--no-rewrite", "--keep-outputs", "--json")
        (verdict,) = json.loads(execute("check", path, *flags).stdout)["targets"]
        predicted = {entry["node"]: entry["device"] == "npu" for entry in verdict["placements"]}
        if off is None and not is_probe:  # The log does not say which node is at fault.
            print(f"{target}: the toolkit fails on {path.stem}")
        elif is_probe:
            opset_fits = all(entry["rule"] != "opset" for entry in verdict["violations"])
            outcome = off == set(), all(predicted.values()) and opset_fits
            counts["probes", *outcome] += 1
            if outcome[0] != outcome[1]:
                misses[path.stem] = outcome
        else:
            for node, on_npu in predicted.items():
                counts["corpus", node not in off, on_npu] += 1
                if on_npu == (node in off):
                    misses[f"{path.stem}:{node}"] = node not in off, on_npu
    return counts, misses


@pytest.mark.slow
@pytest.mark.parametrize(
    "target",
    [
        pytest.param(name, marks=pytest.mark.xfail(strict=True, reason=SHORT_ON_UNSEEN[name]))
        if name in SHORT_ON_UNSEEN
        else name
        for name in CHIPS
    ],
)
def test_check_predicts_the_placement_of_unseen_models(corpus, tmp_path, target):
    tool = environment("rknn")
    files = list(builds.unseen_files(corpus, tmp_path, 17))
    rknn_placement.build(
        tool, target, [rknn_placement.save_numbered(onnx.load(p), p) for p in files]
    )
    for path in files:
        if rknn_placement.off_the_npu(path, target) is None:
            verdict = execute("check", path, "--target", target, "--no-cut", "--no-rewrite")
            assert "npu-miscomputes" in verdict.stdout + verdict.stderr
    counts, misses = agreement([(path, False) for path in files], target)
    print(target, "is wrong for", len(misses), "of", counts.total(), "nodes:", misses)
    assert len(misses) <= 0.03 * counts.total()


@pytest.mark.slow
@pytest.mark.parametrize("target", CHIPS)
def test_check_predicts_the_placement(corpus, tmp_path, target):
    tool = environment("rknn")
    files = [(path, True) for path in rknn_placement.probe_files(tmp_path)]
    files += [(path, False) for path in rknn_placement.corpus_files(corpus, tmp_path)]
    rknn_placement.build(tool, target, [path for path, _ in files])
    counts, misses = agreement(files, target)
    print(target, sorted(counts.items()), *misses)
    for on_npu, least in ((True, 0.95), (False, 0.85)):
        right, wrong = (
            sum(counts[kind, on_npu, says] for kind in ("probes", "corpus"))
            for says in (on_npu, not on_npu)
        )
        assert right >= least * (right + wrong) > 0


@pytest.mark.slow
def test_every_bundle_of_the_corpus_builds_for_the_npu(corpus, tmp_path):
    tool = environment("rknn")
    files = list(rknn_placement.segment_files(corpus, tmp_path, "rk3588"))
    rknn_placement.build(tool, "rk3588", files)
    off = {path.stem: rknn_placement.off_the_npu(path, "rk3588") for path in files}
    print(len(files), "segments;", {name: nodes for name, nodes in off.items() if nodes != set()})
    assert None not in off.values()
    assert sum(nodes == set() for nodes in off.values()) >= 0.9 * len(files)
