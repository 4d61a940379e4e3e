from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import (
    AllowRepartitioning,
    Budget,
    Json,
    Objective,
    OptionalStudyPath,
    Out,
    Prior,
    Repeatable,
    study_of,
)
from agent.cli.printing import print_result, say

if TYPE_CHECKING:
    from agent.config.study_file import StudyFile


def tune(
    ctx: typer.Context,
    study: OptionalStudyPath = None,
    workload: Annotated[str | None, typer.Option(metavar="NAME", help="A built-in workload.")] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="S", help="tiny, small, large or huge [small].")
    ] = None,
    objective: Objective = None,
    budget: Budget = None,
    strategy: Annotated[str | None, typer.Option(metavar="S", help="How to search [gil++].")] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="The search's seed [0].")] = None,
    prior: Prior = None,
    repeatable: Repeatable = False,
    allow_repartitioning: AllowRepartitioning = False,
    engine: Annotated[str | None, typer.Option(metavar="E", help="Also try a native engine: comet.")] = None,
    engine_jar: Annotated[str | None, typer.Option(metavar="PATH", help="Its jar, if not Maven's.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Tune a job. The same --out resumes, and a larger budget extends.

    \b
    Example:
      sparktune tune --budget 20 -- --driver-memory 2g job.py input/
      sparktune tune --workload pagerank --scale tiny --objective cost
      sparktune tune study.yaml --out tuning/
    """
    from agent.cli.progress import live_progress
    from agent.live import session
    from agent.live.engine import WantedEngine

    wanted = WantedEngine.named(engine, engine_jar)
    file = study_of(
        ctx,
        study,
        {"builtin": workload, "scale": scale, "repeatable": repeatable or None},
        objective=objective,
        budget=budget,
        strategy=strategy,
        seed=seed,
        allow_repartitioning=allow_repartitioning or None,
        prior=[str(path.resolve()) for path in prior or ()],
    )
    folder = out or _default_folder(file, study)
    try:
        with live_progress() as watch:
            result = session.tune(file, folder, watch, wanted)
    except KeyboardInterrupt:
        say(f"Stopped. Every finished run is in {folder}, and the same command carries on.")
        raise
    print_result(result, folder, as_json)


def _default_folder(file: StudyFile, study: Path | None) -> Path:
    """The same for the same command, so that repeating it resumes."""
    workload = file.workload
    jobs = (
        Path(word).stem for word in reversed(workload.submit or ()) if word.endswith((".py", ".jar", ".R"))
    )
    name = (
        study.stem
        if study
        else "-".join(filter(None, (workload.builtin, workload.scale))) or next(jobs, "job")
    )
    return Path("sparktune-" + re.sub(r"[^\w.+-]", "_", name))
