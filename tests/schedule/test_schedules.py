"""Scheduled kernels give the answers of the plain loops that -O0 runs, on shapes that leave awkward tails."""

import platform
import re

import numpy as np
import pytest

IS_X86 = platform.machine() == "x86_64"


def conv(data, weight, attrs="", dtype="float32", tail="%c"):
    return f"let %c = nn.conv2d({{{data}:{dtype}}}, {{w{weight}:{dtype}}}{attrs and ', ' + attrs}); {tail}"


def qconv(data, weight, types, zero_points, attrs):
    kernel = weight.split(",")
    return (
        f"qnn.conv2d({{{data}:{types[0]}}}, {{w{weight}:{types[1]}}}, {zero_points}, 0.5f, 0.5f, "
        f'channels={kernel[0]}, kernel_size=[{kernel[2]}, {kernel[3]}], out_dtype="int32", {attrs})'
    )


# `{2,3:dtype}` is a new input, `{w2,3}` a new weight, and `?5` an extent of 5 that the program leaves open.
PROGRAMS = {
    "winograd": [
        conv("1,32,30,27", "48,32,3,3", "padding=[1, 1]", tail="nn.relu(nn.bias_add(%c, {w48}) + {1,48,30,27})"),
        conv("2,19,9,13", "21,19,3,3"),
        conv("1,64,57,55", "64,64,3,3", "padding=[0, 2, 1, 0]"),
        conv("?3,32,14,14", "32,32,3,3", "padding=[1, 1]"),
        conv("1,32,?17,?22", "32,32,3,3", "padding=[1, 1]"),
    ],
    "direct": [
        conv("1,3,37,41", "20,3,7,7", "strides=[2, 2], padding=[3, 3]"),
        conv("1,260,9,9", "70,260,3,3", "strides=[2, 2], padding=[1, 1]"),
        conv("2,12,15,15", "18,4,3,3", "groups=3, dilation=[2, 2], padding=[2, 2]"),
        conv("1,8,21,20", "9,8,3,2", "dilation=[2, 3], strides=[2, 2], padding=[1, 1]"),
        conv("1,40,13,13", "24,40,1,1", "strides=[2, 2]", tail="sigmoid(%c) * %c"),
        conv("1,16,9,9", "24,16,3,3", "padding=[1, 1]", "float16"),
        conv("1,5,8,8", "7,5,3,3", "padding=[1, 1]", "float64"),
        "nn.conv2d({1,6,12,12}, {10,6,3,3}, padding=[1, 1])",
        "nn.conv1d({2,9,50}, {w20,9,3}, padding=[1], strides=[2])",
        "nn.conv3d({1,4,6,7,8}, {w9,4,3,3,3}, padding=[1, 1, 1])",
        "nn.conv2d_transpose({2,20,9,6}, {w20,3,3,3}, strides=[2, 2], output_padding=[1, 1]) + {w3,1,1}",
        "nn.conv2d_transpose({1,12,?7,?9}, {w12,5,3,2}, strides=[3, 2], groups=2)",
        conv("1,38,9,9", "38,2,3,3", "groups=19, padding=[1, 1]"),
        conv("1,30,7,9", "20,3,3,3", "groups=10"),
        "nn.conv2d_transpose({1,12,7,7}, {w12,10,4,4}, strides=[2, 2], padding=[1, 1])",
    ],
    "taps": [
        conv("1,160,13,11", "100,160,3,3", "dilation=[6, 12], padding=[6, 12]"),
        conv("?2,33,?9,?14", "20,33,3,3", "dilation=[4, 4], padding=[4, 2, 4, 7]"),
        conv("1,80,9,9", "24,40,5,3", "groups=2, strides=[2, 1], padding=[4, 3]", "float64"),
        conv("1,2200,7,7", "50,2200,3,1", "padding=[2, 0]"),
        "nn.conv1d({2,131,?70}, {w200,131,5}, padding=[2])",
        "nn.dense(reshape(transpose({5,?45,48}, axes=[1, 0, 2]), newshape=[0, 240]), {w300,240})",
        "nn.matmul({301,60}, {w301,400}, transpose_a=True)",
    ],
    "large copies": [
        conv("2,24,90,71", "20,24,3,3", "strides=[2, 2], padding=[1, 1]", tail="%c + {2,20,45,36}"),
        conv("?2,5,?40,?33", "9,5,5,3", "dilation=[2, 1], padding=[3, 1]"),
        "nn.conv1d({1,32,5003}, {w17,32,5}, padding=[6], dilation=[3])",
        "nn.conv1d({?3,40,?77}, {w33,40,4}, padding=[1], strides=[3])",
        "nn.conv1d({2,40,?77}, {w1,40,7}, padding=[3])",
        conv("1,19,20,?21", "1,19,3,3", "padding=[1, 1]"),
        "nn.conv1d_transpose({?1,24,?50}, {w24,10,8}, strides=[4], padding=[2])",
    ],
    "filter banks": [
        "nn.conv1d({2,1,333}, {w21,1,10}, strides=[5])",
        conv("1,1,19,50", "7,1,3,3", "padding=[1, 1]", tail="nn.relu(nn.bias_add(%c, {w7}))"),
        conv("?2,1,?20,87", "12,1,4,4", "strides=[2, 2], dilation=[1, 2]"),
        conv("1,2,9,40", "40,2,2,2"),
        conv("1,3,?21,?50", "3,1,5,5", "groups=3, padding=[2, 2]"),
        "nn.max_pool2d({?2,5,?31,?52}, pool_size=[3, 3], strides=[3, 3], padding=[1, 1])",
    ],
    "windows": [
        conv("1,40,29,29", "40,1,3,3", "groups=40, padding=[1, 1]", tail="clip(%c, a_min=0f, a_max=6f)"),
        conv("2,32,30,23", "32,1,5,5", "groups=32, padding=[2, 2], strides=[2, 2]"),
        conv("1,24,14,14", "24,1,7,7", "groups=24, padding=[3, 3]"),
        conv("?2,24,9,9", "48,1,3,3", "groups=24, padding=[1, 1]"),
        "nn.max_pool2d({1,20,33,35}, pool_size=[3, 3], strides=[2, 2], padding=[1, 1])",
        "nn.max_pool2d({1,70,12,12:int8}, pool_size=[2, 2], strides=[2, 2])",
        "nn.max_pool2d({1,6,20,20}, pool_size=[5, 5], padding=[2, 2])",
        "nn.max_pool2d({1,3,19,23}, pool_size=[9, 7], dilation=[1, 2], padding=[4, 3], ceil_mode=True)",
        "nn.avg_pool2d({1,5,19,40}, pool_size=[3, 3], padding=[1, 1])",
        "nn.adaptive_avg_pool2d({1,18,13,17}, output_size=[5, 6])",
        "nn.global_avg_pool2d({2,100,7,7})",
        conv("1,24,?11,?13", "24,1,5,5", "groups=24, padding=[4, 4], dilation=[2, 2]"),
        conv("1,24,?7,?12", "24,1,3,3", "groups=24, strides=[2, 2]"),
    ],
    "chains": [
        conv("1,16,70,66", "96,16,1,1", tail="nn.conv2d(nn.relu(nn.conv2d(nn.relu(%c), {w96,1,3,3}, groups=96, "
             "padding=[1, 1], strides=[2, 2])), {w24,96,1,1})"),
        conv("2,24,59,50", "144,24,1,1", tail="nn.conv2d(nn.conv2d(nn.relu(%c), {w144,1,5,5}, groups=144, "
             "padding=[2, 2]), {w24,144,1,1})"),
        conv("1,3,150,131", "64,3,3,3", "padding=[1, 1]", tail="nn.max_pool2d(nn.relu(%c), pool_size=[3, 3], strides=[2, 2])"),
        "let %x = {1,16,12,12}; concatenate((nn.relu(nn.conv2d(%x, {w20,16,1,1})), "
        "nn.conv2d(%x, {w36,16,3,3}, padding=[1, 1]), %x), axis=1)",
        "nn.batch_matmul(nn.softmax(nn.batch_matmul({5,197,24}, {5,197,24}, transpose_b=True) * 0.2f), {5,197,24})",
        "nn.batch_matmul(nn.softmax(nn.batch_matmul({4,?37,16}, {4,?50,16}, transpose_b=True)), {4,?50,16})",
    ],
    "products": [
        "nn.dense({1,300}, {w1000,300})",
        "nn.dense({50,3100}, {w130,3100}) + {w130}",
        "erf(nn.dense({?77,96}, {w100,96}))",
        "nn.dense({2,70}, {33,70})",
        "nn.dense({31,17}, {45,17})",
        "nn.batch_matmul(transpose({20,3,16}, axes=[1, 0, 2]), transpose({21,3,16}, axes=[1, 2, 0]))",
        "nn.batch_matmul({?3,9,?20}, {?3,?20,?35})",
        "nn.batch_matmul({2,?43,70}, {2,70,3})",
        'nn.matmul({?2,70:int8}, {70,300:int8}, out_dtype="int32")',
        'nn.matmul({1,70:uint8}, {70,300:int8}, out_dtype="int32")',
        "nn.dense({9,33:int32}, {w20,33:int32})",
    ],
    "quantised": [
        qconv("1,3,20,20", "16,3,7,7", ("uint8", "int8"), "135, 0", "strides=[2, 2], padding=[3, 3]"),
        qconv("1,32,9,9", "40,32,3,3", ("int8", "int8"), "-7, 0", "padding=[1, 1]"),
        qconv("1,10,9,9", "17,10,1,1", ("uint8", "uint8"), "3, 120", "padding=[0, 0]"),
        qconv("1,24,9,9", "24,1,3,3", ("uint8", "int8"), "9, 0", "padding=[1, 1], groups=24"),
        'qnn.dense({5,70:uint8}, {33,70:int8}, 4, 0, 0.5f, 0.5f, units=33, out_dtype="int32")',
    ],
    "rows": [
        "nn.softmax({37,131})",
        "nn.softmax({3,21,50}, axis=1)",
        "nn.log_softmax({?5,?100})",
        "nn.layer_norm({2,9,200} + {2,9,200}, {w200}, {w200})",
        "nn.group_norm({2,12,9,9}, {w12}, {w12}, num_groups=3)",
        "sum({300,70}, axis=[0])",
        "max({7,9,100}, axis=[0, 2])",
        "mean({50000})",
        "min({?3,?70,501})",
        "sum({300,333:int32})",
        "argmax({20,90}, axis=[1])",
        "nn.softmax({3,?19,?49})",
        "nn.softmax({5,17,9:float16} * {9:float16})",
        "nn.softmax({2,3000:float64})",
        "nn.softmax({1,70001})",
        "max({35,200:int8}, axis=[1])",
        "min({?21,80}, axis=[1])",
        "any({18,70} > 2f, axis=[1])",
        "sum({33,?12:int64}, axis=[1])",
    ],
    "copies": [
        "transpose({45,70}) + {70,45}",
        "transpose({2,5,33,35}, axes=[0, 2, 3, 1])",
        "transpose({?19,?40:int8})",
        "reshape(transpose(reshape({6,40}, newshape=[4, 3, 20]), axes=[1, 0, 2]), newshape=[-1])",
        "nn.pad({3,10,37}, 2f, pad_width=[[0, 0], [1, 2], [20, 3]])",
        "strided_slice({4,70}, begin=[0, 1], end=[4, 70], strides=[1, 2])",
        "nn.relu(concatenate(({2,5,20}, {2,5,7}, {2,5,33}), axis=2) * {w60})",
        "nn.pad(transpose({185,4:int64}), 0i64, pad_width=[[0, 2], [3, 0]])",
        "reverse({3,37}, axis=1)",
        "nn.upsampling({1,3,9,21}, scale_h=2f, scale_w=2f)",
        "repeat({5,?11:int8}, repeats=4, axis=1)",
        "nn.pad(repeat({3,19}, repeats=2, axis=1), 1f, pad_width=[[0, 0], [4, 3]])",
        "strided_slice({2,100:float64}, begin=[0, 99], end=[2, 0], strides=[1, -3])",
        "{?3,?1} * {?1,?20}",
        'take({?5,?13}, arange(-2i64, 16i64, 1i64, dtype="int64"), axis=1, mode="wrap")',
        'take({?5,?3}, arange(-7i64, 30i64, 1i64, dtype="int64"), axis=1, mode="wrap")',
        'nn.pad({?2,?19,?37}, 0f, pad_width=[[0, 0], [2, 1], [3, 3]], pad_mode="reflect")',
    ],
}  # fmt: skip


