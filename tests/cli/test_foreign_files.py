"""Other frameworks' files are told by content, and answered with the way to ONNX or TFLite."""

import io
import json
import pickle
import struct
import zipfile
from itertools import permutations

import onnx
import pytest
from harness import edgewise, refusal


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *content):
    """A protobuf field that holds one integer, or strings and other fields."""
    if isinstance(content[0], int):
        return varint(number << 3) + varint(content[0] % 2**64)
    payload = b"".join(content)
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def zip_of(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, "content")
    return buffer.getvalue()


def safetensors(header_length):
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})
    return struct.pack("<Q", header_length) + header.ljust(header_length).encode() + bytes(4)


GRAPH_DEF = field(1, field(1, b"x"), field(2, b"Placeholder")) + field(4, field(1, 27))
SAVED_MODEL = field(1, 1) + field(2, field(1, field(4, b"serve")), field(2, GRAPH_DEF))
CAFFE_LAYER = field(100, field(1, b"conv1"), field(2, b"Convolution"), field(4, b"conv1"))
PADDLE_BLOCK = field(1, field(1, 0), field(2, -1), field(3, field(1, b"feed")))
TORCH_MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)

FILES = [
    (SAVED_MODEL, "SavedModel", "from_saved_model"),
    (b"saved_model_schema_version: 1\nmeta_graphs {\n", "SavedModel", "--saved-model"),
    (zip_of("net/saved_model.pb"), "SavedModel", "from_saved_model"),
    (GRAPH_DEF, "frozen TensorFlow graph", "--graphdef"),
    (b'# A graph\nnode {\n  name: "x"\n  op: "Placeholder"\n}', "text form", "from_frozen_graph"),
    (b"\x89HDF\r\n\x1a\n" + bytes(64), "Keras", "from_keras_model"),
    (zip_of("metadata.json", "config.json", "model.weights.h5"), "Keras", "from_keras_model"),
    (field(1, b"LeNet") + CAFFE_LAYER, "Caffe", ".prototxt"),
    (CAFFE_LAYER, "Caffe", ".prototxt"),
    (field(1, b"VGG") + field(2, field(4, b"conv1"), field(5, 4)), "Caffe", ".prototxt"),
    (zip_of("best/data.pkl", "best/data/0"), "PyTorch checkpoint", "torch.onnx.export"),
    (zip_of("m/data.pkl", "m/code/__torch__.py", "m/constants.pkl"), "TorchScript", "jit.load"),
    (zip_of("m/archive_format", "m/models/model.json"), "exported program", "export.load"),
    (TORCH_MAGIC + pickle.dumps(1001, protocol=2), "old pickle format", "torch.onnx.export"),
    (pickle.dumps({"w": 1}, protocol=4), "pickle", "torch.onnx.export"),
    *[(safetensors(n), "safetensors", "torch.onnx.export") for n in (96, 0x108, 0x13C, 0x280)],
    (PADDLE_BLOCK + field(4, field(1, 0)), "Paddle", "paddle2onnx"),
    (b'{"base_code":{"magic":"pir","version":1},"program":{}}', "Paddle", "paddle2onnx"),
    (b"# Tiny\r\n\r\n[net]\r\nbatch=1\r\n[convolutional]\r\n", "Darknet", "darknet2onnx"),
    (struct.pack("<3iq4f", 0, 2, 5, 32013312, 1, 2, 3, 4), "Darknet", "darknet2onnx"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS", "git lfs pull"),
    (zip_of("model.onnx"), "ZIP", "unpack"),
]


@pytest.mark.parametrize(("content", "what", "way"), FILES, ids=[what for _, what, _ in FILES])
def test_a_foreign_file(tmp_path, content, what, way):
    (tmp_path / "model.onnx").write_bytes(content)
    error = refusal("inspect", tmp_path / "model.onnx")
    assert error["code"] == "wrong-file-kind"
    assert what in error["message"].split("` is ")[1]
    assert way in error["help"]


def test_a_saved_model_folder(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(SAVED_MODEL)
    error = refusal("inspect", tmp_path)
    assert error["code"] == "wrong-file-kind"
    assert "SavedModel" in error["message"]
    assert "from_saved_model" in error["help"]


@pytest.mark.parametrize(
    "producer", [b"TFL3", b"..TFL3", b'layer { top: "x" }', SAVED_MODEL[4:]], ids=range(4)
)
def test_onnx_is_onnx_whichever_field_comes_first(tmp_path, producer):
    graph = onnx.parser.parse_graph("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    fields = [field(1, 8), field(2, producer), field(7, graph.SerializeToString())]
    for order in permutations([*fields, field(8, field(2, 17))]):
        (tmp_path / "model").write_bytes(b"".join(order))
        assert edgewise("inspect", tmp_path / "model")["kind"] == "onnx"
