"""A made-up daily job with too many partitions and too much memory, and a spark-submit that runs it at once.

As a program, the job takes its input's size as a multiple of the usual, and a file to note its line in.
DAILY_SIZE overrides that size, and DAILY_WRITE gives it a write, in the words of a plan. With DAILY_DEATH, a
driver of Spark's default size prints that text after the last stage, and fails.
"""

import json
import os
import random
import sys
import uuid
from pathlib import Path

from agent.spark.option import Settings
from agent.spark.options import EXECUTOR_HEAP, PARTITIONS
from sparkbasics.arguments import SubmitLine
from sparkbasics.locations import host_path
from sparkbasics.properties import parse_properties
from testbed import event_logs
from testbed.spark_jobs import MIB, MadeUpStage, job_events

OWN = {
    "spark.master": "yarn",
    PARTITIONS.name: "800",
    EXECUTOR_HEAP.name: "8g",
    "spark.executor.instances": "2",
}
_WRITE = "Execute InsertIntoHadoopFsRelationCommand"
USUAL_BYTES, LIVE_BYTES = 64 * MIB, 700 * MIB
OUT_OF_MEMORY = "java.lang.OutOfMemoryError: Java heap space"


def run(settings, size=1.0, *, noise=1.0, error="", shuffles=1, version="4.0.0", plan=()):
    """Its event log's text, its seconds, and whether it worked. `plan` has the events of further queries."""
    given = Settings(settings)
    partitions, heap = int(given.amount(PARTITIONS)), given.amount(EXECUTOR_HEAP)
    if not error and heap < size * LIVE_BYTES:
        error = OUT_OF_MEMORY
    read = {"Input Metrics": {"Bytes Read": int(size * USUAL_BYTES / 4)}}
    stages = [MadeUpStage([int(2000 * size * noise)] * 4, metrics=read)]
    task = int(noise * (40 + 4000 * size / partitions))
    stages += [MadeUpStage([task] * partitions, 4 * MIB * size / partitions, error=error)] * shuffles
    executors, cores = (int(settings.get(f"spark.executor.{key}", 2)) for key in ("instances", "cores"))
    events = job_events(
        stages, settings, executors, cores, heap=int(min(size * LIVE_BYTES, heap)), version=version
    )
    events[3:3] = plan
    return event_logs.as_text(events), (events[-1]["Timestamp"] - event_logs.EPOCH) / 1000, not error


def sizes(days, seed=0):
    """They vary threefold."""
    rng = random.Random(seed)
    return [round(3 ** rng.uniform(-0.5, 0.5), 2) for _ in range(days)]


def install(folder):
    """Makes `folder` a SPARK_HOME."""
    for part in ("bin", "conf"):
        (folder / part).mkdir(parents=True)
    program = folder / "bin/spark-submit"
    root = Path(__file__).parents[1]
    program.write_text(
        f'#!/bin/sh\nPYTHONPATH="{root}" exec "{sys.executable}" -m testbed.daily_job "$0" "$@"\n'
    )
    program.chmod(0o755)
    return program


def _started_with(words):
    command = " ".join(["org.apache.spark.deploy.SparkSubmit", *words])
    return f'"System Properties":{json.dumps({"sun.java.command": command})},'


def _submit(program, *words):
    line, defaults = SubmitLine.parse(words), Path(program).parents[1] / "conf/spark-defaults.conf"
    settings = parse_properties(defaults.read_text() if defaults.exists() else "") | line.settings()
    size, launches, *rest = line.job_arguments
    with Path(launches).open("a") as file:
        print(json.dumps(words), file=file)
    size = os.environ.get("DAILY_SIZE", size)
    plan = event_logs.finished_query(_WRITE, os.environ["DAILY_WRITE"]) if "DAILY_WRITE" in os.environ else ()
    log, _, worked = run(settings, float(size), shuffles=int(rest[0]) if rest else 1, plan=plan)
    log = log.replace('"Spark Properties":', _started_with(words) + '"Spark Properties":', 1)
    if settings.get("spark.eventLog.enabled") == "true":
        Path(host_path(settings["spark.eventLog.dir"]), f"application_{uuid.uuid4().hex}").write_text(log)
    if "DAILY_DEATH" in os.environ and not any(name.startswith("spark.driver.memory") for name in settings):
        sys.exit(os.environ["DAILY_DEATH"])
    print("the answer")
    return 0 if worked else 1


if __name__ == "__main__":
    sys.exit(_submit(*sys.argv[1:]))
