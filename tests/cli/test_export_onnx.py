"""`export --format onnx` and `qdq`: ONNX's checker passes the files, and ONNX Runtime runs them."""

import re
import zlib
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import Graph
from harness import (
    DEMO,
    assert_close,
    diagnostic,
    edgewise,
    oracle,
    refusal,
    run_on,
    shape_flags,
    snr_db,
)
from onnx import TensorProto, helper
from test_cases import RUNNABLE, Case
from test_tflite import FLOAT_MODELS, picture_feeds
from test_tflite_ssd import ssd
from tflite_files import OpResolverType, litert

OPSETS = range(11, 22)


def checked(path):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert len({node.name for node in model.graph.node}) == len(model.graph.node)
    reads = Counter(name for node in model.graph.node for name in node.input)
    assert all(reads[tensor.name] <= 1 for tensor in model.graph.initializer)
    return model


def exported(source, folder, *flags, opset=None, kind="onnx"):
    flags += ("--opset", opset) if opset else ()
    edgewise("export", source, "--format", kind, *flags, "-o", folder / "exported.onnx")
    return checked(folder / "exported.onnx")


def run(model, feeds):
    """Edgewise widens half-precision ports."""
    feeds = {name: x.astype(np.float32) if x.dtype.kind == "f" else x for name, x in feeds.items()}
    return oracle(model.SerializeToString(), feeds)


def round_trip(g, folder, *outputs, opset=None):
    source = g.save(folder, *outputs)
    model = exported(source, folder, opset=opset)
    assert_close(run(model, g.feeds), oracle(source, g.feeds))
    return model


def op_types(model):
    return [node.op_type for node in model.graph.node]


def attributes(node):
    return {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}


def everything_that_depends_on_the_opset():
    g = Graph(opset=21)
    x = g.input(1, 8, 7, 6)
    whole = g.Cast(g.Mul(x, 20.0), to=TensorProto.INT32)
    small = g.Cast(whole, to=TensorProto.INT8)
    other = g.random.integers(-99, 99, (7, 6))
    grid = g.noise(1, 4, 5, 2, scale=0.9)
    rows = g.random.integers(-7, 7, (1, 8, 9, 6))
    yield g
    yield from (g.HardSwish(x), g.Mish(x), g.Gelu(x), g.Gelu(x, approximate="tanh"))
    yield from (g.Softmax(x, axis=axis) for axis in (1, 2, 3))
    yield from g.Split(x, [3, 5], axis=1, outputs=2)
    yield g.LayerNormalization(x, g.noise(6), g.noise(6))
    for op_type in ("ReduceSum", "ReduceMean", "ReduceMin", "ReduceMax", "ReduceProd"):
        yield getattr(g, op_type)(x, [2])
    for mode in ("constant", "edge", "reflect", "wrap"):
        yield g.Pad(x, [0, 0, 2, 1, 0, 0, 1, 3], mode=mode)
    for more in ({"dilations": [2, 2]}, {"ceil_mode": 1}, {"ceil_mode": 1, "pads": [1, 1, 1, 0]}):
        window = {"kernel_shape": [2, 3], "strides": [2, 2]} | more
        yield g.MaxPool(x, **window)
        yield from (g.AveragePool(x, **window, count_include_pad=counts) for counts in (0, 1))
    for mode in ("nearest", "linear", "cubic"):
        for coordinates in ("half_pixel_symmetric", "align_corners", "asymmetric"):
            resize = {"mode": mode, "coordinate_transformation_mode": coordinates}
            yield g.Resize(x, "", [1, 1, 1.7, 2.3], **resize)
            yield g.Resize(x, "", "", [1, 8, 13, 11], **resize)
        for padding in ("zeros", "border", "reflection"):
            for corners in (0, 1):
                yield g.GridSample(x, grid, mode=mode, padding_mode=padding, align_corners=corners)
    for reduction in ("add", "mul", "min", "max"):
        yield g.ScatterElements(x, rows, g.noise(*rows.shape), axis=2, reduction=reduction)
        yield g.ScatterND(x, [[0, 3], [0, -1]], g.noise(2, 7, 6), reduction=reduction)
    yield g.GatherND(x, g.random.integers(0, 7, (1, 8, 3, 1)), batch_dims=2)
    yield g.Slice(x, [-1, 5], [-99, 0], [2, 3], [-2, -1])
    yield g.Mod(x, g.noise(6), fmod=1)
    integers = [g.Max(whole, np.int32(3)), g.Pow(whole, np.int32(3)), g.LessOrEqual(x, 0.5)]
    for op_type in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Add", "Min"):
        integers.append(getattr(g, op_type)(whole, other.astype(np.int32)))
        integers.append(getattr(g, op_type)(small, other.astype(np.int8)))
    yield from (g.Cast(y, to=TensorProto.FLOAT) for y in integers)


