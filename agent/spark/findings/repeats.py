"""Work that is done more than once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_low

from agent.spark.account import StepAccount
from agent.spark.findings.fault import Fault, Node, Subject, shared_out
from agent.spark.findings.files import infers_schema
from agent.spark.plans import ROWS, below, inputs_of, keys_of, rows_kept, rows_of, tables_of
from agent.spark.task_time import TEXT_FORMATS
from agent.wording import count, duration, listing, quantity
from perfcollect import Operator, Query, Stage

FEWEST_ROUNDS = 5
GROUPED_ROUNDS = 1.5
"""One grouped query takes about as long as so many rounds of a loop that each read everything."""
JVM_ROW_SECONDS, PYTHON_ROW_SECONDS = (1e-6, 2e-7), (3e-6, 2e-6)
"""To put a row into a cache, and to read it back. Python pickles it."""
SHARED_PART = 0.85
"""Of a stage that does repeated work and then some of its own."""
SAME_SIZE = 0.01
_COSTLY = ("Join", "CartesianProduct", "Window", "Generate", "Python", "InPandas", "InArrow")
_CHANGES_ROWS = (
    *_COSTLY,
    "Scan",
    "Aggregate",
    "Filter",
    "Union",
    "Expand",
    "Range",
    "ReusedExchange",
    "Limit",
)


def query_loops(subject: Subject) -> Iterator[Fault]:
    for rounds in _loops(subject):
        first = rounds[0].step
        query = next(each for each in reversed(first.queries) if each.operators)
        scans = [each for each in query.operators if each.kind.endswith("Scan")]
        # Rounds that each read a partition of their own repeat only what it costs to start a query.
        are_apart = any(
            scan.is_pruned and 2 * rows_kept(query, scan) > rows_of(query, scan) for scan in scans
        )
        share = 0.5 if are_apart else 1 - (GROUPED_ROUNDS - 1) / (len(rounds) - 1)
        names = (
            name for scan in scans for name in scan.filtered_on if (name in scan.partitioned_by) == are_apart
        )
        columns = listing(list(dict.fromkeys(names))[:3])
        later = [stage for each in rounds[1:] for stage in each.step.stages if stage.completed is not None]
        pauses = sum(subject.driver_seconds_of(each.step) for each in rounds[1:])
        what = (
            f"{len(rounds):,} queries on {tables_of(query, query.operators[0])} differ only in a filter's "
            f"value, and take {duration(sum(each.seconds for each in rounds))} in all."
        )
        how = "write it with partitionBy" if first.write else "group by"
        yield Fault(
            "query loop",
            what,
            f"Replace the loop with one query, and {how} {columns or 'the column that it filters on'}.",
            first.place,
            {stage: share * stage.task_seconds for stage in later},
            driver_seconds=pauses,
            table=scans[0].table if scans else "",
            nodes=[Node(each.step.queries[-1].id, 0) for each in rounds],
        )


def _loops(subject: Subject) -> list[list[StepAccount]]:
    alike = defaultdict(list)
    for each in subject.account.by_step:
        operators = [op for query in each.step.queries for op in query.operators]
        changes_rows = each.step.write and each.step.write.mode in ("modify", "delete")
        if each.step.stages and not changes_rows and any(map(_picks_rows, each.step.queries)):
            # Adaptive execution may pick another join for one value than for the next.
            steps = {
                (op.kind, op.table, op.keys, op.filtered_on)
                for op in operators
                if op.kind.endswith(("Scan", "Aggregate"))
            }
            alike[each.step.place, frozenset(steps)].append(each)
    return [rounds for rounds in alike.values() if len(rounds) >= FEWEST_ROUNDS]


def _picks_rows(query: Query) -> bool:
    """Returns whether it filters a table or a cache. An iteration of an algorithm takes all the rows."""
    scans = (
        each
        for each in query.operators
        if each.kind == "InMemoryTableScan" or (each.kind == "Scan" and each.table)
    )
    return any(
        scan.is_pruned or scan.filtered_on or 2 * rows_kept(query, scan) < rows_of(query, scan)
        for scan in scans
    )


@dataclass(frozen=True, eq=False)
class _Use:
    """One computation of a part of a plan."""

    query: Query
    root: Operator
    last: Stage
    """It computes the root, and then goes on with the query's own work."""

    @cached_property
    def operators(self) -> list[Operator]:
        return list(below(self.query, self.root))

    @property
    def only_sums_a_cache(self) -> bool:
        """Its owner has applied the cure already."""
        return not any(
            each.kind.endswith((*_COSTLY, "Range")) or each.kind == "Scan" for each in self.operators
        )

    @cached_property
    def is_only_counted(self) -> bool:
        if not self.query.description.startswith("count at"):
            return False
        ours = {each.index for each in self.operators}
        others = [each for each in below(self.query, self.query.operators[0]) if each.index not in ours]
        above = [each for each in others if each.kind.endswith((*_CHANGES_ROWS, "Write"))]
        return all(each.kind.endswith("Aggregate") and not each.keys for each in above)


