"""Trees as Flux builds them, and its substitution of variables."""

import json
import textwrap

import pytest

from rig import ROOT, run, tool, write_tree
from rig.builds import documents, names, text
from rig.hosting import tar_gz
from rig.objects import config_map, deployment, manifest
from rig.sops import PASSWORD

VARIABLES = {"name": "web", "count": "3", "file": "dir/app.tar.gz", "ports": "[{port: 80}]", "quote": '"', "empty": ""}
SUBSTITUTED = r"""
apiVersion: example.test/v1
kind: Sample
metadata:
  name: ${name}-sample
  labels:
    ${name}/tier: ${tier:=front}
spec:
  replicas: ${count}
  text: ${quote}${count}${quote}
  ports: ${ports}
  nothing: ${empty}
  forms:
  - ${unset=a} ${empty:-b} ${unset:=${name}} ${#name} ${name^} ${name^^} ${name,,}
  - ${file:4} ${file:4:3} ${file#*/} ${file##*.} ${file%.*} ${file%%.*}
  - ${file/./-} ${file//./-} ${file/#dir/x} ${file/%gz/xz} $name $$ $${name}
  script: |
    echo "${name}: $HOME"
    exit ${count}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: left-alone
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
data:
  key: ${name} $$
"""


def flags(variables):
    return [f"--var={name}={value}" for name, value in variables.items()]


def test_a_tree_is_built_as_flux_builds_it(offline, tree, tmp_path):
    source = tree(
        {
            "apps/sample.yaml": SUBSTITUTED,
            "apps/deep/er/web.yml": deployment("web"),
            "apps/ignored.json": json.dumps(config_map("json")),
            "apps/own/kustomization.yaml": {"namePrefix": "own-", "resources": ["../../outside.yaml"]},
            "apps/own/unlisted.yaml": text("unlisted"),
            "apps/z.yaml": manifest("v1", "Namespace", "shop"),
            "outside.yaml": text("outside", "${name}"),
        }
    )
    spec = {
        "interval": "1m",
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": "x"},
        "targetNamespace": "shop",
    }
    spec |= {"postBuild": {"substitute": VARIABLES}, "images": [{"name": "example.com/web", "newTag": "2"}]}
    write_tree(
        tmp_path, {"flux.yaml": manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "x", {"spec": spec})}
    )
    ours = offline(
        "build", source / "apps", "--flux", "--target-namespace=shop", "--image=example.com/web:2", *flags(VARIABLES)
    )
    command = [
        "build",
        "kustomization",
        "x",
        "--dry-run",
        "--path",
        source / "apps",
        "--kustomization-file",
        tmp_path / "flux.yaml",
    ]
    theirs = documents(run(tool("flux"), *command, env=offline.environment(), cwd=tmp_path))
    for metadata in (document["metadata"] for document in theirs):
        labels = {key: value for key, value in metadata.pop("labels").items() if "fluxcd.io" not in key}
        metadata |= {"labels": labels} if labels else {}
    assert len(theirs) == 5
    assert documents(ours) == theirs


@pytest.mark.parametrize("how", [[], ["--flux"]])
def test_a_quoted_string_stays_a_string(offline, tree, how):
    data = """data:\n  a: "${word}"\n  b: '${number}'\n  c: "${odd}"\n"""
    source = tree(
        {"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n    d: '${word}'\n" + data}
    )
    variables = {"word": "yes", "number": "004", "odd": 'a: "b" #\'c'}
    [result] = documents(offline("build", source, *how, *flags(variables)))
    assert list(result["data"].values()) == list(variables.values())
    assert result["metadata"]["annotations"] == {"d": "yes"}


