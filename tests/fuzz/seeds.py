"""The fuzzer's first files: those that our own tests write, and what Edgewise makes of them."""

import contextlib
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import cv2
import edgewise as ew
import numpy as np
from detectors import HEIGHT, WIDTH, dfl_head
from graphs import Graph
from harness import ROOT
from name_files import FILES
from random_graphs import random_graph
from test_pictures import DEEP_FORMS, FORMS

READERS = ["onnx", "tflite", "ewa", "ewm", "npy", "alls", "yaml", "query", "labels"]
READERS += ["picture", "names", "caffe", "har"]
TESTS = "operators import scopes heads views quantized_models tflite_operators tflite_ssd"
TESTS += " model_script rdk_config caffe har"
LARGEST = 60_000
ZOO = {"networks": [{"a": n, "b": [n, 1.5, None, "x"], "c": {"d": f"é{n}"}} for n in range(4)]}
QUERIES = """networks[?a>`1` && !(c.d=='x')].b[::-1] | [0]
networks[*].{k: c.*, "l": [a, b[-1]]}[] || `{"x": [1]}`
sort_by(networks, &a)[].to_string(@) | join(', ', @) | reverse(@)
[max_by(networks, &a), min(networks[].a), avg(`[1, 2]`), sum(networks[].a), abs(`-1`)]
map(&merge(c, {n: length(b)}), networks)[?contains(keys(@), 'n')].values(@)
networks[].[type(a), to_number(c.d), not_null(z, a), ceil(b[1]), floor(b[1]), to_array(a)]
sort(networks[].c.d)[?starts_with(@, 'é') && ends_with(@, '1')]"""


def keep(folder, content):
    if 0 < len(content) <= LARGEST:
        (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


def harvest_tests(root):
    with tempfile.TemporaryDirectory() as written:
        tests = [f"tests/cli/test_{name}.py" for name in TESTS.split()]
        without_corpus = {key: own for key, own in os.environ.items() if key != "EDGEWISE_CORPUS"}
        command = [sys.executable, "-m", "pytest", "-n", "auto", f"--basetemp={written}", *tests]
        subprocess.run(command, cwd=ROOT, env=without_corpus, check=True)
        for reader in ("onnx", "tflite", "ewa", "ewm", "alls", "yaml", "har"):
            for path in Path(written).rglob(f"*.{reader}"):
                keep(root / reader, path.read_bytes() if path.is_file() else b"")
        for weights in Path(written).rglob("*.caffemodel"):
            if (text := weights.with_suffix(".prototxt")).is_file():
                keep(root / "caffe", text.read_bytes() + b"\0" + weights.read_bytes())


def convert_models(root, scratch):
    for seed in range(120):
        model, feeds = random_graph(seed)
        (scratch / "m").write_bytes(model.SerializeToString())
        keep(root / "onnx", model.SerializeToString())
        bits = {"activation_bits": (8, 8, 16)[seed % 3], "weight_bits": 4 if seed % 7 == 0 else 8}
        ew.optimize(scratch / "m", scratch / "m.ewa", calib=feeds, effort="fast", **bits)
        keep(root / "ewa", (scratch / "m.ewa").read_bytes())
    for path in [*root.glob("onnx/*"), *root.glob("tflite/*"), *root.glob("ewa/*")]:
        with contextlib.suppress(ew.Error):
            ew.compile(path, scratch / "m.ewm")
            keep(root / "ewm", (scratch / "m.ewm").read_bytes())
    for path in sorted(root.glob("onnx/*"))[::3]:
        with contextlib.suppress(ew.Error):
            ew.parse(path, scratch / "m.ewa")
            keep(root / "ewa", (scratch / "m.ewa").read_bytes())
    for path in ROOT.glob("tests/compatibility/*/*/model.ew?"):
        keep(root / path.suffix[1:], path.read_bytes())


def write_helpers(folder, scratch):
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    cv2.imwrite(folder / "images/a.png", np.full((20, 30, 3), 99, np.uint8))
    (folder / "zoo.json").write_text(json.dumps(ZOO))
    g = Graph()
    ew.parse(g.save(scratch, *dfl_head(g)), folder / "detector.ewa", std=255)
    g = Graph()
    scores = g.Flatten(g.GlobalAveragePool(g.conv(g.input(1, 3, HEIGHT, WIDTH), 3, 3)))
    ew.parse(g.save(scratch, scores), folder / "classifier.ewa", std=255)


def write_arrays(folder):
    values = np.arange(12).reshape(2, 3, 2)
    for dtype in ("<f2", ">f4", "f8", "?", "i1", ">i2", "u4", "i8"):
        for save in (np.save, np.savez, np.savez_compressed):
            save(
                file := io.BytesIO(), np.asarray(values, dtype, order="F" if ">" in dtype else "C")
            )
            keep(folder, file.getvalue())


def write_labels(folder):
    shapes = [[[1, 1, 9, 1, 9, 9]], {"size": [20, 30], "counts": [5, 595]}]
    shapes.append({"size": [20, 30], "counts": "5cb0"})
    own = {
        "image_id": 1,
        "category_id": 1,
        "bbox": [1, 2, 8.5, 9],
        "area": 7,
        "keypoints": [1, 2, 2],
    }
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 30, "height": 20}],
        "categories": [{"id": index, "name": f"c{index}"} for index in (1, 2, 3)],
        "annotations": [
            own | {"id": n, "iscrowd": n % 2, "segmentation": s} for n, s in enumerate(shapes)
        ],
    }
    for text in (json.dumps(coco), "a.png 1\r\n# b\n", "0 .5 .5 .2 .2\n1 .1 .1 .5 .1 .5 .9\n"):
        keep(folder, text.encode())


def write_all(target):
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        root = Path(name, "seeds")
        for reader in READERS:
            (root / reader).mkdir(parents=True)
        harvest_tests(root)
        convert_models(root, root.parent)
        write_helpers(root / "helpers", root.parent)
        write_arrays(root / "npy")
        write_labels(root / "labels")
        for content in [*FORMS.values(), *(content for content, _ in DEEP_FORMS.values())]:
            keep(root / "picture", bytes(content))
        for text in FILES.values():
            keep(root / "names", text.encode())
        for query in QUERIES.splitlines():
            keep(root / "query", query.encode())
        shutil.move(root, target)