def build(bodies):
    random, params, inputs, weights = np.random.default_rng(7), [], {}, {}

    def declare(match):
        name, extents, dtype = f"v{len(params)}", match[2].split(","), match[3] or "float32"
        shape = [int(extent.lstrip("?")) for extent in extents]
        values = random.standard_normal(shape) if "float" in dtype else random.integers(-128, 128, shape)
        (weights if match[1] else inputs)[name] = values.astype(dtype)
        written = ", ".join("?" if extent.startswith("?") else extent for extent in extents)
        params.append(f"%{name}: Tensor[({written}), {dtype}]")
        return f"%{name}"

    lines = [re.sub(r"\{(w?)([\d,?]+)(?::(\w+))?\}", declare, body) for body in bodies]
    results = ", ".join(f"fn () {{ {line} }}()" for line in lines)
    return f"def @main({', '.join(params)}) {{ ({results},) }}", inputs, weights


def assert_same(bodies, results, expected, tolerance=2e-5):
    assert len(results) == len(expected) == len(bodies)
    for body, got, want in zip(bodies, results, expected):
        assert (got.shape, got.dtype) == (want.shape, want.dtype), body
        allowed = 0 if want.dtype.kind != "f" else 4e-3 if want.dtype == np.float16 else tolerance
        np.testing.assert_allclose(got, want, rtol=0, atol=allowed * np.abs(want).max(), err_msg=body)


