"""OCI artifacts and charts that real cosign has signed, in a registry of the test's own."""

import json
from contextlib import ExitStack
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from rig import ControlPlane, run, tool, write_tree
from rig.builds import BUILD, built, names, refused, text
from rig.charts import chart, helm
from rig.controller import Tenant, conditions, install
from rig.hosting import REGISTRY_LOGIN, Host, basic, registry, registry_program
from rig.network import private_network
from rig.signing import Cosign

FORMATS = pytest.mark.parametrize("bundle", [True, False], ids=["bundle", "tag"])
MANIFEST, INDEX = "application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.index.v1+json"


class Store:
    """A registry, and the programs that push to it."""

    def __init__(self, address, capstan, folder):
        self.address, self.capstan, self.folder = address, capstan, folder
        logins = json.dumps({"auths": {address: {"auth": basic(*REGISTRY_LOGIN).split()[1]}}})
        write_tree(capstan.home, {".docker/config.json": logins})

    def signer(self, name, imported=None):
        return Cosign(self.folder / name, self.capstan.environment(), imported)

    def push(self, tag, content):
        """Gives HOST/NAME@DIGEST."""
        source = write_tree(self.folder / "pushed", {"a.yaml": content})
        command = [tool("flux"), "push", "artifact", f"oci://{self.address}/app:{tag}", "--path", source, "-o=json"]
        done = run(*command, "--source=git", f"--revision={tag}", env=self.capstan.environment())
        return f"{self.address}/app@{done.json['digest']}"

    def ask(self, path, body=None):
        headers = {"Authorization": basic(*REGISTRY_LOGIN), "Accept": f"{MANIFEST}, {INDEX}"}
        headers |= {"Content-Type": json.loads(body)["mediaType"]} if body else {}
        request = Request(f"http://{self.address}/v2/app/{path}", body, headers, method="PUT" if body else "GET")
        return build_opener(ProxyHandler({})).open(request).read()

    def build(self, tag, *signers, code=0):
        keys = [f"--cosign-key={signer.public}" for signer in signers]
        return self.capstan("build", f"oci://{self.address}/app:{tag}", *keys, code=code)


def signature_tag(reference, bundle):
    return f"manifests/sha256-{reference.split(':')[-1]}{'' if bundle else '.sig'}"


@pytest.fixture
def store(offline, tmp_path):
    """The test runs in a network of its own, so that cosign can reach nothing but this."""
    program = registry_program() or pytest.skip("docker-registry is neither installed nor on offer from apt")
    for name in ("cosign", "flux", "grpcurl", "helm"):
        tool(name)
    with ExitStack() as stack:
        try:
            stack.enter_context(private_network())
        except OSError as error:
            pytest.skip(f"cosign is run only in a network namespace: {error}")
        yield Store(stack.enter_context(registry(program, tmp_path)), offline, tmp_path)


@FORMATS
def test_an_artifact_is_built_only_if_one_of_the_keys_has_signed_it(store, bundle):
    ours, theirs = store.signer("ours"), store.signer("theirs")
    signed = store.push("v1", text("a"))
    assert "has no signature" in store.build("v1", ours, code=2).stderr
    theirs.sign(signed, bundle)
    assert "none of the keys has signed" in store.build("v1", ours, code=2).stderr
    ours.sign(signed, bundle)
    assert names(store.build("v1", ours)) == names(store.build("v1", store.signer("idle"), theirs)) == ["a"]

    # The tag moves to what cannot even be parsed, and the old signature is copied to it.
    forged = store.push("v1", "kind: [")
    store.ask(signature_tag(forged, bundle), store.ask(signature_tag(signed, bundle)))
    refusal = store.build("v1", ours, code=2).stderr
    assert "none of the keys has signed" in refusal
    assert "a.yaml" not in refusal


def test_the_controller_applies_an_artifact_only_once_its_key_has_signed_it(store, offline, tmp_path):
    def refusal():
        [error] = tenant.answer()["errors"]
        assert error["reason"] == "Unverified" and "Stalled" in conditions(tenant.get())
        return error["message"]

    ours, theirs = store.signer("ours"), store.signer("theirs")
    artifact = store.push("v1", text("a", "1"))
    with ControlPlane(write_tree(tmp_path / "plane", {}), audit=False) as plane:
        offline.using(install(plane)).start("controller", "--allow-host", store.address)
        tenant = Tenant(plane, plane.namespace())
        tenant.grant()
        tenant.put("Secret", "login", dict(zip(["username", "password"], REGISTRY_LOGIN, strict=True)))
        tenant.put("Secret", "signers", {"cosign.pub": ours.public.read_text()})
        source = {"url": f"oci://{store.address}/app:v1", "credentials": {"secretRef": {"name": "login"}}}
        tenant.declare(source | {"verify": {"keysFrom": [{"name": "signers"}]}})
        assert "has no signature" in refusal()
        theirs.sign(artifact, True)
        assert "none of the keys has signed" in refusal() and tenant.value("a") is None
        ours.sign(artifact, True)
        assert tenant.answer()["signer"].startswith("SHA256:") and tenant.value("a") == "1"

        # If these were rendered, the reason would be InvalidSource.
        broken = store.push("v1", "kind: [")
        assert "has no signature" in refusal()
        theirs.sign(broken, False)
        assert "none of the keys has signed" in refusal() and tenant.value("a") == "1"


