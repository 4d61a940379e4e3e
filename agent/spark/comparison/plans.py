"""How the work of matched stages differs, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from agent.spark.comparison.matching import StagePair, calls_of, is_work
from agent.spark.comparison.side import Work
from agent.spark.comparison.tables import TableRead, has_other_file_sizes, table_name
from agent.spark.plans import IN_WORDS
from agent.wording import count, duration, listing, quantity
from perfcollect import Operator

NOTABLE_RATIO = 1.25
OTHER_COUNT_RATIO = 1.6
"""Adaptive execution moves counts of tasks and files by less than this from run to run."""
NOTABLE_BYTES, NOTABLE_ROWS = 10**7, 10**4
NOTABLE_PART = 0.2
"""A time is a reason for a stage's change if it is this much of that change."""
MOST_NAMED = 3
_ROOTS = ("reading", "operators")


class Difference(NamedTuple):
    about: Literal["reading", "operators", "rounds", "tasks", "rows"]
    sentence: str


def plan_differences(stages: Sequence[StagePair], growth: float) -> list[Difference | None]:
    """Returns how the work of each of a query's pairs differs, but for tables that grew by this factor."""
    found = [_difference(pair, growth) for pair in stages]
    # More rounds, tasks or rows follow from reading more, or from other operators, elsewhere in the query.
    roots = [
        (abs(pair.after.seconds - pair.before.seconds), each)
        for pair, each in zip(stages, found, strict=True)
        if each and each.about in _ROOTS
    ]
    root = max(roots)[1] if roots else None
    return [_traced_to(root, each) if root and each else each for each in found]


def _traced_to(root: Difference, difference: Difference) -> Difference:
    if difference.about in _ROOTS:
        return difference
    if (root.about, difference.about) == ("operators", "rows"):
        return root._replace(sentence=f"{difference.sentence} {root.sentence}")
    return root


def _difference(pair: StagePair, growth: float) -> Difference | None:
    before, after = pair
    if reading := next(_reading(before, after), ""):
        return Difference("reading", reading)
    files = _files_written(before), _files_written(after)
    writing = (
        f"It writes {count(files[1], 'file')} instead of {files[0]:,}." if _moved(*files, growth) else ""
    )
    # A join of two tables that both grew may grow by the product.
    joining = _other_rows("A join puts out", _rows_joined(before), _rows_joined(after), growth**2)
    if operators := _operators(before, after):
        return Difference("operators", " ".join(filter(None, (operators, writing, joining))))
    rounds = len(before.first_attempts), len(after.first_attempts)
    if rounds[0] != rounds[1]:
        return Difference(
            "rounds", f"The same work runs in {count(rounds[1], 'stage')} instead of {rounds[0]:,}."
        )
    if joining:
        return Difference("rows", joining)
    if _moved(before.tasks, after.tasks, growth):
        tasks = f"The work runs in {count(after.tasks, 'task')} instead of {before.tasks:,}."
        return Difference("tasks", f"{tasks} {writing}".strip())
    if writing:
        return Difference("tasks", writing)
    moving = _other_rows("The same plan moves", before.rows, after.rows, growth**2)
    follows_the_time = (after.rows > before.rows) == (after.seconds > before.seconds)
    return Difference("rows", moving) if moving and follows_the_time else None


def _other_rows(what: str, before: float, after: float, growth: float) -> str:
    is_notable = _moved(before, after, growth) and max(before, after) >= NOTABLE_ROWS
    return f"{what} {after:,.0f} rows instead of {before:,.0f}." if is_notable else ""


def stage_details(pair: StagePair) -> Iterator[str]:
    """Yields the figures that moved, such as `tasks 800 to 4`."""
    before, after = pair
    change = after.seconds - before.seconds

    def explains(old: float, new: float) -> bool:
        return bool(change) and (new - old) / change >= NOTABLE_PART

    if before.stages and after.stages and before.engine is not after.engine:
        yield "in {1} instead of {0}".format(*(work.engine.name if work.engine else "Spark" for work in pair))
    joins = [sorted({_words(op) for op in work.operators if op.is_join}) for work in pair]
    if all(joins) and joins[0] != joins[1]:
        yield f"{listing(joins[1])} instead of {listing(joins[0])}"
    if has_other_tasks := _differ(before.tasks, after.tasks):
        yield f"tasks {before.tasks:,} to {after.tasks:,}"
    sizes: dict[str, list[float]] = {
        "files read": [sum(r.bytes for s in work.stages for r in work.side.reads[s]) for work in pair],
        "spill": [work.spilled_bytes for work in pair],
        "shuffle written": [work.total(lambda stage: stage.shuffle_write_bytes) for work in pair],
        "output": [work.total(lambda stage: stage.output_bytes) for work in pair],
    }
    for what, (old, new) in sizes.items():
        if _differ(old, new) and max(old, new) >= NOTABLE_BYTES:
            yield f"{what} {quantity(old, 'B')} to {quantity(new, 'B')}"
    failed = [work.total(lambda stage: stage.failed_tasks) for work in pair]
    if _differ(*failed):
        yield "failed tasks {:,.0f} to {:,.0f}".format(*failed)
    if explains(before.gc_seconds, after.gc_seconds):
        yield f"garbage collection {duration(before.gc_seconds)} to {duration(after.gc_seconds)}"
    # Tasks that all slowed alike are no reason of their own.
    is_uneven = has_other_tasks or _differ(before.skew, after.skew)
    if is_uneven and explains(before.slowest_task, after.slowest_task):
        yield f"slowest task {duration(before.slowest_task)} to {duration(after.slowest_task)}"


