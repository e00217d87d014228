"""`decode` on heads that ONNX Runtime gave, stored as vendors' runtimes store them."""

import json
import struct

import cv2
import numpy as np
import pytest
from frames import letterboxed, unit_input
from harness import DEMO, DEMO_RECIPE, edgewise, errors, oracle, refusal
from pycocotools import mask as rle

from board import Decoder, cut_of, heads_of, in_bytes, sigmoid

V8, V5, SEG = "onnx/yolov8n.onnx", "onnx/yolov5n_fp16.onnx", "onnx/yolov8n_seg.onnx"


@pytest.fixture(scope="module")
def picture(corpus):
    return sorted((corpus / "coco/eval").iterdir())[0]


def decoded(model, picture, *arguments):
    answer = edgewise("decode", model, *arguments, *DEMO_RECIPE, "--picture", picture)
    return answer["results"][0]["detections"]


def assert_has(found, expected, pixels):
    """Each of the clear ones, which rounding does not take away."""
    clear = [one for one in expected if one["score"] > 0.5]
    assert clear
    for one in clear:
        own = [other["box"] for other in found if other["class"] == one["class"]]
        assert np.abs(np.subtract(own, one["box"])).max(1).min() < pixels
    assert abs(len(found) - len(expected)) <= 2


def nhwc(x):
    return np.ascontiguousarray(x.transpose(0, 2, 3, 1))


def aligned(x, axis, multiple):
    return np.pad(x, [(0, -n % multiple if i == axis else 0) for i, n in enumerate(x.shape)])


STORAGES = {
    "nchw": lambda x: x,
    "nhwc": nhwc,
    "nhwc, channels aligned": lambda x: aligned(nhwc(x), 3, 32),
    "nchw, rows aligned": lambda x: aligned(x, 3, 32),
}


@pytest.mark.parametrize("form", ["float.npy", "float.bin", "uint8.bin", "int8.npy"])
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("model", [V8, V5])
def test_heads_are_found_by_shape_and_content(corpus, picture, tmp_path, model, storage, form):
    flags = []
    for index, head in enumerate(reversed(heads_of(corpus / model, picture))):
        values = head
        if "int8" in form:
            values, scale, zero = in_bytes(head)
            if form.startswith("int8"):
                values, zero = (values ^ 128).view(np.int8), zero - 128
            flags += ["--quantization", f"out{index}={scale},{zero}"]
        path = tmp_path / f"out{index}{form[-4:]}"
        stored = STORAGES[storage](values)
        np.save(path, stored) if path.suffix == ".npy" else path.write_bytes(stored.tobytes())
    found = decoded(corpus / model, picture, tmp_path, *flags)
    assert_has(found, Decoder(rounds="int8" in form).detections(corpus / model, picture), 4)


def test_a_manifest_is_enough_and_the_devices_sigmoid_is_noticed(corpus, picture, tmp_path):
    model, bundle = corpus / V8, tmp_path / "bundle"
    edgewise("export", model, "--target", "rk3588", "--calib", picture, "-o", bundle)
    heads = zip(cut_of(model), heads_of(model, picture), strict=True)
    np.savez(tmp_path / "all.npz", *(sigmoid(x) if p["role"] == "class" else x for p, x in heads))
    height, width = cv2.imread(picture).shape[:2]
    flags = (tmp_path / "all.npz", "--picture-size", f"{width}x{height}")
    (result,) = edgewise("decode", bundle / "manifest.json", *flags)["results"]
    assert_has(result["detections"], Decoder(rounds=False).detections(model, picture), 4)


def test_masks_from_heads_and_from_the_models_own_outputs(corpus, picture, tmp_path):
    model = corpus / SEG
    np.savez(tmp_path / "heads.npz", *map(nhwc, heads_of(model, picture)))
    np.savez(
        tmp_path / "tail.npz", *oracle(model, {"images": unit_input(cv2.imread(picture), 640)})
    )
    expected = edgewise("run", model, picture)["results"][0]["detections"][0]["mask"]
    for name in ("heads.npz", "tail.npz"):
        found = decoded(model, picture, tmp_path / name, "-o", tmp_path)
        assert rle.iou([found[0]["mask"]], [expected], [0]) > 0.98
    assert (tmp_path / f"{picture.stem}.annotated.png").exists()


