"""What a Spark expert would try after reading the baseline's event log."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from agent.live.spark_options import BROADCAST, CACHED_PLAN, HEAPS, KRYO, MIB, PARALLEL_GC, PARTITIONS
from agent.search import Space
from agent.search.measurement import Config, Value
from agent.search.options import Choice
from agent.study.records import Trial

# A task shorter than this spends more on being scheduled and set up than on its rows.
TINY_TASK_SECONDS = 0.25
# On a slow or busy machine even that takes longer, but the few bytes give such tasks away.
TINY_TASK_BYTES, SLOW_TINY_TASK_SECONDS = MIB, 1.5
SHUFFLE_BYTES_PER_TASK = 64 * MIB
HEAVY_GC_SHARE = 0.1
FULL_HEAP_SHARE = 0.8
IDLE_SHARE = 0.4
MOST_OPENINGS = 5

Advice = dict[str, Value]
"""Options and wished-for values, which need not be in the space. A size is in bytes."""


@dataclass(frozen=True)
class Reading:
    """The baseline's run. What was not measured reads as 0, which sets off no advice."""

    space: Space
    run: Trial
    heap: str
    """The option that sizes the JVMs in which tasks run."""

    def __getitem__(self, name: str) -> float:
        return self.run.totals.get(name, self.run.metrics.get(name, 0.0))

    def today(self, name: str) -> float:
        """A numeric option's amount in the baseline."""
        if name not in self.space or isinstance(option := self.space[name], Choice):
            return 0.0
        return option.unit.amount(self.run.config.get(name)) or 0.0


def openings(
    space: Space, baseline: Trial, objective: str, master: str, failed: Sequence[Config] = ()
) -> list[Config]:
    """All the advice together, as a person would tune by hand, and then with each piece left out.

    One good run far from all others passes for luck. Its neighbours bear it out, and show what each piece
    is worth. If it is among the `failed`, most of them would fail too, so each piece is tried alone instead.
    """
    reading = Reading(
        space, baseline, "spark.driver.memory" if master.startswith("local") else "spark.executor.memory"
    )
    rules = (_over_provisioned, *_RULES) if objective == "cost" else _RULES
    pieces = [fitted for rule in rules for advice in rule(reading) if (fitted := _fit(space, advice))]
    pieces = [piece for piece in pieces if baseline.config | piece != baseline.config]

    def following(chosen: Sequence[Config]) -> Config:
        # Where two pieces disagree, the earlier and weightier one has its way.
        return baseline.config | {name: value for piece in reversed(chosen) for name, value in piece.items()}

    if following(pieces) in failed:
        choices = [[piece] for piece in pieces]
    else:
        choices = [[piece for piece in pieces if piece is not left_out] for left_out in reversed(pieces)]
    configs: list[Config] = []
    for config in map(following, (pieces, *choices)):
        if config != baseline.config and config not in configs:
            configs.append(config)
    return configs[:MOST_OPENINGS]


def _tiny_tasks(seen: Reading) -> Iterator[Advice]:
    cores, tasks = max(seen["cores"], 1), seen["largest_stage_tasks"]
    tiny = SLOW_TINY_TASK_SECONDS if seen["shuffle_bytes"] < tasks * TINY_TASK_BYTES else TINY_TASK_SECONDS
    if tasks >= 8 * cores and seen["median_task_seconds"] < tiny:
        waves = max(1, math.ceil(seen["shuffle_bytes"] / SHUFFLE_BYTES_PER_TASK / cores))
        if waves * cores < tasks:
            yield {PARTITIONS: waves * cores, "spark.default.parallelism": waves * cores}
        if seen["uses_sql"]:
            # A cached plan keeps its partitions unless adaptive execution is allowed to merge them.
            yield {"spark.sql.adaptive.enabled": True} | ({CACHED_PLAN: True} if seen["caches"] else {})


def _spill(seen: Reading) -> Iterator[Advice]:
    if seen["spill_bytes"]:
        yield {seen.heap: 3 * seen.today(seen.heap), "spark.memory.fraction": 0.75}
        yield {name: 3 * seen.today(name) for name in (PARTITIONS, "spark.default.parallelism")}


def _crowded_cache(seen: Reading) -> Iterator[Advice]:
    # Blocks that do not fit go to disk or are computed again, and neither counts as spill.
    is_full = seen["peak_heap_bytes"] > FULL_HEAP_SHARE * seen.today(seen.heap)
    if seen["caches"] and is_full and not seen["spill_bytes"]:
        yield {seen.heap: 3 * seen.today(seen.heap)}


def _sort_merge_joins(seen: Reading) -> Iterator[Advice]:
    # A threshold of -1 is the user's decision never to broadcast.
    if seen["sort_merge_joins"] and seen.today(BROADCAST) > 0:
        # A broadcast table takes several times its size on disk, so the heap grows with it.
        yield {BROADCAST: max(64 * MIB, 4 * seen.today(BROADCAST)), seen.heap: 2 * seen.today(seen.heap)}


def _garbage_collection(seen: Reading) -> Iterator[Advice]:
    if seen["tasks"]:
        # Batch jobs want throughput, and G1 trades that away for short pauses.
        advice: Advice = {name: PARALLEL_GC for name in seen.space.names if name.endswith("JavaOptions")}
        if seen["gc_share"] > HEAVY_GC_SHARE:
            advice[seen.heap] = 3 * seen.today(seen.heap)
        yield advice


def _idle_cores(seen: Reading) -> Iterator[Advice]:
    if seen["idle_share"] > IDLE_SHARE and seen["largest_stage_tasks"] < 2 * seen["cores"]:
        split = "spark.sql.files.maxPartitionBytes"
        tasks = max(3 * seen["cores"], seen.today(PARTITIONS))
        yield {
            split: seen.today(split) / 4,
            PARTITIONS: tasks,
            "spark.default.parallelism": 3 * seen["cores"],
        }


def _java_serialisation(seen: Reading) -> Iterator[Advice]:
    if seen["shuffle_bytes"] and not seen["uses_sql"]:
        yield {"spark.serializer": KRYO}


def _over_provisioned(seen: Reading) -> Iterator[Advice]:
    if seen["peak_heap_bytes"] and not seen["spill_bytes"]:
        # A roomy heap's peak is mostly garbage, so it says only how much is surely enough.
        quarters = {heap: seen.today(heap) / 4 for heap in HEAPS}
        yield {**quarters, seen.heap: min(2 * seen["peak_heap_bytes"], quarters[seen.heap])}
    if seen["idle_share"] > IDLE_SHARE:
        counts = ("spark.executor.instances", "spark.dynamicAllocation.maxExecutors")
        yield {"spark.cores.max": seen["cores"] / 2, **{name: seen.today(name) / 2 for name in counts}}


_RULES: tuple[Callable[[Reading], Iterator[Advice]], ...] = (
    _tiny_tasks,
    _spill,
    _crowded_cache,
    _sort_merge_joins,
    _idle_cores,
    _garbage_collection,
    _java_serialisation,
)


def _fit(space: Space, advice: Mapping[str, Value]) -> Config:
    """The nearest values in the space, for those options that it has."""
    config: Config = {}
    for name, wish in advice.items():
        if name not in space or not wish:
            continue
        option = space[name]
        if not isinstance(option, Choice):
            config[name] = option.decode(option.encode(option.unit.value(float(wish))))
        elif option.contains(wish):
            config[name] = option.parse(wish)
    return config
