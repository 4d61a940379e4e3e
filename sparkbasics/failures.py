"""Why a job failed, in one line from its output, and the messages that show a lack of memory."""

from __future__ import annotations

import re
import signal
import textwrap
from typing import Literal

_EXCEPTION = r"(?:[a-z]\w*\.)+[A-Z][\w$]*(?:Exception|Error)\b(?:\([\w.$]+\))?(?::.*)?"

_EXIT_CODE = r"(?:exited with code|[Ee]xit (?:code|status)):? \(?"
_EXIT_FOR_HEAP = rf"{_EXIT_CODE}52\b"
_KILLED_BY_YARN = r"exceeding (?:\w+ )?memory limits|beyond (?:the )?'?\w+'? memory limit"
_KILLED_BY_KUBERNETES = r"\bOOMKilled\b"
# On YARN, Spark starts executors with -XX:OnOutOfMemoryError='kill %p'. YARN's own kills have other statuses.
_KILLED_ITSELF = r"Exit status: 143\b[\s\S]{0,600}?Killed by external signal"
_OUT_OF_MEMORY_ERROR = r"(?<!Gpu)OutOfMemoryError(?!.*(?:RMM|GPU|[Dd]irect buffer|native thread))"
OUT_OF_HEAP = f"{_OUT_OF_MEMORY_ERROR}|{_EXIT_FOR_HEAP}|{_KILLED_ITSELF}"
"""A failure that a larger heap would mend."""
OUT_OF_CONTAINER_MEMORY = (
    rf"{_KILLED_BY_YARN}|{_KILLED_BY_KUBERNETES}|{_EXIT_CODE}(?:137|-104)\b|[Dd]irect buffer memory"
)
"""A failure that more memory beside the heap would mend."""
JVM_CRASH = rf"{_EXIT_CODE}(?:132|134|139)\b"
"""Native code ended it, with an illegal instruction, an abort or a segmentation fault."""
PYTHON_WORKER_CRASH = "Python worker exited unexpectedly"

# These explain whatever follows them: a JVM short of memory goes on to fail in many other ways.
_FIRST_CAUSES = [
    (r"(?:java\.lang\.|org\.apache\.spark\.memory\.Spark)OutOfMemoryError: .*", "Out of memory: {}"),
    (rf"(?:Container killed by YARN for |running (?:\d+B )?)(?:{_KILLED_BY_YARN}).*", "Out of memory: {}"),
    (_KILLED_BY_KUBERNETES, "Out of memory: Kubernetes ended a container ({})"),
    (_EXIT_FOR_HEAP, "Out of memory: an executor ended ({})"),
    (r"(?<=^#  )SIG[A-Z]+(?= \(0x)", "The JVM crashed in native code, with {}"),
    (r"^(?:Unrecognized (?:VM )?option|Invalid (?:maximum|initial) heap size).*", "{}"),
    (r"^Error occurred during initialization of \w+(?: layer)?\n.*", "{}"),
]

# What is printed only when the work was not done, whatever the exit code says.
_UNCAUGHT = re.compile(r'^Exception in thread "main" .*', re.MULTILINE)
_REPORTED_FAILED = re.compile(
    r"User application exited with [1-9]\d*"
    r"|final status: (?:FAILED|KILLED)"
    r"|State of (?:driver )?driver-\S+ is (?:FAILED|KILLED|ERROR)"
    r"|phase: Failed"
)
_FAILED = re.compile(f"{_UNCAUGHT.pattern}|{_REPORTED_FAILED.pattern}", re.MULTILINE)
# YARN quotes the output of a container that died, and Spark closes the quotation with a full stop.
_CONTAINER_OUTPUT = re.compile(r"^Last \d+ bytes of stderr :.*?(?:^\.$|\Z)", re.MULTILINE | re.DOTALL)
# spark-submit's reports on a driver in Kubernetes, YARN and a standalone cluster.
_DRIVER_STATE = re.compile(
    r"(?:\bphase:|final status:|State of (?:driver )?driver-\S+ is) "
    r"(Pending|Running|Unknown|Failed|Succeeded|[A-Z]{5,})\b"
)
SUCCEEDED_STATES = ("Succeeded", "SUCCEEDED", "FINISHED")
FAILED_STATES = ("Failed", "FAILED", "KILLED", "ERROR")
_CHAIN = re.compile(
    r'^Exception in thread "main" |User class threw exception: |Py4JJavaError: ', re.MULTILINE
)
_LOG_LINE = re.compile(r"^\W*\d[\d/-]{7,9}[ T]\d\d:\d\d:\d\d", re.MULTILINE)
_CHATTER = re.compile(r"\b(?:INFO|WARN|WARNING|DEBUG)\b|^\s+at |^\s+\.\.\. \d+ more|^Picked up |^\s*$")

