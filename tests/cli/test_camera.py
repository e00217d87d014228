"""Frames as a compiled model's input, against OpenCV's conversions."""

import cv2
import numpy as np
import pytest
from bundles import manifest_of
from frames import even, nv12, yuv444, yuy2
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, codes, edgewise, refusal, saved_outputs

HEIGHT, WIDTH = 22, 38
MEAN, STD = [10, 20, 30], [2, 4, 8]
RECIPE = ("--color", "bgr", "--mean", "10,20,30", "--std", "2,4,8", "--resize", "stretch")
PICTURE = cv2.resize(cv2.imread(DEMO / "scene.jpg"), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """A model that gives its input back."""
    g = Graph()
    return g.save(tmp_path_factory.mktemp("mirror"), g.Neg(g.Neg(g.input(1, 3, HEIGHT, WIDTH))))


def seen(model, frame, folder, *flags, **environment):
    edgewise("run", model, frame, *flags, "-o", folder / "out", **environment)
    return saved_outputs(folder / "out")[0][0].transpose(1, 2, 0) * STD + MEAN


def from_full_range(yuv):
    return cv2.cvtColor(np.ascontiguousarray(yuv[..., [0, 2, 1]]), cv2.COLOR_YCrCb2BGR)


def from_full_nv12(frame):
    chroma = frame[HEIGHT:].reshape(HEIGHT // 2, -1, 2).repeat(2, 0).repeat(2, 1)
    return from_full_range(np.dstack([frame[:HEIGHT], chroma]))


FORMS = {
    "rgb": (PICTURE[..., ::-1], lambda _: PICTURE),
    "bgr": (PICTURE, lambda _: PICTURE),
    "rgb --input-layout nchw": (PICTURE[..., ::-1].transpose(2, 0, 1), lambda _: PICTURE),
    "gray": (PICTURE[..., 1], lambda frame: np.dstack([frame] * 3)),
    "yuv444": (yuv444(PICTURE, True), from_full_range),
    "yuv444 --input-range video": (yuv444(PICTURE, False), lambda _: PICTURE),
    "nv12": (nv12(PICTURE), lambda frame: cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_NV12)),
    "nv12 --input-range full": (nv12(PICTURE, True), from_full_nv12),
    "yuy2": (yuy2(PICTURE), lambda frame: cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_YUY2)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_compiled_model_takes_frames(mirror, tmp_path, form):
    frame, decode = FORMS[form]
    edgewise("compile", mirror, *RECIPE, "--input-type", *form.split(), "-o", tmp_path / "m.ewm")
    (tmp_path / "frame.bin").write_bytes(frame.tobytes())
    np.save(tmp_path / "frame.npy", frame)
    found = seen(tmp_path / "m.ewm", tmp_path / "frame.bin", tmp_path)
    step = 2 if "video" in form else 1 if "y" in form[0] or "nv12" in form else 0
    np.testing.assert_allclose(found, decode(frame), atol=step + 1e-3)
    assert np.array_equal(seen(tmp_path / "m.ewm", tmp_path / "frame.npy", tmp_path), found)


def test_row_strides_and_two_planes(mirror, tmp_path):
    frame, flags = nv12(PICTURE), (*RECIPE, "--input-type", "nv12")
    np.save(tmp_path / "one.npy", frame)
    np.savez(tmp_path / "two.npz", y=frame[:HEIGHT], uv=frame[HEIGHT:].reshape(HEIGHT // 2, -1, 2))
    (tmp_path / "padded.nv12").write_bytes(np.pad(frame, [(0, 0), (0, 26)]).tobytes())
    expected = seen(mirror, tmp_path / "one.npy", tmp_path, *flags)
    assert np.array_equal(seen(mirror, tmp_path / "two.npz", tmp_path, *flags), expected)
    padded = seen(mirror, tmp_path / "padded.nv12", tmp_path, *flags, "--row-stride", 64)
    assert np.array_equal(padded, expected)
    error = refusal("run", mirror, tmp_path / "padded.nv12", *flags)
    assert "--row-stride" in error["help"]


def test_a_large_frame_is_resized_alike_on_each_instruction_set(mirror, tmp_path):
    large = even(cv2.GaussianBlur(cv2.imread(DEMO / "scene.jpg"), (0, 0), 6))
    (tmp_path / "frame.nv12").write_bytes(nv12(large).tobytes())
    flags = (*RECIPE, "--input-type", "nv12", "--frame-size", f"{large.shape[1]}x{len(large)}")
    found = seen(mirror, tmp_path / "frame.nv12", tmp_path, *flags)
    expected = cv2.resize(cv2.cvtColor(nv12(large), cv2.COLOR_YUV2BGR_NV12), (WIDTH, HEIGHT))
    np.testing.assert_allclose(found, expected, atol=3)
    plain = seen(mirror, tmp_path / "frame.nv12", tmp_path, *flags, EDGEWISE_ISA="portable")
    assert np.array_equal(plain, found)


def test_boxes_are_in_the_frames_pixels(demo, tmp_path):
    scene = even(cv2.imread(DEMO / "scene.jpg"))
    np.save(tmp_path / "frame.npy", nv12(scene))
    (framed,) = edgewise("run", demo / "model.ewm", tmp_path / "frame.npy", "--input-type", "nv12")[
        "results"
    ]
    (plain,) = edgewise("run", demo / "model.ewm", DEMO / "scene.jpg")["results"]
    boxes = [sorted(one["box"] for one in result["detections"]) for result in (framed, plain)]
    np.testing.assert_allclose(*boxes, atol=3)


def test_bench_times_the_way_from_a_frame(demo):
    flags = ("--input-type", "nv12", "--frame-size", "1920x1080", "--runs", 2)
    assert {"frame_latency_ms", "frame_overhead"} <= set(
        edgewise("bench", demo / "model.ewm", *flags)
    )


@pytest.mark.parametrize(
    ("target", "kind", "followed"),
    [("hailo8", "nv12", True), ("rdk-x5", "nv12", True), ("rk3588", "nv12", False)],
)
def test_a_bundle_follows_the_camera_or_says_that_it_cannot(tmp_path, target, kind, followed):
    flags = ("--calib", DEMO / "calibration", *DEMO_RECIPE, "--target", target, "-o", tmp_path)
    answer = edgewise("export", DEMO / "shapes.onnx", *flags, "--input-type", kind)
    (given,) = manifest_of(tmp_path)["segments"][0]["device_io"]["inputs"]
    assert (given["picture"]["format"] == kind) == followed
    assert any("will not take" in d["message"] for d in answer["diagnostics"]) != followed


@pytest.mark.parametrize(
    "flags",
    [
        "--input-type rgb --input-range full",
        "--input-type nv12 --input-layout nchw",
        "--input-type rgb --row-stride 5",
        "--frame-size 64x64",
    ],
)
def test_frames_that_cannot_be_are_refused(mirror, flags):
    assert refusal("inspect", mirror, *RECIPE, *flags.split())["code"] == "recipe-invalid"


def test_featuremap_takes_the_camera_away(mirror, tmp_path):
    edgewise("parse", mirror, *RECIPE, "--input-type", "nv12", "-o", tmp_path / "m.ewa")
    assert edgewise("inspect", tmp_path / "m.ewa")["inputs"][0]["camera"]["format"] == "nv12"
    answer = edgewise("inspect", tmp_path / "m.ewa", "--input-type", "featuremap")
    assert "camera" not in answer["inputs"][0]
    assert not codes(answer)


def test_frames_of_another_size_or_kind_do_not_pass_in_silence(mirror, tmp_path):
    (tmp_path / "large.nv12").write_bytes(bytes(6 * HEIGHT * WIDTH))
    answer = edgewise("run", mirror, tmp_path / "large.nv12", *RECIPE, "--input-type", "nv12")
    assert any(
        d["severity"] == "warning" and "4 frames" in d["message"] for d in answer["diagnostics"]
    )
    np.save(tmp_path / "colours.npy", PICTURE)
    error = refusal("run", mirror, tmp_path / "colours.npy", *RECIPE, "--input-type", "gray")
    assert error["code"] == "input-mismatch"
