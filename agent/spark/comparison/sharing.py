"""From matched stages to seconds by cause.

Each cause whose effect can be worked out takes that much of a stage's change, and never more than is left.
The rest goes to whatever else is seen to differ there, or is unexplained.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agent.spark.account import StepAccount
from agent.spark.comparison import changes as options_for
from agent.spark.comparison.changes import Changes, EitherWay, Reason
from agent.spark.comparison.matching import Pair, StagePair, match_stages, match_steps
from agent.spark.comparison.plans import Difference, plan_differences, stage_details
from agent.spark.comparison.result import Cause, Comparison, Kind, QueryChange, StageChange
from agent.spark.comparison.side import Side, Work
from agent.spark.cost import LIST_PRICES, Prices
from agent.spark.names import without_numbers
from agent.wording import duration, listing
from perfcollect import Profile

GROWTH_EXPONENT = 1.15
"""Sorts and hash tables take a little more than twice the time for twice the rows."""
FEWER_SLOTS, SATURATED = 1.1, 0.6
SPILL_ERROR = 3
"""Spark does not time spills, and our estimate from their bytes may be this many times too low."""
MORE_SKEW = 2
NOTABLE_PART = 0.1
LEAST_SECONDS = 0.0005
MOST_QUERIES = 2

_OPTIONS = {
    "reading": options_for.PRUNING,
    "operators": options_for.PLANNING,
    "rounds": options_for.PLANNING,
    "tasks": options_for.TASK_COUNT,
    "rows": options_for.TASK_COUNT,
}


class Share(NamedTuple):
    kind: Kind
    reason: Reason
    """Shares with the same reason make one cause."""
    seconds: float


def compare(before: Profile, after: Profile, prices: Prices = LIST_PRICES) -> Comparison:
    """Takes profiles that have been through `without_secrets`."""
    changes = Changes(Side(before, prices), Side(after, prices))
    by_query: defaultdict[tuple[Kind, Reason], defaultdict[str, float]] = defaultdict(
        lambda: defaultdict(float)
    )
    queries = []
    for steps in match_steps(changes.before, changes.after):
        stages = match_stages(changes.before, changes.after, steps)
        queries.append(query := _query_change(steps, stages))
        for share in _query_shares(changes, steps, stages):
            by_query[share.kind, share.reason][query.name] += share.seconds
    outside = [side.account.by_step[-1].time for side in (changes.before, changes.after)]
    for kind, reason in _between_stages(changes).items():
        by_query[kind, reason][""] += outside[1].get(kind, 0) - outside[0].get(kind, 0)

    causes = [_cause(kind, reason, seconds) for (kind, reason), seconds in by_query.items()]
    causes = [cause for cause in causes if abs(cause.seconds) >= LEAST_SECONDS]
    return Comparison(
        changes.before.account,
        changes.after.account,
        tuple(sorted(causes, key=lambda cause: -abs(cause.seconds))),
        tuple(sorted(queries, key=lambda query: -abs(query.after - query.before))),
    )


def _query_shares(changes: Changes, steps: Pair[StepAccount], stages: list[StagePair]) -> list[Share]:
    change = _seconds(steps.after) - _seconds(steps.before)
    if not (steps.before and steps.after):
        return [_added_or_dropped(changes, steps, change)]
    # A query that works on a cache or an earlier shuffle names no table, and may depend on any.
    tables = {table for pair in stages for table in pair.before.reads} or set(changes.tables.growth)
    growth = _Growth.of(changes, tables)
    shares: list[Share] = []
    for pair, difference in zip(stages, plan_differences(stages, growth.most), strict=True):
        shares += _stage_shares(changes, pair, growth, difference)
    waiting = _seconds(steps.after, "waiting") - _seconds(steps.before, "waiting")
    driver = change - waiting - sum(share.seconds for share in shares)

    # The driver plans, broadcasts and commits, so its time follows a new plan or more rounds.
    owners = [
        share
        for share in shares
        if share.kind in ("another plan", "a setting") and abs(share.seconds) >= NOTABLE_PART * abs(driver)
    ]
    kind, reason, _ = max(
        owners, key=lambda share: abs(share.seconds), default=Share("driver", changes.driver, 0)
    )
    return [*shares, Share("waiting", changes.waiting, waiting), Share(kind, reason, driver)]


def _added_or_dropped(changes: Changes, steps: Pair[StepAccount], change: float) -> Share:
    lacking, which = (changes.after, "after") if steps.before else (changes.before, "before")
    if lacking.profile.status != "succeeded":
        return Share("failures", f"The run {which} stopped before it had run every query.", change)
    return Share("another plan", changes.dropped_queries if steps.before else changes.new_queries, change)


class _Growth(NamedTuple):
    """The factors by which a query's tables grew."""

    overall: float
    most: float

    @classmethod
    def of(cls, changes: Changes, tables: set[str]) -> _Growth:
        overall, factors = changes.tables.overall(sorted(tables)), changes.tables.factors(tables) or [1.0]
        return cls(overall, max(factors) if overall >= 1 else min(factors))


