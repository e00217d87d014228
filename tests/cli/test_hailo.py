"""Hailo's bundles. The compiler cannot be had, so the zoo's files stand in for it."""

import json

import cv2
import detectors
import hailo_chip as chip
import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import OpResolverType
from detectors import HEIGHT, PRIORS, WIDTH
from graphs import Graph
from harness import DEMO, assert_close, edgewise, oracle
from tflite_files import litert

UNIT = ("--color", "rgb", "--mean", "0", "--std", "255")
IMAGENET = ("--color", "bgr", "--mean", "103.53,116.28,123.675", "--std", "57.375,57.12,58.395")


def export(model, folder, *flags, target="hailo10h"):
    answer = edgewise("export", model, "--target", target, *flags, "-o", folder / "bundle")
    return folder / "bundle", answer


# Following device_io.


def on_the_board(bundle, pixels):
    """Runs what is not replaced. Gives the last NPU segment, its layers, and all tensors."""
    manifest = chip.manifest(bundle)
    (segment,) = chip.npu_segments(bundle)
    io = segment["device_io"]
    (tensor,) = io["inputs"]
    assert (tensor["dtype"], tensor["layout"]) == ("uint8", "nhwc")
    assert tensor["shape"] == [1, *pixels.shape]
    layers = chip.run_segment(bundle, segment, {tensor["name"]: pixels[None]})
    assert [list(y.shape) for y in layers.values()] == [y["shape"] for y in io["outputs"]]
    activated = chip.arguments_of(chip.script(bundle), "change_output_activation")
    assert [y["activation"] for y in io["outputs"]] == [dict(activated).get(y) for y in layers]
    tensors = {
        name: np.ascontiguousarray(y.transpose(0, 3, 1, 2) if y.ndim == 4 else y)
        for name, y in zip(segment["outputs"], layers.values(), strict=True)
    }
    for host in manifest["segments"]:
        if host["device"] == "host" and host["file"] not in io["replaces"]:
            assert not activated
            assert not io["nms"]
            results = oracle(
                bundle / host["file"], {name: tensors[name] for name in host["inputs"]}
            )
            tensors |= dict(zip(host["outputs"], results, strict=True))
    return segment, layers, tensors


def source_outputs(model, pixels, flags):
    """By ONNX Runtime, for a picture in the model's colours."""
    mean, std = (np.float32(flags[flags.index(f) + 1].split(",")) for f in ("--mean", "--std"))
    source = onnx.load(model)
    port = source.graph.input[0]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
    x = ((pixels - mean) / std).transpose(2, 0, 1)[None].astype(dtype)
    names = [value.name for value in source.graph.output]
    outputs = [y.astype(np.float64) for y in oracle(model, {port.name: x})]
    return dict(zip(names, outputs, strict=True))


def from_columns(outputs):
    rows = list(outputs.values())[-1][0].T
    return detectors.from_rows(np.insert(rows, 4, 1, axis=1))


def from_rows(outputs):
    return detectors.from_rows(next(iter(outputs.values()))[0])


