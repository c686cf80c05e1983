"""Sources over HTTP and in git repositories."""

import hashlib
import os
import shutil
import ssl
import zlib

import pytest

from rig import Authority, run, tool
from rig.builds import BUILD, built, documents, names, refused, text
from rig.hosting import Host, basic, tar_gz
from rig.objects import manifest


def app(name):
    return {"deploy/kustomization.yaml": {"resources": ["map.yaml"]}, "deploy/map.yaml": text(name)}


def test_a_download_is_tried_again_after_5xx_but_not_after_404(offline, host):
    answers = [(503, b""), (500, b""), (200, text("late").encode())]
    host.routes["/late.yaml"] = lambda exchange: exchange.reply(*answers.pop(0))
    host.redirect("/a/b/latest", "/late.yaml")
    assert names(offline("build", f"{host.url}/a/b/latest")) == ["late"]
    assert "404" in offline("build", f"{host.url}/a/b/gone.yaml", code=2).stderr
    assert host.paths.count("/a/b/gone.yaml") == 1


def test_a_download_is_not_tried_again_sooner_than_the_server_allows(offline, host):
    host.routes["/busy.yaml"] = lambda exchange: exchange.reply(429, b"", {"Retry-After": "3600"})
    assert "429" in offline("build", f"{host.url}/busy.yaml", code=2).stderr
    assert host.paths == ["/busy.yaml"]


def test_credentials_in_a_url_are_sent_to_its_host_alone_and_never_shown(offline, host, other_host):
    host.required = basic("me", "s3cret")
    host.redirect("/a.yaml", f"{other_host.url}/a.yaml")
    other_host.routes["/a.yaml"] = text("a").encode()
    assert names(offline("build", f"http://me:s3cret@{host.address}/a.yaml")) == ["a"]
    assert other_host.authorizations == {None}
    for path in ["gone.yaml?token=s3cret", "org/gone.git", "org/gone.git//a?ref=main"]:
        for user in ["me:s3cret", "s3cret", "me:s3cret-wrong"]:
            assert "s3cret" not in offline("build", "-v", f"http://{user}@{host.address}/{path}", code=2).output


def test_an_archive_is_checked_against_its_digest(offline, host):
    archive = host.routes["/flux/app/1234.tar.gz"] = tar_gz({"prod/a.yaml": text("a")})
    build = ["build", f"{host.url}/flux/app/1234.tar.gz", "--path=prod", "--digest"]
    assert names(offline(*build, f"sha256:{hashlib.sha256(archive).hexdigest()}")) == ["a"]
    assert names(offline(*build, f"sha512:{hashlib.sha512(archive).hexdigest()}")) == ["a"]
    assert "was expected" in offline(*build, "sha256:" + "0" * 64, code=2).stderr


def test_each_form_of_git_url_gives_what_kustomize_gives(offline, host):
    first = host.commit("org/shop", app("first"))
    host.git("org/shop", "tag", "--annotate", "--message=One", "v1")
    host.git("org/shop", "branch", "release/1")
    host.commit("org/shop", app("second"))
    (host.folder / "org/shop.git").symlink_to("shop")
    for url, name in [
        (f"{host.url}/org/shop.git/deploy", "second"),
        (f"{host.url}/org/shop/deploy?timeout=2m", "second"),
        (f"{host.url}/org/shop//deploy?ref=v1&timeout=120", "first"),
        (f"git::{host.url}/org/shop/deploy?version=release/1", "first"),
        (f"file://{host.folder}/org/shop//deploy?ref={first}", "first"),
    ]:
        ours = offline("build", url)
        assert names(ours) == [name]
        assert ours.stdout == run(tool("kustomize"), "build", url, env=offline.environment()).stdout


def test_remote_bases_and_submodules(offline, host, tree):
    library = host.commit("org/library", app("pinned"))
    host.commit("org/library", app("newer"))
    files = {"kustomization.yaml": {"resources": ["vendor/deploy"]}}
    host.commit("org/shop", files, submodules={"vendor": ("../library", library)})
    host.routes["/extra.yaml"] = text("extra").encode()
    source = tree(
        {"kustomization.yaml": {"namePrefix": "p-", "resources": [f"{host.url}/org/shop", f"{host.url}/extra.yaml"]}}
    )
    assert names(offline("build", source)) == ["p-extra", "p-pinned"]
    assert "vendor" in offline("build", f"{host.url}/org/shop?submodules=false", code=2).stderr


