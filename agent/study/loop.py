"""Ask, run, record, tell: the one loop behind live studies and replays."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import takewhile

from agent.errors import BrokenTargetError
from agent.search import Tuner
from agent.search.confirmation import FEWEST_RUNS
from agent.search.measurement import Config, Role
from agent.spark.observation import Observation
from agent.study.journal import Journal
from agent.study.records import Launch, Trial, Void
from agent.study.state import Study
from agent.study.steps import begin, finish
from agent.study.stopping import STOPPED_EARLY, runs_that_pay

# After this many failures in a row the baseline runs again, to tell a broken target from bad luck.
SUSPECT_FAILURES = 3
# The budget is cut to fit a deadline only this close to it: earlier, one slow run would cut too much.
CLOSING_RUNS = 8
_FAILING_AT_THE_END = (
    "The last runs failed, and no budget was left to check that the target still works. "
    "Read their reasons, and raise the budget to go on."
)

Watcher = Callable[[Study], None]
"""Called with the study before each run (`study.running` is set) and after it."""


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C during a run, with what the run had done by then."""

    def __init__(self, remains: Observation) -> None:
        super().__init__()
        self.remains = remains


class Runner(ABC):
    """Where measurements come from."""

    can_break = False
    """Whether a failing baseline means that the target is broken."""
    adapts = False
    """Whether the event logs may widen the space, and end the search early."""

    @abstractmethod
    def run(self, launch: Launch, study: Study) -> Observation:
        """Measure one configuration. A failure that is not its fault raises `BrokenTargetError`."""

    def admit(self, study: Study) -> None:
        """Raise `InputError` if another run would do harm."""
        return

    def tuner(self, study: Study) -> Tuner:
        """The tuner to go on with."""
        return study.tuner()

    def tidy(self, launch: Launch, study: Study) -> Sequence[str]:
        """Clean up after a run, and return warnings. It is recorded first, so a kill cannot lose it."""
        return ()

    def abandon(self, launch: Launch, study: Study) -> Observation | None:
        """End whatever is left of a run that a dead process started, and return what it had done."""
        return None


def run_study(
    journal: Journal, runner: Runner, watch: Watcher = lambda study: None, deadline: float = math.inf
) -> Study:
    """Spend what is left of the budget, or of the time until `deadline`, in seconds since the epoch."""
    if journal.study.running and (remains := runner.abandon(journal.study.running, journal.study)):
        note_remains(journal, remains)
        watch(journal.study)
    tuner = None
    while True:
        is_amended = runner.adapts and _adapt(journal)
        if _fit_budget(journal, deadline) or is_amended or tuner is None:
            tuner = runner.tuner(journal.study)
        if tuner.done or journal.study.has_nothing_to_tune:
            if runner.can_break and len(_latest_failures(journal.study)) > 1:
                journal.amend([_FAILING_AT_THE_END])
            return journal.study
        trial = measure(journal, runner, watch, *_next(journal.study, tuner, runner))
        if trial.status != "ok" and time.time() >= deadline:
            journal.append(Void(keep=trial.trial - 1, reason="The study's time ran out."))
            journal.amend(trial.warnings)
        elif runner.can_break and trial.role == "baseline" and trial.status != "ok":
            raise _broken(journal, f"The job fails with today's settings: {trial.reason}")
        elif (
            trial.role == "baseline"
            or (trial.role == "confirm" and journal.study.header.limits)
            or trial.set_in_code
            or trial.profile
            or journal.study.guide
            or journal.study.engine
        ):
            tuner = None  # The run may have changed the limits, the space, the hold or the advice.
        else:
            tuner.add(journal.study.measurement(trial), trial.role)


