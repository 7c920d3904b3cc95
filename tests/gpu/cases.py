"""Small programs that between them reach every GPU schedule, each with its answer by NumPy."""

from dataclasses import dataclass, field

import numpy as np
from numpy_layers import Window, layer_norm, softmax

TOLERANCE = {"float16": 4e-3, "float32": 1e-5, "float64": 1e-13}


@dataclass
class Case:
    body: str
    reference: object
    shapes: dict
    dtype: str = "float32"
    weights: tuple = ()
    # The shapes in the signature, where they are not those of the values.
    declared: dict = field(default_factory=dict)

    @property
    def program(self):
        def tensor(name):
            shape = ", ".join(map(str, self.declared.get(name, self.shapes[name])))
            return f"%{name}: Tensor[({shape}), {self.dtype}]"

        return f'#[version = "0.0.5"]\ndef @main({", ".join(map(tensor, self.shapes))}) {{\n{self.body}\n}}\n'

    def draw(self):
        random = np.random.default_rng(0)
        scale = 1 if self.dtype.startswith("float") else 20
        return {
            name: (random.standard_normal(shape) * scale).astype(self.dtype)
            for name, shape in self.shapes.items()
        }

    def run(self, baton, values, *options):
        """Gives the result, and the one that is expected."""
        inputs = {name: value for name, value in values.items() if name not in self.weights}
        (got,) = baton.run(
            self.program, inputs, *options, params={name: values[name] for name in self.weights}
        )
        return got, self.exact_result(values)

    def exact_result(self, values):
        exact = "float64" if self.dtype.startswith("float") else "int64"
        return self.reference(**{name: value.astype(exact) for name, value in values.items()})


def dense(rows, columns, depth, dtype, **more):
    shapes = {"x": (rows, depth), "w": (columns, depth), "b": (columns,)}
    body = "nn.relu(add(nn.dense(%x, %w), %b))"
    return Case(body, lambda x, w, b: np.maximum(x @ w.T + b, 0), shapes, dtype, ("w", "b"), **more)


def convolution(x, filters, size, stride, dtype, groups=1):
    window = Window(size, stride, padding=[size // 2] * 4)
    body = f"nn.conv2d(%x, %w, {window.attributes}, groups={groups})"
    shapes = {"x": x, "w": (filters, x[1] // groups, size, size)}
    return Case(body, lambda x, w: window.convolve(x, w, groups), shapes, dtype, ("w",))


def attention(heads, length, dtype):
    body = f"""%0 = multiply(nn.batch_matmul(%q, %k, transpose_b=True), cast(0.125f, dtype="{dtype}"));
    nn.batch_matmul(nn.softmax(add(%0, %mask), axis=2), %v, transpose_b=False)"""
    shapes = {**dict.fromkeys("qkv", (heads, length, 32)), "mask": (length, length)}
    return Case(body, lambda q, k, v, mask: softmax(q @ k.mT * 0.125 + mask) @ v, shapes, dtype)


def normalisation(shape, dtype):
    shapes = {"x": shape, "scale": shape[-1:], "shift": shape[-1:]}
    return Case("nn.layer_norm(%x, %scale, %shift)", layer_norm, shapes, dtype)


CASES = {
    "broadcast": Case("multiply(add(%x, %y), %x)", lambda x, y: (x + y) * x, {"x": (90, 7, 64), "y": (7, 1)}),
    "odd_elementwise": Case("tanh(%x)", lambda x: np.tanh(x), {"x": (3, 7, 11)}, "float16"),
    "transpose": Case("transpose(%x, axes=[0, 2, 1])", lambda x: x.mT, {"x": (16, 200, 160)}),
    "integer_division": Case(
        "floor_divide(%x, bitwise_or(%y, 1i16))",
        lambda x, y: x // (y | 1),
        {"x": (999,), "y": (999,)},
        "int16",
    ),
    "concatenate": Case(
        "concatenate((%x, %y), axis=1)", lambda x, y: np.hstack([x, y]), {"x": (9, 5), "y": (9, 12)}
    ),
    "max_pool": Case(
        "nn.max_pool2d(%x, pool_size=[3, 3], strides=[2, 2], padding=[1, 1])",
        lambda x: Window(3, 2, padding=[1] * 4).over(x, -np.inf).max((4, 5)),
        {"x": (2, 8, 15, 16)},
    ),
    "row_sum": Case("sum(%x, axis=[1])", lambda x: x.sum(1), {"x": (37, 1001)}),
    "column_max": Case("max(%x, axis=[0])", lambda x: x.max(0), {"x": (300, 70)}, "int32"),
    "long_sum": Case("sum(abs(%x))", lambda x: np.abs(x).sum(), {"x": (301, 1004)}),
    "softmax": Case("nn.softmax(%x)", softmax, {"x": (33, 130)}),
    "softmax_across": Case("nn.softmax(%x, axis=1)", lambda x: softmax(x, 1), {"x": (2, 21, 50)}, "float16"),
    "layer_norm": normalisation((20, 768), "float16"),
    "long_layer_norm": normalisation((5, 9000), "float32"),
    "matrix_vector": dense(1, 100, 512, "float32"),
    "dense": dense(70, 136, 96, "float32"),
    "dense_float16": dense(200, 136, 264, "float16"),
    "large_dense_float16": dense(2000, 520, 520, "float16"),
    "dense_odd": dense(33, 19, 45, "float16"),
    "dense_deep": dense(16, 24, 4000, "float32"),
    "dense_deep_float16": dense(49, 64, 4608, "float16"),
    "dense_float64": dense(20, 24, 30, "float64"),
    "dense_int32": dense(20, 24, 300, "int32"),
    "batch_matmul": Case(
        "nn.batch_matmul(%x, %y, transpose_a=True, transpose_b=False)",
        lambda x, y: x.mT @ y,
        {"x": (3, 40, 24), "y": (3, 40, 50)},
        "float16",
    ),
    "convolution": convolution((2, 16, 13, 13), 40, 3, 1, "float32"),
    "convolution_float16": convolution((2, 64, 14, 14), 72, 3, 2, "float16"),
    "first_convolution": convolution((1, 3, 40, 40), 32, 7, 2, "float16"),
    "grouped_convolution": convolution((1, 32, 9, 9), 32, 3, 1, "float32", groups=2),
    "depthwise": convolution((4, 48, 28, 28), 48, 3, 1, "float16", groups=48),
    "attention": attention(3, 64, "float16"),
    "odd_attention": attention(2, 37, "float32"),
    "any_rows_dense": dense(50, 32, 64, "float32", declared={"x": ("?", 64)}),
    "any_depth_dense": Case(
        "nn.dense(%x, %y)",
        lambda x, y: x @ y.T,
        {"x": (900, 75), "y": (520, 75)},
        "float16",
        declared={"x": (900, "?"), "y": (520, "?")},
    ),
    "any_shape_softmax": Case("nn.softmax(%x)", softmax, {"x": (6, 77)}, declared={"x": ("?", "?")}),
}
