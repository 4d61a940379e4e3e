"""From each run of a job, predicts each of its other runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean, median

from agent.spark.model import Prediction, StageModel
from agent.spark.options import find
from agent.spark.run import LoggedRun
from benchmarks.corpus.cases import CASES, Changes
from benchmarks.corpus.profiles import runs_of
from perfcollect import Profile


@dataclass(frozen=True)
class PredictedRun:
    changes: Changes
    before: float
    after: float
    predicted: Prediction | None


def pairs(runs: Sequence[tuple[Changes, Profile]]) -> Iterator[PredictedRun]:
    models = [(changes, StageModel(LoggedRun(profile))) for changes, profile in runs]
    for (ours, model), (theirs, other) in permutations(models, 2):
        # Unset, spark.cores.max is all the cores that there are.
        wanted = {name: other.run.settings.text(find(name)) or str(other.run.slots) for name in ours | theirs}
        yield PredictedRun(wanted, model.run.seconds, other.run.seconds, model.predict(wanted))


def _line(name: str, found: Sequence[PredictedRun]) -> str:
    said = [(pair, pair.predicted) for pair in found if pair.predicted]
    if not said:
        return f"{name:24}   0 of{len(found):4}"
    error = median(abs(predicted.seconds / pair.after - 1) for pair, predicted in said)
    unchanged = median(abs(pair.before / pair.after - 1) for pair in found)
    held = fmean(
        predicted.seconds_interval[0] <= pair.after <= predicted.seconds_interval[1]
        for pair, predicted in said
    )
    return f"{name:24}{len(said):4} of{len(found):4}{error:14.1%}{unchanged:20.1%}{held:16.0%}"


def report() -> None:
    print(f"{'':24}{'predicted':>11}{'median error':>14}{'assuming no change':>20}{'interval holds':>16}")
    for is_held_out, title in ((False, "All fitted jobs"), (True, "All held-out jobs")):
        by_case = {case.name: list(pairs(runs_of(case))) for case in CASES if case.held_out == is_held_out}
        print(*(_line(name, found) for name, found in by_case.items()), sep="\n")
        print(_line(title, [pair for found in by_case.values() for pair in found]), end="\n\n")
