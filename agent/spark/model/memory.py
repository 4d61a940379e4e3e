"""What would spill, what garbage collection would take, and where memory might run out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from agent.spark import options
from agent.spark.model.constants import GC_BOUNDS, GC_POWER, SPILL_SECONDS_PER_BYTE
from agent.spark.option import Settings
from agent.spark.run import LoggedRun, spills
from agent.wording import memory
from perfcollect import Stage
from sparkbasics.containers import off_heap_bytes
from sparkbasics.sizes import GIB, MIB

RESERVED = 300 * MIB
UNCOMPRESSED_FROM = 32 * GIB
LEAST_MEASURED_BYTES = 100 * MIB


@dataclass(frozen=True)
class Heap:
    """One JVM that runs tasks."""

    size: float
    fraction: float
    slots: float
    off_heap: float

    @classmethod
    def of(cls, run: LoggedRun, settings: Settings, slots: float) -> Heap:
        size = max(settings.amount(run.heap), MIB)
        return cls(
            size, settings.amount(options.MEMORY_FRACTION), max(slots, 1), off_heap_bytes(settings.given)
        )

    @classmethod
    def logged(cls, run: LoggedRun) -> Heap:
        return cls.of(run, run.settings, run.slots / (run.profile.executors or 1))

    def is_bypassed_by(self, stage: Stage) -> bool:
        """Returns whether the stage works off the heap. A query does wherever it can, and RDDs never do."""
        return bool(self.off_heap) and stage.query is not None

    def per_task(self, stage: Stage) -> float:
        """What a task may use to sort, join and aggregate before it spills."""
        if self.is_bypassed_by(stage):
            return self.off_heap / self.slots
        return self.unified / self.slots

    @property
    def unified(self) -> float:
        """What tasks and cached blocks share."""
        return max(self.size - RESERVED, MIB) * self.fraction

    def size_for(self, task_bytes: float) -> float:
        """The heap in which every slot gets that much."""
        return RESERVED + task_bytes * self.slots / (self.fraction or 1)


def task_needs(stage: Stage) -> float:
    """The memory with which a task would not have spilled."""
    # A native engine reports only what went to disk.
    spilled = (stage.memory_spilled_bytes or stage.disk_spilled_bytes) if spills(stage) else 0
    return stage.max_execution_bytes + spilled / (stage.successful_tasks or 1)


def most_needed_on_heap(run: LoggedRun) -> float:
    """Returns the most heap that any task needed in order not to spill."""
    heap = Heap.logged(run)
    return max((task_needs(stage) for stage in run.stages if not heap.is_bypassed_by(stage)), default=0)


def added_work(stage: Stage, old: Heap, new: Heap, data_ratio: float) -> float:
    """Returns task seconds, negative where less would spill or less time would go on collecting.

    Each task gets `data_ratio` times the data that it had.
    """
    gc_factor = min(
        max((old.size / old.slots / (new.size / new.slots)) ** GC_POWER, GC_BOUNDS[0]), GC_BOUNDS[1]
    )
    # Only what sorts or joins its whole input needs less memory for a smaller share of it.
    needs = task_needs(stage) * (data_ratio if stage.shuffle_read_bytes else 1)
    before, after = _spilled(task_needs(stage), old.per_task(stage)), _spilled(needs, new.per_task(stage))
    if spills(stage) and before:
        more = stage.disk_spilled_bytes * (min(after / before, 2) - 1)
    elif spills(stage):
        more = -stage.disk_spilled_bytes if needs < task_needs(stage) else 0
    else:
        more = max(after - before, 0) * (stage.shuffle_read_bytes or stage.shuffle_write_bytes)
    return stage.gc_seconds * (gc_factor - 1) + _spill_seconds_per_byte(stage) * more


def _spill_seconds_per_byte(stage: Stage) -> float:
    """Spills go to the disks that take the shuffle, and are written once and read once."""
    is_measured = stage.shuffle_write_bytes >= LEAST_MEASURED_BYTES
    on_disk = 2 * stage.shuffle_write_seconds / stage.shuffle_write_bytes if is_measured else 0
    return max(SPILL_SECONDS_PER_BYTE, on_disk)


def _spilled(needs: float, has: float) -> float:
    return max(0, 1 - has / needs) if needs else 0


def heap_risks(run: LoggedRun, settings: Settings, old: Heap, new: Heap) -> Iterator[str]:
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
