"""What type inference gives, and what it refuses."""

import pytest
from diagnostics import codes, marked, report, type_of_main

M = "Tensor[(2, 3), float32]"
ROWS = "Tensor[(?, 3), float32]"

TYPES = {
    "result of a later global": (f"def @main(%x: {M}) {{ @flip2(%x) }} def @flip2(%y: {M}) {{ transpose(%y) }}", "Tensor[(3, 2), float32]"),
    "mutual recursion without results": (
        "def @main(%n: int32) { @even(%n) }"
        "def @even(%n: int32) { if (%n == 0) { True } else { @odd(%n - 1) } }"
        "def @odd(%n: int32) { if (%n == 0) { False } else { @even(%n - 1) } }",
        "bool",
    ),
    "generic recursion without a result": (
        "def @count[A](%l: List[A]) { match (%l) { Cons(_, %t) => 1 + @count(%t), Nil => 0 } }"
        "def @main() { (@count(Cons(1f, Nil)), @count(Cons(True, Nil))) }",
        "(int32, int32)",
    ),
    "closure typed by its use": (f"def @main(%x: {M}) {{ let %f = fn (%y) {{ sum(%y, axis=[0]) }}; %f(%x) }}", "Tensor[(3), float32]"),
    "projection that waits": (f"def @main(%x: {M}) {{ (fn (%p) {{ %p.1 }})((1, %x)) }}", M),
    "global typed by its caller": (f"def @twice(%y) {{ %y + %y }} def @main(%x: {M}) {{ @twice(%x) }}", M),
    "weight inferred from attributes": (f"def @main(%x: {M}, %w) {{ (nn.dense(%x, %w, units=5), %w).1 }}", "Tensor[(5, 3), float32]"),
    "generic at two types": ("def @main() { (@id(1), @id(1f)) }", "(int32, float32)"),
    "generic passed as a value": ("def @main() { @hd(@map(@id, Cons(1f, Nil))) }", "float32"),
    "constructor passed as a value": ("def @main() { @hd(@map(Some, Cons(1f, Nil))) }", "Option[float32]"),
    "operator passed as a value": (f"def @main(%x: {M}) {{ @foldl(add, %x, Cons(1f, Nil)) }}", M),
    "inner type parameter hides an outer one": ("def @k[A](%a: A) { fn [A](%b: A) { %b } } def @main() { @k(1)(1f) }", "float32"),
    "branches join to ?": (f"def @main(%c: bool, %x: {M}, %y: {ROWS}) {{ if (%c) {{ %x }} else {{ %y }} }}", ROWS),
    "type parameter widens to ?": (f"def @main(%x: {M}, %l: List[{ROWS}]) {{ @hd(Cons(%x, %l)) }}", ROWS),
    "named extent follows the argument": (
        f"def @t(%y: Tensor[(n, 3), float32]) {{ transpose(%y) }} def @main(%x: {M}) {{ @t(%x) }}",
        "Tensor[(3, 2), float32]",
    ),
    "reference": ("def @main() { let %r = ref(Nil); ref_write(%r, Cons(1, Nil)); ref_read(%r) }", "List[int32]"),
    "hole in an annotation": ("def @main() { let %p: (_, int32) = (1f, 2); %p }", "(float32, int32)"),
    "constant typed by its comment": (f"def @main() {{ meta[relay.Constant][0] /* ty={M} */ }}", M),
    "constant typed by its use": (f"def @main(%x: {M}) {{ nn.dense(%x, meta[relay.Constant][0], units=4) }}", "Tensor[(2, 4), float32]"),
    "empty list typed by its comment": ("def @main() { Nil /* ty=List[bool] */ }", "List[bool]"),
    "own definitions hide the library's": ("type List { Cons(bool) } def @map() { Cons(True) } def @main() { (@map(), @length(std.List.Cons(1, Nil))) }", "(List[], int32)"),
    "extern function": (f"extern def @f(%a: {M}) -> int32; def @main(%x: {M}) {{ @f(%x) }}", "int32"),
}  # fmt: skip


@pytest.mark.parametrize("name", TYPES)
def test_type(baton, name):
    text, wanted = TYPES[name]
    assert type_of_main(baton, text) == wanted


