"""Weights in few bits stay that small in a library, and products of them give the answers of plain loops."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

RANDOM = np.random.default_rng(5)
IS_X86 = platform.machine() == "x86_64"


def blocks(columns, depth, size=32, zero="8", bits=4, scale="float32"):
    count = -(-depth // size)
    codes = f"{{w{columns},{depth}:uint8}}"
    if bits < 8:
        codes = f"qnn.unpack({{w{columns},{depth * bits // 8}:uint8}}, bits={bits})"
    zero = zero if zero.isdigit() else f"{{w{columns},{count}:{zero}}}"
    return f"qnn.block_dequantize({codes}, {{w{columns},{count}:{scale}}}, {zero}, block_size={size})"


def rounded(data, size=32):
    parts = f"qnn.block_quantize({data}, block_size={size})"
    return f"(let %q = {parts}; qnn.block_dequantize(%q.0, %q.1, 0, block_size={size}))"


def on_integers(data, weight, zeros):
    return f'qnn.dense({data}, {weight}, {zeros}, 1f, 1f, out_dtype="int32")'


# `{2,3:dtype}` is a new input and `{w2,3}` a new weight. `?` is an open number of rows. Each program comes with
# a part of the remark that it must get.
FLOAT_ROWS = [
    (f"nn.relu(nn.dense({{?,96}}, {blocks(83, 96)}) + {{w83}})", "4 bits in blocks of 32"),
    (f"nn.dense({{2,?,150}}, {blocks(70, 150, 16, 'uint8', scale='float16')})", "4 bits in blocks of 16"),
    (f"nn.dense({{300,512}}, {blocks(20, 512, 256, 'float32', 2)})", "2 bits in blocks of 256"),
    (f"nn.dense({{3,96}}, {blocks(50, 96, 48, 'int8', 8)})", "8 bits in blocks of 48"),
    (f"nn.dense({{?,8256}}, {blocks(20, 8256, 64)})", "4 bits in blocks of 64"),
    (f"nn.dense({{13,64}}, {blocks(90, 64, 32, '1', 2)})", "2 bits in blocks of 32"),
    ("nn.matmul({?,70}, qnn.dequantize({w70,90:int8}, {w90}, 3, axis=1))", "weights of 8 bits"),
    ("nn.dense({?,70}, qnn.dequantize({w90,70:int4}, 0.5f, 0))", "weights of 4 bits"),
    (
        'nn.dense({?,128}, reshape((cast({w40,4,32:uint8}, dtype="float32") - 7f) * {w40,4,1}, newshape=[40, 128]))',
        "8 bits in blocks of 32",
    ),
    (
        'nn.matmul({?,128}, cast({w128,40:int8}, dtype="float32") * repeat({w8,40}, repeats=16, axis=0))',
        "8 bits in blocks of 16",
    ),
    ("nn.batch_matmul({3,5,64}, qnn.dequantize({w3,64,30:uint8}, 0.1f, 100))", "weights of 8 bits"),
    ("nn.conv2d({1,20,9,9}, qnn.dequantize({w30,20,3,3:int8}, {w30}, 0, axis=0), strides=[2, 2])", "8 bits"),
    ('nn.dense({?,71}, cast({w77,71:float16}, dtype="float32"))', "weights in float16"),
    ("nn.dense({?,257}, {w259,257:bfloat16 in float32})", "weights in bfloat16"),
    ("nn.dense({?,80}, take({w256}, {w70,80:uint8}))", "a panel at a time"),
]
BYTE_ROWS = [
    (f"nn.dense({rounded('{?,96}')}, {blocks(83, 96)}) * {{w83}}", "by rows of int8"),
    (f"nn.dense({rounded('{?,150}', 16)}, {blocks(70, 150, 64, 'uint8')})", "by rows of int8"),
    (f"nn.dense({rounded('{500,512}', 256)}, {blocks(20, 512, 256, 'float32', 2)})", "by rows of int8"),
    (f"nn.dense({rounded('{?,128}')}, {blocks(40, 128, 64, 'uint8', 8)})", "8 bits in blocks of 64"),
    (
        f"nn.dense({rounded('{?,70}')}, qnn.dequantize({{w90,70:int8}}, {{w90}}, 0, axis=0))",
        "weights of 8 bits",
    ),
]
ZERO_POINTS = [
    (on_integers("{?,70:uint8}", "{w90,70:int8}", "{:int32}, 0"), "tiled"),
    (on_integers("{?,128:int8}", "{w70,128:uint8}", "{:int32}, {w70:int32}"), "tiled"),
    (on_integers("{?,70:uint8}", "qnn.unpack({w90,35:uint8})", "{:int32}, 8"), "tiled"),
    (on_integers("{?,96:int8}", "qnn.unpack({w70,48:uint8})", "5, {w70:int4 in int32}"), "tiled"),
    (on_integers("{?,64:uint8}", "{w128,64:uint8}", "3, 120"), "tiled"),
    (
        "qnn.conv2d({1,20,9,9:uint8}, {w40,20,3,3:uint8}, {:int32}, {:int32}, 1f, 1f, padding=[1, 1], "
        'channels=40, kernel_size=[3, 3], out_dtype="int32")',
        "tiled",
    ),
]


def random_array(shape, kind):
    if kind.startswith("int4"):
        return RANDOM.integers(-8, 8, shape, "int32" if "32" in kind else "int8")
    if "int" in kind:
        return RANDOM.integers(0, 256, shape).astype(kind)
    values = RANDOM.standard_normal(shape)
    if kind == "bfloat16 in float32":
        return (values.astype("float32").view("uint32") & 0xFFFF0000).view("float32")
    return values.astype(kind)


class Program:
    """Several expressions as the results of one function, with its weights."""

    def __init__(self, baton, texts, functions=""):
        self.baton, self.weights, self.inputs, params = baton, {}, {}, []

        def declare(match):
            name, shape, kind = (
                f"v{len(params)}",
                match[2].split(",") if match[2] else [],
                match[3] or "float32",
            )
            self.inputs[name] = shape, kind
            if match[1]:
                del self.inputs[name]
                self.weights[name] = random_array(list(map(int, shape)), kind)
            extents = ", ".join(shape).replace("?", "rows")
            params.append(f"%{name}: Tensor[({extents}), {random_array((), kind).dtype}]")
            return f"%{name}"

        body = re.sub(r"\{(w?)([\d,?]*)(?::([\w ]+))?\}", declare, ",\n".join(texts))
        baton.write("program.relay", f"def @main({', '.join(params)}) {{\n({body},)\n}}{functions}")
        np.savez(baton.folder / "params.npz", **self.weights)

    def compile(self, library, *options):
        done = self.baton(
            "compile", "program.relay", "--params", "params.npz", "-o", library, "--remarks", *options
        )
        return done.stdout + done.stderr

    def save_inputs(self, rows):
        arrays = {
            name: random_array([rows if extent == "?" else int(extent) for extent in shape], kind)
            for name, (shape, kind) in self.inputs.items()
        }
        np.savez(self.baton.folder / "inputs.npz", **arrays)

    def run(self, library):
        self.baton("run", library, "--inputs", "inputs.npz", "--output", "out.npz", "--threads", 2)
        with np.load(self.baton.folder / "out.npz") as results:
            return [results[f"output_{i}"] for i in range(len(results))]

    def check(self, *options, rows=(1, 3, 20), tolerance=1e-5):
        """Compares with -O0, and gives the remarks."""
        remarks = self.compile("fast.so", *options)
        self.compile("plain.so", "-O0")
        for count in rows:
            self.save_inputs(count)
            for number, (got, want) in enumerate(zip(self.run("fast.so"), self.run("plain.so"), strict=True)):
                bound = tolerance * np.nanmax(abs(want), initial=0) if want.dtype.kind == "f" else 0
                np.testing.assert_allclose(
                    got, want, rtol=0, atol=bound, err_msg=f"result {number}, {count} rows"
                )
        return remarks

    def growth(self, *options):
        """The library's size over that of the weights, without the code."""
        self.compile("sized.so", *options)
        code = 300_000
        return ((self.baton.folder / "sized.so").stat().st_size - code) / sum(
            w.nbytes for w in self.weights.values()
        )


