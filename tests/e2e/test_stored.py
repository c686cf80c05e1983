"""What a release has stored opens whole. The fixtures are from commit 6235b9c, of the set `stored/shop`."""

import json

import pytest

from rig import ROOT
from rig.objects import manifest
from rig.plans import Plan

FIXTURES = ROOT / "tests/fixtures"
SOURCE, FLAGS = FIXTURES / "stored-source.yaml", ["--set", "stored/shop", "-n", "stored"]
MEMBERS = ["fixed", "old", "settings", "stored", "web"]


@pytest.fixture(scope="module")
def saved_plan(plane, tmp_path_factory):
    """The saved plan of the set's first apply, as if it had been made for this cluster."""
    plane.api.create(manifest("v1", "Namespace", "stored"))
    saved = json.loads((FIXTURES / "saved-plan-1-first.json").read_text())
    saved["cluster"] = plane.api.get("Namespace", "kube-system")["metadata"]["uid"]
    (file := tmp_path_factory.mktemp("stored") / "plan.json").write_text(json.dumps(saved))
    return file


def test_a_saved_plan_approves_and_an_inventory_is_taken_up(capstan, api, saved_plan):
    capstan("apply", SOURCE, *FLAGS, "--plan", saved_plan)
    hook = api.get("ConfigMap", "migrate", "stored")["metadata"]["uid"]
    stored = json.loads((FIXTURES / "inventory-1.json").read_text())
    api.delete("Secret", "capstan.shop", "stored")
    api.create(
        stored | {"metadata": {key: stored["metadata"][key] for key in ("name", "namespace", "labels", "annotations")}},
        "capstan",
    )

    members = capstan("status", *FLAGS, "-o", "json").json["members"]
    assert sorted(member["object"]["name"] for member in members) == MEMBERS
    assert Plan(capstan("plan", SOURCE, *FLAGS, "-o", "json").json).actions == {}
    destroy = Plan(capstan("plan", "--destroy", *FLAGS, "-o", "json", code=1).json)
    assert (destroy["farewell"]["hook"], destroy.summary["delete"]) == ("HOOK_PHASE_BEFORE_DESTROY", len(MEMBERS) + 1)
    capstan("apply", SOURCE, *FLAGS)
    assert api.get("ConfigMap", "migrate", "stored")["metadata"]["uid"] == hook
    assert api.get("Secret", "capstan.shop", "stored")["data"]["key"] == stored["data"]["key"]

    assert "Its next change makes the first" in capstan("history", *FLAGS).stdout
    api.patch("ConfigMap", "settings", "stored", {"data": {key: "by hand" for key in settings(api)}}, "kubectl-edit")
    capstan("apply", SOURCE, *FLAGS)
    assert [one["number"] for one in capstan("history", *FLAGS, "-o", "json").json["revisions"]] == [1]


def settings(api):
    return api.get("ConfigMap", "settings", "stored")["data"]
