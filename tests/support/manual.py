"""The manual's pages and commands, and the files that those commands take for granted."""

import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import typer.main

from agent.cli.app import app
from agent.study import write_outputs
from sparkbasics.sizes import GIB
from testbed import event_logs, studies
from testbed.fleets import write_fleet
from testbed.recordings import job_rows, workbook, write_rows
from testbed.simulated_fleet import FleetJob
from testbed.simulated_jobs import Shape, SimulatedJob
from testbed.spark_jobs import job_events, many_tiny_tasks
from tests.support.commands import write_study

ROOT = Path(__file__).parents[2]
CLI = typer.main.get_command(app)
COMMANDS = CLI.commands
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_in(page):
    text = page.read_text().replace("\\\n", " ")
    pattern = rf"(?:^\s*|\$ |&& )sparktune ((?:{'|'.join(COMMANDS)}) [^|&>#\n]*)"
    return [line.strip() for line in re.findall(pattern, text, re.MULTILINE)]


def text_file(text, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def study_folder(workload, path):
    description = studies.Description(workload=workload)
    job = studies.SyntheticJob((studies.SPILL,))
    study = studies.sampled(job, budget=14, seed=len(path.name), description=description)
    write_outputs(study, studies.save(study, path))


def example(name, path):
    shutil.copy(ROOT / "examples" / name, path)


def fleet_root(path):
    path.parent.mkdir(parents=True)
    job = FleetJob(path.parent, SimulatedJob.steady("sales"), Shape(8 * GIB, 8, 16, GIB), url=str(path))
    for day in range(2):
        job.run(day)


def spreadsheet(path):
    rows = [row | {"gc_time": row["seconds"] / 10, "owner": "etl"} for row in job_rows()]
    path.write_bytes(workbook([list(rows[0]), *(list(row.values()) for row in rows)]))


def table(columns, path):
    """Twenty jobs, whose numbers all grow with the job's size."""
    rng = np.random.default_rng(0)
    rows = [
        {"job": f"job{size}"} | {name: size * rng.lognormal(0, 0.2) for name in columns}
        for size in range(1, 21)
    ]
    write_rows(path, rows)


APPLICATION = event_logs.as_text([*event_logs.opening(), event_logs.task(0, 1), event_logs.closing(2)])
HIBENCH_REPORT = (
    "Type Date Time Input_data_size Duration(s) Throughput(bytes/s) Throughput/node\n"
    "ScalaSparkTerasort 2025-03-01 09:15:00 3200000 12.800 250000 125000\n"
)
COUNTERS = ("cycles", "misses", "seconds")
STUDIES = ("march", "february", "my-study", "full-study", "sample-study", "etl-old", "etl-new")
WRITERS = {
    "examples/recorded-trials.csv": lambda path: shutil.copytree(ROOT / "examples", path.parent),
    "study.yaml": lambda path: write_study(path.parent),
    "runs.xlsx": spreadsheet,
    "runs.csv": partial(table, (*COUNTERS, "host")),
    "parent.csv": partial(table, COUNTERS),
    "proxy.csv": partial(table, COUNTERS),
    "groups.csv": partial(text_file, "counter,group\ncycles,processor\nmisses,cache\n"),
    "features.csv": partial(table, ("rows", "columns")),
    "tomorrow.csv": partial(table, ("rows", "columns")),
    "times.csv": partial(table, ("lz4", "zstd")),
    "perf.csv": partial(text_file, "1234.50,msec,task-clock,99,100.00,,\n2000000,,cycles,99,100.00,,\n"),
    "HiBench/report/hibench.report": partial(text_file, HIBENCH_REPORT),
    "/opt/HiBench/report/hibench.report": partial(text_file, HIBENCH_REPORT),
    "/var/log/spark/eventlog_v2_app-20260102030405-0001": lambda path: text_file(
        APPLICATION, path / "events_1_app-20260102030405-0001"
    ),
    "/var/log/spark": write_fleet,
    "before.log": partial(text_file, event_logs.as_text(job_events(many_tiny_tasks()))),
    "after.log": partial(text_file, event_logs.as_text(job_events(many_tiny_tasks(200)))),
    "logs/": lambda path: text_file(event_logs.as_text(job_events(many_tiny_tasks())), path / "app-1"),
    "emr-logs/": lambda path: text_file(
        event_logs.as_text(job_events(many_tiny_tasks(), executors=4)), path / "app-1"
    ),
    "sparktune-demo/logs/trial-001": lambda path: text_file(
        event_logs.as_text(job_events(many_tiny_tasks())), path / "app-1"
    ),
    "--restore": lambda path: shutil.copytree(
        ROOT / "tests/agent/nightly/format-1", path.with_name("srv") / "tuning/etl"
    ),
    "/srv/tuning/sales": lambda path: shutil.copytree(ROOT / "tests/agent/production/format-1", path),
    "/srv/tuning": fleet_root,
    "policy.yaml": partial(example, "fleet-policy.yaml"),
    "machines.yaml": partial(example, "machines/emr.yaml"),
    "ranking/": partial(study_folder, "ranking"),
    **{f"{name}/": partial(study_folder, "etl") for name in STUDIES},
}


def furnished(words, folder):
    """Write what the words name, and return them with absolute paths moved under the folder."""
    inside = [word.lstrip("/") for word in words]
    for word, place in zip(words, inside, strict=True):
        if word in WRITERS:
            WRITERS[word](folder / place)
    return inside
