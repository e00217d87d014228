"""Constant inputs, state, sound and several sizes, against ONNX Runtime."""

import sys
import wave

import cv2
import edgewise as ew
import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import Graph
from harness import assert_close, codes, edgewise, oracle, refusal, run_on, saved_outputs, snr_db

STATE = ("--state", "next=x0")


def write_wav(path, samples, rate=16000):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.ndim, 2, rate, 0, "NONE", ""))
        file.writeframes(np.int16(samples * 32768).tobytes())
    return path


def tones(count, rate=16000):
    time = np.arange(count) / rate
    swell = 0.3 + 0.25 * np.sin(2 * np.pi * 3 * time)
    waves = sum(np.sin(2 * np.pi * 130 * k * time) / k for k in range(1, 9))
    return np.round(swell * waves / 2 * 32768).astype(np.float32) / 32768


def values(*arguments):
    return np.array([one["outputs"][0]["values"] for one in edgewise("run", *arguments)["results"]])


@pytest.fixture
def cell(tmp_path):
    """Its state comes before its window of sound."""
    g = Graph()
    state, x = g.input(1, 16), g.input(1, 64)
    hidden = g.Tanh(
        g.Add(g.MatMul(x, g.noise(64, 16, scale=0.2)), g.MatMul(state, g.noise(16, 16, scale=0.3)))
    )
    y = g.MatMul(hidden, g.noise(16, 2))
    g.nodes.append(onnx.helper.make_node("Identity", [hidden], ["next"]))
    return g.save(tmp_path, y, "next")


def in_order(model, windows):
    state, results = np.zeros((1, 16), np.float32), []
    for window in windows:
        y, state = oracle(model, {"x0": state, "x1": window[None]})
        results.append(y[0])
    return np.array(results)


def test_a_state_is_fed_back_within_each_file(cell, tmp_path):
    sound = tones(64 * 20 - 10)
    expected = in_order(cell, np.pad(sound, (0, 10)).reshape(-1, 64))
    files = [write_wav(tmp_path / name, sound) for name in ("a.wav", "b.wav")]
    assert_close([values(cell, *STATE, *files)], [np.tile(expected, (2, 1))])
    stereo = write_wav(tmp_path / "c.wav", np.column_stack([sound, sound]))
    assert_close([values(cell, *STATE, stereo)], [expected])


def test_windows_overlap_by_the_hop(cell, tmp_path):
    sound = tones(48 * 10)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(sound, (16, 0)), 64)[::48]
    edgewise("compile", cell, *STATE, "--hop", 48, "-o", tmp_path / "m.ewm")
    assert_close(
        [values(tmp_path / "m.ewm", write_wav(tmp_path / "a.wav", sound))],
        [in_order(cell, windows)],
    )


def test_sound_is_resampled_to_the_stated_rate(cell, tmp_path):
    file = write_wav(tmp_path / "a.wav", tones(44100, 44100), 44100)
    found = values(cell, *STATE, file, "--sample-rate", 16000)
    assert snr_db(found[5:-5], in_order(cell, tones(16000).reshape(-1, 64))[5:-5]) > 50
    other = write_wav(tmp_path / "b.wav", tones(640))
    assert "--sample-rate" in refusal("run", cell, *STATE, file, other)["help"]


def test_calibration_sees_the_states_of_a_run(cell, tmp_path):
    sound = tones(64 * 100)
    file = write_wav(tmp_path / "a.wav", sound)
    edgewise("convert", cell, *STATE, "--calib", file, "-o", tmp_path / "out")
    expected = in_order(cell, sound.reshape(-1, 64))
    assert snr_db(values(tmp_path / "out/model.ewm", file), expected) > 25
    assert edgewise("verify", tmp_path / "out/model.ewa", file)["passed"]
    edgewise("export", cell, *STATE, "--target", "rk3588", "-o", tmp_path / "bundle")
    assert_close([values(tmp_path / "bundle", file, "--device", "cpu")], [expected])


def test_a_state_in_python(cell):
    windows = tones(64 * 5).reshape(-1, 64)
    model = ew.Model(cell, state={"next": "x0"})
    for _ in range(2):
        found = np.array([model.run(window[None])[0][0] for window in windows])
        assert_close([found], [in_order(cell, windows)])
        model.reset()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--state", "nxt=x0"), "does not name an output"),
        (("--state", "next=x"), "not an input"),
        (("--state", "next=x1"), "float32[1,16]"),
        (("--state", "next"), "no `=`"),
        (("--fix-input", "x0=1,2"), "2 values"),
        (("--fix-input", "x0=one"), "not a number"),
        (("--hop", 100), "as long as the hop"),
    ],
)
def test_wrong_flags(cell, flags, cause):
    assert cause in refusal("inspect", cell, *flags)["message"]


def test_a_damaged_sound(cell, tmp_path):
    (file := tmp_path / "a.wav").write_bytes(b"RIFF1234WAVEfmt ")
    assert refusal("run", cell, *STATE, file)["code"] == "file-damaged"