Shortage = Literal["heap", "container"]
_DRIVER_SHORTAGES: dict[Shortage, str] = {
    "heap": r"java\.lang\.OutOfMemoryError: (?:Java heap space|GC overhead limit)",
    "container": r"AM Container for \S+ exited with +exitCode: -104|termination reason: OOMKilled",
}


def driver_shortage(log: str) -> Shortage | None:
    """The memory that a driver ran out of, by spark-submit's output. It may quote an executor's error too."""
    return next((kind for kind, sign in _DRIVER_SHORTAGES.items() if re.search(sign, log)), None)


def failed_quietly(log: str) -> bool:
    """A job may outlive an executor, so an exception that ended one of those does not count."""
    return bool(_REPORTED_FAILED.search(log) or _UNCAUGHT.search(_CONTAINER_OUTPUT.sub("", log)))


def last_driver_state(log: str) -> str:
    """Empty if spark-submit printed none."""
    return str(["", *_DRIVER_STATE.findall(log)][-1])


def unconfirmed_driver(log: str) -> str:
    """Why the output does not show that a driver in the cluster succeeded. Empty if it does.

    spark-submit exits with 0 when it loses sight of the driver, as when its pod is deleted by force.
    """
    state = last_driver_state(log)
    if state in SUCCEEDED_STATES:
        return ""
    if state:
        cause = f"Its last state was {state}, so it may have been deleted or its node lost."
    else:
        cause = "spark-submit printed no state for it; check that nothing filters its INFO lines."
    return f"Nothing shows that the driver succeeded, despite exit code 0. {cause}"


def gave_up_on_a_job(log: str) -> bool:
    """Whether the last Spark job that the output tells of failed. A program may catch an earlier failure."""
    ends = re.findall(r"; (aborting) job|\bJob \d+ (finished)", log)
    return bool(ends and ends[-1][0])


def explain(log: str, exit_code: int) -> str:
    code = f"exit code {exit_code}" if exit_code else "despite exit code 0"
    if exit_code == 128 + signal.SIGKILL:
        code += ": killed, perhaps because the machine ran out of memory"
    cause = root_cause(log)
    return f"{cause} ({code})" if cause else code.capitalize()


def root_cause(log: str) -> str:
    """Empty if the output gives no cause."""
    cause = _first_cause(log) or _python_error(log) or _jvm_error(log) or _last_words(log)
    # Cut between words only, since half a secret could not be redacted.
    return textwrap.shorten(cause[:4000], 400, placeholder=" ...", break_on_hyphens=False)


def _first_cause(log: str) -> str:
    found = ((re.search(pattern, log, re.MULTILINE), wording) for pattern, wording in _FIRST_CAUSES)
    return next((wording.format(match[0]) for match, wording in found if match), "")


def _python_error(log: str) -> str:
    """The line that closes the last traceback, unless it only stands for an error in the JVM."""
    before, header, after = log.rpartition("Traceback (most recent call last):\n")
    if not header:
        return ""
    margin = re.findall(r"^ *", before.rpartition("\n")[2])[0]
    lines = (line for line in after.splitlines() if line.strip())
    closing = next((line for line in lines if not line.startswith(margin + " ")), "")
    return "" if "Py4JJavaError" in closing else closing.replace("pyspark.errors.exceptions.captured.", "")


def _jvm_error(log: str) -> str:
    """The deepest cause of the exception that ended the driver."""
    starts = [match.end() for match in _CHAIN.finditer(log)]
    chain = _LOG_LINE.split(log[starts[-1] :], maxsplit=1)[0] if starts else ""
    if PYTHON_WORKER_CRASH in chain:
        # Its deepest cause is only the end of a stream.
        return "A Python worker crashed, most often because it was killed for using too much memory"
    if causes := re.findall(rf"^\s*Caused by: ({_EXCEPTION})", chain, re.MULTILINE):
        return str(causes[-1])
    # On YARN the exception says only that the application failed, and the diagnostics say why.
    diagnostics = re.findall(r"diagnostics(?: message)?: (?!N/A)(.+)", log)
    if diagnostics and "finished with failed status" in chain:
        return str(diagnostics[-1])
    first = re.search(rf"^(?:: )?({_EXCEPTION})", chain, re.MULTILINE)
    return first[1] if first else ""


def _last_words(log: str) -> str:
    # A Spark error's message opens with its class, and may end in the line of the job's code.
    if classed := re.search(r"\[(?!INFO|WARN|ERROR\]|DEBUG)[A-Z][A-Z_.]{5,}\] .*", log):
        return classed[0]
    if aborted := re.search(r"Job aborted due to stage failure: .*", log) or _FAILED.search(log):
        return aborted[0]
    lines = (line for line in reversed(log.splitlines()) if not _CHATTER.search(line))
    refusal = re.search(r"^Error: .*", log, re.MULTILINE)
    return refusal[0] if refusal else next(lines, "")
