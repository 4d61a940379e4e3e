"""What an engine would gain a job, from the time in the operators that it can take over."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from dataclasses import dataclass

from agent.spark.account import Account
from agent.spark.engine.operator_time import operator_shares
from agent.spark.engine.takeover import Obstacles, expected_obstacles, in_words
from agent.spark.findings.pricing import MOST_REPLAYED_STAGES
from agent.spark.holds import Hold
from agent.spark.model import StageModel
from agent.spark.model.replay import StageLoad
from agent.spark.model.tasks import Batch
from agent.spark.model.uncertainty import Z_90_PERCENT, run_noise
from agent.wording import listing, percent
from perfcollect import Profile, Query, Stage
from sparkbasics.engines import Plugin

SIGMA_PER_GAIN = 0.2
"""The standard deviation of the logarithm of the speed-up, for each unit of that logarithm."""
LEAST_SHARE = 0.25
"""Runs are spent on an engine only if it would take over this much of the tasks' time."""
LEAST_NAMED_SHARE, MOST_NAMED = 0.05, 3
RDD_CODE = "RDD code"
_APACHE_RELEASE = re.compile(r"\d+\.\d+(\.\d+)?")


@dataclass(frozen=True)
class Staying:
    what: str
    share: float
    """Of the tasks' time, with all that it keeps in Spark."""


@dataclass(frozen=True)
class EngineGain:
    """The fields are JSON of `advise` and `fleet`."""

    name: str
    note: str
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    share: float | None = None
    """Of the tasks' time, what it would take over."""
    stays: tuple[Staying, ...] = ()

    @property
    def is_likely(self) -> bool:
        return bool(self.speedup_interval and self.speedup_interval[0] > 1)

    @property
    def has_little_to_take_over(self) -> bool:
        return self.share is not None and self.share < LEAST_SHARE


def engine_gain(plugin: Plugin, model: StageModel, account: Account, hold: Hold) -> EngineGain:
    profile = model.run.profile
    if why := why_unavailable(plugin, profile.spark_version or "", profile.platform.name) or _why_not(
        profile
    ):
        return EngineGain(plugin.key, why)
    estimate = _Estimate(plugin, model, account)
    speedup, stays = estimate.speedup, estimate.stays
    error = math.hypot(run_noise(model.run), SIGMA_PER_GAIN * math.log(speedup))
    low, high = (speedup * math.exp(side * Z_90_PERCENT * error) for side in (-1, 1))
    figures = f"{speedup:.1f} times as fast (90% interval {low:.1f} to {high:.1f})"
    if low > 1:
        sentences = [f"{plugin.name}, a native engine, is predicted to make it {figures}."]
    else:
        sentences = [f"No clear gain is predicted from {plugin.name}, a native engine: {figures}."]
    if named := [f"{each.what} ({percent(each.share)})" for each in stays[:MOST_NAMED]]:
        sentences.append(f"Of the tasks' time, it would leave to Spark {listing(named)}.")
    if hold and low > 1:
        sentences.append(why_held(plugin))
    return EngineGain(plugin.key, " ".join(sentences), speedup, (low, high), estimate.share, stays)


def why_held(plugin: Plugin) -> str:
    return f"{plugin.name} partitions rows differently, so it needs --allow-repartitioning."


def why_unavailable(plugin: Plugin, spark_version: str, platform: str = "") -> str:
    """Returns an empty text where the engine is built for this Spark."""
    release, built_for = ".".join(spark_version.split(".")[:2]), listing(plugin.spark_versions)
    if release not in plugin.spark_versions:
        this = f"Spark {release}" if release else "a Spark of unknown version"
        return f"There is no {plugin.name}, a native engine, for {this}. It is built for {built_for}."
    if platform in ("Databricks", "Glue") or not _APACHE_RELEASE.fullmatch(spark_version):
        return f"{plugin.name} is built for Apache's Spark, and not for {platform or spark_version}'s own."
    return ""


def _why_not(profile: Profile) -> str:
    if profile.engine:
        return f"The job already runs under {profile.engine.name}."
    if profile.is_streaming:
        return "Native engines are for batch jobs."
    if profile.status != "succeeded" or not profile.seconds:
        return "The run did not finish, so its log cannot show what a native engine would gain."
    return ""


class _Estimate:
    def __init__(self, plugin: Plugin, model: StageModel, account: Account) -> None:
        self._plugin, self._model, self._account = plugin, model, account
        self._remaining: dict[Stage, float] = {}
        """The share of each stage's time that would be left."""
        self._taken_seconds = 0.0
        self._staying_seconds = defaultdict[str, float](float)
        profile = model.run.profile
        obstacles = {query.id: expected_obstacles(query, plugin) for query in profile.queries}
        for stage in model.run.stages:
            if query := profile.query_of(stage):
                self._divide(stage, query, obstacles[query.id])
            elif _reads_data(stage):
                self._staying_seconds[RDD_CODE] += stage.task_seconds

    def _divide(self, stage: Stage, query: Query, obstacles: Obstacles) -> None:
        for index, share in operator_shares(self._model.run, query, stage).items():
            if obstacle := obstacles.get(index):
                self._staying_seconds[in_words(query, obstacle)] += share * stage.task_seconds
            else:
                saved = share * (1 - 1 / self._plugin.speedup)
                self._remaining[stage] = self._remaining.get(stage, 1) - saved
                self._taken_seconds += share * stage.task_seconds

    @property
    def speedup(self) -> float:
        model, seconds, remaining = self._model, self._model.run.seconds, self._remaining.items()
        if model.why_unpredictable({}) or len(model.run.stages) > MOST_REPLAYED_STAGES:
            after = seconds - sum(self._account.seconds_of(stage) * (1 - share) for stage, share in remaining)
        else:
            loads = {stage: self._load(stage, share) for stage, share in remaining}
            after = seconds * model.ratios_with(loads)[0]
        return seconds / (after + self._plugin.loading_seconds)

    @property
    def share(self) -> float:
        return self._taken_seconds / self._all_seconds

    @property
    def stays(self) -> tuple[Staying, ...]:
        """The largest first."""
        found = [
            Staying(what, seconds / self._all_seconds) for what, seconds in self._staying_seconds.items()
        ]
        found.sort(key=lambda each: -each.share)
        return tuple(each for each in found if each.share >= LEAST_NAMED_SHARE)

    @property
    def _all_seconds(self) -> float:
        return self._taken_seconds + sum(self._staying_seconds.values()) or 1

    def _load(self, stage: Stage, share: float) -> StageLoad:
        """A task's fixed cost stays. The first wave's delay is mostly the compiling of Spark's own loops."""
        costs = self._model.costs[stage]
        timed = [Batch(tasks, costs.overhead + work * share, at) for tasks, work, at in costs.batches]
        return StageLoad(timed, costs.first_wave_delay * share, costs.cold_start)


def _reads_data(stage: Stage) -> bool:
    """Outside a query Spark also runs small stages of its own, to list files and read their schemas."""
    return bool(
        stage.input_bytes or stage.shuffle_read_bytes or stage.shuffle_write_bytes or stage.runs_python
    )
