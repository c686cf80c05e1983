"""`capstan build --follow`: each kind of declaration renders as its own tool does."""

import json

import pytest
import yaml

from rig import run, tool
from rig.builds import documents
from rig.charts import below, chart, helm_template
from rig.gitops import OWN_URL, application, application_set, flux_source, helm_release, kustomization, name_of, packed
from rig.objects import config_map, deployment, manifest

VALUES = """
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {values: {{ toJson .Values | quote }}}
"""


def values_of(objects, name):
    return json.loads(objects[f"ConfigMap/{name}"]["data"]["values"])


def test_a_kustomization_is_what_flux_builds(repository):
    patch = yaml.safe_dump([{"op": "add", "path": "/spec/replicas", "value": 3}])
    declaration = kustomization(
        "web",
        "apps/web",
        targetNamespace="shop",
        namePrefix="a-",
        nameSuffix="-z",
        components=["../../components/extra"],
        patches=[
            {"patch": patch, "target": {"kind": "Deployment", "name": "web"}},
            {"patch": yaml.safe_dump(config_map("settings", "patched ${region}"))},
        ],
        images=[{"name": "example.com/web", "newName": "mirror.example:5000/web", "newTag": "2"}],
        postBuild={"substitute": {"region": "eu", "port": "8080"}},
    )
    generator = [
        {"name": "generated", "literals": ["port=:${port}", "unset=x${unset}", "usual=${unset:=x}", "raw=$${a}"]}
    ]
    repository.commit(
        {
            "cluster/web.yaml": declaration,
            "apps/web/deep/web.yaml": deployment("web"),
            "apps/web/settings.yml": config_map("settings"),
            "apps/web/.sourceignore": "ignored.yaml",
            "apps/web/ignored.yaml": config_map("ignored"),
            "apps/web/inner/kustomization.yaml": {"configMapGenerator": generator},
            "components/extra/kustomization.yaml": {"kind": "Component", "resources": ["extra.yaml"]},
            "components/extra/extra.yaml": config_map("extra"),
        }
    )
    ours = repository.objects()
    flags = ["--path=apps/web", "--kustomization-file=cluster/web.yaml", "--dry-run"]
    env = repository.capstan.environment()
    theirs = run(tool("flux"), "build", "kustomization", "web", *flags, env=env, cwd=repository.folder)
    assert ours.pop("Kustomization/web") == declaration
    assert ours == {name_of(it): it for it in documents(theirs)}
    assert len(ours) == 4


def test_a_helm_release_is_what_helm_templates(repository, offline):
    run(tool("helm"), "create", repository.folder / "web", env=offline.environment())
    values = {"ingress": {"enabled": True}, "image": {"tag": "2"}, "autoscaling": {"enabled": True}}
    release = helm_release("store", {"chart": "web"}, targetNamespace="sales", values=values)
    repository.commit({"cluster/release.yaml": release, "values.yaml": values})
    ours = repository.objects()
    flags = ["--name-template=sales-store", "-n", "sales", "-f", repository.folder / "values.yaml"]
    theirs = {name_of(it): it for it in yaml.safe_load_all(helm_template(offline, repository.folder / "web", *flags))}
    for item in theirs.values():
        item["metadata"]["namespace"] = "sales"
    assert ours == theirs | {"HelmRelease/store": release}
    assert len(theirs) == 6


