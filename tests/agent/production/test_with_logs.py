import pytest

from agent.errors import InputError
from agent.production import session
from agent.production.launch.messages import Request
from agent.spark.options import ADAPTIVE, EXECUTOR_HEAP, EXECUTORS, PARTITIONS
from testbed import daily_job

PARTS, HEAP = PARTITIONS.name, EXECUTOR_HEAP.name
GIB = 1024**3


def heap(plan):
    return EXECUTOR_HEAP.amount(plan.config.get(HEAP, "8g")) / GIB


def test_it_starts_with_the_users_settings_follows_the_advice_and_reports_what_it_saved(logged):
    plans = [
        logged.day(size) for size in (0.7, 1.2, 1, 0.6, 1.1, 0.8, 1, 0.9, 1.3, 1, 1.7, 0.8, 1.2, 0.6, 1.6)
    ]
    assert plans[0].config == {}
    assert plans[1].config[PARTS] < 20
    assert "800 tasks" in plans[1].note
    assert {name for plan in plans for name in plan.config if "Java" not in name} == {PARTS}
    status = logged.status
    assert (status.runs, status.failed, status.verdict) == (15, 0, "improved")
    assert status.saved_seconds == pytest.approx(logged.saved, rel=0.2)


@pytest.mark.parametrize("seed", range(2))
def test_an_experiment_leaves_out_what_the_model_expects_nothing_of(logged, seed):
    """With adaptive execution on, it predicts the same time for any number of partitions."""
    logged.study, logged.own[ADAPTIVE.name] = {"seed": seed}, "false"
    configs = [logged.day().config for _ in range(7)]
    assert {config[PARTS] for config in configs if config} <= {4, 8}


def test_memory_comes_down_in_steps_and_resources_do_not_go_up(logged):
    logged.study = {"objective": "cost"}
    plans = [logged.day(size) for size in daily_job.sizes(7)]
    heaps = [heap(plan) for plan in plans]
    assert min(heaps) <= 2
    assert all(now >= min(heaps[:day]) / 2 for day, now in enumerate(heaps) if day)
    assert max(heaps) == 8
    assert max(plan.config.get(EXECUTORS.name, 2) for plan in plans) == 2
    assert logged.status.failed == 0
    assert heap(logged.begin(input_bytes=8 * daily_job.USUAL_BYTES)) * GIB > 8 * daily_job.LIVE_BYTES


def test_small_days_do_not_take_away_the_memory_that_the_largest_needs(logged):
    logged.study = {"objective": "cost"}
    heaps = [heap(logged.day(size)) for size in (4, *[0.5] * 6)]
    assert 4 * daily_job.LIVE_BYTES < min(heaps) * GIB < 8 * GIB


def test_an_option_that_the_code_sets_is_found_and_left_alone(logged):
    logged.in_code = {PARTS: "800"}
    plans = [logged.day() for _ in range(5)]
    assert [PARTS in plan.config for plan in plans] == [False, True, False, False, False]
    assert any(PARTS in warning for warning in logged.status.warnings)


@pytest.mark.parametrize("shows_line", [True, False])
def test_a_change_of_the_users_own_settings_moves_the_baseline(logged, shows_line):
    logged.study = {"space": {PARTS: {"low": 4, "high": 800, "log": True}}}
    for day in range(3):
        logged.own["spark.app.name"] = logged.own["spark.myjob.date"] = f"2026-03-0{day + 1}"
        plan = logged.day(shows_line=shows_line)
    assert plan.config
    logged.own[HEAP] = "6g"
    # Without the line, it takes a run's log to show the change.
    roles = [logged.day(shows_line=shows_line).role for _ in range(3)]
    assert roles[not shows_line :][:2] == ["control", "experiment"]


def test_a_value_that_can_change_the_answer_on_this_spark_is_never_tried(logged):
    logged.own[ADAPTIVE.name], logged.job = "false", {"version": "3.3.0"}
    logged.study = {"space": {ADAPTIVE.name: {"choices": [False, True]}}}
    assert [logged.day().config for _ in range(4)] == [{}] * 4
    assert "SPARK-40588" in logged.status.warnings[0]


def test_a_failure_that_the_log_puts_down_to_the_job_teaches_nothing(logged):
    logged.day()
    logged.job = {"error": "java.io.FileNotFoundException: /data/today"}
    failed = logged.day()
    logged.job = {}
    assert [logged.day().config for _ in range(2)] == [{}, failed.config]


def test_a_failure_that_the_log_puts_down_to_the_settings_is_not_repeated(logged):
    logged.day()
    logged.job = {"error": daily_job.OUT_OF_MEMORY}
    failed = logged.day()
    logged.job = {}
    assert failed.config not in [logged.day().config for _ in range(4)]
    assert "ran out of heap" in logged.status.history[1].failure


def test_recommend_only_advises_and_changes_nothing(logged):
    logged.study = {"production": {"recommend_only": True}}
    assert [logged.day().config for _ in range(3)] == [{}] * 3
    status = logged.status
    assert ([change.option for change in status.recommended], status.saved_seconds) == ([PARTS], 0)


def test_an_earlier_log_stands_in_for_a_space(logged, tmp_path):
    with pytest.raises(InputError, match="space, or an earlier"):
        logged.begin(shows_line=False)
    (tmp_path / "earlier").write_text(daily_job.run(logged.own)[0])
    first = session.begin(Request(logged.state, 20, earlier_log=str(tmp_path / "earlier")))
    logged.finish(first, seconds=20)
    assert (first.config, logged.status.runs) == ({}, 1)
    assert PARTS in logged.begin(shows_line=False).config


def test_record_finds_the_runs_log_among_others_and_refuses_another_runs(logged, tmp_path):
    plan, history = logged.begin(), tmp_path / "history"
    (history / "eventlog_v2_b").mkdir(parents=True)
    (history / "a").write_text(daily_job.run(logged.own | {"spark.sparktune.run": "9-abc"}, 2)[0])
    (history / "eventlog_v2_b/events_1_b").write_text(daily_job.run(logged.own | plan.settings)[0])
    with pytest.raises(InputError, match="log of run 9-abc"):
        logged.finish(plan, log=str(history / "a"))
    logged.finish(plan, log=str(history))
    assert logged.status.history[0].input_bytes == daily_job.USUAL_BYTES