def _reading(before: Work, after: Work) -> Iterator[str]:
    old, new = before.reads, after.reads
    for table in sorted(
        old.keys() | new.keys(), key=lambda table: (-(new.get(table) or old[table]).bytes, table)
    ):
        if table in old and table in new and (sentence := _other_read(old[table], new[table])):
            yield sentence
        passes = before.side.passes[table], after.side.passes[table]
        here = _passes(before, table), _passes(after, table)
        more_here = here[1] - here[0]
        # Fewer passes are no reason for more time.
        follows_the_time = more_here * (after.seconds - before.seconds) > 0
        if all(passes) and more_here * (passes[1] - passes[0]) > 0 and follows_the_time:
            yield f"{passes_over(table, *passes)}{_caching(before, after)}."
    gone = [_described(read) for table, read in old.items() if table not in after.side.passes]
    added = [_described(read) for table, read in new.items() if table not in before.side.passes]
    if gone or added:
        yield _replaced("The job", "reads", gone, added)


def _other_read(before: TableRead, after: TableRead) -> str:
    def amount(read: TableRead) -> str:
        return f"{count(read.partitions, 'partition')} ({read.size})" if read.partitions else read.size

    amounts = f"it reads {amount(after)} instead of {amount(before)}."
    if before.pruned_on != after.pruned_on and _differ(before.bytes, after.bytes):
        pruning = (
            f"now pruned on {after.pruned_on}"
            if after.pruned_on
            else f"no longer pruned on {before.pruned_on}"
        )
        return f"The scan of {after.table} is {pruning}: {amounts}"
    if before.pruned_on and before.partitions != after.partitions:
        return f"The filter on {before.pruned_on} keeps another part of {after.table}: {amounts}"
    if has_other_file_sizes(before, after):
        return f"The job reads {_described(after)} instead of {_described(before)}."
    return ""


def _operators(before: Work, after: Work) -> str:
    old, new = _operations(before), _operations(after)
    gone, added = [each for each in old if each not in new], [each for each in new if each not in old]
    return _replaced("The plan", "has", gone, added) if gone or added else ""


def _operations(work: Work) -> dict[str, None]:
    """Returns them in words, with those first that most often cost time."""
    operators = [op for op in work.operators if is_work(op) and op.kind not in ("Scan", "Write")]
    operators.sort(key=lambda op: (not (op.is_join or op.runs_python), op.kind in ("Sort", "Exchange")))
    calls = (call for stage in work.stages if not stage.operators for call in calls_of(stage))
    return dict.fromkeys((*map(_words, operators), *_broadcasts(work), *calls))


def _broadcasts(work: Work) -> Iterator[str]:
    """A broadcast runs in no stage, so it counts with the join that uses it."""
    for stage in work.first_attempts:
        if not (query := work.side.profile.query_of(stage)):
            continue
        joins = [op for op in work.side.profile.operators_of(stage) if op.is_join]
        for child in (query.operators[index] for join in joins for index in join.children):
            while child.children and not is_work(child):
                child = query.operators[child.children[0]]
            if child.kind == "BroadcastExchange":
                while child.children:
                    child = query.operators[child.children[0]]
                yield f"a broadcast of {table_name(child.table) or 'a table'}"


def _words(operator: Operator) -> str:
    if operator.mode == "roundrobin":
        return "a repartition without a key"
    name = IN_WORDS.get(operator.kind, operator.kind)
    columns = [key for key in operator.keys if key[:1].isalpha()][:MOST_NAMED]
    return f"{name} on {'/'.join(columns)}" if columns else name


def _replaced(subject: str, verb: str, gone: list[str], added: list[str]) -> str:
    old, new = listing(gone[:MOST_NAMED]), listing(added[:MOST_NAMED])
    if old and new:
        return f"{subject} {verb} {new} instead of {old}."
    return f"{subject} now {verb} {new}." if new else f"{subject} no longer {verb} {old}."


def _described(read: TableRead) -> str:
    return f"{read.table} ({read.size_and_files})"


def _passes(work: Work, table: str) -> int:
    return sum(read.table == table for stage in work.first_attempts for read in work.side.reads[stage])


def passes_over(table: str, before: int, after: int) -> str:
    if not (before and after):
        return f"The job {'now' if after else 'no longer'} reads {table}"
    old, new = ({1: "once", 2: "twice"}.get(passes, f"{passes:,} times") for passes in (before, after))
    return f"The job reads {table} {new} instead of {old}"


def _caching(before: Work, after: Work) -> str:
    had, has = (any(stage.reads_cache for stage in work.stages) for work in (before, after))
    return "" if had == has else f": a cache is {'now' if has else 'no longer'} used"


def _files_written(work: Work) -> int:
    return sum(op.sizes.get("number of written files", 0) for op in work.operators)


def _rows_joined(work: Work) -> int:
    return max((op.sizes.get("number of output rows", 0) for op in work.operators if op.is_join), default=0)


def _differ(before: float, after: float) -> bool:
    return max(before, after) > NOTABLE_RATIO * min(before, after)


def _moved(before: float, after: float, growth: float) -> bool:
    """Returns whether a count moved by more than that growth accounts for."""
    low, high = sorted((before, before * growth))
    return bool(before and after) and not low / OTHER_COUNT_RATIO <= after <= high * OTHER_COUNT_RATIO
