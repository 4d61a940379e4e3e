"""A job's earlier event logs, which become the first runs of its journal."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from agent.job.configs import fingerprint
from agent.job.policy import Policy
from agent.job.run import Start
from agent.production.job_code import code_changed_at, code_digest
from agent.production.launch.member import Member
from agent.production.launch.messages import Report
from agent.production.outcome import ended
from agent.production.own_settings import OwnSettings, bearing_on_speed
from agent.spark import marks
from agent.spark.identity import Identity, line_key_of, same_jobs
from agent.spark.input_size import input_bytes
from agent.spark.names import masked, masked_path
from agent.spark.run import LoggedRun
from agent.state.journal import JobJournal
from perfcollect import FormatError, Profile, StoredLog, list_event_logs

LATEST, MOST_READ = 8, 64
OLDEST_SECONDS = 93 * 86400


class PastRun(NamedTuple):
    profile: Profile
    launched: float
    """When it read its code, at the latest."""


@dataclass(frozen=True)
class Past:
    member: Member
    own: OwnSettings
    deadline: float
    """By `time.monotonic`. The job is waiting, so what has not been read by then is left out."""

    def runs_in(self, sources: Sequence[str], *, is_where_spark_wrote_them: bool) -> list[PastRun]:
        """Returns this job's, oldest first. If several jobs share its line, it is none of them."""
        found = []
        for log in self._of_this_line(sources):
            for profile in (each for each in log.read() if isinstance(each, Profile)):
                written = (log.written or 0) - (profile.seconds or 0) if is_where_spark_wrote_them else 0
                found.append(PastRun(profile, max(profile.started or 0, written)))
            if len(found) == MOST_READ or time.monotonic() > self.deadline:
                break
        found.sort(key=lambda run: run.profile.started or 0)
        *earlier, latest = sorted(same_jobs([Identity.of(run.profile) for run in found]), key=max) or [[]]
        takes_turns = any(max(job) > min(latest) for job in earlier)
        return [] if takes_turns else [found[place] for place in latest]

    def take(
        self, runs: Sequence[PastRun], journal: JobJournal, policy: Policy, declared: Mapping[str, str]
    ) -> None:
        code, code_since, setup = (
            code_digest(self.own.job),
            code_changed_at(self.own.job),
            fingerprint(declared),
        )
        for profile, launched in _telling(runs):
            start = Start(
                id=f"past-{fingerprint(profile.app_id, profile.started)}",
                time=profile.started or 0,
                role="control" if self._had_todays_settings(profile) else "earlier",
                declared=setup,
                setup=setup,
                code=code if launched >= code_since else "",
            )
            for history in journal.attempts():
                event = ended(start, Report(start.id), profile, policy, history.runs, journal.length + 1)
                run = event.run.model_copy(update={"is_from_the_past": True})
                if journal.try_append(event.model_copy(update={"run": run})):
                    break

    def _of_this_line(self, sources: Sequence[str]) -> Iterator[StoredLog]:
        """Yields the newest first, having read only how each log begins."""
        logs: list[StoredLog] = []
        for source in sources:
            with suppress(FormatError):
                logs += list_event_logs(source, since=time.time() - OLDEST_SECONDS)
        for log in sorted(logs, key=lambda log: -(log.written or 0)):
            if time.monotonic() > self.deadline:
                return
            opening = next(log.read(only_opening=True), None)
            if isinstance(opening, Profile) and self._is_this_job(opening):
                yield log

    def _is_this_job(self, log: Profile) -> bool:
        settings, line = self.own.settings, self.own.line
        if marks.TRIAL in log.properties or not line:
            return False
        if marks.JOB in log.properties:
            return log.properties[marks.JOB] == settings.get(marks.JOB)
        name = settings.get("spark.app.name")
        has_other_name = name and masked(name) != masked(log.name or "")
        if has_other_name or log.user not in (None, self.member.user):
            return False
        if not log.main:
            return bool(name)
        are_whole_paths = log.main.startswith("/") and line.application.startswith("/")
        is_elsewhere = are_whole_paths and masked_path(log.main) != masked_path(line.application)
        return line_key_of(log) == self.member.line_key and not is_elsewhere

    def _had_todays_settings(self, log: Profile) -> bool:
        today, logged = bearing_on_speed(self.own.settings), bearing_on_speed(log.properties)
        was_on_its_line = bearing_on_speed(log.launch_settings or {})
        is_tuned = log.properties.get(marks.RUN, "").endswith(marks.TUNED)
        return today.items() <= logged.items() and was_on_its_line.keys() <= today.keys() and not is_tuned


def _telling(runs: Sequence[PastRun]) -> list[PastRun]:
    """Returns the latest, those with the largest and the smallest input, and that with the highest peak."""
    whole = [run for run in runs if run.profile.ended]
    good = [run for run in whole if run.profile.status == "succeeded"]
    kept = good[-LATEST:]
    if good:
        kept.append(max(whole, key=lambda run: input_bytes(run.profile) or 0))
        kept.append(min(good, key=lambda run: input_bytes(run.profile) or math.inf))
        kept.append(max(good, key=lambda run: LoggedRun(run.profile).peak_heap_bytes or 0))
    return [run for run in whole if any(run is each for each in kept)]
