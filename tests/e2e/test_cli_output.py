"""Output that a person can read, and answers to other tools' habits."""

import pytest

from rig.objects import config_map, deployment, marked
from rig.proxy import Refuse
from rig.webhook import allow


def test_plans_and_summaries_name_the_context_and_the_server(shop, plane):
    context = plane.kubectl("config", "current-context").stdout.strip()
    line = f"Cluster: {context} (https://127.0.0.1:{plane.port}"
    summary = shop.plan([config_map("a")], "-o", "json", code=1).json["summary"]
    assert f"Cluster: {summary['context']} ({summary['server']}".startswith(line)
    assert f"{plane.port}" in shop.plan([config_map("a")], "-o", "markdown", code=1).stdout
    for result in (shop.plan([config_map("a")], code=1), shop.apply([config_map("a")]), shop.run("destroy", "--yes")):
        assert any(last.startswith(line) for last in result.stdout.splitlines()[-3:])
    shop.apply([config_map("a")])
    assert all(line in result.stdout for result in (shop.run("status"), shop.run("forget"), shop.capstan("unlock")))


def test_in_a_large_plan_creates_take_a_line_each_and_deletes_stand_last(shop):
    shop.apply([config_map("old"), config_map("changed"), config_map("same")])
    objects = [config_map("changed", "2"), config_map("same"), *(deployment(f"web{number}") for number in range(20))]
    lines = [line for line in shop.plan(objects, code=1).stdout.splitlines() if line]
    assert [line.split()[1] for line in lines[:23] if not line.startswith(" ")] == ["create"] * 20 + [
        "update",
        "delete",
    ]
    assert len(lines) < 30 and any('"1" → "2"' in line for line in lines)
    assert shop.plan(objects, "--full", code=1).stdout.count("kind: Deployment") == 20
    assert "kind: Deployment" in shop.plan(objects[:3], code=1).stdout


def test_the_plan_for_installing_argo_cd_is_short(capstan, namespace, shared):
    source = shared / "corpus/real/argo-cd/manifests/cluster-install"
    assert 50 < len(capstan("plan", source, "-n", namespace, code=1).stdout.splitlines()) < 200


def test_one_cause_gives_one_error(capstan, tree):
    source = tree({"all.yaml": [config_map(f"c{number}", namespace="nowhere") for number in range(52)]})
    result = capstan("plan", source, "-o", "json", code=2)
    assert result.stderr.count("error: ") == 1 and "51 more objects, 52 in all" in result.stderr
    assert len(result.json["faults"]) == 52
    error = capstan("apply", source, "--set=nowhere/web", code=2).stderr
    assert error.count("error: ") == 1 and "--create-namespace" in error
    source = tree({"all.yaml": [config_map(name, namespace="nowhere") for name in "ab"]})
    error = capstan("plan", source, code=2).stderr
    assert error.count("error: ") == 1 and "and ConfigMap nowhere/b at" in error and "2 in all" in error


def test_a_namespace_is_made_on_request_and_never_deleted(capstan, plane, namespace, tree):
    home, other = f"home-{namespace}", f"other-{namespace}"
    source = tree({"all.yaml": [config_map("a", namespace=name) for name in (namespace, other)]})
    flags, audit = ["--set", f"{home}/web", "--create-namespace"], plane.audit()
    plan = capstan("plan", source, *flags, "--save=plan.json", code=1).stdout
    assert f"+ create Namespace {home}" in plan and "4 to create" in plan and audit.writes == []
    assert "4 changed" in capstan("apply", source, *flags, "--plan=plan.json").stdout
    capstan("plan", source, *flags)
    capstan("apply", tree({"all.yaml": [config_map("a", namespace=namespace)]}), *flags, "--allow-data-loss")
    capstan("destroy", *flags[:2], "--yes", "--allow-data-loss")
    for name in (home, other):
        metadata = plane.api.get("Namespace", name)["metadata"]
        assert "deletionTimestamp" not in metadata and list(metadata["labels"]) == ["kubernetes.io/metadata.name"]


def test_a_namespace_is_made_only_by_who_may_and_not_under_another_approval(capstan, plane, namespace, tree):
    source, user = tree({"all.yaml": [config_map("a", namespace=f"new-{namespace}")]}), plane.user()
    plane.grant(user, [{"apiGroups": [""], "resources": ["namespaces", "configmaps"], "verbs": ["get"]}])
    error = capstan.using(user.kubeconfig)("plan", source, "--create-namespace", code=2).stderr
    assert f"Namespace new-{namespace}" in error and "cannot create" in error
    capstan("plan", tree({"all.yaml": [config_map("a", namespace=namespace)]}), "--save=plan.json", code=1)
    source = tree({"all.yaml": [config_map("a", namespace=name) for name in (namespace, f"new-{namespace}")]})
    capstan("apply", source, "--create-namespace", "--plan=plan.json", code=2)
    assert plane.api.get("Namespace", f"new-{namespace}") is None


