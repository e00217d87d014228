"""Views and batches, and preprocessing inside the graph."""

import cv2
import numpy as np
import pytest
from graphs import Graph
from harness import assert_close, edgewise, input_flags, oracle, refusal, run_on, saved_outputs


def encoder(g, x):
    a = g.Relu(g.conv(x, 3, 4, 3, 2))
    gate = g.Sigmoid(g.conv(a, 4, 1))
    b = g.Mul(g.Add(g.Mul(g.conv(a, 4, 4, 3, group=2), gate), a), g.noise(4, 1, 1))
    joined = g.Concat(
        g.Slice(b, [1], [4], [1]), g.MaxPool(a, kernel_shape=[3, 3], pads=[1] * 4), axis=1
    )
    return g.ConvTranspose(g.Softmax(joined, axis=1), g.noise(7, 2, 2, 2), strides=[2, 2])


def cameras(g, shape=(1, 3, 3, 8, 12)):
    last = encoder(g, g.Reshape(g.input(*shape), [3, 3, 8, 12]))
    return last, g.conv(g.ReduceMax(last, axes=[0]), 2, 2)


@pytest.mark.parametrize("form", ["per-item", "fold"])
@pytest.mark.parametrize("shape", [(1, 3, 3, 8, 12), (3, 3, 8, 12), (1, 9, 8, 12)])
def test_both_forms_are_exact(tmp_path, shape, form):
    g = Graph()
    last, output = cameras(g, shape)
    model = g.save(tmp_path, output)
    answer = edgewise("compile", model, "--views", form, "-o", tmp_path / "m.ewm")
    assert answer["views"] == {
        "count": 3,
        "form": form,
        "independent": False,
        "last_tensors": [last],
    }
    assert [s["repeat"] for s in answer["segments"]] == ([3, 1] if form == "per-item" else [1])
    assert_close(run_on(tmp_path / "m.ewm", g.feeds, tmp_path), oracle(model, g.feeds))


def test_folded_convolutions_have_a_batch_of_one_and_cost_the_same(tmp_path):
    g = Graph()
    model = g.save(tmp_path, cameras(g)[1])
    layers = edgewise("bench", model, "--views", "fold", "--profile", "--runs", 1)["layers"]
    assert {layer["shape"][0] for layer in layers if layer["op"].startswith("conv")} == {1}
    assert (
        edgewise("inspect", model, "--views", "fold")["macs"] == edgewise("inspect", model)["macs"]
    )


@pytest.mark.parametrize(
    "mix",
    [
        lambda g, x: g.Softmax(x, axis=0),
        lambda g, x: g.Sub(x, g.ReduceMean(x, axes=[0])),
        lambda g, x: g.Slice(x, [-1], [-9], [0], [-1]),
        lambda g, x: g.Gather(x, [1, 2, 3, 0]),
        lambda g, x: g.Transpose(x, perm=[1, 0, 2, 3]),
        lambda g, x: g.Add(x, g.noise(4, 1, 1, 1)),
        lambda g, x: g.Reshape(g.MatMul(g.noise(4, 4), g.Reshape(x, [4, -1])), [4, 4, 4, 4]),
    ],
)
def test_items_that_meet_or_differ_are_not_independent(tmp_path, mix):
    g = Graph()
    first = g.conv(g.input(4, 3, 4, 4), 3, 4)
    model = g.save(tmp_path, g.conv(mix(g, first), 4, 2))
    views = edgewise("inspect", model)["views"]
    assert (views["independent"], views["last_tensors"]) == (False, [first])
    assert_close(run_on(model, g.feeds, tmp_path, "--views", "fold"), oracle(model, g.feeds))


def test_views_may_come_one_by_one_but_only_in_whole_sets(tmp_path):
    g = Graph()
    model = g.save(tmp_path, cameras(g)[1])
    views = g.feeds["x0"][0]
    assert_close(run_on(model, {"x0": views}, tmp_path), oracle(model, g.feeds))
    error = refusal("run", model, *input_flags({"x0": views[:2]}, tmp_path))
    assert "[1,3,3,8,12]" in error["message"]


