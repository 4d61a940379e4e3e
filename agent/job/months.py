"""What a job's runs spent and saved in each calendar month, in UTC."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from agent.job.baseline import Baseline
from agent.job.policy import Policy
from agent.job.rule_results import RuleResults, results_by_rule
from agent.job.run import Run
from agent.job.savings import Saving, our_failures, total_saving
from agent.record import Record
from agent.spark.observe import cost_of

LAST_MOMENT = 2e11
"""A wrong clock may give a time after the last year that Python has."""


class Totals(Record):
    runs: int = 0
    failed: int = 0
    caused: int = 0
    """Failures that settings of ours caused."""
    rescued: int = 0
    """Runs that died of memory, and that a retry then finished."""
    seconds: float = 0
    cost: float = 0
    core_seconds: float = 0
    gb_seconds: float = 0
    """These four include failed runs."""
    saved_seconds: Saving = Saving()
    saved_cost: Saving = Saving()
    rules: dict[str, RuleResults] = {}

    def __add__(self, other: Totals) -> Totals:
        sums = {name: value + getattr(other, name) for name, value in self if name != "rules"}
        return Totals(**sums, rules=added(self.rules, other.rules))


Summed = TypeVar("Summed", Totals, RuleResults)


def added(first: Mapping[str, Summed], second: Mapping[str, Summed]) -> dict[str, Summed]:
    return {**first, **{key: first[key] + value if key in first else value for key, value in second.items()}}


def month_of(time: float) -> str:
    return f"{datetime.fromtimestamp(min(max(time, 0), LAST_MOMENT), UTC):%Y-%m}"


def totals_by_month(runs: Sequence[Run], counted: Sequence[Run], policy: Policy) -> dict[str, Totals]:
    """Returns those of the `counted` runs. All `runs` serve to estimate the baseline."""
    by_month = defaultdict(list)
    for run in counted:
        by_month[month_of(run.time)].append(run)
    ours, baseline = our_failures(runs), Baseline(runs, policy.objective)
    return {
        month: Totals(
            runs=len(its_runs),
            failed=sum(not run.worked for run in its_runs),
            caused=sum(run.id in ours for run in its_runs),
            rescued=sum(bool(run.retry_of) and run.worked for run in its_runs),
            seconds=sum(run.seconds or 0 for run in its_runs),
            cost=sum(run.outcomes.get("cost") or cost_of(run.totals, policy.prices) for run in its_runs),
            core_seconds=sum(run.totals.get("core_seconds", 0) for run in its_runs),
            gb_seconds=sum(run.totals.get("gb_seconds", 0) for run in its_runs),
            saved_seconds=total_saving(runs, "time", its_runs),
            saved_cost=total_saving(runs, "cost", its_runs),
            rules=results_by_rule(its_runs, baseline),
        )
        for month, its_runs in by_month.items()
    }
