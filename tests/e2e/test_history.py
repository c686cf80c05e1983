"""What a set's history holds, who can read it, and that it stays true. `CAPSTAN_FAULT_ROUNDS` adds rounds of kills."""

import base64
import gzip
import random
import re
from dataclasses import replace

import pytest

from rig import write_tree
from rig.faults import Saboteur
from rig.objects import claim, config_map, deployment, manifest, marked
from rig.proxy import Refuse
from rig.seeds import seeds
from rig.terminal import Terminal

SEEDS = seeds("CAPSTAN_FAULT_ROUNDS", 1)
HISTORY = "capstan.history.v1.HistoryService"
TOKEN = "spec.template.spec.containers[name=main].env[name=TOKEN].value"


def secret(name, value, **metadata):
    return manifest("v1", "Secret", name, {"stringData": {"key": value}}, **metadata)


def stored(shop):
    """All that someone can read who may get the Secrets of the set's namespace."""
    values = [one["data"]["part.gz"] for one in shop.history_parts] + [shop.inventory["data"]["history.json.gz"]]
    return "".join(gzip.decompress(base64.b64decode(value)).decode() for value in values)


def values(shop):
    maps = shop.plane.api.list("ConfigMap", shop.namespace)
    return {one["metadata"]["name"]: one["data"]["key"] for one in maps}


def test_a_revision_has_its_time_caller_source_counts_and_outcome(shop, plane, host):
    host.commit("shop.git", {"a.yaml": [config_map("a"), config_map("b"), config_map("c")]})
    assert "Revision: 1" in shop.run("apply", f"{host.url}/shop.git").stdout
    plane.grant(user := plane.user(), namespace=shop.namespace)
    objects = [config_map("a", "2"), config_map("b"), config_map("d")]
    shop.apply(objects, "--as", user.name, "--source-revision", "v2\x1b[2J")

    first, second = shop.history
    assert re.fullmatch(r"\w+@sha1:[0-9a-f]{40}", first["sourceRevision"])
    assert (first["caller"], second["caller"]) == ("admin", user.name)
    assert second["counts"] == {"created": 1, "updated": 1, "deleted": 1, "unchanged": 1}
    assert first["startTime"] <= second["startTime"] <= second["endTime"]
    shown = shop.run("history").stdout
    assert re.search(rf"^2 +\d{{4}}-\S+ +{user.name} +v2\\u\{{1b\}}\[2J +succeeded +1 created, 1 updated", shown, re.M)
    assert re.search(r"shop +3 +Current +2 +\d+s$", shop.capstan("status", "-n", shop.namespace).stdout, re.M)


def test_no_change_writes_nothing_and_mended_drift_is_no_revision(shop, plane):
    shop.apply([config_map("a")])
    audit = plane.audit()
    shop.apply([config_map("a")], "--rollback-on-failure", "--source-revision=later")
    assert audit.writes == []
    shop.patch("ConfigMap", "a", {"data": {"key": "by hand"}}, manager="kubectl-edit")
    shop.apply([config_map("a")])
    assert (values(shop), len(shop.history)) == ({"a": "1"}, 1)

    # An edit by hand that the source then follows changes no object, and is what the set now is.
    shop.patch("ConfigMap", "a", {"data": {"key": "2"}}, manager="capstan")
    shop.apply([config_map("a", "2")])
    assert len(shop.history) == 2


def test_the_last_ten_are_kept_with_only_the_rights_of_the_manual(shop, plane):
    rules = [
        {"apiGroups": ["", "coordination.k8s.io"], "resources": ["secrets", "leases"]}
        | {"verbs": ["get", "create", "patch", "delete"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]},
    ]
    plane.grant(user := plane.user(), rules, shop.namespace)
    shop = replace(shop, capstan=shop.capstan.using(user.kubeconfig))
    for number in range(1, 13):
        assert shop.apply([config_map("a", str(number))]).stderr == ""
    assert [one["number"] for one in shop.history] == list(range(3, 13))
    assert len(shop.history_parts) == 10
    assert "has no revision 2" in shop.run("rollback", "--to=2", code=2).stderr
    shop.run("rollback", "--to=3")
    assert values(shop) == {"a": "3"}

    shop.apply([config_map("a", "3")], "--history-limit=2")
    shop.apply([config_map("a", "next")])
    assert ([one["number"] for one in shop.history], len(shop.history_parts)) == ([13, 14], 2)
    shop.apply([config_map("a", "last")], "--history-limit=0")
    assert (shop.history, shop.history_parts) == ([], [])

    plane.grant(stranger := plane.user(), rules[1:], shop.namespace)
    for command in (["history"], ["history", "--diff"], ["rollback"]):
        assert "forbidden" in shop.run(*command, "--token", stranger.token, code=2).stderr


