"""Each change's share of the gain: from the event logs if there are any, or else the fitted model."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from agent.job.configs import Change
from agent.report.study.fitted import FittedStudy
from agent.search import Config, render
from agent.spark import options
from agent.spark.account import Account
from agent.spark.engine.gain import engine_gain
from agent.spark.engine.switch import OPTION, is_on
from agent.spark.holds import Hold
from agent.spark.model import StageModel
from agent.spark.run import LoggedRun
from agent.spark.task_time import gc_pause_seconds
from agent.wording import percent
from perfcollect import Profile

ORDERS = 16
LEAST_GAIN = 0.01
"""Shares of a gain smaller than this would be shares of noise."""
WORTH_SAYING = 0.05


@dataclass(frozen=True)
class Shares:
    by_option: dict[str, float]
    """A change that cannot be judged is left out."""
    basis: str = ""


def shares_of_gain(fitted: FittedStudy) -> Shares:
    changes = fitted.result.changes
    tried = {pair for trial in fitted.finished for pair in trial.config.items()}
    if not any(change.after is None or (change.option, change.after) in tried for change in changes):
        return Shares({})
    if len(changes) < 2:
        return Shares({change.option: 1.0 for change in changes})
    profiles = fitted.sides.profiles
    return _from_logs(fitted, *profiles) if profiles else _from_fit(fitted)


def _from_logs(fitted: FittedStudy, baseline: Sequence[Profile], tuned: Sequence[Profile]) -> Shares:
    """Gains are logarithms of speed-ups, so that they add up."""
    header, changes = fitted.study.header, fitted.result.changes
    pair = fitted.sides.objective(fitted.objective)
    measured = fitted.sign * math.log(pair.after / pair.before) if pair else 0
    measured = math.log(fitted.result.speedup) if fitted.result.speedup else measured
    if measured < LEAST_GAIN or header.objective.name not in ("time", "throughput", "cost"):
        return Shares({})
    model = StageModel(LoggedRun(baseline[-1]), header.prices)
    gains = _predicted_gains(model, changes, header.is_priced)
    if header.engine and is_on(fitted.result.searched):
        engine = engine_gain(header.engine.plugin, model, Account(model.run, header.prices), Hold())
        gains |= {OPTION: math.log(max(engine.speedup, 1))} if engine.speedup else {}
    is_all_modelled = len(gains) == len(changes)
    sources = ["the stage model's predictions"] if gains else []
    if collectors := [change.option for change in changes if _picks_collector(change)]:
        seconds = median(LoggedRun(run).seconds for run in tuned)
        gain = math.log1p(max(_gc_seconds(baseline) - _gc_seconds(tuned), 0) / seconds) if seconds else 0
        gains |= dict.fromkeys(collectors, gain / len(collectors))
        sources.append("the measured time in garbage collection")
    explained = sum(gains.values())
    if explained < LEAST_GAIN:
        return Shares({}, "The event logs do not show which change brought the gain.")
    # Whatever the model misses of a gain, it can only have come from the changes that were made.
    whole = explained if is_all_modelled else max(explained, measured)
    basis = f"Shares come from {' and '.join(sources)}."
    if (rest := 1 - explained / whole) >= WORTH_SAYING:
        basis += f" The event logs leave {percent(rest)} of the gain unexplained."
    return Shares({option: gain / whole for option, gain in gains.items()}, basis)


def _picks_collector(change: Change) -> bool:
    return options.find(change.option) in options.JAVA_OPTIONS and "GC" in f"{change.before} {change.after}"


def _predicted_gains(model: StageModel, changes: Sequence[Change], in_money: bool) -> dict[str, float]:
    values = {change.option: render(change.after) for change in changes if change.after is not None}
    covered = [name for name, value in values.items() if model.predict({name: value})]

    def score(made: Sequence[str]) -> float:
        predicted = model.predict({name: values[name] for name in made})
        value = predicted and (predicted.cost if in_money else predicted.seconds)
        return -math.log(value) if value else math.nan

    added = _shapley(covered, lambda sets: [*map(score, sets)]) if covered else {}
    return {name: max(gain, 0) for name, gain in added.items() if not math.isnan(gain)}


def _from_fit(fitted: FittedStudy) -> Shares:
    if not fitted.model.effects:
        return Shares({})
    after = {change.option: change.after for change in fitted.result.changes}

    def applied(made: Sequence[str]) -> Config:
        merged = {**fitted.study.header.baseline, **{name: after[name] for name in made}}
        return {name: value for name, value in merged.items() if value is not None}

    def scores(sets: Sequence[Sequence[str]]) -> Sequence[float]:
        expected, values = np.array(fitted.model.predict([*map(applied, sets)])), fitted.values
        return list(fitted.sign * (np.log(expected) if values.min() > 0 else expected / np.ptp(values)))

    added = _shapley([*after], scores)
    whole = sum(added.values())
    known = {name: gain for name, gain in added.items() if not fitted.is_inseparable(name)}
    if whole < LEAST_GAIN or not known:
        return Shares({})
    rough = "" if fitted.matter else ", and are rough: no single option stands out"
    return Shares(
        {n: gain / whole for n, gain in known.items()}, f"Shares come from a model of the runs{rough}."
    )


def _shapley(
    names: Sequence[str], scores: Callable[[Sequence[Sequence[str]]], Sequence[float]]
) -> dict[str, float]:
    """What each adds to the score, averaged over orders in which to add them."""
    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(names)) for _ in range(ORDERS)]
    orders += [order[::-1] for order in orders]
    sets = [[names[index] for index in order[:made]] for order in orders for made in range(len(names) + 1)]
    gains = np.diff(np.reshape(scores(sets), (len(orders), -1)))
    added = np.take_along_axis(gains, np.argsort(orders), axis=1).mean(axis=0)
    return dict(zip(names, added.tolist(), strict=True))


def _gc_seconds(runs: Sequence[Profile]) -> float:
    return median(sum(map(gc_pause_seconds, run.stages)) for run in runs)
