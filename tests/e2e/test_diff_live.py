"""`capstan diff --live`: the head against a real API server, as the tool that owns each object would apply it."""

import json

import pytest
import yaml

from rig import write_tree
from rig.charts import below, chart, helm
from rig.gitops import Repository, application, helm_release, kustomization
from rig.objects import config_map, crd, crd_version, deployment, manifest, marked
from rig.sops import ONLY_DATA

KINDS = {
    "kustomize.toolkit.fluxcd.io": ("Kustomization", "v1"),
    "helm.toolkit.fluxcd.io": ("HelmRelease", "v2"),
    "argoproj.io": ("Application", "v1alpha1"),
}


@pytest.fixture(scope="module")
def cluster(private_plane):
    """It knows the declarations, and has no controller for them."""
    plane = private_plane()
    for group, (kind, version) in KINDS.items():
        plane.kubectl(
            "apply", "-f", "-", stdin=json.dumps(crd(group, crd_version(version, subresources={}), kind=kind))
        )
    plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    for name in ("flux-system", "argocd", "shop"):
        plane.api.create(manifest("v1", "Namespace", name))
    return plane


@pytest.fixture
def repository(cluster, offline, tmp_path):
    """Its user can only read."""
    reader = cluster.user()
    cluster.grant(reader, [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}])
    return Repository(offline.using(reader.kubeconfig), tmp_path / "repository")


def apply(cluster, manager, *objects, side="--server-side"):
    cluster.kubectl("apply", side, f"--field-manager={manager}", "-f", "-", stdin=yaml.safe_dump_all(objects))


def with_inventory(declaration, *objects):
    ids = [
        [it["metadata"].get("namespace", ""), it["metadata"]["name"], it["apiVersion"].rpartition("/")[0], it["kind"]]
        for it in objects
    ]
    return declaration | {"status": {"inventory": {"entries": [{"id": "_".join(it), "v": "v1"} for it in ids]}}}


def placed(item, namespace):
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def deliver(cluster, repository, *owners):
    """Does what kustomize-controller would for the work tree, whose Kustomizations are `owners`."""
    objects = list(repository.objects().values())
    for owner in owners:
        label = ("kustomize.toolkit.fluxcd.io/name", owner["metadata"]["name"])
        own = [it for it in objects if label in it["metadata"].get("labels", {}).items()]
        apply(cluster, "kustomize-controller", *own)
        if any(it["metadata"]["name"] == owner["metadata"]["name"] and it["kind"] == "Kustomization" for it in objects):
            apply(
                cluster, "status", {key: value for key, value in with_inventory(owner, *own).items() if key != "spec"}
            )


def test_flux_is_foretold_with_its_own_fields_and_its_inventory(cluster, repository):
    namespace = cluster.namespace()
    apps, inner = (
        kustomization(namespace, "apps"),
        kustomization(f"{namespace}-inner", "inner", targetNamespace=namespace),
    )
    web, left = placed(deployment("web", minReadySeconds=5), namespace), config_map("left", namespace=namespace)
    repository.commit({"cluster/a.yaml": apps, "apps/a.yaml": [web, left, inner], "inner/a.yaml": config_map("inner")})
    apply(cluster, "kustomize-controller", apps)
    deliver(cluster, repository, apps, inner)
    cluster.kubectl("scale", "-n", namespace, "deployment/web", "--replicas=5")
    cluster.kubectl("annotate", "-n", namespace, "deployment/web", "by=hand")
    assert repository.diff("--live", code=0).reply["summary"]["totals"]["unchanged"] == 5

    cluster.kubectl("set", "image", "-n", namespace, "deployment/web", "main=example.com/web:drifted")
    repository.write({"apps/a.yaml": [placed(deployment("web"), namespace), config_map("new", namespace=namespace)]})
    audit = cluster.audit()
    diff = repository.diff("--live")
    gone = dict.fromkeys(["ConfigMap/left", "ConfigMap/inner", f"Kustomization/{namespace}-inner"], "delete")
    assert diff.actions == gone | {"Deployment/web": "update", "ConfigMap/new": "create"}
    assert diff.fields("Deployment/web") == {
        "spec.minReadySeconds": (5, None),
        "spec.template.spec.containers[name=main].image": ("example.com/web:drifted", "example.com/web:1"),
    }
    assert {it.verb for it in audit.requests} <= {"get", "list"}

    cluster.kubectl(
        "patch", "-n", "flux-system", "kustomization", namespace, "--type=merge", '--patch={"spec": {"suspend": true}}'
    )
    assert set(repository.diff("--live").actions.values()) == {"hold"}