@pytest.mark.parametrize("command", ["destroy", "forget"])
def test_the_history_goes_with_its_set(shop, command):
    neighbour = replace(shop, name="shop.2")
    neighbour.apply([config_map("b")])
    for value in "12":
        shop.apply([config_map("a", value)])
    shop.run(command, "--yes")
    assert shop.history_parts == neighbour.history_parts != []
    assert "there is no set" in shop.run("history", code=2).stderr


@pytest.mark.parametrize("answer", ["y", "n"])
def test_on_a_terminal_forget_asks_before_the_history_goes(shop, answer):
    shop.apply([config_map("a")])
    with Terminal([shop.capstan.binary, "forget", *shop.flags], shop.capstan.environment()) as terminal:
        assert "delete its history" in terminal.until_asked()
        assert terminal.answer(answer) == (0 if answer == "y" else 2)
    assert bool(shop.history_parts) == (answer == "n")


def test_a_destroy_says_what_stayed_and_deletes_the_history_all_the_same(shop):
    shop.apply([config_map("a"), marked(config_map("b"), {"helm.sh/resource-policy": "keep"}), claim("data")])
    shown = shop.run("destroy", "--yes").stdout
    assert re.search(r"kept +PersistentVolumeClaim \S+/data: .*--allow-data-loss", shown)
    assert re.search(r"kept +ConfigMap \S+/b: is marked", shown)
    assert f"The set {shop.namespace}/shop stays" in shown
    assert (shop.history, shop.history_parts) == ([], [])


def test_a_set_larger_than_a_secret_is_stored_in_parts_that_revisions_share(shop):
    noise = random.Random(1)
    large = [secret(f"large-{n}", base64.b64encode(noise.randbytes(700_000)).decode()) for n in range(3)]
    shop.apply([*large, config_map("a")])
    parts = len(shop.history_parts)
    shop.apply([*large, config_map("a", "2")])
    assert len(shop.history_parts) <= parts + 2 < 2 * parts
    before = shop.get("Secret", "large-0")["data"]
    shop.apply([secret("large-0", "small"), *large[1:], config_map("a", "2")])
    shop.run("rollback", "--to=1")
    assert (shop.get("Secret", "large-0")["data"], values(shop)) == (before, {"a": "1"})


def test_no_secret_value_of_another_namespace_is_stored_and_a_rollback_keeps_the_live_ones(shop, plane, api):
    other = plane.namespace()

    def apply(version):
        web = deployment("web", f"web:{version}")
        web["metadata"] |= {"namespace": other, "annotations": {"capstan.dev/sensitive-fields": TOKEN}}
        env = [{"name": "TOKEN", "value": f"far-token-{version}"}, {"name": "COLOUR", "value": version}]
        web["spec"]["template"]["spec"]["containers"][0]["env"] = env[:: 1 if version == "1" else -1]
        objects = [web, secret("far", f"far-password-{version}", namespace=other, labels={"version": version})]
        objects += [secret("near", f"near-password-{version}", namespace=shop.namespace)]
        generated = [{"name": "made", "namespace": other, "literals": [f"key=far-made-{version}"]}]
        files = {"all.yaml": objects, "kustomization.yaml": {"resources": ["all.yaml"], "secretGenerator": generated}}
        shop.capstan("apply", write_tree(shop.folder, files), *shop.flags[:2])

    def far():
        found = {one["metadata"]["name"]: one["data"]["key"] for one in api.list("Secret", other)}
        return {name: base64.b64decode(value).decode() for name, value in found.items()}

    apply("1")
    names = far().keys()
    apply("2")
    text = stored(shop)
    assert "near-password-1" in text
    for value in ("far-password-1", "far-token-1", "far-made-1"):
        assert value not in text
        assert base64.b64encode(value.encode()).decode() not in text

    compared = shop.run("history", "--diff").stdout
    assert '"web:1" → "web:2"' in compared
    assert "*** (after)" in compared
    assert not re.search(r"(far|near)-|ZmFy|bmVhci", compared)

    said = shop.run("rollback").stderr
    assert f"earlier values back: Secret {shop.namespace}/near." in said
    assert re.search(rf"keep their live secret values.*Deployment {other}/web, Secret {other}/far", said)
    assert (far().keys(), sorted(far().values())) == (names, ["far-made-2", "far-password-2"])
    assert api.get("Secret", "far", other)["metadata"]["labels"]["version"] == "1"
    assert base64.b64decode(shop.get("Secret", "near")["data"]["key"]) == b"near-password-1"
    [container] = api.get("Deployment", "web", other)["spec"]["template"]["spec"]["containers"]
    assert (container["image"], [one["value"] for one in container["env"]]) == ("web:1", ["far-token-2", "1"])

    api.delete("Secret", "far", other)
    assert re.search(rf"not rolled back.*Secret {other}/far", shop.run("rollback").stderr)
    assert "far" not in far()


