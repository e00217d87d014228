"""The forms in which samples come, and the checks on them."""

import shutil

import cv2
import numpy as np
import pytest
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, codes, diagnostic, edgewise, refusal

PICTURES = sorted((DEMO / "calibration").glob("*.jpg"))[:8]
CENTRED = ("--mean", "124,116,104", "--std", "58,57,57", "--resize", "stretch", "--color", "rgb")


def one_input(folder):
    g = Graph()
    return g.save(folder, g.conv(g.Relu(g.conv(g.input(1, 3, 48, 64), 3, 4)), 4, 2))


def two_inputs(folder):
    g = Graph()
    model = g.save(
        folder, g.conv(g.Add(g.input(1, 4, 5, 6), g.conv(g.input(1, 2, 5, 6), 2, 4)), 4, 2)
    )
    return model, {name: g.noise(8, *array.shape[1:]) for name, array in g.feeds.items()}


def converted(model, *flags):
    answer = edgewise("convert", model, *flags, "-o", model.parent / "out")
    return answer, (model.parent / "out/model.ewm").read_bytes()


def test_every_form_of_a_set_gives_the_same_model(tmp_path):
    model, arrays = two_inputs(tmp_path)
    for folder in ("x0", "x1", "each"):
        (tmp_path / folder).mkdir()
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
        for index, sample in enumerate(array):
            sample.tofile(tmp_path / f"{name}/{index}.bin")
    np.savez(tmp_path / "plain.npz", **arrays, labels=np.arange(8))
    np.savez_compressed(tmp_path / "packed.npz", **arrays)
    np.savez(tmp_path / "unnamed.npz", arrays["x1"])
    for i in range(8):
        np.savez(tmp_path / f"each/{i}.npz", **{k: v[i : i + 1] for k, v in arrays.items()})
    (tmp_path / "set.txt").write_text("".join(f"x0/{i}.bin x1/{i}.bin\n" for i in range(8)))

    _, expected = converted(model, "--calib", f"x0={tmp_path}/x0.npy", f"x1={tmp_path}/x1.npy")
    forms = [[tmp_path / name] for name in ("plain.npz", "packed.npz", "each", "set.txt")]
    for words in [*forms, [f"x0={tmp_path}/x0", f"x1={tmp_path}/unnamed.npz"]]:
        assert converted(model, "--calib", *words)[1] == expected, words


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "my set/{}\n"),
        ("\ufeff# pictures\r\n\r\n", "  my set\\{} \r\n"),
        ("", '"my set/{}"\r'),
        ("", "my set/{} 7\n"),
        ("", "'my set/{}',7\n"),
        (",,\r\n", "my set/{},7.0\r\n"),
    ],
)
def test_lists_as_people_save_them(tmp_path, start, line):
    model, folder = one_input(tmp_path), tmp_path / "my set"
    folder.mkdir()
    for path in PICTURES:
        shutil.copy(path, folder)
    text = start + "".join(line.format(path.name) for path in PICTURES)
    (tmp_path / "set.txt").write_bytes(text.encode())
    listed, whole = (
        converted(model, "--calib", p, *DEMO_RECIPE) for p in (tmp_path / "set.txt", folder)
    )
    assert listed[1] == whole[1]


def test_faults_in_a_set_are_named(tmp_path):
    model, arrays = two_inputs(tmp_path)

    def message(*words):
        error = refusal("convert", model, "--calib", *words, "-o", tmp_path / "out")
        return error["message"] + error["help"]

    arrays["x0"][0].tofile(tmp_path / "a.bin")
    (tmp_path / "set.txt").write_text("a.bin a.bin\n\na.bin b.bin\n")
    assert "line 3: `b.bin`" in message(tmp_path / "set.txt")
    (tmp_path / "set.txt").write_text("a.bin\n")
    assert "1 path for 2 inputs" in message(tmp_path / "set.txt")
    assert "240 bytes" in message(f"x0={tmp_path}/a.bin", f"x1={tmp_path}/a.bin")
    np.savez(tmp_path / "set.npz", x0=arrays["x0"], other=arrays["x1"])
    assert "no array `x1`, only: other, x0" in message(tmp_path / "set.npz")
    np.savez(tmp_path / "set.npz", x0=arrays["x0"])
    assert "no array `x1`, only: x0" in message(tmp_path / "set.npz")
    arrays["x1"][5, 0, 0, 0] = np.nan
    np.savez(tmp_path / "set.npz", **arrays)
    assert "`x1` holds NaN or infinity for" in message(tmp_path / "set.npz")
    assert "[5]" in message(tmp_path / "set.npz")


def pixels():
    pictures = [cv2.resize(cv2.imread(path, cv2.IMREAD_COLOR_RGB), (64, 48)) for path in PICTURES]
    return np.stack(pictures).astype(np.float32)


def warnings_for(folder, array, *flags):
    np.save(folder / "x.npy", array.astype(np.float32))
    answer, _ = converted(one_input(folder), "--calib", folder / "x.npy", *flags)
    return [d["code"] for d in answer["diagnostics"] if d["severity"] == "warning"]


def centred(array):
    return (array - (124, 116, 104)) / (58, 57, 57)


@pytest.mark.parametrize(
    ("prepare", "flags", "expected"),
    [
        (centred, CENTRED, []),
        (lambda x: x / 255, DEMO_RECIPE, []),
        (lambda x: x, (), []),
        (lambda x: x, CENTRED, ["input-range"]),
        (lambda x: x / 255, CENTRED, ["input-range"]),
    ],
)
def test_only_data_that_is_not_normalized_is_warned_of(tmp_path, prepare, flags, expected):
    assert warnings_for(tmp_path, prepare(pixels()).transpose(0, 3, 1, 2), *flags) == expected


def test_copies_and_blanks(tmp_path):
    array = pixels().transpose(0, 3, 1, 2)
    np.save(tmp_path / "x.npy", array[[0, 1, 0, 1, 0, 1, 0, 1]])
    answer, _ = converted(one_input(tmp_path), "--calib", tmp_path / "x.npy")
    assert "only 2 are distinct" in diagnostic(answer, "same-samples")["message"]
    assert "few-samples" not in codes(answer)
    array[3] = 0
    assert warnings_for(tmp_path, array) == ["same-samples"]


def test_an_input_that_never_varies(tmp_path):
    g = Graph()
    model = g.save(tmp_path, g.MatMul(g.Add(g.input(1, 8), g.input(1, 8)), g.noise(8, 4)))
    np.savez(tmp_path / "set.npz", x0=g.noise(8, 8), x1=np.zeros((8, 8), np.float32))
    answer, _ = converted(model, "--calib", tmp_path / "set.npz")
    assert "`x1` the one value 0" in diagnostic(answer, "same-samples")["message"]


@pytest.mark.parametrize("flag", ["--calib", "--calib-path"])
def test_a_model_with_an_equals_sign_in_its_name_is_no_sample(tmp_path, flag):
    model = shutil.copy(DEMO / "shapes.onnx", tmp_path / "epoch=3.onnx")
    flags = (*DEMO_RECIPE, "--effort", "fast", "-o", tmp_path / "out")
    assert (
        edgewise("convert", flag, DEMO / "calibration", model, *flags)["calibration_samples"] == 16
    )
