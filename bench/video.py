"""Video and tracking beside Ultralytics. docs/measurements.md gives the method."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import nncf
import numpy as np
import onnx
import openvino
import stand_ins
import torch
import tracking
import yaml
from ultralytics import YOLO
from ultralytics.engine.results import Boxes
from ultralytics.trackers import BYTETracker
from ultralytics.utils import YAML, IterableSimpleNamespace
from ultralytics.utils.checks import check_yaml

ROOT = Path(__file__).resolve().parents[1]
FRAMES = 300


def answer_of(program: Path, *words: Any, **variables: str) -> Any:
    command = [str(word) for word in (program, *words, "--json")]
    return json.loads(
        subprocess.run(command, capture_output=True, check=True, env=os.environ | variables).stdout
    )


def make_video(corpus: Path, path: Path) -> None:
    """Ten photographs for a second each, panning, at a camera's 8 Mbit/s."""
    photos = sorted((corpus / "coco/eval").iterdir())[:10]
    raw = (
        "-f",
        "rawvideo",
        "-pixel_format",
        "bgr24",
        "-video_size",
        "1920x1080",
        "-framerate",
        "30",
    )
    coded = ("-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "veryfast", "-b:v", "8M")
    with subprocess.Popen(
        ["ffmpeg", "-v", "error", *raw, "-i", "-", *coded, path], stdin=subprocess.PIPE
    ) as coder:
        assert coder.stdin is not None
        for photo in photos:
            wide = cv2.resize(np.asarray(cv2.imread(str(photo))), (2040, 1080))
            for left in range(0, 120, 120 * len(photos) // FRAMES):
                coder.stdin.write(wide[:, left : left + 1920].tobytes())


def peer_models(corpus: Path, folder: Path) -> dict[str, Path]:
    """As Ultralytics exports them, with the tail in float."""
    source = Path(shutil.copy(corpus / "onnx/yolov8n.onnx", folder))
    names = {one.key: yaml.safe_load(one.value) for one in onnx.load(source).metadata_props}[
        "names"
    ]
    model = openvino.convert_model(source)
    photos = [np.asarray(cv2.imread(str(path))) for path in (corpus / "coco/calibration").iterdir()]
    samples = [cv2.dnn.blobFromImage(photo, 1 / 255, (640, 640), swapRB=True) for photo in photos]
    tail = nncf.IgnoredScope(
        patterns=[r".*model\.22/(Add|Sub|Mul|Div|Sigmoid|dfl).*"], validate=False
    )
    preset = nncf.QuantizationPreset.MIXED
    quantized = nncf.quantize(model, nncf.Dataset(samples), preset=preset, ignored_scope=tail)
    metadata = {"task": "detect", "stride": 32, "batch": 1, "imgsz": [640, 640], "names": names}
    paths = {"ONNX Runtime": source}
    for name, own in (("float", model), ("int8", quantized)):
        paths[f"OpenVINO {name}"] = path = folder / f"{name}_openvino_model"
        openvino.save_model(own, path / "model.xml", compress_to_fp16=False)
        (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return paths


def peer_rate(model: Path, video: Path) -> float:
    results = YOLO(model, task="detect").track(
        video, tracker="bytetrack.yaml", stream=True, verbose=False
    )
    times = [time.perf_counter() for _ in results]
    return (len(times) - 1) / (times[-1] - times[0])


def race(program: Path, corpus: Path, peers: dict[str, Path], folder: Path) -> None:
    make_video(corpus, video := folder / "street.mp4")
    answer_of(
        program,
        "convert",
        peers["ONNX Runtime"],
        "--calib",
        corpus / "coco/calibration",
        "-o",
        folder,
    )
    rates: dict[str, list[float]] = {name: [] for name in ["Edgewise", *peers]}
    for turn in range(3):
        rates["Edgewise"].append(
            answer_of(program, "run", folder / "model.ewm", video, "--track")["frames_per_second"]
        )
        for name in peers if turn == 0 else [max(peers, key=lambda name: rates[name][0])]:
            rates[name].append(peer_rate(peers[name], video))
    medians = {name: statistics.median(own) for name, own in rates.items()}
    print(
        "Frames a second with tracking:", {name: round(rate, 1) for name, rate in medians.items()}
    )
    print(
        f"  {medians['Edgewise'] / max(medians[name] for name in peers):.2f} times the fastest peer"
    )


def host_work(program: Path, corpus: Path, peer: Path, folder: Path) -> None:
    """On both sides a network runs between the two parts, and leaves the caches cold."""
    photo = stand_ins.crowded_image(corpus)
    planes = cv2.cvtColor(
        cv2.resize(np.asarray(cv2.imread(str(photo))), (1920, 1080)), cv2.COLOR_BGR2YUV_I420
    )
    frame = np.vstack([planes[:1080], planes[1080:].reshape(2, -1).T.reshape(540, 1920)])
    model, times = YOLO(peer, task="detect"), []
    for _ in range(40):
        cv2.setNumThreads(1)
        torch.set_num_threads(1)
        start = time.perf_counter()
        image = cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_NV12)
        converting = 1000 * (time.perf_counter() - start)
        speed = model.predict(image, verbose=False)[0].speed
        times.append(converting + speed["preprocess"] + speed["postprocess"])
    theirs = statistics.median(times)
    print(f"The host's work for a 1080p NV12 frame: Ultralytics {theirs:.2f} ms")
    (script := folder / "raw.alls").write_text("change_output_activation(sigmoid)\n")
    for target in ("hailo8", "rk3588", "rdk-x5"):
        flags = ("--model-script", script) if target == "hailo8" else ()
        bundle = stand_ins.built_for_images(
            corpus / "onnx/yolov8n.onnx", target, folder / target, [photo], *flags
        )
        # As after the compiler's Dequantize, which is the X5's default.
        board = stand_ins.board(folder, target, type="wide" if target == "rdk-x5" else "narrow")
        timed = answer_of(program, "bench", bundle, photo, "--runs", 40, **board)
        ours = timed["frame_latency_ms"]["median"] * (1 - 1 / (1 + timed["frame_overhead"]))
        print(f"  {target}: {ours:.2f} ms, {theirs / ours:.1f} times as fast")


def peer_tracker() -> Callable[[tracking.Rows], tracking.Rows]:
    tracker = BYTETracker(IterableSimpleNamespace(**YAML.load(check_yaml("bytetrack.yaml"))))

    def update(rows: tracking.Rows) -> tracking.Rows:
        found = tracker.update(Boxes(np.column_stack([rows, np.zeros(len(rows))]), (480, 640)))
        return np.array([row[:5] for row in found])

    return update


def memory(program: Path, folder: Path, frames: int) -> None:
    demo = ROOT / "demo"
    recipe = ("--color", "rgb", "--mean", 0, "--std", 255, "--resize", "letterbox")
    answer_of(
        program,
        "convert",
        demo / "shapes.onnx",
        *recipe,
        "--calib",
        demo / "calibration",
        "-o",
        folder / "demo",
    )
    moving = f"scale=160:120,format=yuv420p,loop=-1:1,scroll=h=0.01,trim=end_frame={frames}"
    source: list[str | Path] = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        demo / "scene.jpg",
        "-vf",
        moving,
        "-f",
        "yuv4mpegpipe",
        "-",
    ]
    command: list[str | Path] = [
        program,
        "run",
        folder / "demo/model.ewm",
        "-",
        "--track",
        "--jsonl",
    ]
    with (
        subprocess.Popen(source, stdout=subprocess.PIPE) as camera,
        subprocess.Popen(
            command, stdin=camera.stdout, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as run,
    ):
        assert run.stdout is not None
        for count, _ in enumerate(run.stdout, 1):
            if count in (frames // 100, frames // 10, frames - 500):
                words = Path(f"/proc/{run.pid}/status").read_text().split()
                print(f"After {count} frames: {words[words.index('VmRSS:') + 1]} KiB resident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True)
    parser.add_argument("--only", choices=["tracking", "host", "race", "memory"], nargs="+")
    options, corpus = parser.parse_args(), Path(os.environ["EDGEWISE_CORPUS"])
    parts = options.only or ["tracking", "host", "race", "memory"]
    for sequence in tracking.SEQUENCES if "tracking" in parts else []:
        for name, update in (
            ("Ultralytics", peer_tracker()),
            ("Edgewise's smooth_box", tracking.our_tracker()),
            ("Edgewise's box", tracking.our_tracker("box")),
        ):
            print(
                "{}, {}: MOTA {:.1f}, IDF1 {:.1f}".format(
                    sequence, name, *tracking.scores(corpus, sequence, update)
                )
            )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peers = peer_models(corpus, folder) if {"host", "race"} & set(parts) else {}
        if "race" in parts:
            race(options.edgewise, corpus, peers, folder)
        if "host" in parts:
            host_work(options.edgewise, corpus, peers["OpenVINO int8"], folder)
        if "memory" in parts:
            memory(options.edgewise, folder, 100_000)


if __name__ == "__main__":
    main()
