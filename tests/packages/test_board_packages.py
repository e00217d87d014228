"""The wheel and the .deb for aarch64 that `./dev packages` has left, under qemu-user."""

import json
import sys

import pytest
from harness import DEMO, DEMO_RECIPE, ROOT
from native import call
from stand_ins import assert_same_results, board, built_for_images
from videos import lines_in, run_lines, scene_video

PYTHON = ROOT / "build/python-aarch64/bin/python3.11"
GLIBC_2_28 = ROOT / "build/conda/tools/aarch64-conda-linux-gnu/sysroot"
STREAM = (
    "import edgewise_rt, json, sys; model = edgewise_rt.Model(sys.argv[1]);"
    " print(json.dumps([model.device, list(model.stream(sys.argv[2]))]))"
)


def on_arm(system, *words, **variables):
    settings = [word for pair in variables.items() for word in ("-E", "=".join(pair))]
    return call("qemu-aarch64", "-L", system, "-cpu", "cortex-a76", *settings, *words)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    (wheel,) = ROOT.glob("build/packages/edgewise_rt-*.whl")
    platform = wheel.stem.split("-")[-1].split(".")[-1]
    assert int(platform.split("_")[2]) <= 28
    fitting = ("--platform", platform, "--python-version", "3.7", "--no-deps")
    call(sys.executable, "-m", "pip", "install", *fitting, "--target", folder / "wheel", wheel)
    (package,) = ROOT.glob("build/packages/libedgewise-rt_*_arm64.deb")
    call("dpkg-deb", "--extract", package, folder / "deb")
    return folder


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return scene_video(tmp_path_factory.mktemp("video") / "a.mp4", 2)


def test_no_file_searches_the_builders_folders(installed):
    files = [*installed.glob("**/bin/edgewise-rt"), *installed.glob("**/libedgewise_rt.so.1")]
    assert len(files) == 4
    for file in files:
        assert "PATH" not in call("readelf", "--dynamic", file)


@pytest.mark.parametrize("prefix", ["wheel", "deb/usr"])
def test_the_program_runs_on_glibc_2_28(installed, demo, video, prefix):
    words = (installed / prefix / "bin/edgewise-rt", "run", demo / "model.ewm", video, "--jsonl")
    (libgcc,) = map(str, ROOT.glob("build/conda/tools/lib/gcc/aarch64-*/*"))
    found = lines_in(on_arm(GLIBC_2_28, *words, LD_LIBRARY_PATH=libgcc).encode())
    expected, _ = run_lines(demo / "model.ewm", video)
    assert [one["detections"] for one in found] == [one["detections"] for one in expected]
    assert found[0]["detections"]


@pytest.mark.parametrize("target", ["cpu", "hailo8", "rk3588", "rdk-x5"])
def test_the_wheel_runs_a_model_and_bundles(installed, demo, video, tmp_path, target):
    file, here, there = demo / "model.ewm", {}, {}
    if target != "cpu":
        source, images = DEMO / "shapes.onnx", [DEMO / "scene.jpg"]
        file = built_for_images(source, target, tmp_path / "bundle", images, *DEMO_RECIPE)
        here, there = board(tmp_path, target), board(tmp_path, target, "aarch64")
    there["PYTHONPATH"] = str(installed / "wheel")
    printed = on_arm("/usr/aarch64-linux-gnu", PYTHON, "-c", STREAM, file, video, **there)
    device, found = json.loads(printed)
    assert device == ("cpu" if target == "cpu" else "npu")
    expected, _ = run_lines(file, video, **here)
    for ours, theirs in zip(found, expected, strict=True):
        assert_same_results(ours, theirs, score=0.01, iou=0.99)
