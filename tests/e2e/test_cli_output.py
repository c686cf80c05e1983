"""Output that a person can read, and answers to other tools' habits."""

import pytest

from rig.objects import config_map, deployment, marked
from rig.proxy import Refuse


def test_plans_and_summaries_name_the_context_and_the_server(shop, plane):
    context = plane.kubectl("config", "current-context").stdout.strip()
    line = f"Cluster: {context} (https://127.0.0.1:{plane.port}"
    summary = shop.plan([config_map("a")], "-o", "json", code=1).json["summary"]
    assert f"Cluster: {summary['context']} ({summary['server']}".startswith(line)
    assert f"{plane.port}" in shop.plan([config_map("a")], "-o", "markdown", code=1).stdout
    for result in (shop.plan([config_map("a")], code=1), shop.apply([config_map("a")]), shop.run("destroy", "--yes")):
        assert result.stdout.splitlines()[-2].startswith(line)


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
    shop.run("forget", "--yes")
    assert "no set" in shop.run("get", code=2).stderr
