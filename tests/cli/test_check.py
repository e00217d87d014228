"""`check`, the rewrites that make a model fit, and where the rest is put."""

import json

import numpy as np
import pytest
import target_pages
from bundles import chain_outputs, checked_segments
from detectors import dfl_head
from graphs import Graph
from harness import DEMO, assert_close, edgewise, execute, oracle, refusal

NPUS = """
    hailo8 hailo8l hailo10h hailo15h hailo15l rdk-x3 rdk-x5 rdk-s100 ethos-u55 ethos-u65 ethos-u85
    rk3562 rk3566 rk3576 rk3588 rv1106
"""


def verdicts(model, targets, *flags):
    process = execute("check", model, "--target", targets, "--json", *flags)
    found = json.loads(process.stdout)["targets"]
    assert process.returncode == (0 if all(verdict["fits"] for verdict in found) else 1)
    return found


def verdict(model, target, *flags):
    (found,) = verdicts(model, target, *flags)
    return found


def devices(found):
    return [segment["device"] for segment in found["segments"]]


def on_host(found):
    return {p["node"]: p["reason"] for p in found["placements"] if p["device"] == "host"}


def node_of(tensor):
    return tensor.rsplit("_", 1)[0]


def sampled(g, x, size=8):
    """An operator that no NPU has."""
    return g.GridSample(x, g.noise(1, size, size, 2))


def test_all_targets_in_one_table():
    assert [v["target"] for v in verdicts(DEMO / "shapes.onnx", "all")] == NPUS.split()
    lines = execute("check", DEMO / "shapes.onnx", "--target", "all").stdout.splitlines()
    assert [line.split()[:2] for line in lines[2:-1]] == [[name, "yes"] for name in NPUS.split()]


@pytest.mark.parametrize(
    ("flags", "targets"),
    [
        (("--march", "bayes-e"), ["rdk-x5"]),
        (("--hw-arch", "hailo8l"), ["hailo8l"]),
        (("--target", "RDK_X3,ethos-u55-128"), ["rdk-x3", "ethos-u55"]),
        (("--target", "rk3568", "hailo8", "--target", "cpu"), ["rk3566", "hailo8", "cpu"]),
        ((), ["cpu"]),
    ],
)
def test_spellings_of_targets(flags, targets):
    answer = edgewise("check", *flags, DEMO / "shapes.onnx")
    assert [found["target"] for found in answer["targets"]] == targets


def test_every_violation_comes_in_one_run_grouped_by_cause(tmp_path):
    g = Graph()
    first = sampled(g, g.conv(g.input(1, 3, 8, 8), 3, 4))
    large = g.conv(first, 4, 4, kernel=9)
    second = sampled(g, large)
    model = g.save(tmp_path, g.conv(second, 4, 4))
    found = verdict(model, "rdk-x3")
    outcomes = {v["node"]: (v["outcome"], v["severity"]) for v in found["violations"] if v["node"]}
    assert outcomes == {
        node_of(first): ("host", "error"),
        node_of(large): ("rewritten", "note"),
        node_of(second): ("host", "error"),
    }
    assert all(v["help"] and v["message"] for v in found["violations"])
    assert devices(found) == ["npu", "host", "npu", "host", "npu"]
    assert [c["to"] for c in found["crossings"]] == ["host", "npu", "host", "npu"]
    text = execute("check", model, "--target", "rdk-x3").stdout
    assert f"\n  {node_of(first)}: the operator is grid_sample\n  {node_of(second)}: " in text

    as_it_is = verdict(model, "rdk-x3", "--no-rewrite")
    assert set(on_host(as_it_is)) == {node_of(first), node_of(large), node_of(second)}
    assert as_it_is["npu_mac_share"] == pytest.approx((12 + 16) / (12 + 16 + 16 * 81))


def test_cheap_nodes_follow_to_the_host_only_where_that_saves_crossings(tmp_path):
    g = Graph()
    features = g.Relu(g.conv(g.input(1, 3, 8, 8), 3, 6))
    parts = g.Split(features, np.array([2, 2, 2]), axis=1, outputs=3)
    between = g.Relu(sampled(g, parts[0]))
    joined = g.Concat(sampled(g, between), sampled(g, parts[1]), sampled(g, parts[2]), axis=1)
    model = g.save(tmp_path, g.conv(g.Relu(joined), 6, 2))
    found = verdict(model, "hailo8")
    assert devices(found) == ["npu", "host", "npu"]
    assert [crossing["tensor"] for crossing in found["crossings"]] == [features, joined]
    drawn = {node for node, reason in on_host(found).items() if reason == "fewer-crossings"}
    assert drawn == set(map(node_of, (parts[0], between, joined)))


def test_the_user_places_nodes(tmp_path):
    g = Graph()
    middle = g.conv(g.conv(g.input(1, 3, 8, 8), 3, 4), 4, 4, kernel=9)
    last = g.Softmax(g.conv(middle, 4, 4), axis=1)
    model = g.save(tmp_path, last)
    asked = verdict(model, "rdk-x3", "--run-on-cpu", node_of(middle))
    assert asked["fits"]
    assert on_host(asked) == {node_of(middle): "asked", node_of(last): "tail"}
    forced = verdict(model, "rdk-x3", "--run-on-npu", node_of(middle), node_of(last))
    assert not on_host(forced)
    assert {v["outcome"] for v in forced["violations"] if v["node"] == node_of(middle)} == {"kept"}

    flags = ("check", model, "--target", "rdk-x3", "--run-on-cpu")
    assert node_of(middle) in refusal(*flags, node_of(middle) + "x")["help"]
    assert refusal(*flags, "n1", "--run-on-npu", "n1")["nodes"] == ["n1"]


