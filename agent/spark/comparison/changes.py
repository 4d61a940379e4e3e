"""How two runs differ as a whole, in words."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from agent.spark import marks, options
from agent.spark.comparison.plans import passes_over
from agent.spark.comparison.side import Side
from agent.spark.comparison.tables import UNNAMED, Growth, Tables, largest_reads
from agent.spark.option import Settings
from agent.wording import capitalised, count, duration, listing, number, percent, quantity

MOST_TABLES, MOST_SETTINGS = 3, 6

# The options that can bring each kind of change about.
EXECUTOR_COUNT = re.compile(r"spark\.(master|cores\.max|executor\.(instances|cores)|task\.cpus|dynamicAlloc)")
TASK_COUNT = re.compile(r"(?i).*(partition|parallelism|openCost|adaptive|maxRecordsPerFile)")
PLANNING = re.compile(
    r"(?i)Spark$|.*(join|broadcast|adaptive\.enabled|optimizer|cbo|reuse|extensions|plugins)"
)
PRUNING = re.compile(r"(?i).*(pruning|pushdown|reuse)")
MEMORY = re.compile(r"(?i).*(memory|partitions$|executor\.cores)")


class EitherWay(NamedTuple):
    """Words that depend on whether a cause added time in all, or saved it."""

    added: str
    saved: str


Reason = str | EitherWay


class Changes:
    def __init__(self, before: Side, after: Side) -> None:
        self.before, self.after = before, after
        self.tables = Tables.between(
            largest_reads(before.reads.values()), largest_reads(after.reads.values())
        )

    @cached_property
    def settings(self) -> dict[str, str]:
        """A sentence for each option that differs, and one under `Spark` if its version does."""
        sides, found = (self.before, self.after), {}
        versions = [side.profile.spark_version for side in sides]
        if versions[0] != versions[1]:
            found["Spark"] = "Spark went from {} to {}.".format(*versions)
        # Defaults that come with a version are not named one by one.
        old, new = (Settings(side.profile.settings, side.run.settings.version) for side in sides)
        # A cluster's address may change from day to day, but local[N] is a size.
        is_local = any(side.run.manager == "local" for side in sides)
        for option in map(options.find, sorted(old.given.keys() | new.given.keys())):
            is_ours_or_an_address = option.name.startswith(marks.PREFIX) or (
                option is options.MASTER and not is_local
            )
            is_idle = all(option.is_idle(side.profile) for side in sides)
            if old.differs(option, new) and not is_ours_or_an_address and not is_idle:
                found[option.name] = (
                    f"{option.name} went from {old.text(option) or 'unset'} to {new.text(option) or 'unset'}."
                )
        return found

    def settings_like(self, names: re.Pattern[str]) -> str:
        return _first([sentence for name, sentence in self.settings.items() if names.match(name)])

    @cached_property
    def other_settings(self) -> str:
        """Those that may make the same tasks slower or faster."""
        return _first(
            [sentence for name, sentence in self.settings.items() if not EXECUTOR_COUNT.match(name)]
        )

    @cached_property
    def engine(self) -> str:
        before, after = (side.profile.engine for side in (self.before, self.after))
        if before is after:
            return ""
        old, new = (engine.name if engine else "Spark's own code" for engine in (before, after))
        return f"Operators ran in {new} instead of {old}."

    @cached_property
    def data(self) -> str:
        changed = [each for each in self.tables.growth.values() if each.factor != 1]
        changed.sort(key=lambda each: -abs(each.factor - 1) * (each.before.bytes or each.before.rows))
        return " ".join(map(_grown, changed[:MOST_TABLES]))

    @cached_property
    def new_queries(self) -> str:
        return f"There are new queries.{self._passes(self.after.passes - self.before.passes)}"

    @cached_property
    def dropped_queries(self) -> str:
        return f"Some queries no longer run.{self._passes(self.before.passes - self.after.passes)}"

    def _passes(self, changed: Counter[str]) -> str:
        is_in_both = UNNAMED in self.before.passes and UNNAMED in self.after.passes
        tables = [table for table, _ in changed.most_common(MOST_TABLES) if table != UNNAMED or is_in_both]
        return "".join(f" {passes_over(t, self.before.passes[t], self.after.passes[t])}." for t in tables)

    @cached_property
    def executors(self) -> str:
        old, new = (
            f"{count(p.executors, 'executor')} with {count(p.cores, 'core')}"
            for p in (self.before.profile, self.after.profile)
        )
        had = f"It had {new} in all instead of {old}."
        if old == new:
            had = f"Both runs had up to {new} in all, but not for as much of the time."
        return f"{had} {self.settings_like(EXECUTOR_COUNT)}".strip()

    @cached_property
    def spill(self) -> str:
        old, new = (quantity(side.profile.sums.disk_spilled_bytes, "B") for side in (self.before, self.after))
        return f"Spill to disk went from {old} to {new}. {self.settings_like(MEMORY)}".strip()

    @cached_property
    def failures(self) -> str:
        profiles = self.before.profile, self.after.profile
        counts = {
            "failed tasks": [profile.sums.failed_tasks for profile in profiles],
            "killed tasks": [profile.sums.killed_tasks for profile in profiles],
            "stages that ran again": [sum(stage.attempt > 0 for stage in p.stages) for p in profiles],
            "failed stages": [sum(bool(stage.failure) for stage in p.stages) for p in profiles],
        }
        moved = [f"{what} went from {old:,} to {new:,}" for what, (old, new) in counts.items() if old != new]
        reasons = sum((Counter(profile.signs.task_failures) for profile in profiles), Counter[str]())
        why = "".join(f", most often with {name.rpartition('.')[2]}" for name, _ in reasons.most_common(1))
        return capitalised(f"{listing(moved) or 'tasks failed or were killed in both runs'}{why}.")

    @cached_property
    def start_up(self) -> str:
        return "The time until the first query went from {} to {}.".format(*self._durations("start-up"))

    @property
    def driver(self) -> Reason:
        what = "The driver's own work between stages, such as planning, listing files and commits, took"
        return EitherWay(f"{what} longer.", f"{what} less time.")

    @cached_property
    def waiting(self) -> str:
        return "The time that stages waited for their first task to start went from {} to {}.".format(
            *self._durations("waiting")
        )

    @cached_property
    def is_on_one_machine(self) -> bool:
        return self.before.run.is_on_one_machine and self.after.run.is_on_one_machine

    @cached_property
    def machine(self) -> Reason:
        host = next((each.host for each in self.after.profile.executor_history if each.host), "the machine")
        return EitherWay(
            *(
                f"The same tasks waited {how} for the CPU or the disks of {host}. {self._cpu}"
                for how in ("longer", "less")
            )
        )

    @cached_property
    def unexplained(self) -> Reason:
        return EitherWay(
            *(
                f"The same stages ran {how}, and the logs do not show why. {self._cpu}".strip()
                for how in ("slower", "faster")
            )
        )

    @cached_property
    def _cpu(self) -> str:
        shares = [side.profile.metrics.get("cpu_share") for side in (self.before, self.after)]
        if not (shares[0] and shares[1]):
            return ""
        before, after = percent(shares[0]), percent(shares[1])
        return f"Tasks were on the CPU for {before} of their time before, and {after} after."

    def _durations(self, cause: str) -> list[str]:
        return [duration(side.account.time[cause]) for side in (self.before, self.after)]

    def slow_hosts(self, side: Side) -> str:
        hosts = sorted(side.slow_hosts, key=lambda host: -side.slow_hosts[host])[:MOST_TABLES]
        when = "In the run before, tasks" if side is self.before else "Tasks"
        ratio = number(side.slow_hosts[hosts[0]], 2)
        return f"{when} on {listing(hosts)} took {ratio} times as long as like tasks on the other hosts."


def _grown(growth: Growth) -> str:
    before, after, factor = growth
    name = "The input" if before.table == UNNAMED else f"The table {before.table}"
    how = f"{'grew' if factor > 1 else 'shrank'} by {percent(abs(factor - 1))}"
    if before.pruned_on and before.partitions != after.partitions:
        return f"{name} {how} in each partition read."
    part = " in the part that the job reads" if before.pruned_on else ""
    return f"{name} {how}{part}, from {before.size_and_files} to {after.size_and_files}."


def _first(sentences: list[str]) -> str:
    others = len(sentences) - MOST_SETTINGS
    return " ".join(
        [*sentences[:MOST_SETTINGS], *([f"{count(others, 'more setting')} changed."] * (others > 0))]
    )
