"""Programs with open extents that between them reach every kind of variant, each with its answer by NumPy."""

from dataclasses import dataclass

import numpy as np
from numpy_layers import Window, layer_norm

from .cases import Case


@dataclass
class OpenCase(Case):
    """Its shapes hold names. A size is a tuple of their values, in order of first appearance."""

    sizes: tuple = ()
    # Gives the sizes on both sides of a number in the remarks.
    around: object = lambda limit: []

    def values_at(self, size):
        names = dict.fromkeys(
            extent for shape in self.shapes.values() for extent in shape if isinstance(extent, str)
        )
        known = dict(zip(names, size, strict=True))
        shapes = {
            name: [known.get(extent, extent) for extent in shape] for name, shape in self.shapes.items()
        }
        return Case(self.body, self.reference, shapes, self.dtype).draw()

    def weight_values(self):
        values = self.values_at(self.sizes[0])
        return {name: values[name] for name in self.weights}

    def compile(self, baton, *options):
        """Writes model.so."""
        np.savez(baton.folder / "weights.npz", **self.weight_values())
        weights = ["--params", "weights.npz"] if self.weights else []
        return baton("compile", baton.write("model.relay", self.program), *weights, *options)

    def call_at(self, size):
        """Gives the inputs, and a list of the one result."""
        values = self.values_at(size) | self.weight_values()
        wanted = np.asarray(self.exact_result(values)).astype(self.dtype)
        return [value for name, value in values.items() if name not in self.weights], [wanted]


def softmax(x, axis=-1):
    """Unlike that of the other tests, it takes empty rows."""
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def both_sides(*sizes_of, most=5000):
    return lambda limit: [
        size(n) for n in (limit - 1, limit, limit + 1) for size in sizes_of if limit <= most
    ]


def dense(columns, depth, dtype):
    return OpenCase(
        "nn.relu(add(nn.dense(%x, %w), %b))",
        lambda x, w, b: np.maximum(x @ w.T + b, 0),
        {"x": ("n", depth), "w": (columns, depth), "b": (columns,)},
        dtype,
        ("w", "b"),
        sizes=[(1,), (0,), (100,), (1,)],
        around=both_sides(lambda n: (n,), most=2048),
    )


def attention(dtype, batch="b", rows="n", columns="m", **more):
    body = f"""%0 = multiply(nn.batch_matmul(%q, %k, transpose_b=True), cast(0.125f, dtype="{dtype}"));
    nn.batch_matmul(nn.softmax(add(%0, %mask), axis=2), %v, transpose_b=False)"""
    keys = (batch, columns, 32)
    shapes = {"q": (batch, rows, 32), "k": keys, "v": keys, "mask": (rows, columns)}
    return OpenCase(body, lambda q, k, v, mask: softmax(q @ k.mT * 0.125 + mask) @ v, shapes, dtype, **more)


def convolution(groups, sizes):
    window = Window(3, 1, padding=[1] * 4)
    body = f"nn.conv2d(%x, %w, {window.attributes}, groups={groups})"
    shapes = {"x": ("b", 32, "h", "w"), "w": (32, 32 // groups, 3, 3)}
    return OpenCase(body, lambda x, w: window.convolve(x, w, groups), shapes, weights=("w",), sizes=sizes)


OPEN_CASES = {
    "dense": dense(72, 515, "float32"),
    "dense_float16": dense(136, 264, "float16"),
    "dense_int32": dense(24, 40, "int32"),
    "open_depth": OpenCase(
        "nn.dense(%x, %y)",
        lambda x, y: x @ y.T,
        {"x": (20, "k"), "y": (24, "k")},
        sizes=[(0,), (1,), (77,), (9000,), (9001,)],
        around=both_sides(lambda k: (k,), most=40000),
    ),
    "open_batch": OpenCase(
        "nn.batch_matmul(%x, %y, transpose_b=False)",
        lambda x, y: x @ y,
        {"x": ("b", 20, 300), "y": ("b", 300, 24)},
        sizes=[(0,), (1,), (5,)],
        around=both_sides(lambda b: (b,), most=200),
    ),
    "convolution": convolution(1, [(1, 1, 1), (0, 5, 5), (2, 7, 9), (1, 16, 16), (1, 50, 61), (3, 64, 64)]),
    "depthwise": convolution(32, [(1, 1, 1), (2, 7, 9), (1, 8, 8), (1, 64, 64), (1, 64, 63)]),
    "broadcast": OpenCase(
        "multiply(add(%x, %y), %x)",
        lambda x, y: (x + y) * x,
        {"x": ("n", "m"), "y": ("m",)},
        "float16",
        sizes=[(0, 8), (3, 0), (1, 1), (5, 8), (5, 12), (33, 1001), (33, 1000)],
    ),
    "transpose": OpenCase(
        "transpose(%x)",
        lambda x: x.T,
        {"x": ("n", "m")},
        sizes=[(1, 1), (0, 4), (8, 5), (5, 8), (400, 404), (400, 402), (402, 400)],
    ),
    "softmax": OpenCase(
        "nn.softmax(%x)",
        softmax,
        {"x": ("n", "m")},
        sizes=[(0, 5), (5, 0), (1, 1), (70, 36), (2, 9000), (2, 9001)],
        around=both_sides(lambda m: (9, m)),
    ),
    "row_sum": OpenCase(
        "sum(abs(%x), axis=[1])",
        lambda x: np.abs(x).sum(1),
        {"x": ("n", "m")},
        sizes=[(0, 5), (5, 0), (1, 1), (0, 20000), (1, 500003), (32, 13000), (33, 13000)],
        around=both_sides(lambda m: (3, m), most=20000),
    ),
    "column_max": OpenCase(
        "max(%x, axis=[0])",
        lambda x: x.max(0),
        {"x": ("n", "m")},
        "int32",
        sizes=[(1, 1), (4, 0), (5000, 3), (800, 1024), (800, 1025)],
        around=both_sides(lambda n: (n, 40), lambda m: (40, m), most=20000),
    ),
    "layer_norm": OpenCase(
        "nn.layer_norm(%x, %scale, %shift)",
        layer_norm,
        {"x": ("n", 96), "scale": (96,), "shift": (96,)},
        sizes=[(0,), (1,), (77,)],
        around=both_sides(lambda n: (n,)),
    ),
    "attention": attention(
        "float32",
        sizes=[
            (0, 9, 9),
            (2, 0, 9),
            (2, 9, 0),
            (1, 1, 1),
            (2, 9, 1),
            (3, 1, 900),
            (30, 33, 33),
            (2, 600, 600),
        ],
        around=both_sides(lambda m: (2, 20, m), lambda m: (30, 40, m), lambda n: (1, n, 200), most=600),
    ),
    "self_attention_float16": attention(
        "float16", batch=3, columns="n", sizes=[(1,), (7,), (8,), (37,), (128,), (300,)]
    ),
    "batched_attention": attention("float32", rows=37, columns=37, sizes=[(0,), (1,), (50,)]),
}
