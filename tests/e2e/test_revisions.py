"""A caller that follows sources: ranges of tags, shared fetches, pinned revisions and known inputs."""

import base64
import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from rig.builds import BUILD, names, text
from rig.charts import below, chart
from rig.hosting import basic, tar_gz
from rig.objects import config_map, manifest
from rig.sops import ONLY_DATA, SECRET
from rig.stubs import call

APPS = {f"apps/{index}/a.yaml": text(f"app-{index}") for index in range(40)}
LATELY = {"maxAge": "600s"}


class Follower:
    def __init__(self, capstan, *hosts):
        server = capstan.serve("build", "--allow-host", ",".join(host.address for host in hosts))
        self.link = grpc.insecure_channel(server.endpoint, [("grpc.default_authority", "localhost")])
        self.cache = capstan.home / ".cache/capstan"

    def __call__(self, source, **request):
        """The reply as one message, with the names of its objects."""
        parts = call(self.link, BUILD, {"source": source} | request)
        found = [each["object"]["name"] for part in parts for each in part.get("manifests", [])]
        return {key: value for part in parts for key, value in part.items()} | {"names": found}

    def all_apps(self, source):
        with ThreadPoolExecutor(16) as pool:
            replies = pool.map(lambda index: self(source | {"path": f"apps/{index}"}, **LATELY), range(40))
            assert [reply["names"] for reply in replies] == [[f"app-{index}"] for index in range(40)]

    def refusal(self, source, **request):
        with pytest.raises(grpc.RpcError) as refused:
            self(source, **request)
        return refused.value.code().name


@pytest.fixture
def follow(offline, host, other_host):
    return Follower(offline, host, other_host)


def packed(files):
    archive = tar_gz(files)
    return {"archive": base64.b64encode(archive).decode(), "digest": f"sha256:{hashlib.sha256(archive).hexdigest()}"}


def test_a_range_takes_the_newest_tag_of_git_or_of_a_registry(offline, host, follow):
    commits = {}
    for tag in ("v1.9.0", "v1.10.0", "v2.0.0-rc.1", "v3", "20260101"):
        commits[tag] = host.commit("app.git", {"a.yaml": text(tag)})
        host.git("app.git", "tag", tag, *(["--message=Annotated"] if tag == "v1.10.0" else []))
        host.publish("app", tag, {"a.yaml": text(tag)})
    host.routes["/v2/app/tags/list"] = json.dumps({"tags": list(commits)}).encode()
    for url, named in [(f"{host.url}/app.git", "?ref=main"), (f"oci://{host.address}/app", ":v3")]:
        for wanted, found in {">=1": "v1.10.0", "~1.9": "v1.9.0", ">=1.0.0-0": "v2.0.0-rc.1"}.items():
            assert names(offline("build", url, "--tag-range", wanted)) == [found]
        assert "no tag in the range" in offline("build", url, "--tag-range=4.x", code=2).stderr
        assert "not a version or a range" in offline("build", url, "--tag-range=main", code=2).stderr
        assert "not both" in offline("build", url + named, "--tag-range=1.x", code=2).stderr
    assert follow({"url": f"{host.url}/app.git", "tagRange": "1.x"})["revision"] == f"v1.10.0@sha1:{commits['v1.10.0']}"


@pytest.mark.parametrize("name", ["org/app.git", "org/app"])
def test_many_builds_of_a_repository_cost_what_one_does_and_a_push_is_seen_at_once(host, other_host, follow, name):
    for each in (host, other_host):
        each.commit(name, APPS)
    follow({"url": f"{other_host.url}/{name}", "path": "apps/0"})
    follow.all_apps(source := {"url": f"{host.url}/{name}"})
    assert host.paths == other_host.paths

    host.commit(name, {"apps/0/a.yaml": text("new")})
    source["path"] = "apps/0"
    assert follow(source, **LATELY)["names"] == ["app-0"]
    assert follow(source)["names"] == follow(source, **LATELY)["names"] == ["new"]


def test_many_builds_of_an_artifact_share_one_pull_and_one_unpacking(host, follow):
    layer = host.publish("app", "v1", APPS)
    follow.all_apps(source := {"url": f"oci://{host.address}/app:v1", "plainHttp": True})
    assert host.paths == ["/v2/app/manifests/v1", layer]
    follow.all_apps(packed(APPS))
    assert len(list(follow.cache.glob("**/apps"))) == 2

    host.publish("app", "v1", {"a.yaml": text("new")})
    assert follow(source)["names"] == ["new"]
    assert follow.refusal(packed(APPS) | {"archive": packed({"a.yaml": ""})["archive"]}, **LATELY) == "INVALID_ARGUMENT"


