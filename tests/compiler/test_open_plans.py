"""Memory plans for open sizes."""

import json
from pathlib import Path

import numpy as np
import pytest
from guarded_calls import call_guarded

RANDOM = np.random.default_rng(0)
both_targets = pytest.mark.parametrize("target", ["cpu", "opencl"])


def floats(*shape):
    return RANDOM.normal(0, 1, shape).astype("float32")


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf))
    return powers / powers.sum(-1, keepdims=True)


def check_calls(baton, program, reference, calls, *options):
    """Makes the calls in turn on one context, with guard pages round every argument."""
    baton("compile", baton.write("model.relay", program), *options)
    wanted = [reference(*inputs) for inputs in calls]
    for answers in call_guarded(baton.folder / "model.so", list(zip(calls, wanted, strict=True)), [1, 3]):
        for results, want in zip(answers, wanted, strict=True):
            for result, expected in zip(results, want, strict=True):
                np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


def kernels_that_run(baton, program, **inputs):
    np.savez(baton.folder / "inputs.npz", **inputs)
    words = ("--inputs", "inputs.npz", "--profile", "--runs", "1", "--output-format", "json")
    report = json.loads(baton("bench", baton.write("model.relay", program), *words).stdout)
    return [kernel["name"] for kernel in report["kernels"]]


DECODER = """
def @main(%x: Tensor[(batch, length, 8), float32], %cache: Tensor[(batch, past, 8), float32]) {
  let %keys = concatenate((%cache, %x), axis=1);
  let %scores = nn.softmax(nn.batch_matmul(%x, %keys, transpose_b=True));
  let %mixed = nn.batch_matmul(%scores, %keys, transpose_b=False);
  let %sizes = strided_slice(shape_of(%mixed), begin=[0], end=[2]);
  let %heads = dyn.reshape(%mixed, concatenate((%sizes, [2, 4])));
  (reshape(nn.softmax(%heads), newshape=[-1, 8]), %keys)
}"""


def decoder(x, cache):
    keys = np.concatenate((cache, x), 1)
    mixed = softmax(x @ keys.transpose(0, 2, 1)) @ keys
    return [softmax(mixed.reshape(*x.shape[:2], 2, 4)).reshape(-1, 8), keys]


@pytest.mark.parametrize("options", [("-O0",), ("-O1",), (), ("--target", "opencl")])
def test_many_sizes_on_one_context(baton, options):
    sizes = [(1, 5, 0), (1, 1, 5), (0, 3, 2), (2, 0, 4), (3, 70, 33), (1, 1, 5)]
    sizes += [(1, 1, past) for past in range(6, 18)] + [(1, 5, 0), (3, 70, 33)]
    calls = [[floats(batch, length, 8), floats(batch, past, 8)] for batch, length, past in sizes]
    check_calls(baton, DECODER, decoder, calls, *options)


def test_arithmetic_on_shapes_and_views_take_no_kernels(baton):
    program = """def @main(%x: Tensor[(rows, columns), float32]) {
      let %sorted = sort(%x);
      let %shape = shape_of(%sorted, dtype="int64");
      let %count = take(%shape, 0) * take(%shape, 1);
      expand_dims(sort(dyn.reshape(%sorted, expand_dims(%count, axis=0))), axis=0)
    }"""
    assert [name[:4] for name in kernels_that_run(baton, program, x=floats(3, 4))] == ["sort", "sort"]


@both_targets
def test_views_of_inputs_constants_and_results(baton, target):
    program = """def @main(%x: Tensor[(n, 6), float32]) {
      let %y = exp(%x);
      let %flat = reshape(%y, newshape=[-1]);
      let %table = dyn.reshape([1f, 2f, 3f, 4f, 5f, 6f], minimum(shape_of(%x), [-1, 6]));
      (reshape(%x, newshape=[-1, 3]), %flat, %y, reshape(%flat, newshape=[-1, 2]), %table)
    }"""

    def reference(x):
        y, table = np.exp(x), np.arange(1, 7, dtype="float32")
        return [x.reshape(-1, 3), y.ravel(), y, y.reshape(-1, 2), table.reshape(1, 6)]

    check_calls(baton, program, reference, [[floats(n, 6)] for n in (4, 0, 1, 4)], "--target", target)


@both_targets
def test_extents_that_depend_on_data_start_another_plan(baton, target):
    program = """def @main(%x: Tensor[(n), float32], %shape: Tensor[(2), int32]) {
      let %hits = cast(argwhere(nn.relu(%x)), dtype="float32");
      let %folded = dyn.reshape(exp(%x), %shape);
      (nn.softmax(reshape(%hits, newshape=[-1])), nn.softmax(%folded))
    }"""

    def reference(x, shape):
        return [softmax(np.flatnonzero(x > 0).astype("float32")), softmax(np.exp(x).reshape(shape))]

    calls = [[floats(12), np.array(shape, "int32")] for shape in ((3, 4), (2, 6), (12, 1))]
    calls.append([-np.ones(2, "float32"), np.array((1, 2), "int32")])
    check_calls(baton, program, reference, calls, "--target", target)


