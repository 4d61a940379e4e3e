"""Records what Comet gains on TPC-H and the corpus, and judges the predictions by that.

    python -m benchmarks.engine accuracy    # from the profiles kept here; needs no Spark
    python -m benchmarks.engine record SPARK_SUBMIT JAR QUERIES TPCH_TABLES CORPUS_TABLES

QUERIES is benchmarks/tpc/queries/tpch of apache/datafusion-comet. `tpchgen-cli parquet -s 2` makes
TPCH_TABLES, and benchmarks/jobs/corpus_tables.py CORPUS_TABLES. `record` resumes. Run nothing else meanwhile.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks.engine import accuracy, record

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
steps = parser.add_subparsers(dest="step", required=True)
steps.add_parser("accuracy")
steps.add_parser("record").add_argument("paths", nargs=5, type=Path)
given = parser.parse_args()
if given.step == "accuracy":
    accuracy.report()
else:
    recorder = record.Recorder(*(path.absolute() for path in given.paths))
    for name in record.JOBS:
        if not record.path_of(name).exists():
            recorder.record(name)
            print(f"{name}: {record.pair(name).speedup:.2f} times as fast", flush=True)