@pytest.mark.parametrize("target", [[], ["--cpu", "x86-64-v3"], ["--target", "opencl"]], ids=" ".join)
@pytest.mark.parametrize(
    "cases", [FLOAT_ROWS, BYTE_ROWS, ZERO_POINTS], ids=["floats", "bytes", "zero points"]
)
def test_products(baton, cases, target):
    if "--cpu" in target and not IS_X86:
        pytest.skip("needs an x86 processor")
    remarks = Program(baton, [text for text, _ in cases]).check(
        *target, rows=(1, 20) if "opencl" in target else (0, 1, 3, 9, 18, 152)
    )
    if "--cpu" in target:
        for line, (text, wanted) in enumerate(cases, 2):
            assert re.search(f":{line}: .*{wanted}", remarks), text


@pytest.mark.parametrize(
    ("target", "instruction"),
    [(["--triple", "x86_64-linux-gnu", "--cpu", "znver4"], "vpdpbusd"),
     (["--triple", "aarch64-linux-gnu", "--cpu", "neoverse-n1"], "sdot")],
)  # fmt: skip
def test_each_integer_product_uses_the_dot_instruction(baton, target, instruction):
    program = Program(baton, [text for text, _ in BYTE_ROWS + ZERO_POINTS])
    remarks = program.compile("program.s", "--emit", "asm", *target)
    assert remarks.count("by rows of int8") == len(BYTE_ROWS)
    assert remarks.count(instruction) == len(ZERO_POINTS)
    assert instruction in (baton.folder / "program.s").read_text()


