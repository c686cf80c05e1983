"""What a plan says of a request that is valid, and most likely not what was meant."""

import pytest

from rig import eventually
from rig.objects import config_map, crd, crd_version, deployment, manifest

FLUX = "kustomize.toolkit.fluxcd.io"


def notes(result):
    return " ".join(result.json["summary"].get("notes", []))


def test_an_ignore_rule_that_matches_nothing_is_a_warning(shop):
    objects = [deployment("web", replicas=2)]
    shop.apply(objects)
    for flag, words in {
        "--ignore=Deployment/web:spec.replicas": "",
        "--ignore=spec.strategy": "",
        "--ignore=Deployment/wbe:spec.replicas": "Deployment/wbe, which matches no object",
        "--ignore=Deployment:spec.replica": "spec.replica, which matches no field of Deployment",
        "--ignore-manager=tuner": "tuner, which owns no field",
    }.items():
        found = notes(shop.plan(objects, flag, "-o", "json"))
        assert words in found and bool(found) == bool(words)
    assert "warning: An ignore rule" in shop.apply(objects, "--ignore=Service:spec").stderr


def test_a_server_puts_an_object_with_no_namespace_into_its_sets(offline, plane, namespace, tree):
    own, source = plane.namespace(), tree({"a.yaml": config_map("a")})
    endpoint = offline.using(plane.admin.write_kubeconfig(namespace=own)).serve().endpoint
    offline("apply", source, "--endpoint", endpoint, "--set", f"{namespace}/web")
    assert plane.api.get("ConfigMap", "a", namespace) and not plane.api.get("ConfigMap", "a", own)


@pytest.fixture(scope="module")
def kinds(plane):
    """The owners' kinds, with no controllers."""
    kinds = {"Kustomization": FLUX, "HelmRelease": "helm.toolkit.fluxcd.io", "Application": "argoproj.io"}
    kinds["RemoteResource"] = "deploy.razee.io"
    definitions = [crd(group, crd_version(subresources={}), kind=kind) for kind, group in kinds.items()]
    for definition in definitions:
        plane.api.apply(definition)
    yield kinds
    # Other tests install the real definitions.
    names = {definition["metadata"]["name"] for definition in definitions}
    for name in names:
        plane.api.delete("CustomResourceDefinition", name)
    eventually(lambda: not any(plane.api.get("CustomResourceDefinition", name) for name in names))


@pytest.mark.parametrize(
    ("kind", "body", "deletes"),
    [
        ("Kustomization", {"spec": {"prune": False, "deletionPolicy": "WaitForTermination"}}, True),
        ("Kustomization", {"spec": {"prune": True}}, True),
        ("Kustomization", {"spec": {"prune": True, "suspend": True}}, False),
        ("Kustomization", {"spec": {"prune": False}}, False),
        ("HelmRelease", {"spec": {}}, True),
        ("Application", {"spec": {"syncPolicy": {"automated": {"prune": True}}}}, True),
        ("Application", {"spec": {}}, False),
        ("RemoteResource", {"status": {"children": {"a": {"deploy.razee.io/Reconcile": "true"}}}}, True),
        ("Secret", {}, True),
    ],
)
def test_adopting_warns_while_the_old_owner_would_delete(shop, api, kinds, kind, body, deletes):
    name = namespace = shop.namespace
    helm = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
    marks = {
        "Kustomization": {f"{FLUX}/name": name, f"{FLUX}/namespace": namespace},
        "HelmRelease": helm | {"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": namespace},
        "Application": {"argocd.argoproj.io/tracking-id": f"{name}:/ConfigMap:{namespace}/a"},
        "RemoteResource": {
            "deploy.razee.io.parent": f"/apis/deploy.razee.io/v1/namespaces/{namespace}/remoteresources/{name}"
        },
        "Secret": helm,
    }[kind]
    api.create(config_map("a", namespace=namespace, annotations=marks))

    def warnings():
        return notes(shop.plan([config_map("a")], "--adopt", "-o", "json", code=1))

    assert warnings() == ""
    version, record = (f"{kinds[kind]}/v1", name) if kind in kinds else ("v1", f"sh.helm.release.v1.{name}.v3")
    api.create(manifest(version, kind, record, body, namespace=namespace))
    assert ("would still delete" in warnings()) == deletes
