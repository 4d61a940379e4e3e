"""Did the run succeed? Only if something shows that it did."""

from __future__ import annotations

import re
from dataclasses import dataclass

from perfcollect.eventlog.profile import Errors, Status
from perfcollect.eventlog.work import Activity, JobTally, QueryTally, Work

_CANCELLED = re.compile(r"[^\n]*\bcancell?ed\b")
_INTERRUPTED = re.compile(r"\bcancell?ed\b|Interrupt|Writing job (aborted|failed)")


@dataclass(frozen=True)
class Conclusion:
    status: Status
    failure: str | None
    errors: Errors


def never_ended(activity: Activity) -> str | None:
    """Names the first job or query that was still needed when the log ends."""
    stopped = _stopped_streams(activity)
    for job in activity.jobs:
        if job.closed is None and job.stream not in stopped and not _was_abandoned(job, activity):
            return f"Job {job.id} never ended."
    for query in activity.queries.values():
        if query.closed is None and query.stream not in stopped:
            return f"Query {query.id} never ended."
    return None


def judge(activity: Activity, *, ended: bool, exit_code: int | None) -> Conclusion:
    stopped = _stopped_streams(activity)
    everything = [*activity.jobs, *activity.queries.values(), *activity.ended_streams]
    failed = [work for work in everything if work.error and not _is_harmless(work, activity, stopped)]
    failed.sort(key=lambda work: work.closed or 0)
    errors = Errors(
        jobs=sum(isinstance(work, JobTally) for work in failed),
        queries=sum(not isinstance(work, JobTally) for work in failed),
        first=failed[0].error if failed else None,
    )
    # Some jobs try something, catch the error and go on. Only a job that began after the error shows that.
    went_on = max((job.opened for job in activity.jobs if job.closed and not job.error), default=-1)
    failure = _cause([work for work in failed if (work.closed or 0) > went_on])
    if failure is None and exit_code:
        failure = f"The application exited with code {exit_code}."
    if failure is not None:
        return Conclusion("failed", failure, errors)
    if not ended:
        return Conclusion("unfinished", None, errors)
    unended = never_ended(activity)
    return Conclusion("unfinished" if unended else "succeeded", unended, errors)


def _cause(failed: list[Work]) -> str | None:
    """The last error that is no mere cancellation. A job's is more exact than its query's, which wraps it."""
    causes = [work for work in failed if not _CANCELLED.match(work.error or "")]
    if not causes:
        return failed[0].error if failed else None
    last = causes[-1]
    if isinstance(last, QueryTally):
        jobs = (work for work in reversed(causes) if isinstance(work, JobTally) and work.query == last.id)
        return next(jobs, last).error
    return last.error


def _stopped_streams(activity: Activity) -> set[str]:
    return {end.stream for end in activity.ended_streams if end.stream and not end.error}


def _is_harmless(work: Work, activity: Activity, stopped: set[str]) -> bool:
    error = work.error or ""
    if "has replanned the query" in error or (work.stream in stopped and _INTERRUPTED.search(error)):
        return True
    return isinstance(work, JobTally) and bool(_CANCELLED.match(error)) and _was_abandoned(work, activity)


def _was_abandoned(job: JobTally, activity: Activity) -> bool:
    """Whether its query had its answer without it, as adaptive execution allows."""
    query = None if job.query is None else activity.queries.get(job.query)
    if query is None or query.closed is None or query.error or query.closed < job.opened:
        return False
    # Before Spark 3.4 a query that was cut short ends like any other, but only after what cut it short.
    return query.succeeded or all(query.closed < place for place in (job.closed, activity.shutdown) if place)