def c_tensor(array):
    name = "float" if array.dtype.kind == "f" else f"{array.dtype}_t"
    data, shape = (", ".join(map(str, [*values, 0])) for values in (array.flat, array.shape))
    dtype = f"{{{'iuf'.index(array.dtype.kind)}, {8 * array.itemsize}, 1}}"
    return f"{{({name}[]){{{data}}}, {{kDLCPU, 0}}, {array.ndim}, {dtype}, (int64_t[]){{{shape}}}}}"


@pytest.mark.skipif(not IS_X86, reason="test_products runs the same code there")
def test_products_on_aarch64_under_emulation(baton):
    cases = [case for case in FLOAT_ROWS if "8256" not in case[0]] + BYTE_ROWS + ZERO_POINTS
    program = Program(baton, [text for text, _ in cases])
    program.compile("plain.so", "-O0")
    program.compile("m.so", "--triple", "aarch64-linux-gnu", "--cpu", "neoverse-n1")
    clang = [shutil.which("clang") or shutil.which("clang-22"), "--target=aarch64-linux-gnu", "-fuse-ld=lld"]
    source = Path(__file__).with_name("run_raw.c")
    for rows in (1, 7, 19):
        program.save_inputs(rows)
        with np.load(baton.folder / "inputs.npz") as inputs:
            tensors = ",\n".join(c_tensor(inputs[name]) for name in program.inputs)
        baton.write(
            "tensors.c",
            f'#include "m.h"\nDLTensor inputs[] = {{{tensors}}}, results[{len(cases)}];\n'
            f"const int input_count = {len(program.inputs)}, result_count = {len(cases)};",
        )
        files = [source, "tensors.c", "./m.so"]
        subprocess.run([*clang, "-I.", *files, "-lm", "-o", "main"], cwd=baton.folder, check=True)
        emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "./main"]
        raw, start = subprocess.check_output(emulator, cwd=baton.folder), 0
        for (text, _), want in zip(cases, program.run("plain.so"), strict=True):
            got = np.frombuffer(raw, want.dtype, want.size, start).reshape(want.shape)
            bound = 1e-5 * abs(want).max() if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got, want, rtol=0, atol=bound, err_msg=f"{text}, {rows} rows")
            start += want.nbytes


TABLES = {
    "4 bits": blocks(8192, 256, scale="float16"),
    "8 bits": "qnn.dequantize({w4099,256:int8}, 0.1f, 3)",
    "float32": "{w1030,256}",
}


@pytest.mark.parametrize("target", ["cpu", "opencl"])
@pytest.mark.parametrize("table", TABLES)
def test_tied_weights_are_stored_once(baton, table, target):
    program = Program(baton, [f"(let %w = {TABLES[table]}; nn.dense(take(%w, {{?:int32}}, axis=0), %w))"])
    program.check("--target", target, rows=(1, 5))
    assert program.growth("--target", target) < 1.15


@pytest.mark.parametrize("weight", ["{w4096,256:uint8}", "qnn.unpack({w8192,128:uint8})"])
def test_an_integer_product_keeps_its_weights_small_and_tied(baton, weight):
    product = on_integers("take(%w, {?:int32}, axis=0)", "%w", "3, 7")
    program = Program(baton, [f"(let %w = {weight}; {product})"])
    program.check(rows=(5,))
    assert program.growth("--triple", "x86_64-linux-gnu", "--cpu", "znver4") < 1.15


@pytest.mark.parametrize("scales", [[0.002], [0.002, 0.003]], ids=["one weight", "two weights"])
def test_weights_that_are_passed_to_a_loop_stay_small(baton, scales):
    loop = """
        def @repeat(%x: Tensor[(1, 1024), float32], %w: Tensor[(1024, 1024), float32], %n: int32)
            -> Tensor[(1, 1024), float32] {
          if (%n > 0) { @repeat(tanh(nn.dense(%x, %w)), %w, %n - 1) } else { %x }
        }
    """
    calls = [f"@repeat({{1,1024}}, qnn.dequantize({{w1024,1024:int8}}, {s}f, 0), 2)" for s in scales]
    program = Program(baton, calls, loop)
    remarks = program.check(rows=(1,), tolerance=1e-3)
    assert ("weights of 8 bits" in remarks) == (len(scales) == 1)
    assert program.growth() < 1.15


