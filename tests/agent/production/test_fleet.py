"""A fleet of simulated jobs, through the steps of `run --fleet` in this process."""

import json
import multiprocessing
import uuid
from dataclasses import replace

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from agent.errors import InputError
from agent.job.rule_results import Result
from agent.production.fleet.policy import FleetPolicy
from agent.production.fleet.root import FleetRoot
from agent.production.fleet.statement import statement
from agent.production.launch.given import GivenSettings
from agent.production.launch.job import JobCommand
from agent.production.launch.recognition import recognised
from agent.state.journal import JobJournal
from sparkbasics.sizes import GIB
from testbed.simulated_fleet import FleetJob
from testbed.simulated_jobs import Shape, SimulatedJob

OVERSIZED = Shape(8 * GIB, 8, 16, GIB)
HEAP, EXECUTORS = "spark.executor.memory", "spark.executor.instances"
MONTH_END = 27
NO_EXPERIMENTS = {"experiments_a_day": 0}


@pytest.fixture
def job(tmp_path):
    """Makes one, with so many days of past logs."""

    def get(name="sales", past=3, own=OVERSIZED, user="etl", queue="default", **traits):
        made = FleetJob(tmp_path, SimulatedJob.steady(name, **traits), own, user, queue)
        for day in range(-past, 0):
            made.run_untuned(day)
        return made

    return get


@pytest.fixture
def policy(tmp_path):
    def write(**keys):
        (tmp_path / "policy.yaml").write_text(yaml.safe_dump(keys))
        return tmp_path / "policy.yaml"

    return write


def member(line):
    return recognised(GivenSettings(JobCommand().typed(line.split())))


def statement_of(job, month=None):
    return statement(FleetRoot(job.root), month)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("etl.py 2026-01-31", "etl.py 2026-02-01"),
        ("etl.py --day 7 in/hour=03", "--executor-memory 8g etl.py --day 8 in/hour=04"),
        ("--class a.Etl etl-1.4.jar", "--class a.Etl etl-1.5.jar"),
        ("--name load-9glshv61 etl.py", "--name load-a8x0mmq2 etl.py"),
        ("etl.py --password Walnut4Lantern", "etl.py --password Pecan5Candle"),
        ("--conf spark.sparktune.job=x a.py 1", "--conf spark.sparktune.job=x b.py 2"),
    ],
)
def test_lines_that_differ_in_dates_versions_or_settings_are_one_job(one, other):
    assert member(one).id == member(other).id


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("etl.py --table orders", "etl.py --table users"),
        ("etl.py --days 1", "etl.py --days 365"),
        ("/a/main.py", "/b/main.py"),
        ("--class a.Load etl.jar", "--class a.Report etl.jar"),
        ("--name export-invoices etl.py", "--name export-payments etl.py"),
        ("--proxy-user ann etl.py", "--proxy-user bo etl.py"),
        ("--master yarn etl.py", "--master local etl.py"),
        (f"etl.py {'x' * 400}a", f"etl.py {'x' * 400}b"),
    ],
)
def test_in_doubt_a_line_is_another_job(one, other):
    assert member(one).id != member(other).id


def test_a_job_with_past_logs_is_advised_on_its_first_run_and_they_are_no_runs_of_ours(job):
    [first] = (sales := job()).run(0)
    assert first.role == "experiment"
    assert first.cost < sales.attempt(OVERSIZED, 0).cost / 2
    totals = statement_of(sales)["totals"]
    assert (totals["runs"], totals["cost"]) == (1, pytest.approx(first.cost))
    assert job("without_past", past=0).run(0)[0].role == "control"


def test_the_past_gives_the_largest_input(job):
    def smallest_heap(name, past):
        monthly = job(name, past, Shape(8 * GIB, 1, 8, GIB), month_end=3, live_power=1)
        return min(Shape.of(monthly.own.settings | monthly.run(day)[0].config).heap for day in range(4))

    assert smallest_heap("saw_none", past=2) <= 3 * GIB < smallest_heap("saw_a_month_end", past=14)


