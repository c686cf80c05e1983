"""Charts in plan and apply: they see the cluster, and what they generate stays."""

import base64
import json
import re
from dataclasses import dataclass

import pytest

from rig import ROOT, write_tree
from rig.charts import below, chart, helm
from rig.hosting import tar_gz
from rig.objects import crd, manifest
from rig.sets import Set

SECRET = """
apiVersion: v1
kind: Secret
metadata: {name: db}
{{- $root := randAlphaNum 16 }}
data:
  root: {{ $root | b64enc }}
  derived: {{ randAlphaNum 12 | lower | b64enc }}
stringData:
  url: postgres://root:{{ $root }}@{{ .Values.host }}/db
  htpasswd: {{ htpasswd "root" $root | quote }}
  acl: |
    {{- range .Values.users }}
    user {{ . }} on >{{ randAlphaNum 12 }} ~*
    {{- end }}
  {{- range .Values.users }}
  user-{{ . }}: {{ uuidv4 }}
  {{- end }}
"""
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum: {{ include "secret" . | sha256sum }}
    spec:
      containers:
      - name: web
        image: web
        env:
        {{- range .Values.users }}
        - {name: TOKEN_{{ upper . }}, value: t{{ randAlpha 20 }}}
        {{- end }}
"""
SETTINGS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: {{ .Values.colour }}}
"""
VALUES = {"users": ["alice", "bob"], "host": "db", "colour": "red"}
TEMPLATES = {
    "_secret.tpl": '{{ define "secret" }}' + SECRET + "{{ end }}",
    "secret.yaml": '{{ include "secret" . }}',
    "deployment.yaml": DEPLOYMENT,
    "settings.yaml": SETTINGS,
}
KUSTOMIZED = below("charts/web", chart(TEMPLATES, VALUES)) | {
    "kustomization.yaml": {
        "helmCharts": [{"name": "web", "releaseName": "shop"}],
        "commonAnnotations": {"patched": "yes"},
    }
}


def config_map(data, name="seen", annotations="{}"):
    return (
        f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, annotations: {annotations}}}\ndata:\n{data}\n---\n"
    )


@dataclass
class Release:
    shop: Set

    def write(self, templates=TEMPLATES, more=None):
        write_tree(self.shop.folder, chart(templates, VALUES) | (more or {}))
        return self

    def apply(self, *flags, code=0):
        return self.shop.run("apply", self.shop.folder, *flags, code=code)

    def plan(self, *flags, code=0):
        return self.shop.run("plan", self.shop.folder, *flags, code=code)

    def changes(self, *flags):
        changes = self.plan("-o", "json", *flags, code=1).json["changes"]
        return {one["object"]["name"] for one in changes if one["action"] != "ACTION_UNCHANGED"}

    def secret(self, name="db"):
        return {key: base64.b64decode(value).decode() for key, value in self.shop.get("Secret", name)["data"].items()}

    @property
    def pod(self):
        return self.shop.get("Deployment", "web")["spec"]["template"]

    @property
    def passwords(self):
        """Each generated value, by what it is for."""
        secret = self.secret()
        lines = {f"acl {user}": password for user, password in re.findall(r"user (\w+) on >(\w+)", secret.pop("acl"))}
        return secret | lines | {one["name"]: one["value"] for one in self.pod["spec"]["containers"][0]["env"]}


@pytest.fixture
def release(shop):
    return Release(shop).write()


def test_a_rollback_keeps_generated_values_and_takes_the_release_back(release):
    revision = config_map("  revision: {{ .Release.Revision | quote }}")
    release.write(TEMPLATES | {"seen.yaml": revision}).apply()
    first, pod = release.passwords, release.pod
    more = "--value=users={carol,alice,bob}"
    release.apply(more)
    second = release.passwords
    assert release.shop.get("ConfigMap", "seen")["data"] == {"revision": "2"}

    release.shop.run("rollback")
    assert (release.passwords, release.pod) == (first, pod)
    release.plan()
    release.apply(more)
    assert release.passwords["user-carol"] == second["user-carol"]
    assert first.items() <= release.passwords.items()

    release.apply(more, "--regenerate=Secret/db")
    assert release.passwords["root"] != first["root"]
    assert f"earlier values back: Secret {release.shop.namespace}/db" in release.shop.run("rollback").stderr
    assert first.items() <= release.passwords.items()
    release.plan(more)


