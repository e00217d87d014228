"""Arm's Vela compiles the Ethos-U bundles, and places nodes as `check` predicts."""

import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import OpResolverType
from ethos_probes import all_probes
from exported_tflite import Chain, is_full_integer, nodes, operators
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, edgewise, execute, input_flags, shape_flags
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from test_corpus import MODELS, picture_feeds
from tools import TOOLCHAINS, environment

CAFFE_RECIPE = (
    "--color",
    "bgr",
    "--mean",
    "104,117,123",
    "--std",
    1,
    "--resize",
    "center-crop:256",
)
# One of each generation: the U55 shares its limits with the U65.
ACCELERATORS = ("ethos-u65-256", "ethos-u85-256")


def compile_bundle(folder, *flags):
    """Runs the bundle's own script from another folder, and gives what it printed."""
    command = [environment("vela") / "bin/python", folder / "compile.py", *flags]
    process = subprocess.run(command, capture_output=True, text=True, cwd=folder.parent)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def assert_all_on_the_npu(folder):
    assert "CPU operators = 0 " in compile_bundle(folder)
    assert operators(folder / "compiled/npu_0_vela.tflite") == ["CUSTOM"]
    assert is_full_integer(folder / "npu_0.tflite")
    assert len(Chain(folder).npu) == 1


@pytest.mark.parametrize("target", ["ethos-u55", "ethos-u55-32", "ethos-u65-512", "ethos-u85"])
def test_the_demo_compiles_for_each_chip(tmp_path, target):
    flags = ("--target", target, "--calib", DEMO / "calibration", *DEMO_RECIPE)
    edgewise("export", DEMO / "shapes.onnx", *flags, "-o", tmp_path)
    assert_all_on_the_npu(tmp_path)
    printed = compile_bundle(tmp_path, "--accelerator-config", "ethos-u55-64")
    assert "Ethos_U55_64" in printed


def test_convert_builds_and_reads_back_what_vela_says(tmp_path, monkeypatch):
    environment("vela")
    flags = ("--target", "ethos-u65", "--calib", DEMO / "calibration", *DEMO_RECIPE)
    answer = edgewise("convert", DEMO / "shapes.onnx", *flags, "-o", tmp_path, **TOOLCHAINS)
    assert operators(Path(answer["built"][0])) == ["CUSTOM"]
    assert (answer["measured"], answer["build"]["latency_ms"] > 0) == (None, True)
    assert {layer["device"] for layer in answer["build"]["layers"]} == {"npu"}
    found, expected = (
        edgewise("run", tmp_path / name, DEMO / "scene.jpg", **TOOLCHAINS)["results"][0]
        for name in ("bundle", "model.ewm")
    )
    scores = [[box["score"] for box in one["detections"]] for one in (found, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=0.03)

    monkeypatch.chdir(tmp_path)
    (usual,) = environment("vela").glob("lib/*/site-packages/ethosu/config_files/Arm/vela.ini")
    Path("board.ini").write_text(re.sub("core_clock=.*", "core_clock=1e6", usual.read_text()))
    words = (
        "--config=board.ini",
        "--system-config=Ethos_U65_High_End",
        "--memory-mode=Dedicated_Sram",
    )
    flags = [f"--compiler-flag={word}" for word in words]
    slow = edgewise("build", "bundle", *flags, **TOOLCHAINS)
    assert slow["build"]["latency_ms"] > 10 * answer["build"]["latency_ms"]


@pytest.mark.parametrize("name", ["tflite/vww_96_int8.tflite", "onnx/squeezenet1_1_qdq.onnx"])
def test_quantized_models_compile_with_their_own_scales(corpus, tmp_path, name):
    edgewise("export", corpus / name, "--target", "ethos-u65", "-o", tmp_path)
    assert_all_on_the_npu(tmp_path)


# Accuracy


def converted(model, folder, *flags):
    edgewise("convert", model, "--target", "ethos-u65", *flags, "-o", folder)
    assert_all_on_the_npu(folder / "bundle")
    assert "TRANSPOSE" not in operators(folder / "bundle/npu_0.tflite")
    return Chain(folder / "bundle", OpResolverType.AUTO)


def scaled(picture, factor):
    height, width = (round(side * factor) for side in picture.shape[:2])
    return np.rint(cv2.resize(picture.astype(np.float32), (width, height)))


def run_on_picture(chain, pixels):
    (port,) = chain.manifest["inputs"]
    return chain.run({port["name"]: pixels.transpose(2, 0, 1)[None].astype(np.float32)})[0][0]


def detections(chain, path):
    """Both YOLOs' way: letterbox, and suppress each candidate's best class."""
    picture = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    side = chain.manifest["inputs"][0]["shape"][-1]
    small = scaled(picture, side / max(picture.shape))
    top, left = ((side - size) // 2 for size in small.shape[:2])
    canvas = np.full((side, side, 3), 114, np.float32)
    canvas[top : top + small.shape[0], left : left + small.shape[1]] = small
    rows = run_on_picture(chain, canvas / 255)
    rows = rows.T if rows.shape[0] < rows.shape[1] else rows
    scores = rows[:, 4:] if rows.shape[1] == 84 else rows[:, 5:] * rows[:, 4:5]
    boxes = np.column_stack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]])
    best, labels = scores.max(1), scores.argmax(1)
    kept = cv2.dnn.NMSBoxesBatched(boxes.astype(np.float64), best, labels, 0.001, 0.65)[:100]
    size, zoom = np.array(picture.shape[1::-1]), np.divide(picture.shape, small.shape)[1::-1]
    for index in kept:
        first = np.clip((boxes[index, :2] - (left, top)) * zoom, 0, size)
        last = np.clip((boxes[index, :2] + boxes[index, 2:] - (left, top)) * zoom, 0, size)
        yield labels[index], float(best[index]), [*first, *(last - first)]


