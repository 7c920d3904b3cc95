"""PrimFuncs that people write: they run, and each kind of fault is located."""

import json
import re

import numpy as np
import pytest

KERNEL = """prim def @f(%a: Tensor[(4, 8), float32], %n: Tensor[(m), int32]) {{
  buffer %out: float32[4];
  for %i in parallel(4) {{
    {}
  }}
  return %out;
}}
"""


def test_the_manual_example_runs_and_prints_back(baton):
    manual = (baton.root / "docs/loops.md").read_text()
    text = re.search(r"```relay\n(.*?)```", manual, re.DOTALL)[1]
    x = np.random.default_rng(0).standard_normal((3, 8), "float32")
    for program in (text, baton("opt", "-", input=text).stdout):
        [result] = baton.run(program, {"x": x})
        np.testing.assert_allclose(result, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("%out[%i] = %a[%i, 0, 0];", "`%a` has rank 2, but this gives it 3 indices"),
        ("%out[%i] = %a[%i + 1, 0];", "this index reaches 4, but the extent is 4"),
        ("%out[%i] = sum(%k < 9, %a[%i, %k]);", "this index reaches 8"),
        ("%out[%i] = %a[0.5f, 0];", "an index is an integer"),
        ("%out[%i] = %n[0];", "`%out` holds float32, but this is"),
        ("%out[%i] = %a;", "is a buffer, not a value"),
        ("%out[%i] = %i[0];", "is a value, not a buffer"),
        ("%out[%i] = %b[0];", "`%b` is not defined here"),
        ("%out[%i] = exq(1f);", "no function named `exq`"),
        ("%out[%i] = min(1f);", "`min` takes 2 arguments"),
        ("%out[%i] = shl(%a[0], 1);", "works on integers"),
        ("%out[%i] = bitcast(float32, %i);", "differ in size"),
        ("let %v = load(%a[0], 4) + load(%a[0], 8);", "has 8 lanes"),
        ("%a[0] = 1f;", "is a parameter"),
        ("%i = 1;", "cannot be assigned"),
        ("if (%i) {}", "expected a bool"),
        ("for %j in 4 {}", "the kind of loop"),
        ("for %j in parallel(4) {}", "do not nest"),
        ("for %j in unrolled(%m) {}", "constant extent"),
        ("local %t: float32[%m];", "constant extents"),
        ("local %t: float8[1];", "not a dtype"),
        ("axis %k; %0 = %a[0, %k]; %out[%i] = %0;", "outside a reduction"),
        ("return %out;", "only at the end"),
        ("%out[%i] = 1f", "expected `;`"),
    ],
)
def test_faults(baton, statement, message):
    path = baton.write("a.relay", KERNEL.format(statement))
    [error] = json.loads(baton("check", path, "--output-format", "json", expect=1).stdout)
    assert error["line"] == 4 and message in error["message"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prim def @f() { buffer %t: int8[1]; }", "ends by returning"),
        ("prim def @f(%a: int8) { return %a; }", "cannot be returned"),
        ("prim def @f() -> int8 { buffer %t: int8[1]; return %t; }", "returns `Tensor[(1), int8]`"),
        ("prim def @f(%a) { buffer %t: int8[]; return %t; }", "needs a tensor type"),
    ],
)
def test_faulty_signatures(baton, text, message):
    assert message in baton("check", baton.write("a.relay", text), expect=1).stdout


def test_a_guarded_index_may_seem_out_of_range(baton):
    text = KERNEL.format("if (%i < 3) { %out[%i + 1] = when(%i > 0, %a[%i - 1, 0], 0f); }")
    assert "select(" in baton("opt", "-", input=text).stdout