def test_a_second_plan_is_empty_and_a_value_changes_only_what_depends_on_it(release):
    first = release.plan(code=1)
    assert "(known after apply)" in first.stdout
    release.apply()
    passwords, pod, inventory = release.passwords, release.pod, release.shop.inventory
    assert passwords["root"] in passwords["url"]
    release.plan()
    release.apply()
    assert release.shop.inventory == inventory

    assert release.changes("--value=colour=blue") == {"settings"}
    release.apply("--value=colour=blue")
    assert (release.passwords, release.pod) == (passwords, pod)
    moved = release.plan("--value=host=other", code=1)
    assert not [value for value in passwords.values() if value in moved.output]
    release.apply("--value=host=other")
    assert release.passwords == passwords | {"url": passwords["url"].replace("@db", "@other")}
    assert release.pod != pod


def test_each_password_stays_with_its_user_through_edits_and_a_forget(release):
    release.apply()
    passwords = release.passwords
    more = "--value=users={zoe,alice,bob}"
    release.write(more={"templates/secret.yaml": None, "templates/a-renamed.yaml": TEMPLATES["secret.yaml"]}).apply(
        more
    )
    grown = release.passwords
    assert grown.items() > passwords.items()
    assert len(set(grown.values())) == len(grown)

    release.shop.run("forget")
    release.apply("--value=users={yan,zoe,alice,bob}")
    assert release.passwords.items() > grown.items()
    release.plan("--value=users={yan,zoe,alice,bob}")


def test_what_a_killed_first_apply_has_written_stays(release):
    running = release.shop.start("apply", release.shop.folder, "--wait")
    running.until(lambda: release.shop.get("Deployment", "web") and release.shop.get("Secret", "db"), "writing")
    running.kill()
    passwords = release.passwords
    release.shop.plane.api.delete("Secret", "db", release.shop.namespace)
    release.shop.plane.api.delete("Lease", "capstan.shop", release.shop.namespace)
    release.apply()
    assert release.passwords == passwords


def test_a_set_of_the_first_release_keeps_its_passwords(capstan, plane, tmp_path):
    """The fixture is what commit 6235b9c made of KUSTOMIZED, with helm."""
    plane.api.create(manifest("v1", "Namespace", "stored-chart"))
    for stored in json.loads((ROOT / "tests/fixtures/chart-set-1.json").read_text()):
        metadata = {key: stored["metadata"][key] for key in ("name", "namespace", "labels", "annotations")}
        plane.api.apply(stored | {"metadata": metadata}, "capstan")
    release = Release(Set(capstan, plane, "stored-chart", write_tree(tmp_path / "source", KUSTOMIZED)))
    passwords, pod = release.passwords, release.pod
    release.apply("--enable-helm")
    assert (release.passwords, release.pod["spec"]) == (passwords, pod["spec"])
    release.plan("--enable-helm")


def test_a_set_that_was_rendered_blind_keeps_its_passwords_under_helm_charts(shop):
    write_tree(shop.folder, KUSTOMIZED)
    shop.capstan("apply", "-", *shop.flags, stdin=shop.capstan("build", shop.folder, "--enable-helm").stdout)
    release = Release(shop)
    passwords = release.passwords
    release.apply("--enable-helm")
    assert release.passwords == passwords
    release.plan("--enable-helm")
    assert "only `capstan build`" in release.plan("--enable-helm", "--helm-command=helm", code=2).stderr

    server = shop.capstan.serve()
    assert "without the cluster" in release.apply("--enable-helm", "--endpoint", server.endpoint, code=2).stderr


def test_regenerating_renews_one_object_and_two_sets_share_nothing(release, plane):
    release.apply()
    passwords = release.passwords
    assert "no chart has the object" in release.plan("--regenerate=Secret/other", code=2).stderr
    release.apply("--regenerate=secret/db")
    assert {key for key, value in release.passwords.items() if value == passwords[key]} == {"TOKEN_ALICE", "TOKEN_BOB"}
    release.plan()

    other = Release(Set(release.shop.capstan, plane, plane.namespace(), release.shop.folder))
    other.apply()
    assert not set(other.passwords.values()) & set(release.passwords.values())


