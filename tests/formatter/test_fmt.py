"""`baton fmt`. Each `cases/NAME.relay` formats to `NAME.expected`; BATON_UPDATE=1 rewrites those."""

import subprocess
from pathlib import Path

import pytest
from snapshots import assert_snapshot

CASES = sorted((Path(__file__).parent / "cases").glob("*.relay"))
MESSY = "def @main( ) {1}"
TIDY = "def @main() {\n  1\n}\n"


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_style(baton, case):
    expected = case.with_suffix(".expected")
    formatted = baton("fmt", "-", input=case.read_text()).stdout
    assert_snapshot(expected, formatted)
    assert baton("fmt", "-", input=formatted).stdout == formatted


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_patch_applies_the_diff(baton, case):
    path = baton.write("a.relay", case.read_text().rstrip())
    diff = baton("fmt", "--diff", "a.relay", expect=1).stdout
    subprocess.run(["git", "apply", "-p0"], input=diff.encode(), cwd=baton.folder, check=True)
    assert path.read_text() == case.with_suffix(".expected").read_text()


def test_check_changes_nothing(baton):
    messy, _ = baton.write("a.relay", MESSY), baton.write("b.relay", TIDY)
    assert baton("fmt", "--check", ".", expect=1).stdout.split()[-1].endswith("a.relay")
    assert messy.read_text() == MESSY
    baton("fmt", ".")
    assert messy.read_text() == TIDY
    baton("fmt", "--check", ".")


def test_a_file_with_a_syntax_error_is_left_alone(baton):
    broken, messy = baton.write("a.relay", "def @main( {1}"), baton.write("b.relay", MESSY)
    assert "syntax-error" in baton("fmt", ".", expect=1).stderr
    assert (broken.read_text(), messy.read_text()) == ("def @main( {1}", TIDY)
    assert baton("fmt", "-", input="(", expect=1).stdout == ""


def test_line_ends_mark_and_metadata_are_kept(baton):
    metadata = b'#[metadata]\n{ "root" :\r\n\xff\t'
    path = baton.write("a.relay", "\ufeffdef @main( ) { // é\r\n1}\r\n".encode() + metadata)
    baton("fmt", path)
    assert path.read_bytes() == "\ufeffdef @main() { // é\r\n  1\r\n}\r\n\r\n".encode() + metadata


def test_modes_and_links_are_kept(baton):
    target, link = baton.write("real file é.relay", MESSY), baton.folder / "link.relay"
    target.chmod(0o640)
    link.symlink_to(target.name)
    baton("fmt", link)
    assert link.is_symlink() and target.read_text() == TIDY and target.stat().st_mode & 0o777 == 0o640


def test_the_width_comes_from_the_configuration(baton):
    call = "add(" + "é" * 12 + ", " + "b" * 11 + ")"
    baton.write("baton.toml", "format.width = 30\n")
    assert baton("fmt", "-", input=call).stdout == call + "\n"
    assert baton("fmt", "-", input=call.replace("b", "bb", 1)).stdout.count("\n") == 4
    assert baton("fmt", "-", "--line-width", "29", input=call).stdout.count("\n") == 4


LONG = "%" + "long" * 20


@pytest.mark.parametrize(
    "text",
    [
        "def @main(%x: float32) {\nlet %a = exp(%x); let %b = tanh(%x); // baton: ignore[unused-let]\n%x }",
        "def @main(%x: float32) {\n// baton: ignore[unused-let]\nlet %a = exp(%x); let %b = tanh(%x);\n%x }",
        "def @main(%x: float32) {\nadd(%x / 0f, add(%x, // baton: ignore[division-by-zero]\n%x)) }",
        "def @main(%a: float32, %b: float32, // baton: ignore[unused-parameter]\n%c: float32) { %c }",
        f"def @main() {{ 1 }}\ndef @f({LONG}: float32, %b: float32) {{ // baton: ignore[unused-function]\n{LONG} + %b }}",
        "def @main() {\nlet %_a = %nowhere; let %_b = 1; // expected-error: unknown-variable\n2 }",
    ],
)
def test_a_comment_to_the_linter_still_holds(baton, text):
    path = baton.write("a.relay", text)
    baton("lint", path)
    baton("fmt", path)
    assert path.read_text() != text
    baton("lint", path)
    baton("fmt", "--check", path)


@pytest.mark.parametrize(
    "text",
    [
        "def @main() { f(keys={'two\n// lines\nor three'}) }",
        "def @main() { f(keys=['two\nlines'], more=('two\nlines')) }",
        'def @main() { 1 }\nattributes { "note" = "two\nlines"}',
        "def @main() { f(fn () { %two words\n}) }",
        "def @main() { %two words\n+ 1 }",
    ],
)
def test_a_token_that_ends_by_what_follows_it_keeps_its_end(baton, text):
    formatted = baton("fmt", "-", input=text).stdout
    assert baton("fmt", "-", input=formatted).stdout == formatted
