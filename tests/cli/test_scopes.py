"""Local functions, If, shapes that depend on data, unknown operators, and `parse --compare`."""

import json
import sys

import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import (
    assert_close,
    codes,
    diagnostic,
    edgewise,
    execute,
    input_flags,
    oracle,
    refusal,
    run_on,
)
from onnx import helper


def function(name, inputs, outputs, *nodes, **options):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, outputs, nodes, opsets, **options)


def save(g, folder, *outputs, functions=(), value_info=()):
    model = g.model(*outputs)
    model.functions.extend(functions)
    model.graph.value_info.extend(value_info)
    model.opset_import.append(helper.make_opsetid("local", 1))
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def branch(*nodes):
    return helper.make_graph(
        nodes, "branch", [], [helper.make_tensor_value_info(nodes[-1].output[0], 1, None)]
    )


def test_nested_functions_with_attributes_defaults_and_clashing_names(tmp_path):
    leaky = helper.make_node("LeakyRelu", ["x"], ["t"])
    leaky.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    leaky.attribute[0].ref_attr_name = "slope"
    inner = function(
        "Inner",
        ["x"],
        ["y"],
        leaky,
        helper.make_node("Add", ["t", "x"], ["y"]),
        attribute_protos=[helper.make_attribute("slope", 0.5)],
    )
    outer = function(
        "Outer",
        ["x0"],
        ["y", "t"],
        helper.make_node("Inner", ["x0"], ["t"], domain="local"),
        helper.make_node("Inner", ["t"], ["y"], domain="local", slope=3.0),
    )
    g = Graph()
    first, second = g.Outer(g.input(2, 5), domain="local", outputs=2)
    model = save(
        g,
        tmp_path,
        *g.Outer(g.Sub(first, second), domain="local", outputs=2),
        functions=[inner, outer],
    )
    assert_close(run_on(model, g.feeds, tmp_path), oracle(model, g.feeds))


def test_overloads_of_one_name_are_told_apart(tmp_path):
    functions = [
        function("F", ["x"], ["y"], helper.make_node(kind, ["x"], ["y"]), overload=kind)
        for kind in ("Abs", "Neg")
    ]
    g = Graph()
    x = g.input(2, 5)
    path = save(g, tmp_path, g.F(x, domain="local"), g.F(x, domain="local"), functions=functions)
    model = onnx.load(path)
    model.graph.node[0].overload, model.graph.node[1].overload = "Neg", "Abs"
    onnx.save(model, path)
    (values,) = g.feeds.values()
    assert_close(run_on(path, g.feeds, tmp_path), [-values, abs(values)])


def test_a_function_that_calls_itself_is_refused(tmp_path):
    g = Graph()
    endless = function(
        "Endless", ["x"], ["y"], helper.make_node("Endless", ["x"], ["y"], domain="local")
    )
    model = save(g, tmp_path, g.Endless(g.input(2), domain="local"), functions=[endless])
    assert "call themselves" in refusal("inspect", model)["message"]


@pytest.mark.parametrize("size", [1, 3])
def test_an_if_on_shapes_is_folded(tmp_path, size):
    g = Graph()
    x = g.Relu(g.input(1, size, 4))
    squeezed = branch(helper.make_node("Squeeze", [x], ["t"]))
    kept = branch(helper.make_node("Neg", [x], ["t"]))
    y = g.If(g.Equal(g.Gather(g.Shape(x), 1), 1), then_branch=squeezed, else_branch=kept)
    model = g.save(tmp_path, g.Tanh(y))
    assert "data-dependent" not in codes(edgewise("inspect", model))
    assert_close(run_on(model, g.feeds, tmp_path), oracle(model, g.feeds))


def by_value(g, x):
    fill = helper.make_node(
        "Constant", [], ["c"], value=onnx.numpy_helper.from_array(np.float32([7, 8]))
    )
    return g.If(
        g.Greater(g.ReduceMean(x, keepdims=0), 0.0),
        then_branch=branch(helper.make_node("Exp", [x], ["t"])),
        else_branch=branch(fill),
    )


