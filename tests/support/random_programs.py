"""A seeded generator of well-typed programs, rich in what passes look for and in what they must leave alone."""

import base64
import json
import random
import struct
from dataclasses import dataclass

import numpy as np

TYPE_CODES = {"i": 0, "u": 1, "f": 2}


def metadata(tensors):
    """The `#[metadata]` section that holds these arrays as `meta[relay.Constant][N]`."""
    nodes = [
        {"type_key": ""},
        {"type_key": "Map", "keys": ["relay.Constant"], "data": [2]},
        {"type_key": "Array", "data": list(range(3, 3 + len(tensors)))},
        *({"type_key": "relay.Constant", "attrs": {"data": str(i)}} for i in range(len(tensors))),
    ]
    records = [
        struct.pack(
            f"<QQiiiBBH{t.ndim}qq",
            *(0xDD5E40F096B4A13F, 0, 1, 0, t.ndim, TYPE_CODES[t.dtype.kind], 8 * t.itemsize, 1),
            *t.shape,
            t.nbytes,
        )
        + t.tobytes()
        for t in tensors
    ]
    arrays = [base64.b64encode(record).decode() for record in records]
    return "\n#[metadata]\n" + json.dumps({"root": 1, "nodes": nodes, "b64ndarrays": arrays})


@dataclass(frozen=True)
class Value:
    """A float32 tensor in NCHW. Only `exact` ones, which no pass may round differently, are cast to integers."""

    name: str
    shape: tuple
    exact: bool = False

    def __str__(self):
        return self.name

    @property
    def type(self):
        return f"Tensor[{self.shape}, float32]"

    @property
    def channels(self):
        return self.shape[1]


