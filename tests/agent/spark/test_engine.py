"""What a log says of a native engine: what it would gain, and what it left to Spark."""

import json

import pytest

from agent.spark.dataflow import dataflow_of
from agent.spark.engine.switch import OPTION, EngineSwitch
from agent.spark.holds import Hold
from sparkbasics.containers import container_bytes
from sparkbasics.engines import COMET, engine_of
from testbed.recorded import recorded
from testbed.spark_jobs import MadeUpStage, conf, job_profile, write_job
from tests.support.plans import scan_and_sum

JAR = "/jars/comet.jar"
OFF_HEAP = "executor.memory=16g memory.offHeap.enabled=true memory.offHeap.size=4g"


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("CometNativeScan parquet", "Comet"),
        ("ProjectExecTransformer", "Gluten"),
        ("VeloxColumnarToRow", "Gluten"),
        ("PhotonGroupingAgg", "Photon"),
        ("Execute GpuInsertIntoHadoopFsRelationCommand", "RAPIDS"),
        ("ColumnarToRow", None),
        ("Scan parquet Transformer", None),
        ("ScriptTransformation", None),
    ],
)
def test_an_engine_is_known_by_its_operators(name, engine):
    assert getattr(engine_of(name), "name", None) == engine


def test_under_comet_a_seed_is_held_and_an_append_is_seen():
    log = recorded("under_comet", "4.1")
    assert log.engine is COMET
    assert Hold.of_logs([log]).covers("spark.sql.shuffle.partitions")
    assert "appends to file:/lake/drawn" in map(str, dataflow_of(log).writes)
    assert not {"cpu_share", "cpu_seconds"} & {*log.metrics, *log.totals}


def test_sql_on_parquet_is_promised_a_gain_apart_from_the_settings(advised):
    advice = advised(**scan_and_sum())
    low, high = advice.engine.speedup_interval
    assert 1 < low < advice.engine.speedup < high
    assert not any("comet" in f"{name}={value}".lower() for name, value in advice.settings.items())


@pytest.mark.parametrize(
    ("job", "what"),
    [
        (scan_and_sum("csv"), "the csv scan of sales"),
        (scan_and_sum(between=["BatchEvalPython [f(k#1)]"]), "a Python UDF"),
        ({"stages": [MadeUpStage([9000] * 64, 1e8)], "sql": False, "version": "4.1.0"}, "RDD code"),
    ],
    ids=["csv", "udf", "rdd"],
)
def test_what_would_stay_in_spark_is_named_and_no_gain_is_promised(advised, job, what):
    engine = advised(**job).engine
    assert (engine.is_likely, engine.share < 0.25, engine.stays[0].what) == (False, True, what)
    assert what in engine.note


@pytest.mark.parametrize(
    ("job", "why"),
    [
        (scan_and_sum() | {"version": "4.3.0"}, "no Comet, a native engine, for Spark 4.3"),
        (scan_and_sum() | {"version": "3.5.2-amzn-1"}, "built for Apache's Spark"),
        (scan_and_sum(engine="Gpu"), "already runs under RAPIDS"),
    ],
)
def test_there_is_no_figure_where_it_cannot_run(advised, job, why):
    engine = advised(**job).engine
    assert (engine.speedup, engine.speedup_interval) == (None, None)
    assert why in engine.note


@pytest.mark.parametrize("engine", ["Comet", "Photon", "Gpu"])
def test_a_part_that_falls_back_is_a_finding_with_its_cause_and_price(advised, engine):
    [finding] = advised(**scan_and_sum(engine=engine, between=["Generate inline(k#1)"])).findings
    assert (finding.kind, "leaves an explode to Spark" in finding.what) == ("engine fallback", True)
    assert finding.seconds > 10
    assert finding.cost > 0
    assert not advised(**scan_and_sum(engine=engine)).findings


