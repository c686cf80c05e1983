"""Seeded rounds of faults and kills, after which a run must converge. `CAPSTAN_FAULT_ROUNDS` sets their number."""

import random
from dataclasses import replace

import pytest

from rig import eventually
from rig.faults import Saboteur
from rig.objects import config_map, deployment, manifest, marked, service
from rig.seeds import seeds

SEEDS = seeds("CAPSTAN_FAULT_ROUNDS", 3)
KINDS = {
    "ConfigMap": lambda name: marked(config_map(name), {"capstan.dev/wave": "-1"}),
    "Secret": lambda name: manifest("v1", "Secret", name, {"stringData": {"key": name}}),
    "Service": service,
    "Deployment": deployment,
}


def generate(rng, version):
    """Some of twenty objects, and one that is always there."""
    chosen = [make(f"{kind.lower()}{n}") for kind, make in KINDS.items() for n in range(5) if rng.random() < 0.6]
    return [config_map("anchor"), *(marked(item, {"rig.test/version": rng.choice(["0", version])}) for item in chosen)]


def live(shop):
    found = [item for kind in KINDS for item in shop.plane.api.list(kind, shop.namespace)]
    own = ("capstan.shop", "capstan-history.shop")
    found = [item["metadata"] for item in found if ".".join(item["metadata"]["name"].split(".")[:2]) not in own]
    return {metadata["name"]: metadata for metadata in found}


@pytest.mark.parametrize("seed", SEEDS)
def test_after_faults_and_a_kill_the_next_run_converges(shop, proxy, api, plane, seed):
    rng = random.Random(seed)
    saboteur, flags = Saboteur(shop, proxy, rng), ["--allow-mass-prune"]
    replace(shop, name="shop2").apply([config_map("neighbour")])
    api.create(config_map("stranger", namespace=shop.namespace))
    bystanders = live(shop)

    for version in "12":
        before, audit = live(shop), plane.audit()
        killed = generate(rng, version)
        saboteur.run("apply", shop.source(killed), *flags, kill_at=rng.randint(1, 22))
        # The source may well move on before the next run.
        objects = rng.choice([killed, generate(rng, version)])
        saboteur.run("apply", shop.source(objects), *flags)

        now, wanted = live(shop), {item["metadata"]["name"] for item in objects}
        assert now.keys() == wanted | bystanders.keys()
        always_wanted = before.keys() & wanted & {item["metadata"]["name"] for item in killed} | bystanders.keys()
        assert not always_wanted & {event.name for event in audit.writes if event.verb == "delete"}
        shop.plan(objects, "--thorough")
        assert len(shop.run("status", "-o", "json").json["members"]) == len(objects)

    saboteur.run("destroy", "--yes", kill_at=rng.randint(1, 16))
    if shop.inventory:
        saboteur.run("destroy", "--yes")
    assert live(shop) == bystanders
    eventually(lambda: shop.inventory is None)
    assert shop.history_parts == []
