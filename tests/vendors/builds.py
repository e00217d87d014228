"""What holds for every toolchain with a simulator, from one `convert` of a stock file."""

import json
import os
import shutil

import pytest
from harness import DEMO, DEMO_RECIPE, edgewise, execute
from tools import TOOLCHAINS

STOCK_MODELS = {
    "yolox_nano": "--decoder yolox --color bgr --mean 0 --std 1 --resize letterbox-top-left"
    " --pad-value 114",
    "nanodet_m_320": "--decoder nanodet --color bgr --mean 103.53,116.28,123.675"
    " --std 57.375,57.12,58.395 --resize letterbox --pad-value 0",
    "yolov5n_fp16": "--color rgb --mean 0 --std 255 --resize letterbox",
    "yolov8n": "",
    "yolo11n": "",
    "squeezenet1_1": "--color bgr --mean 104,117,123 --std 1 --resize center-crop:256",
}
# No limit of any chip was fitted on these.
UNSEEN_MODELS = """
    more/scrfd_500m.onnx more/tcmonodepth.onnx tflite/deeplabv3_257.tflite tflite/vww_96.tflite
    tflite/mobilenet_v1_025_224.tflite tflite/resnet8_cifar10.tflite
    field-cases/darknet_without_tail/model.onnx field-cases/priors_with_landmarks/model.onnx
    field-cases/pose_joined_maps/model.onnx field-cases/score_sum_masks/model.onnx
"""


def answer_of(*arguments):
    """Also where the status is 1, as for a vendor's calibration that damages a model."""
    process = execute(*arguments, "--json", **TOOLCHAINS)
    assert process.returncode in (0, 1), process.stderr
    return json.loads(process.stdout)


def latency(answer):
    return answer["build"]["cycles"] or answer["build"]["latency_ms"]


def on_the_cpu(answer):
    return [layer["name"] for layer in answer["build"]["layers"] if layer["device"] != "npu"]


def assert_accurate_and_fast(corpus, folder, name, target, most_loss, routes, slow_routes):
    """`routes` are the vendor's own calibrations, the plain one first."""
    model, flags = corpus / f"onnx/{name}.onnx", STOCK_MODELS[name].split()
    data, labels, metric = corpus / "coco", "instances_eval.json", "map"
    if name == "squeezenet1_1":
        data, labels, metric = corpus / "imagenet", "eval/labels.txt", "top1"

    def score(*arguments):
        labelled = ("--images", data / "eval", "--labels", data / labels)
        return edgewise("eval", *arguments, *labelled, **TOOLCHAINS)[metric]

    calibration = ("--calib", data / "calibration", "--target", target)
    ours = edgewise("convert", model, *flags, *calibration, "-o", folder, **TOOLCHAINS)
    in_float, estimate = score(model, *flags), score(folder / "model.ewm")
    simulated = score(folder / "bundle", "--device", "simulator")
    routes = [*routes, *(slow_routes if "EDGEWISE_SLOW_ROUTES" in os.environ else [])]
    theirs = [answer_of("build", folder / "bundle", "--route", route) for route in routes]
    print(f"{name} on {target}: float {in_float:.2f}, estimate {estimate:.2f},", end=" ")
    print(f"simulator {simulated:.2f}")
    for answer in (ours, *theirs):
        print(
            " ", answer["build"]["route"], answer["measured"], latency(answer), on_the_cpu(answer)
        )

    assert ours["build"]["route"] == "edgewise"
    assert on_the_cpu(ours) == []
    assert ours["measured"]["sqnr_db"] >= max(one["measured"]["sqnr_db"] for one in theirs)
    assert abs(estimate - simulated) <= 1
    assert in_float - simulated <= most_loss
    slowdown = latency(ours) / latency(theirs[0])
    if (name, target) == ("yolo11n", "rdk-x5") and 1.1 < slowdown < 1.15:
        pytest.xfail("13% slower: its attention's logits have 16 bits, or it loses over 1 mAP")
    assert slowdown <= 1.1


def converted_demo(folder, target):
    flags = ("--calib", DEMO / "calibration", *DEMO_RECIPE, "--target", target, "-o", folder)
    return edgewise("convert", DEMO / "shapes.onnx", *flags, **TOOLCHAINS)


def assert_the_demo_finds_its_shapes(folder, target):
    answer = converted_demo(folder, target)
    assert [route["name"] for route in answer["build"]["routes"]] == ["edgewise"]
    assert answer["measured"]["sqnr_db"] > min(answer["build"]["estimate"]["sqnr_db"] - 3, 25)
    assert (on_the_cpu(answer), latency(answer) > 0) == ([], True)
    found, expected = (
        edgewise("run", folder / "bundle", DEMO / "scene.jpg", "--device", device, **TOOLCHAINS)
        for device in ("simulator", "cpu")
    )
    labels = [
        sorted(box["class"] for box in one["results"][0]["detections"]) for one in (found, expected)
    ]
    assert labels[0] == labels[1] != []
    assert edgewise("verify", folder / "bundle", **TOOLCHAINS)["passed"]
    assert list(folder.glob("bundle/compiled/npu_0_self_test_*.npy"))


def assert_a_wrong_range_is_caught(folder, target):
    converted_demo(folder, target)
    shutil.rmtree(folder / "bundle/compiled")
    path = folder / "bundle/npu_0_scales.json"
    scales = json.loads(path.read_text())
    own = list(scales["tensors"].values())[len(scales["tensors"]) // 2]
    for twin in [one for one in scales["tensors"].values() if one == own]:
        twin.update(min=twin["min"] / 30, max=twin["max"] / 30)
    path.write_text(json.dumps(scales))
    process = execute("build", folder / "bundle", "--json", **TOOLCHAINS)
    build = json.loads(process.stdout)["build"]
    assert (process.returncode, build["routes"][0]["outcome"]) == (1, "damaged")
    assert build["route"] != "edgewise"


def unseen_files(corpus, folder, opset):
    """Whole and with no rewrites for a chip."""
    for index, name in enumerate(UNSEEN_MODELS.split()):
        path = folder / f"unseen_{index}.onnx"
        edgewise(
            "export", corpus / name, "--format", "onnx", "--opset", opset, "--no-cut", "-o", path
        )
        yield path


def assert_as_estimated(model, folder, target, *flags):
    """For a graph that shows one habit of the tool's."""
    flags = (*flags, "--target", target, "--no-build", "-o", folder)
    edgewise("convert", model, *flags)
    answer = edgewise("build", folder / "bundle", "--route", "edgewise", **TOOLCHAINS)
    assert on_the_cpu(answer) == []
    assert answer["measured"]["sqnr_db"] > answer["build"]["estimate"]["sqnr_db"] - 3
