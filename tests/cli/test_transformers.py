"""Each of the 36 transformers against OpenCV, Pillow, scikit-image, SciPy or NumPy."""

import cv2
import numpy as np
import pytest
import scipy.ndimage
import skimage.transform
from harness import DEMO, edgewise, refusal
from PIL import Image

FULL = [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], [0, 128, 128]
VIDEO = [[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]], [16, 128, 128]
ROUNDING = 2e-3
SIZES = [(58, 84), (90, 46)]


def picture(height, width):
    scene = cv2.resize(cv2.imread(DEMO / "scene.jpg"), (width, height))
    noise = np.random.default_rng(0).integers(-40, 40, scene.shape)
    return np.clip(scene + noise, 0, 255).astype(np.uint8)


def transformed(folder, array, calls):
    np.save(folder / "in.npy", array)
    edgewise("preprocess", folder / "in.npy", "--transform", calls, "-o", folder / "out")
    return np.load(folder / "out/in.npy")


def f32(x):
    return np.asarray(x, np.float32)


def window(x, top, left, height, width):
    return x[top : top + height, left : left + width]


def pil_crop(x, height, width):
    top, left = round((x.shape[0] - height) / 2), round((x.shape[1] - width) / 2)
    return f32(Image.fromarray(x).crop((left, top, left + width, top + height)))


