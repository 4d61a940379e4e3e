"""A fleet's policy file: a study file for all jobs, with who takes part and exceptions for single jobs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from agent.config.fields import OneOrMore, Price
from agent.config.sections import Section, validated
from agent.config.study_file import StudyFile, laid_over, study_in
from agent.config.yaml_file import Source, read_yaml

Patterns = Annotated[tuple[str, ...], OneOrMore]
Unchecked = Any
"""It is checked as part of a study file."""

_HINT = "examples/fleet-policy.yaml is a file to start from."
_STUDY_KEYS = ("objective", "limits", "prices", "production", "space", "allow_repartitioning", "seed")
_ANY_JOB = {"workload": {"submit": ["job"]}}


class Selection(Section):
    jobs: Patterns = ()
    users: Patterns = ()
    queues: Patterns = ()


class FleetSection(Section):
    include: Selection | None = None
    exclude: Selection = Selection()
    experiments_a_day: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    logs: Patterns = ()


class RepeatSection(Section):
    repeatable: bool | None = None


class JobSection(Section):
    """What may be said of all jobs, or of some."""

    objective: Unchecked = None
    limits: Unchecked = None
    prices: Unchecked = None
    production: Unchecked = None
    space: Unchecked = None
    allow_repartitioning: Unchecked = None
    seed: Unchecked = None
    workload: RepeatSection = RepeatSection()
    repeatable: bool | None = None
    least_saving: Price | None = None


class ExceptionSection(JobSection):
    tune: bool | None = None


class PolicySection(JobSection):
    fleet: FleetSection = FleetSection()
    jobs: dict[str, ExceptionSection] = {}


@dataclass(frozen=True)
class JobTerms:
    study: StudyFile
    repeatable: bool | None
    least_saving: float
    tune: bool | None = None


@dataclass(frozen=True)
class FleetFile:
    fleet: FleetSection
    usual: JobTerms
    exceptions: Mapping[str, JobTerms]
    """By a pattern for the job's name. The first that matches counts."""


def load_fleet_file(path: Path) -> FleetFile:
    tree, source = read_yaml(path, _HINT)
    if not isinstance(tree, dict):
        raise source.error((), f"a policy file is `key: value` lines. {_HINT}")
    folder = path.parent.resolve()
    whole = validated(PolicySection, tree, source, folder)
    exceptions = {
        pattern: _terms([whole, section], source.overridden_from("jobs", pattern), folder, section.tune)
        for pattern, section in whole.jobs.items()
    }
    return FleetFile(whole.fleet, _terms([whole], source, folder, None), exceptions)


def _terms(weakest_first: list[JobSection], source: Source, folder: Path, tune: bool | None) -> JobTerms:
    tree: Mapping[str, Any] = _ANY_JOB
    repeatable, least_saving = None, 0.0
    for section in weakest_first:
        tree = laid_over(
            tree, {key: value for key, value in section if key in _STUDY_KEYS and value is not None}
        )
        for said in (section.workload.repeatable, section.repeatable):
            repeatable = repeatable if said is None else said
        least_saving = least_saving if section.least_saving is None else section.least_saving
    return JobTerms(study_in(tree, source, folder), repeatable, least_saving, tune)