def test_values_come_from_the_tree_in_fluxs_order(repository):
    stored = {"values.yaml": "{a: map, b: map, c: map}", "one": "7", "quoted": "'7'"}
    sources = [
        {"kind": "ConfigMap", "name": "stored"},
        {"kind": "Secret", "name": "stored", "valuesKey": "more"},
        {"kind": "ConfigMap", "name": "stored", "valuesKey": "one", "targetPath": "deep.number"},
        {"kind": "ConfigMap", "name": "stored", "valuesKey": "quoted", "targetPath": "deep.text"},
        {"kind": "ConfigMap", "name": "absent", "optional": True},
    ]
    repository.commit(
        below("charts/web", chart({"a.yaml": VALUES}, {"own": 1}))
        | {
            "charts/web/prod.yaml": {"prod": 1},
            "cluster/all.yaml": [
                helm_release("web", valuesFrom=sources, values={"c": "inline"}),
                helm_release("files", {"valuesFiles": ["charts/web/prod.yaml"]}),
                kustomization("outer", "outer"),
            ],
            # Two levels further down than the release that needs them.
            "outer/inner.yaml": kustomization("inner", "inner", targetNamespace="shop"),
            "inner/stored.yaml": [
                manifest("v1", "ConfigMap", "stored", {"data": stored}),
                manifest("v1", "Secret", "stored", {"stringData": {"more": "{b: secret, c: secret}"}}),
            ],
        }
    )
    objects = repository.objects()
    deep = {"number": 7, "text": "7"}
    assert values_of(objects, "web") == {"own": 1, "a": "map", "b": "secret", "c": "inline", "deep": deep}
    assert values_of(objects, "files") == {"prod": 1}


def test_post_renderers_run_in_order(repository):
    def renderer(operation):
        return {"kustomize": {"patches": [{"patch": json.dumps([operation]), "target": {"kind": "Deployment"}}]}}

    renderers = [
        renderer({"op": "add", "path": "/spec/replicas", "value": 4}),
        renderer({"op": "move", "from": "/spec/replicas", "path": "/spec/minReadySeconds"}),
        {"kustomize": {"images": [{"name": "example.com/web", "newTag": "9"}]}},
    ]
    release = helm_release("web", postRenderers=renderers, commonMetadata={"labels": {"team": "a"}})
    repository.commit(
        below("charts/web", chart({"a.yaml": json.dumps(deployment("web"))})) | {"cluster/a.yaml": release}
    )
    expected = deployment("web", "example.com/web:9", minReadySeconds=4)
    expected["metadata"] |= {"namespace": "shop", "labels": {"team": "a"}}
    assert repository.objects()["Deployment/web"] == expected


def test_git_oci_and_helm_repositories_are_fetched(repository, host):
    host.commit("tenant.git", {"deploy/a.yaml": config_map("of-git", "old")})
    host.git("tenant.git", "tag", "v1.0.0")
    host.commit("tenant.git", {"deploy/a.yaml": config_map("of-git", "new")})
    host.publish("bundle", "v1", {"a.yaml": yaml.safe_dump(config_map("of-oci"))})
    files = chart({"a.yaml": VALUES}, {"from": "host"})
    host.publish("charts/web", "1.0.0", below("web", files))
    host.routes["/web.tgz"] = packed(files)
    host.routes["/index.yaml"] = json.dumps({"entries": {"web": [{"version": "1.0.0", "urls": ["web.tgz"]}]}}).encode()

    def named(kind, name):
        return {"kind": kind, "name": name, "namespace": "shop"}

    declarations = [
        flux_source("GitRepository", "tenant", f"{host.url}/tenant.git", ref={"semver": "1.x"}),
        flux_source("OCIRepository", "bundle", f"oci://{host.address}/bundle", ref={"tag": "v1"}),
        flux_source("OCIRepository", "web", f"oci://{host.address}/charts/web", ref={"tag": "1.0.0"}),
        flux_source("HelmRepository", "listed", host.url),
        flux_source("HelmRepository", "registry", f"oci://{host.address}/charts", type="oci"),
        kustomization("tenant", "deploy", sourceRef=named("GitRepository", "tenant")),
        kustomization("bundle", "", sourceRef=named("OCIRepository", "bundle")),
        helm_release("by-ref", chartRef=named("OCIRepository", "web")),
        helm_release("listed", {"chart": "web", "version": "1.x", "sourceRef": named("HelmRepository", "listed")}),
        helm_release(
            "registry", {"chart": "web", "version": "1.0.0", "sourceRef": named("HelmRepository", "registry")}
        ),
    ]
    repository.commit({"cluster/all.yaml": declarations})
    objects = repository.objects()
    assert objects["ConfigMap/of-git"]["data"] == {"key": "old"} and "ConfigMap/of-oci" in objects
    assert [values_of(objects, name) for name in ("by-ref", "listed", "registry")] == [{"from": "host"}] * 3


