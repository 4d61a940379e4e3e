"""The running tally of one application, and the profile that it adds up to."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from statistics import median

from perfcollect.eventlog import events, launch, missing, outcome, plans
from perfcollect.eventlog.caches import Caches
from perfcollect.eventlog.executors import DRIVER, Executors
from perfcollect.eventlog.holdings import Holdings
from perfcollect.eventlog.platform import platform_of
from perfcollect.eventlog.profile import FORMAT, Held, Profile, Signs, SlowStage, Sums
from perfcollect.eventlog.records import Job, Query, Stage
from perfcollect.eventlog.stage_names import place_in_code
from perfcollect.eventlog.stages import Clock, Stages, StageTally
from perfcollect.eventlog.tasks import total
from perfcollect.eventlog.work import Activity
from perfcollect.eventlog.yarn_scheduler import YarnMaximums, allocation_of
from perfcollect.unknowns import ratio
from sparkbasics import containers
from sparkbasics.errors import FormatError

SLOWEST_STAGES = 5


class ApplicationTally:
    def __init__(self) -> None:
        self.activity = Activity()
        self.executors = Executors()
        self._caches = Caches()
        self.stages = Stages(self.activity, self.executors, self._caches)
        self.start: events.ApplicationStart | None = None
        self._end: events.ApplicationEnd | None = None
        self._version: str | None = None
        self._rollovers: list[int] = []
        self._properties: dict[str, str] = {}
        self._launch = launch.DriverCommand()
        self._allocation: containers.Allocation | None = None
        self._yarn_maximums = YarnMaximums()

    def log_started(self, event: events.LogStart) -> None:
        self._version = event.spark_version or self._version
        if event.rollover_number is not None:
            if event.rollover_number in self._rollovers:
                raise FormatError(
                    f"another file is part {event.rollover_number} too; keep only the longer one"
                )
            self._rollovers.append(event.rollover_number)

    def started(self, event: events.ApplicationStart) -> None:
        if self.start is not None:
            raise FormatError("a second application starts here; keep each log in its own file")
        if not 10**11 < event.timestamp < 10**13:
            raise FormatError("the time is not in milliseconds since 1970; use an unedited copy of the log")
        self.start = event

    def ended(self, event: events.ApplicationEnd) -> None:
        self._end = event
        self.activity.application_ended()

    def block_updated(self, event: events.BlockUpdated) -> None:
        self.executors.block_updated(event)
        self._caches.block_stored(event.block_updated_info.block_id, event.block_updated_info.memory_size)

    def environment_updated(self, event: events.EnvironmentUpdate) -> None:
        self._properties |= {key: str(value) for key, value in event.spark_properties.items()}
        if event.hadoop_properties and self._properties.get("spark.master", "").startswith("yarn"):
            self._allocation = allocation_of(event.hadoop_properties)
            self._yarn_maximums = YarnMaximums.of(event.hadoop_properties)
        if command := (event.system_properties or {}).get("sun.java.command"):
            self._launch = launch.read_command(str(command))

    def profile(self, start: events.ApplicationStart, source: str, missing_parts: Sequence[str]) -> Profile:
        activity, executors, properties = self.activity, self.executors, self._properties
        activity.read_open_plans()

        def clock(milliseconds: int | None) -> float:
            return 0.0 if milliseconds is None else (milliseconds - start.timestamp) / 1000

        ran = self.stages.that_ran()
        task_cpus = containers.cores_per_task(properties, executors.most_cores / (executors.most or 1))
        stages = tuple(self.stages.records(ran, clock, task_cpus, self._launch.main))
        spans = [tally.tasks.span for tally in ran]
        last_finish = max((span[1] for span in spans if span), default=0)
        last_event = max(last_finish, start.timestamp, max(self._moments(ran), default=0))
        is_estimated = (
            self._end is None and "eventlog" not in missing_parts and self._has_ended_on_databricks()
        )
        end = self._end.timestamp if self._end else last_event if is_estimated else None
        exit_code = self._end.exit_code if self._end else None
        verdict = outcome.judge(activity, ended=end is not None, exit_code=exit_code)

        heap = launch.driver_heap_bytes(properties, self._launch, executors.driver_unified_bytes)
        late = launch.late_settings(properties, activity.modified_configs, self._launch, heap)
        settings = launch.settings_in_force(properties, {}, self._launch.settings or {}, late, heap)
        # What an unfinished application will have held is not known yet.
        first_job = next((job.start for job in activity.jobs), None)
        holdings = Holdings(executors, settings, self._allocation, start.timestamp, first_job)
        held = holdings.until(end) if end and executors.leases else (None, None)
        so_far = None if end else Held(clock(last_event), *holdings.until(last_event))

        sums = self._sums(ran)
        offered = sum(lease.cores * lease.seconds(end or last_finish) for lease in executors.leases)
        busy = ratio(sums.task_duration_ms / 1000 * task_cpus, offered)
        timed = [
            SlowStage(stage.name, stage.seconds, tally.planned_tasks, tally.skew)
            for stage, tally in zip(stages, ran, strict=True)
            if stage.seconds is not None
        ]
        durations = list(chain.from_iterable(tally.tasks.durations for tally in ran))
        launches = [stage.first_launch for stage in stages if stage.first_launch is not None]
        busy_spans = (
            (stage.submitted, clock(max(tally.completed or last_event, span[1] if span else 0)))
            for stage, tally, span in zip(stages, ran, spans, strict=True)
        )
        return Profile(
            name=start.app_name,
            app_id=start.app_id,
            spark_version=self._version,
            started=start.timestamp / 1000,
            duration_ms=None if end is None else end - start.timestamp,
            exit_code=exit_code,
            failure=verdict.failure,
            properties=properties,
            modified_configs=activity.modified_configs,
            sums=sums,
            signs=self._signs(ran),
            slowest_stages=tuple(heapq.nlargest(SLOWEST_STAGES, timed, key=lambda stage: stage.seconds)),
            largest_stage_tasks=max((tally.planned_tasks for tally in ran if tally.completed), default=0),
            skew=_mean_skew(timed),
            idle_share=None if busy is None else max(1 - busy, 0.0),
            median_task_seconds=median(durations) / 1000 if durations else None,
            startup_seconds=min(launches, default=None),
            peak_heap_bytes=max((peaks.heap for peaks in executors.peaks.values()), default=0) or None,
            executors=executors.most,
            cores=executors.most_cores,
            core_seconds=held[0],
            gb_seconds=held[1],
            status=verdict.status,
            errors=verdict.errors,
            end_is_estimated=is_estimated,
            held_so_far=so_far,
            warnings=tuple(
                missing.warnings(ran, missing_parts, self._rollovers, self._end is not None, is_estimated)
            ),
            source=source,
            attempt_id=start.app_attempt_id,
            user=start.user,
            main=self._launch.main,
            is_streaming=activity.is_streaming,
            launch_settings=self._launch.settings,
            ineffective_settings=late,
            driver_heap_bytes=heap,
            driver_peak_heap_bytes=executors.peaks[DRIVER].heap or None,
            cached_bytes=executors.most_cached_bytes or None,
            scanned_bytes=activity.accumulators.total(plans.SCANNED_BYTES),
            output_files=activity.accumulators.total(plans.WRITTEN_FILES),
            driver_gaps=tuple(_gaps(busy_spans, clock(end or last_event))),
            executor_history=tuple(executors.records(clock)),
            jobs=tuple(self._jobs(stages, clock)),
            queries=tuple(self._queries(clock)),
            stages=stages,
            allocation=self._allocation,
            stream_sinks=tuple(activity.stream_sinks),
            launch_flags=self._launch.flags,
            command=self._launch.text,
            jar=self._launch.jar,
            yarn_maximums=self._yarn_maximums,
            driver_peak_rss_bytes=executors.peaks[DRIVER].rss or None,
            driver_peak_native_bytes=executors.peaks[DRIVER].native or None,
            container_start_seconds=holdings.container_start_seconds,
            waited_seconds=holdings.waited_seconds,
            format=FORMAT,
            caches=tuple(self._caches.records()),
            platform=platform_of(
                properties,
                self._version or "",
                start.app_id or "",
                start.timestamp / 1000,
                is_databricks=self._is_databricks,
            ),
        )

    def _moments(self, ran: Iterable[StageTally]) -> Iterator[int]:
        for work in chain(self.activity.jobs, self.activity.queries.values()):
            yield work.end or work.start or 0
        for lease in self.executors.leases:
            yield lease.end or lease.start
        for tally in ran:
            yield tally.completed or tally.submitted or 0

    def _has_ended_on_databricks(self) -> bool:
        """Databricks takes a cluster away without stopping Spark, so its logs have no end."""
        return bool(self._is_databricks and self.activity.jobs) and not outcome.never_ended(self.activity)

    @property
    def _is_databricks(self) -> bool:
        has_tags = any(key.startswith("spark.databricks.clusterUsageTags.") for key in self._properties)
        return has_tags or bool(self._rollovers)

    def _sums(self, ran: Sequence[StageTally]) -> Sums:
        sums = total(tally.tasks.sums for tally in ran)
        return Sums(
            tasks=sum(tally.tasks.count for tally in ran),
            failed_tasks=sum(sum(tally.tasks.failures.values()) for tally in ran),
            killed_tasks=sum(tally.tasks.killed for tally in ran),
            jobs=self.activity.jobs_started,
            failed_jobs=sum(job.error is not None for job in self.activity.jobs),
            executor_run_time_ms=sums.run_ms,
            executor_cpu_time_ns=sums.cpu_ns,
            gc_time_ms=sums.gc_ms,
            fetch_wait_time_ms=sums.fetch_wait_ms,
            task_duration_ms=sums.duration_ms,
            input_bytes=sums.input_bytes,
            output_bytes=sums.output_bytes,
            shuffle_read_bytes=sums.shuffle_read_bytes,
            shuffle_write_bytes=sums.shuffle_write_bytes,
            memory_spilled_bytes=sums.memory_spilled_bytes,
            disk_spilled_bytes=sums.disk_spilled_bytes,
        )

    def _signs(self, ran: Sequence[StageTally]) -> Signs:
        queries = self.activity.queries.values()
        joins = [operator.kind for query in queries for operator in query.operators if operator.is_join]
        failures: Counter[str] = Counter()
        for tally in ran:
            failures.update(tally.tasks.failures)
        return Signs(
            uses_sql=bool(queries),
            caches=any(tally.lineage.fills or tally.lineage.cached_by for tally in ran),
            joins=len(joins),
            sort_merge_joins=joins.count("SortMergeJoin"),
            input_tasks=sum(tally.tasks.sums.input_tasks for tally in ran),
            task_failures=dict(failures.most_common()),
        )

    def _jobs(self, stages: Iterable[Stage], clock: Clock) -> Iterator[Job]:
        by_job: defaultdict[int | None, dict[int, None]] = defaultdict(dict)
        for stage in stages:
            by_job[stage.job][stage.id] = None
        for job in self.activity.jobs:
            end = None if job.closed is None else clock(job.end)
            yield Job(job.id, clock(job.start), end, tuple(by_job[job.id]), job.query, job.error)

    def _queries(self, clock: Clock) -> Iterator[Query]:
        for query in self.activity.queries.values():
            yield Query(
                id=query.id,
                description=query.description.strip(),
                start=clock(query.start),
                end=None if query.closed is None else clock(query.end),
                error=query.error,
                modified_configs=query.modified_configs,
                operators=query.operators,
                root=query.root,
                place=place_in_code([query.description], query.frame, self._launch.main) or "",
                calls=query.calls,
                hides_expressions=query.hides_expressions,
            )


def _mean_skew(stages: Iterable[SlowStage]) -> float | None:
    known = [(stage.skew, stage.seconds) for stage in stages if stage.skew is not None]
    return ratio(sum(skew * seconds for skew, seconds in known), sum(seconds for _, seconds in known))


def _gaps(spans: Iterable[tuple[float, float]], end: float) -> Iterator[tuple[float, float]]:
    """What `spans`, which are in the order of their starts, leave free of 0 to `end`."""
    covered = 0.0
    for start, stop in chain(spans, [(end, end)]):
        if covered < min(start, end):
            yield covered, min(start, end)
        covered = max(covered, stop)
