from dataclasses import replace

from agent.cli.progress import live_progress
from testbed.studies import SyntheticJob, sampled


def test_progress_names_the_changes_and_heavy_outside_load_at_once(capsys):
    study = sampled(SyntheticJob(), budget=2)
    first, second = study.trials
    with live_progress() as watch:
        watch(replace(study, trials=(first,)))
        watch(replace(study, trials=(first, second.model_copy(update={"context": {"outside_load": 0.6}}))))
    told = capsys.readouterr().err
    changed = [name for name in second.config if second.config[name] != first.config[name]]
    assert len(changed) > 2
    assert all(f"{name.removeprefix('spark.')}=" in told for name in changed)
    assert "Other work took 60% of the CPU in run 2" in told
