"""Which kind of report a folder holds, so that one command does not replace another's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from agent.errors import InputError
from agent.storage.folder import owning

REPORT = "report.html"
_JOURNAL = "journal.jsonl"
"""As in `agent.study`, which is slow to import."""

Kind = Literal["advice", "analysis", "comparison", "fleet", "production", "replay", "statement", "study"]
"""Its mark in the page."""

_NAMES = {
    "advice": "the report of `sparktune advise`",
    "analysis": "the report of `sparktune analyze`",
    "comparison": "the report of `sparktune compare`",
    "fleet": "the report of `sparktune fleet`",
    "production": "the report of `sparktune status`",
    "replay": "a comparison of strategies",
    "statement": "the statement of `sparktune status --fleet`",
    "study": "a study",
}
_MARK = re.compile(r'<meta name="sparktune-report" content="(\w+)">')
_TITLE = re.compile(r"<title>(.*?) · sparktune</title>", re.DOTALL)
_UNMARKED_TITLES = {
    "advice": "Advice for .*",
    "analysis": "Prediction|Similar jobs|Selection|Coverage",
    "fleet": "Fleet",
    "production": "Production runs( of .*)?",
    "replay": "Strategies on .*",
    "study": ".*",
}
"""Pages that sparktune 0.1 wrote have no mark. A study's title is its job's name."""


@contextmanager
def owning_report(folder: Path, kind: Kind) -> Iterator[None]:
    """Own a folder for a report of this kind, unless it holds another."""
    refuse_other_report(folder, kind)
    with owning(folder):
        yield


def refuse_other_report(folder: Path, kind: Kind) -> None:
    try:
        if (folder / _JOURNAL).exists():
            # Its page is written only at its end.
            held = None if kind == "study" else _NAMES["study"]
        else:
            held = other_report((folder / REPORT).read_bytes(), kind)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Choose another --out.") from error
    if held:
        raise InputError(
            f"{folder} holds {held}, and its {REPORT} would be replaced. "
            f"Choose another --out, such as {folder / kind}."
        )


def other_report(page: bytes, kind: Kind) -> str | None:
    """What the page is, in words, unless it is of this kind."""
    found = _kind_of(page.partition(b"<style>")[0].decode(errors="replace"))
    return None if found == kind else _NAMES.get(found, "another program's page")


def _kind_of(head: str) -> str:
    if mark := _MARK.search(head):
        return mark[1]
    if title := _TITLE.search(head):
        return next(
            kind for kind, form in _UNMARKED_TITLES.items() if re.fullmatch(form, title[1], re.DOTALL)
        )
    return ""
