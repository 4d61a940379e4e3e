import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.paddle.cover import coverage


def program(seed, columns=3):
    random = np.random.default_rng(seed)
    return np.exp(random.normal(9, 2, (60, 1)) + random.normal(0, 0.3, (60, columns)))


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([0, 1e-9, 0.5, 1e12]))
def test_coverage_is_a_share_and_whole_for_the_program_itself(seed, columns, scale):
    parent = program(seed, columns)
    assert 0 < coverage(parent, scale * program(seed + 1, columns)) <= 1
    assert coverage(parent, parent) == pytest.approx(1)


def test_a_smaller_program_is_covered_only_in_shape():
    assert coverage(program(0), program(1) / 100) < 0.3
    assert coverage(program(0), program(1) / 100, shape_only=True) > 0.9


def test_a_counter_that_follows_no_other_is_still_compared():
    alone = np.random.default_rng(5).normal(0, 1, (60, 1))
    assert coverage(np.hstack([program(0), alone]), np.hstack([program(0), alone + 5])) < 0.1


def test_a_resource_that_the_parent_never_uses_is_covered_if_the_proxy_leaves_it_too():
    assert coverage(np.zeros((20, 2)), np.zeros((9, 2))) == 1
    assert coverage(np.zeros((20, 2)), np.ones((9, 2))) < 0.01


def test_nyx_covers_itself_with_huge_pages_and_not_incflo(shared):
    nyx, incflo, groups = (
        pd.read_csv(shared / f"data/paddle/{name}.csv")
        for name in ("scaling_nyx", "scaling_incflo", "counter_groups")
    )
    plain, huge = (rows for _, rows in nyx.groupby("workload"))
    for name, counters in groups.groupby("group")["counter"]:
        parent = plain[counters].to_numpy()
        # Huge pages are meant to change how the TLB behaves.
        assert coverage(parent, huge[counters].to_numpy()) >= (0.95 if name == "TLB" else 0.99)
        assert coverage(parent, incflo[counters].to_numpy()) <= 0.2
