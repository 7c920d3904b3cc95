"""What runs where, what a failure on the device says, and the code that is written for it."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from .cases import CASES
from .open_cases import OPEN_CASES

VECTOR = "Tensor[(64), float32]"
RELU = f"def @main(%x: {VECTOR}) {{ nn.relu(%x) }}"
X = np.linspace(-1, 1, 64, dtype="float32")


def places(baton, program, target):
    """Whether each kernel runs on the device, by the line that it is called from."""
    np.savez(baton.folder / "x.npz", x=X)
    options = ["--inputs", "x.npz", "--runs", 1, "--profile", "--output-format", "json", *target]
    kernels = json.loads(baton("bench", baton.write("p.relay", program), *options).stdout)["kernels"]
    return {kernel["lines"][0]: kernel["on"] == "device" for kernel in kernels}


def test_irregular_operators_stay_on_the_host(baton, target):
    program = f"def @main(%x: {VECTOR}) {{\n%0 = abs(%x);\n%1 = sort(%0);\nexp(%1)\n}}"
    assert places(baton, program, target) == {2: True, 3: False, 4: True}
    np.testing.assert_allclose(baton.run(program, {"x": X}, *target)[0], np.exp(np.sort(np.abs(X))), 1e-6)


@pytest.mark.parametrize(
    "annotation",
    [
        "on_device(%0, virtual_device=VirtualDevice(device_type=1, virtual_device_id=0))",
        "device_copy(%0, src_virtual_device=VirtualDevice(device_type=1), dst_virtual_device=VirtualDevice(device_type=2))",
    ],
)
def test_annotations_put_calls_on_the_host(baton, target, annotation):
    program = f"def @main(%x: {VECTOR}) {{\n%0 = abs(%x);\n%1 = {annotation};\nexp(%1)\n}}"
    assert places(baton, program, target) == {2: False, 4: True}


def test_loops_whose_length_is_data(baton, target):
    program = """def @main(%x: Tensor[(1, 16, 16, 4), float32], %r: Tensor[(2, 5), float32]) {
      vision.roi_align(%x, %r, pooled_size=[2, 2], spatial_scale=1f, sample_ratio=-1, layout="NHWC", mode="max")
    }"""
    x = np.random.default_rng(0).random((1, 16, 16, 4), "float32")
    inputs = {"x": x, "r": np.float32([[0, 1, 2, 14, 9], [0, 3, 3, 5, 15]])}
    np.testing.assert_allclose(baton.run(program, inputs, *target)[0], baton.run(program, inputs)[0], 1e-5)


def test_recursion(baton, target):
    program = f"""def @twice(%x: {VECTOR}, %n: int32) -> {VECTOR} {{
      if (equal(%n, 0)) {{ %x }} else {{ @twice(add(%x, %x), subtract(%n, 1)) }}
    }}
    def @main(%x: {VECTOR}, %n: int32) {{ @twice(%x, %n) }}"""
    np.testing.assert_array_equal(baton.run(program, {"x": X, "n": np.int32(6)}, *target)[0], X * 64)


def test_a_call_with_thousands_of_arguments(baton, target):
    inputs = {f"x{i}": np.full(2, i, "float32") for i in range(5000)}
    params = ", ".join(f"%{name}: Tensor[(2), float32]" for name in inputs)
    program = f"def @main({params}) {{ concatenate(({', '.join(f'%{name}' for name in inputs)})) }}"
    np.testing.assert_array_equal(baton.run(program, inputs, *target)[0], np.arange(10000) // 2)


def test_more_than_two_billion_elements(baton, target):
    if "opencl" in target:
        pytest.skip("PoCL allows no buffer this large")
    program = """def @main(%x: Tensor[(65536, 1), int8], %y: Tensor[(40000), int8]) {
      %0 = annotation.stop_fusion(add(%x, %y));
      (strided_slice(%0, begin=[65535], end=[65536], strides=[1]), max(%0))
    }"""
    x, y = (np.arange(65536) % 50).astype("int8")[:, None], (np.arange(40000) % 70).astype("int8")
    last_row, largest = baton.run(program, {"x": x, "y": y}, *target)
    np.testing.assert_array_equal(last_row, x[-1:] + y)
    assert largest == 49 + 69


def test_a_failed_check_is_located(baton, target):
    np.savez(baton.folder / "x.npz", x=np.arange(64, dtype="int32"))
    program = baton.write("p.relay", "def @main(%x: Tensor[(64), int32]) {\n  divide(%x, %x)\n}")
    message = baton("run", program, "--inputs", "x.npz", *target, expect=1).stderr
    assert "division by zero" in message
    assert "p.relay:2:3" in message


def test_a_bad_index_is_shown(baton, target):
    text = "def @main(%x: Tensor[(n), float32], %i: Tensor[(4096), int32]) { gather(%x, %i, axis=0) }"
    np.savez(baton.folder / "in.npz", x=np.ones(5, "f"), i=np.int32(np.arange(4096) == 777) * 9)
    said = baton("run", baton.write("p.relay", text), "--inputs", "in.npz", *target, expect=1).stderr
    assert "index 9 is out of range for an axis of extent 5" in said


def test_too_little_memory(baton, target):
    np.savez(baton.folder / "x.npz", x=X)
    huge = "annotation.stop_fusion(broadcast_to(%x, shape=[1000000, 10000, 64]))"
    program = baton.write("p.relay", f"def @main(%x: {VECTOR}) {{ max({huge}) }}")
    assert "too little memory" in baton("run", program, "--inputs", "x.npz", *target, expect=2).stderr


def test_a_library_runs(baton, target):
    np.savez(baton.folder / "x.npz", x=X)
    baton("compile", baton.write("p.relay", RELU), *target, "-o", "relu.so")
    baton("run", "relu.so", "--inputs", "x.npz", "--output", "y.npz")
    np.testing.assert_array_equal(np.load(baton.folder / "y.npz")["output_0"], np.maximum(X, 0))


@pytest.mark.parametrize(("name", "said"), [("cuda", "no CUDA d"), ("opencl", "no OpenCL d")])
def test_a_missing_device_is_an_error(baton, name, said):
    np.savez(baton.folder / "x.npz", x=X)
    (baton.folder / "vendors").mkdir()
    hidden = {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(baton.folder / "vendors")}
    program = baton.write("p.relay", RELU)
    assert said in baton("run", program, "--inputs", "x.npz", "--target", name, env=hidden, expect=2).stderr


def ptx_of(baton, name, architecture, *options):
    program = baton.write("p.relay", CASES[name].program)
    return baton(
        "compile", program, "--target", "cuda", "--gpu-arch", architecture, "--emit", "ptx", *options
    ).stdout


each_kind_of_ptx = pytest.mark.parametrize(
    ("name", "architecture", "options", "instruction"),
    [
        ("dense_float16", "sm_75", [], "mma.sync.aligned.m16n8k8.row.col.f32.f16"),
        ("dense_float16", "sm_80", [], "cp.async"),
        ("large_dense_float16", "sm_90", [], "wgmma"),
        ("dense", "sm_80", ["--precision", "tf32"], "tf32"),
        ("dense", "sm_80", ["--precision", "bf16"], "f32.bf16.bf16"),
        ("any_depth_dense", "sm_90", [], "mma"),
        ("layer_norm", "sm_80", [], "shfl.sync"),
        ("attention", "sm_90", [], "ldmatrix"),
    ],
)


@each_kind_of_ptx
def test_ptx(baton, name, architecture, options, instruction):
    ptx = ptx_of(baton, name, architecture, *options)
    assert instruction in ptx
    assert ptx.count(".entry") == 1 or CASES[name].declared


needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas, from the CUDA toolkit")


def spilled_bytes(baton, ptx, architecture):
    """Assembles the code, and gives the most that any of its kernels spills."""
    words = [
        "ptxas",
        "-v",
        "-arch",
        architecture.replace("90", "90a"),
        baton.write("p.ptx", ptx),
        "-o",
        os.devnull,
    ]
    report = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    return max(map(int, re.findall(r"(\d+) bytes spill stores", report)))


@each_kind_of_ptx
@needs_ptxas
def test_ptx_assembles_without_spills(baton, name, architecture, options, instruction):
    assert spilled_bytes(baton, ptx_of(baton, name, architecture, *options), architecture) == 0


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("name", ["dense_float16", "row_sum", "self_attention_float16"])
@needs_ptxas
def test_variants_assemble(baton, name, architecture):
    done = OPEN_CASES[name].compile(baton, "--target", "cuda", "--gpu-arch", architecture, "--emit", "ptx")
    # To fit another block on an SM, ptxas may choose to keep an address or two in memory.
    assert spilled_bytes(baton, done.stdout, architecture) <= 16


def test_float32_stays_off_the_tensor_cores(baton):
    assert "mma" not in ptx_of(baton, "dense", "sm_90")
