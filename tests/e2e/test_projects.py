"""capstan.yaml: many sets, one plan, one question and one approval."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from rig import ROOT, Capstan, write_tree
from rig.charts import below, chart
from rig.objects import config_map, crd, crd_version, deployment, manifest, marked
from rig.terminal import Terminal
from rig.webhook import allow, deny


@dataclass
class Project:
    """A project in `folder`, whose sets are in `namespace` unless they say otherwise."""

    capstan: Capstan
    folder: Path
    namespace: str

    def write(self, **sets):
        """Each set is its objects or its files, perhaps paired with further fields of its entry."""
        entries = {}
        for name, given in sets.items():
            content, fields = given if isinstance(given, tuple) else (given, {})
            write_tree(self.folder, below(name, content if isinstance(content, dict) else {"all.yaml": content}))
            source = {"path": name} | fields.get("source", {})
            entries[name] = {"set": f"{self.namespace}/{name}"} | fields | {"source": source}
        write_tree(self.folder, {"capstan.yaml": {"version": 1, "sets": entries}})

    def __call__(self, *arguments, code=0):
        return self.capstan(*arguments, code=code, cwd=self.folder)


@pytest.fixture
def project(capstan, namespace, tmp_path):
    return Project(capstan, tmp_path / "project", namespace)


@pytest.fixture
def values(api, namespace):
    """The ConfigMaps of the namespace."""
    return lambda: {one["metadata"]["name"]: one["data"]["key"] for one in api.list("ConfigMap", namespace)}


def after(*names, **fields):
    return {"dependsOn": [{"name": name} for name in names]} | fields


def outcomes(result):
    ends = {part["name"]: part["result"]["end"] for part in result.messages if "result" in part}
    return {name: end["outcome"].removeprefix("OUTCOME_").lower() for name, end in ends.items()}


def changes(result, name):
    plans = [part.get("news", {}).get("plan", {}) for part in result.messages if part.get("name") == name]
    return {change["object"]["name"]: change for plan in plans for change in plan.get("changes", [])}


def test_a_project_is_planned_applied_and_reported_on(project, plane, values):
    project.write(web=([config_map("web")], after("db")), db=[config_map("db")], lone=[config_map("lone")])
    assert "Absent" in project("status").stdout
    audit, place = plane.audit(), f"local (https://127.0.0.1:{plane.port})"
    plan = project("plan", code=1).stdout
    assert plan.count(f"Cluster: {place}") == 3 and plan.endswith("Sets: 3 to change. Objects: 3 to create.\n")
    assert audit.writes == []

    assert project("apply", "--only", "lone").stdout.endswith("Sets: 1 changed\n")
    assert values() == {"lone": "1"}
    audit = plane.audit()
    assert f"lone: 0 changed, 1 unchanged in {place}" in project("apply").stdout
    assert [write.name for write in audit.writes if write.resource == "configmaps"] == ["db", "web"]

    audit = plane.audit()
    assert project("plan").stdout.count("no changes for") == 3
    assert project("apply").stdout.endswith("Sets: 3 unchanged\n")
    assert audit.writes == []
    assert [request.uri.partition("?")[0] for request in audit.requests].count("/apis") == 2
    rows = [row.split() for row in project("status").stdout.splitlines()[1:]]
    assert [row[:4] for row in rows] == [
        [name, f"{project.namespace}/{name}", "Current", "1"] for name in ("web", "db", "lone")
    ]
    plane.api.delete("ConfigMap", "db", project.namespace)
    assert "Missing" in project("status").stdout and "0 of 1 members" in project("status", "--only=db").stdout
    assert "NAMESPACE" in project("status", "-A").stdout


def test_a_set_is_planned_in_the_light_of_what_its_dependencies_bring(project, api):
    home, group = f"new-{project.namespace}", f"{project.namespace}.test"
    definition = crd(group, crd_version(spec={"size": {"type": "integer"}}))
    settings = manifest("v1", "Secret", "settings", {"stringData": {"word": "hunter2-of-base"}}, namespace=home)
    priority = manifest("scheduling.k8s.io/v1", "PriorityClass", home, {"value": 1})
    base = [manifest("v1", "Namespace", home), definition, settings, priority]
    widget = f"{{apiVersion: {group}/v1, kind: Widget, metadata: {{name: seen}}, spec: {{size: 1}}}}"
    asking = chart(
        {"a.yaml": f'{{{{ if .Capabilities.APIVersions.Has "{group}/v1/Widget" }}}}\n{widget}\n{{{{ end }}}}'}
    )
    spec = {"priorityClassName": home, "containers": [{"name": "main", "image": "example.com/a:1"}]}
    pod = manifest("v1", "Pod", "pod", {"spec": spec})
    variables = {"variablesFrom": [{"kind": "Secret", "name": "settings"}]}

    def write(size, **more):
        instance = manifest(f"{group}/v1", "Widget", "w", {"spec": {"size": size} | more})
        project.write(
            base=base,
            middle=([pod], after("base")),
            app=([instance, config_map("c", "${word}")], after("middle", set=f"{home}/app", source=variables)),
            chart=(asking, after("base")),
        )

    write("large")
    assert "spec.size" in project("plan", code=2).stderr
    write(3)
    assert "does not exist" in project("plan", "--only=app", code=2).stderr
    plan = project("plan", "-o", "json", "--save", "plan.json", code=1)
    assert changes(plan, "app")["w"]["check"] == "CHECK_SCHEMA" and "seen" in changes(plan, "chart")
    assert "a dependency brings PriorityClass" in changes(plan, "middle")["pod"]["notes"][0]
    for secret in ("hunter2-of-base", base64.b64encode(b"hunter2-of-base").decode()):
        assert secret not in plan.output + (project.folder / "plan.json").read_text()
    assert outcomes(project("apply", "--plan", "plan.json", "-o", "json")).keys() == {"base", "middle", "app", "chart"}
    assert api.get("ConfigMap", "c", home)["data"]["key"] == "hunter2-of-base"
    project("plan")

    # A new field of a CRD and a new value of a variable reach the same plan.
    base[1] = crd(group, crd_version(spec={"size": {"type": "integer"}, "colour": {"type": "string"}}))
    settings["stringData"]["word"] = "another-word"
    write(3, colour="red")
    plan = changes(project("plan", "-o", "json", "--save", "plan.json", code=1), "app")
    assert [plan[name]["action"] for name in "wc"] == ["ACTION_UPDATE"] * 2
    project("apply", "--plan", "plan.json")
    project("plan")
    api.delete("CustomResourceDefinition", definition["metadata"]["name"])


def test_nothing_is_written_unless_every_plan_is_valid(project, plane):
    wrong = manifest("v1", "ConfigMap", "bad", {"dat": {}})
    project.write(good=[config_map("a")], bad=[wrong], later=([config_map("b")], after("bad")))
    audit = plane.audit()
    assert outcomes(project("plan", "-o", "json", code=2)) == {"good": "done", "bad": "failed", "later": "skipped"}
    result = project("apply", "-o", "json", code=2)
    assert outcomes(result) == {"good": "skipped", "bad": "failed", "later": "skipped"}
    assert "(in the set bad)" in result.stderr and "bad/all.yaml:1" in result.stderr
    assert audit.writes == []
    assert "`bad` has no valid plan" in project("plan", "-o", "markdown", code=2).stdout


def test_a_failure_stops_only_the_sets_that_depend_on_it(project, webhook, values):
    webhook.install(project.namespace)
    webhook.review = lambda request: deny("not now") if request["name"] == "a" and not request["dryRun"] else allow()
    project.write(a=[config_map("a")], b=([config_map("b")], after("a")), c=[config_map("c")])
    result = project("apply", code=2)
    assert "skipped: it depends on a, which has failed" in result.stdout and "not now" in result.stderr
    assert values() == {"c": "1"}
    webhook.review = lambda _: allow()
    project("apply")
    assert len(values()) == 3 and "Failed" not in project("status").stdout


def test_sets_go_at_once_but_wait_for_a_dependency_to_be_healthy(project, api, values):
    sets = {"slow": ([deployment("web")], {"wait": True}), "later": ([config_map("later")], after("slow"))}
    project.write(**sets, other=[config_map("other")])
    apply = project.capstan.start("apply", cwd=project.folder)
    apply.until_printed("slow: waiting: Deployment")
    apply.until(lambda: "other" in values(), "the set that depends on nothing")
    assert "later" not in values()
    counts = dict.fromkeys(["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], 1)
    status = counts | {"observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"}]}
    api.set_status("Deployment", "web", project.namespace, status)
    assert apply.wait().stderr.count("waiting:") == 1 and "later" in values()


def test_one_approval_holds_every_set_and_nothing_is_written_if_one_is_stale(project, values):
    project.write(a=[config_map("a")], b=([config_map("b")], after("a")))
    project("plan", "--save", "plan.json", code=1)
    saved = json.loads((project.folder / "plan.json").read_text())
    assert (saved["kind"], saved["format"], list(saved["plans"])) == ("capstan.dev/saved-project", 1, ["a", "b"])
    project.write(a=[config_map("a")], b=([config_map("b", "2")], after("a")))
    assert "its manifest has changed since (in the set b)" in project("apply", "--plan=plan.json", code=2).stderr
    project.write(a=[config_map("a")])
    assert 'no longer has the set "b"' in project("apply", "--plan=plan.json", code=2).stderr
    assert values() == {}
    project.write(a=[config_map("a")], b=[config_map("b")], c=[config_map("c")])
    assert "no plan was approved for it" in project("apply", "--plan=plan.json", code=1).stdout
    assert values() == {"a": "1", "b": "1"}
    project("plan", "c", "--set", "c", "--save", "one.json", code=1)
    assert "not a project's" in project("apply", "--plan=one.json", code=2).stderr


def test_a_saved_plan_of_format_1_approves(capstan, api, tmp_path):
    api.create(manifest("v1", "Namespace", "stored-project"))
    project = Project(capstan, tmp_path, "stored-project")
    project.write(a=[config_map("a")], b=([config_map("b")], after("a")))
    saved = json.loads((ROOT / "tests/fixtures/saved-project-1.json").read_text())
    for plan in saved["plans"].values():
        plan["cluster"] = api.get("Namespace", "kube-system")["metadata"]["uid"]
    write_tree(tmp_path, {"plan.json": json.dumps(saved)})
    assert project("apply", "--plan=plan.json").stdout.endswith("Sets: 2 changed\n")


@pytest.mark.parametrize("answer", ["y", "n"])
def test_there_is_one_question_with_the_deletes_next_to_it(project, plane, values, answer):
    project.write(a=[config_map("a"), config_map("old")], b=[config_map("b")])
    project("apply")
    project.write(a=[config_map("a")], b=([config_map("b", "2")], {"approval": "Manual"}))
    assert "need an approval" in project("apply", "--yes", code=2).stderr
    command = [project.capstan.binary, "apply", "--color=never"]
    with Terminal(command, project.capstan.environment(), project.folder) as terminal:
        screen = terminal.until_asked()
        assert screen.index("~ update") < screen.index("- delete")
        assert f"Apply this plan to local (https://127.0.0.1:{plane.port})?" in screen
        assert terminal.answer(answer) == (0 if answer == "y" else 2)
    assert values() == ({"a": "1", "b": "2"} if answer == "y" else {"a": "1", "old": "1", "b": "1"})


def test_a_set_that_has_left_the_file_or_is_suspended_stays_as_it_is(project, plane, values):
    project.write(a=[config_map("a")], b=[config_map("b")], c=([config_map("c")], {"deletionPolicy": "Destroy"}))
    project("apply")
    project.write(a=([config_map("a", "2")], {"suspend": True}), b=([config_map("b", "2")], after("a")))
    assert project("apply").stdout.endswith("Sets: 1 changed, 1 suspended\n")
    assert values() == {"a": "1", "b": "2", "c": "1"}
    assert plane.api.get("Secret", "capstan.c", project.namespace)


def test_sets_that_would_get_in_one_anothers_way_are_refused(project, values):
    project.write(a=[config_map("a")], b=([config_map("b")], {"set": f"{project.namespace}/a"}))
    for flags in ([], ["--only=a"]):
        assert "each would prune the other's objects" in project("apply", *flags, code=2).stderr
    project.write(a=[config_map("same")], b=[config_map("same")])
    assert "is also in the source of" in project("apply", code=2).stderr
    assert values() == {}

    project.write(a=[config_map("a"), config_map("moved")], b=[config_map("b")])
    project("apply")
    project.write(a=[config_map("a")], b=([config_map("b"), config_map("moved")], {"adopt": True}))
    assert "Apply b first, with --only b" in project("apply", code=2).stderr
    project("apply", "--only=b")
    project("apply")
    assert "moved" in values()


@pytest.fixture
def contexts(plane, controlled_plane, namespace, tmp_path):
    """A kubeconfig with the contexts `one`, which is current, and `two`. Both have the test's namespace."""
    controlled_plane.api.create(manifest("v1", "Namespace", namespace))
    config = {"apiVersion": "v1", "kind": "Config", "current-context": "one"}
    for name, server in {"one": plane, "two": controlled_plane}.items():
        own = json.loads(server.admin.write_kubeconfig().read_text())
        own["contexts"][0]["context"] = {"cluster": name, "user": name}
        for field in ("clusters", "users", "contexts"):
            config.setdefault(field, []).append(own[field][0] | {"name": name})
    return write_tree(tmp_path, {"kubeconfig": json.dumps(config)}) / "kubeconfig"


