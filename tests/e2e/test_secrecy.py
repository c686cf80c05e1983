"""A value that has been in a Secret is shown nowhere, by whichever route it came and wherever it is moved."""

import base64
import json
import secrets

import pytest
import yaml

from rig import eventually, write_tree
from rig.builds import built
from rig.controller import Tenant, install
from rig.loopback import LoopbackServer
from rig.objects import config_map, deployment, manifest
from rig.sops import ONLY_DATA

CONTAINER = "spec.template.spec.containers.0"
ROUTES = ["data", "stringData", "local", "literal", "env", "file", "sops", "sops env", "variable", "open variable"]


def encoded(value):
    return base64.b64encode(value.encode()).decode()


def new_marker():
    # No name, label or quantity can be like this, so the server refuses it wherever it looks closely.
    return f"Zq{secrets.token_hex(6)}!{secrets.token_hex(4)}"


def assert_clean(output, *markers):
    # Base64 spells a value in one of three ways, by where it starts.
    forms = [form for marker in markers for form in (marker, encoded(marker))]
    spellings = [form[:10] for form in forms] + [encoded(form[start:])[:12] for form in forms for start in range(3)]
    found = [line for line in output.splitlines() for word in spellings if word.lower() in line.lower()]
    assert not found, "\n".join(found)[:4000]


class Source:
    """A kustomization in which the Secret `login` has `marker` at `field`, and a Deployment `web`."""

    def __init__(self, route, marker, namespace, sops, api):
        web = deployment("web", "example.com/in-the-open:1")
        container = web["spec"]["template"]["spec"]["containers"][0]
        container |= {"args": ["one", "a:b"], "env": [{"name": "OPEN", "value": "open"}]}
        self.files, self.top = {"web.yaml": web}, {"resources": ["web.yaml"]}
        self.flags, self.spec = ["--age-key-file", sops.key_file], {}
        self.field = (
            "stringData.word" if route in {"stringData", "local", "sops"} or "variable" in route else "data.word"
        )
        self.has_variable, self.overlay, self.options = "variable" in route, {}, []

        def secret(value, **metadata):
            return manifest("v1", "Secret", "login", {self.field.split(".")[0]: {"word": value}}, **metadata)

        def generate(contents=None, **inputs):
            self.files |= contents or {}
            self.top["secretGenerator"] = [{"name": "login", **inputs}]

        def put(name, values):
            api.apply(manifest("v1", "Secret", name, {"stringData": values}, namespace=namespace))

        match route:
            case "data":
                self.add(secret(encoded(marker)))
            case "stringData":
                self.add(secret(marker))
            case "local":
                self.add(secret(marker, annotations={"config.kubernetes.io/local-config": "true"}))
            case "literal":
                generate(literals=[f"word={marker}"])
            case "env":
                generate({"a.env": f"word={marker}\n"}, envs=["a.env"])
            case "file":
                generate({"word": marker * 4}, files=["word"])
            case "sops":
                self.add(sops.encrypt("s.yaml", secret(marker), ONLY_DATA))
            case "sops env":
                generate({"a.env": sops.encrypt("a.env", f"word={marker}\n")}, envs=["a.env"])
            case "variable":
                self.add(secret("${word}"))
                put("variables", {"word": marker})
                self.flags += [f"--vars-from=secret/{namespace}/variables"]
                self.spec = {"variablesFrom": [{"kind": "Secret", "name": "variables"}]}
            case "open variable":
                self.add(secret("${word}"))
                self.flags += [f"--var=word={marker}"]
                self.spec = {"variables": {"word": marker}}
        put("keys", {"a.agekey": sops.key})

    def add(self, content):
        name = f"{len(self.files)}.yaml"
        self.files[name] = content
        self.top["resources"].append(name)

    def copy(self, target, fields, source=None, **options):
        rule = {
            "source": source or {"kind": "Secret", "name": "login", "fieldPath": self.field},
            "targets": [{"select": {"name": target}, "fieldPaths": fields, "options": {"create": True} | options}],
        }
        self.top.setdefault("replacements", []).append(rule)

    def patch(self, target, *operations):
        self.top.setdefault("patches", []).append({"target": {"name": target}, "patch": json.dumps(operations)})

    def var(self, *arguments):
        objref = {"apiVersion": "v1", "kind": "Secret", "name": "login"}
        self.top["vars"] = [{"name": "WORD", "objref": objref, "fieldref": {"fieldPath": self.field}}]
        self.files["web.yaml"]["spec"]["template"]["spec"]["containers"][0]["command"] = list(arguments)

    def move_by_every_means(self):
        self.add(config_map("relay") | {"data": {"json": '{"a": {"b": "c"}}', "url": "x://u:p@h"}})
        self.add(config_map("whole") | {"data": {}})
        self.copy("web", [f"{CONTAINER}.args.0", "spec.template.metadata.annotations.word"])
        self.copy("web", [f"{CONTAINER}.args.1"], delimiter=":", index=1)
        self.copy("relay", ["data.json.a.b", "data.plain"])
        self.copy("relay", ["data.url"], delimiter=":", index=2)
        self.copy("web", [f"{CONTAINER}.env.[name=RELAYED].value"], {"name": "relay", "fieldPath": "data.url"})
        part = {"name": "relay", "fieldPath": "data.url", "options": {"delimiter": ":", "index": 2}}
        self.copy("web", [f"{CONTAINER}.workingDir"], part)
        self.copy("whole", ["data"], {"name": "login", "fieldPath": self.field.split(".")[0]})
        self.var("$(WORD)", "before$(WORD)after")
        pointer = "/" + self.field.replace(".", "/")
        marks = manifest("v1", "Secret", "login", annotations={"a": "b"})
        self.top["patches"] = [{"patch": yaml.safe_dump(marks)}]
        self.patch("login", {"op": "copy", "from": pointer, "path": "/metadata/annotations/copy"})
        if self.has_variable:
            self.add(config_map("substituted", "<${word}> ${word^^}"))
        # An overlay moves the copies on.
        onward = [{"op": "copy", "from": "/data/plain", "path": "/data/patched"}]
        self.overlay = {"patches": [{"target": {"name": "relay"}, "patch": json.dumps(onward)}]}

    def tree(self):
        files = {f"base/{name}": content for name, content in (self.files | {"kustomization.yaml": self.top}).items()}
        files["kustomization.yaml"] = {"resources": ["base"]} | self.overlay
        return {
            name: content if isinstance(content, str) else yaml.safe_dump(content) for name, content in files.items()
        }