def cells(side):
    """Column, row and stride of each candidate."""
    grids = [np.meshgrid(np.arange(side // s), np.arange(side // s), [s]) for s in (8, 16, 32)]
    return np.concatenate([np.stack(grid, -1).reshape(-1, 3) for grid in grids])


def from_yolox(outputs):
    rows, (cell, stride) = outputs["output"][0], np.split(cells(416), [2], 1)
    boxes = [(rows[:, :2] + cell) * stride, np.exp(rows[:, 2:4]) * stride]
    return detectors.from_rows(np.concatenate([*boxes, rows[:, 4:]], 1))


def from_nanodet(outputs):
    scores, bins = (
        np.concatenate([outputs[f"{kind}_pred_stride_{s}"][0] for s in (8, 16, 32)])
        for kind in ("cls", "dis")
    )
    distances = chip.softmax(bins.reshape(-1, 4, 8)) @ np.arange(8) * [-1, -1, 1, 1]
    return (np.tile(cells(320)[:, :2] + 0.5, 2) + distances) * cells(320)[:, 2:], scores


def assert_same_rows(found, expected, tolerance=1e-3):
    """In any order. Scores are within `tolerance`, and corners within a hundred times that."""
    assert len(found) == len(expected) > 0
    scale = [100 * tolerance] * 4 + [tolerance, 0.5]
    assert (np.abs(found[:, None] - expected[None]) / scale).max(-1).min(0).max() < 1


def assert_same_detections(bundle, pixels, corners, scores, tolerance=1e-3):
    segment, layers, _ = on_the_board(bundle, pixels)
    found = chip.candidates(bundle, segment, layers)
    config = found[-1]
    assert_same_rows(chip.boxes(*found), chip.boxes(corners, scores, config), tolerance)
    nms = segment["device_io"]["nms"]
    assert [nms[key] for key in ("score_threshold", "iou_threshold", "max_per_class")] == [
        config[key] for key in ("nms_scores_th", "nms_iou_th", "max_proposals_per_class")
    ]


def picture_for(bundle, corpus=None):
    height, width = chip.device_io(bundle)["inputs"][0]["shape"][1:3]
    if corpus is None:
        return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    photo = cv2.imread(str(sorted((corpus / "coco/eval").glob("*.jpg"))[0]))
    return cv2.resize(photo, (width, height))


RAW = ("--color", "bgr", "--mean", "0", "--std", "1")
SHAPE = ("--tensor-shapes", "images=[1,3,64,96]")
DECODED = {
    "cases/yolov8_detect/model.onnx": (UNIT, "yolov8", from_columns),
    "cases/yolov8_dynamic_axes/model.onnx": (UNIT + SHAPE, "yolov8", from_columns),
    "cases/yolo11_64_classes/model.onnx": (UNIT, "yolov8", from_columns),
    "cases/yolov9_dual_branch/model.onnx": (UNIT, "yolov8", from_columns),
    "cases/yolov5_anchors/model.onnx": (UNIT, "yolov5", from_rows),
    "cases/yolox_focus/model.onnx": (RAW, "yolox", from_rows),
    "onnx/yolov8n.onnx": (UNIT, "yolov8", from_columns),
    "onnx/yolo11n.onnx": (UNIT, "yolov8", from_columns),
    "onnx/yolov5n_fp16.onnx": (UNIT, "yolov5", from_rows),
    "onnx/yolox_nano.onnx": ((*RAW, "--decoder", "yolox"), "yolox", from_yolox),
    "onnx/nanodet_m_320.onnx": ((*IMAGENET, "--decoder", "nanodet"), "yolov8", from_nanodet),
}


@pytest.mark.parametrize("name", DECODED)
def test_hailort_finds_the_sources_detections(corpus, tmp_path, name):
    flags, arch, decode = DECODED[name]
    bundle, _ = export(corpus / name, tmp_path, *flags)
    assert chip.device_io(bundle)["nms"]["kind"] == arch
    pixels = picture_for(bundle, corpus if name.startswith("onnx") else None)
    expected = decode(source_outputs(corpus / name, pixels, flags))
    assert_same_detections(bundle, pixels, *expected, 1e-2 if "fp16" in name else 1e-3)


def test_hailort_takes_over_the_graphs_own_suppression(corpus, tmp_path):
    model = corpus / "cases/yolov8_nms_in_graph/model.onnx"
    bundle, _ = export(model, tmp_path, *UNIT)
    pixels = picture_for(bundle)
    (rows,) = source_outputs(model, pixels, UNIT).values()
    segment, layers, _ = on_the_board(bundle, pixels)
    corners, scores, config = chip.candidates(bundle, segment, layers)
    best_only = scores * (scores == scores.max(1, keepdims=True))
    assert_same_rows(chip.boxes(corners, best_only, config), rows[0][rows[0][:, 4] > 0])


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("cases/yolov10_topk/model.onnx", UNIT, "suppresses"),
        ("cases/yolo26_dynamo/model.onnx", UNIT, "suppresses"),
        ("onnx/ultraface_rfb_320.onnx", ("--mean", "127", "--std", "128"), "softmax"),
        ("onnx/fastestdet.onnx", (*UNIT, "--decoder", "fastestdet"), "tanh"),
        ("onnx/nanodet_m_320.onnx", (*IMAGENET, "--decoder", "nanodet-plus"), "centre"),
    ],
)
def test_other_heads_keep_their_tail(corpus, tmp_path, name, flags, cause):
    bundle, answer = export(corpus / name, tmp_path, *flags)
    assert any(cause in d["message"] for d in answer["diagnostics"] if d["code"] == "bundle-choice")
    assert chip.device_io(bundle)["replaces"] == []
    pixels = picture_for(bundle)
    expected = source_outputs(corpus / name, pixels, flags)
    tensors = on_the_board(bundle, pixels)[-1]
    assert_close([tensors[name] for name in expected], list(expected.values()), 2e-3)


def output_roles(model, bundle):
    """For each `output_layerN`, what it holds."""
    roles = {point["tensor"]: point["role"] for point in edgewise("inspect", model)["cut"]}
    outputs = chip.device_io(bundle)["outputs"]
    return {f"output_layer{n}": roles[y["name"]] for n, y in enumerate(outputs, 1)}


@pytest.mark.parametrize("task", ["seg", "pose", "obb"])
def test_raw_scores_leave_the_chip_as_probabilities(corpus, tmp_path, task):
    model = corpus / f"cases/yolov8_{task}/model.onnx"
    bundle, _ = export(model, tmp_path, *UNIT)
    pixels = picture_for(bundle)
    layers, roles = on_the_board(bundle, pixels)[1], output_roles(model, bundle)
    maps = [y for layer, y in layers.items() if roles[layer] == "class"]
    scores = np.concatenate([y.reshape(-1, y.shape[-1]) for y in maps]).T
    table = next(iter(source_outputs(model, pixels, UNIT).values()))[0]
    assert_close([scores], [table[4 : 4 + len(scores)]])
    activated = [y["activation"] == "sigmoid" for y in chip.device_io(bundle)["outputs"]]
    assert activated == [role == "class" for role in roles.values()]

    np.savez(tmp_path / "dump.npz", *layers.values())
    np.save(tmp_path / "x.npy", np.float32(pixels / 255).transpose(2, 0, 1)[None])
    found, expected = (
        [[one["score"], *one["box"]] for one in edgewise(*words)["results"][0]["detections"][:3]]
        for words in (("decode", bundle, tmp_path / "dump.npz"), ("run", model, tmp_path / "x.npy"))
    )
    assert expected
    np.testing.assert_allclose(found, expected, atol=0.05)


def test_a_face_detectors_two_scores_get_their_sigmoid(corpus, tmp_path):
    model = corpus / "onnx/yunet_n_320.onnx"
    bundle, _ = export(model, tmp_path, *RAW, "--decoder", "yunet")
    pixels = picture_for(bundle)
    layers = [y.ravel() for y in on_the_board(bundle, pixels)[1].values()]
    for expected in source_outputs(model, pixels, RAW).values():
        alike = [y for y in layers if y.size == expected.size]
        assert min(np.abs(y - expected.ravel()).max() for y in alike) < 2e-3


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("yolov8_pose", ["keypoints"] * 3),
        ("yolo26_dynamo", ["box"] * 3 + ["class"] * 3),
        ("yolov8_seg", []),
        ("yolov8_detect", []),
    ],
)
def test_the_heads_that_the_zoo_widens_have_16_bits(corpus, tmp_path, case, expected):
    model = corpus / f"cases/{case}/model.onnx"
    bundle, _ = export(model, tmp_path, *UNIT)
    roles = output_roles(model, bundle)
    assert sorted(roles[layer] for layer in chip.wide_layers(chip.script(bundle))) == expected


