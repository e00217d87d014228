"""Each limit refuses by its name, and its flag moves it."""

import cv2
import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, edgewise, refusal
from onnx import helper

MODEL = DEMO / "shapes.onnx"


def folding(folder):
    g = Graph()
    square = g.Expand(np.ones((1, 1)), [50, 50])
    return ["inspect", g.save(folder, g.Add(g.input(50, 50), g.MatMul(square, square)))]


def nested_functions(depth):
    g = Graph()
    model = g.model(g.F0(g.input(2), domain="local"))
    for level in range(depth):
        inner = helper.make_node(f"F{level + 1}", ["a"], ["b"], domain="local")
        body = [inner if level + 1 < depth else helper.make_node("Neg", ["a"], ["b"])]
        model.functions.append(helper.make_function("local", f"F{level}", ["a"], ["b"], body, []))
    return model


def nesting(folder):
    onnx.save(nested_functions(5), folder / "m.onnx")
    return ["inspect", folder / "m.onnx"]


def config_size(folder):
    (folder / "networks").mkdir()
    (folder / "networks/a.yaml").write_text("a: &a [1, 2, 3, 4]\nb: [*a, *a, *a, *a]\n")
    return ["zoo", "cfg", "a", "--zoo", folder]


def expansion(folder):
    np.savez_compressed(folder / "x.npz", np.zeros((1, 3, 192, 192), np.float32))
    return ["run", MODEL, folder / "x.npz"]


def picture(ending):
    def command(folder):
        cv2.imwrite(folder / f"p.{ending}", np.zeros((20, 30, 3), np.uint8))
        return ["run", MODEL, folder / f"p.{ending}", *DEMO_RECIPE]

    return command


@pytest.mark.parametrize(
    ("name", "low", "high", "command"),
    [
        ("file-size", "1K", "1M", lambda _: ["inspect", MODEL]),
        ("tensor-size", "400K", "1m", lambda _: ["inspect", MODEL]),
        ("nodes", 10, 1000, lambda _: ["inspect", MODEL]),
        ("nesting", 4, 5, nesting),
        ("folding", "100K", "200K", folding),
        *[("pixels", 599, 600, picture(ending)) for ending in ("jpg", "png", "bmp")],
        ("config-size", 20, 40, config_size),
        ("expansion", "400K", "500K", expansion),
    ],
)
def test_a_limit_and_its_flag(tmp_path, name, low, high, command):
    words = command(tmp_path)
    error = refusal(*words, "--limit", f"{name}={low}")
    assert f"--limit {name}=" in error["message"] + error["help"]
    edgewise(*words, "--limit", f"{name}={high}")


def test_small_files_that_ask_for_much_are_refused_by_default(tmp_path):
    def claims(piece):
        g = Graph()
        return g.model(g.Add(g.input(1), g.ReduceSum(piece(g))))

    big = lambda g: g.Expand(np.ones((1, 1)), [4000, 4000])  # noqa: E731
    for name, model in [
        ("nesting", nested_functions(99)),
        ("tensor-size", claims(lambda g: g.Expand(g.input(1, 1), [40_000, 40_000]))),
        ("folding", claims(lambda g: g.MatMul(big(g), big(g)))),
        ("folding", claims(lambda g: g.ConstantOfShape([30_000, 30_000]))),
        ("folding", claims(lambda g: g.Range(0.0, 4e8, 1.0))),
    ]:
        onnx.save(model, tmp_path / "m.onnx")
        error = refusal("inspect", tmp_path / "m.onnx")
        assert (error["code"], f"`{name}`" in error["message"]) == ("limit-exceeded", True)


@pytest.mark.parametrize("value", ["nodes", "nodes=0", "nodes=1e9", "size=1", "nesting=999"])
def test_a_bad_limit_is_bad_usage(value):
    assert refusal("inspect", MODEL, "--limit", value)["code"] == "usage"


def test_weights_cannot_be_fetched_through_a_link_but_a_download_cache_works(tmp_path):
    for name in ("blobs", "snapshot", "stranger"):
        (tmp_path / name).mkdir()
    g = Graph()
    model = g.model(g.conv(g.input(1, 3, 4, 4), 3, 2))
    onnx.save(
        model, tmp_path / "blobs/m", save_as_external_data=True, location="w", size_threshold=0
    )
    for name in ("m", "w"):
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    assert edgewise("inspect", tmp_path / "snapshot/m")["macs"] == 96
    (tmp_path / "stranger/m").write_bytes((tmp_path / "blobs/m").read_bytes())
    (tmp_path / "stranger/w").symlink_to("../blobs/w")
    assert "outside the model's folder" in refusal("inspect", tmp_path / "stranger/m")["message"]
