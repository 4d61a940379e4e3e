"""Predictions for the engine are as accurate on the stored profiles as the manual says."""

from pathlib import Path

from benchmarks.engine import accuracy
from benchmarks.engine.record import JOBS, pairs


def test_the_manual_has_the_figures_that_the_recorded_runs_give() -> None:
    scores = list(map(accuracy.Score.of, pairs()))
    manual = (Path(__file__).parents[2] / "docs/engines.md").read_text()
    assert len(scores) == len(JOBS)
    assert not any(score.is_false_promise for score in scores)
    assert [row for row in accuracy.table(scores) if row not in manual] == []
