"""What mending each kind of fault would save, by replaying the run without it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from agent.spark.account import Account
from agent.spark.findings import cluster, fallbacks, files, operators, repeats, uneven
from agent.spark.findings.fault import NO_SAVING, Fault, Finding, Saving, Subject
from agent.spark.model import StageModel
from agent.spark.model.constants import FIRST_WAVE_DELAY
from agent.spark.model.replay import StageLoad
from agent.spark.model.tasks import Batch
from agent.spark.model.uncertainty import Z_90_PERCENT
from agent.wording import count
from perfcollect import Stage

LEAST_SHARE, LEAST_SECONDS = 0.05, 1.5
"""A smaller saving is not worth a change to the code."""
MOST_NODES, NOTABLE_SHARE = 50, 0.1

_LOOKS: tuple[Callable[[Subject], Iterator[Fault]], ...] = (
    *(repeats.query_loops, repeats.repeated_plans, repeats.repeated_reads),
    *(files.unpruned_scans, files.schema_inference, files.small_files_read, files.small_files_written),
    *(
        operators.nested_loop_joins,
        operators.exploding_joins,
        operators.large_broadcasts,
        operators.python_udfs,
    ),
    fallbacks.fallbacks,
    *(uneven.skew, uneven.unsplittable_input, uneven.too_few_tasks, uneven.stragglers),
    *(cluster.spill, cluster.cache_misses, cluster.fetch_wait, cluster.failures),
    *(cluster.start_up, cluster.executor_wait, cluster.driver_time),
)


class _Sized(NamedTuple):
    seconds: float
    """Roughly, without a replay."""
    fault: Fault


@dataclass(frozen=True)
class Findings:
    found: tuple[Finding, ...] = ()
    """The largest saving first."""
    together: Saving = NO_SAVING
    """Findings overlap, so this is less than their sum."""


def findings(model: StageModel, account: Account) -> Findings:
    subject, by_kind = Subject(model, account), defaultdict[str, list[_Sized]](list)
    for look in _LOOKS:
        for fault in look(subject):
            if (seconds := _by_the_clock(subject, [fault])) > 0:
                by_kind[fault.kind].append(_Sized(seconds, fault))
    least, found, mended = max(LEAST_SHARE * model.run.seconds, LEAST_SECONDS), [], []
    for faults in by_kind.values():
        # A replay takes time, so it is spared for what cannot be large.
        could_be_large = sum(each.seconds for each in faults) >= least / 2
        saving = _saving(subject, faults) if could_be_large else NO_SAVING
        if (saving.seconds or 0) >= least:
            found.append(_finding(faults, saving))
            mended += faults
    found.sort(key=lambda finding: -(finding.seconds or 0))
    if len(found) < 2:
        return Findings(tuple(found), *found)
    together = _saving(subject, mended)
    return Findings(tuple(found), together if (together.seconds or 0) > (found[0].seconds or 0) else found[0])


def _finding(sized: Sequence[_Sized], saving: Saving) -> Finding:
    """The largest of a kind speaks for the rest."""
    (_, largest), *others = sorted(sized, key=lambda each: -each.seconds)
    notable = [fault for seconds, fault in others if seconds >= NOTABLE_SHARE * (saving.seconds or 0)]
    are_notable = sum(seconds for seconds, _ in others) >= NOTABLE_SHARE * (saving.seconds or 0)
    also = f" The saving includes {count(len(others), 'more such case')}." if are_notable else ""
    stages = {stage.id for _, fault in sized for stage in (*fault.saved, *fault.evened)}
    return Finding(
        kind=largest.kind,
        what=largest.what + also,
        cure=largest.cure,
        where=largest.where,
        table=largest.table,
        stages=tuple(sorted(stages)),
        nodes=tuple(node for fault in (largest, *notable) for node in fault.nodes)[:MOST_NODES],
        **vars(saving),
    )


def _saving(subject: Subject, sized: Sequence[_Sized]) -> Saving:
    faults = [fault for _, fault in sized]
    model, run, cost = subject.model, subject.run, subject.account.cost
    if not model.can_replay_any_load:
        time_share = cost_share = _by_the_clock(subject, faults) / run.seconds
    else:
        shares, evened = _remaining_shares(faults), {stage for fault in faults for stage in fault.evened}
        loads = {
            stage: _load(subject, stage, shares.get(stage, 1), stage in evened)
            for stage in {*shares, *evened}
        }
        time_ratio, cost_ratio = model.ratios_with(loads)
        on_driver = _driver_seconds(subject, faults) / run.seconds
        time_share, cost_share = 1 - time_ratio + on_driver, 1 - cost_ratio + on_driver
    error = fmean([fault.error for fault in faults], [seconds for seconds, _ in sized])
    return Saving(
        *_amount(run.seconds, time_share, error), *(_amount(cost, cost_share, error) if cost else ())
    )


def _amount(whole: float, share: float, error: float) -> tuple[float, tuple[float, float]]:
    """Returns that share of the whole, and its 90% interval. No cure saves more than nearly all."""
    share, reach = min(max(share, 0), 0.95), math.exp(Z_90_PERCENT * error)
    return whole * share, (whole * share / reach, whole * min(share * reach, (1 + share) / 2))


def _remaining_shares(faults: Sequence[Fault]) -> dict[Stage, float]:
    """Returns the share of each stage's task time that remains. Each cure acts on what the others leave."""
    shares = defaultdict[Stage, float](lambda: 1.0)
    for fault in faults:
        for stage, seconds in fault.saved.items():
            if total := stage.task_seconds + stage.failed_seconds:
                shares[stage] *= max(1 - seconds / total, 0)
    return shares


def _load(subject: Subject, stage: Stage, share: float, is_evened: bool) -> StageLoad:
    costs, slots = subject.model.costs[stage], subject.run.slots
    batches, delay = costs.batches, costs.first_wave_delay
    if is_evened:
        tasks = slots * max(math.ceil(costs.tasks / slots), 1)
        work, delay = _work_and_delay(subject, stage)
        batches = (Batch(tasks, work / tasks, (tasks - 1) / 2),)
    timed = [Batch(tasks, (costs.overhead + work) * share, position) for tasks, work, position in batches]
    return StageLoad(timed, delay * share, costs.cold_start)


def _work_and_delay(subject: Subject, stage: Stage) -> tuple[float, float]:
    """A long task in the first wave passes for a delay that every slot has, so that is held to the usual."""
    costs = subject.model.costs[stage]
    delay = min(costs.first_wave_delay, FIRST_WAVE_DELAY)
    return costs.work + (costs.first_wave_delay - delay) * stage.first_wave.tasks, delay


def _by_the_clock(subject: Subject, faults: Sequence[Fault]) -> float:
    """Returns the seconds saved if each stage's share of the run shrank with its work."""
    shares = _remaining_shares(faults)
    for stage in {stage for fault in faults for stage in fault.evened}:
        costs, slots = subject.model.costs[stage], subject.run.slots
        work, delay = _work_and_delay(subject, stage)
        even = work / slots + delay + costs.overhead * math.ceil(costs.tasks / slots)
        shares[stage] *= min(even / (subject.account.seconds_of(stage) or math.inf), 1)
    in_stages = sum(subject.account.seconds_of(stage) * (1 - share) for stage, share in shares.items())
    return in_stages + _driver_seconds(subject, faults)


def _driver_seconds(subject: Subject, faults: Sequence[Fault]) -> float:
    seconds = sum(fault.driver_seconds for fault in faults)
    if not seconds:
        return 0
    time = subject.account.time
    return min(seconds, time["start-up"] + time["driver"] + time["waiting"] + time["writing"])
