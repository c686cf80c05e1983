"""How soon each page of `capstan ui` can be used on a large cluster, what it weighs, and how soon a change shows.

`BENCH_OLD_CHART` and `BENCH_CHART` are two versions of a chart, whose upgrade is the plan; by default, generated ones.
`BENCH_VALUES_FILE` has values for both. `BENCH_SCALE=0.1` makes the sets, members and Machines a tenth as many.
"""

import os
import re
import statistics
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import yaml
from playwright.sync_api import Browser, Page

from bench.parts.measure import Bench, table
from rig import Capstan, ControlPlane, capi, eventually, write_tree
from rig.browser import Ui, chromium
from rig.charts import chart
from rig.controller import Tenant, inline, install, manifest_set
from rig.go_tools import go_tool
from rig.hosting import Host
from rig.objects import config_map, crd, crd_version, manifest, service
from rig.sets import Set

SCALE = float(os.environ.get("BENCH_SCALE", 1))
SETS, MEMBERS, CLUSTERS = (int(count * SCALE) for count in (3000, 5000, 200))
NAMESPACES, WORKERS, TABS = 30, 22, 20
PATIENCE_S = 1800
HESITATION_S = 5
# Playwright's own waits look only now and then.
UNTIL_SHOWN = """text => new Promise((done, fail) => {
    setTimeout(() => fail(`no "${text}" in: ${document.body.innerText.slice(0, 1000)}`), 60000);
    const look = () => document.querySelector("main")?.textContent.includes(text)
        && !document.querySelector("[data-pending]") ? requestAnimationFrame(done) : setTimeout(look, 5);
    look();
})"""
WEIGHT = "performance.getEntries().reduce((sum, it) => sum + (it.transferSize ?? 0), 0)"


@dataclass(frozen=True)
class Case:
    """A page, and a text that it has once it is whole. `change` acts, and gives the text that shows that."""

    title: str
    address: str
    text: str
    change: Callable[[int], str] | None = None


def main(bench: Bench) -> None:
    with ControlPlane(bench.folder / "plane", audit=False, etcd=go_tool("recent-etcd")) as plane:
        capstan = bench.capstan.using(plane.kubeconfig)
        cases = [*_controlled(capstan, plane, bench.folder), *_large_set(capstan, plane, bench.folder), *_fleet(plane)]
        with chromium() as browser:
            browser.new_page().close()  # a browser's first page takes long, whatever it is
            rows = [_measure(browser, capstan, case, bench.runs) for case in cases]
            header = ["Page", "First visit, as the process starts", f"{HESITATION_S} s after that", "A later visit"]
            header += ["Weight", "A change shows, at most"]
            table("Each page in Chromium, from the request until it is painted whole", header, rows)
            header = ["Pages of one person", "Watches of one of each", f"Of {TABS} in all"]
            table("Watches", header, [["Sets, a set, the fleet", *_watches(browser, capstan, plane, cases)]])


def _controlled(capstan: Capstan, plane: ControlPlane, folder: Path) -> list[Case]:
    """Has a controller apply the sets and plan the upgrade. It then stops, so that all watches are the page's."""
    kubeconfig, tenants = install(plane), [Tenant(plane, plane.namespace()) for _ in range(NAMESPACES)]
    with ThreadPoolExecutor(8) as pool, Host(folder / "host") as host:
        list(pool.map(Tenant.grant, tenants))
        plane.grant(tenants[0].account)

        def declare(number: int) -> None:
            name, namespace = f"app-{number}", tenants[number % NAMESPACES].namespace
            source = inline(config_map(name), service(name), manifest("v1", "ServiceAccount", name))
            plane.api.create(manifest_set(name, namespace, source))

        list(pool.map(declare, range(SETS)))
        with capstan.using(kubeconfig).start("controller", "--allow-host", host.address) as controller:
            eventually(lambda: controller.stderr.count('"Objects applied: 3') >= SETS, "the sets", PATIENCE_S)
            total = _upgrade(tenants[0], host, folder)

    def lose_a_member(turn: int) -> str:
        plane.api.delete("ConfigMap", f"app-{turn}", tenants[turn % NAMESPACES].namespace)
        return f"/app-{turn}: it is not in the cluster"

    return [
        Case(f"{SETS:,} sets", "/", f"{SETS + 1:,} Settled", lose_a_member),
        Case(f"A plan of {total} changes", f"/sets/{tenants[0].namespace}/shop/plan", "Approve this plan"),
    ]


def _upgrade(tenant: Tenant, host: Host, folder: Path) -> int:
    """Leaves the plan of the upgrade waiting, and gives the number of its changes."""
    values = yaml.safe_load(Path(file).read_text()) if (file := os.environ.get("BENCH_VALUES_FILE")) else {}
    for version, variable in enumerate(("BENCH_OLD_CHART", "BENCH_CHART")):
        with tarfile.open(fileobj=(packed := BytesIO()), mode="w:gz") as archive:
            archive.add(os.environ.get(variable) or _generated_chart(folder, version), "chart")
        host.routes[path := f"/chart-{version}.tgz"] = packed.getvalue()
        source = {"url": host.url + path, "chart": {"values": values}}
        tenant.declare(source, approval="Manual" if version else "Automatic", allowDataLoss=True)
        status = tenant.until("AwaitingApproval" if version else "Applied")
    return int(status["plan"]["total"])


