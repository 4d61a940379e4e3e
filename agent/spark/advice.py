"""Advice from logs of one job: what to change, what is held, and what no setting mends."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from agent.spark import cautions, options
from agent.spark import what_if as asking
from agent.spark.account import Account
from agent.spark.choosing import Goal, choose
from agent.spark.cluster_layouts import Layout, cheapest_layout
from agent.spark.engine.gain import EngineGain, engine_gain
from agent.spark.findings import NO_SAVING, Finding, Findings, Saving, findings
from agent.spark.growth import Breakpoint, breakpoints
from agent.spark.held import HeldOptions
from agent.spark.holds import Hold
from agent.spark.input_size import input_bytes
from agent.spark.machines import Cluster
from agent.spark.model import Prediction, StageModel, predict
from agent.spark.option import SparkOption
from agent.spark.presets import AUTO_RANGES
from agent.spark.proposal import AdvisedChange, Proposal
from agent.spark.question import Question
from agent.spark.rescue import beyond_settings, rescue
from agent.spark.rules import Suggestion, blocked_by_limits, suggestions
from agent.spark.rules.fitting import beyond_the_known, fitted
from agent.spark.rules.memory import spare_driver_heap, spare_heap
from agent.spark.run import LoggedRun
from perfcollect import Profile
from sparkbasics.engines import COMET

SAME_INPUT = 0.1
MOST_LOGS = 5
LEAST_UNUSED_SHARE = 0.2
"""Of the cost. Someone who asks about time is told of spare memory only where that is much."""


@dataclass(frozen=True)
class Advice:
    model: StageModel
    goal: Goal
    changes: tuple[AdvisedChange, ...]
    predicted: Prediction | None
    findings: tuple[Finding, ...]
    account: Account
    warnings: tuple[str, ...]
    is_asked: bool = False
    """The changes are the user's question, and not our answer."""
    unchanged: Prediction | None = None
    """Without the changes, where `predicted` draws on several logs. One run would be no fair comparison."""
    held: HeldOptions | None = None
    all_mended: Saving = NO_SAVING
    """What mending all the findings would save."""
    layout: Layout | None = None
    """Another cluster, where the job pays for machines."""
    growth: float = 1
    breakpoints: tuple[Breakpoint, ...] = ()
    """Both are for a question about another input."""
    hold: Hold = field(default_factory=Hold)

    @cached_property
    def engine(self) -> EngineGain:
        """It stands apart from the changes, since only a run can show that the output stays."""
        return engine_gain(COMET, self.model, self.account, self.hold)

    @property
    def run(self) -> LoggedRun:
        return self.model.run

    @property
    def cost(self) -> float | None:
        return self.model.billing.cost

    @property
    def cluster(self) -> Cluster | None:
        """The one that the prediction is for, if that is not today's."""
        cluster = self.layout.cluster if self.layout else self.predicted and self.predicted.cluster
        return cluster if cluster and cluster != self.model.billing.cluster else None

    @property
    def has_changes(self) -> bool:
        return bool(self.changes or self.layout or self.growth != 1)

    @property
    def leading_finding(self) -> Finding | None:
        """The first, if mending it would save more than the advised settings do."""
        first = next((each for each in self.findings if each.seconds), None)
        if not first or self.is_asked or self.run.profile.status != "succeeded":
            return None
        if not (self.has_changes and self.predicted):
            return first
        if self.goal.objective == "cost":
            return first if (first.cost or 0) > (self.cost or 0) - (self.predicted.cost or 0) else None
        return first if (first.seconds or 0) > self.run.seconds - self.predicted.seconds else None

    @property
    def settings(self) -> dict[str, str]:
        """With those that a platform would make for the advised cluster."""
        return {**(self.layout.settings if self.layout else {}), **{c.option: c.after for c in self.changes}}

    @property
    def flags(self) -> dict[str, str]:
        """The settings that a flag can change."""
        return {change.option: change.after for change in self.changes if not change.in_code}


