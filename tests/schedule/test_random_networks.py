"""Seeded networks of awkward sizes give the same answer at -O3 as at -O0. BATON_SEEDS=FIRST:END runs others."""

import os
import random

import numpy as np
import pytest

SEEDS = range(*map(int, os.environ.get("BATON_SEEDS", "0:12").split(":")))


class Network:
    """A chain of layers on an NCHW tensor, whose batch and height may be left open."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        pick = self.random.choice
        self.shape = [
            pick([1, 1, 2, 3]),
            pick([1, 3, 16, 24, 37]),
            pick([5, 14, 28, 45]),
            pick([7, 16, 33, 56]),
        ]
        self.input = self.numbers.standard_normal(self.shape, np.float32)
        self.open = pick([(), (), (), (0,), (0, 2)])
        self.weights, self.lines = {}, ["%0 = %x"]

    def weight(self, *shape, scale=1.0):
        name = f"w{len(self.weights)}"
        self.weights[name] = self.numbers.standard_normal(shape, np.float32) * np.float32(scale)
        return f"%{name}"

    def window(self):
        """Attributes for a random window, and its size; updates the shape."""
        size, stride, dilation = (
            self.random.choice(options) for options in ([1, 2, 3, 3, 3, 5], [1, 1, 1, 2], [1, 1, 1, 2])
        )
        reach = (size - 1) * dilation
        pads = [self.random.choice([size // 2, size // 2, 0]) for _ in range(4)]
        if min(self.shape[2:]) <= reach:
            return "padding=[0, 0]", 1
        for i in (0, 1):
            self.shape[2 + i] = (self.shape[2 + i] + pads[i] + pads[2 + i] - reach - 1) // stride + 1
        return f"strides=[{stride}, {stride}], dilation=[{dilation}, {dilation}], padding={pads}", size

    def conv(self, x):
        channels = self.shape[1]
        groups = self.random.choice([1, 1, channels, 2 if channels % 2 == 0 else 1])
        self.shape[1] = (
            channels if groups == channels > 1 else groups * self.random.choice([3, 16, 20, 48, 96])
        )
        attrs, size = self.window()
        weight = self.weight(
            self.shape[1], channels // groups, size, size, scale=(groups / channels) ** 0.5 / size
        )
        return (
            f"nn.bias_add(nn.conv2d({x}, {weight}, groups={groups}, {attrs}), {self.weight(self.shape[1])})"
        )

    def pool(self, x):
        attrs, size = self.window()
        return f"nn.{self.random.choice(['max', 'avg'])}_pool2d({x}, pool_size=[{size}, {size}], {attrs})"

    def residual(self, x):
        channels = self.shape[1]
        return f"nn.conv2d({x}, {self.weight(channels, channels, 3, 3, scale=0.3 / channels**0.5)}, padding=[1, 1]) + {x}"

    def pointwise(self, x):
        return self.random.choice(
            [f"nn.relu({x})", f"{x} * sigmoid({x})", f"{x} * tanh(mean({x}, axis=[2, 3], keepdims=True))"]
        )

    def normalise(self, x):
        axis = self.random.choice([1, 3])
        scale, shift = self.weight(self.shape[axis]), self.weight(self.shape[axis])
        return self.random.choice(
            [
                f"nn.softmax({x}, axis={axis})",
                f"nn.layer_norm({x}, {scale}, {shift}, axis={axis}, epsilon=0.1f)",
            ]
        )

    def concatenate(self, x):
        weight = self.weight(9, self.shape[1], 1, 1, scale=self.shape[1] ** -0.5)
        self.shape[1] += 9
        return f"concatenate((nn.conv2d({x}, {weight}), {x}), axis=1)"

    def dense(self, x):
        width, self.shape[3] = self.shape[3], self.random.choice([8, 19, 40])
        return f"nn.dense({x}, {self.weight(self.shape[3], width, scale=width**-0.5)})"

    def attend(self, x):
        rows = f"reshape({x}, newshape=[-3, 0, 0])"
        scores = f"nn.softmax(nn.batch_matmul({rows}, {rows}, transpose_b=True) * 0.05f)"
        return f"reshape_like(nn.batch_matmul({scores}, {rows}), {x})"

    def rearrange(self, x):
        if self.random.random() < 0.5 and self.shape[1] % 2 == 0:
            halves = f"reshape({x}, newshape=[0, -4, 2, -1, -2])"
            return f"reshape(transpose({halves}, axes=[0, 2, 1, 3, 4]), newshape=[0, -3, -2])"
        if 2 in self.open:
            return f"reverse({x}, axis=3)"
        self.shape[2], self.shape[3] = self.shape[3], self.shape[2]
        return f"transpose({x}, axes=[0, 1, 3, 2])"

    def text(self):
        layers = [self.conv] * 5 + [self.pointwise] * 2
        layers += [
            self.pool,
            self.residual,
            self.normalise,
            self.concatenate,
            self.dense,
            self.attend,
            self.rearrange,
        ]
        for step in range(6):
            self.lines.append(f"%{step + 1} = {self.random.choice(layers)(f'%{step}')}")
        shape = ", ".join("?" if axis in self.open else str(n) for axis, n in enumerate(self.input.shape))
        params = [f"%x: Tensor[({shape}), float32]"]
        params += [
            f"%{name}: Tensor[({', '.join(map(str, w.shape))}), float32]" for name, w in self.weights.items()
        ]
        return f"def @main({', '.join(params)}) {{\n" + ";\n".join(self.lines) + ";\n%6\n}"


@pytest.mark.parametrize("seed", SEEDS)
def test_optimised_network_matches_plain_loops(baton, seed):
    network = Network(seed)
    program = network.text()
    (want,), (got,) = (
        baton.run(program, {"x": network.input}, level, params=network.weights) for level in ("-O0", "-O3")
    )
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * np.abs(want).max(), err_msg=program)
