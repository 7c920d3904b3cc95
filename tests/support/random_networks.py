"""Seeded networks at awkward sizes, in which every layer is both Relay text and the same arithmetic in NumPy."""

import random

import numpy as np
from guarded_calls import call_guarded
from numpy_layers import Window, layer_norm, softmax

# Primes, and one past a multiple of a vector or a tile, with a few round numbers for the paths that need them.
CHANNELS = [1, 3, 7, 16, 17, 17, 24, 32, 33, 37, 49, 65]
SIDES = [1, 5, 7, 13, 16, 17, 29, 33]
# Relative to a result's largest element. Integers must be exact.
TOLERANCE = {"float32": 1e-4, "float16": 2e-2}


def type_text(array, open_axes=()):
    extents = ("?" if axis in open_axes else str(extent) for axis, extent in enumerate(array.shape))
    return f"Tensor[({', '.join(extents)}), {array.dtype}]"


class Network:
    """A chain of layers on an NCHW tensor. A method that makes a layer gives its text, in which `$` is the layer's
    input, and its function, which computes in float64. No weight's shape depends on the batch or the height."""

    LAYERS = 5

    def __init__(self, seed, dtype):
        self.random, self.numbers, self.dtype = random.Random(seed), np.random.default_rng(seed), dtype
        shape = self.pick(1, 1, 2, 3), self.pick(*CHANNELS), self.pick(*SIDES), self.pick(*SIDES)
        self.open_axes = self.pick((), (), (), (0,), (0, 2), (0, 2, 3), (0, 1, 2, 3))
        self.weights, self.lines, self.functions = {}, ["%0 = %x;"], []
        self.input = self.value = self.draw(shape)
        for number in range(self.LAYERS):
            text, function = self.pick(*self.layers())()
            self.lines.append(f"%{number + 1} = {text.replace('$', f'%{number}')};")
            self.functions.append(function)
            self.value = self.apply(function, self.value)
        # A layer that is returned is stored next to a guard page, and one that is not may be fused.
        self.returned = [self.random.randrange(1, self.LAYERS), self.LAYERS]

    def pick(self, *choices):
        return self.random.choice(choices)

    def apply(self, function, value):
        return function(value.astype("float64")).astype(self.dtype)

    def weight(self, values):
        """Gives its name, and its values for the reference."""
        name = f"w{len(self.weights)}"
        self.weights[name] = values
        return f"%{name}", values.astype("float64")

    def text(self):
        params = [f"%x: {type_text(self.input, self.open_axes)}"]
        params += [f"%{name}: {type_text(values)}" for name, values in self.weights.items()]
        results = ", ".join(f"%{number}" for number in self.returned)
        return "\n".join([f"def @main({', '.join(params)}) {{", *self.lines, f"({results})", "}"])

    def inputs(self):
        """The first input, and a larger one if the extents allow it."""
        batch, channels, height, width = self.input.shape
        if not self.open_axes:
            return [self.input]
        return [self.input, self.draw((batch + 1, channels, height + 4 * (2 in self.open_axes), width))]

    def results(self, x):
        values = [x]
        for function in self.functions:
            values.append(self.apply(function, values[-1]))
        return [values[number] for number in self.returned]

    def window(self):
        size, stride, dilation = self.pick(1, 2, 3, 3, 3, 5), self.pick(1, 1, 1, 2), self.pick(1, 1, 1, 2)
        if min(self.value.shape[2:]) <= (size - 1) * dilation:
            return Window()
        return Window(size, stride, dilation, [self.pick(size // 2, size // 2, 0) for _ in range(4)])

    def filters(self, window):
        """The number of groups, and the shape of a kernel."""
        channels = self.value.shape[1]
        groups = self.pick(1, 1, 1, channels, 2 - channels % 2)
        count = channels if groups == channels > 1 else groups * self.pick(*CHANNELS)
        return groups, (count, channels // groups, window.size, window.size)

    def max_pool(self):
        window = self.window()
        text = f"nn.max_pool2d($, pool_size={[window.size] * 2}, {window.attributes})"
        return text, lambda x: window.over(x, -np.inf).max((4, 5))

    def concatenate(self):
        axis = self.pick(1, 3)
        text, function = self.elementwise()
        return f"concatenate(({text}, $), axis={axis})", lambda x: np.concatenate([function(x), x], axis)

    def rearrange(self):
        widths = [[0, 0], [0, self.pick(0, 1)], [1, 0], [self.pick(0, 3), self.pick(0, 1)]]
        return self.pick(
            ("transpose($, axes=[0, 3, 2, 1])", lambda x: x.swapaxes(1, 3)),
            ("reverse($, axis=3)", lambda x: x[..., ::-1]),
            (f"nn.pad($, 2, pad_width={widths})", lambda x: np.pad(x, widths, constant_values=2)),
            ("strided_slice($, begin=[0], end=[999], strides=[2], axes=[3])", lambda x: x[..., ::2]),
        )


class FloatNetwork(Network):
    def layers(self):
        return [
            *[self.convolution] * 5,
            *[self.elementwise] * 2,
            *(self.residual, self.max_pool, self.average_pool, self.normalise, self.dense, self.attention),
            *(self.concatenate, self.rearrange),
        ]

    def draw(self, shape, scale=1.0):
        return (self.numbers.standard_normal(shape) * scale).astype(self.dtype)

    def inputs(self):
        """Also one with a NaN, which must reach the results that read it and no others."""
        spoiled = self.input.copy()
        spoiled.flat[self.numbers.integers(spoiled.size)] = np.nan
        return [*super().inputs(), spoiled]

    def kernel(self, *shape):
        return self.weight(self.draw(shape, np.prod(shape[1:]) ** -0.5))

    def convolution(self):
        window = self.window()
        groups, shape = self.filters(window)
        (kernel, w), (bias, b) = self.kernel(*shape), self.kernel(shape[0])
        text = f"nn.bias_add(nn.conv2d($, {kernel}, groups={groups}, {window.attributes}), {bias})"
        return text, lambda x: window.convolve(x, w, groups) + b[:, None, None]

    def residual(self):
        channels, window = self.value.shape[1], Window(3, padding=[1] * 4)
        kernel, w = self.kernel(channels, channels, 3, 3)
        return f"nn.conv2d($, {kernel}, {window.attributes}) + $", lambda x: window.convolve(x, w) + x

    def average_pool(self):
        window = self.window()
        text = f"nn.avg_pool2d($, pool_size={[window.size] * 2}, {window.attributes})"
        return text, lambda x: window.over(x).sum((4, 5)) / window.over(np.ones_like(x)).sum((4, 5))

    def elementwise(self):
        return self.pick(
            ("nn.relu($)", lambda x: np.maximum(x, 0)),
            ("$ * sigmoid($)", lambda x: x / (1 + np.exp(-x))),
            (
                "$ + tanh(mean($, axis=[2, 3], keepdims=True))",
                lambda x: x + np.tanh(x.mean((2, 3), keepdims=True)),
            ),
        )

    def normalise(self):
        axis = self.pick(1, 3)
        if self.pick(True, False):
            return f"nn.softmax($, axis={axis})", lambda x: softmax(x, axis)
        (scale, g), (shift, b) = (self.kernel(self.value.shape[axis]) for _ in range(2))
        text = f"nn.layer_norm($, {scale}, {shift}, axis={axis}, epsilon=0.1f)"
        return text, lambda x: layer_norm(x, g, b, axis, epsilon=0.1)

    def dense(self):
        kernel, w = self.kernel(self.pick(*CHANNELS), self.value.shape[3])
        return f"nn.dense($, {kernel})", lambda x: x @ w.T

    def attention(self):
        rows = "reshape($, newshape=[-3, 0, 0])"
        scores = f'nn.batch_matmul({rows}, {rows}, transpose_b=True) * cast(0.03125f, dtype="{self.dtype}")'
        text = f"reshape_like(nn.batch_matmul(nn.softmax({scores}), {rows}), $)"
        return text, lambda x: softmax(x @ x.mT / 32) @ x


class QuantisedNetwork(Network):
    """Its scales are powers of two or three times those, so float64 gives every rounding exactly."""

    def layers(self):
        return [
            *[self.convolution] * 3,
            *[self.elementwise, self.dense, self.concatenate] * 2,
            *(self.max_pool, self.rearrange),
        ]

    def draw(self, shape, dtype=None):
        limits = np.iinfo(dtype or self.dtype)
        return self.numbers.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)

    @property
    def zero(self):
        return 131 if self.dtype == "uint8" else -3

    def saturated(self, values):
        return np.clip(values, np.iinfo(self.dtype).min, np.iinfo(self.dtype).max)

    def requantized(self, text, function):
        scale = 3 / 2.0 ** int(np.log2(np.abs(function(self.value.astype("float64"))).max() + 1) - 4)
        text = f'qnn.requantize({text}, {scale:.24f}f, 0, 1f, {self.zero}, out_dtype="{self.dtype}")'
        return text, lambda x: self.saturated(np.floor(function(x) * scale + 0.5) + self.zero)

    def convolution(self):
        window, zero = self.window(), self.pick(0, 0, 5)
        groups, shape = self.filters(window)
        kernel, w = self.weight(self.draw(shape, "int8"))
        attributes = (
            f"channels={shape[0]}, kernel_size={[window.size] * 2}, groups={groups}, {window.attributes}"
        )
        text = f'qnn.conv2d($, {kernel}, {self.zero}, {zero}, 1f, 1f, {attributes}, out_dtype="int32")'
        return self.requantized(text, lambda x: window.convolve(x - self.zero, w - zero, groups))

    def dense(self):
        kernel, w = self.weight(self.draw((self.pick(*CHANNELS), self.value.shape[3]), "int8"))
        text = f'qnn.dense($, {kernel}, {self.zero}, 0, 1f, 1f, units={len(w)}, out_dtype="int32")'
        return self.requantized(text, lambda x: (x - self.zero) @ w.T)

    def elementwise(self):
        wide, zero = self.pick("int16", "int32", "int64"), self.zero
        real = f'nn.relu(qnn.dequantize($, 0.75f, {zero}, out_dtype="float32"))'
        return self.pick(
            (
                f'cast(cast($, dtype="{wide}") / cast(3, dtype="{wide}"), dtype="{self.dtype}")',
                lambda x: np.trunc(x / 3),
            ),
            (
                f'qnn.quantize({real}, 0.5f, {zero}, out_dtype="{self.dtype}")',
                lambda x: self.saturated(np.floor(np.maximum(x - zero, 0) * 1.5 + 0.5) + zero),
            ),
            (
                f"qnn.add($, reverse($, axis=3), 1f, {zero}, 2f, {zero}, 1f, {zero})",
                lambda x: self.saturated(x + 2 * (x[..., ::-1] - zero)),
            ),
        )


def random_network(seed):
    dtype = ["float32", "int8", "float32", "uint8", "float16"][seed % 5]
    return (FloatNetwork if dtype in TOLERANCE else QuantisedNetwork)(seed, dtype)


def check_network(baton, seed, options, thread_counts):
    """Compiles the seed's network to a library, and compares every call of that with NumPy."""
    network = random_network(seed)
    program = network.text()
    print(program)  # pytest shows it with a failure.
    np.savez(baton.folder / "weights.npz", **network.weights)
    baton("compile", baton.write("net.relay", program), "--params", "weights.npz", "-o", "net.so", *options)
    calls = [([x], network.results(x)) for x in network.inputs()]
    for answers in call_guarded(baton.folder / "net.so", calls, thread_counts):
        for results, (_, expected) in zip(answers, calls, strict=True):
            for got, want in zip(results, expected, strict=True):
                largest = np.abs(np.nan_to_num(want.astype("float64"))).max()
                np.testing.assert_allclose(got, want, rtol=0, atol=TOLERANCE.get(network.dtype, 0) * largest)
