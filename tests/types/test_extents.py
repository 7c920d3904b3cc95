"""Extents as formulas: what inference gives, what it refuses, and what it leaves to run time."""

import numpy as np
import pytest
from diagnostics import marked, report, type_of_main


def t(extents, dtype="float32"):
    return f"Tensor[({extents}), {dtype}]"


def main(body, result="", **params):
    declared = ", ".join(
        f"%{name}: {t(shape) if isinstance(shape, str) else t(*shape)}" for name, shape in params.items()
    )
    return f"def @main({declared}){result and ' -> ' + result} {{ {body} }}\n"


SHAPE = 'let %s = shape_of(%x, dtype="int64");'
HALVE = "nn.max_pool2d({}, pool_size=[3, 3], strides=[2, 2], padding=[1, 1])"


def size(axis):
    return f"take(%s, {axis}, axis=0)"


def vector(*scalars):
    return "stack((" + "".join(f"{scalar}, " for scalar in scalars) + "))"


def nested(pattern, count):
    return "%x" if count == 0 else pattern.format(nested(pattern, count - 1))


TYPES = {
    "five halvings": (main(nested(HALVE, 5), x="1, 3, height, 64"), t("1, 3, (height + 31) / 32, 2")),
    "convolution": (main("nn.conv2d(%x, %w, strides=[2, 2])", x="b, 3, h, w", w="8, 3, 3, 3"), t("b, 8, (h - 1) / 2, (w - 1) / 2")),
    "upsampling": (main("nn.upsampling(%x, scale_h=2f, scale_w=1.5f)", x="1, 3, h, w"), t("1, 3, 2 * h, w + (w + 1) / 2")),
    "padding": (main("nn.pad(%x, 0f, pad_width=[[1, 2]])", x="n"), t("n + 3")),
    "cache": (main("concatenate((%x, %y))", x="past, 4", y="length, 4"), t("past + length, 4")),
    "reshape with -1": (main("reshape(%x, newshape=[-1, 64])", x="b, s, 384"), t("6 * b * s, 64")),
    "slice from 1": (main("strided_slice(%x, begin=[1], end=[2147483647])", x="n"), t("max(n - 1, 0)")),
    "slice of the last 3": (main("strided_slice(%x, begin=[-3], end=[2147483647])", x="n"), t("min(n, 3)")),
    "slice by twos": (main("strided_slice(%x, begin=[0], end=[2147483647], strides=[2])", x="n"), t("(n + 1) / 2")),
    "shifted slices agree": (
        main("strided_slice(%x, begin=[1], end=[2147483647]) - strided_slice(%x, begin=[0], end=[-1])", x="n"),
        t("max(n - 1, 0)"),
    ),
    "names that may differ broadcast": (main("%x + %y + %x", x="m", y="n"), t("min(m, n, 1) * max(m, n)")),
    "a prefix never stretches its whole": (main("%x + strided_slice(%x, begin=[0], end=[512])", x="n"), t("n")),
    "a mask that is cut to length": (main(f"{SHAPE} %x + dyn.strided_slice(%y, [0i64], %s, [1i64])", x="past + length", y="total"), t("past + length")),
    "? stays ?": (main("concatenate((%x, %x))", x="?, n"), t("?, n")),
    "heads": (main(f"{SHAPE} dyn.reshape(%x, {vector(size(0), size(1), '-1i64', '64i64')})", x="b, s, 384"), t("b, s, 6, 64")),
    "merged batch": (main(f"{SHAPE} dyn.reshape(%x, {vector(f'{size(0)} * {size(1)}', '-1i64')})", x="b, s, 8"), t("b * s, 8")),
    "positions": (
        main(f'{SHAPE} arange({size(0)}, {size(0)} + {size(1)}, 1i64, dtype="int64")', x="past, length"),
        t("length", "int64"),
    ),
    "through a tuple": (main(f'{SHAPE} let %p = (%x, %s); dyn.zeros(%p.1 * 2i64, dtype="float32")', x="m, n"), t("2 * m, 2 * n")),
    "expand with -1": (
        main(f"{SHAPE} let %e = {vector(size(0), '-1i64')}; dyn.broadcast_to(1f, where(equal(%e, -1i64), ones_like(%e), %e))", x="n"),
        t("n, 1"),
    ),
    "scaled in floats": (
        main(f'{SHAPE} dyn.ones(cast(floor(cast(%s, dtype="float32") * 0.5f), dtype="int64"), dtype="float32")', x="h, w"),
        t("h / 2, w / 2"),
    ),
    "dynamic slice": (
        main(f"{SHAPE} dyn.strided_slice(%y, {vector('0i64')}, %s, {vector('1i64')})", x="n", y="512, 4"),
        t("min(n, 512), 4"),
    ),
    "tile": (main(f"{SHAPE} dyn.tile(%y, %s)", x="m, n", y="2, k"), t("2 * m, k * n")),
    "data gives a fresh name": (main("let %i = argwhere(%x); concatenate((%i, %i))", x="n"), t("2 * _0, 1", "int32")),
    "each call has its own": (
        f"def @hits(%y: {t('k')}) {{ argwhere(%y) }}" + main("(@hits(%x), @hits(%x + %x))", x="n"),
        f"({t('_1, 1', 'int32')}, {t('_2, 1', 'int32')})",
    ),
    "a let can name it": (main(f"let %i: {t('hits, 1', 'int32')} = argwhere(%x); %i", x="n"), t("hits, 1", "int32")),
    "names take their values at once": (
        f"def @f(%a: {t('m')}, %b: {t('n')}) {{ concatenate((%a, %b, %b)) }}" + main("@f(%x, %y)", x="n", y="m"),
        t("2 * m + n"),
    ),
    "a formula is solved": (
        f"def @f(%a: {t('2 * k + 1')}) -> {t('k')} {{ strided_slice(%a, begin=[1], end=[2147483647], strides=[2]) }}" + main("@f(%x)", x="7"),
        t("3"),
    ),
    "a function as an argument": (
        f"def @twice(%a: {t('n')}) {{ concatenate((%a, %a)) }}" + main("@hd(@map(@twice, Cons(%x, Nil)))", x="m"),
        t("2 * m"),
    ),
    "a fold that grows": (
        f"def @grow(%a: {t('k')}, %b: {t('1')}) {{ concatenate((%a, %b)) }}" + main("@foldl(@grow, %x, Cons(%y, Nil))", x="n", y="1"),
        t("?"),
    ),
    "recursion that grows": (
        f"def @f(%a: {t('n')}, %c: bool) {{ if (%c) {{ %a }} else {{ @f(concatenate((%a, %a)), True) }} }}" + main("@f(%x, False)", x="3"),
        t("?"),
    ),
    "branches that differ": (main("if (True) { %x } else { concatenate((%x, %x)) }", x="n, 2"), t("?, 2")),
    "branches whose sizes are data": (
        main(f"if (True) {{ dyn.ones({vector(2)}) }} else {{ dyn.ones({vector(3)}) }}"),
        t("?"),
    ),
    "a reference may grow": (
        main("let %r = ref(%x); ref_write(%r, concatenate((%x, %x))); ref_read(%r)", x="n"),
        t("?"),
    ),
    "a name with a hyphen": (main("(%x, %y)", x="batch-size, a, b", y="a-b, a/2, a-1"), f"({t('batch-size, a, b')}, {t('a - b, a / 2, a - 1')})"),
}  # fmt: skip


