"""The report, used in a browser."""

import json
import os
import re
import shlex
import shutil
import sys

import numpy as np
import onnx
import pytest
from detectors import dfl_head
from graphs import Graph
from harness import DEMO, PROGRAM, codes, edgewise, errors, execute, input_flags
from native import call
from studio import Studio, chromium
from tflite_files import Net

HOSTILE = [
    "</script><b>",
    'it\'s $(touch pwned) `touch pwned`; "x"',
    "-o",
    "<!--<script>é\\",
    "<img src=x onerror=alert(1)>",
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser):
    opened = []

    def open_report(path, **options):
        opened.append(Studio(browser, path, **options))
        return opened[-1]

    yield open_report
    for studio in opened:
        studio.page.context.close()
        assert studio.faults == []


def reported(show, model, *flags):
    edgewise("report", model, *flags, "-o", model.parent / "r.html")
    return show(model.parent / "r.html")


def in_shell(command, folder):
    path = os.pathsep.join([str(PROGRAM.parent), f"{sys.prefix}/bin", os.defpath])
    return call("sh", "-ec", command, cwd=folder, env=os.environ | {"PATH": path})


def residual_chain(blocks):
    g = Graph()
    x = g.input(1, 4, 4, 4)
    for _ in range(blocks):
        x = g.Add(x, g.conv(g.Relu(g.conv(x, 4, 4)), 4, 4))
    return g, x


def test_a_conversions_page_answers_first_and_then_shows_its_figures(show, demo):
    studio = show(demo / "report.html")
    page = studio.page
    assert studio.texts("#summary h2") == ["Does it fit?", "What accuracy is lost?", "What next?"]
    summary = page.locator("#summary").bounding_box()
    assert summary["y"] + summary["height"] < page.viewport_size["height"] / 2
    assert re.fullmatch(r"Finds [\d.]+% of float's objects", studio.texts(".headline")[1])
    assert "detections" in in_shell(
        studio.copied("#summary").replace("IMAGE", str(DEMO / "scene.jpg")), demo.parent
    )
    assert studio.texts(".plot h3") == ["Error", "Ranges", "Latency"]
    assert page.evaluate("[...document.images].filter((i) => i.naturalWidth > 100).length") == 6
    assert studio.picks("ends") == [
        point["node"] for point in edgewise("inspect", demo / "model.ewa")["cut"]
    ]

    page.locator(".plot .link").first.click()
    assert studio.text("#selected-name") == studio.text(".plot .link")
    for words in ("SQNR", "int8", "kernel_shape", "float32 [1,"):
        assert words in studio.text("#inspector")
    for colouring, legend in [("precision", "int8"), ("error", "30 dB or more")]:
        studio.choose("colouring", colouring)
        assert legend in studio.texts("#legend li")


def test_picked_ends_give_a_command_that_makes_that_cut(show, tmp_path):
    g = Graph()
    model = g.save(tmp_path, *dfl_head(g))
    studio = reported(show, model, "--calib", *input_flags(g.feeds, tmp_path), "--target", "rdk-x5")
    proposed = edgewise("inspect", model)["cut"]
    assert studio.picks("ends") == [point["node"] for point in proposed]
    in_shell(studio.copied().replace("SAMPLES", "input_0.npy"), tmp_path)
    assert edgewise("inspect", tmp_path / "cut/model.ewa")["cut"] == proposed

    for point in proposed:
        studio.pick("ends", point["node"])
    assert "--no-cut" in studio.copied()
    studio.pick("ends", "n1")
    assert "would run on the host" in studio.text("#cut-problems")
    in_shell(studio.copied().replace("SAMPLES", "input_0.npy"), tmp_path)
    assert [point["node"] for point in edgewise("inspect", tmp_path / "cut/model.ewa")["cut"]] == [
        "n1"
    ]
    assert json.loads((tmp_path / "cut/bundle/manifest.json").read_text())["target"] == "rdk-x5"
    studio.page.click("#reset-cut")
    assert len(studio.picks("ends")) == len(proposed)


def test_the_page_refuses_the_picks_that_the_command_refuses(show, tmp_path):
    g, x = residual_chain(2)
    model = g.save(tmp_path, g.Neg(g.Cast(g.NonZero(x), to=1)))
    studio = reported(show, model)
    for chosen in studio.picks("ends"):
        studio.pick("ends", chosen)
    studio.pick("starts", "n4")
    for end, words in [("n1", "must come after"), ("n9", "depend on the data")]:
        studio.pick("ends", end)
        assert all(words in studio.text(part) for part in ("#cut-problems", "#inspector"))
        flags = ("--start-node-names", "n4", "--end-node-names", end)
        assert errors("inspect", model, *flags)[0]["code"] == "invalid-cut"
    assert studio.picks("ends") == []
    assert "n7 reads from before the start" in studio.text("#cut-problems")


