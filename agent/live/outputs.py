"""What a run wrote: the rows by its event log, and the content as Spark reads it back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import accumulate

from agent.live.scratch import ScratchPlaces
from agent.spark.dataflow import Write, dataflow_of
from agent.spark.dataflow.partitioning import FILE_FORMATS
from agent.spark.output import Output
from hibench.read_back import Fingerprint, Source
from perfcollect import Profile
from perfcollect.eventlog.literals import message_without_literals, shortened

Reader = Callable[[Sequence[Source], dict[str, str]], Sequence[Fingerprint]]
"""Takes the sources, and the settings for Spark's session."""

LONGEST_PROBLEM = 200
_CATALOG = "spark.sql.catalog."
_FOR_READING = (
    _CATALOG,
    "spark.sql.catalogImpl",
    "spark.sql.extensions",
    "spark.sql.warehouse",
    "spark.hadoop.",
)


def outputs_of(log: Profile, scratch: ScratchPlaces, trial: int, read: Reader) -> tuple[Output, ...]:
    """Returns one for each target. Their texts are not yet redacted."""
    targets: defaultdict[str, list[Write]] = defaultdict(list)
    for write in dataflow_of(log).writes:
        targets[write.path or write.name].append(write)
    sources = {name: source for name, writes in targets.items() if (source := _source(writes, log))}
    read_back = dict(zip(sources, read([*sources.values()], _settings(log)), strict=True)) if sources else {}
    return tuple(
        _output(scratch.renamed(name, trial), writes, read_back.get(name)) for name, writes in targets.items()
    )


def _output(target: str, writes: Sequence[Write], content: Fingerprint | None) -> Output:
    rows = _rows(writes)
    if content:
        problem = shortened(message_without_literals(content.problem), LONGEST_PROBLEM).rstrip(".")
        return Output.model_validate(
            {
                "target": target,
                "rows": rows,
                "columns": content.columns,
                "buckets": content.buckets,
                "unread": problem,
            }
        )
    if rows == 0:
        return Output(target=target, rows=0)
    return Output(target=target, rows=rows, unread="Spark cannot read back just what this run wrote there")


def _rows(writes: Sequence[Write]) -> int | None:
    counts = [write.rows for write in writes if write.mode != "delete"]
    return None if None in counts or not counts else sum(filter(None, counts))


def _source(writes: Sequence[Write], log: Profile) -> Source | None:
    last = writes[-1]
    if not _rows(writes):
        return None
    # Each write may or may not have replaced those before it.
    rows = list(accumulate(write.rows or 0 for write in reversed(writes)))
    if last.path and last.format in FILE_FORMATS:
        began = datetime.fromtimestamp(log.started or 0, UTC).strftime("%Y-%m-%dT%H:%M:%S")
        options = {"modifiedAfter": began, "timeZone": "UTC"}
        options |= {"multiLine": "true", **dict(last.csv_options)} if last.format == "csv" else {}
        return Source(rows, last.path, last.format, options)
    if last.path and last.format == "delta":
        return Source(rows, last.path, last.format)
    if last.target and last.format in ("delta", "iceberg", "hive"):
        # A plan may name a table without its catalog.
        catalogs = {
            name.removeprefix(_CATALOG).partition(".")[0] for name in log.settings if _CATALOG in name
        }
        return Source(rows, tables=[last.target, *(f"{each}.{last.target}" for each in sorted(catalogs))])
    return None


def _settings(log: Profile) -> dict[str, str]:
    """The job's code may set up its catalogs and stores itself. Spark hides the secrets among them."""
    return {
        name: value
        for name, value in log.settings.items()
        if name.startswith(_FOR_READING) and "(redacted)" not in value
    }
