import numpy as np
import pytest

from agent.paddle import find_drivers


def study(seed, runs=30):
    random = np.random.default_rng(seed)
    pressure = random.random(runs)
    metrics = [
        {"gc_share": 0.02 + 0.3 * p + random.normal(0, 0.02), "spill_mib": 900 * p + random.normal(0, 60)}
        | {name: random.random() for name in ("ipc", "bmr", "skew")}
        | {"pfr": 0.0}
        for p in pressure
    ]
    return metrics, 100 * (1 + pressure) * random.lognormal(0, 0.03, runs)


def test_counters_behind_one_cause_lead_as_a_group():
    metrics, seconds = study(0)
    del metrics[3]["gc_share"]
    leading = find_drivers(metrics, list(seconds)).groups[0]
    assert set(leading.counters) == {"gc_share", "spill_mib"}
    assert min(leading.counters.values()) > 0.8
    assert leading.share > 0.9


@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_claimed_for_a_result_that_is_noise(seed):
    found = find_drivers(study(seed, 15)[0], list(study(seed + 100, 15)[1]))
    assert not found.groups
    assert "do not predict" in found.note


def test_too_few_runs_or_no_counters_are_said_so():
    metrics, seconds = study(0, 8)
    assert "has 8" in find_drivers(metrics, list(seconds)).note
    assert "has 0" in find_drivers([], []).note
    assert not find_drivers([{}] * 20, list(range(1, 21))).groups
