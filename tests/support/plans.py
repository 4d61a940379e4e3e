"""Made-up jobs with a query plan, as arguments for `testbed.spark_jobs`."""

from functools import reduce

from sparkbasics.sizes import GIB, MIB
from testbed.event_logs import node
from testbed.spark_jobs import MadeUpStage

SHUFFLE = "Exchange hashpartitioning(k#1, {}), {}"
BY_PLANNER = "ENSURE_REQUIREMENTS"
READ, SIZE, FILES, COUNT = range(4)


def step(line, *children, metrics=None):
    return node(line.replace("(", " ").split()[0], line, *children, metrics=metrics)


def scan(number):
    metrics = {"size of files read": 10 * number + FILES, "number of files read": 10 * number + COUNT}
    return node(f"Scan csv table{number}", "FileScan csv", metrics=metrics)


def shuffled(number, partitions, origin=BY_PLANNER):
    """Returns the plan of a table that stage `number` scans and shuffles."""
    metrics = {"records read": 10 * number + READ, "data size": 10 * number + SIZE}
    return step(SHUFFLE.format(partitions, origin), scan(number), metrics=metrics)


def scanning(number, size, files, milliseconds=(2000,) * 16):
    written = {
        "Shuffle Write Metrics": {"Shuffle Bytes Written": size // 16, "Shuffle Records Written": size // 640}
    }
    values = {10 * number + SIZE: size, 10 * number + FILES: files, 10 * number + COUNT: 1}
    return MadeUpStage(list(milliseconds), metrics=written, accumulators=values)


def join_job(left, right, *, hot_mib=4, mode="Inner", above=(), origin=BY_PLANNER, partitions=(16, 16)):
    """Each side is its bytes in memory and in files. `above` has what follows the join, the nearest first."""
    sides = [
        shuffled(number, count, origin if number else BY_PLANNER) for number, count in enumerate(partitions)
    ]
    join = step(f"SortMergeJoin [k#1], [k#2], {mode}", *sides, metrics={"number of output rows": 99})
    sizes = [hot_mib * MIB] + [4 * MIB] * 15
    joining = MadeUpStage(
        [size // 200 for size in sizes], sizes, accumulators={READ: 1, 10 + READ: 1, 99: 1}, parents=[0, 1]
    )
    plan = reduce(lambda child, line: step(line, child), above, join)
    return {"stages": [scanning(0, *left), scanning(1, *right), joining], "plan": plan}


def after_shuffle(milliseconds, partitions, size=GIB, above=()):
    reading = MadeUpStage(milliseconds, size / len(milliseconds), accumulators={READ: 1, 99: 1})
    plan = shuffled(0, partitions)
    for line in above:
        plan = step(line, plan, metrics={"number of partitions": 99} if "Read" in line else None)
    return {"stages": [scanning(0, size, size), reading], "plan": plan}


def scan_and_sum(form="parquet", engine="", between=(), milliseconds=20_000):
    """One long stage that scans and aggregates. An `engine` runs it up to the operators `between`."""
    rows = {"number of output rows": 99}
    plan = node(f"{engine}Scan {form} sales", "FileScan", metrics=rows)
    for line in between:
        plan = step(line, plan, metrics=rows)
    plan = step(f"{'' if between else engine}HashAggregate(keys=[k#1])", plan, metrics=rows)
    metrics = {"Executor CPU Time": milliseconds * 10**5, "Executor Run Time": milliseconds}
    stage = MadeUpStage([milliseconds] * 64, metrics=metrics, accumulators={99: 10**9})
    return {"stages": [stage], "plan": plan, "version": "4.1.0"}
