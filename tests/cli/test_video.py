"""`run` on video files, pipes and streams."""

import os
import signal
import socket
import subprocess
import threading
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import edgewise as ew
import numpy as np
import pytest
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, PROGRAM, codes, edgewise, execute, refusal
from native import call
from stand_ins import assert_same_results
from videos import ffmpeg, lines_in, probed, run_lines, scene_video

SCENE = DEMO / "scene.jpg"


@pytest.fixture(scope="module")
def model(demo):
    return demo / "model.ewm"


@pytest.fixture(scope="module")
def stream_bytes(tmp_path_factory):
    """Four seconds, of which a decoder gives each frame at once."""
    path = tmp_path_factory.mktemp("stream") / "a.ts"
    return scene_video(path, 100, "-tune", "zerolatency", "-g", 10).read_bytes()


def piped(data, *arguments):
    return subprocess.run([PROGRAM, "run", *map(str, arguments)], input=data, capture_output=True)


@contextmanager
def served(send):
    """The address at which `send` gets one connection."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)

        def serve():
            with suppress(OSError), server.accept()[0] as connection:
                send(connection)

        (thread := threading.Thread(target=serve)).start()
        yield f"127.0.0.1:{server.getsockname()[1]}"
        thread.join()


@pytest.mark.parametrize("ending", ["mp4", "MOV", "mkv", "avi", "ts", "h264", "webm", "y4m"])
def test_each_frame_gets_what_opencvs_picture_of_it_does(tmp_path, ending):
    # In float, lest a rounding turn the two decoders' small differences into another box.
    edgewise("compile", DEMO / "shapes.onnx", *DEMO_RECIPE, "-o", model := tmp_path / "a.ewm")
    flags = ("-q:v", 2, "-color_range", "tv")  # OpenCV ignores a stated range.
    video = scene_video(tmp_path / f"a.{ending.lower()}", 6, *flags, filters="scroll=h=0.004")
    video = video.rename(tmp_path / f"-i 100%d it's: a.{ending}")
    lines, messages = run_lines(model, video)
    assert [(one["frame"], one["time"]) for one in lines] == [(i, i / 25) for i in range(6)]
    assert "6 frames at" in messages
    capture, loaded = cv2.VideoCapture(str(video.rename(tmp_path / f"b.{ending}"))), ew.Model(model)
    for line in lines:
        expected = loaded.predict(ew.Picture(capture.read()[1], "bgr"))
        assert_same_results(line, {"detections": expected}, score=0.1, iou=0.9)


@pytest.mark.parametrize(
    ("filters", "pixels", "flags"),
    [
        ("scale=out_color_matrix=bt601", "yuv420p", "-colorspace smpte170m"),
        ("scale=out_color_matrix=bt709", "yuv420p", "-colorspace bt709"),
        ("scale=out_color_matrix=bt2020", "yuv420p10le", "-colorspace bt2020nc"),
        (
            "scale=out_color_matrix=bt709:out_range=pc",
            "yuv444p",
            "-colorspace bt709 -color_range pc",
        ),
        ("null", "yuvj422p", "-c:v mjpeg -q:v 1"),
        ("null", "rgb24", "-c:v png"),
        ("format=rgb24,crop=639:479:0:0", "yuv420p", "-c:v ffv1"),
        ("crop=639:479:0:0", "yuyv422", "-c:v rawvideo"),
    ],
)
def test_colours_are_read_as_the_file_states_and_written_so(
    model, tmp_path, filters, pixels, flags
):
    video = scene_video(
        tmp_path / "a.mkv", 1, "-qp", 1, *flags.split(), filters=filters, pixels=pixels
    )
    edgewise("run", model, video, "--score-threshold", 1, "-o", tmp_path)
    for path, most in ((video, 2.5), (tmp_path / "a.annotated.mp4", 3)):
        (frame,) = ew.Model(model).stream(path, pixels=True)
        expected = cv2.imread(SCENE)[:479, :639, ::-1]
        error = cv2.blur(np.float32(frame["pixels"][:479, :639]) - expected, (9, 9))
        assert np.percentile(np.abs(error), 90) < most


def test_times_are_the_files_own_and_a_phones_turn_is_undone(model, tmp_path):
    uneven = ("-vsync", "vfr")
    video = scene_video(tmp_path / "a.mp4", 4, *uneven, filters="transpose=1,setpts=N*N/25/TB")
    turned = ("-i", video, "-metadata:s:v", "rotate=90")
    if "-display_rotation" in call("ffmpeg", "-h", "long"):  # It has replaced that key.
        turned = ("-display_rotation", 90, "-i", video)
    ffmpeg(*turned, "-c", "copy", tmp_path / "b.mp4")
    lines, _ = run_lines(model, tmp_path / "b.mp4")
    assert [line["time"] for line in lines] == [0, 0.04, 0.16, 0.36]
    assert_same_results(lines[0], edgewise("run", model, SCENE)["results"][0], score=0.1, iou=0.9)


def test_the_annotated_video_has_every_frame_with_its_boxes(model, tmp_path):
    video = scene_video(tmp_path / "a.mp4", 30, "-r", 30)
    answer = edgewise("run", model, video, "--track", "-o", tmp_path / "out")
    assert (answer["frames"], answer["dropped"], len(answer["results"])) == (30, 0, 30)
    path = tmp_path / "out/a.annotated.mp4"
    assert answer["files"] == [str(path)]
    assert probed(path) == probed(video)
    before, after = (np.int16(cv2.VideoCapture(str(one)).read()[1]) for one in (video, path))
    changed = np.abs(after - before).max(2) > 40
    for found in answer["results"][0]["detections"]:
        left, _, right, bottom = np.int32(np.round(found["box"]))
        assert changed[bottom, left:right].mean() > 0.5
    assert changed.mean() < 0.15


def test_a_pipe_drops_nothing(model, stream_bytes):
    process = piped(stream_bytes, model, "-", "--jsonl")
    assert [line["frame"] for line in lines_in(process.stdout)] == list(range(100))
    raw = cv2.cvtColor(cv2.imread(SCENE), cv2.COLOR_BGR2YUV_I420).tobytes()
    process = piped(
        3 * raw, model, "-", "--jsonl", "--input-type", "i420", "--frame-size", "640x480"
    )
    assert [len(line["detections"]) for line in lines_in(process.stdout)] == [7, 7, 7]


def test_results_come_while_the_source_goes_on_and_ctrl_c_leaves_a_playable_file(
    model, stream_bytes, tmp_path
):
    command = [PROGRAM, "run", model, "-", "--jsonl", "-o", tmp_path]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, start_new_session=True, bufsize=0, **pipes) as process:
        feeder = threading.Thread(target=process.stdin.writelines, args=[[stream_bytes] * 2])
        feeder.start()
        lines = [process.stdout.readline() for _ in range(150)]
        feeder.join()
        os.killpg(process.pid, signal.SIGINT)
        lines += process.stdout.readlines()
        assert process.wait() == -signal.SIGINT
    assert int(probed(tmp_path / "stdin.annotated.mp4")["nb_read_frames"]) == len(
        lines_in(b"".join(lines))
    )
    assert [path.name for path in tmp_path.iterdir()] == ["stdin.annotated.mp4"]


def test_a_live_source_drops_late_frames_and_counts_them(model, stream_bytes):
    with served(lambda connection: connection.sendall(stream_bytes)) as address:
        entries = []
        for entry in ew.Model(model).stream(f"tcp://{address}"):
            entries.append(entry)
            time.sleep(0.3 if len(entries) < 3 else 0)
    frames = [entry["frame"] for entry in entries]
    assert (frames, frames[-1]) == (sorted(set(frames)), 99)
    assert len(frames) + entries[-1]["dropped"] == 100
    assert entries[-1]["dropped"] > 0


def test_a_stream_that_breaks_keeps_its_results_and_its_password(model, stream_bytes, tmp_path):
    def send(connection):
        connection.recv(4096)
        connection.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        connection.sendall(b"%x\r\n" % len(stream_bytes) + stream_bytes[: len(stream_bytes) // 2])

    with served(send) as address:
        url = f"http://admin:s3cret@{address}/cam?token=s3cret"
        lines, messages = run_lines(model, url, "-o", tmp_path, status=2)
    assert 20 < lines[-1]["frame"] < 70
    assert f"error[video-broken]: `http://{address}/cam` breaks off" in messages
    assert "s3cret" not in messages + str(lines)
    assert int(probed(tmp_path / "stream.annotated.mp4")["nb_read_frames"]) >= len(lines)


def test_a_stream_that_falls_silent_is_given_up(model, stream_bytes):
    with served(lambda peer: (peer.sendall(2 * stream_bytes), peer.recv(1))) as address:
        lines, messages = run_lines(model, f"tcp://{address}", status=2)
    assert lines
    assert "no frame for 10 seconds" in messages


def test_a_camera_that_does_not_answer_is_named_without_its_password(model, tmp_path):
    with served(lambda connection: None) as address:
        process = execute("run", model, f"rtsp://admin:s3cret@{address}/main")
    assert (process.returncode, "video-unreadable" in process.stderr) == (2, True)
    assert "cret" not in process.stdout + process.stderr
    with served(lambda connection: None) as address:
        command = ("run", model, f"rtsp://admin:s3cret@{address}/main")
        assert execute("bug-report", "-o", tmp_path / "b.zip", "--", *command).returncode == 0
    with zipfile.ZipFile(tmp_path / "b.zip") as report:
        assert not any(b"cret" in report.read(name) for name in report.namelist())


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_a_file_that_is_cut_off_is_an_error_after_its_results(model, tmp_path, ending):
    video = scene_video(tmp_path / f"a.{ending}", 60, "-movflags", "faststart", "-g", 1)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3 - 999])
    lines, messages = run_lines(model, video, status=2)
    assert (30 < len(lines) < 50, "video-broken" in messages) == (True, True)


def test_damage_in_the_middle_is_a_warning(model, stream_bytes, tmp_path):
    third = len(stream_bytes) // 3
    (tmp_path / "a.ts").write_bytes(stream_bytes[:third] + stream_bytes[third + 188 * 40 :])
    assert codes(edgewise("run", model, tmp_path / "a.ts")) == ["video-damaged"]


def test_what_is_no_video_is_refused(model, tmp_path):
    real = scene_video(tmp_path / "real.ts", 2)
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", tmp_path / "sound.mp4")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.ts\n")
    for name in ("sound.mp4", "empty.mp4", "list.mp4"):
        assert (
            refusal("run", model, tmp_path / name, "-o", tmp_path / "out")["code"]
            == "video-unreadable"
        )
    assert not (tmp_path / "out").exists()
    assert refusal("run", model, tmp_path / "gone.mp4")["code"] == "file-missing"
    assert refusal("run", model, real, SCENE)["code"] == "usage"
    assert refusal("run", model, real, PATH=str(tmp_path))["code"] == "ffmpeg-missing"
    assert refusal("run", model, real, "--limit", "pixels=1000")["code"] == "limit-exceeded"


def test_a_model_must_take_one_image_and_find_objects_to_track(tmp_path):
    g = Graph()
    video = scene_video(tmp_path / "a.mp4", 2)
    model = g.save(tmp_path, g.Flatten(g.GlobalAveragePool(g.conv(g.input(1, 3, 8, 8), 3, 4))))
    assert refusal("run", model, video)["code"] == "recipe-unknown"
    assert refusal("run", model, video, *DEMO_RECIPE, "--track")["code"] == "usage"
    lines, _ = run_lines(model, video, *DEMO_RECIPE, "--classes", "3,1")
    assert [{one["class"] for one in line["classes"]} for line in lines] == [{1, 3}] * 2


def test_classes_go_by_name_or_number(model):
    everything = edgewise("run", model, SCENE)["results"][0]["detections"]
    expected = [one for one in everything if one["label"] != "square"]
    for flags in (["--classes", "Circle, 2"], ["--classes", "0", "--classes", "triangle"]):
        ((line,), _) = run_lines(model, SCENE, *flags)
        assert (line["detections"], line["frame"], line["time"]) == (expected, 0, None)
    assert ew.Model(model).predict(SCENE, classes=[0, "triangle"]) == expected
    assert ew.Model(model).predict(SCENE, classes=2, max_detections=1)[0]["label"] == "triangle"
    assert "circle, square" in refusal("run", model, SCENE, "--classes", "circel")["help"]


def test_a_generator_that_is_left_ends_its_reader(model, tmp_path):
    def children():
        return "".join(path.read_text() for path in Path("/proc/self/task").glob("*/children"))

    before = children()
    frames = ew.Model(model).stream(scene_video(tmp_path / "a.mp4", 60), track=True)
    assert [one["track"] for one in next(frames)["detections"]] == [1, 2, 3, 4, 5, 6, 7]
    assert children() != before
    frames.close()
    assert children() == before