@pytest.mark.parametrize("opset", OPSETS)
def test_every_opset(tmp_path, opset):
    g, *outputs = everything_that_depends_on_the_opset()
    model = round_trip(g, tmp_path, *outputs, opset=opset)
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", opset)]
    assert model.ir_version == helper.find_min_ir_version_for(model.opset_import)
    graph = model.graph
    declared = {value.name for value in [*graph.value_info, *graph.output]}
    assert declared == {name for node in graph.node for name in node.output}
    since = {"HardSwish": 14, "GridSample": 16, "LayerNormalization": 17, "Mish": 18, "Gelu": 20}
    assert since.keys() & op_types(model) == {name for name in since if since[name] <= opset}


def test_the_forms_that_vendors_read(tmp_path):
    g = Graph()
    weights = g.tensor(g.noise(8, 8, 1, 1))
    x = g.Conv(g.input(1, 8, 6, 6), weights)
    left, right = g.Split(g.Mul(x, g.Sigmoid(x)), [3, 5], axis=1, outputs=2)
    x = g.Conv(g.Identity(g.Concat(right, left, axis=1)), weights)
    x = g.Resize(g.DepthToSpace(x, blocksize=2, mode="CRD"), "", "", [1, 2, 24, 24])
    x = g.AveragePool(g.Slice(x, [0, 4], [9, 9], [1, 3]), kernel_shape=[24, 5])
    y = g.Add(g.MatMul(g.Flatten(x), g.noise(2, 4)), g.noise(4))
    model = round_trip(g, tmp_path, y, opset=11)
    assert " ".join(op_types(model)) == (
        "Conv Sigmoid Mul Split Concat Conv DepthToSpace Resize "
        "Slice GlobalAveragePool Reshape Gemm"
    )
    nodes = {node.op_type: node for node in reversed(model.graph.node)}
    constants = {t.name: onnx.numpy_helper.to_array(t).tolist() for t in model.graph.initializer}
    assert set(attributes(nodes["Conv"])) == {
        "dilations",
        "group",
        "kernel_shape",
        "pads",
        "strides",
    }
    assert constants[nodes["Slice"].input[3]] == [3]
    assert constants[nodes["Resize"].input[2]] == [1, 1, 2, 2]
    assert (nodes["Conv"].name, nodes["Split"].name) == (g.nodes[0].name, g.nodes[3].name)
    assert nodes["Split"].output == [left, right]


def test_outputs_that_no_node_of_their_own_gives(tmp_path):
    g = Graph()
    x = g.input(2, 3)
    y = g.Relu(x)
    outputs = [x, g.Identity(x), y, g.Identity(y), g.Neg(g.noise(2))]
    model = round_trip(g, tmp_path, *outputs)
    assert [value.name for value in model.graph.output] == outputs
    assert op_types(model) == ["Relu"] + ["Identity"] * 3


@pytest.mark.parametrize(("op_type", "opset"), [("Relu", 17), ("Mish", 18), ("Gelu", 20)])
def test_the_default_opset_has_every_operator(tmp_path, op_type, opset):
    g = Graph(opset=21)
    model = round_trip(g, tmp_path, getattr(g, op_type)(g.input(2, 3)))
    assert (op_types(model), model.opset_import[0].version) == ([op_type], opset)


def test_a_recurrent_layer_is_one_node(tmp_path):
    g = Graph()
    outputs = g.LSTM(
        g.input(5, 2, 3), g.noise(1, 16, 3), g.noise(1, 16, 4), hidden_size=4, outputs=3
    )
    assert op_types(round_trip(g, tmp_path, *outputs)) == ["LSTM"]


def test_an_opset_that_lacks_the_means_is_an_error(tmp_path):
    g = Graph()
    source = g.save(tmp_path, g.RoiAlign(g.input(1, 2, 8, 8), [[0.0, 0, 4, 4]], [0]))
    error = refusal("export", source, "--format", "onnx", "--opset", 13, "-o", tmp_path / "x.onnx")
    assert (error["code"], error["nodes"]) == ("cannot-export", ["n0"])
    assert "needs opset 16" in error["message"]