def test_two_revisions_are_compared_over_grpc(shop):
    shop.apply([config_map("a"), config_map("b"), secret("s", "hunter2-old")])
    shop.apply([config_map("a", "2"), config_map("c"), secret("s", "hunter2-new")])
    grpcurl, name = shop.capstan.serve("apply").grpcurl, f"{shop.namespace}/shop"
    *parts, last = (reply := grpcurl(f"{HISTORY}/CompareRevisions", {"set": name})).messages
    actions = {one["object"]["name"]: one["action"] for part in parts for one in part["changes"]}
    assert actions == {"a": "ACTION_UPDATE", "b": "ACTION_DELETE", "c": "ACTION_CREATE", "s": "ACTION_UPDATE"}
    assert (last["fromRevision"], last["toRevision"], last["summary"]["update"]) == (1, 2, 2)
    assert not re.search("hunter2|aHVudGVy", reply.stdout)
    first = grpcurl(f"{HISTORY}/CompareRevisions", {"set": name, "toRevision": 1})
    assert first.messages[-1]["summary"]["create"] == 3
    assert not re.search("hunter2|aHVudGVy", first.stdout)
    grpcurl(f"{HISTORY}/CompareRevisions", {"set": name, "fromRevision": 9}, status="NOT_FOUND")
    grpcurl(f"{HISTORY}/ListRevisions", status="INVALID_ARGUMENT")


def test_an_apply_goes_on_where_its_revision_cannot_be_stored_and_a_lost_part_is_named(shop, proxy, api):
    shop.apply([config_map("a")])
    [part] = shop.history_parts
    proxy.intercept = lambda request: Refuse(403, "exceeded quota") if b"capstan.dev/history" in request.body else None
    said = replace(shop, capstan=shop.capstan.using(proxy.kubeconfig)).apply([config_map("a", "2")]).stderr
    assert re.search("could not be stored.*exceeded quota", said)
    assert [one.get("restorable", False) for one in shop.history] == [True, False]
    shop.apply([config_map("a", "3")])
    assert "could not be stored" in shop.run("rollback", code=2).stderr
    api.delete("Secret", part["metadata"]["name"], shop.namespace)
    assert f"lost with the Secret {part['metadata']['name']}" in shop.run("rollback", "--to=1", code=2).stderr
    assert values(shop) == {"a": "3"}


def test_a_failed_revision_is_what_was_written(shop, proxy):
    shop.apply([config_map("a"), config_map("b"), config_map("old")])
    proxy.intercept = lambda request: Refuse(403) if request.is_write and "configmaps/b" in request.path else None
    objects = [config_map("a", "2"), config_map("b", "2")]
    replace(shop, capstan=shop.capstan.using(proxy.kubeconfig)).apply(objects, code=2)
    assert re.search(r"failed +1 updated, 1 failed, 1 skipped +ConfigMap \S+/b: ", shop.run("history").stdout)
    assert "Failed" in shop.capstan("status", "-n", shop.namespace).stdout
    shop.apply(objects)
    shop.run("rollback", "--to=2")
    assert values(shop) == {"a": "2", "b": "1", "old": "1"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("command", ["apply", "rollback"])
def test_a_kill_at_any_write_leaves_a_history_that_opens_and_is_true(shop, proxy, command, seed):
    saboteur, made = Saboteur(shop, proxy, random.Random(seed), rate=0), {}

    def source(version):
        return shop.source([config_map("a", version), config_map("b", version), config_map(f"only-{version}")])

    def check():
        """The present revision is unfinished, or else it is what the cluster has."""
        present = shop.history[-1]
        if present["outcome"] != "REVISION_OUTCOME_UNFINISHED":
            assert made.setdefault(present["number"], values(shop)) == values(shop)
            shop.run("rollback", "--dry-run", f"--to={present['number']}")

    shop.run("apply", source("0"), "--history-limit=3")
    check()
    for write in range(1, 12):
        before, words = values(shop), ["apply", source(f"{write}")]
        if command == "rollback":
            shop.run(*words)
            check()
        last = shop.history[-1]["number"]
        words = ["rollback"] if command == "rollback" else words
        saboteur.run(*words, kill_at=write)
        check()
        shop.plane.api.delete("Lease", "capstan.shop", shop.namespace)
        if (present := shop.history[-1])["number"] == last or "endTime" not in present:
            shop.run(*words)
        check()
        assert (values(shop) == before) == (command == "rollback")
        assert len(shop.history_parts) <= 3
    for revision in shop.history:
        if revision["number"] in made:
            shop.run("history", f"--to={revision['number']}")
    shop.run("destroy", "--yes")
    assert shop.history_parts == []
