import numpy as np
import pytest

from agent.search import Measurement, coefficients
from tests.support.search import drive, knobs, sampled, tuner

SPACE = knobs(5)


def run(config):
    spill = 1 - config["x2"]
    return Measurement(config, 10 + 5 * spill, {"spill": spill, "other": config["x4"]})


@pytest.mark.parametrize("strategy", ["rs", "gil", "gil+"])
def test_the_papers_strategies_extrapolate_a_trend(strategy):
    study = tuner(SPACE, strategy=strategy, budget=16, confirm=False)
    drive(study, run)
    assert study.recommend().config["x2"] == 1


def test_gil_refits_every_twenty_runs_at_the_papers_budget():
    def second_round(sign):
        study = tuner(SPACE, strategy="gil", budget=200, confirm=False)
        drive(study, run, most=20)
        return [trial.config for _, trial in drive(study, lambda config: sign * 99 * config["x0"], most=21)]

    one, other = second_round(1), second_round(-1)
    assert one[:20] == other[:20]
    assert one[20] != other[20]


def test_gil_plus_follows_the_metrics_and_is_gil_without_them():
    def proposals(strategy, job):
        return [
            trial.config for _, trial in drive(tuner(SPACE, strategy=strategy, budget=11, confirm=False), job)
        ]

    assert proposals("gil+", lambda config: run(config).value) == proposals("gil", run)
    assert proposals("gil+", run) != proposals("gil", run)


def test_coefficients_are_standardised_and_signed_by_performance():
    runs = [run(row.config) for row in sampled(SPACE, lambda config: 0, 40, seed=0)]
    found = coefficients(SPACE, runs, "minimize")
    assert np.allclose([found.metric_to_performance[name] for name in ("spill", "other")], [-1, 0], atol=0.02)
    assert found.option_to_metric["spill"]["x2"] == pytest.approx(-1, abs=0.02)
    assert found.option_to_performance["x2"] == pytest.approx(1, abs=0.02)
    assert not coefficients(SPACE, runs[:2], "minimize").option_to_performance
