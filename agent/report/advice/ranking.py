"""The advised settings and the findings in one list, by what each would save."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from agent.spark.advice import Advice
from agent.spark.findings import Finding, Saving
from agent.wording import duration, number, percent

LEAST_SHARE = 0.005
"""A smaller saving is shown as none."""


@dataclass(frozen=True)
class Remedy:
    rank: int
    saving: Saving
    finding: Finding | None
    """None for the settings, which are predicted together."""

    @property
    def kind(self) -> str:
        return self.finding.kind.replace("python udf", "Python UDF") if self.finding else "settings"


@dataclass(frozen=True)
class Amount:
    words: str
    note: str = ""


def remedies(advice: Advice) -> list[Remedy]:
    ranked: list[Saving] = list(advice.findings)
    if advice.has_changes:
        by_settings = _saved_by_settings(advice)
        ranked.insert(_findings_ahead(advice, by_settings), by_settings)
    return [
        Remedy(rank, each, each if isinstance(each, Finding) else None) for rank, each in enumerate(ranked, 1)
    ]


def amounts(advice: Advice, saving: Saving) -> list[Amount]:
    """Returns the time and the money in words, the objective first."""
    money, found = advice.goal.prices.money, []
    if saving.seconds is not None and advice.run.seconds:
        note = _interval(saving.seconds_interval, duration, duration)
        found.append(_amount(saving.seconds, advice.run.seconds, duration, note, "time"))
    if saving.cost is not None and advice.cost:
        note = _interval(saving.cost_interval, number, money)
        found.append(_amount(saving.cost, advice.cost, money, note, "cost"))
    return found[::-1] if advice.goal.objective == "cost" else found


def _amount(saved: float, whole: float, written: Callable[[float], str], note: str, noun: str) -> Amount:
    if abs(saved) < LEAST_SHARE * whole:
        return Amount(f"The same {noun}")
    verb = "Saves" if saved > 0 else "Adds"
    return Amount(f"{verb} {written(abs(saved))} ({percent(abs(saved) / whole)})", note if saved > 0 else "")


def _interval(
    ends: tuple[float, float] | None, low: Callable[[float], str], high: Callable[[float], str]
) -> str:
    return f"90% interval {low(ends[0])} to {high(ends[1])}" if ends else ""


def _findings_ahead(advice: Advice, by_settings: Saving) -> int:
    """The list must begin with what the headline names."""
    if not advice.leading_finding:
        return 0

    def worth(saving: Saving) -> float:
        return (saving.cost if advice.goal.objective == "cost" else saving.seconds) or 0

    return max(sum(worth(finding) > worth(by_settings) for finding in advice.findings), 1)


def _saved_by_settings(advice: Advice) -> Saving:
    if not (predicted := advice.predicted):
        return Saving()
    unchanged = advice.unchanged
    seconds, cost = (unchanged.seconds, unchanged.cost) if unchanged else (advice.run.seconds, advice.cost)
    shortest, longest = predicted.seconds_interval
    time = seconds - predicted.seconds, (seconds - longest, seconds - shortest)
    if not (cost and predicted.cost and predicted.cost_interval):
        return Saving(*time)
    least, most = predicted.cost_interval
    return Saving(*time, cost - predicted.cost, (cost - most, cost - least))
