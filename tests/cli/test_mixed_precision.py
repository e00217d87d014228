"""16-bit activations, 4-bit weights and float layers: by flag, by config, and by measurement."""

import json

import numpy as np
import onnx
import pytest
import yaml
from harness import (
    DEMO,
    DEMO_RECIPE,
    assert_compiled_equals_emulator,
    codes,
    edgewise,
    errors,
    execute,
    oracle,
    refusal,
    snr_db,
)
from onnx import TensorProto
from quantized import Converted, kept, transformer
from rdk import config_of

U8, U16, I8, I4 = TensorProto.UINT8, TensorProto.UINT16, TensorProto.INT8, TensorProto.INT4
PLAIN = ("--effort", "fast", "--skip", "equalization,cross-layer")


def chain(g):
    """The convolutions are n0, n2 and n4."""
    x = g.Tanh(g.conv(g.input(1, 3, 10, 12), 3, 24, 3))
    return g.conv(g.Tanh(g.conv(x, 24, 24, 3)), 24, 4)


def operand_types(model, op_type="Conv"):
    """For each such node of the QDQ file, the types of its first two operands; None for float."""
    graph = model.qdq().graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    stored = {n.output[0]: types[n.input[2]] for n in graph.node if n.op_type == "DequantizeLinear"}
    return [tuple(map(stored.get, n.input[:2])) for n in graph.node if n.op_type == op_type]


def assert_all_forms_agree(model, least_db=45):
    """In ONNX Runtime's float sums, a rounding may fall the other way."""
    assert_compiled_equals_emulator(model.folder, model.feeds, model.folder)
    file = model.qdq()
    onnx.checker.check_model(file, full_check=True)
    (ours,), (theirs,) = model.run(), oracle(file.SerializeToString(), model.feeds)
    assert np.sum((ours - theirs) ** 2) < 10 ** (-least_db / 10) * np.sum(theirs**2)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), [(U8, I8)] * 3),
        (("--activation-bits", 16), [(U16, I8)] * 3),
        (("--weight-bits", 4, "--precision", "n0=int8"), [(U8, I8), (U8, I4), (U8, I4)]),
        (("--precision", "n2=int16", "n2=int4"), [(U8, I8), (U16, I4), (U8, I8)]),
        (("--precision", "n3_0=int16"), [(U8, I8), (U8, I8), (U16, I8)]),
        (("--precision", "n2=float"), [(U8, I8), (None, None), (U8, I8)]),
        (("--precision", "n[04]=int4"), [(U8, I4), (U8, I8), (U8, I4)]),
    ],
)
def test_precisions_by_flag(tmp_path, flags, expected):
    model = Converted(tmp_path, chain, *PLAIN, *flags)
    assert operand_types(model) == expected
    assert_all_forms_agree(model)
    macs = np.array([3 * 9, 24 * 9, 4]) * 24
    in_8_bits = [kinds[0] == U8 for kinds in expected]
    assert model.answer["int8_mac_share"] == pytest.approx(macs[in_8_bits].sum() / macs.sum())


def test_more_bits_give_less_noise_and_fewer_bits_a_smaller_file(tmp_path):
    narrow, usual, wide = (
        Converted(tmp_path / str(index), chain, *PLAIN, *flags)
        for index, flags in enumerate([("--weight-bits", 4), (), ("--activation-bits", 16)])
    )
    assert narrow.snr_db() + 10 < usual.snr_db() < wide.snr_db() - 3
    sizes = [(model.folder / "model.ewm").stat().st_size for model in (narrow, usual)]
    assert sizes[1] - sizes[0] == pytest.approx((27 + 216 + 4) * 24 / 2, abs=200)


def test_formats_that_lack_a_precision(tmp_path):
    narrow = Converted(tmp_path / "a", chain, *PLAIN, "--weight-bits", 4)
    older = oracle(narrow.qdq("--opset", 13).SerializeToString(), narrow.feeds)
    assert snr_db(older[0], narrow.run()[0] * (1 + 1e-6)) > 45
    Converted(tmp_path / "b", chain, *PLAIN, "--activation-bits", 16)
    export = ("export", tmp_path / "b/model.ewa", "-o", tmp_path / "x")
    assert "opset 21" in refusal(*export, "--format", "qdq", "--opset", 17)["message"]
    assert all("uint16" in error["message"] for error in errors(*export, "--format", "tflite"))


