"""How errors read. BATON_UPDATE=1 rewrites the .expected files and the generated pages."""

import re
from pathlib import Path

import pytest
from diagnostics import codes, manual_sections
from snapshots import assert_snapshot

CASES = Path(__file__).parent / "errors"


@pytest.mark.parametrize("name", sorted({path.stem for path in CASES.iterdir()}))
def test_wording(baton, name):
    assert_snapshot(CASES / f"{name}.expected", baton("check", f"{name}.relay", expect=1, cwd=CASES).stdout)


@pytest.mark.parametrize(("command", "page"), [("explain", "diagnostics.md"), ("rule", "rules.md")])
def test_generated_page_is_current(baton, command, page):
    assert_snapshot(baton.root / "docs" / page, baton(command, "--all").stdout)


def test_every_example_does_what_it_says(baton):
    for code, examples in manual_sections(baton("explain", "--all").stdout).items():
        if examples:
            assert (codes(baton, examples[0]), codes(baton, examples[1])) == ([code], [])


def test_every_code_in_the_source_is_explained(baton):
    made = re.compile(r'(?:[eE]rror\(|unknownName\(|\.code = |KindError\{)\s*"([a-z]+(?:-[a-z]+)+)"')
    folders = ("core", "project", "formatter", "formats", "linter", "compiler", "lsp", "cli")
    sources = [path for folder in folders for path in (baton.root / folder).rglob("*.cpp")]
    used = {code for path in sources for code in made.findall(path.read_text())}
    assert len(used) > 20
    assert used - set(manual_sections(baton("explain", "--all").stdout)) == set()


def test_explain_suggests_a_code(baton):
    assert "Nothing converts" in baton("explain", "dtype-mismatch").stdout
    assert "`shape-mismatch`" in baton("explain", "shape-missmatch", expect=2).stderr
