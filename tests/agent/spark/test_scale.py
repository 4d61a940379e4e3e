"""Common sense that the stage model keeps at 400 cores and more, on seeded made-up jobs."""

import random

import pytest

from agent.spark.advice import advise
from agent.spark.choosing import Goal
from agent.spark.model import StageModel
from agent.spark.run import LoggedRun
from perfcollect import read_event_log
from sparkbasics.sizes import GIB, MIB
from testbed import event_logs
from testbed.spark_jobs import MadeUpStage, conf, job_events, job_profile

SEEDS = range(4)
FIXED = "sql.adaptive.enabled=false"


@pytest.fixture
def logged(tmp_path):
    def get(stages, settings="", executors=100, **job):
        given = conf(f"executor.cores=4 executor.instances={executors} {settings}")
        return job_profile(tmp_path, stages, given, executors, 4, **job)

    return get


def computing(milliseconds, tasks, shuffled=0):
    return MadeUpStage([milliseconds] * tasks, shuffled, {"Executor CPU Time": milliseconds * 10**6})


def waiting(milliseconds, tasks, shuffled):
    read = {"Remote Bytes Read": shuffled, "Total Records Read": 5000, "Fetch Wait Time": milliseconds // 2}
    return MadeUpStage([milliseconds] * tasks, shuffled, {"Shuffle Read Metrics": read})


@pytest.mark.parametrize("seed", SEEDS)
def test_a_change_of_one_percent_moves_the_prediction_by_a_few_at_most(logged, seed):
    rng = random.Random(seed)
    executors, partitions = rng.choice([100, 150, 200]), rng.choice([800, 1300, 2100])

    def uneven(tasks):
        return [round(rng.lognormvariate(9, 0.6)) for _ in range(tasks)]

    stages = [MadeUpStage(uneven(1500)), MadeUpStage(uneven(partitions), 50 * MIB, {"JVM GC Time": 200})]
    settings = f"{FIXED} sql.shuffle.partitions={partitions} executor.memory=8000m"
    model = StageModel(LoggedRun(logged(stages, settings, executors)))
    for name, today in (
        ("executor.instances={}", executors),
        ("sql.shuffle.partitions={}", partitions),
        ("executor.memory={}m", 8000),
    ):
        for value in (round(0.99 * today), today - 1, round(1.01 * today)):
            predicted = model.predict(conf(name.format(value)))
            assert predicted.seconds == pytest.approx(model.run.seconds, rel=0.04), (name, value)


@pytest.mark.parametrize("seed", SEEDS)
def test_even_computing_costs_the_same_on_twice_the_cores(logged, seed):
    rng = random.Random(seed)
    executors = rng.choice([100, 125])
    log = logged([computing(rng.randrange(20_000, 60_000), 64 * executors)], executors=executors)
    found = advise([log], Goal(), conf(f"executor.instances={2 * executors}"))
    assert found.predicted.cost == pytest.approx(found.cost, rel=0.02)
    assert found.predicted.seconds == pytest.approx(found.run.seconds / 2, rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("objective", ["time", "cost"])
def test_a_trivial_spill_changes_no_advice(tmp_path, seed, objective):
    rng = random.Random(seed)
    stages = [computing(20_000, 400), computing(rng.randrange(20_000, 60_000), 800, 100 * MIB)]
    settings = conf(f"{FIXED} sql.shuffle.partitions=800 executor.memory=64g executor.cores=4")
    events = job_events(stages, settings, 100, 4, heap=10 * GIB)

    def advice():
        (tmp_path / "app-1").write_text(event_logs.as_text(events))
        return advise([read_event_log(tmp_path / "app-1")], Goal(objective))

    clean = advice()
    task = rng.choice([each for each in events if each["Event"].endswith("TaskEnd")])
    task["Task Metrics"] |= {"Memory Bytes Spilled": 3 * MIB, "Disk Bytes Spilled": MIB}
    assert advice().changes == clean.changes
    assert bool(clean.changes) == (objective == "cost")


def test_only_tasks_that_waited_for_the_network_slow_down_on_more_cores(logged):
    def cost_ratio(stage):
        found = advise([logged([computing(1000, 400), stage])], Goal(), conf("executor.instances=200"))
        return found.predicted.cost / found.cost

    assert cost_ratio(computing(30_000, 3200, 50 * MIB)) < 1.03
    assert cost_ratio(waiting(30_000, 3200, 50 * MIB)) > 1.15


def test_many_small_executors_fetch_more_slowly_than_a_few_large_ones(logged):
    model = StageModel(LoggedRun(logged([computing(5000, 800), waiting(4000, 2000, 5 * MIB)])))
    shapes = ("instances=25 executor.cores=16", "instances=100", "instances=400 executor.cores=1")
    few, usual, many = (model.predict(conf(f"executor.{shape}")).seconds for shape in shapes)
    assert few < 0.95 * usual < 0.8 * many


def test_tasks_that_mostly_fetch_tiny_blocks_are_merged(logged):
    stages = [computing(2000, 1200), waiting(600, 20_000, 200_000)]
    found = advise([logged(stages, f"{FIXED} sql.shuffle.partitions=20000")], Goal())
    assert int(found.settings["spark.sql.shuffle.partitions"]) <= 2000
    assert found.predicted.seconds < 0.7 * found.run.seconds


def test_many_stages_that_each_leave_cores_idle_get_advice(logged):
    stages = [computing(100, 20), *[computing(4000, 20, 100 * MIB)] * 100]
    found = advise([logged(stages, f"{FIXED} sql.shuffle.partitions=20")], Goal())
    assert found.settings == conf("sql.shuffle.partitions=800")


def test_one_slow_task_on_a_new_executor_is_no_cold_start(logged):
    stages = [MadeUpStage([300] * 7), MadeUpStage([300] * 7 + [22_000]), MadeUpStage([300] * 8)]
    model = StageModel(LoggedRun(logged(stages, executors=2)))
    assert model.predict(conf("executor.instances=1")).stages[1][0] > 21


def test_an_interval_is_narrow_for_a_small_change_to_a_long_job_and_wide_for_a_guess(logged):
    def width(stage, change):
        log = logged([computing(1000, 400), stage], f"{FIXED} sql.shuffle.partitions=4000")
        low, high = StageModel(LoggedRun(log)).predict(conf(change)).seconds_interval
        return high / low

    long, short = computing(300_000, 4000, MIB), computing(1000, 4000, MIB)
    assert width(long, "executor.instances=110") < 1.1
    assert width(short, "executor.instances=110") > 1.4
    assert width(long, "sql.shuffle.partitions=800") > 1.8


class TestARunThatGotFewerExecutorsThanItAskedFor:
    @pytest.fixture
    def log(self, tmp_path):
        settings = conf("executor.cores=4 executor.instances=6")
        return job_profile(tmp_path, [computing(10_000, 240)], settings, 3, 4)

    def test_is_said_to_have(self, log):
        assert advise([log], Goal()).warnings == ("The run asked for 6 executors and was granted 3.",)

    def test_is_predicted_on_as_many_as_the_question_names(self, log):
        found = advise([log], Goal(), conf("executor.instances=6"))
        assert found.predicted.seconds == pytest.approx(found.run.seconds / 2, rel=0.03)
        assert "so the cluster must have room" in found.warnings[0]

    def test_gains_nothing_in_a_study_by_asking_for_five(self, log):
        model = StageModel(LoggedRun(log))
        assert model.predict(conf("executor.instances=5")).seconds == pytest.approx(model.run.seconds)


@pytest.mark.parametrize(("heap", "advised_heap"), [("20g", "31g"), ("28g", "56g")])
def test_a_heap_does_not_pass_32g_without_a_word(logged, heap, advised_heap):
    collecting = MadeUpStage([30_000] * 400, metrics={"JVM GC Time": 12_000})
    [change] = advise([logged([collecting], f"executor.memory={heap}")], Goal()).changes
    assert change.after == advised_heap
    assert "From 32g on" in change.reason
