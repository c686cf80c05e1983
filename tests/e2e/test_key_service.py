"""SOPS files whose keys a real `sops keyservice` opens: with gpg, and with stand-ins for Vault and for a cloud."""

import base64
import json
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from rig import Process, free_port, run, tool, write_tree
from rig.builds import built, documents, refused
from rig.sops import ONLY_DATA, PASSWORD, SECRET, Sops


class Keyring:
    """Two PGP keys, and sops with them. The folder's name is short, since it holds sockets."""

    def __init__(self, folder, stack):
        self.folder, self.stack, closed = folder, stack, f"http://127.0.0.1:{free_port()}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GNUPGHOME": str(folder)}
        self.env |= {"HTTPS_PROXY": closed, "AWS_EC2_METADATA_DISABLED": "true", "SOPS_DISABLE_VERSION_CHECK": "1"}
        stack.callback(run, "gpgconf", "--kill", "gpg-agent", env=self.env)
        for name in ("ada", "bob"):
            run("gpg", "--batch", "--passphrase=", "--quick-generate-key", name, "future-default", env=self.env)
        listed = run("gpg", "--list-keys", "--with-colons", env=self.env).stdout.splitlines()
        self.ada, self.bob = [line.split(":")[9] for line in listed if line.startswith("fpr:")][::2]
        self.address = self.serve()

    def serve(self, **env):
        socket = self.folder / f"{free_port()}.sock"
        command = [tool("sops"), "keyservice", "--network=unix", f"--address={socket}"]
        self.stack.enter_context(Process(command, self.folder, self.env | env)).until(socket.exists, "listening")
        return f"unix://{socket}"

    def encrypt(self, name, content, *flags, **env):
        file = write_tree(self.folder, {name: content}) / name
        return run(tool("sops"), "--encrypt", *flags, file, env=self.env | env, cwd=self.folder).stdout


@pytest.fixture(scope="module")
def ring():
    if not shutil.which("gpg"):
        pytest.skip("gpg is not installed")
    with ExitStack() as stack:
        yield Keyring(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)


@pytest.fixture(scope="module")
def sealed(ring):
    return ring.encrypt("s.yaml", SECRET, ONLY_DATA, f"--pgp={ring.ada}")


def test_pgp_files_of_each_format_are_opened_and_stay_masked(capstan, api, namespace, tree, ring, sealed):
    plain = {"a.env": f"TOKEN={PASSWORD}\n", "a.ini": f"[db]\npassword = {PASSWORD}\n", "a.bin": PASSWORD}
    files = {name: ring.encrypt(name, content, f"--pgp={ring.bob}") for name, content in plain.items()}
    generator = {"name": "files", "files": list(plain), "options": {"disableNameSuffixHash": True}}
    source = tree(
        files | {"s.yaml": sealed, "kustomization.yaml": {"resources": ["s.yaml"], "secretGenerator": [generator]}}
    )
    given = [source, "-n", namespace, "--set=shop"]
    assert "--sops-keyservice" in capstan("plan", *given, code=2).stderr
    given.append(f"--sops-keyservice={ring.address}")
    assert PASSWORD not in capstan("plan", *given, code=1).output + capstan("apply", *given, "--yes", "-vv").output
    stored = api.get("Secret", "files", namespace)["data"] | api.get("Secret", "login", namespace)["data"]
    assert {key: base64.b64decode(value).decode() for key, value in stored.items()} == plain | {"password": PASSWORD}


def test_on_tcp_the_key_service_is_granted_as_the_servers_age_keys_are(capstan, plane, ring, sealed, sops):
    server = capstan.serve("build", "--sops-keyservice", ring.address, listen=f"127.0.0.1:{free_port()}")
    user = plane.user()
    grpcurl, source = server.grpcurl.with_token(user.token), {"text": sealed}
    for keys in ({}, {"ageKeys": [sops.key]}):
        assert "keys.capstan.dev" in refused(grpcurl, source | {"decryption": keys}, "PERMISSION_DENIED")
    own = {"text": sops.encrypt("s.yaml", SECRET, ONLY_DATA), "decryption": {"ageKeys": [sops.key]}}
    assert PASSWORD in built(grpcurl, own)["login"]["text"]

    plane.grant(
        user, [{"apiGroups": ["capstan.dev"], "resources": ["keys"], "resourceNames": ["age"], "verbs": ["use"]}]
    )
    assert PASSWORD in built(grpcurl, source, deployable=True)["login"]["text"]
    assert "no key service that a request names" in refused(
        grpcurl, source | {"decryption": {"keyServices": [ring.address]}}, "PERMISSION_DENIED"
    )
    assert PASSWORD not in server.process.output


