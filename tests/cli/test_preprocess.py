"""`preprocess` on folders as people have them."""

import shutil

import cv2
import numpy as np
import pytest
from frames import letterboxed, unit_input
from harness import DEMO, codes, diagnostic, edgewise, refusal
from PIL import Image, ImageOps

SCENE = DEMO / "scene.jpg"


def test_a_stored_recipe_is_applied_and_previewed(demo, tmp_path):
    side = edgewise("inspect", demo / "model.ewm")["inputs"][0]["shape"][-1]
    edgewise("preprocess", demo / "model.ewm", SCENE, "-o", tmp_path / "out")
    expected = unit_input(cv2.imread(SCENE), side)
    np.testing.assert_allclose(np.load(tmp_path / "out/scene.npy"), expected, atol=1.01 / 255)
    preview = cv2.imread(tmp_path / "out.preview.png").astype(int)
    assert np.abs(preview - letterboxed(cv2.imread(SCENE), side)[0]).max() <= 1
    edgewise("preprocess", demo / "model.ewm", SCENE, "--format", "raw", "-o", tmp_path / "raw")
    saved = np.load(tmp_path / "out/scene.npy")
    assert (tmp_path / "raw/scene.bin").read_bytes() == saved.tobytes()


def test_a_chain_in_a_config(tmp_path):
    chain = tmp_path / "chain.yaml"
    chain.write_text(
        "read_mode: skimage\ntransformers:\n  - CenterCrop: {crop_size: 16}\n  - HWC2CHW\n"
        "  - RGB2BGRTransformer(data_format='CHW')\n  - Scale: 255\n"
    )
    edgewise("preprocess", SCENE, "--chain", chain, "-o", tmp_path / "out")
    bgr = cv2.imread(SCENE)
    top, left = np.array(bgr.shape[:2]) // 2 - 8
    crop = bgr[top : top + 16, left : left + 16]
    np.testing.assert_allclose(
        np.load(tmp_path / "out/scene.npy"), crop.transpose(2, 0, 1), atol=1e-3
    )
    assert np.array_equal(cv2.imread(tmp_path / "out.preview.png"), crop)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return {"exif": exif}


KINDS = {
    "grey.png": ("L", {}),
    "alpha.PNG": ("RGBA", {}),
    "palette.png": ("P", {}),
    "cmyk.jpg": ("CMYK", {}),
    "progressive.JPeG": ("RGB", {"progressive": True}),
    "turned.jpg": ("RGB", turned()),
    "plain.BMP": ("RGB", {}),
    "indexed.bmp": ("P", {}),
    "bits.bmp": ("1", {}),
    "four.bmp": ("RGBA", {}),
}


def test_pictures_as_people_have_them(tmp_path):
    folder, scene = tmp_path / "in", Image.open(SCENE).resize((61, 38))
    folder.mkdir()
    expected = {}
    for name, (mode, options) in KINDS.items():
        scene.convert(mode).save(folder / name, **options)
        expected[name] = ImageOps.exif_transpose(Image.open(folder / name)).convert("RGB")
    cv2.imwrite(folder / "deep.png", np.asarray(scene)[..., ::-1].astype(np.uint16) * 257)
    expected["deep.png"] = scene
    (folder / "notes.docx").write_text("stray")
    (folder / "cut.bmp").write_bytes((folder / "plain.BMP").read_bytes()[:200])

    flags = ("--transform", "Add(0)", "--read-mode", "pillow", "-o", tmp_path / "out")
    answer = edgewise("preprocess", folder, *flags)
    assert len(answer["samples"]) == len(expected)
    said = " ".join(d["message"] for d in answer["diagnostics"] if d["code"] == "files-skipped")
    assert "notes.docx" in said
    assert "cut.bmp" in said
    for name, picture in expected.items():
        found = np.load(tmp_path / f"out/{name.split('.')[0]}.npy")
        np.testing.assert_allclose(found, picture, atol=1, err_msg=name)


def test_pictures_with_one_stem_keep_a_file_each(demo, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(SCENE, tmp_path / "in/a.jpg")
    Image.open(SCENE).save(tmp_path / "in/a.png")
    answer = edgewise("preprocess", demo / "model.ewm", tmp_path / "in", "-o", tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 2
    assert "files-skipped" not in codes(answer)


def test_the_reading_is_said_and_inputs_are_never_replaced(tmp_path):
    answer = edgewise("preprocess", SCENE, "--transform", "Add(0)", "-o", tmp_path / "out")
    assert "BGR" in diagnostic(answer, "recipe-defaults")["message"]
    again = ("preprocess", tmp_path / "out", "--transform", "Add(1)", "-o", tmp_path / "out")
    assert refusal(*again)["code"] == "cannot-write"
    assert np.array_equal(np.load(tmp_path / "out/scene.npy"), cv2.imread(SCENE))


@pytest.mark.parametrize("flags", [(), ("--transform", "Add(0)", "--mean", "3")])
def test_a_model_and_a_chain_exclude_each_other(tmp_path, flags):
    assert refusal("preprocess", SCENE, *flags, "-o", tmp_path)["code"] == "usage"
