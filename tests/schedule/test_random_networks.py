"""Seeded networks of awkward sizes give NumPy's answers, and touch no memory outside their arguments.

BATON_SEEDS=FIRST:END runs other seeds.
"""

import os
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from guarded_calls import call_guarded
from random_networks import check_network

SEEDS = range(*map(int, os.environ.get("BATON_SEEDS", "0:20").split(":")))
THREAD_COUNTS = [1, 2, 3, 7]
# A processor for each width of vector, with the flag by which Linux says that this machine can run its code.
X86_FLAGS = {"x86-64-v2": "sse4_2", "x86-64-v3": "avx2", "x86-64-v4": "avx512bw"}


@pytest.fixture(params=X86_FLAGS)
def cpu(request):
    flag = X86_FLAGS[request.param]
    if platform.machine() != "x86_64" or flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"needs an x86-64 processor with {flag}")
    return request.param


@pytest.mark.parametrize("seed", SEEDS)
def test_default_settings(baton, seed):
    check_network(baton, seed, [], THREAD_COUNTS)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_vector_width(baton, seed, cpu):
    # Each width takes networks of its own, so that more are tried in the same time.
    check_network(baton, seed + 1000 * int(cpu[-1]), ["--cpu", cpu], THREAD_COUNTS)


@pytest.mark.parametrize("narrow", ["uint8", "int16"])
def test_narrowing_at_every_kind_of_tail(baton, cpu, narrow):
    wide_types, lengths = ("int32", "int64", "float32"), (2, 3, 5, 9, 17, 18, 31, 33, 49, 65)
    inputs = [np.arange(1, 1 + length, dtype=wide) for wide in wide_types for length in lengths]
    params = ", ".join(f"%x{i}: Tensor[({x.size}), {x.dtype}]" for i, x in enumerate(inputs))
    casts = ", ".join(f'cast(%x{i}, dtype="{narrow}")' for i in range(len(inputs)))
    baton("compile", baton.write("casts.relay", f"def @main({params}) {{ ({casts}) }}"), "--cpu", cpu)
    expected = [x.astype(narrow) for x in inputs]
    for (results,) in call_guarded(baton.folder / "casts.so", [(inputs, expected)], [1]):
        np.testing.assert_equal(results, expected)


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
@pytest.mark.parametrize("seed", SEEDS[:5])
def test_lower_levels(baton, seed, level):
    check_network(baton, seed, [level], [2])


STRAY_LIBRARY = """
#include "compiler/runtime/baton.h"
char stray_module;
BatonContext* baton_open(const BatonModule* m, int32_t threads, BatonError* e) { return (void*)m; }
void baton_close(BatonContext* c) {}
int32_t baton_find(const BatonModule* m, const char* name) { return 0; }
BatonStatus baton_call(BatonContext* c, int32_t f, const DLTensor* in, int32_t n, DLTensor* out, int32_t m,
                       BatonError* e) {
  volatile char *x = in->data, *y = out->data;
  STATEMENT;
  return kBatonOk;
}
"""


@pytest.mark.parametrize("statement", ["y[17] = 0", "y[-1] = 0", "y[0] = x[17]", "y[0] = x[-1]", "x[0] = 0"])
def test_the_guards_notice_one_stray_byte(baton, statement):
    source, library = (
        baton.write("stray.c", STRAY_LIBRARY.replace("STATEMENT", statement)),
        baton.folder / "stray.so",
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-I", baton.root, source, "-o", library], check=True)
    x = np.zeros(17, "uint8")
    with pytest.raises(AssertionError, match="SIGSEGV|wrote outside"):
        call_guarded(library, [([x], [x])], [1])
