"""How low a heap may go: never below what the largest input was shown to need, and down only in steps."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.job.run import Run
from agent.search import Choice, Config, Range, Space, Value
from agent.search.options import TOLERANCE
from agent.search.options import Option as Dimension
from agent.spark import options
from agent.spark.model.memory import RESERVED, Heap, most_needed_on_heap
from agent.spark.rules import HEADROOM
from agent.spark.run import LoggedRun
from agent.units import FLOAT, SIZE

LARGEST_STEP, BLIND_STEP = 1 / 2, 2 / 3
"""The share of a heap that has worked which may be tried next, with a log that allows it and without."""
SAME_INPUT, AS_LARGE = 1.1, 1.02
"""How many times larger an input may be than a run's: with the headroom of a log's peak, and without."""
LEAST_HEADROOM = 1.05
MOST_LEVELS = 256
_MEMORY = re.compile(r"(mem|memory|memoryOverhead|memoryOverheadFactor|heap|heap.?size)(.?[kmg]i?b)?$", re.I)


def heap_needs(run: LoggedRun, *, may_spill: bool) -> dict[str, float]:
    """Returns the bytes that are enough for each heap on this run's input. None is below its peak."""
    heap = Heap.logged(run)
    peak = run.peak_heap_bytes or heap.size
    unspilled = HEADROOM * heap.size_for(most_needed_on_heap(run))
    # A peak includes garbage, so a full heap may still take a small step down towards it.
    small_step = max(unspilled, BLIND_STEP * heap.size, LEAST_HEADROOM * peak)
    enough = max(min(HEADROOM * peak, small_step), 0 if may_spill else unspilled)
    needs = {run.heap.name: heap.size if run.is_short_of_heap else min(enough, heap.size)}
    if run.manager != "local" and (driver_peak := run.profile.driver_peak_heap_bytes):
        size = run.settings.amount(options.DRIVER_HEAP)
        small_step = max(BLIND_STEP * size, LEAST_HEADROOM * driver_peak)
        needs[options.DRIVER_HEAP.name] = min(HEADROOM * driver_peak + RESERVED, small_step, size)
    return needs


@dataclass(frozen=True)
class Floors:
    """The least amount of some memory options. Infinity means that only leaving it unset has worked."""

    least: dict[str, float]
    own: Config

    @classmethod
    def in_production(cls, space: Space, own: Config, runs: Sequence[Run], largest_input: int) -> Floors:
        """A failure costs a real run here, so a heap also comes down in steps."""
        measured, least = [run for run in runs if run.outcomes], {}
        for name in (heap.name for heap in options.HEAPS if heap.name in space and heap.name in own):
            own_size = _amount(name, own[name])
            next_step = min(
                (_step_after(run, name, own, largest_input) for run in measured), default=own_size
            )
            logged = [run for run in measured if name in run.heap_needs]
            # Earlier code speaks for inputs that today's has not met, but cannot overrule it.
            of_latest_code = [run for run in logged if run.version == logged[-1].version]
            enough = max(_least_shown_enough(each, name, own) for each in (logged, of_latest_code))
            died_with = (_amount(name, (own | run.config)[name]) for run in runs if _died_of(run, name))
            least[name] = min(own_size, max(next_step, enough, LEAST_HEADROOM * max(died_with, default=0)))
        return cls(least, own)

    @classmethod
    def in_extra_runs(cls, space: Space, own: Config, runs: Sequence[Run], input_bytes: int | None) -> Floors:
        """On the largest input a run can show any size to be enough, and on a smaller one none."""
        largest = _on_largest_input(
            [run for run in runs if run.role == "standing" and run.outcomes], AS_LARGE
        )
        if all((run.input_bytes or 0) <= AS_LARGE * (input_bytes or 0) for run in largest):
            return cls({}, own)
        names = filter(_MEMORY.search, space.names)
        return cls({name: min(_shown_enough(run, name, own) for run in largest) for name in names}, own)

    def too_low(self, changes: Config) -> list[str]:
        """Returns the options that are below their floors with these changes."""
        config = self.own | changes
        return [name for name in self.least if not self._is_enough(name, config.get(name))]

    def raised(self, changes: Config, space: Space) -> Config:
        """Returns them with the smallest values in the space that are large enough."""
        raised = dict(changes)
        for name in self.too_low(changes):
            dimension = space[name]
            levels = dimension.levels(min(int(dimension.count), MOST_LEVELS))
            values = [self.own[name], *map(dimension.decode, levels)]
            enough = [value for value in values if self._is_enough(name, value)]
            raised[name] = min(enough, key=lambda value: _amount(name, value))
        return raised

    def narrowed(self, space: Space, current: Config) -> Space:
        """Returns the space above the floors. An option with no value left keeps its current one."""
        dimensions = []
        for dimension in space.options:
            name = dimension.name
            if above := self._above_floor(dimension) if name in self.least else dimension:
                dimensions.append(above)
            elif name in current:
                dimensions.append(Choice(name, (current[name],)))
        return Space(dimensions)

    def _is_enough(self, name: str, value: Value | None) -> bool:
        amount, least = _amount(name, value), self.least[name]
        return amount == least if amount == math.inf else amount >= least * (1 - TOLERANCE)

    def _above_floor(self, dimension: Dimension) -> Dimension | None:
        name = dimension.name
        if isinstance(dimension, Range):
            return _range_from(dimension, self.least[name]) if self.least[name] <= dimension.high else None
        kept = tuple(value for value in dimension.choices if self._is_enough(name, value))
        return Choice(name, kept) if kept else None


