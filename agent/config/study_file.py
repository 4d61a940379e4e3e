"""The study file: what to run, where, and within which bounds."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    field_validator,
    model_validator,
)

from agent.config.fields import (
    AnyCase,
    Arguments,
    Day,
    LocalPath,
    Master,
    OneOrMore,
    OptionSpec,
    Price,
    Seconds,
    Share,
    TimeLimit,
    TimeOfDay,
)
from agent.config.machines import with_machines
from agent.config.sections import Section, mistake, validated
from agent.config.yaml_file import Source, read_yaml
from agent.search import STRATEGIES
from agent.search.measurement import Direction
from agent.spark.cost import LIST_PRICES, Bill, Prices

WORKLOAD_KINDS = ("builtin", "hibench", "submit", "command")
PRESETS = ("auto", "paper")


class TargetSection(Section):
    ssh: str | None = None
    transport: Annotated[Literal["paramiko", "openssh"], AnyCase] = "paramiko"
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    identity_file: LocalPath | None = None
    known_hosts: LocalPath | None = None
    master: Master | None = None
    spark_home: str | None = None
    workers: Annotated[tuple[str, ...], OneOrMore] = ()
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str] = {}


class WorkloadSection(Section):
    builtin: Annotated[str, AnyCase] | None = None
    hibench: Annotated[str, AnyCase] | None = None
    submit: Arguments | None = None
    command: str | None = None
    scale: Annotated[str, AnyCase] | None = None
    home: str | None = None
    repeatable: bool = False
    before: str | None = None
    after: str | None = None
    verify: str | None = None
    input_size: str | None = None
    timeout: Seconds = 12 * 3600
    keep_braces: Annotated[tuple[str, ...], OneOrMore] = ()

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in WORKLOAD_KINDS if getattr(self, kind)]
        if len(kinds) != 1:
            found = " and ".join(kinds) or "none"
            raise ValueError(f"give exactly one of {', '.join(WORKLOAD_KINDS)}; found {found}.")
        if self.scale and self.is_users_own:
            raise mistake("scale", "only builtin and hibench workloads have a scale. Delete it.")
        if bool(self.home) != bool(self.hibench):
            raise mistake("home", "hibench and home go together, like home: /opt/HiBench.")
        return self

    @property
    def shell_lines(self) -> dict[str, str]:
        keys = ("command", "before", "after", "verify", "input_size")
        return {key: line for key in keys if (line := getattr(self, key))}

    @property
    def is_users_own(self) -> bool:
        return bool(self.submit or self.command)


class LimitsSection(Section):
    time: TimeLimit | None = None


class PricesSection(Section):
    core_hour: Price = LIST_PRICES.core_hour
    gb_hour: Price = LIST_PRICES.gb_hour
    currency: Annotated[str, Field(min_length=1, max_length=12)] = LIST_PRICES.currency
    bill: Annotated[Bill, AnyCase] | None = None
    machines: LocalPath | None = None

    @model_validator(mode="after")
    def _own_prices_in_another_currency(self) -> Self:
        if self.currency.upper() != "USD" and not {"core_hour", "gb_hour"} <= self.model_fields_set:
            raise mistake("currency", "the default prices are in USD. Give core_hour and gb_hour too.")
        return self

    def as_prices(self) -> Prices:
        prices = Prices(self.core_hour, self.gb_hour, self.currency, self.bill)
        return with_machines(prices, self.machines) if self.machines else prices


class PriorSection(Section):
    path: LocalPath
    column: str | None = None
    direction: Annotated[Direction, AnyCase] | None = None


class NightlySection(Section):
    budget: Annotated[int, Field(ge=1)] = 12
    deadline: TimeOfDay | None = None
    min_gain: Share = 0.05
    require_approval: bool = False
    notify: str | None = None


class ProductionSection(Section):
    max_slowdown: Share = 0.25
    deadline: Seconds | None = None
    ceilings: dict[str, str] = {}
    quiet_days: Annotated[tuple[Day, ...], OneOrMore] = ()
    recommend_only: bool = False
    require_approval: bool = False
    notify: str | None = None


class StudyFile(Section):
    target: TargetSection = TargetSection()
    workload: WorkloadSection
    space: dict[str, OptionSpec] | str = "auto"
    fixed: dict[str, str] = {}
    allow_repartitioning: bool = False
    objective: Annotated[Literal["time", "throughput", "cpu", "cost"], AnyCase] | None = None
    limits: LimitsSection = LimitsSection()
    prices: PricesSection = PricesSection()
    budget: Annotated[int, Field(ge=1)] = 30
    max_time: Seconds | None = None
    strategy: Annotated[str, AnyCase] = "gil++"
    seed: Annotated[int, Field(ge=0)] = 0
    prior: Annotated[tuple[PriorSection, ...], OneOrMore] = ()
    nightly: NightlySection = NightlySection()
    production: ProductionSection = ProductionSection()

    _source: Source = PrivateAttr()
    _folder: Path = PrivateAttr()
    _job_folder: Path = PrivateAttr()

    @property
    def source(self) -> Source:
        return self._source

    @property
    def folder(self) -> Path:
        """What relative paths on this side start from."""
        return self._folder

    @property
    def job_folder(self) -> Path:
        """The same for the spark-submit line, which may have been typed in another folder."""
        return self._job_folder

    @field_validator("space", mode="before")
    @classmethod
    def _preset_or_options(cls, space: Any) -> Any:
        if isinstance(space, dict):
            return space
        if isinstance(space, str) and space.lower() in PRESETS:
            return space.lower()
        raise ValueError(
            f"write a preset ({' or '.join(PRESETS)}), or options like name: {{low: 1, high: 8}}."
        )

    @field_validator("strategy")
    @classmethod
    def _known_strategy(cls, name: str) -> str:
        if name not in STRATEGIES:
            raise ValueError(f"there is no strategy {name}. Choose one of {', '.join(STRATEGIES)}.")
        return name

    @field_validator("prior", mode="before")
    @classmethod
    def _bare_paths(cls, priors: Any) -> Any:
        listed = priors if isinstance(priors, list) else [priors]
        return [{"path": prior} if isinstance(prior, str) else prior for prior in listed]


def load_study_file(path: Path | None, flags: Mapping[str, Any] | None = None) -> StudyFile:
    """Read the file, if any, under the command line's `flags`, which have the same shape."""
    tree, source = read_yaml(path) if path else ({}, Source("the command line"))
    if not isinstance(tree, dict):
        raise source.error((), "a study file is `key: value` lines. `sparktune init` writes one.")
    folder = (path.parent if path else Path()).resolve()
    study = study_in(laid_over(tree, flags or {}), source, folder)
    study._job_folder = Path.cwd() if "submit" in (flags or {}).get("workload", ()) else folder
    return study


def study_in(tree: Mapping[str, Any], source: Source, folder: Path) -> StudyFile:
    study = validated(StudyFile, tree, source, folder)
    study._source, study._folder, study._job_folder = source, folder, folder
    return study


def laid_over(tree: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(tree)
    for name, value in flags.items():
        key = next((key for key in tree if key.lower() == name), name)
        section = tree.get(key)
        if isinstance(value, Mapping) and isinstance(section, Mapping):
            # A flag that names a workload replaces the file's, but keeps its guards.
            replaced = (*WORKLOAD_KINDS, "home", "scale") if set(value) & set(WORKLOAD_KINDS) else ()
            value = laid_over({k: v for k, v in section.items() if k.lower() not in replaced}, value)
        merged[key] = value
    return merged
