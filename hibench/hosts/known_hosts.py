"""Host keys, looked up by ssh-keygen: paramiko's reader misses wildcards and fails at any @ line."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from hibench.errors import TargetError
from hibench.hosts import refusals
from hibench.hosts.address import Login, run_tool


@dataclass(frozen=True)
class KnownKeys:
    """What known_hosts says of one machine. Keys are in base 64."""

    kinds: dict[str, str]
    """The kind of each trusted key."""
    revoked: frozenset[str]
    has_authority: bool

    def has_kind(self, algorithm: str) -> bool:
        return ("ssh-rsa" if algorithm.startswith("rsa-") else algorithm) in self.kinds.values()

    def check(self, key: str, login: Login, gateway: Login | None) -> None:
        if key in self.revoked:
            raise refusals.revoked_key(login)
        if key in self.kinds:
            return
        if self.kinds:
            raise refusals.changed_key(login, gateway)
        if self.has_authority:
            raise TargetError(
                f"The host key of {login.key_name} is known only through a @cert-authority line, "
                f"which paramiko cannot check. To log in, {refusals.USE_OPENSSH}."
            )
        raise refusals.unknown_key(login, gateway)


def known_keys(login: Login) -> KnownKeys:
    kinds, revoked, has_authority = {}, set(), False
    for file in filter(Path.is_file, login.known_hosts + login.system_known_hosts):
        for line in run_tool("ssh-keygen", "-q", "-F", login.key_name, "-f", file).stdout.splitlines():
            match line.split():
                case ["@revoked", _, _, key, *_]:
                    revoked.add(key)
                case ["@cert-authority", *_]:
                    has_authority = True
                case [hosts, kind, key, *_] if not hosts.startswith("#"):
                    kinds[key] = kind
    return KnownKeys(kinds, frozenset(revoked), has_authority)
