"""The Argo CD plugin, run as plugin.yaml says."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from rig import ROOT, Result, run, tool, write_fleet, write_tree
from rig.builds import documents, text
from rig.objects import deployment

PLUGIN = yaml.safe_load((ROOT / "deploy/argocd/plugin.yaml").read_text())["spec"]
ARGO = {
    "ARGOCD_APP_NAME": "shop",
    "ARGOCD_APP_NAMESPACE": "destination",
    "ARGOCD_APP_REVISION": "0" * 40,
    "ARGOCD_APP_PARAMETERS": "null",
    "KUBE_VERSION": "1.34",
    "KUBE_API_VERSIONS": "v1,apps/v1",
}


def generate(offline, directory, parameters=None, code=0, **variables):
    env = ARGO | {"ARGOCD_APP_PARAMETERS": json.dumps(parameters)} | variables
    return offline(*PLUGIN["generate"]["command"][1:], cwd=directory, env=env, code=code)


def test_a_user_who_can_write_nowhere_gets_what_kustomize_prints(offline):
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        application = write_fleet(top / "repository", 3)
        shutil.copy(offline.binary, top / "capstan")
        run("chmod", "-R", "a+rX,a-w", top)
        env = ARGO | dict.fromkeys(["PATH", "HOME", "TMPDIR"], folder)
        user = {"user": 999, "group": 999, "extra_groups": []} if os.geteuid() == 0 else {}
        done = subprocess.run(
            PLUGIN["generate"]["command"], cwd=application, env=env, capture_output=True, text=True, **user
        )
        wanted = run(tool("kustomize"), "build", application).stdout
        assert Result(done.returncode, done.stdout, done.stderr) == Result(0, wanted, "")


def test_discover_claims_only_a_kustomization(offline, tree):
    source = tree({"app/kustomization.yml": "resources: []", "plain/a.yaml": text("a")})
    command = PLUGIN["discover"]["find"]["command"][1:]
    assert [bool(offline(*command, cwd=source / name).stdout) for name in ["app", "plain"]] == [True, False]


@pytest.mark.parametrize("own", [{}, {"kustomization.yaml": {"namePrefix": "old-", "resources": ["web.yaml"]}}])
def test_parameters_and_variables_change_the_build(offline, tree, own):
    web = deployment("web")
    web["spec"]["template"]["spec"]["containers"][0]["args"] = ["${TIER}", "${ARGOCD_APP_NAME}", "${zone}"]
    parameters = [
        {"name": "images", "array": ["example.com/web=example.com/next:2"]},
        {"name": "name-prefix", "string": "new-"},
        {"name": "labels", "map": {"team": "yes"}},
        {"name": "variables", "map": {"zone": "east"}},
    ]
    variables = {"ARGOCD_ENV_TIER": "front", "ARGOCD_ENV_CAPSTAN_NAMESPACE": "shop"}
    [result] = documents(generate(offline, tree(own | {"web.yaml": web}), parameters, **variables))
    assert result["metadata"] == {"name": "new-web", "namespace": "shop", "labels": {"team": "yes"}}
    assert result["spec"]["selector"] == web["spec"]["selector"]
    [container] = result["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["args"]) == ("example.com/next:2", ["front", "shop", "east"])


def test_every_announced_parameter_is_taken_and_no_other(offline, tree):
    source = tree({"a.yaml": text("a")})
    announced = [{"name": parameter["name"]} for parameter in PLUGIN["parameters"]["static"]]
    assert generate(offline, source, announced).stdout == offline("build", source).stdout
    assert generate(offline, source, [{"name": "image"}], code=2).stdout == ""


def test_ciphertext_is_not_handed_to_argo(offline, tree):
    source = tree({"a.yaml": text("a", "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]")})
    assert "ciphertext" in generate(offline, source, code=2).stderr


def test_the_component_adds_the_sidecar(offline, tmp_path):
    shutil.copytree(ROOT / "deploy/argocd", tmp_path / "plugin")
    kustomization = {"namespace": "argocd", "resources": ["server.yaml"], "components": ["plugin"]}
    write_tree(tmp_path, {"server.yaml": deployment("argocd-repo-server"), "kustomization.yaml": kustomization})
    config, server = documents(offline("build", tmp_path))
    pod = server["spec"]["template"]["spec"]
    assert {container["name"] for container in pod["containers"]} == {"main", "capstan"}
    assert pod["volumes"][0]["configMap"]["name"] == config["metadata"]["name"]
