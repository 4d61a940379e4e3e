"""A real, disposable sshd on loopback, with keys and a home of its own."""

import getpass
import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from hibench.hosts import Address
from testbed.system import require

NOISE = "Welcome to edge1! Quota: 42 of 100"
_MARK = "TESTBED_SSHD"


def make_key(path, kind="ed25519"):
    keygen = require("ssh-keygen", package="openssh-client")
    size = ["-b", "2048"] if kind == "rsa" else []
    subprocess.run([keygen, "-q", "-t", kind, *size, "-N", "", "-C", "", "-f", path], check=True)
    return path


def public(key):
    return Path(f"{key}.pub").read_text().strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Sshd:
    """The first of `addresses` is the host, and the others stand for its workers.

    With `banner`, logging in is as noisy as it can be. Sessions have `home` and `tmp` for HOME and
    TMPDIR, `env` laid over that, and `shell` in place of the login shell.
    """

    def __init__(
        self,
        folder: Path,
        addresses: tuple[str, ...] = ("127.0.0.1",),
        banner: bool = False,
        *,
        env: dict[str, str] | None = None,
        shell: str = "sh",
        config: str = "",
    ) -> None:
        self._program = require("sshd", package="openssh-server")
        self.folder = Path(folder)
        self.addresses = tuple(addresses)
        self.port = free_port()
        self.user = getpass.getuser()
        self.home, self.tmp = self.folder / "home", self.folder / "tmp"
        self.home.mkdir(parents=True)
        self.tmp.mkdir()
        self.host_key = make_key(self.folder / "host_key")
        self.identity_file = make_key(self.folder / "identity")
        self.authorized_keys = self.folder / "authorized_keys"
        self.authorized_keys.write_text(public(self.identity_file) + "\n")
        self.known_hosts = self.folder / "known_hosts"
        self.known_hosts.write_text(self.known_hosts_for(self.host_key))
        own = {"HOME": self.home, "TMPDIR": self.tmp, _MARK: self.folder}
        self._configure(banner, own | (env or {}), shell, config)
        self._server = None

    @property
    def address(self):
        return Address(f"{self.user}@{self.addresses[0]}", self.port, self.identity_file, self.known_hosts)

    @property
    def target(self):
        """A study file's `target`."""
        return {
            "ssh": self.address.ssh,
            "port": self.port,
            "identity_file": str(self.identity_file),
            "known_hosts": str(self.known_hosts),
        }

    def known_hosts_for(self, key):
        return "".join(f"[{address}]:{self.port} {public(key)}\n" for address in self.addresses)

    def start(self):
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # As root, sshd insists on it.
        log = self.folder / "log"
        log.write_text("")
        self._server = psutil.Popen(
            [self._program, "-D", "-f", self.folder / "sshd_config", "-E", log],
            stdin=subprocess.DEVNULL,
        )
        while log.read_text().count("Server listening") < len(self.addresses):
            assert self._server.poll() is None, log.read_text()
            time.sleep(0.01)

    def sessions(self):
        """The processes that serve connections, without the commands they run."""
        found = []
        for child in self._server.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if child.name().startswith("sshd"):
                    found.append(child)
        return found

    def kill(self):
        """End the server and drop its connections, without a word to the clients."""
        if self._server is None:
            return
        self._server.suspend()
        for process in [*self.sessions(), self._server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._server.wait()
        self._server = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._end_detached()

    def _end_detached(self):
        """Once the server has gone, no client can stop the jobs and the perf that it started here."""
        left = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get(_MARK) == str(self.folder)
        ]
        # The innermost first, so that the shells above them remove their files.
        for process in left:
            with suppress(psutil.NoSuchProcess):
                if not process.children():
                    process.terminate()
        for process in psutil.wait_procs(left, timeout=1)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _configure(self, banner, env, shell, more):
        # Noise without a newline, and not UTF-8, on both streams.
        noise = f"printf '{NOISE}\\n\\377> '; printf '{NOISE}' >&2\n" if banner else ""
        (self.folder / "login").write_text(f'{noise}exec {shell} -c "$SSH_ORIGINAL_COMMAND"\n')
        (self.folder / "banner").write_text(f"{NOISE}\n" if banner else "")
        lines = [
            more,
            *(f"ListenAddress {address}:{self.port}" for address in self.addresses),
            f'HostKey "{self.host_key}"',
            f'AuthorizedKeysFile "{self.authorized_keys}"',
            f'Banner "{self.folder}/banner"',
            f"ForceCommand exec sh '{self.folder}/login'",
            "SetEnv " + " ".join(f'"{name}={value}"' for name, value in env.items()),
            "KexAlgorithms curve25519-sha256@libssh.org",  # Quicker than the default.
            "PidFile none",
            "StrictModes no",
            "UsePAM no",
            "PermitUserRC no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "MaxStartups 100",
        ]
        (self.folder / "sshd_config").write_text("\n".join(lines) + "\n")
