"""D-Robotics' own compiler on our bundles, and as the oracle for `check`. Run it with -s."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from bundles import manifest_of, run_chain, run_segment
from detectors import suppressed
from graphs import Graph
from harness import DEMO, edgewise, execute, input_flags, oracle, shape_flags
from hb_mapper_probes import probes
from rdk import TO_NCHW, config_of, from_nv12, in_color, npu_segments, nv12_to_yuv444, supplied
from test_cases import RUNNABLE, Case
from test_rdk import UNEVEN, UNIT, export, flags_for, resized
from test_rdk_config import FEATUREMAP, INT16, write_config
from tools import environment

HERE = Path(__file__).parent


def vendor_python(*arguments):
    programs = environment("hb_mapper") / "bin"
    variables = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [programs / "python", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, env=variables)
    assert process.returncode == 0, (process.stdout + process.stderr)[-3000:]
    return process.stdout + process.stderr


def placements(log):
    """The tool's table of nodes, without the reshape that it adds after a last dense layer."""
    rows = re.findall(r"^(\S+) +(BPU|CPU) +(?:id\(\d+\)|--) ", log, re.MULTILINE)
    return {row: device for row, device in rows if not row.endswith("_transpose_output_reshape")}


def build(bundle, *flags):
    """Runs the bundle's script. Gives the tool's own cosine for each output."""
    log = vendor_python(bundle / "compile.py", *flags)
    for segment in npu_segments(bundle):
        assert product(bundle, segment, ".bin").stat().st_size > 1000
    assert set(placements(log).values()) == {"BPU"}
    cosines = re.findall(r"^\S+ +(\d\.\d+)(?: +\d+\.\d+){3} *$", log, re.MULTILINE)
    print("\ncosines:", *cosines, "\nestimated latency:", *re.findall(r"latency = (\S+ us)", log))
    assert cosines
    return [float(cosine) for cosine in cosines]


def product(bundle, segment, ending):
    config = config_of(bundle, segment)
    return bundle / config["working_dir"] / (config["output_model_file_prefix"] + ending)


def run_quantized(bundle, feeds, pictures):
    """The chain, with each NPU segment as the tool has quantized it and fed as `device_io` says."""
    replaced = {file for one in npu_segments(bundle) for file in one["device_io"]["replaces"]}

    def fed(tensor, tensors, item, count):
        if not tensor["picture"]:
            return np.split(tensors[tensor["name"]], count)[item]
        data = supplied(pictures[item], tensor)
        if tensor["picture"]["format"] == "nv12":
            data = nv12_to_yuv444(data)[None]
        elif tensor["layout"] == "nhwc":  # The tool's ONNX file keeps the model's own layout.
            data = data.transpose(TO_NCHW)
        return data if data.dtype == np.int8 else (data - 128.0).astype(np.int8)

    def run(bundle, segment, tensors):
        if segment["device"] == "host":
            return {} if segment["file"] in replaced else run_segment(bundle, segment, tensors)
        runs, files = [], (bundle / "in.npz", bundle / "out.npz")
        for item in range(count := segment["repeat"]):
            inputs = segment["device_io"]["inputs"]
            np.savez(files[0], **{one["name"]: fed(one, tensors, item, count) for one in inputs})
            model = product(bundle, segment, "_quantized_model.onnx")
            vendor_python(HERE / "hb_mapper_runner.py", model, *files)
            runs.append(dict(np.load(files[1])))
        return {name: np.concatenate([one[name] for one in runs]) for name in segment["outputs"]}

    tensors = run_chain(bundle, feeds, run)
    return [tensors[port["name"]] for port in manifest_of(bundle)["outputs"]]


def detections(output):
    centres, sizes, scores = np.split(output[0].T, [2, 4], axis=1)
    corners = np.concatenate([centres - sizes / 2, centres + sizes / 2], 1)
    return [(scores[i].argmax(), scores[i].max(), corners[i]) for i in suppressed(corners, scores)]


def overlap(a, b):
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


@pytest.mark.parametrize("name", ["yolo11n", "yolov8n"])
def test_stock_detectors_become_binaries_that_find_the_same_objects(corpus, tmp_path, name):
    source = corpus / f"onnx/{name}.onnx"
    samples = sorted((corpus / "coco/calibration").glob("*.jpg"))[:4]
    bundle, _ = export(source, tmp_path, "--calib", *samples)
    assert min(build(bundle, "--quick")) > 0.95
    rgb = resized(sorted((corpus / "coco/eval").glob("*.jpg"))[0], 640, 640)
    found = detections(*run_quantized(bundle, {}, [rgb]))
    expected = detections(
        *oracle(source, {"images": np.float32(rgb[None] / 255).transpose(TO_NCHW)})
    )
    print("float:", [(int(c), round(float(score), 2)) for c, score, _ in expected])
    print("quantized:", [(int(c), round(float(score), 2)) for c, score, _ in found])
    for sure, others in (expected, found), (found, expected):
        boxes = [(label, box) for label, score, box in sure if score > 0.5]
        assert boxes
        for label, box in boxes:
            assert any(
                label == other and overlap(box, corners) > 0.8 for other, _, corners in others
            )