def test_a_value_that_could_go_to_the_wrong_user_is_refused(release):
    release.apply()
    passwords = release.passwords
    assert "--regenerate Secret/db" in release.apply("--value=users={alice,carol}", code=2).stderr
    assert release.passwords == passwords


def test_a_saved_plan_binds_names_times_and_versions(release, host, tmp_path):
    extra = config_map('  at: {{ now | date "15:04:05.000000" | quote }}', "once-{{ randAlpha 8 | lower }}")
    entries = []

    def publish(version):
        host.routes[f"/{version}.tgz"] = tar_gz(
            below("web", chart(TEMPLATES | {"extra.yaml": extra}, VALUES, version=version))
        )
        entries.append({"version": version, "urls": [f"{version}.tgz"]})
        host.routes["/index.yaml"] = json.dumps({"entries": {"web": entries}}).encode()

    publish("1.0.0")
    source, saved = ["web", "--repo", host.url], tmp_path / "plan.json"
    (name,) = set(re.findall(r"once-[a-z]{8}", release.shop.run("plan", *source, "--save", saved, code=1).stdout))
    publish("1.1.0")
    release.shop.run("apply", *source, "--plan", saved)
    assert release.shop.names("ConfigMap") == {"settings", name}
    assert "/1.1.0.tgz" not in host.paths

    grown = [*source, "--value=users={zoe,alice,bob}"]
    release.shop.run("plan", *grown, "--save", saved, code=1)
    assert not [value for value in release.passwords.values() if value in saved.read_text()]
    release.shop.run("apply", *grown, "--plan", saved)
    assert release.shop.names("ConfigMap") == {"settings", name}


def test_a_saved_plan_binds_the_text_around_a_new_value(release, tmp_path):
    release.apply()
    saved, login = tmp_path / "plan.json", config_map("  url: https://app:{{ randAlpha 12 }}@HOST")
    release.write(TEMPLATES | {"seen.yaml": login.replace("HOST", "ours")}).plan("--save", saved, code=1)
    refused = release.write(TEMPLATES | {"seen.yaml": login.replace("HOST", "theirs")}).apply("--plan", saved, code=2)
    assert "its manifest has changed since" in refused.stderr
    release.write(TEMPLATES | {"seen.yaml": login.replace("HOST", "ours")}).apply("--plan", saved)
    assert release.shop.get("ConfigMap", "seen")["data"]["url"].endswith("@ours")


def test_the_revision_moves_on_with_the_values_and_renews_what_is_meant_to_vary(release):
    state = config_map(
        "  state: {{ .Release.Name }} {{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }}"
    )
    release.write(
        {"state.yaml": state, "deployment.yaml": DEPLOYMENT.replace('include "secret" . | sha256sum', "randAlpha 9")}
    )
    seen = []
    for flags in ([], [], ["--value=colour=blue"], ["--value=colour=blue"]):
        release.apply(*flags)
        seen.append(
            (release.shop.get("ConfigMap", "seen")["data"]["state"], release.pod["metadata"]["annotations"]["checksum"])
        )
    assert [state for state, _ in seen] == ["shop 1 true false"] * 2 + ["shop 2 false true"] * 2
    assert seen[0][1] == seen[1][1] != seen[2][1] == seen[3][1]


def test_a_chart_sees_the_cluster_as_the_caller(release, plane, offline):
    shop, elsewhere = release.shop, plane.namespace()
    group = f"{shop.namespace}.example.com"
    plane.api.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "given", "namespace": shop.namespace},
            "stringData": {"a": "open-sesame"},
        }
    )
    seen = config_map(
        "  version: {{ .Capabilities.KubeVersion.Minor | quote }}\n"
        '  apis: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}'
        f' {{{{ .Capabilities.APIVersions.Has "{group}/v1" }}}}\n'
        '  found: {{ $found := (lookup "v1" "Secret" .Release.Namespace "given").data.a | b64dec }}{{ $found }}\n'
        "  {{ if .Values.fail }}{{ fail (upper $found) }}{{ end }}"
    )
    far = config_map("  a: b", f"far, namespace: {elsewhere}")
    definition = crd(group)
    release.write(
        {"seen.yaml": seen + far, "NOTES.txt": "Welcome, {{ randAlpha 20 }}."}, {"crds/thing.yaml": definition}
    )
    assert "open-sesame" not in release.plan(code=1).output
    assert "Welcome, ***" in release.apply().stdout
    assert shop.get("ConfigMap", "seen")["data"] == {"version": "34", "apis": "true true", "found": "open-sesame"}
    assert plane.api.get("ConfigMap", "far", elsewhere)
    assert release.changes("--helm-kube-version=1.20.0") == {"seen"}
    assert "SESAME" not in release.plan("--value=fail=true", code=2).output

    user = plane.user()
    plane.grant(user, [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}], shop.namespace)
    refusal = offline.using(user.kubeconfig)("plan", shop.folder, "-n", shop.namespace, code=2).stderr
    assert "forbidden" in refusal.lower()
    assert "seen.yaml" in refusal

    shop.run("destroy", "--yes")
    assert plane.api.get("CustomResourceDefinition", definition["metadata"]["name"])


