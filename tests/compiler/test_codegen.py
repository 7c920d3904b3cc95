"""The loop IR's operations as machine code, one lane and several at a time, against NumPy."""

import platform

import numpy as np
import pytest

SIZE = 48
RANDOM = np.random.default_rng(0)


def run_elementwise(baton, expressions, a, b, lanes, *options):
    """Runs a PrimFunc with one result for each (expression of A and B, dtype), `lanes` elements at a time."""
    size = len(a)
    statements = [f"buffer %r{i}: {dtype}[{size}];" for i, (_, dtype) in enumerate(expressions)]
    statements.append(f"for %i in range({size // lanes}) {{")
    statements += [f"let %{name}v = load(%{name}[%i * {lanes}], {lanes});" for name in "ab"]
    for i, (text, _) in enumerate(expressions):
        statements.append(f"%r{i}[%i * {lanes}] = {text.replace('A', '%av').replace('B', '%bv')};")
    results = "".join(f"%r{i}, " for i in range(len(expressions)))
    tensor = f"Tensor[({size}), {a.dtype}]"
    program = (
        f"prim def @main(%a: {tensor}, %b: {tensor}) {{ {' '.join(statements)} }} return ({results}); }}"
    )
    return baton.run(program, {"a": a, "b": b}, *options)


def check(baton, wanted, a, b, lanes, *options):
    got = run_elementwise(baton, [(text, want.dtype) for text, want in wanted.items()], a, b, lanes, *options)
    for (text, want), result in zip(wanted.items(), got, strict=True):
        np.testing.assert_array_equal(result, want, err_msg=text)


def wrapped(values, dtype):
    return np.array([value % 2**64 for value in values], "uint64").astype(dtype)


