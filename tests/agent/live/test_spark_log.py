import pytest

from agent.live.spark_log import hidden_failure, idle_options, totals_of, unused_options
from agent.live.spark_options import BROADCAST, CACHED_PLAN, PARTITIONS
from agent.study.records import Trial
from perfcollect import read_event_log
from tests.support.event_logs import as_text, closing, job_end, opening, query, task

WORK = [query(0, []), task(0, 50), job_end()]
FAILURE = [task(0, 5, reason="ExceptionFailure"), job_end("java.io.IOException: disk full")]


@pytest.fixture
def log(tmp_path):
    def read(events, properties=None, exit_code=0):
        (tmp_path / "app-1").write_text(as_text([*opening(properties), *events, closing(99, exit_code)]))
        return read_event_log(tmp_path / "app-1")

    return read


def as_baseline(log):
    return Trial(trial=1, role="baseline", status="ok", config={}, totals=totals_of(log))


@pytest.mark.parametrize(
    ("events", "exit_code", "reason"),
    [
        (WORK + FAILURE, 0, "disk full"),
        (FAILURE + WORK, 0, "shows a failure"),
        (WORK, 1, "shows a failure"),
        ([], 0, "no Spark task"),
    ],
    ids=["last job", "swallowed", "exit code", "did nothing"],
)
def test_a_fast_failure_cannot_win(log, events, exit_code, reason):
    baseline = as_baseline(log(WORK))
    assert reason in hidden_failure(log(events, exit_code=exit_code), baseline)


def test_a_failure_that_the_baseline_also_catches_is_no_fault(log):
    usual = log(FAILURE + WORK)
    assert hidden_failure(usual, None) == hidden_failure(usual, as_baseline(usual)) == ""


def test_an_option_that_the_job_sets_for_itself_is_named(log):
    tuned = {
        "spark.sql.a": "1",
        "spark.sql.b": "1",
        "spark.sql.c": "1",
        "spark.driver.extraJavaOptions": "-X",
    }
    at_start = tuned | {"spark.sql.a": "2", "spark.driver.extraJavaOptions": "--add-opens=x -X"}
    warnings = list(
        idle_options(log([query(1, [], modifiedConfigs={"spark.sql.b": "2"}), *WORK], at_start), tuned)
    )
    assert [name for name in tuned if any(name in warning for warning in warnings)] == [
        "spark.sql.a",
        "spark.sql.b",
    ]


@pytest.mark.parametrize(
    ("events", "unused"),
    [
        ([query(1, ["BroadcastHashJoin"]), *WORK], (CACHED_PLAN,)),
        ([query(1, ["CartesianProduct"]), *WORK], (CACHED_PLAN,)),
        (WORK, (BROADCAST, CACHED_PLAN)),
        (WORK[1:], (PARTITIONS, BROADCAST, CACHED_PLAN)),
        (FAILURE, ()),
    ],
    ids=["join", "cross join", "no join", "no sql", "failed early"],
)
def test_options_for_what_the_job_lacks_are_unused(log, events, unused):
    assert unused_options(log(events), [PARTITIONS, BROADCAST, CACHED_PLAN, "spark.serializer"]) == unused


def test_sql_options_are_called_idle_for_an_rdd_job(log):
    [warning] = idle_options(log([task(0, 50), job_end()]), {"spark.sql.shuffle.partitions": "8"})
    assert "spark.default.parallelism" in warning
