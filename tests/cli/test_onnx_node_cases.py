"""ONNX's own node tests: each case of a supported operator passes or is refused by name."""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, execute, input_flags, saved_outputs

import onnx
from onnx import numpy_helper

CASES = Path("/usr/share/libonnx-testdata/data/node")
TABLES = "".join(path.read_text() for path in (ROOT / "src/onnx").glob("*.cpp"))
OPERATORS = sorted(re.findall(r'^ +\{"([A-Z]\w+)",', TABLES, re.MULTILINE))
# Newer than the packaged cases.
WITHOUT_CASES = {"Gelu", "Mish"}
# NumPy has no bfloat16, and an input's size of 0 counts as free. With aligned corners and a
# fractional size, ONNX's reference code and ONNX Runtime disagree; test_import.py holds Edgewise to
# ONNX Runtime there.
LEFT_OUT = re.compile(r"BFLOAT16|allowzero|zero_size|resize_downsample_scales_\w+_align_corners")
REFUSALS = ("unsupported-operator", "invalid-model")
LIMITS = re.compile(
    r"STRING|u?int16|uint32|uint64|3d|mask|argmax|maxpool_2d_uint8|crop|exclude_outside"
    r"|fmod|mixed_sign_float|pow_types_(int|float$)"
)


@pytest.fixture(scope="module")
def cases():
    if not CASES.exists():
        pytest.skip("libonnx-testdata is not installed")
    found = defaultdict(list)
    for path in sorted(CASES.glob("*/model.onnx")):
        model = onnx.load(path)
        values = [*model.graph.input, *model.graph.output]
        on_tensors = all(value.type.HasField("tensor_type") for value in values)
        # Training outputs are random or are batch statistics; Edgewise warns and does inference.
        if len(model.graph.node) == 1 and on_tensors and "training" not in path.parent.name:
            found[model.graph.node[0].op_type].append(path)
    return found


def tensors(case, kind):
    paths = sorted(case.parent.glob(f"test_data_set_0/{kind}_*.pb"))
    return [onnx.load_tensor(path) for path in paths]


def passes(case, folder):
    """Runs with all inputs but the first as constants, which is how models give them."""
    model = onnx.load(case)
    model.opset_import[0].version = max(model.opset_import[0].version, 7)
    graph, given = model.graph, tensors(case, "input")
    takes_shapes = graph.node[0].op_type in ("Constant", "ConstantOfShape", "Range")
    feeds = {} if takes_shapes else {graph.input[0].name: numpy_helper.to_array(given[0])}
    for value, tensor in list(zip(graph.input, given, strict=True))[len(feeds) :]:
        tensor.name = value.name
        graph.initializer.append(tensor)
    if takes_shapes:
        graph.input.append(onnx.helper.make_tensor_value_info("unused", 1, [1]))
        feeds["unused"] = np.zeros(1, np.float32)
    if graph.node[0].op_type == "LayerNormalization":
        del graph.output[1:]  # Statistics for training, which every case asks for.
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")

    flags = input_flags(feeds, folder)
    process = execute("run", folder / "model.onnx", "--input", *flags, "-o", folder, "--json")
    if process.returncode != 0:
        assert process.returncode == 2, case
        assert json.loads(process.stdout)["diagnostics"][-1]["code"] in REFUSALS, case
        return False
    wanted = tensors(case, "output")[: len(graph.output)]
    for found, tensor in zip(saved_outputs(folder), wanted, strict=True):
        expected = numpy_helper.to_array(tensor)
        assert found.shape == expected.shape, case
        np.testing.assert_allclose(found, expected.astype(float), 1e-3, 1e-5, err_msg=str(case))
    return True


@pytest.mark.parametrize("operator", sorted(set(OPERATORS) - WITHOUT_CASES))
def test_each_case_passes_or_is_refused_for_a_known_limit(cases, operator, tmp_path):
    usable = [case for case in cases[operator] if not LEFT_OUT.search(case.parent.name)]
    names = {case.parent.name: passes(case, tmp_path / case.parent.name) for case in usable}
    assert any(names.values())
    assert [name for name, passed in names.items() if not passed and not LIMITS.search(name)] == []


def test_the_manual_lists_the_operators():
    section = (ROOT / "docs/models.md").read_text().split("## Operators")[1].split("\n## ")[0]
    rows = "".join(line.split("|")[2] for line in section.splitlines()[4:] if line.startswith("|"))
    assert sorted(re.findall(r"\w+", rows)) == OPERATORS
