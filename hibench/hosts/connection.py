"""Opening a paramiko connection the way ssh would: jumps, a checked host key, then keys and the agent."""

from __future__ import annotations

import logging
import socket
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread, Timer

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key
from paramiko.pkey import UnknownKeyType

from hibench.errors import TargetError
from hibench.hosts import refusals
from hibench.hosts.address import Login, run_tool
from hibench.hosts.known_hosts import known_keys
from hibench.hosts.remote import KEEP_ALIVE_SECONDS, UNANSWERED_KEEP_ALIVES

NETWORK_ERRORS = (OSError, EOFError, paramiko.SSHException)

# Without a handler, paramiko's threads print tracebacks for the errors that we report ourselves.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def connect(
    login: Login, through: paramiko.Transport | None, gateway: Login | None, timeout: float
) -> paramiko.Transport:
    """Log in, directly or `through` the connection to `gateway`."""
    known = known_keys(login)
    try:
        transport = paramiko.Transport(_open(login, through, timeout))
    except NETWORK_ERRORS as error:
        raise refusals.out_of_reach(login, _cause(error), gateway) from error
    try:
        # A server has keys of several kinds, and shows the first kind that we ask for.
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=lambda kind: not known.has_kind(kind))
        transport.start_client(timeout=timeout)
        if not transport.initial_kex_done:
            raise TimeoutError("no answer")
        known.check(transport.get_remote_server_key().get_base64(), login, gateway)
        _authenticate(transport, login)
    except BaseException as error:
        transport.close()
        if isinstance(error, paramiko.ssh_exception.IncompatiblePeer):
            raise TargetError(f"{login.hostname}: {error}. To log in, {refusals.USE_OPENSSH}.") from error
        if isinstance(error, NETWORK_ERRORS):
            raise refusals.out_of_reach(login, _cause(error), gateway) from error
        raise
    Thread(target=_keep_alive, args=(transport,), daemon=True).start()
    return transport


def _open(
    login: Login, through: paramiko.Transport | None, timeout: float
) -> socket.socket | paramiko.Channel:
    if through:
        return through.open_channel("direct-tcpip", (login.hostname, login.port), ("", 0), timeout=timeout)
    if login.has_proxy_command:
        raise TargetError(
            f"{login.alias} has a ProxyCommand in ~/.ssh/config. For it, {refusals.USE_OPENSSH}."
        )
    connection = socket.create_connection((login.hostname, login.port), timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _cause(error: BaseException) -> object:
    if isinstance(error, paramiko.ChannelException):
        return error.text
    return getattr(error, "strerror", None) or error


def _authenticate(transport: paramiko.Transport, login: Login) -> None:
    with closing(paramiko.Agent()) as agent:
        for refused, key in enumerate(_keys(login, agent)):
            try:
                transport.auth_publickey(login.user, key)
            except paramiko.SSHException:
                # A server also hangs up after too many wrong keys.
                if not transport.is_active() and not refused:
                    raise
            if transport.is_authenticated():
                return
    raise refusals.login_refused(
        login, f"For Kerberos, a hardware key or a certificate in the agent, {refusals.USE_OPENSSH}."
    )


def _keys(login: Login, agent: paramiko.Agent) -> Iterator[paramiko.PKey]:
    """Those that were named come first, since a server allows only a few tries."""
    others = {key.fingerprint: key for key in agent.get_keys()}
    for file in login.identity_files:
        try:
            key = _read_key(file)
        except (TypeError, ValueError, UnknownKeyType, UnsupportedAlgorithm, *NETWORK_ERRORS):
            # It has a passphrase or is a public key, so only the agent can sign with it.
            for word in run_tool("ssh-keygen", "-l", "-f", file).stdout.split():
                if word in others:
                    yield others.pop(word)
        else:
            others.pop(key.fingerprint, None)
            yield key
    if not login.identities_only:
        yield from others.values()


def _read_key(file: Path) -> paramiko.PKey:
    try:
        return paramiko.PKey.from_path(file)
    except paramiko.SSHException:
        # paramiko misreads a key without a comment whose length happens to need no padding.
        key = load_ssh_private_key(file.expanduser().read_bytes(), password=None)
        if isinstance(key, EllipticCurvePrivateKey):
            return paramiko.ECDSAKey(vals=(key, key.public_key()))
        if isinstance(key, RSAPrivateKey):
            return paramiko.RSAKey(key=key)
        raise


def _keep_alive(transport: paramiko.Transport) -> None:
    """paramiko's own keep-alives ask for no answer, so they never notice that the network has gone."""
    while transport.is_active():
        give_up = Timer(KEEP_ALIVE_SECONDS * UNANSWERED_KEEP_ALIVES, transport.close)
        give_up.start()
        with suppress(*NETWORK_ERRORS):
            transport.global_request("keepalive@openssh.com", wait=True)
        give_up.cancel()
        transport.join(KEEP_ALIVE_SECONDS)
