"""The running tally of tasks and stages."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import median
from typing import Any

from perfcollect.eventlog.summary import Stage
from perfcollect.unknowns import ratio

Event = Mapping[str, Any]

SLOWEST_STAGES = 5


class Tasks:
    def __init__(self) -> None:
        self.sums: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self.input_tasks = 0
        self.first_launch: int | None = None
        self.last_finish = 0
        self.peak_heap = 0
        self.largest_stage = 0
        self.caches = False
        self.slowest_stages: list[Stage] = []
        self._durations: list[int] = []
        self._running_stages: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        self._weighted_skew = 0.0
        self._skew_weight = 0.0

    @property
    def median_seconds(self) -> float | None:
        return median(self._durations) / 1000 if self._durations else None

    @property
    def skew(self) -> float | None:
        return ratio(self._weighted_skew, self._skew_weight)

    def task_ended(self, event: Event) -> None:
        launch, finish = event["Task Info"]["Launch Time"], event["Task Info"]["Finish Time"]
        duration = max(finish - launch, 0)
        self.first_launch = min(launch, self.first_launch or launch)
        self.last_finish = max(finish, self.last_finish)
        self.sums["tasks"] += 1
        self.sums["task_duration_ms"] += duration
        self._add_metrics(event.get("Task Metrics") or {})
        self.heap_sampled(event)

        end = event["Task End Reason"]
        if end["Reason"] == "Success":
            self._durations.append(duration)
            self._running_stages[event["Stage ID"], event["Stage Attempt ID"]].append(duration)
        elif end["Reason"] in ("TaskKilled", "TaskCommitDenied"):
            # Both befall the loser of a speculative race, and Spark's own pages count them as killed.
            self.sums["killed_tasks"] += 1
        else:
            self.sums["failed_tasks"] += 1
            self.failures[end.get("Class Name") or end["Reason"]] += 1

    def heap_sampled(self, event: Event) -> None:
        sample = event.get("Task Executor Metrics") or event.get("Executor Metrics") or {}
        self.peak_heap = max(self.peak_heap, sample.get("JVMHeapMemory", 0))

    def stage_ended(self, event: Event) -> None:
        info = event["Stage Info"]
        durations = self._running_stages.pop((info["Stage ID"], info["Stage Attempt ID"]), [])
        self.largest_stage = max(self.largest_stage, info["Number of Tasks"])
        levels = (rdd["Storage Level"] for rdd in info.get("RDD Info", ()))
        self.caches |= any(level["Use Memory"] or level["Use Disk"] for level in levels)
        if "Submission Time" not in info or "Completion Time" not in info:
            return
        seconds = (info["Completion Time"] - info["Submission Time"]) / 1000
        skew = ratio(max(durations), median(durations)) if durations else None
        if skew is not None:
            self._weighted_skew += skew * seconds
            self._skew_weight += seconds
        stages = [*self.slowest_stages, Stage(info["Stage Name"], seconds, info["Number of Tasks"], skew)]
        self.slowest_stages = heapq.nlargest(SLOWEST_STAGES, stages, key=lambda stage: stage.seconds)

    def _add_metrics(self, metrics: Event) -> None:
        sums = self.sums
        shuffled, written = metrics.get("Shuffle Read Metrics", {}), metrics.get("Shuffle Write Metrics", {})
        bytes_read = metrics.get("Input Metrics", {}).get("Bytes Read", 0)
        self.input_tasks += bytes_read > 0
        sums["input_bytes"] += bytes_read
        sums["output_bytes"] += metrics.get("Output Metrics", {}).get("Bytes Written", 0)
        sums["executor_run_time_ms"] += metrics.get("Executor Run Time", 0)
        sums["executor_cpu_time_ns"] += metrics.get("Executor CPU Time", 0)
        sums["gc_time_ms"] += metrics.get("JVM GC Time", 0)
        sums["memory_spilled_bytes"] += metrics.get("Memory Bytes Spilled", 0)
        sums["disk_spilled_bytes"] += metrics.get("Disk Bytes Spilled", 0)
        sums["fetch_wait_time_ms"] += shuffled.get("Fetch Wait Time", 0)
        sums["shuffle_read_bytes"] += sum(
            shuffled.get(f"{side} Bytes Read", 0) for side in ("Remote", "Local")
        )
        sums["shuffle_write_bytes"] += written.get("Shuffle Bytes Written", 0)
