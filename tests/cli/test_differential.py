"""A slice of `./dev differential`."""

import pytest
from differential import check


@pytest.mark.parametrize("seed", range(52))
def test_a_random_graph_is_right_at_every_step(seed):
    assert set(check(seed)) <= {"tflite"}
