"""Safe fixes keep every call, the results and the comments, and all fixes settle."""

import random
import re

import numpy as np
import pytest
from diagnostics import findings

SQUARE = "Tensor[(4, 4), float32]"
STEPS = [
    "tanh({a})",
    "{a} + {b}",
    "transpose({a})",
    "transpose(transpose({a}), axes=[1, 0])",
    "transpose(transpose({a} - {b})) * {b}",
    "reshape({a}, newshape=[4, 4])",
    "reshape(reshape({a}, newshape=[16]), newshape=[4, 4])",
    'cast(cast({a}, dtype="float64"), dtype="float32")',
    "nn.dropout({a}).0",
    "-{a}",
    "sin({a}) /* ty=Tensor[(9), float32] */",
    "cos(/* inner {n} */ {a})",
    "match (Some({a})) {{ Some(%s) => %s, None => {b}, _ => {a} }}",
    "(ref_write(%cell, {a}); ref_read(%cell))",
    "ref_read(%cell)",
]


def random_program(seed):
    draw = random.Random(seed)
    names, lines = ["%x", "%in.put"], []
    for n in range(25):
        value = draw.choice(STEPS).format(a=draw.choice(names[-3:]), b=draw.choice(names), n=n)
        # A `%N` with an effect runs at its first use, which is no matter for this test.
        shared = "%cell" not in value and draw.random() < 0.6
        name = f"%{n}" if shared else draw.choice([f"%v{n}", f"%v.{n}x", "%again"])
        lines.append(f"  {name} = {value};" if shared else f"  let {name} = {value};")
        lines[-1] += draw.choice(["", "", f" // note {n}"])
        names.append(name)
    result = ", ".join([*draw.sample(names, 3), names[-1], "ref_read(%cell)"])
    text = (
        f"def @main(%x: {SQUARE}, %in.put: {SQUARE}) {{\n  let %cell = ref(%x);\n"
        + "\n".join(lines)
        + f"\n  ({result})\n}}\n"
    )
    return text.replace("\n", draw.choice(["\n", "\r\n"]))


def fixed(baton, text, *options):
    path = baton.write("fixed.relay", text)
    baton("lint", path, "--fix", *options, expect=None)
    return path.read_bytes().decode()


@pytest.mark.parametrize("seed", range(8))
def test_random_program(baton, seed):
    before = random_program(seed)
    after = fixed(baton, before, "--select", "all")
    assert after != before
    assert fixed(baton, after, "--select", "all") == after
    assert sorted(re.findall(r"note \d+|inner \d+", after)) == sorted(
        re.findall(r"note \d+|inner \d+", before)
    )
    for call in ("tanh(", "transpose(", "reshape(", "cast(", "dropout(", "sin(", "ref_read(", "=>"):
        assert after.count(call) == before.count(call)
    assert after.count("\r") in (0, after.count("\n"))
    assert ("\r" in after) == ("\r" in before)

    numbers = np.random.default_rng(seed)
    inputs = {name: numbers.normal(size=(4, 4)).astype("float32") for name in ("x", "in.put")}
    np.testing.assert_array_equal(baton.run(after, inputs, "-O0"), baton.run(before, inputs, "-O0"))

    bolder = fixed(baton, before, "--select", "all", "--unsafe-fixes")
    assert fixed(baton, bolder, "--select", "all", "--unsafe-fixes") == bolder
    baton("check", "fixed.relay")


def test_a_dead_chain_goes_at_once(baton):
    chain = "".join(f"  %{i + 1} = exp(%{i});\n" for i in range(500))
    assert (
        fixed(baton, f"def @main(%x: float32) {{\n  %0 = exp(%x);\n{chain}  %x\n}}\n", "--unsafe-fixes")
        == "def @main(%x: float32) {\n  %x\n}\n"
    )