MISTAKES = {
    "argument of a global": (f"def @f(%a: {M}) {{ %a }} def @main() {{ @f(1f) }}", "rank-mismatch", "1f"),
    "let annotation": ("def @main() { let %a: float32 = 1; %a + 1f }", "dtype-mismatch", "1"),
    "result annotation": ("def @main() -> bool { let %a = 1; %a }", "dtype-mismatch", "%a"),
    "condition": (f"def @main(%x: {M}) {{ if (%x > 0f) {{ 1 }} else {{ 2 }} }}", "rank-mismatch", "%x > 0f"),
    "arms": ("def @main() { match (Some(1)) { Some(%n) => %n, None => () } }", "type-mismatch", "()"),
    "no let-polymorphism": ("def @main() { let %f = fn (%a) { %a }; (%f(1), %f(2f)) }", "dtype-mismatch", "2f"),
    "type variables are rigid": ("def @f[A, B](%a: A) -> B { %a }", "type-mismatch", "%a"),
    "operator on a type variable": ("def @f[A](%a: A) { exp(%a) }", "type-mismatch", "%a"),
    "occurs check": ("def @main() { fn (%f) { %f(%f) } }", "type-mismatch", "%f"),
    "write of another type": ("def @main() { ref_write(ref(1), True) }", "dtype-mismatch", "True"),
    "read of no reference": ("def @main() { ref_read(1) }", "type-mismatch", "1"),
    "named extents must agree": (
        "def @f(%a: Tensor[(n), int8], %b: Tensor[(n), int8]) { %a }"
        "def @main(%x: Tensor[(2), int8], %y: Tensor[(3), int8]) { @f(%x, %y) }",
        "shape-mismatch",
        "%y",
    ),
    "pattern of another type": ("def @main() { match (Some(1)) { Nil => 0, Cons(_, _) => 1 } }", "invalid-pattern", "Nil"),
    "nested gap": ("def @main(%p: (Option[bool], bool)) { match (%p) { (Some(_), _) => 1 } }", "non-exhaustive-match", "match"),
    "kind of a field": ("type Box { Full(List[bool, bool]) } def @main(%b: Box) { match (%b) { Full(%l) => %l } }", "type-argument-count", "Full(List[bool, bool])"),
    "deferred call": ("def @main() { (fn (%a) { %a + 1f })(1) }", "dtype-mismatch", "1f"),
    "extern function": (f"extern def @f(%a: {M}) -> int32; def @main() {{ @f(1f) }}", "rank-mismatch", "1f"),
    "open parameter": ("def @main(%a) { exp(tanh(%a)) }", "cannot-infer", "%a"),
    "overflowing extent": ("def @main(%x: Tensor[(4294967296), int8]) { tile(%x, reps=[4294967296i64]) }", "limit-exceeded", "tile"),
    "axis beyond int64": (f"def @main(%x: {M}) {{ nn.softmax(%x, axis={2**64 - 1}) }}", "invalid-attribute", str(2**64 - 1)),
    "literal of too many axes": (f"def @main() {{ {'[' * 65}1{']' * 65} }}", "limit-exceeded", f"{'[' * 65}1{']' * 65}"),
}  # fmt: skip


@pytest.mark.parametrize("name", MISTAKES)
def test_one_mistake_gives_one_error(baton, name):
    text, code, place = MISTAKES[name]
    [error] = report(baton, text)
    assert error["severity"] == "error"

    assert (error["code"], marked(text, error)) == (code, place)


CHAIN = """def @main(%x: Tensor[(1, {channels}, 8, 8), float32], %w: Tensor[(6, 3, 3, 3), float32], %b: Tensor[({bias}), float32]) {{
  %0 = nn.conv2d(%x, %w, padding=[1, 1]);
  %1 = nn.softmax(%0, axis={axis});
  nn.bias_add(%1, %b)
}}"""


def test_types_survive_an_error(baton):
    assert codes(baton, CHAIN.format(channels=4, axis=1, bias=6)) == ["shape-mismatch"]
    errors = report(baton, CHAIN.format(channels=4, axis=9, bias=5))
    assert [error["line"] for error in errors] == [2, 3, 4]


@pytest.mark.parametrize(
    "body",
    [
        "nn.bias_add(nn.conv2d(%x, %w, channels=7), %b)",
        "nn.conv2d(%x, %w, kernel_size=[2, 2]) + nn.conv2d(%x, %w)",
        "nn.conv2d(nn.bias_add(%x, %b), transpose(%w, axes=[1, 0, 2, 3]))",
        'nn.bias_add(nn.relu(nn.conv2d(cast(%x, dtype="float16"), %w)), %b)',
        "(%x + %b, exp(%x) + %b)",
    ],
)
def test_no_error_follows_from_another(baton, body):
    signature = CHAIN.format(channels=3, axis=1, bias=6).split("\n")[0]
    assert len(codes(baton, f"{signature} {body} }}")) == 1


