"""`build`, and running a bundle, with a mock of Hailo's compiler. tests/vendors has real ones."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import edgewise as ew
import numpy as np
import pytest
from bundles import manifest_of
from graphs import Graph
from harness import (
    DEMO,
    DEMO_RECIPE,
    PROGRAM,
    ROOT,
    assert_close,
    codes,
    diagnostic,
    edgewise,
    errors,
    execute,
    oracle,
    refusal,
    run_on,
    snr_db,
)

HERE = Path(__file__).parent
SHAPES = (DEMO / "shapes.onnx", "--calib", DEMO / "calibration", *DEMO_RECIPE)


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    """The variables with which Edgewise finds the mock."""
    folder = tmp_path_factory.mktemp("mock")
    shutil.copy(HERE / "mock_hailo_sdk.py", folder / "hailo_sdk_client.py")
    return {"EDGEWISE_PYTHON": sys.executable, "PYTHONPATH": f"{folder}:{HERE}"}


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """Two NPU segments around a host node. Gives the model, the bundle and a sample."""
    folder, g = tmp_path_factory.mktemp("a b"), Graph()
    x = g.conv(g.Relu(g.conv(g.input(1, 3, 12, 12), 3, 8, 3)), 8, 8, 3)
    x = g.Relu(g.conv(g.Atan(x), 8, 16, 3))
    model = g.save(folder, g.conv(x, 16, 4), g.conv(x, 16, 6, 3))
    pixels = g.random.integers(0, 256, (16, 3, 12, 12))
    np.save(folder / "x.npy", np.float32(pixels / 255))
    flags = ("--calib", folder / "x.npy", *DEMO_RECIPE, "--target", "hailo8")
    edgewise("export", model, *flags, "-o", folder / "bundle")
    return model, folder / "bundle", {"x0": np.float32(pixels[:1] / 255)}


@pytest.fixture
def bundle(network, tmp_path):
    return shutil.copytree(network[1], tmp_path / "bundle")


@pytest.fixture(scope="module")
def built(network, mock, tmp_path_factory):
    bundle = shutil.copytree(network[1], tmp_path_factory.mktemp("built") / "bundle")
    return bundle, edgewise("build", bundle, **mock)


def verdict(*arguments, **environment):
    process = execute(*arguments, "--json", **environment)
    return process.returncode, json.loads(process.stdout)


def outcomes(answer):
    return [(route["name"], route["outcome"]) for route in answer["build"]["routes"]]


def test_convert_builds_and_measures(mock, tmp_path):
    answer = edgewise("convert", *SHAPES, "--target", "hailo8", "-o", tmp_path, **mock)
    assert answer["built"] == [str(tmp_path / "bundle/build/npu_0.hef")]
    assert outcomes(answer) == [("edgewise", "good")]
    measured = answer["measured"]
    assert (measured["device"], measured["samples"]) == ("simulator", answer["held_out_samples"])
    assert measured["agreement"] > 0.95
    assert "Measured in the simulator" in (tmp_path / "report.html").read_text()
    assert "mapping the layers" in Path(answer["build"]["log"]).read_text()
    # The chip's own NMS gives these.
    (found,), (expected,) = (
        edgewise("run", file, DEMO / "scene.jpg", **mock)["results"]
        for file in (tmp_path / "bundle", tmp_path / "model.ewm")
    )
    labels = [sorted(box["class"] for box in one["detections"]) for one in (found, expected)]
    assert labels[0] == labels[1] != []


@pytest.mark.parametrize("is_installed", [False, True])
def test_convert_may_stop_at_the_bundle(mock, tmp_path, is_installed):
    flags = ("--target", "hailo8", "--effort", "fast", *["--no-build"] * is_installed)
    answer = edgewise("convert", *SHAPES, *flags, "-o", tmp_path, **(mock if is_installed else {}))
    assert (answer["built"], answer["measured"]) == ([], None)
    assert (tmp_path / "bundle/compile.py").exists()
    assert not (tmp_path / "bundle/build").exists()
    if not is_installed:
        assert (
            f"edgewise build {tmp_path}/bundle" in diagnostic(answer, "toolchain-missing")["help"]
        )
        assert refusal("build", tmp_path / "bundle")["code"] == "toolchain-missing"


def test_our_ranges_reach_the_compiler(built):
    bundle, answer = built
    assert [Path(path).name for path in answer["built"]] == ["npu_0.hef", "npu_1.hef"]
    record = json.loads((bundle / "build/npu_0.hef").read_text())
    ((layer, bounds),) = re.findall(r"\[(\S+)\], force_range_out=(.*)\)", record["script"])
    ranges = json.loads((bundle / "npu_0_scales.json").read_text())["tensors"]
    own = ranges[record["layers"][layer]["tensor"]]
    assert json.loads(bounds) == pytest.approx([own["min"], own["max"]], abs=1e-6)


def test_the_measurement_is_that_of_the_simulator(network, built, mock, tmp_path):
    (model, _, _), (bundle, answer) = network, built
    pairs = []
    for path in sorted((bundle / "held_out").iterdir()):
        feeds = {"x0": np.float32(np.load(path) / 255).reshape(1, 3, 12, 12)}
        pairs.append((run_on(bundle, feeds, tmp_path, **mock), oracle(model, feeds)))
    assert len(pairs) == answer["measured"]["samples"] == 4
    each = [snr_db(*(np.array([p[side][i] for p in pairs]) for side in (0, 1))) for i in (0, 1)]
    assert 20 < min(each) - 0.1 < answer["measured"]["sqnr_db"] < max(each) + 0.1 < 60


def test_the_simulator_starts_once_for_each_segment(network, built, mock, tmp_path):
    starts = tmp_path / "starts"
    samples = network[0].with_name("x.npy")
    answer = edgewise("run", built[0], samples, MOCK_HAILO_STARTS=str(starts), **mock)
    assert (answer["device"], len(answer["results"])) == ("simulator", 16)
    assert starts.read_text().split() == ["start"] * 2


def test_verify_holds_the_simulator_against_float(built, mock):
    assert edgewise("verify", built[0], **mock)["device"] == "simulator"
    assert execute("verify", built[0], MOCK_HAILO="ruins", **mock).returncode == 1


def test_without_a_simulator_a_bundle_runs_on_the_cpu(network, built, mock, tmp_path):
    model, unbuilt, feeds = network
    expected = oracle(model, feeds)
    assert_close(run_on(built[0], feeds, tmp_path, "--device", "cpu", **mock), expected)
    assert_close(run_on(built[0], feeds, tmp_path), expected)
    answer = edgewise("run", unbuilt, tmp_path / "input_0.npy", **mock)
    assert (answer["device"], codes(answer)) == ("cpu", ["no-simulator"])
    error = refusal("run", unbuilt, tmp_path / "input_0.npy", "--device", "simulator", **mock)
    assert "edgewise build" in error["help"]
    assert (
        refusal("run", model, tmp_path / "input_0.npy", "--device", "simulator")["code"] == "usage"
    )


def test_a_wrong_range_is_caught_and_another_route_kept(bundle, mock):
    path = bundle / "npu_1_scales.json"
    scales = json.loads(path.read_text())
    for own in scales["tensors"].values():
        own["max"] /= 20
    path.write_text(json.dumps(scales))
    status, answer = verdict("build", bundle, **mock)
    assert (status, outcomes(answer)) == (1, [("edgewise", "damaged"), ("normal", "good")])
    assert "npu_1_scales.json" in diagnostic(answer, "build-damaged")["message"]
    assert "force_range" not in (bundle / "build/npu_1.hef").read_text()


def test_a_build_that_every_route_damages_is_status_1(bundle, mock):
    status, answer = verdict("build", bundle, MOCK_HAILO="ruins", **mock)
    assert (status, [outcome for _, outcome in outcomes(answer)]) == (1, ["damaged"] * 2)
    assert answer["measured"]["sqnr_db"] < 6
    assert "build-damaged" in codes(answer)


@pytest.mark.parametrize(("fault", "cause"), [("refuses", "no cluster"), ("crashes", "signal")])
def test_a_failure_names_its_cause_and_keeps_the_bundle(network, mock, tmp_path, fault, cause):
    model = network[0]
    flags = ("--calib", model.with_name("x.npy"), *DEMO_RECIPE, "--target", "hailo8")
    found = errors("convert", model, *flags, "-o", tmp_path, MOCK_HAILO=fault, **mock)
    assert [error["code"] for error in found] == ["build-failed"] * 2
    assert cause in found[0]["message"]
    assert found[0]["nodes"] == (["n0"] if fault == "refuses" else [])
    assert "mapping the layers" in (tmp_path / "bundle/build/build.log").read_text()
    assert all(
        (tmp_path / "bundle" / n).exists() for n in manifest_of(tmp_path / "bundle")["files"]
    )
    assert edgewise("build", tmp_path, **mock)["built"]


def test_ctrl_c_ends_the_compiler_and_keeps_the_earlier_build(built, mock, tmp_path):
    bundle = shutil.copytree(built[0], tmp_path / "bundle")
    log = bundle / "build/build.log"
    before = {p: p.read_bytes() for p in bundle.rglob("*") if p.is_file() and p != log}
    variables = os.environ | mock | {"MOCK_HAILO": "hangs"}
    with subprocess.Popen([PROGRAM, "build", bundle], env=variables) as process:
        while not (
            log.exists() and (waiting := re.search(r"process (\d+) waits", log.read_text()))
        ):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) in (130, -signal.SIGINT)
    assert not Path(f"/proc/{waiting[1]}").exists()
    assert {path: path.read_bytes() for path in before} == before


def test_no_code_of_a_bundle_is_run(network, bundle, mock, tmp_path, monkeypatch):
    names = ("compile", "edgewise_driver", "hailo_sdk_client", "json", "numpy", "sitecustomize")
    for name in names:
        (bundle / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.chdir(bundle)
    assert "config-unused" in codes(edgewise("build", ".", **mock))
    assert edgewise("run", ".", network[0].with_name("x.npy"), **mock)["device"] == "simulator"
    assert not (tmp_path / "ran").exists()


def test_a_simulator_refuses_files_that_changed_after_the_build(network, built, mock, tmp_path):
    bundle = shutil.copytree(built[0], tmp_path / "bundle")
    with (bundle / "npu_0.alls").open("a") as script:
        print("model_optimization_flavor(optimization_level=0)", file=script)
    error = refusal("run", bundle, network[0].with_name("x.npy"), **mock)
    assert (error["code"], "have changed" in error["message"]) == ("simulator-failed", True)


def test_the_first_releases_bundle_builds_and_runs(mock, tmp_path):
    saved = ROOT / "tests/compatibility/bundle-1/hailo8"
    bundle = shutil.copytree(saved / "bundle", tmp_path / "bundle")
    assert outcomes(edgewise("build", bundle, **mock)) == [("normal", "unmeasured")]
    feeds = {"x0": np.load(saved / "input_0.npy")}
    found = run_on(bundle, feeds, tmp_path, "--device", "simulator", **mock)
    assert_close(found, oracle(saved / "model.onnx", feeds))


def test_a_route_can_be_named(bundle, mock):
    answer = edgewise(
        "build", bundle, "--route", "normal", "--compiler-flag=--hw-arch=hailo8r", **mock
    )
    assert outcomes(answer) == [("normal", "good")]
    assert json.loads(Path(answer["built"][0]).read_text())["hw_arch"] == "hailo8r"
    assert "normal" in refusal("build", bundle, "--route", "best", **mock)["message"]


def test_python_builds_too(bundle, mock, monkeypatch):
    for name, value in mock.items():
        monkeypatch.setenv(name, value)
    assert ew.build(bundle)["measured"]["samples"] == 4
    assert [one["name"] for one in ew.toolchain_list()["toolchains"] if one["installed"]] == [
        "hailo"
    ]


@pytest.mark.parametrize("name", ["npu_0.onnx", "host_0.ewm", "held_out/0_0.npy", "manifest.json"])
def test_a_damaged_bundle_is_named(bundle, mock, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:40])
    assert "bundle" in refusal("build", bundle, **mock)["message"]
