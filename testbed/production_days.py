"""Days of production in this process, through the same two steps as `suggest` and `record`."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from agent.production import recording, session
from agent.production.launch.job import JobCommand
from agent.production.launch.messages import Report, Request
from agent.production.status import status_of
from agent.state.journal import JobJournal
from testbed import daily_job


@dataclass
class Production:
    """Change a field between days to change the world."""

    folder: Path
    study: dict | None = None
    own: dict = field(default_factory=lambda: dict(daily_job.OWN))
    in_code: dict = field(default_factory=dict)
    job: dict = field(default_factory=dict)
    """Arguments of `daily_job.run`."""
    line: list = field(default_factory=lambda: ["etl.py"])
    """What follows the settings in its spark-submit line."""
    noise: float = 0.03
    state: str = ""
    saved: float = 0
    """The truth, by the same day's run with the user's own settings."""
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    notices: list = field(default_factory=list)

    def __post_init__(self):
        self.state = self.state or str(self.folder / "state")

    def begin(self, input_bytes=None, *, shows_line=True):
        path = self.folder / "study.yaml" if self.study else None
        if path:
            path.write_text(yaml.safe_dump(self.study))
        words = [*(f"--conf={name}={value}" for name, value in self.own.items()), *self.line]
        job = JobCommand(words, env={"SPARK_CONF_DIR": str(self.folder)}) if shows_line else None
        plan = session.begin(Request(self.state, 20, path, input_bytes=input_bytes, job=job))
        self.notices += plan.notices
        return plan

    def finish(self, plan, **report):
        receipt = recording.finish(self.state, Report(plan.run, **report))
        self.notices += receipt.notices
        return receipt

    def day(self, size=1.0, **begin):
        """With an event log."""
        plan, job = self.begin(**begin), {"noise": self.rng.lognormvariate(0, self.noise), **self.job}
        log, seconds, worked = daily_job.run(self.own | plan.settings | self.in_code, size, **job)
        (self.folder / "log").write_text(log)
        self.finish(plan, log=str(self.folder / "log"), failure="" if worked else "It failed.")
        if plan.config:
            _, untuned_seconds, _ = daily_job.run(self.own | self.in_code, size, **job)
            self.saved += untuned_seconds - seconds if worked else -seconds
        return plan

    def timed_day(self, seconds_of, input_bytes=None):
        """Without one. `seconds_of` gives None for a failure."""
        plan = self.begin(input_bytes, shows_line=False)
        seconds = seconds_of(plan.config)
        self.finish(plan, seconds=seconds, failure="" if seconds else "It failed.")
        return plan

    @property
    def status(self):
        return status_of(JobJournal(self.state))