def _adapt(journal: Journal) -> bool:
    """Whether the header had to change."""
    study, header = journal.study, journal.study.header
    if study.guide is None or header.description.preset != "auto":
        return False
    if len(study.trials) == (0 if header.stand_in else 1):
        wider = {
            name: spec
            for name, spec in study.guide.widened_space().to_dict().items()
            if name not in header.description.fixed
        }
        searched = study.searched_space.to_dict()
        if changed := {name: spec for name, spec in wider.items() if spec != searched.get(name)}:
            journal.amend(space=header.space | changed)
    elif header.ceiling is None and (runs := runs_that_pay(study)) is not None:
        journal.amend([STOPPED_EARLY.format(runs=len(study.trials))], budget=runs, ceiling=header.budget)
    return journal.study.header != header


def _next(study: Study, tuner: Tuner, runner: Runner) -> tuple[Config, Role]:
    failures = _latest_failures(study)
    baseline_failed = any(trial.config == study.header.baseline for trial in failures)
    if runner.can_break and (baseline_failed or len(failures) >= SUSPECT_FAILURES):
        return study.header.baseline, "baseline"
    if study.outputs.needs_baseline:
        return study.header.baseline, "baseline"
    if (
        len(study.trials) == 1
        and "today" in study.header.limits.values()
        and study.header.budget > FEWEST_RUNS
    ):
        # The first run may have met cold caches, and would make the limit too loose to steer by.
        return study.header.baseline, "baseline"
    proposal = tuner.propose()
    return proposal.config, proposal.role


def measure(journal: Journal, runner: Runner, watch: Watcher, config: Config, role: Role) -> Trial:
    """Make one run, with a record before it and one after."""
    runner.admit(journal.study)
    launch = begin(journal, config, role)
    watch(journal.study)
    try:
        observation = runner.run(launch, journal.study)
    except BrokenTargetError as error:
        failure = _broken(journal, str(error))
        # The run may live on where we could not reach it, so the next start must look for it.
        journal.append(launch)
        raise failure from error
    except KeyboardInterrupt as interruption:
        if isinstance(interruption, RunInterrupted):
            note_remains(journal, interruption.remains)
            watch(journal.study)
        runner.tidy(launch, journal.study)
        raise
    _note_writes(journal, observation)
    trial = finish(journal, launch, observation)
    journal.amend(runner.tidy(launch, journal.study))
    watch(journal.study)
    return trial


def note_remains(journal: Journal, remains: Observation) -> None:
    """Keep what is known of a run that will have no trial."""
    _note_writes(journal, remains)
    journal.amend(remains.warnings)


def _note_writes(journal: Journal, observation: Observation) -> None:
    """They go into the header, which outlasts a trial that is taken back."""
    header = journal.study.header
    if (seen := header.having_seen(observation.lasting_writes)) is not header:
        journal.append(seen)


def _latest_failures(study: Study) -> Sequence[Trial]:
    return list(takewhile(lambda trial: trial.status != "ok", reversed(study.trials)))


def _broken(journal: Journal, cause: str) -> BrokenTargetError:
    """Give back the runs that the broken target spoilt."""
    keep = len(journal.study.trials) - len(_latest_failures(journal.study))
    journal.append(Void(keep=keep, reason=cause))
    if keep:
        cause += f"\nFinished runs are kept ({keep}). Once it is mended, the same command carries on."
    return BrokenTargetError(cause)


def _fit_budget(journal: Journal, deadline: float) -> bool:
    """Lower the budget to the runs that there is time for, so that confirmation starts early enough."""
    study, header = journal.study, journal.study.header
    seconds_left = deadline - time.time()
    durations = [trial.seconds for trial in study.trials[-CLOSING_RUNS:] if trial.seconds]
    if seconds_left <= 0:
        affordable = 0.0
    else:
        affordable = seconds_left * len(durations) / sum(durations) if durations else math.inf
    if affordable >= min(CLOSING_RUNS, header.budget - len(study.trials)):
        return False
    if not study.trials:
        raise BrokenTargetError("The time limit came before the first run could finish. Allow more time.")
    warning = "The time limit cut the budget short. The same command carries on from here."
    journal.amend([warning], budget=len(study.trials) + int(affordable))
    return True