def test_patches_and_generators_keep_quotes_and_their_absence(offline, tree):
    kustomization = """
        resources: [web.yaml]
        labels: [{pairs: {label: "${n}"}, includeSelectors: true}]
        configMapGenerator: [{name: a, literals: ["n=${n}"]}]
        patches:
        - target: {kind: Deployment}
          patch: |
            - op: add
              path: /spec/replicas
              value: ${n}
            - op: add
              path: /spec/template/spec/hostname
              value: "${n}"
        - patch: |
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: web}
            spec:
              minReadySeconds: ${n}
              template: {spec: {subdomain: "${n}"}}
    """
    source = tree({"web.yaml": deployment("web"), "kustomization.yaml": textwrap.dedent(kustomization)})
    generated, web = documents(offline("build", source, "--var=n=004"))
    spec, pod = web["spec"], web["spec"]["template"]["spec"]
    assert [spec["replicas"], spec["minReadySeconds"]] == [4, 4]
    assert [pod["hostname"], pod["subdomain"], spec["selector"]["matchLabels"]["label"], generated["data"]["n"]] == [
        "004"
    ] * 4


def test_an_undefined_variable_is_an_error_but_only_if_there_are_variables(offline):
    error = offline("build", "-", "--var=other=1", stdin=text("a", "${missing}"), code=2).stderr
    assert "ConfigMap a: data.key: the variable missing is not defined" in error
    assert "${missing}" in offline("build", "-", stdin=text("a", "${missing}")).stdout


def test_variables_from_the_cluster_are_read_as_the_caller_and_stay_masked(capstan, plane, namespace, tree):
    plane.api.create(config_map("vars", namespace=namespace) | {"data": {"a": "map", "b": "map", "token": "map"}})
    plane.api.create(manifest("v1", "Secret", "vars", {"stringData": {"token": PASSWORD + "\n"}}, namespace=namespace))
    web = deployment("web")
    web["spec"]["template"]["spec"]["containers"][0]["args"] = ["--token=${token^^}"]
    source = tree({"a.yaml": [config_map("a", "${a} ${b}"), web]})
    given = ["-n", namespace, "--var=a=flag", *(f"--vars-from={each}" for each in ["cm/vars", "secret/vars", "cm/no?"])]

    assert documents(capstan("build", source, *given))[0]["data"] == {"key": "flag map"}
    plan = capstan("plan", source, *given, code=1).output
    assert "flag map" in plan
    assert PASSWORD not in plan.lower()
    assert "does not exist" in capstan("build", source, *given, "--vars-from=cm/no", code=2).stderr
    assert "forbidden" in capstan("build", source, *given, "--as", plane.user().name, code=2).stderr
    for broken in [text("${token}"), text("a") + "spec: ${token}${colon}", text("a") + "spec: {'${token}': '${no}'}"]:
        assert PASSWORD not in capstan("build", "-", *given, "--var=colon=: x", stdin=broken, code=2).output


def flux_build(offline, tmp_path, directory):
    spec = {"interval": "1m", "prune": True, "sourceRef": {"kind": "GitRepository", "name": "x"}}
    write_tree(tmp_path, {"ks.yaml": manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "x", {"spec": spec})})
    command = ["build", "kustomization", "x", "--dry-run", "--path", directory, "--kustomization-file=ks.yaml"]
    return names(run(tool("flux"), *command, env=offline.environment(), cwd=tmp_path))


PLACES = ["a", "b-test", "old/c", "old/keep", "deep/old/d", "deep/a", "deep/er/e", ".github/f", "x1", "x[2]"]


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    "ignores",
    [
        {"": "# remark\n\na.yaml\r\n*-test.yaml  \n"},
        {"": "/a.yaml\nold/\n!old/keep.yaml\nown"},
        {"": "/*\n!/deep/\n", "deep/": "er"},
        {"": "**/old/*.yaml\ndeep/**/e.yaml\nx[0-1].yaml\na.yaml/"},
        {"": "*.yaml\n!.github/", "deep/": "!/a.yaml"},
        {"": "deep/**\nx\\[?\\].yaml\n[^a-w]1.*\n[oops\n/own/"},
    ],
)
def test_sourceignore_leaves_out_what_flux_leaves_out(offline, tree, tmp_path, ignores, listed):
    files = {f"{place}.yaml": text(f"n{number}") for number, place in enumerate(PLACES)}
    top = {"kustomization.yaml": {"resources": [*files, "own"]}} if listed else {}
    own = {"own/kustomization.yaml": {"resources": ["a.yaml"]}, "own/a.yaml": text("own")}
    source = tree(files | top | own | {f"{folder}.sourceignore": lines for folder, lines in ignores.items()})
    ours = names(offline("build", source, "--flux"))
    assert ours == flux_build(offline, tmp_path, source)
    assert 0 < len(ours) < len(PLACES)


