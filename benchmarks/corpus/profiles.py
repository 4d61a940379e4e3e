"""The corpus as it is kept: for each case, one line for each of its variants."""

from __future__ import annotations

import gzip
import json
import re
from dataclasses import replace
from pathlib import Path

from agent.spark.packing import without_secrets
from benchmarks.corpus.cases import CASES, Case, Changes
from benchmarks.corpus.spark import Recorder
from perfcollect import Profile, read_event_log

FOLDER = Path(__file__).with_name("profiles")


def record(recorder: Recorder) -> None:
    """Records the cases that have no profiles yet."""

    def portable(text: str) -> str:
        return re.sub(r"(file:)?/\S*/", "", text)

    FOLDER.mkdir(exist_ok=True)
    for case in (case for case in CASES if not _path(case).exists()):
        lines = []
        if case.held_out:
            runs = recorder.side_by_side(case, case.variants)
        else:
            runs = [read_event_log(recorder.log(case, changes)) for changes in case.variants]
        for changes, run in zip(case.variants, runs, strict=True):
            kept = without_secrets(replace(run, source="", user=None, main=None), portable)
            lines.append(json.dumps([changes, json.loads(kept.to_json())], separators=(",", ":")))
        _path(case).write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def runs_of(case: Case) -> list[tuple[Changes, Profile]]:
    """Each run with what it changed of the case's own settings. The first changed nothing."""
    lines = map(json.loads, gzip.decompress(_path(case).read_bytes()).splitlines())
    return [(changes, Profile.from_json(json.dumps(profile))) for changes, profile in lines]


def _path(case: Case) -> Path:
    return FOLDER / f"{case.name}.jsonl.gz"