@pytest.mark.parametrize(("case", "count"), [("yolov8_pose", 3), ("yolo26_dynamo", 6)])
def test_the_estimate_has_the_same_heads_in_16_bits(corpus, tmp_path, case, count):
    folder = corpus / "cases" / case
    flags = ("--target", "hailo8", "--calib", folder / "input_0.npy", "--effort", "fast")
    edgewise("export", folder / "model.onnx", *flags, "--format", "qdq", "-o", tmp_path / "q.onnx")
    graph = onnx.load(tmp_path / "q.onnx").graph
    wide = {t.name for t in graph.initializer if t.data_type == onnx.TensorProto.UINT16}
    makers = {node.output[0]: node.op_type for node in graph.node}
    rounded = [
        n.input[0] for n in graph.node if n.op_type == "QuantizeLinear" and n.input[2] in wide
    ]
    heads = {point["tensor"] for point in edgewise("inspect", folder / "model.onnx")["cut"]}
    convs = [name for name in rounded if makers[name] == "Conv"]
    assert len([name for name in convs if name.startswith(tuple(heads))]) == count


def test_a_flag_that_widens_one_head_widens_all_that_hailort_decodes(tmp_path):
    g, raw = Graph(), []
    model = g.save(tmp_path, detectors.anchor_head(g, raw=raw))
    for name, count in (raw[0], 2), ("n0", 0):
        bundle, _ = export(model, tmp_path, *UNIT, "--precision", f"{name}=int16")
        assert len(chip.wide_layers(chip.script(bundle))) == count