def test_names_stay_text_in_the_page_and_in_every_command(show, tmp_path):
    g = Graph()
    x = g.input(1, 3, 4, 4)
    ends = [g.conv(x, 3, 2) for _ in HOSTILE]
    for node, name in zip(g.nodes, HOSTILE, strict=True):
        node.name, node.output[0] = name, name + " out"
    ends = [node.output[0] for node in g.nodes]
    model = tmp_path / "it's a <b>.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(g.model(g.Sin(g.Sum(*ends)))), model)
    studio = reported(show, model)
    for chosen in studio.picks("ends"):
        studio.pick("ends", chosen)
    for name in HOSTILE:
        studio.pick("ends", name)
        assert studio.text("#selected-name") == name
    assert (studio.text("h1"), studio.page.locator("h1 *, img, code *").count()) == (model.name, 0)

    in_shell(studio.copied(), tmp_path)
    assert [point["node"] for point in edgewise("inspect", tmp_path / "cut.ewa")["cut"]] == HOSTILE
    studio.choose("tool", "hailo")
    words = in_shell("hailo() { printf '%s\\0' \"$@\"; }\n" + studio.copied(), tmp_path).split("\0")
    assert words[2:-1] == [
        model.name,
        "--hw-arch",
        "hailo8",
        *(f"--end-node-names={n}" for n in HOSTILE),
    ]
    studio.choose("tool", "rdk")
    in_shell("hb_mapper() { :; }\n" + studio.copied(), tmp_path)
    assert [output.name for output in onnx.load(tmp_path / "cut.onnx").graph.output] == ends
    studio.choose("tool", "rockchip")
    given = {}
    exec(
        studio.copied(),
        {"rknn": type("Rknn", (), {"config": given.update, "load_onnx": given.update})},
    )
    assert (given["inputs"], given["input_size_list"], given["outputs"]) == (
        ["x0"],
        [[1, 3, 4, 4]],
        ends,
    )
    studio.choose("tool", "ethos-u")
    assert f"--end-node-names={HOSTILE[1]}" in shlex.split(studio.copied())
    assert not (tmp_path / "pwned").exists()


def test_the_keyboard_alone_finds_walks_folds_and_picks(show, tmp_path):
    g, x = residual_chain(12)
    studio = reported(show, g.save(tmp_path, x), "--no-cut")
    keys = studio.page.keyboard
    assert studio.texts("#world .block")
    keys.press("/")
    keys.type("relu")
    keys.press("Enter")
    assert (studio.text("#matches"), studio.text("#selected-name")) == ("2 of 12", "n5")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "e"):
        keys.press(key)
    assert studio.picks("ends") == ["n7"]
    frames = studio.page.locator("#world .frame").count()
    keys.press("Enter")
    assert studio.page.locator("#world .frame").count() == frames - 1
    before = studio.page.get_attribute("#world", "transform")
    keys.press("+")
    studio.page.locator(f"#world:not([transform='{before}'])").wait_for()


def test_a_large_graph_is_folded_and_draws_only_what_is_in_view(show, tmp_path):
    g, x = residual_chain(500)
    studio = reported(show, g.save(tmp_path, x), "--target", "cpu")
    studio.page.click("#zoom-fit")
    studio.page.locator("#world .output").wait_for(state="attached")
    assert studio.page.locator("#world .box").count() < 100
    studio.page.click("#fold")
    studio.find("n1777").click()
    assert studio.text("#inspector h3") == "Relu"
    assert studio.page.locator("#world .box").count() < 60


def test_no_boxes_overlap_however_blocks_are_opened(show, corpus, tmp_path):
    edgewise("report", corpus / "onnx/yolo11n.onnx", "--target", "hailo8", "-o", tmp_path)
    studio = show(tmp_path / "report.html")
    for action in (
        lambda: studio.find("/model.6/m.0/m/m.1/cv1"),
        lambda: studio.page.click("#fold"),
    ):
        action()
        studio.page.click("#zoom-fit")
        studio.page.locator("#world .input").wait_for(state="attached")
        boxes = studio.page.eval_on_selector_all(
            "#world .box > rect", "all => all.map((r) => [r.x, r.y].map((v) => v.baseVal.value))"
        )
        gaps = np.abs(np.array(boxes)[:, None] - boxes)
        assert (gaps < [184, 46]).all(-1).sum() == len(boxes) > 40
    assert len(boxes) > 300


