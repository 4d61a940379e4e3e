"""The `sparktune` program: its commands, and the exit code of each kind of failure."""

from __future__ import annotations

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import typer

from agent.cli.advise import advise
from agent.cli.analyze import analyze
from agent.cli.check import check
from agent.cli.clean import clean
from agent.cli.compare import compare
from agent.cli.controls import approve, drop_in, revert
from agent.cli.flags import flags
from agent.cli.fleet import fleet
from agent.cli.init import init
from agent.cli.metrics import metrics
from agent.cli.nightly import nightly
from agent.cli.options import ScriptedCommand, SubmitCommand
from agent.cli.production import record, run, suggest
from agent.cli.replay import replay
from agent.cli.report import report
from agent.cli.schedule import schedule
from agent.cli.status import status
from agent.cli.tune import tune
from agent.errors import BrokenTargetError, FolderInUseError, InputError, StorageError

EXIT_CODES = {InputError: 2, BrokenTargetError: 3, FolderInUseError: 4}

# Plain help text: importing rich would triple the time that --help takes.
app = typer.Typer(
    help="Make a Spark job faster or cheaper: advise from its event log, and prove the gain in 8 runs.\n\n"
    "\b\nExample:\n  sparktune advise EVENT-LOG\n  sparktune tune --budget 8 -- job.py input/",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(fleet, advise, compare, tune, init, check),
    *(run, suggest, record, status, approve, revert, drop_in),
    *(flags, replay, report, metrics, nightly, schedule, clean),
):
    # Left to itself, the list of commands cuts each summary off at the end of the line.
    summary = (command.__doc__ or "").partition("\n")[0]
    kind = SubmitCommand if command in (tune, check, run) else ScriptedCommand
    app.command(cls=kind, short_help=summary)(command)
app.add_typer(analyze, name="analyze")


def main() -> None:
    # Our matrices are small, and idle BLAS threads would take CPU from the job being measured.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A large log makes millions of lasting objects, which frequent collections would only walk through.
    gc.set_threshold(100_000)
    # A scheduler's stop or a closed terminal gets the same clean-up as Ctrl-C. nohup keeps its meaning.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="sparktune")
    except tuple(EXIT_CODES) as error:
        _fail(error)
    except OSError as error:
        _fail(StorageError.of(error))


def _fail(error: Exception) -> NoReturn:
    # The full disk may be the one that holds stderr.
    with suppress(OSError):
        print(f"error: {error}", file=sys.stderr)
    sys.exit(next(code for kind, code in EXIT_CODES.items() if isinstance(error, kind)))
