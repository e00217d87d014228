"""Hailo archives, against ONNX Runtime on the same network."""

import json

import numpy as np
import pytest
from graphs import Graph
from har_files import Twins, twins
from harness import (
    assert_close,
    codes,
    diagnostic,
    edgewise,
    errors,
    execute,
    oracle,
    refusal,
    run_on,
)


def changes(model, har):
    process = execute("verify", model, "--against", har, "--json")
    answer = json.loads(process.stdout)
    assert process.returncode == (0 if answer["passed"] else 1)
    return answer["passed"], {change["kind"]: change for change in answer["changes"][::-1]}


def test_a_float_archive_runs(tmp_path):
    t, model, har = twins(tmp_path)
    maps, scores = oracle(model, t.g.feeds)
    feeds = {"net/input_layer0": t.g.feeds["x0"].transpose(0, 2, 3, 1)}
    assert_close(run_on(har, feeds, tmp_path), [maps.transpose(0, 2, 3, 1), scores])
    answer = edgewise("inspect", har)
    assert answer["kind"] == "har"
    assert "conv, dw" in diagnostic(answer, "layers-unchecked")["message"]
    edgewise("report", har, "-o", tmp_path / "report.html")
    assert "net/maxpool5" in (tmp_path / "report.html").read_text()


def test_a_faithful_archive_passes(tmp_path):
    _, model, har = twins(tmp_path)
    answer = edgewise("verify", model, "--against", har)
    assert [change["kind"] for change in answer["changes"]] == ["other-end-nodes"]
    assert [(rung["against"], rung["passed"]) for rung in answer["rungs"]] == [("source", True)]


def test_other_weights_fail(tmp_path):
    t, model, _ = twins(tmp_path)
    t.arrays["net/conv1/bias:0"] += 0.1
    passed, found = changes(model, t.write(tmp_path))
    assert not passed
    assert "dropped-nodes" not in found


def test_a_dropped_node_is_named(tmp_path):
    t, model, _ = twins(tmp_path)
    layer = t.layers["net/conv1"]
    layer["params"]["activation"], relu = "linear", layer["original_names"].pop()
    passed, found = changes(model, t.write(tmp_path))
    assert not passed
    assert found["dropped-nodes"]["nodes"] == [relu]


def test_other_end_nodes(tmp_path):
    t = Twins()
    x = t.conv(t.layer("input_layer", [], t.g.input(1, 3, 8, 8), [8, 8, 3]), 4)
    _, har = t.save(tmp_path, x)
    last = t.g.conv(x[1], 4, 4)
    passed, found = changes(t.g.save(tmp_path, t.g.Mul(t.g.Exp(last), last)), har)
    assert not passed
    assert found["other-end-nodes"]["nodes"] == ["n1"]
    assert found["dropped-nodes"]["nodes"] == ["n2"]


def test_a_lost_axis(tmp_path):
    t = Twins()
    views = t.g.Reshape(t.g.input(1, 6, 3, 8, 10), [6, 3, 8, 10])
    x = t.layer("input_layer", [], views, [8, 10, 3])
    passed, found = changes(*t.save(tmp_path, t.conv(x, 4)))
    assert not passed
    assert "[1,6,3,8,10]" in found["lost-axis"]["message"]


def test_another_models_archive_is_refused(tmp_path):
    _, _, har = twins(tmp_path)
    g = Graph()
    model = g.save(tmp_path, g.Relu(g.input(1, 3, 16, 24)))
    assert refusal("verify", model, "--against", har)["code"] == "input-mismatch"


def test_a_splitter_gives_each_reader_its_part(tmp_path):
    t = Twins()
    x = t.layer("feature_splitter", [t.layer("input_layer", [], "x", [4, 4, 6])], "", [4, 4, 3])
    t.layers[x[0]]["output_shapes"] *= 2
    t.layer("output_layer", [t.layer("ew_sub", [x, x], "", [4, 4, 3])], "", [4, 4, 3])
    array = t.g.noise(1, 4, 4, 6)
    found = run_on(t.write(tmp_path), {"net/input_layer0": array}, tmp_path)
    assert_close(found, [np.subtract(*np.split(array, 2, axis=3))])


def test_an_unknown_layer_is_shown_and_not_run(tmp_path):
    t, model, _ = twins(tmp_path)
    t.layers["net/maxpool5"]["type"] = "deconv"
    har = t.write(tmp_path)
    assert diagnostic(edgewise("inspect", har), "opaque-operator")["nodes"] == ["net/maxpool5"]
    assert "check-skipped" in codes(edgewise("verify", model, "--against", har))


@pytest.mark.parametrize("share", [0.1, 0.3, 0.6])
def test_a_cut_off_archive(tmp_path, share):
    _, _, har = twins(tmp_path)
    har.write_bytes(har.read_bytes()[: int(share * har.stat().st_size)])
    assert errors("inspect", har)[0]["code"] == "file-damaged"
