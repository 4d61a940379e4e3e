"""The predicted speed-up beside the measured one."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from agent.spark.advice import advise
from agent.spark.choosing import Goal
from benchmarks.engine.record import HELD_OUT, Pair, pairs


class Score(NamedTuple):
    name: str
    measured: float
    predicted: float
    low: float
    high: float

    @classmethod
    def of(cls, pair: Pair) -> Score:
        gain = advise([pair.spark], Goal()).engine
        assert gain.speedup, gain.note
        assert gain.speedup_interval
        return cls(pair.name, pair.speedup, gain.speedup, *gain.speedup_interval)

    @property
    def error(self) -> float:
        return abs(self.predicted / self.measured - 1)

    @property
    def holds(self) -> bool:
        return self.low <= self.measured <= self.high

    @property
    def is_false_promise(self) -> bool:
        return self.measured < 1 < self.low


def row(title: str, scores: Sequence[Score]) -> str:
    """Returns a row of the manual's table."""
    measured = [score.measured for score in scores]
    cells = (
        f"{len(scores)} {title}",
        f"{min(measured):.2f} to {max(measured):.2f}",
        f"{median(score.error for score in scores):.0%}",
        f"{fmean(score.holds for score in scores):.0%}",
        f"{sum(score.is_false_promise for score in scores)} of {sum(each < 1 for each in measured)}",
    )
    return f"| {' | '.join(cells)} |"


def table(scores: Sequence[Score]) -> list[str]:
    return [
        row("fitted to", [score for score in scores if score.name not in HELD_OUT]),
        row("held out", [score for score in scores if score.name in HELD_OUT]),
    ]


def report() -> None:
    scores = list(map(Score.of, pairs()))
    for name, measured, predicted, low, high in scores:
        mark = "held out" if name in HELD_OUT else ""
        print(
            f"{name:<16} measured {measured:.2f}, predicted {predicted:.2f} ({low:.2f} to {high:.2f}) {mark}"
        )
    print("\n| Jobs | Measured speed-up | Median error | Interval holds | Slowed, yet promised a gain |")
    print(*table(scores), sep="\n")
