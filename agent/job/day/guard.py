"""Which changes may run at all, whatever the tuner expects of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from agent.job.configs import changes_from
from agent.job.day.evidence import Evidence
from agent.job.day.space import RESOURCES, called_for
from agent.job.heaps import Floors
from agent.search import Config, Space, Value
from agent.spark import options
from agent.spark.choosing import LEAST_FURTHER_GAIN
from agent.spark.guide import Guide
from agent.spark.heeding import above_the_ceiling, why_refused
from agent.spark.limits import EMR_SERVERLESS, Limits
from agent.spark.model import MODELLED, StageModel
from agent.spark.model.memory import RESERVED
from agent.spark.model.overhead import JVMS
from agent.spark.option import Settings
from agent.spark.rules import HEADROOM
from agent.spark.rules.fitting import kept_overhead
from agent.spark.safety import hazard_of
from agent.units import as_settings

LARGEST_UNPREDICTED_STEP = 2
LUCK_ERRORS = 0.5
"""The best run was picked for doing well, so its time gets this many standard errors on top."""


@dataclass(frozen=True)
class Guard:
    evidence: Evidence
    space: Space
    own: Config
    guide: Guide | None

    def floors(self, largest_input: int) -> Floors:
        return Floors.in_production(self.space, self.own, self.evidence.runs_of_setup, largest_input)

    def allows(self, changes: Config) -> bool:
        if any(name not in self.space for name in changes) or changes in self.evidence.given_up:
            return False
        settings = self.evidence.settings.changed(changes)
        if changes and not self._would_start(settings.changed(self.own | changes)):
            return False
        for name, value in changes.items():
            amount = options.find(name).amount(value) or 0
            if hazard_of(name, value, settings) or amount > self._ceiling(name, settings):
                return False
        if self._floors.too_low(changes):
            return False
        return changes in self.evidence.working_configs or self._has_reason(changes)

    def completed(self, config: Config) -> Config:
        """Returns it with heaps no lower than they may go yet, and with the overheads that they need."""
        config, logged = self._floors.raised(config, self.space), self.evidence.own_log
        for jvm in JVMS:
            if logged and jvm.overhead.name in self.space and (kept := kept_overhead(logged, jvm, config)):
                config[jvm.overhead.name] = kept
        return config

    def _would_start(self, settings: Settings) -> bool:
        logged = self.evidence.own_log
        refusal = why_refused(logged, settings) if logged else above_the_ceiling(settings)
        return not (refusal or self._platform_limits.refusal(settings))

    @cached_property
    def _platform_limits(self) -> Limits:
        """They hold before any log has been read."""
        limits = Limits(workers=EMR_SERVERLESS if self.evidence.policy.platform == "emr-serverless" else ())
        return limits.admitting(limits.containers(self.evidence.settings.changed(self.own)))

    def _has_reason(self, changes: Config) -> bool:
        """What the model cannot judge must be a rule's own suggestion, or listed by the user."""
        if not self.guide:
            return self._is_small_step(changes, math.inf)
        texts = as_settings(changes)
        modelled = {name: text for name, text in texts.items() if options.find(name) in MODELLED}
        for name in texts.keys() - modelled.keys():
            is_wanted = self.evidence.policy.space or texts[name] in self._called_for.get(name, ())
            if not (is_wanted or self._has_worked(name, changes[name])):
                return False
        if not modelled:
            return True
        model = self.guide.baseline.model
        if model.dangers(modelled):
            return False
        if (predicted := model.predict(modelled)) is None:
            return self._is_small_step(changes, LARGEST_UNPREDICTED_STEP)
        slowdown = predicted.seconds / model.run.seconds
        is_in_time = slowdown <= self._slowest or self._slowdown_by_best(self.guide, changes) <= self._slowest
        return (
            is_in_time
            and not self._is_risky(model, changes)
            and self._pays_for_tight_heaps(self.guide, changes)
        )

    def _slowdown_by_best(self, guide: Guide, changes: Config) -> float:
        """Predicts only the step from the best run. The way there has been measured."""
        best = guide.best
        step = changes_from(best.config, self.own | changes)
        modelled = {name: value for name, value in step.items() if options.find(name) in MODELLED}
        so_far = self.evidence.slowdown(changes_from(self.own, best.config), LUCK_ERRORS)
        predicted = best.model.predict(as_settings(modelled)) if so_far and modelled else None
        return so_far * predicted.seconds / best.model.run.seconds if so_far and predicted else math.inf

    def _pays_for_tight_heaps(self, guide: Guide, changes: Config) -> bool:
        """An untried heap with little room above the peak may fail a run, so it must gain noticeably."""
        best = guide.best
        for heap in (heap for heap in options.HEAPS if heap.name in changes):
            size, peak = heap.amount(changes[heap.name]) or 0, best.model.run.highest_peak(heap)
            is_tight = peak and size < min(HEADROOM * peak + RESERVED, best.model.run.settings.amount(heap))
            if is_tight and not self._has_worked(heap.name, changes[heap.name]):
                tight, roomy = guide.forecast([best.config | {heap.name: changes[heap.name]}, best.config])
                if tight > (1 - LEAST_FURTHER_GAIN) * roomy:
                    return False
        return True

    def _has_worked(self, name: str, value: Value) -> bool:
        return any(config.get(name) == value for config in self.evidence.working_configs)

    def _is_small_step(self, changes: Config, factor: float) -> bool:
        """Returns whether each amount is within `factor` of one that has worked, and enough cores remain."""
        worked = [self.own | config for config in self.evidence.working_configs]
        if not any(_cores(self.own | changes) * self._slowest >= _cores(config) for config in worked):
            return False
        for name, value in changes.items():
            amount = options.find(name).amount
            known = list(filter(None, (amount(config.get(name)) for config in worked)))
            new = amount(value)
            if new and known and not min(known) / factor <= new <= max(known) * factor:
                return False
        return True

    def _is_risky(self, model: StageModel, changes: Config) -> bool:
        """Returns whether the model sees a way for the untried values to fail.

        A peak includes garbage, so a heap that has one is left to the floors, which lower it in steps.
        """
        stepped = {heap for heap in options.HEAPS if model.run.highest_peak(heap)}
        untried = {
            name: value
            for name, value in changes.items()
            if options.find(name) in MODELLED - stepped and not self._has_worked(name, value)
        }
        predicted = model.predict(as_settings(untried)) if untried else None
        return bool(predicted and predicted.risks)

    def _ceiling(self, name: str, settings: Settings) -> float:
        """A cluster may not have more than the job holds today, and then the job would wait for ever."""
        option, policy, logged = options.find(name), self.evidence.policy, self.evidence.own_log
        if ceiling := option.amount(policy.ceilings.get(name)):
            return ceiling
        if policy.space or option not in RESOURCES or (logged and logged.manager == "local"):
            return math.inf
        for jvm in JVMS:
            if option is jvm.overhead:
                # It may take what the heap gives up.
                freed = jvm.container_bytes(self.evidence.settings) - jvm.container_bytes(settings)
                return jvm.overhead_bytes(settings) + freed
        return option.amount(self.own.get(name)) or math.inf

    @cached_property
    def _floors(self) -> Floors:
        return self.floors(self.evidence.largest_input)

    @property
    def _slowest(self) -> float:
        """What an untried change may be predicted to take, as a multiple of the user's own settings' time."""
        return min(1 + max(self.evidence.allowed_slowdown, 0), self.evidence.time_limit)

    @cached_property
    def _called_for(self) -> dict[str, set[str]]:
        return called_for(self.guide) if self.guide else {}


def _cores(config: Config) -> float:
    """Returns a number in proportion to the cores. At worst, a job's time is in inverse proportion."""
    counts = (options.EXECUTORS, options.MOST_EXECUTORS, options.EXECUTOR_CORES)
    total = options.TOTAL_CORES.amount(config.get(options.TOTAL_CORES.name))
    return (total or 1) * math.prod(option.amount(config.get(option.name)) or 1 for option in counts)
