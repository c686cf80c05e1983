"""Where charts come from, what they may do, and what they generate."""

import base64
import hashlib
import json
import resource
import subprocess

import pytest
import yaml

from rig import run, write_tree
from rig.builds import names
from rig.charts import below, chart, helm
from rig.hosting import basic, tar_gz

MAP = {"map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Chart.Name }}-{{ .Chart.Version }}'}}"}


def packaged(name, version):
    return below(name, chart(MAP, name=name, version=version))


def serve_index(host, *versions, name="web"):
    entries = []
    for version in versions:
        archive = host.routes[f"/{name}-{version}.tgz"] = tar_gz(packaged(name, version))
        entries.append(
            {"version": version, "urls": [f"{name}-{version}.tgz"], "digest": hashlib.sha256(archive).hexdigest()}
        )
    host.routes["/index.yaml"] = yaml.safe_dump({"apiVersion": "v1", "entries": {name: entries}}).encode()


def test_a_range_is_resolved_in_an_index_and_the_download_is_kept(offline, host):
    serve_index(host, "1.9.0", "2.0.0", "1.10.0", "3.0.0-rc.1")
    for wanted, found in {"": "2.0.0", "1.x": "1.10.0", "1.9.0": "1.9.0", ">=3-0": "3.0.0-rc.1"}.items():
        assert names(offline("build", "web", "--repo", host.url, "--chart-version", wanted)) == [f"web-{found}"]
    assert "no chart web 4" in offline("build", "web", "--repo", host.url, "--chart-version=4", code=2).stderr
    offline("build", "web", "--repo", host.url)
    assert host.paths.count("/web-2.0.0.tgz") == 1

    serve_index(host, "5.0.0")
    host.routes["/web-5.0.0.tgz"] = tar_gz(packaged("web", "6.0.0"))
    assert "sha256" in offline("build", "web", "--repo", host.url, code=2).stderr


def test_a_chart_is_taken_from_a_registry_or_an_archive(offline, host, tree):
    for version in ("1.0.0", "1.1.0+b"):
        host.publish("charts/web", version.replace("+", "_"), packaged("web", version))
    host.routes["/v2/charts/web/tags/list"] = json.dumps({"tags": ["1.0.0", "1.1.0_b", "other"]}).encode()
    url = f"oci://{host.address}/charts/web"
    assert names(offline("build", url)) == names(offline("build", url, "--chart-version=^1")) == ["web-1.1.0+b"]
    assert names(offline("build", f"{url}:1.0.0")) == ["web-1.0.0"]
    assert names(offline("build", tree({"web.tgz": tar_gz(packaged("web", "2.0.0"))}) / "web.tgz")) == ["web-2.0.0"]


def test_helms_own_repositories_and_logins_are_used(offline, host):
    serve_index(host, "1.0.0")
    host.required = basic("user", "sesame")
    offline("build", "web", "--repo", host.url, code=2)
    helm(offline, "repo", "add", "ours", host.url, "--username=user", "--password=sesame")
    assert names(offline("build", "ours/web")) == ["web-1.0.0"]

    host.publish("web", "1.0.0", packaged("web", "1.0.0"))
    offline("build", f"oci://{host.address}/web:1.0.0", code=2)
    logins = {"auths": {host.address: {"auth": host.required.split()[1]}}}
    write_tree(offline.home, {".config/helm/registry/config.json": json.dumps(logins)})
    assert names(offline("build", f"oci://{host.address}/web:1.0.0")) == ["web-1.0.0"]


def test_dependencies_are_fetched_as_the_lock_says_under_the_rules_for_hosts(offline, host, tree):
    serve_index(host, "1.0.0", "1.5.0", name="db")
    wanted = [
        {"name": "db", "version": "1.x", "repository": host.url},
        {"name": "near", "version": "*", "repository": "file://../near"},
    ]
    root = tree(below("web", chart({}, dependencies=wanted)) | packaged("near", "2.0.0"))
    assert names(offline("build", root / "web")) == ["db-1.5.0", "near-2.0.0"]
    tree(
        {"web/Chart.lock": {"dependencies": [{"name": "db", "version": "1.0.0"}, {"name": "near", "version": "2.0.0"}]}}
    )
    built = offline("build", root / "web")
    assert names(built) == ["db-1.0.0", "near-2.0.0"]
    assert not (root / "web/charts").exists()

    server = offline.serve("build", "--root", root)
    assert "may not fetch" in offline("build", "--endpoint", server.endpoint, "server:web", code=2).stderr
    assert offline("build", "--endpoint", server.endpoint, root / "web").stdout == built.stdout
    tree({"web/Chart.lock": {"dependencies": [{"name": "db", "version": "0.1.0"}]}})
    assert "helm dependency update" in offline("build", root / "web", code=2).stderr


def test_errors_name_the_template_the_line_and_the_column(offline, tree):
    source = tree(
        chart({"_h.tpl": '{{ define "h" }}\n  {{ .Values.a.b }}{{ end }}', "a.yaml": '\n\n{{ include "h" . }}'})
    )
    error = offline("build", source, code=2).stderr
    for part in ("web/templates/_h.tpl:2", "column 6", ".Values.a is nil", "called from web/templates/a.yaml:3:4"):
        assert part in error
    assert (
        "not a chart"
        in offline("build", write_tree(source.parent / "plain", {"a.yaml": ""}), "--value=a=b", code=2).stderr
    )


