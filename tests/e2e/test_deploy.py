"""Capstan installs itself from deploy/. No kubelet runs, so the test starts what the Pods would."""

import os
import re

import pytest

from rig import ROOT, ApiError, Authority, capi, free_port, run, tool, write_tree
from rig.loopback import fetch
from rig.objects import config_map

DEPLOY = ROOT / "deploy"
VARIANTS = {".": ["apply", "build", "inspect", "plan"], "all-in-one": ["all"]}
OURS = "app.kubernetes.io/name=capstan"


@pytest.fixture(scope="module")
def plane(private_plane):
    plane = private_plane()
    capi.install(plane.api)
    return plane


def install(capstan, source):
    """Plan and apply, in place of the variant before. Neither may meet a warning."""
    flags = [source, "--set", "capstan/capstan", "--allow-mass-prune"]
    capstan("apply", *flags, "--yes")
    # Only now does the Namespace exist for sure, so that Pod Security judges the dry runs.
    plan = capstan("plan", *flags, "--thorough", "-o", "json")
    assert plan.stderr == ""
    assert [change for change in plan.json["changes"] if change.get("warnings")] == []
    assert plan.json["summary"]["unchanged"] == len(plan.json["changes"]) > 0


def selects(selector, deployment):
    return bool(selector) and selector.items() <= deployment["spec"]["template"]["metadata"]["labels"].items()


def with_jaeger(tree, variant):
    root = tree({})
    base, component = (os.path.relpath(DEPLOY / name, root) for name in (variant, "jaeger"))
    return tree({"kustomization.yaml": {"resources": [base], "components": [component]}})


class Pods:
    """Runs each Deployment's command, with loopback addresses for its own, and its account's token alone."""

    def __init__(self, capstan, plane, tmp_path):
        self.authority = Authority(tmp_path / "tls")
        self.authority.issue("tls")
        deployments = plane.api.list("Deployment", "capstan", OURS)
        names = [deployment["metadata"]["name"] for deployment in deployments]
        self.ports = {name: {7443: free_port(), 9464: free_port()} for name in names}
        for name, deployment in zip(names, deployments, strict=True):
            pod = deployment["spec"]["template"]["spec"]
            (container,) = pod["containers"]
            mounts = {mount["mountPath"]: tmp_path / mount["name"] for mount in container["volumeMounts"]}
            arguments = [self._local(argument, name, mounts) for argument in container["args"]]
            account = plane.service_account(pod["serviceAccountName"], "capstan")
            process = capstan.using(account.write_kubeconfig(namespace="capstan")).start(*arguments)
            numbers = {port["name"]: self.ports[name][port["containerPort"]] for port in container["ports"]}
            for probe in (container[kind]["httpGet"] for kind in ("livenessProbe", "readinessProbe")):
                url = f"http://127.0.0.1:{numbers[probe['port']]}{probe['path']}"
                process.until(lambda url=url: answers(url), f"answering {url}")

    def _local(self, argument, own, mounts):
        argument = re.sub("=(" + "|".join(mounts) + ")/", lambda found: f"={mounts[found[1]]}/", argument)
        address = r"(?:0\.0\.0\.0|([\w-]+)\.\$\(NAMESPACE\)\.svc):(\d+)"
        return re.sub(address, lambda found: f"127.0.0.1:{self.ports[found[1] or own][int(found[2])]}", argument)

    def flags(self, service, user):
        ports = self.ports.get(f"capstan-{service}") or self.ports["capstan-all"]
        return ["--endpoint", f"127.0.0.1:{ports[7443]}", "--ca-file", self.authority.cert, "--token", user.token]


def answers(url):
    try:
        return fetch(url)[0] == 200
    except OSError:
        return False


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_pod_is_restricted_and_has_its_own_guards(capstan, api, tree, variant):
    source = with_jaeger(tree, variant)
    assert capstan("build", source).stdout == run(tool("kustomize"), "build", source).stdout
    install(capstan, source)

    for deployment in api.list("Deployment", "capstan"):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial", "namespace": "capstan"}}
        spec = deployment["spec"]["template"]["spec"]
        api.create(pod | {"spec": spec}, dryRun="All")
        with pytest.raises(ApiError, match="restricted"):
            api.create(pod | {"spec": spec | {"securityContext": {}}}, dryRun="All")

    deployments = api.list("Deployment", "capstan", OURS)
    assert [it["metadata"]["name"] for it in deployments] == [f"capstan-{name}" for name in VARIANTS[variant]]
    for deployment in deployments:
        name, pod = deployment["metadata"]["name"], deployment["spec"]["template"]["spec"]
        kinds = ("Service", "PodDisruptionBudget", "NetworkPolicy", "HorizontalPodAutoscaler")
        service, budget, policy, scaler = (api.get(kind, name, "capstan")["spec"] for kind in kinds)
        for selector in (service["selector"], budget["selector"]["matchLabels"], policy["podSelector"]["matchLabels"]):
            assert [it for it in api.list("Deployment", "capstan") if selects(selector, it)] == [deployment]
        assert (service["clusterIP"], scaler["scaleTargetRef"]["name"]) == ("None", name)
        assert pod["serviceAccountName"] == name
        assert {"name": "OTEL_EXPORTER_OTLP_ENDPOINT", "value": "http://jaeger:4318"} in pod["containers"][0]["env"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_services_work_with_accounts_that_have_no_rights(capstan, offline, plane, namespace, tmp_path, variant):
    install(capstan, DEPLOY / variant)
    pods, user = Pods(capstan, plane, tmp_path), plane.user()
    plane.grant(user, namespace=namespace)
    capi.load(plane.api, capi.Workload("prod", namespace).objects)
    for name in pods.ports:
        assert "forbidden" in plane.service_account(name, "capstan").kubectl("get", "secrets", code=1).stderr

    def call(service, *arguments, code=0):
        text = tmp_path.joinpath("source.yaml").read_text()
        return offline(*arguments, "-n", namespace, *pods.flags(service, user), code=code, stdin=text).stdout

    write_tree(tmp_path, {"source.yaml": config_map("settings")})
    audit = plane.audit()
    assert "name: settings" in call("build", "build", "-")
    assert "settings" in call("plan", "plan", "-", "--set", "shop", code=1)
    call("apply", "apply", "-", "--set", "shop", "--wait", "--yes")
    assert plane.api.get("ConfigMap", "settings", namespace)
    assert "prod" in call("inspect", "inspect")
    call("apply", "destroy", "--set", "shop", "--yes")
    assert not plane.api.get("ConfigMap", "settings", namespace)
    assert {request.user for request in audit.requests} == {user.name}
