"""What a build server reads, for whom, and how much."""

import base64
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig import eventually, free_port, run
from rig.builds import BUILD, built, names, refused, text
from rig.hosting import tar_gz
from rig.objects import config_map
from rig.oversized import CAPPED, OVERSIZED


def packed(files, links=None):
    return {"archive": base64.b64encode(tar_gz(files, links)).decode()}


@pytest.fixture
def root(tree):
    top = tree(
        {"root/prod/a.yaml": text("prod"), "root/shared/b.yaml": text("shared"), "private/c.yaml": text("private")}
    )
    return top / "root"


def test_each_kind_of_source_over_grpc(offline, root):
    grpcurl = offline.serve("build", "--root", root).grpcurl
    files = {"app/a.yaml": "\n" + text("file")}
    sources = [
        {"path": "prod"},
        {"text": text("text")},
        {"files": files, "path": "app"},
        packed({"a.yml": text("tar")}),
    ]
    manifests = built(grpcurl, {"sources": sources}, format="FORMAT_JSON")
    assert {name: tuple(each["origin"].values()) for name, each in manifests.items()} == {
        "prod": ("prod/a.yaml", 1),
        "text": ("<text>", 1),
        "file": ("app/a.yaml", 2),
        "tar": ("a.yml", 1),
    }
    assert manifests["text"]["text"].startswith('{"apiVersion":"v1"')
    for source in [{}, {"text": "a", "url": "b"}, {"sources": sources, "recursive": True}]:
        refused(grpcurl, source, "INVALID_ARGUMENT")


def test_nothing_outside_the_root_is_read_or_even_noticed(offline, root):
    grpcurl = offline.serve("build", "--root", root).grpcurl
    private = root.parent / "private"
    (root / "link").symlink_to(private)
    (root / "prod/z.yaml").symlink_to("../../private/c.yaml")
    (root / "loop").symlink_to("loop")
    for source in [
        *({"path": path} for path in ["../private", "../absent", str(private), "link", "link/absent", "prod", ".."]),
        {"files": {"../a.yaml": text("a")}},
        {"files": {"a.yaml": text("a")}, "path": str(root / "shared")},
        packed({"../a.yaml": text("a")}),
        packed({str(private / "new.yaml"): text("a")}),
        packed({}, {"a.yaml": str(private / "c.yaml")}),
    ]:
        refused(grpcurl, source, "PERMISSION_DENIED")
    refused(grpcurl, packed({"out/new.yaml": text("a")}, {"out": str(private)}), "INVALID_ARGUMENT")
    assert [file.name for file in private.iterdir()] == ["c.yaml"]
    assert "cycle" in refused(grpcurl, {"path": "loop"}, "INVALID_ARGUMENT")
    assert "--root" in refused(offline.serve("build").grpcurl, {"path": "."}, "PERMISSION_DENIED")


def test_a_kustomization_is_free_inside_the_root_and_no_further(offline, root):
    grpcurl = offline.serve("build", "--root", root).grpcurl
    free = {"load_restrictor": "LOAD_RESTRICTOR_NONE"}
    (root / "prod/kustomization.yaml").write_text("resources: [../shared/b.yaml]")
    assert list(built(grpcurl, {"path": "prod"} | free)) == ["shared"]
    refused(grpcurl, {"path": "prod"}, "INVALID_ARGUMENT")
    (root / "prod/kustomization.yaml").write_text("resources: [../../private/c.yaml]")
    refused(grpcurl, {"path": "prod"} | free, "PERMISSION_DENIED")
    inline = {"kustomization.yaml": f"configMapGenerator: [{{name: a, files: [{root}/shared/b.yaml]}}]"}
    refused(grpcurl, {"files": inline} | free, "PERMISSION_DENIED")


