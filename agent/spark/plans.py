"""What the shape of a query's plan says about its joins and shuffles."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from agent.wording import listing
from perfcollect import Operator, Query

SHUFFLED = ("SortMergeJoin", "ShuffledHashJoin")
_BETWEEN = ("AQEShuffleRead", "InputAdapter", "WholeStageCodegen", "QueryStage", "ColumnarToRow")
ROWS = "number of output rows"
_COMPUTED_ELSEWHERE = ("InMemoryTableScan", "ReusedExchange")
IN_WORDS = {
    "SortMergeJoin": "a sort-merge join",
    "BroadcastHashJoin": "a broadcast join",
    "ShuffledHashJoin": "a shuffled hash join",
    "BroadcastNestedLoopJoin": "a nested loop join",
    "CartesianProduct": "a cross join",
    "BatchEvalPython": "a Python UDF",
    "ArrowEvalPython": "a Python UDF",
    "HashAggregate": "an aggregation",
    "ObjectHashAggregate": "an aggregation",
    "SortAggregate": "a sorting aggregation",
    "Exchange": "a shuffle",
    "InMemoryTableScan": "a read of a cache",
    "Coalesce": "a coalesce",
    "Generate": "an explode",
    "Window": "a window",
    "Sort": "a sort",
    "Range": "range()",
    "LocalTableScan": "rows from the driver",
}
"""By an operator's kind."""


def exchange_feeding(query: Query, index: int) -> Operator | None:
    """Returns the exchange at or below that operator, if nothing but a sort lies between them."""
    operator = query.operators[index]
    while len(operator.children) == 1 and _only_passes_rows_on(operator):
        operator = query.operators[operator.children[0]]
    return operator if "Exchange" in operator.kind else None


def is_added_by_planner(exchange: Operator) -> bool:
    """Returns whether the job's code did not ask for it. Before Spark 3.1 the log does not say."""
    return exchange.origin in ("ENSURE_REQUIREMENTS", "")


def is_always_broadcast(join: Operator) -> bool:
    """Returns whether no threshold stops its broadcast. Only an inner join without keys has another way."""
    is_nested_loop = join.kind == "BroadcastNestedLoopJoin"
    return join.is_null_aware or (is_nested_loop and join.mode not in ("Inner", "Cross"))


def relying_on_partitioning(query: Query, operator: Operator) -> list[Operator]:
    """Returns the operators above this one, in its stage, that need each key's rows in one task."""
    above = [each for each in _ancestors(query, operator) if not _only_passes_rows_on(each)]
    in_stage = list(takewhile(lambda each: "Exchange" not in each.kind, above))
    # An aggregate on both sides of a shuffle is one in two halves, and the first takes rows in any order.
    around_shuffle = above[max(len(in_stage) - 1, 0) : len(in_stage) + 2 : 2]
    if in_stage and [each.kind.endswith("Aggregate") for each in around_shuffle] == [True, True]:
        in_stage.pop()
    return [each for each in in_stage if _groups_rows(each)]


def _groups_rows(operator: Operator) -> bool:
    kind = operator.kind
    return (
        kind in (*SHUFFLED, "Window") or kind.endswith("Aggregate") or "Groups" in kind or "CoGroup" in kind
    )


def _only_passes_rows_on(operator: Operator) -> bool:
    return operator.kind == "Sort" or any(word in operator.kind for word in _BETWEEN)


def _ancestors(query: Query, operator: Operator) -> Iterator[Operator]:
    """Yields them, the nearest first. Each operator comes before its children."""
    for earlier in reversed(query.operators[: operator.index]):
        if operator.index in earlier.children:
            yield earlier
            operator = earlier


def below(
    query: Query, operator: Operator, stop_at: tuple[str, ...] = _COMPUTED_ELSEWHERE
) -> Iterator[Operator]:
    """Yields it and all that it draws on, but for what an earlier cache or exchange has computed."""
    waiting = [operator]
    while waiting:
        yield (operator := waiting.pop())
        if operator.kind not in stop_at:
            waiting += (query.operators[index] for index in reversed(operator.children))


def rows_of(query: Query, operator: Operator) -> int:
    """Returns the rows that it puts out. One that counts none hands on those of its input."""
    while ROWS not in operator.sizes and operator.children and operator.kind != "Filter":
        if operator.kind == "Union":
            return sum(inputs_of(query, operator))
        operator = query.operators[operator.children[0]]
    return operator.sizes.get(ROWS, 0)


def rows_kept(query: Query, scan: Operator) -> int:
    """Returns the rows that the filter on a scan lets through. Operators come before their children."""
    index = scan.index
    while index and query.operators[index - 1].children[:1] == (index,):
        index -= 1
        operator = query.operators[index]
        if operator.kind == "Filter":
            return operator.sizes.get(ROWS, 0)
        if operator.kind not in ("ColumnarToRow", "InputAdapter", "Project", "WholeStageCodegen"):
            break
    return scan.sizes.get(ROWS, 0)


def inputs_of(query: Query, operator: Operator) -> list[int]:
    return [rows_of(query, query.operators[index]) for index in operator.children]


def tables_of(query: Query, operator: Operator) -> str:
    """Returns the tables that it draws on, in words."""
    scans = (each for each in below(query, operator, stop_at=()) if each.kind == "Scan" and each.table)
    names = dict.fromkeys(scan.table_name for scan in scans)
    return listing(list(names)[:4]) or "another input"


def keys_of(operator: Operator) -> str:
    return listing([key for key in operator.keys if not key.startswith("_")][:3])
