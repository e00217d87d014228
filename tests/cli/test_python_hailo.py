"""`edgewise.hailo`, used as scripts for Hailo's runner use theirs."""

import json

import cv2
import edgewise as ew
import numpy as np
import onnx
import pytest
from bundles import manifest_of
from edgewise.hailo import BundleWritten, ClientRunner, InferenceContext
from frames import letterboxed
from graphs import Graph
from harness import DEMO, assert_close, edgewise, oracle, snr_db
from tflite_files import Net

pytestmark = pytest.mark.filterwarnings("ignore::edgewise.DiagnosticWarning")
NORMALIZE = "normalization1 = normalization([10, 20, 30], [50, 60, 70])\n"


def infer(runner, kind, data, **options):
    with runner.infer_context(getattr(InferenceContext, f"SDK_{kind}"), **options) as context:
        return runner.infer(context, data)


def nhwc(array):
    return array.transpose(0, 2, 3, 1)


class TwoHeads:
    def __init__(self, folder):
        g = self.g = Graph()
        x = g.Relu(g.conv(g.input(1, 3, 8, 12, declared=[1, 3, "h", "w"]), 3, 6, 3))
        self.first, self.ends = x, [g.conv(x, 6, 4), g.conv(x, 6, 5, 3, 2)]
        self.path = g.save(folder, g.Concat(*(g.Reshape(y, [1, -1]) for y in self.ends), axis=1))
        self.pixels = g.random.integers(0, 256, (8, 8, 12, 3)).astype(np.uint8)
        self.normalized = ((self.pixels - [10, 20, 30]) / [50, 60, 70]).astype(np.float32)

    def expected(self, tensors, data):
        model = self.g.model(*tensors).SerializeToString()
        runs = [oracle(model, {"x0": x[None].transpose(0, 3, 1, 2)}) for x in data]
        return [nhwc(np.concatenate(parts)) for parts in zip(*runs, strict=True)]

    def parsed(self, **names):
        runner = ClientRunner(hw_arch="hailo8l")
        runner.translate_onnx_model(self.path, "net", net_input_shapes=[1, 3, 8, 12], **names)
        return runner


