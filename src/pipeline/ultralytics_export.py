"""Exports a checkpoint with the user's Ultralytics: ultralytics_export.py MODEL.pt [N H W]"""

import sys


def main(checkpoint: str, *shape: str) -> None:
    from ultralytics import YOLO

    sizes = {"batch": int(shape[0]), "imgsz": [int(shape[1]), int(shape[2])]} if shape else {}
    # Parsing simplifies the graph, so that needs no further package.
    YOLO(checkpoint).export(format="onnx", simplify=False, device="cpu", **sizes)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
