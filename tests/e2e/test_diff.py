"""`capstan diff`: which revisions, what is said of a change, and what happens to an object under each tool."""

import json
import re

import pytest

from rig import run
from rig.charts import below, chart
from rig.gitops import OWN_URL, Diff, application, application_set, flux_source, helm_release, kustomization
from rig.hosting import GIT_ENVIRONMENT
from rig.objects import claim, config_map, crd, deployment, job, manifest, marked, stateful_set
from rig.sops import ONLY_DATA

DIFF = "capstan.diff.v1.DiffService/Diff"
WORKLOAD = """
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {helm.sh/chart: web-{{ .Chart.Version }}}
spec:
  template:
    spec:
      containers: [{name: main, image: "example.com/web:{{ .Values.tag }}"}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {helm.sh/chart: web-{{ .Chart.Version }}}
"""


def web(tag=1, version="1.0.0"):
    return below("charts/web", chart({"a.yaml": WORKLOAD}, {"tag": tag}, version=version))


def test_the_work_tree_is_compared_with_the_merge_base_and_is_not_touched(repository):
    repository.commit({"cluster/a.yaml": config_map("a"), "cluster/b.yaml": config_map("b"), ".gitignore": "ignored*"})
    repository.git("switch", "--quiet", "--create", "topic")
    repository.commit({"cluster/committed.yaml": config_map("committed")})
    repository.git("switch", "--quiet", "main")
    repository.commit({"cluster/later.yaml": config_map("later")})
    repository.git("switch", "--quiet", "topic")
    repository.write({"cluster/staged.yaml": config_map("staged")})
    repository.git("add", "cluster/staged.yaml")
    edits = {"cluster/a.yaml": config_map("a", "2"), "cluster/b.yaml": None, "cluster/new.yaml": config_map("new")}
    repository.write(edits | {"cluster/ignored.yaml": config_map("ignored")})
    (repository.folder / "cluster/committed.yaml").touch()

    def state():
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in repository.folder.rglob("*")
            if path.is_file()
        }

    before = state()
    created = dict.fromkeys(["ConfigMap/committed", "ConfigMap/new", "ConfigMap/staged"], "create")
    assert repository.diff().actions == created | {"ConfigMap/a": "update", "ConfigMap/b": "delete"}
    assert state() == before
    assert repository.diff("--head=topic").actions == {"ConfigMap/committed": "create"}
    assert "No changes" in repository("diff", "--head=main").stdout


def test_a_shallow_clone_that_lacks_the_base_says_so(repository, offline, tmp_path):
    repository.commit({"cluster/a.yaml": config_map("a")})
    repository.git("switch", "--quiet", "--create", "topic")
    repository.commit({"cluster/a.yaml": config_map("a", "2")})
    flags = ["--quiet", "--depth=1", "--no-single-branch", "--branch=topic"]
    repository.git("switch", "--quiet", "main")
    run("git", "clone", *flags, f"file://{repository.folder}", tmp_path / "clone", env=GIT_ENVIRONMENT)
    for base in ([], ["--base=HEAD~1"]):
        refusal = offline("diff", *base, cwd=tmp_path / "clone", code=2).stderr
        assert "shallow clone" in refusal and "--unshallow" in refusal
    assert 'lacks the base "nowhere"' in repository("diff", "--base=nowhere", code=2).stderr
    assert "no such file" in repository("diff", "nowhere", code=2).stderr


def test_a_plain_chart_takes_each_revisions_own_values(repository):
    repository.entry = "charts/web"
    repository.commit(web() | {"prod.yaml": {"tag": 2}})
    diff = repository.change({"prod.yaml": {"tag": 3}}, "--values=prod.yaml", "--release=store", "-n", "shop")
    image = "spec.template.spec.containers[name=main].image"
    assert diff.fields("Deployment/store") == {image: ("example.com/web:2", "example.com/web:3")}


