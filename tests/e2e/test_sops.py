"""Files that SOPS has encrypted."""

import base64
import json
import re

import pytest
import yaml

from rig import free_port, run, tool
from rig.builds import built, documents, names, refused, text
from rig.objects import deployment, manifest
from rig.sops import ONLY_DATA, PASSWORD, SECRET, Sops


@pytest.mark.parametrize("options", [[], [ONLY_DATA], ["--encrypted-regex=^spec$", "--mac-only-encrypted"]])
def test_every_kind_of_value_is_decrypted_as_sops_does(offline, sops, options):
    values = (
        "{a: 1, b: -2.50, c: true, d: '7', e: 'yes', f: '', g: null, h: [x, {i: 'é: #'}], j: 1.0e+21, k: 2001-02-03}"
    )
    spec = f"spec:\n  flow: {values}\n  list:\n  # remark\n  - |\n    two\n    lines\n"
    content = f"# remark\n{text('a')}{spec}---\n{text('b')}"
    sealed = sops.encrypt("a.yaml", content, *options)
    wanted = offline("build", "-", stdin=sops("--decrypt", "a.yaml", sealed)).stdout
    for form in [sealed, sealed.replace("\n", "\r\n")]:
        assert offline("build", "-", "--decrypt", stdin=form, env=sops.environment).stdout == wanted


def test_a_changed_file_and_a_wrong_key_are_refused(offline, sops, tmp_path):
    sealed = sops.encrypt("s.yaml", SECRET | {"stringData": {"a": "1", "b": "2"}}, ONLY_DATA)
    partial = sops.encrypt("s.yaml", SECRET, ONLY_DATA, "--mac-only-encrypted")
    for changed in [
        sealed.replace("name: login", "name: other"),
        re.sub(r"\n +b: .*", "", sealed),
        sealed.replace(" b: ", " c: "),
        re.sub(r"\n +mac: .*", "", sealed),
        partial.replace("stringData:", "stringData:\n    added: plain"),
    ]:
        assert (
            "MAC does not match"
            in offline("build", "-", "--decrypt", stdin=changed, env=sops.environment, code=2).stderr
        )
    assert (
        "none of the age keys"
        in offline("build", "-", "--age-key-file", Sops(tmp_path).key_file, stdin=sealed, code=2).stderr
    )


def test_a_generators_inputs_are_decrypted_in_every_format(offline, tree, sops):
    plain = {
        "app.env": f"TOKEN={PASSWORD}\nEMPTY=\nLINES=a\\nb\n",
        "app.yaml": f"db:\n  password: {PASSWORD}\n  port: 5432\n",
        "app.json": json.dumps({"z": PASSWORD, "a": [1, True, 2.5]}),
        "app.ini": f"top = 1\n[db]\npassword = {PASSWORD}\nport = 5432\n",
        "app.pem": f"-----BEGIN-----\n{PASSWORD}\n",
    }
    sealed = {name: sops.encrypt(name, content) for name, content in plain.items()}
    source = tree(sealed | {"kustomization.yaml": {"configMapGenerator": [{"name": "files", "files": list(plain)}]}})
    [result] = documents(offline("build", source, "--decrypt", env=sops.environment))
    assert result["data"] == {name: sops("--decrypt", name, content) for name, content in sealed.items()}
    assert offline("build", source).stdout == run(tool("kustomize"), "build", source).stdout


def test_a_generator_over_a_sops_file_applies_once_and_needs_its_key(capstan, namespace, tree, sops):
    generator = {"name": "login", "envs": ["login.env"]}
    kustomization = {"secretGenerator": [generator], "configMapGenerator": [generator]}
    source = tree({"login.env": sops.encrypt("a.env", f"TOKEN={PASSWORD}\n"), "kustomization.yaml": kustomization})
    given = [source, "-n", namespace, "--set=shop"]
    assert "no key" in capstan("apply", *given, "--yes", code=2).stderr
    assert PASSWORD not in capstan("plan", *given, env=sops.environment, code=1).output
    capstan("apply", *given, "--yes", env=sops.environment)
    capstan("plan", *given, env=sops.environment)
    tree({"login.env": sops.encrypt("a.env", f"TOKEN={PASSWORD}\n")})
    capstan("plan", *given, env=sops.environment)


