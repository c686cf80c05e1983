"""Flux's trees, artifacts and variables, and SOPS, beside the real programs."""

import base64
import hashlib
import json
import re
import textwrap
from urllib.parse import parse_qsl
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml

from rig import free_port, run, tool, write_tree
from rig.builds import built, documents, names, refused, text
from rig.hosting import REGISTRY_LOGIN, basic, registry, registry_program, tar_gz
from rig.objects import config_map, deployment, manifest

PASSWORD = "correct-horse-battery"
SECRET = manifest("v1", "Secret", "login", {"stringData": {"password": PASSWORD}})
ONLY_DATA = "--encrypted-regex=^(data|stringData)$"
VARIABLES = {"name": "web", "count": "3", "file": "dir/app.tar.gz", "ports": "[{port: 80}]", "quote": '"', "empty": ""}
SUBSTITUTED = r"""
apiVersion: example.test/v1
kind: Sample
metadata:
  name: ${name}-sample
  labels:
    ${name}/tier: ${tier:=front}
spec:
  replicas: ${count}
  text: ${quote}${count}${quote}
  ports: ${ports}
  nothing: ${empty}
  forms:
  - ${unset=a} ${empty:-b} ${unset:=${name}} ${#name} ${name^} ${name^^} ${name,,}
  - ${file:4} ${file:4:3} ${file#*/} ${file##*.} ${file%.*} ${file%%.*}
  - ${file/./-} ${file//./-} ${file/#dir/x} ${file/%gz/xz} $name $$ $${name}
  script: |
    echo "${name}: $HOME"
    exit ${count}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: left-alone
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
data:
  key: ${name} $$
"""


class Sops:
    def __init__(self, folder):
        self.folder, self.key_file = folder, folder / "key.txt"
        run(tool("age-keygen"), "--output", self.key_file)
        self.key = self.key_file.read_text()
        self.environment = {"SOPS_AGE_KEY_FILE": str(self.key_file)}

    def __call__(self, verb, name, content, *flags):
        file = write_tree(self.folder, {name: content}) / name
        recipient = ["--age", re.search(r"age1\w+", self.key)[0]] if verb == "--encrypt" else []
        env = self.environment | {"HOME": str(self.folder)}
        return run(tool("sops"), verb, *recipient, *flags, file, env=env, cwd=self.folder).stdout

    def encrypt(self, name, content, *flags):
        return self("--encrypt", name, content, *flags)


@pytest.fixture(scope="module")
def sops(tmp_path_factory):
    return Sops(tmp_path_factory.mktemp("sops"))


@pytest.fixture(scope="module")
def oci(tmp_path_factory):
    program = registry_program() or pytest.skip("docker-registry is neither installed nor on offer from apt")
    with registry(program, tmp_path_factory.mktemp("registry")) as address:
        yield address


def flags(variables):
    return [f"--var={name}={value}" for name, value in variables.items()]


def docker_config(address):
    return json.dumps({"auths": {address: {"auth": basic(*REGISTRY_LOGIN).split()[1]}}})


def push(offline, url, source):
    where = ["--source=https://git.example/shop", "--revision=main@sha1:" + "0" * 40]
    command = [tool("flux"), "push", "artifact", url, "--path", source, *where, "--creds", ":".join(REGISTRY_LOGIN)]
    return run(*command, "--output=json", env=offline.environment()).json["digest"]


def test_a_tree_is_built_as_flux_builds_it(offline, tree, tmp_path):
    source = tree(
        {
            "apps/sample.yaml": SUBSTITUTED,
            "apps/deep/er/web.yml": deployment("web"),
            "apps/ignored.json": json.dumps(config_map("json")),
            "apps/own/kustomization.yaml": {"namePrefix": "own-", "resources": ["../../outside.yaml"]},
            "apps/own/unlisted.yaml": text("unlisted"),
            "apps/z.yaml": manifest("v1", "Namespace", "shop"),
            "outside.yaml": text("outside", "${name}"),
        }
    )
    spec = {
        "interval": "1m",
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": "x"},
        "targetNamespace": "shop",
    }
    spec |= {"postBuild": {"substitute": VARIABLES}, "images": [{"name": "example.com/web", "newTag": "2"}]}
    write_tree(
        tmp_path, {"flux.yaml": manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "x", {"spec": spec})}
    )
    ours = offline(
        "build", source / "apps", "--flux", "--target-namespace=shop", "--image=example.com/web:2", *flags(VARIABLES)
    )
    command = [
        "build",
        "kustomization",
        "x",
        "--dry-run",
        "--path",
        source / "apps",
        "--kustomization-file",
        tmp_path / "flux.yaml",
    ]
    theirs = documents(run(tool("flux"), *command, env=offline.environment(), cwd=tmp_path))
    for metadata in (document["metadata"] for document in theirs):
        labels = {key: value for key, value in metadata.pop("labels").items() if "fluxcd.io" not in key}
        metadata |= {"labels": labels} if labels else {}
    assert len(theirs) == 5
    assert documents(ours) == theirs