def test_an_attestation_is_no_signature(store):
    ours, artifact = store.signer("ours"), store.push("v1", text("a"))
    write_tree(ours.folder, {"scan.json": '{"passed": false}'})
    ours.sign(artifact, True, "attest", "--predicate=scan.json", "--type=https://scanner.example/v1")
    assert "has no signature" in store.build("v1", ours, code=2).stderr


@pytest.mark.parametrize("kind", [["RSA"], ["EC", "-pkeyopt", "ec_paramgen_curve:P-384"]], ids=["rsa", "p384"])
def test_imported_keys_sign_too(store, kind):
    run("openssl", "genpkey", "-algorithm", *kind, "-out", store.folder / "own.pem")
    ours = store.signer("ours", store.folder / "own.pem")
    for bundle in (True, False):
        ours.sign(store.push(f"v-{bundle}", text("a", str(bundle))), bundle)
        assert names(store.build(f"v-{bundle}", ours)) == ["a"]


def test_a_bundle_is_found_by_the_referrers_api_and_an_outage_is_no_verdict(store, offline, tmp_path):
    ours, artifact = store.signer("ours"), store.push("v1", text("a"))
    ours.sign(artifact, True)
    index = store.ask(signature_tag(artifact, True))
    with Host(tmp_path / "host") as host:
        for path in ["manifests/v1", f"manifests/{json.loads(index)['manifests'][0]['digest']}"]:
            manifest = host.routes[f"/v2/app/{path}"] = store.ask(path)
            blob = f"blobs/{json.loads(manifest)['layers'][0]['digest']}"
            host.routes[f"/v2/app/{blob}"] = store.ask(blob)
        grpcurl, referrers = (
            offline.serve("build", "--allow-host", host.address).grpcurl,
            f"/v2/app/referrers/{artifact.split('@')[1]}",
        )
        source = {"url": f"oci://{host.address}/app:v1", "verification": {"cosignKeys": [ours.public.read_text()]}}
        host.routes[referrers] = lambda ask: ask.reply(503, b"", {"Retry-After": "3600"})
        refused(grpcurl, source, "UNAVAILABLE")
        first = {"Link": f'<{referrers}?last=1>; rel="next"'}
        host.routes[referrers] = lambda ask: (
            ask.reply(200, index) if "last" in ask.path else ask.reply(200, b'{"manifests": []}', first)
        )
        assert list(built(grpcurl, source)) == ["a"]

        # A withdrawn signature counts at once.
        del host.routes[referrers]
        refused(grpcurl, source, "FAILED_PRECONDITION")


@FORMATS
def test_a_chart_in_the_cache_is_judged_by_each_callers_own_keys(store, offline, tree, bundle):
    ours, theirs = store.signer("ours"), store.signer("theirs")
    for version in ("1.0.0", "1.1.0"):
        helm(offline, "package", tree(chart({"a.yaml": text(f"v{version}")})), "--version", version)
        pushed = helm(offline, "push", f"web-{version}.tgz", f"oci://{store.address}", "--plain-http").output
        if version == "1.0.0":
            ours.sign(f"{store.address}/web@{pushed.split('Digest: ')[1].split()[0]}", bundle)
    grpcurl = offline.serve("build", "--allow-host", store.address).grpcurl

    def ask(version, signer, status="OK", more=None, **request):
        source = {"url": f"oci://{store.address}", "chart": {"name": "web", "version": version}} | (more or {})
        source |= {"verification": {"cosignKeys": [signer.public.read_text()]}} if signer else {}
        return grpcurl(BUILD, {"source": source, "maxAge": "600s", "deferCharts": True} | request, status)

    first = ask("1.0.0", ours, recordInputs=True).messages[0]
    assert first["signer"].startswith("SHA256:")
    assert ask("1.0.0", ours, knownInputs=first["inputs"]).messages[0]["unchanged"]
    ask("1.x", None)
    for version, signer, more in [
        ("1.x", ours, {}),
        ("1.0.0", theirs, {}),
        ("1.x", theirs, {"pinnedRevision": first["revision"]}),
    ]:
        assert "UNVERIFIED" in ask(version, signer, "FAILED_PRECONDITION", more, knownInputs=first["inputs"]).output


def test_a_key_that_cannot_serve_is_refused_and_not_shown(store, offline):
    ours = store.signer("ours")
    ours.sign(store.push("v1", text("a")), True)
    url, private = f"oci://{store.address}/app:v1", ours.folder / "cosign.key"
    refusal = offline("build", url, "--cosign-key", private, code=2).stderr
    assert "not a public key" in refusal
    assert private.read_text().splitlines()[1] not in refusal
    (empty := ours.folder / "empty").touch()
    assert "no key suits" in offline("build", url, "--allowed-signers", empty, code=2).stderr
    ours.public.write_text(ours.public.read_text(), "utf-8-sig", newline="\r\n")
    assert names(store.build("v1", ours)) == ["a"]