def test_squeezenet_becomes_a_binary_that_names_the_same_class(corpus, tmp_path):
    source, recipe = corpus / "onnx/squeezenet1_1.onnx", ("bgr", [104, 117, 123], [1])
    samples = sorted((corpus / "imagenet/calibration").glob("*.jp*g"))
    bundle, _ = export(source, tmp_path, "--calib", *samples[:8], *flags_for(recipe))
    assert min(build(bundle, "--quick")) > 0.95
    rgb = resized(samples[-1], 227, 227)
    (expected,) = oracle(
        source, {"data": np.float32(rgb[None, ..., ::-1] - recipe[1]).transpose(TO_NCHW)}
    )
    (found,) = run_quantized(bundle, {}, [rgb])
    print("best:", found.argmax(), found.max(), "float:", expected.argmax(), expected.max())
    assert found.argmax() == expected.argmax()


@pytest.mark.parametrize(
    ("name", "target"),
    [("multiview_5d", "rdk-x5"), ("opset21_dynamo", "rdk-x5"), ("yolov8_detect", "rdk-x3")]
    + [(name, "rdk-x5") for name in ("keras_nhwc", "two_inputs", "audio_3d_input")],
)
def test_cases_become_binaries(corpus, tmp_path, name, target):
    case = Case(corpus / "cases" / name)
    flags = [*shape_flags(case.feeds), "--calib", *input_flags(case.feeds, tmp_path)]
    recipe = ("rgb", [0], [1]) if name == "keras_nhwc" else UNIT  # That graph divides by itself.
    flags += flags_for(recipe) if name != "audio_3d_input" else ()
    assert min(build(export(case.model, tmp_path, *flags, target=target)[0])) > 0.95


@pytest.mark.parametrize(
    ("inputs", "color", "size"),
    [
        (None, "bgr", (32, 48)),
        ({"input_space_and_range": "regular"}, "bgr", (32, 48)),
        (None, "bgr", (31, 48)),
        (None, "gray", (32, 48)),
    ],
)
def test_the_chip_recovers_the_picture(tmp_path, inputs, color, size):
    """The model passes its input on, so its output shows the colour matrix and the range."""
    g, channels = Graph(), 1 if color == "gray" else 3
    identity = np.eye(channels).reshape(channels, channels, 1, 1)
    model = g.save(tmp_path, g.Conv(g.input(1, channels, *size), identity))
    _, mean, std = recipe = UNEVEN if color == "bgr" else ("gray", [110], [60])
    flags = ["--calib", DEMO / "calibration", *flags_for(recipe)]
    flags += ["--config", write_config(tmp_path, input=inputs)] if inputs else []
    bundle, _ = export(model, tmp_path, *flags)
    build(bundle)
    rgb = resized(DEMO / "calibration/00.jpg", *size)
    (found,) = run_quantized(bundle, {}, [rgb])
    (tensor,) = npu_segments(bundle)[0]["device_io"]["inputs"]
    if tensor["picture"]["format"] == "nv12":
        rgb = from_nv12(supplied(rgb, tensor), video=inputs is None)
    error = np.abs((found[0].transpose(1, 2, 0) * std + mean).clip(0, 255) - in_color(rgb, color))
    print("error in levels of 255: mean", error.mean(), "largest", error.max())
    assert error.mean() < 1.5


@pytest.mark.parametrize("inputs", [{"input_batch": 2}, FEATUREMAP])
def test_a_users_settings_reach_the_compiler(tmp_path, inputs):
    config = write_config(
        tmp_path,
        model={"node_info": {"n1": INT16}, "output_model_file_prefix": "mine"},
        input=inputs,
        calibration={
            "optimization": "set_model_output_int16,asymmetric",
            "calibration_type": "max",
        },
        compiler={"optimize_level": "O1", "debug": "false", "jobs": "1"},
    )
    flags = ("--calib", DEMO / "calibration", *flags_for(UNEVEN))
    edgewise("export", "--config", config, *flags, "-o", tmp_path / "bundle")
    build(tmp_path / "bundle")
    log = (tmp_path / "bundle/hb_mapper_makertbin.log").read_text()
    assert re.search(r"^n1\S* +BPU .* int16", log, re.MULTILINE)


