"""A small PySpark job for each kind of write, and for each way in which an answer depends on partitioning.

    spark-submit jobs.py LAKE LOGS NAME...

Each named job runs as an application of its own, writes under LAKE, and leaves its event log in LOGS/NAME.
"""

import sys
from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

JOBS = {}
LITERAL = "Plum7Kettle"


def job(function):
    JOBS[function.__name__] = function
    return function


def users(spark):
    """A cached aggregate, whose partitions adaptive execution does not merge."""
    orders = spark.range(0, 6000, numPartitions=2).selectExpr("id % 300 AS user", "id % 17 / 7 AS spent")
    return orders.groupBy("user").agg(F.sum("spent").alias("spent")).cache()


def save(frame, lake):
    frame.write.mode("overwrite").parquet(f"{lake}/out")


def wide(spark, *last):
    """Spark prints only the first 25 columns of a list."""
    return users(spark).select("user", *((F.col("spent") + n).alias(f"c{n}") for n in range(40)), *last)


def java_rdd(spark):
    return spark.sparkContext._jsc.parallelize(list(range(100)))


# The answer does not depend on partitioning


@job
def plain(spark, lake):
    users(spark).write.mode("overwrite").option("header", True).option("sep", ";").csv(f"{lake}/csv")
    users(spark).write.mode("overwrite").json(f"{lake}/json")
    first = spark.read.csv(f"{lake}/csv", header=True, sep=";", inferSchema=True)
    second = spark.read.json(f"{lake}/json").withColumnRenamed("spent", "operand")
    doubled = F.udf(lambda user: 2 * user, "long")
    ranked = first.join(second, "user").withColumn("rank", F.rank().over(Window.orderBy("spent")))
    save(ranked.withColumn("twice", doubled("user")).dropDuplicates(["user"]).orderBy("rank"), lake)


@job
def plain_wide(spark, lake):
    save(wide(spark), lake)


@job
def plain_rdd(spark, lake):
    java_rdd(spark).distinct().count()


# It does


@job
def seeded_rand(spark, lake):
    save(users(spark).withColumn("draw", F.rand(42)), lake)


@job
def unseeded_rand(spark, lake):
    save(users(spark).selectExpr("*", "rand() AS draw", "uuid() AS token").sample(0.5), lake)


@job
def other_seeded_calls(spark, lake):
    calls = ["randn(7)", "uuid()", "shuffle(array(1, 2, 3))"]
    calls += ["uniform(0, 9, 7)", "randstr(5, 7)"] if spark.version >= "4" else []
    save(users(spark).selectExpr(*(f"{call} AS c{n}" for n, call in enumerate(calls))), lake)


@job
def wide_rand(spark, lake):
    save(wide(spark, F.rand(42).alias("draw")), lake)


@job
def rand_in_a_long_call(spark, lake):
    save(users(spark).select(F.array(*(F.col("spent") + n for n in range(30)), F.rand(42)).alias("a")), lake)


@job
def ids(spark, lake):
    numbered = users(spark).withColumn("id", F.monotonically_increasing_id())
    save(numbered.withColumn("part", F.spark_partition_id()), lake)


@job
def random_split(spark, lake):
    save(users(spark).randomSplit([0.8, 0.2], seed=42)[1], lake)


@job
def sample_by(spark, lake):
    save(users(spark).sampleBy(F.col("user") % 2, {0: 0.5, 1: 0.1}, seed=42), lake)


@job
def rdd_sample(spark, lake):
    java_rdd(spark).sample(False, 0.5, 42).count()


@job
def rdd_index(spark, lake):
    java_rdd(spark).zipWithIndex().count()


@job
def k_means(spark, lake):
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler

    points = VectorAssembler(inputCols=["user", "spent"], outputCol="features").transform(users(spark))
    KMeans(k=2, seed=42, maxIter=1).fit(points)


@job
def stream(spark, lake):
    users(spark).write.mode("overwrite").parquet(f"{lake}/events")
    events = spark.readStream.schema("user long, spent double").parquet(f"{lake}/events")
    query = events.dropDuplicates(["user"]).writeStream.option("checkpointLocation", f"{lake}/checkpoint")
    query.trigger(availableNow=True).start(f"{lake}/streamed").awaitTermination()


# The log cannot show


@job
def map_in_pandas(spark, lake):
    save(users(spark).mapInPandas(lambda frames: frames, "user long, spent double"), lake)


@job
def python_rdd(spark, lake):
    save(users(spark).rdd.zipWithIndex().map(lambda pair: (pair[0].user, pair[1])).toDF(), lake)


@job
def rdd_glom(spark, lake):
    java_rdd(spark).glom().count()


@job
def frame_as_rdd(spark, lake):
    users(spark).unpersist().withColumn("draw", F.rand(42))._jdf.javaRDD().count()


# Writes


@job
def file_modes(spark, lake):
    for mode in ("append", "overwrite", "errorifexists", "ignore"):
        users(spark).write.mode(mode).parquet(f"{lake}/{mode}")
    users(spark).withColumn("day", F.lit(1)).write.partitionBy("day").orc(f"{lake}/by day")
    users(spark).write.format("noop").mode("append").save()


