"""Spends a budget of runs: the baseline, what was suggested, a strategy's search, and a confirmation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent.errors import InputError
from agent.search.arguments import check_arguments, laid_over
from agent.search.candidates import Candidates, Rows
from agent.search.confirmation import Confirmer
from agent.search.measurement import Config, Direction, Measurement, Role, Verdict
from agent.search.options import Array
from agent.search.problem import Forecaster, SearchProblem
from agent.search.runs import Runs, among
from agent.search.space import Space, defaults_of
from agent.search.strategies import find_strategy
from agent.search.verdict import Recommendation, Standard
from agent.units import Value

FEWEST_FOR_NO_GAIN = 8


@dataclass(frozen=True)
class Proposal:
    config: Config
    role: Role


class Tuner:
    """Ask for a configuration, run it, tell what happened; `recommend` at the end.

    A proposal depends only on these arguments and the trials told so far, so asking twice gives the same
    answer, and a new tuner that is told the same trials carries on where this one stopped.
    """

    def __init__(
        self,
        space: Space,
        *,
        strategy: str = "gil++",
        direction: Direction,
        budget: int = 30,
        seed: int = 0,
        baseline: Mapping[str, Value] | None = None,
        prior: Iterable[Measurement] = (),
        try_first: Sequence[Mapping[str, Value]] = (),
        candidates: Rows | None = None,
        limits: Mapping[str, float] | None = None,
        confirm: bool = True,
        min_gain: float = 0.0,
        false_claims: float = 0.05,
        forecast: Forecaster | None = None,
        baseline_first: bool = True,
    ) -> None:
        check_arguments(direction, budget, min_gain, false_claims)
        if baseline is None and len(defaults := defaults_of(space)) == len(space):
            baseline = defaults
        self._problem = problem = SearchProblem(
            space=space,
            budget=budget,
            seed=seed,
            baseline=None if baseline is None else space.canonical(baseline),
            prior=Runs.of(space, prior, direction),
            limits=dict(limits or {}),
            candidates=None if candidates is None else Candidates(space, candidates),
            forecast=forecast,
        )
        self._strategy = find_strategy(strategy)(problem)
        self._suggested = space.encode([laid_over(problem, config) for config in try_first])
        self._confirm, self._baseline_first = confirm, baseline_first
        self._confirmer = None
        if confirm and problem.baseline_point is not None:
            standard = Standard(min_gain, false_claims, problem.limits)
            self._confirmer = Confirmer(problem, problem.baseline_point, standard)
        self._told: list[Measurement] = []
        self._encoded = Runs.of(space, (), direction)
        self._roles: list[Role] = []
        self._picked: Array | None = None

    @property
    def done(self) -> bool:
        """The budget is spent, or nothing is left to run."""
        return len(self._runs) >= self._problem.budget or self._problem.exhausted(self._runs)

    def ask(self) -> Config:
        return self.propose().config

    def propose(self) -> Proposal:
        """The next configuration, and why it is to run."""
        problem, runs = self._problem, self._runs
        if problem.exhausted(runs):
            raise InputError("Every configuration has been used up or has crashed. Stop when `done` is true.")
        if problem.baseline is not None and self._baseline_is_due():
            return Proposal(dict(problem.baseline), "baseline")
        if (point := self._next_to_confirm()) is not None:
            return Proposal(problem.config(point), "confirm")
        for point in self._suggested[~among(self._suggested, runs.points)]:
            if problem.answers_left(point, runs):
                return Proposal(problem.config(point), "search")
        return Proposal(problem.config(self._strategy.propose(runs, problem.rng(len(runs), 0))), "search")

    def tell(
        self,
        config: Mapping[str, Value],
        value: float | None,
        metrics: Mapping[str, float] | None = None,
        *,
        cut_off: bool = False,
        outcomes: Mapping[str, float] | None = None,
        context: Mapping[str, float] | None = None,
    ) -> None:
        """Record a run, asked for or not. A value of None, or one that is not finite, is a failure."""
        self.add(
            Measurement(
                config, value, dict(metrics or {}), cut_off, dict(outcomes or {}), dict(context or {})
            )
        )

    def add(self, measurement: Measurement, role: Role | None = None) -> None:
        """Without a role, a run has the one that `propose` would have given its configuration."""
        space = self._problem.space
        config = space.canonical(measurement.config)
        self._roles.append(role or self._role_of(config))
        self._told.append(replace(measurement, config=config))
        self._picked = None

    def recommend(self) -> Recommendation:
        """The best candidate so far, and whether fresh runs have shown it to beat the baseline."""
        problem, runs = self._problem, self._runs
        if not runs.finished.any():
            return Recommendation(dict(problem.baseline or {}), "inconclusive", "No run has finished.")
        if self._confirmer and (confirmed := self._confirmer.verdict(runs, self._roles)):
            return confirmed
        return Recommendation(problem.config(self._pick()), *self._unconfirmed())

    @property
    def _runs(self) -> Runs:
        """Encoded when first needed, so that a long journal is read in one batch."""
        if fresh := self._told[len(self._encoded) :]:
            self._encoded += Runs.of(self._problem.space, fresh, self._encoded.direction)
        return self._encoded

    def _unconfirmed(self) -> tuple[Verdict, str]:
        problem, runs = self._problem, self._runs
        if not self._confirm:
            return (
                "inconclusive",
                "No configuration could be run afresh, so the whole budget went to the search.",
            )
        if not self._baseline_was_measured() and (self._baseline_first or self.done):
            return "inconclusive", "There is no measurement of a baseline to compare the candidate with."
        if not self.done:
            return "inconclusive", "The study has runs left, and the confirmation comes last."
        if runs.finished.sum() >= FEWEST_FOR_NO_GAIN and not problem.changes(self._pick()).any():
            return "no-gain", "The runs support no change to the baseline."
        if any(role == "confirm" and not ok for role, ok in zip(self._roles, runs.finished, strict=True)):
            return (
                "inconclusive",
                "A confirmation run did not finish, and too few runs were left to start again.",
            )
        if problem.candidates is not None:
            return (
                "inconclusive",
                "Too few repeats of the candidate and the baseline were left to confirm a gain.",
            )
        return "inconclusive", "The budget left too few runs to confirm a gain."

    def _role_of(self, config: Config) -> Role:
        points = self._problem.space.encode([config])
        if self._baseline_is_due():
            return "search" if self._problem.changes(points).any() else "baseline"
        expected = self._next_to_confirm()
        return "confirm" if expected is not None and among(points, expected[None])[0] else "search"

    def _baseline_is_due(self) -> bool:
        point = self._problem.baseline_point
        if point is None or not self._baseline_first or among(point[None], self._runs.points)[0]:
            return False
        return self._problem.answers_left(point, self._runs) > 0

    def _baseline_was_measured(self) -> bool:
        point, runs = self._problem.baseline_point, self._runs
        return point is not None and bool(among(point[None], runs.points[~runs.failed])[0])

    def _next_to_confirm(self) -> Array | None:
        if self._confirmer is None or (self._baseline_first and not self._baseline_was_measured()):
            return None
        return self._confirmer.next_point(self._runs, self._roles, self._pick)

    def _pick(self) -> Array:
        if self._picked is None:
            self._picked = self._strategy.pick(self._runs, self._problem.rng(len(self._runs), 1))
        return self._picked
