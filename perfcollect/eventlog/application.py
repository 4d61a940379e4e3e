"""The running tally of one application: its identity, settings, jobs and queries."""

from __future__ import annotations

from perfcollect.errors import FormatError
from perfcollect.eventlog.holdings import Holdings, number
from perfcollect.eventlog.summary import EventLog, Signs, Sums
from perfcollect.eventlog.tasks import Event, Tasks
from perfcollect.unknowns import ratio


class Application:
    def __init__(self) -> None:
        self.tasks = Tasks()
        self.holdings = Holdings()
        self.start: int | None = None
        self._end: int | None = None
        self._name: str | None = None
        self._id: str | None = None
        self._version: str | None = None
        self._exit_code: int | None = None
        self._failure: str | None = None
        self._jobs = 0
        self._failed_jobs = 0
        self._properties: dict[str, str] = {}
        self._modified: dict[str, str] = {}
        self._joins_by_query: dict[int, list[str]] = {}

    def log_started(self, event: Event) -> None:
        self._version = event["Spark Version"]

    def started(self, event: Event) -> None:
        if self.start is not None:
            raise FormatError("a second application starts here; keep each log in its own file")
        if not 10**11 < event["Timestamp"] < 10**13:
            raise FormatError("the time is not in milliseconds since 1970; use an unedited copy of the log")
        self._name, self._id, self.start = (
            str(event["App Name"]),
            event.get("App ID"),
            int(event["Timestamp"]),
        )

    def ended(self, event: Event) -> None:
        self._end, self._exit_code = int(event["Timestamp"]), event.get("ExitCode")

    def environment_updated(self, event: Event) -> None:
        self._properties = {key: str(value) for key, value in event["Spark Properties"].items()}

    def job_started(self, _: Event) -> None:
        self._jobs += 1

    def job_ended(self, event: Event) -> None:
        result = event["Job Result"]
        if result["Result"] == "JobSucceeded":
            self._failure = None
            return
        self._failed_jobs += 1
        message = result.get("Exception", {}).get("Message") or "A job failed, and Spark gave no reason."
        # Adaptive execution cancels jobs of healthy queries. Other cancellations may follow a failure.
        is_harmless = "has replanned the query" in message
        is_aftermath = self._failure is not None and " cancelled" in message.partition("\n")[0]
        if not is_harmless and not is_aftermath:
            self._failure = message

    def query_planned(self, event: Event) -> None:
        self._joins_by_query[event["executionId"]] = event["joins"]
        self._modified.update(event["modifiedConfigs"])

    def summary(self) -> EventLog:
        tasks, holdings, start, end = self.tasks, self.holdings, self.start, self._end
        # What an unfinished application will have held is not known yet.
        span = (start, end) if start is not None and end is not None else None
        is_priced = holdings.peak_executors > 0
        return EventLog(
            name=self._name,
            app_id=self._id,
            spark_version=self._version,
            started=ratio(start, 1000),
            duration_ms=span[1] - span[0] if span else None,
            exit_code=self._exit_code,
            failure=self._failure,
            properties=self._properties,
            modified_configs=self._modified,
            sums=Sums(jobs=self._jobs, failed_jobs=self._failed_jobs, **tasks.sums),
            signs=self._signs(),
            slowest_stages=tuple(tasks.slowest_stages),
            largest_stage_tasks=tasks.largest_stage,
            skew=tasks.skew,
            idle_share=self._idle_share(),
            median_task_seconds=tasks.median_seconds,
            startup_seconds=(tasks.first_launch - start) / 1000 if start and tasks.first_launch else None,
            peak_heap_bytes=tasks.peak_heap or None,
            executors=holdings.peak_executors,
            cores=holdings.peak_cores,
            core_seconds=holdings.core_seconds(*span, self._properties) if span and is_priced else None,
            gb_seconds=holdings.gb_seconds(*span, self._properties) if span and is_priced else None,
        )

    def _signs(self) -> Signs:
        joins = [kind for kinds in self._joins_by_query.values() for kind in kinds]
        return Signs(
            uses_sql=bool(self._joins_by_query),
            caches=self.tasks.caches,
            joins=len(joins),
            sort_merge_joins=joins.count("SortMergeJoin"),
            input_tasks=self.tasks.input_tasks,
            task_failures=dict(self.tasks.failures.most_common()),
        )

    def _idle_share(self) -> float | None:
        used = self.tasks.sums["task_duration_ms"] / 1000 * number(self._properties, "spark.task.cpus", 1)
        busy = ratio(used, self.holdings.executor_core_seconds(self._end or self.tasks.last_finish))
        return None if busy is None else max(1 - busy, 0.0)