@pytest.mark.parametrize("name", TYPES)
def test_infers(baton, name):
    text, expected = TYPES[name]
    assert type_of_main(baton, text) == expected
    printed = baton("opt", "-", "--passes", "InferType", "--types", input=text).stdout
    assert baton("opt", "-", "--passes", "InferType", "--types", input=printed).stdout == printed


MISTAKES = {
    "doubled rows": (main("concatenate((%x, %x))", t("n"), x="n"), "shape-mismatch", "concatenate((%x, %x))"),
    "heads": (main("reshape(%x, newshape=[0, 0, 8, 64])", x="?, ?, 384"), "shape-mismatch", "[0, 0, 8, 64]"),
    "two numbers in a result": (main("(%x, %x)", f"({t('3')}, {t('4')})", x="n"), "shape-mismatch", "(%x, %x)"),
    "two numbers in lets": (main(f"let %a: {t('3')} = %x; let %b: {t('4')} = -%x; %b", x="n"), "shape-mismatch", "-%x"),
    "two numbers in an operator": (main("stack((%x, %y))", x="n, n", y="3, 4"), "shape-mismatch", "%y"),
    "one more never broadcasts": (main("nn.pad(%x, 0f, pad_width=[[1, 1]]) + nn.pad(%x, 0f, pad_width=[[2, 1]])", x="n"), "shape-mismatch", "nn.pad(%x, 0f, pad_width=[[2, 1]])"),
    "an odd argument": (f"def @f(%a: {t('2 * k')}) {{ %a }}" + main("@f(%x)", x="2 * n + 1"), "shape-mismatch", "%x"),
    "a short argument": (f"def @f(%a: {t('k + 3')}) {{ %a }}" + main("@f(%x)", x="2"), "shape-mismatch", "%x"),
    "followed sizes": (main(f"{SHAPE} dyn.reshape(%x, %s + 1i64)", x="m, n"), "shape-mismatch", "%s + 1i64"),
    "another function": (main("%x", x="n + log(n, 2)"), "invalid-type", "log"),
    "division by zero": (main("%x", x="n / 0"), "invalid-type", "/ 0"),
    "a fraction": (main("%x", x="n * 0.5"), "invalid-type", "0.5"),
    "negative": (main("%x", x="2 - 3"), "invalid-type", "2 - 3"),
    "too long": (main("%x", x=(total := " + ".join(f"n{i}" for i in range(70)))), "limit-exceeded", total),
}  # fmt: skip


@pytest.mark.parametrize("name", MISTAKES)
def test_refuses(baton, name):
    text, code, place = MISTAKES[name]
    found = report(baton, text)
    assert [entry["code"] for entry in found] == [code]
    assert marked(text, found[0]) == place


