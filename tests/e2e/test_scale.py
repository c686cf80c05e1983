"""Scaling Cluster API objects."""

import pytest

from rig.capi import Workload, counts, install, load

OWNED = {"topology.cluster.x-k8s.io/owned": "", "topology.cluster.x-k8s.io/deployment-name": "md"}
BOUNDS = {
    f"cluster.x-k8s.io/cluster-api-autoscaler-node-group-{end}-size": n for end, n in [("min", "1"), ("max", "9")]
}


@pytest.fixture(scope="module")
def plane(private_plane):
    plane = private_plane()
    install(plane.api)
    return plane


@pytest.fixture
def prod(namespace):
    prod = Workload(namespace=namespace)
    prod.add("MachinePool", "prod-pool", prod.cluster, {"replicas": 2}, counts(2))
    prod.remove("Machine", "KubeadmConfig", "MetalMachine")
    return prod


@pytest.fixture
def scale(capstan, namespace):
    return lambda target, replicas, *flags, code=0: capstan(
        "scale", target, f"--replicas={replicas}", "-n", namespace, *flags, code=code
    )


@pytest.mark.parametrize(
    ("target", "kind", "before", "after"),
    [
        ("md/prod-md", "MachineDeployment", 2, 0),
        ("machinepools/prod-pool", "MachinePool", 2, 7),
        ("KubeadmControlPlane/prod-cp", "KubeadmControlPlane", 3, 5),
    ],
)
def test_each_kind_is_scaled(scale, api, prod, namespace, target, kind, before, after):
    load(api, prod.objects)
    name = target.partition("/")[2]
    assert "would be scaled" in scale(target, after, "--dry-run").stdout
    assert api.get(kind, name, namespace)["spec"]["replicas"] == before
    answer = scale(target, after, "--current-replicas", before, "-o", "json").json
    assert (answer["previousReplicas"], answer["replicas"]) == (before, after)
    assert api.get(kind, name, namespace)["spec"]["replicas"] == after


def test_what_would_harm_the_cluster_is_refused(scale, plane, api, prod):
    load(api, prod.objects)
    audit = plane.audit()
    assert "odd number" in scale("kcp/prod-cp", 2, code=2).stderr
    assert "fewer replicas than 1" in scale("kcp/prod-cp", 0, code=2).stderr
    assert "fewer replicas than 0" in scale("md/prod-md", -1, code=2).stderr
    assert "its MachineDeployment sets" in scale("ms/prod-md", 3, code=2).stderr
    assert "are 2, not 5" in scale("md/prod-md", 3, "--current-replicas=5", code=2).stderr
    assert "does not exist" in scale("md/nothing", 3, code=2).stderr
    assert "can be scaled" in scale("deployment/web", 3, code=2).stderr
    assert not audit.writes


def test_external_etcd_allows_an_even_number(scale, api, prod):
    prod.plane["spec"]["kubeadmConfigSpec"] = {"clusterConfiguration": {"etcd": {"external": {"endpoints": ["e"]}}}}
    load(api, prod.objects)
    assert "from 3 to 2" in scale("kcp/prod-cp", 2).stdout


def test_a_topology_owns_only_the_replicas_that_it_sets(scale, api, prod):
    for obj in (prod.plane, prod.deployment):
        obj["metadata"]["labels"] |= OWNED
    workers = {"machineDeployments": [{"name": "md"}, {"name": "other", "replicas": 1}]}
    prod.cluster["spec"]["topology"] = {"controlPlane": {"replicas": 3}, "workers": workers}
    load(api, prod.objects)
    assert "topology sets its replicas" in scale("kcp/prod-cp", 5, code=2).stderr
    assert "from 2 to 4" in scale("md/prod-md", 4).stdout
    workers["machineDeployments"][0]["replicas"] = 4
    api.patch("Cluster", "prod", prod.namespace, {"spec": {"topology": {"workers": workers}}})
    assert "topology sets its replicas" in scale("md/prod-md", 5, code=2).stderr


def test_an_autoscaler_keeps_its_replicas(capstan, scale, api, prod, namespace):
    prod.deployment["metadata"]["annotations"] = BOUNDS
    prod.get("MachinePool", "pool")["metadata"]["annotations"] = {"cluster.x-k8s.io/replicas-managed-by": "cloud"}
    load(api, prod.objects)
    for target in ("md/prod-md", "mp/prod-pool"):
        assert "an autoscaler sets" in scale(target, 3, code=2).stderr
    objects = capstan("inspect", "prod", "-n", namespace, "-o", "json", code=None).json["objects"]
    assert next(obj["scaling"] for obj in objects if obj["kind"] == "MachineDeployment") == {
        "allowed": False,
        "scaledBy": "SCALED_BY_AUTOSCALER",
        "min": 1,
        "max": 9,
        "oddOnly": False,
    }


def test_an_autoscaler_that_arrives_after_the_check_is_respected(capstan, api, proxy, prod, namespace):
    load(api, prod.objects)

    def annotate(request):
        if request.is_write:
            api.patch("MachineDeployment", "prod-md", namespace, {"metadata": {"annotations": BOUNDS}})

    proxy.intercept = annotate
    refused = capstan.using(proxy.kubeconfig)("scale", "md/prod-md", "--replicas=3", "-n", namespace, code=2)
    assert "an autoscaler sets" in refused.stderr
    assert api.get("MachineDeployment", "prod-md", namespace)["spec"]["replicas"] == 2


def test_the_cluster_lock_stops_it(capstan, scale, api, prod):
    prod.cluster["spec"]["paused"] = True
    load(api, prod.objects)
    capstan("lock", "--reason", "freeze")
    try:
        assert "freeze" in scale("md/prod-md", 3, code=2).stderr
    finally:
        capstan("unlock")
    assert "it is paused" in scale("md/prod-md", 3).stderr


def test_an_apply_mends_it_as_drift(capstan, scale, api, prod, namespace, tree):
    manifest = {key: prod.deployment[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "ours"}}
    apply = ("apply", tree({"md.yaml": manifest}), "-n", namespace)
    capstan(*apply)
    assert "the next apply sets them back" in scale("md/ours", 5).stderr
    capstan(*apply)
    assert api.get("MachineDeployment", "ours", namespace)["spec"]["replicas"] == 2
