import numpy as np
import pandas as pd
import pytest

from agent.paddle.select import NEIGHBOURS, PADDLE, SINGLE_BEST, families_by_name, select


@pytest.fixture
def inputs():
    return pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (80, 2)), columns=["size", "idle"])


def test_the_option_that_is_always_best_has_no_error(inputs):
    times = pd.DataFrame({"slow": 3 + inputs["size"], "fast": 1.0, "flaky": np.nan})
    assert set(select(inputs, times).shuffled.are.values()) == {0}


def test_picks_follow_the_features_but_not_far_beyond_them(inputs):
    small = inputs["size"] < 0
    times = pd.DataFrame({"broadcast": np.where(small, 1, 9.0), "merge": np.where(small, 2, 1.0)})
    new = pd.DataFrame({"size": [-0.7, 0.7, -50], "idle": 0.0}, ["small", "large", "strange"])
    found = select(inputs, times, new=new)
    assert found.recommendations == {"small": "broadcast", "large": "merge", "strange": "merge"}
    assert found.shuffled.are[PADDLE] < found.shuffled.are[SINGLE_BEST] / 2
    assert all(errors.min() >= 0 for errors in found.shuffled.errors.values())


def test_names_that_only_count_rows_make_no_families():
    assert families_by_name(pd.Series([f"job{n}" for n in range(20)])) is None
    assert families_by_name(pd.Series([str(n) for n in range(20)])) is None


def test_real_solvers_are_picked_better_than_by_always_taking_one(shared):
    features, times = (pd.read_csv(shared / f"data/paddle/solver_{n}.csv") for n in ("features", "times"))
    found = select(features.iloc[:, 1:], times.iloc[:, 1:], families_by_name(features["matrix"]))
    are = found.shuffled.are
    assert (are[SINGLE_BEST], are[NEIGHBOURS]) == pytest.approx((0.066, 0.012), abs=0.004)
    assert are[PADDLE] <= 0.05
    assert found.families == 16
    assert found.by_family.are[PADDLE] > are[PADDLE]
