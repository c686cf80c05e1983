"""Traces in a real Jaeger, logs, the audit line and metrics."""

import base64
import json
import secrets
import signal
import socket
import ssl

import pytest

from rig import Authority, eventually, free_port
from rig.jaeger import Jaeger
from rig.loopback import LoopbackServer, fetch
from rig.objects import config_map, manifest
from rig.services import Services

APPLY = "capstan.apply.v1.ApplyService/Apply"
PASSWORD = "correct-horse-battery-staple"
OBJECTS = [config_map("settings"), manifest("v1", "Secret", "login", {"stringData": {"password": PASSWORD}})]


@pytest.fixture(scope="module")
def jaeger(tmp_path_factory):
    with Jaeger(tmp_path_factory.mktemp("jaeger")) as jaeger:
        yield jaeger


class Trace:
    def __init__(self):
        self.id, self.root = secrets.token_hex(16), secrets.token_hex(8)
        self.parent = f"00-{self.id}-{self.root}-01"

    def spans(self, jaeger, *services):
        """The spans, once those of `services` have come and each has its parent."""

        def whole():
            spans = jaeger.spans(self.id)
            known = {span["spanID"] for span in spans} | {self.root}
            complete = all(span["parent"] in known for span in spans)
            return spans if complete and {span["service"] for span in spans} == set(services) else None

        return eventually(whole, "the whole trace")


def leaks(text, plane):
    return [
        word for word in (PASSWORD, base64.b64encode(PASSWORD.encode()).decode(), plane.admin.token) if word in text
    ]


def log(server):
    return [json.loads(line) for line in server.process.stderr.splitlines(keepends=True) if line.endswith("\n")]


def test_one_trace_spans_four_processes_and_holds_no_secret(offline, plane, proxy, jaeger, tree, namespace):
    capstan, trace = offline.using(proxy.kubeconfig), Trace()
    services = Services(capstan, tree({"prod/a.yaml": OBJECTS}), flags=["-vv"], env=jaeger.env)
    grpcurl = services.grpcurl(APPLY).with_token(plane.admin.token).with_flags("-H", f"traceparent: {trace.parent}")
    grpcurl(APPLY, {"source": {"path": "prod"}, "set": f"{namespace}/shop"})

    sent = {tuple(request.headers["traceparent"].split("-")[1:3]) for request in proxy.requests}
    assert {trace_id for trace_id, _ in sent} == {trace.id}
    eventually(lambda: sent <= {(trace.id, span["spanID"]) for span in jaeger.spans(trace.id)}, "a span a request")
    spans = trace.spans(jaeger, "capstan-apply", "capstan-plan", "capstan-build")
    calls = {span["service"]: span for span in spans if span["tags"].get("span.kind") == "server"}
    assert {service: span["operationName"] for service, span in calls.items()} == {
        "capstan-apply": APPLY,
        "capstan-plan": "capstan.plan.v1.PlanService/Prepare",
        "capstan-build": "capstan.build.v1.BuildService/Build",
    }
    assert {span["tags"]["enduser.id"] for span in calls.values()} == {"admin"}
    logs = "".join(servers[0].process.output for servers in services.servers.values())
    assert leaks(json.dumps(spans) + logs, plane) == []


def test_a_project_is_one_trace_with_a_span_for_each_set(capstan, plane, jaeger, namespace):
    server, trace = capstan.serve(env=jaeger.env), Trace()
    apply = {"source": {"text": "\n".join(map(json.dumps, OBJECTS))}, "set": f"{namespace}/shop"}
    grpcurl = server.grpcurl.with_flags("-H", f"traceparent: {trace.parent}")
    grpcurl("capstan.apply.v1.ProjectService/RunProject", {"sets": [{"name": "web", "apply": apply}], "apply": {}})
    eventually(lambda: "project" in [span["operationName"] for span in jaeger.spans(trace.id)], "the last span")
    spans = trace.spans(jaeger, "capstan-all")
    assert {span["operationName"] for span in spans if span["tags"].get("set") == "web"} == {"plan set", "apply set"}
    assert leaks(json.dumps(spans), plane) == []


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_a_command_continues_the_pipelines_trace(capstan, plane, jaeger, tree, namespace, protocol):
    trace = Trace()
    env = jaeger.env | {"TRACEPARENT": trace.parent, "OTEL_SERVICE_NAME": "ci", "OTEL_EXPORTER_OTLP_PROTOCOL": protocol}
    if protocol == "grpc":
        env["OTEL_EXPORTER_OTLP_ENDPOINT"] = jaeger.otlp_grpc
    # It waits only a second for the collector at its end, which a busy machine can miss.
    source = tree({"a.yaml": OBJECTS})
    eventually(lambda: capstan("plan", source, "-n", namespace, env=env, code=1) and jaeger.spans(trace.id), "spans")
    spans = eventually(lambda: [span for span in jaeger.spans(trace.id) if span["parent"] == trace.root])
    assert {(span["service"], span["operationName"]) for span in spans} == {("ci", "capstan plan")}
    assert leaks(json.dumps(jaeger.spans(trace.id)), plane) == []