def test_a_transformer_runs_on_integers(tmp_path):
    model = Converted(tmp_path, transformer)
    assert operand_types(model, "MatMul") == [(U8, U8), (U16, U8)]
    assert operand_types(model, "Softmax") == [(U16,)]
    assert {kinds[0] for kinds in operand_types(model, "LayerNormalization")} == {U16}
    assert model.snr_db() > 30
    assert_all_forms_agree(model, 40)


@pytest.mark.parametrize("mask", [-1e4, -np.inf])
def test_a_masked_softmax_stays_in_float(tmp_path, mask):
    model = Converted(tmp_path / "a", lambda g: transformer(g, mask=mask))
    assert operand_types(model, "Softmax") == [(None,)]
    assert model.snr_db() > 30
    model = Converted(tmp_path / "b", lambda g: transformer(g, mask=mask), "--target", "ethos-u65")
    assert "softmax-mask" in {v["rule"] for v in model.answer["targets"][0]["violations"]}
    assert model.snr_db() > 20


def rolled(g, x, channels, layers):
    """Layers that only move channels, so that their roundings do next to no harm."""
    weights = np.roll(np.eye(channels, dtype=np.float32), 1, 0)[..., None, None]
    for _ in range(layers):
        x = g.Relu(g.Conv(x, weights))
    return x


def one_bad_tensor(g, before=0, after=0):
    """Equalization cannot pass the ELU, and the depthwise layer n3 has few multiply-adds."""
    factors = np.logspace(0, 3, 32).reshape(-1, 1, 1, 1)
    x = g.Conv(
        rolled(g, g.input(1, 64, 8, 8), 64, before), g.noise(32, 64, 1, 1, scale=0.1) * factors
    )
    x = g.Conv(g.Elu(g.Identity(x)), g.noise(32, 1, 3, 3, scale=0.3) / factors, group=32)
    return g.conv(rolled(g, g.Tanh(x), 32, after), 32, 16, 3)


@pytest.mark.parametrize("activation", ["silu", "HardSwish"])
def test_channels_are_equalized_through_a_smooth_activation(tmp_path, activation):
    def uneven(g):
        factors = np.logspace(0, 1.3, 32).reshape(-1, 1, 1, 1)
        x = g.Conv(g.input(1, 64, 8, 8), g.noise(32, 64, 1, 1, scale=0.1) * factors)
        x = g.Mul(x, g.Sigmoid(x)) if activation == "silu" else g.HardSwish(x)
        return g.conv(g.Conv(x, g.noise(32, 1, 3, 3, scale=0.3) / factors, group=32), 32, 16, 3)

    plain = Converted(tmp_path / "a", uneven, "--skip", "promotion,equalization")
    model = Converted(tmp_path / "b", uneven, "--skip", "promotion")
    assert model.snr_db() > plain.snr_db() + 6


def test_the_sensitive_tensors_are_promoted(tmp_path):
    plain = Converted(tmp_path / "a", one_bad_tensor, "--skip", "promotion")
    model = Converted(tmp_path / "b", one_bad_tensor)
    assert "promotion" in kept(model.answer)
    assert {entry["name"] for entry in model.answer["promoted"]} == {"n0_0", "n2_0"}
    assert model.answer["int8_mac_share"] >= 0.9
    assert model.snr_db() > max(25, plain.snr_db() + 10)

    flags = [f"{entry['name']}={entry['precision']}" for entry in model.answer["promoted"]]
    again = Converted(tmp_path / "c", one_bad_tensor, "--precision", *flags)
    assert operand_types(again) == operand_types(model)


@pytest.mark.parametrize(("before", "after"), [(3, 300), (500, 200)])
def test_they_are_found_among_more_roundings_than_are_measured_alone(tmp_path, before, after):
    model = Converted(
        tmp_path, lambda g: one_bad_tensor(g, before, after), "--skip", "bias-correction"
    )
    names = {entry["name"] for entry in model.answer["promoted"]}
    assert names == {f"n{2 * before}_0", f"n{2 * before + 2}_0"}


def test_an_estimate_promotes_nothing_by_itself(tmp_path):
    assert Converted(tmp_path, one_bad_tensor, "--target", "hailo8").answer["promoted"] == []