def test_disputed_extent_causes_no_second_error(baton):
    for extent in (3, 4):
        text = f"def @main(%a: {M}, %b: Tensor[(2, 4), float32], %c: Tensor[({extent}), float32]) {{ (%a + %b) * %c }}"
        assert codes(baton, text) == ["shape-mismatch"]


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("acme.fuse(%x)", "unknown-operator"),
        ("exp(%x, tile=4)", "unknown-attribute"),
        ("@gone(%x)", "unknown-global"),
    ],
)
def test_a_type_comment_makes_the_unknown_a_warning(baton, call, code):
    def severities(comment):
        return [
            (d["code"], d["severity"])
            for d in report(baton, f"def @main(%x: {M}) {{ tanh({call}{comment}) }}")
        ]

    assert severities("") == [(code, "error")]
    assert severities(" /* ty=float32 */") == [(code, "warning")]
    assert type_of_main(baton, f"def @main(%x: {M}) {{ tanh({call} /* ty=float32 */) }}") == "float32"


@pytest.mark.parametrize(
    "body",
    [
        "exp(%x + meta[relay.Constant][0])",
        "split(%x, indices_or_sections=meta[runtime.BoxInt][0]).1",
        "cumsum(%x, meta[relay.attrs.ScanopAttrs][0])",
    ],
)
def test_missing_metadata_is_silent(baton, body):
    assert codes(baton, f"def @main(%x: {M}) {{ {body} }}") == []


def test_fault_in_an_unused_binding_is_a_warning(baton):
    [warning] = report(baton, "def @main() { %0 = 1 + 1f; 2 }")
    assert (warning["code"], warning["severity"]) == ("dtype-mismatch", "warning")


@pytest.mark.parametrize("step", ["(%{0}, %{0})", "(%{0},)", "ref(%{0})"])
@pytest.mark.parametrize("start", ["1", "%open"])
def test_runaway_types_are_refused(baton, step, start):
    lines = "".join(f"%{i + 1} = {step.format(i)};" for i in range(1200))
    assert codes(baton, f"def @main() {{ (fn (%open) {{ %0 = {start}; {lines} (%open, %1200) }})(1) }}") == [
        "limit-exceeded"
    ]


@pytest.mark.parametrize("inner", ["A", "B", "C"])
def test_type_parameters_of_one_name_stay_apart(baton, inner):
    text = f"def @f[A](%x: A) {{ fn [{inner}](%y: {inner}) {{ (%x, %y) }} }}"
    text += "def @g[B](%z: B) { @f(%z)(1) } def @main() { @g(True) }"
    assert type_of_main(baton, text) == "(bool, int32)"


@pytest.mark.parametrize(
    ("dtype", "literal", "wanted"),
    [
        ("float64", "0.1f", "0.1f64"),
        ("float32", "2", "2f"),
        ("int16", "70000", None),
        ("float16", "70000", None),
    ],
)
def test_a_literal_is_respelt_only_if_it_fits(baton, dtype, literal, wanted):
    [error] = report(baton, f"def @main(%x: {dtype}) {{ %x + {literal} }}")
    assert error["fixes"][0]["edits"][0]["text"] == (wanted or "cast(")


def test_a_runaway_generic_result_is_refused(baton):
    doubling = "".join(f"def @f{i + 1}[A](%x: A) {{ @f{i}(@f{i}(%x)) }}" for i in range(6))
    assert codes(baton, "def @f0[A](%x: A) { (%x, %x) }" + doubling) == ["limit-exceeded"]


def test_a_gap_among_many_arms_is_found(baton):
    names = [f"C{i}" for i in range(8000)]
    arms = "".join(f"{name} => 1," for name in names[:-1])
    [error] = report(baton, f"type T {{ {', '.join(names)} }} def @main(%t: T) {{ match (%t) {{ {arms} }} }}")
    assert error["message"] == "no arm matches `C7999`"


def test_long_chains_need_no_stack(baton):
    count = 20000
    waiting = "".join(f"let %v{i + 1} = exp(%v{i});" for i in range(count))
    callers = "".join(f"def @f{i}(%a: float32) {{ @f{i + 1}(%a) }}" for i in range(count // 4))
    text = f"def @main() {{ (fn (%v0) {{ {waiting} %v{count} }})(@f0(1f)) }} {callers} def @f{count // 4}(%a: float32) {{ %a }}"
    assert codes(baton, text) == []
