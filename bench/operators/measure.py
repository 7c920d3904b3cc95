#!/usr/bin/env python3
"""Times one operator of each family at a realistic size, in Baton and in ONNX Runtime, and prints a table.

    bench/operators/measure.py build/baton [PATTERN...] [--threads N] [--target cuda]

Each case is an ONNX model of one node, which `baton import` converts. Both sides are timed over whole calls, and
Baton's results are checked against ONNX Runtime's. A PATTERN selects the cases whose name contains it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from cases import FAMILIES, Array, Case
from onnx import helper, numpy_helper

SECONDS_PER_TIMING = 0.1


def write_model(case: Case, path: Path) -> dict[str, Array]:
    """Gives the inputs by name."""
    feeds = {f"x{i}": array for i, array in enumerate(case.inputs)}
    names = ["" if array is None else f"c{i}" for i, array in enumerate(case.constants)]
    results = [f"y{i}" for i in range(case.outputs)]
    graph = helper.make_graph(
        [helper.make_node(case.operator, [*feeds, *names], results, **case.attributes)],
        case.name,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for n, a in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(a, n) for n, a in zip(names, case.constants, strict=True) if a is not None],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9), path)
    return feeds


def time_peer(model: Path, feeds: dict[str, Array], threads: int) -> tuple[float, int, list[Array]]:
    """Gives the median in milliseconds, the number of runs, and the results."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(model, settings)
    results = session.run(None, feeds)
    times: list[float] = []
    while len(times) < 5 or sum(times) < SECONDS_PER_TIMING:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3, len(times), results


def agrees(got: Array, want: Array) -> bool:
    slack = {"float64": 1e-9, "float32": 1e-3, "float16": 1e-2}.get(want.dtype.name, 0) * float(
        np.abs(want).max()
    )
    return got.shape == want.shape and np.allclose(
        got, want, rtol=0, atol=1 if want.dtype == "uint8" else slack
    )


def measure(case: Case, program: Path, threads: int, target: str, folder: Path) -> str:
    """Gives the case's row of the table."""

    def baton(*words: str) -> str:
        return subprocess.run(
            [program, *words], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    feeds = write_model(case, folder / "m.onnx")
    np.savez(folder / "x.npz", allow_pickle=False, **feeds)
    baton("import", "m.onnx", "-o", "m.relay")
    peer, runs, wanted = time_peer(folder / "m.onnx", feeds, threads)
    options = ["m.relay", "--inputs", "x.npz", "--threads", str(threads), "--target", target]
    baton("run", *options, "--output", "y.npz")
    with np.load(folder / "y.npz") as got:
        if not all(agrees(got[f"output_{i}"], want) for i, want in enumerate(wanted)):
            sys.exit(f"{case.name}: the results differ")
    own = json.loads(baton("bench", *options, "--runs", str(min(runs, 100)), "--output-format", "json"))[
        "median_ms"
    ]
    shape = "×".join(map(str, case.inputs[0].shape))
    return f"| {case.name} | {shape} | {own:.3f} | {peer:.3f} | {own / peer:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton", type=Path)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--target", default="cpu", help="Baton's; the peer always runs on the CPU")
    options = parser.parse_intermixed_args()
    print("| Operator | First input | Baton, ms | ONNX Runtime, ms | Ratio |\n|---|---|--:|--:|--:|")
    for family in FAMILIES:
        for case in family():
            if not options.patterns or any(pattern in case.name for pattern in options.patterns):
                with tempfile.TemporaryDirectory() as folder:
                    print(
                        measure(case, options.baton.resolve(), options.threads, options.target, Path(folder)),
                        flush=True,
                    )


if __name__ == "__main__":
    main()