@pytest.fixture
def collector():
    """The environment that sends traces to a collector, and what that has received."""
    received = []

    def answer(exchange):
        received.append(exchange.body.decode(errors="replace"))
        exchange.reply(200, b"")

    with LoopbackServer(answer) as server:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
        yield env | {"RUST_LOG": "trace", "OTEL_BSP_SCHEDULE_DELAY": "20"}, received


@pytest.fixture
def shown(shop, tmp_path, collector):
    """Plans in every notation and applies. Gives all that was printed, saved, logged and traced."""
    env, traces = collector

    def run(source, code=1):
        folder, saved = write_tree(tmp_path / secrets.token_hex(4), source.tree()), tmp_path / "plan.json"
        given, outputs = [folder, *shop.flags, *source.flags, *source.options, "-vvv"], []
        for extra in [["--diff"], ["-o", "json", "--read-only"], ["-o", "markdown"]]:
            saved.write_text("")
            result = shop.capstan(
                "plan", *given, "--save", saved, *extra, code=code if outputs == [] else None, env=env
            )
            outputs += [result.output, saved.read_text()]
        outputs.append(shop.capstan("apply", *given, "--allow-mass-prune", code={1: 0}.get(code, code), env=env).output)
        outputs.append(shop.capstan("status", *shop.flags, "-o", "json", code=None, env=env).output)
        for command in [["get", "-o", "json"], ["graph"]]:
            outputs.append(shop.capstan(*command, folder, "-n", shop.namespace, *source.flags, code=None).output)
        assert traces
        return "\n".join(outputs + traces)

    return run


@pytest.mark.parametrize("route", ROUTES)
def test_a_value_is_masked_wherever_it_is_moved(shop, sops, shown, route):
    markers = new_marker(), new_marker()
    for marker in markers:
        source = Source(route, marker, shop.namespace, sops, shop.plane.api)
        source.move_by_every_means()
        output = shown(source)
        assert_clean(output, *markers)
        assert "in-the-open" in output
        stored = json.dumps([shop.get("Deployment", "web"), shop.get("ConfigMap", "relay")])
        assert stored.count(marker[:12]) + stored.count(encoded(marker)[:12]) >= 11
    # The copies stay masked as they go.
    source.top, source.overlay = {"resources": ["web.yaml"]}, {}
    source.files["web.yaml"] = deployment("web")
    assert_clean(shown(source), *markers)


