"""Real signals at several points of a real study."""

import signal

import psutil
import pytest

from tests.support.commands import NAP, journal, start_tuning, trials, write_study
from tests.support.processes import eventually

# Hangs once, in the launch and step that the test names.
HANG = "if [ -e hang-STEP-{trial} ]; then rm hang-STEP-{trial}; echo $$ > hung; exec sleep 600; fi"


def hanging_study(folder, step, launch):
    (folder / f"hang-{step}-{launch}").touch()
    guards = {name: HANG.replace("STEP", name) for name in ("before", "after")}
    return write_study(folder, f"{HANG.replace('STEP', 'run')}; {NAP}", guards)


def hung_process(folder):
    eventually(lambda: (folder / "hung").exists() and (folder / "hung").read_text())
    return psutil.Process(int((folder / "hung").read_text()))


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("stop", "step", "launch"),
    [
        (signal.SIGKILL, "run", 1),
        (signal.SIGKILL, "before", 2),
        (signal.SIGKILL, "after", 3),
        (signal.SIGKILL, "run", 4),
        (signal.SIGINT, "run", 3),
        (signal.SIGTERM, "before", 2),
    ],
)
def test_a_stopped_study_resumes_with_no_run_lost_or_counted_twice(sparktune, tmp_path, stop, step, launch):
    study, out = hanging_study(tmp_path, step, launch), tmp_path / "out"
    tuning = start_tuning(study, out)
    hung = hung_process(tmp_path)
    tuning.send_signal(stop)
    _, errors = tuning.communicate()
    finished = journal(out, "trial")
    assert len(finished) == (launch if step == "after" else launch - 1)
    if stop != signal.SIGKILL:
        assert tuning.returncode == 130
        assert "Traceback" not in errors
        assert is_gone(hung)

    assert sparktune("tune", study, "--out", out).returncode == 0
    assert is_gone(hung)
    assert journal(out, "trial")[: len(finished)] == finished
    assert [row["trial"] for row in trials(out)] == ["1", "2", "3", "4"]
    assert len((tmp_path / "launches").read_text().splitlines()) == 4


def test_a_second_tuner_on_the_folder_is_exit_4_and_disturbs_nothing(sparktune, tmp_path):
    study, out = hanging_study(tmp_path, "run", 1), tmp_path / "out"
    tuning = start_tuning(study, out)
    try:
        hung = hung_process(tmp_path)
        assert sparktune("tune", study, "--out", out).returncode == 4
        assert not is_gone(hung)
    finally:
        tuning.terminate()
        tuning.communicate()