def test_the_labels_count_from_one_as_in_hailo_apps(tmp_path):
    names = (DEMO / "classes.txt").read_text().split()
    for flags, expected in (("--class-names", DEMO / "classes.txt"), names), ((), list("012")):
        bundle, _ = export(DEMO / "shapes.onnx", tmp_path, *UNIT, *flags)
        assert json.loads((bundle / "npu_0_labels.json").read_text())["labels"][1:] == expected


@pytest.mark.parametrize("case", ["preprocessing_in_graph", "keras_nhwc"])
def test_the_chip_takes_over_what_leads_up_to_the_network(corpus, tmp_path, case):
    model = corpus / f"cases/{case}/model.onnx"
    bundle, _ = export(model, tmp_path, *(UNIT if case == "keras_nhwc" else ()))
    manifest, pixels = chip.manifest(bundle), picture_for(bundle)
    assert chip.device_io(bundle)["replaces"] == ["host_0.onnx"]
    ((name, recipe),) = manifest["preprocessing"].items()
    same_order = chip.device_io(bundle)["inputs"][0]["picture"]["format"] == recipe["color"]
    x = ((pixels if same_order else pixels[..., ::-1]) - np.array(recipe["mean"])) / recipe["std"]
    tensors = on_the_board(bundle, pixels)[-1]
    expected = oracle(model, {name: x[None].astype(manifest["inputs"][0]["dtype"])})
    assert_close([tensors[port["name"]] for port in manifest["outputs"]], expected)


def test_each_view_is_a_calibration_sample(corpus, tmp_path):
    case = corpus / "cases/multiview_5d"
    bundle, _ = export(case / "model.onnx", tmp_path, "--calib", case / "input_0.npy")
    views = np.load(case / "input_0.npy")[0].transpose(0, 2, 3, 1)
    np.testing.assert_array_equal(np.load(bundle / "npu_0_calibration_0.npy"), views)


def test_a_tflite_detector(corpus, tmp_path):
    model = corpus / "tflite/yolov5n_fp16.tflite"
    bundle, _ = export(model, tmp_path, *UNIT)
    pixels = picture_for(bundle, corpus)
    (rows,) = litert(model, {"x": np.float32(pixels[None] / 255)}, OpResolverType.AUTO)
    corners, scores = detectors.from_rows(rows[0])
    assert_same_detections(bundle, pixels, corners * 640, scores, 1e-2)


