"""Whether two logs are runs of one recurring job: by their names and, where those agree, by what they did."""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from agent.spark import marks
from agent.spark.names import SERVER, line_key, masked
from agent.spark.packing import without_secrets
from perfcollect import Profile
from perfcollect.eventlog.launch import job_arguments

Kind = Literal["batch", "tuning", "notebook", "streaming", "server"]


MOST_CHECKSUMS = 64
NEARLY_ALL = 0.75

_GENERIC = re.compile(
    r"|pyspark(-?shell)?|spark[-_ ]?(shell|app|application|job|submit|session)?|(my[-_ ]?)?(app|job|etl|test)"
    r"|arrow-spark|databricks (shell|job)|untitled|sparksql::.*|livy.*"
    r"|(__)?(main|job|run|app|script)(__)?(\.py)?|\*",
    re.IGNORECASE,
)
_NOTEBOOK = re.compile(
    r"spark shell$|pysparkshell$|sparkr$|sparklyr|zeppelin|jupyter|livy-session-|remotesparkmagics"
    r"|databricks shell$|notebook\W*$",
    re.IGNORECASE,
)
_CELL = re.compile(r"<ipython-input-|ipykernel_\d")
_SUFFIXED = re.compile(r"(.+[-_])([a-z0-9]{8})")
_WORD = re.compile(r"[a-z]+\d{0,3}|\d+")
_TEMPORARY = re.compile(r"/tmp[a-z0-9_]{8}(?=/|$)|/[^/]*\.\.\.$")


@dataclass(frozen=True)
class Identity:
    """What stays the same from run to run. It holds no secret."""

    kind: Kind
    name: str
    """With a * for each date and id."""
    key: str = ""
    """The user's or a scheduler's id for the job, which settles the question."""
    user: str = ""
    main: str = ""
    tables: frozenset[int] = frozenset()
    steps: frozenset[int] = frozenset()
    """Checksums of what it read and wrote, and of the parts of its plans that no setting changes."""
    is_whole: bool = True
    """A run that stopped early shows only some of them."""
    stem: str = ""
    suffix: str = ""
    """The name's last 8 letters or digits, which a scheduler may have drawn, and what comes before them."""

    @classmethod
    def of(cls, profile: Profile, clean: Profile | None = None) -> Identity:
        """`clean` is the profile without its secrets, where the caller has that already."""
        clean = clean or without_secrets(profile)
        key, name = _scheduled_as(profile.properties)
        if name:
            name = without_secrets(replace(profile, name=name, stages=(), queries=())).name or ""
        main = (clean.main or "").rpartition("/")[2]
        ending = _SUFFIXED.fullmatch(clean.name or "") if not key else None
        return cls(
            kind=_kind(profile, is_scheduled=bool(key)),
            name=clean.properties.get(marks.JOB) or masked(name or clean.name or ""),
            key=key and hashlib.sha256(ascii(key).encode()).hexdigest()[:16],
            user=clean.user or "",
            main=re.sub(r"\d+", "*", main) if main.endswith(".jar") else masked(main),
            tables=_checksums(_tables(clean)),
            steps=_checksums(_steps(clean)),
            is_whole=profile.status == "succeeded",
            stem=masked(ending[1]) if ending else "",
            suffix=ending[2] if ending else "",
        )

    @property
    def family(self) -> tuple[str, ...]:
        """Runs of one job agree on this. Runs that agree on it may still be of different jobs."""
        return (self.kind, self.key) if self.key else (self.kind, self.name, self.user, self.main)

    def does_the_same_as(self, other: Identity) -> bool:
        """A job with a name of its own may gain or lose a few steps, and read another path."""
        if self.key or self.kind != "batch":
            return True
        if is_generic(self.name):
            is_whole = self.is_whole and other.is_whole
            pairs = ((self.steps, other.steps), (self.tables, other.tables))
            return all(_shared(ours, theirs, of_both=is_whole) >= NEARLY_ALL for ours, theirs in pairs)
        have_other_tables = min(len(self.tables), len(other.tables)) > 1 and not self.tables & other.tables
        return _shared(self.steps, other.steps, of_both=False) > 0.5 and not have_other_tables


def line_key_of(profile: Profile) -> str:
    """Returns that of the line which started it, or nothing if the log lacks its command."""
    return line_key(profile.main, job_arguments(profile.command)) if profile.main else ""