class Program:
    """Each motif takes a value and gives another. `@main` returns every value that a top-level motif gave."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.arrays = np.random.default_rng(seed)
        self.lines, self.globals, self.constants = [], [], []
        self.count = 0
        image = Value("%image", (self.pick(1, 2), self.pick(2, 3), self.pick(5, 6), self.pick(4, 7)), True)
        self.inputs = {"image": 3 * self.normal(image.shape), "flag": np.array(self.pick(True, False))}
        motifs = [getattr(self, name) for name in dir(self) if name.startswith("motif_")]
        self.random.shuffle(motifs)
        values = [image]
        for motif in motifs:
            values.append(motif(self.pick(image, values[-1], self.pick(*values))))
        results = ", ".join(map(str, values[1:]))
        self.text = "\n".join(
            [
                '#[version = "0.0.5"]',
                "def @unused(%x: int32) { %x + 1 }",
                *self.globals,
                f"def @main(%image: {image.type}, %flag: bool) {{",
                *self.lines,
                f"({results})",
                "}",
            ]
        ) + metadata(self.constants)

    def pick(self, *choices):
        return self.random.choice(choices)

    def normal(self, shape):
        return self.arrays.standard_normal(shape).astype(np.float32)

    def constant(self, array):
        self.constants.append(np.asarray(array))
        return f"meta[relay.Constant][{len(self.constants) - 1}]"

    def weight(self, *shape):
        return self.constant(self.normal(shape) / np.float32(np.sqrt(np.prod(shape[1:]))))

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def bind(self, text, let=False):
        let = let or self.random.random() < 0.15
        name = self.fresh("%v" if let else "%")
        self.lines.append(f"{'let ' * let}{name} = {text};")
        return name

    def like(self, x, text, exact=False):
        return Value(self.bind(text), x.shape, exact and x.exact)

    def block(self, x, before=""):
        """Braces round a few steps that keep the shape."""
        outer, self.lines = self.lines, [before]
        for _ in range(self.pick(1, 2)):
            x = self.pick(self.elementwise, self.scale, self.motif_casts, self.motif_reshapes)(x)
        inner, self.lines = self.lines, outer
        return "{ " + " ".join(inner) + f" {x} }}"

    def elementwise(self, x):
        form = self.pick(
            *("nn.relu({0})", "tanh({0})", "clip({0}, a_min=-1f, a_max=2f)", "{0} * 1f", "{0} + {0}"),
            *("nn.leaky_relu({0}, alpha=0.1f)", "negative(negative({0}))", "maximum({0}, zeros_like({0}))"),
        )
        return self.like(x, form.format(x))

    def scale(self, x):
        factors = self.normal((x.channels, 1, 1))
        return self.like(x, f"multiply({x}, {self.constant(self.pick(factors, abs(factors) + 0.5))})")

    def convolution(self, x, size=None):
        size, groups = size or self.pick(1, 3), 1 if size else self.pick(1, 1, x.channels)
        channels = x.channels if groups > 1 else self.pick(2, 3, 4)
        weight = self.weight(channels, x.channels // groups, size, size)
        text = f"nn.conv2d({x}, {weight}, padding=[{size // 2}, {size // 2}], groups={groups})"
        return Value(self.bind(text), (x.shape[0], channels, *x.shape[2:]))

    def pad(self, x, value):
        text = f"nn.pad({x}, {value}, pad_width=[[0, 0], [0, 0], [1, 0], [0, 1]])"
        return Value(self.bind(text), (*x.shape[:2], x.shape[2] + 1, x.shape[3] + 1))

    def motif_scale_after_layer(self, x):
        x = self.convolution(x)
        x = self.like(x, f"nn.bias_add({x}, {self.weight(x.channels)})")
        x = self.scale(self.like(x, f"nn.relu({x})") if self.pick(True, False) else x)
        return self.like(x, f"add({x}, {self.weight(x.channels, 1, 1)})")

    def motif_scale_before_layer(self, x):
        x = self.scale(x)
        x = self.like(x, f"add({x}, {self.weight(x.channels, 1, 1)})") if self.pick(True, False) else x
        return self.convolution(self.elementwise(x))

    def motif_batch_norm(self, x):
        x = self.convolution(x)
        vectors = [self.weight(x.channels) for _ in range(3)] + [
            self.constant(abs(self.normal(x.channels)) + 1)
        ]
        flags = f"center={self.pick(True, False)}, scale={self.pick(True, False)}"
        x = self.like(x, self.bind(f"nn.batch_norm({x}, {', '.join(vectors)}, {flags})") + ".0")
        return self.like(x, self.bind(f"nn.dropout({x})") + ".0")

    def motif_statistics(self, x):
        vectors = f"{self.weight(x.channels)}, {self.weight(x.channels)}, epsilon=0.5f"
        form = self.pick(
            *(
                "nn.layer_norm({0}, {1}, axis=1)",
                "nn.instance_norm({0}, {1})",
                "nn.group_norm({0}, {1}, num_groups=1)",
            ),
            "nn.l2_normalize({0}, eps=0.1f, axis=[1])",
        )
        x = self.convolution(x) if x.channels == 1 else x
        return self.like(x, f"nn.softmax({self.like(x, form.format(x, vectors))}, axis={self.pick(1, -1)})")

    def motif_padded_layer(self, x):
        return self.convolution(self.pad(x, self.pick("0f", "0", "0f", "1f")))

    def motif_padded_pool(self, x):
        pool = self.pick("nn.max_pool2d", "nn.avg_pool2d")
        return self.like(x, f"{pool}({self.pad(x, '0f')}, pool_size=[2, 2])")

    def motif_parallel_convolutions(self, x):
        branches = [self.convolution(x, size=3) for _ in range(3)]
        joined = self.bind(f"concatenate(({', '.join(map(str, branches))}), axis=1)")
        parts = self.bind(f"split({joined}, indices_or_sections=[1], axis=1)")
        rest = self.bind(f"strided_slice({parts}.1, begin=[0, 0], end=[9, 3], strides=[1, 1])")
        gate = self.bind(f"mean({rest}, axis=[2, 3], keepdims=True)")
        return Value(self.bind(f"multiply({rest}, sigmoid({gate}))"), (x.shape[0], 3, *x.shape[2:]))

    def motif_parallel_dense(self, x):
        rows = self.bind(f"max({self.convolution(x)}, axis=[1])")
        layers = [f"nn.dense({rows}, {self.weight(x.shape[3], x.shape[3])})" for _ in range(3)]
        return self.like(x, f"{x} + expand_dims({layers[0]} * 0.5f + {layers[1]} - {layers[2]}, axis=1)")

    def motif_reshapes(self, x):
        order = self.random.sample(range(4), 4)
        moved = self.bind(f"transpose(transpose({x}, axes={order}), axes={np.argsort(order).tolist()})")
        return self.like(x, f"reshape(nn.batch_flatten({moved}), newshape={list(x.shape)})", exact=True)

    def motif_casts(self, x):
        middle = self.pick("int8", "float16", "int32", "bool", "float64") if x.exact else "float64"
        return self.like(x, f'cast(cast({x}, dtype="{middle}"), dtype="float32")', exact=True)

    def motif_constants(self, x):
        table = f"transpose(exp({self.weight(x.shape[3], x.shape[2])}))"
        steps = f'cast(arange(0, {x.shape[3]}, 1, dtype="int32") * 3 / 2, dtype="float32")'
        return self.like(x, f"{x} + ({table} - sum({self.weight(3, x.shape[3])}, axis=[0]) * {steps})")

    def motif_dynamic_shapes(self, x):
        shape = self.bind(f'shape_of({x}, dtype="int64")')
        moved = self.bind(
            f"dyn.reshape(dyn.reshape({x}, {self.constant(np.array([-1, x.shape[3]]))}), {shape})"
        )
        return self.like(x, f"add({x}, dyn.full(2f, {shape}) * {moved}) * {self.weight(*x.shape)}")

    def motif_repeats(self, x):
        self.bind(f"exp({x})", let=True)
        return self.like(x, f"erf({x}) / 3f + erf({x})")

    def motif_quantized(self, x):
        x = Value("%image", self.inputs["image"].shape)
        data = self.bind(f'qnn.quantize({x}, 0.07f, {self.pick(0, 100)}, out_dtype="uint8")')
        weight = self.constant(self.arrays.integers(-100, 100, (2, x.channels, 3, 3), np.int8))
        scales = self.constant(np.array([0.01, 0.02], np.float32))
        total = self.bind(
            f"qnn.conv2d({data}, {weight}, 100, {self.pick(0, 3)}, 0.07f, {scales}, padding=[1, 1], channels=2, "
            'kernel_size=[3, 3], out_dtype="int32")'
        )
        rounding = self.pick("UPWARD", "TONEAREST")
        small = self.bind(
            f'qnn.requantize({total}, {scales}, 0, 9f, 5, axis=1, rounding="{rounding}", out_dtype="int8")'
        )
        mixed = self.bind(
            f"qnn.{self.pick('add', 'subtract', 'mul')}({small}, {small}, 0.1f, 5, 0.03f, -2, 0.2f, 1)"
        )
        return Value(self.bind(f"qnn.dequantize({mixed}, 0.02f, 1)"), (x.shape[0], 2, *x.shape[2:]))

    def motif_branch(self, x):
        return self.like(
            x, f"if ({self.pick('%flag', '%flag', '1 < 2')}) {self.block(x)} else {self.block(x)}"
        )

    def motif_references(self, x):
        cell = self.bind(f"ref({x})", let=True)
        # The sum is used only after the writes, but the read that it shares comes before them.
        early = self.fresh("%")
        self.lines.append(f"{early} = ref_read({cell});")
        self.bind(early, let=True)
        bump = self.bind(f"fn () {{ ref_write({cell}, ref_read({cell}) + 1f) }}", let=True)
        self.bind(f"{bump}()", let=True)
        self.bind(f"if (%flag) {{ {bump}() }} else {{ () }}", let=True)
        dropped = self.bind(f"(ref_write({cell}, ref_read({cell}) * 0.5f), {x})")
        return Value(self.bind(f"{dropped}.1 - ref_read({cell}) + {early}", let=True), x.shape)

    def motif_closure(self, x):
        param = Value(self.fresh("%p"), x.shape)
        shared = self.elementwise(x)
        inner = Value(self.fresh("%q"), x.shape)
        function = self.bind(
            f"fn ({param}: {x.type}) {self.block(inner, f'let {inner} = {param} - {shared};')}"
        )
        return self.like(x, f"{function}({function}({x})) + {shared}")

    def motif_global(self, x):
        name, param = self.fresh("@f"), Value("%p", x.shape)
        self.globals.append(f"def {name}({param}: {x.type}, Inline=1) {self.block(param)}")
        return self.like(x, f"{name}({x}) - @hd(@map({name}, Cons({self.elementwise(x)}, Nil)))")

    def motif_loop(self, x):
        loop, state = self.fresh("%loop"), Value(self.fresh("%s"), x.shape)
        rounds = self.pick("3", 'cast(%flag, dtype="int32") + 1')
        self.lines.append(
            f"let {loop} = fn (%n: int32, {state}: {x.type}) -> {x.type} {{ "
            f"if (%n == 0) {{ {state} }} else {{ {loop}(%n - 1, tanh({state} + {x})) }} }};"
        )
        return self.like(x, f"{loop}({rounds}, {x})")

    def motif_match(self, x):
        held = Value(self.fresh("%h"), x.shape)
        option = self.bind(
            self.pick(f"Some({x})", f"if (%flag) {{ @hd(@map(Some, Cons({x}, Nil))) }} else {{ None }}")
        )
        return self.like(
            x, f"(match ({option}) {{ Some({held}) => {self.block(held)}, None => {self.block(x)} }})"
        )
