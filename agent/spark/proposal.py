"""What is advised or asked about, before its effect is predicted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from agent.spark import options
from agent.spark.cluster_layouts import Layout
from agent.spark.model import StageModel
from agent.spark.option import Settings
from agent.spark.rules import Suggestion
from agent.spark.run import LoggedRun


@dataclass(frozen=True)
class AdvisedChange:
    option: str
    before: str | None
    after: str
    reason: str
    in_code: bool = False
    """The job's own code sets it, and would override a flag."""
    flag: str | None = None
    """The flag that sets it on the job's line, such as `--executor-memory`, which would beat a --conf."""


@dataclass(frozen=True)
class Proposal:
    suggestions: Sequence[Suggestion]
    obstacles: Sequence[str] = ()
    layout: Layout | None = None
    growth: float = 1

    @property
    def settings(self) -> dict[str, str]:
        """All that the prediction rests on."""
        settings = {name: value for each in self.suggestions for name, value in each.changes.items()}
        return settings | dict(self.layout.settings if self.layout else {})

    def changes(self, model: StageModel) -> tuple[AdvisedChange, ...]:
        """Returns those that the user has to make. Some platforms size the executors for the cluster."""
        given = list(self.suggestions)
        if self.layout and not model.run.profile.platform.sizes_executors:
            given.append(Suggestion(self.layout.settings, f"These executors fill {self.layout.cluster}."))
        by_name = {name: _change(model.run, name, each) for each in given for name in each.changes}
        return tuple(by_name.values())


def _change(run: LoggedRun, name: str, suggestion: Suggestion) -> AdvisedChange:
    option = options.find(name)
    return AdvisedChange(
        option=name,
        before=Settings(run.profile.settings).written(option) or run.settings.text(option),
        after=suggestion.changes[name],
        reason=suggestion.reason,
        in_code=run.is_set_in_code(option),
        flag=run.profile.launch_flags.get(name),
    )
