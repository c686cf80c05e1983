"""No Secret value reaches any output, saved plan, error or log."""

import base64
import json

import pytest
import yaml

from rig.objects import config_map, deployment, manifest
from rig.webhook import allow, deny

MARKERS = ["zq7Marker-first-9f", "zq7Marker-second-4c"]
OLD, NEW = MARKERS


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(value, name="login", **metadata):
    body = {"stringData": {"password": value}, "data": {"token": encoded(value)}}
    return manifest("v1", "Secret", name, body, **metadata)


def assert_clean(text):
    # Base64 spells a value in one of three ways, by where it starts.
    spellings = [encoded(marker[start:])[:12] for marker in MARKERS for start in range(3)]
    assert not [word for word in ["zq7Marker", *spellings] if word in text], text


@pytest.fixture
def shown(shop, tmp_path):
    """Runs a plan in every notation with all logging on, checks all that it prints or saves, and returns the text."""

    def run(source, *flags, code):
        saved, outputs = tmp_path / "plan.json", []
        saved.write_text("")
        for extra in [["--diff"], ["--read-only"], *(["-o", notation] for notation in ("json", "yaml", "markdown"))]:
            arguments = ["plan", source, *shop.flags, "-vvv", "--save", saved, *extra, *flags]
            result = shop.capstan(*arguments, code=None if "--read-only" in extra else code, env={"RUST_LOG": "trace"})
            assert_clean(result.output + saved.read_text())
            outputs.append(result.output)
        applied = shop.capstan("apply", source, *shop.flags, "-vvv", *flags, code=None, env={"RUST_LOG": "trace"})
        assert_clean(applied.output)
        assert applied.code == (2 if code == 2 else 0), applied.stderr[-2000:]
        return outputs[0]

    return run


def test_through_a_secrets_whole_life(shop, shown):
    other = config_map("other", annotations={"capstan.dev/mode": "ServerSideApply"})
    assert "password: '***'" in shown(shop.source([secret(OLD), other]), code=1)
    assert "+  password: '*** (after)'" in shown(shop.source([secret(NEW), other]), code=1)
    for flags in (["-o", "json"], ["--manifests"]):
        assert_clean(shop.capstan("get", shop.folder, "-n", shop.namespace, *flags).output)
    shown(shop.source([secret(OLD), other]), "--mode", "MergePatch", code=1)
    assert_clean(json.dumps(shop.get("Secret", "login")["metadata"]))
    shop.patch("Secret", "login", {"metadata": {"annotations": {"capstan.dev/hold": "true"}}})
    assert "hold Secret" in shown(shop.source([secret(NEW), other]), code=0)
    assert_clean(json.dumps(shop.get("Secret", "login")["metadata"]))
    shop.patch("Secret", "login", {"metadata": {"annotations": {"capstan.dev/hold": None}}})
    assert "delete Secret" in shown(shop.source([other]), code=1)


def test_kubectls_last_applied_annotation_is_masked(shop, shown, kubectl):
    other, by_kubectl = config_map("other"), ["-n", shop.namespace, "apply", "-f", "-"]
    kubectl(*by_kubectl, stdin=yaml.safe_dump(secret(OLD)))
    assert "last-applied-configuration" in shown(shop.source([secret(NEW), other]), code=1)
    kubectl(*by_kubectl, stdin=yaml.safe_dump(secret(OLD)))
    assert "last-applied-configuration" in shown(shop.source([other]), code=1)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("stringData: {pin: 73519864}", ["stringData.pin", "must be a string"]),
        (f"data: {{token: {OLD}!}}", ["data.token", "base64"]),
        (f"stringData: {{nested: {{a: {OLD}}}}}", ["stringData.nested", "must be a string"]),
        (f"stringData: [{OLD}]", ["stringData", "must be a map"]),
        (f"stringDate: {{password: {OLD}}}", ["stringDate"]),
        (f"type: {{password: {OLD}}}", ["type"]),
        (f"type: kubernetes.io/dockerconfigjson\nstringData: {{.dockerconfigjson: {OLD}}}", [".dockerconfigjson"]),
        (f'stringData:\n  password: "{OLD}\n', ["a.yaml:"]),
        (f"stringData:\n  password: {OLD}: x\n", ["a.yaml:"]),
        (f"stringData:\n  password: *{OLD}\n", ["a.yaml:"]),
    ],
)
def test_a_malformed_secret_is_explained_without_its_value(shown, tree, body, words):
    text = shown(tree({"a.yaml": f"apiVersion: v1\nkind: Secret\nmetadata: {{name: login}}\n{body}\n"}), code=2)
    assert all(word in text for word in words), text
    assert "73519864" not in text


def test_a_webhook_that_echoes_is_scrubbed(shop, shown, webhook):
    def echo(request):
        states = [request[key] for key in ("object", "oldObject") if request[key]]
        values = [base64.b64decode(value).decode() for state in states for value in state["data"].values()]
        return f"weak password {values} in {json.dumps(states)}"

    def only_login(answer):
        return lambda request: answer(request) if request["name"] == "login" else allow()

    other = config_map("other")
    shop.apply([secret(OLD), other])
    webhook.install(shop.namespace, ["secrets"], ["CREATE", "UPDATE", "DELETE"])
    webhook.review = only_login(lambda request: deny(echo(request)))
    assert "weak password" in shown(shop.source([secret(NEW), other]), code=2)
    assert "weak password" in shown(shop.source([other]), code=2)
    webhook.review = only_login(lambda request: allow(warnings=[echo(request)[:200]]))
    assert "weak password" in shown(shop.source([secret(NEW), other]), code=1)


def test_the_hash_of_a_generated_secret_stays_out_of_artifacts(shop, tree, tmp_path):
    web = deployment("web")
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "login"}}]
    hashes, saved = set(), tmp_path / "plan.json"
    for value in MARKERS:
        generator = {"resources": ["web.yaml"], "secretGenerator": [{"name": "login", "literals": [f"a={value}"]}]}
        source = tree({"kustomization.yaml": generator, "web.yaml": web})
        artifacts = shop.run("plan", source, "-o", "markdown", "--save", saved, code=1).stdout + saved.read_text()
        shop.run("apply", source, "--plan", saved)
        hashes |= {name.removeprefix("login-") for name in shop.names("Secret")}
        assert "login-" in artifacts and not any(suffix in artifacts for suffix in hashes)
    assert len(hashes) == 2


def test_a_field_marked_sensitive_stays_masked_after_it_has_left(shop, shown):
    marks = {"capstan.dev/sensitive-fields": "/data/key"}
    shown(shop.source([config_map("a", OLD, annotations=marks)]), code=1)
    shown(shop.source([config_map("a", NEW, annotations=marks)]), code=1)
    shown(shop.source([config_map("a") | {"data": {}}]), code=1)