def test_what_only_the_cluster_knows_is_no_change_and_is_not_shown(cluster, repository, sops):
    namespace = cluster.namespace()
    secret = manifest("v1", "Secret", namespace, {"stringData": {"word": "hunter2"}}, namespace="flux-system")
    apps = kustomization(namespace, "apps", postBuild={"substituteFrom": [{"kind": "Secret", "name": namespace}]})

    def settings(**more):
        return {
            "apps/a.yaml": manifest(
                "v1", "ConfigMap", "a", {"data": {"host": "${word}.test"} | more}, namespace=namespace
            )
        }

    repository.commit({"cluster/a.yaml": apps, "cluster/secret.yaml": secret} | settings())
    apply(cluster, "kustomize-controller", apps, secret)
    deliver(cluster, repository, apps)
    repository.commit({"cluster/secret.yaml": sops.encrypt("a.yaml", secret, ONLY_DATA)})
    repository.diff("--live", code=0)
    repository.write(settings(other="1"))
    shown = repository("diff", "cluster", "--live", "--diff", code=1).output
    assert "other" in shown and "hunter2" not in shown


def test_a_release_of_helms_keeps_its_marks_and_its_passwords(cluster, repository, offline):
    namespace = cluster.namespace()
    password = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {password: {{ randAlphaNum 12 | b64enc }}}"
    web = json.dumps(deployment("web", replicas="N")).replace('"N"', "{{ .Values.replicas }}")

    def release(replicas):
        return placed(helm_release("web", values={"replicas": replicas}), namespace)

    repository.commit(below("charts/web", chart({"a.yaml": password, "b.yaml": web})) | {"cluster/a.yaml": release(1)})
    apply(cluster, "kustomize-controller", release(1))
    helm(
        offline.using(cluster.kubeconfig),
        "install",
        "web",
        repository.folder / "charts/web",
        "-n",
        namespace,
        "--set=replicas=1",
    )
    repository.diff("--live", code=0)
    repository.write({"cluster/a.yaml": release(2)})
    diff = repository.diff("--live")
    assert diff.actions.keys() == {"HelmRelease/web", "Deployment/web"}
    assert diff.fields("Deployment/web") == {"spec.replicas": (1, 2)}


def test_argo_cd_removes_what_its_last_manifest_had_and_ignores_what_it_is_told(cluster, repository):
    namespace = cluster.namespace()
    ignored = [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]
    app = application(
        namespace,
        {"path": "apps"},
        destination={"name": "in-cluster", "namespace": namespace},
        ignoreDifferences=ignored,
    )
    elsewhere = application(f"{namespace}-far", {"path": "apps"}, destination={"name": "far"})
    repository.commit({"cluster/a.yaml": [app, elsewhere], "apps/a.yaml": deployment("web", replicas=1)})
    listed = [{"version": "v1", "kind": "ConfigMap", "namespace": namespace, "name": "left"}]
    apply(cluster, "kubectl", app | {"status": {"resources": listed}}, elsewhere)
    tracked = marked(deployment("web", replicas=3, minReadySeconds=5), {"argocd.argoproj.io/tracking-id": "a"})
    apply(
        cluster,
        "argocd-controller",
        placed(tracked, namespace),
        config_map("left", namespace=namespace),
        side="--server-side=false",
    )
    diff = repository.diff("--live")
    assert diff.actions == {"Deployment/web": "update", "ConfigMap/left": "delete"}
    assert diff.fields("Deployment/web") == {"spec.minReadySeconds": (5, None)}
    assert "for the cluster far" in diff.cause(f"Application/{namespace}-far")


def test_a_set_of_a_project_is_foretold_by_its_inventory(cluster, repository, offline):
    namespace = cluster.namespace()
    project = {"version": 1, "sets": {"web": {"set": f"{namespace}/web", "source": {"path": "../apps"}}}}
    repository.commit(
        {"cluster/capstan.yaml": project, "apps/a.yaml": deployment("web"), "apps/b.yaml": config_map("left")}
    )
    offline.using(cluster.kubeconfig)("apply", repository.folder / "apps", "--set=web", "-n", namespace)
    repository.diff("--live", code=0)
    write_tree(repository.folder, {"apps/b.yaml": None})
    assert repository.diff("--live").actions == {"ConfigMap/left": "delete"}
