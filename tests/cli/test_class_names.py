import numpy as np
import pytest
from graphs import Graph
from harness import DEMO, edgewise, refusal
from name_files import FILES, NAMES


def naming(folder, file, text, model=DEMO / "shapes.onnx"):
    (folder / file).write_text(text)
    return "inspect", model, "--class-names", folder / file


def classifier(folder, classes):
    g = Graph()
    return g.save(folder, g.Gemm(g.Flatten(g.input(1, 3, 2, 2)), np.zeros((12, classes))))


@pytest.mark.parametrize("file", FILES)
def test_names_as_tools_save_them(tmp_path, file):
    assert edgewise(*naming(tmp_path, file, FILES[file]))["class_names"] == NAMES


@pytest.mark.parametrize(
    "names",
    [
        ["1 euro", "2 euro", "5 euro"],
        ["class 0", "class 1", "class 2"],
        ["7 up", "501 jeans", "3 musketeers"],
        ["sign: stop", "sign: yield", "light: red"],
        ["[blank]", "#", "[unk]"],
        ["<s>", "=", "</s>"],
        ["background", "item", "2"],
    ],
)
def test_names_that_only_look_like_more(tmp_path, names):
    assert edgewise(*naming(tmp_path, "names.txt", "\n".join(names)))["class_names"] == names


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("data.yaml", "train: a\nval: b\nnc: 3\n", "no `names`"),
        ("data.txt", "train: a\nval: b\nnc: 3\n", "settings"),
        ("obj.data", "classes = 3\ntrain = t.txt\nnames = obj.names\n", "settings"),
        ("config.json", '{"epochs": 100, "batch": 16, "imgsz": 640}', "no `names`"),
        ("val.txt", "a.jpg\nb.jpg\nc.jpg\n", "images"),
        ("a.xml", "<annotation>\n<name>cat</name>\n</annotation>\n", "XML"),
        ("twice.pbtxt", "item { id: 1 name: 'a' }\n" * 3, "the number 1"),
        ("short.txt", "1 cat\n2 dog\n", "2 names"),
    ],
)
def test_other_files_never_become_names(tmp_path, file, text, cause):
    assert cause in refusal(*naming(tmp_path, file, text))["message"]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(3, ["a", "b", "c"]), (4, ["a", "b", "2", "c"]), (5, ["0", "a", "b", "3", "c"])],
)
def test_a_model_may_keep_the_gaps_in_ids(tmp_path, classes, expected):
    words = naming(tmp_path, "ids.txt", "1 a\n2 b\n4 c\n", classifier(tmp_path, classes))
    assert edgewise(*words)["class_names"] == expected


def test_imagenet_names_serve_with_and_without_background(tmp_path):
    names = [f"kind{n}" for n in range(1000)]
    for classes, expected in [(1000, names), (1001, ["background", *names])]:
        for given in (names, ["background", *names]):
            words = naming(tmp_path, "n.txt", "\n".join(given), classifier(tmp_path, classes))
            assert edgewise(*words)["class_names"] == expected
