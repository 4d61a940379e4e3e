"""What would spill, what garbage collection would take, and where memory might run out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from agent.spark import options
from agent.spark.option import Settings
from agent.spark.run import LoggedRun
from agent.spark.site import MIB
from agent.wording import memory
from perfcollect import Stage, container_bytes

RESERVED = 300 * MIB
SPILL_SECONDS_PER_BYTE = 2e-8
"""To write a byte, read it back and merge it."""
GC_POWER, GC_BOUNDS = 0.5, (0.4, 3.0)


@dataclass(frozen=True)
class Heap:
    """One JVM that runs tasks."""

    size: float
    fraction: float
    slots: float

    @classmethod
    def of(cls, run: LoggedRun, settings: Settings, slots: float) -> Heap:
        size = max(settings.amount(run.heap), MIB)
        return cls(size, settings.amount(options.MEMORY_FRACTION), max(slots, 1))

    @classmethod
    def logged(cls, run: LoggedRun) -> Heap:
        return cls.of(run, run.settings, run.slots / (run.profile.executors or 1))

    @property
    def per_task(self) -> float:
        """What a task may use to sort, join and aggregate before it spills."""
        return max(self.size - RESERVED, MIB) * self.fraction / self.slots

    def size_for(self, task_bytes: float) -> float:
        """The heap in which every slot gets that much."""
        return RESERVED + task_bytes * self.slots / (self.fraction or 1)


def task_needs(stage: Stage) -> float:
    """The memory with which a task would not have spilled."""
    return stage.max_execution_bytes + stage.memory_spilled_bytes / (stage.successful_tasks or 1)


def added_work(stage: Stage, old: Heap, new: Heap, tasks: int) -> float:
    """Task seconds. Negative where less would spill, or less time would go on collecting."""
    gc_factor = min(
        max((old.size / old.slots / (new.size / new.slots)) ** GC_POWER, GC_BOUNDS[0]), GC_BOUNDS[1]
    )
    # Only what sorts or joins its whole input needs less memory for a smaller share of it.
    needs = task_needs(stage) * (stage.tasks / tasks if stage.shuffle_read_bytes else 1)
    before, after = _spilled(task_needs(stage), old), _spilled(needs, new)
    if stage.disk_spilled_bytes:
        more = stage.disk_spilled_bytes * (
            min(after / before, 2) - 1 if before else -float(needs < task_needs(stage))
        )
    else:
        more = max(after - before, 0) * (stage.shuffle_read_bytes or stage.shuffle_write_bytes)
    return stage.gc_seconds * (gc_factor - 1) + SPILL_SECONDS_PER_BYTE * more


def _spilled(needs: float, heap: Heap) -> float:
    return max(0, 1 - heap.per_task / needs) if needs else 0


def beside_heap(settings: Settings) -> float:
    """What an executor's container holds beside its heap."""
    return container_bytes(settings.given, "executor") - settings.amount(options.EXECUTOR_HEAP)


def overhead(settings: Settings) -> float:
    """The executors' overhead in force, set or not. Off-heap and PySpark memory come on top of it."""
    return beside_heap(settings) - beside_heap(settings.changed({options.EXECUTOR_OVERHEAD.name: "0m"}))


def memory_risks(run: LoggedRun, settings: Settings, old: Heap, new: Heap) -> Iterator[str]:
    """Ways in which the job might fail that the logged run has not ruled out."""
    peak, today = run.highest_peak(run.heap), run.settings
    for heap in options.HEAPS:
        if settings.amount(heap) < options.SMALLEST_HEAP:
            yield f"Spark refuses to start with {heap.name} under 450m."
    if new.size / new.slots < old.size / old.slots and not (peak and peak * new.slots / old.slots < new.size):
        seen = f"it used up to {memory(peak)}" if peak else "the log has no heap peak"
        yield f"Each task gets less heap, and {seen}. The job may run out of memory."
    if run.manager == "local":
        return
    driver, driver_peak = settings.amount(options.DRIVER_HEAP), run.highest_peak(options.DRIVER_HEAP)
    if driver < today.amount(options.DRIVER_HEAP) and not (driver_peak and driver_peak < driver):
        yield "The log does not show that the driver fits in the smaller heap."
    after = beside_heap(settings)
    is_at_stake = settings.differs(options.EXECUTOR_OVERHEAD, today) or run.has_python_in_containers
    if is_at_stake and after < beside_heap(today) and not 0 < run.peak_rss_bytes < new.size + after:
        yield "The log does not show that executors fit in the smaller overhead. They may be killed."
