"""A rollback is an ordinary plan and apply of a stored revision. `test_real_pods.py` has those of running Pods."""

import re
import shutil
from dataclasses import replace

import pytest

from rig import ROOT, eventually
from rig.controller import inline, manifest_set
from rig.objects import claim, config_map, crd, crd_version, deployment, job, marked
from rig.plans import Plan
from rig.proxy import Refuse

ON_FAILURE = "--rollback-on-failure"


def values(shop):
    return {one["metadata"]["name"]: one["data"]["key"] for one in shop.plane.api.list("ConfigMap", shop.namespace)}


def last(item):
    return marked(item, {"capstan.dev/wave": "9"})


@pytest.fixture
def failing(shop, proxy):
    """The set, through a proxy that refuses to write the ConfigMap `bad`."""
    proxy.intercept = lambda request: Refuse(403, "no") if request.is_write and "/bad" in request.path else None
    return replace(shop, capstan=shop.capstan.using(proxy.kubeconfig))


def test_it_needs_no_source_prunes_what_was_added_and_keeps_a_claim(shop):
    first = [config_map("a"), config_map("dropped")]
    shop.apply(first)
    assert "no good revision before" in shop.run("rollback", code=2).stderr
    shop.apply([config_map("a", "2"), config_map("added"), claim("data")])
    shutil.rmtree(shop.folder)

    plan = Plan(shop.run("rollback", "--dry-run", "-o", "json", code=1).json)
    assert plan.actions == {"ConfigMap/a": "update", "ConfigMap/dropped": "create", "ConfigMap/added": "delete"} | {
        "PersistentVolumeClaim/data": "keep"
    }
    assert re.search(r"Rollback to revision 1.*kept +PersistentVolumeClaim", shop.run("rollback").stdout, re.DOTALL)
    assert values(shop) == {"a": "1", "dropped": "1"}
    assert "deletionTimestamp" not in shop.get("PersistentVolumeClaim", "data")["metadata"]
    assert (shop.history[-1]["rollbackTo"], shop.history[-1]["outcome"]) == (1, "REVISION_OUTCOME_SUCCEEDED")
    shop.apply(first)
    assert len(shop.history) == 3


def test_a_revision_after_a_selector_is_the_whole_set(shop):
    def objects(version):
        return [config_map(name, version, labels={"part": name}) for name in "abc"]

    shop.apply(objects("1"))
    shop.apply(objects("2")[:2], "-l", "part=a")
    shop.apply(objects("3"), "-l", "part=b")
    assert [one.get("selector") for one in shop.history] == [None, "part=a", "part=b"]
    shop.run("rollback")
    assert values(shop) == {"a": "2", "b": "1", "c": "1"}
    shop.apply(objects("5"))
    shop.run("rollback", "--to=3")
    assert values(shop) == {"a": "2", "b": "3", "c": "1"}
    assert "takes no selector" in shop.run("rollback", "-l", "part=a", code=2).stderr


def test_members_from_before_the_history_are_left_alone(shop):
    def objects(version):
        return [config_map(name, version, labels={"part": name}) for name in "ab"]

    shop.apply(objects("1"), "--history-limit=0")
    shop.apply(objects("2"), "--history-limit=5", "-l", "part=a")
    shop.apply(objects("3"))
    assert re.search(r"only their names: ConfigMap \S+/b", shop.run("rollback").stderr)
    assert values(shop) == {"a": "2", "b": "3"}


def test_no_migration_runs_again_and_the_destroy_hooks_go_back(shop, plane):
    def objects(version):
        hook = marked(config_map(f"hook-{version}"), {"capstan.dev/hook": "before"})
        farewell = marked(config_map(f"farewell-{version}"), {"capstan.dev/hook": "before-destroy"})
        return [config_map("a", version), hook, farewell, job(f"migrate-{version}")]

    shop.apply(objects("1"))
    shop.apply(objects("2"))
    audit = plane.audit()
    assert re.search(r"none runs again: Job \S+/migrate-1", shop.run("rollback").stderr)
    assert not [one for one in audit.writes if one.name in ("hook-1", "migrate-1")]
    assert values(shop) == {"a": "1"}
    assert "ConfigMap/hook-1" not in Plan.of(shop, objects("1")).actions
    destroy = Plan(shop.run("plan", "--destroy", "-o", "json", code=1).json)
    assert [name for name in destroy.actions if "farewell" in name] == ["ConfigMap/farewell-1"]


