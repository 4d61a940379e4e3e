"""The runs that bear on a job as it is today, and the event logs that speak for it."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean, geometric_mean, median

import numpy as np

from agent.job import failures
from agent.job.baseline import NEAREST, Baseline, usual_input
from agent.job.configs import fingerprint, without
from agent.job.day.space import own_values
from agent.job.day.today import Today
from agent.job.history import History, setup_of
from agent.job.policy import TODAYS_SLACK, Policy
from agent.job.rule_results import LEAST_GAIN
from agent.job.run import Run, like_runs
from agent.search import Config, Space
from agent.search.comparison import Noise
from agent.search.size_effect import USUAL_NOISE
from agent.spark.choosing import Goal, choose
from agent.spark.dataflow import Dependence
from agent.spark.dataflow.reading import EARLIER_RELEASE
from agent.spark.guide import Guide, ModelledRun, stage_model, suggestions_on
from agent.spark.held import HeldOptions
from agent.spark.holds import Hold
from agent.spark.model import StageModel
from agent.spark.option import Settings
from agent.spark.packing import unpack
from agent.spark.run import LoggedRun

COST_TIME_LIMIT = 1 + Goal().max_slowdown
MOST_PROFILES_TRIED = 3
RECENT, FEWEST_RUNS = 14, 2
DAY_SECONDS = 86400
NEW_CODE = Dependence("a change to the job's files, until the next log", is_certain=False)


@dataclass(frozen=True)
class Evidence:
    every_run: list[Run]
    run_count: int
    given_up: list[Config]
    """Experiments that twice never reported. They may have killed the machine that would have told us."""
    policy: Policy
    today: Today

    @classmethod
    def of(cls, history: History, policy: Policy, today: Today) -> Evidence:
        lost = [start.config for start in history.expired(today.now) if start.role == "experiment"]
        given_up = [config for config in lost if lost.count(config) > 1]
        return cls(history.runs, history.run_count, given_up, policy, today)

    def __hash__(self) -> int:
        return self.run_count

    @cached_property
    def setup(self) -> str:
        return setup_of(self.today.own, self.every_run)

    @cached_property
    def runs_of_setup(self) -> list[Run]:
        """Those with today's own settings, or laid over them."""
        return [run for run in self.every_run if run.setup == self.setup]

    @cached_property
    def runs(self) -> list[Run]:
        """Those of them that can be compared."""
        return [run for run in self.runs_of_setup if run.role != "earlier"]

    @cached_property
    def values(self) -> Baseline:
        """Of the objective."""
        return Baseline(self.runs, self.policy.objective)

    @cached_property
    def times(self) -> Baseline:
        return Baseline(self.runs, "time")

    @cached_property
    def blamed(self) -> list[Run]:
        return failures.blamed(self.runs)

    @cached_property
    def working_configs(self) -> list[Config]:
        return [*{fingerprint(run.config): run.config for run in self.runs if run.worked}.values()]

    @cached_property
    def superseded(self) -> list[Run]:
        """Experiments whose configuration has since had runs enough. Luck may be why they were picked."""
        found = []
        for first, *later in like_runs(run for run in self.runs if run.outcomes):
            if first.role == "experiment" and len(later) >= FEWEST_RUNS:
                found.append(first)
        return found

    def has_gained_again(self, changes: Config) -> bool:
        """Returns whether each change has beaten the user's own settings in the runs after its first."""
        baseline = self.values
        for change in changes.items():
            ratios = []
            for run in [run for run in baseline.measured if change in run.config.items()][1:]:
                value = run.outcomes[baseline.outcome]
                ratios.append(value / (baseline.at(run, run.input_bytes) or value))
            if not ratios or geometric_mean(ratios) > 1 - LEAST_GAIN:
                return False
        return True

    @cached_property
    def ignored(self) -> set[str]:
        """Options that the job's code or its platform overrides. An unmarked run may have had no flags."""
        counts = Counter[str]()
        for run in _of_latest_code(self.runs):
            counts.update(dict.fromkeys(run.ignored, 2 if run.is_marked else 1))
        return {name for name, times in counts.items() if times > 1}

    @cached_property
    def hold(self) -> Hold:
        """A step that runs once a month counts too, so a sign holds for as long as its run is remembered."""
        if self.policy.frees_repartitioning:
            return Hold()
        seen = (run.dependences for run in self.every_run if run.dependences is not None)
        has_spilled = any(run.has_spilled for run in self.every_run if run.has_own_settings)
        return Hold.over(seen, has_spilled=has_spilled, is_for_production=True)

    @cached_property
    def unread_code(self) -> Dependence | None:
        """Why no log so far shows what today's run does, if none does."""
        logged = [run for run in self.every_run if run.profile_event]
        if not logged or self.policy.frees_repartitioning:
            return None
        if logged[-1].is_logged_by_earlier_release:
            return EARLIER_RELEASE
        is_new = self.today.code and all(run.code != self.today.code for run in logged)
        return NEW_CODE if is_new else None

    @cached_property
    def held(self) -> HeldOptions | None:
        hold = Hold((self.unread_code,)) if self.unread_code else self.hold
        return HeldOptions.of(hold, self._own_model, self.goal)

    @cached_property
    def goal(self) -> Goal:
        objective = self.policy.objective
        return Goal("cost" if objective == "cost" else "time", self.time_limit - 1, self.policy.prices)

    @cached_property
    def usual_input(self) -> float | None:
        return usual_input(run.input_bytes for run in self.every_run if run.role != "earlier")

    @cached_property
    def largest_input(self) -> int:
        return max((run.input_bytes or 0 for run in self.every_run), default=0)

    @cached_property
    def time_limit(self) -> float:
        """Where time is not the objective, as a multiple of what the user's own settings take."""
        limit = self.policy.time_limit
        if self.policy.objective == "time":
            return math.inf
        if isinstance(limit, float):
            return limit / (self._own_seconds(self.usual_input) or limit)
        return TODAYS_SLACK if limit else COST_TIME_LIMIT

    @cached_property
    def allowed_slowdown(self) -> float:
        """By how much an experiment may be slower than the user's own settings, as a share."""
        policy, deadline = self.policy, self.policy.deadline or math.inf
        if policy.objective == "time" and isinstance(policy.time_limit, float):
            deadline = min(deadline, policy.time_limit)
        largest_of_late = max((run.input_bytes or 0 for run in self.runs[-RECENT:]), default=0)
        expected = self._own_seconds(self.today.input_bytes or largest_of_late)
        return min(policy.max_slowdown, deadline / expected - 1 if expected else math.inf)

    @cached_property
    def saving_a_month(self) -> float | None:
        """In money, if the logs' advice held in full. It is None until there is a log to go by."""
        if not ((model := self._own_model) and (cost := model.billing.cost)):
            return None
        useful = list(filter(self.goal.has_use_for, suggestions_on(model)))
        advised = {
            name: value for each in choose(model, self.goal, useful) for name, value in each.changes.items()
        }
        # What only a run can show to be safe counts too, since a run will.
        hopes = [advised, *(advised | dict(each.changes) for each in useful if each.needs_a_run)]
        least = min(
            (each.cost or cost for each in map(model.predict, filter(None, hopes)) if each), default=cost
        )
        times = sorted(run.time for run in self.every_run if not run.retry_of)[-RECENT:]
        gaps = [later - earlier for earlier, later in pairwise(times)] or [DAY_SECONDS]
        return max(cost - least, 0) * 30 * DAY_SECONDS / max(median(gaps), 1)

    @property
    def own_log(self) -> LoggedRun | None:
        """A run of the user's own settings."""
        return self._own_model.run if self._own_model else None

    @cached_property
    def settings(self) -> Settings:
        return self.own_log.settings if self.own_log else Settings(self.today.own)

    def guide(self, space: Space) -> Guide | None:
        """Returns it from a run of the user's own settings and one of the best so far."""
        if not self._own_model:
            return None
        own = own_values(space, self.settings, self.own_log)
        baseline = best = ModelledRun(own, self._own_model)
        if self._best:
            best = ModelledRun(own | self._best.config, self._best.model)
        runs = _of_latest_code(self.runs)
        failed = [own | run.config for run in runs if not run.worked and run in self.blamed]
        tried = [*failed, *(own | run.config for run in runs if run.worked)]
        # Of several changes that together were too slow, some may still be worth having.
        failed += [
            own | config for config in self.working_configs if (self.slowdown(config) or 1) > self.time_limit
        ]
        return Guide(space, self.goal, baseline, best, tried, failed, self.today.avoided_rules)

    def slowdown(self, config: Config, errors: float = 0) -> float | None:
        """Returns its runs' time under the latest code, as a multiple of the user's own settings'.

        So many standard `errors` are added.
        """
        runs = [run for run in _of_latest_code(self.times.measured) if run.config == config]
        if not (runs and (own := self._own_seconds(self.usual_input))):
            return None
        controls = self.times.controls_for(runs[-1])[:NEAREST] or runs
        margin = math.exp(errors * self._noise * math.sqrt(1 / len(runs) + 1 / len(controls)))
        return margin * geometric_mean(self.times.scaled(run, self.usual_input) for run in runs) / own

    @cached_property
    def _noise(self) -> float:
        """Of a run's time, between runs of the same settings at equal input."""
        groups = like_runs(self.times.measured)
        logs = (np.log([self.times.scaled(run, self.usual_input) for run in group]) for group in groups)
        return Noise.pool([Noise.within(logs), Noise(USUAL_NOISE, 1)]).spread

    def _own_seconds(self, input_bytes: float | None) -> float | None:
        return next(filter(None, (self.times.at(run, input_bytes) for run in reversed(self.runs))), None)

    @cached_property
    def _logged_runs(self) -> list[Run]:
        return [run for run in self.runs_of_setup if run.worked and run.profile_event]

    @cached_property
    def _own_model(self) -> StageModel | None:
        return self._model([run for run in self._logged_runs if run.has_own_settings])

    @cached_property
    def _best(self) -> ModelledRun | None:
        """The best changes at equal input that have kept the time limit, and never caused a failure."""
        objective, barred = self.policy.objective, [run.config for run in self.blamed]

        def is_eligible(run: Run) -> bool:
            is_safe = run.config not in barred and self.hold.allows(run.config)
            return is_safe and run.role != "earlier" and objective in run.outcomes

        def mean(outcome: Baseline, group: list[Run]) -> float:
            return fmean(outcome.scaled(run, self.usual_input) for run in group)

        groups = like_runs(filter(is_eligible, _of_latest_code(self._logged_runs)))
        # A few runs are noisy, so the limit gets some slack.
        slowest = TODAYS_SLACK * self.time_limit * (self._own_seconds(self.usual_input) or math.inf)
        in_time = [group for group in groups if mean(self.times, group) <= slowest]
        best = min(in_time, key=lambda group: mean(self.values, group), default=[])
        model = self._model(best) if best and best[0].config else None
        return ModelledRun(without(best[0].config, self.ignored), model) if model else None

    def _model(self, runs: list[Run]) -> StageModel | None:
        """Returns that of the largest input under the latest code, since advice must hold there too."""
        by_size = sorted(_of_latest_code(runs), key=lambda run: run.input_bytes or 0)
        for run in reversed(by_size[-MOST_PROFILES_TRIED:]):
            if unpack(packed := self.today.profile_of(run.profile_event or 0)):
                return stage_model(packed, self.policy.prices)
        return None


def _of_latest_code(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.version == runs[-1].version]