def test_each_branch_may_expect_its_own_size(baton):
    body = f"if (True) {{ let %a: {t('3')} = %x; sum(%a) }} else {{ let %b: {t('4')} = %x; sum(%b) }}"
    assert report(baton, main(body, x="n")) == []


def test_a_long_concatenation(baton):
    names = {f"x{i}": f"n{i}" for i in range(1000)}
    joined = "concatenate((" + ", ".join(f"%{name}" for name in names) + "))"
    assert type_of_main(baton, main(joined, **names)) == t("_0")
    assert type_of_main(baton, main(joined, **dict.fromkeys(names, "n"))) == t("1000 * n")


def test_formulas_are_formatted(baton):
    formatted = baton("fmt", "-", input=main("%x", x="a+b*2,(a+1)/2,min( a,b%3 )")).stdout
    assert "Tensor[(a + b * 2, (a + 1) / 2, min(a, b % 3)), float32]" in formatted


# A program, the sizes of a run that passes, those of one that fails, and what the error says.
DECLARATIONS = {
    "a result": (main("%y", t("n"), x="n", y="m"), (3, 3), (3, 5), "the result has shape (5), but is declared as (n), and `n` is 3"),
    "a constant result": (main("%y", t("4"), x="n", y="?"), (1, 4), (1, 5), "the result has shape (5), but is declared as (4)"),
    "an unused let": (main(f"let %z: {t('n + 1')} = %y; %x", x="n", y="?"), (0, 1), (3, 5), "`%z` has shape (5), but is declared as (n + 1), and `n + 1` is 4"),
    "a name from a let": (main(f"let %a: {t('k')} = %x; let %b: {t('2 * k')} = %y; %b", x="?", y="?"), (2, 4), (2, 5), "`2 * k` is 4"),
    "a parameter": (main("%y", x="n", y="2 * n"), (2, 4), (2, 5), "`%y` has shape (5), but is declared as (2 * n), and `2 * n` is 4"),
    "a parameter that is solved": (main("%y", x="past + length", y="length"), (2, 2), (2, 5), "`past + length` cannot be 2"),
    "a parameter with a limit": (main("%y", x="?", y="min(n, 4)"), (1, 4), (1, 5), "`min(n, 4)` cannot be 5"),
    "an argument": (f"def @f(%a: {t('k')}, %b: {t('k')}) {{ %b }}" + main("@f(%x, %y)", x="?", y="?"), (2, 2), (2, 5), "argument 2 has shape (5)"),
    "what a closure captured": (main(f"let %f = fn (%a: {t('n')}) {{ %x }}; %f(%y)", x="n", y="m"), (2, 2), (2, 5), "(5)"),
    "a list's items": (main(f"let %l: List[{t('n')}] = Cons(%y, Nil); @hd(%l)", x="n", y="m"), (2, 2), (2, 5), "(5)"),
    "a pattern's variable": (main(f"let %o: Option[{t('2')}] = Some(%y); match? (%o) {{ Some(%v) => %v }}", x="n", y="?"), (2, 2), (2, 5), "`%v` has shape (5), but is declared as (2)"),
    "a function's type": (main(f"let %f: fn () -> {t('n')} = fn () {{ %y }}; %f()", x="n", y="?"), (2, 2), (2, 5), "(5)"),
    "an operator's rule": (main("%x + %y", x="length", y="?"), (2, 1), (513, 512), "extents 513 and 512 differ"),
    "an index": (main('gather(%x, cast(%y, dtype="int32") + 6, axis=0)', x="n", y="m"), (8, 40), (7, 40), "index 7 is out of range for an axis of extent 7"),
}  # fmt: skip


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("name", DECLARATIONS)
def test_what_is_not_proved_is_checked(baton, name, level):
    text, good, bad, message = DECLARATIONS[name]
    baton.run(text, {"x": np.ones(good[0], "f"), "y": np.ones(good[1], "f")}, level)
    np.savez(baton.folder / "bad.npz", x=np.ones(bad[0], "f"), y=np.ones(bad[1], "f"))
    assert message in baton("run", "program.relay", "--inputs", "bad.npz", level, expect=1).stderr


def test_a_size_of_zero_stays_an_extent(baton):
    text = main(
        f"{SHAPE} dyn.reshape(transpose(%x, axes=[0, 2, 1]), {vector(size(0), size(2), '-1i64')})",
        x="b, 6, s",
    )
    for shape in [(2, 6, 3), (2, 6, 0), (0, 6, 3)]:
        [result] = baton.run(text, {"x": np.ones(shape, "f")})
        assert result.shape == (shape[0], shape[2], 6)


def test_a_checked_loop_keeps_its_tail_call(baton):
    text = f"""
    def @count(%i: int32, %x: {t("?")}) -> {t("2")} {{ if (%i == 0) {{ %x }} else {{ @count(%i - 1, %x) }} }}
    def @main(%x: {t("n")}) {{ @count(12000000, %x) }}
    """
    assert baton.run(text, {"x": np.float32([1, 2])})[0].tolist() == [1, 2]