@pytest.mark.parametrize("how", [[], ["--flux"]])
def test_a_quoted_string_stays_a_string(offline, tree, how):
    data = """data:\n  a: "${word}"\n  b: '${number}'\n  c: "${odd}"\n"""
    source = tree(
        {"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n    d: '${word}'\n" + data}
    )
    variables = {"word": "yes", "number": "004", "odd": 'a: "b" #\'c'}
    [result] = documents(offline("build", source, *how, *flags(variables)))
    assert list(result["data"].values()) == list(variables.values())
    assert result["metadata"]["annotations"] == {"d": "yes"}


def test_patches_and_generators_keep_quotes_and_their_absence(offline, tree):
    kustomization = """
        resources: [web.yaml]
        labels: [{pairs: {label: "${n}"}, includeSelectors: true}]
        configMapGenerator: [{name: a, literals: ["n=${n}"]}]
        patches:
        - target: {kind: Deployment}
          patch: |
            - op: add
              path: /spec/replicas
              value: ${n}
            - op: add
              path: /spec/template/spec/hostname
              value: "${n}"
        - patch: |
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: web}
            spec:
              minReadySeconds: ${n}
              template: {spec: {subdomain: "${n}"}}
    """
    source = tree({"web.yaml": deployment("web"), "kustomization.yaml": textwrap.dedent(kustomization)})
    generated, web = documents(offline("build", source, "--var=n=004"))
    spec, pod = web["spec"], web["spec"]["template"]["spec"]
    assert [spec["replicas"], spec["minReadySeconds"]] == [4, 4]
    assert [pod["hostname"], pod["subdomain"], spec["selector"]["matchLabels"]["label"], generated["data"]["n"]] == [
        "004"
    ] * 4


def test_an_undefined_variable_is_an_error_but_only_if_there_are_variables(offline):
    error = offline("build", "-", "--var=other=1", stdin=text("a", "${missing}"), code=2).stderr
    assert "ConfigMap a: data.key: the variable missing is not defined" in error
    assert "${missing}" in offline("build", "-", stdin=text("a", "${missing}")).stdout


def test_variables_from_the_cluster_are_read_as_the_caller_and_stay_masked(capstan, plane, namespace, tree):
    plane.api.create(config_map("vars", namespace=namespace) | {"data": {"a": "map", "b": "map", "token": "map"}})
    plane.api.create(manifest("v1", "Secret", "vars", {"stringData": {"token": PASSWORD + "\n"}}, namespace=namespace))
    web = deployment("web")
    web["spec"]["template"]["spec"]["containers"][0]["args"] = ["--token=${token^^}"]
    source = tree({"a.yaml": [config_map("a", "${a} ${b}"), web]})
    given = ["-n", namespace, "--var=a=flag", *(f"--vars-from={each}" for each in ["cm/vars", "secret/vars", "cm/no?"])]

    assert documents(capstan("build", source, *given))[0]["data"] == {"key": "flag map"}
    plan = capstan("plan", source, *given, code=1).output
    assert "flag map" in plan
    assert PASSWORD not in plan.lower()
    assert "does not exist" in capstan("build", source, *given, "--vars-from=cm/no", code=2).stderr
    assert "forbidden" in capstan("build", source, *given, "--as", plane.user().name, code=2).stderr
    for broken in [text("${token}"), text("a") + "spec: ${token}${colon}", text("a") + "spec: {'${token}': '${no}'}"]:
        assert PASSWORD not in capstan("build", "-", *given, "--var=colon=: x", stdin=broken, code=2).output


def test_a_flux_artifact_with_a_sops_secret_is_planned_and_applied(capstan, api, namespace, tree, sops, oci):
    source = tree(
        {"prod/secret.yaml": sops.encrypt("s.yaml", SECRET, ONLY_DATA), "prod/map.yaml": text("map", "${tier}")}
    )
    url = f"oci://{oci}/team/shop"
    digest = push(capstan, f"{url}:v1", source)
    given = [
        "--flux",
        "--path=prod",
        "--var=tier=front",
        "-n",
        namespace,
        "--set=shop",
        "--age-key-file",
        sops.key_file,
    ]
    assert "docker login" in capstan("plan", f"{url}:v1", *given, code=2).stderr

    write_tree(capstan.home, {".docker/config.json": docker_config(oci)})
    outputs = (
        capstan("plan", f"{url}:v1", *given, code=1).output + capstan("apply", f"{url}:v1", *given, "--yes").output
    )
    encoded = base64.b64encode(PASSWORD.encode()).decode()
    assert PASSWORD not in outputs
    assert encoded not in outputs
    assert api.get("Secret", "login", namespace)["data"] == {"password": encoded}
    assert api.get("ConfigMap", "map", namespace)["data"] == {"key": "front"}
    capstan("plan", f"{url}@{digest}", *given)
    assert "was expected" in capstan("plan", f"{url}:v1", *given, "--digest=sha256:" + "0" * 64, code=2).stderr
    capstan("plan", f"{url}@sha256:{'0' * 64}", *given, code=2)


