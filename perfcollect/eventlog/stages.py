"""The running tally of stages, and the records that it ends in."""

from __future__ import annotations

from array import array
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import median

import msgspec

from perfcollect.eventlog import events
from perfcollect.eventlog.caches import Caches
from perfcollect.eventlog.executors import Executors
from perfcollect.eventlog.lineage import Lineage, call_site_label, trace
from perfcollect.eventlog.records import Operator, Stage, Wave
from perfcollect.eventlog.stage_names import authors_frame, method_calls, rdd_stage_name, sql_stage_name
from perfcollect.eventlog.tasks import Success, Tasks, wave
from perfcollect.eventlog.work import Activity, JobTally
from perfcollect.unknowns import ratio

Clock = Callable[[int | None], float]
"""Turns a timestamp into seconds from the start."""

_RDDS = msgspec.json.Decoder(list[events.Rdd], strict=False)
_NO_LINEAGE = Lineage()


@dataclass(slots=True)
class StageTally:
    id: int
    attempt: int
    job: JobTally | None
    tasks: Tasks = field(default_factory=Tasks)
    spark_name: str = ""
    frame: str | None = None
    planned_tasks: int = 0
    parent_ids: tuple[int, ...] = ()
    lineage: Lineage = _NO_LINEAGE
    submitted: int | None = None
    completed: int | None = None
    failure: str | None = None

    @property
    def skew(self) -> float | None:
        durations = self.tasks.durations
        return ratio(max(durations), median(durations)) if durations else None


class Stages:
    def __init__(self, activity: Activity, executors: Executors, caches: Caches) -> None:
        self._activity = activity
        self._executors = executors
        self._caches = caches
        self._tallies: dict[tuple[int, int], StageTally] = {}

    def task_ended(self, event: events.TaskEnd) -> None:
        # When an executor is lost, Spark repeats the ends of the tasks whose output went with it.
        if event.task_end_reason.reason == "Resubmitted":
            return
        key = event.stage_id, event.stage_attempt_id
        tally = self._tallies.get(key) or self._tally(*key)
        executor, sample = event.task_info.executor_id, event.task_executor_metrics
        tally.tasks.add(event, self._executors.numbers[executor])
        if sample and sample.heap:
            self._executors.sampled(executor, sample)
        if event.task_metrics:
            for block in event.task_metrics.updated_blocks:
                self._caches.block_stored(block.block_id, block.status.memory_size)

    def submitted(self, event: events.StageEvent) -> None:
        self._described(event.stage_info)

    def completed(self, event: events.StageEvent) -> None:
        info = event.stage_info
        tally = self._described(info)
        tally.completed = info.completion_time
        tally.tasks.sum_up()
        if info.failure_reason is None:
            share = tally.planned_tasks / (tally.lineage.partitions or tally.planned_tasks or 1)
            for rdd in tally.lineage.fills:
                self._caches.filled(rdd, tally.id, share)
        else:
            tally.failure = events.bounded(info.failure_reason)
        self._activity.accumulators.stage_ended(tally.id, info.accumulables)

    def _tally(self, stage: int, attempt: int) -> StageTally:
        if (stage, attempt) not in self._tallies:
            self._tallies[stage, attempt] = StageTally(stage, attempt, self._activity.job_of(stage))
        return self._tallies[stage, attempt]

    def _described(self, info: events.StageInfo) -> StageTally:
        tally = self._tally(info.stage_id, info.stage_attempt_id)
        tally.planned_tasks, tally.submitted = info.number_of_tasks, info.submission_time or tally.submitted
        if tally.lineage is _NO_LINEAGE:
            tally.lineage = trace(tally.id, _RDDS.decode(info.rdd_info), self._caches)
            tally.spark_name, tally.parent_ids = call_site_label(info.stage_name), info.parent_ids
            tally.frame = authors_frame(info.details)
        return tally

    def that_ran(self) -> list[StageTally]:
        """In the order of submission."""
        for tally in self._tallies.values():
            tally.tasks.close()
            if tally.submitted is None and (span := tally.tasks.span):
                tally.submitted = span[0]
        ran = [tally for tally in self._tallies.values() if tally.submitted is not None]
        return sorted(ran, key=lambda tally: tally.submitted or 0)

    def records(
        self, ran: list[StageTally], clock: Clock, task_cpus: float, main: str | None
    ) -> Iterator[Stage]:
        slots = self._executors.slots(task_cpus).get
        orders = [array("q", tally.tasks.launch_order()) for tally in ran]
        first_waves, warm_ups = _first_tasks(ran, orders, slots)
        operators, hosts = self._operators_by_stage(), self._executors.hosts()
        for place, (tally, parents) in enumerate(zip(ran, _parents(ran), strict=True)):
            tasks, sums, span = tally.tasks, tally.tasks.sums, tally.tasks.span
            query = tally.job.query if tally.job else None
            own = operators.get((query, tally.id), [])
            yield Stage(
                id=tally.id,
                attempt=tally.attempt,
                name=self._name(tally, own, main),
                job=tally.job.id if tally.job else None,
                query=query,
                parents=parents,
                submitted=clock(tally.submitted),
                first_launch=clock(span[0]) if span else None,
                completed=None if tally.completed is None else clock(tally.completed),
                failure=tally.failure,
                tasks=tally.planned_tasks or tasks.successes,
                task_groups=tasks.groups(orders[place]),
                first_wave=first_waves[place],
                warm_up=wave(warm_ups.get(place, ())),
                most_at_once=tasks.most_at_once(slots),
                failed_tasks=sum(tasks.failures.values()),
                failed_seconds=tasks.failed_ms / 1000,
                killed_seconds=tasks.killed_ms / 1000,
                speculative_seconds=tasks.speculative_ms / 1000,
                run_seconds=sums.run_ms / 1000,
                cpu_seconds=round(sums.cpu_ns / 1e9, 4),
                gc_seconds=sums.gc_ms / 1000,
                deserialize_seconds=sums.deserialize_ms / 1000,
                fetch_wait_seconds=sums.fetch_wait_ms / 1000,
                shuffle_write_seconds=round(sums.shuffle_write_ns / 1e9, 4),
                input_bytes=sums.input_bytes,
                input_records=sums.input_records,
                output_bytes=sums.output_bytes,
                output_records=sums.output_records,
                shuffle_read_bytes=sums.shuffle_read_bytes,
                shuffle_read_records=sums.shuffle_read_records,
                shuffle_write_bytes=sums.shuffle_write_bytes,
                shuffle_write_records=sums.shuffle_write_records,
                memory_spilled_bytes=sums.memory_spilled_bytes,
                disk_spilled_bytes=sums.disk_spilled_bytes,
                result_bytes=sums.result_bytes,
                max_execution_bytes=tasks.max_execution_bytes,
                summed_execution_bytes=sums.execution_bytes,
                fills_cache=bool(tally.lineage.fills),
                cached_by=tally.lineage.cached_by,
                runs_python=tally.lineage.runs_python or any(operator.runs_python for operator in own),
                operations=tally.lineage.operations,
                operators=tuple(operator.index for operator in own),
                rdd_classes=tally.lineage.rdd_classes,
                source=tally.lineage.source,
                call_sites=method_calls((tally.spark_name, *tally.lineage.call_sites)),
                slow_hosts=tasks.slow_hosts(hosts),
            )

    def _operators_by_stage(self) -> dict[tuple[int | None, int], list[Operator]]:
        found: dict[tuple[int | None, int], list[Operator]] = defaultdict(list)
        for query in self._activity.queries.values():
            for operator in query.operators:
                for stage in operator.stages:
                    found[query.id, stage].append(operator)
        return found

    def _name(self, tally: StageTally, operators: list[Operator], main: str | None) -> str:
        job = tally.job
        query = self._activity.queries.get(job.query) if job and job.query is not None else None
        given = [query.description] if query else []
        given += [job.call_site, job.description] if job else []
        logged = [tally.spark_name, *tally.lineage.call_sites]
        frame = (query.frame if query else None) or tally.frame
        if operators:
            return sql_stage_name(operators, [*given, *logged], frame, main)
        labels = [*given, *logged] if query else [*logged, *given]
        return rdd_stage_name(tally.lineage.operations, labels, frame, main) or f"stage {tally.id}"


