"""A run whose pod waits. tests/clusters has the real thing."""

import json

import pytest

from hibench.spark.masters import pod_scheduling
from hibench.workloads import supervise
from tests.support.workloads import request

NODE = {"status": {"allocatable": {"cpu": "3920m", "memory": "16Gi"}}}
REFUSED = {
    "reason": "Unschedulable",
    "message": "0/1 nodes are available: 1 Insufficient cpu. preemption: no",
}


@pytest.mark.parametrize(
    ("asked", "nodes", "event", "is_hopeless"),
    [
        ({"cpu": "4", "memory": "1Gi"}, [NODE], "FailedScheduling", True),
        ({"cpu": "1", "memory": "17000Mi"}, [NODE], "NotTriggerScaleUp", True),
        ({"cpu": "3900m", "memory": "16Gi"}, [NODE], "FailedScheduling", False),
        ({"cpu": "4", "memory": "1Gi"}, [NODE], "TriggeredScaleUp", False),
        ({"cpu": "4", "memory": "1Gi"}, [], "FailedScheduling", False),
    ],
)
def test_a_run_is_ended_only_if_no_node_could_ever_hold_its_pod(
    submit, spark, tmp_path, monkeypatch, asked, nodes, event, is_hopeless
):
    monkeypatch.setattr(pod_scheduling, "LOOK_EVERY_SECONDS", 0)
    monkeypatch.setattr(supervise, "POLL_SECONDS", 0.05)
    pod = {
        "metadata": {"name": "ours", "labels": {"spark-role": "driver"}},
        "spec": {"containers": [{"resources": {"requests": asked}}]},
        "status": {"conditions": [REFUSED]},
    }
    answers = {"pods": [pod], "nodes": nodes, "events": [{"reason": event}]}
    cases = " ".join(
        f"*'get {kind}'*) echo '{json.dumps({'items': items})}' ;;" for kind, items in answers.items()
    )
    spark.define("kubectl", f'case "$*" in {cases} esac')
    looks = f"$(tr '\\0' '\\n' <'{spark.home}/kubectl.calls' | grep -c ^pods)"
    waits = f'echo "phase: Pending"; until [ "{looks}" -gt 5 ]; do sleep 0.05; done; echo "phase: Succeeded"'
    spark.define("spark-submit", f'case "$*" in *--kill*) ;; *) {waits} ;; esac')
    outcome = submit("--master k8s://api --deploy-mode cluster job.py").run(request(tmp_path))
    assert outcome.status == ("failed" if is_hopeless else "ok")
    assert outcome.reason.startswith("No node is large enough for the driver's pod") == is_hopeless
