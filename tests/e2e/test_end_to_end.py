"""Whole kustomizations, from source to cluster and back."""

import pytest

from rig import free_port, run, tool, write_fleet
from rig.objects import config_map, manifest
from rig.plans import Plan


@pytest.mark.parametrize(
    ("folder", "workload", "container"),
    [
        ("microservices-demo/kustomize", "frontend", "server"),
        ("argo-cd/manifests/cluster-install", "argocd-server", "argocd-server"),
    ],
)
def test_a_real_tree_is_built_planned_applied_and_mended(shop, shared, kubectl, folder, workload, container):
    source = shared / "corpus/real" / folder
    assert shop.capstan("build", source).stdout == run(tool("kustomize"), "build", source).stdout
    audit = shop.plane.audit()
    shop.run("plan", source, code=1)
    assert audit.writes == []
    try:
        shop.run("apply", source)
        shop.run("plan", source)
        shop.run("plan", source, "--thorough")

        kubectl("-n", shop.namespace, "set", "image", f"deployment/{workload}", f"{container}=example.com/hotfix:1")
        plan = Plan(shop.run("plan", source, "-o", "json", code=1).json)
        assert plan.actions == {f"Deployment/{workload}": "update"}
        assert list(plan.fields(f"Deployment/{workload}")) == [f"spec.template.spec.containers[name={container}].image"]
        shop.run("apply", source)
        shop.run("plan", source)
    finally:
        # Other tests install the same cluster-scoped objects.
        shop.run("destroy", "--yes", "--allow-data-loss")


def test_a_plan_with_no_changes_asks_once_for_each_kind(capstan, plane, namespace, tmp_path):
    source, flags = write_fleet(tmp_path, 100, seed=40), ["--set", f"{namespace}/fleet"]
    capstan("apply", source, *flags)
    audit = plane.audit()
    assert "1005 unchanged" in capstan("plan", source, *flags).stdout
    assert len(audit.requests) <= 15


@pytest.mark.parametrize("command", ["plan", "apply"])
def test_the_usual_mistakes_say_what_and_where(capstan, plane, tree, command):
    source = tree(
        {
            "missing/kustomization.yaml": "resources:\n- absent.yaml\n",
            "broken.yaml": "kind: ConfigMap\nmetadata:\n  name: [a\n",
            "unknown.yaml": [config_map("a"), manifest("example.com/v1", "Gadget", "g")],
        }
    )
    for name, words in [
        ("missing", ["absent.yaml", "kustomization.yaml:2"]),
        ("nothing.yaml", ["nothing.yaml"]),
        ("broken.yaml", ["broken.yaml:"]),
        ("unknown.yaml", ["no kind Gadget", "unknown.yaml:"]),
    ]:
        message = capstan(command, source / name, code=2).stderr
        assert all(word in message for word in words), message

    port = free_port()
    unreachable = capstan.using(plane.user().write_kubeconfig(port=port))
    assert f"127.0.0.1:{port}" in unreachable(command, source / "unknown.yaml", code=2).stderr
