"""Local sources, as `capstan build` reads them."""

import json
import os
import shutil
import threading

import pytest
import yaml

from rig import run, tool
from rig.builds import documents, names, text
from rig.hosting import tar_gz
from rig.objects import config_map, deployment, manifest

AWKWARD = """\
---
# nothing here
---
null
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {day: 2001-01-01, text: "é日本"}}
- apiVersion: v1
  kind: Service
  metadata: {name: web, labels: &labels {app: web}}
  spec:
    selector: {<<: *labels, tier: "on"}
    publishNotReadyAddresses: yes
    ports: [{port: 0x50}, {port: 0777}, {port: 1_000}]
---
apiVersion: v1
kind: ConfigMapList
items:
- metadata: {name: untyped}
"""


def test_files_directories_and_stdin_come_in_the_order_given(offline, tree):
    source = tree(
        {
            "z.yaml": text("z"),
            "dir/b.YML": text("b"),
            "dir/a.json": json.dumps(config_map("a1")) + json.dumps(config_map("a2")),
            "dir/notes.txt": "not a manifest",
            "dir/deep/c.yaml": text("c"),
        }
    )
    assert names(offline("build", "z.yaml", "-", "dir", stdin=text("piped"), cwd=source)) == [
        "z",
        "piped",
        "a1",
        "a2",
        "b",
    ]
    assert names(offline("build", "-R", source / "dir")) == ["a1", "a2", "b", "c"]
    assert names(offline("build", "--recursive=false", source / "dir")) == ["a1", "a2", "b"]
    assert "no kustomization" in offline("build", source / "dir", code=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_those_that_kubectl_sends(offline, tree, encoding):
    data = AWKWARD.replace("\n", "\r\n").encode(encoding)
    file = tree({"awkward.yaml": data}) / "awkward.yaml"
    local = [tool("kubectl"), "patch", "--local", "--type=merge", "--patch={}", "--output=json", "--filename", file]
    wanted = run(*local, env=offline.environment()).messages
    assert len(wanted) == 3
    assert documents(offline("build", file)) == wanted
    assert documents(offline("build", "-", stdin=data)) == wanted


def test_lists_may_be_nested_or_empty(offline):
    def listed(*items):
        return {"apiVersion": "v1", "kind": "List", "items": items}

    nested = listed(config_map("a"), listed(listed(), listed(config_map("b"))))
    assert names(offline("build", "-", stdin=json.dumps(nested))) == ["a", "b"]


def test_a_pipe_and_an_archive_are_sources(offline, tree):
    source = tree({"app.tgz": tar_gz({"prod/a.yaml": text("packed"), "test/a.yaml": text("other")})})
    assert names(offline("build", source / "app.tgz", "--path", "prod")) == ["packed"]
    os.mkfifo(source / "pipe")
    threading.Thread(target=(source / "pipe").write_text, args=[text("piped")], daemon=True).start()
    assert names(offline("build", source / "pipe")) == ["piped"]


def test_an_empty_stream_is_no_object_but_an_empty_directory_is_a_mistake(offline, tree):
    assert offline("build", "-").stdout == ""
    assert "--recursive" in offline("build", tree({"deep/a.yaml": text("a")}), code=2).stderr


def test_a_kustomization_among_plain_manifests_is_not_read_as_one(offline, tree):
    source = tree({"a.yaml": text("a"), "app/kustomization.yaml": {"resources": ["b.yaml"]}, "app/b.yaml": text("b")})
    assert "--flux" in offline("build", "-R", source, code=2).stderr


def test_a_misnamed_kustomization_is_not_a_manifest(offline, tree):
    source = tree({"Kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"})
    assert "name the file kustomization.yaml" in offline("build", source, code=2).stderr


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (f"```yaml\n{text('a')}```\n", "code fence"),
        (text("a").replace(" v1", "\u00a0v1"), "no-break space"),
        ("// exported\n" + json.dumps(config_map("a"), indent=2), "starts no comment"),
    ],
)
def test_what_pasting_leaves_behind_is_named(offline, pasted, cause):
    assert cause in offline("build", "-", stdin=pasted, code=2).stderr


