"""Fixtures over the rig. A test starts only what it names."""

import os
import signal
from contextlib import ExitStack

import pytest

from rig import SHARED, Capstan, ControlPlane, Proxy, Webhook, release, write_tree
from rig.controller import Tenant, install
from rig.gitops import Repository
from rig.hosting import Host
from rig.kubelet import Kubelet
from rig.node import Node, why_no_node
from rig.sets import Set
from rig.sops import Sops


def pytest_configure():
    # So that a run that is told to end still stops what it started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    """The control plane that most tests share. It has no controllers, so a deleted Namespace never goes."""
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


@pytest.fixture(scope="session")
def controlled_plane(tmp_path_factory):
    """A second shared control plane, with kube-controller-manager."""
    with ControlPlane(tmp_path_factory.mktemp("controlled"), controllers=True) as plane:
        yield plane


@pytest.fixture(scope="session")
def gitops_plane(tmp_path_factory):
    """A third, with `deploy/controller` applied. Gives it and the kubeconfig of the controller's Pod."""
    with ControlPlane(tmp_path_factory.mktemp("gitops")) as plane:
        yield plane, install(plane)


@pytest.fixture
def tenant(gitops_plane):
    """A namespace of `gitops_plane`, whose account has all rights there."""
    tenant = Tenant(gitops_plane[0], gitops_plane[0].namespace())
    tenant.grant()
    return tenant


@pytest.fixture
def controller(gitops_plane, tenant, offline, host):
    """Starts a controller for `tenant`, which may fetch from `host`."""
    capstan, usual = offline.using(gitops_plane[1]), ["-n", tenant.namespace, "--allow-host", host.address]
    return lambda *flags, env=None: capstan.start("controller", *usual, *flags, env=env)


@pytest.fixture(scope="module")
def private_plane(tmp_path_factory):
    """Starts control planes that end with the module, for tests that break or fill one. Each takes seconds."""
    with ExitStack() as planes:
        yield lambda **options: planes.enter_context(ControlPlane(tmp_path_factory.mktemp("private"), **options))


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """A control plane whose Pods really run. Until its module ends, no other control plane can be reached."""
    if reason := why_no_node():
        pytest.skip(reason)
    with Node(tmp_path_factory.mktemp("node")) as node:
        yield node


@pytest.fixture(scope="module")
def image_node(request):
    """A node, once all that it takes to install a release on it is at hand."""
    if not os.environ.get("CAPSTAN_IMAGE"):
        pytest.skip("CAPSTAN_IMAGE=1 runs the image on a real node")
    release.prepare()
    return request.getfixturevalue("node")


@pytest.fixture
def api(plane):
    return plane.api


@pytest.fixture
def kubectl(plane):
    return plane.kubectl


@pytest.fixture
def namespace(plane):
    return plane.namespace()


@pytest.fixture
def offline(tmp_path_factory):
    """The binary, with no cluster."""
    with Capstan(tmp_path_factory.mktemp("home")) as capstan:
        yield capstan


@pytest.fixture
def capstan(offline, plane):
    """The binary, as the administrator of `plane`."""
    return offline.using(plane.kubeconfig)


@pytest.fixture
def tree(tmp_path):
    """Writes files into the test's source folder, and returns the folder."""
    return lambda files: write_tree(tmp_path / "source", files)


@pytest.fixture
def repository(offline, tmp_path):
    """An empty git repository, whose entry point is `cluster`."""
    return Repository(offline, tmp_path / "repository")


@pytest.fixture
def shop(capstan, plane, namespace, tmp_path):
    """A set on `plane`."""
    return Set(capstan, plane, namespace, tmp_path / "source")


@pytest.fixture
def controlled_shop(offline, controlled_plane, tmp_path):
    """A set on `controlled_plane`."""
    capstan = offline.using(controlled_plane.kubeconfig)
    return Set(capstan, controlled_plane, controlled_plane.namespace(), tmp_path / "source")


@pytest.fixture
def kubelet(controlled_shop):
    """Runs the Pods of `controlled_shop`."""
    with Kubelet(controlled_shop.plane.api, controlled_shop.namespace) as kubelet:
        yield kubelet


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as proxy:
        yield proxy


@pytest.fixture
def webhook(plane):
    with Webhook(plane) as webhook:
        yield webhook


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test data."""
    if not (SHARED / "corpus").is_dir():
        pytest.skip(f"{SHARED} is absent")
    return SHARED


@pytest.fixture
def host(tmp_path):
    """An HTTP server for files and git repositories."""
    with Host(tmp_path / "host") as host:
        yield host


@pytest.fixture
def other_host(tmp_path):
    with Host(tmp_path / "other-host") as host:
        yield host


@pytest.fixture(scope="session")
def sops(tmp_path_factory):
    return Sops(tmp_path_factory.mktemp("sops"))