@pytest.mark.parametrize("change", ["code", "settings", "user"])
def test_a_past_that_may_not_be_this_jobs_is_not_advised_from(job, change):
    sales = job(new_code_on=0 if change == "code" else None)
    today = {
        "settings": replace(sales, own=replace(OVERSIZED, executors=6)),
        "user": replace(sales, user="bo"),
    }
    assert today.get(change, sales).run(0)[0].role == "control"


def test_past_logs_elsewhere_are_found_once_fleet_has_noted_them(job, sparktune, tmp_path):
    sales = job()
    sales.logs.rename(archive := tmp_path / "archive")
    sparktune("fleet", archive, "--start", sales.root)
    assert sales.run(0)[0].role == "experiment"


@pytest.mark.parametrize(
    ("keys", "tuned"),
    [
        ({"fleet": {"include": {"users": "ann"}}}, ["sales"]),
        ({"fleet": {"include": {"queues": ["root.rep*"]}}}, ["stock"]),
        ({"fleet": {"exclude": {"jobs": ["SAL*"]}}}, ["stock"]),
        ({"fleet": {"exclude": {"users": ["ann", "bo"]}}, "jobs": {"sales": {"tune": True}}}, ["sales"]),
        ({"jobs": {"stock.py": {"production": {"quiet_days": ["mon"]}}}}, ["sales"]),
        ({"least_saving": 1000, "jobs": {"stock": {"least_saving": "0,5"}}}, ["stock"]),
        ({"fleet": {"experiments_a_day": 1}}, ["sales"]),
    ],
)
def test_the_policy_says_which_jobs_are_tuned(job, policy, keys, tuned):
    jobs = [job("sales", user="ann"), job("stock", user="bo", queue="reports")]
    assert [each.job.name for each in jobs if each.run(0, policy(**keys))[0].config] == tuned


def test_the_days_limit_starts_afresh_each_day(job, policy):
    path, (sales, stock) = policy(fleet={"experiments_a_day": 1}), (job("sales"), job("stock"))
    sales.run(0, path)
    assert "has had its 1 experiment today" in stock.run(0, path)[0].note
    assert stock.run(1, path)[0].role == "experiment"


