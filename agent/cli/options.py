"""Flags that several commands share."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from agent.errors import InputError

if TYPE_CHECKING:
    from agent.config.study_file import StudyFile

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="The study file.")]
OptionalStudyPath = Annotated[Path | None, typer.Argument(metavar="[STUDY.yaml]", help="The study file.")]
Objective = Annotated[
    str | None, typer.Option("--objective", metavar="O", help="time, throughput, cpu or cost [time].")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
AllowRepartitioning = Annotated[
    bool,
    typer.Option(
        "--allow-repartitioning",
        help="Also tune options that move rows between tasks, even if that may change the job's output.",
    ),
]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The output folder.")]
Budget = Annotated[
    int | None,
    typer.Option(
        "--budget", min=1, metavar="N", help="Runs to spend, baseline and confirmation included [30]."
    ),
]
Repeatable = Annotated[
    bool, typer.Option("--repeatable", help="Running the job many times harms nothing that it writes.")
]
Prior = Annotated[
    list[Path] | None,
    typer.Option(
        "--prior",
        metavar="PATH",
        help="Earlier runs: a study, a table or a folder of event logs. May repeat.",
    ),
]


class ScriptedCommand(TyperCommand):
    """Reads a flag that an unset shell variable has left without its value as one with an empty value."""

    _MAY_LACK_VALUES = ("--input-bytes", "--state", "--fleet")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = []
        for word, following in pairwise([*args, "--"]):
            lacks_value = word in self._MAY_LACK_VALUES and following.startswith("--")
            words.append(f"{word}=" if lacks_value else word)
        return super().parse_args(ctx, words)


class SubmitCommand(ScriptedCommand):
    """Keeps what follows `--` apart, where the parser would take its first word for the study file."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["submit"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- SPARK-SUBMIT ARGS]"]


def study_of(
    ctx: typer.Context, study: Path | None, workload: dict[str, Any] | None = None, **flags: Any
) -> StudyFile:
    """The study file under the flags that were given, and the job after `--`."""
    from agent.config.study_file import load_study_file

    job = _given(**workload or {}, submit=ctx.meta["submit"])
    if not (study or job.keys() - {"scale", "repeatable"}):
        builtin = ", --workload NAME," if "builtin" in (workload or {}) else ""
        raise InputError(f"Say what to {ctx.info_name}: a study file{builtin} or `-- job.py args`.")
    if study and study.suffix in (".py", ".jar"):
        raise InputError(
            f"{study} is a job, not a study file. Put -- before it: sparktune {ctx.info_name} -- {study}"
        )
    return load_study_file(study, _given(workload=job, **flags))


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, [], {})}