def test_boxes_and_scores_under_one_scale_are_warned_of(corpus):
    model = corpus / "cases/yolov8_detect/model.onnx"
    for flags, expected in [((), 0), (("--no-cut",), 1)]:
        violations = verdict(model, "rdk-x5", *flags)["violations"]
        assert [v["code"] for v in violations].count("shared-scale") == expected


def test_samples_show_ranges_that_the_structure_does_not(tmp_path):
    g = Graph()
    x = g.input(1, 3, 4, 4)
    joined = g.Concat(g.conv(x, 3, 2), g.Conv(x, g.noise(2, 3, 1, 1, scale=500)), axis=1)
    model = g.save(tmp_path, g.conv(joined, 4, 2))
    np.save(tmp_path / "x.npy", g.feeds[x])
    found = verdict(model, "hailo8", "--calib", tmp_path / "x.npy")
    assert found["fits"]
    assert [v["node"] for v in found["violations"] if v["code"] == "shared-scale"] == [
        node_of(joined)
    ]


def test_the_tail_is_no_violation(tmp_path):
    g = Graph()
    found = verdict(g.save(tmp_path, *dfl_head(g)), "hailo10h")
    assert found["fits"]
    assert set(on_host(found).values()) == {"tail"}


def attention(g, x):
    """As timm spells it, with a tensor of five axes."""
    tokens = g.Transpose(g.Reshape(x, [1, 8, 144]), perm=[0, 2, 1])
    heads = g.Reshape(g.MatMul(tokens, g.noise(8, 24, scale=0.3)), [1, 144, 3, 2, 4])
    heads = g.Transpose(heads, perm=[2, 0, 3, 1, 4])
    q, k, v = (g.Gather(heads, index, axis=0) for index in range(3))
    weights = g.Softmax(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), axis=-1)
    return g.Reshape(g.Transpose(g.MatMul(weights, v), perm=[0, 1, 3, 2]), [1, 8, 12, 12])


def lstm(g, x):
    steps = g.Transpose(
        g.Reshape(g.MaxPool(x, kernel_shape=[12, 4], strides=[1, 4]), [1, 8, 3]), perm=[2, 0, 1]
    )
    states = g.LSTM(steps, g.noise(1, 32, 8), g.noise(1, 32, 8), hidden_size=8)
    return g.Reshape(g.Transpose(g.Reshape(states, [1, 3, 8]), perm=[0, 2, 1]), [1, 8, 3, 1])


def focus(g, x):
    parts = [g.Slice(x, [y, z], [12, 12], [2, 3], [2, 2]) for z in (0, 1) for y in (0, 1)]
    return g.conv(g.Concat(*parts, axis=1), 32, 8)


REWRITES = {
    "large pool": (
        "rdk-x3",
        lambda g, x: g.AveragePool(x, kernel_shape=[12, 12], strides=[12, 12], pads=[0] * 4),
    ),
    "large max pool": ("rk3588", lambda g, x: g.MaxPool(x, kernel_shape=[13, 13], pads=[6] * 4)),
    "large kernel": ("rdk-x3", lambda g, x: g.conv(x, 8, 8, kernel=11)),
    "reflection": ("hailo8", lambda g, x: g.Pad(x, [0, 0, 2, 1, 0, 0, 1, 2], mode="reflect")),
    "transposed": ("hailo8", lambda g, x: g.ConvTranspose(x, g.noise(8, 8, 2, 2), strides=[2, 2])),
    "odd transposed": (
        "rdk-x3",
        lambda g, x: g.ConvTranspose(x, g.noise(8, 8, 3, 3), strides=[1, 1]),
    ),
    "focus": ("hailo10h", focus),
    "lstm": ("hailo10h", lstm),
    "attention": ("hailo10h", attention),
    "layer norm": ("rdk-x5", lambda g, x: g.LayerNormalization(x, g.noise(12), g.noise(12))),
}


@pytest.mark.parametrize("name", REWRITES)
def test_a_rewrite_makes_one_exact_segment(tmp_path, name):
    target, spell = REWRITES[name]
    g = Graph()
    model = g.save(tmp_path, g.conv(spell(g, g.Relu(g.conv(g.input(1, 3, 12, 12), 3, 8))), 8, 2))
    (found,) = edgewise("export", model, "--target", target, "-o", tmp_path / "b")["targets"]
    assert found["fits"]
    assert len(checked_segments(tmp_path / "b")) == 1
    assert_close(chain_outputs(tmp_path / "b", g.feeds), oracle(model, g.feeds))


def test_the_limits_pages_are_those_of_the_rules():
    for path, text in target_pages.pages(edgewise("targets")["targets"]).items():
        assert path.read_text() == text, "run tests/cli/target_pages.py"


def test_each_rule_has_a_name_of_its_own_and_a_source():
    for chip in edgewise("targets")["targets"]:
        assert len({limit["rule"] for limit in chip["limits"]}) == len(chip["limits"])
        assert all(limit["source"] and limit["text"] for limit in chip["limits"])