def into_fields_that_the_server_refuses(source):
    fields = ["metadata.labels.word", f"{CONTAINER}.imagePullPolicy", "spec.template.spec.serviceAccountName"]
    source.copy("web", [*fields, "spec.template.spec.volumes.[name=v].secret.secretName", f"{CONTAINER}.name"])


def into_a_number(source):
    source.copy("web", ["spec.replicas"])


def into_a_quantity(source):
    source.copy("web", [f"{CONTAINER}.resources.limits.cpu"])


def into_a_directive(source):
    source.copy("web", [f"metadata.annotations.[capstan.dev/{name}]" for name in ("mode", "wave", "depends-on")])


def into_a_name(source):
    source.copy("web", ["metadata.name"])
    source.copy("web", ["absent.0"])


def into_a_kind(source):
    source.copy("web", ["kind"])


def into_a_list_that_is_not_one(source):
    source.var("$(WORD)")
    source.copy("web", [f"{CONTAINER}.ports"])


MALFORMED = [
    into_fields_that_the_server_refuses,
    into_a_number,
    into_a_quantity,
    into_a_directive,
    into_a_name,
    into_a_kind,
    into_a_list_that_is_not_one,
]


@pytest.mark.parametrize(
    ("route", "move"),
    [("stringData", move) for move in MALFORMED]
    + [(ROUTES[n], MALFORMED[n % len(MALFORMED)]) for n in (0, 3, 4, 6, 7, 8, 9)],
)
def test_a_value_is_not_quoted_where_it_does_not_fit(shop, sops, shown, route, move):
    marker = new_marker()
    source = Source(route, marker, shop.namespace, sops, shop.plane.api)
    move(source)
    assert_clean(shown(source, code=2), marker)


def test_a_value_that_is_a_valid_name_is_in_no_reason_note_or_conflict(shop, sops, shown):
    markers = [f"zq{secrets.token_hex(8)}" for _ in range(3)]
    pod = "spec.template.spec"

    def source(marker, *fields):
        made = Source("stringData", marker, shop.namespace, sops, shop.plane.api)
        named = [f"{pod}.serviceAccountName", f"{pod}.priorityClassName", f"{pod}.volumes.[name=v].secret.secretName"]
        keys = [f"{CONTAINER}.name", f"{CONTAINER}.env.0.name", f"{CONTAINER}.envFrom.0.configMapRef.name"]
        made.copy("web", [*named, *keys, f"{CONTAINER}.image", "metadata.labels.word", *fields])
        return made

    output = shown(source(markers[0]))
    # Another manager takes a field of an item whose key is secret.
    theirs = {"name": markers[0], "image": f"{markers[0]}:other"}
    shop.plane.kubectl(
        "patch",
        "deployment/web",
        "-n",
        shop.namespace,
        "-p",
        json.dumps({"spec": {"template": {"spec": {"containers": [theirs]}}}}),
        "--field-manager=operator",
    )
    output += shown(source(markers[0]), code=None)
    forced = source(markers[1])
    forced.options = ["--force-conflicts"]
    output += shown(forced)
    # A selector cannot change.
    immutable = source(markers[2], "spec.selector.matchLabels.app", "spec.template.metadata.labels.app")
    output += shown(immutable, code=2)
    immutable.options = ["--recreate"]
    output += shown(immutable)
    for route in ("stringData", "variable"):
        waiting = Source(route, markers[2], shop.namespace, sops, shop.plane.api)
        waiting.var("$(WORD)")
        web = waiting.files["web.yaml"]
        web["metadata"]["annotations"] = {"config.kubernetes.io/depends-on": "/namespaces/a/ConfigMap/$(WORD)"}
        output += shown(waiting, code=2)
    assert_clean(output, *markers)


