"""A pull request is a stranger's input, and its diff is posted in public."""

import json

import pytest
import yaml

from rig.charts import below, chart
from rig.gitops import application, application_set, flux_source, helm_release, kustomization, packed
from rig.objects import config_map

PRIVATE = "kept-to-this-machine"
DUMP = """
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data: {all: {{ list .Values (.Files.Get "file") | toJson | quote }}}
"""


def generated(path):
    return {"apps/kustomization.yaml": {"configMapGenerator": [{"name": "a", "files": [f"key={path}"]}]}}


@pytest.fixture
def outside(repository, tmp_path):
    """A manifest beside the repository, which has one in its .git and one that it ignores too."""
    content = yaml.safe_dump(config_map("private", PRIVATE))
    repository.commit(
        below("charts/web", chart({"a.yaml": DUMP})) | {".gitignore": "ignored.yaml", "cluster/README": ""}
    )
    repository.write({".git/private.yaml": content, "ignored.yaml": content, "../outside/private.yaml": content})
    return tmp_path / "outside/private.yaml"


def ways_out(path):
    """Files and links of a change that names `path`, as it is from a directory of the repository."""
    flux, folder = kustomization("a", "apps"), path.rpartition("/")[0]
    dependent = chart({}, dependencies=[{"name": "web", "version": "1.0.0", "repository": f"file://{folder}"}])
    files = [{"git": {"repoURL": f"file://{folder}", "files": [{"path": "*.yaml"}]}}]
    return {
        "generator": (generated(path) | {"cluster/a.yaml": flux}, {}),
        "resource": ({"apps/kustomization.yaml": {"resources": [path]}, "cluster/a.yaml": flux}, {}),
        "path": ({"cluster/a.yaml": kustomization("a", f"cluster/{path}")}, {}),
        "link": ({"cluster/a.yaml": flux, "apps/README": ""}, {"apps/a.yaml": path}),
        "link to a directory": (generated("link/private.yaml") | {"cluster/a.yaml": flux}, {"apps/link": folder}),
        "entry point": ({}, {"cluster/a.yaml": path}),
        "file of a chart": (
            below("apps", chart({"a.yaml": DUMP})) | {"cluster/a.yaml": helm_release("a", {"chart": "apps"})},
            {"apps/file": path},
        ),
        "dependency": (below("apps", dependent) | {"cluster/a.yaml": helm_release("a", {"chart": "apps"})}, {}),
        "values of Flux": ({"cluster/a.yaml": helm_release("a", {"valuesFiles": [f"cluster/{path}"]})}, {}),
        "values of Argo CD": (
            {"cluster/a.yaml": application("a", {"path": "charts/web", "helm": {"valueFiles": [f"../{path}"]}})},
            {},
        ),
        "directory": ({"cluster/a.yaml": application("a", {"path": "apps"}), "apps/README": ""}, {"apps/a.yaml": path}),
        "repository": (
            {"cluster/a.yaml": application_set("a", files, application("{{data.key}}", {"path": "charts"}))},
            {},
        ),
    }


@pytest.mark.parametrize("way", ways_out(""))
def test_no_file_outside_the_repository_is_read(repository, outside, way):
    for path in (str(outside), "../../outside/private.yaml", "../.git/private.yaml", "../ignored.yaml"):
        files, links = ways_out(path)[way]
        repository.write(files)
        for name, target in links.items():
            (repository.folder / name).symlink_to(target)
        result = repository("diff", "cluster", "--diff", "--allow-host=*", code=None)
        assert PRIVATE not in result.output and "crashed" not in result.output
        assert result.code == 2 or way == "directory", (path, result.output)
        repository.git("clean", "--quiet", "--force", "-d")


def test_an_entry_point_that_becomes_a_link_is_not_followed_out(repository, outside):
    (repository.folder / "cluster/README").unlink()
    (repository.folder / "cluster").rmdir()
    (repository.folder / "cluster").symlink_to(outside.parent)
    assert PRIVATE not in repository("diff", "cluster", "--diff", code=2).output


@pytest.mark.parametrize("call", ['env "TOKEN"', 'expandenv "$TOKEN"'])
def test_the_environment_is_not_read(repository, call):
    repository.commit({"cluster/README": ""})
    helm = {"parameters": [{"name": "a", "value": "$TOKEN ${TOKEN}"}]}
    declarations = [
        kustomization("a", "apps", postBuild={"substitute": {"other": "1"}}),
        helm_release("a", {"chart": "calling"}),
        application("a", {"path": "charts/web", "helm": helm}),
        application_set(
            "a", [{"list": {"elements": [{}]}}], application("{{" + call + "}}", {"path": "apps"}), goTemplate=True
        ),
    ]
    repository.write(
        below("calling", chart({"a.yaml": json.dumps(config_map("b")) + "\n# {{ fail (" + call + ") }}"}))
        | below("charts/web", chart({"a.yaml": DUMP}))
        | {"cluster/a.yaml": declarations, "apps/a.yaml": config_map("c", "${TOKEN}"), "apps/b.env": "TOKEN\n"}
        | {
            "apps/kustomization.yaml": {
                "resources": ["a.yaml"],
                "configMapGenerator": [{"name": "d", "envs": ["b.env"]}],
            }
        }
    )
    result = repository("diff", "cluster", "--full", code=2, env={"TOKEN": PRIVATE})
    assert PRIVATE not in result.output and "create ConfigMap c" in result.stdout


