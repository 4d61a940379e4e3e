"""Writes the tables that shop_report.py reads: spark-submit make_shop.py FOLDER"""

import sys

from pyspark.sql import SparkSession

ORDERS, LINES, CUSTOMERS, PRODUCTS = 1_000_000, 3_000_000, 300_000, 20_000


def pick(limit: int, stream: str) -> str:
    """A number below `limit` that depends on the row's id alone."""
    return f"pmod(xxhash64(id, '{stream}'), {limit})"


def popular(limit: int, stream: str) -> str:
    return f"bigint(pow({pick(limit, stream)}, 2) / {limit})"


TABLES = {
    "customers": f"""
        SELECT id AS customer_id, md5(string(id)) AS email, 'region-' || {pick(40, "region")} AS region,
               date_add(DATE '2020-01-01', int({pick(1800, "joined")})) AS joined
        FROM range({CUSTOMERS})""",
    "products": f"""
        SELECT id AS product_id, 'category-' || {pick(25, "category")} AS category,
               100 + {pick(9000, "cost")} AS cost_cents
        FROM range({PRODUCTS})""",
    "orders": f"""
        SELECT id AS order_id, {popular(CUSTOMERS, "customer")} AS customer_id,
               date_add(DATE '2025-01-01', int({pick(365, "day")})) AS day,
               if({pick(20, "status")} = 0, 'cancelled', 'shipped') AS status
        FROM range({ORDERS})""",
    "lines": f"""
        SELECT {pick(ORDERS, "order")} AS order_id, {popular(PRODUCTS, "product")} AS product_id,
               1 + {pick(5, "quantity")} AS quantity, 500 + {pick(15000, "price")} AS price_cents
        FROM range({LINES})""",
}

with SparkSession.builder.getOrCreate() as spark:
    for name, query in TABLES.items():
        spark.sql(query).write.parquet(f"{sys.argv[1]}/{name}", mode="overwrite")
