import math

import pytest

from agent.search import Measurement, explain
from tests.support.search import SPARK, TODAY, knobs, noisy, sampled, seconds


def named(job, seed):
    found = explain(knobs(8), sampled(knobs(8), noisy(job, 0.08, seed), 24, seed), "minimize", seed=seed)
    return [effect.option for effect in found.effects if effect.matters]


def test_a_planted_cause_is_named_and_nothing_else():
    assert sum(named(lambda config: 1 + 0.5 * config["x5"], seed) == ["x5"] for seed in range(10)) >= 9


def test_pure_noise_names_nothing():
    assert sum(not named(lambda config: 1, seed) for seed in range(10)) >= 9


@pytest.mark.parametrize("count", [40, 260])
def test_curves_predictions_and_noise_are_close_to_the_truth(count):
    found = explain(SPARK, sampled(SPARK, noisy(seconds, 0.04, 0), count, 0), "minimize", TODAY)
    effect = found["partitions"]
    assert effect is found.effects[0]
    assert effect.curve == pytest.approx([seconds({"partitions": value}) for value in effect.values], rel=0.1)
    assert all(
        low < middle < high for low, middle, high in zip(effect.low, effect.curve, effect.high, strict=True)
    )
    assert found.predict([TODAY]) == pytest.approx([seconds(TODAY)], rel=0.05)
    assert 0.025 < found.noise < 0.06
    assert 0.9 < found.held_out_r2 < 1


def test_a_metric_that_is_often_zero_can_be_explained():
    runs = sampled(knobs(5), lambda config: 4e9 * max(0, 0.6 - config["x1"]), 25, seed=0)
    effect = explain(knobs(5), runs, "minimize").effects[0]
    assert (effect.option, effect.matters) == ("x1", True)
    assert effect.curve[0] == pytest.approx(2.4e9, rel=0.15)


@pytest.mark.parametrize("values", [[], [1.0], [None] * 6, [2.0] * 6])
def test_too_little_to_go_on_explains_nothing(values):
    found = explain(SPARK, [Measurement(TODAY, value) for value in values], "minimize")
    assert (found.effects, found.noise) == ((), None)
    assert math.isnan(found.predict([TODAY])[0])
