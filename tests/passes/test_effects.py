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
    ("{} - @next(%r)", lambda state, a: a - state.advance()),
    ("zeros_like({}) - {}", lambda state, a, b: -b),
    # Both branches use both values, so they are computed before the `if`.
    ("if ({0} < {1}) {{ {1} - {2} }} else {{ {2} + {0} }}", lambda state, a, b, c: b - c if a < b else c + a),
]


class Program:
    """A function of shared `%N` steps, and its result by the documented rule."""

    def __init__(self, name, seed):
        draw = random.Random(seed)
        self.cell, self.steps, self.values = 1, [], {}
        lines, uses, impure = [], [], set()
        for number in range(14):
            text, meaning = FORMS[number % 2] if number < 4 else draw.choice(FORMS)
            operands = draw.sample(range(number), meaning.__code__.co_argcount - 1)
            # An `if` has the effects of all that its branches use.
            has_effect = "%r" in text or (text.startswith("if") and not impure.isdisjoint(operands[1:]))
            if has_effect or not impure.isdisjoint(operands):
                impure.add(number)
            self.steps.append((meaning, operands, has_effect))
            lines.append(f"%{number} = {text.format(*(f'%{operand}' for operand in operands))};")
            if number > 3 and draw.random() < 0.3:
                uses.append(draw.randrange(number + 1))
                lines.append(f"let %unused{number} = %{uses[-1]};")
        results = draw.sample(range(14), 5)
        self.used = set(uses + results)
        for number in reversed(range(14)):
            self.used.update(self.steps[number][1] if number in self.used else ())
        self.result = [*map(self.value_of, uses + results), self.cell][len(uses) :]
        fields = "".join(f"%{number}, " for number in results)
        self.text = f"def @{name}(%r: ref(int32)) {{\n" + "\n".join(lines) + f"\n({fields}ref_read(%r))\n}}\n"

    def advance(self):
        self.cell = self.cell * 3 + 1
        return self.cell

    def value_of(self, number):
        if number not in self.values:
            meaning, operands, has_effect = self.steps[number]
            for earlier in range(number if has_effect else 0):
                if earlier in self.used and self.steps[earlier][2]:
                    self.value_of(earlier)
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


# Each is the body of a function in which `%r` holds 1, and its result.
WRITTEN = {
    "used backwards": ("%0 = @next(%r); %1 = ref_read(%r); (%1, %0)", [4, 4]),
    "inside arithmetic": ("%0 = ref_read(%r) + 10; %1 = 2 * @next(%r); (%1, %0)", [8, 11]),
    "needed by a branch": (
        "%0 = @next(%r); %1 = ref_read(%r); let %v = (if (%1 < %1) { %0 } else { 7 }, %0); (%1, %v.0)",
        [4, 7],
    ),
    "an unused line": ("%0 = @next(%r); %1 = ref_read(%r); (%1,)", [1]),
    "only in a branch": ("%0 = @next(%r); %1 = ref_read(%r); (%1, if (%1 > 0) { %0 } else { 0 })", [1, 4]),
    "within a branch": ("if (%x > 0) { %0 = @next(%r); %1 = @next(%r); (%1, %0) } else { (0, 0) }", [13, 4]),
    "shared by branches": (
        "%0 = @next(%r); %1 = @next(%r); %2 = @next(%r);"
        " if (%x > 0) { (%0, -(%1 + 0 * %2), -%2) } else { (%2, %1, %0) }",
        [4, -13, -40],
    ),
    "captured": (
        "%0 = @next(%r); %1 = @next(%r);"
        " let %f = fn () { if (%x > 0) { %0 - -%1 * 2 } else { -%1 * 2 } }; (%f(), %1, %0)",
        [30, 13, 4],
    ),
    "lines within a line": (
        "%0 = (let %s = %r; %1 = @next(%s); %2 = ref_read(%s) * 2; %2 - %1); %3 = @next(%r); (%3, %0)",
        [13, 4],
    ),
    "a statement between": ("%0 = ref_read(%r); ref_write(%r, 2); %1 = @next(%r); (%1, %0)", [7, 2]),
    "pulled by an unused let": (
        "%0 = @next(%r); let %u = (%1 = ref_read(%r); %1); ref_write(%r, 2); (%0,)",
        [4],
    ),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_lines_with_effects_keep_their_written_order(baton, name):
    body, wanted = WRITTEN[name]
    text = f"{HEAD}def @main(%x: int32) {{ let %r = ref(%x); {body} }}"
    printed = baton("opt", "-", "--verify-each", input=text).stdout
    fixed = baton(
        "lint", "-", "--fix", "--unsafe-fixes", "--select", "unused-let", input=text, expect=None
    ).stdout
    assert results(baton, text) == results(baton, text, "-O3") == wanted
    assert results(baton, printed) == results(baton, fixed) == wanted
    assert baton("opt", "-", input=printed).stdout == printed


def test_lines_that_are_used_in_order_get_no_let(baton):
    text = HEAD + "def @main(%r: ref(int32)) { %0 = @next(%r); %1 = ref_read(%r); (%0, %1) }"
    assert "let" not in baton("opt", "-", input=text).stdout