@pytest.mark.parametrize("family", PROGRAMS)
def test_schedules_keep_the_answer(baton, family):
    program, inputs, weights = build(PROGRAMS[family])
    expected = baton.run(program, inputs, "-O0", params=weights)
    settings = [["-O3", "--threads", "3"], ["-O2", "--cpu", "x86-64-v3"] if IS_X86 else ["-O2"]]
    if IS_X86 and family in ("windows", "rows", "copies"):
        # It has no masked loads, as AArch64 has none.
        settings.append(["--cpu", "x86-64-v2"])
    for options in settings:
        assert_same(PROGRAMS[family], baton.run(program, inputs, *options, params=weights), expected)


def test_one_library_suits_any_number_of_threads(baton):
    bodies = [
        *PROGRAMS["winograd"][2:],
        *PROGRAMS["chains"][:2],
        *PROGRAMS["large copies"][:4],
        conv("1,32,?60,?70", "32,1,3,3", "groups=32", tail="nn.conv2d(%c, {w16,32,1,1})"),
        "nn.dense({50,3100}, {w130,3100})",
        "nn.dense({?131,200}, {w300,200})",
    ]
    program, inputs, weights = build(bodies)
    expected = baton.run(program, inputs, "-O0", params=weights)
    baton("compile", "program.relay", "--params", "params.npz", "-o", "m.so")
    for threads in (1, 2, 5, 16, 150):
        baton("run", "m.so", "--inputs", "inputs.npz", "--threads", threads, "--output", f"{threads}.npz")
        with np.load(baton.folder / f"{threads}.npz") as results:
            assert_same(bodies, [results[f"output_{i}"] for i in range(len(results))], expected)