def test_entry_points_are_found_and_each_is_a_cluster_of_its_own(repository):
    repository.entry = "."
    clusters = {f"clusters/{name}/apps.yaml": kustomization("apps", f"apps/{name}") for name in ("prod", "test")}
    overlays = {f"apps/{name}/kustomization.yaml": {"resources": ["../base"]} for name in ("prod", "test")}
    base = {"apps/base/kustomization.yaml": {"resources": ["a.yaml"]}, "apps/base/a.yaml": kustomization("a", "a")}
    repository.commit(clusters | overlays | base | {"a/a.yaml": config_map("a"), "notes.yaml": "no: manifest"})
    differences = repository.change({"a/a.yaml": config_map("a", "2")}).reply["differences"]
    assert [it["owner"]["entry"] for it in differences] == ["clusters/prod", "clusters/test"]
    only = {"apps/test/kustomization.yaml": {"resources": ["../base"], "commonAnnotations": {"a": "b"}}}
    assert {it["owner"]["entry"] for it in repository.change(only).reply["differences"]} == {"clusters/test"}


def test_a_project_at_the_top_hides_no_other_entry_point(repository):
    repository.entry = "."
    project = {"version": 1, "sets": {"boot": {"set": "shop/boot", "source": {"path": "boot"}}}}
    files = {"capstan.yaml": project, "boot/b.yaml": kustomization("b", "b"), "flux/a.yaml": kustomization("a", "a")}
    repository.commit(files | {f"{name}/{name}.yaml": config_map(name) for name in "ab"})
    changed = repository.change({f"{name}/{name}.yaml": config_map(name, "2") for name in "ab"})
    assert sorted(it["owner"]["entry"] for it in changed.reply["differences"]) == ["capstan.yaml", "flux"]


def test_the_same_change_is_shown_once_and_version_labels_are_folded(repository):
    repository.commit(web() | {"cluster/all.yaml": [helm_release(f"r{n}") for n in range(6)]})
    diff = repository.change(web(2, "1.1.0"))
    assert len(diff.differences) == 12 and len({it["group"] for it in diff.differences.values()}) == 2
    assert list(diff.fields("Deployment/r5")) == ["spec.template.spec.containers[name=main].image"]
    assert diff.fields("Service/r5") == {} and diff.differences["Service/r5"]["versionLabels"] == 1
    for output in ("text", "markdown"):
        shown = repository("diff", "--base=HEAD~1", "-o", output, code=1).stdout
        assert shown.count("containers[name=main].image") == (1 if output == "text" else 2)
        assert "the same in 6 objects" in shown and "helm.sh/chart" not in shown
        assert shown.count("the chart web goes from 1.0.0 to 1.1.0") == 1


def test_a_change_that_differs_only_by_its_owners_name_is_the_same(repository):
    def files(port, version):
        template = json.dumps(config_map("{{ .Release.Name }}", f"{{{{ .Release.Name }}}}:{port}"))
        return below("charts/web", chart({"a.yaml": template}, version=version))

    repository.commit(files(80, "1.0.0") | {"cluster/all.yaml": [helm_release("first"), helm_release("second")]})
    repository.write(files(81, "1.0.1"))
    assert "the same in 2 objects, but for their owners' names" in repository("diff", code=1).stdout


def test_what_destroys_comes_first(repository):
    selector = {"selector": {"matchLabels": {"app": "other"}}}
    repository.commit({"cluster/all.yaml": [deployment("web"), deployment("fixed"), config_map("a"), claim("data")]})
    diff = repository.change(
        {"cluster/all.yaml": [deployment("web", "example.com/web:2"), deployment("fixed", **selector)]}
    )
    topics = [(it["topic"], [one["name"] for one in it["objects"]]) for it in diff.reply["highlights"]]
    assert topics == [
        ("loses data", ["data"]),
        ("deletes", ["a", "data"]),
        ("immutable", ["fixed"]),
        ("restarts", ["web"]),
        ("image", ["web"]),
    ]
    assert "will refuse" in diff.differences["Deployment/fixed"]["warnings"][0]
    assert repository("diff", "--base=HEAD~1", code=1).stdout.startswith("loses data  PersistentVolumeClaim data")


def test_claims_that_a_scale_down_deletes_are_lost_data(repository):
    repository.commit({"cluster/db.yaml": stateful_set(3, whenScaled="Delete")})
    diff = repository.change({"cluster/db.yaml": stateful_set(2, whenScaled="Delete")})
    assert "claims" in diff.differences["StatefulSet/db"]["dataLoss"]


