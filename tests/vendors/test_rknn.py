"""Rockchip's toolkit builds our bundles, and places nodes as `check` says."""

import json
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
import rknn_placement
from harness import execute, oracle, snr_db
from test_rockchip import bundle_of, follow, mixed_inputs, picture_feeds, two_segments
from tools import environment

CAFFE = ("--color", "bgr", "--mean", "104,117,123", "--std", 1, "--resize", "center-crop:256")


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


def on_pictures(model, pictures, folder, *flags, build=()):
    """For each picture, the simulator's output and ONNX Runtime's."""
    environment("rknn")
    (folder / "pictures").mkdir()
    for path in sorted((pictures / "calibration").glob("*.jpg"))[:20]:
        shutil.copy(path, folder / "pictures")
    bundle = bundle_of(model, folder, "rk3588", "--calib", folder / "pictures", *flags)
    files = sorted((pictures / "eval").glob("*.jpg"))
    tried = [picture_feeds(bundle, path) for path in files[:: len(files) // 40][:40]]
    for (found,), (feeds, _) in zip(simulated(bundle, tried, *build), tried, strict=True):
        yield found[0], oracle(model, feeds)[0][0]


def candidates(table, threshold):
    boxes, scores = table[:4].T, table[4:]
    kept = scores.max(0) > threshold
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    return list(zip(corners[kept], scores.argmax(0)[kept], strict=True))


def overlap(a, b):
    common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common)


def test_yolov8n_finds_the_same_objects(corpus, tmp_path):
    counts = Counter()
    for found, expected in on_pictures(corpus / "onnx/yolov8n.onnx", corpus / "coco", tmp_path):
        for side, sure, other in (("kept", expected, found), ("real", found, expected)):
            rivals = candidates(other, 0.25)
            for box, label in candidates(sure, 0.5):
                counts[side, any(k == label and overlap(box, b) > 0.8 for b, k in rivals)] += 1
    print(counts)
    for side in ("kept", "real"):
        assert counts[side, True] > max(50, 19 * counts[side, False])


def test_squeezenet_names_the_same_classes(corpus, tmp_path):
    model = corpus / "onnx/squeezenet1_1.onnx"
    pairs = list(on_pictures(model, corpus / "imagenet", tmp_path, *CAFFE))
    same = sum(found.argmax() == expected.argmax() for found, expected in pairs)
    print(f"the same class for {same} of {len(pairs)} pictures")
    assert same >= 0.8 * len(pairs)
    # In float16, the toolkit's own choice of ranges plays no part.
    (folder := tmp_path / "float16").mkdir()
    pairs = on_pictures(model, corpus / "imagenet", folder, *CAFFE, build=["--float16"])
    assert max(np.abs(found - expected).max() for found, expected in pairs) < 0.02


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


@pytest.mark.parametrize("target", ["rk3566", "rk3588"])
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


def test_every_bundle_of_the_corpus_builds_for_the_npu(corpus, tmp_path):
    tool = environment("rknn")
    files = list(rknn_placement.segment_files(corpus, tmp_path, "rk3588"))
    rknn_placement.build(tool, "rk3588", files)
    off = {path.stem: rknn_placement.off_the_npu(path, "rk3588") for path in files}
    print(len(files), "segments;", {name: nodes for name, nodes in off.items() if nodes != set()})
    assert None not in off.values()
    assert sum(nodes == set() for nodes in off.values()) >= 0.9 * len(files)
