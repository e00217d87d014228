"""Files as people save them give the clean file's result, or a message with the cause."""

import json
import sys

import numpy as np
import pytest
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, assert_close, edgewise, oracle, refusal, run_on
from native import BUILD, call

MODEL = DEMO / "shapes.onnx"
COCO = {
    "images": [{"id": 1, "file_name": "scene.jpg"}],
    "categories": [{"id": n + 1, "name": name} for n, name in enumerate("ébc")],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [415.7, 307.3, 165, 165]}],
}
YAML = """# Réglages
model_parameters:
  march: bayes-e

input_parameters:
  input_type_rt: nv12
  input_type_train: rgb
  norm_type: data_scale
  scale_value: 0.0125
"""
SCRIPT = "# Réglages\n\nn = normalization([0.5, 0.5, 0.5],\t[80.5, 80.5, 80.5])\n"


def recipe(*flags):
    return lambda path: (["export", MODEL, *flags, path, "-o", path.parent / "b"], "inputs")


READERS = {
    "names": (
        "café\n\n\tb \nc\n",
        lambda path: (["inspect", MODEL, "--class-names", path], "class_names"),
    ),
    "yaml": (YAML, recipe("--config")),
    "alls": (SCRIPT, recipe("--target", "hailo8", "--model-script")),
    "json": (
        json.dumps(COCO, indent="\t", ensure_ascii=False),
        lambda path: (["eval", MODEL, *DEMO_RECIPE, "--images", DEMO, "--labels", path], "map"),
    ),
    "txt": (
        f"# Réglages\n\n{DEMO}/scene.jpg\n",
        lambda path: (["run", MODEL, *DEMO_RECIPE, path], "results"),
    ),
}


@pytest.mark.parametrize("kind", READERS)
def test_text_in_any_dress(tmp_path, kind):
    text, command = READERS[kind]
    path = tmp_path / "mes données" / f"un é.{kind}"
    path.parent.mkdir()
    words, key = command(path)
    results = []
    for form in (text, "\ufeff" + text, text.replace("\n", "\r\n"), text.replace("\n", "\r")):
        path.write_bytes(form.encode())
        results.append(edgewise(*words)[key])
    assert results[0]
    assert results == [results[0]] * 4
    for encoding in ("utf-16", "utf-16-be"):
        path.write_bytes(text.encode(encoding))
        assert "UTF-16" in refusal(*words)["message"]


def test_class_names_in_a_windows_code_page_are_not_garbled(tmp_path):
    (tmp_path / "names").write_bytes("a\ncafé\nc\n".encode("cp1252"))
    message = refusal("inspect", MODEL, "--class-names", tmp_path / "names")["message"]
    assert "name 2 is not UTF-8" in message


@pytest.mark.parametrize(
    ("dtype", "order"), [("<f4", "F"), ("<f8", "C"), (">f4", "C"), (">f8", "F")]
)
def test_arrays_in_any_dress(tmp_path, dtype, order):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.input(1, 3, 4, 5), 3, 2, 3))
    feeds = {"x0": np.asarray(g.feeds["x0"], dtype, order)}
    assert_close(run_on(model, feeds, tmp_path), oracle(model, g.feeds))


def test_a_decimal_comma_locale_changes_nothing(tmp_path, monkeypatch):
    """The command never takes the locale on, but a Python program may."""
    call("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    (tmp_path / "c.yaml").write_text(YAML)
    (tmp_path / "s.alls").write_text(SCRIPT)
    script = f"""import edgewise, locale, sys
locale.setlocale(locale.LC_ALL, sys.argv[1])
assert locale.str(0.5) == sys.argv[2]
edgewise.export({str(MODEL)!r}, sys.argv[1] + "-a", config="c.yaml")
edgewise.export({str(MODEL)!r}, sys.argv[1] + "-b", model_script="s.alls", target="hailo8")
edgewise.report({str(MODEL)!r}, sys.argv[1] + ".html", mean=0.5)"""
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    results = []
    for name, half in [("C", "0.5"), ("de_DE.UTF-8", "0,5")]:
        call(sys.executable, "-c", script, name, half, cwd=tmp_path)
        page = (tmp_path / f"{name}.html").read_text()
        layout = page[page.index('"arrangements"') : page.index('"commands"')]
        results.append(
            [layout, *(path.read_bytes() for path in sorted(tmp_path.glob(f"{name}-?/**/*.*")))]
        )
    assert results[0] == results[1]


@pytest.mark.parametrize("name", ["./calibration/00.jpg", "calibration\\00.jpg"])
def test_a_label_names_its_picture_as_any_system_does(tmp_path, name):
    g = Graph()
    model = g.save(tmp_path, g.Flatten(g.GlobalAveragePool(g.conv(g.input(1, 3, 8, 8), 3, 3))))
    (labels := tmp_path / "labels.txt").write_text(f"{name} 1\n")
    assert (
        edgewise("eval", model, "--std", 255, "--images", DEMO, "--labels", labels)["top5"] == 100
    )


def test_a_bad_annotation_is_found(tmp_path):
    short = {"image_id": 1, "category_id": 1, "bbox": [1, 2]}
    labels = tmp_path / "labels.json"
    labels.write_text(json.dumps(COCO | {"annotations": [*COCO["annotations"], short]}))
    words = ("eval", MODEL, *DEMO_RECIPE, "--images", DEMO, "--labels", labels)
    assert "annotations[1]" in refusal(*words)["message"]


def test_ids_may_have_a_decimal_point(tmp_path):
    labels = tmp_path / "labels.json"
    words = ("eval", MODEL, *DEMO_RECIPE, "--images", DEMO, "--labels", labels)
    text = json.dumps(COCO)
    labels.write_text(text)
    plain = edgewise(*words)["map"]
    labels.write_text(text.replace('id": 1,', 'id": 1.0,'))
    assert edgewise(*words)["map"] == plain > 0
    labels.write_text(text.replace('category_id": 1,', 'category_id": 1.5,'))
    assert "category_id" in refusal(*words)["message"]
