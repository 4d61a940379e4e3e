"""What every way of reaching a machine offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hibench.errors import TargetError


@dataclass(frozen=True)
class Completed:
    """A finished script. Login banners are already cut from both streams."""

    exit_code: int
    stdout: str
    stderr: str


class Host(ABC):
    """A machine with a POSIX shell. Every method raises `TargetError` if it cannot be reached."""

    name: str
    is_local: bool

    @abstractmethod
    def run(self, script: str, timeout: float = 60) -> Completed:
        """Run a short shell script to its end. It is run again if the connection drops meanwhile."""

    def output(self, script: str, purpose: str, timeout: float = 60) -> str:
        """What a script prints. An error names its `purpose`, never its text, which may hold secrets."""
        done = self.run(script, timeout)
        if done.exit_code:
            cause = done.stderr.strip() or f"exit code {done.exit_code}"
            raise TargetError(f"Cannot {purpose} on {self.name}: {cause}")
        return done.stdout

    @abstractmethod
    def upload(self, source: Path, destination: str) -> None:
        """Copy one file to the host."""

    @abstractmethod
    def download(self, source: str, destination: Path) -> None:
        """Copy one file from the host."""

    @abstractmethod
    def worker(self, name: str) -> Host:
        """Another machine, reached through this one. Nothing connects until it is used."""

    @abstractmethod
    def close(self) -> None:
        """Drop the connection. Detached jobs go on."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