def test_a_batch_takes_pictures(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Softmax(g.Flatten(g.conv(g.input(4, 3, 1, 1), 3, 6))))
    pixels = np.uint8([[9, 200, 40], [250, 3, 77], [0, 0, 255], [90, 90, 9], [1, 2, 3]])
    (tmp_path / "p").mkdir()
    for index, pixel in enumerate(pixels):
        cv2.imwrite(tmp_path / f"p/{index}.png", pixel[None, None, ::-1])
    results = edgewise("run", model, tmp_path / "p", "--std", 255)["results"]
    for result, pixel in zip(results, pixels, strict=True):
        (expected,) = oracle(model, {"x0": np.float32([pixel / 255] * 4)[..., None, None]})
        assert result["classes"][0]["score"] == pytest.approx(expected.max(), abs=1e-5)
    answer = edgewise(
        "convert", model, "--calib", tmp_path / "p", "--std", 255, "-o", tmp_path / "c"
    )
    assert answer["calibration_samples"] == 2


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((1, 3, 8, 12, 3), "channels are last"),
        ((1, 9, 8, 12), "merged"),
        ((1, 2, 3, 8, 12), "3 views"),
        ((1, 3, 3, 9, 12), "height"),
    ],
)
def test_a_mismatch_shows_both_shapes_and_the_likely_cause(tmp_path, shape, cause):
    g = Graph()
    error = refusal(
        "run", g.save(tmp_path, cameras(g)[1]), *input_flags({"x0": g.noise(*shape)}, tmp_path)
    )
    assert str(list(shape)).replace(" ", "") in error["message"]
    assert "[1,3,3,8,12]" in error["message"]
    assert cause in error["help"]


def test_preprocessing_in_any_spelling_is_lifted_and_gives_the_recipe(tmp_path):
    g = Graph()
    blue, green, red = g.Split(g.Div(g.input(1, 3, 4, 4), 255.0), axis=1, outputs=3)
    parts = [g.Mul(g.Sub(x, mean), 4.0) for x, mean in ((red, 0.6), (green, 0.4), (blue, 0.2))]
    model = g.save(tmp_path, g.conv(g.Concat(*parts, axis=1), 3, 2, 3))
    answer = edgewise("inspect", model)
    assert answer["inputs"][0]["in_graph"] == {
        "mean": [153, 102, 51],
        "std": [63.75] * 3,
        "channel_order": [2, 1, 0],
    }
    assert answer["cut_flags"] == f"--start-node-names {g.nodes[-1].name}"
    picture = g.random.integers(0, 256, (4, 4, 3), np.uint8)
    cv2.imwrite(tmp_path / "p.png", picture)
    edgewise("run", model, tmp_path / "p.png", "-o", tmp_path / "out")
    assert_close(
        saved_outputs(tmp_path / "out"),
        oracle(model, {"x0": np.float32([picture]).transpose(0, 3, 1, 2)}),
    )


@pytest.mark.parametrize(
    "lead",
    [
        lambda g, x: g.Mul(g.Slice(x, [-1], [-9], [3], [-1]), 0.5),
        lambda g, x: g.Div(2.0, x),
        lambda g, x: g.Add(g.Mul(x, 0.5), g.Relu(x)),
    ],
)
def test_other_arithmetic_on_the_input_is_no_preprocessing(tmp_path, lead):
    g = Graph()
    model = g.save(tmp_path, g.conv(lead(g, g.input(1, 3, 4, 4)), 3, 2))
    assert "in_graph" not in edgewise("inspect", model)["inputs"][0]


def test_a_picture_stays_one_if_its_channels_are_treated_alike_or_it_has_no_batch_axis(tmp_path):
    g = Graph()
    filtered = g.Reshape(
        g.conv(g.Reshape(g.input(1, 3, 6, 5), [3, 1, 6, 5]), 1, 1, 3), [1, 3, 6, 5]
    )
    unbatched = g.Unsqueeze(g.Transpose(g.input(6, 5, 3), perm=[2, 0, 1]), [0])
    model = g.save(tmp_path, g.conv(filtered, 3, 2), g.conv(unbatched, 3, 2))
    picture = g.random.integers(0, 256, (6, 5, 3), np.uint8)
    cv2.imwrite(tmp_path / "p.png", picture)
    samples = [f"{name}={tmp_path}/p.png" for name in g.feeds]
    edgewise("run", model, "--input", *samples, "--color", "bgr", "-o", tmp_path / "out")
    feeds = {"x0": np.float32([picture]).transpose(0, 3, 1, 2), "x1": np.float32(picture)}
    assert_close(saved_outputs(tmp_path / "out"), oracle(model, feeds))