def test_each_thread_has_its_own_open_temporaries(baton):
    program = "def @main(%x: Tensor[(rows, columns), float32]) { (sort(%x), nn.softmax(cumsum(%x, axis=1))) }"
    calls = [[floats(*shape) / 9] for shape in ((700, 131), (1, 1), (0, 5), (5, 0), (64, 1001), (700, 131))]
    check_calls(baton, program, lambda x: [np.sort(x), softmax(x.cumsum(1))], calls)


def test_a_loop_lays_its_plan_out_for_each_round(baton):
    program = """def @grow(%x: Tensor[(?), float32], %rounds: int32) -> Tensor[(?), float32] {
      if (%rounds == 0) { %x } else { @grow(sort(concatenate((%x + 1f, sum(%x, keepdims=True) * 0f))), %rounds - 1) }
    }
    def @main(%x: Tensor[(?), float32]) { @grow(%x, 20) }"""
    [result] = baton.run(program, {"x": np.zeros(1, "float32")})
    np.testing.assert_array_equal(result, np.arange(21))


@both_targets
@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("add(%1, %y)", "`add`: shapes (7) and (3) do not broadcast"),
        ("reshape(%1, newshape=[-1, 2])", "`reshape`: `data` of shape (7) cannot take shape (3, 2)"),
        ("dyn.reshape(%1, shape_of(%y))", "`dyn.reshape`: `data` of shape (7) cannot take shape (3)"),
    ],
)
def test_an_error_keeps_its_place_and_gives_its_sizes(baton, target, call, message):
    program = f"""def @main(%x: Tensor[(n), float32], %y: Tensor[(m), float32]) {{
      %1 = sort(%x);
      %2 = {call};
      sort(%2)
    }}"""
    np.savez(baton.folder / "inputs.npz", x=floats(7), y=floats(3))
    source = baton.write("model.relay", program)
    errors = baton("run", source, "--inputs", "inputs.npz", "--target", target, expect=1).stderr
    assert message in errors and "model.relay:3:" in errors


@pytest.mark.parametrize("wrong", ["b", "c"])
def test_layers_share_a_kernel_and_keep_the_places_of_their_errors(baton, wrong):
    program = """def @main(%a: Tensor[(l), float32], %b: Tensor[(m), float32], %c: Tensor[(n), float32]) {
      %0 = add(%a, %b);
      %1 = sum(%0);
      %2 = add(%a, %c);
      %3 = sum(%2);
      (%1, %3)
    }"""
    source = baton.write("model.relay", program)
    assert baton("compile", source, "--emit", "loops").stdout.count("prim def") == 1
    np.savez(baton.folder / "inputs.npz", **{name: floats(3 if name == wrong else 5) for name in "abc"})
    errors = baton("run", source, "--inputs", "inputs.npz", expect=1).stderr
    assert "(5) and (3)" in errors and f"model.relay:{2 if wrong == 'b' else 4}:12" in errors


def test_memory_is_asked_for_once_and_is_close_to_a_fixed_size_s(baton, shell):
    weights = {"up": floats(256, 64) / 8, "down": floats(64, 256) / 16}
    np.savez(baton.folder / "weights.npz", **weights)
    layer = "nn.softmax(nn.dense(nn.relu(nn.dense({0}, %up)), %down))"
    body = layer.format(layer.format(layer.format("%x")))
    for name, rows in (("open", "rows"), ("fixed", 3000)):
        params = f"%x: Tensor[({rows}, 64), float32]"
        params += "".join(f", %{key}: Tensor[{value.shape}, float32]" for key, value in weights.items())
        source = baton.write(f"{name}.relay", f"def @main({params}) {{ {body} }}")
        baton("compile", source, "--params", "weights.npz")
    shell(
        "cc", "-I.", Path(__file__).with_name("open_sizes_check.c"), "./open.so", "./fixed.so", "-o", "check"
    )
    assert shell("./check") == "passed\n"


def test_a_static_library_takes_open_sizes(baton, shell):
    program = "def @main(%x: Tensor[(n), int32]) { cumsum(sort(%x + 1)) }"
    baton("compile", baton.write("sums.relay", program), "-o", "libsums.a")
    source = """
    #include "libsums.h"
    static char memory[sums_memory_bytes + 4096];
    int main(void) {
      BatonContext* context = baton_open_in(&sums_module, memory, sizeof memory, 0);
      int32_t x[] = {3, 0, 1}, y[3];
      for (int64_t n = 1; n <= 3; ++n) {
        DLTensor in = {x, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &n, 0, 0}, out = in;
        out.data = y;
        if (baton_call(context, 0, &in, 1, &out, 1, 0)) return 1;
      }
      return y[0] != 1 || y[1] != 3 || y[2] != 7;
    }"""
    shell("cc", baton.write("main.c", source), "-L.", "-lsums", "-lm", "-o", "main")
    shell("./main")


def test_a_concatenation_of_many_open_parts(baton):
    count = 300
    params = ", ".join(f"%x{i}: Tensor[(n{i}, 2), float32]" for i in range(count))
    program = f"def @main({params}) {{ concatenate(({', '.join(f'%x{i}' for i in range(count))})) }}"
    parts = {f"x{i}": floats(i % 4, 2) for i in range(count)}
    np.testing.assert_array_equal(baton.run(program, parts)[0], np.concatenate(list(parts.values())))