def test_a_repositorys_sourceignore_counts_from_its_top_and_an_artifacts_not_at_all(offline, host):
    files = {".sourceignore": "draft.yaml", "apps/a.yaml": text("a"), "apps/draft.yaml": text("draft")}
    host.commit("org/shop", files)
    host.routes["/a.tar.gz"] = tar_gz(files)
    assert names(offline("build", f"{host.url}/org/shop//apps", "--flux")) == ["a"]
    assert names(offline("build", f"{host.url}/a.tar.gz", "--path=apps", "--flux")) == ["a", "draft"]


@pytest.mark.parametrize("content", [None, "", "# later", "kind: Kustomization", "resources:"])
def test_an_empty_directory_or_kustomization_has_no_objects(offline, tree, tmp_path, content):
    source = tree({} if content is None else {"kustomization.yaml": content})
    assert names(offline("build", source, "--flux")) == flux_build(offline, tmp_path, source) == []
    offline("build", source, code=2)


def test_nothing_is_substituted_unless_a_source_gives_a_variable(capstan, api, namespace):
    script, given = text("a", "$$ ${PORT:-80} ${HOME}"), ["-n", namespace, "--vars-from=cm/a?", "--vars-from=secret/a?"]
    assert documents(capstan("build", "-", *given, stdin=script))[0]["data"] == {"key": "$$ ${PORT:-80} ${HOME}"}
    api.create(config_map("a", namespace=namespace))
    assert "HOME is not defined" in capstan("build", "-", *given, stdin=script, code=2).stderr
    assert documents(capstan("build", "-", *given, "--lenient-vars", stdin=script))[0]["data"] == {"key": "$ 80"}


def test_lenient_variables_are_empty_as_in_flux(offline):
    script = text("a", "<${no}|${#no}|${no^^}|${no:1:2}|${no/a/b}|${no:=d}|${v}>")
    theirs = run(tool("flux"), "envsubst", stdin=script, env=offline.environment({"v": "1"}))
    assert documents(offline("build", "-", "--var=v=1", "--lenient-vars", stdin=script)) == documents(theirs)


def test_the_network_policy_admits_the_controller_to_fluxs_artifacts(offline):
    def pod(objects, name):
        [found] = [one for one in objects if (one["kind"], one["metadata"]["name"]) == ("Deployment", name)]
        return found["metadata"]["namespace"], found["spec"]["template"]

    flux = run(tool("flux"), "install", "--export", "--components=source-controller", env=offline.environment())
    flux_home, server = pod(documents(flux), "source-controller")
    home, client = pod(documents(offline("build", ROOT / "deploy/controller")), "capstan-controller")
    [policy] = documents(offline("build", ROOT / "deploy/flux"))
    [rule] = policy["spec"]["ingress"]
    [peer], [port] = rule["from"], rule["ports"]
    assert policy["metadata"]["namespace"] == flux_home
    assert policy["spec"]["podSelector"]["matchLabels"].items() <= server["metadata"]["labels"].items()
    assert {"containerPort": port["port"], "name": "http", "protocol": "TCP"} in server["spec"]["containers"][0][
        "ports"
    ]
    assert peer["podSelector"]["matchLabels"].items() <= client["metadata"]["labels"].items()
    assert peer["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": home}
