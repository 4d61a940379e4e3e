"""A host reached with paramiko, over one connection that is opened again when it drops."""

from __future__ import annotations

import selectors
import time
from contextlib import suppress
from dataclasses import replace
from threading import Thread

import paramiko

from hibench.errors import TargetError
from hibench.hosts import refusals
from hibench.hosts.address import Address, Login, resolve
from hibench.hosts.connection import NETWORK_ERRORS, connect
from hibench.hosts.remote import RemoteHost
from hibench.hosts.shell import CHUNK_BYTES, Exchange

_MOST_JUMPS = 10


class ParamikoHost(RemoteHost):
    _chain: tuple[paramiko.Transport, ...] = ()
    """A connection to each jump host, then the one to this host."""

    def _exchange(self, exchange: Exchange) -> None:
        transport = self._transport()
        try:
            channel = transport.open_session(timeout=60)
            channel.exec_command(exchange.command)
        except NETWORK_ERRORS as error:
            raise refusals.out_of_reach(self._login, error) from error
        try:
            Thread(target=_feed, args=(channel, exchange), daemon=True).start()
            _drain(channel, exchange)
            if channel.recv_exit_status() < 0:
                raise refusals.out_of_reach(self._login, "the connection dropped")
        finally:
            with suppress(*NETWORK_ERRORS):
                channel.close()

    def _disconnect(self) -> None:
        chain, self._chain = self._chain, ()
        for transport in reversed(chain):
            with suppress(*NETWORK_ERRORS):
                transport.close()

    def _transport(self) -> paramiko.Transport:
        with self._lock:
            if self._chain and self._chain[-1].is_active():
                return self._chain[-1]
            self._disconnect()
            through = self._gateway._transport() if self._gateway else None
            gateway = self._gateway_login
            try:
                for login in [self._login] if through else _route(self._login):
                    through = connect(login, through, gateway, self._connect_seconds)
                    self._chain += (through,)
                    gateway = login
            except BaseException:
                self._disconnect()
                raise
            return self._chain[-1]


def _route(destination: Login) -> list[Login]:
    """As in ssh, only the first of a host's jumps may have jumps of its own."""
    route = [destination]
    while route[0].jumps:
        if len(route) > _MOST_JUMPS:
            raise TargetError(f"The ProxyJump of {destination.alias} leads in a circle. Check ~/.ssh/config.")
        route[:0] = [_jump(name, destination) for name in route[0].jumps]
    return route


def _jump(name: str, destination: Login) -> Login:
    """The keys that were named for the destination serve on the way to it, too."""
    login = resolve(Address(name))
    return replace(
        login,
        identity_files=tuple(dict.fromkeys(login.identity_files + destination.identity_files)),
        known_hosts=login.known_hosts + destination.known_hosts,
    )


def _feed(channel: paramiko.Channel, exchange: Exchange) -> None:
    with suppress(*NETWORK_ERRORS):
        for chunk in exchange.feed:
            channel.sendall(chunk)


def _drain(channel: paramiko.Channel, exchange: Exchange) -> None:
    """Both streams together, since they share a window that either can fill."""
    began = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(channel, selectors.EVENT_READ)
        while True:
            ended = channel.eof_received or channel.closed
            while channel.recv_ready() or channel.recv_stderr_ready():
                if channel.recv_ready():
                    exchange.stdout.write(channel.recv(CHUNK_BYTES))
                if channel.recv_stderr_ready():
                    exchange.stderr.write(channel.recv_stderr(CHUNK_BYTES))
                exchange.check_time(began)
            if ended:
                return
            exchange.check_time(began)
            selector.select(0.1)
