"""Counts the objects that pass a camera, on whichever NPU the board has, or on its CPU.

Usage: camera.py BUNDLE /dev/video0
"""

import sys

import edgewise_rt

model = edgewise_rt.Model(sys.argv[1], track=True)
print("running on the", model.device)

seen = set()
for frame in model.stream(sys.argv[2]):
    for found in frame["detections"]:
        if found["track"] not in seen:
            seen.add(found["track"])
            print(f"{frame['time']:.2f} s: {found['label']} number {len(seen)}")