def _stage_shares(
    changes: Changes, pair: StagePair, growth: _Growth, difference: Difference | None
) -> Iterator[Share]:
    before, after = pair
    left = after.seconds - before.seconds
    for kind, reason, most in _effects(changes, pair, growth, difference):
        # A cause cannot have added time to a stage that got shorter, nor more than the stage's change.
        seconds = min(most, max(left, 0)) if most > 0 else max(most, min(left, 0))
        left -= seconds
        if seconds:
            yield Share(kind, reason, seconds)
    yield Share(*_reason_for_rest(changes, pair, difference, left), left)


def _effects(
    changes: Changes, pair: StagePair, growth: _Growth, difference: Difference | None
) -> Iterator[Share]:
    """Yields the most that each cause can have added, or saved."""
    before, after = pair
    if any(
        s.attempt or s.failure or s.failed_seconds or s.killed_seconds for work in pair for s in work.stages
    ):
        yield Share("failures", changes.failures, _lost_to_failures(after) - _lost_to_failures(before))
    factor = _data_factor(changes, pair, growth, difference)
    yield Share("more data", changes.data, before.seconds * (factor - 1))
    yield Share(
        "fewer executors",
        changes.executors,
        _for_want_of_slots(after, before) - _for_want_of_slots(before, after),
    )
    for work, sign in ((after, 1), (before, -1)):
        if seconds := _lost_to_slow_hosts(work):
            yield Share("a slow host", changes.slow_hosts(work.side), sign * seconds)
    # Where a new plan spills, the plan is the cause.
    if (before.spilled_bytes or after.spilled_bytes) and (not difference or difference.about == "tasks"):
        spilled = after.seconds_in("spill") - factor * before.seconds_in("spill")
        yield Share("spill", changes.spill, spilled * (1 if difference else SPILL_ERROR))
    if changes.is_on_one_machine and not (difference or changes.settings):
        yield Share(
            "a slow host", changes.machine, _waiting_for_cpu(after, before) - _waiting_for_cpu(before, after)
        )


def _data_factor(changes: Changes, pair: StagePair, growth: _Growth, difference: Difference | None) -> float:
    """Returns the factor on the stages' time that the tables' growth accounts for."""
    before, after = pair
    own = changes.tables.overall(before.reads) if before.reads else growth.overall
    if difference or not (before.rows or before.bytes):
        return own
    # What follows an aggregation may not grow at all, and what follows a join may grow by the product.
    seen = [new / old for old, new in ((before.rows, after.rows), (before.bytes, after.bytes)) if old]
    seen += [own] if before.reads else []
    low, high = sorted((1.0, growth.most**2))
    return float(min(max(max(seen) if growth.most > 1 else min(seen), low), high) ** GROWTH_EXPONENT)


def _lost_to_failures(work: Work) -> float:
    """A task that runs again may hold up its stage for as long as it took to fail."""
    reruns = sum(s.failed_seconds / s.failed_tasks for s in work.stages if s.failed_tasks)
    return min(work.seconds_in("retries") + reruns, work.seconds)


def _for_want_of_slots(work: Work, other: Work) -> float:
    """Returns what it would have saved with the other's slots, as far as the other could use them."""
    if not work.slots or other.slots < FEWER_SLOTS * work.slots or work.busy_slots < SATURATED * work.slots:
        return 0
    usable = max(other.busy_slots, work.tasks / max(len(work.first_attempts), 1))
    return work.seconds * max(1 - work.busy_slots / min(other.slots, usable), 0)


def _lost_to_slow_hosts(work: Work) -> float:
    seconds = 0.0
    for stage in work.stages:
        ratios = [slow.ratio for slow in stage.slow_hosts if slow.host in work.side.slow_hosts]
        seconds += work.side.account.seconds_of(stage) * (1 - 1 / max(ratios, default=1))
    return seconds


