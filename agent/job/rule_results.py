"""What came of experiments against what was predicted, and which rules keep failing."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, geometric_mean, stdev
from typing import NamedTuple

from agent.job.baseline import Baseline
from agent.job.run import Run
from agent.record import Record
from agent.search import Config

SEARCH = "search"
"""In the place of a rule, for an experiment that the tuner thought of."""
LEAST_GAIN = 0.02
REMEMBERED, FEWEST_JUDGED, FEWEST_FAILURES, MOST_FAILED_SHARE = 100, 10, 2, 0.05


class Result(NamedTuple):
    """One experiment. Each figure is the objective with it over that without."""

    predicted: float | None
    realised: float | None
    """None if the run failed."""


class RuleResults(Record):
    tried: int = 0
    gained: int = 0
    failed: int = 0
    compared: int = 0
    predicted: float = 0
    realised: float = 0
    """Both are sums of logarithms of ratios, over the `compared` experiments, which have both figures."""

    @classmethod
    def of(cls, result: Result) -> RuleResults:
        predicted, realised = result
        if realised is None:
            return cls(tried=1, failed=1)
        one = cls(tried=1, gained=int(realised < 1 - LEAST_GAIN))
        return (
            one + cls(compared=1, predicted=math.log(predicted), realised=math.log(realised))
            if predicted
            else one
        )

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
        return None if run.cause == "other" else Result(run.expected.ratio, None)
    realised = realised_ratio(run, baseline)
    return Result(run.expected.ratio, realised) if realised else None


def results_by_rule(runs: Sequence[Run], baseline: Baseline) -> dict[str, RuleResults]:
    """An experiment that several rules called for counts for each."""
    found: dict[str, RuleResults] = {}
    for run in runs:
        if run.expected and (result := result_of(run, baseline)):
            for rule in run.expected.rules:
                found[rule] = found.get(rule, RuleResults()) + RuleResults.of(result)
    return found


def failing_rules(latest: Mapping[str, Sequence[Result]]) -> frozenset[str]:
    return frozenset(
        rule for rule, results in latest.items() if _breaks_runs(results) or _falls_short(results)
    )


def _breaks_runs(results: Sequence[Result]) -> bool:
    return sum(each.realised is None for each in results) >= max(
        FEWEST_FAILURES, MOST_FAILED_SHARE * len(results)
    )


def _falls_short(results: Sequence[Result]) -> bool:
    """Returns whether it gains under half of what was predicted or, with no prediction, next to nothing."""
    beyond_enough = [
        (math.log(predicted) / 2 if predicted and predicted < 1 else -LEAST_GAIN) - math.log(realised)
        for predicted, realised in results
        if realised
    ]
    if len(beyond_enough) < FEWEST_JUDGED:
        return False
    return fmean(beyond_enough) + stdev(beyond_enough) / math.sqrt(len(beyond_enough)) < 0
