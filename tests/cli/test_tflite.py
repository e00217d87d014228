"""TFLite files as a whole: trained models, names, shapes, and files that cannot be used."""

import json
import subprocess
import zipfile

import cv2
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers
from harness import (
    PROGRAM,
    assert_close,
    codes,
    edgewise,
    errors,
    input_flags,
    refusal,
    run_on,
    shape_flags,
)
from tflite_files import RELU, Net, OpResolverType, Quantized, litert, options, schema

# Each model's pixel range.
FLOAT_MODELS = {
    "blazeface_short": (-1, 1),
    "deeplabv3_257": (-1, 1),
    "mobilenet_v1_025_224": (-1, 1),
    "resnet8_cifar10": (0, 255),
    "selfie_segmentation_fp16": (0, 1),
    "vww_96": (0, 1),
    "yolov5n_fp16": (0, 1),
}


def reals(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def picture_feeds(picture, model, low, high):
    (port,) = Interpreter(model_path=str(model)).get_input_details()
    pixels = cv2.resize(cv2.imread(picture), port["shape"][2:0:-1])[None, ..., ::-1]
    return {port["name"]: (pixels * ((high - low) / 255) + low).astype(port["dtype"])}


def every_form(model, folder):
    edgewise("parse", model, "-o", folder / "model.ewa")
    edgewise("compile", folder / "model.ewa", "-o", folder / "model.ewm")
    return model, folder / "model.ewa", folder / "model.ewm"


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_a_float_model_agrees_with_litert(corpus, tmp_path, name):
    model = corpus / f"tflite/{name}.tflite"
    feeds = picture_feeds(min((corpus / "coco/eval").iterdir()), model, *FLOAT_MODELS[name])
    expected = litert(model, feeds, OpResolverType.AUTO)
    for form in every_form(model, tmp_path):
        assert_close(run_on(form, feeds, tmp_path), expected, 3e-4)


def test_an_integer_model_is_within_a_few_steps_of_litert(corpus, tmp_path):
    model = corpus / "tflite/vww_96_int8.tflite"
    forms = every_form(model, tmp_path)
    for picture in sorted((corpus / "coco/eval").iterdir())[:5]:
        feeds = picture_feeds(picture, model, -128, 127)
        (expected,) = litert(model, feeds)
        for form in forms:
            (found,) = run_on(form, feeds, tmp_path)
            assert found.dtype == np.int8
            assert np.abs(found.astype(int) - expected).max() <= 8


def small_net(shape=(1, 6, 6, 3), signature=None, names=("conv", "pooled")):
    net = Net()
    x = net.input(reals(*shape), "picture", signature)
    table = options("Conv2D", strideH=1, strideW=1, fusedActivationFunction=RELU)
    inputs = [x, net.constant(reals(4, 3, 3, 3)), net.constant(reals(4))]
    x = net.add("CONV_2D", inputs, table, name=names[0], shape=(*shape[:3], 4))
    net.add("MEAN", [x, net.constant([1, 2])], options("Reducer"), name=names[1], shape=(1, 4))
    return net


def parsed_graph(model, folder):
    edgewise("parse", model, "-o", folder / "model.ewa")
    with zipfile.ZipFile(folder / "model.ewa") as archive:
        return json.loads(archive.read("graphs/parsed.json"))


def test_an_archive_keeps_the_source(tmp_path):
    net = small_net()
    model = net.save(tmp_path)
    assert edgewise("inspect", model)["kind"] == "tflite"
    operators = [node["op"] for node in parsed_graph(model, tmp_path)["nodes"]]
    assert "pool" in operators
    assert "reduce" not in operators
    with zipfile.ZipFile(tmp_path / "model.ewa") as archive:
        assert archive.read("source/model.tflite") == model.read_bytes()
        assert "source/model.onnx" not in archive.namelist()
    found = run_on(tmp_path / "model.ewa", net.feeds, tmp_path, "--stage", "source")
    assert_close(found, litert(model, net.feeds))


@pytest.mark.parametrize(
    ("names", "unique"),
    [(("a", "b"), ("a", "b")), (("a", "a"), ("a#0", "a#1")), (("", "b"), ("CONV_2D#0", "b"))],
)
def test_nodes_are_named_after_their_outputs(tmp_path, names, unique):
    graph = parsed_graph(small_net(names=names).save(tmp_path), tmp_path)
    assert {name for node in graph["nodes"] for name in node["sources"]} == set(unique)


def test_tensors_keep_their_names_and_shapes(tmp_path):
    net = small_net()
    model, layers = net.save(tmp_path), tmp_path / "layers"
    run_on(model, net.feeds, tmp_path, "--stage", "source", "--dump-layers", layers)
    (dumped,) = layers.glob("*_conv.npy")
    net.graph.outputs = [3]
    assert_close([np.load(dumped)], litert(net.save(tmp_path), net.feeds))


def test_free_axes(tmp_path):
    answer = edgewise("inspect", small_net(signature=[-1, 6, 6, 3]).save(tmp_path))
    assert "batch-assumed" in codes(answer)
    model = small_net((1, 1, 1, 3), [-1, -1, -1, 3]).save(tmp_path)
    error = refusal("inspect", model)
    assert (error["code"], "picture=[batch,height,width,3]" in error["help"]) == ("free-axes", True)
    feeds = {"picture": reals(2, 5, 7, 3)}
    assert_close(run_on(model, feeds, tmp_path, *shape_flags(feeds)), litert(model, feeds))


def test_integer_ports_keep_their_types_and_moves_are_not_rounded_again(tmp_path):
    net, kept = Net(), {"dtype": np.uint8, "levels": (0.5, 7)}
    x = net.input(Quantized(np.zeros((1, 4, 4, 2), np.uint8), 0.5, 7))
    table = options("Pool2D", strideH=2, strideW=2, filterHeight=2, filterWidth=2)
    x = net.add("RESHAPE", [net.add("MAX_POOL_2D", [x], table, **kept), net.constant([8])], **kept)
    net.add("QUANTIZE", [x], dtype=np.int8, levels=(0.7, 0))
    model = net.save(tmp_path)
    answer = edgewise("inspect", model)
    assert (answer["inputs"][0]["dtype"], answer["outputs"][0]["dtype"]) == ("uint8", "int8")
    attributes = [node["attributes"] for node in parsed_graph(model, tmp_path)["nodes"]]
    scales = [a["alpha"] for a in attributes if a.get("function") == "fake_quantize"]
    assert scales == pytest.approx([0.5, 0.7])


def test_data_after_the_flatbuffer(tmp_path):
    net = small_net()
    expected = litert(net.save(tmp_path), net.feeds)
    weights = net.model.buffers[1]
    data, weights.data, weights.offset, weights.size = weights.data, None, 4097, weights.data.size
    model = net.save(tmp_path)
    model.write_bytes(model.read_bytes().ljust(4097, b"\0") + data.tobytes())
    assert_close(run_on(model, net.feeds, tmp_path), expected)
    model.write_bytes(model.read_bytes()[:-1])
    assert refusal("inspect", model)["code"] == "file-damaged"


def test_unknown_operators_are_kept(tmp_path):
    net, shape = Net(), (2, 3)
    x = net.add("FlexErf", [net.input(reals(*shape))], name="first", shape=shape)
    x = net.add("FlexErf", [net.add("RELU", [x])], name="second", shape=shape)
    x = net.add("ATAN2", [x, x], name="third", shape=shape)
    x = net.add("RELU", [x], name="fourth", shape=shape)
    net.model.operatorCodes[-1].builtinCode = 999
    net.add("Pair", [x], outputs=[net.tensor(shape=[5], name="a"), net.tensor(np.int32, [1, 2])])
    model = net.save(tmp_path)
    answer = edgewise("parse", model, "-o", tmp_path / "model.ewa")
    assert [(port["shape"], port["dtype"]) for port in answer["outputs"]] == [
        ([5], "float32"),
        ([1, 2], "int32"),
    ]
    warnings = [d for d in answer["diagnostics"] if d["code"] == "opaque-operator"]
    assert {d["message"].split()[2]: d["nodes"] for d in warnings} == {
        "ATAN2": ["third"],
        "BUILTIN_999": ["fourth"],
        "FlexErf": ["first", "second"],
        "Pair": ["a"],
    }
    assert errors("run", model, "--input", *input_flags(net.feeds, tmp_path))


def test_one_run_lists_every_problem(tmp_path):
    net, shape = Net(), (2, 3)
    x = net.input(reals(*shape))
    x = net.add("ADD", [x, net.constant(reals(4))], name="unfit", shape=shape)
    x = net.add("RELU", [x], name="fine", shape=shape)
    x = net.add("RESHAPE", [x, net.input(np.int32([2, 3]), "sizes")], name="late", shape=shape)
    x = net.add("TANH", [x], name="misdeclared", shape=(3, 2))
    net.add("TANH", [x], name="mistyped", dtype=np.int32)
    found = errors("inspect", net.save(tmp_path))
    assert [(error["nodes"], error["code"]) for error in found] == [
        (["unfit"], "invalid-node"),
        (["late"], "unsupported-operator"),
        (["misdeclared"], "invalid-node"),
        (["mistyped"], "invalid-node"),
    ]
    assert "`sizes`" in found[1]["message"]
    assert "[2,3]" in found[2]["message"]
    assert "[3,2]" in found[2]["message"]


@pytest.mark.parametrize(
    ("tensor", "field", "value", "named"),
    [
        (0, "type", schema.TensorType.INT16, "int16"),
        (3, "type", schema.TensorType.INT16, "int16"),
        (1, "type", schema.TensorType.INT4, "int4"),
        (1, "sparsity", schema.SparsityParametersT(), "sparse"),
        (1, "externalBuffer", 1, "external"),
        (2, "isVariable", True, "state"),
    ],
)
def test_exotic_tensors_are_refused_by_name(tmp_path, tensor, field, value, named):
    net = small_net()
    setattr(net[tensor], field, value)
    error = refusal("inspect", net.save(tmp_path))
    assert named in error["message"]
    assert f"`{net[tensor].name}`" in error["message"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda net: setattr(net[1], "buffer", 99),
        lambda net: setattr(net[1], "shape", [4, 3, 3, 300]),
        lambda net: setattr(net.graph.operators[0], "opcodeIndex", 2),
        lambda net: setattr(net.graph.operators[0], "inputs", [0, 1, 99]),
        lambda net: setattr(net.graph.operators[0], "outputs", [-1]),
        lambda net: setattr(net.graph, "outputs", [99]),
        lambda net: setattr(net.graph, "inputs", [-2]),
        lambda net: setattr(net.model, "subgraphs", []),
    ],
)
def test_an_index_or_size_out_of_range(tmp_path, damage):
    net = small_net()
    damage(net)
    assert refusal("inspect", net.save(tmp_path))["code"] == "file-damaged"


