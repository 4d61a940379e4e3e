"""The parts of a profile. Every time is in seconds, and every moment counts from the application's start."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sparkbasics.engines import Engine, engine_of

SaveMode = Literal["append", "overwrite", "overwrite partitions", "create", "modify", "delete"]


def last_name(path: str) -> str:
    parts = [part for part in path.split("/") if part and not re.search(r"[=*]|\.\.\.|^part-\d", part)]
    return parts[-1] if parts else ""


class TaskGroup(NamedTuple):
    """One task, or several of about the same length. All but `tasks` are means over the group."""

    tasks: int
    seconds: float
    """From launch to finish."""
    bytes: float
    records: float
    """Both as read, from input and shuffle together."""
    position: float
    """Its place in the order of launch, from 0."""


class Wave(NamedTuple):
    """Sums over some of a stage's successful tasks."""

    tasks: int = 0
    seconds: float = 0.0
    bytes: int = 0


class SlowHost(NamedTuple):
    """A host on which most of a stage's tasks took far longer than like tasks on the others."""

    host: str
    tasks: int
    ratio: float


@dataclass(frozen=True, slots=True)
class Stage:
    """One attempt at a stage. Its sums are over all task attempts, failed and killed ones included."""

    id: int
    name: str
    submitted: float
    attempt: int = 0
    job: int | None = None
    query: int | None = None
    parents: tuple[int, ...] = ()
    """The stages that wrote the shuffles it reads, in whichever job they ran."""
    first_launch: float | None = None
    completed: float | None = None
    failure: str | None = None
    tasks: int = 0
    """How many Spark planned."""
    task_groups: tuple[TaskGroup, ...] = ()
    """The successful tasks, fastest first: each by itself up to 32, then the slowest 8 and 24 quantiles."""
    first_wave: Wave = field(default=Wave())
    """The tasks that were this stage's first on their slot."""
    warm_up: Wave = field(default=Wave())
    """Those of the first wave that were the whole application's first on their slot."""
    most_at_once: int = 0
    failed_tasks: int = 0
    failed_seconds: float = 0.0
    killed_seconds: float = 0.0
    speculative_seconds: float = 0.0
    """In speculative copies. Each also counts as successful, failed or killed."""
    run_seconds: float = 0.0
    cpu_seconds: float = 0.0
    gc_seconds: float = 0.0
    deserialize_seconds: float = 0.0
    fetch_wait_seconds: float = 0.0
    shuffle_write_seconds: float = 0.0
    input_bytes: int = 0
    input_records: int = 0
    output_bytes: int = 0
    output_records: int = 0
    shuffle_read_bytes: int = 0
    shuffle_read_records: int = 0
    shuffle_write_bytes: int = 0
    shuffle_write_records: int = 0
    memory_spilled_bytes: int = 0
    disk_spilled_bytes: int = 0
    result_bytes: int = 0
    max_execution_bytes: int = 0
    summed_execution_bytes: int = 0
    """The largest, and the sum, of the tasks' peak execution memory."""
    fills_cache: bool = False
    cached_by: tuple[int, ...] = ()
    """The stages that filled the caches it reads."""
    runs_python: bool = False
    operations: tuple[str, ...] = ()
    """The names of its RDD operations, in the order of the data's flow."""
    operators: tuple[int, ...] = ()
    """Indexes into its query's operators. `Profile.operators_of` looks them up."""
    rdd_classes: tuple[str, ...] = ()
    """Those of the RDDs that it computes, such as `PythonRDD`, but for the commonest."""
    call_sites: tuple[str, ...] = ()
    """The calls that set it off and made its RDDs, such as `sample at Etl.scala:12`."""
    source: str = ""
    """The path of the files that an RDD of its own reads."""
    slow_hosts: tuple[SlowHost, ...] = ()

    def __hash__(self) -> int:
        return self.id

    @property
    def seconds(self) -> float | None:
        return None if self.completed is None else round(self.completed - self.submitted, 3)

    @property
    def reads_cache(self) -> bool:
        return bool(self.cached_by)

    @property
    def successful_tasks(self) -> int:
        return sum(group.tasks for group in self.task_groups)

    @property
    def task_seconds(self) -> float:
        """The successful tasks' time, from launch to finish."""
        return sum(group.tasks * group.seconds for group in self.task_groups)

    @property
    def median_task(self) -> TaskGroup | None:
        """The group that holds the median task."""
        left = self.successful_tasks / 2
        for group in self.task_groups:
            left -= group.tasks
            if left <= 0:
                return group
        return None

    @property
    def slowest_task(self) -> TaskGroup | None:
        return self.task_groups[-1] if self.task_groups else None


