"""Tells the kinds of recording apart."""

from __future__ import annotations

from pathlib import Path

from agent.errors import InputError
from agent.tables.exports import as_runs
from agent.tables.gil_layout import is_gil_layout, recording_from_gil
from agent.tables.journals import find_journals, recording_from_journals
from agent.tables.recording import Recording, Selection
from agent.tables.run_tables import recording_from_table
from agent.tables.table import Table, read_table


def read_recording(path: Path, selection: Selection) -> Recording:
    """Reads a study, a folder of studies, the GIL authors' layout, a trials.csv or any other table."""
    if is_gil_layout(path):
        return recording_from_gil(path, selection)
    if journals := find_journals(path):
        return recording_from_journals(journals, selection)
    return recording_from_table(read_runs(path), selection)


def read_runs(path: Path) -> Table:
    return as_runs(read_table(_table_at(path)))


def _table_at(path: Path) -> Path:
    if not path.is_dir():
        return path
    if (path / "trials.csv").is_file():
        return path / "trials.csv"
    raise InputError(
        f"{path} holds no recorded runs. Give a table, the --out folder of a study, "
        "or, as a --prior, a folder of Spark event logs."
    )
