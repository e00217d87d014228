"""Bundles on an NPU, through each driver and a stand-in for its vendor's library."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from bundles import manifest_of
from graphs import Graph
from harness import (
    DEMO,
    DEMO_RECIPE,
    PROGRAM,
    ROOT,
    codes,
    edgewise,
    execute,
    oracle,
    refusal,
    run_on,
    snr_db,
)
from native import call
from pycocotools import mask as coco_mask
from stand_ins import (
    BOARDS,
    FAMILIES,
    TRAINED,
    assert_same_results,
    board,
    build,
    built_for_images,
    crowded_image,
    tolerances,
)
from test_manual import write_labels
from videos import lines_in, probed, run_lines, scene_video

SCENE = DEMO / "scene.jpg"
each_family = pytest.mark.parametrize("target", FAMILIES)


def shapes_bundle(folder, target, *flags, **options):
    flags = (*DEMO_RECIPE, "--class-names", DEMO / "classes.txt", *flags)
    return built_for_images(DEMO / "shapes.onnx", target, folder / "b", [SCENE], *flags, **options)


def without_nms(folder, target):
    (folder / "raw.alls").write_text("change_output_activation(sigmoid)\n")
    return ("--model-script", folder / "raw.alls") if target.startswith("hailo") else ()


def on_both(bundle, sample, variables, *flags):
    answers = [
        edgewise("run", bundle, sample, *flags, *device, **variables)
        for device in ((), ("--device", "cpu"))
    ]
    assert [answer["device"] for answer in answers] == ["npu", "cpu"]
    return [answer["results"][0] for answer in answers]


@each_family
@pytest.mark.parametrize("kind", ["narrow", "wide"])
def test_a_chip_finds_what_the_cpu_does(tmp_path, target, kind):
    bundle = shapes_bundle(tmp_path, target, *without_nms(tmp_path, target))
    variables = board(tmp_path, target, type=kind)
    assert len(assert_same_results(*on_both(bundle, SCENE, variables), **tolerances(target))) == 14
    assert edgewise("verify", bundle, **variables)["passed"]


@each_family
@pytest.mark.parametrize("name", TRAINED)
def test_trained_models_give_the_cpus_results(corpus, tmp_path, target, name):
    image, model = crowded_image(corpus), corpus / f"onnx/{name}.onnx"
    bundle = built_for_images(model, target, tmp_path / "b", [image], *TRAINED[name])
    found, expected = on_both(bundle, image, board(tmp_path, target))
    for one, twin in assert_same_results(found, expected, **tolerances(target)):
        if name == "yolov8n_seg":
            assert coco_mask.iou([one["mask"]], [twin["mask"]], [0]) > 0.85


@pytest.mark.parametrize(
    ("target", "flags", "settings"),
    [
        ("hailo8", (), {"version": "4.17"}),
        ("hailo8", (), {"version": "4.20"}),
        ("hailo8", ("--input-type", "nv12"), {}),
        ("hailo8", ("--input-type", "bgr"), {}),
        ("hailo10h", (), {}),
        ("rk3566", (), {}),
        ("rdk-x3", ("--input-type", "rgb"), {}),
        ("rdk-x5", ("--input-type", "bgr"), {}),
        ("rdk-x5", ("--input-type", "nv12", "--input-range", "full"), {}),
    ],
)
def test_a_video_on_a_chip_gives_each_frame_its_own_results(tmp_path, target, flags, settings):
    bundle, video = (
        shapes_bundle(tmp_path, target, *flags),
        scene_video(tmp_path / "a.mkv", 12, filters="scroll=v=0.03"),
    )
    found, _ = run_lines(bundle, video, **board(tmp_path, target, **settings))
    expected, _ = run_lines(bundle, video, "--device", "cpu")
    assert [one["frame"] for one in found] == list(range(12))
    for ours, theirs in zip(found, expected, strict=True):
        assert_same_results(ours, theirs, score=0.2, iou=0.85)


def test_the_chips_nms_follows_the_thresholds(tmp_path):
    bundle, variables = shapes_bundle(tmp_path, "hailo8"), board(tmp_path, "hailo8")
    counts = set()
    for flags in [
        (),
        ("--score-threshold", 0.00001),
        ("--iou-threshold", 1),
        ("--classes", "circle"),
    ]:
        found, expected = on_both(bundle, SCENE, variables, *flags)
        assert len(found["detections"]) == len(expected["detections"])
        counts.add(len(found["detections"]))
    assert len(counts) == 4


def two_segments(folder, target, **options):
    g = Graph()
    x = g.Relu(g.conv(g.input(1, 4, 8, 12), 4, 20, 3))
    y = g.Add(g.Sin(x), x)
    model = g.save(folder, g.conv(y, 20, 5, 3), g.conv(y, 20, 5))
    edgewise("export", model, "--target", target, "--run-on-cpu", "n2", "-o", folder / "b")
    devices = [segment["device"] for segment in manifest_of(folder / "b")["segments"]]
    assert devices == ["npu", "host", "npu"]
    samples = [list(g.feeds.values()), [np.load(folder / "b/self_test/input_0.npy")]]
    return model, g.feeds, build(folder / "b", samples, **options)


@each_family
def test_a_chain_goes_through_npu_host_npu(tmp_path, target):
    model, feeds, bundle = two_segments(tmp_path, target)
    found = run_on(bundle, feeds, tmp_path, "--device", "npu", **board(tmp_path, target))
    assert min(map(snr_db, found, oracle(model, feeds))) > 25


@pytest.mark.parametrize("target", ["hailo8", "rdk-x5", "rk3588"])
def test_a_channels_last_cube_stays_as_it_is(tmp_path, target):
    g = Graph()
    x = g.conv(g.Transpose(g.input(1, 8, 8, 8), perm=[0, 3, 1, 2]), 8, 8, 3)
    model = g.save(tmp_path, g.Transpose(x, perm=[0, 2, 3, 1]))
    edgewise("export", model, "--target", target, "-o", tmp_path / "b")
    bundle = build(tmp_path / "b", [g.feeds.values()])
    (found,) = run_on(bundle, g.feeds, tmp_path, **board(tmp_path, target))
    assert snr_db(found, oracle(model, g.feeds)[0]) > 30


def test_a_segment_repeats_for_each_view(corpus, tmp_path):
    case = corpus / "cases/multiview_5d"
    flags = ("--target", "hailo8", "--input-type", "featuremap")
    edgewise("export", case / "model.onnx", *flags, "-o", tmp_path / "b")
    manifest = manifest_of(tmp_path / "b")
    assert max(segment["repeat"] for segment in manifest["segments"]) > 1
    feeds = {
        port["name"]: np.load(case / f"input_{i}.npy") for i, port in enumerate(manifest["inputs"])
    }
    bundle = build(tmp_path / "b", [feeds.values()])
    (found,) = run_on(bundle, feeds, tmp_path, **board(tmp_path, "hailo8", type="wide"))
    assert snr_db(found, np.load(case / "output_0.npy")) > 50


def test_one_frame_takes_all_cores_and_a_video_one_each(tmp_path):
    bundle, log = shapes_bundle(tmp_path, "rk3588"), tmp_path / "log"
    variables = board(tmp_path, "rk3588", log=log)
    edgewise("run", bundle, SCENE, **variables)
    assert log.read_text() == "cores 7\n"
    log.unlink()
    run_lines(bundle, scene_video(tmp_path / "a.mp4", 200), **variables)
    assert set(log.read_text().splitlines()) == {"cores 0"}
    assert log.read_text().count("cores") >= 3


@each_family
@pytest.mark.parametrize("faulty", ["npu_0", "npu_1"])
def test_the_self_test_names_the_segment_that_differs(tmp_path, target, faulty):
    _, _, bundle = two_segments(tmp_path, target, faulty=faulty)
    process = execute("verify", bundle, "--json", **board(tmp_path, target))
    answer = json.loads(process.stdout)
    assert (process.returncode, answer["device"], codes(answer)) == (1, "npu", ["device-differs"])
    assert [one["segment"] for one in answer["segments"] if not one["passed"]] == [faulty]


def test_the_self_test_holds_a_chip_to_its_simulator(tmp_path):
    bundle, variables = shapes_bundle(tmp_path, "rk3588"), board(tmp_path, "rk3588")
    image = np.load(bundle / "self_test/input_0.npy")
    heads = oracle(
        bundle / "npu_0.onnx", {"picture": np.float32(image.transpose(2, 0, 1)[None] / 255)}
    )

    def verdict(gain):
        for index, head in enumerate(heads):
            np.save(bundle / f"compiled/npu_0_self_test_{index}.npy", head * np.float32(gain))
        return json.loads(execute("verify", bundle, "--json", **variables).stdout)["segments"][0]

    assert (verdict(1)["against"], verdict(1)["needs_db"], verdict(1)["passed"]) == (
        "simulator",
        30,
        True,
    )
    assert not verdict(3)["passed"]


def test_the_self_test_shows_nothing_of_the_samples(tmp_path):
    for name, flags in (("with", ("--calib", DEMO / "calibration")), ("without", ())):
        edgewise(
            "export",
            DEMO / "shapes.onnx",
            *DEMO_RECIPE,
            *flags,
            "--target",
            "rk3588",
            "-o",
            tmp_path / name,
        )
    one, other = (
        np.load(tmp_path / name / "self_test/input_0.npy") for name in ("with", "without")
    )
    assert (one == other).all()
    assert one.std() > 30


def test_a_chip_that_gives_only_boxes_is_tested_by_them(tmp_path):
    for faulty in (None, "npu_0"):
        bundle = shapes_bundle(tmp_path, "hailo8", faulty=faulty)
        process = execute("verify", bundle, **board(tmp_path, "hailo8"))
        assert (process.returncode, "in its boxes" in process.stdout) == (int(bool(faulty)), True)


@each_family
def test_a_missing_library_is_named(tmp_path, target):
    bundle = shapes_bundle(tmp_path, target)
    error = refusal("run", bundle, SCENE, "--device", "npu")
    assert (error["code"], BOARDS[target][1][0] in error["message"]) == ("device-missing", True)
    assert edgewise("run", bundle, SCENE)["device"] == "cpu"


@pytest.mark.parametrize(
    ("target", "compiler", "settings", "code", "words"),
    [
        ("hailo8", None, {"version": "5.1"}, "device-version", ["HailoRT 5.1.0", "version 4"]),
        ("hailo8", None, {"version": "4.14"}, "device-version", ["4.14.0", "4.17"]),
        ("hailo8", "3.33.0", {"version": "4.20"}, "device-version", ["4.20.0", "HailoRT 4.23"]),
        ("hailo8", None, {"status": 76}, "device-version", ["4.23.0", "kernel driver"]),
        ("hailo8", None, {"status": 74}, "device-missing", ["no chip that is free"]),
        ("hailo8", None, {"chip": "hailo8l"}, "device-mismatch", ["built for hailo8,"]),
        ("hailo8", None, {"chip": "hailo8l", "version": "4.20"}, "device-mismatch", ["another"]),
        ("hailo10h", None, {"version": "4.23"}, "device-version", ["4.23.0", "version 5"]),
        ("rk3588", None, {"chip": "rk3566"}, "device-mismatch", ["built for the rk3588"]),
        ("rdk-x5", None, {"version": "1.13.5"}, "device-version", ["1.13.5", "1.18"]),
        ("rdk-x5", "1.24.3", {"version": "1.18.4"}, "device-version", ["1.18.4", "1.24.3"]),
        ("rdk-x5", "1.24.3", {"chip": "bernoulli2"}, "device-mismatch", ["bayes-e"]),
        ("rdk-s100", None, {"version": "3.0.1"}, "device-version", ["3.0.1", "eight axes"]),
    ],
)
def test_a_board_that_does_not_fit_says_why(tmp_path, target, compiler, settings, code, words):
    bundle = shapes_bundle(tmp_path, target, version=23 if compiler else None)
    record = (bundle / BOARDS[target][2].format("npu_0")).with_name("npu_0_build.json")
    record.write_text(json.dumps({"version": compiler}))
    error = refusal("run", bundle, SCENE, **board(tmp_path, target, **settings))
    assert error["code"] == code
    assert [word for word in words if word not in error["message"]] == []


@pytest.mark.parametrize("version", ["1.2.0", "1.5.2"])
def test_an_old_librknnrt_is_named_with_what_the_model_needs(tmp_path, version):
    bundle, variables = shapes_bundle(tmp_path, "rk3588"), board(tmp_path, "rk3588")
    (bundle / "compiled/npu_0_build.json").write_text('{"version": "2.5.0"}')
    (library,) = tmp_path.glob("*/librknnrt.so")
    older = library.read_bytes().replace(b"2.3.2 (", version.encode() + b" (")
    library.unlink()
    library.write_bytes(older)
    error = refusal("run", bundle, SCENE, **variables)
    assert error["code"] == "device-version"
    assert f"librknnrt {version} in `{library}`" in error["message"]
    assert "2.5.0" in error["message"]


@pytest.mark.parametrize(("target", "other"), [("rdk-x5", "rdk-s100"), ("rdk-s100", "rdk-x5")])
def test_another_generations_libdnn_is_not_called(tmp_path, target, other):
    error = refusal("run", shapes_bundle(tmp_path, target), SCENE, **board(tmp_path, other))
    assert error["code"] == "device-mismatch"


def test_hailos_library_without_a_chip_is_no_board(tmp_path):
    variables = board(tmp_path, "hailo8", chip="none")
    assert edgewise("run", shapes_bundle(tmp_path, "hailo8"), SCENE, **variables)["device"] == "cpu"


@each_family
def test_another_models_file_or_none_is_refused(tmp_path, target):
    bundle, variables = shapes_bundle(tmp_path, target), board(tmp_path, target)
    (tmp_path / "other").mkdir()
    name = BOARDS[target][2].format("npu_0")
    shutil.copy(two_segments(tmp_path / "other", target)[2] / name, bundle / name)
    assert refusal("run", bundle, SCENE, **variables)["code"] == "device-mismatch"
    (bundle / name).unlink()
    assert "has not been built" in refusal("run", bundle, SCENE, **variables)["message"]


@each_family
def test_a_timeout_keeps_the_results_so_far(tmp_path, target):
    bundle, video = shapes_bundle(tmp_path, target), scene_video(tmp_path / "a.mp4", 40)
    flags, variables = ("-o", tmp_path / "out"), board(tmp_path, target, hang=20)
    lines, messages = run_lines(bundle, video, *flags, status=2, **variables)
    assert [line["frame"] for line in lines] == list(range(len(lines)))
    assert 12 <= len(lines) <= 20
    assert "timed out" in messages
    assert int(probed(tmp_path / "out/a.annotated.mp4")["nb_read_frames"]) == len(lines)


def test_eval_bench_and_verify_take_the_chip(tmp_path):
    bundle, variables = shapes_bundle(tmp_path, "rk3588"), board(tmp_path, "rk3588")
    write_labels(tmp_path)
    labels = ("--images", tmp_path / "val", "--labels", tmp_path / "instances_val.json")
    scored = edgewise("eval", bundle, *labels, "--compare", **variables)
    assert (scored["device"], scored["map50"] > 95) == ("npu", True)
    timed = edgewise("bench", bundle, "--runs", 3, **variables)
    assert (timed["device"], timed["runtime"]) == ("npu", "librknnrt 2.3.2, driver 0.9.8")
    assert min(timed["frames_per_second"], timed["frame_latency_ms"]["median"]) > 0
    (rung,) = edgewise("verify", bundle, SCENE, **variables)["rungs"]
    assert 20 < rung["snr_db"] < 60


@pytest.mark.parametrize("target", ["hailo8", "rk3588", "rdk-x5"])
def test_the_first_releases_bundle_runs_on_a_chip(tmp_path, target):
    saved = ROOT / "tests/compatibility/bundle-1" / target
    bundle = shutil.copytree(saved / "bundle", tmp_path / "b")
    sample = np.load(saved / "input_0.npy")[:, [0, 0, 0]]  # NV12 would lose noisy colours.
    for file in bundle.glob("npu_?.onnx"):
        edgewise("compile", file, "--no-cut", "-o", file.with_suffix(".ewm"))
    build(bundle, [[sample]])
    feeds = {manifest_of(bundle)["inputs"][0]["name"]: sample}
    found = run_on(bundle, feeds, tmp_path, "--device", "npu", **board(tmp_path, target))
    assert min(map(snr_db, found, oracle(saved / "model.onnx", feeds))) > 25


def test_the_boards_program_needs_only_the_compiled_files(tmp_path):
    bundle, variables = shapes_bundle(tmp_path, "rdk-x5"), os.environ | board(tmp_path, "rdk-x5")
    video = scene_video(tmp_path / "a.mp4", 4)
    expected, _ = run_lines(bundle, video, "--track", "--classes", "circle,1", **variables)
    for path in [*bundle.glob("*.onnx"), *bundle.glob("*.py")]:
        path.unlink()
    program = PROGRAM.with_name("edgewise-rt")
    flags = ("--track", "--classes", "circle,1", "--jsonl", "-o", tmp_path / "out")
    assert lines_in(call(program, "run", bundle, video, *flags, env=variables)) == expected
    assert probed(tmp_path / "out/a.annotated.mp4")["nb_read_frames"] == "4"
    assert "npu_0 agrees with float" in call(program, "verify", bundle, env=variables)
    timed = json.loads(call(program, "bench", bundle, "--runs", 2, "--json", env=variables))
    assert (timed["device"], timed["frames_per_second"] > 0) == ("npu", True)
    for words in (["run", bundle], ["bench", bundle, "--runs", "x"], ["verify", bundle, "--fast"]):
        process = subprocess.run([program, *words], capture_output=True, text=True)
        assert (process.returncode, process.stderr.startswith("error[usage]")) == (2, True)


BOTH_PACKAGES = """
import sys, cv2, edgewise, edgewise_rt
bundle, image, video = sys.argv[1:]
full, small, frame = edgewise.Model(bundle), edgewise_rt.Model(bundle), cv2.imread(image)
assert full.device == small.device == "npu"
assert small.predict(frame, "bgr") == full.predict(edgewise.Picture(frame, "bgr")) != []
assert small.predict(frame[..., ::-1], "rgb") == small.predict(frame, "bgr")
tracked = list(edgewise_rt.run(bundle, video, track=True, classes=["square"]))
assert tracked == list(full.stream(video, track=True, classes="square"))
assert {one["label"] for entry in tracked for one in entry["detections"]} == {"square"}
assert edgewise_rt.verify(bundle)["passed"] and edgewise_rt.bench(bundle, runs=2)["device"] == "npu"
try:
    small.predict(frame, "nv12")
except edgewise_rt.Error as error:
    print(error.code)
"""


def test_both_python_packages_run_on_the_chip(examples, tmp_path):
    bundle, variables = shapes_bundle(tmp_path, "rk3588"), os.environ | board(tmp_path, "rk3588")
    (library,) = examples.glob("prefix/**/libedgewise_rt.so")
    variables["LD_LIBRARY_PATH"] += f":{library.parent}"
    variables["PATH"] += f":{examples}/prefix/bin"
    variables["PYTHONPATH"] = (
        f"{examples}/prefix/lib/python3/dist-packages:{ROOT}/build/release/python"
    )
    video = scene_video(tmp_path / "a.mp4", 4)
    printed = call(sys.executable, "-c", BOTH_PACKAGES, bundle, SCENE, video, env=variables)
    assert printed == "input-mismatch\n"
    printed = call(sys.executable, ROOT / "examples/python/camera.py", bundle, video, env=variables)
    assert ("on the npu" in printed, printed.count("number")) == (True, 7)
