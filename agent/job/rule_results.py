"""What came of experiments against what was predicted, and which rules keep failing."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import Literal

from agent.job.baseline import Baseline
from agent.job.run import Run
from agent.record import Record
from agent.search import Config

Result = Literal["gained", "no gain", "failed"]

SEARCH = "search"
"""In the place of a rule, for an experiment that the tuner thought of."""
LEAST_GAIN = 0.02
REMEMBERED, FEWEST_JUDGED, FEWEST_FAILURES, MOST_FAILED_SHARE = 30, 6, 2, 0.1


class RuleResults(Record):
    tried: int = 0
    gained: int = 0
    failed: int = 0
    compared: int = 0
    predicted: float = 0
    realised: float = 0
    """Both are sums of logarithms of ratios, over the `compared` experiments, which have both figures."""

    def __add__(self, other: RuleResults) -> RuleResults:
        return RuleResults(**{name: value + getattr(other, name) for name, value in self})


def realised_ratio(run: Run, baseline: Baseline) -> float | None:
    """Returns the objective with an experiment's settings over that with those before, at equal input."""
    alike = [each for each in baseline.measured if (each.setup, each.version) == (run.setup, run.version)]

    def usual(config: Config) -> float | None:
        values = [baseline.scaled(each, run.input_bytes) for each in alike if each.config == config]
        return geometric_mean(values) if values else None

    after, before = usual(run.config), usual(run.expected.instead_of) if run.expected else None
    return after / before if after and before else None


def result_of(run: Run, baseline: Baseline) -> Result | None:
    """None for a run that is no experiment, or says nothing of its settings."""
    if not (run.expected and run.config):
        return None
    if not run.worked:
        return None if run.cause == "other" else "failed"
    if (ratio := realised_ratio(run, baseline)) is None:
        return None
    return "gained" if ratio < 1 - LEAST_GAIN else "no gain"


def results_by_rule(runs: Sequence[Run], baseline: Baseline) -> dict[str, RuleResults]:
    """An experiment that several rules called for counts for each."""
    found: dict[str, RuleResults] = {}
    for run in runs:
        if run.expected and (result := result_of(run, baseline)):
            one = RuleResults(tried=1, gained=int(result == "gained"), failed=int(result == "failed"))
            if run.worked and run.expected.ratio and (realised := realised_ratio(run, baseline)):
                one += RuleResults(
                    compared=1, predicted=math.log(run.expected.ratio), realised=math.log(realised)
                )
            for rule in run.expected.rules:
                found[rule] = found.get(rule, RuleResults()) + one
    return found


def failing_rules(latest: Mapping[str, Sequence[Result]]) -> frozenset[str]:
    """Returns those whose latest experiments often made a run fail, or mostly gained nothing."""

    def keeps_failing(results: Sequence[Result]) -> bool:
        failures = results.count("failed")
        breaks_runs = failures >= max(FEWEST_FAILURES, MOST_FAILED_SHARE * len(results))
        return breaks_runs or (len(results) >= FEWEST_JUDGED and 2 * results.count("gained") < len(results))

    return frozenset(rule for rule, results in latest.items() if keeps_failing(results))
