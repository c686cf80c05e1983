"""Commits that real git has signed with SSH keys."""

import pytest

from rig.builds import BUILD, built, names, refused, text
from rig.charts import chart
from rig.gitops import packed
from rig.hosting import tar_gz
from rig.objects import manifest
from rig.signing import Committer


@pytest.fixture
def ada(tmp_path):
    return Committer(tmp_path / "ada")


@pytest.fixture
def eve(tmp_path):
    return Committer(tmp_path / "eve")


@pytest.mark.parametrize(("kind", "algorithm"), [("ed25519", "sha1"), ("ecdsa", "sha256"), ("rsa", "sha1")])
def test_a_commit_is_built_only_if_an_allowed_key_has_signed_it(offline, host, tmp_path, eve, kind, algorithm):
    ada = Committer(tmp_path / "ada", kind)
    (host.folder / "app.git").mkdir(parents=True)
    host.git("app.git", "init", "--initial-branch=main", f"--object-format={algorithm}")

    def build(code):
        return offline("build", f"{host.url}/app.git", "--allowed-signers", ada.public, code=code)

    host.commit("app.git", {"a.yaml": "kind: ["})
    assert "has no signature" in build(2).stderr
    eve.commit(host, "app.git", {"a.yaml": "kind: [["})
    refusal = build(2).stderr
    assert f"signed by {eve.fingerprint}, which is not an allowed signer" in refusal
    assert "a.yaml" not in refusal
    ada.commit(host, "app.git", {"a.yaml": text("a")})
    assert names(build(0)) == names(build(0)) == ["a"]

    # The signature is kept, and the tree is another.
    signed = host.git("app.git", "cat-file", "commit", "HEAD")
    forged = signed.replace(*(host.git("app.git", "rev-parse", f"{at}^{{tree}}") for at in ("HEAD", "HEAD~")))
    (tmp_path / "forged").write_text(forged + "\n")
    host.git("app.git", "update-ref", "HEAD", host.git("app.git", "hash-object", "-wt", "commit", tmp_path / "forged"))
    assert "signature that is wrong" in build(2).stderr


def test_the_list_of_signers_means_what_it_does_to_git(offline, host, ada, eve, tmp_path):
    ada.commit(host, "app.git", {"a.yaml": text("a")})
    grpcurl, key = offline.serve("build", "--allow-host", host.address).grpcurl, ada.public.read_text()

    def ask(signers, status="OK"):
        source = {"url": f"{host.url}/app.git", "verification": {"allowedSigners": signers}}
        return grpcurl(BUILD, {"source": source}, status)

    listed = (
        f'\ufeff# team\r\n\r\neve@acme.test {eve.public.read_text()}  ada@acme.test namespaces="git" {key.strip()}\r\n'
    )
    for spelling in (listed, listed.replace("\r\n", "\n").replace("\n", "\r")):
        assert ask(spelling).messages[0]["signer"] == "ada@acme.test"
    assert ask(key).messages[0]["signer"] == ada.fingerprint
    for options in ('namespaces="file"', 'valid-before="20200101"', "cert-authority"):
        assert "UNVERIFIED" in ask(f"ada@acme.test {options} {key}", "FAILED_PRECONDITION").output
    assert "no key suits" in ask("", "FAILED_PRECONDITION").output
    refusal = ask(ada.file.read_text(), "INVALID_ARGUMENT").output
    assert "line 1 of the allowed signers" in refusal
    assert ada.file.read_text().splitlines()[1] not in refusal


def test_neither_the_cache_nor_known_inputs_stand_in_for_a_signature(offline, host, ada):
    ada.commit(host, "app.git", {"app/a.yaml": text("a")})
    grpcurl = offline.serve("build", "--allow-host", host.address).grpcurl
    open_source = {"url": f"{host.url}/app.git", "path": "app"}
    source = open_source | {"verification": {"allowedSigners": ada.public.read_text()}}
    inputs = grpcurl(BUILD, {"source": source, "recordInputs": True}).messages[0]["inputs"]
    revision = f"HEAD@sha1:{host.commit('app.git', {'README': 'unsigned'})}"
    built(grpcurl, open_source)
    for more in ({}, {"pinnedRevision": revision}):
        reply = grpcurl(BUILD, {"source": source | more, "knownInputs": inputs}, "FAILED_PRECONDITION").messages
        assert reply[0] == {"revision": revision}
        assert reply[1]["faults"][0]["reason"] == "REASON_UNVERIFIED"


def test_keys_come_from_a_secret_and_a_refusal_changes_nothing(capstan, api, namespace, host, ada, eve):
    keys = {"ada.pub": ada.public.read_text(), "former": eve.public.read_text()}
    api.create(manifest("v1", "Secret", "signers", {"stringData": keys}, namespace=namespace))
    given = [f"{host.url}/app.git", "--signers-secret=signers", "-n", namespace, "--set=shop", "--yes"]
    ada.commit(host, "app.git", {"a.yaml": text("a", "signed")})
    capstan("apply", *given)
    eve.commit(host, "app.git", {"a.yaml": text("a", "slipped in")})
    assert "not an allowed signer" in capstan("apply", *given, code=2).stderr
    assert api.get("ConfigMap", "a", namespace)["data"] == {"key": "signed"}


def test_a_signed_source_takes_in_only_what_its_signature_pins(offline, host, ada):
    pinned = host.commit("acme/base", {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": text("a")})
    host.routes |= {"/a.yaml": text("a").encode(), "/o/r/a.yaml": text("a").encode()}
    host.routes["/index.yaml"] = b"entries: {web: [{version: 1.0.0, urls: [a.tgz]}]}"
    host.routes["/a.tgz"] = packed(chart({"a.yaml": text("a")}))
    resources = [f"acme/base?ref={pinned}", "acme/base?ref=main", "acme/base", "a.yaml", "o/r/a.yaml"]
    web = {"name": "web", "version": "1.0.0"}
    trees = [{"kustomization.yaml": {"resources": [f"{host.url}/{resource}"]}} for resource in resources]
    trees += [{"kustomization.yaml": {"helmCharts": [web | {"repo": host.url}]}}]
    trees += [chart({}, name="top", dependencies=[web | {"repository": host.url}])]
    grpcurl = offline.serve("build", "--allow-host", host.address).grpcurl
    for number, files in enumerate(trees):
        ada.commit(host, f"{number}.git", files)
        source = {"url": f"{host.url}/{number}.git", "enableHelm": True}
        assert list(built(grpcurl, source)) == ["a"]
        source |= {"verification": {"allowedSigners": ada.public.read_text()}}
        if number == 0:
            assert list(built(grpcurl, source)) == ["a"]
        else:
            assert "signature does not cover" in grpcurl(BUILD, {"source": source}, "FAILED_PRECONDITION").output


def test_a_source_that_cannot_be_signed_is_refused(offline, host, ada, tree):
    host.routes |= {"/a.yaml": text("a").encode(), "/a.tgz": tar_gz({"Chart.yaml": ""})}
    host.routes["/index.yaml"] = b"entries: {web: [{version: 1.0.0, urls: [a.tgz]}]}"
    local = tree({"a.yaml": text("a"), "a.tgz": tar_gz({"a.yaml": text("a")})})
    for source in (
        [local],
        [local / "a.tgz"],
        [f"{host.url}/a.yaml"],
        [f"{host.url}/a.tgz"],
        ["web", "--repo", host.url],
    ):
        assert "cannot have one" in offline("build", *source, "--allowed-signers", ada.public, code=2).stderr
    refused(offline.serve("build").grpcurl, {"text": text("a"), "verification": {}}, "FAILED_PRECONDITION")
