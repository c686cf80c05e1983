"""The image on a real node, under the restricted Pod Security level, installed by the manual's commands."""

import hashlib
import hmac
import json
import time
from http.client import HTTPConnection

import pytest
import yaml

from rig import Capstan, eventually, release
from rig.builds import text
from rig.charts import below, chart
from rig.controller import Tenant, conditions
from rig.hosting import Host
from rig.node import BUSYBOX, HOST
from rig.objects import config_map, deployment, job
from rig.signing import Committer

TOKEN = "token-of-the-forge"
RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 1000,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def running(workload, *command, **container):
    pod = workload["spec"]["template"]["spec"]
    pod["containers"][0] |= {"command": list(command), "securityContext": RESTRICTED} | container
    pod["terminationGracePeriodSeconds"] = 1
    return workload


def server(name, script="touch /tmp/up; sleep 100000"):
    probe = {"exec": {"command": ["cat", "/tmp/up"]}, "periodSeconds": 1}
    return running(deployment(name, BUSYBOX), "sh", "-c", script, readinessProbe=probe)


@pytest.fixture(scope="module")
def forge(image_node, tmp_path_factory):
    with Host(tmp_path_factory.mktemp("forge"), address=HOST) as forge:
        yield forge


@pytest.fixture(scope="module")
def pager(image_node, tmp_path_factory):
    """Takes notifications."""
    with Host(tmp_path_factory.mktemp("pager"), address=HOST) as pager:
        pager.told = []
        pager.routes["/page"] = lambda ask: (pager.told.append(json.loads(ask.body)), ask.reply(200, b"{}"))
        yield pager


@pytest.fixture(scope="module")
def installed(image_node, forge, pager, tmp_path_factory):
    """The folder of the installation. Of the node's cores, all but 1.05 are taken, as by a control plane on two."""
    node, home = image_node, tmp_path_factory.mktemp("operator")
    taken = int(node.api.get("Node", "node")["status"]["allocatable"]["cpu"]) * 1000 - 1050
    filler = running(deployment("filler", BUSYBOX), "sleep", "100000", resources={"requests": {"cpu": f"{taken}m"}})
    node.kubectl("apply", "-n", "kube-system", "-f", "-", stdin=json.dumps(filler))
    node.kubectl("rollout", "status", "-n", "kube-system", "deployment/filler")
    with Capstan(home, node.kubeconfig) as capstan:
        flags = f"--allow-host={forge.address}", f"--notify-host={pager.address}"
        release.install(capstan, node, home / "work", *flags)
    return home / "work"


@pytest.fixture
def tenant(image_node, installed):
    tenant = Tenant(image_node, image_node.namespace())
    image_node.kubectl("label", "namespace", tenant.namespace, "pod-security.kubernetes.io/enforce=restricted")
    image_node.kubectl("create", "serviceaccount", "capstan", "-n", tenant.namespace)
    tenant.grant()
    return tenant


def test_every_pod_runs_restricted_on_two_cores(image_node, installed):
    api = image_node.api
    assert api.get("Namespace", "capstan")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"

    def ready():
        return [one["status"].get("readyReplicas") for one in api.list("Deployment", "capstan")] == [2] * 5

    eventually(ready, "two Pods of each service and of the controller")
    assert {pod["status"]["containerStatuses"][0]["restartCount"] for pod in api.list("Pod", "capstan")} == {0}


def test_a_pod_applies_through_the_services_by_their_full_name(image_node, installed, tenant):
    tenant.put("ConfigMap", "work", {"a.yaml": text("made"), "ca.crt": (installed / "ca.crt").read_text()})
    image = image_node.api.get("Deployment", "capstan-apply", "capstan")["spec"]["template"]["spec"]["containers"][0][
        "image"
    ]
    command = ["capstan", "apply", "/work/a.yaml", f"--set={tenant.namespace}/made", "--ca-file=/work/ca.crt"]
    command += ["--endpoint=capstan-apply.capstan.svc.cluster.local:7443"]
    command += ["--token-file=/var/run/secrets/kubernetes.io/serviceaccount/token"]
    pipeline = running(job("pipeline", image), *command, volumeMounts=[{"name": "work", "mountPath": "/work"}])
    pipeline["spec"]["template"]["spec"] |= {
        "serviceAccountName": "capstan",
        "volumes": [{"name": "work", "configMap": {"name": "work"}}],
    }
    image_node.kubectl("apply", "-n", tenant.namespace, "-f", "-", stdin=json.dumps(pipeline))
    eventually(lambda: tenant.get("Job", "pipeline")["status"].get("conditions"), "the pipeline to end")
    assert tenant.value("made") == "1", image_node.kubectl("logs", "-n", tenant.namespace, "job/pipeline").output


