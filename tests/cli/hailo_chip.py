"""What a Hailo chip and HailoRT would do with a bundle, read from its .alls and NMS files alone."""

import json
import re
from pathlib import Path

import cv2
import numpy as np
import onnx
from harness import oracle

NAME = r"[\w/.+-]+"
PLAIN = rf'(?:{NAME}|"[^"]*"|\{{[^}}]*\}})'
VALUE = rf"(?:{PLAIN}|\[(?:{PLAIN}(?:, {PLAIN})*)?\])"
ARGUMENT = rf"(?:\w+=)?{VALUE}"
TARGETS = rf"(?:{NAME}(?:, {NAME})*|\{{\}}) = "
STATEMENT = re.compile(rf"(?:{TARGETS})?([\w.]+)\(((?:{ARGUMENT}(?:, {ARGUMENT})*)?)\)")


def commands(text):
    """(command, arguments) for each line, which must be in the zoo's grammar."""
    found = []
    for line in text.splitlines():
        if line and not line.startswith("#"):
            match = STATEMENT.fullmatch(line)
            assert match, line
            found.append((match[1], re.findall(ARGUMENT, match[2])))
    return found


def script(bundle, stem="npu_0"):
    return commands((bundle / f"{stem}.alls").read_text())


def arguments_of(statements, wanted):
    return [arguments for command, arguments in statements if command == wanted]


def wide_layers(statements):
    """Those that a list in `quantization_param` makes 16-bit."""
    return [
        layer
        for layers, *options in arguments_of(statements, "quantization_param")
        if "precision_mode=a16_w16" in options and layers.startswith("[")
        for layer in layers[1:-1].split(", ")
    ]


def manifest(bundle):
    return json.loads((bundle / "manifest.json").read_text())


def npu_segments(bundle):
    return [segment for segment in manifest(bundle)["segments"] if segment["device"] == "npu"]


def device_io(bundle):
    (segment,) = npu_segments(bundle)
    return segment["device_io"]


def nms_config(bundle):
    return json.loads((bundle / device_io(bundle)["nms"]["config"]).read_text())


