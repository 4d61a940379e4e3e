"""The records of a journal. Their fields are the stored format: add some, with defaults; rename none."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from agent.job.glossary import Term, objective_words
from agent.record import Record
from agent.search.measurement import Config, Direction, Measurement, Role
from agent.spark.cost import Prices
from agent.spark.dataflow import Dependence, Write
from agent.spark.engine.switch import EngineSwitch
from agent.spark.observation import Observation
from sparkbasics.arguments import SubmitLine

FORMAT = 1


class Objective(Record):
    name: str
    unit: str
    direction: Direction


class Description(Record):
    """What was tuned and where, for people to read. It is redacted, and nothing is launched from it."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    workload: str
    replay: bool = False
    command: tuple[str, ...] = ()
    """The arguments of the user's spark-submit line, if the workload is one."""
    master: str = ""
    spark_version: str = ""
    preset: str = ""
    """The name of the preset that the space came from."""
    hosts: tuple[str, ...] = ()
    fixed: dict[str, str] = {}
    measured_with: dict[str, str] = Field(
        default={}, validation_alias="yardsticks", serialization_alias="yardsticks"
    )
    """What else decides a run's status or value, such as `verify` and `prices`."""
    assumed: tuple[str, ...] = ()
    """Options whose baseline value is the space's `default`, which Spark alone would not give them."""
    unset: tuple[str, ...] = ()
    """Options that the user's line leaves to Spark, so that their baseline values need never be passed."""
    optimum: float | None = None
    """The best value in a replayed table."""

    @property
    def job(self) -> str:
        """The workload without spark-submit's flags, which on a cluster can fill a screen."""
        if not self.command:
            return self.workload
        line = SubmitLine.parse(self.command)
        return shlex.join([line.application, *line.job_arguments])


class Header(Record):
    """Opens a journal. A later header replaces it when the study is resumed with, say, a larger budget."""

    kind: Literal["header"] = "header"
    format: int = FORMAT
    description: Description
    date: str
    """The day on which the study began."""
    space: dict[str, dict[str, Any]]
    objective: Objective
    baseline: Config
    strategy: str
    budget: int
    seed: int
    prior: tuple[Measurement, ...] = ()
    limits: dict[str, float | Literal["today"]] = {}
    """As the user gave them. `Study.limits` has them as numbers."""
    confirm: bool = True
    """False where a configuration cannot be run afresh, as in most replays."""
    min_gain: float = 0.0
    false_claims: float = 0.05
    """The greatest chance of calling a candidate `improved` when it is not."""
    prices: Prices = Prices()
    ceiling: int | None = None
    """The budget that was asked for, where `budget` was lowered because more runs would not pay."""
    stand_in: Observation | None = None
    """An earlier run of the baseline, whose log guides the search in place of a first run."""
    holds: Literal["never", "if shown unsafe", "unless shown safe"] = "never"
    """When the options that move rows keep the baseline's values."""
    earlier_dependences: tuple[tuple[Dependence, ...], ...] = ()
    """Those of each run of the job before this study."""
    lasting_writes: tuple[Write, ...] = ()
    """All that the job has been seen to write outside scratch places, in runs that do not count too."""
    warnings: tuple[str, ...] = ()
    engine: EngineSwitch | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_first_releases_prices(cls, fields: Any) -> Any:
        """The first release kept them only as text, in the description."""
        if not isinstance(fields, dict) or "prices" in fields:
            return fields
        found = re.search(r"core_hour=([\d.e+-]+) gb_hour=([\d.e+-]+)", str(fields.get("description")))
        return fields | {"prices": Prices(float(found[1]), float(found[2]))} if found else fields

    def having_seen(self, writes: Iterable[Write]) -> Header:
        """Returns the header with these among its lasting writes, one for each target and mode."""
        distinct = {str(write): write for write in (*writes, *self.lasting_writes)}
        if len(distinct) == len(self.lasting_writes):
            return self
        return self.model_copy(update={"lasting_writes": tuple(distinct.values())})

    def spelt_out(self, config: Config) -> Config:
        """Returns it as Spark is given it."""
        return self.engine.spelt_out(config) if self.engine else config

    @property
    def is_priced(self) -> bool:
        """Whether the objective is money at `prices`. A replayed table's costs are in its own."""
        return self.objective.name == "cost" and not self.description.replay

    @property
    def unit(self) -> str:
        """The objective's, for people to read."""
        return f"{self.prices.currency} a run" if self.is_priced else self.objective.unit

    @property
    def term(self) -> Term:
        return Term(objective_words(self.objective.name), self.unit)


class Launch(Record):
    """Written before a run starts, so that the run can be found and stopped after a crash."""

    kind: Literal["launch"] = "launch"
    trial: int
    number: int
    """Counts launches, so it runs ahead of `trial` once a run has been interrupted."""
    role: Role
    config: Config
    run_id: str
    started: float


class Trial(Observation):
    """A finished run. Trials are numbered from 1."""

    kind: Literal["trial"] = "trial"
    trial: int
    role: Role
    config: Config

    @property
    def measurement(self) -> Measurement:
        return Measurement(
            self.config, self.value, self.metrics, self.status == "timeout", self.outcomes, self.context
        )


class Void(Record):
    """Takes back the latest trials, and any open launch: the target or the clock ended them."""

    kind: Literal["void"] = "void"
    keep: int
    """How many trials still stand."""
    reason: str