def test_the_controller_follows_a_repository_through_good_and_bad_days(image_node, tenant, forge, pager, tmp_path):
    ada, api = Committer(tmp_path / "ada"), image_node.api
    receiver = api.get("Service", "capstan-receiver", "capstan")["spec"]["clusterIP"]

    def push(files):
        """Commits, and calls the webhook as GitHub does. Gives the revision, and the time of the call."""
        revision, body = f"main@sha1:{ada.commit(forge, 'shop.git', files)}", b'{"ref": "refs/heads/main"}'
        signature, called = hmac.new(TOKEN.encode(), body, hashlib.sha256).hexdigest(), time.monotonic()
        link = HTTPConnection(receiver, timeout=30)
        link.request("POST", f"/push/{tenant.namespace}/push", body, {"X-Hub-Signature-256": f"sha256={signature}"})
        assert link.getresponse().status == 202
        return revision, called

    # A chart, and a kustomization that depends on it.
    store = yaml.safe_dump(server("store", "sleep 3; touch /tmp/up; sleep 100000"))
    files = below("store", chart({"store.yaml": store, "map.yaml": text("store", "{{ .Values.size }}")}, name="store"))
    files |= {"web/kustomization.yaml": {"resources": ["web.yaml", "map.yaml"]}, "web/web.yaml": server("web")}
    ada.commit(forge, "shop.git", files | {"web/map.yaml": config_map("web", "0")})
    tenant.put("Secret", "push", {"token": TOKEN})
    tenant.put("Secret", "signers", {"ada.pub": ada.public.read_text()})
    tenant.put("Secret", "pager", {"address": f"{pager.url}/page", "token": "for-signing"})
    source = {"url": f"{forge.url}/shop.git?ref=main", "verify": {"keysFrom": [{"name": "signers"}]}}
    common = {"wait": True, "receiver": {"secretRef": {"name": "push"}}}
    care = {"rollbackOnFailure": True, "notify": [{"type": "Webhook", "secretRef": {"name": "pager"}}]}
    tenant.declare(source | {"path": "web"}, "web", dependsOn=[{"name": "store"}], **common, **care)
    tenant.declare(source | {"path": "store", "chart": {"values": {"size": "large"}}}, "store", **common)
    tenant.until(name="web")
    [available] = [
        one for one in tenant.get("Deployment", "store")["status"]["conditions"] if one["type"] == "Available"
    ]
    assert available["status"] == "True"
    assert available["lastTransitionTime"] <= tenant.get("Deployment", "web")["metadata"]["creationTimestamp"]
    assert tenant.value("store") == "large"

    # A push is applied at once. The interval is an hour.
    seconds = []
    for value in "12345":
        good, called = push({"web/map.yaml": config_map("web", value)})
        eventually(lambda value=value: tenant.value("web") == value, "the push")
        seconds.append(time.monotonic() - called)
        tenant.until(name="web", also=lambda status, good=good: status["appliedRevision"] == good)
    print("From the webhook to the cluster:", ", ".join(f"{each:.2f} s" for each in seconds))

    # A commit that crashes is rolled back and reported.
    bad, _ = push({"web/web.yaml": server("web", "echo no database; exit 3"), "web/map.yaml": config_map("web", "bad")})
    assert tenant.until("RolledBack", "web")["rolledBack"]["revision"] == bad
    assert "exit 3" not in json.dumps(tenant.get("Deployment", "web")["spec"])
    assert (tenant.value("web"), tenant.get("Deployment", "web")["status"]["availableReplicas"]) == ("5", 1)
    eventually(
        lambda: [one for one in pager.told if (one["data"]["reason"], one["data"]["revision"]) == ("RolledBack", bad)],
        "the page",
    )
    good, _ = push({"web/web.yaml": server("web"), "web/map.yaml": config_map("web", "6")})
    for name in ("web", "store"):
        tenant.until(name=name, also=lambda status: status["appliedRevision"] == good)
    eventually(lambda: pager.told[-1]["type"] == "manifestset.recovered", "the all-clear")

    # git goes down, and drift is still mended, in the chart too.
    forge.shutdown()
    forge.server_close()
    push({"README": "Nobody can fetch this."})
    for name, value in {"web": "6", "store": "large"}.items():
        eventually(lambda name=name: conditions(tenant.get(name=name))["Ready"]["status"] == "False", "the outage")
        tenant.delete("ConfigMap", name)
        eventually(lambda name=name, value=value: tenant.value(name) == value, f"{name} to be mended")
    assert {pod["status"]["containerStatuses"][0]["restartCount"] for pod in api.list("Pod", "capstan")} == {0}
