from datetime import time
from pathlib import Path

import pytest

from agent.config.spaces import written_space
from agent.config.study_file import load_study_file
from agent.config.vet import vet
from agent.errors import InputError
from agent.search import Space
from agent.spark.options import OPTIONS

CLEAN = """\
workload:
  submit: [job.py, 1.10, no, 2026-01-02, "{date}", ÄÖÜ]
  timeout: 90m
space:
  spark.memory.fraction:
    low: 0.3
    high: 0.9
  spark.executor.memory: {low: 2g, high: 16g, step: 1g, default: 4g}
  mode: {choices: [on, off, true, "7", 8, 3.10]}
objective: cpu
prior: [last-month/, {path: runs.csv, column: seconds, direction: minimize}]
nightly: {deadline: 6:00, min_gain: 5%}
"""


def load(folder, text, encoding="utf-8"):
    path = folder / "study.yaml"
    path.write_bytes(text.encode(encoding))
    file = load_study_file(path)
    vet(file)
    return file


def test_values_mean_what_their_key_says_and_not_what_yaml_guesses(tmp_path):
    file = load(tmp_path, CLEAN)
    assert file.workload.submit == ("job.py", "1.10", "no", "2026-01-02", "{date}", "ÄÖÜ")
    assert file.workload.timeout == 5400
    assert (file.nightly.deadline, file.nightly.min_gain) == (time(6), 0.05)
    assert written_space(file)["mode"].choices == ("on", "off", True, "7", 8, "3.10")
    assert [prior.path for prior in file.prior] == [tmp_path / "last-month", tmp_path / "runs.csv"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN, "cp1252"),
        (CLEAN.replace("90m", "0h90m"), "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        ("# My study\n\n" + CLEAN.replace("\n", "  \n\n"), "utf-8"),
        (CLEAN.replace("0.3", "0,3").replace("90m", "1,5h"), "utf-8"),
        (CLEAN.replace("90m", "1h 30min").replace("5%", "0.05"), "utf-8"),
        (
            CLEAN.replace("objective: cpu", "Objective: CPU").replace("low", "Low").replace("2g", "2GB"),
            "utf-8",
        ),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, text, encoding):
    saved, clean = load(tmp_path, text, encoding), load(tmp_path, CLEAN)
    assert saved.model_dump(exclude={"space"}) == clean.model_dump(exclude={"space"})
    assert written_space(saved) == written_space(clean)


@pytest.mark.parametrize(
    ("old", "new", "line", "fix"),
    [
        ("objective:", "objectiv:", 10, "Did you mean objective"),
        ("objective: cpu", "limits: {time: tomorrow}", 10, "write today"),
        ("timeout:", "timeuot:", 3, "Did you mean timeout"),
        ("high: 0.9", "hihg: 0.9", 7, "Did you mean high"),
        ("low: 2g", "low: 32g", 8, "Swap them"),
        ("high: 16g", "high: 16s", 8, "4g"),
        ("2g, high: 16g, step: 1g, default: 4g", "2, high: 16", 8, "with units"),
        ("2g, high: 16g, step: 1g, default: 4g", "100m, high: 400m", 8, "450m"),
        ("90m", "90", 3, "with a unit"),
        ("90m", "90g", 3, "with a unit"),
        ("cpu", "speed", 10, "'time'"),
        ("cpu", "throughput", 10, "input_size"),
        ("cpu", "cpu\nfixed: {spark.master: yarn}", 11, "target.master"),
        ("cpu", "cpu\nfixed: {spark.my.secret=hunter2}", 11, r"\[redacted\]"),
        ("cpu", "cpu\nbudget: 0", 11, "1"),
        ("cpu", "cpu\nobjective: time", 11, "twice"),
        ("cpu", "cpu\nstrategy: best", 11, "gil\\+\\+"),
        ("cpu", "cpu\nfixed: {mode: on}", 9, "fixed"),
        ("cpu", "cpu\ntarget: {ssh: edge}", 1, "repeatable"),
        ('"{date}"', "{date}", 2, "quotes"),
        ("low: 2g", "low: 1,5g", 8, "comma"),
        ("high: 0.9", "high: 1,000", 5, "two ways"),
        ("  timeout: 90m", "  command: ls", 1, "exactly one"),
        ("  timeout", "\ttimeout", 3, "spaces"),
        ("workload:", "My study\nworkload:", 2, "title"),
        ("[on, off", "[-Dpassword=x, off", 9, "secret"),
    ],
)
def test_a_mistake_is_given_with_its_line_and_its_fix(tmp_path, old, new, line, fix):
    with pytest.raises(InputError, match=f"study.yaml, line {line}: .*{fix}") as error:
        load(tmp_path, CLEAN.replace(old, new, 1))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\0\1\2" * 50,
        "a: " + "[" * 100_000,
        "#" * 2_000_000,
        "a: &a [*a]",
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
    ],
    ids=["empty", "binary", "deep", "large", "circular", "exploding"],
)
def test_what_is_no_study_file_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"study\.yaml"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("typed", "master"), [("YARN", "yarn"), ("Local[2]", "local[2]"), ("k8s://Api", "k8s://Api")]
)
def test_a_masters_name_may_be_in_any_case(tmp_path, typed, master):
    assert load(tmp_path, f"{CLEAN}target:\n  master: {typed}\n").target.master == master