def test_a_value_is_followed_through_an_alias_and_a_change_of_kind(shop, tree):
    marker = new_marker()
    aliased = f"""
        apiVersion: v1
        kind: List
        items:
        - {{apiVersion: v1, kind: Secret, metadata: {{name: a}}, stringData: {{word: &word {marker} }}}}
        - {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{word: *word, other: in-the-open}}}}
    """
    changes = [{"op": "replace", "path": "/kind", "value": "ConfigMap"}]
    top = {
        "resources": ["a.yaml"],
        "secretGenerator": [{"name": "b", "literals": [f"word={marker}"]}],
        "patches": [{"target": {"name": "b"}, "patch": json.dumps([*changes, {"op": "remove", "path": "/type"}])}],
    }
    source = tree({"a.yaml": aliased, "kustomization.yaml": top})
    for path in (source, source / "a.yaml"):
        output = shop.run("plan", path, "--diff", code=1).output
        assert_clean(output, marker)
        assert "in-the-open" in output


def test_only_what_came_from_the_secret_is_masked(offline, sops, api, namespace):
    source = Source("stringData", "web", namespace, sops, api)
    source.files["1.yaml"]["stringData"] |= {"port": "1", "url": "https://example.com/in-the-open:1/web"}
    source.copy("web", [f"{CONTAINER}.env.[name=WORD].value"], {"name": "login", "fieldPath": "metadata.name"})
    source.copy("web", [f"{CONTAINER}.args.0"], {"name": "login", "fieldPath": "stringData.port"})
    source.copy("web", [f"{CONTAINER}.workingDir"], {"name": "login", "fieldPath": "stringData.url"})
    web = built(offline.serve("build").grpcurl, {"files": source.tree()}, deployable=True)["web"]
    assert web["sensitiveFields"] == [f"/spec/template/spec/containers/*/{field}" for field in ("args/*", "workingDir")]


@pytest.mark.parametrize(
    ("value", "line"),
    [
        ("-----BEGIN KEY-----\n{0}\n{0}a==\n-----END KEY-----", 3),
        ('"-----BEGIN KEY-----\n{0}+/a\n-----END KEY-----"', 3),
        ("abc\n{0}==", 3),
    ],
)
def test_a_value_of_several_lines_in_an_env_file_is_refused_by_its_line(shop, tree, value, line):
    marker = "Zq" + secrets.token_hex(12)
    top = {"secretGenerator": [{"name": "a", "envs": ["a.env"]}]}
    source = tree({"a.env": f"EMPTY\nKEY={value.format(marker)}\n", "kustomization.yaml": top})
    error = shop.run("plan", source, code=2).output
    assert f"a.env:{line}" in error
    assert_clean(error, marker)
    assert "END KEY" not in error
    if "END KEY" in value:
        rendered = shop.capstan("build", source).stdout
        error = shop.capstan("plan", "-", *shop.flags, stdin=rendered, code=2).output
        assert "<stdin>:" in error
        assert_clean(error, marker)


def test_the_controller_shows_no_value_in_its_status_events_logs_or_traces(private_plane, offline, sops, collector):
    plane, (env, traces) = private_plane(), collector
    kubeconfig, tenant = install(plane), Tenant(plane, plane.namespace())
    tenant.grant()
    controller = offline.using(kubeconfig).start("controller", "-n", tenant.namespace, "-vvv", env=env)
    steps = [(route, Source.move_by_every_means) for route in ("stringData", "sops env", "variable")]
    markers, outputs = [], []
    for route, move in steps + [("stringData", move) for move in MALFORMED]:
        markers.append(new_marker())
        source = Source(route, markers[-1], tenant.namespace, sops, plane.api)
        move(source)
        spec = {"files": source.tree(), "decryptionKeys": [{"name": "keys"}]} | source.spec
        generation = tenant.declare(spec)["metadata"]["generation"]
        ready = "False" if move in MALFORMED else "True"

        def settled(generation=generation, ready=ready):
            status = tenant.get()["status"]
            wanted = {"type": "Ready", "status": ready, "observedGeneration": generation}
            found = [one for one in status.get("conditions", []) if wanted.items() <= one.items()]
            return found and status

        outputs.append(json.dumps(eventually(settled, f"the status after {move.__name__}")))
    eventually(lambda: tenant.events() and traces, "Events and traces")
    assert_clean("\n".join([*outputs, json.dumps(tenant.events()), controller.stderr, *traces]), *markers)
