"""Pictures and arrays on their way into a model, against OpenCV and NumPy."""

import struct

import cv2
import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import codes, diagnostic, edgewise, refusal, run_on, saved_outputs


def mirror(folder, *shape, **metadata):
    """A model that gives its input back."""
    g = Graph()
    return g.save(folder, g.Identity(g.input(*shape)), **metadata)


def seen(model, picture, *flags):
    edgewise("run", model, picture, *flags, "-o", model.parent / "out")
    return saved_outputs(model.parent / "out")[0][0]


def noise(height, width, *channels):
    return np.random.default_rng(0).integers(0, 256, (height, width, *channels), np.uint8)


def resized(picture, height, width):
    return cv2.resize(picture.astype(np.float32), (width, height))


@pytest.mark.parametrize(
    ("resize", "expected"),
    [
        ("stretch", lambda p: resized(p, 20, 24)),
        (
            "letterbox",
            lambda p: np.pad(resized(p, 13, 24), ((3, 4), (0, 0), (0, 0)), constant_values=7),
        ),
        (
            "letterbox-top-left",
            lambda p: np.pad(resized(p, 13, 24), ((0, 7), (0, 0), (0, 0)), constant_values=7),
        ),
        ("center-crop:27", lambda p: resized(p, 27, 51)[3:23, 13:37]),
    ],
)
def test_resize_modes(tmp_path, resize, expected):
    picture = noise(37, 70, 3)
    cv2.imwrite(tmp_path / "p.png", picture)
    flags = (
        "--color",
        "bgr",
        "--resize",
        resize,
        *(["--pad-value=7"] if "letterbox" in resize else []),
    )
    found = seen(mirror(tmp_path, 1, 20, 24, 3), tmp_path / "p.png", *flags)
    np.testing.assert_array_equal(found, np.rint(found))
    np.testing.assert_allclose(found, expected(picture), atol=0.502)


def test_mean_and_std_follow_the_models_channel_order(tmp_path):
    picture = noise(5, 6, 3)
    cv2.imwrite(tmp_path / "p.png", picture)
    flags = ("--mean", "10,20,-30.5", "--std", "2,4,8")
    for color, pixels in (("bgr", picture), ("rgb", picture[..., ::-1])):
        found = seen(mirror(tmp_path, 1, 3, 5, 6), tmp_path / "p.png", "--color", color, *flags)
        np.testing.assert_allclose(found.transpose(1, 2, 0), (pixels - [10, 20, -30.5]) / [2, 4, 8])


def test_gray_input(tmp_path):
    picture = noise(5, 6, 3)
    cv2.imwrite(tmp_path / "p.png", picture)
    found = seen(mirror(tmp_path, 1, 1, 5, 6), tmp_path / "p.png", "--color", "gray")
    np.testing.assert_allclose(found[0], cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), atol=1)


