"""Who takes part in a fleet, and on which terms. The fields are the stored format."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final

from agent.config.fleet_file import JobTerms, Selection, load_fleet_file
from agent.config.study_file import StudyFile
from agent.job.policy import Membership, Policy
from agent.production.launch.member import Member
from agent.production.policy import policy_of
from agent.record import Record

USUAL_OBJECTIVE: Final = "cost"


class JobRule(Record):
    pattern: str
    policy: Policy
    tune: bool | None = None


class FleetPolicy(Record):
    usual: Policy = Policy(objective=USUAL_OBJECTIVE)
    exceptions: tuple[JobRule, ...] = ()
    include: Selection | None = None
    exclude: Selection = Selection()
    experiments_a_day: int | None = None
    logs: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path) -> FleetPolicy:
        file = load_fleet_file(path)
        return cls(
            usual=_policy(file.usual),
            exceptions=tuple(
                JobRule(pattern=pattern, policy=_policy(terms), tune=terms.tune)
                for pattern, terms in file.exceptions.items()
            ),
            include=file.fleet.include,
            exclude=file.fleet.exclude,
            experiments_a_day=file.fleet.experiments_a_day,
            logs=tuple(
                each if "://" in each else str(file.usual.study.folder / each) for each in file.fleet.logs
            ),
        )

    def for_job(self, member: Member, names_in_logs: Iterable[str]) -> Policy | None:
        """Returns None for a job that does not take part."""
        names = [member.id, member.name, *member.other_names, *filter(None, names_in_logs)]

        def has(selection: Selection) -> bool:
            is_owners = _any_match(selection.users, [member.user]) or _any_match(
                selection.queues, [member.queue]
            )
            return is_owners or _any_match(selection.jobs, names)

        rule = next((each for each in self.exceptions if _any_match([each.pattern], names)), None)
        takes_part = (self.include is None or has(self.include)) and not has(self.exclude)
        if not (takes_part if rule is None or rule.tune is None else rule.tune):
            return None
        is_named = member.name not in member.other_names
        membership = Membership(name=member.name, user=member.user, queue=member.queue, is_named=is_named)
        return (rule.policy if rule else self.usual).model_copy(update={"member": membership})


NOBODY = FleetPolicy(include=Selection())
"""It holds where a fleet has a policy that cannot be read."""


def study_for(path: Path, member: Member) -> StudyFile:
    file, names = load_fleet_file(path), [member.id, member.name, *member.other_names]
    matching = (terms for pattern, terms in file.exceptions.items() if _any_match([pattern], names))
    return next(matching, file.usual).study


def _policy(terms: JobTerms) -> Policy:
    policy = policy_of(terms.study)
    objective = policy.objective if terms.study.objective else USUAL_OBJECTIVE
    own = {"objective": objective, "repeatable": terms.repeatable, "least_saving": terms.least_saving}
    return policy.model_copy(update=own)


def _any_match(patterns: Sequence[str], names: Sequence[str]) -> bool:
    """A YARN queue is the same with and without `root.`."""
    plain = [name.lower().removeprefix("root.") for name in names]
    return any(fnmatchcase(name, each.lower().removeprefix("root.")) for each in patterns for name in plain)
