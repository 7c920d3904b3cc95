"""What a call from Python costs beyond the same call from C. Needs the package `baton` and a C compiler."""

import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np

import baton

CALLS = 20_000
ROUNDS = 25
PROGRAM = "def @main(%x: Tensor[(4), float32], %y: Tensor[(4), float32]) { add(%x, %y) }"
C_LOOP = """
#include <stdio.h>
#include <time.h>
#include "sum.h"

int main(void) {
  float x[4] = {0}, y[4] = {0}, result[4];
  BatonContext* context = baton_open(&sum_module, 0, NULL);
  for (int round = 0; round < ROUNDS; ++round) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < CALLS; ++i) sum_main(context, x, y, result, NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%g\\n", end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec));
  }
}
"""


def rounds_from_c(function: baton.CompiledFunction) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        function.save(Path(folder, "sum.so"))
        Path(folder, "loop.c").write_text(C_LOOP)
        build = ["cc", "-O2", f"-DCALLS={CALLS}", f"-DROUNDS={ROUNDS}", "loop.c", "./sum.so", "-o", "loop"]
        subprocess.run(build, cwd=folder, check=True)
        return [float(line) for line in subprocess.check_output(["./loop"], cwd=folder).split()]


def main() -> None:
    function = baton.compile(baton.parse(PROGRAM))
    names = {"f": function, "x": np.zeros(4, "float32"), "y": np.zeros(4, "float32")}
    timings = {"C": rounds_from_c(function)}
    for call in ("f(x, y)", "f(x=x, y=y)"):
        timings[call] = timeit.repeat(call, number=CALLS, repeat=ROUNDS, globals=names)
    for name, rounds in timings.items():
        print(f"{name:12} {min(rounds) / CALLS * 1e6:.2f} µs a call (best of {ROUNDS} rounds of {CALLS})")


if __name__ == "__main__":
    main()
