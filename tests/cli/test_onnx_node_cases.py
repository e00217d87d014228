"""ONNX's own node tests: each case of a supported operator passes or is refused by name."""

import node_cases
import pytest

# So that only one worker runs the cases.
pytestmark = pytest.mark.xdist_group("node cases")


@pytest.fixture(scope="module")
def results():
    if not node_cases.PACKAGED.exists():
        pytest.skip("libonnx-testdata is not installed")
    return node_cases.results()


@pytest.mark.parametrize("operator", node_cases.operators())
def test_no_case_is_wrong_and_some_pass(results, operator):
    assert [result for result in results[operator] if result.verdict == "wrong"] == []
    assert not results[operator] or any(result.verdict == "passed" for result in results[operator])


def test_the_operator_page_is_current(results):
    """This also shows any case that begins to be refused."""
    assert node_cases.PAGE.read_text() == node_cases.page(results), "run tests/cli/node_cases.py"