@pytest.mark.parametrize("lanes", [1, 3, 16])
@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64"])
def test_integer_operations(baton, dtype, lanes):
    limits = np.iinfo(dtype)
    a, b = RANDOM.integers(limits.min, limits.max, (2, SIZE), dtype, endpoint=True)
    a[:4], b[:4] = [limits.min, 7, 0, limits.max], wrapped([-1, 0, 3, 1], dtype)
    b[4:24] >>= limits.bits - 4

    def each(function):
        return wrapped([function(int(x), int(y)) for x, y in zip(a, b, strict=True)], dtype)

    def toward_zero(x, y):
        return y and abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    wanted = {
        "A * B - A": each(lambda x, y: x * y - x),
        "A / B": each(toward_zero),
        "rem(A, B)": each(lambda x, y: y and x - toward_zero(x, y) * y),
        "floor_div(A, B)": each(lambda x, y: y and x // y),
        "floor_mod(A, B)": each(lambda x, y: y and x % y),
        "floor_div(A, 7) + floor_div(A, 8)": each(lambda x, _: x // 7 + x // 8),
        "floor_mod(A, 7) + floor_mod(A, 8)": each(lambda x, _: x % 7 + x % 8),
        "shl(A, B)": each(lambda x, y: x << y % limits.bits),
        "shr(A, B)": each(lambda x, y: x >> y % limits.bits),
        "clz(B)": each(lambda _, y: limits.bits - (y % 2**limits.bits).bit_length()),
        "abs(A)": each(lambda x, _: abs(x)),
        "min(A, B)": np.minimum(a, b),
        "A <= B": a <= b,
        "float64(A)": a.astype("float64"),
    }
    check(baton, wanted, a, b, lanes)


@pytest.mark.parametrize("lanes", [1, 16])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_operations(baton, dtype, lanes):
    a, b = RANDOM.normal(0, 9, (2, SIZE)).astype(dtype)
    a[:7], b[:7] = [np.nan, 1, np.inf, -np.inf, 2.5, -0.5, 300.7], [1, np.nan, 2, 3, 0, 4, 5]
    whole = np.nan_to_num(np.trunc(a.astype("float64")), posinf=2.0**63, neginf=-(2.0**63))
    with np.errstate(all="ignore"):
        wanted = {
            "A / B": a / b,
            "max(A, B)": np.maximum(a, b),
            "min(A, 1)": np.minimum(a, a.dtype.type(1)),
            "rem(A, B)": np.fmod(a, b),
            "round(A)": np.trunc(a.astype("float64") + np.copysign(0.5, a)).astype(dtype),
            "roundeven(A)": np.rint(a),
            "sqrt(A)": np.sqrt(a),
            "A != B": a != b,
            "int8(A)": wrapped([min(int(value), 2**63 - 1) for value in whole], "int8"),
            "int8(max(min(A, 127), -128))": np.clip(whole, -128, 127).astype("int8"),
        }
    check(baton, wanted, a, b, lanes)


@pytest.mark.parametrize("cpu", ["native", "x86-64"])
def test_float16_conversions_are_exact(baton, cpu):
    if cpu != "native" and platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 processor")
    halves = np.arange(2**16, dtype="uint16").view("float16")
    check(baton, {"float32(A)": halves.astype("float32")}, halves, halves, 8, "--cpu", cpu)
    with np.errstate(all="ignore"):
        midpoints = (halves.astype("float64") + np.nextafter(halves, np.float16(np.inf))) / 2
        for values in (
            midpoints.astype("float32"),
            np.concatenate([midpoints * (1 + 1e-12), midpoints * 1e3]),
        ):
            check(baton, {"float16(A)": values.astype("float16")}, values, values, 8, "--cpu", cpu)


def test_vector_memory_access(baton):
    program = """
    prim def @main(%a: Tensor[(n, 8), float32], %at: Tensor[(8), int64]) {
      buffer %r: float32[9, 8];
      %r[0, 0] = %a[ramp(1, 3, 8)];
      %r[1, 0] = %a[ramp(20, -2, 8)];
      %r[2, 0] = %a[load(%at[0], 8)];
      %r[3, 0] = load(%a[%n - 1, 5], 8, ramp(5, 1, 8) < 8);
      %r[4, 0] = load(%a[%n, 0], 8, %n < 0);
      %r[5, 0] = shuffle(load(%a[0], 8), load(%a[8], 8), lanes(0, 8, 1, 9, 2, 10, 3, 11));
      %r[6, 0] = broadcast(horizontal(add, load(%a[0], 7)), 8);
      %r[7, 0] = broadcast(0f, 8);
      store(%r[7, 0], load(%a[8], 8), load(%at[0], 8) < 4);
      %r[8, ramp(7, -1, 8)] = load(%a[0], 8);
      return %r;
    }"""
    a, at = np.arange(32, dtype="float32"), np.array([3, 31, 0, 9, 9, 2, 17, 1])
    (got,) = baton.run(program, {"a": a.reshape(4, 8), "at": at})
    masked = np.where(at < 4, a[8:16], 0)
    want = [
        a[1:23:3],
        a[20:5:-2],
        at,
        [29, 30, 31, 0, 0, 0, 0, 0],
        [0] * 8,
        [0, 8, 1, 9, 2, 10, 3, 11],
        [21] * 8,
        masked,
        a[7::-1],
    ]
    np.testing.assert_array_equal(got, want)


def test_intrinsics(baton):
    a = np.linspace(-2, 2, SIZE, dtype="float32")
    check(baton, {'intrinsic("llvm.copysign", float32x8, A, B)': np.copysign(a, -a)}, a, -a, 8)
    program = 'prim def @main() { buffer %r: int32[]; %r[] = intrinsic("llvm.nothing", int32); return %r; }'
    assert "`llvm.nothing` is unknown" in baton("run", baton.write("p.relay", program), expect=1).stderr


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_parallel_loops_have_their_own_temporaries(baton, threads):
    program = """
    prim def @main(%a: Tensor[(m, n), int64]) {
      buffer %r: int64[%m];
      for %i in parallel(%m) { %r[%i] = 0; }
      for %pass in range(200) {
        for %i in parallel(%m) {
          buffer %fixed: int64[1];
          buffer %varying: int64[%n];
          %fixed[0] = %pass;
          for %j in range(%n) { %varying[%j] = %a[%i, %j] * %fixed[0]; }
          %r[%i] = %r[%i] + sum(%j < %n, %varying[%j]);
        }
      }
      return %r;
    }"""
    a = RANDOM.integers(0, 100, (37, 50))
    np.testing.assert_array_equal(
        baton.run(program, {"a": a}, "--threads", threads)[0], a.sum(1) * sum(range(200))
    )


def test_a_check_fails_on_any_thread(baton):
    program = """prim def @main() {
      buffer %r: int64[100];
      for %i in parallel(100) { %r[%i] = check(%i != 99, %i, "the last round"); }
      return %r;
    }"""
    assert "the last round" in baton("run", baton.write("p.relay", program), "--threads", 3, expect=1).stderr
