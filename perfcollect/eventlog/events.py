"""The fields that we read of each event. msgspec skips all others without building them."""

from __future__ import annotations

import re
from typing import Any

from msgspec import Raw, Struct, field

from perfcollect.eventlog.literals import message_without_literals

MAX_MESSAGE_CHARACTERS = 10_000
_SPELLINGS = {"id": "ID", "ids": "IDs", "cpu": "CPU", "jvm": "JVM", "gc": "GC", "rdd": "RDD", "of": "of"}


def _title(name: str) -> str:
    return " ".join(_SPELLINGS.get(word, word.title()) for word in name.split("_"))


class Core(Struct, rename=_title, frozen=True, gc=False):
    """Spark's core writes `stage_id` as "Stage ID"."""


class Sql(Struct, rename="camel", gc=False):
    """Spark SQL writes `execution_id` as "executionId"."""


class AnyEvent(Core, frozen=True):
    event: str


class LogStart(Core, frozen=True):
    spark_version: str | None = None
    rollover_number: int | None = None
    """Databricks numbers the parts of a log."""


class YarnScheduler(Struct, frozen=True, gc=False):
    """A few of the thousand or so Hadoop properties."""

    kind: Any = field(default="", name="yarn.resourcemanager.scheduler.class")
    minimum: Any = field(default=None, name="yarn.scheduler.minimum-allocation-mb")
    increment: Any = field(default=None, name="yarn.resource-types.memory-mb.increment-allocation")
    old_increment: Any = field(default=None, name="yarn.scheduler.increment-allocation-mb")
    maximum: Any = field(default=None, name="yarn.scheduler.maximum-allocation-mb")
    maximum_cores: Any = field(default=None, name="yarn.scheduler.maximum-allocation-vcores")
    node_memory: Any = field(default=None, name="yarn.nodemanager.resource.memory-mb")
    node_cores: Any = field(default=None, name="yarn.nodemanager.resource.cpu-vcores")


class EnvironmentUpdate(Core, frozen=True):
    spark_properties: dict[str, Any]
    system_properties: dict[str, Any] | None = None
    hadoop_properties: YarnScheduler | None = None


class ApplicationStart(Core, frozen=True):
    app_name: str
    timestamp: int
    app_id: str | None = None
    app_attempt_id: str | None = None
    user: str | None = None


class ApplicationEnd(Core, frozen=True):
    timestamp: int
    exit_code: int | None = field(name="ExitCode", default=None)


class ExecutorInfo(Core, frozen=True):
    total_cores: int
    host: str = ""
    resource_profile: int = field(name="Resource Profile Id", default=0)


class ResourceRequest(Core, frozen=True):
    amount: int = 0


class ResourceProfileAdded(Core, frozen=True):
    id: int = field(name="Resource Profile Id", default=0)
    executor_resource_requests: dict[str, ResourceRequest] = {}


class ExecutorAdded(Core, frozen=True):
    timestamp: int
    executor_id: str
    executor_info: ExecutorInfo


class ExecutorRemoved(Core, frozen=True):
    timestamp: int
    executor_id: str
    removed_reason: str | None = None


class BlockManager(Core, frozen=True):
    executor_id: str = ""


class BlockManagerAdded(Core, frozen=True):
    block_manager_id: BlockManager = BlockManager()
    maximum_memory: int | None = None
    maximum_onheap_memory: int | None = None
    timestamp: int | None = None


class Block(Core, frozen=True):
    block_id: str = ""
    block_manager_id: BlockManager = BlockManager()
    memory_size: int = 0
    disk_size: int = 0


class BlockUpdated(Core, frozen=True):
    block_updated_info: Block = Block()


class MemorySample(Core, frozen=True):
    heap: int = field(name="JVMHeapMemory", default=0)
    storage: int = field(name="OnHeapStorageMemory", default=0)
    beside_heap: int = field(name="JVMOffHeapMemory", default=0)
    direct_buffers: int = field(name="DirectPoolMemory", default=0)
    jvm_rss: int = field(name="ProcessTreeJVMRSSMemory", default=0)
    python_rss: int = field(name="ProcessTreePythonRSSMemory", default=0)
    other_rss: int = field(name="ProcessTreeOtherRSSMemory", default=0)


class StageExecutorMetrics(Core, frozen=True):
    executor_id: str = ""
    executor_metrics: MemorySample = MemorySample()


class JobProperties(Core, frozen=True):
    query: int | None = field(name="spark.sql.execution.id", default=None)
    call_site: str | None = field(name="callSite.short", default=None)
    description: str | None = field(name="spark.job.description", default=None)
    group: str | None = field(name="spark.jobGroup.id", default=None)
    stream: str | None = field(name="sql.streaming.queryId", default=None)
    dstream_batch: str | None = field(name="spark.streaming.internal.batchTime", default=None)


class JobStart(Core, frozen=True):
    job_id: int = -1
    submission_time: int | None = None
    stage_ids: tuple[int, ...] = ()
    properties: JobProperties | None = None


class JobException(Core, frozen=True):
    message: str | None = None


class JobResult(Core, frozen=True):
    result: str
    exception: JobException | None = None


class JobEnd(Core, frozen=True):
    job_result: JobResult
    job_id: int = -1
    completion_time: int | None = None


