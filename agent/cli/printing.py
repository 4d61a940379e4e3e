"""Results go to stdout; progress and warnings go to stderr."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent.study import Result


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def printable(text: str) -> str:
    """A log's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def print_result(result: Result, folder: Path, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    print(f"\n{result.headline}\n{result.note}")
    if result.changes:
        print("\nChange:" if result.verdict == "improved" else "\nBest candidate, not confirmed:")
        for change in result.changes:
            print(f"  {change}\n    {printable(change.reason)}")
        if result.command:
            print(f"\nYour command with these values:\n  {result.command}")
        for note in result.command_notes:
            print(printable(note))
    if result.engine_note:
        print(f"\n{printable(result.engine_note)}")
    if result.held:
        print(f"\n{printable(result.held.note)}")
    if result.command:
        print(f"\nOutput:   {result.output}. {printable(result.output_note)}", end="")
    print(f"\nRuns:     {result.runs}" + (f", of which {result.failed} failed" if result.failed else ""))
    print(f"Settings: {folder / 'best.conf'}\nReport:   {folder / 'report.html'}")
