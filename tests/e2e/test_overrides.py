"""Patches and components that a request adds to a source."""

import json

import yaml

from rig.builds import built, refused, text
from rig.charts import chart
from rig.objects import config_map, deployment, manifest
from rig.sops import PASSWORD

REPLACE = {"patch": json.dumps([{"op": "replace", "path": "/data/key", "value": "patched"}])}
COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": ["extra.yaml"]}
EXTRA = {"extra/kustomization.yaml": json.dumps(COMPONENT), "extra/extra.yaml": text("extra")}


def values(manifests):
    return {name: yaml.safe_load(each["text"]).get("data", {}).get("key") for name, each in manifests.items()}


def test_they_come_after_the_kustomizations_own(offline):
    own = {"resources": ["a.yaml"], "patches": [{"patch": text("a", "own")}, {"patch": text("b", "own")}]}
    objects = yaml.safe_dump_all([config_map("a", labels={"tier": "web"}), config_map("b"), config_map("c")])
    files = EXTRA | {"app/a.yaml": objects, "app/kustomization.yaml": json.dumps(own), "plain/a.yaml": objects}
    patches = [REPLACE | {"target": {"kind": "ConfigMap", "labelSelector": "tier=web"}}, {"patch": text("c", "merged")}]
    source = {"files": files, "path": "app", "overrides": {"patches": patches, "components": ["../extra"]}}
    grpcurl, expected = offline.serve("build").grpcurl, {"a": "patched", "b": "own", "c": "merged", "extra": "1"}
    assert values(built(grpcurl, source)) == expected
    assert values(built(grpcurl, source | {"path": "plain"})) == expected | {"b": "1"}
    refused(grpcurl, source | {"overrides": {"components": ["../../elsewhere"]}}, "PERMISSION_DENIED")


def test_a_chart_is_patched_after_it_is_rendered_and_keeps_its_origins_and_masks(offline, sops):
    hook = manifest("batch/v1", "Job", "", annotations={"helm.sh/hook": "pre-install"}) | {
        "metadata": {"generateName": "j-"}
    }
    templates = {"a.yaml": text("a"), "b.yaml": text("b", "{{ .Values.password }}"), "job.yaml": json.dumps(hook)}
    source = {"files": chart(templates | {"web.yaml": json.dumps(deployment("web"))})}
    source["chart"] = {"values": [{"text": sops.encrypt("v.yaml", {"password": PASSWORD})}]}
    source["decryption"] = {"ageKeys": [sops.key]}
    source["overrides"] = {"patches": [REPLACE | {"target": {"name": "a"}}], "images": ["example.com/web:2"]}
    replies = offline.serve("build").grpcurl(
        "capstan.build.v1.BuildService/Build", {"source": source, "verbatim": True}
    )
    manifests = {each["object"].get("name"): each for part in replies.messages for each in part.get("manifests", [])}
    assert values(manifests) == {"a": "patched", "b": PASSWORD, "web": None, None: None}
    assert "example.com/web:2" in manifests["web"]["text"]
    assert (manifests["b"]["origin"], manifests["b"]["sensitiveFields"]) == (
        {"file": "web/templates/b.yaml"},
        ["/data/key"],
    )


def test_a_patched_chart_keeps_its_generated_values(capstan, api, namespace, tree):
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {key: '{{ randAlphaNum 20 }}'}}"
    given = [tree(chart({"db.yaml": secret, "web.yaml": json.dumps(deployment("web"))})), "-n", namespace, "--set=shop"]
    capstan("apply", *given, "--image=example.com/web:2", "--yes")
    first = api.get("Secret", "db", namespace)["data"]
    capstan("plan", *given, "--image=example.com/web:2")
    capstan("apply", *given, "--image=example.com/web:3", "--yes")
    assert api.get("Secret", "db", namespace)["data"] == first