def _on_largest_input(runs: Sequence[Run], tolerance: float) -> list[Run]:
    """Small days cannot overrule these, since a job's need may grow faster than its input."""
    largest = max((run.input_bytes or 0 for run in runs), default=0)
    return [run for run in runs if (run.input_bytes or 0) * tolerance >= largest]


def _died_of(run: Run, name: str) -> bool:
    """Where no size may be raised, the record does not say which ran out, so any of ours may have."""
    return run.more_memory is not None and name in (run.more_memory or run.config)


def _least_shown_enough(runs: Sequence[Run], name: str, own: Config) -> float:
    return min((_shown_enough(run, name, own) for run in _on_largest_input(runs, SAME_INPUT)), default=0)


def _shown_enough(run: Run, name: str, own: Config) -> float:
    size = _amount(name, (own | run.config).get(name))
    need = run.heap_needs.get(name, size)
    # An earlier release stored a blind step as the need, even where that was below the peak.
    may_be_below_peak = run.is_logged_by_earlier_release and need >= BLIND_STEP * size
    return size if may_be_below_peak else need


def _step_after(run: Run, name: str, own: Config, largest_input: int) -> float:
    """Returns the smallest heap that one successful run lets us try."""
    size = _amount(name, (own | run.config).get(name))
    growth = largest_input / run.input_bytes / SAME_INPUT if run.input_bytes else 1
    return max(LARGEST_STEP * size, run.heap_needs.get(name, BLIND_STEP * size) * max(growth, 1))


def _amount(name: str, value: Value | None) -> float:
    """Returns infinity for a value that is unset or unreadable, and so cannot be ranked."""
    if value is None:
        return math.inf
    is_plain_number = isinstance(value, int | float) and not options.find(name).bare_unit
    amount = FLOAT.amount(value) if is_plain_number else SIZE.amount(options.find(name).with_unit(str(value)))
    return math.inf if amount is None else amount


def _range_from(dimension: Range, least: float) -> Dimension | None:
    low, step = max(dimension.low, least), dimension.step
    if step:
        low = dimension.low + step * math.ceil((low - dimension.low) / step - TOLERANCE)
    if low > dimension.high:
        return None
    if low == dimension.high or low + (step or 0) > dimension.high:
        return Choice(dimension.name, (dimension.unit.value(low),))
    return replace(dimension, low=low, default=None)
