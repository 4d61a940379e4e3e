"""What lives in a container beside the heap, and whether it would still fit.

Unless it is set, the overhead is a share of the heap. Python and native buffers do not shrink with it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from agent.spark import options
from agent.spark.option import Settings, SparkOption
from agent.spark.run import LoggedRun
from agent.wording import memory
from perfcollect import Profile
from sparkbasics.containers import Role, container_bytes, is_in_container

HEADROOM = 1.2


class Jvm(NamedTuple):
    """The options that size the driver, or an executor."""

    role: Role
    heap: SparkOption
    overhead: SparkOption
    name: str

    def container_bytes(self, settings: Settings) -> float:
        return container_bytes(settings.given, self.role)

    def overhead_bytes(self, settings: Settings) -> float:
        """Returns the overhead in force, set or not. Off-heap and PySpark memory come on top of it."""
        return self.container_bytes(settings) - self.container_bytes(
            settings.changed({self.overhead.name: "0m"})
        )


DRIVER = Jvm("driver", options.DRIVER_HEAP, options.DRIVER_OVERHEAD, "the driver")
EXECUTOR = Jvm("executor", options.EXECUTOR_HEAP, options.EXECUTOR_OVERHEAD, "an executor")
JVMS = (EXECUTOR, DRIVER)


class _Peaks(NamedTuple):
    heap: int | None
    resident: int | None
    native: int | None


def overhead_to_keep(run: LoggedRun, jvm: Jvm) -> float:
    """Returns the overhead that must stay when the heap shrinks. It is 0 outside of a container."""
    if not is_in_container(run.settings.given, jvm.role):
        return 0
    unmeasured = jvm.overhead_bytes(run.settings) if _works_beside_the_heap(run, jvm) else 0
    return max(HEADROOM * overhead_used(run, jvm), unmeasured)


def _works_beside_the_heap(run: LoggedRun, jvm: Jvm) -> bool:
    """Python does, and a native engine uses more than the off-heap memory that it reserves."""
    return run.runs_python(jvm.role) or (jvm is EXECUTOR and run.profile.engine is not None)


def overhead_used(run: LoggedRun, jvm: Jvm) -> float:
    """Returns the most that any run shows outside the heap, some of it perhaps where the heap is unused."""
    today = run.settings
    set_aside = jvm.container_bytes(today) - today.amount(jvm.heap) - jvm.overhead_bytes(today)
    used = [0.0]
    for peaks in (each for profile in (run.profile, *run.others) for each in _peaks(profile, jvm)):
        heap = peaks.heap or today.amount(jvm.heap)
        used += [peaks.native or 0, (peaks.resident or 0) - heap - set_aside]
    return max(used)


def overhead_risks(run: LoggedRun, new: Settings) -> Iterator[str]:
    today = run.settings
    for jvm in JVMS:
        before, after = jvm.overhead_bytes(today), jvm.overhead_bytes(new)
        has_less_memory = after < before or jvm.container_bytes(new) < jvm.container_bytes(today)
        if not (has_less_memory and is_in_container(today.given, jvm.role)):
            continue
        is_measured = any(peaks.resident for peaks in _peaks(run.profile, jvm))
        by_heap_alone = jvm.overhead_bytes(today.changed({jvm.heap.name: new.text(jvm.heap) or ""}))
        is_at_stake = after < by_heap_alone or _works_beside_the_heap(run, jvm)
        if (used := overhead_used(run, jvm)) > after:
            yield (
                f"The log shows {memory(used)} in use outside the heap of {jvm.name}, whose overhead "
                f"would be {memory(after)}. It may be killed."
            )
        elif after < before and is_at_stake and not is_measured:
            yield (
                f"The log does not show that {jvm.name} fits in an overhead of {memory(after)}, down from "
                f"{memory(before)}. It may be killed."
            )


def _peaks(profile: Profile, jvm: Jvm) -> list[_Peaks]:
    if jvm is DRIVER:
        heap, resident = profile.driver_peak_heap_bytes, profile.driver_peak_rss_bytes
        return [_Peaks(heap, resident, profile.driver_peak_native_bytes)]
    return [
        _Peaks(e.peak_heap_bytes, e.peak_rss_bytes, e.peak_native_bytes) for e in profile.executor_history
    ]
