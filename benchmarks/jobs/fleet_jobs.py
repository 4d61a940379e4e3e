"""Six small daily jobs: spark-submit fleet_jobs.py NAME TABLES OUTPUT"""

import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

name, tables, output = sys.argv[1:]
spark = SparkSession.builder.appName(name).getOrCreate()
orders = spark.read.csv(tables, "id long, customer long, day long, cents long, note string")


def daily_revenue() -> DataFrame:
    return orders.groupBy("day").agg(F.sum("cents").alias("cents"))


def big_spenders() -> DataFrame:
    return orders.groupBy("customer").agg(F.sum("cents").alias("cents")).where("cents > 150000")


def repeat_customers() -> DataFrame:
    first, later = orders.where("day < 5"), orders.where("day >= 25")
    return first.join(later, "customer", "left_semi").groupBy("day").count()


def active_customers() -> DataFrame:
    return orders.groupBy("day").agg(F.countDistinct("customer").alias("customers"))


def large_orders() -> DataFrame:
    return orders.where("cents > 19990").select("id", F.sha1("note").alias("note"))


def monthly_archive() -> DataFrame:
    """One task holds a document whose size follows the number of orders."""
    size = orders.agg((F.count("*") * 1000).cast("int").alias("size"))
    return size.select(F.crc32(F.expr("repeat('x', size)").cast("binary")).alias("checksum"))


globals()[name]().write.csv(output, mode="overwrite")
spark.stop()
