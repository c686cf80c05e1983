"""Files that SOPS has encrypted."""

import base64
import json
import re

import pytest
import yaml

from rig import free_port, run, tool, write_tree
from rig.builds import built, documents, names, refused, text
from rig.objects import deployment, manifest, marked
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


DISABLED = {"kustomize.toolkit.fluxcd.io/decrypt": "Disabled"}


def deployable(offline, source, **env):
    """What would be sent to a cluster, by name."""
    return {one["metadata"]["name"]: one for one in documents(offline("argocd", "generate", cwd=source, env=env))}


@pytest.mark.parametrize("by", ["itself", "a kustomization"])
def test_an_object_that_asks_not_to_be_decrypted_stays_as_it_is(offline, tree, sops, by):
    marks = {"annotations": DISABLED} if by == "itself" else {}
    inner = base64.b64encode(sops.encrypt("inner.env", f"A={PASSWORD}").encode()).decode()
    custom = manifest("example.test/v1", "Sealed", "custom", {"stringData": {"a": PASSWORD}}, **marks)
    sealed = sops.encrypt("a.yaml", custom, ONLY_DATA)
    files = {"a.yaml": sealed, "b.yaml": manifest("v1", "Secret", "wrapper", {"data": {"a.env": inner}}, **marks)}
    files["c.json"] = sops.encrypt("c.json", json.dumps(custom).replace("custom", "json"), ONLY_DATA)
    source = tree(
        files | ({} if marks else {"kustomization.yaml": {"resources": [*files], "commonAnnotations": DISABLED}})
    )
    without_key, with_key = deployable(offline, source), deployable(offline, source, **sops.environment)
    assert without_key == with_key
    assert with_key["custom"]["stringData"] == yaml.safe_load(sealed)["stringData"]
    assert with_key["custom"]["sops"]["mac"] == yaml.safe_load(sealed)["sops"]["mac"]
    assert with_key["wrapper"]["data"] == {"a.env": inner}
    assert PASSWORD not in json.dumps(with_key)


@pytest.mark.parametrize("together", [False, True])
def test_its_neighbours_in_the_file_are_decrypted(offline, tree, sops, together):
    def secret(name, **metadata):
        return manifest("v1", "Secret", name, {"stringData": {"a": PASSWORD}}, **metadata)

    objects = [secret("first"), secret("sealed", annotations=DISABLED), secret("last")]
    parts = [objects] if together else objects
    source = tree({"a.yaml": "---\n".join(sops.encrypt("a.yaml", part, ONLY_DATA) for part in parts)})
    result = deployable(offline, source, **sops.environment)
    assert [result["first"], result["last"]] == [objects[0], objects[2]]
    assert result["sealed"]["stringData"]["a"].startswith("ENC[") and "sops" in result["sealed"]


def test_a_sealed_object_is_stored_sealed(shop, tree, sops):
    sealed = sops.encrypt("a.env", f"A={PASSWORD}")
    source = tree({"a.yaml": manifest("v1", "Secret", "a", {"stringData": {"a.env": sealed}}, annotations=DISABLED)})
    shop.run("apply", source)
    assert base64.b64decode(shop.get("Secret", "a")["data"]["a.env"]).decode() == sealed
    shop.run("plan", source, "--age-key-file", sops.key_file)


