"""The loop, its journal and its result."""

from agent.study.journal import JOURNAL, Journal, find_study, open_journal, read_study
from agent.study.loop import Runner, Watcher, run_study
from agent.study.outputs import write_outputs
from agent.study.result import Result, summarise
from agent.study.state import Study

__all__ = [
    "JOURNAL",
    "Journal",
    "Result",
    "Runner",
    "Study",
    "Watcher",
    "find_study",
    "open_journal",
    "read_study",
    "run_study",
    "summarise",
    "write_outputs",
]
