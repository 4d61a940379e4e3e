"""A change that a rule calls for, with its reason."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from agent.spark.option import SparkOption
from agent.units import SIZE, Value, render

Changes = dict[SparkOption, Value]


@dataclass(frozen=True)
class Suggestion:
    changes: Mapping[str, str]
    """Values as Spark takes them."""
    reason: str
    saves_money: bool = False
    """It takes resources away, and so is no use for making the job faster."""
    needs_a_run: bool = False
    """The log cannot show that it is safe, so it is for a study to try, and is never advised."""
    rule: str = ""


def suggest(reason: str, changes: Mapping[SparkOption, Value], saves_money: bool = False) -> Suggestion:
    return Suggestion({option.name: render(value) for option, value in changes.items()}, reason, saves_money)


def size_text(size: float, round_up: bool = True) -> str:
    """A round size: a multiple of a quarter of the power of two below it."""
    step = 2 ** max(math.floor(math.log2(max(size, 1024))) - 2, 10)
    return str(SIZE.value(float(step * max(1, (math.ceil if round_up else math.floor)(size / step)))))