def repeated_plans(subject: Subject) -> Iterator[Fault]:
    """Parts of plans are the same work if they do the same steps and put out as many rows at each."""
    groups = [uses for uses in _same_work(subject) if not uses[0].only_sums_a_cache]
    counting = {use.query.id for uses in groups for use in uses if use.is_only_counted}
    claimed: set[Stage] = set()
    for uses in groups:
        needed = [use for use in uses if use.query.id not in counting]
        is_worth_caching = len(needed) > 1 and any(map(_is_costly, uses[0].operators))
        if is_worth_caching and (fault := _to_persist(subject, uses, claimed)):
            claimed |= {stage for stage, seconds in fault.saved.items() if seconds > 0}
            yield fault
    for uses in groups:
        kept = next((use for use in uses if not use.is_only_counted), uses[-1])
        counts = [use for use in uses if use.is_only_counted and use is not kept]
        if counts and all(claimed.isdisjoint(_stages_of(subject, use)) for use in uses):
            claimed |= {stage for use in counts for stage in _stages_of(subject, use)}
            yield _to_observe(subject, uses, counts)


def _to_persist(subject: Subject, uses: Sequence[_Use], claimed: set[Stage]) -> Fault | None:
    """The cache must hold what any use needs, so filling it costs as much as the costliest."""
    kept = max(uses, key=lambda use: sum(stage.task_seconds for stage in _stages_of(subject, use)))
    rows, cheapest = rows_of(kept.query, kept.root), min(use.last.task_seconds for use in uses)
    saved, (writing, reading) = dict[Stage, float](), JVM_ROW_SECONDS
    for use in (use for use in uses if use is not kept and use.last not in claimed):
        saved |= {stage: stage.task_seconds for stage in _stages_of(subject, use) - claimed}
        saved[use.last] = min(SHARED_PART * use.last.task_seconds, cheapest) - rows * reading
    saved[kept.last] = -rows * writing
    if sum(saved.values()) <= 0:
        return None
    cure = "Call persist() on that DataFrame before its first use, and unpersist() after its last."
    if kept.root.kind.endswith(("Aggregate", "Window")):
        cure += " If the uses compute different columns, compute them all in one step first."
    return _repeated_plan(subject, uses, cure, saved)


def _to_observe(subject: Subject, uses: Sequence[_Use], counts: Sequence[_Use]) -> Fault:
    """A count that runs first also warms the JVM up, and that would only pass to the next query."""
    least = min(
        sum(stage.task_seconds for stage in _stages_of(subject, use)) for use in uses if use not in counts
    )
    saved, steps = dict[Stage, float](), [subject.step_of(use.last) for use in counts]
    for step in steps:
        saved |= shared_out(least, [stage for stage in step.stages if stage.completed is not None], most=1)
    fault = _repeated_plan(
        subject, uses, "Take the count from observe() on the other action, or drop it.", saved
    )
    return replace(fault, where=steps[0].place, driver_seconds=sum(map(subject.driver_seconds_of, steps)))


def _stages_of(subject: Subject, use: _Use) -> set[Stage]:
    stages = (stage for operator in use.operators for stage in subject.stages_of(use.query, operator))
    return {stage for stage in stages if stage.submitted <= use.last.submitted}


def _repeated_plan(subject: Subject, uses: Sequence[_Use], cure: str, saved: dict[Stage, float]) -> Fault:
    first = uses[0]
    users = list(dict.fromkeys(subject.step_of(use.last).name for use in uses))
    rows = count(rows_of(first.query, first.root), "row")
    what = f"{_described(first)} ({rows}) is computed {len(uses):,} times, for: {'; '.join(users[:4])}."
    table = next((each.table for each in first.operators if each.kind == "Scan"), "")
    nodes = [Node(use.query.id, use.root.index) for use in uses]
    return Fault(
        "repeated work", what, cure, subject.step_of(first.last).place, saved, table=table, nodes=nodes
    )