def test_a_commit_is_fetched_once_and_a_branch_is_followed(offline, host):
    url = f"{host.url}/org/shop//deploy"
    commit = host.commit("org/shop", {"deploy/a.yaml": text("first")})
    offline("build", url)
    cold = len(host.paths)
    assert names(offline("build", f"{url}?ref={commit}")) == ["first"]
    assert len(host.paths) == cold
    offline("build", url)
    assert len(host.paths) - cold < cold
    host.commit("org/shop", {"deploy/a.yaml": text("second")})
    assert names(offline("build", url)) == ["second"]


def test_a_ref_is_never_an_option_and_a_slow_host_times_out(offline, host):
    assert "is not the name of a branch" in offline("build", f"{host.url}/org/shop.git?ref=--help", code=2).stderr
    assert not host.paths
    host.routes["/org/slow.git/info/refs"] = lambda exchange: None
    assert "did not finish" in offline("build", f"{host.url}/org/slow.git?timeout=300ms", code=2).stderr


def test_a_link_cannot_lead_out_of_a_repository(offline, host, tree):
    outside = tree({"private.yaml": text("private")})
    (host.folder / "org/shop").mkdir(parents=True)
    (host.folder / "org/shop/a.yaml").symlink_to(outside / "private.yaml")
    host.commit("org/shop", {})
    assert "leads outside" in offline("build", f"{host.url}/org/shop//", code=2).stderr


def test_a_server_fetches_only_from_allowed_hosts(offline, host, other_host):
    grpcurl = offline.serve("build", "--allow-host", host.address).grpcurl
    library = other_host.commit("org/library", {"a.yaml": text("a")})
    commit = host.commit("org/shop", {"a.yaml": text("shop")})
    host.commit("org/outer", {"a.yaml": text("a")}, submodules={"lib": (f"{other_host.url}/org/library", library)})
    host.redirect("/away.yaml", f"{other_host.url}/a.yaml")
    host.redirect("/org/away.git/info/refs", f"{other_host.url}/org/library/info/refs?service=git-upload-pack")
    host.redirect("/org/renamed.git/info/refs", "/org/shop/info/refs?service=git-upload-pack")
    for url in [
        f"{other_host.url}/a.yaml",
        f"{other_host.url}/org/library//",
        f"oci://{other_host.address}/app:v1",
        f"ssh://git@{other_host.address}/org/library",
        f"file://{other_host.folder}/org/library",
        f"{host.url}/away.yaml",
        f"{host.url}/org/away.git",
        f"{host.url}/org/outer//",
    ]:
        refused(grpcurl, {"url": url}, "PERMISSION_DENIED")
    assert not other_host.paths
    reply = grpcurl(BUILD, {"source": {"url": f"{host.url}/org/renamed.git?ref=main"}}).messages
    assert reply[0]["revision"] == f"main@sha1:{commit}"
    assert reply[1]["manifests"][0]["origin"] == {"file": f"{host.url}/org/renamed.git//a.yaml", "line": 1}


def test_a_remote_base_is_held_to_the_allowed_hosts(offline, other_host):
    files = {"kustomization.yaml": f"resources: ['{other_host.url}/org/library']"}
    refused(offline.serve("build").grpcurl, {"files": files}, "PERMISSION_DENIED")
    assert not other_host.paths


def test_a_cached_checkout_is_not_shown_to_a_caller_without_its_credentials(offline, tmp_path):
    authority = Authority(tmp_path / "authority")
    with Host(tmp_path / "host", authority.issue("git")) as host:
        host.required = basic("me", "s3cret")
        url = f"{host.url}/org/shop//?ref={host.commit('org/shop', {'a.yaml': text('private')})}"
        grpcurl = offline.serve("build", "--allow-host=127.0.0.1").grpcurl
        trust = {"ca_certificates": authority.cert.read_text()}
        assert "private" in built(
            grpcurl, {"url": url, "credentials": trust | {"username": "me", "password": "s3cret"}}
        )
        for credentials in [trust, trust | {"username": "me", "password": "guess"}]:
            refused(grpcurl, {"url": url, "credentials": credentials}, "PERMISSION_DENIED")


