"""Generated pictures of circles, squares and triangles, with their boxes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

CLASSES = ("circle", "square", "triangle")

Picture = NDArray[np.uint8]


@dataclass(frozen=True)
class Figure:
    kind: int
    box: tuple[float, float, float, float]


def background(rng: np.random.Generator, height: int, width: int) -> Picture:
    patches = rng.integers(20, 130, (4, 5, 3), dtype=np.uint8)
    return np.asarray(cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)


def outline(rng: np.random.Generator, kind: int, radius: float) -> NDArray[np.float64]:
    corners = (48, 4, 3)[kind]
    angles = rng.uniform(0, 2 * np.pi) + np.arange(corners) * 2 * np.pi / corners
    return np.asarray(radius * np.stack([np.cos(angles), np.sin(angles)], axis=1), np.float64)


def scene(rng: np.random.Generator, height: int, width: int) -> tuple[Picture, list[Figure]]:
    """An RGB picture with up to seven figures that do not touch."""
    picture = background(rng, height, width)
    figures: list[Figure] = []
    discs: list[tuple[NDArray[np.float64], float]] = []
    for _ in range(7):
        radius = rng.uniform(0.04, 0.14) * max(height, width)
        centre = np.array([rng.uniform(radius, side - radius) for side in (width, height)])
        if any(np.linalg.norm(centre - other) < radius + reach for other, reach in discs):
            continue
        kind = int(rng.integers(len(CLASSES)))
        points = centre + outline(rng, kind, radius)
        colour = rng.permutation([rng.uniform(190, 255), rng.uniform(90, 255), rng.uniform(0, 255)])
        cv2.fillPoly(
            picture, [np.rint(points * 16).astype(np.int32)], colour.tolist(), cv2.LINE_AA, 4
        )
        (left, top), (right, bottom) = points.min(axis=0) + 0.5, points.max(axis=0) + 0.5
        figures.append(Figure(kind, (float(left), float(top), float(right), float(bottom))))
        discs.append((centre, radius))
    grain = rng.normal(0, rng.uniform(0, 4), (height, width, 1))
    return np.clip(picture + grain, 0, 255).astype(np.uint8), figures
