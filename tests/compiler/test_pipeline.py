"""Watching the compiler's passes."""

import re

import numpy as np
import pytest

PROGRAM = """\
def @main(%x: Tensor[(4, 8), float32]) {
  %0 = %x * %x;
  %1 = sum(%0);
  %2 = exp(%1) * 1f;
  %3 = reshape(%x, newshape=[32]);
  %4 = 1f + 2f;
  (%2, %3, %4)
}
"""


@pytest.fixture
def compile_with(baton):
    baton.write("model.relay", PROGRAM)
    return lambda *options, **how: baton("compile", "model.relay", *options, **how)


def test_opt_shows_the_groups_that_compile_makes(baton, compile_with):
    shown = baton(
        "opt", "-", "--passes", "FuseOps", input="def @main(%x: Tensor[(9), float32]) { exp(sum(%x * %x)) }"
    )
    assert shown.stdout.count("Primitive=1") == 1
    assert compile_with("--emit", "loops").stdout.count("prim def") == 1


def test_a_module_can_be_printed_after_any_pass(compile_with):
    printed = compile_with("--print-after", "FuseOps,LowerToKernels,ExpandMath").stderr
    fused, lowered, expanded = re.split(r"// after \w+\n", printed)[1:]
    assert "Primitive=1" in fused and "prim def" not in fused
    assert "exp(" in lowered and "sum(" in lowered
    assert "exp(" not in expanded.replace("sum_exp(", "") and "fma(" in expanded


def test_the_times_cover_every_pass_of_the_level(baton, compile_with):
    listed = [line.split()[:2] for line in baton("compile", "--list-passes").stdout.splitlines()[1:]]
    essential = [name for name, level in listed if level == "0"]
    timed = [line.split()[-1] for line in compile_with("-O0", "--time-passes").stderr.splitlines()]
    assert [name for name in timed if name in essential] == essential
    assert "GenerateHostCode" in timed and "ScheduleForCpu" not in timed


@pytest.mark.parametrize("target", ["cpu", "cuda", "opencl"])
def test_every_pass_leaves_a_valid_module(compile_with, target):
    assert compile_with("--verify-each", "--target", target, "--emit", "loops").stderr == ""


def test_remarks_say_what_each_line_became(compile_with):
    assert compile_with(
        "--remarks", "--cpu", "x86-64-v3", "--triple", "x86_64-linux-gnu", "--emit", "loops"
    ).stderr == (
        "model.relay:2: note: fused into `sum_exp` of line 3\n"
        "model.relay:3: note: became the kernel `sum_exp`\n"
        "model.relay:3: note: `sum_exp` chose row reductions in vectors of 8, 1 row at a time\n"
        "model.relay:4: note: fused into `sum_exp` of line 3\n"
        "model.relay:5: note: `reshape` moves no data\n"
        "model.relay:6: note: FoldConstant folded, merged or removed this\n"
    )


def test_only_optimisations_can_be_disabled(compile_with):
    assert "FuseOps cannot be disabled" in compile_with("--disable", "FuseOps", expect=2).stderr
    assert "no pass named `Winigrad`" in compile_with("--disable", "Winigrad", expect=2).stderr


def test_emitted_loops_compile_again_as_they_are(baton, compile_with):
    x = np.linspace(0, 0.3, 32, dtype=np.float32).reshape(4, 8)
    got = baton.run(compile_with("--emit", "loops").stdout, {"x": x})
    np.testing.assert_allclose(got[0], np.exp((x * x).sum()), rtol=1e-6)
