"""Streamed attention, in each spelling and at awkward sizes, against plain loops."""

import numpy as np
import pytest
from guarded_calls import call_guarded

# Batch, queries and keys: one token on short and long caches, prompts of several chunks, and nothing at all.
SIZES = [
    (1, 1, 1),
    (1, 1, 101),
    (2, 1, 700),
    (1, 2, 65),
    (3, 7, 33),
    (1, 37, 130),
    (1, 101, 20),
    (1, 0, 4),
    (1, 3, 0),
]

HEAD = """
def @main(
  %q: Tensor[(n, 6, t, {size}), float32],
  %k: Tensor[(n, 2, s, {size}), {dtype}],
  %v: Tensor[(n, 2, s, {width}), {dtype}],
  %mask: Tensor[(n, 1, t, s), bool],
) {{
  let %flat_q = reshape(%q, newshape=[-3, -2]);
  let %flat_v = reshape(repeat(cast(%v, dtype="float32"), repeats=3, axis=1), newshape=[-3, -2]);
  let %keys = repeat(cast(%k, dtype="float32"), repeats=3, axis=1);
"""
SPELLINGS = {
    "masked by a choice": """
  let %products = nn.batch_matmul(%flat_q, reshape(%keys, newshape=[-3, -2]), transpose_b=True);
  let %scores = where(%mask, tanh(reshape(%products, newshape=[-4, -1, 6, -2]) * 0.1f) * 9f, log(0f));
  let %weights = nn.softmax(%scores);
""",
    "as PyTorch exports it": """
  let %scaled = reshape(transpose(%keys, axes=[0, 1, 3, 2]) * 0.3f, newshape=[-3, -2]);
  let %products = nn.batch_matmul(%flat_q, %scaled, transpose_b=False);
  let %soft = nn.softmax(reshape(%products, newshape=[-4, -1, 6, -2]) + where(%mask, 0f, log(0f)));
  let %weights = where(isnan(%soft), 0f, %soft);
""",
}
TAIL = "  nn.batch_matmul(reshape(%weights, newshape=[-3, -2]), %flat_v, transpose_b=False) + 1f\n}"


def compile_both(baton, spelling, *options, size=24, width=24, dtype="float32"):
    baton.write("net.relay", HEAD.format(size=size, width=width, dtype=dtype) + SPELLINGS[spelling] + TAIL)
    baton("compile", "net.relay", "-o", "plain.so", "-O0")
    remarks = baton("compile", "net.relay", "-o", "fast.so", "--remarks", *options).stderr
    assert "chose streamed attention" in remarks
    return remarks


def draw(sizes, size=24, width=24, dtype="float32"):
    random, (n, t, s) = np.random.default_rng(sizes), sizes
    mask = random.random((n, 1, t, s)) < 0.7
    mask[:, :, 1:2] = False
    shapes = [(n, 6, t, size), (n, 2, s, size), (n, 2, s, width)]
    q, k, v = (random.standard_normal(shape, np.float32) for shape in shapes)
    return [q, k.astype(dtype), v.astype(dtype), mask]


def check(baton, input_sets):
    calls = []
    for inputs in input_sets:
        np.savez(baton.folder / "x.npz", **dict(zip(["q", "k", "v", "mask"], inputs, strict=True)))
        baton("run", "plain.so", "--inputs", "x.npz", "--output", "y.npz")
        calls.append((inputs, [np.load(baton.folder / "y.npz")["output_0"]]))
    for answers in call_guarded(baton.folder / "fast.so", calls, [1, 3]):
        for (got,), (inputs, (want,)) in zip(answers, calls, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=2e-5, err_msg=str(inputs[3].shape))


@pytest.mark.parametrize(
    ("spelling", "heads"),
    [
        ("masked by a choice", {"size": 24, "width": 80}),
        ("as PyTorch exports it", {"size": 64, "width": 7, "dtype": "float16"}),
    ],
)
def test_every_size_keeps_the_answer(baton, spelling, heads):
    remarks = compile_both(baton, spelling, **heads)
    assert "`repeat" not in remarks
    check(baton, [draw(sizes, **heads) for sizes in SIZES])


def test_huge_and_undefined_values_reach_only_their_readers(baton):
    compile_both(baton, "masked by a choice")
    input_sets = [draw((2, 1, 200)), draw((2, 9, 200))]
    for q, k, v, mask in input_sets:
        q[0, 0, 0, 0] = np.nan
        k[1, 0, 5], mask[1, :, :, 5] = np.nan, False
        v[0, 1, 150, 3], v[1, 1, 7, 2] = np.nan, 1e30
    check(baton, input_sets)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_blocks_that_a_mask_hides_change_nothing(baton, spelling):
    compile_both(baton, spelling)
    assert "%hidden" in baton("compile", "net.relay", "--emit", "loops").stdout
    input_sets = [draw((2, 150, 210)) for _ in range(3)]
    behind = np.arange(60, 210)[:, None] - np.arange(210)
    for inputs, window in zip(input_sets, [999, 20, 999], strict=True):
        inputs[3][:] = (behind >= 0) & (behind < window)
        inputs[3][1, :, :40] = False
    input_sets[2][2][0, 1, 209, 3] = np.nan
    check(baton, input_sets)
