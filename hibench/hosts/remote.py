"""What both SSH clients share: the address, the workers behind it, and patience with a dropped connection."""

from __future__ import annotations

import time
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Lock, Semaphore
from typing import IO, Self

from hibench.hosts.address import Address, Login, resolve
from hibench.hosts.refusals import OutOfReachError
from hibench.hosts.shell import ShellHost

CONNECT_SECONDS = 15
WORKER_CONNECT_SECONDS = 5  # One that is down must not hold up a run.
KEEP_ALIVE_SECONDS = 10
UNANSWERED_KEEP_ALIVES = 3


class RemoteHost(ShellHost):
    """Connects when first used. A host that has answered once is given `patience` seconds to come back."""

    is_local = False

    def __init__(self, address: Address, *, patience: float = 120, gateway: Self | None = None) -> None:
        self.name = address.ssh
        self._address = address
        self._patience = patience
        self._gateway = gateway
        self._wait_until: float | None = 0.0  # None while the host is answering.
        self._workers: dict[str, Self] = {}
        self._lock = Lock()
        self._sessions = Semaphore(8)  # sshd allows a connection 10 at a time.

    def worker(self, name: str) -> Self:
        """It is logged in to with this host's user, keys and `port`, unless `name` says otherwise."""
        with self._lock:
            if name not in self._workers:
                self._workers[name] = type(self)(replace(self._address, ssh=name), patience=0, gateway=self)
            return self._workers[name]

    def close(self) -> None:
        for worker in list(self._workers.values()):
            worker.close()
        self._disconnect()

    @abstractmethod
    def _disconnect(self) -> None: ...

    @cached_property
    def _login(self) -> Login:
        return resolve(self._address, like=self._gateway_login)

    @property
    def _gateway_login(self) -> Login | None:
        return self._gateway._login if self._gateway else None

    @property
    def _connect_seconds(self) -> int:
        return CONNECT_SECONDS if self._patience else WORKER_CONNECT_SECONDS

    def _ask(
        self, script: str, data: Path | None, timeout: float | None, stdout: IO[bytes]
    ) -> tuple[int, str]:
        pause = 0.0
        try:
            while True:
                try:
                    with self._sessions:
                        reply = super()._ask(script, data, timeout, stdout)
                except OutOfReachError:
                    # The time is the host's, not the call's, so cleaning up does not wait all over again.
                    if self._wait_until is None:
                        self._wait_until = time.monotonic() + self._patience
                    elif time.monotonic() >= self._wait_until:
                        raise
                    time.sleep(pause)
                    pause = min(2 * pause + 0.25, 5)
                else:
                    self._wait_until = None
                    return reply
        except KeyboardInterrupt:
            if self._wait_until is not None:
                self._wait_until = 0.0
            raise
