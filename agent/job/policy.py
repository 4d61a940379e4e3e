"""What the job's owner asks for. The fields are the stored format: add some, with defaults; rename none."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Any, Literal

from agent.record import Record
from agent.spark.cost import Prices

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
TODAYS_SLACK = 1.1
"""A limit binds every run, so without slack today's own settings would break it half the time."""


class Membership(Record):
    """A job's place in its fleet."""

    name: str
    user: str = ""
    queue: str = ""
    is_named: bool = False
    """Otherwise it goes by its main class or file."""


class Policy(Record):
    """It comes from the study file, and is kept, so that later calls need no study file."""

    objective: Literal["time", "cost", "cpu"] = "time"
    space: dict[str, dict[str, Any]] | None = None
    """None is `auto`."""
    fixed: tuple[str, ...] = ()
    prices: Prices = Prices()
    seed: int = 0
    time_limit: float | Literal["today"] | None = None
    max_slowdown: float = 0.25
    deadline: float | None = None
    ceilings: dict[str, str] = {}
    quiet_days: tuple[str, ...] = ()
    recommend_only: bool = False
    require_approval: bool = False
    platform: str | None = None
    unseen: tuple[str, ...] = ()
    """Options whose own value cannot be seen, so that a tuned one might replace it unnoticed."""
    allow_repartitioning: bool = False
    is_repartitioning_flag_given: bool = False
    member: Membership | None = None
    repeatable: bool | None = None
    """Whether a fleet may run the job again. None leaves that to its writes."""
    least_saving: float = 0
    """In money a month."""

    @property
    def frees_repartitioning(self) -> bool:
        return self.allow_repartitioning or self.is_repartitioning_flag_given

    def is_quiet(self, day: date) -> bool:
        names = {day.isoformat(), str(day.day), WEEKDAYS[day.weekday()][:3]}
        if (day + timedelta(days=1)).day == 1:
            names.add("last")
        return not names.isdisjoint(self.quiet_days)
