"""Cost and advice for jobs that pay for machines, and questions about a larger input."""

import json
from pathlib import Path

import pytest

from agent.spark.cost import LIST_PRICES
from agent.spark.observe import observe
from perfcollect import read_event_log
from sparkbasics.sizes import GIB, MIB
from testbed import event_logs
from testbed.spark_jobs import MadeUpStage, caching, conf, job_events, write_job

EXAMPLES = Path(__file__).parents[3] / "examples/machines"
DATABRICKS = conf(
    "master=spark://10.0.0.1:7077 executor.memory=46g databricks.clusterUsageTags.clusterNodeType=large"
)
MACHINES = """
currency: EUR
machines:
  large: {cores: 8, memory: 64g, hour: 1.0}
  lean: {cores: 8, memory: 32g, hour: 0.7}
"""
BUSY = [MadeUpStage([56_000] * 64 * 8)]
MOSTLY_IDLE = [MadeUpStage([600_000] * 14), MadeUpStage([1000] * 64)]
EMR_CONTAINERS = conf("executor.cores=4 executor.memory=9g executor.instances=8")
EMR_NODE = {"yarn.nodemanager.resource.memory-mb": "24576", "yarn.nodemanager.resource.cpu-vcores": "8"}


@pytest.fixture
def advice(sparktune):
    return lambda *arguments: json.loads(sparktune("advise", *arguments, "--json").stdout)


@pytest.fixture
def machines(tmp_path):
    (tmp_path / "machines.yaml").write_text(MACHINES)
    return tmp_path / "machines.yaml"


@pytest.fixture
def databricks(tmp_path):
    return lambda stages: write_job(tmp_path / "app-1", stages, DATABRICKS, 8, 8, heap=12 * GIB)


def emr_log(path, stages, cluster_age=200, place=1, executors=8, settings=()):
    """Two executors share each node."""
    given = EMR_CONTAINERS | conf(f"executor.instances={executors}") | dict(settings)
    events = job_events(stages, given, executors, 4, 5 * GIB, version="3.5.0-amzn-1", hadoop=EMR_NODE)
    events[2]["App ID"] = f"application_{event_logs.EPOCH - 1000 * cluster_age}_{place:04}"
    for each in (each for each in events if each["Event"].endswith("ExecutorAdded")):
        each["Executor Info"]["Host"] = f"node-{int(each['Executor ID']) // 2}"
    path.write_text(event_logs.as_text(events))
    return path


def test_on_databricks_a_smaller_heap_alone_saves_nothing(advice, databricks):
    log = databricks(BUSY)
    asked = advice(log, "--what-if", "spark.executor.memory=20g")
    assert (asked["bill"], asked["predicted"]["cost"]) == ("machines", pytest.approx(asked["cost"]))
    assert "pays for machines" in asked["warnings"][0]
    found = advice(log, "--objective", "cost")
    assert (found["changes"], found["findings"], found["predicted"]["cluster"]) == ([], [], found["cluster"])
    assert advice(log, "--objective", "cost", "--bill", "containers")["changes"]


def test_a_real_databricks_log_names_its_machines(advice, shared):
    found = advice(shared / "data/platform-logs/databricks-tags-edited")
    assert (found["cluster"]["nodes"], found["cluster"]["machine"]) == (2, "m6gd.2xlarge")


def test_cost_is_nodes_times_time_with_the_driver(advice, databricks, machines):
    found = advice(databricks(BUSY), "--machines", machines)
    assert (found["cost"], found["currency"]) == (pytest.approx(9 * found["seconds"] / 3600), "EUR")


def test_a_heap_that_is_mostly_unused_is_advised_a_leaner_machine_and_no_flag(advice, databricks, machines):
    found = advice(databricks(BUSY), "--machines", machines, "--objective", "cost")
    cluster = found["predicted"]["cluster"]
    assert (cluster["machine"], cluster["nodes"], found["changes"]) == ("lean", 8, [])
    assert found["predicted"]["cost"] == pytest.approx(found["cost"] * 6.6 / 9)


def test_idle_workers_are_advised_away_on_the_screen_the_page_and_in_fleet(sparktune, databricks, tmp_path):
    log = databricks(MOSTLY_IDLE)
    done = sparktune("advise", log, "--objective", "cost", "--out", tmp_path / "out")
    assert "Cluster: 8 nodes of large -> 2 nodes of large" in done.stdout
    assert "2 nodes of large" in (tmp_path / "out/report.html").read_text()
    [job] = json.loads(sparktune("fleet", log, "--json", "--cache", tmp_path / "cache").stdout)["jobs"]
    assert (job["cluster"]["nodes"], job["saving"]) == (2, pytest.approx(job["cost"] * 2 / 3, rel=0.02))


