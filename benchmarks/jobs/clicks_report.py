"""A web site's weekly report, which caches nothing: spark-submit clicks_report.py INPUT OUTPUT"""

import sys

from pyspark.sql import SparkSession

source, output = sys.argv[1:]
spark = SparkSession.builder.appName("clicks-report").getOrCreate()
for table in ("visitors", "pages", "views", "purchases"):
    spark.read.parquet(f"{source}/{table}").createOrReplaceTempView(table)

SECTIONS = {
    "landings": """
        SELECT country, device, section, count(*) AS visits, max_by(path, viewed) AS latest
        FROM (
            SELECT *, viewed - lag(viewed) OVER (PARTITION BY visitor ORDER BY viewed) AS pause FROM views
        )
        JOIN visitors USING (visitor)
        JOIN pages USING (page_id)
        WHERE pause IS NULL OR pause > 1800
        GROUP BY ALL""",
    "last_touch": """
        SELECT channel, country, count(DISTINCT visitor) AS buyers, sum(cents) AS cents
        FROM (
            SELECT purchase_id, visitor, cents, max_by(channel, viewed) AS channel
            FROM purchases JOIN views USING (visitor)
            WHERE viewed BETWEEN bought - 86400 AND bought
            GROUP BY ALL
        ) JOIN visitors USING (visitor)
        GROUP BY ALL""",
}
for name, query in SECTIONS.items():
    spark.sql(query).write.parquet(f"{output}/{name}", mode="overwrite")
spark.stop()
