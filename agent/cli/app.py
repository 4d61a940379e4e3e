"""The `sparktune` program: its commands, and the exit code of each kind of failure."""

from __future__ import annotations

import os
import signal
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from agent.cli.tune import TuneCommand
from agent.errors import BrokenTargetError, FolderInUseError, InputError

COMMANDS = ("tune", "init", "check", "flags", "replay", "report", "metrics", "nightly", "schedule", "analyze")
EXIT_CODES = {InputError: 2, BrokenTargetError: 3, FolderInUseError: 4}

# Plain help text: importing rich would triple the time that --help takes.
app = typer.Typer(
    help="Make a Spark job faster or cheaper in 20 to 30 runs, prove the gain, and explain it.\n\n"
    "\b\nExample:\n  sparktune tune --budget 20 -- job.py input/",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in COMMANDS:
    if find_spec(f"agent.cli.{name}"):
        command = getattr(import_module(f"agent.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=TuneCommand if name == "tune" else None)(command)


def main() -> None:
    # Our matrices are small, and idle BLAS threads would take CPU from the job being measured.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A scheduler's stop or a closed terminal gets the same clean-up as Ctrl-C. nohup keeps its meaning.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="sparktune")
    except tuple(EXIT_CODES) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(next(code for kind, code in EXIT_CODES.items() if isinstance(error, kind)))