class StorageLevel(Core, frozen=True):
    use_memory: bool = False
    use_disk: bool = False


class Rdd(Core, frozen=True):
    rdd_id: int = -1
    name: str | None = None
    scope: str | None = None
    callsite: str | None = None
    parent_ids: tuple[int, ...] = ()
    storage_level: StorageLevel = StorageLevel()
    number_of_partitions: int = 0


class Accumulable(Core, frozen=True):
    id: int = -1
    name: str | None = None
    value: Any = None


class StageInfo(Core, frozen=True):
    stage_id: int
    stage_attempt_id: int = 0
    stage_name: str = ""
    number_of_tasks: int = 0
    rdd_info: Raw = Raw(b"[]")
    """Both of a stage's events have it, and one decoding is enough."""
    parent_ids: tuple[int, ...] = ()
    details: str | None = None
    submission_time: int | None = None
    completion_time: int | None = None
    failure_reason: str | None = None
    accumulables: tuple[Accumulable, ...] = ()


class StageEvent(Core, frozen=True):
    stage_info: StageInfo


class TaskInfo(Core, frozen=True):
    launch_time: int
    finish_time: int
    executor_id: str = ""
    speculative: bool = False


class TaskEndReason(Core, frozen=True):
    reason: str
    class_name: str | None = None


class InputMetrics(Core, frozen=True):
    bytes_read: int = 0
    records_read: int = 0


class OutputMetrics(Core, frozen=True):
    bytes_written: int = 0
    records_written: int = 0


class ShuffleReadMetrics(Core, frozen=True):
    fetch_wait_time: int = 0
    remote_bytes_read: int = 0
    local_bytes_read: int = 0
    total_records_read: int = 0


class ShuffleWriteMetrics(Core, frozen=True):
    shuffle_bytes_written: int = 0
    shuffle_write_time: int = 0
    shuffle_records_written: int = 0


class BlockStatus(Core, frozen=True):
    memory_size: int = 0


class UpdatedBlock(Core, frozen=True):
    block_id: str = ""
    status: BlockStatus = BlockStatus()


class TaskMetrics(Core, frozen=True):
    executor_deserialize_time: int = 0
    executor_run_time: int = 0
    executor_cpu_time: int = 0
    peak_execution_memory: int = 0
    result_size: int = 0
    jvm_gc_time: int = 0
    memory_bytes_spilled: int = 0
    disk_bytes_spilled: int = 0
    input_metrics: InputMetrics = InputMetrics()
    output_metrics: OutputMetrics = OutputMetrics()
    shuffle_read_metrics: ShuffleReadMetrics = ShuffleReadMetrics()
    shuffle_write_metrics: ShuffleWriteMetrics = ShuffleWriteMetrics()
    updated_blocks: tuple[UpdatedBlock, ...] = ()
    """Logged by default until Spark 2.2."""


class TaskEnd(Core, frozen=True):
    stage_id: int
    task_end_reason: TaskEndReason
    task_info: TaskInfo
    stage_attempt_id: int = 0
    task_executor_metrics: MemorySample | None = None
    task_metrics: TaskMetrics | None = None


class PlanMetric(Sql):
    name: str = ""
    accumulator_id: int = -1
    metric_type: str = "sum"


class PlanMetadata(Core, frozen=True):
    location: str | None = None
    read_schema: str | None = field(default=None, name="ReadSchema")
    partition_filters: str | None = field(default=None, name="PartitionFilters")
    data_filters: str | None = field(default=None, name="DataFilters")


class PlanNode(Sql):
    node_name: str = ""
    simple_string: str | None = None
    children: tuple[PlanNode | int, ...] = ()
    """Indexes, in a plan that `deep_plans` has flattened."""
    metadata: PlanMetadata | None = None
    metrics: tuple[PlanMetric, ...] = ()


class QueryPlanned(Sql):
    """A query's start, or an adaptive update of its plan."""

    execution_id: int
    spark_plan_info: Raw = Raw(b"[]")
    """Only a query's last plan is decoded."""
    description: str | None = None
    details: str | None = None
    time: int | None = None
    modified_configs: dict[str, Any] | None = None


class QueryStarted(QueryPlanned):
    root_execution_id: int | None = None
    physical_plan_description: str | None = None


class QueryEnd(Sql):
    execution_id: int
    time: int | None = None
    error_message: str | None = None
    """Empty for a success. Spark before 3.4 does not say."""


class DriverAccumUpdates(Sql):
    accum_updates: tuple[tuple[int, int], ...] = ()


class StreamEvent(Sql):
    """A streaming query's start or end."""

    run_id: str | None = None
    exception: str | None = None


class Sink(Sql):
    description: str = ""


class Progress(Sql):
    sink: Sink = field(default_factory=Sink)


class StreamProgress(Sql):
    progress: Progress = field(default_factory=Progress)


def bounded(message: str) -> str:
    """Returns an error's message to keep. Its root cause is at the end, so a long one loses its middle."""
    message, half = message_without_literals(message), MAX_MESSAGE_CHARACTERS // 2
    if len(message) <= 2 * half:
        return message
    # Half a secret, or one without the name before it, could not be redacted.
    whole_words = re.sub(r"\s\S*+$|^\S*+$", "", message[:half])
    whole_lines = message[-half:].partition("\n")[2]
    return f"{whole_words}\n...\n{whole_lines}"
