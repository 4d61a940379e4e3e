"""A study with its fitted model, which every part of the report reads from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent.job.glossary import Term
from agent.report.study.contrast import Contrast, contrast
from agent.report.study.failures import Zone, failure_zone
from agent.search import Choice, Config, Effect, Explanation, Value, explain, render
from agent.search.options import Array
from agent.study import Result, Study, summarise
from agent.study.records import Trial

UNLIKELY = 0.2
"""A chance of mattering below which an option is said to show no effect."""
FEWEST_TO_RULE_OUT = 10
"""With fewer runs, a low chance is the model's prior speaking."""
FEWEST_TO_SEPARATE = 5
"""Options that always moved together can still be told apart over so many different values."""


@dataclass(frozen=True)
class FittedStudy:
    study: Study
    known_result: Result | None = None

    @cached_property
    def result(self) -> Result:
        return self.known_result or summarise(self.study)

    @cached_property
    def finished(self) -> tuple[Trial, ...]:
        return tuple(trial for trial in self.study.trials if trial.status == "ok" and trial.value is not None)

    @cached_property
    def values(self) -> Array:
        return np.array([trial.value for trial in self.finished], dtype=float)

    @cached_property
    def points(self) -> Array:
        return self.study.space.encode([trial.config for trial in self.finished])

    @property
    def objective(self) -> Term:
        return self.study.header.term

    @property
    def sign(self) -> int:
        """Times a value, gives a score that is higher when better."""
        return 1 if self.study.header.objective.direction == "maximize" else -1

    @cached_property
    def candidate(self) -> Config | None:
        """What is set against the baseline: the recommendation, or the candidate that failed to beat it."""
        if self.result.changes and self.finished:
            return self.study.as_recorded(self.result.searched)
        confirmed = (trial.config for trial in reversed(self.study.trials) if trial.role == "confirm")
        return next((config for config in confirmed if config != self.study.header.baseline), None)

    @cached_property
    def sides(self) -> Contrast:
        return contrast(self.study, self.candidate)

    @cached_property
    def inseparable(self) -> list[list[str]]:
        """Groups of changes that no run made apart: whenever one option moved, so did the others."""
        groups: dict[tuple[int, ...], list[str]] = {}
        for change in self.result.changes:
            values = [trial.config.get(change.option) for trial in self.finished]
            if len(set(values)) < FEWEST_TO_SEPARATE:
                groups.setdefault(tuple(map(values.index, values)), []).append(change.option)
        return [group for group in groups.values() if len(group) > 1]

    def is_inseparable(self, option: str) -> bool:
        return any(option in group for group in self.inseparable)

    @cached_property
    def effects(self) -> list[Effect]:
        """Without those for which the model can only guess which of several options acted."""
        return [effect for effect in self.model.effects if not self.is_inseparable(effect.option)]

    @cached_property
    def zone(self) -> Zone | None:
        return failure_zone(self.study)

    @cached_property
    def model(self) -> Explanation:
        """Its curves pass through the recommended settings."""
        header, measurements = self.study.header, [trial.measurement for trial in self.study.trials]
        direction, reference = header.objective.direction, self.result.searched or None
        return explain(self.study.space, measurements, direction, reference, header.seed)

    @cached_property
    def matter(self) -> list[Effect]:
        """The largest effect first."""
        return sorted((e for e in self.effects if e.matters), key=lambda e: -np.ptp(e.curve))

    @property
    def unsettled(self) -> list[Effect]:
        settled = [*self.matter, *self.idle]
        return [
            e for e in self.effects if e not in settled and not self.untried(e) and e.option != self._risky
        ]

    @property
    def _risky(self) -> str | None:
        """An option that crashes the job is not idle, though it may leave the finished runs unmoved."""
        return self.zone.option if self.zone else None

    @property
    def idle(self) -> list[Effect]:
        if len(self.finished) < FEWEST_TO_RULE_OUT:
            return []
        return [
            e for e in self.effects if e.chance < UNLIKELY and not self.untried(e) and e.option != self._risky
        ]

    @property
    def untested(self) -> list[tuple[str, list[str]]]:
        """Options that cannot be cleared, each with the choices it lacks, or none if it never moved."""
        return [
            (effect.option, [*map(render, self.untried(effect))] if self.varied(effect) else [])
            for effect in self.effects
            if not effect.matters and self.untried(effect)
        ]

    def untried(self, effect: Effect) -> list[Value]:
        """The values about which no finished run speaks: choices never taken, or a range that never moved."""
        seen = np.unique(self.positions(effect.option))
        if len(seen) > 1 and not isinstance(self.study.space[effect.option], Choice):
            return []
        return [value for value, at in zip(effect.values, effect.positions, strict=True) if at not in seen]

    def varied(self, effect: Effect) -> bool:
        return len(np.unique(self.positions(effect.option))) > 1

    def positions(self, option: str) -> Array:
        """The option's coordinate in each finished run; NaN where it was unset."""
        return self.points[:, self.study.space.names.index(option)]

    def on_curve(self, option: str, configs: Sequence[Config]) -> Array:
        """The expected value with `option` as in each configuration, and the others as recommended."""
        others = {name: value for name, value in self.model.reference.items() if name != option}
        settings = list(dict.fromkeys(config.get(option) for config in configs))
        alone = [others if value is None else others | {option: value} for value in settings]
        expected = dict(zip(settings, self.model.predict(alone), strict=True))
        return np.array([expected[config.get(option)] for config in configs])

    @cached_property
    def expected(self) -> Array:
        """What the model expects of each finished run."""
        return np.array(self.model.predict([trial.config for trial in self.finished]))

    @cached_property
    def metrics(self) -> dict[str, Array]:
        """Each metric in each finished run; NaN where it was not read."""
        names = dict.fromkeys(name for trial in self.finished for name in trial.metrics)
        return {name: np.array([t.metrics.get(name, np.nan) for t in self.finished]) for name in names}
