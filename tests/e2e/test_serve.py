"""A server's sockets, limits and shutdown, and calls between processes."""

import json
import signal
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import pytest

from rig import Process, eventually, free_port, run
from rig.loopback import fetch
from rig.objects import config_map
from rig.stubs import call

BUILD = "capstan.build.v1.BuildService/Build"
PLAN = "capstan.plan.v1.PlanService/Plan"
LIST_SETS = "capstan.apply.v1.ApplyService/ListSets"
HEALTH = "grpc.health.v1.Health/Check"
INLINE = {"source": {"text": json.dumps(config_map("a"))}}


def channel(server, **options):
    return grpc.insecure_channel(server.endpoint, [("grpc.default_authority", "localhost")], **options)


class Held:
    """A server with one call running, whose requests to Kubernetes wait until `release` is set."""

    def __init__(self, offline, proxy, *flags):
        self.release = threading.Event()
        proxy.intercept = lambda _: self.release.wait(120) and None
        self.server = offline.using(proxy.kubeconfig).serve("all", *flags)
        self.call = Process(self.server.grpcurl.command(LIST_SETS), offline.home)
        self.call.until(lambda: proxy.requests, "the call to reach Kubernetes")


def test_the_default_socket_is_the_users_alone(offline):
    server = offline.start("serve", "all")
    server.until_printed("listening")
    socket = offline.home / ".capstan/capstan.sock"
    assert stat.S_IMODE(socket.stat().st_mode) == 0o600
    server.signal(signal.SIGTERM)
    server.wait()
    assert not socket.exists()


def test_only_a_dead_socket_is_replaced(offline, tmp_path):
    first = offline.serve()
    assert "in use" in offline("serve", "all", "--listen", first.endpoint, code=2).stderr
    first.grpcurl(HEALTH)
    first.process.kill()
    offline.serve(listen=first.endpoint).grpcurl(HEALTH)

    (offline.home / "notes").write_text("mine")
    offline("serve", "all", "--listen", "unix://notes", code=2)
    assert (offline.home / "notes").read_text() == "mine"


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_lists_what_is_served(offline, version):
    with channel(offline.serve("build")) as link:
        list_services = b"\x3a\x00"
        method = link.stream_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
        answer = next(method(iter([list_services])))
    assert b"capstan.build.v1.BuildService" in answer
    assert b"ApplyService" not in answer


def test_grpcurl_shows_comments_and_the_details_of_an_error(offline, tree):
    grpcurl = offline.serve("build", "--root", tree({"a.yaml": "kind: A\n\tb: c\n"})).grpcurl
    assert "// " in run(*grpcurl.command("describe", "capstan.build.v1.BuildService")).stdout
    details = grpcurl(BUILD, {"source": {"path": "a.yaml"}}, "INVALID_ARGUMENT").stderr
    assert '"reason": "INVALID_SOURCE"' in details
    assert '"line": 2' in details


def test_a_service_that_is_elsewhere_is_named(offline):
    result = offline("status", "--set=a", "--endpoint", offline.serve("build").endpoint, code=2)
    assert "runs only capstan.build.v1.BuildService" in result.stderr


def test_messages_may_be_compressed_but_not_endless(offline):
    with channel(offline.serve("build"), compression=grpc.Compression.Gzip) as link:
        assert call(link, BUILD, INLINE)[-1]["manifests"][0]["object"]["name"] == "a"
        for compression in (grpc.Compression.Gzip, grpc.Compression.NoCompression):
            with pytest.raises(grpc.RpcError) as refusal:
                call(link, BUILD, {"source": {"text": " " * (129 << 20)}}, compression=compression)
            assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert call(link, BUILD, INLINE)


def test_a_full_server_refuses_at_once_and_stays_healthy(offline, proxy):
    held = Held(offline, proxy, "--max-calls=1")
    assert "--max-calls" in held.server.grpcurl(BUILD, INLINE, "RESOURCE_EXHAUSTED").stderr
    held.server.grpcurl(HEALTH)
    held.call.kill()
    eventually(lambda: held.server.grpcurl(BUILD, INLINE, status=None).code == 0, "the caller's place to be free")
    held.release.set()


def test_one_user_cannot_take_every_place_however_many_tokens_it_has(offline, plane, proxy, namespace):
    release, held = threading.Event(), []
    proxy.intercept = lambda request: "/secrets" in request.path and not held.append(1) and release.wait(120) and None
    server = offline.using(proxy.kubeconfig).serve("build", "--max-calls=4")
    plane.kubectl("create", "serviceaccount", "greedy", "-n", namespace)
    callers = [server.grpcurl.with_token(plane.service_account("greedy", namespace).token) for _ in range(4)]
    slow = {"source": INLINE["source"] | {"variablesFrom": [{"kind": "Secret", "name": "slow"}]}}
    with ThreadPoolExecutor() as pool:
        try:
            for caller in callers[:3]:
                pool.submit(caller, BUILD, slow, None)
            eventually(lambda: len(held) == 3, "three calls to run")
            for caller in (callers[0], callers[3]):
                assert "its share" in caller(BUILD, INLINE, "RESOURCE_EXHAUSTED").stderr
            server.grpcurl.with_token(plane.admin.token)(BUILD, INLINE)
        finally:
            release.set()
    callers[3](BUILD, INLINE)


