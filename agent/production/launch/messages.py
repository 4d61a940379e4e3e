"""What passes between the launcher and its worker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agent.errors import InputError
from agent.production.launch.job import JobCommand
from agent.production.launch.member import Member
from agent.spark import marks
from agent.units import Value, as_settings
from sparkbasics.failures import Shortage

UNTRACKED = "untracked"
"""The id of a run that the state knows nothing of."""
RECORD_LATER = "spark-submit did not wait for the job to end. Once it has, run:"
"""The Airflow operator looks for these words, and records the run that follows them."""

Notice = dict[str, Any]
"""What the study's `notify` command is given."""


class FirstCallError(InputError):
    """The very first call is wrong. Someone is watching, so this alone keeps the job from starting."""


def named(state: str) -> str:
    """An empty name would mean the current folder."""
    if not state.strip():
        raise InputError("--state is empty. Give the folder or URL that holds this job's journal.")
    return state


@dataclass(frozen=True)
class Request:
    state: str
    wait: float
    """The most seconds by which the job may be delayed."""
    study: Path | None = None
    objective: str | None = None
    input_bytes: int | None = None
    allow_repartitioning: bool = False
    job: JobCommand | None = None
    """None where a platform launches it."""
    is_job_in_study: bool = False
    scratch: str | None = None
    """A folder for the event log of a job that writes none."""
    earlier_log: str | None = None
    platform: str | None = None
    obstacle: str = ""
    """Why no settings can be passed to this run, if that is so."""
    is_state_known: bool = False
    """Whether this machine has seen runs in it."""
    reverted_at: int = 0
    """As this machine remembers it. A journal with fewer events has lost a revert."""
    fleet: str = ""
    member: Member | None = None
    """Both are for a job in a fleet, whose `study` is the policy file."""
    fleet_reverted_at: int = 0
    retry_of: str = ""

    def in_fleet_as(self, member: Member) -> Request:
        return replace(self, member=member, state=member.state_under(self.fleet))

    def check(self) -> None:
        named(self.state)
        if self.job:
            self.job.check()


@dataclass(frozen=True)
class RunInstructions:
    run: str = UNTRACKED
    number: int = 0
    role: str = "standing"
    note: str = ""
    config: Mapping[str, Value] = field(default_factory=dict)
    """Only what differs from the user's own settings."""
    last_good: Mapping[str, Value] = field(default_factory=dict)
    to_restore: Mapping[str, str | None] = field(default_factory=dict)
    """The user's values of options that an earlier suggestion may have changed. None stands for unset."""
    reverted_at: int = 0
    """How many events the journal has, if the job is reverted."""
    fleet_reverted_at: int = 0
    is_left_out: bool = False
    """Its fleet's policy does not include it."""
    logging: Mapping[str, str] = field(default_factory=dict)
    log_folder: str | None = None
    is_in_cluster: bool = False
    is_detached: bool = False
    """spark-submit returns before the job ends."""
    warnings: Sequence[str] = ()
    notices: Sequence[Notice] = ()

    @property
    def settings(self) -> dict[str, str]:
        """All that is to be laid over the user's own."""
        mark = {} if self.run == UNTRACKED else {marks.RUN: self.run}
        return as_settings(self.config) | dict(self.logging) | mark


@dataclass(frozen=True)
class Report:
    """How a run went, as seen from outside."""

    run: str
    seconds: float | None = None
    failure: str = ""
    was_stopped: bool = False
    input_bytes: int | None = None
    log: str | None = None
    launched: RunInstructions | None = None
    """Where `run` started the job."""
    lacks_proof: bool = False
    """Neither its exit code nor its output says whether its driver succeeded."""
    shortage: Shortage | None = None
    """The memory that a failed run's output shows it to have lacked."""


@dataclass(frozen=True)
class Receipt:
    note: str = ""
    failed_config: Mapping[str, Value] | None = None
    warnings: Sequence[str] = ()
    notices: Sequence[Notice] = ()
    is_to_be_retried: bool = False
