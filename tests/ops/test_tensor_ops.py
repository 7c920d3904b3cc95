"""The tensor operators against NumPy. Each test puts many calls into one program."""

import json
import math

import numpy as np
import pytest
from value_tests import assert_values, values_of

RANDOM = np.random.default_rng(7)


def type_of(array, open_extents):
    extents = ["?" if open_extents else str(extent) for extent in array.shape]
    return f"Tensor[({', '.join(extents)}), {array.dtype}]"


def program(inputs, body, open_names=()):
    params = ", ".join(f"%{name}: {type_of(value, name in open_names)}" for name, value in inputs.items())
    return f"def @main({params}) {{\n{body}\n}}\n"


def check(baton, inputs, cases, *options, open_names=(), tolerance=1e-5):
    """`cases` maps Relay expressions to the arrays that they must give."""
    results = baton.run(program(inputs, "(" + ",\n".join(cases) + ",)", open_names), inputs, *options)
    for (text, want), got in zip(cases.items(), results, strict=True):
        assert_values(text, got, want, tolerance)


def floats(*shape, dtype="float32"):
    return RANDOM.standard_normal(shape).astype(dtype)


both_kinds_of_shape = pytest.mark.parametrize("open_names", ["", "xyi"], ids=["fixed", "open"])


@values_of(
    "abs negative sign floor ceil trunc sqrt exp log log2 log10 sin cos tan sinh cosh tanh asin acos atan "
    "asinh acosh atanh round rsqrt sigmoid erf hardswish isnan isinf isfinite clip"
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-3), ("float32", 1e-5), ("float64", 1e-12)])
def test_functions_of_floats(baton, dtype, tolerance):
    x = np.array([-np.inf, -20, -2.5, -1, -0.5, -0.0, 1e-3, 0.5, 0.9, 1, 1.5, 3, 9, np.inf, np.nan], dtype)
    wide = x.astype("float64")
    same_names = "abs negative sign floor ceil trunc sqrt exp log log2 log10 sin cos tan sinh cosh tanh"
    with np.errstate(all="ignore"):
        wanted = {name: getattr(np, name)(wide) for name in same_names.split()}
        wanted |= {
            f"a{name}": getattr(np, f"arc{name}")(wide)
            for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
        }
        wanted |= {
            "round": np.copysign(np.floor(np.abs(wide) + 0.5), wide),
            "rsqrt": 1 / np.sqrt(wide),
            "sigmoid": 1 / (1 + np.exp(-wide)),
            "erf": np.array([math.erf(value) for value in wide]),
            "hardswish": wide * np.clip(wide + 3, 0, 6) / 6,
        }
        cases = {f"{name}(%x)": value.astype(dtype) for name, value in wanted.items()}
    cases |= {f"{name}(%x)": getattr(np, name)(x) for name in ("isnan", "isinf", "isfinite")}
    cases["clip(%x, a_min=-1f, a_max=2f)"] = np.clip(x, -1, 2)
    check(baton, {"x": x}, cases, tolerance=tolerance)


