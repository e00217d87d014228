"""Renders lines of text and pages of them, as if photographed."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

PROSE = """the river bends north past the old mill where seven barges wait for morning light and
every ticket costs 45 cents while Mrs. Brown counts 1,280 letters from Lisbon, Oslo or Quito"""
WORDS = PROSE.split()
FONTS = ("DejaVuSans.ttf", "DejaVuSerif.ttf", "DejaVuSans-Bold.ttf")


def sentence(random, length):
    words = list(random.choice(WORDS, length))
    return " ".join(words)[:length].strip()


def photographed(image, random, degrees=0.0):
    pixels = np.asarray(image, np.float32)
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    pixels = cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
    light = np.linspace(random.uniform(0.7, 1), random.uniform(0.7, 1), width)[:, None]
    noise = random.normal(0, 3, pixels.shape)
    return (cv2.GaussianBlur(pixels, (0, 0), 0.6) * light + noise).clip(0, 255).astype(np.uint8)


def line(text, random):
    font = ImageFont.truetype(random.choice(FONTS), size := int(random.integers(18, 36)))
    image = Image.new("RGB", (int(font.getlength(text)) + size // 2, size * 3 // 2), "white")
    ImageDraw.Draw(image).text((size // 4, size // 6), text, "black", font)
    return photographed(image, random)


def write_lines(folder, count, longest, seed=0):
    """With `labels.txt` beside the folder, as PaddleOCR lists them."""
    random, labels = np.random.default_rng(seed), {}
    folder.mkdir(parents=True)
    for index in range(count):
        labels[f"{index}.png"] = text = sentence(random, int(random.integers(4, longest + 1)))
        cv2.imwrite(folder / f"{index}.png", line(text, random))
    listed = "".join(f"{folder.name}/{name}\t{text}\n" for name, text in labels.items())
    folder.with_suffix(".txt").write_text(listed)
    return labels


def write_page(path, lengths, seed=0, size=(1280, 960), degrees=1.0):
    """Gives the text of its lines."""
    random = np.random.default_rng(seed)
    font = ImageFont.truetype(random.choice(FONTS[:2]), size[0] // 60)
    image, texts = Image.new("RGB", size, "white"), [sentence(random, n) for n in lengths]
    for row, text in enumerate(texts):
        ImageDraw.Draw(image).text((size[0] // 20, (row + 1) * size[0] // 30), text, "black", font)
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, photographed(image, random, degrees))
    return texts