def test_sets_go_to_their_contexts(offline, contexts, plane, controlled_plane, namespace, tmp_path):
    project = Project(offline.using(contexts), tmp_path / "project", namespace)
    there = after("here", context="two", set=f"{namespace}/here")
    project.write(here=[config_map("a", "one")], there=([config_map("a", "two")], there))
    assert "each would prune" in project("plan", "--context=two", code=2).stderr
    assert "no set is left to --context one" in project("apply", "--only=there", "--context=one", code=2).stderr
    assert "no set is left to -n other" in project("apply", "-n", "other", code=2).stderr
    assert "a token is for one" in project("plan", "--token", plane.admin.token, code=2).stderr
    plan = project("plan", "--save=plan.json", code=1).stdout
    assert (
        f"one (https://127.0.0.1:{plane.port})" in plan and f"two (https://127.0.0.1:{controlled_plane.port})" in plan
    )

    refusing, allowing = (project.capstan.serve("all", *flags) for flags in ([], ["--allow-context=two"]))
    assert "--allow-context" in project("apply", "--endpoint", refusing.endpoint, code=2).stderr
    project("apply", "--endpoint", allowing.endpoint, "--plan=plan.json")
    assert [one.api.get("ConfigMap", "a", namespace)["data"]["key"] for one in (plane, controlled_plane)] == [
        "one",
        "two",
    ]
    project("plan")

    # What a dependency brings to one cluster is not in another.
    new = f"new-{namespace}"
    project.write(here=[manifest("v1", "Namespace", new)], there=([config_map("a", namespace=new)], there))
    assert "does not exist" in project("plan", "--allow-mass-prune", code=2).stderr
    project.write(here=[config_map("a", "one")], there=([config_map("a")], {"context": "three"}))
    assert "capstan.yaml:7" in project("plan", code=2).stderr
    project("plan", "--only=here")


