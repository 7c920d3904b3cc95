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


def stripped(baton, text):
    """Also requires that a second run changes nothing, and that the program checks as well as it did."""
    result = baton("fmt", "--strip-types", "--line-width", 200, "-", input=text).stdout
    assert baton("fmt", "--strip-types", "--line-width", 200, "-", input=result).stdout == result
    assert baton("check", "-", input=result, expect=None).returncode == (
        baton("check", "-", input=text, expect=None).returncode
    )
    return result


VECTOR = "Tensor[(2), float32]"
TYPED = f"/* ty={VECTOR} */"


def test_stripping_types_keeps_layer_names_and_other_comments(baton):
    text = f"""def @main(%x: {VECTOR} {TYPED}) {{
      %0 = add(%x, 1f /* ty=float32 */) /* ty={VECTOR} span=fc/add:0:0 */;
      // fmt: off
      %1 = exp(%0) {TYPED};
      // fmt: on
      let /* ty=stray */%y = %1;
      exp(%y) /* ty=int8 */ /* mine */
    }}"""
    assert stripped(baton, text).splitlines() == [
        f"def @main(%x: {VECTOR}) {{",
        "  %0 = add(%x, 1f) /* span=fc/add:0:0 */;",
        "  // fmt: off",
        f"      %1 = exp(%0) {TYPED};",
        "  // fmt: on",
        "  let %y = %1;",
        "  exp(%y) /* mine */",
        "}",
    ]
    assert baton("fmt", "-", input=text).stdout.count("ty=") == text.count("ty=")


@pytest.mark.parametrize(
    "needed",
    [
        f"meta[relay.Constant][0] {TYPED}",
        f"vendor.op(%x) {TYPED}",
        f"@elsewhere(%x) {TYPED}",
        f"nn.softmax(%x, vendor=1) {TYPED}",
        "3 /* ty=int64 */",
    ],
)
def test_stripping_types_keeps_the_only_source_of_a_type(baton, needed):
    result = stripped(baton, f"def @main(%x: {VECTOR}) {{ %0 = {needed}; copy(%0) {TYPED} }}")
    assert result.count("ty=") == 1 and needed in result


def test_stripping_types_keeps_what_excuses_a_call_that_tvm_lets_through(baton):
    numbers = ", ".join(["1f /* ty=float32 */, 0 /* ty=int32 */"] * 3)
    text = f"def @main(%x: {VECTOR} {TYPED}) {{ qnn.add(%x, %x, {numbers}) {TYPED} }}"
    baton("check", "-", input=stripped(baton, text))


def test_stripping_types_leaves_the_metadata_and_needs_no_comment_on_its_constants(baton):
    dump = baton("opt", "--types", "-", input="def @main() { exp([1f, 2f]) }").stdout
    path = baton.write("dump.relay", dump)
    baton("fmt", "--strip-types", "--check", path, expect=1)
    baton("fmt", "--strip-types", path)
    text = path.read_text()
    assert "ty=" not in text and text.partition("#[metadata]")[2] == dump.partition("#[metadata]")[2] != ""
