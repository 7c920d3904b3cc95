"""Kernels share one variable for extents that must be equal, and still broadcast those that need not be."""

import numpy as np

RESIDUAL = """
def @main(%x: Tensor[(?, ?, 8), float32], %w: Tensor[(8, 8), float32]) {
  %0 = nn.dense(reshape(nn.softmax(%x), newshape=[-3, 8]), %w);
  %1 = nn.dense(%0, %w);
  add(dyn.reshape(%1, shape_of(%x, dtype="int64"), allowzero=True), %x)
}
"""


def test_a_residual_needs_no_broadcast(baton):
    x, w = np.float32(np.arange(48).reshape(2, 3, 8) % 5), np.float32(np.eye(8) * 2)
    [got] = baton.run(RESIDUAL, {"x": x, "w": w})
    np.testing.assert_allclose(got, 4 * np.exp(x) / np.exp(x).sum(-1, keepdims=True) + x, rtol=1e-5)
    assert "do not broadcast" not in baton("compile", "program.relay", "--emit", "loops").stdout


def test_unrelated_extents_still_broadcast(baton):
    text = """
    def @main(%x: Tensor[(?, 2), float32], %y: Tensor[(?, 2), float32]) {
      %0 = nn.softmax(%x) + %y;
      (%0 + %x, %0 + strided_slice(%0, begin=[0], end=[1], strides=[1]))
    }
    """
    x, y = np.float32([[0, 0]]), np.float32([[1, 2], [3, 4], [5, 6]])
    first, second = baton.run(text, {"x": x, "y": y})
    np.testing.assert_allclose(first, y + 0.5)
    np.testing.assert_allclose(second, y + y[:1] + 1)