def ssd(g, y_first):
    """Corners in 0..1 and sigmoid scores with a background, as TensorFlow's SSD has them."""
    maps, order = detectors.features(g, list(PRIORS)), [1, 0] if y_first else [0, 1]
    priors = [
        [(cell[order] + 0.5) * stride, np.array(size)[order]]
        for stride, sizes in PRIORS.items()
        for cell in detectors.grid(stride).reshape(-1, 2)
        for size in sizes
    ]
    centres, sizes = np.float32(priors / np.array([WIDTH, HEIGHT])[order]).transpose(1, 0, 2)

    def rows(count):
        layers = [g.conv(x, 8, count * len(s)) for x, s in zip(maps, PRIORS.values(), strict=True)]
        lists = [g.Reshape(g.Transpose(x, perm=[0, 2, 3, 1]), [1, -1, count]) for x in layers]
        return g.Concat(*lists, axis=1)

    shift, growth = g.Split(rows(4), axis=2, outputs=2)
    centre = g.Add(g.Mul(shift, sizes / 10), centres)
    half = g.Mul(g.Exp(g.Mul(growth, 0.2)), sizes / 2)
    return g.Concat(g.Sub(centre, half), g.Add(centre, half), axis=2), g.Sigmoid(rows(3))


def test_an_ssd_is_decoded_only_in_tensorflows_order(tmp_path):
    g = Graph()
    bundle, _ = export(g.save(tmp_path, *ssd(g, y_first=False)), tmp_path, *UNIT)
    assert chip.device_io(bundle)["nms"] is None
    g = Graph()
    model = g.save(tmp_path, *ssd(g, y_first=True))
    bundle, _ = export(model, tmp_path, *UNIT)
    pixels = picture_for(bundle)
    corners, scores = source_outputs(model, pixels, UNIT).values()
    corners = corners[0][:, [1, 0, 3, 2]] * ([WIDTH, HEIGHT] * 2)
    assert_same_detections(bundle, pixels, corners, scores[0])


@pytest.mark.parametrize("head", [detectors.anchor_head, detectors.exp_head])
def test_small_heads(tmp_path, head):
    g = Graph()
    model = g.save(tmp_path, head(g))
    bundle, _ = export(model, tmp_path, *IMAGENET)
    pixels = picture_for(bundle)
    assert_same_detections(bundle, pixels, *from_rows(source_outputs(model, pixels, IMAGENET)))


def test_a_sigmoid_never_replaces_another_activation(tmp_path):
    g = Graph()
    g.conv = lambda x, channels, filters, *more: g.Relu(Graph.conv(g, x, channels, filters, *more))
    bundle, _ = export(g.save(tmp_path, detectors.exp_head(g)), tmp_path, *UNIT)
    assert chip.manifest(bundle)["decoder"]["box_coding"] == "exp"
    assert not chip.arguments_of(chip.script(bundle), "change_output_activation")
    assert chip.device_io(bundle)["nms"] is None


# Against the zoo.


def without_names(config, *more):
    ignored = {"name", "nms_scores_th", "nms_iou_th", "max_proposals_per_class", *more}
    if isinstance(config, list):
        return [without_names(item, *more) for item in config]
    if not isinstance(config, dict):
        return config
    return {
        key: None if key in ignored or key.endswith("_layer") else without_names(value, *more)
        for key, value in config.items()
    }


