"""Videos to test with, made and read back by ffmpeg."""

import json

from harness import DEMO, execute
from native import call


def ffmpeg(*words):
    call("ffmpeg", "-v", "error", "-y", *words)


def scene_video(path, frames, *words, filters="null", pixels="yuv420p"):
    """The demo's scene at 25 frames a second, drifting to the left by a pixel in each."""
    source = ("-loop", 1, "-i", DEMO / "scene.jpg", "-frames:v", frames)
    drift = f"format=rgb24,scroll=h=1/640,{filters}"
    ffmpeg(*source, "-vf", drift, "-pix_fmt", pixels, "-preset", "ultrafast", *words, path)
    return path


def probed(path):
    entries = ("-count_frames", "-show_entries", "stream=width,height,nb_read_frames,r_frame_rate")
    return json.loads(call("ffprobe", "-v", "error", *entries, "-of", "json", path))["streams"][0]


def lines_in(text):
    return [json.loads(line) for line in text.splitlines()]


def run_lines(*arguments, status=0, **environment):
    """Each frame's entry, and what went to standard error."""
    process = execute("run", *arguments, "--jsonl", **environment)
    assert process.returncode == status, process.stderr
    return lines_in(process.stdout), process.stderr
