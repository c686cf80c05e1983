"""A plan shows a field if and only if the apply changes it, and the apply leaves what a create would make.

Each round edits one field of each of many objects, plans that with dry runs and without, applies it, and reads the
objects back. CAPSTAN_TRUTH_EDITS sets the number of edits, and CAPSTAN_SEED the seed."""

import os

import pytest
from truth.kinds import definitions
from truth.rare import RARE
from truth.trial import Trial

from rig import ControlPlane
from rig.seeds import FIRST as SEED

EDITS = int(os.environ.get("CAPSTAN_TRUTH_EDITS", "500"))
COPIES = min(max(EDITS // 1000, 2), 6)
# With these off, no object has a say in another, none is left half deleted, and no webhook is ever called.
PLUGINS = [
    "DefaultIngressClass",
    "DefaultStorageClass",
    "DefaultTolerationSeconds",
    "LimitRanger",
    "MutatingAdmissionWebhook",
    "Priority",
    "ResourceQuota",
    "RuntimeClass",
    "StorageObjectInUseProtection",
    "ValidatingAdmissionWebhook",
]
FLAGS = [f"--disable-admission-plugins={','.join(PLUGINS)}", "--enable-garbage-collector=false"]
# While these are off, the server drops a field together with what holds it, which only a dry run can show.
FLAGS += ["--feature-gates=ContainerStopSignals=true,ImageVolume=true"]


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane"), audit=False, flags=FLAGS) as plane:
        for definition in definitions(plane.api):
            plane.api.create(definition)
        yield plane


@pytest.mark.parametrize("thorough", [False, True])
def test_edits_that_few_seeds_draw(offline, plane, tmp_path, thorough):
    trial = Trial(offline, plane, tmp_path, SEED, copies=0)
    for maker, *manifests in RARE:
        trial.follow(maker, *manifests)
    trial.make("rare")
    for _ in range(2):
        trial.round(thorough, recreate=False)
    trial.settle()
    trial.remove()
    assert not trial.untruths
    assert not trial.counts["refused"]


@pytest.mark.timeout(300 + EDITS)
def test_a_plan_shows_what_the_apply_changes_and_the_result_is_that_of_a_create(offline, plane, tmp_path):
    trial, life = Trial(offline, plane, tmp_path, SEED, COPIES), 0
    while trial.counts["edits"] < EDITS:
        trial.make(life)
        for number in range(3):
            trial.round(thorough=(life + number) % 2 == 1, recreate=(life + number) % 3 == 2)
        trial.settle()
        trial.remove()
        trial.grow()
        life += 1
        print(dict(trial.counts), f"{len(trial.untruths)} untruths", flush=True)
    assert not trial.untruths, {title: len(stories) for title, stories in trial.untruths.items()}
    assert all(
        trial.counts[word] for word in ("add", "change", "empty", "drop", "kubectl", "helm 3", "ACTION_RECREATE")
    )
