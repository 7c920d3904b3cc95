"""Imported models with open sizes: their names, their arithmetic on shapes, and their windows."""

import itertools
import re

import numpy as np
import pytest
from onnx_models import check_against_runtime, floats, import_model, model_of


def signature_of(text):
    """The shape of each parameter of `@main`, by name."""
    parameters = text[text.index("def @main") :].split(") ->")[0]
    return dict(re.findall(r"%([\w.]+): Tensor\[\((.*)?\), \w+\]", parameters.replace(", %", "\n%")))


def named(model, **dimensions):
    """Gives the axes of inputs names that ONNX's text format cannot spell."""
    for port in model.graph.input:
        for dim, name in zip(port.type.tensor_type.shape.dim, dimensions.get(port.name, ()), strict=False):
            dim.dim_param = name
    return model


@pytest.mark.parametrize(
    ("stated", "written"),
    [
        (("batch", "length"), "batch, length"),
        (("batch size", "seq-len"), "batch_size, seq_len"),
        (("n", "((height - 1)//2) + 1"), "n, height_minus_1_over_2_plus_1"),
        (("unk__7", "p2o.DynamicDimension.0"), "unk__7, x_1"),
        (("-1", "-1"), "x_0, x_1"),
        (("?", "None"), "x_0, x_1"),
        (("", "dynamic"), "x_0, dynamic"),
        (("n", "n"), "x_0, x_1"),
        (("min", "_0"), "min, x_1"),
        (("长度", "128"), "长度, x_1"),
        (("n€", "größe"), "x_0, größe"),
        (("if", "let"), "if, let"),
        (("float32", "Tensor"), "float32, Tensor"),
    ],
)
def test_every_open_axis_has_a_name(baton, stated, written):
    model = model_of(
        "g (float[a, b] x) => (float[] y) { s = Shape (x) t = Transpose (x) y = Reshape (t, s) }"
    )
    text = check_against_runtime(baton, named(model, x=stated), {"x": floats(2, 3)})
    assert signature_of(text) == {"x": written}


@pytest.mark.parametrize(
    ("nodes", "shapes", "written"),
    [
        ("y = Concat <axis = 0> (a, b)", [(2, 3), (4, 3)], "n_2, k"),
        ("t = Transpose (b) y = MatMul (a, t)", [(2, 3), (4, 3)], "n_2, k"),
        ("y = Neg (a)", [(2, 3), (4, 5)], "n_2, k_2"),
        ("m = ReduceSum (b) y = Add (a, m)", [(2, 3), (0, 5)], "n_2, k_2"),
        (
            "s = Shape <end = 1> (a) t = Concat <axis = 0> (s, rest) r = Reshape (b, t) y = Add (a, r)",
            [(2, 3), (2, 3)],
            "n, k",
        ),
        ("y = Add (a, b)", [(2, 3), (2, 3)], "n, k"),
        ("s = Shape (b) y = Expand (a, s)", [(2, 3), (2, 3)], "n, k"),
        (
            "p = Concat <axis = 1> (a, a) q = Concat <axis = 1> (b, b) y = Mul (p, q)",
            [(2, 3), (2, 3)],
            "n, k",
        ),
    ],
)
def test_axes_share_a_name_only_if_the_graph_needs_them_to_agree(baton, nodes, shapes, written):
    model = model_of(f"g (float[n, k] a, float[n, k] b) => (float[] y) {{ {nodes} }}", rest=[-1])
    text = check_against_runtime(baton, model, {"a": floats(*shapes[0]), "b": floats(*shapes[1])})
    assert signature_of(text) == {"a": "n, k", "b": written}


@pytest.mark.parametrize("name", ["-1", "?", "None", "unk__1", "dynamic", "d", ""])
def test_axes_with_a_placeholder_may_stretch(baton, name):
    model = model_of("g (float[n, k] a, float[n, k] b) => (float[] y) { y = Add (a, b) }")
    given = [{"a": floats(2, 3), "b": floats(*shape)} for shape in [(1, 3), (2, 1)]]
    check_against_runtime(baton, named(model, a=[name] * 2, b=[name] * 2), *given)


