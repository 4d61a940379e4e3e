"""The manual's examples and links still work."""

import re
import shlex
import tomllib

import pytest

from agent.config.study_file import load_study_file
from agent.config.vet import vet
from tests.support.manual import CLI, COMMANDS, PAGES, ROOT, commands_in, furnished

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# These would take many minutes of Spark, change the machine's schedule, or need an id from an earlier step.
# Other tests run ones like them.
NOT_AS_WRITTEN = (" -- ", "--workload", "--install", "approve --fleet")
RUNNABLE = sorted(
    {line for page in PAGES for line in commands_in(page) if not any(part in line for part in NOT_AS_WRITTEN)}
)


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_study_files_are_valid(tmp_path):
    blocks = [
        block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    studies = [block for block in blocks if re.search(r"^workload:", block, re.MULTILINE)]
    assert studies
    for study in studies:
        (tmp_path / "study.yaml").write_text(study)
        vet(load_study_file(tmp_path / "study.yaml"))


@each_page
def test_commands_use_flags_that_exist(page):
    for line in commands_in(page):
        command, words = CLI, shlex.split(line.split(" -- ")[0])
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("line", RUNNABLE)
def test_commands_run_as_written(line, sparktune, tmp_path):
    words = furnished(shlex.split(line), tmp_path)
    done = sparktune(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout
    if words[0] in ("tune", "replay", "report", "analyze"):
        assert list(tmp_path.glob("*/*.html"))


def test_every_command_shows_an_example():
    commands = list(COMMANDS.values())
    commands += [inner for group in commands for inner in getattr(group, "commands", {}).values()]
    assert [command.name for command in commands if "Example" not in command.help] == []


def test_the_page_of_commands_lists_them_all():
    listed = re.findall(r"\[`([\w-]+)`\]", (ROOT / "docs/commands.md").read_text())
    assert set(listed) == set(COMMANDS)


def test_no_summary_of_a_command_is_cut_off(sparktune):
    assert "..." not in sparktune("--help").stdout.partition("Commands:")[2]


def test_the_install_without_spark_has_every_other_dependency():
    def names(lines):
        return {re.match(r"[\w.-]*", line)[0].lower() for line in lines}

    wanted = names(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert wanted - names((ROOT / "requirements-no-spark.lock").read_text().splitlines()) == {"pyspark"}
