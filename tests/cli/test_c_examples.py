"""The C examples, built against the installed runtime."""

import json
import os
import subprocess

import cv2
import numpy as np
from frames import even, nv12
from harness import DEMO, DEMO_RECIPE
from native import call, printed_detections
from stand_ins import board, built_for_images
from videos import scene_video

SCENE = cv2.imread(DEMO / "scene.jpg")


def test_detect_finds_the_scenes_shapes_in_a_camera_frame(examples, demo, tmp_path):
    frame = even(SCENE)
    nv12(frame).tofile(tmp_path / "frame")
    command = [examples / "detect", demo / "model.ewm", tmp_path / "frame", *frame.shape[1::-1]]
    labels, rows = printed_detections(call(*command))
    truth = json.loads((DEMO / "scene.json").read_text())
    assert len(labels) == len(truth)
    for shape in truth:
        nearest = np.abs(np.array(rows)[:, 1:] - shape["box"]).max(1)
        assert (labels[nearest.argmin()], nearest.min() < 15) == (shape["label"], True)

    (tmp_path / "frame").write_bytes(b"short")
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert process.returncode == 2
    assert f"needs {frame.size // 2} bytes, and has 5" in process.stderr


def test_camera_follows_the_shapes_on_a_chip(examples, tmp_path):
    flags = (*DEMO_RECIPE, "--class-names", DEMO / "classes.txt")
    bundle = built_for_images(
        DEMO / "shapes.onnx", "rk3588", tmp_path / "b", [DEMO / "scene.jpg"], *flags
    )
    video, variables = scene_video(tmp_path / "a.mp4", 5), os.environ | board(tmp_path, "rk3588")
    labels, rows = printed_detections(call(examples / "camera", bundle, video, env=variables))
    truth = sorted(shape["label"] for shape in json.loads((DEMO / "scene.json").read_text()))
    assert sorted(labels) == sorted(5 * truth)
    assert {(row[0], row[1]) for row in rows} == {
        (frame / 25, track + 1) for frame in range(5) for track in range(len(truth))
    }
