"""What `doctor` finds with labels and no hints, beside the recipe that the corpus states."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from command import edgewise

YOLO = "--color rgb --mean 0 --std 255 --resize letterbox --pad-value 114"
CAFFE = "--color bgr --mean 104,117,123 --std 1 --resize center-crop:256"
STATED = {
    "onnx/yolov8n.onnx": YOLO,
    "onnx/yolo11n.onnx": YOLO,
    "onnx/yolov8n_seg.onnx": YOLO,
    "onnx/yolov5n_fp16.onnx": YOLO,
    "tflite/yolov5n_fp16.tflite": YOLO,
    "onnx/yolox_nano.onnx": "--color bgr --mean 0 --std 1 --resize letterbox-top-left "
    "--pad-value 114 --decoder yolox",
    "onnx/nanodet_m_320.onnx": "--color bgr --mean 103.53,116.28,123.675 --std 57.375,57.12,58.395 "
    "--resize letterbox --pad-value 0 --decoder nanodet",
    "onnx/fastestdet.onnx": "--color bgr --mean 0 --std 255 --resize stretch --decoder fastestdet",
    "onnx/squeezenet1_1.onnx": CAFFE,
    "onnx/squeezenet1_1_qdq.onnx": CAFFE,
    "tflite/mobilenet_v1_025_224.tflite": "--color rgb --mean 127.5 --std 127.5 "
    "--resize center-crop:256",
    "tflite/vww_96.tflite": "--color rgb --mean 0 --std 255 --resize stretch",
    "tflite/vww_96_int8.tflite": "--color rgb --mean 0 --std 255 --resize stretch",
}


def labelled_pictures(corpus: Path, name: str, folder: Path) -> list[str | Path]:
    pictures, labels = corpus / "coco/eval", corpus / "coco/instances_eval.json"
    if "squeezenet" in name or "mobilenet" in name:
        pictures, labels = corpus / "imagenet/eval", corpus / "imagenet/eval/labels.txt"
    if "vww" in name:
        truth = json.loads(labels.read_text())
        areas = {one["id"]: one["width"] * one["height"] for one in truth["images"]}
        people = {
            one["image_id"]
            for one in truth["annotations"]
            if one["category_id"] == 1 and one["area"] > 0.005 * areas[one["image_id"]]
        }
        labels = folder / "people.txt"
        lines = [f"{one['file_name']} {int(one['id'] in people)}\n" for one in truth["images"]]
        labels.write_text("".join(lines))
    return ["--images", pictures, "--labels", labels]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-doctor", description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", choices=STATED, default=STATED)
    options = parser.parse_args()
    if "EDGEWISE_CORPUS" not in os.environ:
        parser.error("set EDGEWISE_CORPUS")
    corpus = Path(os.environ["EDGEWISE_CORPUS"])
    print("| Model | Seconds | Found |")
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            arguments = [corpus / name, *labelled_pictures(corpus, name, Path(folder))]
            done = edgewise(options.edgewise, "doctor", *arguments)
            verdict = "the same"
            if done.answer["flags"] != STATED[name]:
                found, stated = (
                    edgewise(options.edgewise, "eval", *arguments, *flags.split()).answer
                    for flags in (done.answer["flags"], STATED[name])
                )
                metric = "map" if "map" in found else "top1"
                verdict = f"{done.answer['flags']}: {found[metric]:.1f}, not {stated[metric]:.1f}"
            causes = "".join(f"; {cause['cause']}" for cause in done.answer["causes"])
            print(f"| {name} | {done.seconds:.0f} | {verdict}{causes} |", flush=True)


if __name__ == "__main__":
    main()
