"""Models and samples of any size."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import onnx
from onnx import helper, numpy_helper

DEMO = Path(__file__).resolve().parents[1] / "demo"


def write_chain(path: Path, blocks: int, side: int, channels: int = 8) -> Path:
    """Residual blocks of four nodes each, whose values stay of one size."""
    random, weights = np.random.default_rng(0), []
    nodes = [helper.make_node("Conv", ["x", "w"], ["x0"])]
    for i in range(blocks):
        nodes += [
            helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"c{i}"], pads=[1] * 4),
            helper.make_node("Tanh", [f"c{i}"], [f"t{i}"]),
            helper.make_node("Add", [f"t{i}", f"x{i}"], [f"s{i}"]),
            helper.make_node("Tanh", [f"s{i}"], [f"x{i + 1}"]),
        ]
    shapes = {"w": (channels, 3, 1, 1)} | {
        f"w{i}": (channels, channels, 3, 3) for i in range(blocks)
    }
    for name, shape in shapes.items():
        values = random.normal(0, 0.5 / np.prod(shape[1:]) ** 0.5, shape).astype(np.float32)
        weights.append(numpy_helper.from_array(values, name))
    first = helper.make_tensor_value_info("x", 1, [1, 3, side, side])
    last = helper.make_tensor_value_info(f"x{blocks}", 1, None)
    onnx.save(helper.make_model(helper.make_graph(nodes, "chain", [first], [last], weights)), path)
    return path


def write_model(
    path: Path, nodes: list[onnx.NodeProto], shapes: dict[str, tuple[int, ...]], side: int
) -> Path:
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.normal(0, 0.1, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    first = helper.make_tensor_value_info("x0", 1, [1, 3, side, side])
    last = helper.make_tensor_value_info(nodes[-1].output[0], 1, None)
    onnx.save(helper.make_model(helper.make_graph(nodes, "model", [first], [last], weights)), path)
    return path


@dataclass(frozen=True)
class Inputs:
    """Each method writes one file or folder, of size `count`."""

    folder: Path

    def layers(self, count: int) -> Path:
        return write_chain(self.folder / "layers.onnx", count // 4, 32)

    def area(self, count: int) -> Path:
        return write_chain(self.folder / "area.onnx", 10, round(count**0.5))

    def segments(self, count: int) -> Path:
        """No NPU has a cumulative sum."""
        nodes = [helper.make_node("Constant", [], ["axis"], value_int=3)]
        for i in range(count):
            nodes += [
                helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"c{i}"], pads=[1] * 4),
                helper.make_node("Sin", [f"c{i}"], [f"s{i}"]),
                helper.make_node("CumSum", [f"s{i}", "axis"], [f"x{i + 1}"]),
            ]
        shapes: dict[str, tuple[int, ...]] = {
            f"w{i}": (8, 8 if i else 3, 3, 3) for i in range(count)
        }
        return write_model(self.folder / "segments.onnx", nodes, shapes, 32)

    def classes(self, count: int) -> Path:
        nodes = [
            helper.make_node("Conv", ["x0", "w"], ["c"]),
            helper.make_node("GlobalAveragePool", ["c"], ["p"]),
            helper.make_node("Flatten", ["p"], ["f"]),
            helper.make_node("MatMul", ["f", "v"], ["y"]),
        ]
        shapes = {"w": (16, 3, 3, 3), "v": (16, count)}
        return write_model(self.folder / "classes.onnx", nodes, shapes, 32)

    def pictures(self, count: int) -> Path:
        files, folder = sorted((DEMO / "calibration").iterdir()), self.folder / f"pictures{count}"
        folder.mkdir(exist_ok=True)
        for index in range(count):
            shutil.copy(files[index % len(files)], folder / f"{index}.jpg")
        return folder

    def pixels(self, count: int) -> Path:
        scene = np.asarray(cv2.imread(str(DEMO / "scene.jpg")))
        cv2.imwrite(str(self.folder / "large.jpg"), cv2.resize(scene, [round(count**0.5)] * 2))
        return self.folder / "large.jpg"

    def stack(self, count: int, ending: str = "npy") -> Path:
        pictures = [np.asarray(cv2.imread(str(p))) for p in sorted(DEMO.glob("calibration/*"))]
        stack = np.resize(
            cv2.dnn.blobFromImages(pictures, 1 / 255, (192, 192)), (count, 3, 192, 192)
        )
        path = self.folder / f"stack.{ending}"
        np.save(path, stack) if ending == "npy" else np.savez_compressed(path, stack)
        return path

    def frames(self, count: int) -> Path:
        frame = cv2.cvtColor(
            np.asarray(cv2.imread(str(DEMO / "scene.jpg"))), cv2.COLOR_BGR2YUV_I420
        )
        (self.folder / "frames.i420").write_bytes(frame.tobytes() * count)
        return self.folder / "frames.i420"

    def coco(self, pictures: int, each: int) -> Path:
        box = {"category_id": 1, "bbox": [10, 10, 50, 50], "segmentation": [[12.34] * 40]}
        labels = {
            "images": [{"id": i, "file_name": f"{i}.jpg"} for i in range(pictures)],
            "annotations": [
                box | {"id": i, "image_id": i % pictures} for i in range(pictures * each)
            ],
            "categories": [{"id": i + 1, "name": str(i)} for i in range(3)],
        }
        (self.folder / "coco.json").write_text(json.dumps(labels))
        return self.folder / "coco.json"
