"""What this machine remembers of a job, for a day on which its state or its study file cannot be read."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from agent.production.launch.given import GivenSettings
from agent.production.launch.job import JobCommand
from agent.production.launch.messages import Request, RunInstructions
from agent.production.launch.study_text import asks_only_for_recommendations, bounds_on_tuning
from agent.redact import find_secrets
from agent.spark import jvm
from agent.units import Value
from sparkbasics.files import cache_folder, write_atomically

SAFETY_CHECKS = 1
"""Goes up when a release holds back settings that earlier ones would run, so that theirs are not reused."""
NOT_STORED = sys.maxsize
"""In the place of a count of events, for a revert that no journal holds yet."""
RESOLVING_SECONDS = 1
_AMOUNT_OR_SWITCH = re.compile(r"\d{1,5}(\.\d+)?[kmgt]?b?|true|false", re.IGNORECASE)


class Fallback:
    """A cache: whatever is wrong with it reads as nothing remembered."""

    def __init__(self, state: str) -> None:
        self._key = _digest(state.rstrip("/") if "://" in state else _resolved(Path(state).absolute()))

    @property
    def knows_the_state(self) -> bool:
        return bool(self._read())

    @property
    def reverted_at(self) -> int:
        """How many events the journal had when it was last seen reverted, or 0 if it was last seen tuning."""
        events = self._read().get("reverted_at")
        return events if isinstance(events, int) else 0

    def to_restore(self) -> dict[str, str | None]:
        with suppress(Exception):
            return dict(self._read()["to_restore"])
        return {}

    def job(self) -> JobCommand | None:
        with suppress(Exception):
            return JobCommand(**self._read()["job"])
        return None

    def config(self, request: Request) -> dict[str, Value]:
        """The last good one, unless the user has changed what it was laid over or what may be tuned."""
        with suppress(Exception):
            kept, bounds = self._read(), bounds_on_tuning(request.study)
            is_still_allowed = (
                kept["safety_checks"] == SAFETY_CHECKS
                and not (request.obstacle or request.fleet_reverted_at)
                and not asks_only_for_recommendations(request.study)
                and (bounds is None or kept["bounds"] == _digest(bounds))
                and (request.allow_repartitioning or not kept["allow_repartitioning"])
            )
            if is_still_allowed and kept["over"] == _underlying(request.job, kept["config"]):
                return dict(kept["config"])
        return {}

    def keep(self, request: Request, plan: RunInstructions) -> None:
        with suppress(Exception):
            job, bounds = request.job, bounds_on_tuning(request.study)
            self._update(
                safety_checks=SAFETY_CHECKS,
                job=asdict(job) if job and job.folder and not _has_secret(job) else None,
                config=plan.last_good,
                over=_underlying(job, plan.last_good),
                bounds=self._read().get("bounds") if bounds is None else _digest(bounds),
                allow_repartitioning=request.allow_repartitioning,
                to_restore=plan.to_restore,
                reverted_at=plan.reverted_at,
            )

    def forget(self, config: Mapping[str, Value]) -> None:
        if config == self._read().get("config"):
            self._update(config={})

    def revert(self, events: int = NOT_STORED) -> None:
        self._update(config={}, reverted_at=events)

    def resume(self) -> None:
        self._update(reverted_at=0)

    def erase(self) -> None:
        with suppress(Exception):
            self._path.unlink()

    @property
    def _path(self) -> Path:
        return cache_folder() / "production" / f"{self._key}.json"

    def _read(self) -> dict[str, Any]:
        with suppress(Exception):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def _update(self, **changes: object) -> None:
        with suppress(Exception):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._path, json.dumps(self._read() | changes), rights=0o600)


@cache
def _resolved(path: Path) -> str:
    """Following links can hang on a stuck mount, and the job must not wait for that."""
    spellings = [str(path)]
    resolver = threading.Thread(target=lambda: spellings.append(os.path.realpath(path)), daemon=True)
    resolver.start()
    resolver.join(RESOLVING_SECONDS)
    return spellings[-1]


def _has_secret(job: JobCommand) -> bool:
    return bool(find_secrets({**job.fixed, **job.env}, [*job.wrapper, *job.arguments], [job.shell_line]))


def _underlying(job: JobCommand | None, config: Mapping[str, Value]) -> str:
    """Dates, paths and names change daily, so they are left out. JVM flags are joined to ours in any case."""
    if not job:
        return ""
    given = GivenSettings(job)
    settings = given.settings if given.line else {**job.defaults, **given.settings}
    own = {
        name: value
        for name, value in settings.items()
        if not jvm.holds_flags(name) and (name in config or _AMOUNT_OR_SWITCH.fullmatch(value))
    }
    return _digest([given.job_name, own, given.collectors, given.are_all_seen])


def _digest(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
