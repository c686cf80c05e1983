"""After random edits to the source and the cluster: the fast plan equals the thorough one, apply makes exactly the
planned changes, and the next plan is empty. CAPSTAN_PLAN_SEEDS sets the number of seeds."""

import os
import random
from contextlib import suppress

import pytest
import yaml

from rig import ApiError
from rig.objects import deployment, manifest, service
from rig.plans import Plan

ROUNDS = 6
KINDS = ("Deployment", "Service", "ConfigMap", "Secret")
NAMES = ("a", "b", "c")
WORDS = ("p", "q", "r", "s")
MANAGERS = ("kubectl-edit", "kubectl-patch", "operator", "kube-controller-manager", "capstan")
CONSENT = ("--force-conflicts", "--allow-mass-prune")
SERVER_FIELDS = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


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
            | rng.choice(
                [{}, {"args": list(some(rng))}, {"resources": {"limits": {"cpu": rng.choice(["1000m", "2"])}}}]
            )
            for one in rng.sample(["main", "side"], rng.randint(1, 2))
        ]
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
    edits = [lambda: api.apply(other, manager)]
    if live:
        section = live["spec"]["template"]["spec"] if kind == "Deployment" else live.get("spec", live)

        def rewrite(change):
            change()
            api.replace(live, manager)

        edits += [
            lambda: api.delete(kind, name, shop.namespace),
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
    metadata = {key: value for key, value in item["metadata"].items() if key not in SERVER_FIELDS}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}


def differences(old, new, path=""):
    """The changed fields as a plan names them, worked out on their own."""
    if old == new:
        return {}
    if (isinstance(old, dict) and isinstance(new, dict)) or (
        isinstance(old or new, dict) and None in (old, new) and path[-1] != "]"
    ):
        old, new = old or {}, new or {}
        steps = {key: f'{path}["{key}"]' if "/" in key else f"{path}.{key}".lstrip(".") for key in old | new}
        return {
            at: found
            for key, step in steps.items()
            for at, found in differences(old.get(key), new.get(key), step).items()
        }
    if isinstance(old, list) and isinstance(new, list) and all(isinstance(item, dict) for item in old + new):

        def keyed(items):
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


@pytest.mark.parametrize("seed", range(int(os.environ.get("CAPSTAN_PLAN_SEEDS", "4"))))
def test_the_fast_plan_is_the_thorough_one_and_apply_does_just_that(shop, seed):
    rng, places = random.Random(seed), [(kind, name) for kind in KINDS for name in NAMES]
    source, receipts = {place: random_object(rng, *place) for place in places}, 0
    shop.apply(list(source.values()))
    for _ in range(ROUNDS):
        for place in rng.sample(places, 3):
            source[place] = random_object(rng, *place) if rng.random() < 0.8 else None
        for place in rng.choices(places, k=6):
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

        before = snapshot(shop)
        shop.apply(objects, *CONSENT)
        after = snapshot(shop)
        done = {name: "create" for name in after.keys() - before.keys()} | {
            name: "delete" for name in before.keys() - after.keys()
        }
        done |= {name: "update" for name in before.keys() & after.keys() if before[name] != after[name]}
        assert done == {name: action for name, action in plan.actions.items() if action != "keep"}
        for name in (name for name, action in done.items() if action == "update"):
            made, planned = differences(content(before[name]), content(after[name])), plan.fields(name)
            assert made.keys() == planned.keys(), name
            assert all(made[path] == values for path, values in planned.items() if "***" not in str(values)), name
        shop.plan(objects, *CONSENT)
        shop.plan(objects, *CONSENT, "--thorough")
    assert receipts, "the fast path was never taken"