def test_a_policy_is_remembered_and_a_wrong_one_leaves_no_job_to_chance(job, policy):
    sales, stock = job("sales"), job("stock")
    assert not sales.run(0, policy(fleet={"exclud": {}}))[0].config
    assert sales.run(1, policy(fleet={"exclude": {"jobs": "stock"}}))[0].config
    assert not stock.run(1)[0].config
    wrong = policy(fleet={"exclud": {}})
    assert [bool(each.run(2, wrong)[0].config) for each in (sales, stock)] == [True, False]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "jobs:\n  etl:\n    production: {deadline: soon}",
            "line 3: production: deadline: soon is not a length",
        ),
        ("objective: cost\nworkload: {submit: a.py}", "line 2: workload: submit: unknown key"),
        ("fleet:\n  experiments_a_day: few", "line 2: fleet: experiments_a_day: must be a whole number"),
    ],
)
def test_a_mistake_in_the_policy_is_named_with_its_line(tmp_path, text, words):
    (tmp_path / "policy.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        FleetPolicy.read(tmp_path / "policy.yaml")


class TestAMonthEndThatRunsOutOfMemory:
    @pytest.fixture
    def tight(self, job):
        return job(past=2, own=Shape(2 * GIB, 1, 8, GIB), month_end=3, live_power=1)

    def test_is_run_again_with_more_which_is_kept_and_charged(self, tight, policy):
        path = policy(repeatable=True, fleet=NO_EXPERIMENTS)
        assert [(each.died, each.config) for each in tight.run(MONTH_END, path)] == [
            (True, {}),
            (False, {HEAP: "4g"}),
        ]
        [after] = tight.run(MONTH_END + 1, path)
        assert after.config[HEAP] == "4g"
        totals = statement_of(tight)["totals"]
        assert (totals["failed"], totals["caused"], totals["rescued"]) == (1, 0, 1)
        own_heap = replace(tight.own, heap=2 * GIB).cost(after.seconds)
        assert totals["saved_cost"] == pytest.approx(own_heap - after.cost, rel=0.01)

    def test_gets_no_more_than_the_ceiling(self, tight, policy):
        attempts = tight.run(
            MONTH_END, policy(repeatable=True, fleet=NO_EXPERIMENTS, production={"ceilings": {HEAP: "3g"}})
        )
        assert [(each.died, each.config) for each in attempts] == [(True, {}), (True, {HEAP: "3g"})]

    def test_is_not_run_again_unless_it_is_repeatable(self, tight):
        assert [each.died for each in tight.run(MONTH_END)] == [True]

    def test_under_our_settings_gets_the_users_own_and_counts_against_us(self, job, policy):
        sales, path = (
            job(past=2, own=Shape(8 * GIB, 1, 8, GIB), month_end=3, live_power=1),
            policy(repeatable=True),
        )
        for day in range(4):
            sales.run(day, path)
        first, retry = sales.run(MONTH_END, path)
        assert (first.died, retry.died, retry.config) == (True, False, {})
        assert not any(sales.run(day, path)[0].died for day in (MONTH_END + 1, MONTH_END + 30))
        assert statement_of(sales)["totals"]["caused"] == 1

    def test_loses_the_kept_memory_with_a_revert_or_new_settings(self, tight, policy):
        tight.run(MONTH_END, policy(repeatable=True))
        assert replace(tight, own=replace(tight.own, heap=3 * GIB)).run(MONTH_END + 1)[0].config == {}
        FleetRoot(tight.root).switch_to(is_reverted=True)
        assert tight.run(MONTH_END + 2)[0].config == {}


@pytest.mark.parametrize("results", [[Result(0.5, None)] * 2, [Result(0.5, 0.9), Result(0.5, 1.0)] * 5])
def test_a_rule_that_keeps_failing_is_tried_in_one_week_of_five(job, results, tmp_path):
    sales, configs = job(past=2), []
    for week in range(5):
        in_a_new_fleet = replace(sales, url=str(tmp_path / f"root-{week}"))
        for result in results * 5:
            FleetRoot(in_a_new_fleet.root).note_result(("idle_executors",), result)
        configs.append(in_a_new_fleet.run(7 * week)[0].config)
        (sales.logs / "today").unlink()
    assert all(configs)
    assert sum(EXECUTORS in config for config in configs) == 1


def test_executors_keep_coming_down_while_runs_show_room_that_the_first_log_did_not(job):
    sales = job(own=Shape(2 * GIB, 20, 48, GIB), crowding=0.08, blocks=10)
    last = [sales.run(day)[0] for day in range(6)][-1]
    assert last.config[EXECUTORS] <= 3
    assert last.seconds <= 1.05 * sales.attempt(sales.own, 5).seconds


def test_a_heap_that_suited_the_old_code_is_not_given_to_new_code_that_needs_more(job):
    sales = job(own=Shape(4 * GIB, 4, 16, GIB), live_bytes=1.45 * GIB, serial_seconds=5, new_code_on=8)
    attempts = [sales.run(day)[0] for day in range(12)]
    assert "2g" in [attempt.config.get(HEAP) for attempt in attempts[:8]]
    assert not any(attempt.died for attempt in attempts)


def test_the_statement_holds_the_true_saving_by_job_user_queue_and_month(job, sparktune, tmp_path):
    jobs = [
        job("=sales<b>", 6, user="ann", noise=0.03),
        job("stock", 6, user="bo", queue="reports", noise=0.03),
    ]
    saved = dict.fromkeys(("2026-10", "2026-11"), 0)
    for day in range(MONTH_END - 5, MONTH_END + 3):
        for each in jobs:
            month = "2026-10" if day < MONTH_END else "2026-11"
            saved[month] += each.attempt(each.own, day).cost - each.run(day)[0].cost
    out = tmp_path / "statement"
    done = sparktune("status", "--fleet", jobs[0].root, "--month", "2026-10", "--out", out, "--json")
    october, whole = json.loads(done.stdout), statement_of(jobs[0])
    for found, truth in ((october, saved["2026-10"]), (whole, sum(saved.values()))):
        low, high = found["totals"]["saved_cost_interval"]
        assert 0.85 * truth < low < truth < high < 1.15 * truth
    assert {each["name"]: each["runs"] for each in october["users"]} == {"ann": 5, "bo": 5}
    assert sum(each["saved_cost"] for each in october["queues"]) == pytest.approx(
        october["totals"]["saved_cost"]
    )
    rule = next(each for each in whole["rules"] if each["name"] == "idle_executors")
    assert rule["realised"] == pytest.approx(rule["predicted"], abs=0.1)

    assert "<b>" not in (out / "report.html").read_text().partition("=sales")[2][:6]
    assert "\n'=sales<b>," in (out / "statement.csv").read_text()
    gauges = {
        each.name: each.samples
        for each in text_string_to_metric_families((out / "sparktune.prom").read_text())
    }
    assert {each.labels["name"] for each in gauges["sparktune_job_cost"]} == {"=sales<b>", "stock"}
    assert gauges["sparktune_fleet_saved_cost"][0].value == pytest.approx(october["totals"]["saved_cost"])


def test_a_months_figures_outlast_the_runs_that_are_kept(job, policy, monkeypatch):
    monkeypatch.setattr("agent.job.history.WINDOW", 4)
    monkeypatch.setattr("agent.job.history.BATCH", 3)
    hourly, path = job(past=0, own=Shape(2 * GIB, 1, 2, GIB)), policy(production={"recommend_only": True})
    spent = sum(hourly.run(number // 10, path)[0].cost for number in range(15))
    totals = statement_of(hourly, "2026-10")["totals"]
    assert (totals["runs"], totals["cost"]) == (15, pytest.approx(spent))


def test_the_statement_prices_what_is_still_wrong_in_the_code(job):
    (sales := job(past=0, own=Shape(2 * GIB, 1, 2, GIB), blocks=40, scan_seconds=1, shuffle_seconds=400)).run(
        0
    )
    [row] = statement_of(sales)["jobs"]
    assert [each["kind"] for each in row["findings"]] == ["spill"]
    assert 0.05 * row["cost"] < row["code_saving"] < 0.4 * row["cost"]


def _run_together(job, path, barrier):
    barrier.wait()
    job.run(0, path)


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_fifty_jobs_that_start_at_once_lose_no_event_and_keep_to_the_limit(job, policy, request, store):
    url = f"{request.getfixturevalue('s3').url}/{uuid.uuid4().hex}" if store == "s3" else ""
    # Loaded here once, and not by each of the fifty.
    FleetRoot(url or ".").states()
    own = Shape(8 * GIB, 1, 2, GIB)
    jobs = [replace(job(f"job_{number}", 1, own), url=url) for number in range(50)]
    path, processes = policy(fleet={"experiments_a_day": 7}), multiprocessing.get_context("fork")
    barrier = processes.Barrier(len(jobs))
    started = [processes.Process(target=_run_together, args=(each, path, barrier)) for each in jobs]
    for process in started:
        process.start()
    for process in started:
        process.join()
    journals = [JobJournal(state) for state in FleetRoot(jobs[0].root).states()]
    assert [(each.length, each.history.run_count) for each in journals] == [(3, 1)] * 50
    assert sum(each.history.recent[0].role == "experiment" for each in journals) == 7