def declared(g, folder, output, **shapes):
    model = g.model(output)
    if output in shapes:
        model.graph.output[0].CopyFrom(helper.make_tensor_value_info(output, 1, shapes.pop(output)))
    model.graph.value_info.extend(helper.make_tensor_value_info(n, 1, s) for n, s in shapes.items())
    model.opset_import.append(helper.make_opsetid("org.example", 3))
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def test_an_unknown_operator_is_copied(tmp_path):
    g = Graph()
    settings = {"gain": 0.5, "sizes": [1, 2], "kind": "odd", "domain": "org.example"}
    a, b = g.Fork(g.Relu(g.input(2, 3)), "", g.noise(3), outputs=2, **settings)
    model = exported(declared(g, tmp_path, g.Add(a, b), **{a: [2, 3], b: [2, 3]}), tmp_path)
    assert op_types(model) == ["Relu", "Fork", "Add"]
    assert model.graph.node[1] == g.nodes[1]
    assert helper.make_opsetid("org.example", 3) in model.opset_import


def test_a_loop_is_unrolled_with_what_its_body_reads(tmp_path):
    g = Graph(opset=13)
    x = g.input(2, 3)
    step, gain = g.Identity(g.Relu(x)), g.tensor(g.noise(3))
    body = onnx.parser.parse_graph(f"""
        body (int64 i, bool go, float[2,3] sum) => (bool again, float[2,3] next) {{
            again = Identity(go)
            more = Add(sum, {step})
            next = Mul(more, {gain})
        }}""")
    y = g.Loop(np.int64(3), np.bool_(True), x, body=body)
    source = declared(g, tmp_path, g.Tanh(y), **{y: [2, 3]})
    model = exported(source, tmp_path)
    assert "Loop" not in op_types(model)
    assert_close(run(model, g.feeds), oracle(source, g.feeds))


@pytest.mark.parametrize("opset", [9, 10, 13, 23])
def test_an_epilogue_keeps_its_opset(tmp_path, opset):
    g = Graph(opset)
    x = g.conv(g.input(1, 3, 8, 8), 3, 4, 3)
    if opset < 11:
        x = g.Pad(g.Clip(x, min=-1.0, max=2.0), pads=[0, 0, 1, 0, 0, 0, 0, 1], value=0.5)
        x = (g.Upsample if opset == 9 else g.Resize)(x, [1.0, 1, 2, 2], mode="linear")
    x = g.Reshape(g.Softmax(g.MaxPool(x, kernel_shape=[2, 2]), axis=1), [-1])
    chosen = g.Gather(x, g.NonZero(g.Greater(x, g.ReduceMean(x))))
    branches = {
        f"{side}_branch": onnx.parser.parse_graph(f"b () => (float[1,N] y) {{ y = {text} }}")
        for side, text in (("then", f"Neg({chosen})"), ("else", f"Exp({chosen})"))
    }
    y = g.If(g.Greater(g.ReduceSum(chosen, keepdims=0), 0.0), **branches)
    source = declared(g, tmp_path, y, **{y: [1, None]})
    model = exported(source, tmp_path, "--no-cut")
    assert model.opset_import[0].version == opset
    assert_close(run(model, g.feeds), oracle(source, g.feeds))