def test_a_cut_off_file(tmp_path):
    model = small_net().save(tmp_path)
    whole = model.read_bytes()
    for size in range(8, len(whole), 23):
        model.write_bytes(whole[:size])
        error = refusal("inspect", model)
        assert (error["code"], str(model) in error["message"]) == ("file-damaged", True)


def test_no_changed_byte_crashes(tmp_path):
    net = small_net()
    boxes = net.add("RESHAPE", [net.graph.outputs[0], net.constant([1, 1, 4])])
    numbers = "y_scale x_scale h_scale w_scale nms_score_threshold nms_iou_threshold max_detections"
    settings = flexbuffers.Dumps(dict.fromkeys(numbers.split(), 1) | {"num_classes": 4})
    inputs, outputs = [boxes, boxes, net.constant(reals(1, 4))], [net.tensor() for _ in range(4)]
    net.add("TFLite_Detection_PostProcess", inputs, settings, outputs)
    model = net.save(tmp_path)
    edgewise("inspect", model)
    whole, random, seen = model.read_bytes(), np.random.default_rng(0), set()
    for position in random.choice(len(whole), 150, replace=False):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << random.integers(8)
        model.write_bytes(damaged)
        process = subprocess.run([PROGRAM, "inspect", model, "--json"], capture_output=True)
        assert process.returncode in (0, 2), position
        seen.update(codes(json.loads(process.stdout)))
    assert "file-damaged" in seen
    assert "internal-error" not in seen
