"""In seeded random worlds, nothing vanishes that should not. `CAPSTAN_MODEL_SEEDS` sets their number."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
from deleting.oracle import named, offences
from deleting.world import LABEL, LATE_CLASS, SETS, World, key

from rig import Webhook
from rig.objects import manifest, webhook_configuration
from rig.seeds import seeds
from rig.webhook import allow

SEEDS = seeds("CAPSTAN_MODEL_SEEDS", 12)
AT_ONCE = 12
"""Worlds share the time in which Namespaces go."""
ROUNDS = 3


@pytest.fixture(scope="module")
def on_lease(controlled_plane):
    """What to do, by namespace, when a run has its plan and is about to write."""
    api, deeds = controlled_plane.api, {}
    late = {"provisioner": "rig.test/none", "volumeBindingMode": "WaitForFirstConsumer"}
    api.apply(manifest("storage.k8s.io/v1", "StorageClass", LATE_CLASS, late))
    with Webhook(controlled_plane) as webhook:
        webhook.review = lambda request: (deeds.pop(request["namespace"], list)(), allow())[1]
        configuration = webhook_configuration("worlds", webhook.client_config, "leases")
        configuration["webhooks"][0] |= {"namespaceSelector": {"matchLabels": {f"{LABEL}-home": "true"}}}
        configuration["webhooks"][0] |= {"timeoutSeconds": 30}
        api.create(configuration)
        yield deeds
        api.delete(configuration["kind"], "worlds")


def play_round(world, before, on_lease):
    """One plan and its run. Gives the objects afterwards, and how many have vanished."""
    rng, actor = world.rng, world.rng.choice([*SETS, SETS[0]])
    flags = [flag for flag in ("--recreate", "--allow-data-loss", "--allow-mass-prune") if rng.random() < 0.75]
    destroy = rng.random() < 0.3
    things = [] if destroy else [copy.copy(one) for one in world.sources[actor] if rng.random() < 0.6]
    for thing in things:
        thing.version += rng.random() < 0.3
    source, saved = ["--destroy"] if destroy else [world.write(actor, things)], world.folder / "plan.json"
    flags = [flag for flag in flags if not destroy or flag == "--allow-data-loss"]
    planned = world.run(actor, "plan", *source, *flags, "-o", "json", "--save", saved)
    changes, story, (other,) = planned.json.get("changes", []), [actor, *flags], set(SETS) - {actor}

    def meddle():
        story.append(world.meddle(before, actor))
        before.update(world.observe())

    moment = rng.choice(["never", "before", "during", "during"]) if planned.code != 2 else "never"
    approval = ["--plan", saved] if moment == "before" or (planned.code != 2 and rng.random() < 0.3) else []
    if moment == "before":
        meddle()
    elif moment == "during":
        on_lease[world.home] = meddle
    command = ["destroy", "--yes"] if destroy else ["apply", *source]
    result = world.run(actor, *command, *flags, *approval)
    on_lease.pop(world.home, None)
    after = world.settle()

    desired = {(thing.kind, thing.namespace, thing.name) for thing in things}
    found = list(offences(before, after, changes, desired, world.members(other), "--allow-data-loss" in flags))
    assert not found, "\n".join([world.home, *found, f"{story} {moment} {approval}", result.output])
    if moment == "never" and planned.code != 2:
        assert result.code == 0, f"{world.home}\n{result.output}"
        deleted = {named(one["object"]) for one in changes if one["action"] == "ACTION_DELETE"}
        assert not deleted & set(map(key, after.values())), f"{world.home}\n{result.output}"
    if result.code == 0:
        world.sources[actor] = things
    return after, len(before.keys() - after.keys())


@pytest.mark.timeout(900)
@pytest.mark.parametrize("first", SEEDS[::AT_ONCE])
def test_nothing_vanishes_that_should_not(offline, controlled_plane, tmp_path, on_lease, first):
    def play(seed):
        world = World(seed, offline.using(controlled_plane.kubeconfig), controlled_plane.api, tmp_path / str(seed))
        try:
            world.populate()
            live, vanished = world.settle(), 0
            for _ in range(ROUNDS):
                live, count = play_round(world, live, on_lease)
                vanished += count
            return vanished
        finally:
            world.clear()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        games = [pool.submit(play, seed) for seed in SEEDS[SEEDS.index(first) :][:AT_ONCE]]
    failures = [f"{type(game.exception()).__name__}: {game.exception()}" for game in games if game.exception()]
    assert not failures, "\n\n".join(failures)
    assert sum(game.result() for game in games) > 0
