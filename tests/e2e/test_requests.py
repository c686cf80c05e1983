"""What plan and apply ask of the API server: no more than safety needs, and nothing of what is not theirs."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from rig import eventually
from rig.objects import config_map, deployment, manifest, marked
from rig.tunnel import Tunnel
from rig.webhook import allow, deny

RBAC = "rbac.authorization.k8s.io/v1"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
MANY = 24


def secret(name, value="1", **metadata):
    return manifest("v1", "Secret", name, {"stringData": {"key": value}}, **metadata)


def members(value="1"):
    kinds = [lambda name: config_map(name, value), lambda name: secret(name, value)]
    kinds.append(lambda name: deployment(name, f"example.com/web:{value}"))
    return [make(f"m{number}") for make in kinds for number in range(MANY)]


def create(shop, item, manager="rig"):
    shop.plane.api.create(item | {"metadata": item["metadata"] | {"namespace": shop.namespace}}, manager)


def requests_of(shop, work):
    """How many requests about single members there are, by verb, and how many others."""
    audit = shop.plane.audit()
    work()
    verbs = (("dry run" if it.dry_run else it.verb) if it.name.startswith("m") else "other" for it in audit.requests)
    counts = Counter(verbs)
    return counts, counts.pop("other")


def read_whole(shop, proxy, work):
    """The names of all objects that the server has sent whole, in lists, and what `work` gave."""
    result = work(replace(shop, capstan=shop.capstan.using(proxy.kubeconfig)))
    paths = [it.path for it in proxy.requests if "limit=" in it.path and "PartialObject" not in it.headers["Accept"]]
    return {item["metadata"]["name"] for path in paths for item in shop.plane.api.request("GET", path)["items"]}, result


@pytest.mark.parametrize("strangers", [3, 100])
def test_new_objects_are_planned_without_reading_their_neighbours(shop, proxy, strangers):
    for number in range(strangers):
        create(shop, secret(f"stranger-{number}"))
    names, _ = read_whole(shop, proxy, lambda shop: shop.plan([secret(f"m{n}") for n in range(8)], code=1))
    assert names == set()
    assert not [request for request in proxy.requests if "stranger" in request.path or "continue=" in request.path]


@pytest.mark.parametrize(
    ("strangers", "labels"),
    [(["a,b=c\\d", "e"], {}), (["x" * 200 + c for c in "abcdefghijklmnopqrstuvwx"], {"app": "a"})],
)
def test_one_list_reads_the_objects_that_exist_and_none_of_their_neighbours(shop, proxy, strangers, labels):
    ours = [manifest(RBAC, "Role", f"m{number}", labels=labels) for number in range(10)]
    for item in [*ours[1:], *(manifest(RBAC, "Role", name) for name in strangers)]:
        create(shop, item)
    names, plan = read_whole(shop, proxy, lambda shop: shop.plan(ours, "-o", "json", code=1).json)
    assert names == {f"m{number}" for number in range(1, 10)}
    assert (plan["summary"]["create"], plan["summary"]["update"]) == (1, 9)
    assert not [request for request in proxy.requests if request.method == "GET" and "/roles/" in request.path]


def test_get_reads_the_members_of_a_set_by_one_list_a_kind(shop, proxy):
    shop.apply(members())
    create(shop, secret("stranger"))
    get = ["get", shop.source([*members(), secret("new")]), "-n", shop.namespace, "-o", "json"]
    names, got = read_whole(shop, proxy, lambda shop: shop.capstan(*get).json)
    assert names == {f"m{number}" for number in range(MANY)}
    assert [one.get("exists", False) for one in got["objects"]] == [True] * 3 * MANY + [False]
    assert sum("limit=" in request.path for request in proxy.requests) == 3


def test_a_watch_reads_none_of_the_neighbours_whole(shop, proxy):
    create(shop, secret("stranger"))
    source = shop.source([secret("m0")])
    watch = shop.capstan.using(proxy.kubeconfig).start("get", source, "-n", shop.namespace, "--watch", "--manifests")
    eventually(lambda: any("watch=true" in request.path for request in proxy.requests), "the watch")
    create(shop, secret("m0", labels={"state": "made"}))
    watch.until_printed("state: made")
    of_all = [request for request in proxy.requests if "/secrets?" in request.path]
    assert of_all and all("PartialObjectMetadata" in request.headers["Accept"] for request in of_all)


def test_objects_in_many_namespaces_are_read_by_two_lists(shop, plane):
    def lone(name, namespace):
        return manifest("v1", "LimitRange", name, namespace=namespace)

    ours = [lone(f"m{number}", plane.namespace()) for number in range(12)]
    for item in [*ours[1:], lone("m0", shop.namespace), lone("m1", shop.namespace)]:
        plane.api.create(item)
    audit = plane.audit()
    summary = shop.capstan("plan", shop.source(ours), "--set=spread", "-o", "json", code=1).json["summary"]
    assert (summary["create"], summary["update"]) == (1, 11)
    reads = [(it.verb, it.name) for it in audit.requests if it.resource == "limitranges" and not it.dry_run]
    # The list leaves out a stranger by its name, and so one of ours too.
    assert reads == [("list", ""), ("list", ""), ("get", "m1")]


def test_an_unchanged_set_takes_one_list_a_kind(shop):
    shop.apply(members())
    # Discovery twice, the inventory, and for an apply the lock.
    assert requests_of(shop, lambda: shop.plan(members())) == ({}, 3 + 3)
    assert requests_of(shop, lambda: shop.apply(members())) == ({}, 3 + 4)


def test_a_change_takes_a_dry_run_and_a_write_and_a_delete_one_request(shop):
    shop.apply(members())
    counts, others = requests_of(shop, lambda: shop.apply(members("2")))
    assert counts == {"dry run": 3 * MANY, "patch": 3 * MANY} and others < 3 * MANY
    counts, _ = requests_of(shop, lambda: shop.run("destroy", "--yes"))
    assert counts["delete"] == 3 * MANY and set(counts) <= {"delete", "dry run"}


def left_by_kubectl(shop, objects):
    for item in objects:
        create(shop, marked(item, {LAST_APPLIED: json.dumps(item)}), "kubectl-client-side-apply")


def test_a_takeover_takes_a_dry_run_and_two_writes(shop):
    left_by_kubectl(shop, members())
    counts, _ = requests_of(shop, lambda: shop.apply(members("2")))
    assert counts == {"dry run": 3 * MANY, "patch": 2 * 3 * MANY}
    assert [entry["manager"] for entry in shop.get("Secret", "m0")["metadata"]["managedFields"]] == ["capstan"]
    shop.plan(members("2"), "--thorough")


@pytest.mark.parametrize("change", ["status", "label"])
def test_a_takeover_keeps_what_has_changed_since_its_plan(shop, proxy, change):
    left_by_kubectl(shop, [deployment("web", minReadySeconds=9)])

    def come_between(request):
        if request.is_write and "/deployments/" in request.path:
            proxy.intercept = lambda _: None
            patch = {"status": {"replicas": 1}} if change == "status" else {"metadata": {"labels": {"theirs": "1"}}}
            shop.patch("Deployment", "web", patch, manager="other", subresource="status" * (change == "status"))

    proxy.intercept = come_between
    replace(shop, capstan=shop.capstan.using(proxy.kubeconfig)).apply([deployment("web")])
    live = shop.get("Deployment", "web")
    assert "minReadySeconds" not in live["spec"]
    assert {entry["manager"] for entry in live["metadata"]["managedFields"]} == {"capstan", "other"}


def test_a_refused_takeover_shows_no_live_secret(shop, webhook):
    left_by_kubectl(shop, [secret("token", "correct horse battery")])
    webhook.review = lambda request: (
        allow() if request["dryRun"] or request["name"] != "token" else deny(f"no: {request['object']}")
    )
    webhook.install(shop.namespace, ["secrets"])
    output = shop.apply([secret("token", "2")], code=2).output
    assert "denied the request" in output and "correct horse" not in output and "Y29ycmVjdCBob3Jz" not in output


def test_the_sets_of_a_project_read_the_lock_once(shop, tree):
    sets = {name: {"set": f"{shop.namespace}/{name}", "source": {"path": f"{name}.yaml"}} for name in "abc"}
    folder = tree({f"{name}.yaml": config_map(name) for name in sets} | {"capstan.yaml": {"version": 1, "sets": sets}})
    audit = shop.plane.audit()
    shop.capstan("apply", "--project", folder)
    # Each reads it again with its Lease.
    assert sum(event.name == "capstan-lock" for event in audit.requests) < 2 * len(sets)


def test_a_server_closes_the_connections_that_a_burst_has_needed(offline, plane, tree):
    config = json.loads(plane.kubeconfig.read_text())
    with Tunnel(plane.port) as tunnel:
        config["clusters"][0]["cluster"]["proxy-url"] = f"http://127.0.0.1:{tunnel.port}"
        folder = tree({"config": config, "all.yaml": [config_map("a", namespace=f"n{n}") for n in range(120)]})
        server = offline.using(folder / "config").serve()
        watch = offline.start("get", folder / "all.yaml", "--watch", "--endpoint", server.endpoint)
        watch.until(lambda: len(tunnel.open) == 2, "a second connection")
        watch.kill()
        eventually(lambda: len(tunnel.open) == 1, "it to be closed")
