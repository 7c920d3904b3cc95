"""One mistake gives one error, on its own line, and the lines around it are still checked."""

import json

import pytest

AROUND = """def @main(%x: Tensor[(2), float32], %c: bool) {{
  %0 = exp(%x);
  {}
  %2 = exp(%0);
  add(%2, %1)
}}

def @other(%n: int32) {{
  add(%n, 1f)
}}
"""


def errors(baton, text):
    found = json.loads(
        baton("check", baton.write("a.relay", text), "--output-format", "json", expect=1).stdout
    )
    return [(error["line"], error["code"], error["message"]) for error in found]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%1 = add(%0, %x)", "expected `;`, found the end of the line"),
        ("%1 = add(%0, %x;", "expected `)`, found `;`"),
        ("%1 = add(%0,", "expected `)`"),
        ("%1 = add(%0 %x);", "expected `,`, found `%x`"),
        ("%1 = add(%0,, %x);", "expected an expression or `)`, found `,`"),
        ("%1 = add(%0, %x));", "expected `;`, found `)`"),
        ("%1 = exp(%x];", "expected `)`, found `]`"),
        ("%1 =", "expected an expression"),
        ("%1 add(%0, %x);", "expected `=`"),
        ("%1 = nn.", "expected `;`"),
        ("%1 = nn.softmax(%0, axis=);", "expected a value"),
        ("%1 = nn.softmax(%0, axis 1);", "found `1`"),
        ("%1 = sum(%0, axis=[1);", "expected `]`"),
        ('%1 = cast(%0, dtype="int8);', "this string is never closed"),
        ("%1 = cast(%0, dtype=“int8”);", "expected a value, found `“`"),
        ("%1 = (%0 + %x;", "expected `)`"),
        ("%1 = (", "this `(` is never closed"),
        ("%1 = %0 $ %x;", "found `$`"),
        ("%1 = %0.;", "expected the number of a field"),
        ("%1 = if (%c)", "expected `{`"),
        ("%1 = if (%c) {", "this `{` is never closed"),
        ("%1 = if (%c) { %x };", "expected `else`"),
        ("%1 = if (%c) { %x; } else { %x };", "a block ends with its result"),
        ("%1 = fn", "expected `(`"),
        ("%1 = match (%x) {", "expected `}`"),
        ("%1 = match (%x) { _ %x };", "expected `=>`"),
        ("%1 = %x; let", "expected a name such as `%x`"),
        ("%1 = %x; let %y: = 1;", "expected a type"),
        ("%1 = %x; let %y: Tensor[(2, float32] = %x;", "expected `)`"),
        ("let %1 = %x;", "`%1` cannot name a variable"),
        ("%1 = %x; }", "a block ends with its result"),
        ("%1 = add(%x, 1.5e);", "`1.5e` is not a number"),
        ("%1 = add(axis=1, %x);", "arguments come before attributes"),
    ],
)
def test_a_half_typed_line(baton, line, message):
    first, second = errors(baton, AROUND.format(line))
    assert first[:2] == (3, "syntax-error") and message in first[2]
    assert second[:2] == (9, "dtype-mismatch")


@pytest.mark.parametrize(
    ("text", "line", "code", "message"),
    [
        ("def @main(%x: int32 {\n  %x\n}", 1, "syntax-error", "expected `)`"),
        ("def @main(%x int32) {\n  %x\n}", 1, "syntax-error", "expected `:`"),
        ("def @main(%x, y: int32) {\n  %x\n}", 1, "syntax-error", "expected a name such as `%x`"),
        ("def @main() {\n  %0 = abs(1)\n  (%0, %0)\n}", 2, "syntax-error", "expected `;`"),
        ("def @main() {\n  %0 = abs(1) // a; b\n  %0\n}", 2, "syntax-error", "expected `;`"),
        ("def @f(%x: Tensor[(n-1.5), int8]) { %x }", 1, "invalid-type", "not a whole number"),
        ("def @main(%x: int32)\n  %x\n}", 1, "syntax-error", "expected `{`"),
        ("def main() {\n  1\n}", 1, "syntax-error", "a name such as `@main`"),
        ("def @f() {\n  1\n\ndef @g() {\n  2\n}", 1, "syntax-error", "this `{` is never closed"),
        ("def @f(\n  %x: Tensor[(1), int8]],\n  %y: int8\n) {\n  %y\n}", 2, "syntax-error", "found `]`"),
        ("def @f() {\n  /* a /* b */\n  1\n}", 2, "syntax-error", "this comment is never closed"),
        ("@f = primfn(a: handle) -> () {\n", 1, "syntax-error", "`primfn` is never closed"),
        ('#[version = "0.0.9"]\n1', 1, "unsupported-version", "0.0.5"),
        ("def @f(%x: flaot32) { %x }", 1, "unknown-type", "`flaot32`"),
        ("def @f(%x: Tensor[(-1), int8]) { %x }", 1, "invalid-type", "not an extent"),
        ("def @f(%x: int8, %x: int8) { %x }", 1, "duplicate-definition", "two parameters"),
        ("type T { A }\ntype T { B }", 2, "duplicate-definition", "two types"),
        ("def @f(%value: int8) {\n  (%valeu, %valeu)\n}", 2, "unknown-variable", "`%valeu`"),
        (
            "def @f() {\n  %0 = fn (%a: int32) { %1 = %a + 1; %1 };\n  %1\n}",
            3,
            "unknown-variable",
            "not in scope",
        ),
        ("def @f(%x: int8) { match (%x) { Nope => 1 } }", 1, "unknown-constructor", "`Nope`"),
        ("40000i16", 1, "literal-out-of-range", "int16"),
        ("1e39f", 1, "literal-out-of-range", "float32"),
        ("[[1, 2], [3]]", 1, "invalid-literal", "rows of one length"),
        ("extern def @f(%x) -> int8;", 1, "invalid-type", "tensor types"),
        ('extern def @f(symbol="a b") -> int8;', 1, "invalid-extern", "C function"),
        ("def @main() { 1 }".encode("utf-16"), 1, "invalid-encoding", "UTF-"),
        ("1\n// é".encode("latin-1"), 2, "invalid-encoding", "UTF-8"),
        ("// a\r1", 1, "invalid-encoding", "carriage return"),
    ],
)
def test_one_error(baton, text, line, code, message):
    [found] = errors(baton, text)
    assert found[:2] == (line, code) and message in found[2]


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: "(" * 70_000, "nesting-limit"),
        (lambda: "(" * 70_000 + "\n" * 70_000, "nesting-limit"),
        (lambda: "(" * 3000 + "1" + ")" * 3000, "nesting-limit"),
        (lambda: "/* \n" * 10_000, "syntax-error"),
        (lambda: "// comment\n" * 70_000 + "%x", "unknown-variable"),
    ],
)
def test_hostile_text(baton, make, code):
    assert [error[1] for error in errors(baton, make())] == [code]


@pytest.mark.parametrize(
    ("opening", "closing", "levels"),
    [
        ("abs(", ")", 1990),
        ("1 + ", "", 1990),
        ("if (True) { 1 } else { ", "}", 990),
        ("(let %a = ", "; %a)", 660),
    ],
)
def test_nesting_below_the_limit(baton, opening, closing, levels):
    path = baton.write("a.relay", "def @main() { " + opening * levels + "1" + closing * levels + "}")
    printed = baton("opt", path).stdout
    baton("fmt", path)
    assert baton("opt", path).stdout == printed
