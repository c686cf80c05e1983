"""The receiver: which pushes start a round, and what a push costs the sets that it does not touch."""

import base64
import hashlib
import hmac
import json
import time

import pytest

from rig import eventually, free_port
from rig.controller import HOME, Tenant, artifact, install_flux_sources
from rig.hosting import basic
from rig.loopback import fetch, post
from rig.objects import config_map, manifest

TOKEN = "a token of some length"
BODY = b'{"ref": "refs/heads/main"}'
RECEIVER = {"secretRef": {"name": "push"}}


def signature(token, body=BODY):
    return "sha256=" + hmac.new(token.encode(), body, hashlib.sha256).hexdigest()


def standard(token, age=0):
    now = str(int(time.time()) - age)
    signed = base64.b64encode(hmac.digest(token.encode(), f"m1.{now}.".encode() + BODY, "sha256")).decode()
    return {"webhook-id": "m1", "webhook-timestamp": now, "webhook-signature": f"v1,{signed}"}


SENDERS = {
    "github": lambda token: {"X-GitHub-Event": "push", "X-Hub-Signature-256": signature(token)},
    "gitlab": lambda token: {"X-Gitlab-Event": "Push Hook", "X-Gitlab-Token": token},
    "bearer": lambda token: {"Authorization": f"Bearer {token}"},
    "standard": standard,
}
GOOD = SENDERS["github"](TOKEN)


@pytest.fixture
def receive(tenant, controller):
    """Starts a controller with a receiver, and gives it and the URL of the tenant's Secret there."""
    tenant.put("Secret", "push", {"token": f"\ufeff{TOKEN}\r\n"})

    def start(*flags, env=None):
        address = f"127.0.0.1:{free_port()}"
        return controller(
            "--receiver-listen", address, *flags, env=env
        ), f"http://{address}/push/{tenant.namespace}/push"

    return start


def follow(tenant, host, name="shop", **source):
    tenant.declare({"url": f"{host.url}/shop.git//{name}?ref=main"} | source, name, receiver=RECEIVER)


def commit(host, value, name="shop"):
    return host.commit("shop.git", {f"{name}/a.yaml": config_map(name, value)})


def test_each_sender_is_checked_by_its_own_proof(tenant, receive, host):
    _, url = receive()
    commit(host, "first")
    follow(tenant, host)
    assert "warnings" not in tenant.until()
    for sender, headers in SENDERS.items():
        before = tenant.value("shop")
        commit(host, sender)
        assert post(url, BODY, headers("another token"))[0] == 401 and tenant.value("shop") == before
        assert post(url, BODY, headers(TOKEN)) == (202, "ManifestSets woken: 1\n")
        eventually(lambda sender=sender: tenant.value("shop") == sender)
    refused = [post(url, BODY + b" ", GOOD), post(url, BODY, {}), post(url, BODY, standard(TOKEN, age=600))]
    assert set(refused) == {post(f"{url}-other", BODY, GOOD)} and refused[0][0] == 401
    assert fetch(url)[0] == 405

    tenant.patch({"spec": {"suspend": True}})
    tenant.until("Suspended")
    assert post(url, BODY, GOOD)[0] == 202


def test_size_and_rate_are_limited_and_strangers_use_up_only_their_own(tenant, receive, host):
    _, url = receive()
    commit(host, "1")
    follow(tenant, host)
    tenant.until()
    largest = b" " * (25 << 20)
    assert post(url, largest, {"X-Hub-Signature-256": signature(TOKEN, largest)})[0] == 202
    assert post(url, b"", GOOD | {"Content-Length": str(len(largest) + 1)})[0] == 413
    assert post(url, iter([largest, b" "]), SENDERS["gitlab"](TOKEN))[0] == 413
    eventually(lambda: 429 in [post(url, BODY, {})[0] for _ in range(60)], "a limit on strangers")
    assert post(url, BODY, GOOD)[0] == 202
    eventually(lambda: 429 in [post(url, BODY, GOOD)[0] for _ in range(60)], "a limit on pushes")


def test_a_receiver_that_cannot_work_says_so(tenant, controller, host):
    controller("--receiver-listen", address := f"127.0.0.1:{free_port()}")
    tenant.put("Secret", "push", {"token": " "})
    commit(host, "1")
    follow(tenant, host)
    assert "has no key token" in tenant.until()["warnings"][0]
    assert post(f"http://{address}/push/push", BODY, SENDERS["github"](""))[0] == 401


