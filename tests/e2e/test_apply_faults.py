"""Seeded rounds of faults and kills, after which a run must converge. `CAPSTAN_FAULT_ROUNDS` sets their number."""

import os
import random
import threading
from contextlib import suppress
from dataclasses import replace

import pytest

from rig import ApiError, eventually
from rig.objects import config_map, deployment, manifest, marked, service
from rig.proxy import Drop, Refuse

ROUNDS = int(os.environ.get("CAPSTAN_FAULT_ROUNDS", "3"))
FAULTS = [Refuse(429, retry_after=0), Refuse(500), Drop(), Drop(forwarded=True)]
FAULT_RATE = 0.15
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
    return {item["metadata"]["name"]: item["metadata"] for item in found if item["metadata"]["name"] != "capstan.shop"}


class Saboteur:
    """Runs commands through a proxy that injects faults."""

    def __init__(self, shop, proxy, rng):
        self.shop, self.proxy, self.rng = replace(shop, capstan=shop.capstan.using(proxy.kubeconfig)), proxy, rng

    def run(self, *arguments, kill_at=None):
        """Run to success, or until the write numbered `kill_at` has been sent."""
        rng, turn, writes, started = random.Random(self.rng.random()), threading.Lock(), [], threading.Event()

        def intercept(request):
            started.wait()
            with turn:
                writes.extend([request] if request.is_write else [])
                if request.is_write and len(writes) == kill_at:
                    process.kill()
                    return Drop(forwarded=rng.random() < 0.5)
                return rng.choice(FAULTS) if rng.random() < FAULT_RATE else None

        self.proxy.intercept = intercept
        process = self.shop.start(*arguments)
        started.set()
        if process.wait(None).code != -9:
            process.wait()
            return
        # The Lease, if there is one, is shortened so that the next run does not take 14 s to wait it out.
        with suppress(ApiError):
            self.shop.patch("Lease", "capstan.shop", {"spec": {"leaseDurationSeconds": 1}})


@pytest.mark.parametrize("seed", range(ROUNDS))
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
