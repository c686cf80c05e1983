"""Sources in OCI registries."""

import base64
import hashlib
import json
from urllib.parse import parse_qsl
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from rig import Authority, run, tool, write_tree
from rig.builds import built, names, refused, text
from rig.hosting import REGISTRY_LOGIN, Host, basic, registry, registry_program, tar_gz
from rig.sops import ONLY_DATA, PASSWORD, SECRET
from rig.tunnel import Tunnel


@pytest.fixture(scope="module")
def oci(tmp_path_factory):
    program = registry_program() or pytest.skip("docker-registry is neither installed nor on offer from apt")
    with registry(program, tmp_path_factory.mktemp("registry")) as address:
        yield address


def docker_config(address):
    return json.dumps({"auths": {address: {"auth": basic(*REGISTRY_LOGIN).split()[1]}}})


def push(offline, url, source):
    where = ["--source=https://git.example/shop", "--revision=main@sha1:" + "0" * 40]
    command = [tool("flux"), "push", "artifact", url, "--path", source, *where, "--creds", ":".join(REGISTRY_LOGIN)]
    return run(*command, "--output=json", env=offline.environment()).json["digest"]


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


def test_an_allowed_registry_may_name_its_token_service_and_its_blob_store(offline, tmp_path, other_host):
    # The proxy leads every name to the test's own server. The made-up names come first, to show that it is used.
    registries = {
        "registry.rig.test": ("registry.rig.test", "login.rig.test", "store.other.test"),
        "docker.io": ("index.docker.io", "auth.docker.io", "production.cloudflare.docker.com"),
        "ghcr.io": ("ghcr.io", "ghcr.io", "pkg-containers.githubusercontent.com"),
    }
    authority = Authority(tmp_path / "authority")
    pair = authority.issue("all", hosts=[name for hosts in registries.values() for name in hosts])
    with Host(tmp_path / "host", pair) as host, Tunnel(host.port) as proxy:
        blob = host.publish("team/app", "v1", {"a.yaml": text("a")})
        layer, listing = host.routes[blob], host.routes["/v2/team/app/manifests/v1"]
        host.routes["/token"] = b'{"token": "pull-token"}'
        host.routes["/stored"] = lambda ask: ask.reply(400 if "Authorization" in ask.headers else 200, layer)

        def serve(realm, store):
            challenge = {"WWW-Authenticate": f'Bearer realm="{realm}/token"'}
            host.routes["/v2/team/app/manifests/v1"] = lambda ask: (
                ask.reply(200, listing) if "Authorization" in ask.headers else ask.reply(401, b"", challenge)
            )
            host.redirect(blob, f"{store}/stored")

        def source(url):
            return {"url": url, "credentials": {"ca_certificates": authority.cert.read_text()}}

        env = {"HTTPS_PROXY": f"http://127.0.0.1:{proxy.port}"}
        grpcurl = offline.serve("build", "--allow-host", ",".join(registries), env=env).grpcurl
        for name, (real, realm, store) in registries.items():
            serve(f"https://{realm}", f"https://{store}")
            proxy.opened.clear()
            assert list(built(grpcurl, source(f"oci://{name}/team/app:v1"))) == ["a"]
            assert {opened for opened, _ in proxy.opened} == {real, realm, store}

        for url in ["oci://login.rig.test/team/app:v1", "https://store.other.test/stored"]:
            refused(grpcurl, source(url), "PERMISSION_DENIED")
        for realm, store in [("store.other.test", "https://store.other.test"), ("login.rig.test", other_host.url)]:
            serve(f"https://{realm}", store)
            refused(grpcurl, source("oci://registry.rig.test/team/app:v1"), "PERMISSION_DENIED")
        assert not other_host.paths


def test_a_registry_leads_to_a_private_host_only_if_that_is_allowed_too(offline, tmp_path):
    authority = Authority(tmp_path / "authority")
    pair = authority.issue("all")
    with Host(tmp_path / "registry", pair) as host, Host(tmp_path / "inner", pair) as inner:
        blob = host.publish("app", "v1", {"a.yaml": text("a")})
        inner.routes["/stored"] = host.routes[blob]
        source = {"url": f"oci://{host.address}/app:v1", "credentials": {"ca_certificates": authority.cert.read_text()}}
        grpcurl = offline.serve("build", "--allow-host", host.address).grpcurl
        for name in ("localhost", "2130706433", "[::ffff:127.0.0.1]", "127.0.0.1"):
            host.redirect(blob, f"https://{name}:{inner.port}/stored")
            assert "not a public host" in refused(grpcurl, source, "PERMISSION_DENIED")
        assert not inner.paths
        assert list(
            built(offline.serve("build", "--allow-host", f"{host.address},{inner.address}").grpcurl, source)
        ) == ["a"]
