"""What a study's event logs tell its search: what to try next, what to expect, and which options to add."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from agent.search import Choice, Config, Space
from agent.search.options import Option as Dimension
from agent.spark import options
from agent.spark.choosing import Goal, choose
from agent.spark.cost import Prices
from agent.spark.heeding import why_refused
from agent.spark.model import MODELLED, StageModel
from agent.spark.packing import unpack
from agent.spark.rules import Suggestion, suggestions
from agent.spark.run import LoggedRun
from agent.units import Value, render

FORECAST_LEVELS = 16
"""A forecast is worked out at so many points along a range, which spares most replays."""
LIKELY_HARM = 1.02
REACH = 4
"""An option that a rule brings in ranges this many times to either side of the rule's value."""


@lru_cache(maxsize=8)
def stage_model(packed: str, prices: Prices) -> StageModel:
    """Kept from run to run of a study, with the predictions that it has made."""
    profile = unpack(packed)
    assert profile, "Only a run with a profile can be modelled."
    return StageModel(LoggedRun(profile), prices, may_sample=True)


@lru_cache(maxsize=8)
def suggestions_on(model: StageModel) -> list[Suggestion]:
    return suggestions(model)


@dataclass(frozen=True)
class ModelledRun:
    config: Config
    model: StageModel


@dataclass(frozen=True)
class Guide:
    space: Space
    goal: Goal
    baseline: ModelledRun
    best: ModelledRun
    """The best run so far, which may be the baseline's."""
    tried: Sequence[Mapping[str, Value]] = ()
    failed: Sequence[Mapping[str, Value]] = ()
    avoided_rules: Collection[str] = ()

    def try_next(self) -> list[Config]:
        """The advice on the best run; then, on top of that run, each suggestion that only a run can judge."""
        model, today = self.best.model, self.best.config
        wanted = (each for each in self._suggestions(self.best) if each.rule not in self.avoided_rules)
        fresh = [each for each in wanted if not self._was_tried(each)]
        advised = choose(model, self.goal, fresh)
        pieces = [advised] if advised else []
        unadvised = [each for each in fresh if self._is_worth_a_run(each) and each not in advised]
        # Those that the model cannot judge go first: of the rest it already expects little.
        pieces += [[each] for each in sorted(unadvised, key=self._is_judged)]
        changes = (
            {name: value for each in piece for name, value in each.changes.items()} for piece in pieces
        )
        return [self.space.canonical({**today, **change}) for change in changes]

    def forecast(self, configs: Sequence[Config]) -> list[float]:
        """The objective, as the stage model has it from the baseline's run and from the best one."""
        runs = [self.baseline] if self.best.config == self.baseline.config else [self.baseline, self.best]
        expected = []
        for config in configs:
            changes = self._modelled(config)
            values = [value for run in runs if (value := self._value(run.model, changes))]
            expected.append(math.prod(values) ** (1 / len(values)) if values else math.nan)
        return expected

    def reason_for(self, name: str, value: Value | None) -> str | None:
        suggestion = self.suggestion_for(name, value)
        return suggestion.reason if suggestion else None

    def suggestion_for(self, name: str, value: Value | None) -> Suggestion | None:
        """Returns the one that calls for a change of this option in this direction."""
        option = options.find(name)
        for run in (self.baseline, self.best):
            for suggestion in (each for each in suggestions_on(run.model) if name in each.changes):
                today = option.amount(run.model.run.settings.text(option))
                wish, taken = option.amount(suggestion.changes[name]), option.amount(value)
                if today is not None and wish is not None and taken is not None:
                    if (wish - today) * (taken - today) > 0:
                        return suggestion
                elif wish is not None or (value is not None and render(value) == suggestion.changes[name]):
                    return suggestion
        return None

    def widened_space(self) -> Space:
        """With the options, and the values, that the baseline's advice needs."""
        dimensions = {dimension.name: dimension for dimension in self.space.options}
        for suggestion in choose(self.baseline.model, self.goal, suggestions_on(self.baseline.model)):
            for name, value in suggestion.changes.items():
                if dimension := _reaching(dimensions.get(name), name, value, self.baseline.model):
                    dimensions[name] = dimension
        return Space(dimensions.values())

    def _suggestions(self, run: ModelledRun) -> list[Suggestion]:
        """With the nearest values in the space. One that needs an option outside it is dropped.

        An overhead that is only there to be kept is not needed: the run will show whether it was.
        """
        found, logged = [], run.model.run
        optional = {overhead.name for overhead in options.OVERHEADS} - {*self.space.names}
        for suggestion in filter(self.goal.has_use_for, suggestions_on(run.model)):
            wishes = {name: value for name, value in suggestion.changes.items() if name not in optional}
            values = {name: _nearest(self.space, name, value) for name, value in wishes.items()}
            changes = {n: render(v) for n, v in values.items() if v is not None and v != run.config.get(n)}
            if (
                changes
                and None not in values.values()
                and not why_refused(logged, logged.settings.changed(changes))
            ):
                found.append(replace(suggestion, changes=changes))
        return found

    def _was_tried(self, suggestion: Suggestion) -> bool:
        """A run that failed with several changes says nothing against any one of them."""
        wanted = self.space.canonical(suggestion.changes)
        alone = self.best.config | wanted
        return any(
            wanted.items() <= config.items() and (config not in self.failed or config == alone)
            for config in self.tried
        )

    def _is_judged(self, suggestion: Suggestion) -> bool:
        predicted = self.best.model.predict(suggestion.changes)
        return predicted is not None and not predicted.risks

    def _is_worth_a_run(self, suggestion: Suggestion) -> bool:
        """Not if the model expects it to do harm, or to change nothing at all."""
        model = self.best.model
        before, after = self.goal.measured(model.run), self._value(model, suggestion.changes)
        return not (before and after) or (after < LIKELY_HARM * before and not math.isclose(after, before))

    def _value(self, model: StageModel, changes: Mapping[str, str]) -> float | None:
        predicted = model.predict(changes)
        return self.goal.predicted(predicted) if predicted else None

    def _modelled(self, config: Config) -> dict[str, str]:
        settings, changes = self.baseline.model.run.settings, dict[str, str]()
        for dimension in self._covered:
            value = config.get(dimension.name, settings.text(options.find(dimension.name)))
            is_exact = value in (
                self.baseline.config.get(dimension.name),
                self.best.config.get(dimension.name),
            )
            if dimension.name in config and not is_exact and not isinstance(dimension, Choice):
                value = dimension.decode(round(dimension.encode(value) * FORECAST_LEVELS) / FORECAST_LEVELS)
            changes |= {} if value is None else {dimension.name: render(value)}
        return changes

    @cached_property
    def _covered(self) -> list[Dimension]:
        return [each for each in self.space.options if each.count > 1 and options.find(each.name) in MODELLED]