@pytest.mark.parametrize(
    ("name", "network"),
    [
        ("yolov8n", "yolov8n"),
        ("yolo11n", "yolov11n"),
        ("yolov5n_fp16", "yolov5s"),
        ("yolox_nano", "yolox_tiny"),
    ],
)
def test_the_files_say_what_the_zoos_do(corpus, tmp_path, name, network):
    path = corpus / f"hailo-zoo/cfg/alls/generic/{network}.alls"
    theirs = chip.commands(path.read_text())
    ((mean, std),) = chip.arguments_of(theirs, "normalization")
    flags = ["--mean", mean[1:-1].replace(" ", ""), "--std", std[1:-1].replace(" ", "")]
    flags += ["--decoder", "yolox"] * name.startswith("yolox")
    bundle, _ = export(corpus / f"onnx/{name}.onnx", tmp_path, *flags)
    ours, config = chip.script(bundle), chip.nms_config(bundle)
    assert chip.arguments_of(ours, "normalization") == [[mean, std]]

    ((file, arch, engine),) = chip.arguments_of(theirs, "nms_postprocess")
    expected = ['"npu_0_nms.json"', "meta_arch=" + arch.removeprefix("meta_arch="), engine]
    assert chip.arguments_of(ours, "nms_postprocess") == [expected]
    zoo = json.loads((path.parent / json.loads(file)).read_text())
    zoo.pop("background_removal_index", None)
    assert without_names(config) == without_names(zoo)
    splitter = "width_splitter_defuse=disabled"
    assert (splitter in (bundle / "npu_0.alls").read_text()) == (splitter in path.read_text())

    def under_a_sigmoid(statements, decoders):
        named = {a[0] for a in chip.arguments_of(statements, "change_output_activation")}
        return [
            {
                key
                for key in d
                if key.endswith("_layer") and named & {d[key].split("/")[-1], "sigmoid"}
            }
            for d in decoders
        ]

    # The zoo cuts YOLOX after its sigmoids, and we before them.
    expected = under_a_sigmoid(theirs, zoo["bbox_decoders"])
    expected = [{"objectness_layer", "cls_layer"}] * 3 if arch == "yolox" else expected
    assert under_a_sigmoid(ours, config["bbox_decoders"]) == expected


# Calibration.


def two_inputs(folder):
    g = Graph()
    picture, steps = g.input(1, 3, 8, 12), g.input(1, 5, 4)
    y = g.Add(
        g.Reshape(g.conv(picture, 3, 4, 3, 2), [1, 96]), g.MatMul(g.Flatten(steps), g.noise(20, 96))
    )
    samples = {"x0": g.noise(3, 3, 8, 12), "x1": g.noise(3, 5, 4)}
    for name, array in samples.items():
        np.save(folder / f"{name}.npy", array)
    calibration = [f"{name}={folder / name}.npy" for name in samples]
    return export(g.save(folder, y), folder, *IMAGENET, "--calib", *calibration)[0], samples


def test_pictures_are_calibrated_as_raw_pixels(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (3, 8, 12, 3), np.uint8)
    (tmp_path / "calib").mkdir()
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(tmp_path / f"calib/{index}.png"), picture)
    g = Graph()
    model = g.save(tmp_path, g.conv(g.input(1, 3, 8, 12), 3, 4))
    bundle, _ = export(model, tmp_path, *IMAGENET, "--calib", tmp_path / "calib")
    np.testing.assert_array_equal(
        np.load(bundle / "npu_0_calibration_0.npy"), pictures, strict=True
    )
    assert chip.script(bundle)[1:] == [
        ("model_optimization_flavor", ["optimization_level=1", "compression_level=0"]),
        ("model_optimization_config", ["calibration", "batch_size=3", "calibset_size=3"]),
    ]


def test_each_input_has_its_own_samples_and_normalization(tmp_path):
    bundle, samples = two_inputs(tmp_path)
    for index, name in enumerate(chip.npu_segments(bundle)[0]["inputs"]):
        found = np.load(bundle / f"npu_0_calibration_{index}.npy")
        if name == "x0":
            found = [chip.prepared(chip.script(bundle), x, index + 1, (8, 12)) for x in found]
            found = np.transpose(found, (0, 3, 1, 2))
            (normalization,) = chip.arguments_of(chip.script(bundle), "normalization")
            assert normalization[2] == f"input_layer{index + 1}"
        assert_close([found], [samples[name]])


def test_without_a_recipe_the_chip_takes_floats(tmp_path):
    g = Graph()
    bundle, _ = export(g.save(tmp_path, g.conv(g.input(1, 3, 8, 12), 3, 4)), tmp_path)
    (tensor,) = chip.device_io(bundle)["inputs"]
    assert (tensor["shape"], tensor["dtype"], tensor["picture"]) == ([1, 8, 12, 3], "float32", None)
    assert [command for command, _ in chip.script(bundle)] == [
        "model_optimization_flavor",
        "model_optimization_config",
    ]
