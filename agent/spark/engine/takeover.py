"""Which operators of a plan run in an engine, or would, and why the others stay in Spark.

An engine works on columns, from the scans upwards. Once an operator hands on rows, all above it stay in
Spark, up to the next shuffle that the engine takes.
"""

from __future__ import annotations

from collections.abc import Callable

from agent.spark.plans import IN_WORDS, tables_of
from perfcollect import Operator, Query
from sparkbasics.engines import Plugin

_WRAPPERS = (
    *("AdaptiveSparkPlan", "QueryStage", "AQEShuffleRead", "InputAdapter", "WholeStageCodegen", "Subquery"),
    *("SubqueryBroadcast", "ReusedExchange", "ColumnarToRow", "RowToColumnar", "ColumnarToColumnar"),
    *("ResultStage", "MapStage", "ShuffleSource", "ExchangeSource", "InputIterator", "CoalesceBatches"),
)
_WRITING = ("Write", "WriteFiles")

Obstacles = dict[int, Operator]
"""By the index of each operator that stays in Spark, the one that is the cause. That may be itself."""


def does_work(operator: Operator) -> bool:
    return not operator.kind.endswith(_WRAPPERS)


def is_write(operator: Operator) -> bool:
    return operator.kind in _WRITING


def expected_obstacles(query: Query, plugin: Plugin) -> Obstacles:
    """Returns them for a plan that ran without the engine."""

    def is_supported(operator: Operator) -> bool:
        return (
            operator.mode in plugin.formats if operator.kind == "Scan" else operator.kind in plugin.operators
        )

    return _obstacles(query, is_supported, is_known=False)


def logged_obstacles(query: Query) -> Obstacles:
    """Returns them for a plan that ran with an engine."""
    return _obstacles(query, lambda operator: bool(operator.engine), is_known=True)


def in_words(query: Query, obstacle: Operator) -> str:
    if obstacle.runs_python:
        return "a Python UDF"
    if obstacle.kind == "Scan" and obstacle.table:
        return " ".join(filter(None, ("the", obstacle.mode, "scan of", tables_of(query, obstacle))))
    if "RDD" in obstacle.name or obstacle.kind.endswith("Object"):
        return "the job's own code on rows"
    if is_write(obstacle):
        return "writing the output"
    return IN_WORDS.get(obstacle.kind, f"the operator {obstacle.kind}")


def _obstacles(query: Query, runs_there: Callable[[Operator], bool], *, is_known: bool) -> Obstacles:
    found: Obstacles = {}
    handed_on: Obstacles = {}
    for operator in reversed(query.operators):
        inputs = (index for index in operator.children if not _is_subquery(query.operators[index]))
        cause = next((handed_on[index] for index in inputs if index in handed_on), None)
        if does_work(operator) and not runs_there(operator):
            is_own_cause = not is_known or cause is None or operator.runs_python or is_write(operator)
            cause = operator if is_own_cause else cause
        elif does_work(operator) and is_known:
            cause = None
        if cause and does_work(operator):
            found[operator.index] = cause
        # An engine's shuffle turns rows into columns, but Spark's time on it is not saved.
        if cause and (is_known or operator.kind != "Exchange"):
            handed_on[operator.index] = cause
    return found


def _is_subquery(operator: Operator) -> bool:
    return "Subquery" in operator.kind