@job
def tables(spark, lake):
    users(spark).write.saveAsTable("created")
    users(spark).write.mode("append").saveAsTable("created")
    spark.sql("CREATE TABLE selected USING parquet AS SELECT 1 AS user")
    spark.sql("INSERT OVERWRITE selected VALUES (2)")
    spark.sql("CREATE TEMPORARY VIEW seen AS SELECT 1")
    spark.sql("TRUNCATE TABLE selected")
    spark.sql("DROP TABLE created")


@job
def hive(spark, lake):
    spark.sql("CREATE TABLE sales (user long) PARTITIONED BY (day string) STORED AS textfile")
    spark.sql(f"INSERT INTO sales PARTITION (day = '{LITERAL}') SELECT id FROM range(3)")
    spark.sql("CREATE TABLE totals STORED AS textfile AS SELECT 1 AS user")
    spark.sql("INSERT OVERWRITE totals SELECT id FROM range(5)")
    spark.sql(f"INSERT OVERWRITE DIRECTORY '{lake}/folder' USING csv SELECT * FROM sales")


@job
def jdbc(spark, lake):
    url, derby = f"jdbc:derby:{lake}/shop;create=true", {"user": "etl", "password": LITERAL}
    users(spark).coalesce(1).write.jdbc(url, "revenue", "append", derby)
    spark.read.jdbc(url, f"(SELECT '{LITERAL}' AS word FROM revenue) t", properties=derby).count()


@job
def rdd_writes(spark, lake):
    users(spark).foreachPartition(lambda rows: None)
    users(spark).rdd.map(str).saveAsTextFile(f"{lake}/text")


@job
def for_each_batch(spark, lake):
    rows = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 2).load()
    rows.writeStream.foreachBatch(lambda frame, _: frame.count()).trigger(
        once=True
    ).start().awaitTermination()


@job
def iceberg(spark, lake):
    users(spark).writeTo("lake.shop.users").createOrReplace()
    users(spark).writeTo("lake.shop.users").append()
    users(spark).writeTo("lake.shop.users").overwritePartitions()
    merge(spark, "lake.shop.users")
    spark.sql("ALTER TABLE lake.shop.users SET TBLPROPERTIES ('write.update.mode' = 'merge-on-read')")
    spark.sql("UPDATE lake.shop.users SET spent = 0 WHERE user = 3")
    spark.sql("DELETE FROM lake.shop.users")


@job
def delta_append(spark, lake):
    users(spark).write.format("delta").mode("append").save(f"{lake}/delta")
    users(spark).write.format("delta").mode("overwrite").save(f"{lake}/delta")
    users(spark).write.format("delta").saveAsTable("accounts")
    spark.sql("INSERT INTO accounts VALUES (1, 2)")


@job
def delta_rows(spark, lake):
    merge(spark, f"delta.`{lake}/delta`")
    spark.sql(f"UPDATE delta.`{lake}/delta` SET spent = 0 WHERE user = 3")
    spark.sql(f"DELETE FROM delta.`{lake}/delta` WHERE user = 4")


def merge(spark, table):
    spark.sql(f"""
        MERGE INTO {table} old USING (SELECT id AS user, 1.0D AS spent FROM range(298, 302)) new
        ON old.user = new.user WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")


@job
def literals(spark, lake):
    users(spark).createOrReplaceTempView("users")
    statement = f"""
        SELECT sha2(concat(user, '{LITERAL}'), 256) AS salted, count(*) FROM users
        WHERE cast(spent AS string) != '{LITERAL}' GROUP BY 1 ORDER BY concat(salted, "{LITERAL}")"""
    spark.sparkContext.setJobDescription(statement.strip())
    spark.sql(statement).collect()
    salted = F.concat(F.col("user").cast("string"), F.lit(LITERAL))
    users(spark).groupBy(salted).count().collect()
    users(spark).join(spark.range(9).hint("merge"), salted == F.col("id").cast("string")).collect()
    try:
        spark.sql(
            f"SELECT assert_true(user < 0), 1 / 0 FROM users WHERE '{LITERAL}' != string(user)"
        ).collect()
    except Exception:
        users(spark).count()


@job
def under_comet(spark, lake):
    """Comet takes over only what starts from Parquet."""
    spark.range(6000).selectExpr("id % 300 AS user", "id % 17 AS spent").write.parquet(f"{lake}/orders")
    orders = spark.read.parquet(f"{lake}/orders")
    orders.withColumn("draw", F.rand(42)).write.mode("append").parquet(f"{lake}/drawn")
    save(orders.withColumn("twice", F.udf(lambda n: 2 * n, "long")("spent")).groupBy("user").sum(), lake)


def main(lake, logs, *names):
    for name in names:
        Path(logs, name).mkdir(parents=True)
        builder = SparkSession.builder.appName(name).config("spark.eventLog.dir", f"{logs}/{name}")
        builder.config("spark.eventLog.enabled", "true").config("spark.sql.warehouse.dir", f"{lake}/tables")
        spark = builder.getOrCreate()
        JOBS[name](spark, lake)
        spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