def main(lines, result="%x"):
    return "def @main(%x: float32) {\n" + "".join(f"  {line}\n" for line in [*lines, result]) + "}\n"


def earlier(number):
    return f"%{number}" if number >= 0 else "%x"


def test_safe_fixes_leave_layers_that_are_not_wired_yet(baton):
    text = main(["%0 = exp(%x);", "%1 = exp(%x);", "let %next = transpose(transpose(%1));"], "%0")
    assert fixed(baton, text, "--extend-select", "waste") == text


@pytest.mark.parametrize("pin", ["%0", "fn () { %0 }"])
def test_a_let_that_decides_when_a_read_happens_stays(baton, pin):
    text = main(
        ["let %r = ref(%x);", "%0 = ref_read(%r);", f"let %before = {pin};", "ref_write(%r, 2f);"], "%0"
    )
    assert fixed(baton, text, "--unsafe-fixes") == text


def test_an_old_header_that_gives_a_call_its_meaning_stays(baton):
    text = "v0.0.4\ndef @main(%x: Tensor[(1, 2, 2), float32]) { nn.batch_matmul(%x, %x) }"
    assert fixed(baton, text, "--select", "tvm-header") == text


def test_a_dead_recurrence_goes_at_once_but_not_what_a_comment_keeps(baton):
    steps = [f"%{i} = {earlier(i // 2 * 2 - 1)} * {earlier(i // 2 * 2 - 2)};" for i in range(600)]
    kept = "%600 = exp(%0); // baton: ignore[unused-binding]"
    assert fixed(baton, main([*steps, kept]), "--unsafe-fixes") == main([steps[0], kept])


def test_a_chain_of_dead_functions_goes_at_once(baton):
    kept = main([]) + "def @f0() { 1 } // baton: ignore[unused-function]\n"
    chain = "".join(f"def @f{i + 1}() {{ @f{i}() }}\n" for i in range(300))
    assert fixed(baton, kept + chain, "--unsafe-fixes") == kept


def test_two_equal_chains_merge_at_once(baton):
    steps = [f"%{i} = sin({earlier(i - 2)});" for i in range(600)]
    after = fixed(baton, main(steps, "(%598, %599)"), "--extend-select", "waste", "--unsafe-fixes")
    assert after == main([*steps[::2], "%599 = %598;"], "(%598, %599)")


def test_repeats_of_a_number_each_get_their_own(baton):
    text = "def @main(%x: float32) { %0 = exp(%x); %0 = sin(%0); %0 = cos(%0); %0 }"
    assert (
        fixed(baton, text, "--unsafe-fixes")
        == "def @main(%x: float32) { %0 = exp(%x); %2 = sin(%0); %1 = cos(%2); %1 }"
    )


def test_a_fix_that_would_break_the_program_is_left_out(baton):
    text = "def @main(%x) {\n  let %typed: float32 = %x;\n  exp(%x)\n}\n"
    spares = "".join(f"  let %spare{n} = 1;\n" for n in range(300))
    assert fixed(baton, text.replace("  exp", spares + "  exp"), "--unsafe-fixes") == text


def test_a_dump_becomes_readable_by_tvm(baton):
    dump = """def @main(%onnx::x: bfloat16 /* ty=bfloat16 span=layer.x:0:0 */) {
  let %r: ref(bfloat16) = ref(%onnx::x);
  let %a = let %type = ref_read(%r); %type;
  clip(%a, a_min=0f, a_max=1.79769e+308f)
}
"""
    assert findings(baton, dump) == []
    assert (
        fixed(baton, dump, "--select", "tvm")
        == """#[version = "0.0.5"]
def @main(%onnx__x: Tensor[(), bfloat16] /* ty=bfloat16 span=onnx::x:0:0 */) {
  let %r = ref(%onnx__x);
  let %a = (let %vtype = ref_read(%r); %vtype);
  clip(%a, a_min=0f, a_max=1.79769e+308f64)
}
"""
    )
