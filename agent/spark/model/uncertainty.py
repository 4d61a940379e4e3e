"""How far a prediction may be off, from what in it is measured and what is a guess.

Each figure is a standard deviation of the logarithm of the error. They are taken to be independent.
"""

from __future__ import annotations

import math

from agent.spark.model import constants
from agent.spark.model.contention import Waits
from agent.spark.model.executors import Size
from agent.spark.model.loads import Loads
from agent.spark.model.replay import Schedule
from agent.spark.run import LoggedRun
from perfcollect import Stage

Z_90_PERCENT = 1.645


def run_noise(run: LoggedRun) -> float:
    """Returns it for two runs with the same settings. A long run averages out what disturbs a short one."""
    of_one_machine = constants.ONE_MACHINE_NOISE * run.is_on_one_machine
    return math.hypot(
        constants.STEADY_NOISE, constants.ONE_SECOND_NOISE / math.sqrt(max(run.seconds, 1)), of_one_machine
    )


def model_error(loads: Loads, before: Schedule, after: Schedule) -> float:
    """Returns it for the replay `after` a change, beyond the noise of runs."""
    logged, change = loads.logged, abs(math.log(after.seconds / before.seconds))
    waiting = unsteady = guessed = 0.0
    for stage, share in _shares_of_the_clock(loads, before, after).items():
        waits, all_seconds = (
            Waits.of(logged.run, stage),
            stage.task_seconds + stage.failed_seconds + stage.killed_seconds,
        )
        lost = 1 - stage.task_seconds / all_seconds if all_seconds else 0
        held_back = logged.locality_waits.get(stage, 0) / (stage.seconds or math.inf)
        waiting += share * (1 if logged.run.is_on_one_machine else sum(waits))
        unsteady += share * min(waits.network + lost + held_back, 1)
        guessed += share * _distance_from_the_log(loads, stage)
    return math.hypot(
        change * (constants.SIGMA_PER_CHANGE + waiting * constants.SIGMA_PER_CHANGED_WAITING),
        constants.SIGMA_OF_WAITS * unsteady,
        constants.SIGMA_OF_GUESSES * guessed,
        math.log(before.seconds / logged.run.seconds),
    )


def _shares_of_the_clock(loads: Loads, before: Schedule, after: Schedule) -> dict[Stage, float]:
    """Returns each stage's larger share of the two runs. Together they are at most the whole."""
    shares = {}
    for stage, weight in loads.logged.weights.items():
        lengths = (
            (each.spans[stage].completed - each.spans[stage].submitted) / each.seconds
            for each in (before, after)
        )
        shares[stage] = weight * max(lengths)
    total = max(sum(shares.values()), 1)
    return {stage: share / total for stage, share in shares.items()}


def _distance_from_the_log(loads: Loads, stage: Stage) -> float:
    """Returns 0 for the logged tasks and executors, and 1 for another plan or a fourfold change."""
    if stage in loads.effects:
        return 1
    old, new = Size.logged(loads.logged.run), loads.size
    is_local = loads.logged.run.manager == "local"
    ratios = (
        loads.by_stage[stage].tasks / (loads.logged.costs[stage].tasks or 1),
        1 if is_local else (new.slots / new.executors) / (old.slots / old.executors),
        loads.growth,
    )
    return min(max(abs(math.log(ratio or 1, 4)) for ratio in ratios), 1)
