import math
from collections import Counter

import numpy as np
import pytest

from agent import Measurement, OnlineTuner
from tests.support.search import SPARK, TODAY, gigabytes, seconds


def tuner(**arguments):
    return OnlineTuner(SPARK, direction="minimize", baseline=TODAY, **arguments)


def days(tuner, job, count, seed=0, size_of=lambda day, rng: 3 ** rng.random()):
    """Each day's proposal, input size and seconds."""
    rng, history = np.random.default_rng(seed), []
    for day in range(count):
        size = size_of(day, rng)
        context = {"input_bytes": size * 10**9}
        proposal = tuner.propose(context)
        value = job(proposal.config)
        value = value and value * size * rng.lognormal(0, 0.04)
        tuner.tell(proposal.config, value, context=context)
        history.append((proposal, size, value))
    return history


@pytest.mark.parametrize("seed", range(2))
def test_it_starts_with_the_users_settings_saves_time_and_shows_it(seed):
    online = tuner(seed=seed)
    history = days(online, seconds, 40, seed)
    found = online.recommend()
    assert history[0][0].config == TODAY
    assert np.mean([seconds(proposal.config) for proposal, _, _ in history]) < 0.8 * seconds(TODAY)
    assert found.improved
    assert found.speedup_interval[0] < seconds(TODAY) / seconds(found.config) < found.speedup_interval[1]


@pytest.mark.parametrize(("slowdown", "is_kept"), [(1, True), (1.15, False)])
def test_a_cheaper_configuration_is_kept_unless_it_breaks_a_limit(slowdown, is_kept):
    cheaper, kept = TODAY | {"partitions": 100}, 0
    for seed in range(6):
        online, rng = tuner(seed=seed, limits={"time": 1.05}), np.random.default_rng(seed)
        for config in [TODAY] * 4 + [cheaper] * 4:
            time = 100 * rng.lognormal(0, 0.04) * (slowdown if config == cheaper else 1)
            online.tell(config, time * (0.5 if config == cheaper else 1), outcomes={"time": time})
        kept += online.propose(experiment=False).config != TODAY
    assert kept >= 5 if is_kept else kept == 0


def test_a_shrinking_input_is_never_taken_for_a_gain():
    online, rng = tuner(), np.random.default_rng(0)
    for day in range(40):
        context = {"input_bytes": 10**9 * 0.97**day}
        online.tell(online.ask(context), 100 * 0.97**day * rng.lognormal(0, 0.05), context=context)
        assert not online.recommend().improved


def test_experiments_die_down_where_they_only_cost():
    def tuned_already(config):
        return 60 * (1 + 0.1 * math.log(config["partitions"] / 200) ** 2 + 0.2 * (config["codec"] != "lz4"))

    history = days(tuner(), tuned_already, 50)
    assert np.mean([tuned_already(proposal.config) for proposal, _, _ in history]) < 1.04 * 60


def test_an_unusually_large_day_gets_no_experiment():
    history = days(tuner(), seconds, 30, size_of=lambda day, _: 3 if day % 5 == 4 else 1)
    assert {proposal.role for proposal, size, _ in history if size == 3} == {"confirm"}


def test_after_a_failure_comes_a_configuration_that_works_and_that_one_is_never_repeated():
    def job(config):
        return None if gigabytes(config) < 3 else seconds(config) * gigabytes(config)

    history = days(tuner(), job, 30)
    failed = [day for day, (_, _, value) in enumerate(history[:-1]) if value is None]
    assert 0 < len(failed) <= 3
    assert all(history[day + 1][2] for day in failed)
    assert max(Counter(str(history[day][0].config) for day in failed).values()) == 1


def test_a_new_tuner_that_is_told_the_same_runs_carries_on_alike():
    first, second = tuner(), tuner()
    for proposal, size, value in days(first, seconds, 15):
        second.add(Measurement(proposal.config, value, context={"input_bytes": size * 10**9}), proposal.role)
    assert second.propose() == first.propose()


def test_what_is_not_allowed_never_runs():
    history = days(tuner(allow=lambda config: config["partitions"] >= 100), seconds, 20)
    assert min(proposal.config["partitions"] for proposal, _, _ in history) in range(100, 200)


def test_it_wakes_when_the_job_changes():
    online = tuner()
    days(online, seconds, 35)
    history = days(
        online, lambda config: 200 * (1 + 0.2 * math.log(config["partitions"] / 100) ** 2), 35, seed=1
    )
    assert "search" in [proposal.role for proposal, _, _ in history[3:]]
    assert online.recommend().config["partitions"] > 35