def sigmoid(x):
    return 1 / (1 + np.exp(-np.clip(x, -80, 80)))


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def unpacked(x, packing):
    if packing == "yuy2":
        chroma = x[..., 1].reshape(len(x), -1, 2).repeat(2, 1)
        return np.dstack([x[..., 0], chroma])
    height, width = 2 * x.shape[0], x.shape[1]
    luma, chroma = np.split(x.ravel(), [height * width])
    if packing == "i420":
        chroma = chroma.reshape(2, -1).T
    chroma = chroma.reshape(height // 2, width // 2, 2).repeat(2, 0).repeat(2, 1)
    return np.dstack([luma.reshape(height, width), chroma])


def converted(x, kind):
    source = kind.split("_")[0]
    if kind == "bgr_to_rgb":
        return x[..., ::-1]
    if kind == "tf_rgbx_to_hailo_rgb":
        return x[..., :3]
    x = x if source == "yuv" else unpacked(x, source)
    if kind.endswith("_yuv"):
        return x
    bt601 = [[1.1644, 0, 1.5960], [1.1644, -0.3918, -0.8130], [1.1644, 2.0172, 0]]
    return (x - [16, 128, 128]) @ np.transpose(bt601)


def prepared(statements, x, number, size):
    """The HWC tensor that the network gets for the HWC picture `x` on its input `number`."""
    x = x.astype(np.float64)
    for command, arguments in reversed(statements):
        named = [a for a in arguments if a.startswith("input_layer")]
        others = [a for a in arguments if a not in named]
        if named not in ([], [f"input_layer{number}"]):
            continue
        if command == "normalization":
            x = (x - json.loads(others[0])) / json.loads(others[1])
        elif command == "input_conversion":
            x = converted(x, others[0])
        elif command == "resize":
            assert others[0] == f"resize_shapes={list(x.shape[:2])}"
            x = cv2.resize(x, size[::-1]).reshape(*size, -1)
    return x.astype(np.float32)


def run_segment(bundle, segment, feeds):
    """The NHWC outputs of the compiled segment, by layer, for what its inputs are fed."""
    path = bundle / segment["file"]
    statements, inputs = script(bundle, path.stem), {}
    for number, port in enumerate(onnx.load(path).graph.input, 1):
        shape = [axis.dim_value for axis in port.type.tensor_type.shape.dim]
        x = feeds[port.name]
        if len(shape) == 4:
            first = shape[3] not in (1, 3)
            x = prepared(statements, x[0], number, tuple(shape[2:] if first else shape[1:3]))[None]
            x = x.transpose(0, 3, 1, 2) if first else x
        inputs[port.name] = np.ascontiguousarray(x)
    layers = {
        f"output_layer{number}": y.transpose(0, 2, 3, 1) if y.ndim == 4 else y
        for number, y in enumerate(oracle(path, inputs), 1)
    }
    for layer, activation in arguments_of(statements, "change_output_activation"):
        layers[layer] = {"sigmoid": sigmoid, "tanh": np.tanh}[activation](layers[layer])
    for layer, kind, axis, _ in arguments_of(statements, "logits_layer"):
        assert (kind, axis) == ("softmax", "-1")
        layers[layer] = softmax(layers[layer])
    return layers


def decoded_level(arch, config, decoder, layers):
    """Corners in 0..1 and scores, by HailoRT's formulas."""
    anchors = np.transpose([decoder.get("w", [1]), decoder.get("h", [1])])
    pixels = np.array(config["image_dims"][::-1])

    def read(key):
        x = layers[decoder[key]][0]
        return x.reshape(*x.shape[:2], len(anchors), -1)

    if "encoded_layer" in decoder:
        box, objectness, scores = np.split(read("encoded_layer"), [4, 5], -1)
        scores = scores * objectness
    elif "combined_layer" in decoder:
        scores, box = np.split(read("combined_layer"), [config["classes"]], -1)
        scores = sigmoid(scores)
    else:
        box, scores = read("reg_layer"), read("cls_layer")
        scores = scores * read("objectness_layer") if arch == "yolox" else scores
    assert scores.shape[-1] == config["classes"]
    assert 0 <= scores.min() <= scores.max() <= 1
    counts = np.array(box.shape[1::-1])
    cell = np.stack(np.meshgrid(*map(np.arange, counts)), -1)[:, :, None]

    if arch in ("yolov6", "yolov8"):
        if arch == "yolov8":
            bins = config["regression_length"]
            box = softmax(box.reshape(*box.shape[:3], 4, bins)) @ np.arange(bins)
        sides = [cell + 0.5 - box[..., :2], cell + 0.5 + box[..., 2:]]
        corners = np.concatenate([side * decoder["stride"] / pixels for side in sides], -1)
        return corners.reshape(-1, 4), scores.reshape(-1, config["classes"])
    if arch == "yolov5":
        centre = (2 * box[..., :2] - 0.5 + cell) / counts
        size = (2 * box[..., 2:]) ** 2 * anchors / pixels
    elif arch == "yolox":
        centre, size = (box[..., :2] + cell) / counts, np.exp(box[..., 2:]) / counts
    else:
        centre = box[..., [1, 0]] / config["centers_scale_factor"] * anchors + (cell + 0.5) / counts
        size = np.exp(box[..., [3, 2]] / config["bbox_dimensions_scale_factor"]) * anchors
    corners = np.concatenate([centre - size / 2, centre + size / 2], -1)
    return corners.reshape(-1, 4), scores.reshape(-1, config["classes"])


def candidates(bundle, segment, layers):
    """Corners in pixels and scores of every box that `nms_postprocess` looks at, and its config."""
    stem = Path(segment["file"]).stem
    ((file, arch, *_),) = arguments_of(script(bundle, stem), "nms_postprocess")
    config = json.loads((bundle / json.loads(file)).read_text())
    arch = arch.removeprefix("meta_arch=")
    levels = [decoded_level(arch, config, decoder, layers) for decoder in config["bbox_decoders"]]
    corners, scores = map(np.concatenate, zip(*levels, strict=True))
    if config.get("background_removal"):
        scores = np.delete(scores, config["background_removal_index"], 1)
    return corners * (config["image_dims"][::-1] * 2), scores, config


def boxes(corners, scores, config):
    """Rows of corners, score and class. One box may count for several classes."""
    rows = []
    rectangles = np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1).tolist()
    for label in np.flatnonzero(scores.max(0) >= config["nms_scores_th"]):
        own = scores[:, label]
        kept = cv2.dnn.NMSBoxes(
            rectangles, own.tolist(), config["nms_scores_th"], config["nms_iou_th"]
        )
        rows += [[*corners[i], own[i], label] for i in kept[: config["max_proposals_per_class"]]]
    return np.array(rows).reshape(-1, 6)