def _reason_for_rest(
    changes: Changes, pair: StagePair, difference: Difference | None, rest: float
) -> tuple[Kind, Reason]:
    sizing = changes.settings_like(options_for.EXECUTOR_COUNT)
    follows_the_slots = (pair.before.slots - pair.after.slots) * rest > 0
    if changes.engine and pair.before.engine is not pair.after.engine:
        return "a setting", f"{changes.engine} {changes.settings_like(options_for.PLANNING)}".strip()
    if difference:
        if settings := changes.settings_like(_OPTIONS[difference.about]):
            return "a setting", settings
        # The default parallelism, and with it the number of tasks, follows the cores.
        if difference.about == "tasks" and sizing:
            return ("fewer executors", changes.executors) if follows_the_slots else ("a setting", sizing)
        return "another plan", difference.sentence
    if changes.other_settings or (sizing and not follows_the_slots):
        return "a setting", changes.other_settings or sizing
    faster, slower = pair if rest > 0 else reversed(pair)
    if _has_more_skew(slower, faster):
        return "skew", "The rows are spread " + ("less" if rest > 0 else "more") + " evenly over the tasks."
    return "unexplained", changes.unexplained


def _has_more_skew(work: Work, other: Work) -> bool:
    def largest_share(work: Work) -> float:
        groups = [group for stage in work.stages for group in stage.task_groups]
        total = sum(group.tasks * group.bytes for group in groups)
        return max(group.bytes for group in groups) / total if total else 0

    return work.skew > MORE_SKEW * other.skew and largest_share(work) > MORE_SKEW * largest_share(other)


def _waiting_for_cpu(work: Work, other: Work) -> float:
    """Returns what it would have saved with the other's share of time on the CPU.

    Spark counts no CPU time for Python or a native engine, so there a wait cannot be told from slower code.
    """
    is_hidden = any(each.side.profile.hides_cpu(stage) for each in (work, other) for stage in each.stages)
    if is_hidden or not (work.cpu_share and other.cpu_share):
        return 0
    return work.seconds * max(1 - work.cpu_share / other.cpu_share, 0)


def _between_stages(changes: Changes) -> dict[Kind, Reason]:
    return {"start-up": changes.start_up, "driver": changes.driver, "waiting": changes.waiting}


def _cause(kind: Kind, reason: Reason, by_query: dict[str, float]) -> Cause:
    seconds = sum(by_query.values())
    if isinstance(reason, EitherWay):
        reason = reason.added if seconds > 0 else reason.saved
    names = [name for name in by_query if name and by_query[name] * seconds > 0]
    names.sort(key=lambda name: -abs(by_query[name]))
    notable = [name for name in names[:MOST_QUERIES] if abs(by_query[name]) >= NOTABLE_PART * abs(seconds)]
    where = listing([f'"{name}" ({duration(abs(by_query[name]))})' for name in notable])
    if not where or kind == "waiting":
        return Cause(kind, reason, seconds)
    most = "" if len(notable) == len(by_query) else " most"
    return Cause(kind, f"{reason} It shows{most} in {where}.", seconds)


def _query_change(steps: Pair[StepAccount], stages: list[StagePair]) -> QueryChange:
    step = (steps.after or steps.before)[0].step
    changed = [
        StageChange(
            _name(pair), pair.before.seconds, pair.after.seconds, pair.after.tasks, tuple(stage_details(pair))
        )
        for pair in stages
    ]
    changed.sort(key=lambda stage: -abs(stage.after - stage.before))
    seconds = _seconds(steps.before), _seconds(steps.after)
    return QueryChange(
        step.name or step.place, step.place, *seconds, len(steps.before), len(steps.after), tuple(changed)
    )


def _name(pair: StagePair) -> str:
    def names(work: Work) -> list[str]:
        longest = sorted(work.stages, key=lambda stage: -work.side.account.seconds_of(stage))
        return list(dict.fromkeys(stage.name for stage in longest)) or ["no stage"]

    def in_short(names: list[str]) -> str:
        return f"{names[0]} (and {len(names) - 1:,} more)" if names[1:] else names[0]

    before, after = map(names, pair)
    if {*map(without_numbers, before)} == {*map(without_numbers, after)}:
        return in_short(after)
    return f"{in_short(before)} → {in_short(after)}"


def _seconds(steps: Iterable[StepAccount], cause: str | None = None) -> float:
    return sum(step.time.get(cause, 0) if cause else step.seconds for step in steps)