def test_bfloat16_products_are_close(baton):
    bodies = ["nn.dense({20,101}, {w40,101})", conv("1,3,12,12", "16,3,3,3", "padding=[1, 1]")]
    program, inputs, weights = build(bodies)
    expected = baton.run(program, inputs, "-O0", params=weights)
    assert_same(bodies, baton.run(program, inputs, "--precision", "bf16", params=weights), expected, 1e-2)


def test_recurrent_steps_are_batched(baton):
    steps = "".join(
        f"let %h{t + 1} = tanh(nn.dense(concatenate((take(%x, {t}, axis=0), %h{t}), axis=1), %w));"
        for t in range(6)
    )
    program = (
        "def @main(%x: Tensor[(6, 2, 20), float32], %h0: Tensor[(2, 24), float32], %w: Tensor[(24, 44), float32])"
        f"{{ {steps} %h6 }}"
    )
    random = np.random.default_rng(0)
    x, h, w = (random.standard_normal(shape, np.float32) / 3 for shape in [(6, 2, 20), (2, 24), (24, 44)])
    (got,) = baton.run(program, {"x": x, "h0": h}, params={"w": w})
    for step in x:
        h = np.tanh(np.concatenate([step, h], axis=1) @ w.T)
    np.testing.assert_allclose(got, h, atol=1e-5)
    assert (
        "newshape=[6, 2, 24]"
        in baton("compile", "program.relay", "--params", "params.npz", "--emit", "relay").stdout
    )