@pytest.mark.parametrize("verb", ["report", "convert"])
def test_a_model_that_does_not_parse_shows_where(show, tmp_path, verb):
    g, x = residual_chain(10)
    model = g.save(tmp_path, g.Relu(g.conv(x, 5, 4)))
    process = execute(
        verb, model, "--calib", *input_flags(g.feeds, tmp_path), "-o", f"{tmp_path}/out/", "--json"
    )
    assert (process.returncode, codes(json.loads(process.stdout))) == (
        2,
        ["report-written", "invalid-node"],
    )
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["report.html"]
    studio = show(tmp_path / "out/report.html", scheme="dark")
    assert (studio.text(".headline"), studio.text("#selected-name")) == (
        "Cannot be converted",
        "n40",
    )
    assert {"float32 [1,4,4,4]", "float32 [4,5,1,1]"} <= set(studio.texts("#inspector .ports b"))
    assert studio.copied("#diagnostics-section").splitlines()[0] in process.stderr
    assert (
        studio.page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 24)"
    )


def test_a_model_that_does_not_fit_shows_the_nodes_at_fault(show, corpus, tmp_path):
    model = corpus / "cases/gridsample_middle/model.onnx"
    edgewise("report", model, "--target", "hailo8", "-o", tmp_path)
    (verdict,) = json.loads(execute("check", model, "--target", "hailo8", "--json").stdout)[
        "targets"
    ]
    worst = next(one for one in verdict["violations"] if one["severity"] == "error")
    studio = show(tmp_path / "report.html")
    assert (studio.text(".headline"), studio.text("#selected-name")) == (
        "Does not fit hailo8",
        worst["node"],
    )
    assert "red" in studio.page.get_attribute("#world .selected", "class")


def test_every_kind_of_file_has_a_page(show, demo, tmp_path):
    net = Net()
    net.add("LOGISTIC", [net.input(Graph().noise(1, 4, 6, 5))])
    tflite = net.save(tmp_path)
    for model in (tflite, demo / "model.ewm", demo / "model.ewa"):
        edgewise("report", model, "-o", tmp_path / "r.html")
        studio = show(tmp_path / "r.html")
        assert studio.page.locator("#world .box").count() >= 3
        assert studio.page.locator("#cut-section").is_hidden() == (model.suffix == ".ewm")
    shutil.copy(model, tmp_path)
    in_shell(studio.copied(), tmp_path)
    again, before = (edgewise("inspect", path) for path in (tmp_path / "cut.ewa", model))
    assert all(again[key] == before[key] for key in ("inputs", "detector", "class_names"))
    studio.choose("tool", "rdk")
    assert "--input-shape" in in_shell('hb_mapper() { echo "$@"; }\n' + studio.copied(), tmp_path)
    (tmp_path / "cut.onnx").write_bytes((DEMO / "shapes.onnx").read_bytes()[:999])
    assert errors("report", tmp_path / "cut.onnx", "-o", tmp_path)[0]["code"] == "file-damaged"
    assert "cut off" in show(tmp_path / "report.html").text(".answer")


def test_commands_repeat_the_flags_and_mark_what_is_missing(show, tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.input(1, 3, 8, 12, declared=[1, 3, "h", "w"]), 3, 4))
    errors("report", model, "-o", tmp_path)
    studio = show(tmp_path / "report.html")
    assert "--tensor-shapes 'NAME=[SIZES]'" in studio.text(".steps")
    studio.choose("tool", "rockchip")
    assert "[[1,3,SIZE,SIZE]]" in studio.copied()

    studio = reported(show, model, "--tensor-shapes", "x0=[1,3,8,12]", "--effort", "fast")
    in_shell(studio.copied("#summary"), tmp_path)
    assert "--calib IMAGES --color ORDER" in studio.text(".steps")
    assert shlex.split(studio.copied())[1] == "convert"
    studio.choose("tool", "hailo")
    assert "--tensor-shapes 'x0=[1,3,8,12]'" in studio.copied()


def test_the_page_of_a_failure_replaces_no_file_that_a_flag_names(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.conv(g.input(1, 3, 8, 8), 5, 4))
    names = tmp_path / "names.txt"
    names.write_text("cat")
    errors("report", model, "--class-names", names, "-o", names)
    assert names.read_text() == "cat"


def test_labels_give_the_points_that_eval_finds_lost(show, corpus, tmp_path):
    model, imagenet = corpus / "onnx/squeezenet1_1.onnx", corpus / "imagenet"
    lines = (imagenet / "eval/labels.txt").read_text().splitlines()[::20]
    (tmp_path / "val.txt").write_text("\n".join(lines))
    labels = ("--images", imagenet / "eval", "--labels", tmp_path / "val.txt")
    recipe = ("--color", "bgr", "--mean", "104,117,123", "--resize", "center-crop:256")
    edgewise(
        "convert",
        model,
        *recipe,
        "--calib",
        imagenet / "calibration",
        "--effort",
        "fast",
        *labels,
        "-o",
        tmp_path,
    )
    scores = edgewise("eval", tmp_path / "model.ewa", *labels, "--compare")
    words = f"{scores['top1']:.2f} against {scores['float']['top1']:.2f} in float"
    assert words in show(tmp_path / "report.html").texts(".answer")[1]
