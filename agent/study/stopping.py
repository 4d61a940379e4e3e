"""When more search runs would not pay. The budget is a ceiling."""

from __future__ import annotations

from agent.search.confirmation import FEWEST_RUNS
from agent.search.verdict import FEWEST_PAIRS
from agent.study.state import Study

PATIENCE = 4
"""Search runs in a row that must have brought nothing."""
NOTICEABLE = 0.05
STOPPED_EARLY = (
    f"The search stopped after run {{runs}}: the last {PATIENCE} runs gained under {NOTICEABLE:.0%}, "
    "and the event logs suggest nothing more. To search further, give a larger budget."
)


def runs_that_pay(study: Study) -> int | None:
    """The runs so far and a confirmation, if the search has stalled with more than that left to spend."""
    trials, header = study.trials, study.header
    enough = len(trials) + 2 * FEWEST_PAIRS
    if not FEWEST_RUNS <= enough < header.budget or any(trial.role == "confirm" for trial in trials):
        return None
    power = 1 if header.objective.direction == "maximize" else -1
    earlier, lately = (
        max((trial.value**power for trial in part if trial.status == "ok" and trial.value), default=0)
        for part in (trials[:-PATIENCE], trials[-PATIENCE:])
    )
    has_stalled = earlier > 0 and lately < (1 + NOTICEABLE) * earlier
    return enough if has_stalled and study.guide and not study.try_next() else None
