"""The slots that a run would have under other settings, and when it would have them."""

from __future__ import annotations

import heapq
import math
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from agent.spark import options
from agent.spark.option import Settings
from agent.spark.run import LoggedRun, slots_per_executor
from perfcollect import Stage

USUAL_EXECUTORS = 2
"""What YARN and Kubernetes give where spark.executor.instances is unset."""
LEAST_ARRIVAL_SECONDS = 3
"""For an executor on a node that is already there."""
NO_STAGE = -1


@dataclass(frozen=True)
class Size:
    """The most that a run holds at one time."""

    executors: int
    slots: int
    cores: float

    @classmethod
    def logged(cls, run: LoggedRun) -> Size:
        return cls(run.profile.executors or 1, run.slots, run.profile.cores or run.slots)

    @classmethod
    def under(cls, run: LoggedRun, new: Settings) -> Size:
        logged = cls.logged(run)
        if run.manager == "local":
            threads = re.match(r"local(?:\[(\d+)|$)", new.text(options.MASTER) or "")
            executors, cores = 1, int(threads[1] or 1) if threads else logged.cores
        else:
            executors, cores = _executors_and_cores(run, new)
        executors = max(executors, 1)
        slots = executors * slots_per_executor(new, cores / executors)
        return cls(executors, max(round(slots), 1), max(cores, 1))


def _executors_and_cores(run: LoggedRun, new: Settings) -> tuple[int, float]:
    old, logged = run.settings, Size.logged(run)
    each = logged.cores / logged.executors
    if new.differs(options.EXECUTOR_CORES, old):
        each = new.amount(options.EXECUTOR_CORES) or each
    cores = _total_cores(run, new, each)
    if run.manager == "standalone" and new.amount(options.EXECUTOR_CORES):
        whole = max(math.floor(cores / each + 1e-9), 1)
        return whole, whole * each
    if run.manager == "standalone" and new.differs(options.TOTAL_CORES, old) and cores < logged.cores:
        # With no size for an executor, the master spreads the cores over all its workers.
        return min(logged.executors, math.ceil(cores)), cores
    return math.ceil(cores / each), cores


def _total_cores(run: LoggedRun, new: Settings, each: float) -> float:
    old, logged = run.settings, Size.logged(run)
    is_switched = new.differs(options.DYNAMIC, old)
    if run.manager == "standalone" and new.differs(options.TOTAL_CORES, old):
        return new.amount(options.TOTAL_CORES) or logged.cores
    if new.is_on(options.DYNAMIC):
        most = new.amount(options.MOST_EXECUTORS) or logged.executors
        # A job that never reached its ceiling has no use for a higher one.
        was_held_back = is_switched or logged.executors >= old.amount(options.MOST_EXECUTORS, math.inf)
        is_changed = is_switched or new.differs(options.MOST_EXECUTORS, old)
        return each * (most if is_changed and was_held_back else min(most, logged.executors))
    if (is_switched and run.manager != "standalone") or new.differs(options.EXECUTORS, old):
        asked = each * (new.amount(options.EXECUTORS) or USUAL_EXECUTORS)
        return min(asked, max(logged.cores, each)) if run.is_short_of_executors else asked
    return logged.cores if run.manager == "standalone" else each * logged.executors


@dataclass(frozen=True, eq=False)
class Arrivals:
    """How many executors the logged run held, and since when."""

    run: LoggedRun

    @cached_property
    def _steps(self) -> tuple[list[float], list[int], list[list[float]]]:
        history = [e for e in self.run.profile.executor_history if 0 <= e.added <= self.run.seconds]
        # One that failed to start may be removed as it is added.
        history = [e for e in history if e.removed is None or e.removed > e.added]
        events = [(e.added, 1) for e in history] + [(e.removed, -1) for e in history if e.removed is not None]
        times, counts, rises = [-math.inf], [0], list[list[float]]()
        for time, step in sorted(events or [(0.0, 1)]):
            times.append(time)
            counts.append(counts[-1] + step)
            if step > 0:
                if counts[-1] > len(rises):
                    rises.append([])
                rises[counts[-1] - 1].append(time)
        return times, counts, rises

    def share_during(self, stage: Stage) -> float:
        """The most that it held while the stage ran, as a share of its peak."""
        times, counts, rises = self._steps
        first, last = (bisect_right(times, time) for time in (stage.submitted, stage.completed or 0))
        return max(*counts[first - 1 : last], 1) / len(rises)

    def since(self, share: float, stage: Stage) -> float:
        """When it rose above that share of its peak, last before the stage's end."""
        rises = self._steps[2]
        times = rises[min(int(share * len(rises) + 1e-9), len(rises) - 1)]
        return times[max(bisect_right(times, stage.completed or 0) - 1, 0)]


