"""A `spark-submit` that starts the real one through `run --fleet`, so that no job's line changes."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from agent.errors import InputError
from sparkbasics.files import write_atomically
from sparkbasics.locations import is_url

NAME = "spark-submit"
MARK = "# Written by `sparktune drop-in`. Delete this file to take sparktune out."
_SCRIPT = """#!/bin/sh
{mark}
# A broken or missing install must not keep the job from running.
{sparktune} run --help >/dev/null 2>&1 </dev/null || exec {real} "$@"
exec {sparktune} {arguments} -- {real} "$@"
"""


def write_drop_in(folder: Path, root: str, policy: Path | None, real: Path | None) -> tuple[Path, Path]:
    """Returns the new program, and the real one. Every account must be able to run it."""
    path = folder.absolute() / NAME
    if os.path.lexists(path) and not _is_drop_in(path):
        raise InputError(f"{path} is not sparktune's, and would be replaced. Choose another --out.")
    candidates = [real.absolute()] if real else _usual_places()
    found = next((each for each in candidates if shutil.which(each) and not _is_drop_in(each)), None)
    if found is None:
        what = f"{real} cannot be run" if real else "No spark-submit was found"
        raise InputError(f"{what}. Name Spark's own with --spark-submit.")
    arguments = ["run", "--fleet", root if is_url(root) else str(Path(root).absolute())]
    arguments += [str(policy.absolute())] if policy else []
    sparktune = shlex.join([sys.executable, "-P", "-m", "agent"])
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(
        path,
        _SCRIPT.format(
            mark=MARK, sparktune=sparktune, arguments=shlex.join(arguments), real=shlex.quote(str(found))
        ),
    )
    path.chmod(0o755)
    return path, found


def _usual_places() -> Iterator[Path]:
    if home := os.environ.get("SPARK_HOME"):
        yield Path(home, "bin", NAME).absolute()
    yield from (Path(folder, NAME).absolute() for folder in os.get_exec_path())
    yield Path(sys.executable).with_name(NAME)


def _is_drop_in(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return MARK.encode() in file.read(1024)
    except OSError:
        return False
