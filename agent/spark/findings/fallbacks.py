"""Parts of a query that a native engine left to Spark."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from agent.spark.engine.operator_time import operator_shares
from agent.spark.engine.takeover import in_words, is_write, logged_obstacles
from agent.spark.findings.fault import Fault, Node, Subject
from agent.spark.run import LoggedRun
from agent.wording import duration
from perfcollect import Operator, Query, Stage
from sparkbasics.engines import USUAL_SPEEDUP, Engine

_WITHOUT_PYTHON = "Use Spark's built-in functions, or call the UDF after the joins and aggregates."


def fallbacks(subject: Subject) -> Iterator[Fault]:
    run = subject.run
    if not (engine := run.profile.engine):
        return
    by_query = defaultdict[int | None, list[Stage]](list)
    for stage in run.stages:
        by_query[stage.query].append(stage)
    for query in run.profile.queries:
        for index, in_spark in _seconds_by_cause(run, query, by_query[query.id]).items():
            cause = query.operators[index]
            what = (
                f"{engine.name} leaves {in_words(query, cause)} to Spark, and with it the operators that "
                f"follow: {duration(sum(in_spark.values()))} of the tasks' time."
            )
            saved = {stage: seconds * (1 - 1 / USUAL_SPEEDUP) for stage, seconds in in_spark.items()}
            cure, nodes = _cure(engine, cause), [Node(query.id, index)]
            yield Fault("engine fallback", what, cure, query.place, saved, error=0.5, nodes=nodes)


def _seconds_by_cause(run: LoggedRun, query: Query, stages: list[Stage]) -> dict[int, dict[Stage, float]]:
    """Writes are left out, as no change to the job brings them in. Python's own time is another finding."""
    found = defaultdict[int, dict[Stage, float]](lambda: defaultdict(float))
    obstacles = logged_obstacles(query)
    for stage in stages:
        for index, share in operator_shares(run, query, stage).items():
            cause = obstacles.get(index)
            if cause and not is_write(cause) and not query.operators[index].runs_python:
                found[cause.index][stage] += share * stage.task_seconds
    return found


def _cure(engine: Engine, cause: Operator) -> str:
    if cause.runs_python:
        return _WITHOUT_PYTHON
    asking = f", which {engine.explaining}" if engine.explaining else ""
    return engine.cures.get(cause.kind) or f"Replace the expression or type that {engine.name} lacks{asking}."
