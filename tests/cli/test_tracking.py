"""ByteTrack, on its own and in `run`."""

import importlib

import edgewise as ew
import numpy as np
import pytest
from harness import DEMO, ROOT, edgewise
from videos import ffmpeg, run_lines, scene_video


# What `./dev bench-video` prints for Ultralytics 8.4.190.
@pytest.mark.parametrize(
    ("sequence", "theirs"), [("TUD-Campus", (54.0, 67.2)), ("TUD-Stadtmitte", (70.0, 71.0))]
)
def test_it_scores_as_ultralytics_tracker_does(corpus, monkeypatch, sequence, theirs):
    monkeypatch.syspath_prepend(ROOT / "bench")
    tracking = importlib.import_module("tracking")
    assert tracking.scores(corpus, sequence, tracking.our_tracker()) == pytest.approx(
        theirs, abs=0.06
    )


def tracks(frames):
    tracker = ew.Tracker()
    return [
        [
            one["track"]
            for one in tracker.update([{"box": [x, 0, x + 40, 80], "score": s} for x, s in own])
        ]
        for own in frames
    ]


def test_a_low_score_keeps_a_track_but_starts_none():
    assert tracks([[(0, 0.9), (200, 0.2)], [(2, 0.15), (200, 0.2)], [(4, 0.05)]]) == [[1], [1], []]


def test_a_later_track_counts_from_its_second_frame():
    assert tracks([[], [(0, 0.9), (200, 0.9)], [(0, 0.9)]]) == [[], [], [1]]


@pytest.mark.parametrize(("gap", "last"), [(30, 1), (31, 2)])
def test_a_lost_track_is_kept_for_thirty_frames(gap, last):
    assert tracks([[(0, 0.9)], *[[]] * gap, [(0, 0.9)], [(0, 0.9)]])[-1] == [last]


def test_objects_that_cross_keep_their_tracks():
    assert tracks([[(10 * t, 0.9), (305 - 10 * t, 0.9)] for t in range(30)]) == [[1, 2]] * 30


def test_boxes_without_an_area_are_left_out():
    boxes = [[0, 0, 0, 0], [5, 5, 1, 1], [0, 0, np.nan, 9], [0, 0, np.inf, 9], [0, 0, 9, 9]]
    (found,) = ew.Tracker().update([{"box": box, "score": 0.9} for box in boxes])
    assert (found["box"], found["track"]) == (boxes[-1], 1)


def test_a_video_and_its_frames_as_images_get_the_same_tracks(demo, tmp_path):
    video = scene_video(tmp_path / "a.mkv", 8, "-c:v", "png", pixels="rgb24")
    (tmp_path / "frames").mkdir()
    ffmpeg("-i", video, tmp_path / "frames/%02d.png")
    found, expected = (
        [line["detections"] for line in run_lines(demo / "model.ewm", source, "--track")[0]]
        for source in (video, tmp_path / "frames")
    )
    assert found == expected
    assert all(sorted(one["track"] for one in own) == [1, 2, 3, 4, 5, 6, 7] for own in found)
    plain = edgewise("run", demo / "model.ewm", DEMO / "scene.jpg")["results"][0]["detections"]
    assert [one["label"] for one in found[0]] == [one["label"] for one in plain]
