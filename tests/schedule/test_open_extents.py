"""Code for open extents gives the answers of -O0 on both sides of every choice that it makes at run time.

One library is called at all the sizes, in turn on one context, with guard pages round its arguments.
"""

import re

import numpy as np
import pytest
from guarded_calls import call_guarded

IMAGES = [(1, 1, 1), (1, 2, 5), (2, 7, 7), (1, 17, 33), (3, 30, 9), (1, 61, 70), (1, 3, 300), (0, 4, 4)]
SMALL_IMAGES = [(1, 1, 1), (2, 3, 4), (1, 8, 9), (1, 23, 30), (2, 42, 38)]
SEQUENCES = [
    (1, 1, 1),
    (1, 1, 70),
    (2, 3, 3),
    (1, 4, 9),
    (3, 7, 5),
    (1, 25, 513),
    (2, 131, 131),
    (1, 700, 300),
]
PAD = "pad_width=[[0, 0], [0, 0], [2, 1], [3, 4]]"
SAME = "padding=[1, 1]"

# Each case has its inputs' shapes, its body, the sizes for `n`, `h` and `w`, and words that its remarks must hold.
# `{3,4}` is a weight.
CASES = {
    "products": (
        ["n,h,70"],
        "nn.relu(nn.dense(reshape(%x0, newshape=[-1, 70]), {300,70}))",
        SEQUENCES,
        "or of 1, ",
    ),
    "deep products": (["h,3000"], "nn.dense(%x0, {40,3000})", SEQUENCES[:6], "blocks of"),
    "attention": (
        ["n,h,24", "n,w,24"],
        "nn.batch_matmul(nn.softmax(nn.batch_matmul(%x0, %x1, transpose_b=True) * 0.2f), %x1)",
        SEQUENCES,
        "streamed attention",
    ),
    "wrapping": (
        ["n,h,w"],
        'take(%x0, arange(-50i64, take(shape_of(%x0, dtype="int64"), 2) + 3i64, 1i64, dtype="int64"), axis=2, mode="wrap")',
        SEQUENCES,
        "a table of the indices",
    ),
    "rows": (["n,h,w"], "nn.softmax(%x0) + mean(%x0, axis=[1, 2], keepdims=True)", SEQUENCES, "as fit L1"),
    "winograd": (
        ["n,19,h,w"],
        f"nn.relu(nn.conv2d(%x0, {{35,19,3,3}}, {SAME}))",
        IMAGES,
        "Winograd's algorithm with",
    ),
    "wide winograd": (["n,256,h,w"], f"nn.conv2d(%x0, {{256,256,3,3}}, {SAME})", SMALL_IMAGES, "all at once"),
    "bottleneck": (
        ["n,8,h,w"],
        f"nn.conv2d(nn.conv2d(nn.relu(nn.conv2d(%x0, {{96,8,1,1}})), {{96,1,3,3}}, groups=96, {SAME}), {{9,96,1,1}})",
        IMAGES,
        "bands along axis 1",
    ),
    "strided chain": (
        ["n,3,h,w"],
        f"nn.max_pool2d(nn.conv2d(%x0, {{72,3,3,3}}, {SAME}), pool_size=[3, 3], strides=[2, 2], {SAME})",
        IMAGES,
        "bands along axis 1",
    ),
    "pool then winograd": (
        ["n,32,h,w"],
        f"nn.conv2d(nn.max_pool2d(%x0, pool_size=[3, 3], {SAME}), {{32,32,3,3}}, {SAME})",
        IMAGES,
        "Winograd's algorithm with",
    ),
    "depthwise": (
        ["n,20,h,w"],
        "nn.conv2d(%x0, {20,1,5,5}, groups=20, padding=[4, 4], dilation=[2, 2], strides=[1, 2])",
        IMAGES,
        "a sliding window",
    ),
    "transposed": (
        ["n,8,h,w"],
        f"nn.conv2d_transpose(%x0, {{8,9,4,4}}, strides=[2, 2], {SAME})",
        IMAGES,
        "tiled product",
    ),
    "concatenation": (
        ["n,8,h,w"],
        f"nn.conv2d(concatenate((nn.conv2d(%x0, {{17,8,1,1}}), nn.conv2d(%x0, {{9,8,3,3}}, {SAME})), axis=1), {{5,26,1,1}})",
        IMAGES,
        "conv2d_concatenate",
    ),
    "pooling": (["n,3,h,w"], f"nn.avg_pool2d(%x0, pool_size=[3, 3], {SAME})", IMAGES, "vectors of"),
    "padding": (
        ["n,3,h,w"],
        f'nn.pad(%x0, 2f, {PAD}) + nn.pad(%x0, 0f, {PAD}, pad_mode="edge") + nn.pad(%x0, 0f, {PAD}, pad_mode="reflect")',
        IMAGES,
        "vectors of",
    ),
    "upsampling": (["n,3,h,w"], "nn.upsampling(%x0, scale_h=2f, scale_w=3f)", IMAGES, "vectors of"),
}


def write_program(baton, shapes, body):
    random, weights = np.random.default_rng(0), {}
    params = [f"%x{i}: Tensor[({shape}), float32]" for i, shape in enumerate(shapes)]

    def declare(match):
        name = f"w{len(weights)}"
        weights[name] = random.standard_normal([int(extent) for extent in match[1].split(",")], np.float32)
        params.append(f"%{name}: Tensor[({match[1]}), float32]")
        return f"%{name}"

    body = re.sub(r"\{([\d,]+)\}", declare, body)
    baton.write("net.relay", f"def @main({', '.join(params)}) {{ {body} }}")
    np.savez(baton.folder / "weights.npz", **weights)


@pytest.mark.parametrize("name", CASES)
def test_every_size_keeps_the_answer(baton, name):
    shapes, body, sizes, wanted_remark = CASES[name]
    write_program(baton, shapes, body)
    command = ["compile", "net.relay", "--params", "weights.npz", "-o"]
    baton(*command, "plain.so", "-O0")
    assert wanted_remark in baton(*command, "fast.so", "--remarks").stderr

    random, calls = np.random.default_rng(1), []
    for size in sizes:
        named = dict(zip("nhw", size, strict=True))
        inputs = [
            random.standard_normal(
                [int(named.get(extent, extent)) for extent in shape.split(",")], np.float32
            )
            for shape in shapes
        ]
        np.savez(baton.folder / "x.npz", **{f"x{i}": x for i, x in enumerate(inputs)})
        baton("run", "plain.so", "--inputs", "x.npz", "--output", "y.npz")
        calls.append((inputs, [np.load(baton.folder / "y.npz")["output_0"]]))
    for answers in call_guarded(baton.folder / "fast.so", calls, [1, 3]):
        for (got,), (_, (want,)), size in zip(answers, calls, sizes, strict=True):
            np.testing.assert_allclose(
                got, want, rtol=0, atol=2e-5 * np.abs(want).max(initial=0), err_msg=str(size)
            )


def test_equal_layers_share_a_kernel(baton):
    layers = "%x0"
    for _ in range(3):
        layers = f"nn.relu(nn.dense({layers}, {{16,16}}))"
    write_program(baton, ["n,16"], layers)
    loops = baton("compile", "net.relay", "--params", "weights.npz", "--emit", "loops").stdout
    assert loops.count("prim def") == 1
