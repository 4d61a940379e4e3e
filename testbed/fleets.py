"""Event logs of made-up recurring jobs on YARN, complete enough for the History Server to list."""

import re
import zlib

from testbed import event_logs as events
from testbed.spark_jobs import MIB, MadeUpStage, job_events

DAY_MS = 86_400_000
HEAP = "spark.executor.memory"


def run_text(
    name,
    day,
    *,
    settings=(),
    seconds=60,
    input_mib=1000,
    peak_mib=1000,
    table="orders",
    key="user",
    error="",
    attempt=None,
    version="4.0.0",
):
    """Eight tasks fill four executors of 16g, for `seconds`. The first day is in November 2023."""
    settings = {"spark.master": "yarn", HEAP: "16g", "spark.executor.instances": "4", **dict(settings)}
    read = {"Input Metrics": {"Bytes Read": int(input_mib * MIB / 8)}}
    stages = [MadeUpStage([int(seconds * 1000)] * 8, metrics=read, error=error)]
    log = job_events(stages, settings, executors=4, heap=peak_mib * MIB, name=name, version=version)
    system = {"sun.java.command": "org.apache.spark.deploy.SparkSubmit --master yarn /jobs/main.py"}
    log[1] |= {"System Properties": system, "JVM Information": {}, "Classpath Entries": {}}
    log[2] |= {"App ID": application_id(name, day, table), "User": "etl"}
    if attempt:
        log[2]["App Attempt ID"] = str(attempt)
    scan = events.node(f"Scan parquet {table}", f"FileScan parquet {table}[{key}#1L]")
    plan = events.node("HashAggregate", f"HashAggregate(keys=[{key}#1L], functions=[count(1)])", scan)
    next(event for event in log if "sparkPlanInfo" in event)["sparkPlanInfo"] = plan
    shift = int(day * DAY_MS) + (attempt or 0) * 3_600_000
    return re.sub(r"(?<=:)17\d{11}\b", lambda time: str(int(time[0]) + shift), events.as_text(log))


def application_id(name, day, table="orders"):
    return f"application_{zlib.crc32(f'{name} {table}'.encode())}_{day:04}"


def write_run(folder, name, day, **options):
    folder.mkdir(parents=True, exist_ok=True)
    attempt = f"_{options['attempt']}" if "attempt" in options else ""
    path = folder / (application_id(name, day, options.get("table", "orders")) + attempt)
    path.write_text(run_text(name, day, **options))
    return path


def write_fleet(folder):
    """Three jobs in nine applications: one wasteful, one that fails and is retried, and one that is fine."""
    for day in range(3):
        write_run(folder, f"sales_2023-11-{15 + day}", day, seconds=600)
        write_run(folder, "tidy", day, settings={HEAP: "2g"}, peak_mib=1800)
    write_run(folder, "flaky", 0)
    write_run(folder, "flaky", 1, error="java.io.IOException: no route")
    write_run(folder, "flaky", 2, attempt=1)
    write_run(folder, "flaky", 2, attempt=2)
    return folder
