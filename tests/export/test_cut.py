"""`baton export --from` and `--to`, written as Relay text."""

import numpy as np
import pytest
from onnx_models import floats

DUMP = """
def @main(%x: Tensor[(2, 4), float32], %v1_w: Tensor[(3, 4), float32], %b: Tensor[(3), float32]) {
  %0 = nn.dense(%x, %v1_w) /* span=fc:0:0 */;
  %1 = add(%0, %b) /* span=fc:0:0 */;
  %2 = nn.relu(%1) /* span=act:0:0 */;
  %3 = split(%2, indices_or_sections=[1], axis=1) /* span=halves:0:0 */;
  %4 = %3.0;
  %5 = %3.1;
  let %product = multiply(%4, %5);
  negative(%product)
}
"""

PARTITIONED = """
def @main(%x: Tensor[(4), float32]) {
  %0 = @first(%x);
  %1 = @second(%0);
  abs(%1)
}
def @first(%a: Tensor[(4), float32], Compiler="vendor", Primitive=1, global_symbol="first") {
  %2 = negative(%a) /* span=inner:0:0 */;
  exp(%2)
}
def @second(%c: Tensor[(4), float32], Compiler="vendor", Primitive=1, global_symbol="second") {
  %3 = fn (%p: Tensor[(4), float32], Composite="vendor.pair") { %4 = sqrt(%p); negative(%4) };
  %3(%c)
}
"""

X, W, B = floats(2, 4), floats(3, 4), floats(3)
LINEAR = X @ W.T + B
ACTIVE = np.maximum(LINEAR, 0)


def cut(baton, program, inputs, *options):
    """The text of the part, and its results."""
    baton("export", baton.write("whole.relay", program), "-o", "part.relay", *options)
    np.savez(baton.folder / "inputs.npz", **inputs)
    baton("run", "part.relay", "--inputs", "inputs.npz", "--output", "out.npz")
    with np.load(baton.folder / "out.npz") as results:
        return (baton.folder / "part.relay").read_text(), list(results.values())


@pytest.mark.parametrize(
    ("options", "inputs", "expected"),
    [
        (["--to", "fc"], {"x": X}, [LINEAR]),
        (["--to", "%0,act"], {"x": X}, [X @ W.T, ACTIVE]),
        (["--to", "halves"], {"x": X}, [ACTIVE[:, :1], ACTIVE[:, 1:]]),
        (["--from", "fc", "--to", "2"], {"fc": LINEAR}, [ACTIVE]),
        (["--from", "product"], {"product": X[:, :2]}, [-X[:, :2]]),
        (["--from", "0", "--to", "1"], {"0": LINEAR}, [LINEAR + B]),
        (["--from", "b", "--to", "fc"], {"x": X, "b": 2 * B}, [LINEAR + B]),
    ],
)
def test_a_part_gives_the_values_of_the_whole(baton, options, inputs, expected):
    np.savez(baton.folder / "weights.npz", **{"1_w": W, "b": B})
    _, results = cut(baton, DUMP, inputs, "--params", "weights.npz", *options)
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


def test_only_the_partition_that_a_name_lies_in_is_opened(baton):
    x = floats(4)
    text, (result,) = cut(baton, PARTITIONED, {"inner": x}, "--from", "inner")
    assert "@first" not in text
    assert "def @second" in text
    np.testing.assert_allclose(result, np.sqrt(np.exp(x)), rtol=1e-5)


def test_a_name_within_a_composite_function_is_found(baton):
    x = floats(4)
    _, (result,) = cut(baton, PARTITIONED, {"x": x}, "--to", "%4")
    np.testing.assert_allclose(result, np.sqrt(np.exp(-x)), rtol=1e-5)


def test_a_part_keeps_the_writes_that_it_reads(baton):
    program = """
    def @main(%x: float32) {
      let %cell = ref(%x);
      let %_ = ref_write(%cell, %x + 1f);
      let %seen = ref_read(%cell);
      %seen * 2f
    }"""
    assert cut(baton, program, {"x": np.float32(3)}, "--to", "seen")[1] == [4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--to", "halfes"], "no tensor, binding or layer called `halfes`; did you mean `halves`?"),
        (["--from", "act", "--to", "fc"], "no result of the cut depends on `act`"),
    ],
)
def test_a_faulty_cut_is_refused(baton, options, message):
    done = baton("export", baton.write("whole.relay", DUMP), "-o", "part.relay", *options, expect=2)
    assert message in done.stderr
    assert not (baton.folder / "part.relay").exists()


def test_a_branch_cannot_be_cut(baton):
    program = "def @main(%c: bool, %x: float32) { if (%c) { let %inner = exp(%x); %inner } else { %x } }"
    done = baton("export", baton.write("whole.relay", program), "-o", "part.relay", "--to", "inner", expect=2)
    assert "lies within a branch" in done.stderr


def test_the_source_is_not_replaced(baton):
    baton("export", baton.write("whole.relay", DUMP), "-o", "whole.relay", "--to", "fc", expect=2)
    assert (baton.folder / "whole.relay").read_text() == DUMP