def test_an_epilogue_in_half_precision_is_widened(tmp_path):
    source = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        main (float16[6] x) => (float16[1,N] y) {
            truths = Cast<to = 9>(x)
            where = NonZero(truths)
            places = Cast<to = 10>(where)
            values = Gather(x, where)
            y = Add(places, values)
        }""")
    onnx.save(source, tmp_path / "model.onnx")
    (found,) = run(
        exported(tmp_path / "model.onnx", tmp_path), {"x": np.float16([0, 2, 0, 0, 5, 1])}
    )
    assert found.tolist() == [[3, 9, 6]]


@pytest.mark.parametrize("opset", [11, 21])
@pytest.mark.parametrize("regular", [False, True])
def test_the_suppression_of_an_ssd(tmp_path, regular, opset):
    net, _ = ssd(regular)
    source = net.save(tmp_path)
    found = run(exported(source, tmp_path, "--no-cut", opset=opset), net.feeds)
    *expected, count = litert(source, net.feeds)
    assert found.pop() == count > 3
    used = np.s_[:, : int(count[0])]  # LiteRT leaves the other rows as they were.
    assert_close([array[used] for array in found], [array[used] for array in expected])


def opset_for(name):
    return OPSETS[zlib.crc32(name.encode()) % len(OPSETS)]


@pytest.mark.parametrize("name", RUNNABLE)
def test_cases(corpus, tmp_path, name):
    case = Case(corpus / "cases" / name)
    flags = ("--no-cut", "--keep-outputs", *shape_flags(case.feeds))
    model = exported(case.model, tmp_path, *flags, opset=opset_for(name))
    assert_close(run(model, case.feeds), case.outputs, case.expected["tolerance"])


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_tflite_models(corpus, tmp_path, name):
    source = corpus / f"tflite/{name}.tflite"
    feeds = picture_feeds(min((corpus / "coco/eval").iterdir()), source, *FLOAT_MODELS[name])
    model = exported(source, tmp_path, opset=opset_for(name))
    assert_close(run(model, feeds), litert(source, feeds, OpResolverType.AUTO), 3e-4)


def test_onnx_models(corpus, tmp_path):
    sources = sorted((corpus / "onnx").glob("*.onnx"))
    assert sources
    for source in sources:
        feeds = {}
        for port in onnxruntime.InferenceSession(source).get_inputs():
            sizes = zip(port.shape, (1, 3, 64, 192), strict=True)
            shape = [size if isinstance(size, int) else free for size, free in sizes]
            dtype = np.float16 if "16" in port.type else np.float32
            feeds[port.name] = np.random.default_rng(0).random(shape).astype(dtype)
        model = exported(source, tmp_path, *shape_flags(feeds), opset=opset_for(source.name))
        for found, expected in zip(run(model, feeds), oracle(source, feeds), strict=True):
            error = np.abs(found - expected).max() / max(np.abs(expected).max(), 1e-3)
            assert error < (0.05 if re.search("fp16|qdq", source.name) else 1e-3), source.name


@pytest.mark.parametrize("opset", [11, 13, 21])
def test_qdq_computes_what_the_emulator_does(demo, tmp_path, opset):
    archive = tmp_path / "rounded.ewa"
    samples = ("--calib", DEMO / "calibration")
    edgewise("optimize", demo / "model.ewa", *samples, "--skip", "fusion", "-o", archive)
    model = exported(archive, tmp_path, kind="qdq", opset=opset)
    (port,) = onnxruntime.InferenceSession(DEMO / "shapes.onnx").get_inputs()
    feeds = {port.name: np.random.default_rng(0).random(port.shape, np.float32)}
    (found,) = run(model, feeds)
    (quantized,) = run_on(archive, feeds, tmp_path, "--stage", "quantized")
    (unrounded,) = oracle(DEMO / "shapes.onnx", feeds)
    assert snr_db(found, quantized) > snr_db(unrounded, quantized) + 10


def test_qdq_of_fused_layers_is_as_accurate_as_the_emulator(demo, tmp_path):
    """It has the exact SiLU in place of the fitted one, so single roundings fall otherwise."""
    answer = edgewise("export", demo / "model.ewa", "--format", "qdq", "-o", tmp_path / "a.onnx")
    assert "--calib" in diagnostic(answer, "sums-fused")["help"]
    (port,) = onnxruntime.InferenceSession(DEMO / "shapes.onnx").get_inputs()
    feeds = {port.name: np.random.default_rng(0).random(port.shape, np.float32)}
    (found,) = oracle(tmp_path / "a.onnx", feeds)
    (quantized,) = run_on(demo / "model.ewa", feeds, tmp_path, "--stage", "quantized")
    (unrounded,) = oracle(DEMO / "shapes.onnx", feeds)
    assert abs(snr_db(found, unrounded) - snr_db(quantized, unrounded)) < 2


def test_onnx_runtime_fuses_qdq(tmp_path):
    g = Graph()
    x = g.Relu(g.conv(g.input(1, 4, 8, 8), 4, 8, 3))
    x = g.MaxPool(g.Add(x, g.conv(x, 8, 8, 3)), kernel_shape=[2, 2])
    source = g.save(tmp_path, g.conv(g.Relu(g.conv(x, 8, 8, 3, group=8)), 8, 2))
    np.save(tmp_path / "samples.npy", g.noise(32, 4, 8, 8))
    exported(source, tmp_path, "--calib", tmp_path / "samples.npy", kind="qdq")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    found = onnxruntime.InferenceSession(tmp_path / "exported.onnx", options).run(None, g.feeds)
    fused = Counter(op_types(onnx.load(tmp_path / "fused.onnx")))
    # The last layer gives floats straight from its sums.
    assert (fused["QLinearConv"], fused["QLinearAdd"], fused["QuantizeLinear"]) == (3, 1, 1)
    assert snr_db(found[0], oracle(source, g.feeds)[0]) > 25