FAKE_SSH = """\
#!/bin/sh
# Stands in for ssh and its server: it checks the key, and runs the command here.
for word; do
  [ "$previous" = -i ] && key=$(cat "$word")
  previous=$word
done
[ "$key" = "right key" ] || { echo "Permission denied (publickey)." >&2; exit 255; }
exec sh -c "$word"
"""


def test_git_over_ssh_uses_the_key_of_the_request(offline, host, tree):
    host.commit("org/shop", {"a.yaml": text("a")})
    programs = tree({"ssh": FAKE_SSH})
    (programs / "ssh").chmod(0o755)
    grpcurl = offline.serve(
        "build", "--allow-host", host.address, env={"PATH": f"{programs}:{os.environ['PATH']}"}
    ).grpcurl
    url = f"ssh://git@{host.address}{host.folder}/org/shop//"
    assert list(built(grpcurl, {"url": url, "credentials": {"ssh_key": "right key", "known_hosts": "any"}})) == ["a"]
    refused(grpcurl, {"url": url, "credentials": {"ssh_key": "wrong key", "known_hosts": "any"}}, "PERMISSION_DENIED")


@pytest.mark.parametrize("reference", ["login", "token:value"])
def test_credentials_come_from_a_secret(capstan, api, namespace, host, reference):
    data = {"login": {"username": "me", "password": "s3cret\n"}, "token": {"value": "t0ken"}}
    name = reference.split(":")[0]
    head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}}
    api.create(head | {"stringData": data[name]})
    host.required = {"login": basic("me", "s3cret"), "token": "Bearer t0ken"}[name]
    host.routes["/a.yaml"] = text("a").encode()
    result = capstan("build", f"{host.url}/a.yaml", "--credentials-secret", f"{namespace}/{reference}")
    assert documents(result)[0]["data"] == {"key": "1"}


@pytest.mark.parametrize("damage", ["a file goes", "a folder goes", "a file is cut", "a file changes", "a file comes"])
def test_a_cached_checkout_that_was_damaged_is_fetched_again(offline, host, damage):
    files = {"a.yaml": text("a"), "b.yaml": text("b"), "more/c.yaml": text("c")}
    build = ["build", "-R", f"{host.url}/org/shop//?ref={host.commit('org/shop', files)}"]
    whole = offline(*build).stdout
    [file] = offline.home.glob(".cache/capstan/**/b.yaml")
    {
        "a file goes": file.unlink,
        "a folder goes": lambda: shutil.rmtree(file.with_name("more")),
        "a file is cut": lambda: file.write_text(""),
        "a file changes": lambda: file.write_text(text("z")),
        "a file comes": lambda: file.with_name("d.yaml").write_text(text("d")),
    }[damage]()
    assert offline(*build).stdout == whole
    requests = len(host.paths)
    assert offline(*build).stdout == whole
    assert len(host.paths) == requests


def test_a_repository_may_use_sha256(offline, host):
    for name in ("library", "shop"):
        (host.folder / "org" / name).mkdir(parents=True)
        host.git(f"org/{name}", "init", "--quiet", "--object-format=sha256", "--initial-branch=main")
    library = host.commit("org/library", app("pinned"))
    files = {"kustomization.yaml": {"resources": ["vendor/deploy"]}}
    commit = host.commit("org/shop", files, submodules={"vendor": ("../library", library)})
    for url in [f"{host.url}/org/shop//?ref={commit}", f"file://{host.folder}/org/shop"]:
        assert names(offline("build", url)) == ["pinned"]
    grpcurl = offline.serve("build", "--allow-host", host.address).grpcurl
    reply = grpcurl(BUILD, {"source": {"url": f"{host.url}/org/shop//?ref=main"}}).messages
    assert reply[0]["revision"] == f"main@sha256:{commit}"


