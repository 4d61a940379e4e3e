"""The machine we are running on."""

from __future__ import annotations

from hibench.hosts.base import Host
from hibench.hosts.process import converse
from hibench.hosts.shell import Exchange, ShellHost


class LocalHost(ShellHost):
    name = "this machine"
    is_local = True

    def worker(self, name: str) -> Host:
        raise NotImplementedError

    def close(self) -> None:
        pass

    def _exchange(self, exchange: Exchange) -> None:
        converse(["/bin/sh", "-c", exchange.command], exchange)
