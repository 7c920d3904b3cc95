"""Without --fast-math, no pass moves a constant across a step that rounds, overflows or cancels."""

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
F = np.float32
ROUNDER = 12582912.0  # Adding and subtracting 1.5 * 2^23 rounds a float32 to a whole number.


def program(body, tensors):
    params = ", ".join(f"%{name}: Tensor[{value.shape}, {value.dtype}]" for name, value in tensors.items())
    return f"def @main({params}) {{ {body} }}"


def run(baton, body, x, **weights):
    [result] = baton.run(program(body, {"x": x, **weights}), {"x": x}, params=weights)
    return result


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(F)


def batch_norm(data):
    return f"nn.batch_norm({data}, %gamma, %beta, %mean, %variance, epsilon=0f).0"


@pytest.mark.parametrize(
    ("body", "rounded"),
    [
        ("nn.dense(%x, %w) + {c}f + -{c}f", lambda x, w: np.rint(x @ w.T)),
        ("(nn.dense(%x, %w) + {c}f + -{c}f) * 0.3f", lambda x, w: np.rint(x @ w.T) * F(0.3)),
        ("(nn.relu(nn.dense(%x, %w) + {c}f) - {c}f) * 0.3f", lambda x, w: np.rint(x @ w.T) * F(0.3)),
        ("nn.dense(%x * 3f + {c}f + -{c}f, %w)", lambda x, w: np.rint(x * 3) @ w.T),
    ],
)
def test_a_rounding_step_stays(baton, body, rounded):
    x, w = normal(5, 8), normal(4, 8)
    np.testing.assert_allclose(run(baton, body.format(c=ROUNDER), x, w=w), rounded(x, w), atol=1e-5)


def test_whole_numbered_filters_give_exact_sums_under_a_scale(baton):
    x = RANDOM.integers(0, 255, (1, 1, 9, 9)).astype(F)
    w = F([[1, 3, 1], [3, -16, 3], [1, 3, 1]]).reshape(1, 1, 3, 3)
    sums = (np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3)) * w[0, 0]).sum((-1, -2))
    np.testing.assert_array_equal(run(baton, "nn.conv2d(%x, %w) * 0.1f", x, w=w), sums * F(0.1))
    np.testing.assert_array_equal(run(baton, "nn.conv2d(%x * 10f, %w)", x / 2, w=w), sums * 5)


def test_a_row_that_a_scale_and_a_bias_make_zero_gives_zero(baton):
    scale = np.abs(normal(64)) + F(0.1)
    x = np.full((2, 64), 37, F)
    result = run(baton, "nn.dense(%x * %s + %b, %w)", x, s=scale, b=-(37 * scale), w=normal(4, 64))
    assert not result.any()


@pytest.mark.parametrize(("data", "weight", "scale"), [(1e-30, 1e30, 1e10), (1e30, 1e-30, 1e-20)])
def test_a_scaled_weight_neither_overflows_nor_vanishes(baton, data, weight, scale):
    x, w = normal(2, 8) * F(data), normal(4, 8) * F(weight)
    x[0] = 0
    w[:, 0] = 1e-30
    result = run(baton, "nn.dense(%x, %w) * %s", x, w=w, s=F([scale, scale, scale, 0]))
    np.testing.assert_allclose(result, (x @ w.T) * F([scale, scale, scale, 0]), rtol=1e-4)


def test_a_batch_norm_takes_off_a_large_mean_before_it_scales(baton):
    steps = RANDOM.integers(-9, 9, (6, 3)).astype(F)
    gamma, beta, mean, variance = normal(3), normal(3), F([1e6, -4e6, 0]), F([3, 0.7, 2])
    result = run(baton, batch_norm("%x"), steps + mean, gamma=gamma, beta=beta, mean=mean, variance=variance)
    np.testing.assert_allclose(result, steps / np.sqrt(variance) * gamma + beta, atol=1e-5)


@pytest.mark.parametrize(
    ("layer", "mean"),
    [("nn.conv2d(%x, %w)", 1), ("nn.conv2d(%x, %w)", 1000), ("nn.bias_add(nn.conv2d(%x, %w), %beta)", 1)],
)
def test_a_batch_norm_folds_into_its_convolution(baton, layer, mean):
    weights = {"w": normal(4, 3, 3, 3), "beta": normal(4), "mean": normal(4) * mean}
    weights |= {"gamma": F([1.5, 0, -0.3, 1e-9]), "variance": F([1, 2, 3, 4])}
    weights["w"][1] = 0
    np.savez(baton.folder / "w.npz", **weights)
    path = baton.write("a.relay", program(batch_norm(layer), {"x": normal(1, 3, 8, 8), **weights}))
    optimised = baton("compile", path, "--params", "w.npz", "--emit", "relay").stdout
    assert "nn.conv2d" in optimised and "multiply" not in optimised and "batch_norm" not in optimised
