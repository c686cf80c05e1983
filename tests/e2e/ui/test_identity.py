"""Who gets in, whose watches are whose, and what an open page does when a server goes away."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from rig import ROOT, Authority, eventually, free_port
from rig.browser import Ui
from rig.capi import Workload, load
from rig.controller import inline
from rig.loopback import LoopbackServer
from rig.objects import config_map, manifest

from .reader import crawl, follow, is_accessible, open_watches, press, sees, source_of


@pytest.fixture
def hosted(capstan, offline, plane, tmp_path):
    """Starts what the Pod of `deploy/ui` would, with its account's token alone."""
    capstan("apply", ROOT / "deploy/ui", "--set=default/ui")
    objects = yaml.safe_load_all(capstan("build", ROOT / "deploy/ui").stdout)
    pod = next(it for it in objects if it["kind"] == "Deployment")["spec"]["template"]["spec"]
    assert plane.api.create(manifest("v1", "Pod", "trial", {"spec": pod}, namespace="capstan"), dryRun="All")
    account = plane.service_account(pod["serviceAccountName"], "capstan")
    assert account.kubectl("get", "manifestsets", "-A", code=None).code != 0
    Authority(tmp_path / "tls").issue("tls")
    ports = {"7480": free_port(), "9464": free_port()}

    def local(argument):
        argument = argument.replace("/etc/capstan", str(tmp_path)).replace("$(NAMESPACE)", "capstan")
        return re.sub(r"0\.0\.0\.0:(\d+)", lambda found: f"127.0.0.1:{ports[found[1]]}", argument)

    def start():
        process = offline.using(account.kubeconfig).start(*map(local, pod["containers"][0]["args"]))
        process.until_printed("https://")
        return Ui(process)

    return start


def test_a_link_works_once_and_without_it_nothing_is_shown(ui, new_page, shop):
    shop.apply([config_map("private-name")])
    address, link, page, other = f"/sets/{shop.namespace}/shop", ui.link, new_page(ui), new_page(ui)
    assert page.goto(address).status == 401
    sees(page, "Open the link")
    is_accessible(page)
    assert "private-name" not in page.content()
    assert page.request.get(address, headers={"authorization": f"Bearer {shop.plane.admin.token}"}).status == 401
    assert page.request.get(link).status == 401

    ui.sign_in(tab := page.context.new_page())
    assert "#" not in tab.url
    sees(page, "private-name")
    other.goto(link)
    sees(other, "This link has been used", within="#touch")
    sees(other, "Open the link")
    ui.sign_in(other)

    secret = page.evaluate("localStorage.secret")
    press(page, "Sign out")
    sees(tab, "Open the link")
    assert page.request.get(address, headers={"authorization": f"Bearer {secret}"}).status == 401
    assert source_of(other, address)[0] == 200
    assert secret not in ui.process.output


def test_another_program_on_localhost_gets_no_secret_and_can_do_nothing(ui, page, tenant):
    tenant.declare(inline(config_map("a")))
    secret, seen = page.evaluate("localStorage.secret"), []

    def answer(exchange):
        seen.append(f"{exchange.path} {exchange.headers}")
        exchange.reply(200, b"<title>another program</title>", {"Content-Type": "text/html"})

    with LoopbackServer(answer) as neighbour:
        page.goto(neighbour.url)
        assert page.context.cookies() == []
        assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    assert seen and secret not in "".join(seen)

    suspend, signed = f"/sets/{tenant.namespace}/shop/suspend", {"authorization": f"Bearer {secret}"}
    for origin in ({"origin": neighbour.url}, {"origin": "null"}, {}):
        assert page.request.post(suspend, headers=signed | origin).status == 403
    assert page.request.get("/", headers=signed | {"host": "rebound.example"}).status == 403
    assert not tenant.get()["spec"].get("suspend")
    assert page.request.post(suspend, headers=signed | {"origin": ui.url}, max_redirects=0).status == 303
    assert tenant.get()["spec"]["suspend"]

    policy = page.request.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_no_get_changes_anything(page, shop, tenant):
    namespace = shop.namespace
    shop.apply([config_map("a", "old")])
    shop.apply([config_map("a", "new")])
    tenant.declare(inline(config_map("b")), "manual", approval="Manual")
    plan = {"id": "1", "total": 1, "changes": [{"object": "ConfigMap b", "action": "create"}]}
    shop.plane.api.set_status("ManifestSet", "manual", namespace, {"observedGeneration": 1, "plan": plan})
    load(shop.plane.api, Workload("prod", namespace).objects)
    audit = shop.plane.audit()
    found = crawl(page, f"/?namespace={namespace}", lambda link: f"/{namespace}/" in link)
    scale = f"/clusters/{namespace}/prod/scale?kind=MachineDeployment&name=prod-md&to=1"
    found |= crawl(page, scale, lambda _: False)
    actions = re.findall(r'method="post" action="([^"]*)', "".join(found.values()))
    assert {re.search(r"\w+(?=\?|$)", it)[0] for it in actions} == {"plan", "reconcile", "rollback", "scale", "suspend"}
    assert {source_of(page, action.replace("&amp;", "&"))[0] for action in actions} == {200}
    assert audit.writes == []


