"""Which configuration should be in force. Pure: no files, clock or runner."""

from agent.rollout.decision import Decision, decide
from agent.rollout.history import History, Safeguards, changed_options, changes_from

__all__ = ["Decision", "History", "Safeguards", "changed_options", "changes_from", "decide"]