def test_generated_values_are_no_change_and_lookup_is_noted(repository):
    secret = """{{ $ca := genCA "ca" 365 }}{{ $old := lookup "v1" "Secret" "shop" "a" }}
apiVersion: v1
kind: Secret
metadata: {name: a, annotations: {made: "{{ now }}", sum: {{ randAlpha 9 | sha256sum }}}}
stringData: {password: "{{ randAlphaNum 16 }}", ca: {{ $ca.Cert | b64enc }}}
"""
    repository.commit(below("charts/web", chart({"a.yaml": secret})) | {"cluster/a.yaml": helm_release("web")})
    moved = "{{ $unused := randAlphaNum 16 }}# Another line\n" + secret
    diff = repository.change(below("charts/web", chart({"a.yaml": moved}, version="1.0.1")), code=0)
    assert "`lookup`, which finds nothing" in diff.remarks
    assert repository.objects()["Secret/a"] != repository.objects()["Secret/a"]
    new = repository.change({"cluster/a.yaml": helm_release("web", targetNamespace="other")}).reply["differences"]
    assert ["made: (generated)" in it["change"]["diff"] for it in new if it["change"]["action"] == "ACTION_CREATE"] == [
        True
    ]


def test_a_generated_config_map_is_compared_with_its_predecessor(repository):
    def generators(value):
        generator = [{"name": "settings", "literals": [f"key={value}"]}]
        return {"cluster/kustomization.yaml": {"configMapGenerator": generator, "secretGenerator": generator}}

    repository.commit(generators("one"))
    diff = repository.change(generators("two"))
    (new,) = [name for name, action in diff.actions.items() if action == "create" and name.startswith("ConfigMap")]
    assert diff.fields(new) == {"data.key": ("one", "two")}
    comment = repository("diff", "--base=HEAD~1", "-o", "markdown", code=1).stdout
    assert new.split("/")[1] in comment
    assert not [name for name in diff.actions if name.startswith("Secret") and name.split("/")[1] in comment]


KEPT = marked(config_map("a"), {"kustomize.toolkit.fluxcd.io/prune": "disabled"})
ARGO_KEPT = marked(config_map("a"), {"argocd.argoproj.io/sync-options": "Prune=false"})


@pytest.mark.parametrize(
    ("declaration", "item", "left", "gone"),
    [
        (kustomization("a", "apps"), config_map("a"), "delete", "delete"),
        (kustomization("a", "apps"), KEPT, "keep", "keep"),
        (kustomization("a", "apps"), marked(config_map("a"), {"capstan.dev/keep": "true"}), "delete", "delete"),
        (kustomization("a", "apps", prune=False), config_map("a"), "keep", "keep"),
        (kustomization("a", "apps", prune=False, deletionPolicy="Delete"), config_map("a"), "keep", "delete"),
        (kustomization("a", "apps", deletionPolicy="Orphan"), config_map("a"), "delete", "keep"),
        (kustomization("a", "apps", suspend=True), config_map("a"), "hold", "keep"),
        (application("a", {"path": "apps"}), config_map("a"), "delete", "delete"),
        (application("a", {"path": "apps"}), ARGO_KEPT, "keep", "delete"),
        (application("a", {"path": "apps"}, finalizer=False), config_map("a"), "delete", "keep"),
        (application("a", {"path": "apps"}, syncPolicy={"automated": {}}), config_map("a"), "keep", "delete"),
        (application("a", {"path": "apps"}, syncPolicy={}), config_map("a"), "keep", "delete"),
    ],
)
def test_an_object_that_leaves_follows_its_owner(repository, declaration, item, left, gone):
    start = repository.commit(
        {"cluster/a.yaml": declaration, "cluster/README": "", "apps/a.yaml": item, "apps/README": ""}
    )
    assert repository.change({"apps/a.yaml": None}).actions == {"ConfigMap/a": left}
    repository.git("reset", "--quiet", "--hard", start)
    assert repository.change({"cluster/a.yaml": None}).actions["ConfigMap/a"] == gone


def test_what_a_parent_keeps_or_holds_does_not_reach_its_children(repository):
    def tree(**settings):
        return {"cluster/a.yaml": kustomization("outer", "outer", **settings), "outer/README": ""}

    inner = {"outer/inner.yaml": kustomization("inner", "inner"), "inner/a.yaml": config_map("a")}
    repository.commit(tree(prune=False) | inner)
    assert repository.change({"outer/inner.yaml": None}).actions == {
        "Kustomization/inner": "keep",
        "ConfigMap/a": "keep",
    }
    repository.commit(tree(suspend=True))
    assert repository.change(inner).actions == {"Kustomization/inner": "hold", "ConfigMap/a": "hold"}
    assert repository.change({"inner/a.yaml": config_map("a", "2")}).actions == {"ConfigMap/a": "update"}
    assert "resumed" in repository.change(tree()).remarks


