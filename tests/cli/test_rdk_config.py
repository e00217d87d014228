"""Users' files for hb_mapper and hb_compile, given with --config."""

import copy
import json

import cv2
import numpy as np
import onnx
import pytest
import yaml
from bundles import manifest_of
from graphs import Graph
from harness import DEMO, assert_close, codes, edgewise, oracle, refusal
from rdk import (
    calibration_of,
    config_of,
    from_nv12,
    npu_segments,
    run_on_board,
    to_nv12,
)

SHAPE = (1, 3, 8, 12)
MEAN, SCALE = np.float32([100, 110, 125]), np.float32([0.02, 0.0125, 0.01])
BASE = {
    "model_parameters": {"onnx_model": "model.onnx", "march": "bayes-e"},
    "input_parameters": {
        "input_type_rt": "nv12",
        "input_type_train": "bgr",
        "input_layout_train": "NCHW",
        "norm_type": "data_mean_and_scale",
        "mean_value": "100 110 125",
        "scale_value": "0.02 0.0125 0.01",
    },
    "calibration_parameters": {},
    "compiler_parameters": {},
}
FEATUREMAP = {"input_type_rt": "featuremap", "input_type_train": "featuremap"} | dict.fromkeys(
    ["norm_type", "mean_value", "scale_value"], ""
)
INT16 = {"ON": "BPU", "InputType": "int16", "OutputType": "int16"}
SOFTMAX_PARTS = ["n1_ReduceMax", "n1_Sub", "n1_Exp", "n1_ReduceSum", "n1_Div", "n1"]


def network(folder, declared=None):
    """n0 Conv, n1 Softmax, n2 Conv, n3 Relu, n4 Conv."""
    g = Graph()
    x = g.Softmax(g.conv(g.input(*SHAPE, declared=declared), 3, 4, 3), axis=3)
    return g.save(folder, g.conv(g.Relu(g.conv(x, 4, 4)), 4, 2))


def write_config(folder, **changes):
    """`BASE` with these entries, by the first word of their section."""
    config = copy.deepcopy(BASE)
    for section, entries in changes.items():
        config[f"{section}_parameters"] |= entries
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    if not (folder / "model.onnx").exists():
        network(folder)
    return folder / "config.yaml"


def export(config, *flags):
    bundle = config.parent / "bundle"
    return bundle, edgewise("export", "--config", config, *flags, "-o", bundle)


def said(answer, code):
    return "\n".join(
        f"{one['message']} {one['help']}" for one in answer["diagnostics"] if one["code"] == code
    )


def line_of(config, text):
    return next(i for i, line in enumerate(config.read_text().split("\n"), 1) if text in line)


def samples(folder, dtype, shape=SHAPE, suffix="bgr"):
    folder.mkdir()
    arrays = np.random.default_rng(0).integers(0, 128, (3, *shape)).astype(dtype)
    for index, array in enumerate(arrays):
        path = folder / f"{index}.{suffix}"
        np.save(path, array) if suffix == "npy" else array.tofile(path)
    return arrays


def normalized(pixels):
    return (pixels - MEAN[:, None, None]) * SCALE[:, None, None]


def test_a_config_alone_converts(tmp_path):
    pixels = samples(tmp_path / "data_f32", np.float32)
    config = write_config(
        tmp_path, model={"working_dir": "out"}, calibration={"cal_data_dir": "./data_f32/"}
    )
    assert "config-unused" not in codes(edgewise("convert", "--config", config))
    bundle = tmp_path / "out/bundle"
    assert manifest_of(bundle)["target"] == "rdk-x5"
    assert_close(calibration_of(bundle), pixels)
    rgb = cv2.resize(cv2.imread(str(DEMO / "scene.jpg")), SHAPE[:1:-1])
    bgr = from_nv12(to_nv12(rgb, video=False), video=False)[..., ::-1]
    expected = oracle(tmp_path / "model.onnx", {"x0": normalized(bgr.transpose(2, 0, 1)[None])})
    assert config_of(bundle)["input_space_and_range"] == "regular"
    assert_close(run_on_board(bundle, {}, {"x0": [rgb]}), expected)


