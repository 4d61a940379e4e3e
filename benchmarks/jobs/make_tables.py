"""Writes the tables that a report reads: spark-submit make_tables.py shop|clicks FOLDER"""

import sys

from pyspark.sql import SparkSession

ORDERS, LINES, CUSTOMERS, PRODUCTS = 1_000_000, 3_000_000, 300_000, 20_000
VIEWS, VISITORS, PAGES, PURCHASES = 4_000_000, 800_000, 600_000, 400_000
WEEK_SECONDS = 7 * 24 * 3600


def pick(limit: int, stream: str) -> str:
    """A number below `limit` that depends on the row's id alone."""
    return f"pmod(xxhash64(id, '{stream}'), {limit})"


def popular(limit: int, stream: str) -> str:
    return f"bigint(pow({pick(limit, stream)}, 2) / {limit})"


SHOP = {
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
CLICKS = {
    "visitors": f"""
        SELECT md5(string(id)) AS visitor, 'country-' || {pick(60, "country")} AS country,
               'device-' || {pick(4, "device")} AS device
        FROM range({VISITORS})""",
    "pages": f"""
        SELECT id AS page_id, 'section-' || {pick(30, "section")} AS section, '/' || sha1(string(id)) AS path
        FROM range({PAGES})""",
    "views": f"""
        SELECT md5(string({popular(VISITORS, "visitor")})) AS visitor, {popular(PAGES, "page")} AS page_id,
               {pick(WEEK_SECONDS, "viewed")} AS viewed, 'channel-' || {pick(8, "channel")} AS channel
        FROM range({VIEWS})""",
    "purchases": f"""
        SELECT id AS purchase_id, md5(string({popular(VISITORS, "buyer")})) AS visitor,
               {pick(WEEK_SECONDS, "bought")} AS bought, 500 + {pick(20000, "paid")} AS cents
        FROM range({PURCHASES})""",
}

job, folder = sys.argv[1:]
with SparkSession.builder.getOrCreate() as spark:
    for name, query in {"shop": SHOP, "clicks": CLICKS}[job].items():
        spark.sql(query).write.parquet(f"{folder}/{name}", mode="overwrite")