@pytest.mark.parametrize("name", ["yolov8n", "yolov5n_fp16"])
def test_detectors_on_litert_score_as_in_the_emulator(corpus, tmp_path, name):
    coco = corpus / "coco"
    chain = converted(corpus / f"onnx/{name}.onnx", tmp_path, "--calib", coco / "calibration")
    truth = COCO(coco / "instances_eval.json")
    categories = sorted(truth.cats)
    found = [
        {"image_id": image["id"], "category_id": categories[label], "bbox": box, "score": score}
        for image in truth.imgs.values()
        for label, score, box in detections(chain, coco / "eval" / image["file_name"])
    ]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    data = ("--images", coco / "eval", "--labels", coco / "instances_eval.json")
    ours = edgewise("eval", tmp_path / "model.ewm", *data)["map"]
    print(f"\n{name}: mAP {100 * evaluation.stats[0]:.2f} on LiteRT, {ours:.2f} on ours")
    assert 100 * evaluation.stats[0] == pytest.approx(ours, abs=0.5)
    assert ours > {"yolov8n": 37.69, "yolov5n_fp16": 31.42}[name] - 2.5


def test_the_classifier_on_litert_scores_as_in_the_emulator(corpus, tmp_path):
    folder = corpus / "imagenet/eval"
    flags = ("--calib", corpus / "imagenet/calibration", *CAFFE_RECIPE)
    chain = converted(corpus / "onnx/squeezenet1_1.onnx", tmp_path, *flags)
    side = chain.manifest["inputs"][0]["shape"][-1]
    hits = []
    for name, label in map(str.split, (folder / "labels.txt").read_text().splitlines()):
        picture = cv2.imread(folder / name)
        small = scaled(picture, 256 / min(picture.shape[:2]))
        top, left = ((size - side) // 2 for size in small.shape[:2])
        crop = small[top : top + side, left : left + side]
        hits.append(run_on_picture(chain, crop - (104, 117, 123)).argmax() == int(label))
    data = ("--images", folder, "--labels", folder / "labels.txt")
    ours = edgewise("eval", tmp_path / "model.ewm", *data)["top1"]
    print(f"\nsqueezenet1_1: top-1 {100 * np.mean(hits):.2f} on LiteRT, {ours:.2f} on ours")
    assert 100 * np.mean(hits) == pytest.approx(ours, abs=0.5)
    assert ours > 61.86 - 1.5


# Agreement


class Trial:
    """A model's bundle, with the nodes that break a limit forced on the NPU for Vela to see."""

    def __init__(self, label, model, feeds, folder, *flags):
        self.label = label
        self.makers = {}  # The user's node for each tensor.
        if model.suffix == ".onnx":
            self.makers = {out: n.name for n in onnx.load(model).graph.node for out in n.output}
        (verdict,) = json.loads(execute("check", model, *flags, "--json").stdout)["targets"]
        self.was_cured = any(v["outcome"] == "rewritten" for v in verdict["violations"])
        self.reasons = {place["node"]: place["reason"] for place in verdict["placements"]}
        forced = [node for node, reason in self.reasons.items() if reason == "limit"]
        flags += ("--run-on-npu", *forced) if forced else ()
        folder.mkdir(exist_ok=True)
        calibration = ("--calib", *input_flags(feeds, folder), "--threads", 1)
        edgewise("export", model, *flags, *calibration, "-o", folder)
        self.files = sorted(folder.glob("npu_*.tflite"))

    def placements(self):
        """For each node: whether `check` puts it on the NPU, and whether Vela does."""
        compiled = [file.with_name(f"{file.stem}_vela.tflite") for file in self.files]
        failed = not all(path.exists() for path in compiled)
        on_cpu = set()
        for path in () if failed else compiled:
            for builtin, _, tensor in nodes(path):
                if builtin not in ("CUSTOM", "QUANTIZE", "DEQUANTIZE"):
                    name = tensor.removesuffix("_int8").split("#")[0]
                    on_cpu.add(self.makers.get(name, name))
        for node, reason in self.reasons.items():
            if reason in ("fits", "rewritten", "limit"):
                yield node, reason != "limit", not failed and node not in on_cpu
        for unknown in on_cpu - set(self.reasons):
            yield unknown, True, False


def assert_agreement(title, trials, accelerator):
    files = [file for trial in trials for file in trial.files]
    command = [environment("vela") / "bin/python", Path(__file__).with_name("run_vela.py")]
    halves = [subprocess.Popen([*command, accelerator, *files[i::2]]) for i in (0, 1)]
    assert [half.wait() for half in halves] == [0, 0]
    counts = Counter()
    for trial in trials:
        for node, predicted, placed in trial.placements():
            counts[predicted, placed] += 1
            if predicted != placed:
                print(f"{trial.label}, {node}: Vela says {'NPU' if placed else 'CPU'}")
    on_npu, on_cpu = (counts[True, placed] + counts[False, placed] for placed in (True, False))
    print(f"\n{title} on {accelerator}: `check` predicts {counts[True, True]} of {on_npu} nodes")
    print(f"on the NPU, and {counts[False, False]} of {on_cpu} that are refused or on the CPU")
    assert counts[True, True] >= 0.95 * on_npu > 0
    assert counts[False, False] >= 0.85 * on_cpu


@pytest.mark.parametrize("accelerator", ACCELERATORS)
def test_check_predicts_the_probes(tmp_path, accelerator):
    environment("vela")

    def trials_of(numbered):
        """As it is, and then as the cures leave it."""
        index, (label, build) = numbered
        g, folder = Graph(opset=20), tmp_path / str(index)
        folder.mkdir()
        model = g.save(folder, build(g))
        flags = ("--target", accelerator, "--no-cut")
        trials = [Trial(label, model, g.feeds, folder / "fitted", *flags)]
        if trials[0].was_cured:
            trials[0].label += " (cured)"
            trials.append(Trial(label, model, g.feeds, folder / "plain", *flags, "--no-rewrite"))
        return trials

    with ThreadPoolExecutor(2) as pool:
        trials = [
            one for some in pool.map(trials_of, enumerate(all_probes().items())) for one in some
        ]
    assert_agreement("Probes", trials, accelerator)


def test_check_predicts_the_corpus(corpus, tmp_path):
    environment("vela")

    def trial_of(name):
        model = corpus / f"onnx/{name}.onnx"
        feeds = picture_feeds(corpus, model, MODELS[name])
        flags = ("--target", ACCELERATORS[0], *shape_flags(feeds))
        return Trial(name, model, feeds, tmp_path / name, *flags)

    with ThreadPoolExecutor(2) as pool:
        assert_agreement("The corpus", list(pool.map(trial_of, MODELS)), ACCELERATORS[0])