def advise(
    profiles: Sequence[Profile],
    goal: Goal,
    what_if: Mapping[str, str] | None = None,
    *,
    hold: Hold | None = None,
    allows: Callable[[Suggestion], bool] = lambda _: True,
    other_peaks: Mapping[SparkOption, float] | None = None,
) -> Advice:
    """With `what_if`, those changes are predicted, and no others are looked for.

    `allows` rules out what the caller knows to be wrong for runs that are not among these. `hold` takes the
    place of the one that these logs call for.
    """
    hold = Hold.of_logs(profiles) if hold is None else hold
    first, *alike = _most_telling(profiles)
    others = [profile for profile in profiles if profile is not first]
    run = LoggedRun(first, others, other_peaks or {}, is_resizable=True)
    model = StageModel(run, goal.prices)
    if what_if:
        proposal = _asked(model, Question.of(what_if, model))
    elif run.profile.status == "succeeded":
        proposal = _improving(model, goal, hold, allows)
    else:
        # A run that failed has no order of rows to keep, so it may have more memory.
        hold = replace(hold, holds_memory=False)
        proposal = _rescuing(run, hold)
    layout, growth = proposal.layout, proposal.growth
    changes, settings = proposal.changes(model), proposal.settings
    named = {options.find(name).name: value for name, value in settings.items()}
    why_unpredictable = (
        asking.why_unpredictable(run, named) if what_if and not layout else None
    ) or model.why_unpredictable(settings, growth)
    models = [model, *(StageModel(LoggedRun(each, is_resizable=True), goal.prices) for each in alike)]
    predicted = (
        None if why_unpredictable else predict(models, settings, growth, layout.cluster if layout else None)
    )
    unchanged = predict(models, {}) if predicted and alike else None
    account = Account(run, goal.prices)
    waste = Findings() if run.profile.is_streaming else findings(model, account)
    warnings = (
        *cautions.about_the_run(run, settings, why_unpredictable),
        *cautions.about_the_cluster(model, settings),
        *proposal.obstacles,
        *(asking.remarks(model, named) if what_if and not layout and growth == 1 else ()),
        *(predicted.risks if predicted else ()),
        *cautions.about_the_changes(model, changes),
        *cautions.about_the_answer(profiles, settings),
        *(cautions.over_the_limit(goal, predicted, unchanged) if changes and not what_if else ()),
    )
    return Advice(
        model,
        goal,
        changes,
        predicted,
        (*waste.found, *_unused_memory(model, goal, settings, hold)),
        account,
        tuple(dict.fromkeys(warnings)),
        bool(what_if),
        unchanged,
        None if what_if else HeldOptions.of(hold, model, goal),
        waste.together,
        layout,
        growth,
        tuple(breakpoints(model, settings)) if growth != 1 else (),
        hold,
    )


def _asked(model: StageModel, question: Question) -> Proposal:
    unproven = list(beyond_the_known(model.run, question.settings))
    asked = Suggestion(question.settings, " ".join(("You asked about it.", *unproven)))
    return Proposal([asked], unproven, question.layout, question.growth)


def _improving(model: StageModel, goal: Goal, hold: Hold, allows: Callable[[Suggestion], bool]) -> Proposal:
    """Where machines are billed, resources are given up as a cluster, and not setting by setting."""

    def is_allowed(suggestion: Suggestion) -> bool:
        return hold.allows(suggestion.changes) and allows(suggestion)

    sizes_cluster = goal.objective == "cost" and model.billing.cluster
    among = [each for each in suggestions(model) if is_allowed(each) and not each.needs_a_run]
    chosen = choose(model, goal, [each for each in among if not (sizes_cluster and each.saves_money)])
    proposal = Proposal(chosen, list(blocked_by_limits(model, Proposal(chosen).settings)))
    if not sizes_cluster:
        return proposal
    return replace(proposal, layout=cheapest_layout(model, goal, proposal.settings, is_allowed))


def _rescuing(run: LoggedRun, hold: Hold) -> Proposal:
    cures = [fitted(run, cure) for cure in rescue(run)]
    obstacles = [*(cure.reason for cure in cures if not cure.changes), *beyond_settings(run)]
    return Proposal([_without_held(cure, hold) for cure in cures], obstacles)


def _without_held(cure: Suggestion, hold: Hold) -> Suggestion:
    return replace(
        cure, changes={name: value for name, value in cure.changes.items() if not hold.covers(name)}
    )


def _most_telling(profiles: Sequence[Profile]) -> list[Profile]:
    """The run to advise on, and others on the same input. A failed latest run is the one that needs help."""
    newest_first = sorted(profiles, key=lambda profile: -(profile.started or 0))
    good = [profile for profile in newest_first if profile.status == "succeeded"]
    latest = LoggedRun(newest_first[0])
    if not good or (latest.profile.status == "failed" and any(rescue(latest))):
        return newest_first[:1]
    today = LoggedRun(good[0]).settings
    tuned = [each for each in AUTO_RANGES if each not in options.JAVA_OPTIONS]
    alike = [
        run for run in good if not any(today.differs(option, LoggedRun(run).settings) for option in tuned)
    ]
    sizes = {id(run): input_bytes(run) or 0 for run in good}
    # Advice must hold on the largest input, not just on the latest.
    largest = max(sizes[id(run)] for run in alike)
    same = [run for run in good if abs(sizes[id(run)] - largest) <= SAME_INPUT * largest]
    first = next(run for run in alike if any(run is each for each in same))
    return [first, *(run for run in same if run is not first)][:MOST_LOGS]


def _unused_memory(
    model: StageModel, goal: Goal, settings: Mapping[str, str], hold: Hold
) -> Iterator[Finding]:
    """Where cost is the objective this is advice, or not worth it. A run that stopped early shows no need."""
    profile = model.run.profile
    if (
        profile.status != "succeeded"
        or profile.is_streaming
        or goal.objective == "cost"
        or model.billing.cluster
    ):
        return
    for spare in suggestions(model, (spare_heap, spare_driver_heap)):
        if hold.allows(spare.changes) and not spare.changes.keys() & settings.keys():
            predicted, cost = model.predict(spare.changes), goal.prices.of_run(profile)
            saved = cost - predicted.cost if cost and predicted and predicted.cost else None
            if cost and saved is not None and saved < LEAST_UNUSED_SHARE * cost:
                continue
            smaller = " with ".join(f"{name}={value}" for name, value in spare.changes.items())
            cure = f"{smaller} would cost less, and be no faster."
            yield Finding(
                kind="unused memory", what=spare.reason, cure=cure, where="the job's settings", cost=saved
            )