def test_many_remote_files_are_fetched_side_by_side(repository, host):
    host.routes |= {f"/{n}.yaml": yaml.safe_dump(config_map(f"of-{n}")).encode() for n in range(40)}
    repository.commit({"cluster/kustomization.yaml": {"resources": [host.url + path for path in host.routes]}})
    assert len(repository.objects()) == 40


def test_mirrors_stand_in_for_urls_and_never_for_versions(repository, host, tmp_path):
    shelf = tmp_path / "shelf"
    host.commit("tenant", {"a.yaml": config_map("of-git")})
    host.commit("charts", below("deep/web", chart({"a.yaml": VALUES}, {"from": "tag"})))
    host.git("charts", "tag", "web-1.0.0")
    host.commit("charts", below("deep/web", chart({"a.yaml": VALUES}, {"from": "head"}, version="2.0.0")))
    shelf.mkdir()
    (shelf / "web-1.0.0.tgz").write_bytes(packed(chart({"a.yaml": VALUES}, {"from": "archive"})))

    def release(name, source, version):
        return helm_release(
            name, {"chart": "web", "version": version, "sourceRef": {"kind": "HelmRepository", "name": source}}
        )

    declarations = [
        flux_source(
            "GitRepository",
            "tenant",
            "ssh://git@git.capstan.test/other/tenant.git",
            "flux-system",
            ref={"branch": "main"},
        ),
        flux_source("HelmRepository", "git", "https://charts.capstan.test"),
        flux_source("HelmRepository", "packed", "oci://registry.capstan.test/charts"),
        kustomization("tenant", "", sourceRef={"kind": "GitRepository", "name": "tenant"}),
        *(release(*it) for it in [("a", "git", "1.0.0"), ("b", "git", "2.x"), ("c", "packed", "1.0.0")]),
    ]
    repository.commit({"cluster/all.yaml": declarations})
    places = {
        "https://git.capstan.test/other": host.folder,
        "https://charts.capstan.test": host.folder / "charts",
        "oci://registry.capstan.test": shelf,
    }
    mirrors = [f"--mirror={url}={place}" for url, place in places.items()]
    objects = repository.objects(*mirrors)
    assert [values_of(objects, name)["from"] for name in "abc"] == ["tag", "head", "archive"]
    assert "ConfigMap/of-git" in objects

    repository.write({"cluster/more.yaml": release("d", "packed", "1.0.1")})
    result = repository("build", "--follow", "cluster", *mirrors, code=2)
    assert "the mirror has no chart web 1.0.1 (so HelmRelease shop/d is not rendered)" in result.stderr
    assert len(documents(result)) == len(objects) + 1


def test_a_bootstrapped_cluster_is_rendered_once_and_by_its_own_kustomization(repository):
    own = kustomization("flux-system", "cluster", postBuild={"substitute": {"stage": "prod"}})
    source = flux_source("GitRepository", "flux-system", "ssh://git@elsewhere.capstan.test/a/b", "flux-system")
    repository.commit(
        {
            "cluster/flux-system/sync.yaml": [source, own],
            "cluster/apps.yaml": kustomization("apps", "apps/${stage}"),
            "apps/prod/a.yaml": config_map("a"),
        }
    )
    printed = sorted(name_of(it) for it in documents(repository("build", "--follow", "cluster")))
    assert printed == ["ConfigMap/a", "GitRepository/flux-system", "Kustomization/apps", "Kustomization/flux-system"]


def test_a_generated_artifact_is_put_together(repository):
    copies = [
        {"from": "@repo/apps/base/**", "to": "@artifact/base/"},
        {"from": "@repo/apps/prod/**", "to": "@artifact/top/"},
    ]
    spec = {
        "sources": [{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "apps", "copy": copies}],
    }
    generator = manifest(
        "source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "a", {"spec": spec}, namespace="flux-system"
    )
    repository.commit(
        {
            "cluster/all.yaml": [
                generator,
                kustomization("apps", "top", sourceRef={"kind": "ExternalArtifact", "name": "apps"}),
            ],
            "apps/base/a.yaml": config_map("a"),
            "apps/prod/kustomization.yaml": {"resources": ["../base/a.yaml"]},
        }
    )
    assert repository.change({"apps/base/a.yaml": config_map("a", "2")}).actions == {"ConfigMap/a": "update"}


