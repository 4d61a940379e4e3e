"""What an event log says about one application."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from perfcollect.unknowns import known, ratio

MIB = 1 << 20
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
class Stage:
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
class EventLog:
    """One application. What its log does not say is None. No text in it is redacted."""

    name: str | None
    app_id: str | None
    spark_version: str | None
    started: float | None
    """Seconds since the epoch."""
    duration_ms: int | None
    exit_code: int | None
    """Logged from Spark 4.0, and 0 for some failed Python jobs: see also `last_job_failed`."""
    failure: str | None
    """Why the last job failed, if it did."""
    properties: Mapping[str, str]
    """What the application started with. Spark leaves out its defaults."""
    modified_configs: Mapping[str, str]
    """SQL settings that the job changed while it ran, with their last values."""
    sums: Sums
    signs: Signs
    slowest_stages: tuple[Stage, ...]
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

    @property
    def ended(self) -> bool:
        return self.duration_ms is not None

    @property
    def seconds(self) -> float | None:
        return ratio(self.duration_ms, 1000)

    @property
    def last_job_failed(self) -> bool:
        return self.failure is not None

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
        # Spark logs 0 where the JVM cannot time its threads.
        return self.sums.executor_cpu_time_ns / 1e9 or None
