"""The machine we are running on."""

from __future__ import annotations

from pathlib import Path

from hibench.hosts.address import Address
from hibench.hosts.base import Host
from hibench.hosts.openssh import OpenSshHost
from hibench.hosts.process import converse
from hibench.hosts.shell import Exchange, ShellHost


class LocalHost(ShellHost):
    """The arguments are for logging in to workers, which is done with the system's ssh."""

    name = "this machine"
    is_local = True

    def __init__(
        self, identity_file: Path | None = None, known_hosts: Path | None = None, port: int | None = None
    ) -> None:
        self._worker_login = (port, identity_file, known_hosts)
        self._workers: dict[str, Host] = {}

    def worker(self, name: str) -> Host:
        return self._workers.setdefault(name, OpenSshHost(Address(name, *self._worker_login), patience=0))

    def close(self) -> None:
        for worker in list(self._workers.values()):
            worker.close()

    def _exchange(self, exchange: Exchange) -> None:
        converse(["/bin/sh", "-c", exchange.command], exchange)
