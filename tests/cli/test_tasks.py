"""Class maps, mattes, depths and embeddings, against ONNX Runtime, OpenCV and scikit-learn."""

import json

import cv2
import numpy as np
import pytest
from detectors import dfl_head
from graphs import Graph, scramble
from harness import codes, diagnostic, edgewise, oracle, refusal
from PIL import Image
from pycocotools.coco import COCO
from scipy.special import expit
from sklearn.metrics import jaccard_score
from task_models import (
    FLAGS,
    depth_estimator,
    embedder,
    enlarged,
    layers,
    matter,
    saved,
    segmenter,
    unit_input,
    write_blobs,
)
from videos import run_lines, scene_video

SIZE = (150, 100)
MODELS = {"semantic": segmenter, "matte": matter, "depth": depth_estimator, "embedding": embedder}


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_blobs(tmp_path_factory.mktemp("blobs"), 12)


def output_for(model, image):
    return oracle(model, unit_input(image))[0][0]


def classes_of(logits, size=SIZE):
    return np.argmax([cv2.resize(plane, size) for plane in logits], 0)


def read_classes(path):
    image = Image.open(path)
    assert image.mode == "P"
    return np.array(image)


TAILS = {
    "resize": lambda g, x: enlarged(g, x),
    "corners": lambda g, x: enlarged(g, x, "align_corners"),
    "asymmetric": lambda g, x: enlarged(g, x, "asymmetric"),
    "softmax": lambda g, x: g.Softmax(enlarged(g, x), axis=1),
    "channels last": lambda g, x: g.Softmax(g.Transpose(enlarged(g, x), perm=[0, 2, 3, 1]), axis=3),
    "argmax": lambda g, x: g.Cast(g.ArgMax(enlarged(g, x), axis=1, keepdims=0), to=2),
}


