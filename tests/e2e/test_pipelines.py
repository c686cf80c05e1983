"""The steps of the example pipelines that run capstan, as they are written."""

import shutil

import pytest
import yaml

from rig import ROOT, run
from rig.objects import config_map, manifest

EXAMPLES = ROOT / "clients/ci"


def github(job, user, temporary):
    steps = yaml.safe_load((EXAMPLES / "github.yaml").read_text())["jobs"][job]["steps"]
    (script,) = [step["run"] for step in steps if "run" in step]
    return script, {"CREDENTIALS": user.kubeconfig.read_text(), "RUNNER_TEMP": str(temporary)}


def gitlab(job, user, _):
    script = "\n".join(yaml.safe_load((EXAMPLES / "gitlab.yaml").read_text())[job]["script"])
    return script, {f"{job.upper()}_KUBECONFIG": str(user.kubeconfig)}


@pytest.mark.parametrize("system", [github, gitlab])
def test_a_pipeline_applies_the_plan_that_was_approved_and_no_other(system, capstan, offline, plane, namespace, tree):
    secret = manifest("v1", "Secret", "login", {"stringData": {"password": "hunter2"}})
    source = {"namespace": namespace, "resources": ["objects.yaml"]}
    checkout = tree({"prod/kustomization.yaml": source, "prod/objects.yaml": [config_map("settings"), secret]})
    reader, writer, name = plane.user(), plane.user(), f"{namespace}/web"
    roles = capstan("plan", checkout / "prod", "--set", name, "--print-roles").stdout
    for role in yaml.safe_load_all(roles):
        plane.grant(reader, role["rules"], role["metadata"].get("namespace"))
    plane.grant(writer, namespace=namespace)

    (offline.home / "capstan").symlink_to(capstan.binary)

    def job(which, code=0):
        script, env = system(which, reader if which == "plan" else writer, offline.home)
        env |= {"SOURCE": "prod", "SET": name, "PATH": f"{offline.home}:/usr/bin:/bin"}
        return run("sh", "-ec", script, env=offline.environment(env), cwd=checkout, code=code)

    def pull_request():
        job("plan")
        (checkout / "approved").mkdir(exist_ok=True)
        shutil.copy(checkout / "plan.json", checkout / "approved")
        assert "hunter2" not in (checkout / "plan.json").read_text() + (checkout / "plan.md").read_text()
        return (checkout / "plan.md").read_text()

    def live():
        return list(plane.api.get("ConfigMap", "settings", namespace)["data"].values())

    assert "settings" in pull_request()
    job("apply")
    assert live() == ["1"]

    pull_request()
    job("apply")

    tree({"prod/objects.yaml": [config_map("settings", "approved"), secret]})
    assert "approved" in pull_request()
    tree({"prod/objects.yaml": [config_map("settings", "slipped in"), secret]})
    assert "saved plan" in job("apply", code=2).stderr
    assert live() == ["1"]
    tree({"prod/objects.yaml": [config_map("settings", "approved"), secret]})
    job("apply")
    assert live() == ["approved"]

    tree({"prod/objects.yaml": "kind: ["})
    job("plan", code=1)
