import pytest

from perfcollect import read_event_log
from testbed.event_logs import as_text, job_start, node, opening, query, query_end, sql_event, stage

POOL = "$anonfun$withThreadLocalCaptured$1 at FutureTask.java:266"
SCAN = "FileScan parquet [user#1L] Location: InMemoryFileIndex(1 paths)[s3a://lake/orders/day=1], Pa"


def side(first):
    scan = node("Scan parquet ", SCAN, metrics={"size of files read": 1, "number of output rows": first})
    line = "Exchange hashpartitioning(user#1L, 200), ENSURE_REQUIREMENTS, [plan_id=4]"
    exchange = node(
        "Exchange", line, node("Project", "Project [user#1L]", scan), metrics={"data size": first + 1}
    )
    return node("Sort", "Sort [user#1L ASC NULLS FIRST], false, 0", exchange)


JOIN = node(
    "SortMergeJoin", "SortMergeJoin [user#1L], [user#2L], LeftOuter", side(10), side(20), metrics={"rows": 30}
)


@pytest.fixture
def joined(read):
    def run(description):
        return read(
            query(0, [], description=description),
            query(0, [], "SQLAdaptiveExecutionUpdate", sparkPlanInfo=JOIN),
            sql_event("DriverAccumUpdates", executionId=0, accumUpdates=[[1, 5000]]),
            job_start(0, stages=[0, 1, 2], query=0),
            stage(0, 0, 5, 1, name=POOL, accumulators={10: 7, 11: 800}),
            stage(1, 1, 5, 1, name=POOL, accumulators={20: 9, 21: 900}),
            stage(2, 5, 9, 1, name=POOL, accumulators={30: 63}),
            query_end(0),
            command="org.apache.spark.deploy.SparkSubmit /jobs/report.py",
        )

    return run


def test_operators_get_their_sizes_and_stages(joined):
    profile = joined("count at /jobs/report.py:21")
    assert [(each.kind, each.stages, dict(each.sizes)) for each in profile.queries[0].operators[:5]] == [
        ("SortMergeJoin", (2,), {"rows": 63}),
        ("Sort", (2,), {}),
        ("Exchange", (0,), {"data size": 800}),
        ("Project", (0,), {}),
        ("Scan", (0,), {"size of files read": 5000, "number of output rows": 7}),
    ]
    join, *_ = profile.operators_of(profile.stages[2])
    assert (join.children, join.keys, join.mode) == ((1, 5), ("user",), "LeftOuter")
    assert profile.scanned_bytes == 5000


@pytest.mark.parametrize(
    ("description", "place"),
    [
        ("count at /jobs/report.py:21", "report.py:21"),
        ("count at NativeMethodAccessorImpl.java:0", "count() in report.py"),
        ("Daily totals", "Daily totals"),
        ("Listing 9 paths:<br/>s3://lake/a", "Listing 9 paths: s3://lake/a"),
    ],
)
def test_a_stage_is_named_for_what_it_does_and_where(joined, description, place):
    names = [each.name for each in joined(description).stages]
    assert names[1:] == [f"scan orders, {place}", f"sort-merge join on user, {place}"]


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        ("CometSortMergeJoin", "", {"kind": "SortMergeJoin"}),
        ("CometHashAggregate", "[v#1, k#2], [Partial], [k#2], [partial_sum(v#1)]", {"keys": ("k",)}),
        ("CometHashAggregate", "[v#1], [PartialMerge, Partial], [merge_sum(v#1)]", {"keys": ()}),
        ("CometHashAggregate", "[v#1, k#2], [k#2]", {"keys": ("k",)}),
        ("CometSort", "[v#1, k#2], [k#2 ASC NULLS FIRST]", {"keys": ("k",)}),
        ("CometWindowExec", "[v#1, k#2], [rank(v#1) AS r#3], [k#2], [v#1 ASC NULLS FIRST]", {"keys": ("k",)}),
        ("SortMergeJoin(skew=true)", "", {"kind": "SortMergeJoin"}),
        ("ShuffledHashJoinExecTransformer", "", {"kind": "ShuffledHashJoin"}),
        (
            "PhotonGroupingAgg",
            "(keys=[a#1, f(b#2, 3)], functions=[])",
            {"kind": "HashAggregate", "keys": ("a", "f(...)")},
        ),
        ("ColumnarToRow", "", {"kind": "ColumnarToRow"}),
        ("GpuColumnarExchange", "gpusinglepartitioning$(), false", {"kind": "Exchange", "partitions": 1}),
        (
            "Exchange",
            "RoundRobinPartitioning(8), REPARTITION_BY_NUM, [plan_id=6]",
            {"mode": "roundrobin", "partitions": 8, "origin": "REPARTITION_BY_NUM"},
        ),
        (
            "Exchange",
            f"hashpartitioning({'REQUIRED#1, ' * 9000}64), ENSURE_REQUIREMENTS, [id=#9]",
            {"mode": "hash", "partitions": 64, "origin": "ENSURE_REQUIREMENTS"},
        ),
        (
            "CustomShuffleReader",
            "coalesced and skewed",
            {"kind": "AQEShuffleRead", "mode": "coalesced and skewed"},
        ),
        ("Scan orc spark_catalog.shop.orders", "", {"mode": "orc", "table": "shop.orders"}),
        (
            "Execute InsertIntoHadoopFsRelationCommand",
            "s3a://lake/out, false, Parquet, [path=x]",
            {"kind": "Write", "mode": "parquet", "table": "s3a://lake/out"},
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_an_operator_says_about_itself(read, name, line, expected):
    [operator] = read(query(0, [], sparkPlanInfo=node(name, f"{name} {line}"))).queries[0].operators
    assert {key: getattr(operator, key) for key in expected} == expected


def test_a_plan_may_nest_deeper_than_python_recurses(tmp_path):
    depth = 20_000
    head = '{"nodeName":"BroadcastHashJoin","simpleString":"a \\"}{\\" b","children":['
    plan = head * depth + '],"metadata":{},"metrics":[{"name":"rows","accumulatorId":1}]}' * depth
    started = as_text([query(0, [], sparkPlanInfo="PLAN", modifiedConfigs={"a": "b"})]).replace(
        '"PLAN"', plan
    )
    (tmp_path / "log").write_text(as_text(opening()) + started)
    profile = read_event_log(tmp_path / "log")
    assert (profile.signs.joins, profile.modified_configs) == (depth, {"a": "b"})
    assert profile.queries[0].operators[-2].children == (depth - 1,)


def test_a_description_that_was_cut_inside_a_character_is_read(read):
    assert read(query(0, [], description="load \ud83d")).queries[0].description == "load ?"