@pytest.mark.parametrize("tail", TAILS)
def test_a_class_map_is_recognised_cut_and_decoded(tail, images, tmp_path):
    g = Graph()
    logits = layers(g, 6)
    model = saved(g, tmp_path / "m.onnx", TAILS[tail](g, logits))
    names = scramble(model, tmp_path / "scrambled.onnx")
    assert [
        point["tensor"] for point in edgewise("inspect", tmp_path / "scrambled.onnx")["cut"]
    ] == [names[logits]]
    (entry,) = edgewise("run", model, images[0], *FLAGS, "-o", tmp_path / "r")["results"]
    output = output_for(model, images[0])
    if tail == "argmax":
        expected = cv2.resize(output, SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
    else:
        expected = classes_of(output.transpose(2, 0, 1) if tail == "channels last" else output)
    found = read_classes(tmp_path / "r/0.classes.png")
    assert len(np.unique(expected)) > 2
    assert np.mean(found == expected) > 0.985
    shares = {region["class"]: region["share"] for region in entry["regions"]}
    assert shares == pytest.approx({c: np.mean(found == c) for c in np.unique(found)})
    assert list(shares.values()) == sorted(shares.values(), reverse=True)
    assert cv2.imread(tmp_path / "r/0.annotated.png").shape[1::-1] == SIZE


def test_at_the_models_own_size_the_classes_are_the_graphs(tmp_path):
    (image,), model = write_blobs(tmp_path / "i", 1, (64, 48)), segmenter(tmp_path / "m.onnx", 40)
    edgewise("run", model, image, *FLAGS, "-o", tmp_path / "r")
    assert np.array_equal(
        read_classes(tmp_path / "r/0.classes.png"), output_for(model, image).argmax(0)
    )


def test_a_letterbox_is_taken_off(tmp_path):
    (image,), model = write_blobs(tmp_path / "i", 1, (128, 48)), segmenter(tmp_path / "m.onnx")
    edgewise("run", model, image, *FLAGS[:-1], "letterbox", "-o", tmp_path / "r")
    logits = np.load(tmp_path / "r/output_0.npy")[0, :, 12:36]
    assert (
        np.mean(read_classes(tmp_path / "r/0.classes.png") == classes_of(logits, (128, 48))) > 0.985
    )


@pytest.mark.parametrize(
    "tail", ["sigmoid", "resize first", "resize last", "logits", "two channels"]
)
def test_a_matte(tail, images, tmp_path):
    g = Graph()
    x = g.Mul(layers(g, 2 if tail == "two channels" else 1), 3.0)
    tails = {
        "resize first": lambda: g.Sigmoid(enlarged(g, x)),
        "resize last": lambda: enlarged(g, g.Sigmoid(x)),
        "sigmoid": lambda: g.Sigmoid(x),
        "logits": lambda: g.conv(x, 1, 1),
        "two channels": lambda: g.Softmax(x, axis=1),
    }
    model = saved(g, tmp_path / "m.onnx", tails[tail]())
    assert "--task matte" in diagnostic(edgewise("inspect", model), "head-not-recognised")["help"]
    answer = edgewise("run", model, images[0], *FLAGS, "--task", "matte", "-o", tmp_path / "r")
    output = output_for(model, images[0])[-1]
    expected = cv2.resize(expit(output) if tail == "logits" else output, SIZE)
    found = cv2.imread(tmp_path / "r/0.matte.png", cv2.IMREAD_UNCHANGED) / 255
    np.testing.assert_allclose(found, expected, atol=0.012 if tail != "logits" else 0.03)
    assert answer["results"][0]["coverage"] == pytest.approx(found.mean(), abs=1e-5)


def test_ultralytics_states_its_depth_and_the_cut_is_before_the_exponential(images, tmp_path):
    model = depth_estimator(tmp_path / "m.onnx", task="depth")
    answer = edgewise("run", model, images[0], *FLAGS, "-o", tmp_path / "r")
    found = np.load(tmp_path / "r/0.depth.npy")
    np.testing.assert_allclose(found, cv2.resize(output_for(model, images[0])[0], SIZE), rtol=0.01)
    assert answer["results"][0]["depth"] == pytest.approx({"min": found.min(), "max": found.max()})
    assert [point["shape"] for point in edgewise("inspect", model)["cut"]] == [[1, 1, 12, 16]]


@pytest.mark.parametrize("normalizes", [True, False])
def test_an_embedding(normalizes, images, tmp_path):
    model = embedder(tmp_path / "m.onnx", normalizes)
    flags = () if normalizes else ("--task", "embedding")
    (entry,) = edgewise("run", model, images[0], *FLAGS, *flags)["results"]
    expected = output_for(model, images[0])
    np.testing.assert_allclose(entry["embedding"], expected / np.linalg.norm(expected), atol=2e-3)


def test_a_picture_is_no_class_map_and_a_wrong_task_is_refused(tmp_path):
    model = segmenter(tmp_path / "m.onnx", 3)
    assert edgewise("inspect", model)["semantic"] is None
    assert edgewise("inspect", model, "--task", "semantic")["semantic"]["classes"] == 3
    error = refusal("inspect", model, "--task", "depth")
    assert (error["code"], "[1,3,48,64]" in error["message"]) == ("decoder-mismatch", True)
    assert "text-boxes" in refusal("inspect", model, "--task", "ocr")["message"]


def test_a_detector_with_two_class_maps(images, tmp_path):
    g = Graph()
    boxes = g.Concat(*dfl_head(g), axis=1)
    stem = g.Relu(g.conv("x0", 3, 8, 3))
    maps = [g.Sigmoid(g.conv(stem, 8, 2)) for _ in range(2)]
    model = saved(g, tmp_path / "m.onnx", maps[0], boxes, maps[1])
    edgewise(
        "convert",
        model,
        *FLAGS,
        "--calib",
        images[0].parent,
        "--target",
        "hailo8",
        "-o",
        tmp_path / "c",
    )
    outputs = oracle(model, unit_input(images[0], *g.feeds["x0"].shape[:1:-1]))
    for file in (model, tmp_path / "c/bundle"):
        (entry,) = edgewise("run", file, images[0], *FLAGS, "-o", tmp_path / "r")["results"]
        assert entry["detections"]
        assert {region["map"] for region in entry["regions"]} == {0, 1}
        for name, output in [("classes", outputs[0]), ("classes_1", outputs[2])]:
            assert (
                np.mean(read_classes(tmp_path / f"r/0.{name}.png") == classes_of(output[0])) > 0.98
            )


@pytest.mark.parametrize("form", ["palette", "grey", "suffix", "array"])
def test_miou_is_scikit_learns(form, images, tmp_path):
    model, random = segmenter(tmp_path / "m.onnx"), np.random.default_rng(0)
    edgewise("run", model, images[0].parent, *FLAGS, "-o", tmp_path / "r")
    (masks := tmp_path / "masks").mkdir()
    found, truth = [], []
    for image in images:
        found.append(read_classes(tmp_path / f"r/{image.stem}.classes.png"))
        truth.append(mask := np.roll(found[-1], 5, 1))
        mask[random.random(mask.shape) < 0.1] = 255
        picture = Image.fromarray(mask)
        if form == "palette":
            picture.putpalette(random.integers(0, 256, 768, np.uint8).tobytes())
        if form == "array":
            np.save(masks / f"{image.stem}.npy", mask.astype(np.int64))
        else:
            picture.save(masks / f"{image.stem}{'_mask' * (form == 'suffix')}.png")
    answer = edgewise("eval", model, *FLAGS, "--images", images[0].parent, "--labels", masks)
    truth, found = np.ravel(truth), np.ravel(found)
    expected = 100 * jaccard_score(truth[truth != 255], found[truth != 255], average=None)
    assert [iou for iou in answer["iou"] if iou is not None] == pytest.approx(expected)
    assert answer["miou"] == pytest.approx(expected.mean())


def test_masks_that_do_not_fit_are_named(images, tmp_path):
    model = segmenter(tmp_path / "m.onnx")
    (tmp_path / "masks").mkdir()
    for mask, cause in [
        (np.full((100, 150), 9, np.uint8), "the value 9"),
        (np.zeros((150, 100), np.uint8), "rotated"),
        (np.full((100, 150, 3), (0, 0, 128), np.uint8), "has colours"),
    ]:
        cv2.imwrite(tmp_path / "masks/0.png", mask)
        error = refusal(
            "eval", model, *FLAGS, "--images", images[0], "--labels", tmp_path / "masks"
        )
        assert cause in error["message"]


@pytest.mark.parametrize("white", [1, 255])
def test_a_mattes_metrics(white, images, tmp_path):
    model, flags = matter(tmp_path / "m.onnx"), (*FLAGS, "--task", "matte")
    edgewise("run", model, images[0].parent, *flags, "-o", tmp_path / "r")
    (tmp_path / "masks").mkdir()
    found = np.array(
        [cv2.imread(tmp_path / f"r/{image.stem}.matte.png", 0) / 255 for image in images]
    )
    truth = np.roll(found, 4, 2) > 0.5
    for image, mask in zip(images, truth, strict=True):
        cv2.imwrite(tmp_path / "masks" / image.name, mask.astype(np.uint8) * white)
    answer = edgewise(
        "eval", model, *flags, "--images", images[0].parent, "--labels", tmp_path / "masks"
    )
    assert answer["iou"] == pytest.approx(100 * jaccard_score(truth.ravel(), found.ravel() > 0.5))
    assert answer["mae"] == pytest.approx(100 * np.abs(found - truth).mean())


@pytest.mark.parametrize("is_inverse", [False, True])
def test_depths_are_aligned_before_they_are_scored(is_inverse, images, tmp_path):
    model, random = depth_estimator(tmp_path / "m.onnx", task="depth"), np.random.default_rng(0)
    edgewise("run", model, images[0].parent, *FLAGS, "-o", tmp_path / "r")
    (tmp_path / "depths").mkdir()
    expected = []
    for image in images:
        found = np.load(tmp_path / f"r/{image.stem}.depth.npy").astype(np.float64)
        truth = (8000 / (found + 1) if is_inverse else 900 * found) * random.uniform(
            0.7, 1.3, found.shape
        )
        truth = (truth.clip(1, 65535) * (random.random(found.shape) > 0.2)).astype(np.uint16)
        cv2.imwrite(tmp_path / "depths" / image.name, truth)
        own, label = found[truth > 0], truth[truth > 0].astype(np.float64)
        if is_inverse:
            own = 1 / np.polyval(np.polyfit(own, 1 / label, 1), own).clip(1 / label.max())
        else:
            own = own * np.median(label) / np.median(own)
        expected.append(
            [
                np.mean(np.abs(own - label) / label),
                np.mean(np.maximum(own / label, label / own) < 1.25),
            ]
        )
    answer = edgewise(
        "eval", model, *FLAGS, "--images", images[0].parent, "--labels", tmp_path / "depths"
    )
    assert [answer["abs_rel"], answer["delta1"]] == pytest.approx(
        100 * np.mean(expected, 0), abs=0.05
    )


@pytest.mark.parametrize("task", MODELS)
def test_a_task_goes_all_the_way(task, images, tmp_path):
    model, folder = MODELS[task](tmp_path / "m.onnx"), images[0].parent
    flags = (*FLAGS, "--task", task, "--calib", folder)
    converted = edgewise("convert", model, *flags, "--with-pictures", "-o", tmp_path / "c")
    assert (tmp_path / "c/report.html").read_text().count("data:image/jpeg") >= 2
    answer = edgewise("eval", tmp_path / "c/model.ewa", "--images", folder)
    assert 95 < answer["agreement"] < 100
    assert converted["drift"] == pytest.approx(100 - answer["agreement"], abs=1)
    assert refusal("eval", tmp_path / "c/model.ewm", "--images", folder)["code"] == "stage-missing"
    assert len(edgewise("analyze", tmp_path / "c/model.ewa", "--calib", folder)["results"]) == 1
    assert (
        edgewise("doctor", model, "--task", task, "--images", folder)["ranked_by"] == "confidence"
    )

    limited = edgewise(
        "convert", model, *flags, "--max-loss", 0.02, "--images", folder, "-o", tmp_path / "l"
    )
    assert limited["loss"] <= 0.02

    edgewise(
        "export",
        tmp_path / "c/model.ewa",
        "--target",
        "rk3588",
        "--calib",
        folder,
        "-o",
        tmp_path / "b",
    )
    (expected,) = edgewise("run", model, images[0], *FLAGS, "--task", task)["results"]
    (found,) = edgewise("run", tmp_path / "b", images[0])["results"]
    assert json.dumps(found)[:60] == json.dumps(expected)[:60]
    edgewise("export", tmp_path / "c/model.ewa", "--format", "onnx", "-o", tmp_path / "q.onnx")
    assert edgewise("run", tmp_path / "q.onnx", images[0])["results"][0].keys() == expected.keys()

    video = scene_video(tmp_path / "a.mp4", 2)
    entries, _ = run_lines(tmp_path / "c/model.ewm", video, "-o", tmp_path / "v")
    assert [set(entry) - {"frame", "time"} for entry in entries] == 2 * [set(expected)]


def test_decode_reads_a_chips_logits(images, tmp_path):
    model = segmenter(tmp_path / "m.onnx")
    expected = edgewise("run", model, images[0], *FLAGS, "--dump-layers", tmp_path / "layers")
    (cut,) = edgewise("inspect", model)["cut"]
    (dump,) = (tmp_path / "layers").glob(f"*{cut['tensor']}.npy")
    found = edgewise("decode", model, dump, *FLAGS, "--picture", images[0], "-o", tmp_path / "r")
    assert found["results"][0]["regions"] == expected["results"][0]["regions"]
    assert (tmp_path / "r/0.classes.png").exists()


def person_masks(corpus, count):
    coco = COCO(corpus / "coco/instances_eval.json")
    for image in sorted(coco.imgs.values(), key=lambda image: image["file_name"])[:count]:
        masks = [coco.annToMask(one) for one in coco.loadAnns(coco.getAnnIds(image["id"], [1]))]
        yield (
            corpus / "coco/eval" / image["file_name"],
            np.any([np.zeros((image["height"], image["width"])), *masks], 0),
        )


def test_coco_masks_are_filled_as_pycocotools_does(corpus, tmp_path):
    model = (corpus / "onnx/selfie_segmentation.onnx", "--task", "matte", "--std", 255)
    paths, masks = zip(*person_masks(corpus, 20), strict=True)
    edgewise("run", *model, *paths, "-o", tmp_path / "r")
    (tmp_path / "list.txt").write_text("\n".join(map(str, paths)))
    labels = ("--labels", corpus / "coco/instances_eval.json")
    answer = edgewise("eval", *model, "--images", tmp_path / "list.txt", *labels)
    found = [cv2.imread(tmp_path / f"r/{path.stem}.matte.png", 0).ravel() > 127 for path in paths]
    truth = np.concatenate([mask.ravel() for mask in masks])
    assert answer["iou"] == pytest.approx(100 * jaccard_score(truth, np.concatenate(found)))


@pytest.mark.parametrize(
    ("file", "flags", "least"),
    [
        ("tflite/deeplabv3_257.tflite", FLAGS, 95),
        ("onnx/selfie_segmentation.onnx", ("--task", "matte", "--std", 255), 95),
        ("more/tcmonodepth.onnx", ("--task", "depth"), 98.5),
    ],
)
def test_real_models_agree_with_float_by_default(file, flags, least, corpus, tmp_path):
    answer = edgewise(
        "convert", corpus / file, *flags, "--calib", corpus / "coco/calibration", "-o", tmp_path
    )
    assert "quantization-loss" not in codes(answer)
    assert (
        edgewise("eval", tmp_path / "model.ewa", "--images", corpus / "coco/eval")["agreement"]
        >= least
    )