def _generated_chart(folder: Path, version: int) -> Path:
    """Ten CRDs of half a megabyte and a hundred small objects, all of which differ between versions."""
    fields = {
        f"field{n}": {"type": "string", "description": f"Field {n} as of {version if n % 5 == 0 else 0}. " * 12}
        for n in range(1500)
    }
    objects = [crd(f"group{n}.bench.test", crd_version(spec=fields)) for n in range(10)]
    objects += [config_map(f"rules-{n}", f"version {version}") for n in range(100)]
    templates = {f"{number}.yaml": yaml.dump(it, Dumper=yaml.CSafeDumper) for number, it in enumerate(objects)}
    return write_tree(folder / f"chart-{version}", chart(templates))


def _large_set(capstan: Capstan, plane: ControlPlane, folder: Path) -> list[Case]:
    large = Set(capstan, plane, plane.namespace(), folder / "large", "large")
    for value in ("old", "new"):
        large.apply([config_map(f"member-{number}", value) for number in range(MEMBERS)], "--timeout=30m")
    home = f"/sets/{large.namespace}/large"

    def lose_a_member(turn: int) -> str:
        plane.api.delete("ConfigMap", f"member-{turn}", large.namespace)
        return f"What is not healthy{turn + 1}"

    def edit(turn: int) -> str:
        large.patch("ConfigMap", "member-99", {"data": {"key": f"edit {turn}"}}, manager="kubectl-edit")
        return f"edit {turn}"

    return [
        Case(f"The drift of {MEMBERS:,} members", f"{home}/drift", "No drift", edit),
        Case("Their order", f"{home}/order", f"{MEMBERS:,} objects"),
        Case("The diff of two revisions", f"{home}/history?to=2", f"{MEMBERS:,} to update"),
        Case(f"A set of {MEMBERS:,} members", home, f"Members{MEMBERS:,}", lose_a_member),
    ]


def _fleet(plane: ControlPlane) -> list[Case]:
    capi.install(plane.api)
    namespace = plane.namespace()
    workloads = [capi.Workload(f"c{number}", namespace, WORKERS) for number in range(CLUSTERS)]
    capi.load(plane.api, [obj for workload in workloads for obj in workload.objects])
    machine = workloads[0].get("Machine", "md-0")

    def break_it(_: int) -> str:
        capi.set_conditions(machine, Ready=f"False/NotReady/{(mark := f'broken at {time.time()}')}")
        capi.write_status(plane.api, machine)
        return mark

    return [
        Case(f"A fleet of {CLUSTERS * (WORKERS + 3):,} Machines", "/clusters", f"{CLUSTERS} All", break_it),
        Case("One of its clusters", f"/clusters/{namespace}/c0", "Objects", break_it),
    ]


def _measure(browser: Browser, capstan: Capstan, case: Case, runs: int) -> list[str]:
    def visit(page: Page, fragment: str = "") -> float:
        start = time.perf_counter()
        page.goto(case.address + fragment, wait_until="commit")
        page.evaluate(UNTIL_SHOWN, case.text)
        return time.perf_counter() - start

    def link_of(ui: Ui) -> str:
        return ui.link[ui.link.index("#") :]

    ui = Ui.start(capstan)
    with ui.process, browser.new_context(base_url=ui.url) as context:
        at_once = visit(context.new_page(), link_of(ui))
    ui = Ui.start(capstan)
    with ui.process, browser.new_context(base_url=ui.url) as context:
        page = context.new_page()
        time.sleep(HESITATION_S)
        first = visit(page, link_of(ui))
        again = statistics.median(visit(page) for _ in range(runs))
        # With the style sheet and the script, which a browser otherwise keeps.
        context.new_cdp_session(page).send("Network.clearBrowserCache")
        visit(page)
        weight = page.evaluate(WEIGHT)
        delay = f"{max(_delay(page, case.change, turn) for turn in range(runs)):.2f} s" if case.change else ""
    return [case.title, *(f"{it:.2f} s" for it in (at_once, first, again)), f"{weight / 1000:.0f} KB", delay]


def _delay(page: Page, change: Callable[[int], str], turn: int) -> float:
    """From the start of a write until the page has painted it."""
    time.sleep(1)
    start = time.perf_counter()
    page.evaluate(UNTIL_SHOWN, change(turn))
    return time.perf_counter() - start


def _watches(browser: Browser, capstan: Capstan, plane: ControlPlane, cases: list[Case]) -> list[int]:
    def count() -> int:
        time.sleep(3)
        metrics = plane.kubectl("get", "--raw=/metrics").stdout
        return sum(map(int, re.findall(r'^apiserver_longrunning_requests{.*verb="WATCH".*} (\d+)$', metrics, re.M)))

    chosen = [case for case in cases if case.title.endswith((" sets", "Machines")) or case.title.startswith("A set")]
    others, ui, counts = count(), Ui.start(capstan), []
    with ui.process, browser.new_context(base_url=ui.url) as context:
        ui.sign_in(context.new_page())
        for number in range(TABS):
            (page := context.new_page()).goto(chosen[number % len(chosen)].address)
            page.evaluate(UNTIL_SHOWN, "Search")
            if number + 1 in (len(chosen), TABS):
                counts.append(count() - others)
    return counts
