"""The Python package, against ONNX Runtime, OpenCV and the command."""

import json
import os
import pickle
import signal
import sys
import tempfile
import threading
import typing
import zipfile
from concurrent.futures import ThreadPoolExecutor

import cv2
import edgewise as ew
import numpy as np
import pytest
from frames import even, nv12, unit_input
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, ROOT, assert_close, edgewise, execute, oracle
from native import BUILD, call
from PIL import Image

MODEL, SCENE = DEMO / "shapes.onnx", DEMO / "scene.jpg"
PICTURES = sorted((DEMO / "calibration").iterdir())
RECIPE = {"color": "rgb", "mean": 0, "std": [255, 255, 255], "resize": "letterbox"}
pytestmark = pytest.mark.filterwarnings("ignore::edgewise.DiagnosticWarning")


def offered(*words):
    return execute("__complete", *words).stdout.split()


def keywords_of(function):
    names = {"Unpack": typing.Unpack, **vars(ew.verbs)}
    hints = typing.get_type_hints(function, names)
    flags = hints.pop("flags", None)
    return set(hints) | set(typing.get_args(flags)[0].__annotations__ if flags else ())


def test_every_verb_is_a_function_and_every_flag_a_keyword():
    aliases = "json jsonl help hw-arch march accelerator-config output-dir har-path output-har-path"
    aliases += " calib-path calib-set-path from"
    given_in_order = {
        "run": {"input"},
        "bench": {"input"},
        "targets": {"limit"},
        "explain": {"limit"},
        "toolchain_list": {"limit"},
        "toolchain_install": {"limit"},
    }
    given_in_order |= {verb: {"input", "images"} for verb in ("preprocess", "verify")}
    groups = ("zoo", "toolchain")
    verbs = [[verb] for verb in offered("") if verb not in (*groups, "completion")]
    for verb in verbs + [[group, word] for group in groups for word in offered(group, "")]:
        flags = {flag[2:] for flag in offered(*verb, "--")} - set(aliases.split())
        name = "_".join(verb).replace("-", "_")
        keywords = {word.replace("_", "-") for word in keywords_of(getattr(ew, name))}
        assert flags - keywords <= given_in_order.get(name, set()), name
        assert len(keywords - flags) <= 3, name


def test_a_verb_answers_as_the_command_does(demo):
    assert ew.inspect(MODEL, **RECIPE)["cut"] == edgewise("inspect", MODEL, *DEMO_RECIPE)["cut"]
    assert ew.run(demo / "model.ewm", SCENE) == edgewise("run", demo / "model.ewm", SCENE)
    assert ew.check(MODEL, target=["hailo8", "rdk-x5"]) == edgewise(
        "check", MODEL, "--target", "hailo8,rdk-x5"
    )
    assert ew.verify(demo / "model.ewa", [SCENE])["passed"]
    assert ew.explain("free-axes")["explanations"][0]["code"] == "free-axes"


def as_pictures():
    for index, path in enumerate(PICTURES):
        yield [path, ew.Picture(cv2.imread(path), "bgr"), Image.open(path)][index % 3]


def test_pictures_of_any_kind_from_a_generator_calibrate_as_the_folder_does(demo, tmp_path):
    names = (DEMO / "classes.txt").read_text().split()
    flags = RECIPE | {"std": 255, "class_names": dict(enumerate(names))}
    assert ew.convert(MODEL, tmp_path, calib=as_pictures(), **flags)["calibration_samples"] == 16
    assert (tmp_path / "model.ewm").read_bytes() == (demo / "model.ewm").read_bytes()
    assert f"{tempfile.gettempdir()}/edgewise-" not in (tmp_path / "report.html").read_text()
    for wrong in ({1: "a", 2: "b", 3: "c"}, ["a\nb", "c"]):
        with pytest.raises(ew.Error, match="class"):
            ew.inspect(MODEL, class_names=wrong)


