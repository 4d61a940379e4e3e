"""How many tasks a stage would have under other settings, by Spark's own arithmetic."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from agent.spark import options
from agent.spark.option import Settings, SparkOption
from agent.spark.run import LoggedRun
from agent.spark.vendors import merges_only_by_default
from perfcollect import Operator, Stage
from sparkbasics.sizes import MIB

Source = Literal["partitions", "parallelism", "leaf", "files", "cache", "fixed"]

ROW_GROUP_BYTES = 128 * MIB
COLUMNAR = ("parquet", "orc")


@dataclass(frozen=True)
class TaskLayout:
    """What decides a stage's number of tasks."""

    run: LoggedRun
    stage: Stage
    source: Source

    @classmethod
    def of(cls, run: LoggedRun, stage: Stage) -> TaskLayout:
        return cls(run, stage, _source(run, stage))

    @property
    def is_merged(self) -> bool:
        """Whether adaptive execution merged its partitions."""
        reads = self.run.operators(self.stage, "AQEShuffleRead")
        return any("coalesced" in read.mode for read in reads)

    def tasks(self, new: Settings, slots: int, counts: dict[int, int], growth: float = 1) -> int:
        """`counts` has the answer for earlier stages. Spark's arithmetic is trusted for the change alone."""
        stage, old = self.stage, self.run.settings_at(self.stage)
        if self.source == "cache":
            filler = self.run.by_id[stage.cached_by[0]]
            return max(1, stage.tasks * counts.get(filler.id, filler.tasks) // filler.tasks)
        if self.source == "parallelism":
            before = old.amount(options.PARALLELISM) or stage.tasks
            return max(1, round(stage.tasks * (new.amount(options.PARALLELISM) or before) / before))
        if self.source == "leaf":
            return round(_leaf_parallelism(new, slots))
        if self.source == "fixed":
            has_a_task_a_block = stage.input_bytes and not (stage.parents or stage.reads_cache)
            return max(1, round(stage.tasks * growth)) if has_a_task_a_block else stage.tasks
        count = self._after_shuffle if self.source == "partitions" else self._splits
        before, after = count(old, self.run.slots, 1), count(new, slots, growth)
        if after == before:
            return stage.tasks
        is_exact = self.source == "partitions" and after == shuffle_partitions(new)
        return after if is_exact or before < 8 else max(1, round(after * stage.tasks / before))

    def _after_shuffle(self, settings: Settings, slots: int, growth: float) -> int:
        partitions, size = shuffle_partitions(settings), growth * self.stage.shuffle_read_bytes
        if not self._can_merge(settings):
            return partitions
        target = settings.amount(options.ADVISORY_SIZE)
        usual_fewest = _parallelism(settings, slots) if settings.is_on(options.PARALLELISM_FIRST) else 1
        target = min(target, size / (_known(settings, options.FEWEST_MERGED) or usual_fewest))
        least = settings.amount(options.LEAST_MERGED)
        # A partition is never split, and a last one that is too small joins its neighbour.
        fitting = max(1, math.floor(max(target, least) * partitions / (size or 1) + 1e-9))
        whole, rest = divmod(partitions, fitting)
        return max(1, whole + (rest > 0.2 * fitting and rest * size / partitions >= least))

    def _can_merge(self, settings: Settings) -> bool:
        if not (settings.is_on(options.ADAPTIVE) and settings.is_on(options.COALESCE)):
            return False
        old = self.run.settings_at(self.stage)
        if settings.differs(options.PARTITIONS, old) and merges_only_by_default(self.run.profile):
            return False
        was_allowed = old.is_on(options.ADAPTIVE) and old.is_on(options.COALESCE)
        if self.stage.fills_cache:
            # Spark 3.5 never merges the last stage of a cached plan.
            if not settings.is_on(options.CACHED_PLAN) or (settings.version or ())[:2] == (3, 5):
                return self.is_merged and not settings.differs(options.CACHED_PLAN, old)
            was_allowed &= old.is_on(options.CACHED_PLAN)
        is_small = self.stage.shuffle_read_bytes / self.stage.tasks < old.amount(options.LEAST_MERGED) / 2
        # What adaptive execution left alone though it was small, it will leave alone again.
        return self.is_merged or not (was_allowed and is_small and self.stage.tasks > 1)

    def _splits(self, settings: Settings, slots: int, growth: float) -> int:
        """Spark does not split a gzip file, whatever the split size."""
        return sum(
            min(file_tasks(scan, settings, slots, growth), _files(scan, growth))
            if scan.mode not in COLUMNAR and self.is_unsplittable
            else file_tasks(scan, settings, slots, growth)
            for scan in self.run.scans(self.stage)
        )

    def working_tasks(self, tasks: int, growth: float) -> int:
        """Of so many tasks. A row group goes whole to one split of its file, and the others find no rows."""
        scans = self.run.scans(self.stage) if self.source == "files" else []
        if not scans or any(scan.mode not in COLUMNAR for scan in scans):
            return tasks
        groups = sum(max(_files(scan), scan.sizes["size of files read"] // ROW_GROUP_BYTES) for scan in scans)
        return min(tasks, max(round(growth * max(groups, self.busy_tasks)), 1))

    @property
    def busy_tasks(self) -> int:
        return sum(group.tasks for group in self.stage.task_groups if group.records)

    @property
    def is_unsplittable(self) -> bool:
        """Whether its files gave fewer working tasks than their sizes called for."""
        settings, scans = self.run.settings_at(self.stage), self.run.scans(self.stage)
        expected = sum(file_tasks(scan, settings, self.run.slots) for scan in scans)
        return 0 < self.busy_tasks <= sum(map(_files, scans)) < expected


def _files(scan: Operator, growth: float = 1) -> int:
    """More input is taken to come as more files."""
    return max(round(growth * scan.sizes.get("number of files read", 1)), 1)


def shuffle_partitions(settings: Settings) -> int:
    return max(1, int(settings.amount(partitions_option(settings))))


def partitions_option(settings: Settings) -> SparkOption:
    """The one that gives a shuffle its partitions."""
    merges = settings.is_on(options.ADAPTIVE) and settings.is_on(options.COALESCE)
    is_replaced = merges and settings.amount(options.INITIAL_PARTITIONS)
    return options.INITIAL_PARTITIONS if is_replaced else options.PARTITIONS


def follows_partitions(exchange: Operator, settings: Settings) -> bool:
    """Whether spark.sql.shuffle.partitions, and not the job's code, gave the exchange its count."""
    is_counted_by_plan = exchange.origin == "REPARTITION_BY_NUM" or exchange.mode == "single"
    return exchange.partitions == shuffle_partitions(settings) and not is_counted_by_plan


def file_tasks(scan: Operator, settings: Settings, slots: int, growth: float = 1) -> int:
    """As FilePartition packs files, were they all of one size."""
    size, files = growth * scan.sizes["size of files read"], _files(scan, growth)
    opening, each = max(settings.amount(options.OPEN_COST), 0), size / files
    fewest = _known(settings, options.FEWEST_SPLITS) or _leaf_parallelism(settings, slots)
    per_core = (size + files * opening) / fewest
    split = max(1, min(settings.amount(options.SPLIT_SIZE), max(opening, per_core)))
    whole, rest = divmod(each, split)
    together = math.floor((split - rest) / (rest + opening)) + 1 if rest else math.inf
    tasks = files * whole + math.ceil(files / together)
    return int(min(tasks, _known(settings, options.MOST_SPLITS) or tasks))


def _parallelism(settings: Settings, slots: int) -> float:
    """Unset, it is the number of cores, however many of them a task takes."""
    return settings.amount(options.PARALLELISM) or max(slots * settings.amount(options.TASK_CORES), 1)


def _leaf_parallelism(settings: Settings, slots: int) -> float:
    return _known(settings, options.LEAF_PARALLELISM) or _parallelism(settings, slots)


def _known(settings: Settings, option: SparkOption) -> float:
    """Returns 0 for an option that is unset, or that this Spark does not read."""
    return settings.amount(option) if settings.has(option) else 0


def _source(run: LoggedRun, stage: Stage) -> Source:
    settings, exchanges = run.settings_at(stage), run.exchanges_read(stage)
    if stage.attempt or not stage.tasks or run.operators(stage, "Coalesce"):
        return "fixed"
    filler = run.by_id.get(stage.cached_by[0]) if stage.cached_by else None
    if filler and filler.tasks and stage.tasks % filler.tasks == 0:
        return "cache"
    if exchanges:
        is_local_read = any("local" in read.mode for read in run.operators(stage, "AQEShuffleRead"))
        follows = all(follows_partitions(exchange, settings) for exchange in exchanges)
        return "partitions" if follows and not is_local_read else "fixed"
    if run.scans(stage):
        return "files"
    makes_rows = run.operators(stage, "Range") or run.operators(stage, "LocalTableScan")
    if makes_rows and stage.tasks == _known(settings, options.LEAF_PARALLELISM):
        return "leaf"
    parents = [run.by_id[parent] for parent in stage.parents if parent in run.by_id]
    is_sql = stage.query is not None or any(parent.query is not None for parent in parents)
    if parents and is_sql and stage.tasks == shuffle_partitions(settings):
        return "partitions"
    parallelism = settings.amount(options.PARALLELISM)
    reads_files = stage.input_bytes and not parents
    if parallelism and not reads_files and stage.tasks in (parallelism, 2 * parallelism):
        return "parallelism"
    inherits = not parallelism and not is_sql and stage.tasks in [parent.tasks for parent in parents]
    return "parallelism" if inherits else "fixed"