@pytest.mark.parametrize("name", ["s.yaml", "s.env"])
def test_keys_are_found_wherever_sops_finds_them(offline, sops, tmp_path, name):
    def age_key(*flags):
        text = run(tool("age-keygen"), *flags).stdout
        return re.findall(r"age1\w+", text)[0], re.findall(r"AGE-SECRET-KEY-\S+", text)[0]

    def ssh_key(kind, passphrase=""):
        file = tmp_path / f"{kind}{passphrase}"
        run("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", file)
        return file.with_suffix(".pub").read_text().strip(), file

    (public, key), (_, other), (quantum, quantum_key) = age_key(), age_key(), age_key("-pq")
    (edwards, edwards_file), (rsa, rsa_file), (_, locked) = (
        ssh_key("ed25519"),
        ssh_key("rsa"),
        ssh_key("ed25519", "phrase"),
    )
    write_tree(tmp_path, {"my key": key, "by-recipient": f'[ "$SOPS_AGE_RECIPIENT" = {public} ] && echo {key}'})
    for number, (recipient, env, home) in enumerate(
        [
            (public, {"SOPS_AGE_KEY": f"{other} {key}\t{other}"}, {}),
            (quantum, {"SOPS_AGE_KEY": quantum_key}, {}),
            (public, {"SOPS_AGE_KEY_CMD": f"cat '{tmp_path}/my key'"}, {}),
            (f"{edwards},{public}", {"SOPS_AGE_KEY_CMD": f"sh {tmp_path}/by-recipient"}, {}),
            (public, {"SOPS_AGE_KEY": key, "SOPS_AGE_KEY_FILE": "/absent", "SOPS_AGE_KEY_CMD": "false"}, {}),
            (edwards, {"SOPS_AGE_SSH_PRIVATE_KEY_FILE": str(edwards_file)}, {}),
            (rsa, {"SOPS_AGE_SSH_PRIVATE_KEY_CMD": f"cat {rsa_file}"}, {}),
            (edwards, {}, {".ssh/id_ed25519": edwards_file.read_text()}),
            (rsa, {}, {".ssh/id_rsa": rsa_file.read_text(), ".ssh/id_ed25519": locked.read_text()}),
        ]
    ):
        folder = write_tree(tmp_path / str(number), home | {name: SECRET if name == "s.yaml" else f"A={PASSWORD}"})
        write_tree(folder, {"kustomization.yaml": {"configMapGenerator": [{"name": "a", "files": [name]}]}})
        env = offline.environment(env | {"HOME": str(folder)})
        run(tool("sops"), "--encrypt", "--in-place", "--age", recipient, name, env=env, cwd=folder)
        theirs = run(tool("sops"), "--decrypt", name, env=env, cwd=folder).stdout
        assert documents(offline("build", folder, "--decrypt", env=env))[0]["data"] == {name: theirs}, number


def test_a_key_that_cannot_be_used_is_named_but_not_shown(offline, sops, tmp_path):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "phrase", "-f", tmp_path / "locked")
    env = {
        "SOPS_AGE_SSH_PRIVATE_KEY_FILE": str(tmp_path / "locked"),
        "SOPS_AGE_KEY": "AGE-SECRET-KEY-1HUSH",
        "SOPS_AGE_KEY_CMD": "sh -c 'echo HUSH >&2; exit 1'",
        "SOPS_AGE_SSH_PRIVATE_KEY_CMD": "yes HUSH",
    }
    error = offline("build", "-", "--decrypt", stdin=sops.encrypt("s.yaml", SECRET), env=env, code=2).stderr
    for words in ["locked with a passphrase", "SOPS_AGE_KEY is not of the form", "SOPS_AGE_KEY_CMD failed", "64 MiB"]:
        assert words in error
    assert "HUSH" not in error


def test_an_object_that_is_sealed_for_another_key_stands_beside_an_encrypted_patch(offline, tree, sops, tmp_path):
    foreign = Sops(tmp_path).encrypt("a.yaml", marked(SECRET, DISABLED), ONLY_DATA)
    files = {"a.yaml": foreign, "b.yaml": text("b"), "patch.yaml": sops.encrypt("patch.yaml", text("b", "patched"))}
    source = tree(
        files | {"kustomization.yaml": {"resources": ["a.yaml", "b.yaml"], "patches": [{"path": "patch.yaml"}]}}
    )
    result = deployable(offline, source, **sops.environment)
    assert result["b"]["data"] == {"key": "patched"}
    assert result["login"]["stringData"] == yaml.safe_load(foreign)["stringData"]


def test_what_an_encrypted_kustomization_or_download_gives_is_masked(offline, sops, host):
    host.routes["/b.yaml"] = sops.encrypt("b.yaml", text("b", "downloaded-word"), ONLY_DATA).encode()
    top = {"resources": ["a.yaml", f"{host.url}/b.yaml?token=1"], "commonAnnotations": {"note": PASSWORD}}
    files = {"a.yaml": text("a"), "kustomization.yaml": sops.encrypt("k.yaml", top, "--encrypted-regex=^note$")}
    grpcurl = offline.serve("build", "--allow-host", host.address).grpcurl
    for edits in [{}, {"overrides": {"namespace": "shop"}}]:
        manifests = built(grpcurl, {"files": files, "decryption": {"age_keys": [sops.key]}} | edits)
        assert manifests["a"]["sensitiveFields"] == ["/metadata/annotations/note"]
        assert manifests["b"]["sensitiveFields"] == ["/data/key", "/metadata/annotations/note"]