def test_every_corpus_config_loads_and_drops_no_key(corpus, tmp_path):
    paths = sorted((corpus / "rdk-configs").glob("*.yaml"))
    assert len(paths) == 30
    for path in paths:
        sections = yaml.safe_load(path.read_text()).values()
        given = {
            k: v for section in sections for k, v in section.items() if v not in ("", {}, None)
        }
        folder = tmp_path / path.stem
        folder.mkdir()
        model = stand_in(given, folder)
        answer = edgewise("export", model, "--config", path, "-o", folder / "bundle")
        written, unused = config_of(folder / "bundle"), said(answer, "config-unused")
        for key, value in given.items():
            if key in ("mean_value", "scale_value"):
                ours, theirs = (np.float64(str(v).split()) for v in (written[key], value))
                np.testing.assert_allclose(ours, np.broadcast_to(theirs, 3), 1e-6)
            elif key not in REWRITTEN and f"`{key}`" not in unused:
                assert spelling(written[key]) == spelling(value), (path.name, key)


REWRITTEN = {"onnx_model", "working_dir", "norm_type", "input_layout_rt", "input_layout_train"}
REWRITTEN |= {"input_name", "input_shape", "input_type_rt", "input_type_train", "cal_data_type"}


def spelling(value):
    return value.replace(",", ";").strip(";") if isinstance(value, str) else value


def stand_in(config, folder):
    """A small model with the config's inputs."""
    names = config.get("input_name", "picture").split(";")
    shapes = [shape.split("x") for shape in config.get("input_shape", "1x3x16x16").split(";")]
    g, ends = Graph(), []
    for shape in shapes:
        x = g.input(*map(int, shape))
        x = x if len(shape) == 4 else g.Reshape(x, [1, 1, -1, int(shape[-1])])
        ends.append(g.conv(x, int(shape[1]) if len(shape) == 4 else 1, 2))
    model = g.model(*ends)
    renamed = dict(zip(g.feeds, names, strict=True))
    for value in model.graph.input:
        value.name = renamed[value.name]
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


SPELLED = """\
input_parameters:
  input_name: "x0;"
  input_shape: {shape}
  input_type_rt: 'NV12 '
  input_type_train: bgr  # as trained
  input_layout_train: 'NCHW;'
  norm_type: "data_mean_and_scale"
  mean_value: {mean}
  scale_value: 2e-2
model_parameters:
  onnx_model: .\\model.onnx
  march: "bayes-e"
  output_nodes: ''
  layer_out_dump: 'False'
  node_info: {{
    "n1": {{
      ON: BPU, 'InputType': "int16",
    }},
  }}
"""


@pytest.mark.parametrize(
    ("shape", "mean", "start", "newline"),
    [
        ("1x3x8x12", "100 110 125", "", "\n"),
        ("'1X3X8X12'", "100,110,125", "\ufeff", "\r\n"),
        ("[1, 3, 8, 12]", "[100, 110.0, 125]", "---\n", "\r"),
        ("1 x 3 x 8 x 12", "'100,  110, 125,'", "", "\n"),
    ],
)
def test_spellings(tmp_path, shape, mean, start, newline):
    network(tmp_path, declared=["n", 3, "h", "w"])
    text = (start + SPELLED.format(shape=shape, mean=mean)).replace("\n", newline)
    (tmp_path / "config.yaml").write_bytes(text.encode())
    bundle, answer = export(tmp_path / "config.yaml")
    assert "config-unused" not in codes(answer)
    config = config_of(bundle)
    assert config["input_shape"] == "1x3x8x12"
    assert np.float32(config["mean_value"].split()).tolist() == [100, 110, 125]
    assert config["scale_value"].split() == ["0.02"] * 3
    assert config["node_info"] == {n: {"ON": "BPU", "InputType": "int16"} for n in SOFTMAX_PARTS}
    assert config["layer_out_dump"] is False


