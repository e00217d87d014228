import cv2
import numpy as np
import pytest
from coco import CATEGORY_IDS, PICTURES, pycocotools_figures, rough_labels
from graphs import Graph
from harness import codes, edgewise, refusal


@pytest.mark.parametrize("seed", range(3))
def test_map_equals_pycocotools(demo, tmp_path, seed):
    labels = rough_labels(demo, tmp_path / "labels.json", seed)
    answer = edgewise("eval", demo / "model.ewm", "--images", PICTURES, "--labels", labels)
    expected = pycocotools_figures(demo / "model.ewm", PICTURES, labels, CATEGORY_IDS)
    assert 10 < expected["map"] < 90
    assert {key: answer[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_categories_that_do_not_fit_the_model_are_refused(demo, tmp_path):
    labels = tmp_path / "labels.json"
    labels.write_text('{"images": [], "annotations": [], "categories": [{"id": 1, "name": "cat"}]}')
    arguments = ("eval", demo / "model.ewm", "--images", PICTURES, "--labels", labels)
    assert refusal(*arguments)["code"] == "labels-unmatched"
    labels.write_text('{"images": [\n')
    assert "line 2" in refusal(*arguments)["message"]


def test_names_and_the_order_of_ids_must_not_disagree(demo, tmp_path):
    labels = rough_labels(demo, tmp_path / "labels.json", 0)
    arguments = ("eval", demo / "model.ewm", "--images", PICTURES, "--labels", labels)
    expected = edgewise(*arguments)["map"]
    labels.write_text(labels.read_text().replace("circle", "Circle"))
    assert edgewise(*arguments)["map"] == expected
    labels.write_text(labels.read_text().replace("Circle", "disc"))
    assert "(disc)" in refusal(*arguments)["message"]


def test_classes_that_differ_only_in_case_stay_apart(demo, tmp_path):
    labels = rough_labels(demo, tmp_path / "labels.json", 0)
    arguments = ("eval", demo / "model.ewm", "--images", PICTURES, "--labels", labels)
    expected = edgewise(*arguments)["map"]
    labels.write_text(labels.read_text().replace("circle", "K").replace("square", "k"))
    (tmp_path / "names.txt").write_text("K\nk\ntriangle\n")
    assert edgewise(*arguments, "--class-names", tmp_path / "names.txt")["map"] == expected


@pytest.fixture
def classify(tmp_path):
    """Evaluates a model that ranks its seven classes 6, 5, 4, ... on any of four pictures."""
    g = Graph()
    model = g.save(
        tmp_path, g.Gemm(g.Flatten(g.input(1, 3, 2, 2)), np.zeros((12, 7)), np.arange(7.0))
    )
    (tmp_path / "pictures/deep").mkdir(parents=True)
    for name in ("a.png", "b c.png", "deep/d.png", "deep/e.png"):
        cv2.imwrite(tmp_path / "pictures" / name, np.zeros((2, 2), np.uint8))

    def arguments(labels):
        (tmp_path / "labels.txt").write_bytes(labels.encode())
        flags = ("--images", tmp_path / "pictures", "--labels", tmp_path / "labels.txt")
        return "eval", model, *flags, "--std", 255

    return arguments


def test_top1_and_top5(classify):
    answer = edgewise(*classify("\ufeffa.png 6\r\n\r\nb c.png\t2\r\ndeep/d.png 1\r\ne.png 5"))
    assert (answer["top1"], answer["top5"], answer["samples"]) == (25, 75, 4)


def test_unmatched_pictures_and_labels_are_reported(classify):
    answer = edgewise(*classify("a.png 6\nmissing.png 0\n"))
    assert (answer["top1"], answer["samples"]) == (100, 1)
    assert "labels-unmatched" in codes(answer)


@pytest.mark.parametrize("line", ["b c.png", "b c.png 7", "b c.png -1", "a.png 5"])
def test_a_wrong_label_is_refused_with_its_line(classify, line):
    assert "line 2" in refusal(*classify(f"a.png 6\n{line}\n"))["message"]
