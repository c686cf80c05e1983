"""Applies whose Pods really run."""

import pytest

from rig.node import BUSYBOX
from rig.objects import job, service
from rig.sets import Set


@pytest.fixture
def shop(offline, node, tmp_path):
    return Set(offline.using(node.kubeconfig), node, node.namespace(), tmp_path / "source")


def running(script, workload, **container):
    """`workload`, whose container runs a shell script."""
    pod = workload["spec"]["template"]["spec"]
    pod["containers"][0] |= {"command": ["sh", "-c", script]} | container
    pod["terminationGracePeriodSeconds"] = 5
    return workload


def test_a_job_finds_a_service_by_its_name(shop):
    name = f"web.{shop.namespace}.svc.cluster.local"
    shop.apply(
        [service("web"), running(f"until nslookup -type=a {name}; do sleep 1; done", job("ask", BUSYBOX))], "--wait"
    )
    assert shop.get("Job", "ask")["status"]["succeeded"] == 1