@pytest.mark.parametrize("name", ["s.yaml", "s.env"])
def test_key_groups_need_as_many_keys_as_their_threshold(offline, ring, sops, tree, tmp_path, name):
    ages = [{"age": [run(tool("age-keygen"), "-y", each.key_file).stdout.strip()]} for each in (sops, Sops(tmp_path))]
    rules = {"creation_rules": [{"shamir_threshold": 2, "key_groups": [*ages, {"pgp": [ring.ada]}]}]}
    config = write_tree(tmp_path, {"rules.yaml": rules}) / "rules.yaml"
    text = ring.encrypt(
        name, f"password={PASSWORD}\n" if name == "s.env" else {"password": PASSWORD}, f"--config={config}"
    )
    source = tree({name: text, "kustomization.yaml": {"configMapGenerator": [{"name": "a", "files": [name]}]}})
    service, key = f"--sops-keyservice={ring.address}", f"--age-key-file={sops.key_file}"
    assert PASSWORD in offline("build", source, service, key).stdout
    assert PASSWORD in offline("build", source, key, f"--age-key-file={tmp_path}/key.txt").stdout
    for one in (service, key):
        assert "it takes 2 of its key groups, and 1 can be opened" in offline("build", source, one, code=2).stderr


def test_vault_is_asked_only_where_the_operator_allows_it(offline, ring, host):
    def transit(ask):
        [(field, value)] = json.loads(ask.body).items()
        data = {"ciphertext": f"vault:v1:{value}"} if field == "plaintext" else {"plaintext": value.split(":")[2]}
        ask.reply(200 if ask.headers["X-Vault-Token"] == "root" else 403, json.dumps({"data": data}).encode())

    host.routes |= {f"/v1/transit/{verb}/shop": transit for verb in ("encrypt", "decrypt")}
    text = ring.encrypt(
        "s.yaml", SECRET, ONLY_DATA, f"--hc-vault-transit={host.url}/v1/transit/keys/shop", VAULT_TOKEN="root"
    )
    service = f"--sops-keyservice={ring.serve(VAULT_TOKEN='root')}"
    assert host.address in refused(
        offline.serve("build", service).grpcurl, {"text": text}, "PERMISSION_DENIED", deployable=True
    )
    assert "/v1/transit/decrypt/shop" not in host.paths
    allowed = offline.serve("build", service, "--allow-host", host.address).grpcurl
    assert PASSWORD in built(allowed, {"text": text}, deployable=True)["login"]["text"]


def test_a_cloud_key_is_asked_for_with_its_name_and_context(offline, ring, host):
    def kms(ask):
        calls.append(asked := json.loads(ask.body))
        ask.reply(
            200,
            json.dumps({"CiphertextBlob": asked.get("Plaintext"), "Plaintext": asked.get("CiphertextBlob")}).encode(),
        )

    calls, host.routes["/"], arn = [], kms, "arn:aws:kms:eu-west-1:111122223333:key/shop"
    env = {"AWS_ENDPOINT_URL": host.url, "AWS_ACCESS_KEY_ID": "rig", "AWS_SECRET_ACCESS_KEY": "rig"}
    text = ring.encrypt("s.yaml", SECRET, ONLY_DATA, f"--kms={arn}", "--encryption-context=team:shop,tier:1", **env)
    [secret] = documents(offline("build", "-", "--sops-keyservice", ring.serve(**env), stdin=text))
    assert secret["stringData"] == {"password": PASSWORD}
    assert [(one["KeyId"], one["EncryptionContext"]) for one in calls] == [(arn, {"team": "shop", "tier": "1"})] * 2


def test_a_service_that_cannot_help_says_why(offline, ring, sealed, tmp_path):
    def build(*addresses, code=2):
        return offline("build", "-", *[f"--sops-keyservice={each}" for each in addresses], stdin=sealed, code=code)

    (empty := ring.folder / "empty").mkdir(mode=0o700)
    ring.stack.callback(run, "gpgconf", "--kill", "gpg-agent", env=ring.env | {"GNUPGHOME": str(empty)})
    absent, keyless = f"tcp://127.0.0.1:{free_port()}", ring.serve(GNUPGHOME=str(empty))
    assert f"the key service at {absent} does not answer" in build(absent).stderr
    assert "cannot use the pgp key" in build(keyless).stderr
    assert PASSWORD in build(absent, keyless, ring.address, code=0).stdout
    assert "on loopback" in build("tcp://keys.rig.test:5000").stderr
    assert "on loopback" in offline("serve", "build", "--sops-keyservice=keys.sock", code=2).stderr
    refused(
        offline.serve("build", "--sops-keyservice", absent).grpcurl, {"text": sealed}, "UNAVAILABLE", deployable=True
    )