@pytest.mark.parametrize("form", ["number", "list", "array"])
def test_a_fixed_input(cell, tmp_path, form):
    state = (
        np.full((1, 16), 0.5, np.float32) if form == "number" else np.float32([np.arange(16) / 16])
    )
    np.save(tmp_path / "state.npy", state)
    value = {"number": 0.5, "list": ",".join(map(str, state[0])), "array": tmp_path / "state.npy"}[
        form
    ]
    answer = edgewise("parse", cell, "--fix-input", f"x0={value}", "-o", tmp_path / "m.ewa")
    assert [port["name"] for port in answer["inputs"]] == ["x1"]
    feeds = {"x1": tones(64)[None]}
    assert_close(run_on(tmp_path / "m.ewa", feeds, tmp_path), oracle(cell, feeds | {"x0": state}))
    verified = edgewise("verify", tmp_path / "m.ewa", EDGEWISE_PYTHON=sys.executable)
    assert "onnxruntime" in [rung["against"] for rung in verified["rungs"]]


@pytest.fixture
def reader(tmp_path):
    g = Graph()
    x = g.Relu(g.conv(g.input(1, 3, 8, 16, declared=[1, 3, 8, "width"]), 3, 64, 3, 2))
    x = g.Reshape(g.Relu(g.conv(x, 64, 128, 3, 2)), [1, 256, -1])
    return g.save(tmp_path, g.MatMul(g.Transpose(x, perm=[0, 2, 1]), g.noise(256, 50, scale=0.1)))


def widths(*sizes):
    return ("--tensor-shapes", *(f"x0=[1,3,8,{size}]" for size in sizes))


def test_a_run_takes_the_smallest_shape_that_holds_the_sample(reader, tmp_path):
    random = np.random.default_rng(0)
    np.save(tmp_path / "calib.npy", np.float32(random.normal(size=(16, 3, 8, 64))))
    for name, sizes in {"one": [64], "three": [32, 64, 16]}.items():
        edgewise(
            "convert",
            reader,
            *widths(*sizes),
            "--calib",
            tmp_path / "calib.npy",
            "-o",
            tmp_path / name,
        )
    one, three = ((tmp_path / name / "model.ewm").stat().st_size for name in ("one", "three"))
    assert three < 1.1 * one
    for width, taken in [(16, 16), (20, 32), (64, 64)]:
        x = np.float32(random.normal(size=(1, 3, 8, width)))
        expected = oracle(reader, {"x0": np.pad(x, [(0, 0)] * 3 + [(0, taken - width)])})
        assert_close(run_on(reader, {"x0": x}, tmp_path, *widths(16, 32, 64)), expected)
        for file in ("model.ewa", "model.ewm"):
            assert (
                snr_db(run_on(tmp_path / "three" / file, {"x0": x}, tmp_path)[0], expected[0]) > 25
            )
    assert ew.Model(tmp_path / "three/model.ewm").run(x[..., :32].copy())[0].shape == (1, 8, 50)


def test_an_image_takes_the_narrowest_shape_that_it_fills_in_height(reader, tmp_path):
    flags = (*widths(16, 32, 64), "--std", 255, "--resize", "letterbox-top-left")
    edgewise("compile", reader, *flags, "-o", tmp_path / "m.ewm")
    model = ew.Model(tmp_path / "m.ewm")
    for width, steps in [(8, 4), (12, 8), (16, 8), (17, 16), (400, 16)]:
        cv2.imwrite(str(image := tmp_path / "a.png"), np.full((4, width, 3), 200, np.uint8))
        edgewise("run", tmp_path / "m.ewm", image, "-o", tmp_path / "out")
        assert saved_outputs(tmp_path / "out")[0].shape[1] == steps
        assert_close(model.run(image), saved_outputs(tmp_path / "out"))


def test_an_npu_takes_one_shape(reader, tmp_path):
    error = refusal("export", reader, *widths(16, 32), "--target", "rk3588", "-o", tmp_path / "b")
    assert "for each shape" in error["help"]


def test_silero(corpus, tmp_path):
    model, sound = corpus / "more/silero_vad.onnx", tones(512 * 40)
    session, expected = onnxruntime.InferenceSession(model), []
    state = np.zeros((2, 1, 128), np.float32)
    for window in np.lib.stride_tricks.sliding_window_view(np.pad(sound, (64, 0)), 576)[::512]:
        y, state = session.run(None, {"input": window[None], "state": state, "sr": np.array(16000)})
        expected.append(y[0])
    flags = ("--fix-input", "sr=16000", "--state", "stateN=state", "--hop", 512)
    answer = edgewise(
        "compile", model, *flags, "--tensor-shapes", "input=[1,576]", "-o", tmp_path / "m.ewm"
    )
    assert "data-dependent" not in codes(answer)
    assert np.ptp(expected) > 0.05
    assert_close(
        [values(tmp_path / "m.ewm", write_wav(tmp_path / "a.wav", sound))], [np.array(expected)]
    )


def test_three_widths_of_a_text_recognizer(corpus, tmp_path):
    model, sizes = corpus / "more/ppocrv4_rec.onnx", {}
    for name, own in {"one": [640], "three": [160, 320, 640]}.items():
        shapes = ("--tensor-shapes", *(f"x=[1,3,48,{width}]" for width in own))
        edgewise("compile", model, *shapes, "-o", tmp_path / f"{name}.ewm")
        sizes[name] = (tmp_path / f"{name}.ewm").stat().st_size
    assert sizes["three"] < 1.1 * sizes["one"]
