"""What every way of reaching a machine offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path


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
        """Run a short shell script to its end."""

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
