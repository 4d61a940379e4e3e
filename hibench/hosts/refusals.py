"""Why a login failed and what to do about it, in the same words whichever client tried."""

from __future__ import annotations

import shlex

from hibench.errors import TargetError
from hibench.hosts.address import Login, run_tool

USE_OPENSSH = "set `transport: openssh` under target"


class OutOfReachError(TargetError):
    """The host does not answer, perhaps only for a moment."""


def out_of_reach(login: Login, cause: object, gateway: Login | None = None) -> OutOfReachError:
    forwarding = f", and that {gateway.hostname} allows TCP forwarding" if gateway else ""
    return OutOfReachError(
        f"Cannot reach {login.hostname} on port {login.port}: {str(cause).rstrip('.') or 'no answer'}. "
        f"Check the name, the port and the network{forwarding}."
    )


def unknown_key(login: Login, gateway: Login | None) -> TargetError:
    return TargetError(
        f"The host key of {login.key_name} is not in {login.known_hosts[0]}. Log in once, and accept the key "
        f"if its fingerprint is the one your administrator gives: {_first_login(login, gateway)}"
    )


def changed_key(login: Login, gateway: Login | None) -> TargetError:
    file = next((path for path in login.known_hosts if _lists(login, str(path))), login.known_hosts[0])
    forget = shlex.join(["ssh-keygen", "-R", login.key_name, "-f", str(file)])
    return TargetError(
        f"The host key of {login.key_name} has changed, so another machine may be answering in its place. "
        f"If your administrator confirms the change, run: {forget} && {_first_login(login, gateway)}"
    )


def revoked_key(login: Login) -> TargetError:
    return TargetError(
        f"The host key of {login.key_name} is marked @revoked in known_hosts. "
        "Ask your administrator to give the machine a new one."
    )


def login_refused(login: Login, otherwise: str) -> TargetError:
    refusal = f"{login.hostname} refused the login of {login.user}."
    for file in login.identity_files:
        if "passphrase" in run_tool("ssh-keygen", "-y", "-P", "", "-f", file).stderr:
            return TargetError(
                f"{refusal} The key {file} has a passphrase, which is never asked for. Run "
                f"`ssh-add {shlex.quote(str(file))}` first; for unattended runs, use a key without one."
            )
    tried = ", ".join(map(str, login.identity_files)) or "none"
    return TargetError(
        f"{refusal} Key files tried: {tried}. Check the user, and set identity_file to a key "
        f"that is in that user's authorized_keys; passwords are never asked for. {otherwise}"
    )


def _lists(login: Login, file: str) -> bool:
    return run_tool("ssh-keygen", "-F", login.key_name, "-f", file).returncode == 0


def _first_login(login: Login, gateway: Login | None) -> str:
    jump = ["-J", f"{gateway.user}@{gateway.alias}:{gateway.port}"] if gateway else []
    file = f'UserKnownHostsFile="{login.known_hosts[0]}"'
    return shlex.join(["ssh", *jump, "-o", file, "-p", str(login.port), f"{login.user}@{login.alias}"])