def test_a_range_is_found_in_the_kernel_that_computes_the_tensor(baton):
    tensors = ["erf(nn.dense({?,64}, {w100,64}))", "nn.softmax({?,77})", "log({?,50})", "exp({?,3,9})"]
    ranges = [f"(let %t = {text}; (%t, stack((min(%t), max(%t), max(abs(%t))))))" for text in tensors]
    remarks = Program(baton, ranges).check(rows=(1, 3000))
    for line, text in enumerate(tensors, 2):
        assert re.search(f":{line}: .*range of its result", remarks), text


def quantized(real, scale, zero, dtype):
    return f'qnn.quantize({real}, {scale}f, {zero}, out_dtype="{dtype}", rounding="TOEVEN")'


@pytest.mark.parametrize("target", [[], ["--cpu", "x86-64-v3"]] if IS_X86 else [[]], ids=" ".join)
def test_a_function_of_one_byte_becomes_a_table(baton, target):
    def silu(data, dtype):
        gate = f"qnn.dequantize({quantized('sigmoid(%x)', 0.004, 0, 'uint8')}, 0.004f, 0)"
        return f"(let %x = qnn.dequantize({data}, 0.05f, 3); {quantized(f'%x * {gate}', 0.03, 9, dtype)})"

    product = on_integers("{?,64:uint8}", "{w70,64:int8}", "128, 0")
    tabulated = [
        silu("{?,37:uint8}", "int8"),
        silu("{?,37:int8}", "uint8"),
        silu(f'qnn.requantize({product}, 0.001f, 0, 1f, 0, out_dtype="int8")', "int8"),
    ]
    others = [
        quantized(
            "exp(qnn.dequantize({?,37:int8}, 0.02f, 3) * qnn.dequantize({?,37:int8}, 0f, 1))", 0.1, 0, "int8"
        ),
        "qnn.tanh({?,37:int8}, 0.02f, 1, 0.01f, 0)",
        "take({w16}, {?,37:uint8})",
    ]
    remarks = Program(baton, tabulated + others).check(*target, rows=(1, 60))
    lines = {int(line) for line in re.findall(r":(\d+): .*a table for a function", remarks)}
    assert lines == set(range(2, 2 + len(tabulated)))


@pytest.mark.parametrize("target", [[], ["--cpu", "x86-64-v3"]] if IS_X86 else [[]], ids=" ".join)
def test_depthwise_convolutions_of_bytes_are_exact(baton, target):
    layer = (
        "qnn.conv2d({{1,?,11,35:{}}}, {{w35,1,3,3:{}}}, {}, 1f, 1f, padding=[1, 1], groups=35, channels=35, "
        'kernel_size=[3, 3], out_dtype="int32", data_layout="NHWC")'
    )
    forms = [("uint8", "int8", "140, 0"), ("int8", "uint8", "-5, 131"), ("int8", "int8", "{:int32}, 0")]
    Program(baton, [layer.format(*form) for form in forms]).check(*target, rows=(1, 9))


def test_a_gpu_has_a_variant_for_a_few_rows(baton):
    program = Program(baton, [f"nn.dense({{?,256}}, {blocks(96, 256)})"])
    assert "up to 7 rows" in program.check("--target", "opencl", rows=(1, 7, 8))


def test_layers_that_differ_only_in_their_scales_share_a_kernel(baton):
    layer = 'cast({product}, dtype="float32") * ({{:float32}} * {scale}f)'
    product = on_integers("{?,64:uint8}", "{w32,64:int8}", "{:int32}, 0")
    program = Program(baton, [layer.format(product=product, scale=scale) for scale in (0.3, 0.7, 0.9)])
    program.compile("loops.relay", "--emit", "loops")
    assert (baton.folder / "loops.relay").read_text().count("prim def") == 1


def test_precision_int8_rounds_only_what_meets_quantised_weights(baton):
    program = Program(baton, [f"nn.dense({{?,96}}, {blocks(83, 96)})", "nn.dense({?,96}, {w83,96})"])
    program.check("--precision", "int8", rows=(7,), tolerance=2e-2)
    differences = [
        abs(a - b).max() for a, b in zip(program.run("fast.so"), program.run("plain.so"), strict=True)
    ]
    assert differences[0] > 1e-2
    assert differences[1] < 1e-4


def test_a_row_depends_only_on_itself_and_zero_weights_give_zero(baton):
    text = """def @main(%x: Tensor[(?, 64), float32], %q: Tensor[(70, 32), uint8], %s: Tensor[(70, 2), float32]) {
      nn.dense(%x, qnn.block_dequantize(qnn.unpack(%q), %s, 8, block_size=32))
    }"""
    weights = {"q": random_array((70, 32), "uint8"), "s": random_array((70, 2), "float32")}
    weights["q"][5] = 0x88
    for rows in (2, 9):
        x = random_array((rows, 64), "float32")
        x[0, 3] = np.inf
        (y,) = baton.run(text, {"x": x}, params=weights)
        assert np.isfinite(y[1:]).all()
        assert not y[1:, 5].any()