def test_inputs_that_misuse_a_name_can_be_fixed_at_different_sizes(baton):
    model = model_of("g (float[n, 2] a, float[n, 2] b) => (float[] y) { y = Concat <axis = 0> (a, b) }")
    import_model(baton, model, "--shape", "a=1,2", "--shape", "b=3,2")
    assert "-> Tensor[(4, 2), float32]" in (baton.folder / "model.relay").read_text()


@pytest.mark.parametrize(
    ("stated", "written"), [("past + length", "past + length"), ("past + 1", "past_plus_1")]
)
def test_a_formula_is_kept_if_the_graph_bears_it_out(baton, stated, written):
    model = model_of(
        """
        g (float[past] cache, float[length] new, float[total] mask) => (float[] y) {
          all = Concat <axis = 0> (cache, new)
          y = Mul (all, mask)
        }
        """
    )
    given = {"cache": floats(0), "new": floats(3), "mask": floats(3)}
    assert signature_of(check_against_runtime(baton, named(model, mask=[stated]), given))["mask"] == written


@pytest.mark.parametrize("op", ["Gather", "GatherND"])
def test_a_mask_that_is_read_at_counted_positions_shares_the_batch(baton, op):
    model = model_of(
        f"""
        g (float[batch, 2] x, float[batch] mask) => (float[] y) {{
          s = Shape (x)
          count = Gather (s, zero)
          rows = Range (zero, count, one)
          places = Unsqueeze (rows, last)
          y = {op} (mask, places)
        }}
        """,
        zero=0,
        one=1,
        last=[-1],
    )
    text = check_against_runtime(baton, model, {"x": floats(3, 2), "mask": floats(3)})
    assert signature_of(text)["mask"] == "batch"


def test_a_merged_decoder_takes_an_empty_cache_at_its_first_call(baton):
    model = model_of(
        """
        g (bool cached, float[batch, frames] audio, float[batch, frames] mask, float[batch, frames] past)
            => (float[] y, float[] present) {
          y, present = If (cached) <
            then_branch = a () => (float[] p, float[] q) { p = Mul (past, mask) q = Identity (past) },
            else_branch = b () => (float[] r, float[] s) { s = Exp (audio) r = Mul (s, mask) }
          >
        }
        """
    )
    first = {"cached": False, "audio": floats(2, 5), "mask": floats(2, 5), "past": floats(1, 0)}
    later = {"cached": True, "audio": floats(0, 0), "mask": floats(2, 5), "past": floats(2, 5)}
    text = check_against_runtime(baton, model, first, later)
    # Within each branch, the extents that it needs to agree have one name.
    assert "min(" not in baton("opt", "model.relay", "--passes", "InferType").stdout
    assert len(set(signature_of(text).values())) == 3


def test_axes_that_both_branches_need_to_agree_keep_one_name(baton):
    model = model_of(
        """
        g (bool c, float[n] a, float[n] b) => (float[] y) {
          y = If (c) <
            then_branch = t () => (float[] p) { p = Mul (a, b) },
            else_branch = e () => (float[] q) { q = Sub (b, a) }
          >
        }
        """
    )
    text = check_against_runtime(baton, model, {"c": True, "a": floats(2), "b": floats(2)})
    assert signature_of(text) == {"a": "n", "b": "n"}


def test_a_graph_that_has_a_rank_only_because_its_names_agree(baton):
    model = model_of(
        """
        g (float[n] a, float[n] b) => (float[] y) {
          s = Size (a)
          t = Size (b)
          c = Equal (s, t)
          y = If (c) <
            then_branch = t () => (float[] p) { p = Mul (a, b) },
            else_branch = e () => (float[] q) { q = ReduceSum <keepdims = 0> (a) }
          >
        }
        """
    )
    check_against_runtime(baton, model, {"a": floats(2), "b": floats(2)})