def test_what_depends_on_a_job_that_is_gone_goes_back_too(shop, api):
    def apply(version):
        needs = {"config.kubernetes.io/depends-on": f"batch/namespaces/{shop.namespace}/Job/migrate-{version}"}
        run = shop.start_apply([job(f"migrate-{version}"), marked(config_map("a", version), needs)])
        run.until(lambda: shop.get("Job", f"migrate-{version}"))
        times = dict.fromkeys(["startTime", "completionTime"], "2020-01-01T00:00:00Z")
        conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
        api.set_status("Job", f"migrate-{version}", shop.namespace, times | {"succeeded": 1, "conditions": conditions})
        run.wait()

    apply("1")
    apply("2")
    shop.run("rollback")
    assert (values(shop), shop.names("Job")) == ({"a": "1"}, set())


def test_crds_are_left_alone(shop, api):
    group = f"{shop.namespace}.rig.test"
    shop.apply([crd(group), config_map("a")])
    newer = [crd(group, crd_version(), crd_version("v2", storage=False)), crd(group, kind="Gadget")]
    shop.apply([*newer, config_map("a", "2")])
    said = shop.run("rollback", "--allow-data-loss").stderr
    assert re.search(r"leaves CRDs as they are: .*widgets.*gadgets", said)
    assert len(api.get("CustomResourceDefinition", f"widgets.{group}")["spec"]["versions"]) == 2
    assert api.get("CustomResourceDefinition", f"gadgets.{group}")
    assert values(shop) == {"a": "1"}
    shop.run("destroy", "--yes", "--allow-data-loss")


def test_it_has_the_guards_and_the_approval_of_an_apply(shop, tmp_path):
    fixed = config_map("fixed") | {"immutable": True}
    shop.apply([fixed])
    shop.apply(
        [config_map("fixed", "2") | {"immutable": True}, *(config_map(f"new-{n}") for n in range(6))], "--recreate"
    )
    refused = shop.run("rollback", code=2).stderr
    assert "--recreate" in refused
    assert "--allow-mass-prune" in refused

    consents, saved = ["--recreate", "--allow-mass-prune"], tmp_path / "plan.json"
    shop.run("rollback", *consents, "--dry-run", "--save", saved, code=1)
    shop.plane.api.delete("ConfigMap", "new-0", shop.namespace)
    assert "stale" in shop.run("rollback", *consents, "--plan", saved, code=2).stderr
    assert len(shop.history) == 2
    shop.run("rollback", *consents, "--dry-run", "--save", saved, code=1)
    shop.run("rollback", *consents, "--plan", saved)
    assert values(shop) == {"fixed": "1"}


