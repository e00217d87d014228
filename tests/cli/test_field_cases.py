"""Forms of export from public bug reports. These run when EDGEWISE_CORPUS is set."""

import json

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from cases import Case
from graphs import scramble
from harness import (
    assert_close,
    codes,
    diagnostic,
    edgewise,
    input_flags,
    oracle,
    refusal,
    run_on,
    saved_outputs,
)

DETECTORS = [
    "classes_first_equal_shapes",
    "darknet_without_tail",
    "four_channel_detector",
    "nms_every_class",
    "pixel_distances_nms",
    "pose_joined_maps",
    "pose_keypoints_first",
    "priors_with_landmarks",
    "root_of_two_scores",
    "scale_factor_input",
    "score_sum_masks",
    "score_sum_outputs",
    "scores_in_percent",
    "two_per_cell_faces",
]
OPERATORS = [
    "col2im",
    "counted_loop",
    "deformable_conv",
    "max_unpool",
    "split_to_sequence",
    "stft_front_end",
    "uint16_input",
]


@pytest.fixture
def cases(corpus):
    return corpus / "field-cases"


def detections(*arguments):
    (result,) = edgewise("run", *arguments)["results"]
    return result["detections"]


def assert_same(found, expected, pixels=0.02, score=1e-3):
    assert [one["class"] for one in found] == [one["class"] for one in expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["score"] == pytest.approx(theirs["score"], abs=score)
        np.testing.assert_allclose(ours["box"], theirs["box"], atol=pixels)
        np.testing.assert_allclose(
            ours.get("keypoints", []), theirs.get("keypoints", []), atol=pixels
        )
        assert "rotated_box" not in ours


@pytest.mark.parametrize("name", DETECTORS + OPERATORS + ["queries_with_size_input"])
def test_outputs_in_float_and_shapes_in_int8(cases, tmp_path, name):
    c = Case(cases / name)
    assert_close(run_on(c.model, c.feeds, tmp_path), c.outputs, c.expected["tolerance"])
    flags = c.expected.get("detector", {}).get("flags", [])
    samples = input_flags(c.feeds, tmp_path)
    answer = edgewise("convert", c.model, *flags, "--calib", *samples, "-o", tmp_path / "int8")
    assert "rewrite-mismatch" not in codes(answer)
    assert answer["snr_db"] > 10


@pytest.mark.parametrize("scrambled", [False, True])
@pytest.mark.parametrize("name", DETECTORS)
def test_heads_and_detections(cases, tmp_path, name, scrambled):
    c = Case(cases / name)
    expected, model = c.expected["detector"], c.model
    if scrambled:
        scramble(c.model, model := tmp_path / "m.onnx")
    answer = edgewise("compile", model, *expected.get("flags", []), "-o", tmp_path / "m.ewm")
    for key in ("task", "classes", "strides", "anchors", "box_coding", "reg_max", "masks"):
        assert answer["detector"].get(key) == expected.get(key), key
    assert [d for d in answer["diagnostics"] if d["severity"] != "note"] == []
    if not scrambled:
        points = [(point["node"], point["role"]) for point in answer["cut"]]
        assert sorted(points) == sorted((point["node"], point["role"]) for point in expected["cut"])
    found = detections(tmp_path / "m.ewm", *input_flags(c.feeds, tmp_path))
    assert_same(found, expected["detections"])


@pytest.mark.parametrize(
    "name", [name for name in DETECTORS if "score_sum" in name or "first" in name]
)
def test_a_decoder_for_a_compiled_file(cases, tmp_path, name):
    c = Case(cases / name)
    edgewise("compile", c.model, "-o", tmp_path / "m.ewm")
    found = detections(tmp_path / "m.ewm", c.folder / "input_0.npy", "--decoder", "yolov8")
    assert_same(found, c.expected["detector"]["detections"])


@pytest.mark.parametrize(
    ("name", "advised"),
    [
        ("darknet_without_tail", "yolov5, darknet"),
        ("two_per_cell_faces", "scrfd"),
        ("score_sum_outputs", "yolov8"),
        ("pose_joined_maps", "yolov8"),
    ],
)
def test_advice_fits(cases, name, advised):
    answer = edgewise("inspect", cases / name / "model.onnx")
    assert diagnostic(answer, "head-not-recognised")["help"].endswith(f"the shapes fit {advised}")


def test_a_decoder_that_does_not_fit_is_refused(cases):
    error = refusal("inspect", cases / "two_per_cell_faces/model.onnx", "--decoder", "yolov8")
    assert error["help"].endswith("would fit scrfd")


def test_a_file_from_vela_is_named(cases):
    error = refusal("inspect", cases / "compiled_by_vela/model.tflite")
    assert "already compiled for an Ethos-U" in error["message"]
    assert "before Vela" in error["help"]


@pytest.mark.parametrize("name", ["int8_input_half_range", "int8_joined_output"])
def test_full_integer_detectors(cases, name):
    folder = cases / name
    expected = json.loads((folder / "detections.json").read_text())["detections"]
    assert_same(detections(folder / "model.tflite", folder / "input_0.npy"), expected, 4, 0.05)
    for one in expected:
        one["box"] = np.clip(one["box"], 0, 64)
    found = detections(folder / "model.tflite", folder / "input_0.png", "--std", 255)
    assert_same(found, expected, 4, 0.05)


def test_sixteen_bits_of_an_image_reach_the_model(cases, tmp_path):
    image = cases / "sixteen_bit_png/input_0.png"
    for name in ("sixteen_bit_png", "uint16_input"):
        c = Case(cases / name)
        edgewise("run", c.model, image, "--mean", 0, "--std", 1, "-o", tmp_path / name)
        pixels = cv2.imread(str(image), cv2.IMREAD_UNCHANGED)[None, None]
        feeds = {"frame": pixels.astype(c.feeds["frame"].dtype)}
        assert_close(saved_outputs(tmp_path / name), oracle(c.model, feeds))


@pytest.mark.parametrize("name", ["queries_with_size_input", "scale_factor_input"])
def test_sizes_are_filled_from_the_image(cases, tmp_path, name):
    c = Case(cases / name)
    (image, array), (size, _) = c.feeds.items()
    height, width = array.shape[2:]
    pixels = cv2.resize(
        (array[0].transpose(1, 2, 0) * 255).astype(np.uint8), (3 * width, 2 * height)
    )
    cv2.imwrite(str(tmp_path / "a.png"), pixels[..., ::-1])
    edgewise("preprocess", c.model, tmp_path / "a.png", "--std", 255, "-o", tmp_path / "in")
    given = (
        np.int64([[3 * width, 2 * height]]) if "queries" in name else np.float32([[1 / 2, 1 / 3]])
    )
    outputs = oracle(
        c.model, {image: np.load(tmp_path / "in/a.npy").reshape(array.shape), size: given}
    )
    rows = (
        np.column_stack([outputs[0][0], outputs[2][0], outputs[1][0]])
        if "queries" in name
        else outputs[0]
    )
    expected = [
        {
            "class": int(row[0]),
            "score": row[1],
            "box": np.clip(row[2:], 0, [3 * width, 2 * height] * 2),
        }
        for row in sorted(rows, key=lambda row: -row[1])
        if row[1] > 0.25
    ]
    assert expected
    found = detections(c.model, tmp_path / "a.png", "--std", 255, "-o", tmp_path / "out")
    assert_same(found, expected)
    assert_close(saved_outputs(tmp_path / "out"), outputs, 1e-3)
    for target in ("hailo8", "rk3588"):
        bundle = tmp_path / target
        edgewise("export", c.model, "--std", 255, "--target", target, "-o", bundle)
        assert_same(detections(bundle, tmp_path / "a.png", "--device", "cpu"), expected)


def scrfd_faces(outputs, side):
    """As InsightFace decodes them, but with ordinary areas."""
    rows = []
    for level, stride in enumerate((8, 16, 32)):
        scores, distances, marks = (outputs[level + 3 * part][0] for part in range(3))
        cells = np.mgrid[: side // stride, : side // stride][::-1].reshape(2, -1).T
        centres = np.repeat(cells, 2, axis=0) * stride
        boxes = np.hstack(
            [centres - distances[:, :2] * stride, centres + distances[:, 2:] * stride]
        )
        rows.append(np.hstack([scores, boxes, np.tile(centres, 5) + marks * stride]))
    rows = np.vstack(rows)
    sized = np.hstack([rows[:, 1:3], rows[:, 3:5] - rows[:, 1:3]])
    kept = rows[list(cv2.dnn.NMSBoxes(sized.tolist(), rows[:, 0].tolist(), 0.25, 0.45))]
    return [
        {"class": 0, "score": r[0], "box": r[1:5], "keypoints": r[5:].reshape(5, 2)} for r in kept
    ]


def test_scrfd_against_a_separate_decoder(corpus, tmp_path):
    model, faces = corpus / "more/scrfd_500m.onnx", 0
    images = sorted((corpus / "coco/calibration").glob("*.jpg"))[:12]
    recipe = ("--mean", 127.5, "--std", 128, "--resize", "letterbox-top-left", "--pad-value", 0)
    edgewise("preprocess", model, *images, *recipe, "-o", tmp_path / "in")
    results = edgewise("run", model, tmp_path / "in", "--decoder", "scrfd")["results"]
    session = onnxruntime.InferenceSession(model)
    for array, result in zip(map(np.load, sorted(tmp_path.glob("in/*.npy"))), results, strict=True):
        outputs = session.run(None, {session.get_inputs()[0].name: array.reshape(1, 3, 640, 640)})
        assert_same(result["detections"], scrfd_faces(outputs, 640))
        faces += len(result["detections"])
    assert faces > 5


def mean_ap(corpus, model, *flags):
    data = (
        "--images",
        corpus / "coco/calibration",
        "--labels",
        corpus / "coco/instances_calibration.json",
    )
    recipe = ("--std", 255, "--resize", "letterbox")
    return edgewise("eval", model, *data, *recipe, *flags)["map"]


def test_a_trained_full_integer_detector(corpus):
    model = corpus / "more/yolov8n_192_int8.tflite"
    assert edgewise("inspect", model)["detector"]["box_coding"] == "dfl"
    assert mean_ap(corpus, model) > 10


def test_rockchips_nine_outputs_score_as_the_original(corpus, tmp_path):
    original = corpus / "onnx/yolov8n.onnx"
    model = onnx.load(original)
    make = onnx.helper.make_node
    names = []
    for index, point in enumerate(edgewise("inspect", original)["cut"]):
        if point["role"] == "box":
            names.append(point["tensor"])
            continue
        names += [f"scores{index}", f"sum{index}"]
        model.graph.node.extend(
            [
                make("Sigmoid", [point["tensor"]], [names[-2]]),
                make("Constant", [], [f"axes{index}"], value_ints=[1]),
                make("Constant", [], [f"one{index}"], value_float=1.0),
                make("ReduceSum", [names[-2], f"axes{index}"], [f"total{index}"]),
                make("Clip", [f"total{index}", "", f"one{index}"], [names[-1]]),
            ]
        )
    del model.graph.output[:]
    model.graph.output.extend(onnx.helper.make_tensor_value_info(name, 1, None) for name in names)
    onnx.save(model, tmp_path / "nine.onnx")
    nine = mean_ap(corpus, tmp_path / "nine.onnx", "--decoder", "yolov8")
    assert nine == pytest.approx(mean_ap(corpus, original), abs=0.1)