def test_flags_and_files_of_values_reach_the_sets(project, api, values):
    data = "data: {key: '{{ .Values.a }}{{ .Values.b }}'}"
    files = chart({"a.yaml": f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\n{data}\n"})
    entry = {"valuesFiles": ["values/a.yaml"], "source": {"chart": {"values": {"b": "inline"}}}}
    project.write(web=(files, entry), other=[config_map("other")])
    assert "capstan.yaml:6" in project("plan", code=2).stderr
    write_tree(project.folder, {"values/a.yaml": "a: file-\nb: lost\n"})
    api.create(marked(config_map("other", namespace=project.namespace), {"meta.helm.sh/release-name": "old"}))
    project("apply", code=2)
    project.capstan("apply", "--project", project.folder, "--adopt")
    assert values()["a"] == "file-inline"
    project("apply", "--only=web", "--value=b=flag")
    assert values()["a"] == "file-flag"


def test_sets_share_a_namespace_that_is_made_on_request(project, api):
    new = f"new-{project.namespace}"
    project.write(**{name: ([config_map(name)], {"set": f"{new}/{name}", "createNamespace": True}) for name in "abc"})
    project("plan", "--save=plan.json", code=1)
    project("apply", "--plan=plan.json")
    assert len(api.list("ConfigMap", new)) == 3
    project("plan")


@pytest.mark.parametrize(
    ("text", "arguments", "said"),
    [
        (
            "version: 1\nsets:\n  a:\n    source: {path: a}\n    wiat: true\n",
            [],
            ["capstan.yaml:5", "Did you mean wait?"],
        ),
        (
            "version: 1\nsets:\n  a:\n    source:\n      path: gone\n",
            [],
            ["capstan.yaml:5", "no file or directory gone"],
        ),
        ("version: 1\nsets:\n  web: {source: {path: .}}\n", ["--only=wbe"], ['did you mean "web"']),
        ("version: 1\nsets:\n  web: {source: {path: .}}\n", ["capstan.yaml"], ["--project"]),
        ("version: 1\nsets:\n  web: {source: {path: .}}\n", ["--set=web"], ["give a SOURCE", "--only"]),
        (None, [], ["give a SOURCE", "capstan.yaml"]),
        (None, ["--only=a"], ["cannot read the project"]),
    ],
)
def test_a_slip_is_named_before_any_cluster_is_asked(offline, tmp_path, text, arguments, said):
    write_tree(tmp_path, {"capstan.yaml": text} if text else {})
    error = offline("apply", *arguments, code=2, cwd=tmp_path).stderr
    assert [words for words in said if words not in error] == [], error


def test_a_directory_of_manifests_may_hold_its_project(project, values):
    entry = {"set": f"{project.namespace}/all", "source": {"path": "."}}
    write_tree(project.folder, {"capstan.yaml": {"version": 1, "sets": {"all": entry}}, "a.yaml": config_map("a")})
    project("apply")
    assert values() == {"a": "1"}


def test_the_schema_is_printed_for_editors(offline):
    assert offline("schema").json == json.loads((ROOT / "docs/capstan.schema.json").read_text())
