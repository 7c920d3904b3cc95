"""Each pass, and -O3, keeps the type and the -O0 answer of generated programs. BATON_SEEDS asks for more."""

import os
import re

import numpy as np
import pytest
from random_programs import Program

SEEDS = range(int(os.environ.get("BATON_SEEDS", "2")))
OFFLOAD = (
    "--set=relay.MergeComposite.patterns=vendor.conv=nn.conv2d+nn.bias_add?+nn.relu?",
    "--set=relay.AnnotateTarget.operators=add,multiply,nn.relu,concatenate,split,tanh",
)
PIPELINES = [
    *(
        "FoldConstant",
        "DeadCodeElimination",
        "RemoveUnusedFunctions",
        "EliminateCommonSubexpr",
        "SimplifyInference",
    ),
    *("SimplifyExpr", "FoldScaleAxis", "FoldExplicitPadding", "CanonicalizeOps", "CombineParallelDense"),
    *(
        "CombineParallelConv2D",
        "DynamicToStatic",
        "ConvertLayout",
        "Legalize",
        "ToMixedPrecision",
        "FastMath",
    ),
    *("FuseOps", "Inline", "InlineCalls", "LambdaLift", "EtaExpand", "PartialEvaluate", "ToANormalForm"),
    *("ToGraphNormalForm", "Optimize", "FuseOps,DefuseOps", "ToANormalForm,LambdaLift,Optimize"),
    "MergeComposite,AnnotateTarget,MergeCompilerRegions,PartitionGraph",
]
TOLERANCES = {"ToMixedPrecision": 3e-2, "FastMath": 1e-3}
known = {}


def signature(text):
    return re.search(r"^def @main\(.*", text, re.M).group()


def reference(baton, seed):
    """The program, its printed form and its results without any pass."""
    if seed not in known:
        program = Program(seed)
        printed = baton("opt", "-", input=program.text).stdout
        known[seed] = program, printed, baton.run(program.text, program.inputs, "-O0")
    return known[seed]


def assert_close(got, wanted, tolerance, seed):
    assert len(got) == len(wanted)
    for position, (a, b) in enumerate(zip(got, wanted, strict=True)):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        np.testing.assert_allclose(
            a, b, 0, tolerance * max(1, abs(b).max()), err_msg=f"seed {seed}, result {position}"
        )


@pytest.mark.parametrize("passes", PIPELINES)
def test_pass_keeps_type_and_answer(baton, passes):
    changed = 0
    for seed in SEEDS:
        program, printed, wanted = reference(baton, seed)
        after = baton("opt", "-", "--passes", passes, "--verify-each", *OFFLOAD, input=program.text).stdout
        assert signature(after) == signature(printed)
        if after != printed:
            changed += 1
            assert_close(baton.run(after, program.inputs, "-O0"), wanted, TOLERANCES.get(passes, 1e-4), seed)
    assert changed, "the programs gave the pass nothing to do"


@pytest.mark.parametrize("seed", SEEDS)
def test_compiling_at_o3_gives_the_o0_answer(baton, seed):
    program, _, wanted = reference(baton, seed)
    assert_close(baton.run(program.text, program.inputs, "-O3"), wanted, 1e-4, seed)