def test_an_application_renders_directories_kustomizations_and_charts(repository):
    kustomize = {
        "namePrefix": "a-",
        "images": ["example.com/web:2"],
        "replicas": [{"name": "web", "count": "3"}],
        "commonLabels": {"owner": "$ARGOCD_APP_NAME"},
    }
    helm = {
        "releaseName": "store",
        "valueFiles": ["prod.yaml", "$files/values/more.yaml", "absent.yaml"],
        "ignoreMissingValueFiles": True,
        "valuesObject": {"c": "inline", "d": "inline"},
        "parameters": [{"name": "d", "value": "x,y"}, {"name": "e", "value": "1", "forceString": True}],
    }
    declarations = [
        application("plain", {"path": "plain", "directory": {"recurse": True, "exclude": "{*skipped*,none}"}}),
        application("flat", {"path": "flat"}),
        application("kustomized", {"path": "kustomized", "kustomize": kustomize}),
        application("several", [{"path": "charts/web", "helm": helm}, {"ref": "files"}, {"path": "last"}]),
    ]
    repository.commit(
        below("charts/web", chart({"a.yaml": VALUES, "b.yaml": json.dumps(config_map("twice", "first"))}))
        | {
            "cluster/all.yaml": declarations,
            "plain/deep/a.yaml": config_map("deep"),
            "plain/deep/skipped.yaml": config_map("skipped"),
            "plain/no-manifest.yaml": "just: values",
            "flat/a.json": json.dumps(config_map("flat")),
            "flat/deep/b.yaml": config_map("below"),
            "kustomized/kustomization.yaml": {"resources": ["web.yaml"]},
            "kustomized/web.yaml": deployment("web"),
            "charts/web/prod.yaml": {"a": "prod", "b": "prod"},
            "values/more.yaml": {"b": "more", "c": "more"},
            "last/a.yaml": config_map("twice", "last"),
        }
    )
    objects = repository.objects()
    maps = {name.split("/")[1]: it for name, it in objects.items() if it["kind"] == "ConfigMap"}
    assert maps.keys() == {"deep", "flat", "store", "twice"}
    assert {it["metadata"]["namespace"] for it in maps.values()} == {"shop"}
    assert maps["twice"]["data"] == {"key": "last"}
    assert values_of(objects, "store") == {"a": "prod", "b": "more", "c": "inline", "d": "x,y", "e": "1"}
    web = objects["Deployment/a-web"]["spec"]
    assert (web["replicas"], web["selector"]["matchLabels"]["owner"]) == (3, "kustomized")
    assert web["template"]["spec"]["containers"][0]["image"] == "example.com/web:2"


def git(**settings):
    return {"git": {"repoURL": OWN_URL, "revision": "HEAD"} | settings}


def elements(*all_of):
    return {"list": {"elements": list(all_of)}}


DIRECTORIES = git(directories=[{"path": "apps/*"}, {"path": "apps/c", "exclude": True}])
STAGES = elements({"stage": "dev", "size": "s"}, {"stage": "prod", "size": "s"})
MERGED = {
    "merge": {"mergeKeys": ["stage"], "generators": [STAGES, elements({"stage": "prod", "size": "l"}, {"stage": "x"})]}
}
SELECTED = STAGES | {"selector": {"matchExpressions": [{"key": "stage", "operator": "NotIn", "values": ["dev"]}]}}


