"""Operators that the user defines, in C and in Python."""

import edgewise as ew
import numpy as np
import onnx
import pytest
from bundles import manifest_of
from graphs import Graph
from harness import (
    assert_close,
    assert_compiled_equals_emulator,
    codes,
    edgewise,
    input_flags,
    oracle,
    refusal,
    run_on,
    snr_db,
)
from native import build_plugin
from tflite_files import Net

SQUASH = "org.example::Squash"
pytestmark = pytest.mark.filterwarnings("ignore::edgewise.DiagnosticWarning")


@pytest.fixture
def register():
    names = []

    def add(name, run, shape=lambda x, **_: x):
        names.append(name)
        ew.register_operator(name, run, shape=shape)

    yield add
    for name in names:
        ew.remove_operator(name)


def around(middle, folder):
    """Two layers with `middle` between. Its shapes are not declared."""
    g = Graph()
    y = g.conv(middle(g, g.conv(g.input(1, 3, 6, 8), 3, 4, 3)), 4, 2)
    folder.mkdir(exist_ok=True)
    return g.save(folder, y), g.feeds


def squash(g, x):
    return g.Squash(x, domain="org.example", gain=3.0)


def expected_of(middle, folder):
    return oracle(*around(middle, folder / "plain"))


def test_the_corpus_case_converts_with_a_c_plugin(corpus, examples, tmp_path):
    case, plugin = corpus / "cases/unknown_domain_op", ("--plugin", examples / "libsquash.so")
    feeds, expected = {"images": np.load(case / "input_0.npy")}, np.load(case / "output_0.npy")
    assert_close(run_on(case / "model.onnx", feeds, tmp_path, *plugin), [expected])
    flags = ("--calib", case / "input_0.npy", "--target", "hailo8", *plugin)
    edgewise("convert", case / "model.onnx", *flags, "-o", tmp_path / "c")
    (found,) = run_on(tmp_path / "c/model.ewm", feeds, tmp_path, *plugin)
    assert snr_db(found, expected) > 30
    segments = manifest_of(tmp_path / "c/bundle")["segments"]
    assert [one["runtime_file"] for one in segments] == ["npu_0.ewm", "host_0.ewm", "npu_1.ewm"]
    assert list((tmp_path / "c/bundle").glob("npu_1_calibration*"))
    # The file does not name the plug-in, so nothing loads it.
    error = refusal("run", tmp_path / "c/model.ewm", case / "input_0.npy")
    assert (error["code"], "--plugin" in error["help"]) == ("unsupported-operator", True)
    assert b"libsquash" not in (tmp_path / "c/model.ewm").read_bytes()


def test_the_corpus_case_converts_with_a_python_callable(corpus, register, tmp_path):
    case = corpus / "cases/unknown_domain_op"
    x, expected = np.load(case / "input_0.npy"), np.load(case / "output_0.npy")
    ew.parse(case / "model.onnx", tmp_path / "early.ewa")
    register(SQUASH, lambda x, **_: np.tanh(x))
    ew.convert(case / "model.onnx", tmp_path, calib=x, threads=2)
    assert_close(ew.Model(tmp_path / "early.ewa").run(x), [expected])
    emulated, compiled = (
        ew.Model(tmp_path / "model.ewa", stage=stage).run(x)[0]
        for stage in ("quantized", "compiled")
    )
    assert emulated.tobytes() == compiled.tobytes()
    assert snr_db(compiled, expected) > 30


def test_the_shape_function_stands_in_for_missing_declarations(examples, tmp_path):
    model, feeds = around(squash, tmp_path)
    plugin = ("--plugin", examples / "libsquash.so")
    expected = expected_of(lambda g, x: g.Mul(g.Tanh(x), 3.0), tmp_path)
    calib = ("--calib", *input_flags(feeds, tmp_path))
    answer = edgewise("convert", model, *plugin, *calib, "-o", tmp_path / "c")
    assert (answer["int8_mac_share"], "opaque-operator" in codes(answer)) == (1, False)
    assert_close(
        run_on(tmp_path / "c/model.ewa", feeds, tmp_path, *plugin, "--stage", "parsed"), expected
    )
    assert_compiled_equals_emulator(tmp_path / "c", feeds, tmp_path, *plugin)
    edgewise("parse", model, "-o", tmp_path / "interpreted.ewa")
    assert_close(run_on(tmp_path / "interpreted.ewa", feeds, tmp_path, *plugin), expected)


