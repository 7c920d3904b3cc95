"""Each mistake gives one error, on the text at fault, with words that explain it."""

import json
import re

import numpy as np
import pytest

TYPES = {
    "image": "Tensor[(1, 3, 8, 8), float32]",
    "last": "Tensor[(1, 8, 8, 3), float32]",
    "w3": "Tensor[(6, 3, 3, 3), float32]",
    "w4": "Tensor[(6, 4, 3, 3), float32]",
    "hwio": "Tensor[(2, 2, 3, 6), float32]",
    "depth": "Tensor[(3, 1, 3, 3), float32]",
    "m": "Tensor[(2, 3), float32]",
    "n": "Tensor[(3, 5), float32]",
    "v": "Tensor[(3), float32]",
    "q": "Tensor[(2, 4), int8]",
}

# The call, the text that is blamed, and a part of the message or the help.
MISTAKES = [
    (
        "nn.conv2d(%image, %w4)",
        "%w4",
        "`data` has 3 channels (shape (1, 3, 8, 8) as NCHW), but `weight` expects 4",
    ),
    ("nn.conv2d(%last, %w3)", "%last", 'write `data_layout="NHWC"`'),
    ("nn.conv2d(%last, %hwio, kernel_size=[2, 2])", "%last", 'with `kernel_layout="HWIO"`'),
    ("nn.conv2d(%image, %hwio, kernel_size=[2, 2])", "%hwio", 'write `kernel_layout="HWIO"`'),
    ("nn.conv2d(%image, %depth)", "%depth", "add `groups=3`"),
    ("nn.conv2d(%image, %w3, channels=7)", "7", "write `channels=6`"),
    ("nn.conv2d(%image, %w3, kernel_size=[5, 5])", "[5, 5]", "write `kernel_size=[3, 3]`"),
    ("nn.conv2d(%image, %w3, strides=[0, 1])", "[0, 1]", "must be at least 1"),
    ("nn.conv2d(%image, %w3, padding=[1, 1, 1])", "[1, 1, 1]", "`padding` has 3 numbers"),
    ("nn.conv2d(%image, %w3, dilation=[9, 1])", "%image", "the window covers (19, 3)"),
    ("nn.conv2d(%image, %w3, groups=0)", "0", "must be at least 1"),
    ('nn.conv2d(%image, %w3, data_layout="NCHH")', '"NCHH"', "is not a layout"),
    ('nn.conv2d(%image, %w3, kernel_layout="NCHW")', '"NCHW"', "must name exactly the axes O, I, H, W"),
    ("nn.conv2d(%m, %w3)", "%m", "needs rank 4"),
    ("nn.dense(%m, %n)", "%n", "transpose it"),
    ("nn.dense(%m, %m, units=4)", "4", "write `units=2`"),
    ("nn.matmul(%m, %m)", "%m", "`transpose_b=True`"),
    ("nn.batch_norm(%last, %v, %v, %v, %v)", "%v", "write `axis=3`"),
    ("nn.group_norm(%image, %v, %v, num_groups=2)", "2", "3 channels do not split into 2"),
    ('nn.max_pool2d(%image, pool_size=[2, 2], layout="NCHW2h")', '"NCHW2h"', "unsplit"),
    ("nn.pad(%m, 0f, pad_width=[[0, 0]])", "[[0, 0]]", "has 1 pair, but must have 2"),
    ("nn.pad(%m, 0f, pad_width=[[0, 0], [-2, -2]])", "[[0, 0], [-2, -2]]", "crops 4 from axis 1"),
    ("nn.depth_to_space(%image, block_size=2)", "%image", "not a multiple of 4"),
    ('layout_transform(%image, src_layout="NCHW", dst_layout="NHW")', '"NHW"', "exactly the axes"),
    ("image.resize2d(%image, size=[4])", "[4]", "must have 2"),
    ('qnn.quantize(%m, %v, 0, axis=0, out_dtype="int8")', "%v", "must have shape (2)"),
    ('qnn.quantize(%m, 1f, 0, out_dtype="float16")', '"float16"', "must be int8, uint8"),
    ('qnn.dense(%m, %q, 0, 0, 1f, 1f, out_dtype="int32")', "%m", "quantise it with `qnn.quantize`"),
    ("qnn.add(%q, %q, 1f, 0, 1f, 0, 1f, 0.5f)", "0.5f", "must be int32"),
]


def source(call):
    params = ", ".join(f"%{name}: {TYPES[name]}" for name in dict.fromkeys(re.findall(r"%(\w+)", call)))
    return f"def @main({params}) {{\n{call}\n}}\n"


@pytest.mark.parametrize(("call", "blamed", "words"), MISTAKES)
def test_mistake(baton, call, blamed, words):
    (error,) = json.loads(baton("check", "-", "--output-format", "json", input=source(call), expect=1).stdout)
    assert call[error["column"] - 1 : error["end_column"] - 1] == blamed
    assert words in baton("check", "-", input=source(call), expect=1).stdout


def test_weights_without_types_are_inferred(baton):
    program = """def @main(%x: Tensor[(1, 8, 8, 4), float32], %w, %gamma, %beta, %mean, %var, %fc) {
      %0 = nn.conv2d(%x, %w, channels=6, kernel_size=[3, 2], groups=2, data_layout="NHWC", kernel_layout="HWIO");
      %1 = nn.batch_norm(%0, %gamma, %beta, %mean, %var, axis=3);
      nn.dense(%1.0, %fc, units=5)
    }"""
    typed = baton("opt", "-", "--passes", "InferType", input=program).stdout
    for wanted in [
        "%w: Tensor[(3, 2, 2, 6), float32]",
        "%var: Tensor[(6), float32]",
        "%fc: Tensor[(5, 6), float32]",
    ]:
        assert wanted in typed


@pytest.mark.parametrize(("a", "b", "batch"), [("5", "?", "5"), ("?", "5", "5"), ("1", "?", "?")])
def test_an_unknown_batch_of_matrices_broadcasts(baton, a, b, batch):
    params = f"%a: Tensor[({a}, 2, 3), float32], %b: Tensor[({b}, 3, 4), float32]"
    program = f"def @main({params}) {{ nn.batch_matmul(%a, %b) }}"
    assert (
        f"-> Tensor[({batch}, 2, 4), float32]"
        in baton("opt", "-", "--passes", "InferType", input=program).stdout
    )
    inputs = {"a": np.ones((1 if a == "1" else 5, 2, 3), "float32"), "b": np.ones((5, 3, 4), "float32")}
    np.testing.assert_array_equal(baton.run(program, inputs)[0], inputs["a"] @ inputs["b"])


def test_back_end_forms_have_types_but_do_not_run(baton):
    program = baton.write("p.relay", source("nn.contrib_conv2d_winograd_weight_transform(%w3, tile_size=2)"))
    assert "-> Tensor[(4, 4, 6, 3), float32]" in baton("opt", program, "--passes", "InferType").stdout
    assert "has a type, but no computation" in baton("compile", program, "--emit", "loops", expect=1).stderr