def test_native_cpu_is_not_taken_for_waiting(advised):
    """Spark's own tasks with so little CPU time wait for storage, which more of them would slow."""
    asked = {"settings": "executor.instances=4", "what_if": "executor.instances=16"}
    waiting, native = (advised(**scan_and_sum(engine=engine), **asked) for engine in ("", "Comet"))
    assert native.predicted.seconds < 0.95 * waiting.predicted.seconds


def test_a_smaller_heap_leaves_an_engine_all_its_memory_beside_the_heap(advised):
    job = scan_and_sum(engine="Comet") | {"heap": 2**28}
    settings = advised(**job, settings=OFF_HEAP, objective="cost").settings
    assert settings["spark.executor.memory"] != "16g"
    after = conf(f"master=yarn {OFF_HEAP}") | settings
    beside = container_bytes(after, "executor") - container_bytes(
        conf(f"executor.memory={settings['spark.executor.memory']}"), "executor"
    )
    assert beside >= 5.6 * 2**30 - 2**20


def test_advise_and_fleet_give_the_line_that_tries_it(sparktune, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    log = write_job(logs / "app-1", **scan_and_sum())
    advised = json.loads(sparktune("advise", log, "--json").stdout)["engine"]
    assert advised["command"].startswith("sparktune tune --engine comet --budget 8 -- --master")
    fleet = json.loads(sparktune("fleet", logs, "--json", "--out", tmp_path / "out").stdout)
    [job] = fleet["jobs"]
    assert job["engine"]["speedup"] == advised["speedup"]
    assert 0 < job["engine"]["saving"] < job["cost"]
    assert fleet["totals"]["total_saving"] == pytest.approx(job["saving"] + job["code_saving"])


def switched_on(settings, jar=JAR):
    switch = EngineSwitch.of(COMET, jar, conf(settings))
    return [switch.spelt_out({OPTION: division}) for division in switch.shares]


@pytest.mark.parametrize(
    "settings",
    [
        "master=yarn executor.memory=20g",
        "master=yarn executor.memory=8g executor.memoryOverhead=3g",
        f"master=k8s://host kubernetes.resource.type=python {OFF_HEAP}",
        "master=spark://host executor.memory=1g",
    ],
)
def test_every_division_of_the_memory_keeps_the_container(settings):
    divisions = switched_on(settings)
    assert len(divisions) > 1
    for each in divisions:
        after, before = (
            container_bytes(given, "executor") for given in (conf(settings) | each, conf(settings))
        )
        assert after == pytest.approx(before, abs=2**20)


def test_nothing_of_the_jobs_own_is_lost():
    own = "plugins=a.B driver.extraClassPath=/own/* yarn.dist.jars=own.jar shuffle.manager=c.Celeborn"
    settings = switched_on(f"master=yarn {own}")[0]
    assert settings["spark.plugins"] == "a.B,org.apache.spark.CometPlugin"
    assert settings["spark.driver.extraClassPath"] == f"/own/*:{JAR}:comet.jar"
    assert settings["spark.yarn.dist.jars"] == f"own.jar,{JAR}"
    assert (settings.get("spark.shuffle.manager"), settings["spark.comet.shuffle.enabled"]) == (None, "false")


def test_a_run_counts_only_if_the_engine_ran_in_the_memory_that_it_was_given(tmp_path):
    switch = EngineSwitch.of(COMET, JAR, conf("master=local[2] driver.memory=4g"))
    config = {OPTION: "comet with 50% off heap"}

    def why(engine, settings=""):
        given = switch.spelt_out(config) | conf(settings)
        return switch.why_not_counted(
            job_profile(tmp_path, settings=given, **scan_and_sum(engine=engine)), config
        )

    assert why("Comet") == ""
    assert "took over no operator" in why("")
    assert "sets spark.memory.offHeap.size" in why("Comet", "memory.offHeap.size=9g")
    assert "No event log" in switch.why_not_counted(None, config)