def test_an_application_set_keeps_what_its_policy_says(repository):
    def declared(*names, **policy):
        generator = {"list": {"elements": [{"name": name} for name in names]}}
        return {
            "cluster/a.yaml": application_set(
                "all", [generator], application("{{name}}", {"path": "{{name}}"}), syncPolicy=policy
            )
        }

    for policy, application_is, object_is in [
        ({}, "delete", "delete"),
        ({"preserveResourcesOnDeletion": True}, "delete", "keep"),
        ({"applicationsSync": "create-update"}, "keep", "keep"),
    ]:
        repository.commit(declared("a", **policy) | {"a/a.yaml": config_map("a")})
        actions = repository.change(declared(**policy)).actions
        assert (actions["Application/a"], actions["ConfigMap/a"]) == (application_is, object_is)


def test_force_recreates_what_cannot_change(repository):
    repository.commit({"cluster/a.yaml": kustomization("a", "apps", force=True), "apps/a.yaml": job("a")})
    assert repository.change({"apps/a.yaml": job("a", "example.com/task:2")}).actions == {"Job/a": "recreate"}


@pytest.mark.parametrize(
    ("policy", "changed", "new"),
    [({}, "hold", "hold"), ({"crds": "Create"}, "hold", "create"), ({"crds": "CreateReplace"}, "update", "create")],
)
def test_definitions_follow_the_crd_policy(repository, policy, changed, new):
    definitions = {"charts/web/crds/a.yaml": crd("a.test"), "charts/web/crds/b.yaml": crd("b.test")}
    repository.commit(web() | definitions | {"cluster/a.yaml": helm_release("web", upgrade=policy)})
    edits = {"a.yaml": marked(crd("a.test"), {"new": "1"}), "b.yaml": None, "c.yaml": crd("c.test")}
    actions = repository.change(web(version="2.0.0") | below("charts/web/crds", edits)).actions
    assert [actions[f"CustomResourceDefinition/widgets.{name}.test"] for name in "abc"] == [changed, "keep", new]


def test_a_chart_that_keeps_its_version_is_noticed_only_by_revision(repository):
    releases = [helm_release("by-version"), helm_release("by-revision", {"reconcileStrategy": "Revision"})]
    repository.commit(web() | {"cluster/a.yaml": releases})
    diff = repository.change(web(2))
    assert diff.actions == {"Deployment/by-version": "hold", "Deployment/by-revision": "update"}
    assert "reconcileStrategy" in diff.differences["Deployment/by-version"]["reason"]

    # New values are applied, to the chart as it was.
    releases[0]["spec"]["values"] = {"tag": 7}
    diff = repository.change({"charts/web/templates/b.yaml": config_map("b"), "cluster/a.yaml": releases[:1]})
    assert diff.actions["Deployment/by-version"] == "update" and "ConfigMap/b" not in diff.actions
    assert "with the chart as it was" in diff.remarks


def test_an_object_that_changes_its_owner_moves(repository):
    space = manifest("v1", "Namespace", "shop")
    owners = {"cluster/all.yaml": [kustomization(name, name) for name in "abc"], "b/README": "", "c/a.yaml": space}
    repository.commit(owners | {"a/all.yaml": [claim("data"), config_map("a"), space], "a/README": ""})
    diff = repository.change({"a/all.yaml": None, "b/all.yaml": [claim("data"), config_map("a", "2")]})
    assert diff.actions == {
        "PersistentVolumeClaim/data": "unchanged",
        "ConfigMap/a": "update",
        "Namespace/shop": "unchanged",
    }
    assert {it["movedFrom"]["object"]["name"] for it in diff.differences.values()} == {"a"}
    assert diff.reply["summary"]["moved"] == 3 and "highlights" not in diff.reply
    assert "> move PersistentVolumeClaim data" in repository("diff", "--base=HEAD~1", code=1).stdout


