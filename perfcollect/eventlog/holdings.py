"""The cores and memory that an application held, whether or not it used them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from perfcollect.eventlog.tasks import Event

_SIZE = re.compile(r"(\d+)\s*([kmgtp]?)(b?)")


@dataclass
class _Lease:
    cores: int
    start: int
    end: int | None = None

    def seconds(self, until: int) -> float:
        return max(min(self.end or until, until) - self.start, 0) / 1000


class Holdings:
    def __init__(self) -> None:
        self.peak_executors = 0
        self.peak_cores = 0
        self._leases: list[_Lease] = []
        self._held: dict[str, _Lease] = {}
        self._cores = 0
        self._local = False

    def executor_added(self, event: Event) -> None:
        self.executor_removed(event)
        lease = _Lease(event["Executor Info"]["Total Cores"], event["Timestamp"])
        self._local |= event["Executor ID"] == "driver"
        self._leases.append(lease)
        self._held[event["Executor ID"]] = lease
        self._cores += lease.cores
        self.peak_executors = max(self.peak_executors, len(self._held))
        self.peak_cores = max(self.peak_cores, self._cores)

    def executor_removed(self, event: Event) -> None:
        if lease := self._held.pop(event["Executor ID"], None):
            lease.end = event["Timestamp"]
            self._cores -= lease.cores

    def executor_core_seconds(self, end: int) -> float:
        return sum(lease.cores * lease.seconds(end) for lease in self._leases)

    def core_seconds(self, start: int, end: int, properties: Mapping[str, str]) -> float:
        seconds = (end - start) / 1000
        if self._local:
            return self.peak_cores * seconds
        return self.executor_core_seconds(end) + number(properties, "spark.driver.cores", 1) * seconds

    def gb_seconds(self, start: int, end: int, properties: Mapping[str, str]) -> float:
        seconds = (end - start) / 1000
        if self._local:
            return (_jvm_mib(properties, "driver") + _off_heap_mib(properties)) / 1024 * seconds
        executor_mib = (
            _jvm_mib(properties, "executor")
            + _off_heap_mib(properties)
            + _mib(properties, "spark.executor.pyspark.memory", 0)
        )
        executor_seconds = sum(lease.seconds(end) for lease in self._leases)
        return (executor_mib * executor_seconds + _jvm_mib(properties, "driver") * seconds) / 1024


def number(properties: Mapping[str, str], key: str, default: float) -> float:
    """A log echoes even values that Spark never parsed, and those were not in force."""
    value = properties.get(key, "").strip()
    return float(value) if re.fullmatch(r"\d*\.?\d+", value) else default


def _mib(properties: Mapping[str, str], key: str, default: float, bare_unit: str = "m") -> float:
    match = _SIZE.fullmatch(properties.get(key, "").strip().lower())
    if match is None:
        return default
    return float(match[1]) * 1024.0 ** ("bkmgtp".index(match[2] or match[3] or bare_unit) - 2)


def _off_heap_mib(properties: Mapping[str, str]) -> float:
    enabled = properties.get("spark.memory.offHeap.enabled", "").strip().lower() == "true"
    return _mib(properties, "spark.memory.offHeap.size", 0, bare_unit="b") if enabled else 0


def _jvm_mib(properties: Mapping[str, str], role: str) -> float:
    """The heap, plus the overhead that YARN and Kubernetes reserve around it."""
    heap = _mib(properties, f"spark.{role}.memory", 1024)
    in_container = properties.get("spark.master", "").startswith(("yarn", "k8s")) and (
        role == "executor" or properties.get("spark.submit.deployMode") == "cluster"
    )
    if not in_container:
        return heap
    usual_factor = number(properties, "spark.kubernetes.memoryOverheadFactor", 0.1)
    factor = number(properties, f"spark.{role}.memoryOverheadFactor", usual_factor)
    least = _mib(properties, f"spark.{role}.minMemoryOverhead", 384)
    return heap + _mib(properties, f"spark.{role}.memoryOverhead", max(heap * factor, least))
