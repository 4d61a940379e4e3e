"""A study as its journal tells it."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from agent.job.policy import TODAYS_SLACK
from agent.search import Measurement, Space, Tuner
from agent.search.candidates import Rows
from agent.search.measurement import Config
from agent.search.options import Choice
from agent.search.size_effect import SizeEffect
from agent.spark.choosing import Goal
from agent.spark.engine.switch import OPTION as ENGINE
from agent.spark.guide import Guide, ModelledRun, stage_model
from agent.spark.holds import Hold
from agent.spark.observation import Observation
from agent.spark.packing import unpack
from agent.study.engine_check import EngineCheck
from agent.study.holding import hold_of
from agent.study.output_check import OutputCheck
from agent.study.records import Header, Launch, Trial


@dataclass(frozen=True)
class Study:
    header: Header
    trials: tuple[Trial, ...] = ()
    running: Launch | None = None
    """A launch that has no result: it is under way, or its owner died."""
    launches: int = 0

    @cached_property
    def space(self) -> Space:
        return Space.from_dict(self.header.space)

    @cached_property
    def set_in_code(self) -> dict[str, str]:
        """Options that no flag can change, with the values that the job's code gives them."""
        return {name: value for trial in self.trials for name, value in trial.set_in_code.items()}

    @cached_property
    def outputs(self) -> OutputCheck:
        return OutputCheck(self.trials, self.header.baseline)

    @cached_property
    def hold(self) -> Hold:
        return hold_of(self.header, self.trials, self.outputs)

    @cached_property
    def engine(self) -> EngineCheck | None:
        if not (switch := self.header.engine):
            return None
        return EngineCheck(switch, self.trials, self.reference, self.outputs, self.hold)

    def is_held(self, name: str) -> bool:
        """Returns whether the option must keep the baseline's value."""
        return bool(self.engine.why_ruled_out) if self.engine and name == ENGINE else self.hold.covers(name)

    @property
    def has_nothing_to_tune(self) -> bool:
        if not self.reference or self.outputs.needs_baseline:
            return False
        return all(name in self.set_in_code or self.is_held(name) for name in self.space)

    @property
    def eligible(self) -> list[Trial]:
        """The trials whose settings may be recommended: they worked, kept the output and respect the hold."""
        passed = (t for t in self.trials if t.status == "ok" and t.trial not in self.outputs.differing)
        return [trial for trial in passed if self._respects_hold(trial)]

    def _respects_hold(self, trial: Trial) -> bool:
        return not any(map(self.is_held, self.changed_in(trial.config)))

    @property
    def searched_space(self) -> Space:
        """Options that are held keep today's values. So do idle ones, so that none can get lucky credit."""
        unused = self.reference.unused if self.reference else ()
        pinned = {*unused, *self.set_in_code, *filter(self.is_held, self.space)}
        return pinned_to(self.header.baseline, pinned, self.space) or self.space

    def with_trial(self, trial: Trial) -> Study:
        """Whatever was passed for an option that the code sets made no difference, so it reads as today's."""
        study = replace(self, running=None, trials=(*self.trials, trial))
        if not (trial.set_in_code or self.set_in_code):
            return study
        trials = (t.model_copy(update={"config": study.as_recorded(t.config)}) for t in study.trials)
        return replace(study, trials=tuple(trials))

    def as_recorded(self, config: Config) -> Config:
        """As a trial of it reads: with the baseline's values for the options that the job's code sets."""
        today = {name: value for name, value in self.header.baseline.items() if name in self.set_in_code}
        return self.in_effect(config) | today

    def in_effect(self, config: Config) -> Config:
        """Without the options that the job's code overrides."""
        return {name: value for name, value in config.items() if name not in self.set_in_code}

    def changed_in(self, config: Config) -> list[str]:
        """The options in which it differs from the baseline."""
        return [name for name in self.space if self.header.baseline.get(name) != config.get(name)]

    @property
    def baseline_run(self) -> Trial | None:
        """The first run of the baseline that worked."""
        return next((t for t in self.trials if t.role == "baseline" and t.status == "ok"), None)

    @property
    def reference(self) -> Observation | None:
        """What the job does with today's settings. Its value is never evidence of a gain."""
        return self.header.stand_in or self.baseline_run

    @property
    def best_run(self) -> Trial | None:
        """The best single run. It is for showing progress: luck picks it as much as merit does."""
        return self._best_of(self.eligible)

    def _best_of(self, finished: Sequence[Trial]) -> Trial | None:
        sign = 1 if self.header.objective.direction == "maximize" else -1
        return max(finished, key=lambda trial: sign * (trial.value or 0), default=None)

    @cached_property
    def limits(self) -> dict[str, float]:
        """Upper bounds on outcomes. One of `today` follows the baseline's runs, and needs one of them."""
        todays = [
            self._outcomes(trial)
            for trial in self.trials
            if trial.config == self.header.baseline and trial.status == "ok" and trial.role != "search"
        ]
        return {
            name: TODAYS_SLACK * _when_warm([run[name] for run in todays]) if most == "today" else most
            for name, most in self.header.limits.items()
            if todays or most != "today"
        }

    def _outcomes(self, trial: Trial) -> dict[str, float]:
        """Those that are held to today's are scaled to the input of the baseline's first run."""
        first = self.baseline_run
        scale = SizeEffect.usual().growth(trial.input_bytes, first.input_bytes if first else None)
        limits = self.header.limits
        return {name: v * scale if limits.get(name) == "today" else v for name, v in trial.outcomes.items()}

    def measurement(self, trial: Trial) -> Measurement:
        """Another output counts as a failure."""
        if trial.trial in self.outputs.differing:
            return Measurement(trial.config, None)
        return replace(trial.measurement, outcomes=self._outcomes(trial))

    @cached_property
    def goal(self) -> Goal:
        header, seconds = self.header, self.reference.seconds if self.reference else None
        slowdown = self.limits.get("time", math.inf) / (seconds or 1) - 1
        return Goal("cost" if header.objective.name == "cost" else "time", slowdown, header.prices)

    @cached_property
    def guide(self) -> Guide | None:
        """From the runs' event logs, for gil++. The other strategies run as published, to be compared."""
        header, baseline = self.header, self.reference
        if (
            header.strategy != "gil++"
            or header.description.replay
            or not (baseline and unpack(baseline.profile))
        ):
            return None
        # Confirmation runs are left out, so that they cannot move the candidate that they judge.
        searched = [t for t in self.eligible if t.role != "confirm" and unpack(t.profile)]
        within = [
            t for t in searched if all(self._outcomes(t).get(n, 0) <= most for n, most in self.limits.items())
        ]
        first = best = ModelledRun(header.baseline, stage_model(baseline.profile, header.prices))
        if leader := self._best_of(within):
            best = ModelledRun(leader.config, stage_model(leader.profile, header.prices))
        tried = [*(trial.config for trial in self.trials), *(run.config for run in header.prior)]
        failed = [trial.config for trial in self.trials if trial.status == "failed"]
        return Guide(self.searched_space, self.goal, first, best, tried, failed)

    def try_next(self) -> list[Config]:
        """An engine's first run comes before the logs' advice, and other divisions of its memory after it."""
        advised = self.guide.try_next() if self.guide else []
        if not self.engine:
            return advised
        divisions = self.engine.try_next(self.best_run.config if self.best_run else self.header.baseline)
        return [*advised, *divisions] if self.engine.has_run else [*divisions, *advised]

    def tuner(self, candidates: Rows | None = None) -> Tuner:
        """A tuner that has been told every trial so far, but those that a later hold has put out of reach."""
        told = list(filter(self._respects_hold, self.trials))
        header, guide = self.header, self.guide
        is_modelled = header.objective.name in ("time", "cost")
        tuner = Tuner(
            self.searched_space,
            strategy=header.strategy,
            direction=header.objective.direction,
            budget=max(header.budget - (len(self.trials) - len(told)), 1),
            seed=header.seed,
            baseline=header.baseline,
            prior=header.prior,
            try_first=self.try_next(),
            forecast=guide.forecast if guide and is_modelled else None,
            baseline_first=header.stand_in is None,
            candidates=candidates,
            limits=self.limits,
            confirm=header.confirm,
            min_gain=header.min_gain,
            false_claims=header.false_claims,
        )
        for trial in told:
            tuner.add(self.measurement(trial), trial.role)
        return tuner


def pinned_to(config: Config, names: Collection[str], space: Space) -> Space:
    """Returns the space with only `config`'s value for each of those options. It may end up empty."""
    return Space(
        Choice(option.name, (config[option.name],)) if option.name in names else option
        for option in space.options
        if option.name in config or option.name not in names
    )


def _when_warm(values: Sequence[float]) -> float:
    """The mean, without a first run that was slower than the rest."""
    return min(fmean(values), fmean(values[1:] or values))