def test_dockers_credential_helper_is_asked(offline, tree, oci):
    push(offline, f"oci://{oci}/helped:latest", tree({"a.yaml": text("a")}))
    login = json.dumps(dict(zip(["Username", "Secret"], REGISTRY_LOGIN, strict=True)))
    helper = f"#!/bin/sh\nread -r host\n[ \"$1 $host\" = 'get {oci}' ] && echo '{login}'\n"
    write_tree(offline.home, {".docker/config.json": '{"credsStore": "rig"}', "docker-credential-rig": helper})
    (offline.home / "docker-credential-rig").chmod(0o755)
    assert names(offline("build", f"oci://{oci}/helped", env={"PATH": str(offline.home)})) == ["a"]


def test_a_registry_token_is_obtained_and_a_changed_layer_is_refused(offline, tree, oci, host):
    push(offline, f"oci://{oci}/relayed:v1", tree({"a.yaml": text("a")}))
    spoil = []

    def relay(path):
        def answer(exchange):
            if exchange.headers.get("Authorization") != "Bearer pull-token":
                return exchange.reply(401, b"", {"WWW-Authenticate": f'Bearer realm="{host.url}/token",service="rig"'})
            exchange.reply(200, fetch(path) + (b"\0" if spoil and "blobs" in path else b""))

        host.routes[path] = answer

    def fetch(path):
        headers = {"Authorization": basic(*REGISTRY_LOGIN), "Accept": "application/vnd.oci.image.manifest.v1+json"}
        return build_opener(ProxyHandler({})).open(Request(f"http://{oci}{path}", headers=headers)).read()

    def token(exchange):
        right = exchange.headers.get("Authorization") == basic(*REGISTRY_LOGIN) and "relayed%3Apull" in exchange.path
        exchange.reply(200 if right else 401, b'{"token": "pull-token"}')

    host.routes["/token"] = token
    relay("/v2/relayed/manifests/v1")
    relay("/v2/relayed/blobs/" + json.loads(fetch("/v2/relayed/manifests/v1"))["layers"][0]["digest"])
    grpcurl = offline.serve("build", "--allow-host", host.address).grpcurl
    source = {"url": f"oci://{host.address}/relayed:v1", "plain_http": True}
    refused(grpcurl, source, "PERMISSION_DENIED")
    source["credentials"] = {"docker_config": docker_config(host.address)}
    assert list(built(grpcurl, source)) == ["a"]
    spoil.append(True)
    assert "was expected" in refused(grpcurl, source, "INVALID_ARGUMENT")


def test_an_identity_token_is_traded_and_the_archive_is_found_behind_a_signature(offline, tree, host):
    def store(collection, content, media_type):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        host.routes[f"/v2/app/{collection}/{digest}"] = content
        return {"mediaType": media_type, "digest": digest}

    layers = [store("blobs", b"signed", "text/plain"), store("blobs", tar_gz({"a.yaml": text("a")}), "a.tar+gzip")]
    index = json.dumps({"manifests": [store("manifests", json.dumps({"layers": layers}).encode(), "")]}).encode()

    def manifest(exchange):
        if exchange.headers.get("Authorization") != "Bearer pull-token":
            return exchange.reply(401, b"", {"WWW-Authenticate": f'Bearer Realm="{host.url}/token", service=rig'})
        exchange.reply(200 if "manifest.list.v2" in exchange.headers["Accept"] else 404, index)

    def token(exchange):
        form = dict(parse_qsl(exchange.body.decode()))
        wanted = {
            "grant_type": "refresh_token",
            "refresh_token": "r&1",
            "service": "rig",
            "scope": "repository:app:pull",
        }
        exchange.reply(200 if form.items() > wanted.items() else 401, b'{"token": "", "access_token": "pull-token"}')

    host.routes |= {"/v2/app/manifests/v1": manifest, "/token": token}
    config = tree({"config.json": json.dumps({"auths": {host.address: {"auth": "MDAwMDo=", "identitytoken": "r&1"}}})})
    result = offline("build", f"oci://{host.address}/app:v1", "--plain-http", env={"DOCKER_CONFIG": str(config)})
    assert names(result) == ["a"]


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
