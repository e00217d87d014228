"""Text boxes and text, against RapidOCR."""

import json
import os
import sys

import cv2
import numpy as np
import pytest
from caffe_files import OPENCV_4
from harness import ROOT, edgewise, refusal
from native import call
from pages import write_lines, write_page
from task_models import FLAGS, colour_reader, coloured_line, ink_finder

RAPID_MODELS = ROOT / "build/opencv4/rapidocr_onnxruntime/models"
RAPID = """
import json, sys
from rapidocr_onnxruntime import RapidOCR
engine, is_page = RapidOCR(intra_op_num_threads=1), sys.argv[1] == "page"
print(json.dumps([engine(path, use_det=is_page, use_cls=False)[0] for path in sys.argv[2:]]))
"""
PAGE_FLAGS = (
    "--task",
    "text-boxes",
    "--tensor-shapes",
    "x=[1,3,736,1280]",
    "--color",
    "bgr",
    *FLAGS[2:],
)
WIDTHS = ("--tensor-shapes", "x=[1,3,48,320],[1,3,48,960],[1,3,48,2080]")
LINE_FLAGS = ("--task", "text", "--color", "bgr", *FLAGS[2:6], "--resize", "line")


def rapid(*words):
    return json.loads(call(sys.executable, "-c", RAPID, *words, env=os.environ | OPENCV_4))


def read(model, text, folder, *flags):
    cv2.imwrite(folder / "line.png", coloured_line(text))
    return edgewise("run", model, folder / "line.png", *flags)["results"][0]


@pytest.mark.parametrize("softmax", [True, False])
def test_repeats_merge_and_blanks_part_them(softmax, tmp_path):
    entry = read(
        colour_reader(tmp_path / "m.onnx", 128, softmax, character="青\n#\nr"), "bggr", tmp_path
    )
    assert entry["text"] == "青##r"
    assert entry["score"] == pytest.approx(1 / (1 + np.exp(5 - 80 / 3)), abs=1e-3)


def test_a_line_longer_than_the_input_is_read_in_windows(tmp_path):
    text = "".join(np.random.default_rng(0).choice(list("bgr"), 90))
    assert (
        read(colour_reader(tmp_path / "m.onnx", 128, character="b\ng\nr"), text, tmp_path)["text"]
        == text
    )


@pytest.mark.parametrize("lines", ["b\ng\nr\n", "\ufeffb\r\ng\r\nr\r\n ", "<blank>\nb\ng\nr\nx"])
def test_a_dictionary_comes_from_a_file(lines, tmp_path):
    model, names = colour_reader(tmp_path / "m.onnx"), tmp_path / "keys.txt"
    names.write_bytes(lines.encode())
    assert read(model, "rb", tmp_path, *LINE_FLAGS, "--class-names", names)["text"] == "rb"
    assert refusal("run", model, tmp_path / "line.png", *LINE_FLAGS)["code"] == "class-names"
    names.write_text("a\nb\n")
    assert refusal("inspect", model, *LINE_FLAGS, "--class-names", names)["code"] == "class-names"


def test_accuracy_and_errors_count_characters_not_bytes(tmp_path):
    model = colour_reader(tmp_path / "m.onnx", 128, character="青\ng\nr")
    (tmp_path / "lines").mkdir()
    for name, text in [("a b", "bgr"), ("c", "rr"), ("d", "gbg")]:
        cv2.imwrite(tmp_path / f"lines/{name}.png", coloured_line(text))
    (tmp_path / "labels.txt").write_text(
        "lines/a b.png\t青gr\r\nlines\\c.png\trgr\nlines/d.png\tg緑\n"
    )
    answer = edgewise(
        "eval", model, "--images", tmp_path / "lines", "--labels", tmp_path / "labels.txt"
    )
    assert (answer["accuracy"], answer["cer"]) == pytest.approx((100 / 3, 100 * 3 / 8))


def test_the_f_score_leaves_out_what_cannot_be_read(tmp_path):
    page = np.full((192, 512, 3), 255, np.uint8)
    for top in (20, 70, 120, 160):
        page[top : top + 12, 40:400] = 0
    cv2.imwrite(tmp_path / "page.png", page)
    model = (ink_finder(tmp_path / "m.onnx"), "--task", "text-boxes", *FLAGS)
    found = edgewise("run", *model, tmp_path / "page.png")["results"][0]["detections"]
    assert [one["box"][1] for one in found] == sorted(one["box"][1] for one in found)
    missed = [[450, 10], [500, 10], [500, 30], [475, 20], [450, 30]]
    regions = [(one["polygon"], text) for one, text in zip(found, ["a", "b", "###"], strict=False)]
    label = [
        {"transcription": text, "points": points}
        for points, text in [*regions, (missed, "c"), (missed, "d")]
    ]
    (tmp_path / "labels.txt").write_text(f"page.png\t{json.dumps(label)}\n")
    answer = edgewise(
        "eval", *model, "--images", tmp_path / "page.png", "--labels", tmp_path / "labels.txt"
    )
    assert [answer[key] for key in ("precision", "recall", "f_score")] == pytest.approx(
        [200 / 3, 50, 400 / 7]
    )


@pytest.mark.parametrize("degrees", [0, 4])
def test_a_page_is_read_as_rapidocr_reads_it(degrees, tmp_path):
    texts = write_page(page := tmp_path / "page.png", [90, 12, 55, 90, 30], 1, (1280, 736), degrees)
    edgewise(
        "parse", RAPID_MODELS / "ch_PP-OCRv4_rec_infer.onnx", *WIDTHS, "-o", tmp_path / "rec.ewa"
    )
    detector = RAPID_MODELS / "ch_PP-OCRv4_det_infer.onnx"
    answer = edgewise(
        "run", detector, page, *PAGE_FLAGS, "--then", tmp_path / "rec.ewa", "-o", tmp_path / "r"
    )
    found, (expected,) = answer["results"][0]["detections"], rapid("page", page)
    np.testing.assert_allclose(
        [one["polygon"] for one in found], [one[0] for one in expected], atol=2
    )
    ours, theirs = [one["then"]["text"] for one in found], [one[1] for one in expected]
    # Where a space is read turns on the least change of a crop.
    for read_lines in (ours, theirs):
        assert [text.replace(" ", "") for text in read_lines] == [
            text.replace(" ", "") for text in texts
        ]


def test_lines_are_read_as_rapidocr_reads_them(tmp_path):
    paths = [tmp_path / "lines" / name for name in write_lines(tmp_path / "lines", 8, 12)]
    model = (RAPID_MODELS / "ch_PP-OCRv4_rec_infer.onnx", "--tensor-shapes", "x=[1,3,48,320]")
    found, expected = edgewise("run", *model, *paths)["results"], rapid("lines", *paths)
    assert [one["text"] for one in found] == [one[0][0] for one in expected]
    gaps = [abs(ours["score"] - theirs[0][1]) for ours, theirs in zip(found, expected, strict=True)]
    assert np.median(gaps) < 0.002
    assert max(gaps) < 0.05
