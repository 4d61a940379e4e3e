"""Which changes of a table move its fingerprint, on real Spark."""

import json
import os
import re
import subprocess
import sys

import pytest

from agent.spark.output import Output, differences
from testbed.standalone import QUICK_JVM

pytestmark = pytest.mark.spark

COLUMNS = {
    "user": "id % 1000",
    "`a.b`": "IF(id % 5 = 0, NULL, string(id))",
    "spent": "CASE id WHEN 1 THEN double('NaN') WHEN 2 THEN NULL ELSE (id - 500) / 7 END",
    "nested": "map('k', array(named_struct('x', id / 3, 'y', float(id))))",
}
CHANGES = {
    "rounding": {
        "spent": f"({COLUMNS['spent']}) * (1 + 1e-13)",
        "nested": COLUMNS["nested"].replace("3", "3.0000000000001D"),
    },
    "one number": {"spent": f"({COLUMNS['spent']}) + IF(id = 900, 0.01, 0)"},
    "one nested number": {"nested": COLUMNS["nested"].replace("id / 3", "IF(id = 9, 3.01D, id / 3)")},
    "a null": {"`a.b`": COLUMNS["`a.b`"].replace("id % 5 = 0", "id % 5 = 0 OR id = 7")},
    "values that trade rows": {"user": "(id + 1) % 1000"},
}
PROGRAM = """
import json, sys
from pyspark.sql import SparkSession
from hibench.read_back.fingerprint import fingerprint, rows_by_bucket

spark = SparkSession.builder.master("local[2]").getOrCreate()
found = {}
for name, columns in json.loads(sys.argv[1]).items():
    frame = spark.range(5000).selectExpr(*(f"{value} AS {column}" for column, value in columns.items()))
    frame = frame if name == "baseline" else frame.repartition(3)
    found[name] = {"columns": fingerprint(frame, False)}
    if name in ("baseline", "one number"):
        found[name]["buckets"] = rows_by_bucket(frame, False)
for name, rows in (("equal rows", 0), ("some equal rows changed", 700)):
    frame = spark.range(5000).selectExpr(f"id < {rows} AS flag")
    found[name] = {"columns": fingerprint(frame, False), "buckets": rows_by_bucket(frame, False)}
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def outputs():
    tables = {"baseline": COLUMNS} | {name: COLUMNS | change for name, change in CHANGES.items()}
    env = os.environ | QUICK_JVM | {"SPARK_LOCAL_IP": "127.0.0.1"}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, json.dumps(tables)], env=env, text=True)
    found = json.loads(printed.splitlines()[-1])
    return {name: [Output(target="t", rows=5000, **sums)] for name, sums in found.items()}


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        ("rounding", []),
        ("one number", ["spent", ""]),
        ("one nested number", ["nested", ""]),
        ("a null", ["a.b", ""]),
        ("values that trade rows", [""]),
    ],
)
def test_only_a_change_of_content_shows_and_in_its_own_column(outputs, change, columns):
    assert [each.column for each in differences(outputs["baseline"], outputs[change])] == columns


def test_the_rows_that_differ_are_counted_even_where_they_are_all_alike(outputs):
    def counted(before, after):
        what = differences(outputs[before], outputs[after])[0].what
        return int(re.search(r"about (\d+) of 5,000 rows", what)[1])

    assert counted("baseline", "one number") == 1
    assert counted("equal rows", "some equal rows changed") == pytest.approx(700, rel=0.1)