def long_side_crop(x):
    h, w = x.shape[:2]
    return f32(window(x, 0, (w - h) // 2, h, h) if h < w else x[(h - w) // 2 :])


def padded_crop(x, size, pad):
    h, w = x.shape[:2]
    side = int(size / (size + pad) * min(h, w))
    return f32(window(x, (h - side + 1) // 2, (w - side + 1) // 2, side, side))


def letterbox(x, height, width, fill, centred):
    s = min(width / x.shape[1], height / x.shape[0])
    h, w = int(s * x.shape[0]), int(s * x.shape[1])
    top, left = ((height - h) // 2, (width - w) // 2) if centred else (0, 0)
    canvas = np.full((height, width, 3), fill, np.float32)
    window(canvas, top, left, h, w)[:] = cv2.resize(x, (w, h))
    return canvas


def pad(x, divisor, target):
    s = target / max(x.shape[:2])
    h, w = round(s * x.shape[0]), round(s * x.shape[1])
    return f32(np.pad(cv2.resize(x, (w, h)), [(0, -h % divisor), (0, -w % divisor), (0, 0)]))


def by_skimage(x, size, order):
    low, high = float(x.min()), float(x.max())
    return f32(skimage.transform.resize((x - low) / (high - low), size, order) * (high - low) + low)


def short_side(x, side, long_side):
    h, w = x.shape[:2]
    return (side, long_side(h, w)) if w <= h else (long_side(w, h), side)


def by_pillow(x, side, kind):
    size = short_side(x, side, lambda long, short: int(side * long / short))
    return np.asarray(Image.fromarray(x).resize(size, kind))


def by_opencv(x, side, kind):
    size = short_side(x, side, lambda long, short: int(side * (long / short)))
    return f32(cv2.resize(x, size, interpolation=kind))


def short_long(x, short, long):
    s = short / min(x.shape[:2])
    s = long / max(x.shape[:2]) if round(s * max(x.shape[:2])) > long else s
    return cv2.resize(x, None, fx=s, fy=s)


def warp(x, height, width, scale):
    k = width / max(x.shape[:2])
    cx, cy = int(x.shape[1] * scale) / 2, int(x.shape[0] * scale) / 2
    matrix = np.array([[k, 0, width / 2 - k * cx], [0, k, height / 2 - k * cy]])
    return f32(cv2.warpAffine(x, matrix, (width, height)))


def coded(rgb, coding, offset=0):
    return f32(rgb.astype(np.float64) @ np.transpose(coding[0]) + coding[1] + offset)


def i420_planes(rgb):
    h, w = rgb.shape[:2]
    flat = cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2YUV_I420).ravel()
    return flat[: h * w].reshape(h, w), np.dstack(flat[h * w :].reshape(2, h // 2, w // 2))


def nv12(luma, chroma):
    return np.concatenate([luma, chroma.reshape(len(chroma), -1)]).astype(np.uint8)


def nv12_in_full_range(rgb):
    yuv = coded(rgb, FULL)
    return nv12(yuv[..., 0], yuv[::2, ::2, 1:])


def yuv444(luma, chroma):
    return np.dstack([luma, chroma.repeat(2, 0).repeat(2, 1)])


def chw(x):
    return x.transpose(2, 0, 1)


def flip(x):
    return x[..., ::-1]


HWC = 'data_format="HWC"'
# The calls, the oracle, and the largest difference that docs/preprocessing.md allows.
CASES = [
    ("Add(-128)", lambda x: f32(x) - 128, 0),
    ("HWC2CHW, Mean([1.5, 2, 3])", lambda x: chw(f32(x - [1.5, 2, 3])), 0),
    (f"Mean(means=[1.5, 2, 3], {HWC})", lambda x: f32(x - [1.5, 2, 3]), 0),
    (
        "Mean(np.array([1, 2, 3], dtype=np.float32), 'HWC')",
        lambda x: f32(x - np.array([1, 2, 3])),
        0,
    ),
    ("Scale(0.017)", lambda x: f32(x * 0.017), 1e-6),
    ("Normalize(255)", lambda x: f32(x / 255), 1e-6),
    ("Transpose((1, 0, 2))", lambda x: x.transpose(1, 0, 2), 0),
    ("HWC2CHW()", chw, 0),
    ("CHW2HWC()", lambda x: x.transpose(1, 2, 0), 0),
    (
        "CenterCrop(33)",
        lambda x: f32(window(x, x.shape[0] // 2 - 16, x.shape[1] // 2 - 16, 33, 33)),
        0,
    ),
    ("PILCenterCrop(31)", lambda x: pil_crop(x, 31, 31), 0),
    ("PILCenterCrop((65, 51))", lambda x: pil_crop(x, 65, 51), 0),
    ("LongSideCrop()", long_side_crop, 0),
    ("PaddedCenterCrop(image_size=40, crop_pad=9)", lambda x: padded_crop(x, 40, 9), 0),
    ("PadResize((64, 72))", lambda x: letterbox(x, 64, 72, 127, True), 1),
    (
        'PadResize((120, 128), pad_value=0, pad_position="bottom_right")',
        lambda x: letterbox(x, 120, 128, 0, False),
        1,
    ),
    ('Resize((40, 50), mode="opencv")', lambda x: f32(cv2.resize(x, (50, 40))), 1),
    (
        'Resize((99, 50), mode="opencv", data_type="uint8", interpolation="INTER_CUBIC")',
        lambda x: cv2.resize(x, (50, 99), interpolation=cv2.INTER_CUBIC),
        1,
    ),
    *(
        (f"Resize({size}, method={n})", lambda x, size=size, n=n: by_skimage(x, size, n), ROUNDING)
        for size in [(25, 31), (101, 97)]
        for n in range(6)
    ),
    *(
        (f"PILResize({n}, {kind.name})", lambda x, n=n, kind=kind: by_pillow(x, n, kind), 0)
        for n in (27, 70)
        for kind in map(Image.Resampling, range(4))
    ),
    # Pillow's releases differ in which axis goes first when only the height shrinks.
    ("PILResize((20, 99))", lambda x: np.asarray(Image.fromarray(x).resize((99, 20), 2)), 1),
    ("ShortLongResize(40, 70)", lambda x: short_long(x, 40, 70), 1),
    ("Pad(size_divisor=16, target_size=70)", lambda x: pad(x, 16, 70), 1),
    ("ShortSideResize(37)", lambda x: by_opencv(x, 37, cv2.INTER_LINEAR), 1),
    (
        'ShortSideResize(64, interpolation="INTER_CUBIC")',
        lambda x: by_opencv(x, 64, cv2.INTER_CUBIC),
        1,
    ),
    # OpenCV 4 rounds positions to 1/32 pixel, and OpenCV 5 does not.
    ("WarpAffine((64, 64), 1.0)", lambda x: warp(x, 64, 64, 1), 8),
    ("WarpAffine((48, 96), 0.8)", lambda x: warp(x, 48, 96, 0.8), 8),
    ("HWC2CHW, BGR2RGB", lambda x: chw(flip(x)), 0),
    (f"RGB2BGR({HWC})", flip, 0),
    (f"RGB2GRAY({HWC})", lambda x: coded(x, FULL)[..., :1], ROUNDING),
    ("HWC2CHW, BGR2GRAY('CHW')", lambda x: chw(coded(flip(x), FULL))[:1], ROUNDING),
    (f"RGB2GRAY_128({HWC})", lambda x: coded(x, FULL, -128)[..., :1], ROUNDING),
    (f"RGB2YUV444({HWC})", lambda x: coded(x, FULL), ROUNDING),
    (f"BGR2YUV444({HWC})", lambda x: coded(flip(x), FULL), ROUNDING),
    (f"RGB2YUV444_128({HWC})", lambda x: coded(x, FULL, -128), ROUNDING),
    (f"BGR2YUV444_128({HWC})", lambda x: coded(flip(x), FULL, -128), ROUNDING),
    (f"RGB2YUVBT601VIDEO({HWC})", lambda x: coded(x, VIDEO, -128), ROUNDING),
    (f"BGR2YUVBT601VIDEO({HWC})", lambda x: coded(flip(x), VIDEO, -128), ROUNDING),
    ("YUV('RGB')", lambda x: f32(yuv444(*i420_planes(x))), 0),
    ("YUV('BGR')", lambda x: f32(yuv444(*i420_planes(flip(x)))), 0),
    ("HWC2CHW, ReduceChannel", lambda x: chw(x)[:1], 0),
    ("HWC2CHW, RGB2NV12", nv12_in_full_range, 1),
    (f"BGR2NV12({HWC})", lambda x: nv12_in_full_range(flip(x)), 1),
    (f"RGB2NV12({HWC}, cvt_mode='opencv')", lambda x: nv12(*i420_planes(x)).ravel(), 0),
    (f"BGR2NV12({HWC}, cvt_mode='opencv')", lambda x: nv12(*i420_planes(flip(x))).ravel(), 0),
    (
        f"CenterCrop(40), RGB2NV12({HWC}, cvt_mode='opencv'), NV12ToYUV444((40, 40), 'CHW')",
        lambda x: chw(
            yuv444(*i420_planes(window(x, x.shape[0] // 2 - 20, x.shape[1] // 2 - 20, 40, 40)))
        ),
        0,
    ),
    ("Add(-128), Scale(0.75), F32ToS8", lambda x: ((f32(x) - 128) * 0.75).astype(np.int8), 0),
    ("Scale(0.75), F32ToU8Transformer()", lambda x: (f32(x) * 0.75).astype(np.uint8), 0),
]


@pytest.mark.parametrize(("calls", "oracle", "step"), CASES, ids=[case[0] for case in CASES])
def test_a_transformer_equals_its_oracle(tmp_path, calls, oracle, step):
    for size in SIZES:
        found, expected = transformed(tmp_path, picture(*size), calls), oracle(picture(*size))
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(f32(found), f32(expected), rtol=0, atol=step)


def test_other_channel_counts_are_resized_as_by_scipy(tmp_path):
    x = np.random.default_rng(0).random((20, 30, 5), np.float32)
    expected = scipy.ndimage.zoom(x, (33 / 20, 17 / 30, 1), order=1)
    np.testing.assert_allclose(transformed(tmp_path, x, "Resize((33, 17))"), expected, atol=1e-5)


def test_the_size_and_scale_go_beside_the_picture(tmp_path):
    height, width, _ = transformed(tmp_path, picture(50, 100), "ShortLongResize(40, 70)").shape
    assert np.load(tmp_path / "out/im_info/in.npy") == pytest.approx([height, width, 0.7])


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        ("CentreCrop(8)", "CenterCrop"),
        ("CenterCrop()", "crop_size"),
        ("CenterCrop(8, colour=1)", "colour"),
        ("CenterCrop(800)", "smaller than the crop"),
        ("Resize((8, 8)", "Resize"),
        ("Resize((0, 8))", "target_size"),
        ("BGR2RGB", "step 1"),
        ("Normalize(0)", "std"),
        ("Transpose((0, 0, 1))", "Transpose"),
        ("CenterCrop(7), BGR2NV12('HWC')", "step 2"),
    ],
)
def test_a_wrong_call_is_refused(tmp_path, calls, cause):
    error = refusal("preprocess", DEMO / "scene.jpg", "--transform", calls, "-o", tmp_path / "out")
    assert error["code"] == "transform-invalid"
    assert cause in error["message"]
    assert not list(tmp_path.iterdir())