def test_what_is_sent_for_one_build_is_not_kept(follow):
    follow(packed({"a.yaml": text("a")}))
    assert not list(follow.cache.glob("**/a.yaml"))


def test_nothing_is_shared_across_credentials(host, follow):
    host.commit("app.git", APPS)
    host.publish("app", "v1", APPS)
    host.routes["/web.tgz"] = tar_gz(below("web", chart({"a.yaml": text("a")})))
    digest = hashlib.sha256(host.routes["/web.tgz"]).hexdigest()
    host.routes["/index.yaml"] = f"entries: {{web: [{{version: 1.0.0, urls: [web.tgz], digest: {digest}}}]}}".encode()
    host.required = basic("ada", "sesame")
    for source in [
        {"url": f"{host.url}/app.git//apps/0"},
        {"url": f"oci://{host.address}/app:v1", "plainHttp": True, "path": "apps/0"},
        {"url": host.url, "chart": {"name": "web"}},
        {"url": f"{host.url}/web.tgz"},
    ]:
        revision = follow(source | {"credentials": {"username": "ada", "password": "sesame"}}, **LATELY)["revision"]
        for credentials in ({}, {"username": "ada", "password": "guess"}):
            for pin in ({}, {"pinnedRevision": revision}):
                assert follow.refusal(source | pin | {"credentials": credentials}, **LATELY) == "PERMISSION_DENIED"

    asked = len(host.paths)
    follow({"url": f"{host.url}/app.git//apps/1", "credentials": {"username": "ada", "password": "sesame"}}, **LATELY)
    assert len(host.paths) == asked


def test_a_pinned_revision_is_built_wherever_the_source_has_moved_and_with_its_host_down(offline, host, follow):
    def release(version):
        files = below("web", chart({"a.yaml": text(version)}, version=version))
        host.commit("app.git", files)
        host.publish("web", version, files)
        host.publish("web", "stable", files)
        host.routes[f"/{version}.tgz"] = host.routes["/latest.tgz"] = archive = tar_gz(files)
        entries.append({"version": version, "urls": [f"{version}.tgz"], "digest": hashlib.sha256(archive).hexdigest()})
        host.routes["/index.yaml"] = json.dumps({"entries": {"web": entries}}).encode()
        host.routes["/v2/web/tags/list"] = json.dumps({"tags": [entry["version"] for entry in entries]}).encode()

    entries, oci = [], {"url": f"oci://{host.address}/web", "plainHttp": True}
    sources = [{"url": f"{host.url}/app.git", "path": "web"}, {"url": host.url, "chart": {"name": "web"}}]
    sources += [
        oci,
        oci | {"tagRange": "1.x"},
        oci | {"url": f"{oci['url']}:stable"},
        {"url": f"{host.url}/latest.tgz"},
    ]
    release("1.0.0")
    pinned = [source | {"pinnedRevision": follow(source, **LATELY)["revision"]} for source in sources]
    release("1.1.0")
    assert [follow(source)["names"] for source in sources] == [["1.1.0"]] * 6
    host.required, asked = "nobody has this", len(host.paths)
    assert [follow(source)["names"] for source in pinned] == [["1.0.0"]] * 6
    assert len(host.paths) == asked

    host.required = None
    shutil.rmtree(follow.cache)
    assert [follow(source)["names"] for source in pinned[:2]] == [["1.0.0"]] * 2
    assert follow.refusal(pinned[5]) == "INVALID_ARGUMENT"
    assert follow.refusal(sources[0] | {"pinnedRevision": "--upload-pack=x"}) == "INVALID_ARGUMENT"


@pytest.mark.parametrize("damage", ["remove", "empty", "add"])
def test_a_shared_tree_that_was_damaged_is_fetched_again(host, follow, damage):
    host.commit("app.git", {"a.yaml": text("a"), "b.yaml": text("b")})
    follow(source := {"url": f"{host.url}/app.git"}, **LATELY)
    [file] = follow.cache.glob("**/b.yaml")
    {
        "remove": file.unlink,
        "empty": lambda: file.write_text(""),
        "add": lambda: file.with_stem("c").write_text(text("c")),
    }[damage]()
    assert follow(source, **LATELY)["names"] == ["a", "b"]


TREE = {
    "base/kustomization.yaml": json.dumps({"resources": ["a.yaml"]}),
    "base/a.yaml": text("a"),
    "base/unlisted.yaml": text("unlisted"),
    "prod/kustomization.yaml": json.dumps({"resources": ["../base"]}),
    "plain/a.yaml": text("a"),
    **below("chart", chart({"a.yaml": text("a")})),
}


