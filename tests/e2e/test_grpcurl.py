"""The whole job through grpcurl, with no proto files."""

import hashlib
import os
import re

import pytest

from rig import ROOT, capi, run, tool
from rig.controller import Tenant, install

BUILD = "capstan.build.v1.BuildService/Build"
PLAN = "capstan.plan.v1.PlanService/Plan"
APPLY = "capstan.apply.v1.ApplyService/Apply"
EXAMPLES = {"microservices-demo/kustomize": "frontend", "argo-cd/manifests/cluster-install": "argocd-server"}


@pytest.fixture(scope="module")
def own_plane(private_plane):
    return private_plane()


def start(capstan, root, layout):
    if layout == "all":
        return dict.fromkeys((BUILD, PLAN, APPLY), capstan.serve("all", "--root", root))
    build = capstan.serve("build", "--root", root)
    plan = capstan.serve("plan", "--build-endpoint", build.endpoint)
    apply = capstan.serve("apply", "--build-endpoint", build.endpoint, "--plan-endpoint", plan.endpoint)
    return {BUILD: build, PLAN: plan, APPLY: apply}


@pytest.mark.parametrize("layout", ["all", "separate"])
@pytest.mark.parametrize("path", EXAMPLES)
def test_a_real_kustomization_is_built_planned_applied_and_mended(offline, own_plane, shared, path, layout):
    root, namespace, deployment = shared / "corpus/real", own_plane.namespace(), EXAMPLES[path]
    servers = start(offline.using(own_plane.kubeconfig), root, layout)
    request = {"source": {"path": path}, "set": f"{namespace}/app", "options": {"namespace": namespace}}

    def gather(method, field, request=request):
        return [item for part in servers[method].grpcurl(method, request).messages for item in part.get(field, [])]

    def changes():
        return [change for change in gather(PLAN, "changes") if change["action"] != "ACTION_UNCHANGED"]

    manifests = gather(BUILD, "manifests", {"source": request["source"]})
    built, expected = "---\n".join(item["text"] for item in manifests), run(tool("kustomize"), "build", root / path)
    assert hashlib.sha256(built.encode()).digest() == hashlib.sha256(expected.stdout.encode()).digest()

    audit = own_plane.audit()
    assert [change["action"] for change in changes()] == ["ACTION_CREATE"] * len(manifests)
    assert audit.writes == []
    assert gather(APPLY, "events")[-1] == {"totals": {"changed": len(manifests)}}
    assert changes() == []

    own_plane.kubectl("-n", namespace, "set", "image", f"deployment/{deployment}", "*=example.com/by-hand:1")
    [change] = changes()
    assert change["object"]["name"] == deployment
    assert [(field["path"].rpartition(".")[2], "by-hand" in field["before"]) for field in change["fields"]] == [
        ("image", True)
    ]
    assert gather(APPLY, "events")[-1]["totals"]["changed"] == 1
    assert changes() == []

    destroy = {"set": request["set"], "options": {"allowDataLoss": True}}
    servers[APPLY].grpcurl("capstan.apply.v1.ApplyService/Destroy", destroy)


def test_the_calls_in_the_manual_work_as_printed(offline, own_plane):
    """Each `sh` block is run. A `text` block after it has lines of its output."""
    page = (ROOT / "docs/grpcurl.md").read_text()
    examples = re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", page, re.DOTALL)
    assert len(examples) > 5
    capi.install(own_plane.api)
    capi.load(own_plane.api, capi.Workload("prod", "default").objects)
    install(own_plane)
    Tenant(own_plane, "default").declare({"inline": "{}"}, "web")
    server = offline.using(own_plane.kubeconfig).serve("all", "--root", ROOT / "deploy/demo")
    env = {"CAPSTAN": server.endpoint, "PATH": f"{tool('grpcurl').parent}:{os.environ['PATH']}"}
    for command, shown in examples:
        code = None if "ERROR:" in shown else 0
        output = run("bash", "-euo", "pipefail", "-c", command, env=env, cwd=ROOT, code=code).output
        lines = [line.strip(" ,") for line in shown.splitlines() if line.strip() != "..."]
        assert [line for line in lines if line not in output] == [], f"{command}\n{output}"
