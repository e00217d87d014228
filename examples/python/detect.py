"""Converts the demo's detector, with images from a generator, and runs it.

Usage: detect.py DEMO_FOLDER
"""

import sys
from pathlib import Path

import edgewise

demo = Path(sys.argv[1])
images = (edgewise.Picture.read(path) for path in sorted(demo.glob("calibration/*.jpg")))
converted = edgewise.convert(
    demo / "shapes.onnx",
    "out",
    calib=images,
    class_names=demo / "classes.txt",
    color="rgb",
    std=255,
    resize="letterbox",
)
print(f"{converted['snr_db']:.1f} dB against float")

model = edgewise.Model("out/model.ewm")
for found in model.predict(demo / "scene.jpg"):
    print(found["label"], round(found["score"], 2), [round(edge) for edge in found["box"]])
