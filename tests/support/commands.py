"""Studies of a shell job that is quick, and whose every launch can be seen from outside."""

import csv
import json
import subprocess
import sys

import yaml

SPACE = {
    "naps": {"low": 0, "high": 4, "default": 3},
    "colour": {"choices": ["red", "blue"], "default": "red"},
}
READ_NAPS = """naps=$(sed -n 's/^naps //p' "$SPARKTUNE_PROPERTIES")"""
NAP = f"""{READ_NAPS}; echo "{{trial}} $naps" >> launches; sleep 0.${{naps}}2"""


def write_study(folder, command=NAP, workload=(), **keys):
    study = {
        "workload": {"command": command, **dict(workload)},
        "space": SPACE,
        "strategy": "rs",
        "budget": 4,
    }
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump(study | keys, sort_keys=False))
    return path


def trials(out):
    with (out / "trials.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def journal(out, kind):
    path = out / "journal.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [record for record in map(json.loads, lines) if record["kind"] == kind]


def start_tuning(study, out):
    command = [sys.executable, "-m", "agent", "tune", str(study), "--out", str(out)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def everything_written(out):
    return b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
