"""What an engine would gain a job, from the time in the operators that it can take over."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from agent.spark.account import Account
from agent.spark.engine.division import Division, Staying
from agent.spark.holds import Hold
from agent.spark.model import StageModel
from agent.spark.model.replay import StageLoad
from agent.spark.model.tasks import Batch
from agent.spark.model.uncertainty import Z_90_PERCENT, run_noise
from agent.wording import listing
from perfcollect import Profile, Stage
from sparkbasics.engines import Plugin

SIGMA_PER_GAIN = 0.2
"""The standard deviation of the logarithm of the speed-up, for each unit of that logarithm."""
_APACHE_RELEASE = re.compile(r"\d+\.\d+(\.\d+)?")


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


def engine_gain(plugin: Plugin, model: StageModel, account: Account, hold: Hold) -> EngineGain:
    if why := _why_not(plugin, model.run.profile):
        return EngineGain(plugin.key, why)
    division = Division.of(model.run, plugin)
    speedup = _speedup(division, model, account)
    error = math.hypot(run_noise(model.run), SIGMA_PER_GAIN * math.log(speedup))
    low, high = (speedup * math.exp(side * Z_90_PERCENT * error) for side in (-1, 1))
    figures = f"{speedup:.1f} times as fast (90% interval {low:.1f} to {high:.1f})"
    if low > 1:
        verdict = f"{plugin.name}, a native engine, is predicted to make it {figures}."
    else:
        verdict = f"No clear gain is predicted from {plugin.name}, a native engine: {figures}."
    sentences = (verdict, division.what_stays, why_held(plugin) if hold and low > 1 else "")
    note = " ".join(filter(None, sentences))
    return EngineGain(plugin.key, note, speedup, (low, high), division.share, division.stays)


def why_held(plugin: Plugin) -> str:
    return f"{plugin.name} partitions rows differently, so it needs --allow-repartitioning."


def why_unavailable(plugin: Plugin, spark_version: str) -> str:
    """Returns an empty text where the engine is built for this Spark."""
    release, built_for = ".".join(spark_version.split(".")[:2]), listing(plugin.spark_versions)
    if release not in plugin.spark_versions:
        this = f"Spark {release}" if release else "a Spark of unknown version"
        return f"There is no {plugin.name}, a native engine, for {this}. It is built for {built_for}."
    return "" if _APACHE_RELEASE.fullmatch(spark_version) else _why_not_for_a_fork(plugin, spark_version)


def _why_not_for_a_fork(plugin: Plugin, fork: str) -> str:
    return f"{plugin.name} is built for Apache's Spark, and this is a vendor's own ({fork})."


def _why_not(plugin: Plugin, profile: Profile) -> str:
    if why := why_unavailable(plugin, profile.spark_version or ""):
        return why
    if profile.platform.has_its_own_spark:
        return _why_not_for_a_fork(plugin, profile.platform.name)
    if profile.engine:
        return f"The job already runs under {profile.engine.name}."
    if profile.is_streaming:
        return "Native engines are for batch jobs."
    if profile.status != "succeeded" or not profile.seconds:
        return "The run did not finish, so its log cannot show what a native engine would gain."
    return ""


def _speedup(division: Division, model: StageModel, account: Account) -> float:
    plugin, before = division.plugin, model.run.seconds
    saved = {stage: share * (1 - 1 / plugin.speedup) for stage, share in division.taken.items()}
    if model.can_replay_any_load:
        loads = {stage: _load(model, stage, 1 - share) for stage, share in saved.items()}
        after = before * model.ratios_with(loads)[0]
    else:
        after = before - sum(account.seconds_of(stage) * share for stage, share in saved.items())
    return before / (after + plugin.loading_seconds)


def _load(model: StageModel, stage: Stage, share: float) -> StageLoad:
    """A task's fixed cost stays. The first wave's delay is mostly the compiling of Spark's own loops."""
    costs = model.costs[stage]
    timed = [Batch(tasks, costs.overhead + work * share, at) for tasks, work, at in costs.batches]
    return StageLoad(timed, costs.first_wave_delay * share, costs.cold_start)
