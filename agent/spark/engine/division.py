"""Which of a run's task time an engine would take over, and what would keep the rest in Spark."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from agent.spark.engine.operator_time import operator_shares
from agent.spark.engine.takeover import expected_obstacles, in_words
from agent.spark.run import LoggedRun
from agent.wording import listing, percent
from perfcollect import Stage
from sparkbasics.engines import Plugin

LEAST_SHARE = 0.25
"""Runs are spent on an engine only if it would take over this much of the tasks' time."""
LEAST_NAMED_SHARE, MOST_NAMED = 0.05, 3
RDD_CODE, CACHING = "RDD code", "filling a cache"


@dataclass(frozen=True)
class Staying:
    what: str
    share: float
    """Of the tasks' time, with all that it keeps in Spark."""


@dataclass(frozen=True)
class Division:
    plugin: Plugin
    taken: dict[Stage, float]
    """The share of each stage's time that the engine would take over."""
    staying_seconds: dict[str, float]

    @classmethod
    def of(cls, run: LoggedRun, plugin: Plugin) -> Division:
        taken, staying = defaultdict[Stage, float](float), defaultdict[str, float](float)
        obstacles = {query.id: expected_obstacles(query, plugin) for query in run.profile.queries}
        for stage in run.stages:
            query = run.profile.query_of(stage)
            if query and stage.fills_cache:
                staying[CACHING] += stage.task_seconds
            elif query:
                for index, share in operator_shares(run, query, stage).items():
                    if obstacle := obstacles[query.id].get(index):
                        staying[in_words(query, obstacle)] += share * stage.task_seconds
                    else:
                        taken[stage] += share
            elif _reads_data(stage):
                staying[RDD_CODE] += stage.task_seconds
        return cls(plugin, dict(taken), dict(staying))

    @property
    def share(self) -> float:
        """Of the tasks' time, what it would take over."""
        return self._taken_seconds / self._all_seconds

    @property
    def stays(self) -> tuple[Staying, ...]:
        """The largest first."""
        found = [Staying(what, seconds / self._all_seconds) for what, seconds in self.staying_seconds.items()]
        found.sort(key=lambda each: -each.share)
        return tuple(each for each in found if each.share >= LEAST_NAMED_SHARE)

    @property
    def what_stays(self) -> str:
        """A sentence, or nothing if nothing notable stays."""
        named = [f"{each.what} ({percent(each.share)})" for each in self.stays[:MOST_NAMED]]
        return f"Of the tasks' time, it would leave to Spark {listing(named)}." if named else ""

    @property
    def why_not_worth_a_run(self) -> str:
        if self.share >= LEAST_SHARE or not self.staying_seconds:
            return ""
        return f"{self.plugin.name} would take over only {percent(self.share)} of the work. {self.what_stays}"

    @property
    def _taken_seconds(self) -> float:
        return sum(share * stage.task_seconds for stage, share in self.taken.items())

    @property
    def _all_seconds(self) -> float:
        return self._taken_seconds + sum(self.staying_seconds.values()) or 1


def _reads_data(stage: Stage) -> bool:
    """Outside a query Spark also runs small stages of its own, to list files and read their schemas."""
    return bool(
        stage.input_bytes or stage.shuffle_read_bytes or stage.shuffle_write_bytes or stage.runs_python
    )
