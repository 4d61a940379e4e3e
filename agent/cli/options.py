"""Flags that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="The study file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The output folder.")]
Budget = Annotated[
    int | None,
    typer.Option(
        "--budget", min=1, metavar="N", help="Runs to spend, baseline and confirmation included [30]."
    ),
]
Prior = Annotated[
    list[Path] | None,
    typer.Option(
        "--prior",
        metavar="PATH",
        help="Earlier runs: a study, a table or a folder of event logs. May repeat.",
    ),
]