def same_jobs(runs: Sequence[Identity]) -> list[list[int]]:
    """For each job, the places of its runs. Give the oldest first, so that a job can change step by step."""
    families: defaultdict[tuple[str, ...], list[list[int]]] = defaultdict(list)
    job_of: dict[Identity, list[int]] = {}
    latest: dict[int, Identity] = {}
    # Databricks gives a run that another scheduler submits a job id of its own, which tells nothing.
    keys = Counter(run.key for run in runs)
    runs = [replace(run, key="") if keys[run.key] == 1 else run for run in _without_drawn_suffixes(runs)]
    # Whole runs say which jobs there are. The others then join one.
    for place in sorted(range(len(runs)), key=lambda place: not runs[place].is_whole):
        run = runs[place]
        if run not in job_of:
            jobs = families[run.family]
            alike = [job for job in jobs if run.does_the_same_as(latest[job[0]])]
            job_of[run] = max(alike, key=lambda job: _nearness(run, latest[job[0]]), default=[])
            if not alike:
                jobs.append(job_of[run])
        job = job_of[run]
        job.append(place)
        if run.is_whole or len(job) == 1:
            latest[job[0]] = run
    return sorted(sorted(job) for jobs in families.values() for job in jobs)


def _without_drawn_suffixes(runs: Sequence[Identity]) -> list[Identity]:
    """A drawn suffix never recurs. It may look like a word, but then others of its stem do not."""
    uses = Counter((run.stem, run.suffix) for run in runs)
    drawn_for = {
        stem for (stem, suffix), times in uses.items() if stem and times == 1 and not _WORD.fullmatch(suffix)
    }
    return [
        replace(run, name=masked(f"{run.stem}*"), stem="", suffix="")
        if run.stem in drawn_for and uses[run.stem, run.suffix] == 1
        else run
        for run in runs
    ]


@lru_cache(maxsize=4096)
def is_generic(name: str) -> bool:
    return bool(_GENERIC.fullmatch(name.rstrip("*-_ ") or name))


def _scheduled_as(properties: Mapping[str, str]) -> tuple[str, str]:
    """The job's id and name."""
    if given := properties.get(marks.JOB):
        return given, ""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        listed = json.loads(properties["spark.databricks.clusterUsageTags.clusterAllTags"])
        tags = {tag["key"]: str(tag["value"]) for tag in listed}
        return tags["JobId"], tags.get("RunName") or f"Databricks job {tags['JobId']}"
    return "", ""


def _kind(profile: Profile, is_scheduled: bool) -> Kind:
    name = profile.name or ""
    if marks.TRIAL in profile.properties:
        return "tuning"
    if SERVER.search(f"{name} {profile.main}"):
        return "server"
    if profile.is_streaming:
        return "streaming"
    is_typed = _NOTEBOOK.match(name) or any(_CELL.search(query.description) for query in profile.queries)
    return "notebook" if is_typed and not is_scheduled else "batch"


def _tables(profile: Profile) -> Iterator[str]:
    for kind, table in {(op.kind, op.table) for q in profile.queries for op in q.operators if op.table}:
        folders = (part for part in _TEMPORARY.sub("", table).split("/") if not re.search(r"=|^part-", part))
        yield f"{kind} {'/'.join(filter(None, map(_letters, folders)))}"


def _steps(profile: Profile) -> Iterator[str]:
    """Tuning changes the kind of a join, and the sorts and exchanges around it, so those do not count."""
    for operator in (operator for query in profile.queries for operator in query.operators):
        if operator.is_join or operator.kind.endswith("Aggregate"):
            verb = "join" if operator.is_join else "group"
            yield from (f"{verb} {_letters(key)}" for key in operator.keys)
        elif operator.runs_python or operator.kind in ("Window", "Generate", "Expand", "Range"):
            yield "Python" if operator.runs_python else operator.kind
    # Beside SQL, stages of RDDs come and go with the number of files to list.
    if not any(stage.query is not None for stage in profile.stages):
        yield from (_letters(stage.name) for stage in profile.stages)


@lru_cache(maxsize=4096)
def _letters(text: str) -> str:
    """Without dates, ids, line numbers and numeric literals."""
    return re.sub(r"[\W\d_]+", " ", masked(text)).strip()


def _checksums(texts: Iterable[str]) -> frozenset[int]:
    """The lowest checksums are a fair sample, and the same one in every run."""
    checksums = {zlib.crc32(text.encode(errors="replace")) for text in set(texts)}
    return frozenset(sorted(checksums)[:MOST_CHECKSUMS])


def _shared(ours: frozenset[int], theirs: frozenset[int], *, of_both: bool) -> float:
    """As a share of both sets together, or of the smaller."""
    common = len(ours & theirs)
    whole = len(ours) + len(theirs) - common if of_both else min(len(ours), len(theirs))
    return common / whole if whole else 1


def _nearness(run: Identity, other: Identity) -> float:
    return _shared(run.steps | run.tables, other.steps | other.tables, of_both=True)
