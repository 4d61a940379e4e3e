"""The running tally of executors: when each was held, and how much memory it used."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from perfcollect.eventlog import events
from perfcollect.eventlog.records import Executor

DRIVER = "driver"
_REQUESTED_BY = {
    "memory": "spark.executor.memory",
    "memoryOverhead": "spark.executor.memoryOverhead",
    "pyspark.memory": "spark.executor.pyspark.memory",
    "offHeap": "spark.memory.offHeap.size",
}


@dataclass(slots=True)
class Lease:
    id: str
    host: str
    cores: int
    start: int
    resource_profile: int = 0
    end: int | None = None
    reason: str | None = None

    def seconds(self, until: int) -> float:
        return max(min(self.end or until, until) - self.start, 0) / 1000


@dataclass(slots=True)
class Peaks:
    heap: int = 0
    rss: int = 0
    native: int = 0
    storage: int = 0
    samples: int = 0


class Executors:
    def __init__(self) -> None:
        self.most = 0
        self.most_cores = 0
        self.is_local = False
        self.leases: list[Lease] = []
        self.peaks: defaultdict[str, Peaks] = defaultdict(Peaks)
        self.numbers: defaultdict[str, int] = defaultdict(count().__next__)
        """A number for each id, so that a task's executor fits in an array."""
        self.driver_unified_bytes: int | None = None
        """The part of the driver's heap that execution and storage share."""
        self.most_cached_bytes = 0
        self.requested: defaultdict[int, dict[str, str]] = defaultdict(dict)
        """What each resource profile of the job's code asks for, as the settings that it overrides."""
        self.driver_registered: int | None = None
        """The driver asks for its first executors at about this moment."""
        self._held: dict[str, Lease] = {}
        self._cores = 0
        self._storage_bytes: dict[str, int | None] = {}
        self._blocks: dict[tuple[str, str], int] = {}
        self._cached_bytes = 0

    def profile_added(self, event: events.ResourceProfileAdded) -> None:
        """Profile 0 only repeats the settings."""
        for resource, request in event.executor_resource_requests.items():
            if event.id and resource in _REQUESTED_BY:
                self.requested[event.id][_REQUESTED_BY[resource]] = f"{request.amount}m"

    def added(self, event: events.ExecutorAdded) -> None:
        self.removed(events.ExecutorRemoved(event.timestamp, event.executor_id))
        info = event.executor_info
        lease = Lease(event.executor_id, info.host, info.total_cores, event.timestamp, info.resource_profile)
        self.is_local |= lease.id == DRIVER
        self.leases.append(lease)
        self._held[lease.id] = lease
        self._cores += lease.cores
        self.most = max(self.most, len(self._held))
        self.most_cores = max(self.most_cores, self._cores)

    def removed(self, event: events.ExecutorRemoved) -> None:
        if lease := self._held.pop(event.executor_id, None):
            lease.end, lease.reason = event.timestamp, event.removed_reason and event.removed_reason[:2000]
            self._cores -= lease.cores

    def block_manager_added(self, event: events.BlockManagerAdded) -> None:
        executor, unified = (
            event.block_manager_id.executor_id,
            event.maximum_onheap_memory or event.maximum_memory,
        )
        self._storage_bytes[executor] = unified
        if executor == DRIVER:
            self.driver_registered, self.driver_unified_bytes = event.timestamp, unified

    def block_updated(self, event: events.BlockUpdated) -> None:
        block = event.block_updated_info
        if block.block_id.startswith("rdd_"):
            key = block.block_manager_id.executor_id, block.block_id
            size = block.memory_size + block.disk_size
            self._cached_bytes += size - self._blocks.get(key, 0)
            self._blocks[key] = size
            self.most_cached_bytes = max(self.most_cached_bytes, self._cached_bytes)

    def stage_sampled(self, event: events.StageExecutorMetrics) -> None:
        if event.executor_metrics.heap:
            self.sampled(event.executor_id, event.executor_metrics)

    def sampled(self, executor: str, sample: events.MemorySample) -> None:
        peaks = self.peaks[executor]
        peaks.heap = max(peaks.heap, sample.heap)
        peaks.rss = max(peaks.rss, sample.jvm_rss + sample.python_rss + sample.other_rss)
        peaks.native = max(peaks.native, sample.beside_heap + sample.direct_buffers)
        peaks.storage = max(peaks.storage, sample.storage)
        peaks.samples += 1

    def slots(self, task_cpus: float) -> dict[int, int]:
        """By the executor's number."""
        return {self.numbers[lease.id]: int(lease.cores / task_cpus + 1e-9) for lease in self.leases}

    def hosts(self) -> dict[int, str]:
        """By the executor's number. Empty if all are on one host, which has no other to be compared with."""
        hosts = {self.numbers[lease.id]: lease.host for lease in self.leases}
        return hosts if len(set(hosts.values())) > 1 else {}

    def records(self, clock: Callable[[int], float]) -> Iterator[Executor]:
        for lease in self.leases:
            peaks = self.peaks[lease.id]
            yield Executor(
                id=lease.id,
                host=lease.host,
                cores=lease.cores,
                added=clock(lease.start),
                removed=None if lease.end is None else clock(lease.end),
                removal_reason=lease.reason,
                peak_heap_bytes=peaks.heap or None,
                peak_rss_bytes=peaks.rss or None,
                peak_storage_bytes=peaks.storage or None,
                heap_samples=peaks.samples,
                peak_native_bytes=peaks.native or None,
                resource_profile=lease.resource_profile,
                storage_bytes=self._storage_bytes.get(lease.id),
            )
