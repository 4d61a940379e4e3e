"""A namespace of its own on the Kubernetes cluster that KUBECONFIG names."""

import json
import os
import secrets
import shlex
import shutil
import subprocess
from pathlib import Path

FLAGS, FOLDER = "SPARKTUNE_K8S_FLAGS", "SPARKTUNE_K8S_FOLDER"


class Namespace:
    """`folder` is at the same path here and in the pods, and `settings` are a job's way to the cluster."""

    def __init__(self):
        self.name = f"sparktune-test-{secrets.token_hex(4)}"
        self.folder = Path(os.environ[FOLDER]) / self.name
        self.uploads, self.history = self.folder / "uploads", self.folder / "history"
        words = shlex.split(os.environ[FLAGS])
        self.settings = dict(
            ("spark.master", value) if flag == "--master" else value.split("=", 1)
            for flag, value in zip(words[::2], words[1::2], strict=True)
        ) | {
            "spark.kubernetes.namespace": self.name,
            "spark.kubernetes.authenticate.driver.serviceAccountName": "spark",
            "spark.kubernetes.file.upload.path": self.uploads.as_uri(),
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": self.history.as_uri(),
            "spark.ui.enabled": "false",
        }

    def command(self, *words):
        return ["kubectl", "--namespace", self.name, *map(str, words)]

    def kubectl(self, *words, stdin=""):
        done = subprocess.run(self.command(*words), input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, kinds, *words):
        return json.loads(self.kubectl("get", kinds, *words, "-o", "json"))["items"]

    def __enter__(self):
        for folder in (self.uploads, self.history):
            folder.mkdir(parents=True)
            folder.chmod(0o777)  # An image's Spark may run as any user.
        self.kubectl("create", "namespace", self.name)
        self.kubectl("create", "serviceaccount", "spark")
        self.kubectl(
            "create", "rolebinding", "spark", "--clusterrole=edit", f"--serviceaccount={self.name}:spark"
        )
        return self

    def __exit__(self, *_):
        self.kubectl("delete", "namespace", self.name)
        shutil.rmtree(self.folder)
