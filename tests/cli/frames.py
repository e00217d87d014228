"""Cameras' frames and letterboxed inputs, made with OpenCV."""

import cv2
import numpy as np


def nv12(bgr, full_range=False):
    height, width = bgr.shape[:2]
    yuv = yuv444(bgr, full_range)
    chroma = cv2.resize(yuv[..., 1:], (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    return np.concatenate([yuv[..., 0], chroma.reshape(height // 2, width)])


def yuv444(bgr, full_range):
    full = cv2.cvtColor(bgr.astype(np.float32) / 255, cv2.COLOR_BGR2YCrCb)[..., [0, 2, 1]]
    full[..., 1:] -= 0.5
    yuv = full * 255 + [0, 128, 128] if full_range else full * [219, 224, 224] + [16, 128, 128]
    return np.clip(np.rint(yuv), 0, 255).astype(np.uint8)


def yuy2(bgr):
    yuv = yuv444(bgr, False)
    return np.dstack([yuv[..., 0], yuv[:, ::2, 1:].reshape(yuv.shape[:2])])


def even(picture):
    return picture[: len(picture) // 2 * 2, : picture.shape[1] // 2 * 2]


def letterboxed(picture, side):
    """The square, the zoom, and the padding to the left and above."""
    zoom = side / max(picture.shape[:2])
    height, width = (round(length * zoom) for length in picture.shape[:2])
    top, left = (side - height) // 2, (side - width) // 2
    square = np.full((side, side, 3), 114, np.uint8)
    square[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
    return square, zoom, np.array([left, top])


def unit_input(bgr, side):
    """What a YOLO takes."""
    return cv2.dnn.blobFromImage(letterboxed(bgr, side)[0], 1 / 255, swapRB=True)
