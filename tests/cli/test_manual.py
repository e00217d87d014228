"""Runs the manual's `sh` and `python` blocks in order, with the demo's files under their names.

A `shell` block needs a vendor's tool or a board, or is another test's.
"""

import itertools
import json
import os
import re
import shutil
import sys

import cv2
import numpy as np
import onnx
import pytest
import task_models
from frames import letterboxed, nv12, unit_input
from graphs import Graph
from harness import DEMO, PROGRAM, ROOT, oracle
from native import BUILD, call
from test_tables import queries
from videos import scene_video

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
PAGES += [ROOT / f"docs/{name}.md" for name in ("python", "report", "custom-operators", "video")]
NAMES = (DEMO / "classes.txt").read_text().split()


def write_labels(folder):
    shapes = json.loads((DEMO / "scene.json").read_text())
    (folder / "val").mkdir()
    shutil.copy(DEMO / "scene.jpg", folder / "val")
    height, width, _ = cv2.imread(DEMO / "scene.jpg").shape
    annotations = [
        {"id": index, "image_id": 1, "category_id": NAMES.index(shape["label"]) + 1}
        | {"bbox": [*shape["box"][:2], *np.subtract(shape["box"][2:], shape["box"][:2])]}
        for index, shape in enumerate(shapes)
    ]
    labels = {
        "images": [{"id": 1, "file_name": "scene.jpg", "width": width, "height": height}],
        "categories": [{"id": index + 1, "name": name} for index, name in enumerate(NAMES)],
        "annotations": annotations,
    }
    (folder / "instances_val.json").write_text(json.dumps(labels))


def write_surround(folder):
    g = Graph()
    views = g.conv(g.Reshape(g.input(1, 6, 3, 16, 16), [6, 3, 16, 16]), 3, 4, 3)
    onnx.save(
        g.model(g.conv(g.Reshape(g.Relu(views), [1, 24, 16, 16]), 24, 2)), folder / "surround.onnx"
    )
    (folder / "rounds").mkdir()
    for picture in sorted((folder / "images").iterdir())[:12]:
        shutil.copy(picture, folder / "rounds")


def write_classifier(folder):
    g = Graph()
    pooled = g.GlobalAveragePool(g.Relu(g.conv(g.input(1, 3, 224, 224), 3, 8, 3, stride=4)))
    logits = g.Gemm(g.Flatten(pooled), g.noise(8, len(NAMES)))
    onnx.save(g.model(logits), folder / "classifier.onnx")
    shutil.copy(DEMO / "classes.txt", folder)
    for name in NAMES:
        (folder / "by-class" / name).mkdir(parents=True)
        shutil.copy(DEMO / "scene.jpg", folder / "by-class" / name)


def write_tasks(folder):
    task_models.segmenter(folder / "deeplab.onnx")
    task_models.matter(folder / "selfie.onnx")
    task_models.depth_estimator(folder / "depth.onnx")
    task_models.embedder(folder / "embedder.onnx")
    grey = cv2.imread(DEMO / "scene.jpg", cv2.IMREAD_GRAYSCALE)
    for name, values in [("masks", grey // 64), ("depths", grey.astype(np.uint16) * 200 + 1)]:
        (folder / name).mkdir()
        cv2.imwrite(folder / name / "scene.png", values)
    g = Graph()
    onnx.save(g.model(*queries(g, [0, 0, 0, 5])), folder / "detr.onnx")
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(NAMES))}))


def write_text(folder):
    task_models.ink_finder(folder / "det.onnx", 736, 736)
    task_models.colour_reader(folder / "rec.onnx", "width", height=48, character="b\ng\nr")
    for path in (folder / "det.onnx", folder / "rec.onnx"):
        model = onnx.load(path)
        model.graph.input[0].name = model.graph.node[0].input[0] = "x"
        onnx.save(model, path)
    page = np.full((736, 736, 3), 255, np.uint8)
    page[80:96, 60:188] = task_models.coloured_line("rgbr")
    cv2.imwrite(folder / "page.jpg", page)
    (folder / "lines").mkdir()
    words = ["".join(letters) for letters in itertools.product("bgr", repeat=2)]
    for word in words:
        cv2.imwrite(folder / f"lines/{word}.png", task_models.coloured_line(word))
    (folder / "rec_gt.txt").write_text("".join(f"lines/{word}.png\t{word}\n" for word in words))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    model, scene = onnx.load(DEMO / "shapes.onnx"), cv2.imread(DEMO / "scene.jpg")
    onnx.helper.set_model_props(
        model, {"author": "Ultralytics", "names": str(dict(enumerate(NAMES)))}
    )
    onnx.save(model, folder / "yolov8n.onnx")
    shutil.copytree(DEMO / "calibration", folder / "images")
    shutil.copy(DEMO / "scene.jpg", folder / "street.jpg")
    (folder / "examples").symlink_to(ROOT / "examples")
    pictures = [letterboxed(cv2.imread(path), 192)[0] for path in (folder / "images").iterdir()]
    np.save(folder / "calib.npy", np.array(pictures)[..., ::-1])
    nv12(cv2.resize(scene, (640, 480))).tofile(folder / "frame.nv12")
    np.save(folder / "board.npy", x := unit_input(scene, 192))
    (folder / "dumps").mkdir()
    np.save(
        folder / "dumps/0.npy", oracle(folder / "yolov8n.onnx", {model.graph.input[0].name: x})[0]
    )
    scene_video(folder / "street.mp4", 3)
    write_labels(folder)
    write_surround(folder)
    write_classifier(folder)
    write_tasks(folder)
    write_text(folder)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_page_runs(page, files, examples, tmp_path):
    folder = shutil.copytree(files, tmp_path / "work", symlinks=True)
    (library,) = examples.glob("prefix/**/libedgewise_rt.so")
    environment = os.environ | {
        "PATH": f"{PROGRAM.parent}:{sys.prefix}/bin:{os.environ['PATH']}",
        "PYTHONPATH": str(BUILD / "python"),
        "PKG_CONFIG_PATH": str(library.parent / "pkgconfig"),
        "LD_LIBRARY_PATH": str(library.parent),
    }
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    for language, program in [("sh", ["sh", "-exc"]), ("python", [sys.executable, "-c"])]:
        if script := "".join(text for own, text in blocks if own == language):
            call(*program, script, cwd=folder, env=environment)


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for link in re.findall(r'(?:\]\(|src=")([\w./#-]+)[)"]', page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), (page, link)
            assert not anchor or anchor in anchors(target), (page, link)