@pytest.mark.parametrize(
    ("age", "place", "bill"), [(200, 1, "machines"), (9000, 1, "containers"), (200, 40, "containers")]
)
def test_an_emr_cluster_is_the_jobs_own_if_it_was_started_for_it(advice, tmp_path, age, place, bill):
    assert advice(emr_log(tmp_path / "app-1", BUSY, age, place))["bill"] == bill


def test_executors_fill_the_machine_that_is_asked_about(advice, tmp_path, machines):
    log = emr_log(tmp_path / "app-1", BUSY)
    found = advice(log, "--machines", machines, "--what-if", "machine=large", "--what-if", "nodes=6")
    assert (found["cluster"]["machine"], found["cluster"]["nodes"]) == ("lean", 4)
    changes = {each["option"]: each["after"] for each in found["changes"]}
    # Two containers take a node's 48 GiB, and the application master takes one's place.
    assert changes == conf("executor.instances=11 executor.memory=22336m")


def test_new_nodes_take_minutes_so_autoscaling_suits_only_a_long_pause(advice, tmp_path):
    def autoscales(pause):
        stages = [MadeUpStage([300_000] * 64), MadeUpStage([pause]), MadeUpStage([300_000] * 64)]
        log = emr_log(tmp_path / "app-1", stages, settings=conf("shuffle.service.enabled=true"))
        return advice(log, "--objective", "cost")["predicted"]["cluster"]["autoscales"]

    assert [autoscales(pause) for pause in (600_000, 6_000_000)] == [False, True]


def test_a_study_counts_cost_as_advise_does_and_pays_for_nodes_that_a_run_left_unused(advice, tmp_path):
    def observed(log, baseline=None):
        return observe(read_event_log(log), "cost", LIST_PRICES, baseline=baseline)

    first = observed(log := emr_log(tmp_path / "app-1", MOSTLY_IDLE[:1]))
    assert first.value == pytest.approx(advice(log)["cost"])
    later = emr_log(tmp_path / "app-2", MOSTLY_IDLE[:1], 9000, 12, executors=4)
    assert observed(later, first).value == pytest.approx(first.value)


@pytest.mark.parametrize("example", sorted(EXAMPLES.iterdir()), ids=lambda path: path.name)
def test_each_example_file_is_read(advice, databricks, example):
    assert advice(databricks(BUSY), "--machines", example)["cost"] > 0


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("64g", "64"), "line 4: machines: large: memory: 64 is not a size"),
        (("hour: 0.7", "price: 0.7"), "line 5: machines: lean: price: unknown key"),
        (("currency: EUR", "node: small"), "line 2: node: small is not among the machines"),
    ],
)
def test_a_mistake_in_the_machines_file_is_named_with_its_line(sparktune, databricks, machines, edit, words):
    machines.write_text(MACHINES.replace(*edit))
    done = sparktune("advise", databricks(BUSY), "--machines", machines)
    assert (done.returncode, words in done.stderr) == (2, True)


@pytest.mark.parametrize("amount", ["3x", "3,0 X", "+200%", "96g"])
def test_three_times_the_input_takes_three_times_the_work(advice, tmp_path, amount):
    reading = MadeUpStage([20_000] * 256, metrics={"Input Metrics": {"Bytes Read": 128 * MIB}})
    log = write_job(tmp_path / "app-1", [reading], executors=4, cores=4, sql=False)
    found = advice(log, "--what-if", f"input={amount}")
    predicted = found["predicted"]
    assert (predicted["seconds"], predicted["cost"]) == pytest.approx(
        (3 * found["seconds"], 3 * found["cost"]), rel=0.03
    )


def test_what_gives_way_first_is_named_with_the_input_at_which_it_does(sparktune, advice, tmp_path):
    sorting = MadeUpStage([5000] * 64, 50 * MIB, {"Peak Execution Memory": 100 * MIB})
    stages, settings = [*caching(64, 256 * MIB), sorting], conf("executor.memory=4g")
    log = write_job(tmp_path / "app-1", stages, settings, 16, 4, sql=False)
    found = advice(log, "--what-if", "input=4x")
    assert [(each["kind"], round(each["growth"], 1)) for each in found["gives_way"]] == [
        ("cache", 2.2),
        ("spill", 5.7),
    ]
    assert found["predicted"]["seconds"] > 8 * found["seconds"]
    assert "At 2.2 times the input: The cache" in sparktune("advise", log, "--what-if", "input=4x").stdout


@pytest.mark.parametrize("question", ["input=2", "input=0x", "nodes=3", "machine=large"])
def test_a_question_that_cannot_be_meant_is_refused(sparktune, tmp_path, question):
    done = sparktune("advise", write_job(tmp_path / "app-1", BUSY), "--what-if", question)
    assert (done.returncode, "--what-if" in done.stderr) == (2, True)
