"""The fewest of the rules' suggestions that bring most of the predicted gain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.spark.cost import Prices
from agent.spark.model import Prediction, StageModel
from agent.spark.rules import Suggestion
from agent.spark.run import LoggedRun

LEAST_GAIN = 0.05
"""Of the objective. Runs of one job differ by about as much, so less would not be noticed."""
LEAST_FURTHER_GAIN = 0.04
SPENT_SLOWDOWN = 0.8


@dataclass(frozen=True)
class Goal:
    objective: str = "time"
    """`time` or `cost`."""
    max_slowdown: float = 0.05
    """What a cheaper run may lose in time."""
    prices: Prices = field(default_factory=Prices)

    def has_use_for(self, suggestion: Suggestion) -> bool:
        return self.objective == "cost" or not suggestion.saves_money

    def measured(self, run: LoggedRun) -> float | None:
        return self.prices.of_run(run.profile) if self.objective == "cost" else run.seconds

    def predicted(self, prediction: Prediction) -> float | None:
        return prediction.cost if self.objective == "cost" else prediction.seconds


def choose(model: StageModel, goal: Goal, among: Sequence[Suggestion]) -> list[Suggestion]:
    """The suggestion that gains most, and then each that still gains enough on top of those before it."""
    left = list(filter(goal.has_use_for, among))
    chosen: list[Suggestion] = []
    changes: dict[str, str] = {}
    # The replay stands for the run as it is, so that its own error is not taken for a gain.
    start = best = goal.measured(model.run) or 0
    while start:
        values = [
            (acceptable(model.predict(changes | dict(each.changes)), model, goal), each) for each in left
        ]
        gains = [((best - value) / start, each) for value, each in values if value is not None]
        most = max((gain for gain, _ in gains), default=0)
        if most < LEAST_FURTHER_GAIN:
            break
        # Among suggestions that do about as well, the rules' own order decides.
        gain, suggestion = next((gain, each) for gain, each in gains if gain >= 0.9 * most)
        best -= gain * start
        chosen.append(suggestion)
        changes |= suggestion.changes
        left = [each for each in left if not each.changes.keys() & changes.keys()]
    return chosen if best <= (1 - LEAST_GAIN) * start else []


def acceptable(predicted: Prediction | None, model: StageModel, goal: Goal) -> float | None:
    """Returns the predicted objective, unless the change is risky or too slow."""
    if predicted is None or predicted.risks:
        return None
    # Part of the allowance is kept back for what the model may have wrong.
    slowdown = predicted.seconds / model.run.seconds - 1
    is_too_slow = goal.objective == "cost" and slowdown > SPENT_SLOWDOWN * goal.max_slowdown
    return None if is_too_slow else goal.predicted(predicted)
