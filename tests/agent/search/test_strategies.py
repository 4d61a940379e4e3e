"""What every strategy promises."""

import os
import subprocess
import sys

import pytest

from agent.search import STRATEGIES, Measurement, Space
from tests.support.search import SPARK, TODAY, drive, gigabytes, roles, sampled, seconds, tuner

pytestmark = pytest.mark.parametrize("strategy", STRATEGIES)
BUDGET = 13


def run(config):
    if gigabytes(config) < 2:
        return None
    metrics = {"ipc": 100 / seconds(config)} | ({"gc_share": 0.1} if config["adaptive"] else {})
    return Measurement(config, seconds(config) * (1 + config["fraction"] / 50), metrics)


def test_a_study_keeps_the_rules_and_can_be_resumed_at_any_run(strategy):
    first = tuner(strategy=strategy, budget=BUDGET)
    trials = drive(first, run)
    configs = [measurement.config for _, measurement in trials]
    assert (len(trials), roles(trials)[0], configs[0]) == (BUDGET, "baseline", TODAY)
    assert all(SPARK[name].contains(config[name]) for config in configs for name in SPARK)
    crashed = [measurement.config for _, measurement in trials if measurement.value is None]
    assert all(configs.count(config) == 1 for config in crashed)
    assert first.recommend().config not in crashed

    for count in (1, 7, 10, BUDGET):
        resumed = tuner(strategy=strategy, budget=BUDGET)
        for _, measurement in trials[:count]:
            resumed.tell(measurement.config, measurement.value, measurement.metrics)
        assert drive(resumed, run, most=1) == trials[count : count + 1]
    assert resumed.recommend() == first.recommend()


@pytest.mark.parametrize("budget", [1, 3])
@pytest.mark.parametrize("baseline", [None, {}, {"partitions": 5000, "codec": "lzf", "memory": "4096"}])
def test_a_tiny_study_works_whatever_the_baseline(strategy, budget, baseline):
    study = tuner(strategy=strategy, budget=budget, baseline=baseline)
    assert study.recommend().verdict == "inconclusive"
    trials = drive(study, seconds)
    assert baseline is None or trials[0][1].config == baseline
    found = study.recommend()
    assert (found.verdict, found.speedup) == ("inconclusive", None)
    assert seconds(found.config) <= max(measurement.value for _, measurement in trials)


def test_a_space_in_which_everything_crashes_runs_out(strategy):
    study = tuner(Space.from_dict({"n": {"low": 1, "high": 3}}), strategy=strategy, baseline={"n": 1})
    trials = drive(study, lambda config: None)
    assert sorted(measurement.config["n"] for _, measurement in trials) == [1, 2, 3]
    assert study.recommend().note == "No run has finished."


def test_each_candidate_answers_once_and_is_not_snapped(strategy):
    rows = [row.config | {"fraction": 0.123456789 + i} for i, row in enumerate(sampled(SPARK, seconds, 7, 0))]
    rows.append(rows[3])
    study = tuner(strategy=strategy, baseline=rows[0], candidates=rows)
    asked = [measurement.config for _, measurement in drive(study, seconds)]
    assert sorted(map(str, asked)) == sorted(map(str, rows))
    assert study.recommend().config in rows
    assert study.recommend().verdict != "improved"


PROGRAM = """
import sys
from tests.support.search import *
for strategy in sys.argv[1:]:
    job = lambda config: Measurement(config, seconds(config), dict.fromkeys({"a", "b", "c"}, config["cores"]))
    print(strategy, [run.config for _, run in drive(tuner(strategy=strategy, budget=7, confirm=False), job)])
"""


@pytest.fixture(scope="module")
def printed_by_two_interpreters(pytestconfig):
    command = [sys.executable, "-c", PROGRAM, *STRATEGIES]
    return [
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}, cwd=pytestconfig.rootpath)
        for seed in ("1", "2")
    ]


def test_a_seed_gives_the_same_proposals_in_any_interpreter(strategy, printed_by_two_interpreters):
    one, other = (output.splitlines()[STRATEGIES.index(strategy)] for output in printed_by_two_interpreters)
    assert one == other
