"""Runs a file of SQL on a folder of Parquet tables: spark-submit sql_file.py FILE TABLES OUTPUT"""

import re
import sys
from pathlib import Path

from pyspark.sql import SparkSession

file, tables, output = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
spark = SparkSession.builder.appName(file.stem).getOrCreate()
text = re.sub(r"--.*", "", file.read_text()).replace("create view", "create temporary view")
for table in tables.glob("*.parquet"):
    if re.search(rf"\b{table.stem}\b", text):
        spark.read.parquet(table.absolute().as_uri()).createOrReplaceTempView(table.stem)
for number, statement in enumerate(filter(str.strip, text.split(";"))):
    if (result := spark.sql(statement)).columns:
        names = (f"c{place}" for place in range(len(result.columns)))
        result.toDF(*names).write.parquet(f"{output}/{number}", mode="overwrite")
spark.stop()
