"""The controller of the first release, as a Pod on a real node, is upgraded while it works."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from rig import ROOT, eventually, image, release, run, write_tree
from rig.controller import Tenant, conditions
from rig.hosting import Host
from rig.node import BUSYBOX, HOST
from rig.objects import config_map, deployment, job, manifest, marked, service

OLD_COMMIT, OLD_BINARY = "6235b9c", os.environ.get("CAPSTAN_OLD_BIN")
QUIET = [f"quiet-{index}" for index in range(12)]

pytestmark = pytest.mark.skipif(not OLD_BINARY, reason=f"CAPSTAN_OLD_BIN names no binary of {OLD_COMMIT}")


def members(name):
    secret = manifest("v1", "Secret", f"{name}-login", {"stringData": {"password": name}})
    return [config_map(name), secret, service(name), deployment(name, BUSYBOX, replicas=0)]


def install_old(capstan, node, folder, flag):
    """As its own manual had it."""
    folder.mkdir()
    run("git", "-C", ROOT, "archive", "--output", folder / "old.tar", OLD_COMMIT, "deploy", env=os.environ)
    run("tar", "--extract", "--file=old.tar", cwd=folder)
    image.load(node, "capstan:0.1.0", capstan.binary)
    patch = f"- {{op: add, path: /spec/template/spec/containers/0/args/-, value: '{flag}'}}"
    overlay = {"resources": ["../deploy/controller"], "patches": [{"target": {"kind": "Deployment"}, "patch": patch}]}
    capstan("apply", write_tree(folder / "install", {"kustomization.yaml": overlay}), "--wait")


@pytest.mark.timeout(900)  # it loads two images
def test_no_member_is_written_again(image_node, offline, tmp_path):
    node, capstan, stop = image_node, offline.using(image_node.kubeconfig), threading.Event()
    tenant = Tenant(node, node.namespace())
    with Host(tmp_path / "forge", address=HOST) as forge, ThreadPoolExecutor() as pool:
        flag = f"--allow-host={forge.address}"
        install_old(replace(capstan, binary=Path(OLD_BINARY)), node, tmp_path / "old", flag)
        tenant.grant()
        hook = marked(job("migrate", BUSYBOX), {"helm.sh/hook": "pre-install,pre-upgrade"})
        hook["spec"]["template"]["spec"]["containers"][0]["command"] = ["true"]
        files = {f"{name}/all.yaml": members(name) for name in QUIET} | {f"{QUIET[0]}/hook.yaml": hook}
        forge.commit("shop.git", files | {"busy/a.yaml": config_map("busy", "0")})
        for name in [*QUIET, "busy"]:
            tenant.declare({"url": f"{forge.url}/shop.git//{name}?ref=main"}, name, interval="10s")
        for name in QUIET:
            tenant.until(name=name)

        def keep_busy():
            count = 0
            while not stop.wait(1):
                forge.commit("shop.git", {"busy/a.yaml": config_map("busy", str(count := count + 1))})
                tenant.patch({"metadata": {"annotations": {"capstan.dev/reconcile": str(count)}}}, name="busy")
            return str(count)

        def versions():
            wanted = [one for name in QUIET for one in members(name)] + [hook]
            live = [tenant.get(one["kind"], one["metadata"]["name"])["metadata"] for one in wanted]
            return [(one["name"], one["uid"], one["resourceVersion"]) for one in live]

        def images():
            pods = node.api.list("Pod", "capstan", "app.kubernetes.io/component=controller")
            return {pod["spec"]["containers"][0]["image"] for pod in pods}

        load = pool.submit(keep_busy)
        try:
            eventually(lambda: tenant.value("busy") not in (None, "0"), "the old controller to be at work")
            before, audit = versions(), node.audit()
            release.install(capstan, node, tmp_path / "new", flag)
            eventually(lambda: "capstan:0.1.0" not in images(), "the old Pods to be gone")
            seen = tenant.value("busy")
            eventually(lambda: tenant.value("busy") != seen, "the new controller to be at work")
        finally:
            stop.set()
        last = load.result()
        revision = f"main@sha1:{forge.commit('shop.git', {'README': 'Only the new controller sees this.'})}"
        for name in [*QUIET, "busy"]:
            tenant.until(name=name, also=lambda status: status["appliedRevision"] == revision)
            assert conditions(tenant.get(name=name))["Ready"]["status"] == "True"

    assert tenant.value("busy") == last
    assert versions() == before
    names = {name for name, *_ in before}
    written = [write for write in audit.writes if write.namespace == tenant.namespace]
    assert {
        write.name
        for write in written
        if write.resource in ("configmaps", "secrets", "services", "deployments", "jobs")
    } & names == set()
    assert any(write.name == "busy" and write.resource == "configmaps" for write in written)
