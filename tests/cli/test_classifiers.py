"""Ranking classes, and models that decide between two with one number."""

import cv2
import numpy as np
import pytest
from graphs import Graph
from harness import DEMO, edgewise, oracle, refusal
from scipy.special import expit, softmax


def brightness(folder, ends_in_sigmoid):
    g = Graph()
    mean = g.Flatten(g.GlobalAveragePool(g.Conv(g.input(1, 3, 8, 8), np.ones((1, 3, 1, 1)))))
    logit = g.Gemm(mean, [[2.0]], [-3.0])
    return g.save(folder, g.Sigmoid(logit) if ends_in_sigmoid else logit)


@pytest.mark.parametrize("ends_in_sigmoid", [True, False])
def test_one_output_decides_two_classes(tmp_path, ends_in_sigmoid):
    model, random = brightness(tmp_path, ends_in_sigmoid), np.random.default_rng(0)
    for name, shade in [("dark", 20), ("light", 170)]:
        (tmp_path / "val" / name).mkdir(parents=True)
        for index in range(4):
            picture = random.integers(shade, shade + 60, (8, 8, 3), np.uint8)
            cv2.imwrite(tmp_path / f"val/{name}/{index}.png", picture)
    assert (edgewise("inspect", model)["classifier"] is not None) == ends_in_sigmoid
    (tmp_path / "names.txt").write_text("dark\nlight\n")
    flags = ("--std", 255, "--class-names", tmp_path / "names.txt")

    output = oracle(model, {"x0": cv2.dnn.blobFromImage(picture, 1 / 255)})[0].item()
    light = output if ends_in_sigmoid else expit(output)
    (result,) = edgewise("run", model, tmp_path / "val/light/3.png", *flags)["results"]
    assert {one["label"]: one["score"] for one in result["classes"]} == pytest.approx(
        {"light": light, "dark": 1 - light}, abs=1e-5
    )
    out = tmp_path / "out"
    edgewise("convert", model, *flags, "--calib", tmp_path / "val", "--target=rk3588", "-o", out)
    assert edgewise("eval", out / "model.ewm", "--images", tmp_path / "val")["top1"] == 100
    np.save(tmp_path / "dump.npy", np.float32([[output]]))
    (decoded,) = edgewise("decode", out / "bundle", tmp_path / "dump.npy")["results"]
    assert decoded["classes"][0]["score"] == pytest.approx(light, abs=1e-5)


@pytest.mark.parametrize("count", [1, 7, 5000])
def test_the_best_of_many_classes_with_ties(tmp_path, count):
    g = Graph()
    logits = np.round(g.noise(1, 3000), 1)
    model = g.save(tmp_path, g.Add(g.Mul(g.ReduceMean(g.input(1, 3, 4, 4)), 0.0), logits))
    run = ("run", model, DEMO / "scene.jpg", "--std", 255)
    (result,) = edgewise(*run, "--max-detections", count)["results"]
    order = np.argsort(-logits[0], kind="stable")[:count]
    assert [one["class"] for one in result["classes"]] == order.tolist()
    scores = [one["score"] for one in result["classes"]]
    np.testing.assert_allclose(scores, softmax(logits[0])[order], rtol=1e-5)
    assert refusal(*run, "--iou-threshold", 0.5)["code"] == "usage"
