"""`analyze` blames the right layers, with the figures that ONNX Runtime gives for them."""

import shlex

import numpy as np
import onnx
import pytest
from harness import DEMO, edgewise, execute, oracle, refusal, snr_db
from quantized import Converted, unequal_channels
from test_mixed_precision import PLAIN, chain


def only_with(file, rounding):
    """The QDQ file without the roundings of activations, but for one."""
    nodes, makers = [], {node.output[0]: node for node in file.graph.node}
    for node in file.graph.node:
        source = makers.get(node.input[0])
        if node.op_type == "DequantizeLinear" and source and source.input[0] != rounding:
            node = onnx.helper.make_node("Identity", source.input[:1], node.output)
        nodes.append(node)
    graph = onnx.helper.make_graph(
        nodes, "g", file.graph.input, file.graph.output, file.graph.initializer
    )
    return onnx.helper.make_model(graph, opset_imports=file.opset_import, ir_version=10)


def test_the_figures_are_those_of_each_rounding_alone(tmp_path):
    model = Converted(tmp_path, chain, *PLAIN)
    np.save(tmp_path / "one.npy", model.feeds["x0"])
    answer = edgewise("analyze", tmp_path / "model.ewa", "--calib", tmp_path / "one.npy")
    layers = {layer["node"]: layer for layer in answer["layers"]}
    assert set(layers) == {"x0", "n0", "n1", "n2", "n3", "n4"}
    effects = [layer["effect_db"] for layer in answer["layers"]]
    assert effects == sorted(effects)

    def run(file):
        return oracle(file.SerializeToString(), model.feeds)[0]

    (expected,), whole = model.expected(), run(model.qdq())
    (result,) = answer["results"]
    assert result["snr_db"] == pytest.approx(snr_db(whole, expected), abs=0.2)
    cosine = np.vdot(whole, expected) / np.linalg.norm(whole) / np.linalg.norm(expected)
    assert result["cosine"] == pytest.approx(cosine, abs=1e-5)
    assert layers["n4"]["accumulated"]["snr_db"] == pytest.approx(result["snr_db"])

    unrounded = run(only_with(model.qdq(), None))
    for node in ("x0", "n1", "n2"):
        found = run(only_with(model.qdq(), layers[node]["tensor"]))
        (effect,) = layers[node]["activations"]["results"]
        assert effect["snr_db"] == pytest.approx(snr_db(found, unrounded), abs=0.7)

    source, file = onnx.load(model.source), model.qdq()
    last = next(node for node in file.graph.node if node.name == "n4")
    maker = next(node for node in file.graph.node if node.output[0] == last.input[1])
    arrays = {t.name: onnx.numpy_helper.to_array(t) for t in file.graph.initializer}
    weights = arrays[maker.input[0]] * arrays[maker.input[1]].reshape(-1, 1, 1, 1)
    tensor = source.graph.initializer[-2]
    tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
    alone = layers["n4"]["weights"]["alone"]["snr_db"]
    assert alone == pytest.approx(snr_db(run(source), expected), abs=0.1)


def test_the_printed_flags_cure_the_guilty_layers(tmp_path):
    model = Converted(tmp_path / "a", unequal_channels, *PLAIN)
    command = ("analyze", model.source, *model.calibration, *PLAIN)
    assert {layer["node"] for layer in edgewise(*command)["layers"][:2]} <= {"n1", "n3", "n4"}
    flags = shlex.split(execute(*command).stdout.splitlines()[-1])
    assert flags == edgewise(*command)["cure"]
    assert (
        Converted(tmp_path / "b", unequal_channels, *PLAIN, *flags).snr_db() > model.snr_db() + 15
    )


def test_the_cure_for_weights_does_not_undo_that_for_tensors(tmp_path):
    flags = (*PLAIN, "--weight-bits", 4)
    model = Converted(tmp_path / "a", unequal_channels, *flags)
    cure = edgewise("analyze", model.source, *model.calibration, *flags)["cure"]
    kinds = [word.split("=")[1] for word in cure[1:]]
    assert {"int8", "int16"} <= set(kinds)
    assert kinds == sorted(kinds, key=lambda kind: kind != "int8")


def test_a_sound_model_needs_no_cure(tmp_path):
    model = Converted(tmp_path, lambda g: g.conv(g.input(1, 8, 8, 8), 8, 8))
    assert edgewise("analyze", tmp_path / "model.ewa", *model.calibration)["cure"] == []


def test_a_detectors_scores_and_boxes_are_judged_apart(demo):
    answer = edgewise("analyze", demo / "model.ewa", "--calib", DEMO / "calibration")
    assert [result["name"] for result in answer["results"]] == ["scores", "boxes"]
    untouched = [
        tuple(result["snr_db"] > 150 for result in layer["weights"]["results"])
        for layer in answer["layers"]
        if layer["weights"]
    ]
    assert set(untouched) == {(False, False), (False, True), (True, False)}


def test_it_needs_samples_and_a_float_model(demo):
    assert "--calib" in refusal("analyze", demo / "model.ewa")["message"]
    error = refusal("analyze", demo / "model.ewm", "--calib", DEMO / "calibration")
    assert ".ewa" in error["help"]


def test_the_unequal_depthwise_case_without_equalization(corpus):
    case = corpus / "cases/depthwise_unequal_ranges"
    flags = ("--calib", case / "calibration_0.npy", "--skip", "equalization,promotion")
    layers = edgewise("analyze", case / "model.onnx", *flags)["layers"]
    source = onnx.shape_inference.infer_shapes(onnx.load(case / "model.onnx"))
    source.graph.output.extend(source.graph.value_info)
    feeds = {source.graph.input[0].name: np.load(case / "input_0.npy")}
    names = [value.name for value in source.graph.output]
    tensors = dict(zip(names, oracle(source.SerializeToString(), feeds), strict=True))
    nodes = {node.name: node for node in source.graph.node}
    for layer in layers[:6]:
        # Weights suffer from the channels that they read.
        name = nodes[layer["node"]].input[0] if layer["weights"] else layer["tensor"]
        peaks = np.abs(tensors[name]).max((0, 2, 3))
        assert peaks.max() > 100 * peaks[peaks > 0].min()