PATCHES = """
g (float[batch, 2, height, width] x) => (float[] y, float[] z, float[] same) {
  grid = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (x)
  s = Shape (x)
  front = Slice (s, zero, two)
  sides = Slice (s, two, four)
  real = Cast <to = 1> (sides)
  scaled = Mul (real, half)
  rounded = Floor (scaled)
  halves = Cast <to = 7> (rounded)
  count = ReduceProd (halves)
  flat = Concat <axis = 0> (front, count)
  y = Reshape (grid, flat)
  negated = Neg (grid)
  again = Concat <axis = 0> (front, rest)
  z = Reshape (negated, again)
  same = Reshape (x, s)
}
"""


def test_each_shape_is_written_once_as_a_formula(baton):
    model = model_of(PATCHES, zero=[0], two=[2], four=[4], rest=[-1], half=np.float32(0.5))
    text = check_against_runtime(baton, model, {"x": floats(2, 2, 5, 6)}, {"x": floats(1, 2, 2, 9)})
    assert 'let %"height / 2" = floor_divide(%height, 2i64);' in text
    assert "Tensor[(batch, 2, (width / 2) * (height / 2)), float32]" in text
    assert [text.count(call) for call in ("shape_of(", "stack(", "reshape(", "cast(")] == [1, 1, 2, 0]
    baton("lint", "model.relay")


def test_shapes_that_the_types_tell_are_not_computed(baton):
    model = model_of(
        """
        g (float[batch, 2, 1, time, 4] keys) => (float[] y) {
          wide = Expand (keys, copies)
          s = Shape (keys)
          time = Slice (s, three, four)
          flat = Concat <axis = 0> (rest, time, four)
          heads = Reshape (wide, flat)
          y = Softmax (heads)
        }
        """,
        copies=[1, 1, 3, 1, 1],
        three=[3],
        four=[4],
        rest=[-1],
    )
    check_against_runtime(baton, model, {"keys": floats(2, 2, 1, 5, 4)})
    compiled = baton("compile", "model.relay", "--emit", "relay").stdout
    assert "dyn." not in compiled
    assert "shape_of" not in compiled


def test_a_size_that_the_exporter_works_out_is_that_of_the_convolution(baton):
    model = model_of(
        """
        g (float[1, 1, n] x) => (float[] y) {
          s = Shape <start = 2> (x)
          less = Sub (s, one)
          half = Div (less, two)
          length = Add (half, one)
          c = Conv <strides = [2], pads = [1, 1]> (x, k)
          zeros = ConstantOfShape (length)
          y = Add (c, zeros)
        }
        """,
        one=[1],
        two=[2],
        k=floats(1, 1, 3),
    )
    text = check_against_runtime(baton, model, {"x": floats(1, 1, 1)}, {"x": floats(1, 1, 6)})
    assert "-> Tensor[(1, 1, (n + 1) / 2), float32]" in text
    assert "max" not in text


def test_padding_to_whole_windows_and_rolling_keep_formulas_short(baton):
    model = model_of(
        """
        g (float[n] x) => (float[] y) {
          s = Shape (x)
          over = Mod (s, four)
          short = Sub (four, over)
          missing = Mod (short, four)
          widths = Concat <axis = 0> (zero, missing)
          whole = Pad (x, widths)
          front = Slice (whole, zero, two)
          back = Slice (whole, two, end)
          rolled = Concat <axis = 0> (back, front)
          y = Reshape (rolled, windows)
        }
        """,
        zero=[0],
        two=[2],
        four=[4],
        end=[2**63 - 1],
        windows=[-1, 4],
    )
    text = check_against_runtime(baton, model, *({"x": floats(n)} for n in (1, 4, 7)))
    assert "-> Tensor[((n + 3) / 4, 4), float32]" in text