def test_selector_and_namespace(offline, tree):
    crd = {"spec": {"group": "x.test", "scope": "Cluster", "names": {"kind": "Planet"}}}
    objects = [
        config_map("web", labels={"tier": "web"}),
        config_map("db", labels={"tier": "db"}, namespace="data"),
        manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "role"),
        manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "planets.x.test", crd),
        manifest("x.test/v1", "Planet", "mars"),
    ]
    source = tree({"all.yaml": objects})
    placed = documents(offline("build", source, "-n", "shop", "-l", "tier notin (db)"))
    assert [each["metadata"].get("namespace") for each in placed] == ["shop", None, None, None]
    assert "ConfigMap data/db" in offline("build", source, "-n", "shop", code=2).stderr


def test_errors_come_together_with_their_lines_but_never_a_secrets(offline, tree):
    source = tree(
        {
            "a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a: b\n",
            "b.yaml": text("fine") + "---\napiversion: v1\nkind: ConfigMap\n",
            "c.yaml": "apiVersion: v1\nkind: Secret\nstringData:\n  password: hunter2: x\n",
        }
    )
    result = offline("build", ".", "missing.yaml", cwd=source, code=2)
    for part in [
        "a.yaml:4",
        "name: a: b",
        "b.yaml:8",
        'did you mean "apiVersion"',
        "c.yaml:4",
        "missing.yaml",
        "4 errors",
    ]:
        assert part in result.stderr
    assert "hunter2" not in result.stderr
    assert result.stdout == ""


def test_a_kustomization_error_has_its_chain_and_a_suggestion(offline, tree):
    source = tree(
        {"prod/kustomization.yaml": "resources:\n- ../base\n", "base/kustomization.yaml": "resourcs:\n- a.yaml\n"}
    )
    error = offline("build", "prod", cwd=source, code=2).stderr
    for part in ["at base/kustomization.yaml:1", "1 | resourcs:", "from prod/kustomization.yaml:2", '"resources"']:
        assert part in error


@pytest.fixture
def overlay(tree):
    objects = [deployment("web"), config_map("a", namespace="x"), config_map("a", namespace="y")]
    kustomization = {"resources": ["../outside.yaml", "own.yaml"]}
    files = {"app/own.yaml": manifest("v1", "Namespace", "x"), "app/kustomization.yaml": kustomization}
    return tree(files | {"outside.yaml": objects}) / "app"


@pytest.mark.parametrize("order", [[], ["--reorder", "none"], ["--reorder=legacy"]])
def test_flags_mean_what_they_mean_to_kustomize(offline, overlay, order):
    flags = ["--load-restrictor", "LoadRestrictionsNone", *order]
    assert offline("build", *flags, cwd=overlay).stdout == run(tool("kustomize"), "build", overlay, *flags).stdout
    offline("build", overlay, *order, code=2)


def test_output_goes_to_a_file_or_a_file_an_object(offline, overlay, tmp_path):
    def written(program, folder):
        folder.mkdir()
        for output in [folder, folder / "all"]:
            program("build", overlay, "--load-restrictor=LoadRestrictionsNone", "-o", output)
        return {file.name: file.read_text() for file in folder.iterdir()}

    theirs = written(lambda *words: run(tool("kustomize"), *words), tmp_path / "theirs")
    assert written(offline, tmp_path / "ours") == theirs
    assert len(theirs) == 5


def test_an_objects_name_cannot_lead_out_of_the_output_directory(offline, tmp_path):
    (tmp_path / "out" / "v1_configmap_a").mkdir(parents=True)
    offline("build", "-", "-o", tmp_path / "out", stdin=text("a/../../escaped"), code=2)
    assert not list(tmp_path.rglob("*.yaml"))


