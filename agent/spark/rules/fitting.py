"""Makes a suggestion one that the cluster will grant, and says where that is not known."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from agent.spark import options
from agent.spark.model.memory import UNCOMPRESSED_FROM
from agent.spark.model.overhead import JVMS, Jvm, overhead_to_keep
from agent.spark.option import SparkOption
from agent.spark.rules.suggestion import Suggestion, size_text
from agent.spark.run import LoggedRun
from agent.units import SIZE, Value
from agent.wording import memory
from sparkbasics.sizes import GIB, MIB

LEAST_MOVE = 0.1
"""A size that could move by a smaller share of itself is left alone."""
LARGEST_COMPRESSED_HEAP = "31g"
LARGER_REFERENCES = (
    "From 32g on the JVM's references double in size, so a heap under 48g may hold less than 31g does."
)
_MEMORY = (*options.HEAPS, *options.OVERHEADS, options.OFF_HEAP)


def fitted(run: LoggedRun, suggestion: Suggestion) -> Suggestion:
    """Returns it with the nearest sizes that would be granted. It may be left with no change."""
    changes, notes = dict(suggestion.changes), list[str]()
    wishes = {option: changes.pop(option.name) for option in _MEMORY if option.name in changes}
    for option, wish in wishes.items():
        if passes_compressed_references(run, option, wish):
            wish = LARGEST_COMPRESSED_HEAP if (option.amount(wish) or 0) < 1.5 * UNCOMPRESSED_FROM else wish
            notes.append(LARGER_REFERENCES)
        value = _nearest_granted(run, changes, option, wish)
        if value != wish:
            refusal = run.limits.refusal(run.settings.changed(changes | {option.name: wish}))
            outcome = f"it stops at {value}" if value else "it stays as it is"
            notes.append(f"{option.name}={wish} would not be granted, so {outcome}. {refusal}")
        if value and option.amount(value) != run.settings.amount(option):
            changes[option.name] = value
    for jvm in JVMS:
        if kept := kept_overhead(run, jvm, changes):
            changes[jvm.overhead.name] = kept
            inside = "Python" if run.runs_python(jvm.role) else "what lies outside the heap"
            notes.append(f"The overhead of {jvm.name} is set, since {inside} does not shrink with the heap.")
    notes += beyond_the_known(run, changes)
    return replace(suggestion, changes=changes, reason=" ".join((suggestion.reason, *notes)))


def passes_compressed_references(run: LoggedRun, option: SparkOption, value: str) -> bool:
    return option in options.HEAPS and run.settings.amount(option) < UNCOMPRESSED_FROM <= (
        option.amount(value) or 0
    )


def kept_overhead(run: LoggedRun, jvm: Jvm, changes: Mapping[str, Value]) -> str | None:
    """Returns the overhead to set, where a smaller heap would leave too little beside it."""
    new = run.settings.changed(changes)
    if new.amount(jvm.heap) >= run.settings.amount(jvm.heap):
        return None
    needed = overhead_to_keep(run, jvm)
    return size_text(needed) if needed > jvm.overhead_bytes(new) else None


def beyond_the_known(run: LoggedRun, changes: Mapping[str, str]) -> Iterator[str]:
    """Yields a sentence for each JVM that would outgrow any that was granted, where no limit is known."""
    new = run.settings.changed(changes)
    in_cluster = {container.role for container in run.limits.containers(new)}
    for jvm in JVMS:
        size, known = jvm.container_bytes(new), run.largest_granted(jvm.role)
        is_bounded = jvm.role in in_cluster and run.limits.bounds_memory
        exists = jvm.role == "driver" or run.manager != "local"
        if exists and size > known and not is_bounded:
            holder = "the cluster's nodes and limits allow" if jvm.role in in_cluster else "its machine has"
            yield (
                f"That makes {jvm.name} {memory(size)} in all, and the most that this job is known to have "
                f"been granted is {memory(known)}. Check that {holder} that much."
            )


def _nearest_granted(
    run: LoggedRun, changes: Mapping[str, str], option: SparkOption, wish: str
) -> str | None:
    """Steps from the wish back towards today's size, which was granted."""

    def is_granted(value: str) -> bool:
        return run.limits.refusal(run.settings.changed({**changes, option.name: value})) is None

    if is_granted(wish):
        return wish
    in_force = {jvm.overhead: jvm.overhead_bytes(run.settings) for jvm in JVMS}
    today, wanted = in_force.get(option, run.settings.amount(option)), option.amount(wish) or 0
    step = GIB if min(today, wanted) >= 4 * GIB else 128 * MIB
    low, high = sorted((today, wanted))
    between = range(math.ceil(low / step) * step, int(high) + 1, step)
    worthwhile = (size for size in between if abs(size - today) >= LEAST_MOVE * today)
    values = (
        str(SIZE.value(float(size))) for size in sorted(worthwhile, key=lambda size: abs(size - wanted))
    )
    return next(filter(is_granted, values), None)