@values_of("mod floor_divide floor_mod power left_shift right_shift maximum bitwise_xor sort argmax cumprod")
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_arithmetic_on_integers(baton, dtype):
    limits = np.iinfo(dtype)
    x = np.array([0, 1, 3, 7, 100, limits.max, limits.min, limits.min // 3], dtype)[:, None]
    y = np.array([1, 2, 5, 7, limits.max, limits.min + 7], dtype)
    n = np.array([0, 1, 2, 3, 5, 7], dtype)
    cases = {
        "%x + %y": x + y,
        "%x - %y": x - y,
        "%x * %y": x * y,
        "%x / %y": (x - np.fmod(x, y)) // y,
        "mod(%x, %y)": np.fmod(x, y),
        "floor_divide(%x, %y)": x // y,
        "floor_mod(%x, %y)": x % y,
        "power(%x, %n)": x**n,
        "left_shift(%x, %n)": x << n,
        "right_shift(%x, %n)": x >> n,
        "maximum(%x, %y)": np.maximum(x, y),
        "%x < %y": x < y,
        "bitwise_xor(%x, bitwise_not(%y))": x ^ ~y,
        "sign(%x)": np.sign(x),
        "clip(%x, a_min=-1e30f, a_max=50f)": np.minimum(x, 50),
        "sort(%x, axis=0)": np.sort(x, 0),
        "argmax(%x, axis=[0])": x.argmax(0).astype("int32"),
        "cumprod(%y)": np.cumprod(y, dtype=dtype),
    }
    check(baton, {"x": x, "y": y, "n": n}, cases)


@values_of("sum prod max min mean variance all any argmin collapse_sum_like cumsum einsum")
@both_kinds_of_shape
def test_reductions(baton, open_names):
    x, y = floats(3, 5, 19), floats(3, 1, 19)
    ties = np.array([[1, 7, 7, 0], [np.nan, 2, np.nan, 9]], "float32")
    cases = {
        "sum(%x, axis=[0, -1])": x.sum((0, 2)),
        "prod(%x, axis=[1], keepdims=True)": x.prod(1, keepdims=True),
        "max(%x, axis=[1], exclude=True)": x.max((0, 2)),
        "min(%x, axis=[], exclude=True)": x.min(),
        "mean(%x, axis=[2])": x.mean(2),
        "variance(%x, mean(%x, axis=[1], keepdims=True), axis=[1], unbiased=True)": x.var(1, ddof=1),
        "all(%x > -2f, axis=[1])": (x > -2).all(1),
        "any(%x > 2f, axis=[2])": (x > 2).any(2),
        "argmin(%x, axis=[1, 2])": x.reshape(3, -1).argmin(1).astype("int32"),
        "argmax(%i, axis=[1])": np.int32([1, 0]),
        "argmax(%i, axis=[1], select_last_index=True)": np.int32([2, 2]),
        "max(%i, axis=[1])": ties.max(1),
        "collapse_sum_like(%x, %y)": x.sum(1, keepdims=True),
        "cumsum(%x, axis=1)": x.cumsum(1),
        "cumsum(%x, axis=-1, exclusive=True)": x.cumsum(2) - x,
        "cumsum(%x, axis=0, exclusive=True)": x.cumsum(0) - x,
        'einsum((%x, %y), equation="...ik,...jk->...ij")': np.einsum("...ik,...jk->...ij", x, y),
        'einsum((%x, %x), equation="aij,bij")': np.einsum("aij,bij", x, x),
    }
    check(baton, {"x": x, "y": y, "i": ties}, cases, open_names=open_names)


@values_of(
    "where reshape contrib_reverse_reshape reshape_like squeeze expand_dims transpose concatenate stack "
    "split strided_slice slice_like tile repeat reverse broadcast_to_like trilu shape_of ndarray_size "
    "sliding_window"
)
@both_kinds_of_shape
def test_rearranging(baton, open_names):
    x, y = floats(4, 6, 5), floats(4, 1, 5)
    cases = {
        "%x + %y": x + y,
        "where(%y, %x, 0f)": x,
        "reshape(%x, newshape=[-3, -2])": x.reshape(24, 5),
        "reshape(%x, newshape=[0, -4, 2, -1, 0])": x.reshape(4, 2, 3, 5),
        "contrib_reverse_reshape(%x, newshape=[-1, 0])": x.reshape(24, 5),
        "reshape_like(%x, %y, lhs_begin=2, rhs_begin=1)": x.reshape(4, 6, 1, 5),
        "squeeze(%y, axis=[1])": y[:, 0],
        "expand_dims(%x, axis=-2, num_newaxis=2)": x[:, :, None, None],
        "transpose(%x)": x.T,
        "concatenate((%x, %y, %x), axis=1)": np.concatenate((x, y, x), 1),
        "stack((%x, %x), axis=-1)": np.stack((x, x), -1),
        "split(%x, indices_or_sections=[1, 4], axis=1).2": x[:, 4:],
        "split(%x, indices_or_sections=3, axis=-2).1": x[:, 2:4],
        "strided_slice(%x, begin=[-1, 1], end=[-99, 99], strides=[-2, 3])": x[::-2, 1::3],
        'strided_slice(%x, begin=[1, -3], end=[-1, 2], strides=[1, 1], slice_mode="size")': x[1:, 3:5],
        "strided_slice(%x, begin=[None, 2], end=[3, None], strides=[1, 1], axes=[2, 0])": x[2:, :, :3],
        "slice_like(%x, %y)": x[:, :1],
        "tile(%y, reps=[2, 1, 3, 2])": np.tile(y, (2, 1, 3, 2)),
        "repeat(%x, repeats=3, axis=1)": x.repeat(3, 1),
        "repeat(%y, repeats=2)": y.repeat(2),
        "reverse(%x, axis=1)": x[:, ::-1],
        "broadcast_to_like(%y, %x)": np.broadcast_to(y, x.shape),
        "trilu(%x, -1, upper=False)": np.tril(x, -1),
        "shape_of(%x)": np.int32(x.shape),
        'ndarray_size(%x, dtype="int64")': np.int64(x.size),
        "sliding_window(%x, axis=1, window_shape=[2, 3], strides=[2, 1])": (
            np.lib.stride_tricks.sliding_window_view(x, (2, 3), (1, 2))[:, ::2]
        ),
    }
    check(baton, {"x": x, "y": y}, cases, open_names=open_names)


@values_of(
    "dyn.reshape dyn.broadcast_to dyn.tile dyn.squeeze dyn.expand_dims dyn.full dyn.topk dyn.one_hot "
    "arange unravel_index"
)
def test_shapes_from_values(baton):
    x = floats(2, 1, 6)
    inputs = {"x": x, "s": np.int64([3, -1]), "t": np.int32([2, 4, 6]), "a": np.int64([-2]), "n": np.int64(2)}
    cases = {
        "dyn.reshape(%x, %s)": x.reshape(3, 4),
        "dyn.broadcast_to(%x, %t)": np.broadcast_to(x, (2, 4, 6)),
        "dyn.tile(%x, %t)": np.tile(x, (2, 4, 6)),
        "dyn.squeeze(%x, %a)": x[:, 0],
        "dyn.expand_dims(%x, %n)": x[:, :, None],
        "dyn.full(1.5f, %t)": np.full((2, 4, 6), 1.5, "float32"),
        "dyn.strided_slice(%x, %s, %a, %s)": x[3:-2:3, -1::-1],
        "dyn.topk(%x, %n).0": -np.sort(-x)[..., :2],
        "dyn.one_hot(%t / 4, 1f, 0f, %n)": np.eye(2, dtype="float32")[[0, 1, 1]],
        "arange(7i64, -2i64, negative(%n))": np.arange(7, -2, -2),
        "arange(%n, 0i64, 1i64)": np.arange(0),
        "unravel_index(%t * 7, %t)": np.int32(np.unravel_index([14, 28, 42], (2, 4, 6))),
    }
    check(baton, inputs, cases)


@values_of("take gather gather_nd adv_index scatter_elements scatter scatter_add argwhere searchsorted")
@both_kinds_of_shape
def test_indexing(baton, open_names):
    x, updates = floats(5, 7), floats(5, 3)
    i = RANDOM.integers(-5, 5, (5, 3))
    rows = np.arange(5)[:, None]
    added, written = x.copy(), x.copy()
    np.add.at(added, (rows, i), updates)
    written[rows, i] = updates
    cases = {
        "take(%x, %i, axis=1)": x[:, i.clip(0)],
        'take(%x, %i * 9i64, axis=0, mode="wrap")': x[i * 9 % 5],
        'take(%x, %i, mode="fast")': x.ravel()[i],
        'take(%x, %i, axis=1, batch_dims=1, mode="fast")': x[rows, i],
        "gather(%x, %i, axis=1)": x[rows, i],
        "gather_nd(%x, stack((%i, %i)))": x[i, i],
        "adv_index((%x, %i))": x[i],
        "scatter_elements(%x, %i, %y, axis=1)": written,
        "scatter(%x, %i, %y, axis=1)": written,
        "scatter_add(%x, %i, %y, axis=1)": added,
        "argwhere(%x > 0f)": np.argwhere(x > 0).astype("int32"),
        "searchsorted(sort(%x), %y)": np.int32(
            [np.searchsorted(a, b) for a, b in zip(np.sort(x), updates, strict=True)]
        ),
    }
    check(baton, {"x": x, "y": updates, "i": i}, cases, open_names=open_names)


@values_of("argsort topk unique")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16", "uint32"])
def test_sorting_is_stable_and_puts_nan_last(baton, dtype):
    x = RANDOM.integers(-20, 20, (3, 203)).astype(dtype)
    if x.dtype.kind == "f":
        x[0, [5, 50, 51, 52, 90]] = [np.nan, np.inf, -np.inf, -0.0, -np.nan]
    rising = np.argsort(x, kind="stable").astype("int32")
    falling = np.int32(202 - np.argsort(x[:, ::-1], kind="stable")[:, ::-1])
    values, firsts, inverse, counts = np.unique(
        x[1], return_index=True, return_inverse=True, return_counts=True
    )
    distinct = "unique(take(%x, 1, axis=0), return_counts=True)"
    cases = {
        "argsort(%x)": rising,
        "argsort(%x, is_ascend=False)": falling,
        "sort(%x, axis=0)": np.sort(x, 0),
        "topk(%x, k=7).1": falling[:, :7],
        "topk(%x, k=150, is_ascend=True).1": rising[:, :150],
        "topk(%x, k=0).1": falling,
        f"strided_slice({distinct}.0, begin=[0], end=[{len(values)}])": values,
        f"strided_slice({distinct}.1, begin=[0], end=[{len(values)}])": firsts.astype("int32"),
        f"{distinct}.2": inverse.astype("int32"),
        f"{distinct}.4": np.pad(counts, (0, 203 - len(values))).astype("int32"),
    }
    check(baton, {"x": x}, cases, open_names="x" if dtype == "float32" else "")


@both_kinds_of_shape
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_many_leaders_of_long_rows(baton, dtype, open_names):
    x = np.stack([floats(9001) * 1e6, floats(9001) * 2, np.zeros(9001), np.arange(9001)]).astype(dtype)
    falling = np.argsort(-x, kind="stable").astype("int32")
    check(
        baton,
        {"x": x},
        {f"topk(%x, k={k}).1": falling[:, :k] for k in (1, 129, 281, 282)},
        open_names=open_names,
    )


@both_kinds_of_shape
def test_empty_tensors(baton, open_names):
    x, y, i = floats(3, 0), floats(3, 2), np.zeros((3, 0), "int32")
    cases = {
        "exp(%x)": x,
        "sum(%x, axis=[1])": np.zeros(3, "float32"),
        "prod(%x)": np.float32(1),
        "max(%x, axis=[1])": np.full(3, -np.inf, "float32"),
        "argmax(%x, axis=[0])": np.zeros(0, "int32"),
        "concatenate((%x, %y, %x), axis=1)": y,
        "reshape(%x, newshape=[0, 5], allowzero=True)": np.zeros((0, 5), "float32"),
        "tile(%x, reps=[2, 2])": np.tile(x, (2, 2)),
        "take(%y, %i, axis=1)": y[:, i],
        "scatter_elements(%y, %i, %x, axis=1)": y,
        "cumsum(%x, axis=1)": x,
        "sort(%x)": x,
        "argwhere(%x)": np.zeros((0, 2), "int32"),
        "unique(reshape(%x, newshape=[-1])).3": np.int32([0]),
        "searchsorted(%x, %y)": np.zeros((3, 2), "int32"),
    }
    check(baton, {"x": x, "y": y, "i": i}, cases, open_names=open_names)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%i / (%i - %i)", "integer division by zero"),
        ('take(%x, %i, axis=0, mode="fast")', "index 1000000 is out of range for an axis of extent 2"),
        (
            "scatter_nd(%x, expand_dims(%i, axis=0), %x)",
            "index 1000000 is out of range for an axis of extent 2",
        ),
        ("dyn.reshape(%x, %i)", "it has 6 elements, not 1000000"),
        ("dyn.zeros(negative(%i))", "negative extent"),
        ("dyn.strided_slice(%x, %i, %i, %i - %i)", "a stride cannot be 0"),
        ("%x + transpose(%x)", "do not broadcast"),
        ("squeeze(%x, axis=[0])", "cannot be removed"),
        ("topk(%x, k=4)", "`k` is 4, which is more than"),
    ],
)
def test_run_time_errors_are_located(baton, body, message):
    inputs = {"x": floats(2, 3), "i": np.int32([1, 1000000])}
    np.savez(baton.folder / "inputs.npz", **inputs)
    done = baton(
        "run", baton.write("bad.relay", program(inputs, body, "x")), "--inputs", "inputs.npz", expect=1
    )
    assert message in done.stderr
    assert "bad.relay:2:" in done.stderr