def _same_work(subject: Subject) -> list[list[_Use]]:
    """Returns the uses of each part that has several, the largest parts first."""
    in_loops = {query.id for rounds in _loops(subject) for each in rounds for query in each.step.queries}
    numbers: dict[object, int] = {}
    uses, depths = defaultdict[int, dict[Stage, _Use]](dict), dict[int, int]()
    for query in subject.run.profile.queries:
        same_as: dict[int, tuple[int, ...]] = {}
        for operator in reversed(query.operators if query.id not in in_loops else ()):
            inputs = tuple(sorted(number for child in operator.children for number in same_as[child]))
            same_as[operator.index] = inputs
            if _is_a_step(query, operator):
                kind = "Join" if operator.is_join else operator.kind
                keys = () if operator.is_join else operator.keys
                key = (kind, operator.table, keys, operator.sizes.get(ROWS), inputs)
                same_as[operator.index] = (number := numbers.setdefault(key, len(numbers)),)
                depths[number] = 1 + max((depths[each] for each in inputs), default=0)
                if stages := subject.stages_of(query, operator):
                    uses[number].setdefault(stages[-1], _Use(query, operator, stages[-1]))
    repeated = sorted(
        (number for number in uses if len(uses[number]) > 1), key=lambda number: -depths[number]
    )
    return [sorted(uses[number].values(), key=lambda use: use.last.submitted) for number in repeated]


def _is_a_step(query: Query, operator: Operator) -> bool:
    """Spark adds checks for null that differ from query to query, and seldom drop a row."""
    drops_nothing = operator.kind == "Filter" and inputs_of(query, operator)[:1] == [rows_of(query, operator)]
    return operator.kind.endswith(_CHANGES_ROWS) and not drops_nothing


def _is_costly(operator: Operator) -> bool:
    """Reading columnar files again is about as fast as reading a cache."""
    is_grouping = operator.kind.endswith("Aggregate") and bool(operator.keys)
    is_slow_to_read = operator.kind == "Scan" and operator.mode.startswith((*TEXT_FORMATS, "jdbc"))
    return operator.kind.endswith(_COSTLY) or is_grouping or is_slow_to_read


def _described(use: _Use) -> str:
    tables = tables_of(use.query, use.root)
    for operator in use.operators:
        on = f" on {keys}" if (keys := keys_of(operator)) else ""
        if operator.is_join:
            return f"The join of {tables}{on}"
        if operator.runs_python:
            return f"A Python UDF over {tables}"
        if operator.kind == "Window" or (operator.kind.endswith("Aggregate") and on):
            return f"The {'window' if operator.kind == 'Window' else 'aggregate'}{on} over {tables}"
    return f"The scan of {tables}"


def repeated_reads(subject: Subject) -> Iterator[Fault]:
    """Outside SQL there is no plan, so stages are the same work if they read just the same."""
    run, alike = subject.run, defaultdict[object, list[Stage]](list)
    for stage in run.stages:
        has_input = stage.input_records or stage.shuffle_read_records
        if has_input and not (stage.operators or stage.reads_cache or stage.attempt or infers_schema(stage)):
            alike[
                stage.source, stage.parents, stage.tasks, stage.input_records, stage.shuffle_read_records
            ].append(stage)
    inferring = list(filter(infers_schema, run.stages))
    for first, *again in (stages for stages in alike.values() if len(stages) > 1):
        rows = first.input_records + first.shuffle_read_records
        usual = median_low(stage.task_seconds for stage in (first, *again))
        writing, reading = PYTHON_ROW_SECONDS if first.runs_python else JVM_ROW_SECONDS
        saved = {stage: SHARED_PART * min(stage.task_seconds, usual) - rows * reading for stage in again}
        saved[first] = -rows * writing
        scans = run.scans(first)
        table = first.source or (scans[0].table if scans else "")
        cure = "Call persist() on the last RDD or DataFrame that they share, after its costly steps."
        yield Fault(
            "repeated work",
            _reads(subject, [first, *again], inferring),
            cure,
            again[0].name,
            saved,
            error=0.5,
            table=table,
        )


def _reads(subject: Subject, stages: Sequence[Stage], inferring: Sequence[Stage]) -> str:
    """It also counts a read that only infers the schema, though mending that is another finding."""
    run, first = subject.run, stages[0]
    if first.parents:
        thing = f"The same {count(first.shuffle_read_records, 'shuffled row')} are worked through"
    else:
        same = [
            each
            for each in inferring
            if abs(each.input_bytes - first.input_bytes) <= SAME_SIZE * first.input_bytes
        ]
        stages = sorted([*stages, *same], key=lambda stage: stage.submitted)
        thing = f"The same {quantity(first.input_bytes, 'B')} of {run.source_of(first)} are read"
    seconds = sum(map(subject.account.seconds_of, stages))
    places = listing(list(dict.fromkeys(stage.name for stage in stages))[:3])
    return f"{thing} {len(stages):,} times, in {duration(seconds)} of the run, by {places}."
