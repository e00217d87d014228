"""Detectors without their tail. The oracle is the same network with one, or published figures."""

import cv2
import numpy as np
import pytest
from detectors import (
    ANCHORS,
    HEIGHT,
    PRIORS,
    WIDTH,
    anchor_head,
    assert_detections,
    dfl_head,
    exp_head,
    from_rows,
    grid,
    prior_head,
)
from graphs import Graph
from harness import diagnostic, edgewise, oracle, refusal
from onnxruntime.quantization import quantize_dynamic

ANCHOR_FLAGS = ("--anchors", "5.5,9,12,7;20,31,33.25,18")


def in_form(g, layers, form, anchors=1, hidden=False):
    """`hidden` puts a node after each, so that only its shape shows its layout."""
    outputs = []
    for x, stride in zip(layers, np.repeat([8, 16], len(layers) // 2), strict=True):
        five = g.Reshape(x, [1, anchors, -1, HEIGHT // stride, WIDTH // stride])
        five = g.Transpose(five, perm=[0, 1, 3, 4, 2])
        shaped = {
            "nchw": x,
            "nhwc": g.Transpose(x, perm=[0, 2, 3, 1]),
            "5-d": five,
            "rows": g.Reshape(five, [1, anchors * grid(stride).size // 2, -1]),
        }[form]
        outputs.append(
            g.Max(g.Reshape(g.Flatten(shaped), g.Shape(shaped)), g.Sub(shaped, 1.0))
            if hidden
            else shaped
        )
    return outputs


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("form", ["nchw", "nhwc", "5-d", "rows"])
def test_yolov5_in_any_layout(tmp_path, form, hidden):
    g, raw = Graph(), []
    expected = from_rows(oracle(g.save(tmp_path, anchor_head(g, raw=raw)), g.feeds)[0][0])
    outputs = in_form(g, raw, form, 2, hidden)
    model = g.save(tmp_path, *([g.Concat(*outputs, axis=1)] if form == "rows" else outputs[::-1]))
    for stage in ("source", "compiled"):
        assert_detections(
            model, g, tmp_path, *expected, "--decoder", "yolov5", *ANCHOR_FLAGS, "--stage", stage
        )


@pytest.mark.parametrize("classes", [1, 4, 5])
@pytest.mark.parametrize("form", ["nchw", "nhwc"])
def test_yolox(tmp_path, form, classes):
    g, raw = Graph(seed=1), []
    expected = from_rows(oracle(g.save(tmp_path, exp_head(g, classes, raw)), g.feeds)[0][0])
    flags = ["--decoder", "yolox"] + ["--roles", "box,objectness,class"] * (classes == 4)
    assert_detections(g.save(tmp_path, *in_form(g, raw, form)), g, tmp_path, *expected, *flags)


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("classes", [3, 64])
def test_yolov8(tmp_path, classes, joined):
    g = Graph()
    whole = g.save(tmp_path, *dfl_head(g, classes, bins=16))
    expected = [array[0].T for array in oracle(whole, g.feeds)]
    raw = [point["tensor"] for point in edgewise("inspect", whole)["cut"]]
    outputs = [g.Concat(*raw[:2], axis=1), g.Concat(*raw[2:], axis=1)] if joined else raw
    model = g.save(tmp_path, *outputs)
    assert "yolov8" in diagnostic(edgewise("inspect", model), "head-not-recognised")["help"]
    flags = ["--decoder", "yolov8"] + ["--roles", "box,class"] * (classes == 64)
    answer = edgewise("inspect", model, *flags)
    assert [(p["tensor"], p["role"]) for p in answer["cut"]] == list(
        zip(raw, ["box", "class"] * 2, strict=True)
    )
    assert_detections(model, g, tmp_path, *expected, *flags)


def test_ssd(tmp_path):
    g, raw = Graph(), []
    corners, scores = (a[0] for a in oracle(g.save(tmp_path, *prior_head(g, raw=raw)), g.feeds))
    flags = ("--decoder", "ssd", "--anchors", str(list(PRIORS.values())))
    assert_detections(
        g.save(tmp_path, *raw), g, tmp_path, corners * ([WIDTH, HEIGHT] * 2), scores[:, 1:], *flags
    )


@pytest.fixture
def tailless(tmp_path):
    g, raw = Graph(), []
    anchor_head(g, raw=raw)
    return g.save(tmp_path, *raw)


@pytest.mark.parametrize(
    "words",
    [
        ["5.5,9,12,7,20,31,33.25,18"],
        ["5.5,9", "12,7", "20,31", "33.25,18"],
        ["5.5", "9", "12", "7", "20", "31", "33.25", "18"],
        ["5.5,9,12,7", "20,31,33.25,18"],
        ["[[5.5, 9, 12, 7], [20, 31, 33.25, 18]]"],
        ["[[[5.5,9],[12,7]],[[20,31],[33.25,18]]]"],
        ["5.5x9,12x7; 20x31,33.25x18"],
    ],
)
def test_spellings_of_anchors(tailless, words):
    answer = edgewise(
        "inspect", "--decoder", "yolov5", "--anchors", *words, tailless, "--strides", 8, 16
    )
    assert answer["detector"]["anchors"] == list(ANCHORS.values())
    assert all(one["severity"] == "note" for one in answer["diagnostics"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("10,5 13,5\n30,5 61,5\n", "decimal commas"),
        ("20,31,33,18\n5,9,12,7\n", "finest stride first"),
    ],
)
def test_odd_anchors_are_doubted_and_their_file_is_kept(tailless, tmp_path, text, said):
    (file := tmp_path / "anchors.txt").write_text(text)
    words = ("parse", tailless, "--decoder", "yolov5", "--anchors", file, "-o")
    assert said in str(edgewise(*words, tmp_path / "m.ewa")["diagnostics"])
    assert refusal(*words, file)["code"] == "cannot-write"


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--decoder", "yolov5", "--anchors", "absent.txt"], "usage", "does not exist"),
        (["--decoder", "yolov5"], "anchors-missing", "needs anchors"),
        (["--decoder", "yolov5", "--anchors", "1,2,3,4,5,6"], "decoder-mismatch", "anchors"),
        (
            ["--decoder", "yolov5", "--anchors", ".1,.1,.2,.2;.5,.4,.9,.8"],
            "decoder-mismatch",
            "pixels",
        ),
        (["--decoder", "yolov5", "--anchors", "1,2,3"], "usage", "lacks its height"),
        (
            ["--decoder", "yolov5", *ANCHOR_FLAGS, "--strides", "4,8"],
            "decoder-mismatch",
            "stride of 4",
        ),
        (["--decoder", "yolov8"], "decoder-mismatch", "[1,14,4,6]"),
        (["--decoder", "yolo"], "usage", "yolov5, yolov8"),
        (ANCHOR_FLAGS, "usage", "--decoder"),
    ],
)
def test_flags_that_do_not_fit(tailless, flags, code, said):
    error = refusal("inspect", tailless, *flags)
    assert error["code"] == code
    assert said in error["message"]


def test_a_decoder_that_contradicts_the_models_own_tail(tmp_path):
    g = Graph()
    assert (
        refusal("inspect", g.save(tmp_path, exp_head(g)), "--decoder", "yolov8")["code"]
        == "decoder-mismatch"
    )


def test_a_decoder_can_be_named_after_compiling(tmp_path):
    g, raw = Graph(), []
    expected = from_rows(oracle(g.save(tmp_path, anchor_head(g, raw=raw)), g.feeds)[0][0])
    edgewise("compile", g.save(tmp_path, *in_form(g, raw, "nhwc")), "-o", tmp_path / "m.ewm")
    assert_detections(
        tmp_path / "m.ewm", g, tmp_path, *expected, "--decoder", "yolov5", *ANCHOR_FLAGS
    )


YOLOX = (
    "onnx/yolox_nano.onnx",
    "--decoder yolox --color bgr --resize letterbox-top-left",
    (29.3, 45.3),
)
NANODET = (
    "onnx/nanodet_m_320.onnx",
    "--decoder nanodet --color bgr --resize letterbox --pad-value 0 "
    "--mean 103.53,116.28,123.675 --std 57.375,57.12,58.395",
    (24.3, 40.2),
)


@pytest.mark.parametrize(
    ("name", "flags", "published"),
    [
        YOLOX,
        NANODET,
        ("onnx/fastestdet.onnx", "--decoder fastestdet --color bgr --std 255", (17.3, 30.5)),
        ("tflite/yolov5n_fp16.tflite", "--std 255 --resize letterbox", (31.4, 48.8)),
    ],
)
def test_corpus_accuracy(corpus, name, flags, published):
    data = ("--images", corpus / "coco/eval", "--labels", corpus / "coco/instances_eval.json")
    answer = edgewise("eval", corpus / name, *flags.split(), *data)
    assert (answer["map"], answer["map50"]) == pytest.approx(published, abs=0.1)


@pytest.mark.parametrize(
    ("name", "flags", "published", "allowed_loss"),
    [(*YOLOX, 0.8), (*NANODET, 0.5)],
    ids=["yolox", "nanodet"],
)
def test_corpus_accuracy_in_int8(corpus, tmp_path, name, flags, published, allowed_loss):
    calibration = ("--calib", corpus / "coco/calibration")
    converted = edgewise("convert", corpus / name, *flags.split(), *calibration, "-o", tmp_path)
    assert converted["int8_mac_share"] >= 0.9
    data = ("--images", corpus / "coco/eval", "--labels", corpus / "coco/instances_eval.json")
    assert published[0] - edgewise("eval", tmp_path / "model.ewm", *data)["map"] <= allowed_loss


@pytest.mark.parametrize(
    ("name", "flags", "faces", "keypoints"),
    [
        (
            "onnx/yunet_n_320.onnx",
            "--decoder yunet --color bgr --resize letterbox-top-left --pad-value 0",
            92,
            5,
        ),
        ("tflite/blazeface_short.tflite", "--decoder blazeface --mean 127.5 --std 127.5", 10, 6),
    ],
)
def test_corpus_face_counts(corpus, name, flags, faces, keypoints):
    thresholds = ("--score-threshold", 0.7, "--iou-threshold", 0.3)
    results = edgewise("run", corpus / name, corpus / "coco/eval", *flags.split(), *thresholds)[
        "results"
    ]
    found = [face for result in results for face in result["detections"]]
    assert len(found) == faces
    assert {len(face["keypoints"]) for face in found} == {keypoints}
    for face in found:
        corners, nose = np.reshape(face["box"], (2, 2)), face["keypoints"][2]
        assert np.all(np.abs(nose - corners.mean(0)) < 0.7 * np.ptp(corners, axis=0))


def test_corpus_ssd_finds_what_its_own_tail_does(corpus):
    model, images = corpus / "onnx/ultraface_rfb_320.onnx", corpus / "coco/eval"
    flags = ("--mean", 127, "--std", 128, "--score-threshold", 0.7, "--iou-threshold", 0.3)
    results = edgewise("run", model, images, *flags)["results"][:40]
    assert sum(len(result["detections"]) for result in results) > 20
    for result in results:
        picture = cv2.resize(cv2.imread(result["input"])[..., ::-1].astype(np.float32), (320, 240))
        feed = (np.round(picture).transpose(2, 0, 1)[None] - 127) / 128
        scores, corners = (array[0] for array in oracle(model, {"input": feed}))
        boxes = np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1) * 320
        kept = list(cv2.dnn.NMSBoxes(boxes.tolist(), scores[:, 1].tolist(), 0.7, 0.3))
        assert [face["score"] for face in result["detections"]] == pytest.approx(
            scores[kept, 1], abs=0.01
        )


def test_boxes_that_the_graph_has_decoded_are_not_decoded_again(tmp_path):
    """Dynamic quantization makes the tail depend on the data's range, so it cannot be proven."""
    g = Graph()
    quantize_dynamic(g.save(tmp_path, *dfl_head(g)), tmp_path / "q.onnx")
    error = refusal("inspect", tmp_path / "q.onnx", "--decoder", "yolov8", "--strides", "8,16")
    assert "decodes its boxes itself" in error["message"]
