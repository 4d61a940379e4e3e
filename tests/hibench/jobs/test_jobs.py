"""All ten programs at the tiny scale, in one Spark session."""

import sys
from collections import Counter
from functools import cache
from importlib import import_module

import networkx as nx
import numpy as np
import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from hibench.jobs import NAMES, main, synthetic
from hibench.jobs.checks import WrongAnswer

pytestmark = [pytest.mark.spark, pytest.mark.slow, pytest.mark.xdist_group("jobs")]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
    with session:
        yield session


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@pytest.fixture(scope="module")
def solved(spark, inputs):
    @cache
    def solve(name):
        job, size = tiny(name)
        main.generate(spark, name, "tiny", str(inputs / name))
        data = spark.read.parquet(str(inputs / name))
        return data, job.solve(data, size).localCheckpoint()

    return solve


def tiny(name):
    job = import_module(f"hibench.jobs.{name}")
    return job, job.SIZES["tiny"]


def changed(column, expression):
    return lambda answer: answer.withColumn(column, F.expr(expression))


def without(condition):
    return lambda answer: answer.where(f"not ({condition})")


FAULTS = [
    ("wordcount", changed("count", "if(count = 7, 8, count)"), "number of words"),
    ("wordcount", changed("word", "reverse(word)"), "planted word"),
    ("terasort", changed("position", "id"), "out of order"),
    ("terasort", without("id = 0"), "intact records"),
    ("terasort", changed("payload", "if(id = 31337, key, payload)"), "intact records"),
    ("als", changed("prediction", "2.25"), "R2"),
    ("als", changed("prediction", "if(label > 4, double('nan'), prediction)"), "R2"),
    ("bayes", changed("prediction", "0"), "accuracy"),
    ("kmeans", changed("prediction", "monotonically_increasing_id() % 10"), "purity"),
    ("kmeans", changed("prediction", "monotonically_increasing_id()"), "clusters"),
    ("lr", changed("prediction", "1 - prediction"), "accuracy"),
    ("lr", without("label != prediction"), "number of predictions"),
    ("linear", changed("prediction", "prediction / 2"), "R2"),
    ("rf", changed("prediction", "prediction % 2"), "accuracy"),
    ("pagerank", changed("rank", "1.0d"), "hub"),
    ("pagerank", changed("rank", "if(page = 4321, 0, rank)"), "sum of all ranks"),
    ("nweight", changed("weight", "weight * 1.001"), "tie from vertex 0"),
    ("nweight", without("source = 1234"), "number of vertices"),
]


@pytest.mark.parametrize("name", NAMES)
def test_the_check_accepts_the_answer_and_rejects_each_fault(solved, name):
    job, size = tiny(name)
    _, answer = solved(name)
    job.check(answer, size)
    faults = [fault[1:] for fault in FAULTS if fault[0] == name]
    assert faults
    for spoil, complaint in faults:
        with pytest.raises(WrongAnswer, match=complaint):
            job.check(spoil(answer), size)


def test_wordcount_agrees_with_a_counter(solved):
    data, answer = solved("wordcount")
    assert dict(answer.collect()) == Counter(word for row in data.collect() for word in row.text.split())


def test_pagerank_agrees_with_power_iteration(solved):
    data, answer = solved("pagerank")
    web = nx.DiGraph(dict(data.collect()))
    links = nx.to_scipy_sparse_array(web, nodelist=sorted(web))
    ranks = np.ones(len(web))
    for _ in range(tiny("pagerank")[1].iterations):
        ranks = 0.15 + 0.85 * (ranks / links.sum(axis=1)) @ links
    np.testing.assert_allclose([rank for _, rank in sorted(answer.collect())], ranks)


def test_nweight_keeps_the_largest_entries_of_the_squared_matrix(solved):
    data, answer = solved("nweight")
    _, size = tiny("nweight")
    weights, kept = np.zeros((2, size.vertices, size.vertices))
    for matrix, edges in ((weights, data), (kept, answer)):
        for source, target, weight in edges.collect():
            matrix[source, target] += weight
    np.testing.assert_allclose(np.sort(kept)[:, -size.keep :], np.sort(weights @ weights)[:, -size.keep :])


@pytest.mark.parametrize("name", NAMES)
def test_the_data_does_not_depend_on_partitioning(spark, solved, monkeypatch, name):
    job, size = tiny(name)
    data, _ = solved(name)
    monkeypatch.setattr(synthetic, "rows", lambda spark, count, row_bytes: spark.range(0, count, 1, 1))
    assert sorted(job.generate(spark, size).collect()) == sorted(data.collect())


def test_the_sort_survives_the_optimiser_when_checked_in_the_same_query(spark, solved, inputs):
    solved("terasort")
    main.run(spark, "terasort", "tiny", str(inputs / "terasort"))


def test_finished_input_is_reused_and_unfinished_input_is_replaced(spark, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "part-torn.parquet").write_text("PAR1")
    main.generate(spark, "nweight", "tiny", str(folder))
    made = set(folder.iterdir())
    main.generate(spark, "nweight", "tiny", str(folder))
    assert set(folder.iterdir()) == made
    assert folder / "_SUCCESS" in made
    assert folder / "part-torn.parquet" not in made
