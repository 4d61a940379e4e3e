"""Settings of sparktune's own. Spark ignores them, and copies them into the event log."""

PREFIX = "spark.sparktune."
JOB = f"{PREFIX}job"
"""The user's own name for a job."""
TRIAL = f"{PREFIX}trial"
"""The id of a tuning run, which tells it from production's own in a History Server."""
RUN = f"{PREFIX}run"
"""The id of a production run that we suggested."""