def test_secrets_are_masked_wherever_they_go(repository):
    template = (
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {key: "x{{ .Values.word }}"}'
    )

    def secret(word):
        return manifest(
            "v1", "Secret", "words", {"stringData": {"word": word, "yaml": f"word: {word}"}}, namespace="shop"
        )

    stored = helm_release("stored", valuesFrom=[{"kind": "Secret", "name": "words", "valuesKey": "yaml"}])
    apps = kustomization("apps", "apps", postBuild={"substituteFrom": [{"kind": "Secret", "name": "words"}]})
    apps["metadata"]["namespace"] = "shop"
    repository.commit(
        below("charts/web", chart({"a.yaml": template}))
        | {"cluster/secret.yaml": secret("first-hunter2"), "cluster/a.yaml": [stored, apps]}
        | {"apps/a.yaml": [config_map("direct", "${word}"), helm_release("passed", values={"word": "${word}"})]}
    )
    diff = repository.change(
        {"cluster/secret.yaml": secret("second-hunter2"), "apps/b.yaml": config_map("new", "${word}")}
    )
    assert {f"ConfigMap/{name}" for name in ("stored", "direct", "passed", "new")} < diff.actions.keys()
    for flags in (["--diff"], ["-o", "json"], ["-o", "markdown"]):
        assert "hunter2" not in repository("diff", "--base=HEAD~1", *flags, code=1).output


def test_sops_files_need_no_key_and_are_never_decrypted(repository, sops):
    def secret(**data):
        return sops.encrypt(
            "a.yaml", manifest("v1", "Secret", "a", {"stringData": data}, namespace="flux-system"), ONLY_DATA
        )

    apps = kustomization("apps", "apps", postBuild={"substituteFrom": [{"kind": "Secret", "name": "a"}]})
    named = config_map("${DOMAIN/./-}-tls", "app.${DOMAIN}")
    repository.commit(
        {"cluster/secret.yaml": secret(DOMAIN="hunter2.test"), "cluster/a.yaml": apps, "apps/a.yaml": named}
    )
    diff = repository.change({"apps/b.yaml": config_map("b", "${DOMAIN}")})
    assert re.search(r"key: stand-in-for-domain-\w{8}\n", diff.differences["ConfigMap/b"]["diff"])

    repository.commit({"cluster/secret.yaml": secret(DOMAIN="hunter3.test")})
    result = repository("diff", "--base=HEAD~1", "-o", "json", code=1, env=sops.environment)
    assert list(Diff(json.loads(result.stdout)).fields("Secret/a")) == ["stringData.DOMAIN"]
    assert "hunter" not in result.output and "ENC[" not in result.output


def test_values_that_are_encrypted_as_a_whole_are_not_passed_off_as_unchanged(repository, sops):
    def secret(tag):
        body = {"stringData": {"values.yaml": f"tag: {tag}"}}
        return {
            "cluster/secret.yaml": sops.encrypt(
                "a.yaml", manifest("v1", "Secret", "a", body, namespace="shop"), ONLY_DATA
            )
        }

    repository.commit(
        web() | secret(1) | {"cluster/a.yaml": helm_release("web", valuesFrom=[{"kind": "Secret", "name": "a"}])}
    )
    assert repository.change(web(2, "2.0.0")).actions["Deployment/web"] == "update"
    assert "encrypted as a whole" in repository.change(secret(2), code=2).cause("HelmRelease/web")


def test_a_chart_out_of_reach_is_named_with_its_declaration_and_the_rest_is_shown(repository, host):
    def release(tag):
        source = flux_source("OCIRepository", "web", f"oci://{host.address}/web", ref={"tag": tag})
        return {"cluster/web.yaml": [source, helm_release("web", chartRef={"kind": "OCIRepository", "name": "web"})]}

    host.publish("web", "1.0.0", below("web", chart({"a.yaml": WORKLOAD})))
    repository.commit(release("1.0.0") | {"cluster/a.yaml": config_map("a")})
    assert repository.change({"cluster/a.yaml": config_map("a", "2")}).actions == {"ConfigMap/a": "update"}
    assert host.paths == []

    diff = repository.change(release("2.0.0") | {"cluster/a.yaml": config_map("a", "3")}, code=2)
    assert diff.actions == {"ConfigMap/a": "update", "OCIRepository/web": "update"}
    (declaration,) = diff.unrendered["HelmRelease/web"]["declaration"]
    assert declaration["fields"][0]["path"] == "spec.ref.tag"
    for output in ("text", "markdown"):
        assert "the change may touch it" in repository("diff", "--base=HEAD~1", "-o", output, code=2).stdout


