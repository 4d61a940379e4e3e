import json
import shlex

import pytest

from testbed.spark_jobs import MIB, MadeUpStage, many_tiny_tasks, write_job

PARTITIONS = "spark.sql.shuffle.partitions"
AILING = {PARTITIONS: "800", "spark.sql.adaptive.enabled": "false"}


@pytest.fixture
def ailing(tmp_path):
    return write_job(tmp_path / "app-1", many_tiny_tasks(), AILING)


def test_the_terminal_ends_with_flags_that_the_files_hold_too(sparktune, ailing, tmp_path):
    done = sparktune("advise", ailing, "--out", tmp_path / "out")
    lines = (done.stderr + done.stdout).splitlines()
    assert len(lines) <= 20
    assert "ran 800 tasks of 22 ms on 2 cores" in done.stdout
    flags = shlex.split(sparktune("flags", tmp_path / "out/advice.conf").stdout)
    assert shlex.split(lines[-1]) == flags == ["--conf", f"{PARTITIONS}=4"]
    assert lines[-1].strip() in (tmp_path / "out/report.html").read_text()


def test_json_has_the_promised_keys_and_an_interval_around_the_prediction(sparktune, ailing):
    found = json.loads(sparktune("advise", ailing, "--json").stdout)
    assert {"application", "name", "seconds", "cost", "changes", "findings", "warnings"} <= found.keys()
    assert [(c["option"], c["before"], c["after"]) for c in found["changes"]] == [(PARTITIONS, "800", "4")]
    for key in ("seconds", "cost"):
        low, high = found["predicted"][f"{key}_interval"]
        assert low < found["predicted"][key] < high < found[key]


def test_an_option_beyond_the_model_gets_no_prediction(sparktune, ailing):
    found = json.loads(
        sparktune("advise", ailing, "--what-if", "spark.io.compression.codec=zstd", "--json").stdout
    )
    assert {value for key, value in found["predicted"].items() if key != "input"} == {None}
    assert "does not cover spark.io.compression.codec" in found["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--what-if", "spark.executor.memory"], "write an option and a value"),
        (["--what-if", "spark.executor.memory=1.5g"], "not a whole size"),
        (["--what-if", "spark.executor.memory=-1"], "does not switch it off"),
        (["--what-if", "spark.memory.fraction=60"], "at most 1"),
        (["--what-if", f"{PARTITIONS}=0"], "not a count"),
        (["--what-if", "executor.instances=4"], "Did you mean spark.executor.instances?"),
        (["--objective", "speed"], "neither time nor cost"),
        (["--max-slowdown", "0.1"], "like 10%"),
        (["no-such-log"], "no-such-log"),
    ],
)
def test_a_mistake_gets_one_error_with_the_fix(sparktune, ailing, arguments, words):
    done = sparktune("advise", *([ailing] if len(arguments) > 1 else []), *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_a_logs_text_stays_text_and_its_secrets_stay_out(sparktune, tmp_path):
    name = "<script>alert(1)</script>\x1b[2J Plum7Kettle"
    stages = [MadeUpStage([9000, 300, 300], [90 * MIB, MIB, MIB])]
    log = write_job(tmp_path / "app-1", stages, {"spark.db.password": "Plum7Kettle"}, name=name)
    done = sparktune("advise", log, "--out", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "\x1b" not in done.stdout
    assert "<script>alert" not in page
    assert "Plum7Kettle" not in done.stdout + done.stderr + page


def test_advice_needs_neither_spark_nor_the_search(sparktune, ailing, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = {line.rpartition("|")[2].strip() for line in sparktune("advise", ailing).stderr.splitlines()}
    assert "agent.spark.advice" in imported
    assert not imported & {"pyspark", "scipy", "pandas", "matplotlib", "paramiko"}
