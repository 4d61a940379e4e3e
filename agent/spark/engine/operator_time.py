"""Divides a stage's time among its operators. Spark compiles them into one loop, and times few of them."""

from __future__ import annotations

from collections import defaultdict

from agent.spark.engine.takeover import does_work, is_write
from agent.spark.plans import inputs_of, rows_of
from agent.spark.run import LoggedRun
from agent.spark.task_time import task_time
from perfcollect import Operator, Query, Stage

LIGHT_KINDS, LIGHT_WEIGHT = ("Project", "Filter", "Union", "Coalesce", "Scan", "InMemoryTableScan"), 0.2
"""What a row costs in these, beside one that is joined, grouped, sorted or shuffled."""


def operator_shares(run: LoggedRun, query: Query, stage: Stage) -> dict[int, float]:
    """Returns the share of its tasks' time by each operator's index. What is left out belongs to none."""
    operators = list(filter(does_work, run.profile.operators_of(stage)))
    time = task_time(run, stage)
    if not (operators and (whole := sum(time.values()))) or "computing" not in time:
        return {}
    python = [each for each in operators if each.runs_python]
    waited = stage.run_seconds - stage.cpu_seconds - stage.fetch_wait_seconds if python else 0
    in_python = min(max(waited, 0), time["computing"])
    writes = list(filter(is_write, operators))
    exchanges = [each for each in operators if each.kind == "Exchange"]
    computing = [each for each in operators if not is_write(each) and each not in run.exchanges_read(stage)]
    seconds = defaultdict[int, float](float)
    for part, among in (
        (time["reading"], [each for each in operators if each.kind.endswith("Scan")]),
        (time["writing"], writes),
        (time["shuffling"], exchanges),
        (in_python, python),
        (time["computing"] - in_python + time["collection"] + time["spill"], computing or operators),
    ):
        weights = {each.index: _weight(query, each) for each in among}
        for index, weight in weights.items():
            seconds[index] += part * weight / sum(weights.values())
    return {index: part / whole for index, part in seconds.items()}


def _weight(query: Query, operator: Operator) -> float:
    rows = max(sum(inputs_of(query, operator)), rows_of(query, operator), 1)
    return rows * (LIGHT_WEIGHT if operator.kind in LIGHT_KINDS else 1)
