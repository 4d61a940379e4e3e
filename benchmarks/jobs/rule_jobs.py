"""Tiny jobs, each with a fault that a rule looks for: spark-submit rule_jobs.py NAME TABLES OUTPUT"""

import sys

from pyspark.sql import DataFrame, SparkSession

name, tables, _ = sys.argv[1:]
spark = SparkSession.builder.appName(name).getOrCreate()
sql, java_context = spark.sql, spark.sparkContext._jsc


def run(frame: DataFrame) -> None:
    frame.write.format("noop").mode("overwrite").save()


def slow(column: str, every: int, milliseconds: int = 10) -> str:
    """Returns an expression that pauses at some rows, so that its time does not depend on a busy machine."""
    return f"if(pmod({column}, {every}) = 0, java_method('java.lang.Thread', 'sleep', {milliseconds}L), '')"


def read(table: str) -> DataFrame:
    return spark.read.csv(f"{tables}/{table}", "id long, token string")


def totals() -> None:
    run(sql("SELECT id % 1000, count(*) FROM range(0, 20000, 1, 2) GROUP BY 1"))


def cached_totals() -> None:
    run(sql("SELECT id % 1000, count(*) FROM range(0, 20000, 1, 2) GROUP BY 1").cache())


def small_files() -> None:
    run(read("many"))


def slow_scan() -> None:
    run(read("one").selectExpr(slow("id", 200)))


def long_scan() -> None:
    run(read("large").selectExpr(slow("id", 1000)))


def slow_after_shuffle() -> None:
    run(sql("SELECT id % 30000 AS id FROM range(0, 60000, 1, 2)").distinct().selectExpr(slow("id", 150)))


def wide_sort() -> None:
    rows = sql("SELECT id, repeat(string(id), 60) AS payload FROM range(0, 700000, 1, 2)")
    run(rows.repartition("id").sortWithinPartitions("payload"))


def lookup_join() -> None:
    run(
        sql("""
        SELECT * FROM (SELECT id, id % 20000 AS shop FROM range(0, 400000, 1, 2))
        JOIN (SELECT id AS shop, string(id) AS label FROM range(0, 20000, 1, 2)) USING (shop)""")
    )


def _hot_join() -> DataFrame:
    clicks = sql(
        "SELECT if(id % 10 < 9, 7, id div 10) AS user, xxhash64(id) AS page FROM range(0, 300000, 1, 4)"
    )
    users = sql("SELECT id AS user, string(id % 97) AS plan FROM range(0, 30000, 1, 2)")
    return clicks.join(users, "user").selectExpr("user", f"{slow('page', 800)} || plan AS label")


def hot_key() -> None:
    run(_hot_join())


def hot_key_totals() -> None:
    run(_hot_join().groupBy("user").agg({"label": "count"}))


def large_cache() -> None:
    rows = sql("SELECT repeat(string(id), 150) FROM range(0, 400000, 1, 16)").cache()
    run(rows)
    run(rows)


def live_objects() -> None:
    strings = "transform(sequence(1, 1500000), n -> string(n + id))"
    run(sql(f"SELECT hash({strings}) FROM range(0, 16, 1, 2)"))


def one_long_task() -> None:
    run(sql(f"SELECT {slow('id', 1, 6000)} FROM range(0, 1, 1, 1)"))


def shuffled_objects() -> None:
    java_context.textFile(f"{tables}/one").zipWithIndex().repartition(2).count()


def large_result() -> None:
    sql("SELECT sha2(string(id), 256) FROM range(0, 50000, 1, 4)").collect()


def large_object() -> None:
    jvm, texts = spark._jvm, java_context.wholeTextFiles(f"{tables}/one").values().rdd()
    assert jvm, "A classic session always has a JVM."
    by_kryo = jvm.org.apache.spark.sql.Encoders.kryo(jvm.java.lang.Class.forName("java.lang.String"))
    run(DataFrame(spark._jsparkSession.createDataset(texts, by_kryo).toDF(), spark))


def slow_lookup() -> None:
    shops = sql(f"SELECT id, {slow('id', 10, 4000)} FROM range(0, 10, 1, 1)")
    run(spark.range(1000).join(shops.hint("broadcast"), "id"))


def huge_row() -> None:
    run(sql("SELECT size(array_repeat(id, int(id) + 75000000)) FROM range(0, 1, 1, 1)"))


try:
    globals()[name]()
finally:
    spark.stop()