def _first_tasks(
    ran: list[StageTally], orders: list[array[int]], slots: Callable[[int], int | None]
) -> tuple[list[Wave], dict[int, list[Success]]]:
    """Each stage's first wave and, by the stage's place in `ran`, the first task on each slot."""
    waves = []
    earliest: defaultdict[int, list[tuple[Success, int]]] = defaultdict(list)
    for place, (tally, order) in enumerate(zip(ran, orders, strict=True)):
        first = list(tally.tasks.first_wave(order, slots))
        waves.append(wave(first))
        for task in first:
            kept, room = earliest[task.executor], slots(task.executor) or 1
            if len(kept) < room or task < kept[-1][0]:
                insort(kept, (task, place))
                del kept[room:]
    warm_ups = defaultdict(list)
    for kept in earliest.values():
        for task, place in kept:
            warm_ups[place].append(task)
    return waves, warm_ups


def _parents(ran: list[StageTally]) -> Iterator[tuple[int, ...]]:
    """Spark gives a skipped stand-in as the parent for an earlier job's shuffle. The RDD tells the writer."""
    writers: dict[int | None, int] = {}
    last_rdds: dict[int, int | None] = {}
    for tally in ran:
        direct = {parent for parent in tally.parent_ids if parent in last_rdds}
        found = {last_rdds[parent] for parent in direct}
        wanted = [rdd for rdd in tally.lineage.shuffled_rdds if rdd not in found and rdd in writers]
        yield tuple(sorted(direct.union(writers[rdd] for rdd in wanted)))
        last_rdds[tally.id] = tally.lineage.last_rdd
        if tally.tasks.sums.shuffle_write_bytes or tally.lineage.last_rdd not in writers:
            writers[tally.lineage.last_rdd] = tally.id
