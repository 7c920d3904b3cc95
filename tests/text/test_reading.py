"""What text means, and that the printer loses none of it."""

import base64
import json
import struct

import numpy as np
import pytest

CODES = {"i": 0, "u": 1, "f": 2, "b": 1}


def printed(baton, text):
    """The printer's output, which must read back to itself."""
    once = baton("opt", baton.write("a.relay", text)).stdout
    assert baton("opt", "-", input=once).stdout == once
    return once


def record(array):
    bits = 1 if array.dtype == bool else 8 * array.itemsize
    head = struct.pack("<QQiiiBBH", 0xDD5E40F096B4A13F, 0, 1, 0, array.ndim, CODES[array.dtype.kind], bits, 1)
    sizes = struct.pack(f"<{array.ndim + 1}q", *array.shape, array.nbytes)
    return base64.b64encode(head + sizes + array.tobytes()).decode()


def section(key, nodes, tensors=(), count=1, marker="#[metadata]", map_key="Map"):
    """The first `count` of the nodes, which start at index 3, are the key's entries."""
    root = {"type_key": map_key, "keys": [key], "data": [2]}
    entries = {"type_key": "Array", "data": list(range(3, 3 + count))}
    graph = {"root": 1, "nodes": [{"type_key": ""}, root, entries, *nodes], "b64ndarrays": list(tensors)}
    return f"\n{marker}\n{json.dumps(graph, indent=1)}"


def constants(*tensors, **options):
    nodes = [{"type_key": "relay.Constant", "attrs": {"data": str(i)}} for i in range(len(tensors))]
    return section("relay.Constant", nodes, tensors, len(tensors), **options)


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        (
            "(0.1f, 1e-45f, 3.4028235e38f, -0f, 0.1f64, 0.1f16)",
            "(0.1f, 1e-45f, 3.4028235e+38f, -0f, 0.1f64, 0.1f16)",
        ),
        ("(inff, -inff16, nanf64, 0.5)", "(inff, -inff16, nanf64, 0.5f64)"),
        (
            "(007, --4, 3000000000, 7i16, -9223372036854775808i64)",
            "(7, 4, 3000000000i64, 7i16, -9223372036854775808i64)",
        ),
        ("3 /* ty=int64 */", "3i64"),
        ("clip(1f, a_min=1e-300f, a_max=1.79769e+308f)", "a_min=1e-300f, a_max=1.79769e+308f"),
        (
            'fn (s="a\\"\\x01\\q é", "odd key"=18446744073709551615) { 1 }',
            's="a\\"\\x01\\\\q é", "odd key"=18446744073709551615',
        ),
        ("fn (%a: (int8,), %a.0: int8) { (%a.0, (%a).0) }", "%0 = (%a).0;\n  (%a.0, %0)"),
        ("fn (%a b: int8, %c[0]: int8, %d:e: int8) { (%a b, %c[0], %d:e) }", '(%"a b", %"c[0]", %"d:e")'),
        (
            "fn (%a b/c:0: int8, %p/./q/: int8, %x°: int8) { (%a b/c:0, %p/./q/, %x°) }",
            '(%"a b/c:0", %"p/./q/", %"x°")',
        ),
        ("def @f() { free_var %y: int8; %y }\ndef @main() { (@f(), %y) }", "{\n  free_var %y: int8;\n  %y"),
        ("fn (%x: int32) { let %x = %x + 1; %x }", "let %x_1 = add(%x, 1);"),
        ("fn (%x: int32) { %0 = %x + 1; %0 = %x + 2; %0 }", "add(%x, 1)"),
        ("def @f() { %0 = abs(1); %0 }\ndef @g() { %0 = abs(2); %0 }", "abs(2)"),
        ("fn (%x: float32) { exp(%x) /* ty=float32 span=/a/b:3:4 */ }", "exp(%x) /* span=/a/b:3:4 */"),
        ("fn (%x: int8) { my.op(%x, k=[?]) /* ty=bool */ }", "my.op(%x, k=[?]) /* ty=bool */"),
        ("free_var %x: int8;\nfree_var %y: int8;\n%x + %y", "def @main(%x: int8, %y: int8)"),
        ("v0.0.4\nfn (%x: (Tensor[4, int8])) { -%x }", "-> Tensor[(4), int8] {\n  negative(%x)"),
        ('v0.0.4\nfn (%x: int8) { cast(%x, "int16") }', 'cast(%x, dtype="int16")'),
        ("fn (%x: Tensor[(2), float32]) { add(%x, 1f, Tensor[(2), float32], float32) }", "add(%x, 1f)"),
        (
            "fn (%x: Tensor[(2), int8]) { concatenate((%x, %x), (Tensor[(2), int8], Tensor[(2), int8]), axis=-1) }",
            "concatenate(%0, axis=-1)",
        ),
        ("type A { N }\ntype B { N }\ndef @f() -> B { N }", "B.N"),
        ("type List { Cons }\ndef @f() { @hd(std.List.Cons(1, Nil)) }", "std.List.Cons(1, %0)"),
        ("primfn(a: handle) -> () {\n  a[0] = 1\n}", "@primfn = primfn(a: handle) -> () {\n  a[0] = 1\n}"),
        (
            "def @f(%x: int8) { %0 = abs(%x); (%0, %0) }\ndef @g(%x-malformed-ir: int8) { sign(%0) }",
            "def @g(%x: int8) -> int8 {\n  %1 = abs(%x);",
        ),
    ],
)
def test_spelling(baton, text, spelling):
    assert spelling in printed(baton, text)


