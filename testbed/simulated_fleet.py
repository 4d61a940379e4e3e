"""Runs of simulated jobs in a fleet, through the same steps as `run --fleet`, on a clock of our own."""

import os
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from agent.production import calls
from agent.production.launch.given import GivenSettings
from agent.production.launch.job import JobCommand
from agent.production.launch.messages import UNTRACKED, Report, Request
from agent.production.launch.recognition import recognised
from sparkbasics.arguments import conf_flags
from testbed.simulated_jobs import CORES, Shape, SimulatedJob

FIRST_DAY = datetime(2026, 10, 5, 2, tzinfo=UTC)


class Attempt(NamedTuple):
    role: str
    config: dict
    seconds: float
    cost: float
    died: bool
    note: str = ""


def moment(day):
    return FIRST_DAY + timedelta(days=day)


@contextmanager
def on_day(day):
    with mock.patch("time.time", return_value=moment(day).timestamp()):
        yield


@dataclass(frozen=True)
class FleetJob:
    folder: Path
    """The whole fleet's."""
    job: SimulatedJob
    own: Shape
    user: str = "etl"
    queue: str = "default"
    url: str = ""
    """The fleet's root, if that is not in the folder."""

    @property
    def root(self):
        return self.url or str(self.folder / "root")

    @property
    def logs(self):
        return self.folder / "logs" / self.job.name

    def size(self, day):
        return self.job.size_on(day, moment(day))

    def attempt(self, shape, day):
        job, size = self.job.as_on(day), self.size(day)
        seconds = job.seconds(shape, size, f"{job.name} {day}")
        return Attempt("", {}, seconds, shape.cost(seconds), job.dies(shape, size))

    def run_untuned(self, day):
        """Leaves its log, as before sparktune came."""
        self._write_log(day, {}, self._words(day))

    def run(self, day, policy=None):
        """Returns its attempts. Its last log takes the place of the one before, to spare the disk."""
        words = self._words(day)
        job = JobCommand(words, env={"SPARK_CONF_DIR": str(self.folder), "SPARK_USER": self.user})
        request = Request("", 300, policy, job=job, fleet=self.root).in_fleet_as(
            recognised(GivenSettings(job))
        )
        attempts = []
        while True:
            with on_day(day):
                plan = calls.begin(request)
                log = self._write_log(day, plan.settings, words, "today")
                attempt = self.attempt(Shape.of(self.own.settings | plan.settings), day)
                attempts.append(attempt._replace(role=plan.role, config=dict(plan.config), note=plan.note))
                if plan.run == UNTRACKED:
                    return attempts
                failure = "It ended with exit code 1." if attempt.died else ""
                receipt = calls.finish(
                    request, Report(plan.run, attempt.seconds, failure, log=str(log), launched=plan)
                )
            if not receipt.is_to_be_retried:
                return attempts
            request = replace(request, retry_of=plan.run)

    def _settings(self):
        place = {"spark.master": "yarn", "spark.submit.deployMode": "cluster", "spark.yarn.queue": self.queue}
        logging = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(self.logs)}
        fixed = {"spark.executor.cores": str(CORES), "spark.sql.adaptive.enabled": "false"}
        return place | logging | fixed | self.own.settings

    def _words(self, day):
        code, text = self.folder / f"{self.job.name}.py", f"is_new = {self._has_new_code(day)}"
        if not code.exists() or code.read_text() != text:
            code.write_text(text)
            os.utime(code, (moment(day).timestamp() - 3600,) * 2)
        return [*conf_flags(self._settings()), str(code), "--date", f"{moment(day):%Y-%m-%d}"]

    def _has_new_code(self, day):
        return self.job.as_on(day) != self.job

    def _write_log(self, day, ours, words, name=None):
        command, started = " ".join(["org.apache.spark.deploy.SparkSubmit", *words]), moment(day).timestamp()
        settings, luck = self._settings() | ours, f"{self.job.name} {day}"
        text = self.job.as_on(day).log(
            settings, self.size(day), luck, started, command, self.user, self._has_new_code(day)
        )
        self.logs.mkdir(parents=True, exist_ok=True)
        (path := self.logs / (name or f"application{day}")).write_text(text)
        os.utime(path, (started + 60,) * 2)
        return path
