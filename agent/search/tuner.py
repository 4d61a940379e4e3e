"""Spends a budget of runs: the baseline, what was suggested, a strategy's search, and a confirmation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent.errors import InputError
from agent.search.arguments import check_arguments, laid_over
from agent.search.candidates import Candidates, Rows
from agent.search.confirmation import Confirmation, Prospect, most_pairs
from agent.search.measurement import Config, Direction, Measurement, Role, Value
from agent.search.options import Array
from agent.search.problem import Problem
from agent.search.runs import Runs, among
from agent.search.space import Space
from agent.search.strategies import find_strategy
from agent.search.verdict import FEWEST_PAIRS, Recommendation, Standard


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
    ) -> None:
        check_arguments(direction, budget, min_gain, false_claims)
        defaults = {option.name: option.default for option in space.options if option.default is not None}
        if baseline is None and len(defaults) == len(space):
            baseline = defaults
        self._problem = problem = Problem(
            space=space,
            budget=budget,
            seed=seed,
            baseline=None if baseline is None else space.canonical(baseline),
            prior=Runs.of(space, prior, direction),
            limits=dict(limits or {}),
            candidates=None if candidates is None else Candidates(space, candidates),
        )
        self._strategy = find_strategy(strategy)(problem)
        self._standard = Standard(min_gain, false_claims, problem.limits)
        self._suggested = space.encode([laid_over(problem, config) for config in try_first])
        self._confirm = confirm
        self._runs = Runs.of(space, (), direction)
        self._roles: list[Role] = []
        # Both are caches, by the number of trials that they were worked out from.
        self._picks: dict[int, Array] = {}
        self._prospects: dict[int, Prospect] = {}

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
        measurement = replace(measurement, config=space.canonical(measurement.config))
        run = Runs.of(space, [measurement], self._runs.direction)
        self._roles.append(role or self._role_of(run.points))
        self._runs += run

    def recommend(self) -> Recommendation:
        problem, runs = self._problem, self._runs
        if not runs.finished.any():
            return Recommendation(dict(problem.baseline or {}), "inconclusive", "No run has finished.")
        if confirmed := self._confirmed():
            return confirmed
        point = self._pick()
        if self.done and len(runs) >= 2 * (FEWEST_PAIRS + 2) and not problem.changes(point).any():
            return Recommendation(
                problem.config(point), "no-gain", "No change that the runs support beats the baseline."
            )
        return Recommendation(problem.config(point), "inconclusive", self._why_unconfirmed(point))

    def _role_of(self, points: Array) -> Role:
        if self._baseline_is_due():
            return "search" if self._problem.changes(points).any() else "baseline"
        expected = self._next_to_confirm()
        return "confirm" if expected is not None and among(points, expected[None])[0] else "search"

    def _baseline_is_due(self) -> bool:
        point = self._problem.baseline_point
        if point is None or among(point[None], self._runs.points)[0]:
            return False
        return self._problem.answers_left(point, self._runs) > 0

    def _next_to_confirm(self) -> Array | None:
        problem, runs, baseline = self._problem, self._runs, self._problem.baseline_point
        if baseline is None or self._obstacle() or len(runs) >= problem.budget:
            return None
        latest = Confirmation.latest(runs, self._roles)
        if latest is not None and latest.is_last:
            return self._continue(latest, baseline)
        again = latest is not None and len(latest.runs) >= 2 * FEWEST_PAIRS
        pairs, odd = divmod(problem.budget - len(runs), 2)
        if odd or not FEWEST_PAIRS <= pairs <= most_pairs(problem.budget, again) or not runs.finished.any():
            return None
        candidate = self._pick()
        repeats = min(problem.answers_left(point, runs) for point in (candidate, baseline))
        if repeats < pairs or not problem.changes(candidate).any() or self._crashed(candidate):
            return None
        return (
            candidate
            if self._prospect(len(runs)).calls_for(pairs, candidate, self._standard, again)
            else None
        )

    def _continue(self, current: Confirmation, baseline: Array) -> Array | None:
        """None once the candidate has failed, or if this confirmation belongs to a smaller budget."""
        problem = self._problem
        again = Confirmation.latest(self._runs, self._roles, before=current.start) is not None
        candidate, _ = current.sides(baseline)
        if problem.budget - current.start > 2 * most_pairs(problem.budget, again):
            return None
        if not len(candidate) or not candidate.finished.all():
            return None
        point = candidate.points[0] if current.candidate_is_next else baseline
        return point if problem.answers_left(point, self._runs) else None

    def _confirmed(self) -> Recommendation | None:
        """The verdict of the latest confirmation that is over, and that the candidate came through."""
        baseline, latest = self._problem.baseline_point, Confirmation.latest(self._runs, self._roles)
        if baseline is not None and latest and latest.is_last and self._next_to_confirm() is not None:
            latest = Confirmation.latest(self._runs, self._roles, before=latest.start)
        if baseline is None or latest is None:
            return None
        new, old = latest.sides(baseline)
        if min(len(new), len(old)) < FEWEST_PAIRS or not new.finished.all() or self._crashed(new.points[0]):
            return None
        config = dict(new.measurements[0].config)
        return self._standard.judge(config, new, old, self._prospect(latest.start).noise)

    def _obstacle(self) -> str:
        """Why nothing can be confirmed, whatever the candidate."""
        baseline, runs = self._problem.baseline_point, self._runs
        if not self._confirm:
            return "No configuration could be run afresh, so the whole budget went to the search."
        if baseline is None:
            return "There is no baseline to compare the candidate with."
        if not among(baseline[None], runs.points[~runs.failed])[0]:
            return "The baseline has no measurement to compare the candidate with."
        return ""

    def _why_unconfirmed(self, point: Array) -> str:
        if obstacle := self._obstacle():
            return obstacle
        if not self.done:
            return "The study has runs left, and the confirmation comes last."
        latest = Confirmation.latest(self._runs, self._roles)
        if latest is not None and not latest.runs.finished.all():
            return "A confirmation run failed or was cut off, and too few runs were left to start again."
        if self._problem.candidates is not None:
            return "Too few repeats of the candidate and the baseline were left to confirm a gain."
        return f"A budget of {self._problem.budget} left too few runs to confirm a gain of this size."

    def _crashed(self, point: Array) -> bool:
        return bool(among(point[None], self._runs.points[self._runs.failed])[0])

    def _pick(self) -> Array:
        count = len(self._runs)
        if count not in self._picks:
            self._picks = {count: self._strategy.pick(self._runs, self._problem.rng(count, 1))}
        return self._picks[count]

    def _prospect(self, count: int) -> Prospect:
        if count not in self._prospects:
            self._prospects = {count: Prospect(self._problem, self._runs[:count])}
        return self._prospects[count]