def test_floats_survive_bit_for_bit(baton):
    values = np.random.default_rng(0).integers(0, 0x7F800000, 200, dtype="uint32").view("float32")
    text = printed(baton, "(" + ", ".join(f"{float(value)!r}f" for value in values) + ")")
    assert np.array_equal(baton.run(text, {}), values)


def test_line_ends_and_marks_change_nothing(baton):
    text = (baton.root / "tests/text/programs/language.relay").read_text()
    assert printed(baton, "\ufeff" + text.replace("\n", "\r\n").replace("  ", "\t")) == printed(baton, text)


@pytest.mark.parametrize("options", [{}, {"marker": "METADATA:", "map_key": "StrMap"}])
def test_stored_tensors(baton, options):
    arrays = [np.arange(n, dtype="int8") for n in range(4)]
    arrays += [np.array([[1.5], [-2]], "float16"), np.array([True, False]), np.array(7, "uint64")]
    names = ", ".join(f"meta[relay.Constant][{i}]" for i in range(len(arrays)))
    text = f"({names})" + constants(*map(record, arrays), **options).replace("/", "\\/")
    for program in (text, printed(baton, text)):
        for got, want in zip(baton.run(program, {}), arrays, strict=True):
            assert got.dtype == want.dtype and np.array_equal(got, want)


def test_metadata_of_several_megabytes_is_printed_whole(baton):
    arrays = [np.random.default_rng(n).integers(0, 256, 700_000 + n, dtype="uint8") for n in range(3)]
    text = "(" + ", ".join(f"meta[relay.Constant][{i}]" for i in range(3)) + ")"
    baton("opt", baton.write("a.relay", text + constants(*map(record, arrays))), "-o", "a.relay")
    stored = json.loads((baton.folder / "a.relay").read_text().split("#[metadata]")[1])["b64ndarrays"]
    assert stored == [record(array) for array in arrays]


def test_a_long_sequence_as_a_value_reads_back(baton):
    text = "let %r = ref(1); let %a = {" + "ref_write(%r, ref_read(%r) + 1);" * 100 + " 1 }; ref_read(%r)"
    assert baton.run(printed(baton, text), {}) == [101]


