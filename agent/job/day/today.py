"""What is known of a production run before it starts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

JOB, JAVA = "job", "java"
"""Kept in `own` beside the options: which job it is, and the garbage collector that its environment names."""


@dataclass(frozen=True)
class Today:
    now: float
    day: date
    own: dict[str, str]
    """The user's own settings, as far as they can be seen."""
    profile_of: Callable[[int], str]
    """Returns the stored Profile for a run's `profile_event`."""
    input_bytes: int | None = None
    code: str = ""
    """A hash of the job's files."""
    obstacle: str = ""
    """Why no settings can be passed to this run, if that is so."""
    has_unreadable_files: bool = False
    """Whether the state or the study file could be read only in part."""
    is_stopped: bool = False
    """Whether the job's whole fleet is reverted."""
    is_retry: bool = False
    why_no_experiment: str = ""
    avoided_rules: frozenset[str] = frozenset()
    raised: tuple[str, ...] = ()
    """The options in `own` that a retry has raised."""