def remote_sources(host):
    """Changes that each name a source on `host`, and have it there."""
    host.commit("a.git", {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": config_map("remote")})
    files = chart({"a.yaml": json.dumps(config_map("remote"))})
    host.routes |= {"/a.yaml": yaml.safe_dump(config_map("remote")).encode(), "/web.tgz": packed(files)}
    host.routes["/index.yaml"] = json.dumps({"entries": {"web": [{"version": "1.0.0", "urls": ["web.tgz"]}]}}).encode()
    host.publish("a", "latest", {"a.yaml": yaml.safe_dump(config_map("remote"))})
    wanted = {"name": "web", "version": "1.0.0"}

    def flux(kind, url):
        return [
            flux_source(kind, "a", url, "flux-system", ref={"branch": "main"}),
            kustomization("a", "", sourceRef={"kind": kind, "name": "a"}),
        ]

    return [
        {"cluster/kustomization.yaml": {"resources": [f"{host.url}/a.yaml"]}},
        {"cluster/kustomization.yaml": {"resources": [f"{host.url}/a.git//?ref=main"]}},
        {"cluster/kustomization.yaml": {"helmCharts": [wanted | {"repo": host.url}]}},
        below("cluster", chart({}, name="top", dependencies=[wanted | {"repository": host.url}])),
        {"cluster/a.yaml": flux("GitRepository", f"{host.url}/a.git")},
        {"cluster/a.yaml": flux("OCIRepository", f"oci://{host.address}/a")},
        {"cluster/a.yaml": application("a", {"repoURL": host.url, "chart": "web", "targetRevision": "1.0.0"})},
    ]


def test_a_source_that_the_base_does_not_name_needs_consent(repository, host):
    repository.commit({"cluster/README": ""})
    for files in remote_sources(host):
        repository.write(files)
        host.paths.clear()
        assert "the base does not name this source" in repository("diff", "cluster", code=2).stdout
        assert host.paths == []
        assert "ConfigMap/remote" in repository.diff("--allow-host", host.address).actions
        repository.git("clean", "--quiet", "--force", "-d")


def test_a_source_that_the_base_names_is_fetched_at_any_version_and_its_host_is_not_opened(repository, host):
    def release(name, version):
        source = {"repoURL": f"{host.address}/charts", "chart": name, "targetRevision": version}
        return {"cluster/a.yaml": application("a", source)}

    for version in ("1.0.0", "2.0.0"):
        host.publish(
            "charts/web",
            version,
            below("web", chart({"a.yaml": json.dumps(config_map("a", version))}, version=version)),
        )
    repository.commit(release("web", "1.0.0"))
    assert repository.change(release("web", "2.0.0")).fields("ConfigMap/a") == {"data.key": ("1.0.0", "2.0.0")}
    for files in (
        {"cluster/b.yaml": application("b", {"repoURL": f"{host.url}/private.git", "path": "."})},
        release("../private", "1.0.0"),
    ):
        repository.write(files)
        repository.diff(code=2)
    assert not [path for path in host.paths if "private" in path]


def test_a_chart_that_the_base_names_does_not_open_those_beside_it(repository, host):
    def release(name):
        host.publish(f"charts/{name}", "1.0.0", below("web", chart({"a.yaml": json.dumps(config_map(name))})))
        source = flux_source("OCIRepository", name, f"oci://{host.address}/charts/{name}", ref={"tag": "1.0.0"})
        return [source, helm_release(name, chartRef={"kind": "OCIRepository", "name": name})]

    unused = release("unused")
    repository.commit({"cluster/a.yaml": [*release("web"), unused[0]]})
    diff = repository.change({"cluster/b.yaml": [*release("private"), unused[1]]}, code=2)
    assert diff.unrendered.keys() == {"HelmRelease/private"} and diff.actions["ConfigMap/unused"] == "create"


def test_an_allowed_host_leads_to_no_other(repository, host, other_host):
    host.redirect("/a.yaml", f"{other_host.url}/a.yaml")
    repository.commit({"cluster/README": ""})
    repository.change(
        {"cluster/kustomization.yaml": {"resources": [f"{host.url}/a.yaml"]}}, "--allow-host", host.address, code=2
    )
    assert host.paths and other_host.paths == []


def test_circles_end_and_explosions_meet_a_limit(repository):
    repository.commit({"cluster/a.yaml": kustomization("a", "a"), "a/b.yaml": kustomization("b", "b"), "b/README": ""})
    assert repository.change({"b/a.yaml": kustomization("a", "a"), "b/c.yaml": config_map("c")}).actions == {
        "ConfigMap/c": "create"
    }

    def growing(*letters):
        return [
            kustomization(f"${{name}}{it}", "b", postBuild={"substitute": {"name": f"${{name}}{it}"}}) for it in letters
        ]

    start = {"a/b.yaml": kustomization("b", "b", postBuild={"substitute": {"name": "b"}})}
    repository.write(start | {"b/a.yaml": growing("x"), "b/c.yaml": None})
    assert "limit of 32 levels" in repository("diff", "cluster", code=2).stderr
    repository.write({"b/a.yaml": growing(*(f"-{n}" for n in range(150)))})
    assert "limit of 20000 sources" in repository("diff", "cluster", code=2).stderr


def test_text_stays_text_in_the_comment(repository):
    repository.commit({"cluster/a.yaml": config_map("a")})
    hostile = "</details>\n```\n# [click](https://example.com) @everyone <img src=x>"
    repository.write(
        {"cluster/a.yaml": config_map("a", hostile), "cluster/b.yaml": application(hostile, {"path": hostile})}
    )
    comment = repository("diff", "cluster", "-o", "markdown", code=2).stdout
    fence, outside = "", []
    for line in comment.splitlines():
        if fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif line.startswith("```"):
            fence = line.removesuffix("diff")
        else:
            outside.append(line)
    assert not fence and not [line for line in outside if "<img" in line or "@everyone" in line or "](" in line]