def test_a_target_refuses_what_it_does_not_run(tmp_path):
    model = Converted(tmp_path, chain, *PLAIN)
    convert = ("convert", model.source, *model.calibration, "-o", tmp_path / "x")
    for target, wish in ("rdk-x3", "n0=int16"), ("rdk-x5", "n0=int4"), ("hailo8", "n0=float"):
        error = refusal(*convert, "--target", target, "--precision", wish)
        assert error["code"] == "precision-unavailable"
    assert "`n2" in refusal(*convert, "--precision", "n22=int16")["help"]
    assert "precision-unavailable" in codes(edgewise(*convert, "--precision", "n1=int4"))


def test_precisions_by_model_script(tmp_path):
    (tmp_path / "m.alls").write_text(
        "quantization_param([net/conv2], precision_mode=a16_w16)\n"
        "quantization_param(conv3, precision_mode=a8_w4)\n"
        "quantization_param(slice7, precision_mode=a16_w16)\n"
    )
    model = Converted(tmp_path, chain, *PLAIN, "--model-script", tmp_path / "m.alls")
    assert operand_types(model) == [(U8, I8), (U16, I8), (U8, I4)]
    unused = [d["message"] for d in model.answer["diagnostics"] if d["code"] == "config-unused"]
    assert len(unused) == 1
    assert "line 3" in unused[0]


def test_precisions_by_node_info(tmp_path):
    nodes = {"n2": {"InputType": "int16"}, "n3": {"OutputType": "int16"}}
    config = {"model_parameters": {"march": "bayes-e", "node_info": nodes}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    model = Converted(tmp_path, chain, *PLAIN, "--config", tmp_path / "c.yaml")
    assert operand_types(model) == [(U8, I8), (U16, I8), (U16, I8)]


@pytest.mark.parametrize("verb", ["convert", "export"])
def test_precisions_by_flag_reach_an_rdk_config(tmp_path, verb):
    model = Converted(tmp_path, chain, *PLAIN)
    nodes = {"n0": {"OutputType": "int16"}, "n4": {"InputType0": "int16"}}
    config = {"model_parameters": {"march": "bayes-e", "node_info": nodes}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    flags = ("--config", tmp_path / "c.yaml", "--precision", "n1_0=int16", "n3_0=int8")
    bundle = tmp_path / "out/bundle"
    output = bundle if verb == "export" else bundle.parent
    answer = edgewise(verb, model.source, *model.calibration, *flags, "-o", output)
    assert "usage" not in codes(answer)
    assert config_of(bundle)["node_info"] == {
        "n0": {"OutputType": "int16"},
        "n1": {"OutputType": "int16"},
        "n2": {"InputType": "int16"},
        "n3": {"OutputType": "int8"},
        "n4": {"InputType": "int8"},
    }


def test_max_loss_adds_bits_until_it_is_met(tmp_path):
    pictures, labels = DEMO / "calibration", tmp_path / "labels.json"
    results = edgewise("run", DEMO / "shapes.onnx", pictures, *DEMO_RECIPE)["results"]
    truth = {
        "images": [
            {"id": i, "file_name": r["input"].rsplit("/", 1)[1]} for i, r in enumerate(results)
        ],
        "categories": [{"id": i, "name": str(i)} for i in range(3)],
        "annotations": [
            {
                "image_id": i,
                "category_id": d["class"],
                "bbox": [*d["box"][:2], *np.subtract(d["box"][2:], d["box"][:2])],
            }
            for i, result in enumerate(results)
            for d in result["detections"]
        ],
    }
    labels.write_text(json.dumps(truth))
    data = ("--images", pictures, "--labels", labels)
    in_float = edgewise("eval", DEMO / "shapes.onnx", *DEMO_RECIPE, *data)["map"]

    def converted(limit, *flags):
        flags += ("--calib", pictures, *DEMO_RECIPE, "--effort", "fast", "--weight-bits", 4, *data)
        flags += ("--max-loss", limit, "-o", tmp_path, "--json")
        process = execute("convert", DEMO / "shapes.onnx", *flags)
        answer = json.loads(process.stdout)
        loss = in_float - edgewise("eval", tmp_path / "model.ewm", *data)["map"]
        assert answer["loss"] == pytest.approx(loss, abs=1e-6)
        assert ("loss-not-met" in codes(answer)) == (loss > limit) == process.returncode
        return loss, len(answer["promoted"])

    worst, none = converted(100)
    (half, some), (little, more) = converted(worst / 2), converted(worst / 10)
    assert (half <= worst / 2, little <= worst / 10) == (True, True)
    assert 0 == none < some < more
    assert converted(worst / 2, "--skip", "promotion") == (worst, 0)
