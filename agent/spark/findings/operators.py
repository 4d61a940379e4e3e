"""Joins and functions that do far more work than their result needs."""

from __future__ import annotations

from collections.abc import Iterator

from agent.spark.findings.fault import Fault, Node, Subject, shared_out
from agent.spark.findings.files import SECONDS_TO_SHUFFLE_A_ROW
from agent.spark.model.constants import SECONDS_PER_RECORD
from agent.spark.plans import below, inputs_of, keys_of, rows_of, tables_of
from agent.wording import count, duration, number, quantity
from perfcollect import Operator, Query, Stage

FEWEST_PAIRS, SLOWEST_PAIR_SECONDS = 1e7, 1e-7
EXPLOSION, FEWEST_ROWS = 4, 1e6
LARGE_BROADCAST_BYTES = 100e6
COLLECTING_SHARE = 0.6
"""Of the stage that reads a broadcast's rows, what goes into packing them and sending them to the driver."""
SLOWEST_CALL_SECONDS = 1e-4
"""Where Spark does not time Python, a longer wait is taken to be for the input."""
PYTHON_SHARE = 0.8
"""Of the time that the JVM waits for Python. A built-in function needs the rest."""


def nested_loop_joins(subject: Subject) -> Iterator[Fault]:
    for query, join, stages in subject.operators("NestedLoopJoin", "CartesianProduct"):
        left, right = [*inputs_of(query, join), 0, 0][:2]
        pairs, kept = left * right, rows_of(query, join)
        if join.kind == "CartesianProduct":
            # Each side is computed again for every partition of the other, and its rows counted again.
            pairs //= max(sum(stage.tasks for stage in stages), 1)
        if pairs < FEWEST_PAIRS or min(left, right) < 10 or kept > pairs / 4:
            continue
        unexplained = sum(stage.task_seconds for stage in stages) - max(left, right) * SECONDS_PER_RECORD / 2
        first, second = (tables_of(query, query.operators[index]) for index in join.children[:2])
        what = (
            f"The join of {first} and {second} has no equality key, so it compares {number(pairs)} pairs "
            f"of rows to keep {kept:,}."
        )
        cure = "Join on an equality too. For a range, put both sides into buckets, and join on the bucket."
        saved = shared_out(min(unexplained, pairs * SLOWEST_PAIR_SECONDS), stages, most=0.95)
        yield Fault("nested loop join", what, cure, query.place, saved, nodes=[Node(query.id, join.index)])


def exploding_joins(subject: Subject) -> Iterator[Fault]:
    for query, join, stages in subject.operators("HashJoin", "MergeJoin"):
        rows, needed = rows_of(query, join), max(inputs_of(query, join), default=0)
        if rows < max(EXPLOSION * needed, FEWEST_ROWS) or not needed:
            continue
        first, second = (tables_of(query, query.operators[index]) for index in join.children[:2])
        keys = keys_of(join) or "its key"
        what = (
            f"The join of {first} and {second} on {keys} makes {count(rows, 'row')} out of {needed:,}, "
            "since both sides repeat the key."
        )
        cure = f"Aggregate one side by {keys} before the join, or drop its duplicates."
        # A row read costs more than one that the join only copies.
        share = (rows - needed) / (rows + EXPLOSION * needed)
        saved = {stage: share * stage.task_seconds for stage in _swollen(subject, stages, needed)}
        yield Fault("exploding join", what, cure, query.place, saved, nodes=[Node(query.id, join.index)])


def _swollen(subject: Subject, stages: list[Stage], needed: int) -> list[Stage]:
    """Returns the join's stages, and those that follow for as long as they get its surplus rows."""
    found = {stage.id: stage for stage in stages}
    for stage in subject.step_of(stages[0]).stages:
        has_surplus = stage.shuffle_read_records > 2 * needed and stage.completed is not None
        if has_surplus and any(parent in found for parent in stage.parents):
            found[stage.id] = stage
    return list(found.values())


def large_broadcasts(subject: Subject) -> Iterator[Fault]:
    for query, join, stages in subject.operators("BroadcastHashJoin"):
        broadcast = _broadcast_of(query, join)
        if not broadcast or (size := broadcast.sizes.get("data size", 0)) < LARGE_BROADCAST_BYTES:
            continue
        on_driver = sum(broadcast.seconds.get(name, 0) for name in ("time to build", "time to broadcast"))
        what = (
            f"{tables_of(query, broadcast)} is broadcast as {quantity(size, 'B')}, and the driver alone "
            f"takes {duration(on_driver)} to build and send it."
        )
        cure = "Drop the broadcast hint, or select fewer columns and rows before it."
        collecting = _collecting_stages(subject, query, broadcast)
        saved = {stage: COLLECTING_SHARE * stage.task_seconds for stage in collecting}
        # Spark then broadcasts the other side if that is small, and else shuffles both.
        if min(rows := inputs_of(query, join)) > FEWEST_ROWS:
            saved[stages[-1]] = -sum(rows) * SECONDS_TO_SHUFFLE_A_ROW
        nodes = [Node(query.id, broadcast.index)]
        yield Fault(
            "large broadcast",
            what,
            cure,
            query.place,
            saved,
            driver_seconds=on_driver,
            error=0.5,
            nodes=nodes,
        )


def _collecting_stages(subject: Subject, query: Query, broadcast: Operator) -> list[Stage]:
    return next(filter(None, (subject.stages_of(query, each) for each in below(query, broadcast))), [])


def _broadcast_of(query: Query, join: Operator) -> Operator | None:
    for index in join.children:
        operator = query.operators[index]
        while operator.kind in ("InputAdapter", "BroadcastQueryStage") and operator.children:
            operator = query.operators[operator.children[0]]
        if operator.kind == "BroadcastExchange":
            return operator
    return None


def python_udfs(subject: Subject) -> Iterator[Fault]:
    seen = set[Stage]()
    for query, udf, stages in subject.operators("BatchEvalPython", "ArrowEvalPython"):
        stages = [stage for stage in stages if stage not in seen]
        seen.update(stages)
        # The task's thread waits while Python works.
        waited = sum(stage.run_seconds - stage.cpu_seconds - stage.fetch_wait_seconds for stage in stages)
        timed = udf.seconds.get("time to run Python workers")
        if not stages or (udf.kind == "ArrowEvalPython" and not timed):
            continue
        # It also spends its own time on sending rows to Python, and taking them back.
        sending = rows_of(query, udf) * SECONDS_PER_RECORD / 2
        seconds = PYTHON_SHARE * min(waited, timed or rows_of(query, udf) * SLOWEST_CALL_SECONDS) + sending
        rows = count(rows_of(query, udf), "row")
        what = f"A Python UDF handles {rows} of {tables_of(query, udf)} outside the JVM."
        cure = "Use Spark's built-in functions" + (
            ", or else a pandas UDF." if udf.kind == "BatchEvalPython" else "."
        )
        saved, nodes = shared_out(seconds, stages), [Node(query.id, udf.index)]
        yield Fault("python udf", what, cure, query.place, saved, error=0.3 if timed else 0.6, nodes=nodes)
