"""Runs ONNX's own node cases. As a script, it writes the results to docs/operators.md."""

import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import edgewise as ew
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/operators.md"
PACKAGED = Path("/usr/share/libonnx-testdata/data/node")
REFUSALS = ("unsupported-operator", "invalid-model")
# Edgewise computes these types in float32, and the expected values are rounded to them.
TOLERANCES: dict[int, float] = {TensorProto.FLOAT16: 4e-3, TensorProto.BFLOAT16: 3e-2}
# By pattern of the case's name.
LEFT_OUT = {
    r"packaged/.*(to_BFLOAT16|BFLOAT16_to)": "its bfloat16 is stored as uint16",
    r"packaged/test_qlinearmatmul_.D_int8": "its expected values wrap, where later ones saturate",
    r"log1p_near_negative_one_float64": "its input is -1 once it is rounded to float32",
    r"training": "training mode; Edgewise warns and does inference",
    r"resize_downsample_scales_\w+_align_corners|large_count_include_pad_is_1_ceil_mode_is_True"
    r"|maxunpool_export_with_output_shape": (
        "the case and ONNX Runtime disagree; Edgewise follows ONNX Runtime"
    ),
}


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list[TensorProto]
    outputs: list[TensorProto]

    @property
    def operator(self) -> str:
        node = self.model.graph.node[0]
        return f"{node.domain}::{node.op_type}" if node.domain else str(node.op_type)


@dataclass
class Result:
    case: str
    verdict: Literal["passed", "refused", "left out", "wrong"]
    reason: str = ""


def operators() -> list[str]:
    tables = "".join(path.read_text() for path in (ROOT / "src/onnx_ops").glob("*.cpp"))
    listed = re.findall(r'(?:^|\},) +\{"((?:[\w.]+::)?[A-Z]\w+)",', tables, re.MULTILINE)
    return sorted({*listed, "If", "Loop", "Scan"})


def unsupported() -> list[str]:
    return sorted(
        {one.name for one in onnx.defs.get_all_schemas() if not one.domain} - {*operators()}
    )


def is_one_node_on_tensors(model: onnx.ModelProto) -> bool:
    values = [*model.graph.input, *model.graph.output]
    return len(model.graph.node) == 1 and all(v.type.HasField("tensor_type") for v in values)


def packaged_cases() -> Iterator[Case]:
    for path in sorted(PACKAGED.glob("*/model.onnx")):
        model = onnx.load(path)
        if is_one_node_on_tensors(model):
            inputs, outputs = (
                [onnx.load_tensor(file) for file in sorted(path.parent.glob(f"*_0/{kind}_*.pb"))]
                for kind in ("input", "output")
            )
            yield Case(f"packaged/{path.parent.name}", model, inputs, outputs)


@cache
def generated_cases() -> list[Case]:
    def as_tensors(values: Sequence[Any]) -> list[TensorProto]:
        return [
            v if isinstance(v, TensorProto) else numpy_helper.from_array(np.asarray(v))
            for v in values
        ]

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    return [
        Case(f"generated/{case.name}", case.model, *map(as_tensors, case.data_sets[0]))
        for case in cases
        if case.model and case.data_sets and is_one_node_on_tensors(case.model)
    ]


def as_array(tensor: TensorProto) -> NDArray[Any]:
    array = numpy_helper.to_array(tensor)
    return array.astype(np.float32) if tensor.data_type in TOLERANCES else array


