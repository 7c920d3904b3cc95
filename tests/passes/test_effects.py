"""Reads and writes of references happen in the order that docs/language.md defines, whatever is done to a program."""

import random

import numpy as np
import pytest

HEAD = """def @next(%r: ref(int32)) -> int32 {
  ref_write(%r, ref_read(%r) * 3 + 1);
  ref_read(%r)
}
"""
# Each form has its text and its value. Several make a kernel that reads its operands in another order, or not
# at all.
FORMS = [
    ("ref_read(%r)", lambda state: state.cell),
    ("@next(%r)", lambda state: state.advance()),
    ("{} - {}", lambda state, a, b: a - b),
    ("{} * 0 + {}", lambda state, a, b: b),
    ("where(False, {}, {})", lambda state, a, b: b),
    ("({}, {}).1", lambda state, a, b: b),
    ('cast(less({0}, {0}), dtype="int32") + {1}', lambda state, a, b: b),
    ("zeros_like({}) - {}", lambda state, a, b: -b),
    # Both branches use both values, so they are computed before the `if`.
    ("if ({0} < {1}) {{ {1} - {2} }} else {{ {2} + {0} }}", lambda state, a, b, c: b - c if a < b else c + a),
]


class Program:
    """A function of shared `%N` steps, and its result when each step runs just before its first use."""

    def __init__(self, name, seed):
        draw = random.Random(seed)
        self.cell, self.steps, self.values = 1, [], {}
        lines = []
        for number in range(14):
            text, meaning = FORMS[number % 2] if number < 4 else draw.choice(FORMS)
            operands = draw.sample(range(number), meaning.__code__.co_argcount - 1)
            self.steps.append((meaning, operands))
            lines.append(f"%{number} = {text.format(*(f'%{operand}' for operand in operands))};")
            if number > 3 and draw.random() < 0.3:
                forced = draw.randrange(number + 1)
                lines.append(f"let %unused{number} = %{forced};")
                self.value_of(forced)
        results = draw.sample(range(14), 5)
        self.result = [*map(self.value_of, results), self.cell]
        fields = "".join(f"%{number}, " for number in results)
        self.text = f"def @{name}(%r: ref(int32)) {{\n" + "\n".join(lines) + f"\n({fields}ref_read(%r))\n}}\n"

    def advance(self):
        self.cell = self.cell * 3 + 1
        return self.cell

    def value_of(self, number):
        if number not in self.values:
            meaning, operands = self.steps[number]
            self.values[number] = meaning(self, *map(self.value_of, operands))
        return self.values[number]


PROGRAMS = [Program(f"f{seed}", seed) for seed in range(12)]
CALLS = ", ".join(f"@f{seed}(ref(%x))" for seed in range(len(PROGRAMS)))
TEXT = HEAD + "".join(program.text for program in PROGRAMS) + f"def @main(%x: int32) {{ ({CALLS}) }}\n"
WANTED = [value for program in PROGRAMS for value in program.result]


def results(baton, text, level="-O0"):
    return [int(value) for value in baton.run(text, {"x": np.int32(1)}, level)]


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
def test_every_level_keeps_the_order(baton, level):
    assert results(baton, TEXT, level) == WANTED


def test_a_function_that_is_not_optimised_keeps_the_order(baton):
    text = TEXT.replace("(%r: ref(int32)) {", "(%r: ref(int32), SkipOptimization=1) {")
    assert results(baton, text, "-O3") == WANTED


@pytest.mark.parametrize(
    "passes",
    [
        *(
            "InferType",
            "FoldConstant",
            "SimplifyExpr",
            "DeadCodeElimination",
            "EliminateCommonSubexpr",
            "FuseOps",
        ),
        *("InlineCalls", "PartialEvaluate", "ToANormalForm", "ToGraphNormalForm", "MergeComposite"),
        "AnnotateTarget,MergeCompilerRegions,PartitionGraph",
    ],
)
def test_every_pass_keeps_the_order(baton, passes):
    offload = (
        "--set=relay.MergeComposite.patterns=vendor.sum=multiply+add",
        "--set=relay.AnnotateTarget.operators=add,subtract,where",
    )
    assert results(baton, baton("opt", "-", "--passes", passes, *offload, input=TEXT).stdout) == WANTED


def test_removing_unused_code_keeps_the_order(baton):
    fixed = baton(
        "lint", "-", "--fix", "--unsafe-fixes", "--select", "unused-let,unused-binding", input=TEXT
    ).stdout
    assert fixed != TEXT
    assert results(baton, fixed) == WANTED