@dataclass(frozen=True, slots=True)
class Operator:
    """A node of a physical plan."""

    index: int
    kind: str
    """Spark's own name for it, such as `SortMergeJoin`, `Exchange` or `Scan`, whichever engine ran it."""
    name: str = ""
    """As logged, where that differs from `kind`."""
    children: tuple[int, ...] = ()
    keys: tuple[str, ...] = ()
    """The columns that it joins, groups, sorts or partitions on. A computed key reads like `cast(...)`."""
    mode: str = ""
    """A join's type (`Inner`), an exchange's partitioning (`hash`, `range`, `roundrobin`, `single`),
    a scan's or a write's format (`parquet`), what an AQEShuffleRead did (`coalesced and skewed`),
    or `library` for a MapPartitions whose function is not the job's own."""
    origin: str = ""
    """Why an exchange is there, such as `ENSURE_REQUIREMENTS` or `REPARTITION_BY_NUM`. From Spark 3.1."""
    partitions: int | None = None
    """How many an exchange writes."""
    table: str = ""
    """The table or path that it scans or writes."""
    save_mode: SaveMode | None = None
    """What a write does to what is there."""
    csv_options: tuple[tuple[str, str], ...] = ()
    """Those of a write that a reader of its files needs too."""
    is_null_aware: bool = False
    """A join for NOT IN, which Spark can only run as a broadcast."""
    stages: tuple[int, ...] = ()
    """Where it ran. An exchange has writers and readers, and a cached plan may name an earlier query's."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)
    """Its metrics by Spark's names, such as `data size` and `sort time`. Spark does not log zeros."""
    partitioned_by: tuple[str, ...] = ()
    filtered_on: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    """Of a file scan: its partition columns, those that filters compare, and those that also hold a time."""

    @property
    def table_name(self) -> str:
        """Its table, or the last part of its path that is neither a partition, a wildcard nor cut short."""
        return last_name(self.table)

    @property
    def engine(self) -> Engine | None:
        """The native engine that ran it."""
        return engine_of(self.name) if self.name else None

    @property
    def is_pruned(self) -> bool:
        return any(name in self.partitioned_by for name in self.filtered_on)

    @property
    def is_join(self) -> bool:
        return self.kind.endswith("Join") or self.kind == "CartesianProduct"

    @property
    def runs_python(self) -> bool:
        return "Python" in self.kind or self.kind.endswith(("InPandas", "InArrow", "InPandasWithState"))


class Call(NamedTuple):
    """A call whose value comes from a task's partition, such as `rand` or `sample`."""

    function: str
    drawn_seed: str = ""
    """A short hash of its seed, if that is as long as those that Spark draws for a call that gives none."""


@dataclass(frozen=True, slots=True)
class Query:
    id: int
    description: str
    """What the job called it, up to the first literal, or else its call site."""
    start: float
    end: float | None = None
    error: str | None = None
    """As logged, from Spark 3.4, even if harmless."""
    modified_configs: Mapping[str, str] = field(default_factory=dict)
    operators: tuple[Operator, ...] = ()
    """The final plan. The root is first, and each operator comes before its children."""
    root: int | None = None
    """The command that it is a step of. From Spark 3.4."""
    place: str = ""
    """Where the job's code set it off, as near as the log says."""
    calls: tuple[Call, ...] = ()
    hides_expressions: bool = False
    """Spark cut a list of its expressions short, so `calls` may lack some."""


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    start: float
    end: float | None = None
    stages: tuple[int, ...] = ()
    """Those that ran for it, without the skipped ones."""
    query: int | None = None
    failure: str | None = None
    """As logged, even if harmless."""


@dataclass(frozen=True, slots=True)
class Executor:
    """In local mode there is one, with the id `driver`. Peaks are sampled, so they are lower bounds."""

    id: str
    host: str
    cores: int
    added: float
    removed: float | None = None
    removal_reason: str | None = None
    peak_heap_bytes: int | None = None
    peak_rss_bytes: int | None = None
    """Of its JVM, Python workers and other children together."""
    peak_storage_bytes: int | None = None
    """Cached and broadcast blocks in memory."""
    heap_samples: int = 0
    peak_native_bytes: int | None = None
    """What its JVM counts outside the heap: classes, compiled code and direct buffers."""
    resource_profile: int = 0
    """Any but 0 was sized by the job's code, and not by the settings."""
    storage_bytes: int | None = None
    """The most that its cached blocks can take."""


@dataclass(frozen=True, slots=True)
class Cache:
    """A persisted RDD or DataFrame that is meant to stay in memory, and that a later stage reads."""

    partitions: int
    filled_by: int
    read_by: tuple[int, ...]
    """Both are ids of stages."""
    uses_disk: bool = False
    """Blocks that do not fit go to disk. Otherwise they are computed again."""
    bytes: int | None = None
    """In memory, were all of it there. Known where the log has the sizes of blocks."""
