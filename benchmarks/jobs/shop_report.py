"""A shop's yearly report, as a data engineer would write it: spark-submit shop_report.py INPUT OUTPUT"""

import sys

from pyspark.sql import SparkSession

source, output = sys.argv[1:]
spark = SparkSession.builder.appName("shop-report").getOrCreate()
for table in ("customers", "products", "orders", "lines"):
    spark.read.parquet(f"{source}/{table}").createOrReplaceTempView(table)

spark.sql("""
    SELECT customer_id, region, year(joined) AS cohort, category, quarter(day) AS quarter,
           sum(quantity * price_cents) AS revenue, sum(quantity * (price_cents - cost_cents)) AS margin
    FROM lines
    JOIN orders USING (order_id)
    JOIN customers USING (customer_id)
    JOIN products USING (product_id)
    WHERE status = 'shipped'
    GROUP BY ALL
""").cache().createOrReplaceTempView("sales")

SECTIONS = {
    "margins": "SELECT region, category, sum(margin) / sum(revenue) AS share FROM sales GROUP BY ALL",
    "cohorts": "SELECT cohort, quarter, count(DISTINCT customer_id) AS buyers FROM sales GROUP BY ALL",
    "best_customers": """
        SELECT region, email, revenue
        FROM (
            SELECT customer_id, revenue, rank() OVER (PARTITION BY region ORDER BY revenue DESC) AS place
            FROM (SELECT region, customer_id, sum(revenue) AS revenue FROM sales GROUP BY ALL)
        ) JOIN customers USING (customer_id)
        WHERE place <= 100""",
}
for name, query in SECTIONS.items():
    spark.sql(query).write.parquet(f"{output}/{name}", mode="overwrite")
spark.stop()
