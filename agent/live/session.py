"""A live study from start to finish: check, connect, run, and write what was found."""

from __future__ import annotations

import hashlib
import math
import shlex
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from agent.config.objectives import objective_of
from agent.config.study_file import StudyFile
from agent.config.vet import vet
from agent.errors import BrokenTargetError, InputError, StorageError
from agent.live.connection import DEFAULT_SCALE, connect
from agent.live.engine import WantedEngine, with_engine
from agent.live.priors import STANDS_IN, load_priors, prior_logs, stand_in
from agent.live.repeats import earlier_writes, logs_of_this_job, refuse_to_repeat
from agent.live.runner import LiveRunner
from agent.live.survey import Survey, survey
from agent.redact import redact, redact_arguments, redact_settings
from agent.report import write_report
from agent.report.kinds import owning_report
from agent.spark.dataflow import dataflow_of
from agent.spark.packing import without_secrets
from agent.study import Result, Study, Watcher, find_study, open_journal, run_study, write_outputs
from agent.study.records import Description, Header
from sparkbasics.arguments import with_settings


def tune(file: StudyFile, folder: Path, watch: Watcher, engine: WantedEngine | None = None) -> Result:
    """Start or resume the study in `folder`."""
    deadline = time.time() + (file.max_time or math.inf)
    vet(file)
    with owning_report(folder, "study"):
        with surveyed(file, folder, find_study(folder)) as found:
            study = run_live(found, header_for(found, engine), folder, watch, deadline)
        result = write_outputs(study, folder)
        write_report(study, folder, result=result)
    return result


@contextmanager
def surveyed(file: StudyFile, folder: Path, earlier: Study | None) -> Iterator[Survey]:
    """A target that is fit to run on. The caller owns `folder`, which gives the study its identity there."""
    study_id = hashlib.sha256(f"{socket.gethostname()}:{folder.resolve()}".encode()).hexdigest()[:16]
    preset = file.space if isinstance(file.space, str) else ""
    same_preset = earlier and earlier.trials and earlier.header.description.preset == preset
    with connect(file, study_id) as connection:
        found = survey(connection, earlier.space if earlier and same_preset else None)
        if fatal := [f"{problem.what} {problem.fix}" for problem in found.problems if problem.fatal]:
            raise BrokenTargetError("\n".join(fatal))
        with connection.reporting():
            yield found


def header_for(found: Survey, engine: WantedEngine | None = None) -> Header:
    file = found.connection.file
    priors, logs, today = load_priors(file, found.space), prior_logs(file), date.today().isoformat()
    earlier_run, own_logs = stand_in(found, logs), logs_of_this_job(file, logs)
    refuse_to_repeat(file, list(earlier_writes(file, own_logs, today)))
    is_guarded = file.workload.is_users_own and not file.allow_repartitioning
    header = Header(
        description=_describe(found),
        date=today,
        space=found.space.to_dict(),
        objective=objective_of(file),
        baseline=found.baseline,
        strategy=file.strategy,
        budget=file.budget,
        seed=file.seed,
        prior=tuple(measurement for prior in priors for measurement in prior.measurements),
        prices=file.prices.as_prices(),
        limits=file.limits.model_dump(exclude_none=True),
        stand_in=earlier_run,
        holds="if shown unsafe" if is_guarded else "never",
        earlier_dependences=tuple(dataflow_of(without_secrets(log)).dependences for log in own_logs),
        warnings=(
            *(f"{problem.what} {problem.fix}" for problem in found.problems),
            *(note for prior in priors for note in (prior.summary, *prior.notes)),
            *([STANDS_IN] if earlier_run else []),
        ),
    )
    return with_engine(header, found, engine, own_logs) if engine else header


def run_live(found: Survey, header: Header, folder: Path, watch: Watcher, deadline: float) -> Study:
    with open_journal(folder, header, found.connection.secrets) as journal:
        watch(journal.study)
        if len(journal.study.trials) < header.budget:
            found.connection.workload.prepare(found.connection.file.fixed)
        try:
            return run_study(journal, LiveRunner(found, folder, deadline, adapts=True), watch, deadline)
        except StorageError:
            raise
        except (KeyboardInterrupt, BrokenTargetError, InputError):
            write_outputs(journal.study, folder)
            raise


def _describe(found: Survey) -> Description:
    connection, file = found.connection, found.connection.file
    workload = file.workload
    # The line shown to the user is the one that runs, so it names the master that the study file chose.
    chosen = {"spark.master": file.target.master} if file.target.master else {}
    command = (
        redact_arguments(with_settings(workload.submit, chosen), connection.secrets)
        if workload.submit
        else ()
    )
    if workload.builtin:
        name = f"{workload.builtin} ({workload.scale or DEFAULT_SCALE})"
    elif workload.hibench:
        name = f"HiBench {workload.hibench}" + (f" ({workload.scale})" if workload.scale else "")
    else:
        name = shlex.join(redact_arguments(workload.submit or (), connection.secrets))
        name = name or connection.redact(workload.command or "")
    return Description(
        workload=name,
        command=command,
        master=connection.redact(connection.master),
        spark_version=found.facts.get("spark", ""),
        preset=file.space if isinstance(file.space, str) else "",
        hosts=(found.facts["host"], *file.target.workers),
        fixed=redact_settings(file.fixed, connection.secrets),
        measured_with=_measured_with(file),
        assumed=found.assumed,
        unset=tuple(
            name
            for name in found.baseline
            if name not in {**found.to_pass(found.baseline), **connection.settings}
        ),
    )


def _measured_with(file: StudyFile) -> dict[str, str]:
    measured_with = {"verify": redact(file.workload.verify or "")}
    if file.objective == "cost":
        # The currency is only a label, so a study resumes under another.
        measured_with["prices"] = f"core_hour={file.prices.core_hour} gb_hour={file.prices.gb_hour}"
        prices = file.prices.as_prices()
        measured_with["bill"] = " ".join(
            [prices.bill or "", *(f"{m.name}={m.hour}" for m in prices.machines.types)]
        )
    return {name: text for name, text in measured_with.items() if text}