@pytest.mark.parametrize("keys", [("ca.crt", "tls.crt", "tls.key"), ("caFile", "certFile", "keyFile")])
def test_the_certificates_of_a_flux_secret_are_used_for_its_own_host_alone(capstan, api, namespace, tmp_path, keys):
    authority = Authority(tmp_path / "authority")
    client = authority.issue("client")
    data = dict(zip(keys, [file.read_text() for file in (authority.cert, client.cert, client.key)], strict=True))
    api.create(manifest("v1", "Secret", "tls", {"stringData": data}, namespace=namespace))
    api.create(manifest("v1", "Secret", "ca", {"stringData": {keys[0]: data[keys[0]]}}, namespace=namespace))
    with Host(tmp_path / "a", authority.issue("a")) as host, Host(tmp_path / "b", authority.issue("b")) as other:
        for server, mode in [(host, ssl.CERT_REQUIRED), (other, ssl.CERT_OPTIONAL)]:
            server.tls.verify_mode = mode
            server.tls.load_verify_locations(authority.cert)
        host.commit("org/shop", {"a.yaml": text("a")})
        host.publish("shop", "v1", {"a.yaml": text("a")})
        host.redirect("/a.yaml", f"{other.url}/a.yaml")
        other.routes["/a.yaml"] = lambda ask: ask.reply(
            200, text("b" if ask.connection.getpeercert() else "a").encode()
        )
        for url in [f"{host.url}/a.yaml", f"{host.url}/org/shop//", f"oci://{host.address}/shop:v1"]:
            assert names(capstan("build", url, f"--credentials-secret={namespace}/tls")) == ["a"]
        capstan("build", f"{host.url}/org/shop//", f"--credentials-secret={namespace}/ca", code=2)


SSH_THAT_READS_THE_KEY = """\
#!/bin/sh
for word; do
  [ "$previous" = -i ] && key=$word
  previous=$word
done
ssh-keygen -y -P "" -f "$key" >/dev/null || { echo "Permission denied (publickey)." >&2; exit 255; }
exec sh -c "$word"
"""


def test_the_password_beside_an_ssh_key_is_its_passphrase(offline, host, tree):
    host.commit("org/shop", {"a.yaml": text("a")})
    programs = tree({"ssh": SSH_THAT_READS_THE_KEY})
    (programs / "ssh").chmod(0o755)
    path = {"PATH": f"{programs}:{os.environ['PATH']}"}
    grpcurl = offline.serve("build", "--allow-host", host.address, env=path).grpcurl

    def source(name, passphrase, password):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", programs / name)
        credentials = {"ssh_key": (programs / name).read_text(), "known_hosts": "any", "password": password}
        return {"url": f"ssh://git@{host.address}{host.folder}/org/shop//", "credentials": credentials}

    assert list(built(grpcurl, source("locked", "it's $ecret", "it's $ecret"))) == ["a"]
    assert list(built(grpcurl, source("open", "", "needless"))) == ["a"]
    assert "does not open the SSH key" in refused(grpcurl, source("wrong", "right", "guess"), "PERMISSION_DENIED")


def endless(headers, chunk):
    def answer(exchange):
        exchange.send_response(200)
        for name, value in headers.items():
            exchange.send_header(name, value)
        exchange.end_headers()
        while True:
            exchange.wfile.write(chunk())

    return answer


def test_an_endless_answer_meets_a_limit(offline, host):
    for path in ["/a.yaml", "/v2/app/manifests/v1"]:
        host.routes[path] = endless({}, lambda: b" " * 2**20)
    for url in [f"{host.url}/a.yaml", f"oci://{host.address}/app:v1"]:
        assert "limit of 64 MiB" in offline("build", url, "--plain-http", code=2).stderr


def test_git_cannot_inflate_an_answer_without_bound(offline, host):
    packer = zlib.compressobj(wbits=31)
    head, block = (packer.compress(b"0" * 2**24) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    start = [head]
    headers = {"Content-Type": "application/x-git-upload-pack-advertisement", "Content-Encoding": "gzip"}
    host.routes["/org/shop.git/info/refs"] = endless(headers, lambda: start.pop() if start else block)
    assert "limit of 1024 MiB of memory" in offline("build", f"{host.url}/org/shop.git?timeout=5m", code=2).stderr