def test_on_sigterm_health_turns_first(offline):
    admin = f"127.0.0.1:{free_port()}"
    server = offline.serve("build", "--drain-delay=10m", "--metrics-listen", admin)
    assert fetch(f"http://{admin}/readyz")[0] == 200
    server.process.signal(signal.SIGTERM)
    server.process.until_printed("draining")
    for service in ("", "capstan.build.v1.BuildService"):
        assert server.grpcurl(HEALTH, {"service": service}).json == {"status": "NOT_SERVING"}
    assert [fetch(f"http://{admin}/{probe}")[0] for probe in ("readyz", "healthz")] == [503, 200]
    server.grpcurl(BUILD, INLINE)
    server.process.signal(signal.SIGTERM)
    server.process.wait()


def test_running_calls_drain(offline, proxy):
    held = Held(offline, proxy, "--drain-timeout=10m")
    with Process(held.server.grpcurl.command("grpc.health.v1.Health/Watch"), offline.home) as watcher:
        watcher.until_printed("SERVING")
        held.server.process.signal(signal.SIGTERM)
        assert watcher.wait(None).messages[-1] == {"status": "NOT_SERVING"}
    assert held.call.running
    held.release.set()
    held.call.wait()
    held.server.process.wait()


def test_a_call_that_outlasts_the_drain_is_told_to_retry(offline, proxy):
    held = Held(offline, proxy, "--drain-timeout=0s")
    held.server.process.signal(signal.SIGTERM)
    assert "Code: Unavailable" in held.call.wait(None).stderr
    held.server.process.wait()
    held.release.set()


def test_the_deadline_and_the_caller_carry_downstream(capstan, plane):
    seen = []

    def build(_, context):
        seen.append((context.time_remaining(), dict(context.invocation_metadata())))
        context.abort(grpc.StatusCode.NOT_FOUND, "seen")

    handler = grpc.method_handlers_generic_handler(
        "capstan.build.v1.BuildService", {"Build": grpc.unary_stream_rpc_method_handler(build)}
    )
    downstream, address = grpc.server(ThreadPoolExecutor(1), [handler]), f"127.0.0.1:{free_port()}"
    downstream.add_insecure_port(address)
    downstream.start()
    try:
        grpcurl = capstan.serve("plan", "--build-endpoint", address).grpcurl.with_token(plane.admin.token)
        grpcurl.with_flags("-max-time=200", "-H", "impersonate-user: zoe")(PLAN, INLINE, "NOT_FOUND")
    finally:
        downstream.stop(None)
    [(left, metadata)] = seen
    assert 0 < left <= 201
    assert (metadata["authorization"], metadata["impersonate-user"]) == (f"Bearer {plane.admin.token}", "zoe")


def test_calls_go_to_every_replica_and_round_a_dead_one(capstan, namespace):
    builds = [capstan.serve("build") for _ in range(2)]
    plan = capstan.serve("plan", "--build-endpoint", ",".join(build.endpoint for build in builds))

    def plan_four_times():
        for _ in range(4):
            plan.grpcurl(PLAN, INLINE | {"options": {"namespace": namespace}})

    def calls(build):
        return build.process.stderr.count(BUILD)

    plan_four_times()
    eventually(lambda: [calls(build) for build in builds] == [2, 2], "two calls each")
    builds[0].process.kill()
    for _ in builds:  # a call can be sent before the loss is noticed
        plan.grpcurl(PLAN, INLINE, status=None)
    plan_four_times()

    builds[1].process.kill()
    eventually(lambda: "cannot connect to unix://" in plan.grpcurl(PLAN, INLINE, "UNAVAILABLE").stderr)
    capstan.serve("build", listen=builds[0].endpoint)
    plan_four_times()


def test_calls_follow_the_addresses_of_a_name(capstan, plane, tree):
    if sys.platform != "linux" or run("unshare", "-rm", "mount", "--bind", "/dev/null", "/etc/hosts", code=None).code:
        pytest.skip("needs a mount namespace")
    port, script = free_port(), f'mount --bind "${{0%/*}}/hosts" /etc/hosts && exec {capstan.binary} "$@"'
    folder = tree({"hosts": "127.0.0.2 localhost\n", "capstan": f"#!/bin/sh\nexec unshare -rm sh -c '{script}' $0 $@"})
    (folder / "capstan").chmod(0o700)
    first, second = (capstan.serve("build", listen=f"127.0.0.{host}:{port}") for host in (2, 3))
    plan = replace(capstan, binary=folder / "capstan").serve("plan", "--build-endpoint", f"localhost:{port}")

    def reaches(build):
        plan.grpcurl.with_token(plane.admin.token)(PLAN, INLINE)
        return BUILD in build.process.stderr

    eventually(lambda: reaches(first), "the first address")
    tree({"hosts": "127.0.0.3 localhost\n"})
    eventually(lambda: reaches(second), "the new address")
