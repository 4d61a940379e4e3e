"""Predictions for the engine are as accurate on the stored profiles as the manual says."""

from pathlib import Path

from agent.spark.comparison.sharing import compare
from agent.spark.dataflow import dataflow_of
from benchmarks.engine import accuracy
from benchmarks.engine.record import JOBS, REPORT, pair, pairs
from perfcollect import Profile


def test_the_manual_has_the_figures_that_the_recorded_runs_give() -> None:
    scores = list(map(accuracy.Score.of, pairs()))
    manual = (Path(__file__).parents[2] / "docs/engines.md").read_text()
    assert len(scores) == len(JOBS)
    assert not any(score.is_false_promise for score in scores)
    assert [row for row in accuracy.table(scores) if row not in manual] == []


def test_a_log_under_the_engine_shows_the_same_writes_and_the_same_risks_to_the_answer() -> None:
    def seen(profile: Profile) -> tuple[list[str], set[str]]:
        dataflow = dataflow_of(profile)
        return sorted(map(str, dataflow.writes)), {each.cause for each in dataflow.dependences}

    assert [each.name for each in pairs() if seen(each.spark) != seen(each.engine)] == []


def test_compare_names_the_engine_as_the_largest_cause() -> None:
    _, without, under = pair(REPORT)
    assert compare(without, under).causes[0].what.startswith("Operators ran in Comet instead of Spark's own")
    assert compare(under, without).causes[0].what.startswith("Operators ran in Spark's own code instead")
