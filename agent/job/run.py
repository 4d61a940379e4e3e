"""A run of a job. The fields are the stored format: add some, with defaults; rename none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from agent.job.configs import Change, fingerprint
from agent.record import Record
from agent.search import Config, Measurement
from agent.spark.dataflow import Dependence

Role = Literal["control", "standing", "experiment", "earlier"]
"""A control run has the user's own settings, and a standing one the current configuration.

An `earlier` run came before sparktune did, and only its event log is used.
"""
Cause = Literal["settings", "other", "unknown"]
"""Of a failure, as far as its event log shows."""


class Expectation(Record):
    """What an experiment is meant to do."""

    rules: tuple[str, ...]
    """Those that called for it, or `search` for the tuner's own idea."""
    instead_of: Config = {}
    ratio: float | None = None
    """The objective that is predicted with it, over that without."""


class Start(Record):
    id: str
    time: float
    role: Role
    config: Config = {}
    """Only what differs from the user's own settings."""
    declared: str
    """A fingerprint of the user's own settings, as far as they can be seen before a run."""
    setup: str
    """The same, with what their event log added. Only runs that agree on it are compared."""
    input_bytes: int | None = None
    note: str = ""
    code: str = ""
    """A hash of the job's files, where they could be read."""
    job: str = ""
    """Its name by its line, if that was seen."""
    expected: Expectation | None = None
    retry_of: str = ""
    """The id of the run that died of memory just before."""
    raised: tuple[Change, ...] = ()
    """Memory without which the job once died. It counts as the user's own, and is not in `config`."""

    @property
    def has_own_settings(self) -> bool:
        return not self.config


class Run(Start):
    """One that has ended. Its `config` is what really took effect."""

    failure: str = ""
    cause: Cause = "unknown"
    seconds: float | None = None
    outcomes: dict[str, float] = {}
    totals: dict[str, float] = {}
    version: int = 0
    """Goes up when the job's code or its Spark changes."""
    signature: str = ""
    name_in_log: str = ""
    logged: dict[str, str] | None = None
    """The user's own settings in its event log, where it ran with those alone."""
    deviation: str = ""
    """A fingerprint of the settings in its log that are neither ours nor the user's as we knew them."""
    ignored: tuple[str, ...] = ()
    """Options that we gave a value, which did not take effect."""
    is_marked: bool = False
    heap_needs: dict[str, float] = {}
    """The bytes that would do for each heap on this input, going by the log."""
    left_no_log: bool = False
    """Though we had given it a folder for one."""
    profile_event: int | None = None
    dependences: tuple[Dependence, ...] | None = None
    """What in its log ties the answer to the partitioning. None if no log was read for that."""
    has_spilled: bool = False
    steps: int = 0
    """Its queries and RDD actions, if it has a whole log."""
    metrics: dict[str, float] = {}
    night: int = 0
    """The night of which it was an extra run, or 0."""
    warnings: tuple[str, ...] = ()
    is_from_the_past: bool = False
    """It ran before sparktune did. With today's own settings, it serves as a control run."""
    is_streaming: bool = False
    is_repeatable: bool | None = None
    """Whether its writes only replace data that it does not read. None if its log shows no write."""
    more_memory: Config | None = None
    """If it died of memory: the sizes that should let it finish, as far as the cluster grants them."""
    cost_of_raised: float = 0

    @property
    def worked(self) -> bool:
        return not self.failure

    def measurement(self, own: Config, outcome: str) -> Measurement:
        """Returns it as a tuner is told it, over the user's own values."""
        context = {"version": self.version} | ({"input_bytes": self.input_bytes} if self.input_bytes else {})
        return Measurement(
            own | self.config, self.outcomes.get(outcome), outcomes=self.outcomes, context=context
        )

    @property
    def is_logged_by_earlier_release(self) -> bool:
        """Whether its whole log was read by a release that did not look at the dataflow."""
        return self.profile_event is not None and self.dependences is None


def like_runs(runs: Iterable[Run]) -> list[list[Run]]:
    """Returns them in groups that differ only by their input and by noise."""
    groups = defaultdict(list)
    for run in runs:
        groups[fingerprint(run.setup, run.version, run.config)].append(run)
    return list(groups.values())
