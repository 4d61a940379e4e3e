"""What runs saved against the user's own settings on the same input, and what they spent."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.special import stdtrit

from agent.job.baseline import Baseline
from agent.job.failures import blamed
from agent.job.run import Run, like_runs
from agent.record import Record
from agent.search.comparison import Noise
from agent.search.options import Array
from agent.search.size_effect import USUAL_NOISE

ASSUMED_NOISE = Noise(USUAL_NOISE, freedom=4)
SLOWEST_LONE_CONTROL = 3
"""How many times too slow a single control run may have been, as with cold caches."""


class Saving(Record):
    """An amount, and how far its 90% interval reaches below and above it."""

    amount: float = 0
    below: float = 0
    above: float = 0

    def __add__(self, other: Saving) -> Saving:
        return Saving(
            amount=self.amount + other.amount, below=self.below + other.below, above=self.above + other.above
        )

    @property
    def interval(self) -> tuple[float, float] | None:
        """It is None while the saving cannot be told from noise."""
        low, high = self.amount - self.below, self.amount + self.above
        return None if low < 0 < high else (low, high)

    @property
    def if_clear(self) -> float | None:
        return self.amount if self.interval else None


def total_saving(runs: Sequence[Run], outcome: str, counted: Sequence[Run]) -> Saving:
    """Returns the net saving of the `counted` runs. All `runs` serve to estimate the baseline."""
    baseline = Baseline(runs, outcome)
    saved = saving_of_each(runs, baseline)
    sharing_controls = defaultdict(list)
    for run in counted:
        if run.id in saved and outcome in run.outcomes:
            sharing_controls[run.setup, run.version].append(run)
    # Memory that is kept since a retry is ours too, though the control runs have it as well.
    kept_memory = sum(run.cost_of_raised for run in counted if outcome == "cost" and not run.retry_of)
    total = Saving(amount=sum(saved.get(run.id, 0) for run in counted) - kept_memory)
    return sum((_margins(baseline, tuned) for tuned in sharing_controls.values()), start=total)


def saving_of_each(runs: Sequence[Run], baseline: Baseline) -> dict[str, float]:
    """Returns them by id, negative for a loss. A failure that we may have caused loses all that it spent."""
    ours = our_failures(runs)
    saved, rate = {}, _per_second(runs, baseline.outcome)
    for run in runs:
        if run.has_own_settings or (expected := baseline.at(run, run.input_bytes)) is None:
            continue
        if baseline.outcome in run.outcomes:
            saved[run.id] = expected - run.outcomes[baseline.outcome]
        elif run.id in ours:
            saved[run.id] = -rate * run.seconds if run.seconds else -expected
    return saved


def our_failures(runs: Sequence[Run]) -> set[str]:
    """Returns the ids of the failed runs that we may have caused."""
    found = {run.id for run in blamed(runs)}
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        # Where the next run failed as well, the job was broken whatever we did.
        if run.role == "experiment" and not run.worked and (following is None or following.worked):
            found.add(run.id)
    return found


def total_spent(runs: Sequence[Run], outcome: str) -> float:
    rate = _per_second(runs, outcome)
    return sum(run.outcomes.get(outcome, rate * (run.seconds or 0)) for run in runs)


def _per_second(runs: Sequence[Run], outcome: str) -> float:
    """Returns the rate at which a failed run is charged: it has no outcome, yet it was not free."""
    measured = [run for run in runs if outcome in run.outcomes and run.seconds]
    if not measured:
        return float(outcome == "time")
    return sum(run.outcomes[outcome] for run in measured) / sum(run.seconds or 0 for run in measured)


def _margins(baseline: Baseline, tuned: Sequence[Run]) -> Saving:
    """Returns the error of the baseline's total for these runs, which share their control runs."""

    def logs_at_equal_input(runs: Sequence[Run]) -> Array:
        return np.log([baseline.scaled(run, runs[-1].input_bytes) for run in runs])

    controls = baseline.controls_for(tuned[0])
    noise = Noise.pool([ASSUMED_NOISE, Noise.within(map(logs_at_equal_input, like_runs(baseline.measured)))])
    among_controls = Noise.within([logs_at_equal_input(controls)]).spread
    expected = np.array([baseline.at(run, run.input_bytes) for run in tuned])
    total = float(expected.sum())
    error = math.hypot(
        max(among_controls, noise.spread) / math.sqrt(len(controls)),
        noise.spread * float(np.linalg.norm(expected)) / total,
        baseline.size_effect.error * _log_size_ratio(tuned, controls),
    )
    factor = math.exp(stdtrit(noise.freedom, 0.95) * error)
    overstated = max(factor, SLOWEST_LONE_CONTROL) if len(controls) == 1 else factor
    return Saving(below=total - total / overstated, above=total * factor - total)


def _log_size_ratio(runs: Sequence[Run], others: Sequence[Run]) -> float:
    """Returns how much larger the usual input of `runs` is. Larger runs weigh more, as they do in a total."""
    sizes, other_sizes = ([run.input_bytes for run in side if run.input_bytes] for side in (runs, others))
    if not (sizes and other_sizes):
        return 0
    return fmean(map(math.log, sizes), sizes) - fmean(map(math.log, other_sizes))