@pytest.mark.parametrize("given", ["", "chosen-by-hand"])
def test_a_chart_that_looks_its_own_password_up_has_an_empty_second_plan(release, given):
    template = """
{{- $old := dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "db") | b64dec }}
{{- $password := $old | default .Values.given | default (randAlphaNum 16) }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: alice, password: {{ $password }}}}
---
"""
    seen = config_map("  user: alice\n  url: db?password={{ $password }}\n  sum: s{{ sha256sum $password }}")
    release.write({"secret.yaml": template + seen, "deployment.yaml": ""}).apply(f"--value=given={given}")
    release.plan(f"--value=given={given}")
    release.shop.run("forget")
    release.shop.plane.api.delete("ConfigMap", "seen", release.shop.namespace)
    assert release.secret()["password"] not in release.plan(code=1).output


def test_a_certificate_stays_is_reissued_for_new_names_and_is_reported_near_its_end(release):
    tls = """
{{- $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
{{- $own := genSignedCertWithKey "web" nil (list .Values.host) 10 $ca (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data: {ca: {{ b64enc $ca.Cert }}, crt: {{ b64enc $own.Cert }}, key: {{ b64enc $own.Key }}}
"""
    release.write({"tls.yaml": tls}).apply()
    first = release.secret("tls")
    assert "certificate in data.crt ends on" in release.plan().output
    release.apply("--value=host=other")
    second = release.secret("tls")
    assert {key for key in first if first[key] != second[key]} == {"crt"}
    release.shop.run("forget")
    release.apply("--value=host=other")
    assert release.secret("tls") == second


def test_a_helm_release_is_adopted_as_it_is_and_given_back(release):
    shop, flags = release.shop, ["-n", release.shop.namespace]
    hook = config_map("  a: b", "hook", "{helm.sh/hook: 'pre-install,pre-upgrade'}")
    revision = config_map("  revision: r{{ .Release.Revision }}")
    release.write(TEMPLATES | {"more.yaml": hook + revision})
    helm(shop.capstan, "install", "shop", shop.folder, *flags)
    helm(shop.capstan, "upgrade", "shop", shop.folder, "--set=colour=blue", *flags)
    passwords, pod, ran = release.passwords, release.pod, shop.get("ConfigMap", "hook")

    assert "--adopt" in release.apply("--value=colour=blue", code=2).stderr
    assert "helm get values shop" in release.apply("--adopt", code=2).stderr
    assert "helm uninstall" in release.apply("--adopt", "--value=colour=blue").output
    assert (release.passwords, release.pod, shop.get("ConfigMap", "hook")) == (passwords, pod, ran)
    assert shop.get("ConfigMap", "seen")["data"] == {"revision": "r2"}
    release.plan("--value=colour=blue")
    release.apply("--value=colour=green")
    assert release.passwords == passwords
    assert shop.get("ConfigMap", "hook") != ran

    shop.run("forget")
    helm(
        shop.capstan,
        "upgrade",
        "--install",
        "--take-ownership",
        "--force-conflicts",
        "shop",
        shop.folder,
        *flags,
        "--set=colour=grey",
    )
    assert shop.get("ConfigMap", "settings")["data"] == {"colour": "grey"}


def test_a_local_chart_is_rendered_by_the_server_for_its_cluster(release, offline):
    server = release.shop.capstan.serve()
    for command in ("apply", "plan"):
        offline(command, release.shop.folder, "--endpoint", server.endpoint, *release.shop.flags)
    release.plan()
