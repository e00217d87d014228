"""Data sets as tools write them score as the clean COCO file does in pycocotools."""

import copy
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from coco import CATEGORY_IDS, PICTURES, pycocotools_figures, rough_labels
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, PROGRAM, codes, edgewise, refusal
from PIL import Image
from pycocotools import mask as rle

NAMES = (DEMO / "classes.txt").read_text().split()
COUNT = 6


@pytest.fixture(scope="module")
def clean(demo, tmp_path_factory):
    """A few pictures in `val`, their labels, and pycocotools' figure."""
    folder = tmp_path_factory.mktemp("clean")
    labels = json.loads(rough_labels(demo, folder / "labels.json", 0).read_text())
    labels["images"] = labels["images"][:COUNT]
    (folder / "val").mkdir()
    for image in labels["images"]:
        path = shutil.copy(PICTURES / image["file_name"], folder / "val")
        image["width"], image["height"] = Image.open(path).size
    labels["annotations"] = [
        one for one in labels["annotations"] if one["image_id"] > 100 - COUNT and not one["iscrowd"]
    ]
    (folder / "labels.json").write_text(json.dumps(labels))
    figures = pycocotools_figures(
        demo / "model.ewm", folder / "val", folder / "labels.json", CATEGORY_IDS
    )
    assert 10 < figures["map"] < 90
    return folder / "val", labels, pytest.approx(figures["map"], abs=0.01)


@pytest.fixture
def coco(demo, clean, tmp_path):
    """The command for the clean labels after `edit`."""

    def command(edit, images=clean[0], model=(demo / "model.ewm",)):
        edit(labels := copy.deepcopy(clean[1]))
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        return "eval", *model, "--images", images, "--labels", tmp_path / "labels.json"

    return command


def each(entries, **changes):
    def edit(labels):
        for entry in labels[entries]:
            entry.update({key: change(entry) for key, change in changes.items()})

    return edit


def named(form):
    return each("images", file_name=lambda image: form.format(image["file_name"]))


def text_ids(labels):
    each("images", id=lambda image: f"img-{image['id']}")(labels)
    each("annotations", image_id=lambda one: f"img-{one['image_id']}")(labels)
    each("annotations", category_id=lambda one: str(one["category_id"]))(labels)


def polygons_alone(labels):
    for one in labels["annotations"]:
        x, y, w, h = one["bbox"]
        one.update(bbox=[], segmentation=[[x, y, x + w, y, x + w / 2, y + h]])


def quarter_turns(labels):
    for one in labels["annotations"]:
        x, y, w, h = one["bbox"]
        one.update(bbox=[x + (w - h) / 2, y + (h - w) / 2, h, w], attributes={"rotation": 90.0})


def labelled_larger(labels):
    each("images", width=lambda one: 3 * one["width"], height=lambda one: 3 * one["height"])(labels)
    each("annotations", bbox=lambda one: [3 * value for value in one["bbox"]])(labels)


def with_another_split(labels):
    named("data/val/{}")(labels)
    for image in labels["images"][:COUNT]:
        name = image["file_name"].replace("val", "extra")
        labels["images"].append({"id": -image["id"], "file_name": name})


def with_parent(labels):
    labels["categories"].insert(0, {"id": 0, "name": "shapes", "supercategory": "none"})


DRESSES = {
    "text-ids": text_ids,
    "windows": named("C:\\Users\\me\\set\\{}"),
    "label-studio": named("..\\..\\label-studio\\media\\upload\\4\\{}"),
    "url": each("images", file_name=lambda one: "http://host/%30" + one["file_name"][1:]),
    "converted": each("images", file_name=lambda one: one["file_name"].replace("jpg", "PNG")),
    "no-sizes": each("images", width=lambda _: None, height=lambda _: 0),
    "numbers-as-text": each("annotations", bbox=lambda one: [*map(str, one["bbox"])]),
    "lists-reversed": lambda labels: labels.update(images=labels.pop("images")),
    "polygons-alone": polygons_alone,
    "cvat-rotation": quarter_turns,
    "resized": labelled_larger,
    "two-splits": with_another_split,
    "roboflow": with_parent,
}