def test_a_schema_is_checked_without_showing_a_value_or_fetching_a_url(offline, tree, host):
    schema = {"properties": {"password": {"pattern": "^a"}, "more": {"$ref": f"{host.url}/more.json"}}}
    source = tree(chart(MAP) | {"values.schema.json": json.dumps(schema)})
    assert "--skip-schema" in offline("build", source, code=2).stderr
    assert names(offline("build", source, "--skip-schema")) == ["web-1.0.0"]
    del schema["properties"]["more"]
    error = offline("build", tree({"values.schema.json": json.dumps(schema)}), "--value=password=sesame", code=2).stderr
    assert "password: must match ^a" in error
    assert "sesame" not in error
    assert not host.paths


@pytest.mark.parametrize(
    ("template", "limit"),
    [
        ('{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}', "1000 deep"),
        ('{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}', "1000 deep"),
        ("{{ range 100000 }}{{ range 100000 }}{{ end }}{{ end }}", "steps"),
        ('{{ $s := "x" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}', "64 MiB"),
        ('{{ repeat 1000000000000 "x" }}', "64 MiB"),
        ('{{ printf "%x" (repeat 66000000 "x") }}', "64 MiB"),
        ('{{ repeat 17000000 "a." | snakecase | repeat 2 }}', "64 MiB"),
        ("{{ until 1000000000000 }}", "64 MiB"),
        ("{{ $l := list }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ toYaml $l }}", "64 MiB"),
        ('{{ $l := list }}{{ range 1000 }}{{ $l = append $l (repeat 10000000 "x") }}{{ end }}', "512 MiB"),
        ("{{ $l := list }}{{ range 1000000 }}{{ $l = list $l }}{{ end }}{{ $l }}", "levels deep"),
        ('{{ $d := dict }}{{ set $d "d" $d }}', "holds itself"),
        ("{{ " + "(" * 100000, "levels deep"),
    ],
    ids=range(13),
)
def test_a_chart_that_asks_too_much_is_refused_under_a_cap_on_memory(offline, tree, template, limit):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    command = [offline.binary, "build", tree(chart({"a.yaml": template}))]
    done = subprocess.run(
        command, env=offline.environment(), preexec_fn=cap, capture_output=True, text=True, check=False
    )
    assert (done.returncode, limit in done.stderr, "a.yaml" in done.stderr) == (2, True, True), done.stderr[:500]


def test_an_archive_that_unpacks_too_far_is_refused(offline, tree):
    source = tree(chart({}) | {"charts/big.tgz": tar_gz({"big/file": "0" * (6 << 20)})})
    assert "5 MiB" in offline("build", source, code=2).stderr


def test_openssl_takes_the_keys_and_certificates(offline, tree, tmp_path):
    template = """
{{- $ca := genCA "root" 10 }}
{{- $leaf := genSignedCert "web" (list "10.0.0.1" "::1") (list "web.shop") 5 $ca }}
{{- $curved := genCAWithKey "curved" 20000 (genPrivateKey "ecdsa") }}
{{- $rebuilt := buildCustomCert (b64enc $curved.Cert) (b64enc $curved.Key) }}
{{- $edwards := genSignedCertWithKey "e" nil (list "e.shop") 1 $rebuilt (genPrivateKey "ed25519") }}
{{- dict "ca" $ca "leaf" $leaf "curved" $curved "edwards" $edwards "own" (genSelfSignedCert "own" nil nil 1) | toYaml }}
sealed: {{ encryptAES "key" "some text" }}
"""
    made = yaml.safe_load(offline("build", tree(chart({"a.yaml": template}))).stdout)
    sealed = base64.b64decode(made.pop("sealed"))
    write_tree(tmp_path, {f"{name}.{part}": text for name, pair in made.items() for part, text in pair.items()})

    def openssl(*arguments, **options):
        return run("openssl", *arguments, cwd=tmp_path, **options).stdout

    for name in made:
        assert "valid" in openssl("pkey", "-in", f"{name}.Key", "-check", "-noout")
        assert openssl("pkey", "-in", f"{name}.Key", "-pubout") == openssl(
            "x509", "-in", f"{name}.Cert", "-pubkey", "-noout"
        )
    openssl(
        "verify",
        "-CAfile",
        "ca.Cert",
        "-purpose",
        "sslserver",
        "-verify_hostname",
        "web.shop",
        "-verify_ip",
        "::1",
        "leaf.Cert",
    )
    openssl("verify", "-CAfile", "curved.Cert", "-verify_hostname", "e.shop", "edwards.Cert")
    openssl("verify", "-CAfile", "own.Cert", "-check_ss_sig", "own.Cert")
    assert "(2048 bit" in openssl("pkey", "-in", "leaf.Key", "-text", "-noout")
    openssl("x509", "-in", "leaf.Cert", "-checkend", 4 * 86400)
    openssl("x509", "-in", "leaf.Cert", "-checkend", 6 * 86400, code=1)
    key = b"key".ljust(32, b"\0").hex()
    assert openssl("enc", "-d", "-aes-256-cbc", "-K", key, "-iv", sealed[:16].hex(), stdin=sealed[16:]) == "some text"


def test_the_systems_crypt_takes_a_password_hash(offline, tree):
    made = yaml.safe_load(offline("build", tree(chart({"a.yaml": 'a: {{ htpasswd "user" "sesame" | quote }}'}))).stdout)
    user, hashed = made["a"].split(":")
    assert (user, hashed[:7]) == ("user", "$2a$10$")
    assert run("perl", "-e", "print crypt($ARGV[0], $ARGV[1])", "sesame", hashed).stdout == hashed
