"""The measurements of Ding, Pervaiz, Carbin and Hoffmann, in the folders in which they published them."""

from __future__ import annotations

from pathlib import Path

from agent.errors import InputError
from agent.study.records import Objective
from agent.tables.objectives import THROUGHPUT, TIME
from agent.tables.option_columns import read_option
from agent.tables.recording import Recording, Selection
from agent.tables.run_tables import Results
from agent.tables.table import Table, read_table

CONFIGURATIONS = Path("perf", "conf_big.csv")
METRICS = {"ipc": "IPC", "bmr": "branch", "cmr": "cache", "csr": "context", "pfr": "faults"}
OBJECTIVES = {"throughput": THROUGHPUT, "duration": TIME, "time": TIME, "seconds": TIME}


def is_gil_layout(path: Path) -> bool:
    """Whether the path is the layout's top folder, or one of its perf/HARDWARE/WORKLOAD.csv."""
    if path.is_dir():
        return (path / CONFIGURATIONS).is_file()
    return path.is_file() and (path.absolute().parent.parent / CONFIGURATIONS.name).is_file()


def recording_from_gil(path: Path, selection: Selection) -> Recording:
    runs_path = _choose_runs(path, selection) if path.is_dir() else path.absolute()
    top, hardware = runs_path.parents[2], runs_path.parent.name
    configurations = read_table(top / CONFIGURATIONS)
    runs = _matching(runs_path, configurations)
    counters_path = top / "llsm" / hardware / runs_path.name
    counters = _matching(counters_path, configurations) if counters_path.is_file() else None
    objective = _objective(selection)
    extras = {"seconds": runs.numbers("Duration"), "throughput": runs.numbers("Throughput")}
    results = Results(
        values=extras["seconds" if objective.name == "time" else "throughput"],
        metrics={ours: counters.numbers(theirs) for ours, theirs in METRICS.items()} if counters else {},
        extras=extras,
    )
    ignored = {configurations.find(name) for name in selection.ignore}
    return Recording(
        name=f"{runs_path.stem} on {hardware}",
        objective=objective,
        options={
            name: read_option(configurations, name) for name in configurations.names if name not in ignored
        },
        values=results.values,
        observe=results.observe,
    )


def _choose_runs(top: Path, selection: Selection) -> Path:
    files = sorted(top.glob("perf/*/*.csv"))
    wanted = ((selection.hardware or "").lower(), (selection.workload or "").lower())
    for file in files:
        if (file.parent.name.lower(), file.stem.lower()) == wanted:
            return file
    workloads, hardware = sorted({file.stem for file in files}), sorted({file.parent.name for file in files})
    raise InputError(
        f"{top} holds several recordings. Choose --workload ({', '.join(workloads)}) and "
        f"--hardware ({', '.join(hardware)}), or give the file {top / 'perf'}/HARDWARE/WORKLOAD.csv."
    )


def _matching(path: Path, configurations: Table) -> Table:
    table = read_table(path)
    if len(table) != len(configurations):
        raise InputError(
            f"{path} has {len(table):,} rows and {configurations.path} has {len(configurations):,}. "
            "Rows match by position, so restore the missing ones."
        )
    return table


def _objective(selection: Selection) -> Objective:
    objective = OBJECTIVES.get((selection.objective or "throughput").lower())
    if objective is None:
        raise InputError(f"These runs have no {selection.objective!r}. Choose throughput or duration.")
    return objective.model_copy(update={"direction": selection.direction or objective.direction})
