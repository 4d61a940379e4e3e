"""The statement as a Prometheus text file, for node_exporter's textfile collector."""

from __future__ import annotations

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from agent.report.statement.text import Record

_LABELS = ("id", "name", "user", "queue")
"""Not `job`, which Prometheus sets itself."""
_OF_EACH_JOB = {
    "runs": "Runs, failed ones included.",
    "failed": "Runs that failed.",
    "caused": "Runs that failed through tuned settings.",
    "rescued": "Runs that died of memory, and that a retry finished.",
    "cost": "What the runs cost, in the statement's currency.",
    "saved_cost": "The net saving in that currency. Absent while it cannot be told from noise.",
    "saved_seconds": "The net saving in run time. Absent while it cannot be told from noise.",
    "code_saving": "What mending the open findings would save, in that currency.",
}


def metrics_text(statement: Record) -> bytes:
    registry, totals = CollectorRegistry(), statement["totals"]

    def gauge(name: str, about: str, *labels: str) -> Gauge:
        return Gauge(f"sparktune_{name}", about, labels, registry=registry)

    for key, about in _OF_EACH_JOB.items():
        of_job = gauge(f"job_{key}", about, *_LABELS)
        for job in (job for job in statement["jobs"] if job[key] is not None):
            of_job.labels(*(job[label] for label in _LABELS)).set(job[key])
        if totals[key] is not None:
            gauge(f"fleet_{key}", about).set(totals[key])
    bounds = gauge("fleet_saved_cost_bound", "The ends of the saving's 90% interval.", "end")
    for end, amount in zip(("low", "high"), totals["saved_cost_interval"] or (), strict=False):
        bounds.labels(end).set(amount)
    waiting = sum(bool(job["pending"]) for job in statement["jobs"])
    gauge("fleet_awaiting_approval", "Changes that await approval.").set(waiting)
    gauge("fleet_reverted", "1 while the whole fleet is reverted.").set(statement["mode"] == "reverted")
    info = gauge("fleet_info", "What the other figures cover.", "month", "currency")
    info.labels(statement["month"] or "all", statement["currency"]).set(1)
    return generate_latest(registry)