class Slots:
    """The slots during one replay. An executor comes as long before or after a stage as it did in the log."""

    def __init__(self, arrivals: Arrivals, settings: Settings, size: Size) -> None:
        self.free: list[tuple[float, int]] = []
        """A heap of when each slot is next free, and the index of the last stage that it served."""
        self.added_share = max(1 - arrivals.run.slots / size.slots, 0)
        self._arrivals, self._size = arrivals, size
        self._is_dynamic = settings.is_on(options.DYNAMIC) and arrivals.run.manager != "local"
        self._was_dynamic = arrivals.run.settings.is_on(options.DYNAMIC)
        self._timeout = settings.amount(options.IDLE_TIMEOUT) / 1e6 if self._is_dynamic else math.inf
        self._seconds, self._may_have_unused = 0.0, False

    def provide(self, stage: Stage, ready: float, tasks: int) -> None:
        """Takes and gives back slots for a stage that is submitted at `ready`."""
        size, is_now_fixed = self._size, self._was_dynamic and not self._is_dynamic
        # A lower ceiling on dynamic allocation cuts only the peaks. Other changes scale all of the run.
        peak = max(size.slots, self._arrivals.run.slots) if self._is_dynamic else size.slots
        held_share = 1 if is_now_fixed else self._arrivals.share_during(stage)
        wanted = max(min(round(held_share * peak), size.slots), 1)
        self._give_back(wanted, ready, idle_since=ready)
        for slot in range(len(self.free), wanted):
            arrived = self._arrivals.since(0 if is_now_fixed else slot / peak, stage)
            self._take(max(ready + arrived - stage.submitted, 0))

    def take_unused(self, now: float, tasks: int, at_least_left: int) -> list[tuple[float, int]]:
        """Removes and returns the slots that have run no task yet, and that these tasks can do without."""
        if not self._may_have_unused or tasks >= len(self.free):
            return []
        unused = sorted(slot for slot in self.free if slot[1] == NO_STAGE)
        warm = [slot for slot in self.free if slot[1] != NO_STAGE]
        self._may_have_unused = bool(unused)
        left = max(at_least_left, tasks - sum(free <= now for free, _ in warm), not warm)
        self.free = sorted(warm + unused[:left])
        return unused[left:]

    def put_back(self, slots: list[tuple[float, int]]) -> None:
        for slot in slots:
            heapq.heappush(self.free, slot)

    def seconds_held(self, end: float) -> float:
        """Summed over the slots."""
        # One that comes after the end was never held.
        return self._seconds + sum(max(min(end, free + self._timeout), free) for free, _ in self.free)

    def _take(self, since: float) -> None:
        self._seconds -= since
        self._may_have_unused = True
        heapq.heappush(self.free, (since, NO_STAGE))

    def _give_back(self, keep: float, now: float, idle_since: float) -> None:
        while len(self.free) > keep and self.free[0][0] <= idle_since:
            self._seconds += min(now, heapq.heappop(self.free)[0] + self._timeout)


class DynamicSlots(Slots):
    """Slots that follow the waiting tasks by the rules of dynamic allocation, and not the log."""

    def __init__(self, arrivals: Arrivals, settings: Settings, size: Size, node_start_seconds: float) -> None:
        super().__init__(arrivals, settings, size)
        run, self._per_executor = arrivals.run, size.slots / size.executors
        self._fewest = settings.amount(options.FEWEST_EXECUTORS) * self._per_executor
        first_arrival = arrivals.since(0, run.stages[0])
        executor_start = run.profile.container_start_seconds or first_arrival
        self._arrival_seconds = node_start_seconds + max(executor_start, LEAST_ARRIVAL_SECONDS)
        if run.profile.signs.caches:
            self._timeout = math.inf  # Spark keeps an executor that holds cached blocks.
        at_start = max(map(settings.amount, options.STARTING_EXECUTORS)) * self._per_executor
        for _ in range(min(round(at_start), size.slots)):
            self._take(first_arrival)

    def provide(self, stage: Stage, ready: float, tasks: int) -> None:
        self._give_back(self._kept_at(ready), ready, idle_since=ready - self._timeout)
        needed = max(math.ceil(tasks / self._per_executor) * self._per_executor, self._fewest, 1)
        for _ in range(len(self.free), min(round(needed), self._size.slots)):
            self._take(ready + self._arrival_seconds)

    def seconds_held(self, end: float) -> float:
        kept = heapq.nlargest(round(self._kept_at(end)), self.free)
        return super().seconds_held(end) + sum(max(end - free - self._timeout, 0) for free, _ in kept)

    def _kept_at(self, now: float) -> float:
        """Spark spreads tasks over executors, so each slot that has not timed out may keep a whole one."""
        recently_busy = sum(free > now - self._timeout for free, _ in self.free)
        return max(recently_busy * self._per_executor, self._fewest)