def test_fields_that_an_apply_left_alone_stay_so(shop):
    for version in "12":
        shop.apply([deployment("web", f"web:{version}", replicas=1)], "--ignore=spec.replicas")
    shop.patch("Deployment", "web", {"spec": {"replicas": 7}}, manager="kubectl-scale")
    shop.run("rollback")
    spec = shop.get("Deployment", "web")["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]) == (7, "web:1")


def test_an_owning_manifest_set_must_be_suspended(shop, api, capstan):
    capstan("apply", ROOT / "deploy/controller/crd.yaml")
    for version in "12":
        shop.apply([config_map("a", version)])
    api.create(manifest_set("shop", shop.namespace, inline(config_map("a", "2"))))
    for flags in ([], ["--dry-run"]):
        assert "capstan suspend" in shop.run("rollback", *flags, code=2).stderr
    shop.patch("ManifestSet", "shop", {"spec": {"suspend": True}})
    shop.run("rollback")
    assert values(shop) == {"a": "1"}
    api.delete("ManifestSet", "shop", shop.namespace)


def test_an_automatic_one_is_announced_and_touches_only_what_the_apply_touched(shop, failing, api):
    first = [config_map("a"), config_map("drifts"), config_map("leaves")]
    shop.apply(first)
    shop.patch("ConfigMap", "leaves", {"data": {"key": "by hand"}}, manager="kubectl-edit")
    api.create(config_map("found", namespace=shop.namespace), "kubectl")
    second = [
        config_map("a", "2"),
        config_map("drifts"),
        config_map("new"),
        config_map("found"),
        last(config_map("bad")),
    ]
    assert "rolled back to revision 1" in shop.plan(second, ON_FAILURE, code=1).stdout

    result = failing.apply(second, ON_FAILURE, code=2)
    assert "What this apply touched was rolled back to revision 1" in result.stderr
    assert values(shop) == {"a": "1", "drifts": "1", "leaves": "by hand", "found": "1"}
    outcomes = [(one["outcome"].rpartition("_")[2], one.get("automatic")) for one in shop.history]
    assert outcomes == [("SUCCEEDED", None), ("FAILED", None), ("SUCCEEDED", True)]
    assert shop.lease is None


def test_an_automatic_one_keeps_the_lease_of_the_failed_apply(shop, failing):
    shop.apply([config_map("a")])
    audit = shop.plane.audit()
    failing.apply([config_map("a", "2"), last(config_map("bad"))], ON_FAILURE, code=2)
    writes = [
        (event.verb, event.resource) for event in audit.writes if (event.verb, event.resource) != ("patch", "leases")
    ]
    assert [write for write in writes if write[1] == "leases"] == [writes[0], writes[-1]]
    assert (values(shop), shop.lease) == ({"a": "1"}, None)


def test_an_automatic_one_does_nothing_on_a_first_install(shop, failing):
    result = failing.apply([config_map("a"), last(config_map("bad"))], ON_FAILURE, code=2)
    assert "nothing is rolled back" in result.stderr
    assert (values(shop), len(shop.history), shop.lease) == ({"a": "1"}, 1, None)
    assert "needs a set" in shop.capstan("apply", shop.folder, ON_FAILURE, code=2).stderr


def test_an_automatic_one_inherits_no_consent(shop, failing):
    shop.apply([config_map("a")])
    consents = [ON_FAILURE, "--allow-data-loss", "--allow-mass-prune", "--recreate"]
    kept = marked(config_map("kept"), {"argocd.argoproj.io/sync-options": "Prune=confirm"})
    failing.apply([config_map("a", "2"), kept, last(config_map("bad"))], *consents, code=2)
    assert values(shop) == {"a": "1", "kept": "1"}

    many = [config_map(f"new-{n}") for n in range(8)]
    said = failing.apply([config_map("a", "3"), *many, last(config_map("bad"))], *consents, code=2).stderr
    assert "what the failed apply has created stays" in said
    assert (values(shop)["a"], len(values(shop))) == ("1", 10)

    said = failing.apply(
        [config_map("a", "4") | {"immutable": True}, last(config_map("bad"))], *consents, code=2
    ).stderr
    assert re.search("the rollback failed too.*--recreate", said, re.DOTALL)
    assert values(shop)["a"] == "4"


def test_a_hook_that_has_run_stays_so_across_an_automatic_one(shop, failing):
    def objects(version):
        return [config_map("a", version), marked(config_map("migrate", version), {"capstan.dev/hook": "before"})]

    shop.apply(objects("1"))
    second = [*objects("2"), last(config_map("bad"))]
    failing.apply(second, ON_FAILURE, code=2)
    assert values(shop) == {"a": "1", "migrate": "2"}
    shop.plan(objects("1"))
    assert "ConfigMap/migrate" not in Plan.of(shop, second).actions


def test_an_interrupted_apply_is_not_rolled_back(shop):
    shop.apply([config_map("a")])
    run = shop.start_apply([config_map("a", "2"), deployment("web")], ON_FAILURE)
    run.until_printed("waiting")
    assert shop.history[-1]["outcome"] == "REVISION_OUTCOME_UNFINISHED"
    assert "unfinished" in shop.run("rollback", "--to=2", code=2).stderr
    run.signal(2)
    run.wait(2)
    eventually(lambda: shop.lease is None)
    assert (values(shop), shop.history[-1]["outcome"]) == ({"a": "2"}, "REVISION_OUTCOME_FAILED")
