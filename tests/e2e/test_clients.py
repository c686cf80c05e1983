"""The example of each client, built against that client's package."""

import os

import pytest

from rig import Authority, Capstan, capi, free_port, run
from rig.clients import INSTALLERS
from rig.objects import config_map

FIRST_RUN = ["plan: 2 to create, 0 to update", "apply: 2 changed", "cluster prod: VERDICT_WELL"]


@pytest.fixture(scope="module")
def plane(private_plane):
    plane = private_plane()
    capi.install(plane.api)
    capi.load(plane.api, capi.Workload("prod", plane.namespace()).objects)
    return plane


@pytest.fixture(scope="module")
def server(plane, tmp_path_factory):
    """The settings that reach a server in each way."""
    home = tmp_path_factory.mktemp("server")
    authority = Authority(home / "tls")
    pair = authority.issue("server")
    with Capstan(home, plane.kubeconfig) as capstan:
        plain, secure = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        socket = capstan.serve("all", "--listen", plain).endpoint
        capstan.serve("all", "--tls-cert", pair.cert, "--tls-key", pair.key, listen=secure)
        yield {
            "socket": {"endpoint": socket},
            "plain": {"endpoint": plain, "token": plane.admin.token},
            "tls": {"endpoint": secure, "token": plane.admin.token, "ca_file": authority.cert},
        }


@pytest.fixture(scope="module")
def bare_server(controlled_plane, tmp_path_factory):
    """A server whose cluster has no Cluster API."""
    with Capstan(tmp_path_factory.mktemp("bare"), controlled_plane.kubeconfig) as capstan:
        yield {"endpoint": capstan.serve().endpoint}


@pytest.fixture(scope="module", params=INSTALLERS)
def example(request, tmp_path_factory):
    return INSTALLERS[request.param](tmp_path_factory.mktemp(request.param))


@pytest.fixture
def source(tree, namespace):
    """An overlay with a base beside it, a binary file, a link, and a name too long for a plain tar header."""
    long = f"{'größe-' * 20}.yaml"
    generator = {"name": "logo", "files": ["logo.bin"], "options": {"disableNameSuffixHash": True}}
    root = tree(
        {
            f"base/{long}": config_map("settings"),
            "base/kustomization.yaml": {"resources": ["link.yaml"]},
            "prod/logo.bin": b"\xff\x00\xfe",
            "prod/kustomization.yaml": {
                "namespace": namespace,
                "resources": ["../base"],
                "configMapGenerator": [generator],
            },
        }
    )
    (root / "base/link.yaml").symlink_to(long)
    return root


@pytest.fixture
def deploy(example, source, namespace):
    """Runs the example with CAPSTAN_* settings, and gives all that it printed."""

    def deploy(settings, root=source, path="prod", fails=False, home=namespace, **more):
        env = {f"CAPSTAN_{name.upper()}": str(value) for name, value in (settings | more).items()}
        result = run(*example, root, path, f"{home}/shop", env=env, code=int(fails))
        return result.output

    return deploy


@pytest.mark.parametrize("way", ["socket", "plain", "tls"])
def test_a_client_plans_applies_and_inspects(deploy, server, way, api, namespace, tree):
    assert deploy(server[way]).splitlines() == FIRST_RUN
    assert api.get("ConfigMap", "logo", namespace)["binaryData"] == {"logo.bin": "/wD+"}
    tree({"base/link.yaml": config_map("settings", "2")})
    assert deploy(server[way]).splitlines()[:2] == ["plan: 0 to create, 1 to update", "apply: 1 changed"]
    assert list(api.get("ConfigMap", "settings", namespace)["data"].values()) == ["2"]


def test_a_client_needs_no_cluster_api(deploy, bare_server, controlled_plane, tree):
    namespace = controlled_plane.namespace()
    source = tree({"bare/a.yaml": config_map("a", namespace=namespace)})
    printed = deploy(bare_server, source, "bare", home=namespace).splitlines()
    assert printed == ["plan: 1 to create, 0 to update", "apply: 1 changed", "no clusters to list"]


def test_a_token_file_wins_and_is_never_taken_for_no_token(deploy, server, plane, tmp_path):
    file, stranger = tmp_path / "token", plane.user()
    file.write_text("\n")
    assert "is empty" in deploy(server["socket"], token_file=file, fails=True)
    file.write_text("hunter2\nhunter3\n")
    assert "hunter" not in deploy(server["socket"], token_file=file, fails=True)
    file.write_text(stranger.token)
    assert stranger.name in deploy(server["socket"], token_file=file, fails=True)
    file.write_text(f"\ufeff{plane.admin.token}\r\n")
    (ca := tmp_path / "ca.crt").write_text(server["tls"]["ca_file"].read_text(), "utf-8-sig", newline="\r\n")
    assert deploy(server["tls"], token="wrong", token_file=file, ca_file=ca).splitlines() == FIRST_RUN


def test_a_token_goes_only_to_a_server_that_is_trusted(deploy, server, plane, tmp_path):
    audit = plane.audit()
    assert "certificate" in deploy(server["tls"], ca_file=Authority(tmp_path / "foreign").cert, fails=True).lower()
    assert audit.requests == []
    # This address is not loopback by the rule, yet a client that broke the rule would reach only the test's own server.
    everywhere = server["plain"]["endpoint"].replace("127.0.0.1", "http://0.0.0.0")
    assert "needs TLS" in deploy(server["plain"], endpoint=everywhere, fails=True)
    assert "neither unix://PATH nor HOST:PORT" in deploy(
        {"endpoint": f"ftp://{server['plain']['endpoint']}"}, fails=True
    )


def test_a_directory_is_sent_without_git_pipes_or_what_its_links_lead_to(deploy, server, source, tree, tmp_path):
    outside = tmp_path / "outside.yaml"
    outside.write_text("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: outside}\n")
    (source / "out.yaml").symlink_to("../outside.yaml")
    tree({"base/.git/kept.yaml": config_map("kept")})
    os.mkfifo(source / "pipe")
    (linked := tmp_path / "linked").symlink_to(source)
    assert "outside the source" in deploy(server["socket"], path="out.yaml", fails=True)
    assert "no such file" in deploy(server["socket"], path="base/.git/kept.yaml", fails=True)
    assert deploy(server["socket"], root=linked).splitlines() == FIRST_RUN


def test_a_directory_that_cannot_be_sent_is_named(deploy, server, source):
    for root in (source / "absent", source / "prod/logo.bin"):
        assert str(root) in deploy(server["socket"], root=root, fails=True)
    with (source / "huge").open("wb") as huge:
        huge.truncate(257 << 20)
    assert "more than 256 MiB" in deploy(server["socket"], fails=True)
