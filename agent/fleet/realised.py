"""What `sparktune run` has already saved a job, going by its event logs alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agent.fleet.jobs import RecurringJob
from agent.spark.cost import Prices

if TYPE_CHECKING:
    from agent.job.savings import Saving


def already_saved(job: RecurringJob, prices: Prices) -> Saving | None:
    """Returns the tuned runs' saving against the job's last own settings before them. None if it had none."""
    applications = [each for each in job.ended if each.last.core_seconds]
    own = [each.last for each in applications if not each.last.has_tuned_settings]
    if len(own) in (0, len(applications)):
        return None
    # Most fleets have no tuned job, and need not wait for numpy.
    from agent.job.run import Run
    from agent.job.savings import total_saving

    runs, setup = [], own[0].tuning
    for number, application in enumerate(applications):
        last, cost = application.last, sum(run.cost(prices) for run in application.attempts)
        setup = setup if last.has_tuned_settings else last.tuning
        runs.append(
            Run(
                id=str(number),
                time=last.started,
                role="experiment" if last.has_tuned_settings else "control",
                config={"tuning": last.tuning} if last.has_tuned_settings else {},
                declared="",
                setup=str(setup),
                input_bytes=last.input_bytes,
                seconds=last.seconds,
                failure="" if last.succeeded else "failed",
                outcomes={"cost": cost} if last.succeeded else {},
            )
        )
    return total_saving(runs, "cost", runs)
