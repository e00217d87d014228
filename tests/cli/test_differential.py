"""A slice of `./dev differential`, whose floors must allow for the worst of thousands of graphs."""

from functools import cache
from statistics import median

import differential
import pytest

SEEDS = range(52)
check = cache(differential.check)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_is_right_at_every_step(seed):
    refusals, int8_db = check(seed)
    assert refusals == []  # TFLite can hold the graph of each of these seeds.
    assert int8_db >= 30


def test_int8_is_usually_much_nearer_to_float():
    assert median(check(seed)[1] for seed in SEEDS) >= 41