def test_a_broken_parent_deletes_nothing(repository):
    files = {"cluster/a.yaml": kustomization("outer", "outer"), "outer/a.yaml": kustomization("inner", "inner")}
    repository.commit(files | {"inner/a.yaml": config_map("a")})
    diff = repository.change({"outer/b.yaml": "kind: ["}, code=2)
    assert (
        diff.actions == {} and diff.unrendered["Kustomization/outer"]["causes"][0]["location"]["file"] == "outer/b.yaml"
    )
    assert "in the base" in repository.change({"outer/b.yaml": None}, code=2).cause("Kustomization/outer")


def test_a_config_map_that_the_change_takes_away_breaks_those_that_name_it(repository):
    apps = kustomization("apps", "apps", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]})
    repository.commit({"cluster/a.yaml": apps, "apps/a.yaml": config_map("a", "${key}")})
    diff = repository.change({"apps/b.yaml": config_map("b", "${key}")})
    assert "not in the tree" in diff.remarks and "stand-in-for-key" in diff.differences["ConfigMap/b"]["diff"]
    repository.commit({"cluster/b.yaml": config_map("settings", namespace="flux-system")})
    assert "which the base has" in repository.change({"cluster/b.yaml": None}, code=2).cause("Kustomization/apps")


@pytest.mark.parametrize("kind", ["plugin", "generator", "remote base"])
def test_what_cannot_be_rendered_fails_only_a_change_that_may_touch_it(repository, host, kind):
    declaration = {
        "plugin": application("a", {"path": "apps/prod", "plugin": {"name": "other"}}),
        "generator": application_set("a", [{"clusters": {}}], application("{{name}}", {"path": "apps/{{name}}"})),
        "remote base": application("a", {"path": "apps/prod"}),
    }[kind]
    overlay = {"resources": [f"{host.url}/absent.yaml"], "patches": [{"path": "../../shared/patch.yaml"}]}
    repository.commit(
        {"cluster/a.yaml": declaration, "apps/prod/kustomization.yaml": overlay, "shared/patch.yaml": config_map("a")}
    )
    diff = repository.change({"cluster/b.yaml": config_map("b"), "shared/other.yaml": ""})
    assert not any(it.get("touched") for it in diff.unrendered.values()) and host.paths == []
    diff = repository.change({"shared/patch.yaml": config_map("a", "2")}, code=2)
    assert [it["touched"] for it in diff.unrendered.values()] == [True] and diff.actions == {}


def test_an_untouched_chart_that_declares_more_is_followed(repository):
    apps = chart({"a.yaml": json.dumps(application("inner", {"path": "inner"}))})
    repository.commit(
        below("root", apps) | {"cluster/a.yaml": application("root", {"path": "root"}), "inner/a.yaml": config_map("a")}
    )
    assert repository.change({"inner/a.yaml": config_map("a", "2")}).actions == {"ConfigMap/a": "update"}


def test_a_server_compares_a_repository_of_its_root_or_of_an_allowed_host(repository, offline, host):
    repository.commit({"cluster/a.yaml": application("a", {"path": "apps"}), "apps/a.yaml": config_map("a")})
    base = repository.git("rev-parse", "HEAD")
    repository.commit({"apps/a.yaml": config_map("a", "2")})
    host.folder.mkdir(exist_ok=True)
    repository.git("clone", "--quiet", "--bare", ".", host.folder / "fleet.git")
    server = offline.serve("all", "--root", repository.folder.parent, "--allow-host", host.address)
    request = {"entry": {"path": "repository/cluster"}, "revisions": {"base": "HEAD~1"}}
    assert "data.key" in server.grpcurl(DIFF, request).output
    mirror = {"url": OWN_URL, "place": "/"}
    for entry in (
        {"path": "../repository"},
        {"path": str(repository.folder)},
        request["entry"] | {"mirrors": [mirror]},
    ):
        assert (
            "outside the server's root"
            in server.grpcurl(DIFF, request | {"entry": entry}, status="PERMISSION_DENIED").output
        )

    endpoint = f"--endpoint={server.endpoint}"
    assert "data.key" in offline("diff", "server:repository", "--base=HEAD~1", endpoint, code=1).stdout
    assert "data.key" in repository("diff", "--base=HEAD~1", endpoint, code=1).stdout
    fetched = [f"{host.url}/fleet.git//apps", f"--base={base}", "--head=main"]
    assert "data.key" in offline("diff", *fetched, endpoint, code=1).stdout
