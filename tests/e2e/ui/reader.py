"""What a person does with a page."""

import html
import re

from playwright.sync_api import expect

from rig.browser import serious_barriers

PHONE = {"width": 360, "height": 740}


def sees(page, *texts, within="main"):
    for text in texts:
        expect(page.locator(within)).to_contain_text(text)


def follow(page, name, within="main"):
    page.locator(within).get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def is_accessible(page):
    """In light at a desk, and in dark on a phone, where nothing may be wider than the screen."""
    expect(page.locator("[data-pending]")).to_have_count(0)
    desk = page.viewport_size
    assert serious_barriers(page) == []
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    assert serious_barriers(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(desk)


def source_of(page, address):
    """The status and the text that the server sends this browser for an address."""
    secret = page.evaluate("localStorage.secret ?? sessionStorage.secret")
    response = page.request.get(address, headers={"authorization": f"Bearer {secret}"})
    return response.status, response.text()


def crawl(page, start, is_wanted, most=80):
    """The text of each page and folded part that links lead to from `start`, by address."""
    found, due = {}, [start]
    while due and len(found) < most:
        address = due.pop(0)
        if address not in found:
            for _ in range(100):
                status, found[address] = source_of(page, address)
                if "data-pending" not in found[address]:
                    break
            assert status == 200, address
            links = map(html.unescape, re.findall(r'(?:href|data-load)="(/[^"#]*)', found[address]))
            due += [link for link in links if is_wanted(link)]
    return found


def open_watches(audit, user):
    watches = [event for event in audit.requests if event.verb == "watch" and event.user == user]
    return [event.uri for event in watches if event.raw["stage"] != "ResponseComplete"]
