from dataclasses import replace

import numpy as np
import pytest

from agent.search.strategies import find_strategy
from benchmarks.paper.data import PaperCase
from benchmarks.paper.methods import METHODS, Experiment
from benchmarks.paper.protocols import low2high, mod2high
from testbed.recordings import write_gil_layout


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return PaperCase.load(write_gil_layout(tmp_path_factory.mktemp("gil"), rows=300), "kmeans", "haswell")


def search(case, method, budget, table=None):
    experiment = Experiment(replace(case.problem, budget=budget), table or case.table)
    pick = METHODS[method](experiment, low2high(case.table.values, np.random.default_rng(0)))
    return experiment.asked, pick


def test_low2high_starts_from_the_slower_half():
    assert sorted(low2high(np.arange(100.0)[::-1], np.random.default_rng(0))) == list(range(50, 100))


def test_mod2high_starts_from_what_is_modest_here_and_fast_there():
    target = np.arange(100.0)
    start = mod2high(target, (target + 35) % 100, np.random.default_rng(0))
    assert sorted(start) == list(range(50, 80))
    assert sorted(start[:15]) == list(range(50, 65))


@pytest.mark.parametrize("method", METHODS)
def test_only_the_printed_algorithm_reads_unrun_rows(case, method):
    budget = 8 if "30 runs" in method else 60
    asked, pick = search(case, method, budget)
    assert len(set(asked)) == len(asked) == budget
    rows = case.table.measurements
    spoilt = {"value": 1e12, "metrics": dict.fromkeys(rows[0].metrics, 0.0)}
    others = [row if i in asked else replace(row, **spoilt) for i, row in enumerate(rows)]
    same = search(case, method, budget, replace(case.table, measurements=others)) == (asked, pick)
    assert same == (method != "GIL+ as printed")


@pytest.mark.parametrize("method", ["GIL", "BO"])
def test_a_round_is_what_the_strategy_would_ask_for_run_by_run(case, method):
    asked, _ = search(case, method, 200)
    strategy = find_strategy(method.lower())(replace(case.problem, budget=200))
    for count in (20, 21, 39, 40, 55):
        point = strategy.propose(case.table[np.array(asked[:count])], np.random.default_rng(0))
        np.testing.assert_equal(point, case.table.points[asked[count]])
