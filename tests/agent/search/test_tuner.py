import math
import re

import numpy as np
import pytest

from agent.errors import InputError
from agent.search import Space, Tuner
from tests.support.search import TODAY, drive, knobs, roles, seconds, tuner


@pytest.mark.parametrize(
    ("argument", "hint"),
    [
        ({"strategy": "GIL"}, "Did you mean gil"),
        ({"direction": "min"}, "minimize"),
        ({"budget": 0}, "1 or more"),
        ({"min_gain": -1}, "0.05"),
        ({"false_claims": 5}, "0.05"),
        ({"candidates": []}, "at least one row"),
        ({"candidates": {"cores": [1]}}, "no column for partitions"),
    ],
)
def test_a_bad_argument_is_refused_with_the_fix(argument, hint):
    with pytest.raises(InputError, match=hint):
        tuner(**argument)


def test_defaults_stand_in_for_a_missing_baseline():
    space = Space.from_dict({"n": {"low": 1, "high": 9, "default": 4}})
    assert Tuner(space, direction="maximize").ask() == {"n": 4}


def test_suggestions_are_laid_over_the_baseline_and_kept_in_the_space():
    study = tuner(try_first=[{"partitions": 8}, {}, {"memory": "64g", "codec": "lzf", "unknown": 1}])
    asked = [measurement.config for _, measurement in drive(study, seconds, most=3)]
    assert asked == [TODAY, TODAY | {"partitions": 8}, TODAY | {"memory": "8g"}]


def test_asking_twice_changes_nothing_and_unasked_runs_count():
    study = tuner(budget=3)
    study.tell(TODAY | {"partitions": "12", "extra": 1}, 60)
    assert study.ask() == study.ask() == TODAY
    study.tell(TODAY | {"memory": "4096m"}, 100)
    assert study.propose().role == "search"
    study.tell(TODAY | {"cores": 1}, math.nan)
    assert study.done
    assert study.recommend().config["partitions"] != TODAY["partitions"]


def test_a_recommendation_may_leave_an_option_as_the_baseline_has_it():
    baseline = {"partitions": 1000, "memory": "64g", "codec": "lzf"}
    study = tuner(baseline=baseline, budget=20)
    trials = drive(study, seconds)
    found = study.recommend()
    assert found.improved
    assert found.config | {"partitions": 1000} == baseline
    assert trials[-2][1].config == baseline or trials[-1][1].config == baseline


def test_candidates_may_be_columns_and_their_repeats_confirm():
    column = np.repeat(np.arange(6) / 5, 5)
    study = tuner(knobs(1), baseline={"x0": 0.0}, candidates={"x0": column}, budget=10)
    trials = drive(study, lambda config: 10 - 5 * config["x0"])
    assert roles(trials).count("confirm") == 4
    assert (study.recommend().improved, study.recommend().config) == (True, {"x0": 1.0})


def test_values_need_not_be_positive():
    study = tuner(knobs(2), direction="maximize", budget=14)
    drive(study, lambda config: config["x0"] - 0.7)
    found = study.recommend()
    assert (found.improved, found.config["x0"], found.speedup) == (True, 1, None)


def test_the_documented_example_runs(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "python-api.md").read_text()
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], names)
    assert names["found"].improved
    assert names["found"].config["codec"] == "zstd"
