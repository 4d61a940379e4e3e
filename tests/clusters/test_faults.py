"""Studies that are stopped, and pods that are deleted, killed or never scheduled."""

import signal

import pytest

from tests.support.commands import journal, trials
from tests.support.kubernetes import MODES
from tests.support.processes import eventually

DRIVERS = "spark-role=driver"
NEVER_FITS = "9999"
FULL_HEAP = "-XX:+AlwaysPreTouch"


@pytest.mark.parametrize("mode", MODES)
def test_ctrl_c_ends_our_pods_and_no_one_elses(site, mode):
    image = site.namespace.settings["spark.kubernetes.container.image"]
    site.namespace.kubectl("run", "stranger", f"--image={image}", "--command", "--", "sleep", "500")
    site.will("hang")
    tuning = site.tune_until(site.study(mode, ssh=True), site.began.exists)
    tuning.send_signal(signal.SIGINT)
    _, errors = tuning.communicate(timeout=120)
    assert tuning.returncode == 130, errors
    site.assert_clean()
    assert site.pods("run=stranger") == {"stranger": "Running"}


@pytest.mark.parametrize("mode", MODES)
def test_a_timeout_in_the_middle_of_a_task_ends_the_application(site, sparktune, mode):
    site.will("hang")
    done = sparktune("tune", site.study(mode, workload={"timeout": "35s"}, budget=1), "--out", site.out)
    assert site.began.exists()
    assert done.returncode == 3
    assert "its time limit" in done.stderr
    site.assert_clean()


def test_after_kill_9_the_same_command_ends_the_lost_run_and_carries_on(site, sparktune):
    site.will("hang")
    # The study's fixed settings, and not the job's own line, say where the run is.
    own = {"spark.kubernetes.namespace": "default", "spark.kubernetes.file.upload.path": "file:///nowhere"}
    fixed = {name: site.namespace.settings[name] for name in own}
    study = site.study("cluster", ssh=True, settings=own, fixed=fixed, budget=1)
    tuning = site.tune_until(study, site.began.exists)
    tuning.kill()
    tuning.communicate()
    assert list(site.pods(DRIVERS).values()) == ["Running"]
    site.will("work")
    done = sparktune("tune", study, "--out", site.out)
    assert done.returncode == 0, done.stderr
    assert [trial["status"] for trial in trials(site.out)] == ["ok"]
    site.assert_clean()


@pytest.mark.parametrize("how", ["by force", "with notice", "while pending"])
def test_a_deleted_driver_is_not_blamed_on_the_settings(site, how):
    site.will("hang")
    if how == "while pending":
        study = site.study("cluster", settings={"spark.kubernetes.driver.request.cores": NEVER_FITS})
        tuning = site.tune_until(study, lambda: site.namespace.get("services"))
    else:
        tuning = site.tune_until(site.study("cluster"), site.began.exists)
    site.namespace.kubectl("delete", "pods", "-l", DRIVERS, *["--force"] * (how == "by force"))
    _, errors = tuning.communicate(timeout=120)
    assert tuning.returncode == 3, errors
    assert "was deleted" in errors
    assert not journal(site.out, "trial")
    site.assert_clean()


@pytest.mark.parametrize(("mode", "java"), [("client", FULL_HEAP), ("cluster", FULL_HEAP), ("cluster", "")])
def test_a_kill_for_memory_is_named(site, sparktune, mode, java):
    """The kernel kills the container's largest process, or with cgroup v2 all of them."""
    site.will("outgrow")
    study = site.study(mode, settings={"spark.executor.extraJavaOptions": java}, budget=1)
    done = sparktune("tune", study, "--out", site.out)
    assert done.returncode == 3
    assert "Out of memory" in done.stderr or (not java and "too much memory" in done.stderr)
    site.assert_clean()


@pytest.mark.parametrize(
    ("mode", "role"), [("cluster", "driver"), ("cluster", "executor"), ("client", "executor")]
)
def test_a_pod_that_can_never_be_scheduled_ends_its_run_with_that_cause(site, mode, role):
    never = {f"spark.kubernetes.{role}.request.cores": NEVER_FITS}
    study = site.study(mode, settings=never, workload={"timeout": "5m"}, budget=1)
    tuning = site.tune_until(study, site.pods)
    eventually(lambda: tuning.poll() is not None, 100)
    assert tuning.returncode == 3
    assert "Insufficient cpu" in tuning.communicate()[1]
    site.assert_clean()
