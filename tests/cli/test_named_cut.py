"""--start-node-names, --end-node-names, and the names that a zoo gives."""

import shlex

import pytest
from detectors import assert_detections, dfl_head
from graphs import Graph
from harness import (
    assert_close,
    codes,
    edgewise,
    errors,
    execute,
    input_flags,
    oracle,
    refusal,
    run_on,
)


@pytest.fixture
def detector(tmp_path):
    g = Graph()
    return g, g.save(tmp_path, *dfl_head(g))


def test_the_printed_flags_give_the_same_cut_whatever_the_names(tmp_path):
    g = Graph()
    outputs = dfl_head(g)
    for node in g.nodes:
        node.name = f"it's $({node.name}); a,b"
    model = g.save(tmp_path, *outputs)
    proposed = edgewise("inspect", model)
    assert proposed["cut_flags"] in execute("inspect", model).stdout
    assert proposed["cut_reason"]
    given = edgewise("inspect", *shlex.split(proposed["cut_flags"]), model)
    assert (given["cut"], given["detector"]) == (proposed["cut"], proposed["detector"])


def test_tensor_names_in_the_users_order_and_with_commas(detector):
    _, model = detector
    cut = edgewise("inspect", model)["cut"][::-1]
    assert (
        edgewise("inspect", model, "--end-node-names", ",".join(p["tensor"] for p in cut))["cut"]
        == cut
    )


def test_an_early_cut_loses_nothing(detector, tmp_path):
    g, model = detector
    flags = ("--start-node-names", "n2", "--end-node-names", "n4")
    answer = edgewise(
        "convert", model, *flags, "--calib", *input_flags(g.feeds, tmp_path), "-o", tmp_path / "c"
    )
    assert [(s["device"], s["inputs"]) for s in answer["segments"]] == [
        ("host", ["x0"]),
        ("npu", ["n1_0"]),
        ("host", ["n4_0"]),
    ]
    assert 0 < answer["int8_mac_share"] < 0.6
    expected = oracle(model, g.feeds)
    assert_close(
        run_on(tmp_path / "c/model.ewa", g.feeds, tmp_path, "--stage", "optimized"), expected
    )
    assert_detections(model, g, tmp_path, *(array[0].T for array in expected), *flags)


def test_nothing_is_fused_across_a_named_cut(tmp_path):
    g = Graph()
    layer = g.conv(g.input(1, 3, 4, 4), 3, 4)
    model = g.save(tmp_path, g.Mul(g.Identity(layer), 2.0))
    assert edgewise("inspect", model)["operators"] == {"conv": 1}
    assert edgewise("inspect", model, "--end-node-names", "n1")["operators"] == {
        "conv": 1,
        "multiply": 1,
    }


def test_every_wrong_name_is_answered_in_one_run(tmp_path):
    g = Graph()
    outputs = dfl_head(g)
    for node in g.nodes:
        node.name = f"/head/{node.name}/{node.op_type}"
    found = errors(
        "inspect",
        g.save(tmp_path, *outputs),
        "--start-node-names",
        "X0",
        "--end-node-names",
        "/head/n8/conv",
        "head/n9/Conv",
    )
    assert [error["code"] for error in found] == ["unknown-node"] * 3
    assert [error["nodes"][0] for error in found] == ["x0", "/head/n8/Conv", "/head/n9/Conv"]


def test_a_name_that_is_one_nodes_and_anothers_output(detector, tmp_path):
    g, _ = detector
    g.nodes[3].name = "n0_0"
    error = refusal("inspect", g.save(tmp_path, g.nodes[-1].output[0]), "--end-node-names", "n0_0")
    assert (error["code"], error["nodes"]) == ("ambiguous-node", ["n0_0", "n0"])


def test_an_end_before_the_start(detector):
    assert (
        refusal("inspect", detector[1], "--start-node-names", "n4", "--end-node-names", "n1")[
            "code"
        ]
        == "invalid-cut"
    )


@pytest.mark.parametrize(
    ("ends", "stale"), [("[n11, n10, n9, n8]", False), ("[Conv_1058]", True), ("[n2]", True)]
)
def test_a_zoos_end_nodes_are_taken_unless_stale(detector, tmp_path, ends, stale):
    _, model = detector
    (tmp_path / "cfg/networks").mkdir(parents=True)
    (tmp_path / "cfg/networks/tiny_net.yaml").write_text(
        f"network: {{network_name: tiny_net}}\nparser:\n  nodes: [null, {ends}]\n"
        "  normalization_params: {mean_list: [1, 2, 3], std_list: [50, 60, 70]}\n"
    )
    structural = edgewise("inspect", model)["cut"]
    named = model.rename(tmp_path / "Tiny-Net_640.onnx")
    answer = edgewise("parse", named, "--zoo", tmp_path / "cfg", "-o", tmp_path / "m.ewa")
    assert ("zoo-stale" in codes(answer)) == stale
    assert answer["cut"] == (structural if stale else [structural[i] for i in (3, 1, 2, 0)])
    recipe = answer["inputs"][0]["preprocessing"]
    assert (recipe["mean"], recipe["std"]) == ([1, 2, 3], [50, 60, 70])


@pytest.mark.parametrize("name", ["yolov8n", "yolo11n", "yolov8n_seg"])
def test_the_real_zoo_agrees_with_the_structural_cut(corpus, name):
    model = corpus / f"onnx/{name}.onnx"
    answer = edgewise("inspect", model, "--zoo", corpus / "hailo-zoo/cfg")
    assert answer["inputs"][0]["preprocessing"]["std"] == [255] * 3
    assert sorted(answer["cut"], key=str) == sorted(edgewise("inspect", model)["cut"], key=str)
