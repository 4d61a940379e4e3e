"""What an event log says about one application."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any, Literal

import msgspec

from perfcollect.eventlog.launch import settings_in_force
from perfcollect.eventlog.platform import Platform
from perfcollect.eventlog.records import Cache, Executor, Job, Operator, Query, Stage
from perfcollect.eventlog.yarn_scheduler import YarnMaximums
from perfcollect.unknowns import known, ratio
from sparkbasics.containers import Allocation
from sparkbasics.engines import Engine
from sparkbasics.errors import FormatError
from sparkbasics.sizes import MIB

Status = Literal["succeeded", "failed", "unfinished"]

FORMAT = 2
"""Profiles of format 1 lack save modes, calls and the classes of RDDs, and may hold SQL literals."""

LOG_METRICS = (
    "gc_share",
    "cpu_share",
    "fetch_wait_share",
    "skew",
    "idle_share",
    "spill_mib",
    "shuffle_mib",
    "peak_heap_mib",
)


@dataclass(frozen=True)
class Sums:
    """Plain sums over every task attempt, failed and killed ones included."""

    tasks: int = 0
    failed_tasks: int = 0
    killed_tasks: int = 0
    jobs: int = 0
    failed_jobs: int = 0
    executor_run_time_ms: int = 0
    executor_cpu_time_ns: int = 0
    gc_time_ms: int = 0
    fetch_wait_time_ms: int = 0
    task_duration_ms: int = 0
    input_bytes: int = 0
    """What tasks read. It moves with the settings, so it is not the input's size."""
    output_bytes: int = 0
    shuffle_read_bytes: int = 0
    shuffle_write_bytes: int = 0
    memory_spilled_bytes: int = 0
    disk_spilled_bytes: int = 0


@dataclass(frozen=True)
class SlowStage:
    name: str
    seconds: float
    tasks: int
    skew: float | None
    """The slowest task's time over the median task's."""


@dataclass(frozen=True)
class Signs:
    """What tells an expert which options are worth a try."""

    uses_sql: bool
    caches: bool
    joins: int
    sort_merge_joins: int
    """Both in the queries' final plans."""
    input_tasks: int
    """Tasks that read input bytes, which Spark also counts for cached blocks."""
    task_failures: Mapping[str, int]
    """By the exception's class, or else Spark's kind of failure."""


@dataclass(frozen=True)
class Errors:
    """Failures anywhere in a run, caught ones included, less the harmless cancellations."""

    jobs: int = 0
    queries: int = 0
    """SQL and streaming queries. One that fails through its job counts as both."""
    first: str | None = None


@dataclass(frozen=True)
class Held:
    """What an application had held by some moment, used or not."""

    seconds: float
    core_seconds: float
    gb_seconds: float


