"""A job of a fleet, and where its state is."""

from __future__ import annotations

import getpass
import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass

from agent.redact import redact

JOBS = "jobs"


@dataclass(frozen=True)
class Member:
    id: str
    """The name of its folder."""
    name: str
    user: str
    queue: str = ""
    other_names: tuple[str, ...] = ()
    """Its main class and file, by which a policy may call it too."""
    line_key: str = ""

    @classmethod
    def named(cls, name: str) -> Member:
        return cls(job_id(redact(name), name), redact(name), login())

    def state_under(self, root: str) -> str:
        return f"{root.rstrip('/')}/{JOBS}/{self.id}"


def slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()[:48])) or "job"


def job_id(name: str, *facts: str) -> str:
    return f"{slug(name)}-{hashlib.sha256(ascii(facts).encode()).hexdigest()[:10]}"


def login() -> str:
    """A container's user may have no name."""
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return str(os.getuid())
