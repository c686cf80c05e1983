"""The manual holds together: its links lead somewhere, and the flags that it names exist."""

import re

import pytest

from rig import ROOT
from rig.manual import PAGES, blocks

OF_OTHER_PROGRAMS = {"--cascade", "--mac-only-encrypted", "--set-file", "--set-json", "--set-string"}
OF_OTHER_PROGRAMS |= {"--pass-access-token", "--pass-authorization-header"}


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))) if "://" not in link]


def anchors(page):
    """Those that GitHub gives the headings, and those that are written out."""
    headings = re.findall(r"^#+ (?:<a .*</a>)?(.*)", prose(page), re.MULTILINE)
    slugs = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return slugs | set(re.findall(r'<a id="(.*?)"', prose(page)))


@pytest.mark.parametrize("name", PAGES)
def test_each_link_leads_to_its_file_and_heading(name):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    page = ROOT / name
    assert [link for link in set(links(page)) if not resolves(link)] == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    assert {page.name for page in index.parent.glob("*.md")} - set(links(index)) == {index.name}


@pytest.mark.parametrize("name", PAGES)
def test_each_block_names_its_language_so_that_no_example_is_passed_over(name):
    assert [block.text for block in blocks(name) if not block.language] == []


def test_each_flag_that_is_named_exists(offline):
    def flags(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))

    commands = re.findall(r"^  ([a-z]+)  ", offline("--help").stdout, re.MULTILINE)
    known = flags("".join(offline("help", command).stdout for command in commands))
    pages = [name for name in PAGES if name.startswith("docs/") and name != "docs/performance.md"]
    spans = [span for name in pages for span in re.findall(r"`([^`]*)`", prose(ROOT / name))]
    ours = [span for span in spans if span.startswith(("--", "capstan ", *(f"{command} " for command in commands)))]
    assert flags(" ".join(ours)) - known <= OF_OTHER_PROGRAMS
