"""A Profile read in Spark's terms: the settings behind each stage, and what its plan did there."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from agent.spark.limits import Limits
from agent.spark.option import Settings, SparkOption, parse_version
from agent.spark.options import DRIVER_HEAP, DYNAMIC, EXECUTOR_HEAP, EXECUTORS, MASTER, TOTAL_CORES
from agent.spark.vendors import vendor_defaults
from perfcollect import Operator, Profile, Stage
from perfcollect.eventlog.records import last_name
from sparkbasics.containers import Role, container_bytes, cores_per_task
from sparkbasics.failures import OUT_OF_HEAP

Manager = Literal["local", "standalone", "other"]

HEAVY_GC_SHARE = 0.1
TRIVIAL_SPILL_SHARE, TRIVIAL_SPILL_BYTES_A_SECOND = 0.01, 100e3


@dataclass(frozen=True, eq=False)
class LoggedRun:
    profile: Profile
    others: Sequence[Profile] = ()
    """Other runs of the job, whatever their settings and outcome. A smaller heap must suit them too."""
    other_peaks: Mapping[SparkOption, float] = field(default_factory=dict)
    """The highest peak of each heap in runs whose logs are not at hand."""
    is_resizable: bool = False
    """Whether the cluster is taken to grow and shrink with the settings. A person can see to that."""

    @cached_property
    def settings(self) -> Settings:
        given = Settings(self.profile.settings, parse_version(self.profile.spark_version))
        given = given.changed(vendor_defaults(self.profile, given))
        is_granted_count = self.is_resizable and self.executors_asked > self.profile.executors
        return given.changed({EXECUTORS.name: self.profile.executors}) if is_granted_count else given

    @cached_property
    def executors_asked(self) -> int:
        """The fixed number that it asked YARN or Kubernetes for and got some of, or else 0."""
        given = Settings(self.profile.settings)
        is_fixed = self.manager == "other" and not given.is_on(DYNAMIC) and not self.has_resource_profiles
        return int(given.amount(EXECUTORS)) if is_fixed and self.profile.executors else 0

    @property
    def is_short_of_executors(self) -> bool:
        """Whether the cluster had no room for more, so that asking for more would add none."""
        return self.executors_asked > self.profile.executors and not self.is_resizable

    @property
    def may_lose_workers(self) -> bool:
        """Whether fewer cores may mean fewer workers, since it had a whole standalone cluster."""
        return self.is_resizable and self.manager == "standalone" and not self.settings.written(TOTAL_CORES)

    @cached_property
    def limits(self) -> Limits:
        return Limits.of(self.profile)

    def largest_granted(self, role: Role) -> float:
        """Returns the most memory that such a JVM is known to have had, in this run or the others."""
        started = [run for run in self._others if role == "driver" or run.profile.executors]
        return max(container_bytes(run.settings.given, role) for run in (self, *started))

    def settings_at(self, stage: Stage) -> Settings:
        """The job's code may set an option for some queries only."""
        return self._settings_by_query.get(stage.query, self.settings)

    def settings_after(self, changes: Mapping[str, str]) -> Callable[[Stage], Settings]:
        """Returns `settings_at` with the changes made. Stages that share their settings still do."""
        changed: dict[int, Settings] = {}

        def settings_at(stage: Stage) -> Settings:
            old = self.settings_at(stage)
            return changed.get(id(old)) or changed.setdefault(id(old), old.changed(changes))

        return settings_at

    @cached_property
    def _settings_by_query(self) -> dict[int | None, Settings]:
        profile = self.profile
        at_start = {n: v for n, v in profile.settings.items() if n not in profile.modified_configs}
        at_start |= {n: v for n, v in profile.properties.items() if n in profile.modified_configs}
        at_start |= vendor_defaults(profile, Settings(profile.settings, self.settings.version))
        distinct: dict[object, Settings] = {}
        return {
            query.id: distinct.setdefault(
                frozenset(query.modified_configs.items()),
                Settings(at_start | dict(query.modified_configs), self.settings.version),
            )
            for query in (profile.queries if profile.modified_configs else ())
        }

    @cached_property
    def manager(self) -> Manager:
        master = self.profile.settings.get(MASTER.name, "")
        ids = {executor.id for executor in self.profile.executor_history}
        if ids == {"driver"} or (not ids and master.startswith("local")):
            return "local"
        return "standalone" if master.startswith(("spark:", "local-cluster")) else "other"

    @cached_property
    def is_on_one_machine(self) -> bool:
        """Whether executors visibly compete with each other and the driver for its cores."""
        hosts = [executor.host for executor in self.profile.executor_history]
        is_loopback = bool(hosts) and all(host.startswith(("127.", "localhost")) for host in hosts)
        has_own_cores = self.profile.metrics.get("cpu_share", 1) >= 0.9 and not self.profile.engine
        return self.manager == "local" or (is_loopback and not has_own_cores)

    @property
    def heap(self) -> SparkOption:
        """The option that sizes the JVMs in which tasks run."""
        return DRIVER_HEAP if self.manager == "local" else EXECUTOR_HEAP

    @cached_property
    def slots(self) -> int:
        """The most tasks that could run at once."""
        executors = self.profile.executors or 1
        held = executors * slots_per_executor(self.settings, self.profile.cores / executors)
        return round(held) or max((stage.most_at_once for stage in self.stages), default=1) or 1

    @property
    def cores_per_executor(self) -> int:
        return max(self.profile.cores // (self.profile.executors or 1), 1)

    @property
    def seconds(self) -> float:
        """So far, if it has no end."""
        return self.profile.seconds or max((stage.completed or 0 for stage in self.stages), default=0)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """Those that ran to an end, good or bad."""
        return tuple(stage for stage in self.profile.stages if stage.completed is not None)

    @cached_property
    def by_id(self) -> dict[int, Stage]:
        """The attempt that did most of each stage's work."""
        return {stage.id: stage for stage in sorted(self.stages, key=lambda stage: stage.successful_tasks)}

    @property
    def peak_heap_bytes(self) -> int | None:
        """Of the JVMs in which tasks run. Spark samples it, so the truth may be higher."""
        profile = self.profile
        peak = max((executor.peak_heap_bytes or 0 for executor in profile.executor_history), default=0)
        is_the_drivers = self.manager != "local" and profile.peak_heap_bytes == profile.driver_peak_heap_bytes
        return peak or (None if is_the_drivers else profile.peak_heap_bytes)

    @property
    def peak_rss_bytes(self) -> int:
        """Of any executor's processes. 0 where Spark did not measure it."""
        return max((executor.peak_rss_bytes or 0 for executor in self.profile.executor_history), default=0)

    @property
    def gc_share(self) -> float:
        return self.profile.metrics.get("gc_share", 0)

    @property
    def has_heavy_gc(self) -> bool:
        return self.gc_share > HEAVY_GC_SHARE

    @property
    def is_short_of_heap(self) -> bool:
        return any(map(spills, self.stages)) or self.has_heavy_gc

    def highest_peak(self, heap: SparkOption) -> float | None:
        """Over this run and the others, if this one has a peak. A run that ran out used all of its heap."""
        if not (peak := self._peak_of(heap)):
            return None
        peaks = (run.settings.amount(heap) if run._ran_out else run._peak_of(heap) for run in self._others)
        return max([peak, self.other_peaks.get(heap, 0), *filter(None, peaks)])

    def _peak_of(self, heap: SparkOption) -> int | None:
        if heap is self.heap:
            return self.peak_heap_bytes
        return self.profile.driver_peak_heap_bytes if heap is DRIVER_HEAP else None

    @cached_property
    def _others(self) -> list[LoggedRun]:
        return [LoggedRun(profile) for profile in self.others]

    @cached_property
    def _ran_out(self) -> bool:
        return bool(re.search(OUT_OF_HEAP, self.failures))

    @cached_property
    def failures(self) -> str:
        """All that the log says of why the run, its stages, tasks and executors ended badly."""
        profile = self.profile
        texts = [profile.failure, *(stage.failure for stage in profile.stages), *profile.signs.task_failures]
        texts += [executor.removal_reason for executor in profile.executor_history]
        return "\n".join(filter(None, texts))

    def runs_python(self, role: Role) -> bool:
        """Returns whether Python or R runs beside such a JVM. With DataFrames, only the driver has it."""
        given, in_tasks = self.settings.given, any(stage.runs_python for stage in self.stages)
        in_driver = (
            (self.profile.main or "").endswith((".py", ".R", "pyspark-shell"))
            or given.get("spark.yarn.isPython") == "true"
            or given.get("spark.kubernetes.resource.type") in ("python", "r")
        )
        return in_tasks or (role == "driver" and in_driver)

    @cached_property
    def has_resource_profiles(self) -> bool:
        """Whether the job's code sized some of its executors."""
        return any(executor.resource_profile for executor in self.profile.executor_history)

    def operators(self, stage: Stage, kind: str) -> list[Operator]:
        return [operator for operator in self.profile.operators_of(stage) if operator.kind == kind]

    def exchanges_read(self, stage: Stage) -> list[Operator]:
        return [op for op in self.operators(stage, "Exchange") if set(op.stages) & set(stage.parents)]

    def exchange_written(self, stage: Stage) -> Operator | None:
        read = self.exchanges_read(stage)
        return next((op for op in self.operators(stage, "Exchange") if op not in read), None)

    def scans(self, stage: Stage) -> list[Operator]:
        """A DataFrame that is used as an RDD runs outside any query, but may scan the job's only table."""
        if stage.operators or stage.reads_cache:
            return [op for op in self.operators(stage, "Scan") if op.sizes.get("size of files read")]
        is_scan = any(
            operation.startswith("Scan ") and "RDD" not in operation for operation in stage.operations
        )
        return self._only_scan if is_scan else []

    def source_of(self, stage: Stage) -> str:
        """Returns the name of the table or the files that it reads, as far as the log shows that."""
        names = (
            last_name(stage.source),
            *(scan.table_name for scan in self.scans(stage) or self.operators(stage, "Scan")),
        )
        return next(filter(None, names), "its input")

    @cached_property
    def _only_scan(self) -> list[Operator]:
        operators = (op for query in self.profile.queries for op in query.operators)
        tables = {
            op.table: op for op in operators if op.kind == "Scan" and op.sizes.get("size of files read")
        }
        return list(tables.values()) if len(tables) == 1 else []

    def is_set_in_code(self, option: SparkOption) -> bool:
        """Where the log shows it. A value that is on no command line may also come from a properties file."""
        profile, launched = self.profile, self.profile.launch_settings or {}
        if option.name in profile.ineffective_settings:
            return False
        is_overridden = option.name in launched and Settings(launched).differs(option, self.settings)
        return option.name in profile.modified_configs or is_overridden


def slots_per_executor(settings: Settings, cores: float) -> float:
    """Returns how many tasks it runs at once, by its scarcest resource. For a mean of cores it is a mean."""
    slots = cores / cores_per_task(settings.given, cores)
    return math.floor(slots + 1e-9) if float(cores).is_integer() else slots


def spills(stage: Stage) -> bool:
    """Returns whether it spills enough to matter, beside its data or its time."""
    handled = max(stage.shuffle_read_bytes, stage.shuffle_write_bytes, stage.input_bytes)
    by_time = TRIVIAL_SPILL_BYTES_A_SECOND * stage.task_seconds
    return stage.disk_spilled_bytes > min(TRIVIAL_SPILL_SHARE * handled or by_time, by_time)


def label(stage: Stage) -> str:
    return f"stage {stage.id} ({stage.name})"


def set_too_late(name: str, value: str) -> str:
    return f"The job's code asks for {name}={value} after Spark has read it, so that line does nothing."
