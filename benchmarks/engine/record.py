"""Runs each job with Spark alone and then with the engine, in the same memory, and keeps both Profiles."""

from __future__ import annotations

import gzip
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from agent.spark.engine.switch import OPTION, EngineSwitch
from agent.spark.packing import without_secrets
from agent.units import as_settings
from benchmarks.corpus.spark import LOGGING, PROGRAMS, as_flags
from perfcollect import Profile, read_event_log
from sparkbasics.engines import COMET

FOLDER = Path(__file__).with_name("profiles")
SETTINGS = {"spark.master": "local[2]", "spark.driver.memory": "6g", "spark.sql.shuffle.partitions": "8"}
CORPUS = (
    *("python_udf", "cached_cube", "sessions", "user_join", "word_count"),
    *("one_gzip", "daily_totals", "hourly_totals", "top_buyers", "funnel", "hot_key", "wide_sort"),
    *("small_files", "short_file", "merged_too_far", "page_rank", "distinct_pairs", "cached_join"),
    *("word_index", "repeat_buyers", "word_pairs", "cache_in_memory", "cache_with_disk", "cached_hashes"),
    *("buyer_countries", "guest_orders", "ranked_tokens", "clustering", "regression"),
)
QUERIES = tuple(f"q{number}" for number in range(1, 23))
REPORT, ALL_QUERIES = LONG = ("lineitem_report", "all_queries")
JOBS = (*QUERIES, *LONG, *CORPUS)
HELD_OUT = frozenset((*QUERIES[2::3], *CORPUS[2::3], *LONG))
"""No constant is chosen on them."""


class Pair(NamedTuple):
    name: str
    spark: Profile
    engine: Profile

    @property
    def speedup(self) -> float:
        return (self.spark.duration_ms or 0) / (self.engine.duration_ms or 1)


@dataclass(frozen=True)
class Recorder:
    spark_submit: Path
    jar: Path
    queries: Path
    tpch_tables: Path
    corpus_tables: Path

    def record(self, name: str) -> None:
        switch = EngineSwitch.of(COMET, str(self.jar), SETTINGS)
        with_engine = as_settings(switch.spelt_out({OPTION: next(iter(switch.shares))}))
        runs = [self._run(name, SETTINGS), self._run(name, SETTINGS | with_engine)]
        FOLDER.mkdir(exist_ok=True)
        document = json.dumps([json.loads(run.to_json()) for run in runs], separators=(",", ":"))
        path_of(name).write_bytes(gzip.compress(document.encode(), mtime=0))

    def _run(self, name: str, settings: Mapping[str, str]) -> Profile:
        with tempfile.TemporaryDirectory() as scratch:
            (logs := Path(scratch, "logs")).mkdir()
            flags = as_flags({**LOGGING, **settings, "spark.eventLog.dir": logs.as_uri()})
            line = [
                str(word)
                for word in (self.spark_submit, *flags, *self._job(name, Path(scratch)), f"{scratch}/output")
            ]
            path = f"{self.spark_submit.parent}{os.pathsep}{os.environ['PATH']}"
            environment = os.environ | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
            subprocess.run(line, env=environment, cwd=scratch, capture_output=True, check=True)
            profile = replace(read_event_log(next(logs.glob("[!.]*"))), source="", user=None, main=None)
        return without_secrets(profile, lambda text: re.sub(r"(file:)?/\S*/", "", text))

    def _job(self, name: str, scratch: Path) -> Sequence[object]:
        if name in CORPUS:
            return PROGRAMS / "corpus_jobs.py", name, self.corpus_tables
        sql = (PROGRAMS if name == REPORT else self.queries) / f"{name}.sql"
        if name == ALL_QUERIES:
            texts = ((self.queries / f"{query}.sql").read_text() for query in QUERIES)
            (sql := scratch / sql.name).write_text("\n;".join(texts))
        return PROGRAMS / "sql_file.py", sql, self.tpch_tables


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.json.gz"


def pair(name: str) -> Pair:
    runs = json.loads(gzip.decompress(path_of(name).read_bytes()))
    return Pair(name, *(Profile.from_json(json.dumps(run)) for run in runs))


def pairs() -> Iterator[Pair]:
    return (pair(name) for name in JOBS if path_of(name).exists())