def test_precisions_by_flag_reach_the_compiler(tmp_path):
    g = Graph()
    x = g.Relu(g.conv(g.input(1, 3, 16, 16), 3, 8, 3))
    x = g.conv(x, 8, 8, 3)
    x = g.conv(g.conv(g.Mul(x, g.Sigmoid(x)), 8, 8, 3), 8, 8, 3)
    np.save(tmp_path / "x.npy", g.noise(4, 3, 16, 16))
    flags = ("--calib", tmp_path / "x.npy", "--precision", "n1_0=int16", "n4_0=int16")
    bundle, _ = export(g.save(tmp_path, x), tmp_path, *flags)
    build(bundle, "--quick")
    log = (bundle / "hb_mapper_makertbin.log").read_text()
    types = dict(re.findall(r"^(n\d)\S* +BPU .* (int\d+)/int\d+ *$", log, re.MULTILINE))
    assert (types["n0"], types["n2"], types["n5"], types["n6"]) == (
        "int8",
        "int16",
        "int16",
        "int8",
    )


def judged(model, march):
    """Where the tool puts each of the file's nodes that it lists. Null if it refuses the file."""
    log = (model.with_suffix(f".{march}") / "output.txt").read_text(errors="replace")
    if not log.endswith("accepted\n"):
        return None
    names = {node.name for node in onnx.load(model).graph.node}
    found = {}
    for row, device in placements(log).items():
        while row not in names and "_" in row:
            row = row.rpartition("_")[0]
        if row in names and found.get(row) != "CPU":
            found[row] = device
    return found


def predicted(model, march):
    flags = ("--target", march, "--no-cut", "--no-rewrite", "--json")
    (verdict,) = json.loads(execute("check", model, *flags).stdout)["targets"]
    return {
        one["node"]: "BPU" if one["device"] == "npu" else "CPU" for one in verdict["placements"]
    }


def report(title, pairs):
    """`pairs` has a label, the tool's device and ours."""
    counts = Counter((theirs, ours) for _, theirs, ours in pairs)
    print(
        f"\n{title}: wrong for",
        *(label for label, theirs, ours in pairs if theirs != ours),
        sep="\n  ",
    )
    for device in ("BPU", "CPU"):
        print(
            f"{device}: {counts[device, device]} of {counts[device, 'BPU'] + counts[device, 'CPU']}"
        )
    return counts


def probe_pairs(folder, march):
    models = {name: folder / f"{index}.onnx" for index, name in enumerate(probes())}
    for name, probe in probes().items():
        onnx.save(probe.model(), models[name])
    vendor_python(HERE / "hb_mapper_checker.py", march, 10, *models.values())
    pairs = []
    for name, model in models.items():
        table = judged(model, march)
        # A probe that is not listed is fused into a convolution, unless it divides the model.
        divided = "subgraph_1" in (model.with_suffix(f".{march}") / "output.txt").read_text()
        theirs = "CPU" if table is None else table.get("probe", "CPU" if divided else "BPU")
        pairs.append((name, theirs, predicted(model, march).get("probe", "BPU")))
    return pairs


CORPUS_MODELS = ["squeezenet1_1", "fastestdet", "ultraface_rfb_320", "nanodet_m_320"]


def corpus_pairs(corpus, folder, march):
    sources = {name: [corpus / f"onnx/{name}.onnx"] for name in CORPUS_MODELS}
    for case in (Case(corpus / "cases" / name) for name in RUNNABLE):
        sources[case.folder.name] = [case.model, *shape_flags(case.feeds)]
    models = {name: folder / f"{name}.onnx" for name in sources}
    for name, source in sources.items():
        flags = ("--format", "onnx", "--opset", 11, "--no-cut", "-o", models[name])
        if execute("export", *source, *flags).returncode != 0:
            print("not at opset 11:", models.pop(name).stem)
    vendor_python(HERE / "hb_mapper_checker.py", march, 120, *models.values())
    pairs = []
    for name, model in models.items():
        ours, table = predicted(model, march), judged(model, march)
        if table is None:
            pairs.append((f"{name} (refused)", "CPU", "CPU" if "CPU" in ours.values() else "BPU"))
        else:
            pairs += [(f"{name} {n}", table[n], ours[n]) for n in table if n in ours]
    return pairs


@pytest.mark.parametrize("march", ["bayes-e", "bernoulli2"])
def test_check_predicts_the_placement(corpus, tmp_path, march):
    counts = report(f"{march}, probes", probe_pairs(tmp_path, march))
    counts += report(f"{march}, corpus", corpus_pairs(corpus, tmp_path, march))
    for device, least in ("BPU", 0.95), ("CPU", 0.85):
        assert counts[device, device] >= least * (counts[device, "BPU"] + counts[device, "CPU"])