@pytest.mark.parametrize("kind", ["git", "archive"])
def test_only_a_change_to_what_was_read_costs_a_build(host, follow, kind):
    files = dict(TREE)

    def publish(change):
        files.update(change)
        return packed(files) if kind == "archive" else host.commit("app.git", files) and {"url": f"{host.url}/app.git"}

    def ask(source, path):
        return follow(source | {"path": path}, deferCharts=True, knownInputs=inputs.get(path, ""), recordInputs=True)

    source, inputs = publish({}), {}
    inputs = {path: ask(source, path)["inputs"] for path in ("prod", "plain", "chart")}
    for change, touched in [
        ({"README": "new", "other/a.yaml": text("b"), "base/unlisted.yaml": "kind: ["}, None),
        ({"base/a.yaml": text("a", "2")}, "prod"),
        ({"plain/b.yaml": text("b")}, "plain"),
        ({"plain/kustomization.yaml": json.dumps({"resources": ["b.yaml"]})}, "plain"),
        ({"chart/templates/b.yaml": text("b")}, "chart"),
    ]:
        source = publish(change)
        replies = {path: ask(source, path) for path in inputs}
        assert {path for path, reply in replies.items() if not reply.get("unchanged")} == {touched} - {None}
        assert all(
            reply.keys() <= {"revision", "unchanged", "names"} for path, reply in replies.items() if path != touched
        )
        inputs |= {touched: replies[touched]["inputs"]} if touched else {}
    assert follow(
        source | {"path": "prod", "overrides": {"namePrefix": "p-"}}, deferCharts=True, knownInputs=inputs["prod"]
    )["names"] == ["p-a"]
    assert follow(source | {"path": "prod"}, knownInputs=base64.b64encode(b"junk").decode())["names"] == ["a"]


def test_inputs_cover_the_cluster_and_remote_bases_or_are_not_given(capstan, api, namespace, host, other_host, sops):
    other_host.commit("base.git", {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": text("a", "${key}")})
    other_host.routes["/b.yaml"] = text("b").encode()
    files = {"app/kustomization.yaml": {"resources": [f"{other_host.url}/base.git", "s.yaml"]}}
    files |= {"app/s.yaml": sops.encrypt("s.yaml", SECRET, ONLY_DATA)}
    host.commit("app.git", files | {"loose/kustomization.yaml": {"resources": [f"{other_host.url}/b.yaml"]}})
    api.create(config_map("vars", namespace=namespace))
    api.create(manifest("v1", "Secret", "keys", {"stringData": {"a.agekey": sops.key}}, namespace=namespace))
    follow = Follower(capstan, host, other_host)
    source = {"url": f"{host.url}/app.git//app", "decryption": {"secrets": [{"namespace": namespace, "name": "keys"}]}}
    source["variablesFrom"] = [
        {"kind": "ConfigMap", "namespace": namespace, "name": name, "optional": True} for name in ("vars", "more")
    ]
    inputs = follow(source, recordInputs=True)["inputs"]
    assert sops.key.split()[-1].encode() not in base64.b64decode(inputs)
    for change in [
        lambda: api.apply(config_map("vars", "2", namespace=namespace)),
        lambda: api.create(config_map("more", "3", namespace=namespace)),
        lambda: other_host.commit("base.git", {"a.yaml": text("a")}),
    ]:
        assert follow(source, knownInputs=inputs)["unchanged"]
        change()
        inputs = follow(source, knownInputs=inputs)["inputs"]
    api.delete("Secret", "keys", namespace)
    assert follow.refusal(source, knownInputs=inputs) == "NOT_FOUND"
    assert "inputs" not in follow({"url": f"{host.url}/app.git//loose"}, recordInputs=True)


def test_inputs_tell_nothing_of_a_file_outside_the_source(follow, tmp_path):
    (tmp_path / "private").write_text("guess")
    archive = tar_gz(
        {"app/a.yaml": text("a"), "inside": "guess"}, {"out": str(tmp_path), "link": str(tmp_path / "private")}
    )
    source = {"archive": base64.b64encode(archive).decode(), "path": "app"}
    inputs = json.loads(base64.b64decode(follow(source, recordInputs=True)["inputs"]))
    inputs["results"] = hashlib.sha256((5).to_bytes(8, "big") + b"guess").hexdigest()
    for path in ("inside", "link", "out/private", str(tmp_path / "private"), "../" * 20 + str(tmp_path / "private")):
        forged = json.dumps(inputs | {"reads": [{"Path": ["Content", path]}]}).encode()
        assert ("unchanged" in follow(source, knownInputs=base64.b64encode(forged).decode())) == (path == "inside")