def test_a_loop_packs_the_weights_that_it_passes_on(baton):
    state, weight = "Tensor[(2, 24), float32]", "Tensor[(24, 24), float32]"
    program = f"""
        def @step(%h: {state}, %w: {weight}) {{ tanh(nn.dense(%h, %w)) }}
        def @loop(%n: int32, %h: {state}, %w: {weight}, %a: {weight}, %b: {weight}) -> {state} {{
          if (%n == 0) {{ %h }} else {{ @loop(%n - 1, nn.dense(@step(%h, %w), %a), %w, %b, %a) }}
        }}
        def @main(%n: int32, %h: {state}, %w: {weight}, %a: {weight}, %b: {weight}) {{ @loop(%n, %h, %w, %a, %b) }}
    """
    random = np.random.default_rng(0)
    h, w, a, b = (random.standard_normal((rows, 24), np.float32) / 3 for rows in (2, 24, 24, 24))
    (got,) = baton.run(program, {"n": np.int32(3), "h": h}, params={"w": w, "a": a, "b": b})
    for turn in (a, b, a):
        h = np.tanh(h @ w.T) @ turn.T
    np.testing.assert_allclose(got, h, atol=1e-4)
    text = baton(
        "compile", "program.relay", "--params", "params.npz", "--function", "main", "--emit", "relay"
    ).stdout
    assert "%w" not in text and "%b" in text


FUNCTIONS = "exp log log2 log10 erf sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh".split()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_polynomials_are_within_five_units_in_the_last_place(baton, name):
    special = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 88.7, 88.8, -103.9, -104.5])
    x = np.concatenate([np.arange(0, 1 << 32, 9973, dtype=np.uint32).view(np.float32), special])
    body = f'({name}(%x), {name}(cast(%x, dtype="float64")))'
    got, exact = baton.run(f"def @main(%x: Tensor[({x.size}), float32]) {{ {body} }}", {"x": x})
    with np.errstate(over="ignore"):
        rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    assert (np.abs(got[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))).max() <= 5


