"""The manual's examples and links still work."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from agent.cli.app import app
from agent.live.study_file import load_study_file
from agent.live.survey import vet

ROOT = Path(__file__).parents[2]
COMMANDS = typer.main.get_command(app).commands
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_in(page):
    text = page.read_text().replace("\\\n", " ")
    return re.findall(rf"^\s*(?:\$ )?sparktune ((?:{'|'.join(COMMANDS)}) [^|&>\n]*)", text, re.MULTILINE)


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
        command, words = typer.main.get_command(app), shlex.split(line.split(" -- ")[0], comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize(
    "line", [line for page in PAGES for line in commands_in(page) if "examples/" in line]
)
def test_commands_on_the_examples_run_as_written(line, sparktune, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = sparktune(*shlex.split(line, comments=True), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.glob("*/*.html"))


def test_every_command_shows_an_example():
    commands = list(COMMANDS.values())
    commands += [inner for group in commands for inner in getattr(group, "commands", {}).values()]
    assert [command.name for command in commands if "Example" not in command.help] == []