def test_a_server_runs_no_helm_and_keeps_charts_inside(offline, root):
    chart = {"charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "charts/web/values.yaml": ""}
    chart |= {"charts/web/templates/a.yaml": text("chart"), "kustomization.yaml": "helmCharts: [{name: web}]"}
    source = {"files": chart, "enable_helm": True}
    grpcurl = offline.serve("build").grpcurl
    assert list(built(grpcurl, source)) == ["chart"]
    refused(grpcurl, source | {"helm_command": "true"}, "PERMISSION_DENIED")
    linked = packed(chart, {"charts/web/templates/b.yaml": str(root / "prod/a.yaml")})
    refused(grpcurl, linked | {"enable_helm": True}, "PERMISSION_DENIED")


def test_on_tcp_each_entry_of_the_root_is_granted_by_rbac(capstan, plane, root):
    (root / "prod/link.yaml").symlink_to("../shared/b.yaml")
    server = capstan.serve("build", "--root", root, listen=f"127.0.0.1:{free_port()}")
    user = plane.user()
    grpcurl = server.grpcurl.with_token(user.token)
    assert list(built(grpcurl, {"text": text("own")})) == ["own"]
    for path in ["prod/a.yaml", "absent"]:
        assert "sources.capstan.dev" in refused(grpcurl, {"path": path}, "PERMISSION_DENIED")
    refused(grpcurl, {"text": text("own"), "credentials": {"server": True}}, "PERMISSION_DENIED")

    rule = {"apiGroups": ["capstan.dev"], "resources": ["sources"], "verbs": ["get"]}
    plane.grant(user, [rule | {"resourceNames": ["prod"]}])
    assert list(built(grpcurl, {"path": "prod/a.yaml"})) == ["prod"]
    for path in ["prod", "prod/../shared", "."]:
        refused(grpcurl, {"path": path}, "PERMISSION_DENIED")
    plane.grant(user, [rule])
    assert list(built(grpcurl, {"path": "prod"})) == ["prod", "shared"]


def test_with_an_endpoint_a_path_is_still_this_machines(offline, root, tmp_path):
    endpoint = ["--endpoint", offline.serve("build", "--root", root).endpoint]
    (tmp_path / "prod").mkdir()
    (tmp_path / "prod/a.yaml").write_text(text("local", "two\nlines\n"))
    result = offline("build", *endpoint, "prod", "server:prod", "-", stdin=text("piped"), cwd=tmp_path)
    assert names(result) == ["local", "prod", "piped"]
    assert result.stdout.startswith(offline("build", "prod", cwd=tmp_path).stdout)
    assert "server:shared" in offline("build", *endpoint, "shared", cwd=tmp_path, code=2).stderr


def test_a_stalled_build_blocks_no_other_and_ends_with_its_caller(offline, host):
    hung_up = threading.Semaphore(0)

    def stall(exchange):
        exchange.rfile.read(1)
        hung_up.release()

    host.routes |= {"/slow.yaml": stall, "/org/slow.git/info/refs": stall}
    server = offline.serve("build", "--allow-host", host.address)
    urls = [f"{host.url}/slow.yaml"] * 4 + [f"{host.url}/org/slow.git?timeout=1h&ref={ref}" for ref in "abcd"]
    callers = [offline.start("build", "--endpoint", server.endpoint, url) for url in urls]
    eventually(lambda: len(host.paths) == len(urls), "eight builds at once")
    assert list(built(server.grpcurl, {"text": text("quick")})) == ["quick"]
    for caller in callers:
        caller.kill()
    assert all(hung_up.acquire(timeout=20) for _ in callers)


def test_eight_builds_of_nested_overlays_at_once(offline, tree):
    files = {
        "0/kustomization.yaml": {"resources": ["all.yaml"]},
        "0/all.yaml": [config_map(f"m{n}") for n in range(1500)],
    }
    for level in range(1, 4):
        files |= {
            f"{level}{side}/kustomization.yaml": {"namePrefix": side, "resources": [f"../{level - 1}"]} for side in "ab"
        }
        files[f"{level}/kustomization.yaml"] = {"resources": [f"../{level}a", f"../{level}b"]}
    endpoint = offline.serve("build", "--root", tree(files)).endpoint
    with ThreadPoolExecutor(8) as pool:
        outputs = set(pool.map(lambda _: offline("build", "--endpoint", endpoint, "server:3").stdout, range(8)))
    assert [output.count("kind: ConfigMap") for output in outputs] == [12_000]


def test_a_long_reply_suits_a_default_client(offline):
    large = {f"{n}.yaml": text(f"m{n}", "FILL").replace("FILL", "x" * 700_000) for n in range(8)}
    messages = offline.serve("build").grpcurl(BUILD, {"source": {"files": large}}).messages
    assert sum(len(message["manifests"]) for message in messages) == 8


def capped(offline, *arguments):
    return run(*CAPPED, offline.binary, *arguments, env=offline.environment(), code=2).stderr


@pytest.mark.parametrize("limit", OVERSIZED)
def test_input_past_a_limit_is_refused_under_a_memory_cap(offline, tmp_path, limit):
    error = capped(offline, "build", OVERSIZED[limit](tmp_path))
    assert re.search("^error: .*(past the limit|more than|includes this one)", error), error


def test_an_endless_stream_is_refused_under_a_memory_cap(offline, host):
    def endless(exchange):
        exchange.send_response(200)
        exchange.end_headers()
        while True:
            exchange.wfile.write(b"#" * (1 << 20))

    host.routes["/endless.yaml"] = endless
    for source in ["/dev/zero", f"{host.url}/endless.yaml"]:
        assert "64 MiB in one file" in capped(offline, "build", source)