def test_inputs_outputs_and_attributes_arrive_as_the_file_has_them(register, tmp_path):
    seen = {}

    def run(x, absent, sizes, **attributes):
        seen.update(attributes, absent=absent)
        return np.split(x[:, ::-1], [sizes[0]], axis=1)

    def shape(x, absent, sizes, **_):
        return [ew.TensorType((1, size, *x.shape[2:])) for size in sizes.value]

    attributes = {"count": 3, "gain": np.inf, "word": "é", "axes": [1, 2], "words": ["a", "b"]}
    attributes["options"] = b"\xff\0\x01"
    table = onnx.numpy_helper.from_array(np.eye(2, dtype=np.int32))

    def private(g, x):
        return g.Mul(*g.Part(x, "", [1, 3], outputs=2, domain="my", table=table, **attributes))

    g = Graph()
    model = g.save(tmp_path, private(g, g.Relu(g.input(1, 4, 2, 3))))
    register("my::Part", run, shape)
    ew.compile(model, tmp_path / "m.ewm")
    x = np.maximum(g.feeds["x0"], 0)[:, ::-1]
    assert_close(ew.Model(tmp_path / "m.ewm").run(g.feeds), [x[:, :1] * x[:, 1:]])
    assert seen.pop("table").tolist() == [[1, 0], [0, 1]]
    assert seen == attributes | {"absent": None}


def test_a_tflite_operator_gets_its_tensors_channels_last(register, tmp_path):
    net = Net()
    net.add("Mirror", [net.input(Graph().noise(1, 2, 3, 4))], b"\x07")
    model = net.save(tmp_path)
    register("Mirror", lambda x, custom_options: x[:, :, ::-1] * custom_options[0])
    (values,) = net.feeds.values()
    assert_close(ew.Model(model).run(values), [values[:, :, ::-1] * 7])


@pytest.mark.parametrize(
    ("run", "shape", "words"),
    [
        (lambda x, gain: 1 / 0, lambda x, gain: x, "ZeroDivisionError"),
        (lambda x, gain: x[0], lambda x, gain: x, "its shape function says float32[1,4,6,8]"),
        (lambda x, gain: None, lambda x, gain: x, "must give arrays"),
        (lambda x, gain: x, lambda x, gain: x.shape, "must give a TensorType"),
        (lambda x, gain: x, lambda x, gain: [x, x], "2 outputs, and the node has 1"),
        (lambda x, gain: x, lambda x, gain: ew.TensorType((-1,)), "negative"),
    ],
)
def test_a_faulty_python_operator_is_named(register, tmp_path, run, shape, words):
    model, feeds = around(squash, tmp_path)
    register(SQUASH, run, shape)
    with pytest.raises(ew.Error, match=SQUASH) as failure:
        ew.convert(model, tmp_path / "c", calib=feeds)
    assert (failure.value.code, words in failure.value.message) == ("operator-failed", True)
    assert (failure.value.__cause__ is not None) == ("must" in words or "Error" in words)


def test_a_definition_with_other_shapes_cannot_overrun_the_model(register, tmp_path):
    model, feeds = around(squash, tmp_path)
    register(SQUASH, lambda x, gain: x)
    loaded = ew.Model(model)
    register(SQUASH, lambda x, gain: np.zeros(9999), lambda x, gain: ew.TensorType((9999,)))
    with pytest.raises(ew.Error, match=r"9999.*the model expects"):
        loaded.run(feeds)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "invalid ELF"),
        ("int other;", "ew_plugin_operators"),
        (
            "const ew_operator* ew_plugin_operators(void) {"
            ' static ew_operator list[2] = {{"A"}}; return list; }',
            "A lacks",
        ),
    ],
)
def test_what_is_no_plugin_is_refused(tmp_path, source, words):
    model, _ = around(squash, tmp_path)
    error = refusal(
        "inspect", model, "--plugin", build_plugin(source, tmp_path) if source else model
    )
    assert (error["code"], words in error["message"]) == ("plugin-invalid", True)