def _nearest(space: Space, name: str, value: str) -> Value | None:
    if name not in space:
        return None
    dimension = space[name]
    if isinstance(dimension, Choice):
        if dimension.contains(value):
            return dimension.parse(value)
        wish, amount = options.find(name).amount(value), options.find(name).amount
        sized = [
            (abs(math.log(size / wish)), c)
            for c in dimension.choices
            if wish and (size := amount(c) or 0) > 0
        ]
        return min(sized, key=lambda pair: pair[0])[1] if sized else None
    at = dimension.encode(value)
    if math.isnan(at) and (wish := options.find(name).amount(value)) is not None:
        at = dimension.encode(wish)  # A range of plain bytes.
    return None if math.isnan(at) else dimension.decode(at)


def _reaching(dimension: Dimension | None, name: str, value: str, model: StageModel) -> Dimension | None:
    """None where the range must stay as it is: the cluster bounds memory, cores and broadcasts."""
    option = options.find(name)
    wish = option.amount(value)
    is_broadcast = option in (options.BROADCAST, options.ADAPTIVE_BROADCAST)
    if not options.sets_partitions(name) or is_broadcast or wish is None or isinstance(dimension, Choice):
        return None
    if dimension is None and model.run.settings.written(option) is not None:
        return None
    low, high = (
        (min(dimension.low, wish), max(dimension.high, wish)) if dimension else (wish / REACH, wish * REACH)
    )
    if dimension and (low, high) == (dimension.low, dimension.high):
        return None
    ends = [
        f"{max(round(end / 1024), 1)}k" if option.bare_unit else max(round(end), 1) for end in (low, high)
    ]
    spec = {"low": ends[0], "high": ends[1], "log": True, "default": dimension and dimension.default}
    return Space.from_dict({name: spec})[name]