@pytest.mark.parametrize("form", ["by class", "by score", "block"])
def test_hailos_nms_output(demo, tmp_path, form):
    scene = cv2.imread(DEMO / "scene.jpg")
    side = edgewise("inspect", demo / "model.ewm")["inputs"][0]["shape"][-1]
    _, zoom, padding = letterboxed(scene, side)
    box = np.array([20, 30, 90, 70])
    row = [*((box * zoom + np.tile(padding, 2)) / side)[[1, 0, 3, 2]], 0.75]
    path = tmp_path / "nms.bin"
    if form == "by class":
        path.write_bytes(np.float32([0, 0, 1, *row]).tobytes().ljust(4 * 3 * 51, b"\0"))
    elif form == "by score":
        path.write_bytes(struct.pack("<H5fH", 1, *row, 2))
    else:
        block = np.zeros((3, 5, 10), np.float32)
        block[2, :, 0] = row
        np.save(path := tmp_path / "nms.npy", block)
    (found,) = decoded(demo / "model.ewm", DEMO / "scene.jpg", path)
    assert (found["class"], found["score"]) == (2, 0.75)
    assert found["box"] == pytest.approx(box, abs=1)


def test_a_size_that_does_not_fit_is_explained(corpus, tmp_path):
    for side in (80, 40, 20):
        np.save(tmp_path / f"out{side}.npy", np.zeros((1, side, side, 45), np.float32))
    for error in errors("decode", corpus / V5, tmp_path):
        assert "these 45 channels are 3 anchors of 10 classes, not 80" in error["message"]


def test_integers_need_their_scale(corpus, picture, tmp_path):
    np.savez(tmp_path / "all.npz", *(in_bytes(x)[0] for x in heads_of(corpus / V8, picture)))
    assert refusal("decode", corpus / V8, tmp_path / "all.npz")["code"] == "scale-missing"


def test_a_classifiers_scores(corpus, tmp_path):
    logits = np.random.default_rng(0).normal(0, 3, 1000).astype(np.float32)
    (tmp_path / "out.bin").write_bytes(logits.tobytes())
    answer = edgewise("decode", corpus / "onnx/squeezenet1_1.onnx", tmp_path / "out.bin")
    best = answer["results"][0]["classes"][0]
    assert best["class"] == logits.argmax()
    assert best["score"] == pytest.approx(np.exp(logits.max()) / np.exp(logits).sum(), rel=1e-4)


@pytest.mark.parametrize(("task", "key"), [("pose", "keypoints"), ("obb", "rotated_box")])
def test_a_tails_keypoints_and_angles(corpus, task, key):
    case = corpus / f"cases/yolov8_{task}"
    found, expected = (
        [one[key] for one in edgewise(verb, case / "model.onnx", file)["results"][0]["detections"]]
        for verb, file in [("decode", case / "output_0.npy"), ("run", case / "input_0.npy")]
    )
    assert expected
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize(("fill", "code"), [(np.nan, "not-finite"), (0, "tensor-mismatch")])
def test_buffers_without_results_are_refused(demo, tmp_path, fill, code):
    cut = edgewise("inspect", demo / "model.ewm")["cut"]
    np.savez(tmp_path / "all.npz", *(np.full(point["shape"], fill, np.float32) for point in cut))
    assert refusal("decode", demo / "model.ewm", tmp_path / "all.npz")["code"] == code


def test_raw_floats_of_another_class_count_are_explained(demo, tmp_path):
    for index, point in enumerate(edgewise("inspect", demo / "model.ewm")["cut"]):
        shape = [1, 6, *point["shape"][2:]] if point["role"] == "class" else point["shape"]
        np.random.default_rng(0).normal(size=shape).astype("f4").tofile(tmp_path / f"{index}.bin")
    for error in errors("decode", demo / "model.ewm", tmp_path):
        assert "6 classes, not 3" in error["message"]


@pytest.mark.parametrize("change", [{"task": "dance"}, {"clases": 3}])
def test_a_manifest_with_an_unknown_task_or_key_is_refused(tmp_path, change):
    edgewise("export", DEMO / "shapes.onnx", "--target", "rk3588", "-o", tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["decoder"] |= change
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert refusal("decode", tmp_path, tmp_path / "absent.npy")["code"] == "file-damaged"
