"""One run at a time, for as long as the job runs: the incumbent, an experiment or a control run."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from agent.errors import InputError
from agent.search.arguments import check_direction, laid_over
from agent.search.measurement import Config, Direction, Measurement, Role
from agent.search.model.fit import Earlier
from agent.search.model.forecast import from_forecast
from agent.search.online import sequential
from agent.search.online.experiments import USUAL_MAX_SLOWDOWN, Experiments
from agent.search.online.incumbent import choose_incumbent
from agent.search.online.safety import FailureRisk
from agent.search.online.surrogate import Surrogate
from agent.search.options import Array
from agent.search.problem import Forecaster, SearchProblem
from agent.search.runs import Mask, Runs, among
from agent.search.space import Space, defaults_of
from agent.search.tuner import Proposal
from agent.search.verdict import Recommendation
from agent.units import Value

WINDOW = 120
"""It learns from this many of the latest runs."""
INITIAL_EXPERIMENTS = 4
LARGE_INPUT, RECENT_RUNS = 1.25, 14
"""An input this many times the upper quartile of the recent ones gets no experiment."""
LOSS_BUDGET, BUDGET_RUNS = 0.35, 60
"""There is no experiment while the latest BUDGET_RUNS have together lost more than this share of one run."""
MOST_LOSS_PER_RUN = 0.25
"""No run counts for more against the budget, so that one failure or very slow run does not end tuning."""
LEARNING_RUNS, MOST_IN_A_ROW = 12, 2
"""After the learning runs, experiments take turns with the incumbent, whose runs the verdict needs."""
MOST_FAILURE_CHANCE_IF_SUGGESTED = 0.5
CONTROL_EVERY = {"inconclusive": 10, "no-gain": 30, "improved": 30}
MOST_JUDGED = 30
RESTART_EVERY = 12


class OnlineTuner:
    """Ask for today's configuration, run it, tell what happened. It aims at the most saved over all runs.

    A proposal depends only on these arguments, the runs told so far and today's context.
    """

    def __init__(
        self,
        space: Space,
        *,
        direction: Direction,
        baseline: Mapping[str, Value] | None = None,
        seed: int = 0,
        max_slowdown: float = USUAL_MAX_SLOWDOWN,
        limits: Mapping[str, float] | None = None,
        try_first: Sequence[Mapping[str, Value]] = (),
        forecast: Forecaster | None = None,
        allow: Callable[[Config], bool] | None = None,
        explore: bool = True,
    ) -> None:
        check_direction(direction)
        if not 0 < max_slowdown < math.inf:
            raise InputError(f"max_slowdown: {max_slowdown!r} is not a fraction above 0. For 25%, give 0.25.")
        baseline = space.canonical(defaults_of(space) if baseline is None else baseline)
        self._encoded = Runs.of(space, (), direction)
        self._problem = SearchProblem(
            space, WINDOW, seed, baseline, self._encoded, dict(limits or {}), None, forecast
        )
        self._baseline = space.encode([baseline])[0]
        self._suggested = space.encode([laid_over(self._problem, config) for config in try_first])
        self._max_slowdown, self._allow, self._explores = max_slowdown, allow, explore
        self._told: list[Measurement] = []
        self._roles: list[Role] = []
        self._asked: list[Proposal] = []
        self._incumbent: Config = baseline
        self._models: dict[int, Surrogate] = {}

    def ask(self, context: Mapping[str, float] | None = None) -> Config:
        return self.propose(context).config

    def propose(self, context: Mapping[str, float] | None = None, *, experiment: bool = True) -> Proposal:
        """Returns today's configuration and its role: `baseline`, `confirm` (the incumbent) or `search`."""
        proposal = self._propose(dict(context or {}), experiment)
        self._asked = [*self._asked[-WINDOW:], proposal]
        return proposal

    def tell(
        self,
        config: Mapping[str, Value],
        value: float | None,
        *,
        outcomes: Mapping[str, float] | None = None,
        context: Mapping[str, float] | None = None,
    ) -> None:
        """Record a run, asked for or not. A value of None is a failure."""
        self.add(Measurement(config, value, outcomes=dict(outcomes or {}), context=dict(context or {})))

    def add(self, measurement: Measurement, role: Role | None = None) -> None:
        """Without a role, a run has the one under which its configuration was asked for."""
        config = self._problem.space.canonical(measurement.config)
        role = role or self._role_of(config)
        self._told.append(replace(measurement, config=config))
        self._roles.append(role)
        self._incumbent = config if role == "confirm" else self._incumbent

    def recommend(self) -> Recommendation:
        """Returns the incumbent, and whether control runs have shown it to beat the baseline."""
        incumbent, runs = self._incumbent, self._runs
        if runs.finished.any():
            incumbent = self._problem.config(self._choose_incumbent(FailureRisk(self._problem, runs, None)))
        if incumbent != self._problem.baseline:
            return sequential.judge(incumbent, *self._incumbent_and_control_runs())
        has_tried = self._roles.count("search") >= LEARNING_RUNS // 2
        note = "No experiment has beaten your own settings" + ("." if has_tried else " yet.")
        return Recommendation(incumbent, "no-gain" if has_tried else "inconclusive", note, 1.0, (1.0, 1.0))

    def _role_of(self, config: Config) -> Role:
        for proposal in reversed(self._asked):
            if proposal.config == config:
                return proposal.role
        if config == self._problem.baseline:
            return "baseline"
        return "confirm" if any(run.config == config for run in self._told[-WINDOW:]) else "search"

    def _propose(self, context: Mapping[str, float], experiment: bool) -> Proposal:
        runs, config_of = self._runs, self._problem.config
        if not runs.finished.any():
            return Proposal(config_of(self._baseline), "baseline")
        input_bytes = context.get("input_bytes")
        risk = FailureRisk(self._problem, runs, input_bytes)
        incumbent = self._choose_incumbent(risk)
        is_ordinary_day = not runs.failed[-1] and not self._is_unusually_large(input_bytes)
        if experiment and is_ordinary_day:
            if self._is_control_due(incumbent):
                return Proposal(config_of(self._baseline), "baseline")
            if self._may_experiment() and (point := self._experiment(risk, incumbent)) is not None:
                return Proposal(config_of(point), "search")
        return Proposal(config_of(incumbent), "confirm")

    def _choose_incumbent(self, risk: FailureRisk) -> Array:
        current = self._problem.space.encode([self._incumbent])[0]
        return choose_incumbent(self._model, risk, current, self._may_stand)

    def _may_stand(self, points: Array) -> Mask:
        runs, limits = self._since_last_change()[0], self._problem.limits

        def finished_at(point: Array) -> Runs:
            return runs[runs.finished & among(runs.points, point[None])]

        if not limits:
            return self._allowed(points)
        controls = finished_at(self._baseline)
        too_slow = [sequential.has_broken_a_limit(finished_at(point), controls, limits) for point in points]
        return np.asarray(self._allowed(points) & ~np.array(too_slow))

    def _may_experiment(self) -> bool:
        runs, roles = self._since_last_change()
        is_incumbents_turn = len(roles) > LEARNING_RUNS and set(roles[-MOST_IN_A_ROW:]) == {"search"}
        if is_incumbents_turn:
            return False
        savings = np.maximum(self._model.savings(runs[-BUDGET_RUNS:]), -MOST_LOSS_PER_RUN)
        return bool(savings.sum() >= -LOSS_BUDGET)

    def _experiment(self, risk: FailureRisk, incumbent: Array) -> Array | None:
        """Returns a suggested point that has not run, or else the search's, or None if none is worth it."""
        runs, roles = self._since_last_change()
        for point in self._suggested[~among(self._suggested, runs.points)]:
            if (
                self._allowed(point[None])[0]
                and risk.chance(point[None])[0] < MOST_FAILURE_CHANCE_IF_SUGGESTED
            ):
                return np.asarray(point)
        if not self._explores:
            return None
        rng = self._problem.rng(len(self._told), 5)
        experiments = Experiments(self._model, risk, incumbent, self._max_slowdown, self._allowed, rng)
        can_predict = self._problem.forecast or self._roles.count("search") >= INITIAL_EXPERIMENTS
        return experiments.best(already_made=roles.count("search")) if can_predict else experiments.initial()

    def _is_control_due(self, incumbent: Array) -> bool:
        if not self._problem.changes(incumbent).any():
            return False
        tuned, controls = self._incumbent_and_control_runs()
        if len(controls) < sequential.FEWEST_RUNS:
            return len(tuned) >= sequential.FEWEST_RUNS
        last_control = np.flatnonzero(among(self._runs.points, self._baseline[None]))[-1]
        waited = len(self._runs) - 1 - last_control
        if len(tuned) <= len(controls) or waited < min(CONTROL_EVERY.values()):
            return False
        return bool(waited >= CONTROL_EVERY[sequential.judge({}, tuned, controls).verdict])

    def _incumbent_and_control_runs(self) -> tuple[Runs, Runs]:
        """Returns the latest runs of incumbents and the runs of the baseline, since the job last changed."""
        runs, roles = self._since_last_change()
        is_baseline = among(runs.points, self._baseline[None])
        is_incumbent = np.array([role == "confirm" for role in roles], dtype=bool) & ~is_baseline
        return runs[runs.finished & is_incumbent][-MOST_JUDGED:], runs[runs.finished & is_baseline]

    def _since_last_change(self) -> tuple[Runs, list[Role]]:
        runs, first = self._runs, self._model.last_change
        return runs[first:], self._roles[-len(runs) :][first:]

    def _is_unusually_large(self, input_bytes: float | None) -> bool:
        sizes = self._runs.column("context", "input_bytes")[-RECENT_RUNS:]
        known = sizes[~np.isnan(sizes)]
        if not input_bytes or len(known) < 3:
            return False
        return bool(input_bytes > LARGE_INPUT * np.quantile(known, 0.75))

    def _allowed(self, points: Array) -> Mask:
        allow, config = self._allow, self._problem.config
        return np.array([allow is None or allow(config(point)) for point in points], dtype=bool)

    @property
    def _model(self) -> Surrogate:
        return self._model_after(len(self._told))

    def _model_after(self, count: int) -> Surrogate:
        """Returns the model of the first `count` runs, whose sampling goes on from the model before it."""
        if count not in self._models:
            runs = self._runs_until(count)
            # Sampling starts afresh now and then, so that a tuner that is told a history has little to redo.
            is_fresh = count % RESTART_EVERY == 0 or count >= WINDOW or not runs[:-1].finished.any()
            previous = None if is_fresh else self._model_after(count - 1)
            self._models = {count: Surrogate(self._problem, runs, self._forecast, previous)}
        return self._models[count]

    @cached_property
    def _forecast(self) -> Earlier | None:
        return from_forecast(self._problem, self._problem.forecast, None) if self._problem.forecast else None

    @property
    def _runs(self) -> Runs:
        return self._runs_until(len(self._told))

    def _runs_until(self, count: int) -> Runs:
        # Runs are encoded when first needed, so that a long history is read in one batch.
        if fresh := self._told[len(self._encoded) :]:
            self._encoded += Runs.of(self._problem.space, fresh, self._encoded.direction)
        return self._encoded[max(count - WINDOW, 0) : count]