MISTAKES = {
    "transpose(%x, axes=[0, 0])": "names axis 0 twice",
    "transpose(%x, axes=[0, 1, 2])": "`axes` has length 3",
    "reshape(%x, newshape=[4, -1])": "it has 6 elements, not 4",
    "reshape(%x, newshape=[0, 0, 0])": "needs another axis",
    "strided_slice(%x, begin=[0], end=[2], strides=[0])": "a stride cannot be 0",
    "strided_slice(%x, begin=[2], end=[0], strides=[1])": "do not lead from 2 to 0",
    "split(%x, indices_or_sections=2, axis=1)": "does not divide into 2",
    "split(%x, indices_or_sections=[2, 1], axis=1)": "must rise",
    "concatenate((%x, transpose(%x)))": "field 1 has shape (3, 2)",
    "stack(())": "at least one tensor",
    "bitwise_and(%x, %x)": "must hold integers",
    'reinterpret(%x, dtype="int8")': "cannot be read as int8",
    "variance(%x, mean(%x, axis=[1]), axis=[1])": "must have rank 2",
    "broadcast_to(%x, shape=[2, 4])": "neither 1 nor 4",
    "zeros(shape=[-1])": "negative extent",
    "tile(%x, reps=[0])": "not positive",
    "arange(0, 5, 0)": "`step` cannot be 0",
    "arange(0i64, -9223372036854775808i64, -1i64)": "overflows 64 bits",
    "tile(%x, reps=[4611686018427387904i64, 1])": "overflows 64 bits",
    "take(%x, %i, axis=0, batch_dims=1)": "`batch_dims` is 1",
    'einsum((%x, %x), equation="ij,jk->ik")': "ties it to one of extent 3",
    'einsum((%x,), equation="ij->ii")': "repeated or in no operand",
    "sliding_window(%x, axis=1, window_shape=[4], strides=[1])": "does not fit",
    "matrix_set_diag(%x, take(%x, 0, axis=0), k1=5, k2=5)": "has no diagonal 5",
}


def test_mistakes_are_found_by_checking(baton):
    inputs = {"x": floats(2, 3), "i": np.int32([1, 1])}
    text = program(inputs, "".join(f"let %_ = {call};\n" for call in MISTAKES) + "%x")
    found = json.loads(
        baton("check", baton.write("bad.relay", text), "--output-format", "json", expect=1).stdout
    )
    assert [error["line"] for error in found] == list(range(2, 2 + len(MISTAKES)))
    for error, message in zip(found, MISTAKES.values(), strict=True):
        assert message in error["message"]


def test_operators_without_a_computation_check_but_do_not_run(baton):
    text = "def @main(%x: Tensor[(6), float32]) { vm.reshape_tensor(%x, shape_of(%x), newshape=[2, 3]) }"
    np.savez(baton.folder / "inputs.npz", x=floats(6))
    baton("check", baton.write("vm.relay", text))
    assert "no computation" in baton("run", "vm.relay", "--inputs", "inputs.npz", expect=1).stderr
