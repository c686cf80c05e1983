"""A browser whose every page is watched for errors, dialogs and requests to anywhere else."""

from contextlib import ExitStack

import pytest

from rig import ControlPlane, capi
from rig.browser import Ui, chromium, why_no_browser
from rig.controller import install


@pytest.fixture(scope="package")
def browser():
    if reason := why_no_browser():
        pytest.skip(reason)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def gitops_plane(browser, tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("ui")) as plane:
        capi.install(plane.api)
        yield plane, install(plane)


@pytest.fixture
def plane(gitops_plane):
    return gitops_plane[0]


@pytest.fixture
def namespace(tenant):
    return tenant.namespace


@pytest.fixture
def ui(capstan):
    """The page on a laptop, as the administrator."""
    return Ui.start(capstan)


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own, whose relative addresses are those of a `Ui`."""
    mishaps = []

    def open_page(ui, **options):
        context = contexts.enter_context(browser.new_context(base_url=ui.url, ignore_https_errors=True, **options))
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: mishaps.append(error.error))
        context.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        context.on("console", lambda said: "Content Security" in said.text and mishaps.append(said.text))
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or mishaps.append(sent.url))
        return context.new_page()

    with ExitStack() as contexts:
        yield open_page
    assert mishaps == []


@pytest.fixture
def page(ui, new_page):
    """Signed in as the administrator."""
    ui.sign_in(page := new_page(ui))
    return page


@pytest.fixture
def page_of(offline, new_page):
    """Signs in on the laptop of another user."""

    def sign_in(kubeconfig):
        ui = Ui.start(offline.using(kubeconfig))
        ui.sign_in(page := new_page(ui))
        return page

    return sign_in
