"""What may change when a study is resumed, and what may not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from agent.errors import InputError
from agent.study.records import Header
from agent.study.state import Study

_MOVED = "The target changed after run"


def carried_over(earlier: Study, header: Header, folder: Path) -> Header:
    """The header under which to go on, unless the earlier runs would mean something else under it."""
    if earlier.header.description.workload == header.description.workload:
        header = header.having_seen(earlier.header.lasting_writes)
    if not earlier.trials:
        return header
    then, now = _identity(earlier.header), _identity(header)
    for key in then:
        if then[key] != now[key]:
            raise InputError(
                f"{folder} holds a study with another {key}: {_difference(then[key], now[key])}. "
                f"Put it back to resume, or choose a new --out (and --prior {folder} to build on its runs)."
            )
    warnings = (*header.warnings, *_moves(earlier, header))
    kept: dict[str, object] = {"date": earlier.header.date, "stand_in": earlier.header.stand_in}
    if (ceiling := earlier.header.ceiling) is not None:
        # The same command finds the study over. A larger budget extends it, and is then spent in full.
        is_extended = header.budget > max(ceiling, earlier.header.budget)
        kept |= {"ceiling": ceiling, "budget": header.budget if is_extended else earlier.header.budget}
    return header.model_copy(update=kept | {"warnings": warnings})


def _moves(earlier: Study, header: Header) -> Iterator[str]:
    """Only warnings, because a cluster that is started afresh is the same one under another address."""
    yield from (warning for warning in earlier.header.warnings if warning.startswith(_MOVED))
    then, now = _place(earlier.header), _place(header)
    if then != now:
        yield (
            f"{_MOVED} {len(earlier.trials)}: {_difference(then, now)}. "
            "If that changes the job's speed, the runs cannot be compared: start again with a new --out."
        )


def _place(header: Header) -> dict[str, str]:
    description = header.description
    return {
        "the master": description.master,
        "Spark": description.spark_version,
        "the list of hosts": ", ".join(description.hosts),
    }


def _identity(header: Header) -> dict[str, object]:
    return {
        "workload": header.description.workload,
        "engine": header.engine.name if header.engine else "none",
        "space": header.space,
        "objective": header.objective.model_dump(),
        "baseline": header.baseline,
        "fixed": header.description.fixed,
        "set-up of the engine": header.engine.settings | header.engine.sizing if header.engine else {},
        "way of measuring": header.description.measured_with,
    }


def _difference(then: object, now: object) -> str:
    if isinstance(then, Mapping) and isinstance(now, Mapping):
        name = next(name for name in {**then, **now} if then.get(name) != now.get(name))
        return f"{name} was {then.get(name, 'not there')}, and is now {now.get(name, 'not there')}"
    return f"it was {then}, and is now {now}"
