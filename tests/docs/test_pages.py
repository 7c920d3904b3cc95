"""What holds for every Markdown page: its links lead somewhere, and its Relay examples pass `baton check`."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*MANUAL, *sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("bench/**/*.md"))]
# The examples of these pages are wrong on purpose, and the tests of their areas run them.
GENERATED = {"diagnostics.md", "rules.md"}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def name_of(page):
    return str(page.relative_to(ROOT))


def links_in(page):
    prose = re.sub(r"`[^`\n]*`", "code", BLOCK.sub("", page.read_text()))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    assert [link for link in links_in(page) if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize(("index", "pattern"), [("docs/README.md", "*.md"), ("bench/README.md", "**/*.md")])
def test_the_index_lists_every_page(index, pattern):
    index = ROOT / index
    listed = {index.parent / link.partition("#")[0] for link in links_in(index)}
    assert set(index.parent.glob(pattern)) - listed == {index}


def examples():
    for page in MANUAL:
        blocks = [
            text for kind, text in BLOCK.findall(page.read_text()) if kind == "relay" and "def @" in text
        ]
        if page.name not in GENERATED:
            yield from (pytest.param(text, id=f"{page.stem}-{n}") for n, text in enumerate(blocks, 1))


@pytest.mark.parametrize("text", list(examples()))
def test_examples(baton, text):
    baton("check", "-", input=text)