def test_float64_tanh_is_within_five_units_in_the_last_place(baton):
    x = np.concatenate([np.linspace(-21, 21, 50001), np.geomspace(1e-310, 1e300, 2000), [np.inf, -np.inf]])
    (got,) = baton.run(f"def @main(%x: Tensor[({x.size}), float64]) {{ tanh(%x) }}", {"x": x})
    np.testing.assert_array_max_ulp(got, np.tanh(x.astype(np.longdouble)).astype(np.float64), 5)


@pytest.mark.parametrize(("name", "reference"), [("power", np.power), ("mod", np.fmod)])
def test_binary_functions_match_libm(baton, name, reference):
    special = np.float32([0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 10, 1e-40, 1e30, np.inf, -np.inf, np.nan])
    random = np.random.default_rng(0)
    x = np.concatenate([np.repeat(special, special.size), np.exp(random.normal(0, 4, 5000), dtype="float32")])
    y = np.concatenate([np.tile(special, special.size), random.normal(0, 6, 5000).astype("float32")])
    tensor = f"Tensor[({x.size}), float32]"
    (got,) = baton.run(f"def @main(%x: {tensor}, %y: {tensor}) {{ {name}(%x, %y) }}", {"x": x, "y": y})
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(got, reference(x.astype("float64"), y).astype("float32"))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_vectors_of_integers_divide_exactly(baton, dtype):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.min + 1, limits.max - 1, limits.max, 0, 1, 2, 3, -1, -3]).astype(
        dtype
    )
    divisors = edges[edges != 0]
    x, y = np.repeat(edges, divisors.size), np.tile(divisors, edges.size)
    tensor = f"Tensor[({x.size}), {dtype}]"
    body = "(divide(%x, %y), mod(%x, %y), floor_divide(%x, %y), floor_mod(%x, %y))"
    program = f"def @main(%x: {tensor}, %y: {tensor}) {{ {body} }}"
    np.testing.assert_array_equal(*(baton.run(program, {"x": x, "y": y}, level) for level in ("-O3", "-O0")))


@pytest.mark.parametrize("batch", ["2", "n"])
def test_a_scan_runs_as_one_kernel_with_its_weights_packed(baton, batch):
    state, steps = f"Tensor[({batch}, 24), float32]", f"Tensor[(?, {batch}, 24), float32]"
    weight = "Tensor[(24, 24), float32]"
    program = f"""
        def @scan(%first: int64, %count: int64, %h: {state}, %x: {steps}, %w: {weight}) -> ({state}, {steps}) {{
          if (%count == 1i64) {{
            %0 = tanh(take(%x, %first, axis=0, mode="fast") + nn.dense(%h, %w));
            (%0, expand_dims(%0 * 2f, axis=0))
          }} else {{
            %1 = %count / 2i64;
            %2 = @scan(%first, %1, %h, %x, %w);
            %3 = @scan(%first + %1, %count - %1, %2.0, %x, %w);
            (%3.0, concatenate((%2.1, %3.1), axis=0))
          }}
        }}
        def @main(%count: int64, %h: {state}, %x: {steps}, %w: {weight}) {{ @scan(1i64, %count, %h, %x, %w) }}
    """
    random = np.random.default_rng(0)
    x, h, w = (random.standard_normal(shape, np.float32) / 3 for shape in [(8, 2, 24), (2, 24), (24, 24)])
    last, collected = baton.run(program, {"count": np.int64(7), "h": h, "x": x}, params={"w": w})
    for step, got in zip(x[1:], collected, strict=True):
        h = np.tanh(step + h @ w.T)
        np.testing.assert_allclose(got, 2 * h, atol=1e-5)
    np.testing.assert_allclose(last, h, atol=1e-5)
    # A library also offers @scan itself, with any weights.
    done = baton("compile", "program.relay", "--params", "params.npz", "--emit", "loops")
    assert "%packed: Tensor" in done.stdout and "prim def @concatenate" not in done.stdout