@pytest.mark.parametrize("shift", [-100, 0.3, 100], ids=["none", "some", "all"])
@pytest.mark.parametrize(
    "tail",
    [
        lambda g, x: g.GatherND(x, g.Transpose(g.NonZero(g.Greater(x, 0.0)))),
        lambda g, x: g.Compress(
            x, g.Greater(g.ReduceMean(x, axes=[0, 2, 3], keepdims=0), 0.0), axis=1
        ),
        lambda g, x: g.Conv(x, g.Reshape(g.Tanh(x), [4, 4, 2, 2])),
        by_value,
    ],
)
def test_shapes_that_depend_on_data_run_from_a_compiled_model(tmp_path, tail, shift):
    g = Graph()
    x = g.Add(g.conv(g.input(1, 3, 4, 4), 3, 4), float(shift))
    model = g.save(tmp_path, tail(g, x), x)
    assert "data-dependent" in codes(edgewise("compile", model, "-o", tmp_path / "m.ewm"))
    expected = oracle(model, g.feeds)
    assert_close(run_on(tmp_path / "m.ewm", g.feeds, tmp_path), expected)
    (result,) = edgewise("run", tmp_path / "m.ewm", *input_flags(g.feeds, tmp_path))["results"]
    assert result["outputs"][0]["shape"] == list(expected[0].shape)


def test_one_run_lists_every_problem(tmp_path):
    g = Graph()
    x = g.input(1, 3, 8, 8)
    private = g.Squash(x, domain="local")
    wrong_weights = g.conv(private, 5, 4)
    declared = [
        helper.make_tensor_value_info(private, 1, [1, 3, 8, 8]),
        helper.make_tensor_value_info(wrong_weights, 1, [1, 4, 8, 8]),
    ]
    outputs = g.Reshape(wrong_weights, [7, 7]), g.Add(x, g.noise(5)), g.Det(x)
    process = execute("inspect", save(g, tmp_path, *outputs, value_info=declared), "--json")
    found = json.loads(process.stdout)["diagnostics"]
    assert process.returncode == 2
    assert [d["nodes"] for d in found if d["code"] == "invalid-node"] == [["n1"], ["n2"], ["n3"]]
    assert {"n0", "n4"} == {
        node for d in found if d["code"] == "opaque-operator" for node in d["nodes"]
    }
    assert all(d["help"] for d in found)


def test_unknown_operators_are_named_beside_free_axes(tmp_path):
    g = Graph()
    model = save(g, tmp_path, g.Squash(g.input(1, 4, declared=[1, "n"]), domain="local"))
    assert codes(json.loads(execute("inspect", model, "--json").stdout)) == [
        "opaque-operator",
        "free-axes",
    ]


def test_a_function_defines_a_private_operator(tmp_path):
    g = Graph()
    squash = function("Squash", ["x"], ["y"], helper.make_node("Tanh", ["x"], ["y"]))
    model = save(g, tmp_path, g.Squash(g.input(1, 4), domain="local"), functions=[squash])
    assert_close(run_on(model, g.feeds, tmp_path), [np.tanh(g.feeds["x0"])])


def test_compare_reports_each_output_against_both_runs(tmp_path):
    g = Graph()
    x = g.conv(g.input(1, 3, 8, 8), 3, 4, 3)
    model = g.save(tmp_path, g.Mul(x, g.Sigmoid(x)), g.Softmax(x))
    answer = edgewise(
        "parse", model, "--compare", "-o", tmp_path / "m.ewa", EDGEWISE_PYTHON=sys.executable
    )
    rows = answer["comparison"]
    assert [(row["output"], row["reference"]) for row in rows] == [
        (o, r) for r in ("source", "onnxruntime") for o in ("n2_0", "n3_0")
    ]
    assert 0 < rows[2]["max_error"] < 1e-5
    assert not {"no-reference", "rewrite-mismatch"} & set(codes(answer))

    alone = edgewise(
        "parse",
        model,
        "--compare",
        "-o",
        tmp_path / "m.ewa",
        EDGEWISE_PYTHON=str(tmp_path / "none"),
    )
    assert alone["comparison"] == rows[:2]
    assert "no independent proof" in diagnostic(alone, "no-reference")["message"]


def test_compare_fails_where_the_runs_differ(tmp_path):
    """In training mode, ONNX Runtime uses the batch's statistics."""
    g = Graph()
    statistics = g.noise(3), g.noise(3), g.noise(3), np.float32([1, 2, 3])
    y, *_ = g.BatchNormalization(g.input(1, 3, 4, 4), *statistics, training_mode=1, outputs=3)
    words = ("parse", g.save(tmp_path, y), "--compare", "-o", tmp_path / "m.ewa")
    process = execute(*words, EDGEWISE_PYTHON=sys.executable)
    assert process.returncode == 1
    assert "warning[rewrite-mismatch]" in process.stderr
    assert "by onnxruntime" in process.stderr
