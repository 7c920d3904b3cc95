"""On random programs, every inferred extent is the size that a run gives."""

import random
import re

import numpy as np
import pytest
from diagnostics import type_of_main

END = 2**31 - 1
SIZES = [{"m": 5, "n": 7}, {"m": 1, "n": 1}, {"m": 0, "n": 3}, {"m": 2, "n": 0}, {"m": 13, "n": 2}]


class Program:
    """Builds matrices from earlier ones, by steps that are valid at every size."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.values = ["%x", "%y"]
        self.lets = []

    def matrix(self):
        return self.random.choice(self.values[-4:])

    def small(self, low=0, high=3):
        return self.random.randint(low, high)

    def size(self):
        """An int64 scalar that is made of extents, and is not negative."""
        a, b = (
            f'take(shape_of({self.matrix()}, dtype="int64"), {self.small(0, 1)}, axis=0)' for _ in range(2)
        )
        k = f"{self.small(1, 4)}i64"
        return self.random.choice([
            a, k, f"({a} + {k})", f"({a} / {k})", f"floor_mod({a}, {k})", f"minimum({a}, {b})", f"maximum({a} - {b}, 0i64)",
            f"where(less({a}, {k}), {b}, {a})", f'cast(ceil(cast({a}, dtype="float32") * 0.75f), dtype="int64")',
        ])  # fmt: skip

    def position(self):
        return self.random.choice(
            [self.size(), f"negative({self.size()})", f"({self.size()} - 2i64)", f"{END}i64"]
        )

    def image(self, step):
        """Applies a step for images to a matrix that is padded, so that every window fits."""
        padded = f"nn.pad({self.matrix()}, 0f, pad_width=[[2, 2], [3, 1]])"
        return f"squeeze({step.format(f'expand_dims({padded}, axis=0, num_newaxis=2)')}, axis=[0, 1])"

    def step(self):
        a, small, size = self.matrix(), self.small, self.size
        stride = self.random.choice([1, 1, 2, 3, -1, -2])
        steps = [
            lambda: f"transpose({a})",
            lambda: f"concatenate(({a}, strided_slice({a}, begin=[{small()}], end=[{END}])))",
            lambda: f"nn.pad({a}, 0f, pad_width=[[{small()}, 0], [1, {small()}]])",
            lambda: f"strided_slice({a}, begin=[{small(-3, 0)}], end=[{END}], strides=[{abs(stride)}], axes=[1])",
            lambda: f"dyn.strided_slice({a}, stack(({self.position()},)), stack(({self.position()},)), stack(({stride}i64,)))",
            lambda: f"reshape(tile({a}, reps=[1, 2]), newshape=[-1, 2])",
            lambda: f'dyn.reshape({a}, reverse(shape_of({a}, dtype="int64"), axis=0), allowzero=True)',
            lambda: f'dyn.ones(stack(({size()}, {size()})), dtype="float32")',
            lambda: f"dyn.tile({a}, stack((1i64, minimum({size()}, 2i64))))",
            lambda: f"dyn.nn.pad({a}, reshape(stack(({size()}, 0i64, 1i64, {size()})), newshape=[2, 2]), 0f)",
            lambda: f'expand_dims(cast(arange({size()}, {size()}, {stride}i64, dtype="int64"), dtype="float32"), axis=1)',
            lambda: f"add({a}, sum({a}, axis=[1], keepdims=True))",
            lambda: f'cast(argwhere({a}), dtype="float32")',
            lambda: f"@widen({a})",
            lambda: self.image(f"nn.max_pool2d({{}}, pool_size=[3, 2], strides=[2, {small(1)}], ceil_mode={bool(small(0, 1))})"),
            lambda: self.image(f"nn.conv2d({{}}, ones(shape=[1, 1, 2, 3], dtype=\"float32\"), strides=[{small(1)}, 2], dilation=[2, 1])"),
            lambda: self.image(f"nn.upsampling({{}}, scale_h={self.random.choice([0.5, 1.5, 2])}f, scale_w=0.75f)"),
        ]  # fmt: skip
        name = f"%v{len(self.values)}"
        self.lets.append(f"let {name} = {self.random.choice(steps)()};")
        self.values.append(name)

    def text(self):
        for _ in range(7):
            self.step()
        return (
            "def @widen(%a: Tensor[(n, m), float32]) { concatenate((%a, sum(%a, axis=[1], keepdims=True)), axis=1) }\n"
            "def @main(%x: Tensor[(m, n), float32], %y: Tensor[(n + 1, 3), float32]) {\n"
            + "\n".join(self.lets)
            + f"\n({', '.join(self.values[2:])})\n}}\n"
        )


def inferred_extents(baton, text):
    """The extents of each result, as Python's expressions."""
    return re.findall(r"Tensor\[(\(.*?\)), float32\]", type_of_main(baton, text).replace("/", "//"))


@pytest.mark.parametrize("seed", range(12))
def test_inferred_extents_are_those_of_a_run(baton, seed):
    text = Program(seed).text()
    shapes = inferred_extents(baton, text)
    assert len(shapes) == 7 and "?" not in str(shapes)
    baton("compile", baton.write("program.relay", text), f"-O{3 * (seed % 2)}", "-o", "program.so")
    for sizes in SIZES:
        m, n = sizes["m"], sizes["n"]
        np.savez(
            baton.folder / "in.npz",
            x=np.float32(np.arange(m * n) % 3).reshape(m, n),
            y=np.ones((n + 1, 3), "f"),
        )
        baton("run", "program.so", "--inputs", "in.npz", "--output", "out.npz")
        known = dict(sizes)
        with np.load(baton.folder / "out.npz") as results:
            for i, shape in enumerate(shapes):
                actual = results[f"output_{i}"].shape
                # A fresh name first appears alone, in the value that gives it.
                for pattern, extent in zip([r"^\((_\d+),", r", (_\d+)\)$"], actual, strict=True):
                    if found := re.search(pattern, shape):
                        known.setdefault(found[1], extent)
                assert eval(shape, {}, known) == actual, f"{shape} at {known}\n{text}"
