"""Names and paths without the parts that change from run to run."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache

from agent.redact import redact_arguments

LONGEST_NAME = 300
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY, _YEAR = r"(?:(?<![a-z])(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?", r"(?:19|20)\d\d"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m\b)?(?:z\b| ?[+-]\d\d:?\d\d| (?-i:[A-Z]{2,4}T|UTC)\b)?"
_VARYING = re.compile(
    "|".join(
        (
            r"[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}",
            r"(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{6,}(?![a-z0-9])",
            # Random letters and digits, which change places more often than in any word.
            r"(?<![a-z0-9])(?=[a-z0-9]{8})[a-z]*+(?:\d++[a-z]++){2}[a-z0-9]*+(?<=[a-z0-9]{8})"
            r"(?=[^a-z0-9]*$)",
            rf"{_WEEKDAY}(?:(?<![a-z0-9])\d\d?[-_ /.]?|(?<![a-z])){_MONTH}(?:[-_ /.]\d\d?,?)?"
            rf"(?: {_CLOCK})?[-_ /.]?{_YEAR}",
            rf"{_WEEKDAY}(?<!\d){_YEAR}(?:[-_ /.]?(?:{_MONTH}(?![a-z])|[wq]\d\d?)|[-_/.]\d\d?(?!\d))"
            rf"(?:[-_/.]\d\d?(?!\d)(?:[t _-]{_CLOCK}|(?:[-_t.]\d\d(?!\d)){{0,3}}))?",
            rf"(?<![a-z0-9])\d\d?[-_/.]\d\d?[-_/.]{_YEAR}(?!\d|[-_/.]\d\d?[-_/.]\d)",
            r"(?<![a-z0-9])\d\d?/\d\d?/\d\d(?!\d)",
            _CLOCK,
            r"\d{4,}(?:t\d{2,}z?)?",
            r"(?:(?<=\brun)|(?<=_run)|(?<=attempt)|(?<=try)(?<![a-z]try)|(?<=hour)|(?<=session))"
            r"[-_ =#]{0,2}\d+",
            r"#\d+",
        )
    ),
    re.IGNORECASE,
)
SERVER = re.compile(r"HiveThriftServer2|Thrift JDBC/ODBC|SparkConnectServer|Spark Connect server|\.kyuubi\.")
_PERIOD = re.compile(
    r"((?<![a-z])(?:date|day|hour|month|week|run|batch)(?:[-_]?id)?[-_ =]?)\d+", re.IGNORECASE
)
_RELEASE = re.compile(r"\d+(?:\.\d+)+(?:-SNAPSHOT)?|\d+(?=\.jar$)|(?<=tmp)[\w.-]{6,}(?=/)")


@lru_cache(maxsize=4096)
def masked(name: str) -> str:
    """`load_2025-06-27` is `load_*`. A short number stays, since `step_1` and `step_2` are two jobs."""
    return re.sub(r"\*(?:[-_ :./+]*\*)+", "*", _VARYING.sub("*", name[:LONGEST_NAME])).strip()


def line_key(main: str, arguments: str) -> str:
    """Returns a hash of a main class or file and its arguments, which stays the same from run to run."""
    name = masked_path(main).rpartition("/")[2]
    words = " ".join(_masked_whole(word) for word in redact_arguments(arguments.split()))
    return hashlib.sha256(ascii([name, _PERIOD.sub(r"\1*", words)]).encode()).hexdigest()[:16]


def _masked_whole(word: str) -> str:
    """What `masked` would cut off a long word may be just what tells two jobs apart."""
    return masked(word) + word[LONGEST_NAME:]


def without_numbers(name: str) -> str:
    """Also masks short numbers: `etl-17` is `etl-*`."""
    return re.sub(r"[\d*]+", "*", masked(name))


def masked_path(path: str) -> str:
    """Also masks versions and temporary folders: `app-1.4.2/etl.py` is `app-*/etl.py`."""
    parts = _RELEASE.sub("*", path.removeprefix("./")).split("/")
    return "/".join(map(masked, parts))
