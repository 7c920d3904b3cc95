"""Control flow, closures, data types, references and dynamic shapes, as compiled code runs them."""

import os
import subprocess

import numpy as np
import pytest

X = np.arange(6, dtype="float32").reshape(2, 3)
MATRIX = "Tensor[(2, 3), float32]"
COUNT_DOWN = "def @down(%n: int32) -> List[int32] { if (%n == 0) { Nil } else { Cons(%n, @down(%n - 1)) } }\n"

# Each case is a program, its one input, and its results.
CASES = {
    "closure": (
        "def @adder(%a: int32) { fn (%b: int32) { %a + %b } }\n"
        "def @main(%x: int32) { let %f = @adder(%x); (%f(1), @adder(10)(%f(2))) }",
        3,
        [4, 15],
    ),
    "local recursion": (
        "def @main(%x: int32) {"
        " let %f = fn (%n: int32) -> int32 { if (%n == 0) { %x } else { let %g = fn () { %f(%n - 1) }; %g() * 2 } };"
        " %f(4) }",
        3,
        [48],
    ),
    "mutual recursion": (
        "def @even(%n: int32) -> bool { if (%n == 0) { True } else { @odd(%n - 1) } }\n"
        "def @odd(%n: int32) -> bool { if (%n == 0) { False } else { @even(%n - 1) } }\n"
        "def @main(%x: int32) { (@even(%x), @odd(%x)) }",
        101,
        [False, True],
    ),
    "nested patterns": (
        COUNT_DOWN + "def @f(%p: (List[int32], Option[int32])) { match (%p) {"
        " (Cons(%a, Cons(%b, _)), Some(%c)) => %a * %b + %c, (Cons(%a, _), _) => %a, _ => -1 } }\n"
        "def @main(%x: int32) { (@f((@down(%x), Some(7))), @f((@down(%x), None)), @f((Nil, Some(1)))) }",
        3,
        [13, 3, -1],
    ),
    "standard library": (
        COUNT_DOWN + "def @main(%x: int32) { @sum(@map(fn (%a: int32) { %a * %a }, @rev(@down(%x)))) }",
        4,
        [30],
    ),
    "constructor as a function": (
        COUNT_DOWN + "def @main(%x: int32) { @map(Some, @down(%x)) }",
        3,
        [3, 2, 1],
    ),
    "references": (
        "def @main(%x: int32) { let %r = ref(%x); let %bump = fn () { ref_write(%r, ref_read(%r) * 2) };"
        " let %before = ref_read(%r); %bump(); %bump(); (%before, ref_read(%r)) }",
        3,
        [3, 12],
    ),
    "a cycle through a reference": (
        "def @main(%x: int32) { let %r = ref(fn (%n: int32) { 0 });"
        " ref_write(%r, fn (%n: int32) { if (%n == 0) { 0 } else { %n + ref_read(%r)(%n - 1) } });"
        " ref_read(%r)(%x) }",
        4,
        [10],
    ),
    "a shared node in one branch": (
        "def @main(%x: int32) { %0 = 12 / %x; if (%x == 0) { -1 } else { %0 + %0 } }",
        0,
        [-1],
    ),
    "results that alias": (
        f"def @main(%x: {MATRIX}) {{ %0 = %x + 1f; (%0, reshape(%0, newshape=[6]), %x, (%0, 2f), reshape(%x, newshape=[3, 2])) }}",
        X,
        [X + 1, X.ravel() + 1, X, X + 1, 2, X.reshape(3, 2)],
    ),
    "a result that another branch reads": (
        f"def @main(%x: {MATRIX}) {{ let %y = %x + 1f; if (sum(%x) < 0f) {{ %y }} else {{ reverse(%y, axis=1) }} }}",
        X,
        [X[:, ::-1] + 1],
    ),
    "a shape that grows": (
        "def @grow(%v: Tensor[(?), int32], %n: int32) -> Tensor[(?), int32] {"
        " if (%n == 0) { %v } else { @grow(concatenate((%v, %v + 1)), %n - 1) } }\n"
        "def @main(%x: Tensor[(?), int32]) { @grow(%x, 2) }",
        np.array([5], "int32"),
        [[5, 6, 6, 7]],
    ),
    "nothing": ("def @main(%x: int32) { () }", 1, []),
}


def inputs_of(value):
    return {"x": np.int32(value) if isinstance(value, int) else value}


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("name", CASES)
def test_gives_the_expected_results(baton, name, level):
    program, value, want = CASES[name]
    got = baton.run(program, inputs_of(value), level)
    assert [result.tolist() for result in got] == [np.asarray(result).tolist() for result in want]