def test_twenty_pages_of_one_person_add_no_watches_and_all_follow(ui, new_page, shop):
    shop.apply([config_map("a")])
    audit, page = shop.plane.audit(), new_page(ui)
    ui.sign_in(page)
    addresses = [f"/?namespace={shop.namespace}", f"/sets/{shop.namespace}/shop"]
    page.goto("/clusters")
    sees(page, re.compile("Verdict|no clusters"))
    for address in addresses:
        page.goto(address)
        sees(page, "Healthy")
    tabs = [page.context.new_page() for _ in range(19)]
    before = sorted(open_watches(audit, "admin"))
    for number, tab in enumerate(tabs):
        tab.goto(addresses[number % 2])
    shop.plane.api.delete("ConfigMap", "a", shop.namespace)
    for tab in [page, *tabs]:
        sees(tab, "not in the cluster")
    assert sorted(open_watches(audit, "admin")) == before != []


def test_in_a_cluster_it_acts_as_each_token_and_its_watches_end_with_that(hosted, new_page, plane, shop):
    shop.apply([config_map("a")])
    plane.api.create(manifest("v1", "ServiceAccount", "person", namespace=shop.namespace))
    person, nobody = plane.service_account("person", shop.namespace), plane.user()
    plane.grant(person, namespace=shop.namespace)
    ui, audit = hosted(), plane.audit()
    page = new_page(ui)
    page.goto("/")
    page.get_by_label("bearer token").fill("not-a-token")
    press(page, "Sign in")
    sees(page, "does not take that token")
    is_accessible(page)
    ui.sign_in(page, person.token)
    sees(page, f"{shop.namespace}/shop", "Healthy")
    (tab := page.context.new_page()).goto(f"/sets/{shop.namespace}/shop")
    sees(tab, "Members")
    assert page.context.cookies() == [] and page.evaluate("localStorage.length") == 0

    # As oauth2-proxy passes a token on, in either way.
    stranger = new_page(ui, extra_http_headers={"x-forwarded-access-token": nobody.token})
    stranger.goto(f"/sets/{shop.namespace}/shop")
    sees(stranger, "You lack a right", nobody.name)
    admin = new_page(ui, extra_http_headers={"authorization": f"Bearer {plane.admin.token}"})
    admin.goto(f"/sets/{shop.namespace}/shop")
    sees(admin, "Members")
    assert {event.user for event in audit.requests} - {""} == {person.name, nobody.name, "admin"}
    assert open_watches(audit, person.name) and open_watches(audit, "admin")

    plane.api.delete("ServiceAccount", "person", shop.namespace)
    for one in (page, tab):
        sees(one, "Your Kubernetes bearer token")
    eventually(lambda: not open_watches(audit, person.name), "the end of the watches")
    assert open_watches(audit, "admin")
    assert person.token not in ui.process.output


def test_a_token_is_not_entered_without_tls(capstan, new_page, plane):
    page = new_page(Ui.start(capstan, "--sign-in=token"))
    page.goto("/")
    page.get_by_label("bearer token").fill(plane.admin.token)
    press(page, "Sign in")
    sees(page, "only over HTTPS", within="#touch")
    assert page.evaluate("sessionStorage.length") == 0


def test_an_open_page_says_when_its_server_is_gone_and_goes_on_once_it_is_back(hosted, new_page, plane, shop):
    shop.apply([config_map("before")])
    ui = hosted()
    ui.sign_in(page := new_page(ui), plane.admin.token)
    page.goto(f"/sets/{shop.namespace}/shop")
    sees(page, "before")
    ui.process.kill()
    sees(page, "Lost touch with Capstan", within="#touch")
    sees(page, "before")
    shop.apply([config_map("before"), config_map("meanwhile")])
    hosted()
    sees(page, "meanwhile")
    expect(page.locator("#touch")).to_be_empty()


def test_after_a_restart_on_a_laptop_the_new_link_brings_an_open_page_back(capstan, new_page, shop):
    shop.apply([config_map("a")])
    ui = Ui.start(capstan, listen=(address := f"127.0.0.1:{free_port()}"))
    ui.sign_in(page := new_page(ui))
    follow(page, "Clusters", within="#bar")
    page.goto(f"/sets/{shop.namespace}/shop")
    sees(page, "Members")
    ui.process.kill()
    ui = Ui.start(capstan, listen=address)
    sees(page, "Open the link")
    ui.sign_in(page.context.new_page())
    sees(page, "Members")


def test_an_open_page_says_when_the_api_server_is_gone_and_goes_on_once_it_is_back(page, plane, shop):
    shop.apply([config_map("a")])
    page.goto(f"/sets/{shop.namespace}/shop")
    sees(page, "Healthy")
    plane.stop_api_server()
    try:
        sees(page, "Lost touch with the cluster", within="#touch")
        sees(page, "Healthy")
        is_accessible(page)
    finally:
        plane.start_api_server()
    plane.api.delete("ConfigMap", "a", shop.namespace)
    sees(page, "Missing")
    expect(page.locator("#touch")).to_be_empty()


def test_it_works_through_an_endpoint(capstan, offline, new_page, shop):
    shop.apply([config_map("a")])
    ui = Ui.start(offline, "--endpoint", capstan.serve().endpoint)
    ui.sign_in(page := new_page(ui))
    page.goto(f"/sets/{shop.namespace}/shop/drift")
    sees(page, "No drift")


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        (["--listen=0.0.0.0:0"], "needs TLS"),
        (["--listen=0.0.0.0:0", "--sign-in=link"], "loopback only"),
        (["--host=ui.example", "--sign-in=link"], "loopback only"),
        (["--host=https://ui.example"], "no scheme or port"),
        (["--sign-in=token", "--as=admin"], "drop --as"),
    ],
)
def test_settings_that_would_lend_rights_are_refused(offline, flags, refusal):
    assert refusal in offline("ui", *flags, code=2).stderr