def test_parse_optimize_and_emulate_in_separate_runners(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = TwoHeads(tmp_path)
    runner = net.parsed(start_node_names=["x0"], end_node_names=["n3", "n2"])
    expected = net.expected(net.ends[::-1], net.normalized)
    assert runner.state == "hailo_model"
    assert runner.get_hn_model().get_output_shapes() == [[-1, 4, 6, 5], [-1, 8, 12, 4]]
    assert json.loads(runner.get_hn())["layers"]["net/output_layer1"]["original_names"] == ["n3"]
    assert_close(infer(runner, "NATIVE", net.normalized), expected)
    with pytest.warns(ew.DiagnosticWarning, match="Hailo's tools cannot open"):
        runner.save_har("net.har")

    runner = ClientRunner(har="net.har")
    runner.load_model_script(NORMALIZE)
    runner.optimize_full_precision()
    assert (runner.state, runner.hw_arch) == ("fp_optimized_model", "hailo8l")
    assert_close(infer(runner, "FP_OPTIMIZED", {"net/input_layer1": net.pixels}), expected)
    runner.optimize(lambda: ((picture, {}) for picture in net.pixels))
    runner.save_har("net.har")

    runner = ClientRunner(har="net.har")
    assert (runner.state, edgewise("inspect", "net.har")["stage"]) == (
        "quantized_model",
        "quantized",
    )
    for found, wanted in zip(infer(runner, "QUANTIZED", net.pixels), expected, strict=True):
        assert 25 < snr_db(found, wanted) < 70
    assert runner.analyze_noise(net.pixels, data_count=2)["layers"]
    assert runner.profile()["fits"]
    with pytest.raises(BundleWritten, match=r"compile\.py") as written:
        runner.compile()
    assert manifest_of(written.value.bundle)["target"] == "hailo8l"
    assert "normalization" in (tmp_path / "net_bundle/npu_0.alls").read_text()
    assert np.array_equal(np.load("net_bundle/npu_0_calibration_0.npy"), net.pixels)


def test_a_script_swaps_channels_and_activates_outputs(tmp_path):
    net = TwoHeads(tmp_path)
    runner = net.parsed(end_node_names="n2")
    (layer,) = runner.get_hn_model().get_output_layers()
    (tmp_path / "s.alls").write_text(NORMALIZE + "swap = input_conversion(bgr_to_rgb)\n")
    runner.load_model_script(tmp_path / "s.alls")
    runner.load_model_script(f"change_output_activation({layer.inputs[0]}, sigmoid)", append=True)
    (logits,) = net.expected(net.ends[:1], net.normalized)
    swapped, expected = net.pixels[..., ::-1], 1 / (1 + np.exp(-logits))
    assert_close([infer(runner, "FP_OPTIMIZED", swapped)], [expected])
    runner.optimize(swapped)
    assert snr_db(infer(runner, "QUANTIZED", swapped), expected) > 30


def test_a_script_for_the_compiler_leaves_the_normalization_in_place(tmp_path):
    net = TwoHeads(tmp_path)
    runner = net.parsed()
    runner.load_model_script(NORMALIZE)
    runner.optimize(net.pixels)
    before = infer(runner, "QUANTIZED", net.pixels)
    runner.load_model_script("performance_param(compiler_optimization_level=max)")
    with pytest.raises(ew.Error, match="already quantized"):
        runner.load_model_script("normalization1 = normalization([0, 0, 0], [9, 9, 9])")
    assert np.array_equal(infer(runner, "QUANTIZED", net.pixels), before)


def test_a_normalization_that_the_graph_has_is_not_emulated_twice(corpus):
    runner = ClientRunner()
    runner.translate_onnx_model(corpus / "cases/keras_nhwc/model.onnx")
    shape = runner.get_hn_model().get_input_shapes()[0][1:]
    pixels = np.random.default_rng(0).integers(0, 256, (1, *shape)).astype(np.float32)
    runner.load_model_script(NORMALIZE)
    assert_close([infer(runner, "FP_OPTIMIZED", pixels)], [infer(runner, "NATIVE", pixels)])


def test_data_enters_at_the_start_nodes(tmp_path):
    net = TwoHeads(tmp_path)
    runner = net.parsed(start_node_names=["n2", "n3"], end_node_names=["n2", "n3"])
    (inner,) = net.expected([net.first], net.normalized)
    expected = net.expected(net.ends, net.normalized)
    assert_close(infer(runner, "NATIVE", inner), expected)
    runner.optimize(inner)
    assert snr_db(infer(runner, "QUANTIZED", inner)[0], expected[0]) > 25


def test_a_tflite_model_stays_channels_last(tmp_path):
    net = Net()
    net.add("LOGISTIC", [net.input(Graph().noise(1, 4, 6, 5))])
    model = net.save(tmp_path)
    runner = ClientRunner()
    runner.translate_tf_model(model, "net")
    (x,) = net.feeds.values()
    assert_close([infer(runner, "NATIVE", x)], [1 / (1 + np.exp(-x))])


def test_nms_gives_hailos_array_of_boxes():
    model, runner = DEMO / "shapes.onnx", ClientRunner()
    runner.translate_onnx_model(model.read_bytes(), "shapes")
    runner.load_model_script(
        "normalization1 = normalization([0, 0, 0], [255, 255, 255])\n"
        "nms_postprocess(meta_arch=yolov8, engine=cpu, nms_scores_th=0.3, nms_iou_th=0.6)"
    )
    side = runner.get_hn_model().get_input_shapes()[0][1]
    pixels = letterboxed(cv2.imread(DEMO / "scene.jpg"), side)[0][None, ..., ::-1]
    boxes = infer(runner, "FP_OPTIMIZED", pixels)
    assert boxes.shape[:3] == (1, 3, 5)
    x = (pixels.transpose(0, 3, 1, 2) / 255).astype(np.float32)
    table = oracle(model, {onnx.load(model).graph.input[0].name: x})[0][0].T
    sized = np.column_stack([table[:, :2] - table[:, 2:4] / 2, table[:, 2:4]])
    for own, scores in zip(boxes[0], table[:, 4:].T, strict=True):
        kept = cv2.dnn.NMSBoxes(sized, scores, 0.3, 0.6)
        left, top, width, height = sized[kept].T / side
        expected = [top, left, top + height, left + width, scores[kept]]
        assert_close([own[:, : len(kept)]], [np.array(expected)], 1e-3)
        assert len(kept) > 0
        assert not own[:, len(kept) :].any()
    assert not infer(runner, "FP_OPTIMIZED", pixels, nms_score_threshold=1).any()


def test_what_cannot_be_done_is_said(tmp_path):
    net = TwoHeads(tmp_path)
    runner = net.parsed()
    for attempt, words in [
        (lambda: ClientRunner().optimize(net.pixels), "no model is loaded"),
        (lambda: ClientRunner(hw_arch="rk3588"), "not a Hailo chip"),
        (lambda: ClientRunner(har=net.path), "not an archive"),
        (lambda: net.parsed(end_node_names=["n99"]), "nearest"),
        (lambda: infer(runner, "QUANTIZED", net.pixels), "call `optimize` first"),
        (lambda: infer(runner, "HAILO_HW", net.pixels), "only Hailo's tools"),
        (lambda: infer(runner, "NATIVE", net.pixels.transpose(0, 3, 1, 2)), "channels-last"),
        (lambda: runner.load_model_script("absent.alls"), "does not exist"),
        (lambda: runner.load_model_script("normalization([0, 0"), "line 1"),
        (lambda: runner.save_har(net.path), "is the source model"),
        (lambda: net.parsed(augmented_path=net.path), "is the source model"),
        (runner.compile, "call `optimize` first"),
    ]:
        with pytest.raises(ew.Error, match=words):
            attempt()
    assert runner.model_script == ""