@pytest.mark.parametrize(
    ("name", "picture", "options"),
    [
        ("gray.png", noise(16, 24), []),
        ("alpha.PNG", noise(16, 24, 4), []),
        ("deep.png", noise(16, 24, 3).astype(np.uint16) * 257, []),
        ("plain.jpg", noise(16, 24, 3), []),
        ("gray.jpeg", noise(16, 24), []),
        ("progressive.JPG", noise(16, 24, 3), [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_picture_formats(tmp_path, name, picture, options):
    cv2.imwrite(tmp_path / name, picture, options)
    found = seen(mirror(tmp_path, 1, 16, 24, 3), tmp_path / name, "--color", "bgr")
    np.testing.assert_array_equal(found, cv2.imread(tmp_path / name))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_exif_orientation(tmp_path, suffix, orientation):
    mark, order = (b"MM", ">") if orientation % 2 else (b"II", "<")
    exif = mark + struct.pack(f"{order}HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
    path, metadata = tmp_path / f"p{suffix}", [np.frombuffer(exif, np.uint8)]
    cv2.imwriteWithMetadata(path, noise(16, 24, 3), [cv2.IMAGE_METADATA_EXIF], metadata)
    expected = cv2.imread(path)
    assert expected.shape[0] == (24 if orientation > 4 else 16)
    found = seen(mirror(tmp_path, 1, *expected.shape), path, "--color", "bgr")
    np.testing.assert_array_equal(found, expected)


def test_an_unknown_recipe_stops_and_names_the_flags(tmp_path):
    cv2.imwrite(tmp_path / "p.png", noise(5, 6, 3))
    model = mirror(tmp_path, 1, 3, 5, 6)
    error = refusal("run", model, tmp_path / "p.png")
    assert error["code"] == "recipe-unknown"
    assert all(flag in error["help"] for flag in ("--color", "--mean", "--std", "--resize"))
    note = diagnostic(edgewise("run", model, tmp_path / "p.png", "--std", "255"), "recipe-defaults")
    assert "assuming --color rgb --mean 0 --resize stretch" in note["message"]


@pytest.mark.parametrize(
    "flags",
    [
        "--color gray",
        "--color cmyk",
        "--mean 1,2",
        "--mean nan",
        "--std 1,0,1",
        "--resize fit",
        "--resize center-crop",
        "--resize center-crop:4",
    ],
)
def test_a_wrong_recipe_is_refused(tmp_path, flags):
    error = refusal("inspect", mirror(tmp_path, 1, 3, 5, 6), *flags.split())
    assert error["code"] == "recipe-invalid"


def test_a_model_that_takes_bytes_is_not_normalized_again(tmp_path):
    g = Graph()
    y = g.Cast(g.input(1, 5, 6, 3), to=onnx.TensorProto.FLOAT)
    g.inputs[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    model, picture = g.save(tmp_path, y), noise(5, 6, 3)
    cv2.imwrite(tmp_path / "p.png", picture)
    np.testing.assert_array_equal(seen(model, tmp_path / "p.png", "--color", "bgr"), picture)
    assert "--mean 0 --std 1" in refusal("inspect", model, "--std", 255)["message"]


def classifier(folder, **metadata):
    g = Graph()
    return g.save(folder, g.Flatten(g.GlobalAveragePool(g.input(1, 3, 8, 8))), **metadata)


def test_ultralytics_metadata_gives_the_recipe_and_names(tmp_path):
    names = ["it's", 'a "b", 1: c', "café\\"]
    model = classifier(
        tmp_path, author="Ultralytics", task="classify", names=str(dict(enumerate(names)))
    )
    answer = edgewise("inspect", model)
    assert codes(answer) == ["recipe-inferred"]
    assert answer["class_names"] == names
    recipe = {
        "color": "rgb",
        "mean": [0],
        "std": [255],
        "resize": "center-crop:8",
        "pad_value": 114,
        "antialias": True,
    }
    assert answer["inputs"][0]["preprocessing"] == recipe
    answer = edgewise("inspect", model, "--color", "bgr")
    assert answer["inputs"][0]["preprocessing"] == recipe | {"color": "bgr"}


def test_a_yolov5_classifier_gets_no_detector_recipe(tmp_path):
    model = classifier(tmp_path, stride="32", names="['a', 'b', 'c']")
    assert edgewise("inspect", model)["inputs"][0]["preprocessing"] is None


def test_class_names_as_people_save_them(tmp_path):
    model, names = classifier(tmp_path), tmp_path / "names.txt"
    names.write_bytes("\ufeffred fox\r\n\r\n café \rb\n\n".encode())
    assert edgewise("inspect", model, "--class-names", names)["class_names"] == [
        "red fox",
        "café",
        "b",
    ]
    names.write_text("a\nb\n")
    assert refusal("inspect", model, "--class-names", names)["code"] == "class-names"
    names.write_text("a\nb\nc\n", encoding="utf-16")
    assert "UTF-16" in refusal("inspect", model, "--class-names", names)["message"]


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_in_any_float_type_and_order(tmp_path, dtype, order):
    array = np.asarray(Graph().noise(2, 3, 4), dtype, order=order)
    (found,) = run_on(mirror(tmp_path, 2, 3, 4), {"x0": array}, tmp_path)
    np.testing.assert_array_equal(found, array.astype(np.float32))


@pytest.mark.parametrize("shape", [(6, 3), (3, 2, 3)])
def test_stacked_samples_each_give_a_result(tmp_path, shape):
    array = Graph().noise(*shape)
    np.save(tmp_path / "s.npy", array)
    answer = edgewise("run", mirror(tmp_path, 2, 3), tmp_path / "s.npy", "-o", tmp_path / "out")
    assert [r["outputs"] for r in answer["results"]] == [[{"name": "n0_0", "shape": [2, 3]}]] * 3
    np.testing.assert_array_equal(
        [np.load(path) for path in answer["files"]], array.reshape(3, 2, 3)
    )


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((1, 5, 6, 3), np.float32), "[1,5,6,3]"),
        (np.zeros((1, 3, 5, 6), np.uint8), "uint8"),
    ],
)
def test_an_array_that_is_not_the_input_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    error = refusal("run", mirror(tmp_path, 1, 3, 5, 6), tmp_path / "a.npy")
    assert error["code"] == "input-mismatch"
    assert cause in error["message"]
