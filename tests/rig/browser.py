"""Debian's Chromium, driven by Playwright, and `capstan ui` in it. The browser resolves no name but loopback's."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

from rig.capstan import Capstan
from rig.process import PATIENCE_S, Argument, Process, run
from rig.toolchains import environment
from rig.tools import provide

AXE = "4.14.1"
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]


def why_no_browser() -> str | None:
    return None if shutil.which("chromium") else "Debian's chromium is not installed"


@contextmanager
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@cache
def _axe() -> str:
    def install(prefix: Path) -> None:
        flags = ["--prefix", str(prefix), "--ignore-scripts", "--no-audit", "--no-fund"]
        run("npm", "install", *flags, f"axe-core@{AXE}", env=environment("node"), cwd=prefix)
        (prefix / "bin").symlink_to("node_modules/axe-core")

    return provide("axe.min.js", f"axe-core-{AXE}", install).read_text()


def serious_barriers(page: Page) -> list[str]:
    """What axe-core finds serious or critical in the page as it is."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe())
    found: list[Any] = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(it => it.violations)")
    grave = [violation for violation in found if violation["impact"] in ("serious", "critical")]
    return [f"{it['id']}: {node['html'][:200]}: {node['failureSummary']}" for it in grave for node in it["nodes"]]


@dataclass(frozen=True)
class Ui:
    """A running `capstan ui`."""

    process: Process

    @staticmethod
    def start(capstan: Capstan, *flags: Argument, listen: str = "127.0.0.1:0") -> "Ui":
        process = capstan.start("ui", "--listen", listen, *flags)
        process.until(lambda: "\n" in process.stdout, "printing its address")
        return Ui(process)

    @property
    def link(self) -> str:
        """The address that it has printed last."""
        return self.process.stdout.split()[-1]

    @property
    def url(self) -> str:
        return re.sub("/(#.*)?$", "", self.link)

    def sign_in(self, page: Page, token: str | None = None) -> None:
        page.goto(self.link)
        if token:
            page.get_by_label("bearer token").fill(token)
            page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
