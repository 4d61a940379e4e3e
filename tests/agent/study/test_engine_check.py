"""A study recommends an engine only where it ran, and its output was read back and is the same."""

from dataclasses import dataclass

import pytest

from agent.priors.prior import load_prior
from agent.report import write_report
from agent.report.study.fitted import FittedStudy
from agent.report.study.shares import shares_of_gain
from agent.search import Space
from agent.spark.engine.switch import NOT_LOADED, OFF, OPTION, EngineSwitch, is_on
from agent.spark.observation import Observation
from agent.spark.output import Output
from agent.spark.packing import pack, without_secrets
from agent.study import Runner, open_journal, run_study, write_outputs
from agent.study.records import Description, Header, Objective
from sparkbasics.engines import COMET
from testbed.recorded import recorded
from testbed.spark_jobs import conf, job_profile
from tests.support.plans import scan_and_sum

SWITCH = EngineSwitch.of(COMET, "/jars/comet.jar", conf("master=local[2] driver.memory=6g"))
HEADER = Header(
    description=Description(workload="etl.py", command=("--driver-memory", "6g", "etl.py")),
    date="2026-01-01",
    space={OPTION: {"choices": [OFF, *SWITCH.shares], "default": OFF}, "threads": {"choices": [1, 2]}},
    objective=Objective(name="time", unit="s", direction="minimize"),
    baseline={OPTION: OFF, "threads": 1},
    strategy="gil++",
    budget=8,
    seed=0,
    holds="if shown unsafe",
    engine=SWITCH,
)
SAME = Output(target="out", rows=4, columns={"day": (1, 0, 0)}, buckets=(2, 2))


@dataclass
class Job(Runner):
    """The engine makes it three times as fast, and a second thread twice."""

    native: Output = SAME
    own: tuple = (SAME,)
    failure: str = ""
    profile: str = ""

    def run(self, launch, study):
        is_native = is_on(launch.config)
        if is_native and self.failure:
            return Observation(status="failed", seconds=1, reason=self.failure)
        seconds = (40 if is_native else 120) / launch.config["threads"] + launch.trial / 100
        outputs = (self.native,) if is_native else self.own
        return Observation(status="ok", value=seconds, seconds=seconds, outputs=outputs, profile=self.profile)


@pytest.fixture
def tuned(tmp_path):
    def tune(job, budget=8):
        with open_journal(tmp_path, HEADER.model_copy(update={"budget": budget})) as journal:
            study = run_study(journal, job)
        return study, write_outputs(study, tmp_path)

    return tune


def engine_runs(study):
    return sum(is_on(trial.config) for trial in study.trials)


def test_a_winning_engine_comes_as_settings_that_spark_alone_understands(tuned, tmp_path):
    study, result = tuned(Job())
    assert (result.verdict, result.output, result.runs) == ("improved", "same", 8)
    assert result.speedup > 2.5
    assert result.config["spark.plugins"] == COMET.plugin_class
    assert OPTION not in result.config
    assert "--driver-memory 6g" not in result.command
    write_report(study, tmp_path, result=result)
    for name in ("best.conf", "report.html"):
        assert "spark.memory.offHeap.size" in (tmp_path / name).read_text()


def test_the_report_gives_the_engine_its_share_of_the_gain(tuned, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    study, result = tuned(Job(profile=pack(without_secrets(job_profile(logs, **scan_and_sum())))))
    assert shares_of_gain(FittedStudy(study, result)).by_option[OPTION] > 0.3


def test_another_output_rules_it_out_and_the_best_without_it_is_given(tuned):
    study, result = tuned(Job(Output(target="out", rows=4, columns={"day": (2, 0, 0)}, buckets=(1, 3))), 14)
    assert (result.verdict, result.config, engine_runs(study)) == ("improved", {"threads": 2}, 1)
    assert "out differs in column day (about 1 of 4 rows differ)" in result.engine_note


@pytest.mark.parametrize(
    ("job", "runs", "why"),
    [
        (Job(own=()), 0, "shows no write"),
        (Job(own=(Output(target="db", rows=4, unread="it is JDBC"),)), 0, "it is JDBC"),
        (Job(Output(target="out", rows=4, unread="it timed out")), 1, "it timed out"),
        (Job(failure=f"{NOT_LOADED} It took over no operator."), 1, "took over no operator"),
        (Job(failure="java.lang.ClassNotFoundException: org.apache.spark.CometPlugin"), 1, "CometPlugin"),
    ],
    ids=["no write", "no read-back", "one read-back fails", "not loaded", "wrong jar"],
)
def test_without_proof_it_is_not_recommended(tuned, job, runs, why):
    study, result = tuned(job)
    assert ("spark.plugins" in result.config, engine_runs(study)) == (False, runs)
    assert why in result.engine_note


def test_an_engine_that_always_crashes_is_never_the_result(tuned):
    _, result = tuned(Job(failure="SIGSEGV"))
    assert "spark.plugins" not in result.config
    assert "Every run with Comet failed: SIGSEGV" in result.engine_note


def test_no_run_is_spent_on_a_job_that_would_stay_in_spark_or_has_a_seed(tuned, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for log, why in (
        (job_profile(logs, **scan_and_sum(between=["BatchEvalPython [f(k#1)]"])), "a Python UDF"),
        (recorded("seeded_rand"), "--allow-repartitioning"),
    ):
        (tmp_path / "journal.jsonl").unlink(missing_ok=True)
        study, result = tuned(Job(profile=pack(without_secrets(log))))
        assert engine_runs(study) == 0
        assert why in result.engine_note


def test_as_a_prior_the_engines_gain_is_not_put_down_to_other_options(tuned, tmp_path):
    study, _ = tuned(Job())
    prior = load_prior(tmp_path, Space.from_dict({"threads": {"choices": [1, 2]}}), HEADER.objective)
    assert len(prior.measurements) == len(study.trials) - engine_runs(study)