@pytest.mark.parametrize("dress", DRESSES)
def test_coco_as_tools_write_it(coco, clean, dress):
    assert edgewise(*coco(DRESSES[dress]))["map"] == clean[2]


def twice(labels):
    named("a/{}")(labels)
    labels["images"].append({"id": 0, "file_name": "b/00.jpg"})


FAULTS = {
    "not in `categories`": each("annotations", category_id=lambda one: one["category_id"] - 1),
    "`image_id` 7": lambda labels: labels["annotations"][3].update(image_id=7),
    "`images[1]`": lambda labels: labels["images"][1].pop("id"),
    "cropped": each("images", width=lambda image: image["width"] + 50),
    "outside": each("annotations", bbox=lambda one: [20 * value for value in one["bbox"]]),
    "in 0..1": each("annotations", bbox=lambda one: [value / 999 for value in one["bbox"]]),
    "names none": named("train/{}"),
    "both fit": twice,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_labels_that_cannot_be_matched_stop(coco, cause):
    assert cause in refusal(*coco(FAULTS[cause]))["message"]


def test_an_assumed_order_is_checked_against_the_results(demo, tmp_path):
    names = sorted(NAMES)
    images, annotations = [], []
    for index, result in enumerate(edgewise("run", demo / "model.ewm", PICTURES)["results"]):
        images.append({"id": index, "file_name": f"{index:02}.jpg"})
        for found in result["detections"]:
            box = [*found["box"][:2], *np.subtract(found["box"][2:], found["box"][:2])]
            annotations.append({"image_id": index, "category_id": found["label"], "bbox": box})
    model = (DEMO / "shapes.onnx", *DEMO_RECIPE)
    words = ("eval", *model, "--images", PICTURES, "--labels", tmp_path / "l.json")

    def save(order):
        categories = [{"id": name, "name": name} for name in order]
        labels = {"images": images, "annotations": annotations, "categories": categories}
        with_parent(labels)
        (tmp_path / "l.json").write_text(json.dumps(labels))

    save(names)
    with_names = edgewise(*words, "--class-names", DEMO / "classes.txt")["map"]
    save(names[::-1])
    assert edgewise(*words, "--class-names", DEMO / "classes.txt")["map"] == with_names > 80
    assert "another order" in refusal(*words)["message"]
    save(names)
    assert edgewise(*words)["map"] == with_names


def test_masks_are_resized_with_their_pictures(corpus, tmp_path):
    model, scene = corpus / "onnx/yolov8n_seg.onnx", min((corpus / "coco/eval").glob("*.jpg"))
    width, height = Image.open(scene).size
    annotations = []
    for found in edgewise("run", model, scene)["results"][0]["detections"]:
        mask = rle.encode(
            np.asfortranarray(np.kron(rle.decode(found["mask"]), np.ones((2, 2), "u1")))
        )
        mask["counts"] = mask["counts"].decode()
        annotations.append({"image_id": 1, "category_id": found["class"], "segmentation": mask})
    labels = {
        "images": [{"id": 1, "file_name": scene.name, "width": 2 * width, "height": 2 * height}],
        "categories": [{"id": index} for index in range(80)],
        "annotations": annotations,
    }
    (tmp_path / "l.json").write_text(json.dumps(labels))
    flags = ("--labels", tmp_path / "l.json", "--score-threshold", 0.25, "--iou-threshold", 0.45)
    answer = edgewise("eval", model, "--images", scene, *flags)
    assert (answer["mask_map"], answer["map50"]) == pytest.approx((100, 100))


def test_a_coco_file_is_never_held_whole(coco, tmp_path):
    def megabytes(words):
        script = "import resource as r, subprocess as s, sys; s.check_output(sys.argv[1:]);"
        script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        command = [sys.executable, "-c", script, PROGRAM, *words, "--threads", "1"]
        return int(subprocess.check_output(command)) / 1024

    def enlarge(labels):
        more = labels["annotations"][0] | {"segmentation": [[123.45] * 200]}
        labels["annotations"] += [more] * 10_000

    growth = megabytes(coco(enlarge))
    size = (tmp_path / "labels.json").stat().st_size / 2**20
    assert growth - megabytes(coco(lambda _: None)) < size / 2


def write_yolo(clean, images, labels, names=NAMES, pictures=slice(None)):
    for folder in (images, labels):
        folder.mkdir(parents=True, exist_ok=True)
    for image in clean[1]["images"][pictures]:
        shutil.copy(clean[0] / image["file_name"], images)
        size, lines = np.tile([image["width"], image["height"]], 2), []
        for one in clean[1]["annotations"]:
            x, y, w, h = one["bbox"]
            number = names.index(NAMES[CATEGORY_IDS.index(one["category_id"])])
            if one["image_id"] == image["id"]:
                lines.append(" ".join(map(str, [number, *[x + w / 2, y + h / 2, w, h] / size])))
        (labels / image["file_name"]).with_suffix(".txt").write_text("\n".join(lines))


OWN_NAMES = ["Triangle", "unused", "Circle", "Square"]
OWN_ORDER = [name.lower() for name in OWN_NAMES]


@pytest.mark.parametrize(
    ("entries", "place"),
    [
        ("train: gone\nval: images/val", "images/val"),
        ("path: sets/one\nval: images/val", "sets/one/images/val"),
        ("path: /content/one\nval: images\\val", "images/val"),
        ("val: /content/one/valid/images", "valid/images"),
        ("train: ../train/images\nval: ../valid/images\ntest:", "valid/images"),
        ("validation: val.txt", "images/val"),
    ],
)
def test_data_yaml(demo, clean, tmp_path, entries, place):
    write_yolo(clean, tmp_path / place, tmp_path / place.replace("images", "labels"), OWN_ORDER)
    (tmp_path / "val.txt").write_text("".join(f"data/{place}/{n:02}.jpg\n" for n in range(COUNT)))
    (tmp_path / "my.yaml").write_text(f"{entries}\nnames: {OWN_NAMES}\n")
    for flags in [
        ("--images", tmp_path / "my.yaml"),
        ("--images", tmp_path / place, "--labels", tmp_path / "my.yaml"),
        ("--images", tmp_path / "val.txt", "--labels", tmp_path / "my.yaml"),
    ]:
        assert edgewise("eval", demo / "model.ewm", *flags)["map"] == clean[2]


def test_a_split_may_be_several_folders(demo, clean, tmp_path):
    for name, pictures in [("a", slice(2)), ("b", slice(2, None))]:
        write_yolo(clean, tmp_path / name / "images", tmp_path / name / "labels", pictures=pictures)
    (data := tmp_path / "data.yaml").write_text("train: a/images\nval: [a/images, b/images]\n")
    assert edgewise("eval", demo / "model.ewm", "--images", data)["map"] == clean[2]
    assert edgewise("doctor", demo / "model.ewa", "--images", data)["ranked_by"] == "labels"

    flags = ("--calib", data, *DEMO_RECIPE, "--effort", "fast", "-o", tmp_path / "m.ewa")
    assert edgewise("optimize", DEMO / "shapes.onnx", *flags)["calibration_samples"] == 2
    data.write_text("val: [a/images, b/images]\n")
    assert edgewise("optimize", DEMO / "shapes.onnx", *flags)["calibration_samples"] == COUNT
    for text, cause in [
        ("train: a/images", "no `val`"),
        ("val: c/images", "`c/images`"),
        ("val: a/images\nnames: {1: square, 2: triangle}", "count from 0"),
    ]:
        data.write_text(text)
        assert cause in refusal("eval", demo / "model.ewm", "--images", data)["message"]


@pytest.mark.parametrize(
    ("images", "labels", "file"),
    [
        ("set", "set", "set/classes.txt"),
        ("images", "labels", "classes.txt"),
        ("obj_train_data", "obj_train_data", "obj.names"),
        ("valid/images", "valid/labels", "data.yaml"),
    ],
    ids=["labelImg", "Label Studio", "CVAT", "Roboflow"],
)
def test_names_beside_the_labels_are_matched(demo, clean, tmp_path, images, labels, file):
    write_yolo(clean, tmp_path / images, tmp_path / labels, OWN_ORDER)
    text = f"names: {OWN_NAMES}" if file == "data.yaml" else "\n".join(OWN_NAMES)
    (tmp_path / file).write_text(text)
    words = ("eval", demo / "model.ewm", "--images", tmp_path / images)
    assert edgewise(*words)["map"] == clean[2]
    (tmp_path / file).write_text(text.replace("Circle", "Disc"))
    assert "(Disc)" in refusal(*words)["message"]


def test_a_picture_without_labels_is_background_unless_its_file_is_misnamed(demo, clean, tmp_path):
    write_yolo(clean, tmp_path / "images", tmp_path / "labels")
    words = ("eval", demo / "model.ewm", "--images", tmp_path / "images")
    (tmp_path / "labels/02.txt").rename(tmp_path / "labels/2.txt")
    assert "2.txt` no image" in refusal(*words)["message"]
    (tmp_path / "labels/2.txt").unlink()
    without = edgewise(*words)["map"]
    (tmp_path / "labels/02.txt").touch()
    assert edgewise(*words)["map"] == without


def test_an_archive_gives_the_emulators_figure(demo, coco):
    words = coco(lambda _: None, model=(demo / "model.ewa",))
    assert edgewise(*words)["map"] == edgewise(*words, "--stage", "quantized")["map"]


@pytest.fixture
def greys(tmp_path):
    """Evaluates a model whose class is a picture's grey level, on pictures of those levels."""

    def command(classes, pictures):
        g, levels = Graph(), np.arange(classes)
        nearest = g.Gemm(
            g.Flatten(g.input(1, 3, 1, 1)), np.tile(levels / 3, (3, 1)), -(levels**2) / 2
        )
        model = g.save(tmp_path, nearest)
        for name, level in pictures.items():
            (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(tmp_path / "set" / name, np.full((1, 1), level, np.uint8))
        return "eval", model, "--mean", 0, "--std", 1, "--images", tmp_path / "set"

    return command


@pytest.mark.parametrize(("classes", "count", "offset"), [(1001, 3, 1), (40, 20, 1), (40, 20, -1)])
def test_an_offset_is_found(greys, tmp_path, classes, count, offset):
    # The model mistakes the first picture for the neighbouring class.
    words = greys(classes, {f"{n}.png": n + 1 + (offset if n else 0) for n in range(count)})
    (tmp_path / "l.txt").write_text("".join(f"{n}.png {n + 1}\n" for n in range(count)))
    words += ("--labels", tmp_path / "l.txt")
    answer = edgewise(*words)
    assert answer["top1"] == pytest.approx(100 - 100 / count)
    assert "labels-unmatched" in codes(answer)
    assert edgewise(*words, "--label-offset", 0)["top1"] == pytest.approx(100 / count)
    assert "beyond" in refusal(*words, "--label-offset", classes - 1)["message"]


def test_a_classifiers_labels_in_lists_tables_and_folders(greys, tmp_path):
    pictures = {"dark/0.png": 0, "dark/1.png": 1, "light grey/0.png": 1, "light grey/1.png": 1}
    *words, folder = greys(2, pictures)
    (tmp_path / "names.txt").write_text("dark\nlight_grey\n")
    names = ("--class-names", tmp_path / "names.txt")
    for form in ("set/{0}\n", "set/{0} {1}\n"):
        lines = [form.format(name, n // 2) for n, name in enumerate(pictures)]
        (tmp_path / "list.txt").write_text("".join(lines))
        assert edgewise(*words, tmp_path / "list.txt")["top1"] == 75
    rows = [f'"{name}",{name[:-6]}\n' for name in pictures]
    (tmp_path / "l.csv").write_text("".join(["file,label\n", *rows]))
    assert edgewise(*words, folder, *names, "--labels", tmp_path / "l.csv")["top1"] == 75
    rows = [f"9;{n // 2:.1e};{name}\n" for n, name in enumerate(pictures)]
    (tmp_path / "l.csv").write_text("".join(["Width;ClassId;Path\n", *rows]))
    assert edgewise(*words, folder, "--labels", tmp_path / "l.csv")["top1"] == 75
    assert "by name" in refusal(*words, folder, *names, "--label-offset", 1)["message"]
    for old, new in [("dark", "train"), ("light grey", "val")]:
        (folder / old).rename(folder / new)
    assert "folder for each class" in refusal(*words, folder)["message"]