@pytest.mark.parametrize(
    ("section", "key", "value", "cause"),
    [
        ("model", "march", "bayes-f", "bayes-f"),
        ("model", "march", "nash-p", "limits"),
        ("model", "onnx_model", "gone.onnx", "does not exist"),
        ("model", "output_nodes", "n2;n33", "n33"),
        ("model", "node_info", "n0:int4", "int4"),
        ("model", "node_info", "n0", "no type"),
        ("model", "layer_out_dump", "maybe", "maybe"),
        ("input", "input_name", "images", "not an input"),
        ("input", "input_shape", "1x3x0x8", "positive"),
        ("input", "input_shape", "1x3x16x16", "fixes another"),
        ("input", "input_type_rt", "gray", "cannot turn"),
        ("input", "input_batch", 0, "0"),
        ("input", "mean_value", "100;110;125", "3 items"),
        ("input", "mean_value", "100,5 110,5 125,5", "6 numbers"),
        ("input", "scale_value", "1/255", "not a number"),
        ("input", "scale_value", 0, "cannot be 0"),
        ("input", "std_value", 255, "excludes"),
        ("input", "input_space_range", "bt601_video", "not a known key"),
        ("model", "output_node", "n2", "not a known key"),
        ("compiler", "optimize_level", "03", "03"),
        ("compiler", "compile_mode", "balance", "balance_factor"),
        ("compiler", "jobs", 1.5, "not a count"),
        ("compiler", "input_source", "pyramid", "not a map"),
    ],
)
def test_errors_give_the_file_and_line(tmp_path, section, key, value, cause):
    config = write_config(tmp_path, **{section: {key: value}})
    error = refusal("export", "--config", config, "-o", tmp_path / "bundle")
    assert error["code"] == "config-invalid"
    assert f"config.yaml`, line {line_of(config, key + ':')}: `{key}`" in error["message"]
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model_parameters:\n\tmarch: bayes-e\n", "line 2: it is indented with a tab"),
        ("model_parameters: {march: bayes}\ninputs: {norm_type: data_mean}", "line 2: `inputs`"),
        ("- a\n", "no section `model_parameters`"),
        ("\nmodel_parameters:\n  onnx_model: a\n", "line 2: `model_parameters` lacks `march`"),
        ("model_parameters:\n  march:bayes-e\n", "line 1: `model_parameters` holds no keys"),
        ("model_parameters:\n  march: bayes\n  march: bayes\n", "line 3: the key `march`"),
    ],
)
def test_files_that_are_no_configs(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    assert cause in refusal("check", network(tmp_path), "--config", tmp_path / "c.yaml")["message"]


def test_what_is_not_used_is_named(tmp_path):
    config = write_config(
        tmp_path,
        model={"node_info": {"n22": INT16}, "log_level": "debug"},
        input={"norm_type": "data_scale", "mean_value": 0},
        compiler={"optimise_level": "O3", "core_num": 2},
    )
    bundle, answer = export(config)
    unused = said(answer, "config-unused")
    for key in ("log_level", "mean_value", "optimise_level", "core_num"):
        assert f"line {line_of(config, key)}: `{key}`" in unused
    assert f"line {line_of(config, 'n22')}: `node_info`" in unused
    assert "did you mean `optimize_level`" in unused
    assert np.float32(config_of(bundle)["mean_value"].split()).tolist() == [0, 0, 0]


def normalization_of(bundle):
    written = config_of(bundle)
    return [np.float32(written[key].split()) for key in ("mean_value", "scale_value")]


@pytest.mark.parametrize("more", [{}, {"NormType": "data_mean_and_scale"}])
def test_values_are_applied_where_norm_type_is_missing_or_spelt_otherwise(tmp_path, more):
    bundle, answer = export(write_config(tmp_path, input={"norm_type": ""} | more))
    assert_close(normalization_of(bundle), [MEAN, SCALE])
    assert "`norm_type`" in said(answer, "config-doubtful")


def test_values_that_norm_type_leaves_out_need_a_decision(tmp_path):
    config = write_config(tmp_path, input={"norm_type": "data_scale"})
    error = refusal("export", "--config", config, "-o", tmp_path / "bundle")
    assert f"line {line_of(config, 'mean_value')}: `mean_value`" in error["message"]
    assert_close(normalization_of(export(config, "--mean", "7")[0]), [np.full(3, 7), SCALE])


def test_a_normalization_for_pixels_up_to_one_is_refused(tmp_path):
    config = write_config(tmp_path, input={"mean_value": 0.45, "scale_value": 4.4})
    assert "0..1" in refusal("export", "--config", config, "-o", tmp_path / "bundle")["message"]


def test_a_graph_that_normalizes_is_not_normalized_twice(tmp_path):
    g = Graph()
    mean = np.float32([104, 116, 124]).reshape(1, 3, 1, 1)
    g.save(tmp_path, g.conv(g.Div(g.Sub(g.input(*SHAPE), mean), 58.0), 3, 4, 3))
    bundle, _ = export(write_config(tmp_path))
    assert_close(normalization_of(bundle), [mean.ravel(), np.full(3, 1 / 58)])


def test_the_cache_counts_from_the_configs_folder(tmp_path):
    cache = {"cache_mode": "enable", "cache_path": "./cache"}
    config = write_config(tmp_path, model={"march": "nash-e"}, compiler=cache)
    assert "`cache_path`" in said(export(config)[1], "config-doubtful")
    (tmp_path / "cache").mkdir()
    bundle, answer = export(config)
    assert (bundle / config_of(bundle)["cache_path"]).samefile(tmp_path / "cache")
    assert "config-doubtful" not in codes(answer)


def test_flags_win(tmp_path):
    pixels = samples(tmp_path / "data", np.uint8)
    config = write_config(
        tmp_path,
        model={"onnx_model": "gone.onnx", "input_shape": "", "node_info": {"n2": {"ON": "CPU"}}},
        input={"input_shape": "1x3x16x16"},
        calibration={"cal_data_dir": "gone"},
    )
    flags = ["--target", "rdk-x3", "--color", "rgb", "--mean", "5", "--run-on-npu", "n2"]
    flags += ["--tensor-shapes", "x0=[1,3,8,12]", "--calib", tmp_path / "data"]
    bundle, _ = export(config, network(tmp_path, declared=[1, 3, "h", "w"]), *flags)
    written = config_of(bundle)
    assert (written["march"], written["input_type_train"]) == ("bernoulli2", "rgb")
    assert np.float32(written["mean_value"].split()).tolist() == [5, 5, 5]
    assert_close(calibration_of(bundle), pixels[:, :, ::-1])
    nodes = [n.name for s in npu_segments(bundle) for n in onnx.load(bundle / s["file"]).graph.node]
    assert "n2" in nodes


@pytest.mark.parametrize(
    ("name", "stated", "dtype", "suffix"),
    [
        ("data", "", np.uint8, "bgr"),
        ("data_f32", "", np.float32, "bin"),
        ("data_f32", "uint8", np.uint8, "jpg"),
        ("data", "float32", np.float32, "npy"),
        ("data", "int16", np.int16, "bgr"),
    ],
)
def test_the_x5_s_calibration_files_hold_pixels(tmp_path, name, stated, dtype, suffix):
    pixels = samples(tmp_path / name, dtype, suffix=suffix)
    config = write_config(tmp_path, calibration={"cal_data_dir": name, "cal_data_type": stated})
    bundle, _ = export(config, "--target", "rdk-s100")
    assert_close(calibration_of(bundle), normalized(pixels))


def test_the_s100_s_calibration_files_are_normalized(tmp_path):
    (tmp_path / "data").mkdir()
    pixels = np.float32(np.arange(np.prod(SHAPE)).reshape(SHAPE) % 256)
    np.save(tmp_path / "data/0.npy", normalized(pixels))
    calibration = {"cal_data_dir": "data"}
    config = write_config(tmp_path, model={"march": "nash-m"}, calibration=calibration)
    assert config_of(export(config)[0])["march"] == "nash-m"
    assert_close(calibration_of(export(config, "--target", "rdk-x5")[0]), [pixels])
    assert "input-range" in codes(export(write_config(tmp_path, calibration=calibration))[1])


def test_a_folder_of_pictures(tmp_path):
    calibration = {"cal_data_dir": str(DEMO / "calibration"), "preprocess_on": True}
    bundle, _ = export(write_config(tmp_path, calibration=calibration))
    bgr = cv2.resize(cv2.imread(str(DEMO / "calibration/00.jpg")), SHAPE[:1:-1])
    np.testing.assert_allclose(calibration_of(bundle)[0][0], bgr.transpose(2, 0, 1), atol=1.01)


def test_calibration_files_of_another_type_are_refused(tmp_path):
    samples(tmp_path / "data", np.float32)
    config = write_config(tmp_path, calibration={"cal_data_dir": "data"})
    error = refusal("convert", "--config", config)
    assert "0.bgr` has 1152 bytes" in error["message"]
    assert "float32" in error["help"]


def test_several_inputs_in_the_config_s_order(tmp_path):
    g = Graph()
    picture, gains = g.input(1, 8, 12, 3), g.input(1, 4, 1, 1)
    x = g.conv(g.Transpose(picture, perm=[0, 3, 1, 2]), 3, 4)
    g.save(tmp_path, g.conv(g.Mul(x, gains), 4, 4))
    pixels = samples(tmp_path / "a", np.uint8, (1, 8, 12, 3))
    numbers = samples(tmp_path / "b", np.float32, (1, 4, 1, 1))
    inputs = {
        "input_name": "x1; x0",
        "input_type_rt": "featuremap;rgb",
        "input_type_train": "featuremap;bgr",
        "input_layout_train": "NCHW;NHWC",
        "input_layout_rt": "NCHW;NCHW",
        "norm_type": "no_preprocess;data_mean_and_scale",
        "mean_value": "None;100 110 125",
        "scale_value": ";0.02 0.0125 0.01",
        "input_batch": 4,
    }
    calibration = {"cal_data_dir": "b;a", "cal_data_type": "float32;uint8"}
    bundle, _ = export(write_config(tmp_path, input=inputs, calibration=calibration))
    (segment,) = npu_segments(bundle)
    io = segment["device_io"]
    first = next(i for i, tensor in enumerate(io["inputs"]) if tensor["picture"])
    assert (io["inputs"][first]["shape"], io["inputs"][first]["layout"]) == ([4, 3, 8, 12], "nchw")
    assert (io["outputs"][0]["shape"][0], config_of(bundle)["input_batch"]) == (4, 4)
    assert_close(calibration_of(bundle, index=1 - first), numbers)
    if config_of(bundle)["input_layout_train"].split(";")[first] == "NCHW":
        pixels = pixels.transpose(0, 1, 4, 2, 3)
    assert_close(calibration_of(bundle, index=first), pixels)


def test_a_featuremap_stays_one_despite_a_recipe(tmp_path):
    bundle, _ = export(write_config(tmp_path, input=FEATUREMAP), "--std", "255")
    assert config_of(bundle)["input_type_rt"] == "featuremap"
    assert npu_segments(bundle)[0]["device_io"]["inputs"][0]["picture"] is None


def test_nodes_are_placed_typed_and_cut_at(tmp_path):
    config = write_config(
        tmp_path,
        model={
            "node_info": {"n1": INT16, "n0_conv": {"OutputType": "int16"}},
            "output_nodes": "n3",
        },
        calibration={"run_on_cpu": "n2;n3"},
    )
    bundle, _ = export(config)
    nodes = {node.name: node.op_type for node in onnx.load(bundle / "npu_0.onnx").graph.node}
    assert list(nodes) == ["n0", *SOFTMAX_PARTS]
    asked = {"n0": {"OutputType": "int16"}} | dict.fromkeys(SOFTMAX_PARTS, INT16)
    assert config_of(bundle)["node_info"] == asked
    assert [segment["device"] for segment in manifest_of(bundle)["segments"]] == ["npu", "host"]


def test_output_nodes_end_the_npu_s_part(tmp_path):
    bundle, _ = export(write_config(tmp_path, model={"output_nodes": "n2"}))
    assert [segment["outputs"] for segment in npu_segments(bundle)] == [["n2_0"]]


def test_a_setting_for_all_softmaxes_reaches_their_parts(tmp_path):
    config = write_config(tmp_path, calibration={"optimization": "set_Softmax_input_int16"})
    bundle, _ = export(config)
    nodes = onnx.load(bundle / "npu_0.onnx").graph.node
    parts = {node.name for node in nodes if node.op_type != "Conv" and node.op_type != "Relu"}
    assert len(parts) > 1
    assert config_of(bundle)["node_info"] == {name: {"InputType": "int16"} for name in parts}


def test_settings_are_translated_for_another_board(tmp_path):
    config = write_config(
        tmp_path,
        model={"node_info": {"n0": INT16}, "output_model_file_prefix": "mine"},
        calibration={"optimization": "set_all_nodes_int16, asymmetric", "calibration_type": "kl"},
        compiler={"optimize_level": "O3", "advice": 1, "input_source": {"x0": "resizer"}},
    )
    bundle, answer = export(config, "--target", "rdk-s100")
    expected = {"optimize_level": "O2", "optimization": "set_all_nodes_int16", "advice": 1}
    expected |= {"output_model_file_prefix": "mine", "input_source": {"x0": "resizer"}}
    assert expected.items() <= config_of(bundle).items()
    assert "`asymmetric`" in said(answer, "config-unused")
    bundle, answer = export(config, "--target", "rdk-x3")
    written = config_of(bundle)
    assert (written["run_on_bpu"], written["calibration_type"]) == ("n0", "kl")
    assert not {"node_info", "optimization", "advice"} & written.keys()
    assert all(word in said(answer, "config-unused") for word in ("no int16 for `n0`", "`advice`"))


def test_quant_config_from_a_file(tmp_path):
    settings = {
        "model_config": {"all_node_type": "int16"},
        "node_config": {"n0": {"qtype": "int8"}},
    }
    (tmp_path / "q.json").write_text(json.dumps(settings))
    config = write_config(
        tmp_path, model={"march": "nash-e"}, calibration={"quant_config": "q.json"}
    )
    assert config_of(export(config)[0])["quant_config"] == settings
    bundle, answer = export(config, "--target", "rdk-x5")
    assert config_of(bundle)["optimization"] == "set_all_nodes_int16"
    assert "`node_config`" in said(answer, "config-unused")


def test_other_verbs_and_vendors_name_what_they_cannot_carry(tmp_path):
    samples(tmp_path / "data", np.uint8)
    config = write_config(tmp_path, calibration={"cal_data_dir": "data"}, compiler={"jobs": 2})
    assert edgewise("check", "--config", config)["targets"][0]["target"] == "rdk-x5"
    answer = edgewise("optimize", "--config", config, "-o", tmp_path / "m.ewa")
    assert "`jobs`" in said(answer, "config-unused")
    bundle, _ = export(config, tmp_path / "m.ewa")
    assert config_of(bundle)["jobs"] == 2
    bundle, answer = export(config, "--target", "hailo8")
    assert "`jobs`" in said(answer, "config-unused")
    assert manifest_of(bundle)["preprocessing"]["x0"]["color"] == "bgr"


def test_a_picture_that_the_host_must_read_first_is_not_taken_as_nv12(tmp_path):
    bundle, answer = export(write_config(tmp_path, calibration={"run_on_cpu": "n0"}))
    assert config_of(bundle)["input_type_rt"] == "featuremap"
    assert "`input_type_rt`" in said(answer, "config-unused")


def test_a_node_that_is_folded_away_does_not_stop_the_work(tmp_path):
    g = Graph()
    g.save(tmp_path, g.conv(g.Identity(g.conv(g.input(*SHAPE), 3, 4)), 4, 4))
    _, answer = export(write_config(tmp_path, model={"node_info": {"n1": INT16}}))
    assert "`n1` is in no NPU segment" in said(answer, "config-unused")
