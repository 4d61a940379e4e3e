"""What became of a driver, by spark-submit's output.

For one in the cluster it may exit with 0 either way. And no event log shows that a driver ran out of memory.
"""

from __future__ import annotations

import os
from dataclasses import dataclass

from agent.production.launch.given import GivenSettings
from sparkbasics.failures import FAILED_STATES, SUCCEEDED_STATES, last_driver_state

STDOUT, STDERR = 1, 2


@dataclass(frozen=True)
class DriverWatch:
    streams: tuple[int, ...] = ()
    """Those of the job's that are read on their way."""
    may_be_in_cluster: bool = False
    is_waited_for: bool = False
    needs_proof: bool = False
    """Whether exit code 0 says nothing at all."""

    @classmethod
    def of(cls, given: GivenSettings, *, may_retry: bool) -> DriverWatch:
        if given.is_in_cluster and not (given.is_detached or given.job.shell_line):
            needs_proof = given.manager != "yarn"
            return cls((STDOUT, STDERR), may_be_in_cluster=True, is_waited_for=True, needs_proof=needs_proof)
        # A shell line may or may not start a driver in a cluster. The job keeps its terminal.
        wanted = (STDOUT, STDERR) if may_retry else (STDERR,) if given.job.shell_line else ()
        streams = tuple(stream for stream in wanted if not os.isatty(stream))
        return cls(streams, may_be_in_cluster=bool(given.job.shell_line))

    def failure(self, output: str) -> str:
        """Why a run that exited with 0 has failed. Empty if its output does not show that."""
        state = last_driver_state(output) if self.may_be_in_cluster else ""
        was_lost = self.is_waited_for and state and state not in SUCCEEDED_STATES
        if was_lost or state in FAILED_STATES:
            return f"It exited with 0, but its driver's last state was {state}."
        return ""

    def lacks_proof(self, output: str) -> bool:
        return self.needs_proof and not last_driver_state(output)
