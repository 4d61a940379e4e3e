import pytest

from agent.spark.cost import Prices
from agent.spark.observation import Observation
from agent.spark.observe import observe
from agent.spark.options import BROADCAST, CACHED_PLAN, PARTITIONS, SERIALIZER
from agent.spark.packing import unpack
from perfcollect import read_event_log
from testbed.event_logs import (
    as_text,
    closing,
    executor,
    job_end,
    job_start,
    opening,
    query,
    query_end,
    task,
)

EXITED_WITH_0 = Observation(status="ok", seconds=5)


def work(number=0, nodes=(), **fields):
    jobs = [job_start(number, at=number), task(0, 50), job_end(number=number, at=number)]
    return [query(number, nodes, **fields), *jobs, query_end(number)]


def failed_job(number):
    return [job_start(number, at=number), job_end("java.io.IOException: disk full", number=number, at=number)]


def failed_query(number):
    return [query(number, []), query_end(number, "Cannot broadcast the table", at=number)]


@pytest.fixture
def log(tmp_path):
    def read(events, properties=None, exit_code=0):
        end = [] if exit_code is None else [closing(3_600_000, exit_code)]
        (tmp_path / "app-1").write_text(
            as_text([*opening(properties), executor("driver", 0, 2), *events, *end])
        )
        return read_event_log(tmp_path / "app-1")

    return read


def live(profile, **context):
    return observe(profile, "time", Prices(), EXITED_WITH_0, **context)


@pytest.mark.parametrize(
    ("events", "exit_code", "reason"),
    [
        (work() + failed_job(1), 0, "disk full"),
        (failed_job(0) + work(1), 0, "disk full"),
        (work() + failed_query(1), 0, "Cannot broadcast"),
        (failed_query(0) + work(1), 0, "Cannot broadcast"),
        ([*work(), job_start(1)], 0, "shows a failure"),
        (work(), 1, "shows a failure"),
        (work(), None, "stops before"),
        ([], 0, "no Spark task"),
    ],
    ids=["job", "caught job", "query", "caught query", "unended job", "exit code", "no end", "did nothing"],
)
def test_a_fast_failure_cannot_win(log, events, exit_code, reason):
    baseline = live(log(work()))
    run = live(log(events, exit_code=exit_code), baseline=baseline)
    assert (run.status, run.value) == ("failed", None)
    assert reason in run.reason


def test_a_failure_that_the_baseline_also_catches_is_no_fault(log):
    usual = log(failed_job(0) + work(1))
    assert live(usual).status == live(usual, baseline=live(usual)).status == "ok"


def test_a_log_alone_gives_time_and_cost(log):
    run = observe(log(work(), {"spark.driver.memory": "4g"}), "cost", Prices(core_hour=1, gb_hour=0.5))
    assert (run.status, run.seconds, run.value) == ("ok", 3600, pytest.approx(2 * 1 + 4 * 0.5))


def test_an_option_that_the_job_sets_for_itself_is_named_with_its_value(log):
    java, heap = "spark.driver.extraJavaOptions", "spark.executor.memory"
    passed = {"spark.sql.a": "1", "spark.sql.b": "1", "spark.sql.c": "1", java: "-X", heap: "4g"}
    at_start = passed | {"spark.sql.a": "2", java: "--add-opens=x -X", heap: "4096M"}
    run = live(log(work(modifiedConfigs={"spark.sql.b": "3"}), at_start), passed=passed)
    assert run.set_in_code == {"spark.sql.a": "2", "spark.sql.b": "3"}


def test_the_stored_profile_holds_no_secret(log):
    properties = {"spark.custom.login": "Plum7Kettle", "spark.master": "k8s://me:Plum7Kettle@host"}
    stored = unpack(live(log(work(description="--password Plum7Kettle"), properties)).profile)
    assert stored.sums.tasks == 1
    assert b"Plum7Kettle" not in stored.to_json()


@pytest.mark.parametrize(
    ("events", "idle"),
    [
        (work(nodes=["BroadcastHashJoin"]), [CACHED_PLAN, SERIALIZER]),
        (work(), [BROADCAST, CACHED_PLAN, SERIALIZER]),
        (work()[1:-1], [PARTITIONS, BROADCAST, CACHED_PLAN, SERIALIZER]),
    ],
    ids=["join", "no join", "no sql"],
)
def test_options_for_what_the_job_lacks_are_idle(log, events, idle):
    profile = log(events)
    assert [o for o in (PARTITIONS, BROADCAST, CACHED_PLAN, SERIALIZER) if o.is_idle(profile)] == idle


@pytest.mark.parametrize("name", ["spark.sql.legacy.timeParserPolicy", "spark.sql.files.ignoreCorruptFiles"])
@pytest.mark.parametrize("in_force", ["passed", "another"])
def test_an_option_of_a_family_is_compared_under_its_own_name(log, name, in_force):
    run = live(log(work(), {name: in_force}), passed={name: "passed"})
    assert run.set_in_code == ({} if in_force == "passed" else {name: "another"})