def test_a_standby_passes_a_push_on_and_the_lease_names_the_pod(tenant, receive, host):
    leader, _ = receive(env={"POD_NAME": "capstan-controller-x7k2p"})
    leader.until_printed("leading")
    standby, url = receive()
    standby.until_printed("standing by")
    lease = tenant.plane.api.get("Lease", f"capstan-controller.{tenant.namespace}", HOME)
    assert lease["spec"]["holderIdentity"].startswith("capstan-controller-x7k2p@")
    commit(host, "1")
    follow(tenant, host)
    tenant.until()
    commit(host, "2")
    assert [post(url, BODY, headers)[0] for headers in ({}, GOOD)] == [401, 202]
    eventually(lambda: tenant.value("shop") == "2")


def test_one_url_serves_the_namespaces_that_have_the_token(gitops_plane, offline, host):
    plane, kubeconfig = gitops_plane
    address, shard = f"127.0.0.1:{free_port()}", f"s{free_port()}"
    flags = ["--shard", shard, "--allow-host", host.address, "--receiver-listen", address]
    offline.using(kubeconfig).start("controller", *flags)
    commit(host, "1")
    tenants = [Tenant(plane, plane.namespace()) for _ in range(3)]
    for tenant, token in zip(tenants, [TOKEN, TOKEN, "their own"], strict=True):
        tenant.grant()
        tenant.put("Secret", "push", {"token": token})
        tenant.declare({"url": f"{host.url}/shop.git//shop"}, labels={"capstan.dev/shard": shard}, receiver=RECEIVER)
        tenant.until(also=lambda status: status["counts"]["changed"] == 0)
    commit(host, "2")
    assert post(f"http://{address}/push/push", BODY, GOOD) == (202, "ManifestSets woken: 2\n")
    eventually(lambda: [tenant.value("shop") for tenant in tenants] == ["2", "2", "1"])


def settle(tenant, names):
    """Waits out the rounds that follow the start of a watch."""
    for name in names:
        tenant.until(name=name)
    for name in names:
        tenant.answer(name)


def touched(audit):
    """The sets whose inventories were read."""
    return {event.name.split(".")[1] for event in audit.requests if event.name.startswith("capstan.app")}


def test_a_push_is_one_fetch_and_plans_only_the_sets_that_it_touches(tenant, receive, host):
    names = [f"app{number}" for number in range(5)]
    host.commit("shop.git", {f"{name}/a.yaml": config_map(name) for name in names})
    _, url = receive()
    for name in names:
        follow(tenant, host, name)
    settle(tenant, names)
    revision, before, audit = commit(host, "2", "app3"), host.packs, tenant.plane.audit()
    post(url, BODY, GOOD)
    for name in names:
        tenant.until(name=name, also=lambda status: revision in status["appliedRevision"])
    assert tenant.value("app3") == "2" and touched(audit) == {"app3"}
    assert host.packs - before == 1
    assert [event["involvedObject"]["name"] for event in tenant.events() if revision in event["message"]] == ["app3"]


def test_a_flux_artifact_is_downloaded_once_and_plans_only_the_sets_that_it_touches(tenant, controller, host):
    def publish(revision, **values):
        files = {f"{name}/a.yaml": json.dumps(config_map(name, values.get(name, "1"))) for name in names}
        status = artifact(host, f"{tenant.namespace}/all", revision, files)
        tenant.plane.api.set_status("GitRepository", "all", tenant.namespace, status)

    names = [f"app{number}" for number in range(5)]
    install_flux_sources(tenant.plane)
    tenant.plane.api.create(manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "all", namespace=tenant.namespace))
    publish("one")
    controller("--flux-host", host.address)
    for name in names:
        tenant.declare({"flux": {"kind": "GitRepository", "name": "all"}, "path": name}, name)
    settle(tenant, names)
    audit = tenant.plane.audit()
    publish("two", app3="2")
    for name in names:
        tenant.until(name=name, also=lambda status: status["appliedRevision"] == "two")
    assert tenant.value("app3") == "2" and touched(audit) == {"app3"} and len(host.paths) == 2


def test_a_fetch_is_not_shared_with_a_set_that_lacks_the_credentials(tenant, receive, host):
    host.required = basic("git", TOKEN)
    tenant.put("Secret", "git", {"username": "git", "password": TOKEN})
    host.commit("shop.git", {f"{name}/a.yaml": config_map(name) for name in ("shop", "guest")})
    _, url = receive()
    follow(tenant, host, credentials={"secretRef": {"name": "git"}})
    tenant.until()
    follow(tenant, host, "guest")
    revision = commit(host, "2")
    post(url, BODY, GOOD)
    tenant.until(also=lambda status: revision in status["appliedRevision"])
    assert tenant.answer("guest")["errors"] and tenant.value("guest") is None