def write_inputs(case: Case, folder: Path, computed: int) -> dict[str, Path]:
    """Gives the files that feed the first `computed` inputs. The others become constants."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.opset_import[0].version = max(model.opset_import[0].version, 7)
    graph, feeds = model.graph, {}
    for index, (value, tensor) in enumerate(zip(graph.input, case.inputs, strict=True)):
        array = as_array(tensor)
        # A declared size of 0 counts as free, and an array file holds only NumPy's own numbers.
        if (
            index < computed
            and array.size > 0
            and array.dtype.isbuiltin == 1
            and array.dtype != "O"
        ):
            feeds[value.name] = array
        else:
            graph.initializer.append(tensor)
            graph.initializer[-1].name = value.name
    if not feeds:
        graph.input.append(helper.make_tensor_value_info("unused", TensorProto.FLOAT, [1]))
        feeds["unused"] = np.zeros(1, np.float32)
    if case.operator == "LayerNormalization":
        del graph.output[1:]  # Statistics for training, which every case asks for.
    onnx.save(model, folder / "model.onnx")
    for index, array in enumerate(feeds.values()):
        np.save(folder / f"input_{index}.npy", array)
    return {name: folder / f"input_{index}.npy" for index, name in enumerate(feeds)}


def difference(found: NDArray[Any], wanted: TensorProto) -> str:
    expected = as_array(wanted)
    if found.shape != expected.shape:
        return f"the shape is {found.shape}, not {expected.shape}"
    if expected.dtype.kind in "biu":
        same = np.array_equal(found, expected)
    else:
        loose = TOLERANCES.get(wanted.data_type)
        same = np.allclose(found, expected, loose or 1e-3, loose or 1e-5, equal_nan=True)
    return "" if same else f"{found.ravel()[:8]} is not {expected.ravel()[:8]}"


def cause_of(message: str) -> str:
    """The message without the names that differ from case to case."""
    cause = re.sub(r"^.*?(node|usable model|cannot be run): (for \S+, )?", "", message)
    if "element type" in cause or "supported type" in cause:
        return "an element type that Edgewise lacks"
    return re.sub(r"reading `.*`, (an optional output) of \S+,", r"\1", cause)


def attempt(case: Case, computed: int) -> Result:
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        folder = Path(name)
        inputs = write_inputs(case, folder, computed)
        try:
            ew.run(folder / "model.onnx", inputs, output=folder, threads=1)
        except ew.Error as failure:
            error = failure.diagnostics[-1]
            if error["code"] in REFUSALS:
                return Result(case.name, "refused", cause_of(error["message"]))
            return Result(case.name, "wrong", str(failure))
        wanted = case.outputs[:1] if case.operator == "LayerNormalization" else case.outputs
        for index, tensor in enumerate(wanted):
            if fault := difference(np.load(folder / f"output_{index}.npy"), tensor):
                return Result(case.name, "wrong", f"output {index}: {fault}")
    return Result(case.name, "passed")


def judge(case: Case) -> Result:
    """A case runs with its first input computed, as in most models, and with none computed."""
    for pattern, reason in LEFT_OUT.items():
        if re.search(pattern, case.name):
            return Result(case.name, "left out", reason)
    folded = attempt(case, computed=0)
    takes_shapes = case.operator in ("Constant", "ConstantOfShape", "Range")
    return attempt(case, computed=1) if folded.verdict == "passed" and not takes_shapes else folded


def results() -> dict[str, list[Result]]:
    found: dict[str, list[Result]] = {operator: [] for operator in operators()}
    for case in [*packaged_cases(), *generated_cases()]:
        if case.operator in found:
            found[case.operator].append(judge(case))
    return found


def row(title: str, outcomes: list[Result], why: str) -> str:
    counts = Counter(result.verdict for result in outcomes)
    cells = [title, *(str(counts[v]) for v in ("passed", "refused", "left out", "wrong")), why]
    return f"| {' | '.join(cells)} |\n"


def reasons(outcomes: list[Result]) -> str:
    counts = Counter(result.reason for result in outcomes if result.verdict != "passed")
    listed = "; ".join(f"{reason} ({count})" for reason, count in sorted(counts.items()))
    return listed if outcomes else "ONNX has no case for it on tensors alone"


def page(found: dict[str, list[Result]]) -> str:
    everything = [result for outcomes in found.values() for result in outcomes]
    packaged = sum(result.case.startswith("packaged/") for result in everything)
    return f"""# ONNX operators

Edgewise converts these {len(found)} operators. The table counts ONNX's own single-node test cases:
{packaged} from Debian's `libonnx-testdata`, and {len(everything) - packaged} that the `onnx` \
package {onnx.__version__} generates, up to opset {onnx.defs.onnx_opset_version()}.

A case passes if it gives the expected outputs both with its first input computed and with every
input constant. A refusal is an error that says what is not supported. The element types are
float32, int8, uint8, uint16, int32, int64 and bool; float16, bfloat16 and float64 are computed in
float32, and int16 in int32.
LayerNormalization's cases run without the statistics that it gives for training.

**Not supported:** {", ".join(unsupported())}; and all of `ai.onnx.ml` and `ai.onnx.preview`.

`PYTHONPATH=build/release/python build/venv/bin/python tests/cli/node_cases.py` writes this page,
and a test keeps it current.

| Operator | Passed | Refused | Left out | Wrong | Why |
|---|--:|--:|--:|--:|---|
{row("**All**", everything, "")}""" + "".join(
        row(operator, outcomes, reasons(outcomes)) for operator, outcomes in found.items()
    )


if __name__ == "__main__":
    PAGE.write_text(page(results()))
