"""What the online tuner makes of a job's runs: the best configuration, and what to try next.

The tuner works on whole configurations. All that leaves this module holds only changes to the user's own.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from agent.job.configs import Change, changed_options, changes_between, changes_from, without
from agent.job.day import space as spaces
from agent.job.day.evidence import Evidence
from agent.job.day.guard import Guard
from agent.job.rule_results import SEARCH
from agent.job.run import Expectation
from agent.search import Config, OnlineTuner, Role, Space
from agent.search.problem import Forecaster
from agent.spark import options
from agent.spark.guide import Guide
from agent.spark.model import MODELLED
from agent.spark.model.overhead import JVMS
from agent.spark.rules.fitting import kept_overhead
from agent.spark.safety import unsafe_values

LEAST_SLOWDOWN = 0.02
"""An experiment must be allowed to risk this much."""
LEAST_EFFECT = 0.01
_TUNERS_ROLES: dict[str, Role] = {"control": "baseline", "standing": "confirm", "experiment": "search"}


@lru_cache(maxsize=1)
def tuning_of(evidence: Evidence) -> Tuning:
    """It is kept, since a run that loses the race to begin decides again, mostly on the same evidence."""
    return Tuning(evidence)


@dataclass(frozen=True)
class Tuning:
    evidence: Evidence

    @cached_property
    def space(self) -> Space:
        evidence, policy = self.evidence, self.evidence.policy
        tried = [run.config for run in evidence.runs]
        held = filter(evidence.hold.covers, set(options.OPTIONS).union(policy.space or (), *tried))
        left_out = spaces.untouchable(policy) | evidence.ignored | set(held) | set(evidence.today.raised)
        if policy.space:
            return spaces.written(policy, left_out)
        guide = evidence.own_log and evidence.guide(spaces.auto(evidence.own_log, policy, evidence.today.own))
        return spaces.with_reasons(guide, left_out, tried) if guide else Space(())

    @cached_property
    def own(self) -> Config:
        return spaces.own_values(self.space, self.evidence.settings, self.evidence.own_log)

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.evidence, self.space, self.own, self._guide)

    @cached_property
    def advice(self) -> list[Config]:
        """What the event logs call for next, as far as the guard allows it."""
        wanted = (
            (self._changes(self.guard.completed(each)) for each in self._guide.try_next())
            if self._guide
            else ()
        )
        return [changes for changes in wanted if changes and self.guard.allows(changes)]

    @cached_property
    def tuner(self) -> OnlineTuner | None:
        """It has been told every run that teaches something. There is none without an option to tune."""
        if not self.space:
            return None
        evidence, policy = self.evidence, self.evidence.policy
        tuner = OnlineTuner(
            self.space,
            direction="minimize",
            baseline=self.own,
            # Its draws vary with the number of runs that it is told, which stops growing.
            seed=policy.seed + (evidence.run_count if evidence.run_count > len(evidence.every_run) else 0),
            max_slowdown=max(evidence.allowed_slowdown, LEAST_SLOWDOWN),
            limits={"time": evidence.time_limit} if evidence.time_limit < math.inf else None,
            try_first=self.advice,
            forecast=self._forecast,
            allow=lambda config: self.guard.allows(self._changes(config)),
            explore=SEARCH not in evidence.today.avoided_rules,
        )
        for run in evidence.runs:
            is_telling = policy.objective in run.outcomes or run in evidence.blamed
            if (
                is_telling
                and run not in evidence.superseded
                and all(name in self.space for name in run.config)
            ):
                tuner.add(run.measurement(self.own, policy.objective), _TUNERS_ROLES[run.role])
        return tuner

    @cached_property
    def best(self) -> Config:
        """The best configuration on the usual input, by the runs so far."""
        return self._changes(self.tuner.propose(experiment=False).config) if self.tuner else {}

    def propose(self, *, experiment: bool) -> tuple[Role, Config]:
        """Returns the tuner's choice for today's input."""
        if not self.tuner:
            return "confirm", {}
        size = self.evidence.today.input_bytes
        proposal = self.tuner.propose({"input_bytes": size} if size else {}, experiment=experiment)
        return proposal.role, self._changes(proposal.config)

    def without_idle_changes(self, experiment: Config, current: Config) -> Config:
        """Returns it without changes that the stage model expects nothing of: only luck could pick them."""
        if self.evidence.policy.space or not self._forecast or experiment in self.advice:
            return experiment
        for name in changed_options(current, experiment):
            if options.find(name) not in MODELLED:
                continue
            undone = without(experiment, [name]) | ({name: current[name]} if name in current else {})
            with_it, without_it = self._forecast([self.own | experiment, self.own | undone])
            if math.isclose(without_it, with_it, rel_tol=LEAST_EFFECT) and self.guard.allows(undone):
                return self.without_idle_changes(undone, current)
        return experiment

    def sized_for_today(self, config: Config) -> Config:
        """Returns it with heaps that suit today's input, which may be larger than any before."""
        evidence = self.evidence
        floors = self.guard.floors(max(evidence.largest_input, evidence.today.input_bytes or 0))
        raised = floors.raised(config, self.space)
        for jvm in JVMS:
            own, planned, grown = (
                jvm.container_bytes(evidence.settings.changed(each)) for each in ({}, config, raised)
            )
            # An overhead that was set for a small heap would make a container that was never granted.
            if jvm.overhead.name in raised and grown > max(own, planned):
                raised = without(raised, (jvm.heap.name, jvm.overhead.name))
        return self._changes(raised)

    def explain(self, config: Config, instead_of: Config | None = None) -> list[Change]:
        """Returns its changes from `instead_of`, or else from the user's own settings, with their reasons."""
        changes = []
        for change in changes_between(self.own | (instead_of or {}), self.own | config):
            is_ours = change.option in config
            reason = self._guide.reason_for(change.option, change.after) if self._guide and is_ours else None
            changes.append(change.model_copy(update={"reason": reason or ""}))
        return changes

    def expectation(self, experiment: Config, instead_of: Config) -> Expectation:
        rules = []
        if self._guide and experiment in map(self.sized_for_today, self.advice):
            changes = changes_from(instead_of, experiment).items()
            rules = [each.rule for change in changes if (each := self._guide.suggestion_for(*change))]
        after, before = (
            self._forecast([self.own | experiment, self.own | instead_of]) if self._forecast else (1, 1)
        )
        is_predicted = after != before and math.isfinite(after / before)
        return Expectation(
            rules=tuple(dict.fromkeys(rules)) or (SEARCH,),
            instead_of=instead_of,
            ratio=after / before if is_predicted else None,
        )

    def warnings(self) -> Iterator[str]:
        """Yields why some of what the study asks for is not tried."""
        evidence = self.evidence
        if evidence.policy.space:
            yield from self._unsafe_values()
            yield from self._heaps_tied_to_overhead()
        elif evidence.working_configs and not evidence.own_log:
            yield "No event log of your own settings has been read, and the study lists no space to tune."

    def _unsafe_values(self) -> Iterator[str]:
        for each in self.space.options:
            others = [value for value in map(each.decode, each.levels(2)) if value != self.own.get(each.name)]
            for what in unsafe_values({each.name: others}, self.evidence.settings):
                yield f"{what} It is not tried."

    def _heaps_tied_to_overhead(self) -> Iterator[str]:
        log = self.evidence.own_log
        for jvm in JVMS:
            if not log or jvm.heap.name not in self.space or jvm.overhead.name in self.space:
                continue
            heaps = self.space[jvm.heap.name]
            smallest = min(map(heaps.decode, heaps.levels(2)), key=lambda size: jvm.heap.amount(size) or 0)
            if kept := kept_overhead(log, jvm, {jvm.heap.name: smallest}):
                yield (
                    f"A smaller {jvm.heap.name} may leave too little beside the heap, and is then not "
                    f"tried. To try every size, set {jvm.overhead.name}={kept} yourself."
                )

    @cached_property
    def _guide(self) -> Guide | None:
        return self.evidence.guide(self.space) if self.space else None

    @cached_property
    def _forecast(self) -> Forecaster | None:
        is_modelled = any(options.find(name) in MODELLED for name in self.space)
        if not (self._guide and is_modelled) or self.evidence.policy.objective == "cpu":
            return None
        # Every fit asks again about the configurations that have run.
        guide = self._guide
        forecast = cache(lambda items: guide.forecast([dict(items)])[0])
        return lambda configs: [forecast(tuple(config.items())) for config in configs]

    def _changes(self, config: Config) -> Config:
        return changes_from(self.own, config)