@pytest.mark.parametrize(("command", "in_dry_run"), [("plan", True), ("apply", True), ("apply", False)])
def test_the_retrying_of_a_webhook_is_told_once_in_a_pipe(shop, webhook, command, in_dry_run):
    webhook.install(shop.namespace)
    webhook.review = lambda request: None if request["dryRun"] == in_dry_run else allow()
    running = shop.start(command, shop.source([config_map("a")]))
    running.until_printed("retrying: ConfigMap")
    told = len(webhook.requests)
    running.until(lambda: len(webhook.requests) > told + 1, "further tries")
    webhook.review = lambda _: allow()
    running.wait(1 if command == "plan" else 0)
    lines = running.stderr.splitlines()
    assert "review.rig.test" in lines[0] and len(lines) == len(set(lines)) < 4


def test_a_wait_says_what_for_and_prints_only_changes_in_a_pipe(shop):
    running = shop.start_apply([deployment("web", replicas=2)], "--wait")
    running.until_printed("waiting: Deployment")
    for ready in (1, 2):
        counts = {"replicas": 2, "updatedReplicas": 2, "readyReplicas": ready, "availableReplicas": ready}
        status = counts | {"observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"}]}
        shop.plane.api.set_status("Deployment", "web", shop.namespace, status)
        running.until(lambda: len(running.stderr.splitlines()) == 2, "the news")
    running.wait()
    assert len(set(running.stderr.splitlines())) == 2 and "\x1b" not in running.stderr


def test_destroy_ends_with_what_stayed_and_why(shop):
    shop.apply([marked(config_map("a"), {"capstan.dev/keep": "true"}), config_map("b"), config_map("c")])
    assert shop.run("destroy", "--yes").stdout.splitlines()[-3].endswith("/a: is marked to be kept")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("apply -f x.yaml", "capstan apply FILE"),
        ("apply -k dir", "capstan apply DIR"),
        ("apply x --dry-run=server", "capstan plan"),
        ("apply x --prune", "--set NAME"),
        ("apply x --set shop --set password=hunter2", "--value KEY=VALUE"),
        ("install web ./chart", "capstan apply"),
        ("upgrade --install web ./chart", "capstan apply"),
        ("apply x --atomic", "--rollback-on-failure"),
        ("apply x --version 1.2", "--chart-version"),
        ("status hunter2", "--set NAME"),
        ("deploy", "capstan apply"),
        ("aply", "apply"),
        ("destory", "unrecognized"),
        ("plan --deploy", "unexpected"),
    ],
)
def test_a_habit_gets_advice_and_no_slip_is_answered_with_destroy(offline, typed, advice):
    error = offline(*typed.split(), code=2).stderr
    assert advice in error and "destroy" not in error and "hunter2" not in error


@pytest.mark.parametrize("command", ["", "build", "plan", "apply", "destroy", "status", "get"])
def test_short_help_fits_on_a_screen(offline, command):
    short, long = (offline(*command.split(), flag).stdout for flag in ("-h", "--help"))
    assert len(short.splitlines()) <= 45 and "--context" in short and "--client-key" in long


def test_a_flag_means_the_same_wherever_it_fits(shop, capstan, proxy):
    shop.apply([config_map("a"), config_map("b")])
    assert shop.namespace in capstan("status", "-A", "-n", "default").stdout
    shop.plane.api.delete("ConfigMap", "b", shop.namespace)
    found = {one["object"]["name"]: one.get("exists", False) for one in shop.run("get", "-o", "json").json["objects"]}
    assert found == {"a": True, "b": False}
    proxy.intercept = lambda _: Refuse(429, retry_after=1)
    assert "the time ran out" in capstan.using(proxy.kubeconfig)("plan", shop.folder, "--timeout=1s", code=2).stderr
    for command in ("status", "get", "forget"):
        assert "ran out" in capstan.using(proxy.kubeconfig)(command, *shop.flags, "--timeout=0.3s", code=2).stderr
    shop.plan([config_map("a"), config_map("b")], "--wait", "--yes", code=1)
    shop.apply([config_map("a"), config_map("b")], "--full")
    shop.run("forget", "--yes")
    assert "no set" in shop.run("get", code=2).stderr
