"""ONNX's own node tests: each case of a supported operator passes or is refused by name."""

import re
import warnings
from collections import Counter

import edgewise as ew
import node_cases
import numpy as np
import pytest
from native import call
from test_export_onnx import OPSETS, checked, run
from test_microsoft_operators import OPERATORS

WITHOUT_CASES = {f"com.microsoft::{name}" for name in OPERATORS}
# These are in test_control_flow.py.
WITHOUT_CASES |= {
    f"Sequence{word}" for word in ("At", "Construct", "Empty", "Erase", "Insert", "Length")
}
WITHOUT_CASES |= {"ConcatFromSequence", "MaxRoiPool", "SplitToSequence"}


@pytest.fixture(scope="module")
def results():
    if not node_cases.PACKAGED.exists():
        pytest.skip("libonnx-testdata is not installed")
    return node_cases.results()


@pytest.mark.parametrize("operator", sorted(set(node_cases.operators()) - WITHOUT_CASES))
def test_no_case_is_wrong_and_some_pass(results, operator):
    assert [result for result in results[operator] if result.verdict == "wrong"] == []
    assert any(result.verdict == "passed" for result in results[operator])


def test_the_operators_without_cases_are_those_that_meet_onnx_runtime_instead(results):
    assert {operator for operator, found in results.items() if not found} == WITHOUT_CASES


def test_the_operator_page_is_current(results):
    """This also shows any case that begins to be refused."""
    if not call("dpkg-query", "-Wf", "${Version}", "libonnx-testdata").startswith("1.12."):
        pytest.skip("the page counts the cases of another libonnx-testdata")
    assert node_cases.PAGE.read_text() == node_cases.page(results), "run tests/cli/node_cases.py"


def fault_of(case, folder, opset):
    """Null for a case that Edgewise cannot import, and empty for one that comes back right."""
    # A computed size would keep this node at its own opset, which ONNX Runtime lacks.
    inputs = node_cases.write_inputs(case, folder, computed=int(case.operator != "HammingWindow"))
    written = folder / "exported.onnx"
    try:
        with warnings.catch_warnings(action="ignore"):
            answer = ew.export(
                folder / "model.onnx", written, format="onnx", opset=opset, threads=1
            )
    except ew.Error as error:
        return str(error) if node_cases.judge(case).verdict == "passed" else None
    if any(one["code"] == "opaque-operator" for one in answer["diagnostics"]):
        return None
    try:
        feeds = {name: np.load(path) for name, path in inputs.items()}
        feeds |= {name: np.int32(own) for name, own in feeds.items() if own.dtype == np.int16}
        found = run(checked(written), feeds)
    except Exception as error:
        return str(error)
    return "".join(map(node_cases.difference, found, case.outputs))


def test_exported_cases_run_on_onnx_runtime(tmp_path):
    """Each case is written at one of the opsets, and an operator's cases take turns."""
    known, turns, faults, passed = node_cases.operators(), Counter(), {}, 0
    for case in node_cases.generated_cases():
        if case.operator not in known or re.search("|".join(node_cases.LEFT_OUT), case.name):
            continue
        turns[case.operator] += 1
        opset = OPSETS[(turns[case.operator] - 1) * 4 % len(OPSETS)]
        fault = fault_of(case, tmp_path, opset)
        passed += fault == ""
        if fault and not (case.operator == "RoiAlign" and "needs opset 16" in fault):
            faults[case.name, opset] = fault
    assert not faults, "\n".join(f"{key}: {fault[:250]}" for key, fault in faults.items())
    assert passed > 800