@pytest.mark.parametrize("order", [("A", "AB"), ("AB", "A")])
@pytest.mark.parametrize("wanted", ["A", "AB"])
def test_the_signature_chooses_among_constructors_of_one_name(baton, order, wanted):
    types = "".join(f"type {name} {{ Nil }}\n" for name in order)
    assert f"  {wanted}.Nil" in printed(baton, f"{types}def @f() -> {wanted} {{ Nil }}")


def test_a_missing_constant_keeps_its_number_beside_stored_ones(baton):
    text = printed(baton, "add(meta[relay.Constant][0] /* ty=Tensor[(2), int32] */, [1, 2])")
    [result] = baton.run(text, {}, params={"meta[relay.Constant][0]": np.array([10, 20], "int32")})
    assert result.tolist() == [11, 22]


def test_stored_attributes(baton):
    attrs = {"type_key": "relay.attrs.ScanopAttrs", "attrs": {"axis": "4", "dtype": "", "exclusive": "5"}}
    numbers = [{"type_key": "IntImm", "attrs": {"dtype": dtype, "value": "1"}} for dtype in ("int32", "bool")]
    text = "fn (%x: Tensor[(1, 2), int32]) { cumsum(%x, meta[relay.attrs.ScanopAttrs][0]) }"
    text += section(attrs["type_key"], [attrs, *numbers])
    assert "cumsum(%x, axis=1, exclusive=True)" in printed(baton, text)


def test_the_marker_counts_only_outside_comments_and_strings(baton):
    assert '"#[metadata]"' in printed(baton, '// #[metadata]\n/* #[metadata] */ fn (a="#[metadata]") { 1 }')


GOOD = record(np.ones(300, "float32"))


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("\n#[metadata]\n{", "not valid JSON"),
        (constants(GOOD)[:-40], "in the middle of a tensor"),
        (constants(), "only 0 of"),
        (constants(GOOD[:-8]), "claims 1200 bytes and holds"),
        (constants("AAAA" + GOOD[4:]), "does not start as a tensor record"),
        (constants(GOOD[:-8] + "!" * 8), "not valid base64"),
        (
            section("relay.Constant", [{"type_key": "relay.Constant", "attrs": {"data": "5"}}]),
            "tensor 5 of 0",
        ),
        (section("relay.Constant", []), "a node beyond"),
    ],
    ids=lambda value: value[:0],
)
def test_damaged_metadata(baton, metadata, message):
    done = baton("opt", baton.write("a.relay", "meta[relay.Constant][0]" + metadata), expect=1)
    assert "invalid-metadata" in done.stderr and message in done.stderr


def test_a_cycle_in_the_metadata(baton):
    text = "fn (a=meta[Array][0]) { 1 }" + section("Array", [{"type_key": "Array", "data": [3, 3]}])
    assert "holds itself" in baton("check", baton.write("a.relay", text), expect=1).stdout


@pytest.mark.parametrize("line", ["%{1} = abs(%{0});", "let %v{1} = abs(%v{0});"])
def test_long_chains(baton, line):
    first, last = ("%0 = 1;", "%30000") if line[0] == "%" else ("let %v0 = 1;", "%v30000")
    text = "\n".join([first, *(line.format(i, i + 1) for i in range(30_000)), last])
    assert baton("opt", "-", input=text).stdout.count("abs(") == 30_000


def test_a_node_that_both_branches_use_is_printed_before_them(baton):
    lines = (f"%{i + 1} = if (True) {{ abs(%{i}) }} else {{ %{i} }};" for i in range(3000))
    assert " " * 6 not in printed(baton, "%0 = abs(1);" + "\n".join(lines) + "%3000")


def test_blocks_that_would_nest_too_deeply_are_refused(baton):
    lines = (f"%{i + 1} = if (True) {{ abs(%{i}) }} else {{ 0 }};" for i in range(3000))
    assert "nesting-limit" in baton("opt", "-", input="%0 = 1;" + "\n".join(lines) + "%3000", expect=1).stderr