def test_decrypted_values_are_followed_into_any_object(offline, sops):
    web = deployment("web")
    web["spec"]["template"]["spec"]["containers"][0]["args"] = ["pin=x", "y"]
    copy = {
        "source": {"name": "pin", "fieldPath": "data.PIN"},
        "targets": [{"select": {"kind": "Deployment"}, "fieldPaths": ["spec.template.spec.containers.0.args.0"]}],
    }
    copy["targets"][0]["options"] = {"delimiter": "=", "index": 1}
    kustomization = {
        "resources": ["web.yaml", "other.yaml"],
        "replacements": [copy],
        "patches": [{"path": "patch.yaml"}],
    }
    kustomization["configMapGenerator"] = [
        {"name": "pin", "envs": ["pin.env"], "options": {"disableNameSuffixHash": True}}
    ]
    patch = manifest("apps/v1", "Deployment", "web", annotations={"a/b": PASSWORD})
    files = {
        "kustomization.yaml": yaml.safe_dump(kustomization),
        "web.yaml": yaml.safe_dump(web),
        "other.yaml": text("other", "471"),
        "pin.env": sops.encrypt("pin.env", "PIN=471\n"),
        "patch.yaml": sops.encrypt("patch.yaml", patch, "--encrypted-regex=^annotations$"),
    }
    manifests = built(offline.serve("build").grpcurl, {"files": files, "decryption": {"age_keys": [sops.key]}})
    assert {name: each.get("sensitiveFields") for name, each in manifests.items()} == {
        "pin": ["/data/PIN"],
        "other": None,
        "web": ["/metadata/annotations/a~1b", "/spec/template/spec/containers/*/args/*"],
    }


def test_an_error_shows_nothing_that_was_decrypted(offline, tree, sops):
    sealed = sops.encrypt("a.yaml", {"kind": "ConfigMap", "data": {"key": PASSWORD}}, ONLY_DATA)
    patch = sops.encrypt("b.yaml", {"resources": [PASSWORD]})
    source = tree({"a.yaml": sealed, "app/kustomization.yaml": patch})
    error = offline("build", "a.yaml", "app", "--decrypt", cwd=source, env=sops.environment, code=2).stderr
    assert "2 errors" in error
    assert PASSWORD not in error


def test_ciphertext_is_never_applied(capstan, namespace, sops):
    sealed = sops.encrypt("s.yaml", SECRET, ONLY_DATA)
    wrapped = manifest("v1", "Secret", "a", {"data": {"a.yaml": base64.b64encode(sealed.encode()).decode()}})
    for source in [sealed, sealed[: sealed.index("\nsops:")], text("a", sealed), json.dumps(wrapped)]:
        assert "SOPS" in capstan("apply", "-", "-n", namespace, "--yes", stdin=source, code=2).stderr
    assert names(capstan("build", "-", stdin=sealed)) == ["login"]


def test_on_tcp_the_servers_keys_are_granted_by_rbac(capstan, plane, namespace, sops):
    server = capstan.serve("build", "--age-key-file", sops.key_file, listen=f"127.0.0.1:{free_port()}")
    user = plane.user()
    grpcurl, source = server.grpcurl.with_token(user.token), {"text": sops.encrypt("s.yaml", SECRET, ONLY_DATA)}
    assert "keys.capstan.dev" in refused(grpcurl, source, "PERMISSION_DENIED", deployable=True)

    plane.api.create(
        manifest("v1", "Secret", "keys", {"stringData": {"a.agekey": sops.key, "b": "x"}}, namespace=namespace)
    )
    own = source | {"decryption": {"secrets": [{"namespace": namespace, "name": "keys"}]}}
    refused(grpcurl, own, "PERMISSION_DENIED")
    plane.grant(user, [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}], namespace)
    assert PASSWORD in built(grpcurl, own)["login"]["text"]

    plane.grant(
        user, [{"apiGroups": ["capstan.dev"], "resources": ["keys"], "resourceNames": ["age"], "verbs": ["use"]}]
    )
    assert PASSWORD in built(grpcurl, source, deployable=True)["login"]["text"]