def test_arrays_calibrate_stacked_one_by_one_in_batches_or_by_name(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.Add(g.conv(g.input(1, 2, 4, 4), 2, 5), g.input(1, 5, 4, 4)))
    a, b = g.noise(8, 2, 4, 4), g.noise(8, 5, 4, 4).astype(np.float64)
    forms = [
        {"x0": a, "x1": b},
        {"x1": iter(b[:, None]), "x0": np.split(a, 2)},
        ({"x0": x[None], "x1": y[None]} for x, y in zip(a, b, strict=True)),
    ]
    results = []
    for calib in forms:
        assert ew.convert(model, tmp_path / "c", calib=calib)["calibration_samples"] == 8
        results.append((tmp_path / "c/model.ewm").read_bytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize(
    ("calib", "code", "words"),
    [
        (iter(()), "no-samples", "only once"),
        ([(np.zeros(3), 7)], "usage", "tuple"),
        ([np.zeros((5, 5))], "input-mismatch", "`calib/0.npy/00000000.npy`"),
    ],
)
def test_bad_samples_raise_and_write_nothing(tmp_path, calib, code, words):
    with pytest.raises(ew.Error, match=words) as failure:
        ew.convert(MODEL, tmp_path / "c", calib=calib)
    assert (failure.value.code, list(tmp_path.iterdir())) == (code, [])


def test_diagnostics_are_exceptions_and_warnings_with_codes(tmp_path):
    with pytest.raises(ew.Error) as failure:
        ew.parse(MODEL, tmp_path / "m.ewa", end_node_names=["-x", "absent"])
    assert [one["code"] for one in failure.value.diagnostics] == ["unknown-node"] * 2
    assert "nearest" in pickle.loads(pickle.dumps(failure.value)).help
    with pytest.raises(ew.Error, match="--colour"):
        ew.inspect(MODEL, colour="rgb")
    with pytest.warns(ew.DiagnosticWarning) as caught:
        ew.optimize(MODEL, tmp_path / "m.ewa", calib=PICTURES[:2], effort="fast", **RECIPE)
    assert [(one.message.code, one.filename) for one in caught] == [("few-samples", __file__)]


def test_a_model_runs_arrays_of_any_layout_in_memory():
    model = ew.Model(MODEL)
    (port,) = model.inputs
    x = unit_input(cv2.imread(SCENE), port["shape"][-1])
    expected = oracle(MODEL, {port["name"]: x})
    misaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    layouts = (np.asfortranarray(x), x.repeat(2, -1)[..., ::2], misaligned, np.ma.array(x))
    for given in (x, x.astype(">f8"), x.astype(">f4"), *layouts, {port["name"]: x}):
        assert_close(model.run(given), expected, 1e-3)
    for wrong in (x[0], x.astype(np.uint8), x.astype(np.complex64), {"other": x}, None):
        with pytest.raises(ew.Error) as failure:
            model.run(wrong)
        assert failure.value.code == "input-mismatch"


def test_a_model_predicts_from_files_and_pixels(demo):
    model, bgr = ew.Model(demo / "model.ewm"), cv2.imread(SCENE)
    expected = edgewise("run", demo / "model.ewm", SCENE)["results"][0]["detections"]
    assert model.predict(SCENE) == model.predict(ew.Picture(bgr, "bgr")) == expected
    assert model.predict(Image.open(SCENE), max_detections=2) == expected[:2]
    from_camera = model.predict(ew.Picture(nv12(even(bgr)), "nv12"))
    assert sorted(one["label"] for one in from_camera) == sorted(one["label"] for one in expected)
    side = model.inputs[0]["shape"][-1]
    assert np.abs(model.prepare(SCENE) - unit_input(bgr, side)).max() < 1.01 / 255
    with pytest.raises(ew.Error, match="uint8"):
        ew.Picture(bgr / 255, "bgr")
    for selection in ({"score_threshold": 25}, {"max_detections": 2**40}):
        with pytest.raises(ew.Error, match="from 0 to 1"):
            model.predict(SCENE, **selection)
    with pytest.raises(ew.Error, match="no input 3"):
        model.prepare(SCENE, 3)


def test_pillows_pictures_give_what_their_files_give(demo, tmp_path):
    model, grey = ew.Model(demo / "model.ewm"), cv2.imread(SCENE, cv2.IMREAD_GRAYSCALE)
    cv2.imwrite(tmp_path / "deep.png", grey.astype(np.uint16) * 257)
    exif = Image.Exif()
    exif[0x0112] = 6  # Turned by a quarter.
    Image.fromarray(grey).save(tmp_path / "turned.jpg", exif=exif)
    for path in (tmp_path / "deep.png", tmp_path / "turned.jpg"):
        assert_close([model.prepare(Image.open(path))], [model.prepare(path)], 0.01)
    with pytest.raises(ew.Error, match="which value is white"):
        model.prepare(Image.fromarray(grey.astype(np.float32)))


def test_a_model_gives_the_tensors_at_its_cut(tmp_path):
    g = Graph()
    inner = g.Relu(g.conv(g.input(1, 3, 4, 6), 3, 5))
    path = g.save(tmp_path, g.Sin(inner))
    ew.convert(path, tmp_path / "c", calib=g.feeds, end_node_names="n1")
    expected = oracle(g.model(inner).SerializeToString(), g.feeds)
    for stage, tolerance in [("parsed", 1e-5), ("quantized", 0.1), ("compiled", 0.1)]:
        assert_close(
            ew.Model(tmp_path / "c/model.ewa", cut=True, stage=stage).run(g.feeds),
            expected,
            tolerance,
        )


@pytest.mark.parametrize("threads", [1, 2])
def test_python_exits_cleanly_while_daemon_threads_run(demo, threads, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    script = f"""
import edgewise, threading, time
model = edgewise.Model("{demo / "model.ewm"}", threads={threads})
def watch():
    while True:
        model.predict("{SCENE}")
for _ in range(2):
    threading.Thread(target=watch, daemon=True).start()
time.sleep(0.2)
print("done")
"""
    assert call(sys.executable, "-c", script) == "done\n"


def test_threads_share_a_model_and_run_at_once(tmp_path):
    """Each run waits, inside the runtime, for the other to get there."""
    meeting = threading.Barrier(2, timeout=60)
    ew.register_operator("test::Meet", lambda x: (meeting.wait(), x)[1], shape=lambda x: x)
    g = Graph()
    model = ew.Model(g.save(tmp_path, g.Neg(g.Meet(g.input(3), domain="test"))))
    inputs = [g.noise(3) for _ in range(20)]
    with ThreadPoolExecutor(2) as pool:
        assert_close([y for (y,) in pool.map(model.run, inputs)], [-x for x in inputs], 0)
    ew.remove_operator("test::Meet")


def test_ctrl_c_stops_a_verb_that_holds_no_lock(demo):
    """The timer could not fire if the lock were held, and the runs would take days."""
    threads = threading.active_count()
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        ew.bench(demo / "model.ewm", runs=2**31 - 1)
    timer.join()
    assert threading.active_count() == threads


def test_the_module_is_the_command_too(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    assert json.loads(call(sys.executable, "-m", "edgewise", "targets", "--json")) == ew.targets()
    ew.bug_report(["inspect", tmp_path / "absent"], output=tmp_path / "bug.zip")
    report = json.loads(zipfile.ZipFile(tmp_path / "bug.zip").read("report.json"))
    assert (report["status"], report["diagnostics"][0]["code"]) == (2, "file-missing")


def test_the_examples_run(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    examples, case = ROOT / "examples/python", corpus / "cases/unknown_domain_op"
    assert "triangle" in call(sys.executable, examples / "detect.py", DEMO, cwd=tmp_path)
    script = [examples / "custom_operator.py", case / "model.onnx", case / "input_0.npy"]
    assert float(call(sys.executable, *script, cwd=tmp_path).split()[-1]) < 0.1