@pytest.mark.parametrize(
    ("generator", "name", "names"),
    [
        (STAGES, "{{stage}}", ["dev", "prod"]),
        (SELECTED, "{{ stage }}", ["prod"]),
        (DIRECTORIES, "{{path[0]}}-{{path.basenameNormalized}}", ["apps-a", "apps-b-1"]),
        (DIRECTORIES, "{{ index .path.segments 0 | upper | normalize }}-{{ .path.basename }}", ["apps-a", "apps-B_1"]),
        (git(files=[{"path": "apps/**/app.json"}]), "{{team.name}}-{{path.basename}}", ["x-a", "y-c", "z-c"]),
        (git(files=[{"path": "*/a/app.json"}], values={"v": "{{ .team.name }}1"}), "{{ .values.v }}", ["x1"]),
        (
            {"matrix": {"generators": [STAGES, git(directories=[{"path": "apps/a"}])]}},
            "{{stage}}-{{path.basename}}",
            ["dev-a", "prod-a"],
        ),
        (
            {"matrix": {"generators": [elements({"at": "c"}), git(files=[{"path": "apps/{{ .at }}/*.json"}])]}},
            "{{ .team.name }}",
            ["y", "z"],
        ),
        (MERGED, "{{stage}}-{{size}}", ["dev-s", "prod-l"]),
    ],
)
def test_an_application_set_generates(repository, generator, name, names):
    template = application(name, {"path": "shared", "kustomize": {"nameSuffix": f"-{name}"}})
    repository.commit(
        {
            "cluster/set.yaml": application_set("all", [generator], template, goTemplate=" ." in name),
            "apps/a/app.json": json.dumps({"team": {"name": "x"}}),
            "apps/B_1/README": "",
            "apps/.hidden/README": "",
            "apps/c/app.json": json.dumps([{"team": {"name": "y"}}, {"team": {"name": "z"}}]),
            "shared/kustomization.yaml": {"resources": ["a.yaml"]},
            "shared/a.yaml": config_map("of"),
        }
    )
    expected = {f"{start}{name}" for name in names for start in ("Application/", "ConfigMap/of-")}
    assert repository.objects().keys() == expected | {"ApplicationSet/all"}


def test_manifest_sets_and_projects_are_followed(repository):
    def manifest_set(name, **source):
        return manifest("capstan.dev/v1alpha1", "ManifestSet", name, {"spec": {"source": source}}, namespace="shop")

    sets = {
        "controller": {"set": "shop/controller", "source": {"path": "../sets"}},
        "store": {"set": "shop/store", "source": {"path": "../charts/web"}, "valuesFiles": ["store.yaml"]},
    }
    inline = yaml.safe_dump(config_map("inline", "${key}"))
    repository.commit(
        below("charts/web", chart({"a.yaml": VALUES}))
        | {
            "cluster/capstan.yaml": {"version": 1, "sets": sets},
            "cluster/store.yaml": {"size": 1},
            "sets/all.yaml": [
                config_map("variables", "given"),
                manifest_set("own", url=f"{OWN_URL}?ref=main", path="apps"),
                manifest_set("inline", inline=inline, variablesFrom=[{"kind": "ConfigMap", "name": "variables"}]),
            ],
            "apps/a.yaml": config_map("of-url"),
        }
    )
    objects = repository.objects()
    assert objects["ConfigMap/inline"]["data"] == {"key": "given"}
    assert objects["ConfigMap/of-url"]["metadata"]["namespace"] == "shop"
    assert values_of(objects, "store") == {"size": 1}
    assert repository.change({"cluster/store.yaml": {"size": 2}}).actions == {"ConfigMap/store": "update"}
    del sets["store"]
    assert repository.change({"cluster/capstan.yaml": {"version": 1, "sets": sets}}).actions == {
        "ConfigMap/store": "keep"
    }


def test_the_own_url_at_a_tag_is_that_tag(repository):
    repository.commit({"apps/a.yaml": config_map("a", "old")})
    repository.git("tag", "v1")
    repository.commit({"cluster/a.yaml": application("a", {"path": "apps", "targetRevision": "v1"})})
    assert repository.change({"apps/a.yaml": config_map("a", "new")}, code=0).actions == {}
    promoted = repository.change({"cluster/a.yaml": application("a", {"path": "apps", "targetRevision": "main"})})
    assert promoted.fields("ConfigMap/a") == {"data.key": ("old", "new")}


def test_a_directory_needs_no_repository(offline, tree):
    folder = tree({"cluster/a.yaml": kustomization("a", "apps"), "apps/a.yaml": config_map("a")})
    assert len(documents(offline("build", "--follow", "cluster", cwd=folder))) == 2
    assert "in no git repository" in offline("diff", cwd=folder, code=2).stderr
    assert "--follow" in offline("build", "--follow", "cluster", "--image=a:1", cwd=folder, code=2).stderr
