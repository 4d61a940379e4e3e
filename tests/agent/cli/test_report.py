import json
from pathlib import Path

import pytest
import yaml

from agent.storage.folder import owning
from testbed.studies import GC, SPILL, SyntheticJob, sampled, save

FIRST_RELEASE = Path(__file__).parents[1] / "study/format-1/journal.jsonl"


def test_every_output_is_rebuilt_from_the_journal_and_compared(sparktune, tmp_path):
    here = save(sampled(SyntheticJob((SPILL,), metrics={})), tmp_path / "march")
    there = save(sampled(SyntheticJob((GC,), metrics={})), tmp_path / "february")
    done = sparktune("report", here, "--against", there, "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout) == json.loads((here / "result.json").read_text())
    assert {"best.conf", "trials.csv", "report.html", "charts"} <= {path.name for path in here.iterdir()}
    assert "spark.executor.memory matters more in the other study" in (here / "report.html").read_text()
    assert [path.name for path in there.iterdir()] == ["journal.jsonl"]


@pytest.mark.parametrize("arguments", [["typo"], ["study", "--against", "typo"]])
def test_a_wrong_path_is_named_and_nothing_is_written(sparktune, tmp_path, arguments):
    save(sampled(SyntheticJob(), budget=1), tmp_path / "study")
    done = sparktune("report", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert "typo holds no study" in done.stderr
    assert {path.name for path in tmp_path.rglob("*")} == {"study", "journal.jsonl"}


def test_a_running_study_is_left_alone(sparktune, tmp_path):
    with owning(save(sampled(SyntheticJob(), budget=1), tmp_path)):
        assert sparktune("report", tmp_path).returncode == 4


def test_secrets_in_settings_reach_no_output(sparktune, tmp_path):
    study = {
        "workload": {
            "command": 'grep -q "^mode bad" "$SPARKTUNE_PROPERTIES" || exit 0; '
            'echo "Error: $(tr "\\n" " " < "$SPARKTUNE_PROPERTIES")"; exit 1'
        },
        "space": {"mode": {"choices": ["good", "bad"], "default": "good"}},
        "fixed": {
            "spark.ssl.keyPassword": "hush-password",
            "spark.hadoop.fs.s3a.access.key": "hush-key",
            "spark.executorEnv.API_TOKEN": "hush-token",
            "spark.acme.url": "jdbc:postgresql://etl:hush-url@db/orders",
        },
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    out = tmp_path / "out"
    done = sparktune("tune", tmp_path / "study.yaml", "--budget", 3, "--out", out)
    assert done.returncode == 0, done.stderr
    failures = (out / "report.html").read_text().split('id="failures"')[1]
    assert "spark.ssl.keyPassword [redacted]" in failures
    assert "hush" not in done.stdout + done.stderr
    assert [path for path in out.rglob("*") if path.is_file() and b"hush" in path.read_bytes()] == []


@pytest.mark.parametrize(
    "described",
    [
        {"command": ["etl.py", "--db.password", "Walnut4Lantern"]},
        {"workload": "etl.py jdbc:oracle:thin:etl/Walnut4Lantern@db", "command": []},
        {"fixed": {"spark.hadoop.fs.azure.account.key": "Walnut4Lantern"}},
        {"yardsticks": {"verify": "mysql -pWalnut4Lantern -e 'checksum table sales'"}},
    ],
    ids=lambda described: next(iter(described)),
)
def test_a_secret_in_a_journal_of_the_first_release_is_not_shown(sparktune, tmp_path, described):
    records = [json.loads(line) for line in FIRST_RELEASE.read_text().splitlines()]
    for record in records:
        if record["kind"] == "header":
            record["description"] |= described
        elif record["kind"] == "trial" and record["trial"] == 3:
            record |= {"status": "failed", "value": None, "reason": "Login with Walnut4Lantern refused"}
    stored = "".join(json.dumps(record) + "\n" for record in records)
    (journal := tmp_path / "journal.jsonl").write_text(stored)
    done = sparktune("report", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Walnut" not in done.stdout + done.stderr
    assert "Login with [redacted] refused" in (tmp_path / "trials.csv").read_text()
    assert [path for path in tmp_path.rglob("*.*") if b"Walnut" in path.read_bytes()] == [journal]
    assert journal.read_text() == stored