def test_a_collector_may_have_its_own_authority_and_ask_for_a_certificate(offline, tree, tmp_path):
    authority, callers = Authority(tmp_path / "collector"), []

    def collect(exchange):
        callers.append((exchange.path, exchange.connection.getpeercert()["subject"]))
        exchange.reply(200, b"", {"Content-Type": "application/x-protobuf"})

    pair, source = authority.issue("ci"), tree({"a.yaml": OBJECTS})
    with LoopbackServer(collect, authority.issue("collector")) as collector:
        collector.tls.load_verify_locations(authority.cert)
        collector.tls.verify_mode = ssl.CERT_REQUIRED
        settings = {"ENDPOINT": collector.url, "CERTIFICATE": authority.cert, "CLIENT_CERTIFICATE": pair.cert}
        env = {f"OTEL_EXPORTER_OTLP_{key}": str(value) for key, value in (settings | {"CLIENT_KEY": pair.key}).items()}
        eventually(lambda: offline("build", source, env=env) and callers, "spans")
        unsupported = offline("build", source, env=env | {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"})
    assert callers[0] == ("/v1/traces", ((("commonName", "ci"),),))
    assert "no traces are exported" in unsupported.stderr


def test_a_command_that_exports_nothing_hands_the_trace_on(capstan, jaeger, tree, namespace):
    server, trace = capstan.serve(env=jaeger.env), Trace()
    flags = ["-n", namespace, "--endpoint", server.endpoint]
    capstan("plan", tree({"a.yaml": OBJECTS}), *flags, env={"TRACEPARENT": trace.parent}, code=1)
    assert trace.spans(jaeger, "capstan-all")


def test_a_silent_collector_holds_up_neither_calls_nor_the_exit(capstan, tree, namespace):
    with socket.create_server(("127.0.0.1", port := free_port())):
        hour = "3600000"
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}", "OTEL_EXPORTER_OTLP_TIMEOUT": hour}
        env |= {"OTEL_BSP_SCHEDULE_DELAY": "1", "OTEL_BSP_MAX_QUEUE_SIZE": "4"}
        server, source = capstan.serve(env=env), tree({"a.yaml": OBJECTS})
        capstan("apply", source, "-n", namespace, "--endpoint", server.endpoint, env=env)
        capstan("plan", source, "-n", namespace, "--endpoint", server.endpoint, env=env)
        server.process.signal(signal.SIGTERM)
        server.process.wait()


def test_each_write_is_logged_with_who_asked_and_its_trace(capstan, plane, tree, namespace):
    user, admin = plane.user(), f"127.0.0.1:{free_port()}"
    plane.grant(user, namespace=namespace)
    server, audit = capstan.serve("all", "--metrics-listen", admin), plane.audit()
    flags = ["--set=shop", "-n", namespace, "--endpoint", server.endpoint, "--token", user.token]
    capstan("apply", tree({"a.yaml": OBJECTS}), *flags)
    capstan("destroy", "--yes", *flags, "--as", "admin", code=2)
    capstan("destroy", "--yes", *flags)

    def writes():
        return [line for line in log(server) if line["target"] == "capstan::audit"]

    eventually(lambda: sorted(line["path"] for line in writes()) == sorted(w.uri.split("?")[0] for w in audit.writes))
    assert {line["user"] for line in writes()} == {user.name}
    [call] = [line for line in log(server) if line.get("method") == APPLY]
    assert (call["code"], call["user"]) == ("Ok", user.name)
    created = next(line for line in writes() if "configmaps" in line["path"])
    assert (created["code"], created["trace_id"]) == (201, call["trace_id"])

    metrics = fetch(f"http://{admin}/metrics")[1].splitlines()
    assert f'capstan_calls_total{{code="Ok",method="{APPLY}"}} 1' in metrics
    assert f'capstan_call_duration_seconds_count{{method="{APPLY}"}} 1' in metrics
    assert f'capstan_calls_running{{method="{APPLY}"}} 0' in metrics
    assert any(line.startswith('capstan_calls_total{code="PermissionDenied"') for line in metrics)
    assert any(line.startswith('capstan_kubernetes_requests_total{code="200",method="DELETE"}') for line in metrics)


def test_verbosity_shows_stages_and_then_requests(capstan, plane, tree, namespace):
    source = tree({"a.yaml": OBJECTS})
    stages, requests = (capstan("plan", source, "-n", namespace, flag, code=1).stderr for flag in ("-v", "-vv"))
    assert "time.busy" in stages
    assert "/configmaps" not in stages
    assert "/configmaps" in requests
    assert leaks(requests, plane) == []
