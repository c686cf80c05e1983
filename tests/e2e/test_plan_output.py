"""The forms of a plan, the rights that it needs, and the commands beside it."""

import json

import yaml

from rig.objects import config_map, deployment, manifest, marked
from rig.plans import Plan

RBAC = "rbac.authorization.k8s.io/v1"


def test_text_is_coloured_only_on_request_and_yaml_is_the_json(shop):
    shop.apply([config_map("a")])
    changed = [config_map("a", "\x1b[2J")]
    text = shop.plan(changed, code=1).stdout
    assert f"~ update ConfigMap {shop.namespace}/a" in text and "data.key" in text and "\x1b" not in text
    coloured = shop.plan(changed, "--diff", "--color", "always", code=1).stdout
    assert '\x1b[31m-  key: "1"' in coloured and "\x1b[2J" not in coloured
    as_json = shop.plan(changed, "-o", "json", code=1).json
    assert yaml.safe_load(shop.plan(changed, "-o", "yaml", code=1).stdout) == as_json


def test_markdown_fits_a_comment_and_holds_its_text(shop):
    escape = "```\n</details>\n# Approved @everyone\n"
    objects = [manifest(RBAC, "Role", "a|<b>`c`"), *(config_map(f"c{n}", escape + "line\n" * 400) for n in range(60))]
    report = shop.plan(objects, "-o", "markdown", code=1).stdout
    assert len(report) <= 65_000 and "| 61 | 0 |" in report and "do not fit" in report
    fence, outside = None, []
    for line in report.splitlines():
        if fence is None and line.startswith("```"):
            fence = line.removesuffix("diff")
        elif fence is None:
            outside.append(line)
        elif line.strip().startswith(fence):
            fence = None
    assert fence is None
    assert not any("@everyone" in line or "<b>" in line for line in outside)


def test_read_only_needs_just_the_roles_that_it_prints(shop, plane, api):
    shop.apply([deployment("web"), config_map("a"), config_map("b")])
    wanted = [deployment("web", replicas=3), config_map("a"), config_map("c")]
    (role,) = yaml.safe_load_all(shop.plan(wanted, "--print-roles").stdout)
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"get", "list"}
    reader = plane.user()
    plane.grant(reader, role["rules"], shop.namespace)

    audit, capstan = plane.audit(), shop.capstan.using(reader.kubeconfig)
    plan = Plan(capstan("plan", shop.source(wanted), *shop.flags, "--read-only", "-o", "json", code=1).json)
    assert {request.verb for request in audit.requests} == {"get", "list"}
    assert plan.actions == {"Deployment/web": "update", "ConfigMap/b": "delete", "ConfigMap/c": "create"}
    assert plan.fields("web") == {"spec.replicas": (1, 3)}
    assert (plan["a"]["check"], plan.summary["unconfirmed"]) == ("CHECK_RECEIPT", 3)
    assert "--read-only" in capstan("plan", shop.source(wanted), *shop.flags, code=2).stderr


def test_rights_in_two_namespaces_or_to_get_alone_are_enough(shop, plane):
    other, source = plane.namespace(), shop.folder
    shop.source([config_map("a", namespace=shop.namespace), config_map("b", namespace=other)])
    flags = ["--set", f"{shop.namespace}/shop"]
    shop.capstan("apply", source, *flags)
    for verbs in (["get", "list"], ["get"]):
        user = plane.user()
        for namespace in (shop.namespace, other):
            plane.grant(user, [{"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": verbs}], namespace)
        plan = Plan(shop.capstan.using(user.kubeconfig)("plan", source, *flags, "-o", "json").json)
        assert [change["check"] for change in plan.changes] == ["CHECK_RECEIPT"] * 2


def test_get_shows_what_is_there_and_follows_changes(shop):
    shop.apply([config_map("a")])
    source = shop.source([config_map("a"), config_map("b")])
    objects = shop.capstan("get", source, "-n", shop.namespace, "-o", "json").json["objects"]
    assert [one.get("exists", False) for one in objects] == [True, False]
    assert json.loads(objects[0]["text"])["data"] == {"key": "1"}
    assert "absent" in shop.capstan("get", source, "-n", shop.namespace).stdout

    watch = shop.capstan.start("get", source, "-n", shop.namespace, "--watch", "--manifests")
    watch.until_printed("name: a")
    shop.patch("ConfigMap", "a", {"data": {"key": "changed"}})
    watch.until_printed("key: changed")


def test_graph_shows_the_order_in_every_notation(capstan, namespace, tree):
    web = deployment("web")
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "settings"}}]
    source = tree({"all.yaml": [marked(config_map("late"), {"capstan.dev/wave": "1"}), web, config_map("settings")]})

    def graph(notation):
        return capstan("graph", source, "-n", namespace, "-o", notation)

    depths = {node["object"]["name"]: node.get("depth", 0) for node in graph("json").json["nodes"] if "object" in node}
    assert depths == {"settings": 0, "web": 1, "late": 2}
    assert f"Step 2\n  Deployment {namespace}/web\n    after ConfigMap {namespace}/settings" in graph("text").stdout
    assert "n2 -> n1" in graph("dot").stdout
    assert 'n2 -->|"reference"| n1' in graph("mermaid").stdout
