"""Faults in how files are read and written."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from agent.spark.dataflow import Step
from agent.spark.findings.fault import Fault, Node, Subject, shared_out
from agent.spark.model.constants import SECONDS_PER_RECORD
from agent.spark.plans import ROWS, rows_kept
from agent.spark.task_time import SECONDS_PER_FILE_READ, SECONDS_PER_FILE_WRITTEN, task_time
from agent.wording import count, listing, percent, quantity
from perfcollect import Operator, Query, Stage

MOST_KEPT = 0.5
MANY_FILES, SMALL_BYTES, GOOD_BYTES = 100, 4e6, 128e6
SLOWEST_FILE = 8
"""As a multiple of the usual seconds for a file, since an object store is slower than a disk."""
SECONDS_TO_SHUFFLE_A_ROW = 5e-7
FEWEST_INFERRED_ROWS = 1000
_OF_TIME = re.compile(r"(^|_)(?i:ts|dt|ds|at|time|timestamp|date|day|hour|month|year)($|_)|Time|Date")
_FILES_READ = ("number of files read", "number of result data files")
_BYTES_READ = ("size of files read", "total data file size (bytes)")


def unpruned_scans(subject: Subject) -> Iterator[Fault]:
    """Only a filter on time can be turned into one on a partition column of dates."""
    for query, scan, stages in subject.operators("Scan"):
        times = scan.times or tuple(filter(_OF_TIME.search, scan.filtered_on))
        dates, partitions = (
            list(filter(_OF_TIME.search, scan.partitioned_by)),
            scan.sizes.get("number of partitions read", 0),
        )
        rows, kept = scan.sizes.get(ROWS, 0), rows_kept(query, scan)
        if not (times and dates and partitions > 1 and rows) or scan.is_pruned or kept > MOST_KEPT * rows:
            continue
        needed = max(kept / rows, 1 / partitions)
        # What follows the filter is left with as many rows as before.
        before_filter = sum(
            max(
                stage.task_seconds - kept * SECONDS_PER_RECORD,
                task_time(subject.run, stage).get("reading", 0),
            )
            for stage in stages
        )
        what = (
            f"All {partitions:,} partitions of {scan.table_name} are read, and then a filter on "
            f"{listing(times)} keeps {percent(kept / rows)} of their {count(rows, 'row')}."
        )
        yield Fault(
            "no pruning",
            what,
            f"If the partition column {dates[0]} follows from {times[0]}, filter on it as well.",
            query.place,
            shared_out((1 - needed) * before_filter, stages),
            table=scan.table,
            nodes=[Node(query.id, scan.index)],
        )


def infers_schema(stage: Stage) -> bool:
    """The reader itself has read lines of text, where a query would have scanned CSV or JSON."""
    is_readers_call = any(
        site.partition(" at ")[0] in ("csv", "json", "load", "xml") for site in stage.call_sites
    )
    reads_lines = any(name.startswith(("Scan text", "binaryFiles")) for name in stage.operations)
    keeps_nothing = not (stage.output_records or stage.shuffle_write_records or stage.operators)
    return is_readers_call and reads_lines and keeps_nothing and stage.input_records >= FEWEST_INFERRED_ROWS


def schema_inference(subject: Subject) -> Iterator[Fault]:
    for stage in filter(infers_schema, subject.run.stages):
        source = subject.run.source_of(stage)
        what = f"{quantity(stage.input_bytes, 'B')} of {source} are read once only to infer their schema."
        cure = "Give the reader a schema(). printSchema() shows the one that was inferred."
        yield Fault(
            "schema inference", what, cure, stage.name, {stage: stage.task_seconds}, error=0.15, table=source
        )


def small_files_read(subject: Subject) -> Iterator[Fault]:
    for query, scan, stages in subject.operators("Scan"):
        files, size = (
            next(filter(None, map(scan.sizes.get, names)), 0) for names in (_FILES_READ, _BYTES_READ)
        )
        fewest = max(scan.sizes.get("number of partitions read", 1), math.ceil(size / GOOD_BYTES))
        if not _are_small(files, size, fewest):
            continue
        lost = _lost_to_files(stages, scan.sizes.get(ROWS, 0), (files - fewest) * SECONDS_PER_FILE_READ)
        what = f"{scan.table_name} is read as {_files(files, size)}."
        yield Fault(
            "small files read",
            what,
            f"Compact the table to about {count(fewest, 'file')}, and mend the job that writes it.",
            query.place,
            shared_out(lost, stages),
            driver_seconds=scan.seconds.get("metadata time", 0),
            error=0.35,
            table=scan.table,
            nodes=[Node(query.id, scan.index)],
        )


def small_files_written(subject: Subject) -> Iterator[Fault]:
    for step in subject.account.steps:
        for query in step.queries:
            for write in (each for each in query.operators if each.kind == "Write"):
                yield from _small_files_of(step, query, write)


def _small_files_of(step: Step, query: Query, write: Operator) -> Iterator[Fault]:
    stages = [stage for stage in step.stages if stage.output_records and stage.completed is not None]
    files = write.sizes.get("number of written files") or write.sizes.get("number of added data files", 0)
    size = write.sizes.get("written output") or sum(stage.output_bytes for stage in stages)
    partitions = write.sizes.get("number of dynamic part", 0)
    fewest = max(partitions, math.ceil(size / GOOD_BYTES), 1)
    if not (stages and _are_small(files, size, fewest)):
        return
    rows = sum(stage.output_records for stage in stages)
    lost = _lost_to_files(stages, rows, (files - fewest) * SECONDS_PER_FILE_WRITTEN)
    how = "repartition() with the columns of partitionBy()" if partitions else f"repartition({fewest})"
    where = f" in {count(partitions, 'partition')}" if partitions else ""
    yield Fault(
        "small files written",
        f"{write.table_name or 'A table'} is written as {_files(files, size)}{where}.",
        f"Call {how} before the write, or give it a REBALANCE hint.",
        step.place,
        shared_out(lost - rows * SECONDS_TO_SHUFFLE_A_ROW, stages),
        driver_seconds=write.seconds.get("job commit time", 0) * (1 - fewest / files),
        error=0.35,
        table=write.table,
        nodes=[Node(query.id, write.index)],
    )


def _are_small(files: int, size: int, fewest: int) -> bool:
    return files >= max(MANY_FILES, 3 * fewest) and size <= files * SMALL_BYTES


def _files(files: int, size: int) -> str:
    return f"{files:,} files of {quantity(size / files, 'B')} each"


def _lost_to_files(stages: list[Stage], rows: int, usual_seconds: float) -> float:
    """Returns the task time that the rows do not explain, as far as the surplus files could have taken it."""
    unexplained = sum(stage.task_seconds for stage in stages) - rows * SECONDS_PER_RECORD
    return min(max(unexplained, usual_seconds), SLOWEST_FILE * usual_seconds)
