"""What `fleet` says by month, by user and by queue, and of jobs that are tuned already."""

import json

import pytest

from sparkbasics.sizes import GIB
from testbed.simulated_fleet import FleetJob
from testbed.simulated_jobs import Shape, SimulatedJob

OWN = Shape(8 * GIB, 8, 16, GIB)


@pytest.fixture
def ranked(sparktune, tmp_path):
    def get(*flags):
        return json.loads(
            sparktune("fleet", tmp_path / "logs", "--json", "--cache", tmp_path / "cache", *flags).stdout
        )

    return get


def test_ten_days_are_a_third_of_a_month_for_each_user_and_queue(ranked, tmp_path):
    for name, user in (("sales", "ann"), ("stock", "ann"), ("hours", "bo")):
        for day in range(12):
            FleetJob(tmp_path, SimulatedJob.steady(name), OWN, user, f"{user}-queue").run_untuned(day)
    found = ranked("--until", "2026-10-15")
    totals = found["totals"]
    assert (totals["runs"], totals["cost_a_month"]) == (30, pytest.approx(3 * totals["cost"]))
    assert [(each["name"], each["jobs"]) for each in found["queues"]] == [("ann-queue", 2), ("bo-queue", 1)]
    assert sum(each["saving_a_month"] for each in found["users"]) == pytest.approx(3 * totals["saving"])


def test_a_tuned_job_shows_what_it_has_saved(ranked, tmp_path, own_cache):
    job, saved = FleetJob(tmp_path, SimulatedJob.steady("sales"), OWN), 0
    for day in range(-4, 0):
        job.run_untuned(day)
    for day in range(4):
        saved += job.attempt(OWN, day).cost - job.run(day)[0].cost
        (job.logs / "today").rename(job.logs / f"tuned-{day}")
    [found] = ranked()["jobs"]
    assert found["saved"] == pytest.approx(saved, rel=0.05)
    assert found["saved_interval"][0] < saved < found["saved_interval"][1]
