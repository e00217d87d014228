"""Boards without a board: the libraries in tests/stand_ins, and what they take as compiled."""

import json
from collections import Counter

import edgewise as ew
import numpy as np
import onnx
from bundles import manifest_of, run_chain
from harness import ROOT, edgewise

# For each target: the stand-in, its names, where a compiled file lies, and the settings it needs.
HAILO = ("hailort", ["libhailort.so"], "build/{}.hef", {})
BOARDS = {
    "hailo8": HAILO,
    "hailo10h": ("hailort", [*HAILO[1], "libedgewise_hailo10.so"], HAILO[2], {"version": "5.2"}),
    "rk3588": ("rknnrt", ["librknnrt.so"], "compiled/{}.rknn", {}),
    "rk3566": ("rknnrt", ["librknnrt.so"], "compiled/{}.rknn", {}),
    "rdk-x3": ("dnn", ["libdnn.so"], "compiled/{}.bin", {}),
    "rdk-x5": ("dnn", ["libdnn.so"], "compiled/{}.bin", {}),
    "rdk-s100": ("ucp", ["libdnn.so", "libhbucp.so"], "compiled/{}.hbm", {"version": "3.13.6"}),
}
FAMILIES = ["hailo8", "hailo10h", "rk3588", "rdk-x3", "rdk-x5", "rdk-s100"]
FORMAT_VERSIONS = {"hailo8": 17, "rk3588": 2}
TRAINED = {
    "yolov8n": [],
    "yolov8n_seg": [],
    "squeezenet1_1": [
        "--color",
        "bgr",
        "--mean",
        "104,117,123",
        "--std",
        "1",
        "--resize",
        "center-crop:256",
    ],
}


def board(folder, target, build="release", **settings):
    """The environment of a machine with that chip."""
    library, names, _, needed = BOARDS[target]
    (libraries := folder / f"{target}-{build}").mkdir(exist_ok=True)
    for name in names:
        if not (libraries / name).exists():
            (libraries / name).symlink_to(ROOT / f"build/{build}/lib/libstand_in_{library}.so")
    own = {f"STAND_IN_{name.upper()}": str(value) for name, value in (needed | settings).items()}
    return own | {"LD_LIBRARY_PATH": str(libraries)}


def port_line(port, node, values):
    picture = port["picture"] or {
        "format": "-",
        "range": None,
        "color": "",
        "mean": [0],
        "std": [1],
    }
    low, high = (0, 1) if port["activation"] else (min(values.min(), 0), max(values.max(), 0))
    statistics = [np.broadcast_to(picture[key], 3) for key in ("mean", "std")]
    words = [
        json.dumps(port["name"]),
        json.dumps(node),
        int(port["layout"] == "nhwc" and port.get("file_layout") != "nhwc"),
        low - (high - low) / 50,
        high + (high - low) / 50,
        port["activation"] or "-",
        picture["format"],
        int(picture["range"] == "full"),
        int(picture["color"] == "bgr"),
        *np.transpose(statistics).ravel(),
    ]
    return " ".join(map(str, words))


def build(bundle, samples, faulty=None, version=None):
    """In the place of the vendor's compiler. Each sample has the inputs, and gives ranges."""
    manifest = manifest_of(bundle)
    names = [port["name"] for port in manifest["inputs"]]
    runs = [run_chain(bundle, dict(zip(names, sample, strict=True))) for sample in samples]
    for segment in [one for one in manifest["segments"] if one["device"] == "npu"]:
        stem, device_io = segment["file"].removesuffix(".onnx"), segment["device_io"]
        nodes = {
            node.output[0]: node.name for node in onnx.load(bundle / segment["file"]).graph.node
        }
        head = [
            "stand-in",
            manifest["arch"],
            version or FORMAT_VERSIONS.get(manifest["target"], 1),
            int(stem == faulty),
            json.dumps(str(bundle / f"{stem}.ewm")),
            json.dumps(str(bundle / "decoder.ewm") if device_io["nms"] else ""),
        ]
        lines = [
            port_line(
                port, nodes.get(port["name"], ""), np.array([run[port["name"]] for run in runs])
            )
            for port in device_io["inputs"] + device_io["outputs"]
        ]
        path = bundle / BOARDS[manifest["target"]][2].format(stem)
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join([" ".join(map(str, head)), *lines, ""]))
        # As Hailo's script records them. The C interface also knows outputs by their nodes.
        streams = {name: f"net/input_layer{i}" for i, name in enumerate(segment["inputs"], 1)}
        if manifest["target"] == "hailo10h":
            streams |= {name: f"net/conv{i}" for i, name in enumerate(segment["outputs"])}
        path.with_name(f"{stem}_build.json").write_text(json.dumps({"streams": streams}))
    return bundle


def built_for_images(model, target, bundle, images, *flags, **options):
    edgewise("export", model, "--target", target, *flags, "-o", bundle)
    pictures = [*images, ew.Picture(np.load(bundle / "self_test/input_0.npy"), "rgb")]
    prepare = ew.Model(bundle, device="cpu").prepare
    return build(bundle, [[prepare(picture)] for picture in pictures], **options)


def crowded_image(corpus):
    """The one with the most large objects."""
    labels = json.loads((corpus / "coco/instances_eval.json").read_text())
    counts = Counter(one["image_id"] for one in labels["annotations"] if one["area"] > 10_000)
    names = {image["id"]: image["file_name"] for image in labels["images"]}
    return corpus / "coco/eval" / names[counts.most_common(1)[0][0]]


def tolerances(target):
    """NV12 loses colour, which the CPU's segment keeps."""
    return {"score": 0.1, "iou": 0.88} if target.startswith("rdk") else {"score": 0.04, "iou": 0.92}


def overlap(a, b):
    sides = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0)
    areas = [(box[2] - box[0]) * (box[3] - box[1]) for box in (a, b)]
    return sides.prod() / (sum(areas) - sides.prod())


def assert_same_results(found, expected, score, iou):
    """Up to the rounding of the chip's outputs, and what lies that near the threshold."""
    if "classes" in expected:
        assert found["classes"][0]["class"] == expected["classes"][0]["class"]
        assert abs(found["classes"][0]["score"] - expected["classes"][0]["score"]) < 2 * score
        return []
    pairs = []
    for some, others in ((found, expected), (expected, found)):
        for one in [one for one in some["detections"] if one["score"] > 0.25 + 2 * score]:
            rivals = [other for other in others["detections"] if other["class"] == one["class"]]
            twin = max(rivals, key=lambda other: overlap(one["box"], other["box"]))
            assert overlap(one["box"], twin["box"]) > iou
            assert abs(one["score"] - twin["score"]) < score
            pairs.append((one, twin))
    assert pairs
    return pairs
