"""After random edits to the source and the cluster: the fast plan equals the thorough one, apply makes exactly the
planned changes, which a read-only plan approves too, and the next plan is empty.
CAPSTAN_PLAN_SEEDS sets the number of seeds."""

import json
import random
from contextlib import suppress

import pytest
import yaml

from rig import ApiError, eventually
from rig.objects import crd, crd_version, deployment, manifest, service
from rig.plans import Plan
from rig.seeds import seeds

ROUNDS = 6
KINDS = ("Deployment", "Service", "ConfigMap", "Secret", "Gadget")
NAMES = ("a", "b", "c")
WORDS = ("p", "q", "r", "s")
MANAGERS = ("kubectl-edit", "kubectl-patch", "operator", "kube-controller-manager", "capstan")
CONSENT = ("--force-conflicts", "--allow-mass-prune", "--adopt")
SERVER_FIELDS = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")
PEERS = {
    "kustomize-controller": {"labels": {"kustomize.toolkit.fluxcd.io/name": "app"}},
    "helm": {"annotations": {"meta.helm.sh/release-name": "app"}},
}
TEXT = {"type": "string"}
PAIR = {"type": "object", "properties": {"p": TEXT, "q": TEXT, "r": TEXT, "s": TEXT | {"default": "s"}}}
GADGET = {
    "pair": PAIR,
    "whole": PAIR | {"x-kubernetes-map-type": "atomic"},
    "byKey": {"type": "object", "additionalProperties": PAIR},
    "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    "tags": {"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"},
    "parts": {
        "type": "array",
        "items": {"type": "object", "required": ["name"], "properties": {"name": TEXT, "pair": PAIR}},
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
    },
}


@pytest.fixture(scope="module", autouse=True)
def gadgets(plane):
    plane.api.create(crd("property.test", crd_version(spec=GADGET), kind="Gadget"))
    eventually(lambda: "/property.test/v1" in str(plane.api.request("GET", "/openapi/v3")), "the CRD's schema")


def few(rng, choices):
    return {key: value for key, value in choices.items() if rng.random() < 0.4}


def some(rng):
    return {key: rng.choice(WORDS) for key in rng.sample(WORDS, rng.randint(0, 3))}


def random_object(rng, kind, name):
    if kind == "Deployment":
        item = deployment(
            name, **rng.choice([{}, {"replicas": 2}, {"replicas": 1}, {"strategy": {"type": "Recreate"}}])
        )
        item["spec"]["template"]["spec"]["containers"] = [
            {
                "name": one,
                "image": f"web:{rng.randint(1, 2)}",
                "env": [{"name": k, "value": v} for k, v in some(rng).items()],
            }
            | few(
                rng,
                {
                    "args": list(some(rng)),
                    "resources": {rng.choice(["limits", "requests"]): {"cpu": rng.choice(["1000m", "2"])}},
                    "readinessProbe": {"tcpSocket": {"port": 80}} | few(rng, {"periodSeconds": 3}),
                },
            )
            for one in rng.sample(["main", "side"], rng.randint(1, 2))
        ]
        volumes = [{"name": key, "configMap": {"name": value}} for key, value in some(rng).items()]
        item["spec"]["template"]["spec"] |= few(rng, {"nodeSelector": some(rng), "volumes": volumes, "affinity": {}})
    elif kind == "Gadget":
        spec = {
            "pair": some(rng),
            "whole": some(rng),
            "byKey": {key: some(rng) for key in some(rng)},
            "free": {key: some(rng) for key in some(rng)},
            "tags": list(some(rng)),
            "parts": [{"name": key} | few(rng, {"pair": some(rng)}) for key in some(rng)],
        }
        item = manifest("property.test/v1", kind, name, {"spec": few(rng, spec) | {"pair": spec["pair"] | {"p": "p"}}})
    elif kind == "Service":
        item = service(name, ports=[{"name": f"p{port}", "port": port} for port in rng.sample([1, 2, 3], 2)])
    else:
        item = manifest("v1", kind, name, {"stringData" if kind == "Secret" else "data": some(rng)})
    item["metadata"]["labels"] = some(rng)
    return item


def edit_live(rng, shop, kind, name):
    api, manager, live = shop.plane.api, rng.choice(MANAGERS), shop.get(kind, name)
    other = random_object(rng, kind, name)
    other["metadata"]["namespace"] = shop.namespace
    peer = rng.choice(list(PEERS))
    claimed = other | {"metadata": other["metadata"] | PEERS[peer]}
    edits = [lambda: api.apply(other, manager), lambda: api.apply(claimed, peer)]
    if live:
        section = live["spec"]["template"]["spec"] if kind == "Deployment" else live.get("spec", live)

        def rewrite(change):
            change()
            api.replace(live, manager)

        edits += [
            lambda: api.delete(kind, name, shop.namespace),
            lambda: shop.patch(kind, name, claimed, manager=peer),
            lambda: shop.patch(kind, name, other, manager=manager, style=rng.choice(["merge", "strategic"])),
            lambda: shop.patch(
                kind, name, {"metadata": {"labels": {rng.choice(WORDS): rng.choice([None, "v"])}}}, manager=manager
            ),
            lambda: rewrite(lambda: live["metadata"].pop("labels", None)),
            lambda: rewrite(lambda: live["metadata"].update(managedFields=[{}])),
            lambda: rewrite(lambda: (section.get("containers") or section.get("ports") or []).reverse()),
            lambda: shop.plane.kubectl("apply", "-f", "-", stdin=yaml.safe_dump(other), code=None),
        ]
    if live and kind == "Deployment":
        edits += [
            lambda: shop.patch(
                kind, name, {"spec": {"replicas": rng.randint(1, 4)}}, manager=manager, subresource="scale"
            ),
            lambda: api.set_status(kind, name, shop.namespace, {"replicas": rng.randint(0, 9)}),
        ]
    with suppress(ApiError):  # some edits make no valid object
        rng.choice(edits)()