def test_charts_are_rendered_and_pulled_as_kustomize_does(offline, tree, host, other_host):
    template = text("{{ .Release.Name }}-chart", "{{ .Values.colour }}")
    chart = {"Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "values.yaml": "colour: red\n"}
    chart["templates/map.yaml"] = template
    host.routes["/web.tgz"] = tar_gz({f"web/{name}": content for name, content in chart.items()})
    entry = {"apiVersion": "v2", "name": "web", "version": "1.0.0", "urls": [f"{host.url}/web.tgz"]}
    host.routes["/index.yaml"] = yaml.safe_dump({"apiVersion": "v1", "entries": {"web": [entry]}}).encode()
    charts = [
        {"name": "web", "releaseName": "near", "valuesInline": {"colour": "blue"}},
        {"name": "web", "releaseName": "far", "repo": host.url, "version": "1.0.0"},
    ]
    source = tree({f"charts/web/{name}": content for name, content in chart.items()})
    tree({"kustomization.yaml": {"helmCharts": charts}})
    flags = ["--enable-helm", "--helm-command", tool("helm")]
    ours = offline("build", source, *flags)
    assert names(ours) == ["far-chart", "near-chart"]
    assert ours.stdout == run(tool("kustomize"), "build", source, *flags, env=offline.environment()).stdout
    assert "--enable-helm" in offline("build", source, code=2).stderr

    shutil.rmtree(source / "charts/web-1.0.0")
    assert offline("build", source, "--enable-helm").stdout == ours.stdout
    server = offline.serve("build", "--root", source, "--allow-host", host.address)
    remote = ["build", "--endpoint", server.endpoint, "server:", "--enable-helm"]
    assert offline(*remote).stdout == ours.stdout
    host.redirect("/web.tgz", f"{other_host.url}/web.tgz")
    assert "may not fetch" in offline(*remote, code=2).stderr


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (text("a") + text("b"), 7),
        (text("a").replace("  key:", "  key: old\n  key:"), 4),
        ('{"kind": "A",\n"kind": "B"}', 2),
    ],
)
def test_a_key_that_a_plain_file_has_twice_is_an_error(offline, tree, content, line):
    error = offline("build", "a.yaml", cwd=tree({"a.yaml": content}), code=2).stderr
    assert "appears twice" in error
    assert f"a.yaml:{line}" in error
    assert ("`---`" in error) == (line != 4)
    assert "appears twice" in offline("build", "-", stdin=content, code=2).stderr


@pytest.mark.parametrize("own", [{}, {"kustomization.yaml": {"resources": ["a.yaml", "b.yaml"]}}])
def test_a_plan_names_the_file_that_has_become_empty(shop, tree, own):
    source = tree(own | {"a.yaml": text("a"), "b.yaml": text("b")})
    shop.run("apply", source)
    for content in ["", "\n---\n", "# kind: ConfigMap\n", "{apiVersion: v1, kind: List, items: []}"]:
        tree({"b.yaml": content})
        plan = shop.run("plan", source, "-o", "json", code=1).json
        assert [note for note in plan["summary"]["notes"] if "b.yaml: the file is empty" in note], content
    assert shop.capstan("build", source).stderr == ""
    tree({"b.yaml": "# capstan: empty\n"})
    assert "b.yaml" not in shop.run("plan", source, code=1).output


def test_objects_that_a_kustomization_would_ignore_are_not_pruned(shop, tree):
    source = tree({"a.json": "\n".join(json.dumps(config_map(name)) for name in "ab")})
    shop.run("apply", source)
    assert "a.json:2" in shop.run("plan", source, f"--target-namespace={shop.namespace}", code=2).stderr
    tree({"kustomization.yaml": {"resources": ["a.json"]}})
    assert "a.json:2" in shop.run("plan", source, code=2).stderr
    assert "a.json:2" in shop.capstan("build", source).stderr
