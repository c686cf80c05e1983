"""The Argo CD plugin, run as plugin.yaml says."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from rig import ROOT, Authority, Result, run, tool, write_fleet, write_tree
from rig.builds import documents, names, text
from rig.hosting import Host, basic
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
    # What git needs to use the repo server's credentials.
    variables = [{one["name"]: one["value"] for one in container["env"]} for container in pod["containers"]]
    assert [each["ARGOCD_ASK_PASS_SOCK"] for each in variables] == ["/dev/shm/reposerver-ask-pass.sock"] * 2
    assert "/var/run/argocd" in variables[0]["PATH"].split(":")
    assert {"/app/config/ssh", "/app/config/tls"} < {one["mountPath"] for one in pod["containers"][0]["volumeMounts"]}
    assert PLUGIN["provideGitCreds"]
    assert (
        f"--uid {pod['containers'][0]['securityContext']['runAsUser']} " in (ROOT / "deploy/image/users.sh").read_text()
    )
    assert offline("build", tmp_path).stdout == run(tool("kustomize"), "build", tmp_path).stdout


@pytest.mark.parametrize("path", ["apps/shop", "./apps/shop/", "a/b/c/link"])
def test_nothing_outside_the_repository_is_read(offline, host, tmp_path, path):
    private = {"keys.txt": "AGE-SECRET-KEY-HUSH", "other/a.yaml": text("a", "HUSH")}
    write_tree(tmp_path, private | {"other/kustomization.yaml": {"resources": ["a.yaml"]}})
    host.commit("private", {"a.yaml": text("a", "HUSH"), "kustomization.yaml": {"resources": ["a.yaml"]}})
    top = write_tree(tmp_path / "repository", {"shared.txt": "open", "a/b/c/.keep": "", "apps/shop/.keep": ""})
    (top / "a/b/c/link").symlink_to("../../../apps/shop")
    (top / "apps/shop/link.yaml").symlink_to(tmp_path / "other/a.yaml")

    def build(kustomization, code):
        write_tree(top / "apps/shop", {"kustomization.yaml": kustomization})
        return generate(offline, top / path, [{"name": "flux", "string": "true"}], code, ARGOCD_APP_SOURCE_PATH=path)

    def reading(file):
        return {"configMapGenerator": [{"name": "a", "files": [str(file)]}]}

    assert documents(build(reading("../../shared.txt"), 0))[0]["data"] == {"shared.txt": "open"}
    for kustomization in [
        reading(tmp_path / "keys.txt"),
        reading("../../../keys.txt"),
        {"resources": ["../../../other"]},
        {"resources": ["link.yaml"]},
        {"resources": [f"file://{host.folder}/private"]},
        None,
    ]:
        result = build(kustomization, 2)
        assert "outside" in result.stderr
        assert "HUSH" not in result.output


def test_without_a_repository_an_application_cannot_lift_the_load_restrictor(offline, tree):
    source = tree({"keys.txt": "HUSH"})
    tree({"app/kustomization.yaml": {"configMapGenerator": [{"name": "a", "files": [f"{source}/keys.txt"]}]}})
    assert "HUSH" not in generate(offline, source / "app", [{"name": "flux", "string": "true"}], code=2).output


def test_a_private_base_is_fetched_with_what_argo_lends_and_is_cached_for_that_repository_alone(
    offline, tree, tmp_path
):
    authority = Authority(tmp_path / "authority")
    askpass = '#!/bin/sh\ncase "$1" in Username*) echo me;; *) echo "$ARGOCD_GIT_ASKPASS_NONCE";; esac\n'
    write_tree(tmp_path, {"bin/argocd": askpass, "tls/127.0.0.1": authority.cert.read_text()})
    (tmp_path / "bin/argocd").chmod(0o755)
    with Host(tmp_path / "host", authority.issue("git")) as host:
        host.required = basic("me", "s3cret")
        commit = host.commit("org/base", {"a.yaml": text("a"), "kustomization.yaml": {"resources": ["a.yaml"]}})
        source = tree({"kustomization.yaml": {"resources": [f"{host.url}/org/base//?ref={commit}"]}})

        def lent(repository, nonce):
            return {
                "PATH": f"{os.environ['PATH']}:{tmp_path}/bin",
                "GIT_ASKPASS": "argocd",
                "GIT_TERMINAL_PROMPT": "0",
                "ARGOCD_GIT_ASKPASS_NONCE": nonce,
                "ARGOCD_TLS_DATA_PATH": str(tmp_path / "tls"),
                "ARGOCD_APP_SOURCE_PATH": ".",
                "ARGOCD_APP_SOURCE_REPO_URL": f"{host.url}/org/{repository}",
            }

        assert names(generate(offline, source, **lent("shop", "s3cret"))) == ["a"]
        assert "Authentication failed" in generate(offline, source, code=2, **lent("stranger", "other")).stderr


def test_a_chart_reads_nothing_outside_the_repository(offline, tmp_path):
    write_tree(tmp_path, {"schema.json": '{"required": ["HUSH"]}', "keys.txt": "HUSH"})
    chart = {
        "Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
        "values.yaml": "",
        "values.schema.json": json.dumps({"$ref": f"file://{tmp_path}/schema.json"}),
        "templates/a.yaml": text("a", '{{ .Files.Get "linked" }}'),
    }
    files = {f"charts/web/{name}": content for name, content in chart.items()}
    top = write_tree(tmp_path / "repository", files | {"kustomization.yaml": {"helmCharts": [{"name": "web"}]}})
    command = ["argocd", "generate", "--enable-helm"]
    env = ARGO | {"ARGOCD_APP_SOURCE_PATH": "."}
    assert "HUSH" not in offline(*command, cwd=top, env=env, code=None).output
    (top / "charts/web/linked").symlink_to(tmp_path / "keys.txt")
    assert "leads outside" in offline(*command, cwd=top, env=env, code=2).stderr
