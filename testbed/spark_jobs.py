"""Event logs of made-up jobs, whose stages run one after another on the slots that they are given."""

import heapq
from dataclasses import dataclass, field

from perfcollect import read_event_log
from testbed import event_logs as events

MIB = 1024**2
START_UP_MS, PAUSE_MS = 2000, 100
CACHED_RDD = 1_000_000


@dataclass
class MadeUpStage:
    milliseconds: list
    """Of each task."""
    shuffled: float | list = 0
    """The bytes that each task reads from the stage before."""
    metrics: dict = field(default_factory=dict)
    error: str = ""
    accumulators: dict = field(default_factory=dict)
    """The values of the plan's metrics, by id. They tie the plan's nodes to this stage."""
    parents: list | None = None
    """The stages that it reads, if not just the one before."""
    cache: str = ""
    """`memory` or `disk`. The first such stage fills one cache, and the later ones read it."""


def job_events(
    stages,
    settings=(),
    executors=1,
    cores=2,
    heap=0,
    sql=True,
    name="etl",
    version="4.0.0",
    hadoop=None,
    plan=None,
    sample=(),
):
    """`sample` has the memory figures of each task, by Spark's names, beside the heap's."""
    settings = {"spark.master": "local[2]" if executors == 1 else "yarn", **dict(settings)}
    is_local = settings["spark.master"].partition("[")[0] == "local"
    names = ["driver"] if is_local else [str(n) for n in range(executors)]
    log = [
        *events.opening(settings, name),
        *(events.executor(name, 0, cores) for name in names),
    ]
    log[0]["Spark Version"] = version
    log[1] |= {"Hadoop Properties": hadoop} if hadoop else {}
    if sql:
        log.append(events.query(0, [], time=events.EPOCH, **({"sparkPlanInfo": plan} if plan else {})))
    now = START_UP_MS
    for number, stage in enumerate(stages):
        log.append(events.job_start(number, at=now, stages=[number], query=0 if sql else None))
        free = [(now, slot, names[slot % len(names)]) for slot in range(len(names) * cores)]
        sizes = (
            stage.shuffled if isinstance(stage.shuffled, list) else [stage.shuffled] * len(stage.milliseconds)
        )
        for length, size in zip(stage.milliseconds, sizes, strict=True):
            start, slot, executor = free[0]
            heapq.heapreplace(free, (start + length, slot, executor))
            read = {
                "Shuffle Read Metrics": {"Local Bytes Read": int(size), "Total Records Read": int(size / 100)}
            }
            metrics = read | stage.metrics
            log.append(
                events.task(start, start + length, stage=number, heap=heap, metrics=metrics, on=executor)
            )
            log[-1]["Task Executor Metrics"] |= dict(sample)
        parents = stage.parents or ([number - 1] if any(sizes) else [])
        end = max(free)[0]
        rdds = [events.rdd(number, *parents)]
        if stage.cache:
            kept = events.rdd(CACHED_RDD, cached=True) | {"Number of Partitions": len(sizes)}
            kept["Storage Level"]["Use Disk"] = stage.cache == "disk"
            rdds = [events.rdd(number, CACHED_RDD, *parents), kept]
        log.append(
            events.stage(
                number,
                now,
                end,
                len(sizes),
                name=f"save at Etl.scala:{number}",
                rdds=rdds,
                parents=parents,
                accumulators=stage.accumulators,
            )
        )
        if stage.error:
            log[-1]["Stage Info"]["Failure Reason"] = stage.error
        log.append(events.job_end(stage.error, number=number, at=end))
        now = end + PAUSE_MS
    if sql:
        log.append(events.query_end(0, stages[-1].error, at=now))
    return [*log, events.closing(now)]


def conf(text):
    """Returns the settings for words such as `executor.memory=4g`."""
    return dict(f"spark.{word}".split("=", 1) for word in text.split())


def write_job(path, stages, *arguments, **options):
    path.write_text(events.as_text(job_events(stages, *arguments, **options)))
    return path


def job_profile(folder, stages, *arguments, **options):
    return read_event_log(write_job(folder / "app-1", stages, *arguments, **options))


def many_tiny_tasks(partitions=800):
    """A scan, and a shuffle of 2 s of work at 20 ms a task."""
    return [
        MadeUpStage([1500] * 2),
        MadeUpStage([20 + 2000 // partitions] * partitions, 4 * MIB / partitions),
    ]


def caching(blocks, block_bytes, level="memory", missed=0, reads=10):
    """A block takes 20 s to compute and 1 s to read. So many are `missed`, and computed again each time."""
    metrics = {"Input Metrics": {"Bytes Read": block_bytes, "Records Read": 1000}}
    reading = MadeUpStage([1000] * (blocks - missed) + [21_000] * missed, metrics=metrics, cache=level)
    return [MadeUpStage([20_000] * blocks, cache=level), *[reading] * reads]
