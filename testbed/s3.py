"""A real, disposable S3 server on loopback: SeaweedFS, with one bucket and one key."""

import json
import os
import subprocess
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from testbed.sshd import free_port
from testbed.system import require

BUCKET, KEY, SECRET = "bucket", "testbed", "Walnut4Lantern"


class S3:
    """`url` is the empty bucket, and `files` an fsspec file system for it.

    A process with `env` laid over its own reaches this server, and looks nowhere else for credentials.
    """

    def __init__(self, folder):
        self._program = require("weed", package="seaweedfs, from conda-forge")
        self.folder, self.url = Path(folder), f"s3://{BUCKET}"
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self._server = None

    @property
    def files(self):
        from s3fs import S3FileSystem

        return S3FileSystem(
            key=KEY,
            secret=SECRET,
            endpoint_url=self.endpoint,
            client_kwargs={"region_name": "us-east-1"},
            config_kwargs={"retries": {"max_attempts": 0}},
            use_listings_cache=False,
        )

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        identity = {
            "name": KEY,
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
        with (self.folder / "server.log").open("a") as log:
            self._server = subprocess.Popen(
                [self._program, "server", *(f"-{name}={value}" for name, value in self._flags.items())],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self._wait_until_it_stores()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait()
        # No flag moves these.
        for part in ("master", "volume", "filer", "s3"):
            Path(f"/tmp/seaweedfs-{part}-grpc-{self._flags[f'{part}.port.grpc']}.sock").unlink(
                missing_ok=True
            )

    @cached_property
    def _flags(self):
        flags = {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": ".",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "master.peers": "none",
            "volume.max": 100,
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "keys.json",
            "s3.localSocket": "s3.sock",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
        }
        parts = ("master.port", "volume.port", "filer.port")
        names, ports = [*parts, *(f"{name}.grpc" for name in (*parts, "s3.port"))], set()
        while len(ports) < len(names):
            ports |= {free_port()} - {self.port}
        return flags | dict(zip(names, ports, strict=True))

    def _wait_until_it_stores(self):
        from botocore.exceptions import BotoCoreError

        # For a while it takes one write at a time, and fails several at once.
        probes = {f"{self.url}/probe-{number}": b"probe" for number in range(30)}
        deadline = time.monotonic() + 120
        while self._server.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, BotoCoreError):
                self.files.makedirs(BUCKET, exist_ok=True)
                self.files.pipe(probes)
                self.files.rm(list(probes))
                return
            time.sleep(0.2)
        raise AssertionError(f"SeaweedFS did not start. Its log is in {self.folder}")