def test_heaps_that_spark_refuses_are_never_in_the_space(tmp_path):
    text = CLEAN.replace("low: 2g, high: 16g, step: 1g", "low: 128m, high: 1g, step: 128m")
    assert written_space(load(tmp_path, text)).to_dict()["spark.executor.memory"]["low"] == "512m"


def test_flags_win_over_the_file_and_keep_its_guards(tmp_path):
    load(tmp_path, CLEAN)
    file = load_study_file(tmp_path / "study.yaml", {"workload": {"builtin": "als"}, "budget": 7})
    assert (file.workload.builtin, file.workload.submit, file.workload.timeout) == ("als", None, 5400)
    assert file.budget == 7


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(Path(__file__).parents[3].glob("examples/*.yaml")) if "policy" not in path.name],
    ids=lambda path: path.name,
)
def test_the_examples_are_valid(path):
    file = load_study_file(path)
    vet(file)
    assert file.budget >= 8


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("spark.sql.optimizer.runtime.bloomFilter.creationSideThreshold", "size"),
        ("my.runtimeFilter.limit", "size"),
        ("my.shuttle.buffer", "size"),
        ("my.wait.queueSize", "size"),
        ("my.idleTimeout", "duration"),
        ("MAX_WAIT", "duration"),
        ("spark.network.timeout", "duration"),
    ],
)
def test_whole_words_tell_minutes_from_mebibytes(tmp_path, name, unit):
    file = load(tmp_path, f"workload: {{command: x}}\nspace:\n  {name}: {{low: 10m, high: 90m}}\n")
    assert written_space(file)[name].unit.name == unit


def test_an_option_with_a_record_has_its_unit_in_the_study_file_and_in_the_journal(tmp_path):
    known = {name: option.unit for name, option in OPTIONS.items() if option.bare_unit}
    lines = "".join(f"  {name}: {{low: 500m, high: 900m}}\n" for name in known)
    space = written_space(load(tmp_path, f"workload: {{command: x}}\nspace:\n{lines}"))
    assert {option.name: option.unit for option in Space.from_dict(space.to_dict()).options} == known


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        pytest.param("a: [" + "1," * 500_000 + "]", "20,000 keys and values", id="listed"),
        pytest.param(f"a: &a {'x' * 500_000}\nb: [" + "*a," * 15_000 + "]", "4 MiB", id="aliased"),
    ],
)
def test_a_file_that_expands_past_a_limit_is_refused(tmp_path, text, limit):
    with pytest.raises(InputError, match=limit):
        load(tmp_path, text)


def test_the_default_prices_cannot_be_relabelled():
    with pytest.raises(InputError, match="default prices are in USD"):
        load_study_file(None, {"workload": {"command": "etl"}, "prices": {"currency": "EUR"}})
