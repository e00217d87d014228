"""Reading pictures against Pillow and OpenCV, and drawing in them."""

import io
import json

import cv2
import numpy as np
import pytest
from harness import DEMO, DEMO_RECIPE, edgewise, execute, refusal
from pictures import deep_png, masked_bmp, packed_tiff, pgm, run_length_bmp, saved, tiff
from PIL import Image, ImageDraw, ImageFont, ImageOps

SCENE = Image.open(DEMO / "scene.jpg").resize((56, 38))
RGB, GREY = np.asarray(SCENE), np.asarray(SCENE.convert("L"))
CLEAR = Image.fromarray(np.dstack([RGB, GREY]))


def reading(folder, content):
    """Every file has a JPEG's name, as only its content counts."""
    (folder / "p.jpg").write_bytes(content)
    flags = ("--transform", "Add(0)", "--read-mode", "pillow", "-o", folder / "out")
    return "preprocess", folder / "p.jpg", *flags


def pixels(folder, content):
    process = execute(*reading(folder, content))
    assert (process.returncode, process.stderr) == (0, "")
    return np.load(folder / "out/p.npy")


def pillow(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


def as_text(values, extension):
    return cv2.imencode(extension, values, [cv2.IMWRITE_PXM_BINARY, 0])[1].tobytes()


FORMS = {
    **{f"tiff-{mode}": saved(SCENE.convert(mode), "TIFF") for mode in ("1", "L", "P", "CMYK")},
    **{
        f"tiff-{kind}": saved(SCENE, "TIFF", compression=kind)
        for kind in ("raw", "tiff_lzw", "tiff_adobe_deflate", "jpeg")
    },
    "tiff-alpha": saved(CLEAR, "TIFF"),
    "tiff-grey-alpha": saved(CLEAR.convert("LA"), "TIFF"),
    "tiff-pages": saved(SCENE, "TIFF", save_all=True, append_images=[SCENE.rotate(9)]),
    "tiff-big-tiled": tiff(RGB, bigtiff=True, tile=(16, 32)),
    "webp": saved(SCENE, "WEBP"),
    "webp-alpha": saved(CLEAR, "WEBP", lossless=True),
    "webp-moving": saved(SCENE, "WEBP", save_all=True, append_images=[SCENE.rotate(9)]),
    **{f"pnm-{mode}": saved(SCENE.crop((0, 0, 53, 9)).convert(mode), "PPM") for mode in "1L"},
    "ppm": saved(SCENE, "PPM"),
    "ppm-text": as_text(RGB, ".ppm"),
    "pbm-text": as_text(GREY // 128 * 255, ".pbm"),
    "pgm-4-bits": pgm(GREY // 16, 15),
    **{f"bmp-{mode}": saved(SCENE.convert(mode), "BMP") for mode in ("1", "L", "P", "RGBA")},
    **{f"bmp-masks-{n}": masked_bmp(GREY * np.uint16(251), n) for n in (40, 56, 124)},
    "bmp-runs-8": run_length_bmp(8),
    "bmp-runs-4": run_length_bmp(4),
    "jpeg-progressive": saved(SCENE, "JPEG", progressive=True),
    "jpeg-cmyk": saved(SCENE.convert("CMYK"), "JPEG"),
    "png-grey-alpha": saved(CLEAR.convert("LA"), "PNG"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_pillows_pixels(tmp_path, form):
    np.testing.assert_allclose(pixels(tmp_path, FORMS[form]), pillow(FORMS[form]), atol=1)


def test_a_folder_gives_every_format(tmp_path):
    for index, extension in enumerate(["tif", "TIFF", "webp", "ppm", "pgm", "pnm", "pbm"]):
        SCENE.save(tmp_path / f"{index}.{extension}")
    answer = edgewise("run", DEMO / "shapes.onnx", *DEMO_RECIPE, tmp_path)
    assert len(answer["results"]) == 7


def deep(values, bits):
    """As a camera would give them, with noise in the low bits."""
    low = np.random.default_rng(0).integers(1 << (bits - 8), size=values.shape)
    return (values.astype(int) << (bits - 8) | low).astype(np.uint16)


DEEP_FORMS = {
    "png": (deep_png(deep(GREY, 16)), GREY),
    "png-alpha": (cv2.imencode(".png", deep(np.dstack([RGB[..., ::-1], GREY]), 16))[1], RGB),
    "png-sbit-scaled": (deep_png(deep(GREY, 12) << 4, 12), GREY),
    "png-sbit-unscaled": (deep_png(deep(GREY, 12), 12), GREY),
    "png-dark-from-8-bits": (deep_png((GREY // 8).astype(np.uint16) * 257), GREY // 8),
    **{f"pgm-{bits}": (pgm(deep(GREY, bits), 2**bits - 1), GREY) for bits in (10, 12, 16)},
    "tiff": (tiff(deep(RGB, 16), rowsperstrip=5, compression="zlib", predictor=True), RGB),
    "tiff-big-endian-tiles": (tiff(deep(RGB, 16), byteorder=">", tile=(16, 16)), RGB),
    "tiff-planes": (tiff(deep(RGB, 16).transpose(2, 0, 1), photometric="rgb"), RGB),
    "tiff-negative": (tiff(deep(GREY, 16), photometric="miniswhite"), 255 - GREY),
    "tiff-max-value": (tiff(deep(GREY, 14), extratags=[(281, "H", 1, 2**14 - 1)]), GREY),
    **{f"tiff-{bits}": (packed_tiff(deep(GREY, bits), bits), GREY) for bits in (10, 12, 14)},
}


@pytest.mark.parametrize("form", DEEP_FORMS)
def test_deep_pictures_keep_their_brightness(tmp_path, form):
    content, expected = DEEP_FORMS[form]
    expected = np.broadcast_to(np.atleast_3d(expected), RGB.shape)
    np.testing.assert_allclose(pixels(tmp_path, bytes(content)), expected, atol=1)


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("write", [deep_png, tiff, lambda values: pgm(values, 65535)])
def test_an_unstated_depth_is_not_guessed(tmp_path, write, bits):
    values = deep(GREY, bits)
    assert f"only {values.max()} " in refusal(*reading(tmp_path, write(values)))["message"]


@pytest.mark.parametrize("kind", ["TIFF", "WEBP"])
def test_orientation(tmp_path, kind):
    exif = Image.Exif()
    for exif[0x112] in range(1, 9):
        (marked := SCENE.copy()).info["exif"] = exif.tobytes()
        found = pixels(tmp_path, saved(SCENE, kind, exif=exif, lossless=True))
        np.testing.assert_array_equal(found, ImageOps.exif_transpose(marked))


@pytest.mark.parametrize("before", [b"\xff", b"\xff\xfe\0\4hi", b"\xff\xe1\0\x0ahttp://x"])
def test_exif_after_a_fill_byte_a_comment_or_xmp(tmp_path, before):
    exif = Image.Exif()
    exif[0x112] = 6
    content = saved(SCENE, "JPEG", exif=exif).replace(b"\xff\xe1", before + b"\xff\xe1", 1)
    assert pillow(content).shape == (56, 38, 3)
    np.testing.assert_array_equal(pixels(tmp_path, content), pillow(content))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_its_rows_but_no_end_marker(tmp_path, options):
    content = saved(SCENE, "JPEG", **options)
    for end in (-1, -2):
        np.testing.assert_array_equal(pixels(tmp_path, content[:end]), pillow(content))
    for end in (-12, content.rindex(b"\xff\xda"), content.rindex(b"\xff\xc4")):
        assert refusal(*reading(tmp_path, content[:end]))["code"] == "file-damaged"


@pytest.mark.parametrize(
    "form", ["tiff-raw", "tiff-tiff_lzw", "webp", "ppm", "ppm-text", "bmp-P", "bmp-runs-8"]
)
def test_limits_and_damage(tmp_path, form):
    content = FORMS[form]
    count = pillow(content).size // 3
    words = reading(tmp_path, content)
    assert refusal(*words, "--limit", f"pixels={count - 1}")["code"] == "limit-exceeded"
    edgewise(*words, "--limit", f"pixels={count}")
    for end in (16, len(content) * 9 // 10):
        process = execute(*reading(tmp_path, content[:end]))
        assert process.returncode == 2
        assert [line.split(":")[0] for line in process.stderr.splitlines()] == [
            "error[file-damaged]",
            "  help",
        ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("GIF", saved(SCENE, "GIF")),
        ("AVIF", saved(SCENE, "AVIF")),
        ("JPEG 2000", saved(SCENE, "JPEG2000")),
        ("HEIC", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"),
        ("floats", tiff(GREY.astype(np.float32))),
        ("5 bands", tiff(np.dstack([GREY] * 5), photometric="minisblack", planarconfig="contig")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_named(tmp_path, name, content):
    assert name in refusal(*reading(tmp_path, content))["message"]


def drawn(demo, folder, name, **environment):
    """The scene with one box, whose class has that name."""
    (folder / "names.json").write_text(json.dumps([name] * 3))
    flags = ("--class-names", folder / "names.json", "--max-detections", 1, "-o", folder)
    process = execute(
        "run", demo / "model.ewm", DEMO / "scene.jpg", *flags, "--json", **environment
    )
    assert (process.returncode, process.stderr) == (0, "")
    (found,) = json.loads(process.stdout)["results"][0]["detections"]
    return cv2.imread(folder / "scene.annotated.png", cv2.IMREAD_GRAYSCALE), found


def only_font(folder, path):
    (folder / "fonts").mkdir()
    (folder / "fonts/font").symlink_to(path)
    (folder / "fonts.conf").write_text(
        f"<fontconfig><dir>{folder}/fonts</dir><cachedir>{folder}/cache</cachedir></fontconfig>"
    )
    return {"FONTCONFIG_FILE": str(folder / "fonts.conf")}


DEJAVU = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
MICRO_HEI = "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc"


@pytest.mark.parametrize(
    ("name", "glyphs", "font"),
    [
        ("Ящик", "Ящик", DEJAVU),
        ("éçü", "éçü", DEJAVU),
        ("三角形", "三角形", MICRO_HEI),
        ("مربع", "\ufeca\ufe91\ufeae\ufee3", DEJAVU),  # Joined, and from the right.
    ],
    ids=["cyrillic", "accents", "chinese", "arabic"],
)
def test_names_look_as_pillow_draws_them(demo, tmp_path, name, glyphs, font):
    picture, _ = drawn(demo, tmp_path, name, **only_font(tmp_path, font))
    face = ImageFont.truetype(font, 14, layout_engine=ImageFont.Layout.BASIC)
    ImageDraw.Draw(word := Image.new("L", (80, 24))).text((2, 2), glyphs, 255, face)
    word = 255 - np.asarray(word.crop(word.getbbox()))
    assert cv2.matchTemplate(picture, word, cv2.TM_CCOEFF_NORMED).max() > 0.7


def test_without_a_font_a_box_shows_its_class_number(demo, tmp_path):
    for environment in (only_font(tmp_path, DEJAVU), {"FONTCONFIG_FILE": "/nowhere"}):
        picture, found = drawn(demo, tmp_path, "三角形", **environment)
        np.testing.assert_array_equal(
            picture, drawn(demo, tmp_path, f"class {found['class']}", **environment)[0]
        )
        assert (picture != drawn(demo, tmp_path, "class 9", **environment)[0]).any()


@pytest.mark.parametrize("size", [(1, 1), (33, 2), (700, 900)])
def test_the_written_png_is_exact(demo, tmp_path, size):
    noise = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "p.bmp")
    edgewise("run", demo / "model.ewm", tmp_path / "p.bmp", "--score-threshold", 1, "-o", tmp_path)
    Image.open(tmp_path / "p.annotated.png").verify()
    np.testing.assert_array_equal(Image.open(tmp_path / "p.annotated.png"), noise)
