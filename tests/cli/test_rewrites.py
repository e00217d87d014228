"""--trace-rewrites and --max-rewrites."""

import re

import edgewise as ew
import pytest
from graphs import Graph
from harness import assert_close, edgewise, input_flags, oracle, run_on


@pytest.fixture
def network(tmp_path):
    g = Graph()
    x = g.conv(g.input(1, 3, 8, 8), 3, 4, 3)
    x = g.BatchNormalization(x, g.noise(4), g.noise(4), g.noise(4), 1 + g.noise(4) ** 2)
    x = g.Softmax(g.Mul(x, g.Sigmoid(x)), axis=1)
    x = g.ConvTranspose(x, g.noise(4, 2, 2, 2), strides=[2, 2])
    return g.save(tmp_path, g.Gemm(g.Flatten(x), g.noise(512, 5), g.noise(5))), g.feeds


def trace(answer):
    return [d["message"] for d in answer["diagnostics"] if d["code"] == "rewrite-applied"]


def test_each_rewrite_is_numbered_once_however_often_a_stage_is_made(network, tmp_path):
    model, feeds = network
    command = ("convert", model, "--calib", *input_flags(feeds, tmp_path), "-o", tmp_path / "out")
    assert trace(edgewise(*command)) == []
    notes = trace(edgewise(*command, "--trace-rewrites"))
    numbers, rewrites = zip(
        *(re.fullmatch(r"rewrite (\d+): (.*)", n).groups() for n in notes), strict=True
    )
    assert list(map(int, numbers)) == list(range(1, len(notes) + 1))
    assert len(set(rewrites)) == len(rewrites)
    assert {"fuse-activation at `n3`", "lower-conv-transpose at `n5`"} <= set(rewrites)
    assert trace(edgewise(*command, "--trace-rewrites", "--max-rewrites", 2)) == notes[:2]


@pytest.mark.parametrize("target", ["cpu", "rdk-x3"])
def test_a_model_is_right_wherever_its_rewrites_stop(network, tmp_path, target):
    model, feeds = network
    command = (
        "run",
        model,
        *input_flags(feeds, tmp_path),
        "--target",
        target,
        "--stage",
        "compiled",
    )
    notes = trace(edgewise(*command, "--trace-rewrites"))
    assert len(notes) >= 4
    for most in range(len(notes) + 1):
        flags = (*command[-4:], "--max-rewrites", most)
        assert trace(edgewise(*command[:-4], *flags, "--trace-rewrites")) == notes[:most]
        assert_close(run_on(model, feeds, tmp_path, *flags), oracle(model, feeds))


def test_what_is_left_out_stays_as_it_was(network):
    model, _ = network
    assert "sigmoid" not in ew.inspect(model)["operators"]
    assert ew.inspect(model, max_rewrites=0)["operators"]["sigmoid"] == 1

    def softmax_runs_on(**flags):
        (verdict,) = ew.check(model, target="rdk-x5", **flags)["targets"]
        return next(place["device"] for place in verdict["placements"] if place["node"] == "n4")

    assert (softmax_runs_on(), softmax_runs_on(max_rewrites=0)) == ("npu", "host")