def peak_kibibytes(baton, program, rounds):
    np.savez(baton.folder / "in.npz", x=np.int32(rounds))
    command = [baton.path, "run", baton.write("loop.relay", program), "--inputs", "in.npz"]
    with subprocess.Popen(command, cwd=baton.folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.read() == f"output_0: int32 = {rounds}\n"
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_maxrss


def test_tail_recursion_runs_in_constant_memory(baton):
    program = """
    def @main(%x: int32) {
      let %loop = fn (%i: int32, %state: (int32, Option[int32])) -> int32 {
        if (%i == 0) { %state.0 } else {
          match (%state.1) { Some(%step) => { let %r = %loop(%i - 1, (%state.0 + %step, Some(%step))); %r }, None => 0 }
        }
      };
      %loop(%x, (0, Some(1)))
    }"""
    assert peak_kibibytes(baton, program, 1_000_000) < peak_kibibytes(baton, program, 10) + 4096


def test_deep_recursion_and_a_long_list(baton):
    program = COUNT_DOWN + "def @main(%x: int32) { @length(@down(%x)) }"
    assert baton.run(program, inputs_of(1_000_000))[0] == 1_000_000


FAILURES = {
    "division by zero": ("def @main(%x: int32) {\n  7 / %x\n}", 0, "2:3", "zero"),
    "a shared kernel": ("def @main(%x: int32) {\n let %a = %x / (%x + 1);\n  %a / %x\n}", 0, "3:3", "zero"),
    "match?": (
        COUNT_DOWN + "def @main(%x: int32) {\n  match? (@down(%x)) { Cons(%a, _) => %a }\n}",
        0,
        "3:3",
        "no arm",
    ),
    "the standard library": (COUNT_DOWN + "def @main(%x: int32) {\n  @hd(@down(%x))\n}", 0, "3:3", "no case"),
    "broadcasting": (
        "def @main(%x: Tensor[(?, ?), float32]) {\n  add(%x, transpose(%x))\n}",
        X,
        "2:3",
        "add",
    ),
    "a static parameter given `?`": (
        "def @f(%v: Tensor[(5, 3), float32]) {\n  exp(%v)\n}\ndef @main(%x: Tensor[(?, 3), float32]) { @f(%x) }",
        X,
        "4:42",
        "argument 1 has shape (2, 3), but is declared as (5, 3)",
    ),
    "endless recursion": ("def @main(%x: int32) -> int32 {\n  @main(%x) + 1\n}", 0, "2:3", "too deep"),
    "a PrimFunc out of range": (
        "prim def @at(%a: Tensor[(2), int32], %i: int32) { buffer %b: int32[]; %b[] = %a[%i[]]; return %b; }\n"
        'def @main(%x: int32) {\n  @at(ones(shape=[2], dtype="int32"), %x)\n}',
        2,
        "3:3",
        "reads outside `%a`",
    ),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_at_run_time_is_located(baton, name):
    program, value, place, words = FAILURES[name]
    np.savez(baton.folder / "in.npz", **inputs_of(value))
    message = baton("run", baton.write("p.relay", program).name, "--inputs", "in.npz", "-O0", expect=1).stderr
    assert f"p.relay:{place}" in message and words in message


def test_a_library_runs_control_flow_and_locates_failures(baton):
    baton.write("p.relay", COUNT_DOWN + "def @main(%x: int32) {\n  @hd(@down(%x))\n}")
    baton("compile", "p.relay")
    for value in (5, 0):
        np.savez(baton.folder / f"{value}.npz", **inputs_of(value))
    assert baton("run", "p.so", "--inputs", "5.npz").stdout == "output_0: int32 = 5\n"
    assert "p.relay:3:3" in baton("run", "p.so", "--inputs", "0.npz", expect=1).stderr


REFUSALS = {
    "it returns a value of type `fn": "def @main(%x: int32) { fn () { %x } }",
    "it is generic": "def @main[A](%x: A) { %x }",
    "unknown operator `acme.op`": "def @main(%x: int32) { acme.op(%x) /* ty=int32 */ }",
    "`@npu` has a meaning only to the compiler `acme`": (
        'def @npu(%x: float32, Compiler="acme") { qnn.quantize(%x, 0f, 0, out_dtype="int8") }\n'
        "def @main(%x: float32) { @npu(%x) }"
    ),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refuses_what_cannot_run(baton, words):
    assert words in baton("run", baton.write("p.relay", REFUSALS[words]), "--random-inputs", expect=1).stderr


def test_a_vendor_function_runs_through_its_body(baton):
    program = f'def @npu(%x: {MATRIX}, Compiler="acme", Primitive=1) {{ %x * %x }}\ndef @main(%x: {MATRIX}) {{ @npu(%x) }}'
    np.testing.assert_array_equal(baton.run(program, {"x": X})[0], X * X)
