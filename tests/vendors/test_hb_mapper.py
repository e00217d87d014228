"""D-Robotics' own compiler on our bundles, and as the oracle for `check`. Run it with -s."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import builds
import numpy as np
import onnx
import pytest
from bundles import manifest_of, run_chain, run_segment
from graphs import Graph
from habits import HABITS, ON_MAPS, model_with
from harness import DEMO, edgewise, execute, input_flags, shape_flags
from hb_mapper_probes import probes
from rdk import TO_NCHW, config_of, from_nv12, in_color, npu_segments, nv12_to_yuv444, supplied
from test_cases import RUNNABLE, Case
from test_rdk import UNEVEN, UNIT, export, flags_for, resized
from test_rdk_config import FEATUREMAP, INT16, write_config
from tools import TOOLCHAINS, environment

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
    """Runs the bundle's script, and gives what it printed."""
    log = vendor_python(bundle / "compile.py", *flags)
    for segment in npu_segments(bundle):
        assert product(bundle, segment, ".bin").stat().st_size > 1000
    assert set(placements(log).values()) == {"BPU"}
    return log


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


@pytest.mark.slow
@pytest.mark.parametrize("name", builds.STOCK_MODELS)
def test_a_stock_model_keeps_its_accuracy_and_speed(corpus, tmp_path, name):
    environment("hb_mapper")
    most_loss = 2 if name == "yolox_nano" else 1
    builds.assert_accurate_and_fast(
        corpus, tmp_path, name, "rdk-x5", most_loss, ["config"], ["kl", "mix"]
    )


@pytest.mark.parametrize("target", ["rdk-x3", "rdk-x5"])
def test_the_demo_finds_its_shapes(tmp_path, target):
    environment("hb_mapper")
    builds.assert_the_demo_finds_its_shapes(tmp_path, target)


def test_a_wrong_range_is_caught(tmp_path):
    environment("hb_mapper")
    builds.assert_a_wrong_range_is_caught(tmp_path, "rdk-x5")


# By every route, the X3 leaves the reshape before a dense layer to the CPU.
@pytest.mark.parametrize(
    ("habit", "target"),
    [(habit, "rdk-x5") for habit in HABITS] + [(habit, "rdk-x3") for habit in ON_MAPS],
)
def test_the_simulator_gives_what_is_estimated(tmp_path, habit, target):
    environment("hb_mapper")
    model, *flags = model_with(habit, tmp_path)
    builds.assert_as_estimated(model, tmp_path, target, *flags)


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
    bundle, _ = export(case.model, tmp_path, *flags, "--input-type", "featuremap", target=target)
    assert builds.on_the_cpu(edgewise("build", bundle, **TOOLCHAINS)) == []
    assert edgewise("verify", bundle, **TOOLCHAINS)["passed"]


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
    for route in ("edgewise", "config"):
        log = build(tmp_path / "bundle", "--route", route)
        assert re.search(r"^n1\S* +BPU .* int16", log, re.MULTILINE)


def test_precisions_by_flag_reach_the_compiler(tmp_path):
    g = Graph()
    x = g.Relu(g.conv(g.input(1, 3, 16, 16), 3, 8, 3))
    x = g.conv(x, 8, 8, 3)
    x = g.conv(g.conv(g.Mul(x, g.Sigmoid(x)), 8, 8, 3), 8, 8, 3)
    np.save(tmp_path / "x.npy", g.noise(4, 3, 16, 16))
    flags = ("--calib", tmp_path / "x.npy", "--precision", "n1_0=int16", "n4_0=int16")
    bundle, _ = export(g.save(tmp_path, x), tmp_path, *flags)
    for route in ("edgewise", "config"):
        log = build(bundle, "--quick", "--route", route)
        types = dict(
            re.findall(r"^(n\d)(?!\S*Req)\S* +BPU .* (int\d+)(?:/int\d+)? *$", log, re.MULTILINE)
        )
        assert [types[f"n{n}"] for n in (0, 2, 5, 6)] == ["int8", "int16", "int16", "int8"]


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
    return pairs_of(models, march)


def pairs_of(models, march):
    vendor_python(HERE / "hb_mapper_checker.py", march, 120, *models.values())
    pairs = []
    for name, model in models.items():
        ours, table = predicted(model, march), judged(model, march)
        if table is None:
            pairs.append((f"{name} (refused)", "CPU", "CPU" if "CPU" in ours.values() else "BPU"))
        else:
            pairs += [(f"{name} {n}", table[n], ours[n]) for n in table if n in ours]
    return pairs


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="96%: the tool leaves the last reshapes of heads to the CPU")
@pytest.mark.parametrize("march", ["bayes-e", "bernoulli2"])
def test_check_predicts_the_placement_of_unseen_models(corpus, tmp_path, march):
    pairs = pairs_of({path.stem: path for path in builds.unseen_files(corpus, tmp_path, 11)}, march)
    counts = report(march, pairs)
    assert counts["BPU", "BPU"] + counts["CPU", "CPU"] >= 0.97 * len(pairs)


@pytest.mark.slow
@pytest.mark.parametrize("march", ["bayes-e", "bernoulli2"])
def test_check_predicts_the_placement(corpus, tmp_path, march):
    counts = report(f"{march}, probes", probe_pairs(tmp_path, march))
    counts += report(f"{march}, corpus", corpus_pairs(corpus, tmp_path, march))
    for device, least in ("BPU", 0.95), ("CPU", 0.85):
        assert counts[device, device] >= least * (counts[device, "BPU"] + counts[device, "CPU"])