@dataclass(frozen=True)
class Profile:
    """One application. What its log does not say is None. It holds no SQL literal, but is not redacted."""

    name: str | None
    app_id: str | None
    spark_version: str | None
    started: float | None
    """Seconds since the epoch."""
    duration_ms: int | None
    exit_code: int | None
    """Logged from Spark 4.0, and 0 for some failed Python jobs: go by `status`."""
    failure: str | None
    """Why it did not succeed. A log that merely has no end gives no reason."""
    properties: Mapping[str, str]
    """What the application started with. Spark leaves out its defaults."""
    modified_configs: Mapping[str, str]
    """SQL settings that the job changed while it ran, with their last values."""
    sums: Sums
    signs: Signs
    slowest_stages: tuple[SlowStage, ...]
    largest_stage_tasks: int
    skew: float | None
    """The mean of the stages' skews, weighted by their time."""
    idle_share: float | None
    """The share of the executors' core time in which no task ran."""
    median_task_seconds: float | None
    startup_seconds: float | None
    """From the application's start to its first task."""
    peak_heap_bytes: int | None
    """The most that any one JVM used."""
    executors: int
    cores: int
    """The most executors, and executor cores, held at one time."""
    core_seconds: float | None
    gb_seconds: float | None
    """Cores and GiB held by the executors and the driver, used or not, times the seconds held."""
    status: Status = "unfinished"
    """`failed` if it exited with an error, or no job began and succeeded after its last failure.
    `unfinished` if it, or a job or query that it needed, has no end."""
    errors: Errors = Errors()
    superseded: bool = False
    """Whether another attempt followed. Only logs that are read together can show that."""
    end_is_estimated: bool = False
    held_so_far: Held | None = None
    """By its last event, where the log has no end."""
    warnings: tuple[str, ...] = ()
    """What the log lacks, in sentences."""
    source: str = field(default="", compare=False)
    attempt_id: str | None = None
    user: str | None = None
    main: str | None = None
    """The main class or file."""
    is_streaming: bool = False
    launch_settings: Mapping[str, str] | None = None
    """Those on spark-submit's command line. Any other comes from a properties file or from the job's code."""
    ineffective_settings: Mapping[str, str] = field(default_factory=dict)
    """What the job's code set too late to count, such as the driver's memory."""
    driver_heap_bytes: int | None = None
    driver_peak_heap_bytes: int | None = None
    cached_bytes: int | None = None
    """The most in memory and on disk at one time. It needs spark.eventLog.logBlockUpdates.enabled."""
    scanned_bytes: int | None = None
    """The size of the files that SQL scans opened. Unlike `sums.input_bytes`, settings hardly move it."""
    output_files: int | None = None
    """Written by SQL."""
    driver_gaps: tuple[tuple[float, float], ...] = ()
    """From when to when no stage or task ran, in seconds from the start."""
    executor_history: tuple[Executor, ...] = ()
    jobs: tuple[Job, ...] = ()
    queries: tuple[Query, ...] = ()
    stages: tuple[Stage, ...] = ()
    """Every attempt that ran, in the order of submission."""
    allocation: Allocation | None = None
    """How YARN rounds containers up. Logs record it from Spark 3.0."""
    stream_sinks: tuple[str, ...] = ()
    """Where its streams wrote, such as `FileSink[s3a://lake/events]`."""
    launch_flags: Mapping[str, str] = field(default_factory=dict)
    """The flags that gave some of `launch_settings`, such as `--executor-memory`, by the option's name."""
    command: str = ""
    """The driver's command line, with the job's own arguments."""
    yarn_maximums: YarnMaximums = field(default_factory=YarnMaximums)
    driver_peak_rss_bytes: int | None = None
    driver_peak_native_bytes: int | None = None
    """Both as in `Executor`."""
    container_start_seconds: float = 0.0
    """For how long a container is held before its JVM shows in the log."""
    waited_seconds: float = 0.0
    """The part of its time in which it waited for YARN or Kubernetes to start its first containers."""
    format: int = 1
    jar: str = ""
    """The one that holds the main class."""
    caches: tuple[Cache, ...] = ()
    platform: Platform = field(default_factory=Platform)

    def to_json(self) -> bytes:
        """Without the fields that have their default. It holds the log's secrets, as `properties` does."""
        return msgspec.json.encode(_without_defaults(self))

    @classmethod
    def from_json(cls, data: bytes | str) -> Profile:
        try:
            return msgspec.json.decode(data, type=cls)
        except msgspec.DecodeError as error:
            raise FormatError(f"This is not a stored profile ({error}). Read the event log again.") from error

    @cached_property
    def settings(self) -> Mapping[str, str]:
        """What was really in force: `properties`, then `modified_configs`, less `ineffective_settings`."""
        launched, late = self.launch_settings or {}, self.ineffective_settings
        return settings_in_force(
            self.properties, self.modified_configs, launched, late, self.driver_heap_bytes
        )

    def query_of(self, stage: Stage) -> Query | None:
        return self._queries.get(stage.query)

    def operators_of(self, stage: Stage) -> tuple[Operator, ...]:
        query = self.query_of(stage)
        return tuple(query.operators[index] for index in stage.operators) if query else ()

    @cached_property
    def engine(self) -> Engine | None:
        """The native engine that ran any of its operators."""
        engines = (operator.engine for query in self.queries for operator in query.operators)
        return next(filter(None, engines), None)

    def hides_cpu(self, stage: Stage) -> bool:
        """Returns whether the stage computed in Python, in native threads or on a GPU. Spark times none."""
        is_native = self.engine is not None and any(each.engine for each in self.operators_of(stage))
        return stage.runs_python or is_native

    @cached_property
    def _queries(self) -> dict[int | None, Query]:
        return {query.id: query for query in self.queries}

    @property
    def ended(self) -> bool:
        return self.duration_ms is not None

    @property
    def seconds(self) -> float | None:
        return ratio(self.duration_ms, 1000)

    @property
    def last_job_failed(self) -> bool:
        """Whether the last job or query failed. `status` also knows of the other ways not to succeed."""
        return self.failure is not None and any(
            self.failure in errors
            for errors in ((job.failure for job in self.jobs), (query.error for query in self.queries))
        )

    @property
    def metrics(self) -> dict[str, float]:
        """Low-level metrics, for a model to learn from."""
        sums = self.sums
        if not sums.tasks:
            return {}
        return known(
            gc_share=ratio(sums.gc_time_ms, sums.executor_run_time_ms),
            cpu_share=ratio(self._cpu_seconds, sums.executor_run_time_ms / 1000),
            fetch_wait_share=ratio(sums.fetch_wait_time_ms, sums.executor_run_time_ms),
            skew=self.skew,
            idle_share=self.idle_share,
            spill_mib=sums.disk_spilled_bytes / MIB,
            shuffle_mib=sums.shuffle_write_bytes / MIB,
            peak_heap_mib=ratio(self.peak_heap_bytes, MIB),
        )

    @property
    def totals(self) -> dict[str, float]:
        """Amounts, for people to read."""
        return known(
            cpu_seconds=self._cpu_seconds,
            gc_seconds=self.sums.gc_time_ms / 1000,
            task_seconds=self.sums.executor_run_time_ms / 1000,
            spill_bytes=self.sums.disk_spilled_bytes,
            shuffle_bytes=self.sums.shuffle_write_bytes,
            tasks=self.sums.tasks,
            median_task_seconds=self.median_task_seconds,
            startup_seconds=self.startup_seconds,
            peak_heap_bytes=self.peak_heap_bytes,
            core_seconds=self.core_seconds,
            gb_seconds=self.gb_seconds,
        )

    @property
    def _cpu_seconds(self) -> float | None:
        # Spark logs 0 where the JVM cannot time its threads, and leaves out those of a native engine.
        return None if self.engine else self.sums.executor_cpu_time_ns / 1e9 or None


def _without_defaults(value: Any) -> Any:
    if isinstance(value, tuple) and value and is_dataclass(value[0]):
        return [_without_defaults(item) for item in value]
    if not is_dataclass(value):
        return value
    return {
        entry.name: _without_defaults(item)
        for entry in fields(value)
        if (item := getattr(value, entry.name))
        != (entry.default if entry.default_factory is MISSING else entry.default_factory())
    }