def test_a_slice_that_undoes_padding_broadcasts_to_the_same_extent(baton):
    model = model_of(
        """
        g (float[1, 1, n] x) => (float[] y) {
          frames = Conv (x, k)
          longer = Conv <pads = [1, 1]> (frames, k)
          cut = Slice (longer, zero, last, last)
          y = Add (frames, cut)
        }
        """,
        k=floats(1, 1, 2),
        zero=[0],
        last=[-1],
    )
    assert "-> Tensor[(1, 1, n - 1), float32]" in check_against_runtime(baton, model, {"x": floats(1, 1, 5)})


def test_positions_from_a_table_have_the_length_of_the_tokens(baton):
    model = model_of(
        """
        g (float[past] cache, float[length] x) => (float[] y) {
          start = Shape (cache)
          count = Shape (x)
          end = Add (start, count)
          positions = Slice (table, start, end)
          y = Add (x, positions)
        }
        """,
        table=floats(8),
    )
    given = [{"cache": floats(past), "x": floats(length)} for past, length in [(0, 3), (7, 1)]]
    assert "-> Tensor[(length), float32]" in check_against_runtime(baton, model, *given)


def test_a_loop_keeps_the_names_of_what_it_collects(baton):
    model = model_of(
        "g (float[time, batch, 3] x) => (float[] y) { y = RNN <hidden_size = 4> (x, w, r) }",
        w=floats(1, 4, 3),
        r=floats(1, 4, 4),
    )
    text = check_against_runtime(baton, model, {"x": floats(3, 2, 3)})
    assert "-> Tensor[(time, 1, batch, 4), float32]" in text


def check_windows(baton, nodes, sizes, **weights):
    """Each node gives one output from the same image. Gives the text."""
    body = " ".join(f"y{i} = {node}" for i, node in enumerate(nodes))
    outputs = ", ".join(f"float[] y{i}" for i in range(len(nodes)))
    model = model_of(f"g (float[1, 2, h, w] x) => ({outputs}) {{ {body} }}", **weights)
    return check_against_runtime(baton, model, *({"x": floats(1, 2, *size)} for size in sizes))


@pytest.mark.parametrize("side", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("kernel", ["[3, 5]", "[2, 3]"])
def test_same_padding(baton, side, kernel):
    window = f'auto_pad = "{side}", strides = [2, 3], kernel_shape = {kernel}'
    nodes = [
        f"MaxPool <{window}> (x)",
        f"AveragePool <{window}> (x)",
        f"AveragePool <{window}, count_include_pad = 1> (x)",
        f"LpPool <{window}> (x)",
        f"Conv <{window}> (x, k)",
    ]
    taps = map(int, re.findall(r"\d", kernel))
    text = check_windows(baton, nodes, [(7, 7), (8, 8), (1, 9)], k=floats(2, 2, *taps))
    assert text.count("Tensor[(1, 2, (h + 1) / 2, (w + 2) / 3), float32]") == len(nodes)


def test_ceil_mode(baton):
    pools = ["MaxPool <", "AveragePool <", "AveragePool <count_include_pad = 1, "]
    windows = ["kernel_shape = [3, 2], pads = [0, 1, 0, 1]", "kernel_shape = [2, 3], pads = [0, 1, 1, 2]"]
    nodes = [
        f"{pool}{window}, strides = [2, 3], ceil_mode = 1> (x)"
        for pool, window in itertools.product(pools, windows)
    ]
    assert "?" not in check_windows(baton, nodes, [(3, 4), (4, 5), (6, 6)])


def test_the_output_shape_of_a_transposed_convolution(baton):
    nodes = [
        "ConvTranspose <strides = [2, 2], output_shape = [9, 10]> (x, k, b)",
        'ConvTranspose <strides = [2, 2], output_shape = [9, 10], auto_pad = "SAME_UPPER"> (x, k)',
        'ConvTranspose <strides = [2, 2], auto_pad = "SAME_LOWER"> (x, k)',
    ]
    text = check_windows(baton, nodes, [(4, 4), (5, 5)], k=floats(2, 1, 3, 3), b=floats(1))
    assert text.count("Tensor[(1, 1, 9, 10), float32]") == 2
    assert "Tensor[(1, 1, 2 * h, 2 * w), float32]" in text
