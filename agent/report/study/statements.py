"""What the study shows, in plain sentences. Each says what it rests on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from agent.job.configs import Change
from agent.job.glossary import metric_term
from agent.report.study.changes import shown
from agent.report.study.contrast import Pair
from agent.report.study.fitted import FittedStudy
from agent.report.study.metric_links import MOST_OPTIONS, Route
from agent.search import Effect, Range
from agent.wording import count, listing, percent

LEAST_CHANGE = 0.01


@dataclass(frozen=True)
class Statement:
    basis: Literal["measured", "modelled", "association"]
    claim: str
    support: str = ""
    option: str | None = None
    metric: str | None = None


def statements(fitted: FittedStudy, routes: Sequence[Route]) -> list[Statement]:
    found = []
    # Where there are event logs, the stages say what a change did, and the fitted model only guesses.
    unexplained = [e for e in fitted.matter if not (fitted.sides.profiles and _change_of(fitted, e.option))]
    for effect in unexplained[:MOST_OPTIONS]:
        found.append(_effect(fitted, effect))
        own = [route for route in routes if route.option == effect.option]
        found += [_route(fitted, route, routes) for route in own[:1]]
    return [*found, *_totals(fitted, found), *_crashes(fitted)]


def _change_of(fitted: FittedStudy, option: str) -> Change | None:
    return next((change for change in fitted.result.changes if change.option == option), None)


def _action(fitted: FittedStudy, change: Change) -> str:
    option, verb = fitted.study.space[change.option], "Changing"
    if change.before is None:
        return f"Setting {change.option} to {shown(change.after)}"
    if isinstance(option, Range) and (step := option.encode(change.after) - option.encode(change.before)):
        verb = "Raising" if step > 0 else "Lowering" if step < 0 else verb
    return f"{verb} {change.option} from {shown(change.before)} to {shown(change.after)}"


def _gap(fitted: FittedStudy, start: float, end: float) -> str:
    """As a share where the objective's values allow one."""
    return (
        percent(abs(end / start - 1)) if fitted.values.min() > 0 else fitted.objective.show(abs(end - start))
    )


def _covered(fitted: FittedStudy, effect: Effect) -> list[bool]:
    """Which points of the curve lie among finished runs. Beyond them it is a guess."""
    at, untried = fitted.positions(effect.option), fitted.untried(effect)
    among = [
        bool(np.nanmin(at) <= place <= np.nanmax(at)) and value not in untried
        for place, value in zip(effect.positions, effect.values, strict=True)
    ]
    return among if sum(among) > 1 else [True] * len(among)


def _effect(fitted: FittedStudy, effect: Effect) -> Statement:
    option, words = effect.option, fitted.objective.words
    scores = np.where(_covered(fitted, effect), fitted.sign * np.array(effect.curve), np.nan)
    best, worst = (int(pick(scores)) for pick in (np.nanargmax, np.nanargmin))
    span = f"best near {shown(effect.values[best])} and worst at {shown(effect.values[worst])}"
    if change := _change_of(fitted, option):
        before, after = fitted.on_curve(option, [fitted.study.header.baseline, fitted.result.searched])
        if abs(after - before) >= LEAST_CHANGE * abs(before):
            verb = "raises" if after > before else "cuts"
            claim = f"{_action(fitted, change)} {verb} {words} by about {_gap(fitted, before, after)}."
            return Statement("modelled", claim, f"Over the values tried, the job is {span}.", option)
    gap = _gap(fitted, effect.curve[best], effect.curve[worst])
    kept = "" if change else f" The recommendation leaves it at {shown(fitted.result.searched.get(option))}."
    claim = f"{option} moves {words} by up to {gap}."
    return Statement("modelled", claim, f"Over the values tried, the job is {span}.{kept}", option)


def _route(fitted: FittedStudy, route: Route, routes: Sequence[Route]) -> Statement:
    """The measured change is put down to an option only if no other changed option is seen to move it."""
    term, names = metric_term(route.metric), (route.option, route.metric)
    link = (
        f"Runs with {'higher' if route.tracks > 0 else 'lower'} {term.words} had better "
        f"{fitted.objective.words} (correlation {abs(route.tracks):.2f}): "
        "a possible route or a symptom, not a proven cause."
    )
    pair = fitted.sides.pair(term, lambda trial: trial.metrics.get(route.metric))
    movers = [_change_of(fitted, other.option) for other in routes if other.metric == route.metric]
    change = _change_of(fitted, route.option)
    agrees = pair and pair.is_clear and (pair.after - pair.before) * route.tracks > 0
    if pair and agrees and change and [*filter(None, movers)] == [change]:
        alone = " No other change is seen to move it." if len(fitted.result.changes) > 1 else ""
        claim = f"{_action(fitted, change)} {_moved(pair)}."
        return Statement("measured", claim, f"{_runs(pair)}{alone} {link}", *names)
    medians = (
        f"Its median was {term.show(route.when_worse)} at the option's worse values and "
        f"{term.show(route.when_better)} at its better ones."
    )
    return Statement(
        "association", f"{route.option} may act through {term.words}.", f"{medians} {link}", *names
    )


def _moved(pair: Pair) -> str:
    term = pair.term
    before, after = term.show(pair.before), term.show(pair.after)
    if pair.after < pair.before and term.words == "spill":
        left = f", leaving {after}" if pair.after else ""
        return f"removed {term.show(pair.before - pair.after)} of spill{left}"
    return f"{'raised' if pair.after > pair.before else 'cut'} {term.words} from {before} to {after}"


def _runs(pair: Pair) -> str:
    return f"Medians of {len(pair.baseline)} baseline and {len(pair.tuned)} tuned runs, which do not overlap."


def _totals(fitted: FittedStudy, found: Sequence[Statement]) -> Iterator[Statement]:
    if fitted.result.verdict != "improved":
        return
    said = {metric_term(f.metric).words for f in found if f.metric and f.basis == "measured"}
    if clear := [pair for pair in fitted.sides.totals if pair.is_clear and pair.term.words not in said]:
        yield Statement("measured", f"The tuned settings {listing([*map(_moved, clear)])}.", _runs(clear[0]))


def _crashes(fitted: FittedStudy) -> Iterator[Statement]:
    if zone := fitted.zone:
        support = (
            f"{zone.failed:,} of {count(zone.runs, 'run')} failed there, "
            f"against {zone.failed_elsewhere:,} of {zone.runs_elsewhere:,} elsewhere."
        )
        claim = f"Failures gather where {zone.option} is {shown(zone.edge)} {zone.side}".rstrip() + "."
        yield Statement("measured", claim, support, zone.option)
