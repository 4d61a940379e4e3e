"""A change's reason claims only what the search's runs show."""

import pytest

from agent.study import summarise
from agent.study.records import Trial
from testbed.studies import new_study

SPACE = {name: {"choices": ["old", "new"], "default": "old"} for name in ("codec", "serializer")}
OWN = {"codec": "old", "serializer": "old"}
CODEC, SERIALIZER, BOTH = OWN | {"codec": "new"}, OWN | {"serializer": "new"}, dict.fromkeys(SPACE, "new")


@pytest.mark.parametrize(
    ("searched", "reason"),
    [
        ([(CODEC, 70), (BOTH, 50)], "The search's runs did better with this value."),
        ([(BOTH, 51), (BOTH, 50)], "never had it apart from another change."),
        ([(CODEC, 130), (SERIALIZER, 60)], "its runs do not show that by themselves."),
        ([(CODEC, None), (SERIALIZER, 60)], "no run of the search finished with this value."),
        ([(SERIALIZER, 61), (SERIALIZER, 60)], "no run of the search finished with this value."),
    ],
    ids=["faster", "only together", "slower", "failed", "never run"],
)
def test_the_runs_are_cited_only_for_what_they_show(searched, reason):
    study = new_study(SPACE, budget=7)
    confirmed = [(BOTH, 50), (OWN, 100), (OWN, 101), (BOTH, 51)]
    roles = ["baseline", "search", "search", *["confirm"] * 4]
    for number, (role, (config, value)) in enumerate(
        zip(roles, [(OWN, 100), *searched, *confirmed], strict=True), 1
    ):
        status = "ok" if value else "failed"
        study = study.with_trial(Trial(trial=number, role=role, config=config, status=status, value=value))
    reasons = {change.option: change.reason for change in summarise(study).changes}
    assert reasons["codec"].endswith(reason)
