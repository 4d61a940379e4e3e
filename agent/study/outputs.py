"""The files that are rebuilt from the journal: result.json, best.conf and trials.csv."""

from __future__ import annotations

from pathlib import Path

from agent.spark.overlay import APPLY, UNCONFIRMED, overlay_text
from agent.storage.spreadsheet import csv_text
from agent.study.result import Result, overlay, summarise
from agent.study.state import Study
from sparkbasics.files import write_atomically

TRIAL_COLUMNS = ("trial", "role", "status", "value", "seconds", "throughput", "input_bytes", "reason")
# Always written, and first, so the column `ipc` marks where the options end and the metrics begin.
LEADING_METRICS = ("ipc", "bmr", "cmr", "csr", "pfr", "csr_cpu_s", "pfr_cpu_s")


def write_outputs(study: Study, folder: Path) -> Result:
    result = summarise(study)
    write_atomically(folder / "result.json", result.model_dump_json(indent=2) + "\n")
    write_atomically(folder / "best.conf", _best_conf(study, result))
    write_atomically(folder / "trials.csv", _trials_table(study))
    return result


def _best_conf(study: Study, result: Result) -> str:
    settings = overlay(study, result.searched)
    lead = {"improved": APPLY, "inconclusive": UNCONFIRMED, "no-gain": "Keep your own settings."}[
        result.verdict
    ]
    spark = study.header.description.spark_version
    return overlay_text(settings, (result.headline, lead), "best.conf", spark)


def _trials_table(study: Study) -> str:
    options = study.space.names
    measured = (name for trial in study.trials for name in trial.metrics)
    metrics = [name for name in dict.fromkeys((*LEADING_METRICS, *measured)) if name not in options]
    rows = [[*TRIAL_COLUMNS, *options, *metrics]]
    for trial in study.trials:
        shown = trial.model_copy(update={"reason": study.outputs.differing.get(trial.trial, trial.reason)})
        cells = [getattr(shown, name) for name in TRIAL_COLUMNS]
        cells += [study.set_in_code.get(name, trial.config.get(name)) for name in options]
        cells += [trial.metrics.get(name) for name in metrics]
        rows.append(cells)
    return csv_text(rows)