def snapshot(shop):
    found = {
        (kind, item["metadata"]["name"]): item for kind in KINDS for item in shop.plane.api.list(kind, shop.namespace)
    }
    return {f"{kind}/{name}": item for (kind, name), item in found.items() if name in NAMES}


def content(item):
    """The item without what the server keeps. A stored null becomes a word, since None stands for absence."""
    item = json.loads(json.dumps(item).replace(": null", ': "***null"'))
    metadata = {key: value for key, value in item["metadata"].items() if key not in SERVER_FIELDS}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}


def differences(old, new, path=""):
    """The changed fields as a plan names them, worked out on their own."""
    if old == new:
        return {}
    if (isinstance(old, dict) and isinstance(new, dict) and new) or (
        (old or new) and isinstance(old or new, dict) and None in (old, new) and (path[-1] != "]" or path[-2] == '"')
    ):
        old, new = old or {}, new or {}
        steps = {key: f'{path}["{key}"]' if "/" in key else f"{path}.{key}".lstrip(".") for key in old | new}
        return {
            at: found
            for key, step in steps.items()
            for at, found in differences(old.get(key), new.get(key), step).items()
        }
    if isinstance(old, list) and isinstance(new, list) and not path.endswith("args"):

        def keyed(items):
            if path.endswith("tags"):
                return {f"[={item}]": item for item in items}
            return {f"[port={i['port']},protocol=TCP]" if "port" in i else f"[name={i['name']}]": i for i in items}

        old, new = keyed(old), keyed(new)
        moved = [key for key in old if key in new] != [key for key in new if key in old]
        inner = {
            at: found for key in old | new for at, found in differences(old.get(key), new.get(key), path + key).items()
        }
        return ({path: (list(old), list(new))} if moved else {}) | inner
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return {f"{path}[{index}]": pair for index, pair in enumerate(zip(old, new, strict=True)) if pair[0] != pair[1]}
    return {path: (old, new)}


def comparable(plan):
    return [{key: value for key, value in change.items() if key != "check"} for change in plan.changes], plan.faults


@pytest.mark.parametrize("seed", seeds("CAPSTAN_PLAN_SEEDS", 4))
def test_the_fast_plan_is_the_thorough_one_and_apply_does_just_that(shop, seed):
    rng, places = random.Random(seed), [(kind, name) for kind in KINDS for name in NAMES]
    source, receipts = {place: random_object(rng, *place) for place in places}, 0
    shop.apply(list(source.values()))
    for _ in range(ROUNDS):
        for place in rng.sample(places, 5):
            source[place] = random_object(rng, *place) if rng.random() < 0.8 else None
        for place in rng.choices(places, k=12):
            edit_live(rng, shop, *place)
        objects = [item for item in source.values() if item]

        fast, thorough = (
            Plan(shop.plan(objects, "-o", "json", *flags, code=None).json) for flags in ([], ["--thorough"])
        )
        assert comparable(fast) == comparable(thorough)
        receipts += sum(change.get("check") == "CHECK_RECEIPT" for change in fast.changes)
        plan = Plan(shop.plan(objects, "-o", "json", *CONSENT, code=None).json)
        # Another manager's fields can make the merged object invalid. Its removal is the way out.
        for fault in plan.faults:
            assert fault["reason"] == "REASON_INVALID_OBJECT"
            shop.plane.api.delete(fault["object"]["kind"], fault["object"]["name"], shop.namespace)
        if plan.faults:
            plan = Plan.of(shop, objects, *CONSENT)

        saved = shop.folder.with_name("plan.json")
        read_only = Plan(shop.plan(objects, "-o", "json", *CONSENT, "--read-only", "--save", saved, code=None).json)
        assert read_only.actions.items() >= plan.actions.items()
        for name, action in plan.actions.items():
            if action == "update" and not name.startswith(("Deployment", "Service")):  # their defaults are unknown
                assert read_only.fields(name) == plan.fields(name), name

        before = snapshot(shop)
        # Without owners, a default cannot be told from a value that someone has set since.
        owned = all("managedFields" in item["metadata"] for item in before.values())
        shop.apply(objects, *CONSENT, *(["--plan", saved] if owned else []))
        after = snapshot(shop)
        done = {name: "create" for name in after.keys() - before.keys()} | {
            name: "delete" for name in before.keys() - after.keys()
        }
        done |= {name: "update" for name in before.keys() & after.keys() if before[name] != after[name]}
        assert done == {name: action for name, action in plan.actions.items() if action != "keep"}
        for name in (name for name, action in done.items() if action == "update"):
            made, planned = differences(content(before[name]), content(after[name])), plan.fields(name)
            assert made.keys() == planned.keys(), (before[name], after[name])
            shown = (path for path in planned if "***" not in str([planned[path], made[path]]))
            assert all(made[path] == planned[path] for path in shown), name
        shop.plan(objects, *CONSENT)
        shop.plan(objects, *CONSENT, "--thorough")
    assert receipts, "the fast path was never taken"
