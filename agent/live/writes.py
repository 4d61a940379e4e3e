"""Adds to a run's observation what it wrote: outside scratch places, only in part, and for comparing."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agent.live.connection import Connection
from agent.live.outputs import outputs_of
from agent.live.repeats import UNSEEN, cut_short, has_run_spark
from agent.live.scratch import ScratchPlaces
from agent.spark import marks
from agent.spark.dataflow import Write, dataflow_of
from agent.spark.observation import Observation
from agent.spark.output import Output
from agent.spark.packing import without_secrets
from agent.study import Study
from agent.study.records import Launch
from hibench.read_back import Fingerprint, Source, read_back
from hibench.workloads import RunRequest, SubmitWorkload
from perfcollect import FormatError, Profile, read_run


@dataclass(frozen=True)
class RunWrites:
    connection: Connection
    launch: Launch
    study: Study

    def added_to(self, run: Observation, log: Profile | None, printed: str, timeout: float) -> Observation:
        """`printed` is the job's own output. Reading its targets back may take `timeout` seconds."""
        file = self.connection.file
        if not file.workload.is_users_own:
            return run
        lasting = self._lasting(log)
        if run.status != "ok":
            warnings = (*run.warnings, *self._half_written(log, lasting))
            return run.model_copy(update={"lasting_writes": lasting, "warnings": warnings})
        if log is None:
            return run.model_copy(
                update={"lasting_writes": (UNSEEN,) if has_run_spark(file, printed) else ()}
            )
        is_last_run = lasting and not file.workload.repeatable
        outputs = None if is_last_run else self._outputs(log, timeout)
        return run.model_copy(update={"lasting_writes": lasting, "outputs": outputs})

    def of_interrupted(self, folder: Path) -> Observation:
        """`folder` holds what there is of its event log."""
        log = None
        with suppress(FormatError):
            log = read_run(folder)
        return self.added_to(Observation(status="failed"), log, "", 0)

    @cached_property
    def _scratch(self) -> ScratchPlaces:
        return ScratchPlaces.of(self.connection.file, self.study.header.date)

    def _lasting(self, log: Profile | None) -> tuple[Write, ...]:
        writes = dataflow_of(without_secrets(log, self.connection.redact)).writes if log else ()
        return tuple(write for write in writes if not self._scratch.hold(write, self.launch.number))

    def _half_written(self, log: Profile | None, lasting: Sequence[Write]) -> tuple[str, ...]:
        """A log without an end may lack its last writes, so then any that the job makes may be under way."""
        unfinished = [write for write in lasting if not write.has_finished]
        if not (log and log.ended):
            unfinished += self.study.header.lasting_writes
        return cut_short(self.launch.trial, [write for write in unfinished if write != UNSEEN])

    def _outputs(self, log: Profile, timeout: float) -> tuple[Output, ...]:
        workload, launch, redact = self.connection.workload, self.launch, self.connection.redact
        assert isinstance(workload, SubmitWorkload), "Of the user's own jobs, only these have an event log."
        run_id = f"{launch.run_id}-output"
        settings = self.connection.file.fixed | {marks.TRIAL: run_id}
        request = RunRequest(run_id, launch.number, self.study.header.date, settings, timeout, folder=None)

        def read(sources: Sequence[Source], session: dict[str, str]) -> Sequence[Fingerprint]:
            counts_rows = self.study.header.engine is not None
            return read_back(
                workload, request, [replace(s, counts_rows=counts_rows) for s in sources], session
            )

        outputs = outputs_of(log, self._scratch, launch.number, read)
        return tuple(
            each.model_copy(update={"target": redact(each.target), "unread": redact(each.unread)})
            for each in outputs
        )
