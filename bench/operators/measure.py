#!/usr/bin/env python3
"""Times single operators in Baton and in ONNX Runtime, and prints a table.

    bench/operators/measure.py build/baton [PATTERN...] [--threads N] [--target cuda]
    bench/operators/measure.py build/baton --random FIRST_SEED COUNT

The first form takes one operator of each family at a realistic size. The second draws operators and shapes at
random, fixed and open, and fails if any takes over 1.25 times ONNX Runtime's time.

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
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from cases import FAMILIES, Array, Case
from draws import drawn_case
from onnx import helper, numpy_helper

WORST_RATIO = 1.25


def write_model(case: Case, path: Path) -> dict[str, Array]:
    """Gives the inputs by name."""
    feeds = {f"x{i}": array for i, array in enumerate(case.inputs)}
    names = ["" if array is None else f"c{i}" for i, array in enumerate(case.constants)]
    results = [f"y{i}" for i in range(case.outputs)]
    graph = helper.make_graph(
        [helper.make_node(case.operator, [*feeds, *names], results, **case.attributes)],
        case.name,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), case.declared_shape(i))
            for i, (n, a) in enumerate(feeds.items())
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(a, n) for n, a in zip(names, case.constants, strict=True) if a is not None],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9), path)
    return feeds


def peer_session(folder: Path, threads: int) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = threads, 3
    return onnxruntime.InferenceSession(folder / "m.onnx", settings)


def time_peer(folder: Path, threads: int, seconds: float) -> tuple[float, int]:
    """Gives the median in milliseconds, and the number of runs."""
    session, feeds = peer_session(folder, threads), dict(np.load(folder / "x.npz"))
    session.run(None, feeds)
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3, len(times)


def agrees(got: Array, want: Array) -> bool:
    slack = {"float64": 1e-9, "float32": 1e-3, "float16": 1e-2}.get(want.dtype.name, 0) * float(
        np.abs(want).max()
    )
    return got.shape == want.shape and np.allclose(
        got, want, rtol=0, atol=1 if want.dtype == "uint8" else slack
    )


def baton(options: argparse.Namespace, folder: Path, *words: str) -> str:
    return subprocess.run(
        [options.baton.resolve(), *words], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def prepare(case: Case, options: argparse.Namespace, folder: Path) -> None:
    """Compiles the case into the folder, and checks its results."""
    folder.mkdir(parents=True, exist_ok=True)
    feeds = write_model(case, folder / "m.onnx")
    np.savez(folder / "x.npz", allow_pickle=False, **feeds)
    baton(options, folder, "import", "m.onnx", "-o", "m.relay")
    baton(options, folder, "compile", "m.relay", "--target", options.target, "-o", "m.so")
    baton(options, folder, "run", "m.so", "--inputs", "x.npz", "--output", "y.npz")
    wanted = peer_session(folder, 1).run(None, feeds)
    with np.load(folder / "y.npz") as got:
        if not all(agrees(got[f"output_{i}"], want) for i, want in enumerate(wanted)):
            sys.exit(f"{case.name}: the results differ")
    (folder / "y.npz").unlink()
    extents = zip(case.inputs[0].shape, case.declared_shape(0), strict=True)
    shape = "×".join(f"{n}" if n == declared else f"{n}?" for n, declared in extents)
    (folder / "label.txt").write_text(f"{case.name} | {shape}")


def measure(options: argparse.Namespace, folder: Path) -> float:
    """Prints the row of a prepared case, and gives its ratio."""
    peer, runs = time_peer(folder, options.threads, options.seconds)
    words = (
        f"bench m.so --inputs x.npz --threads {options.threads} --runs {min(runs, 100)} --output-format json"
    )
    own: float = json.loads(baton(options, folder, *words.split()))["median_ms"]
    print(f"| {(folder / 'label.txt').read_text()} | {own:.3f} | {peer:.3f} | {own / peer:.2f} |", flush=True)
    return own / peer


def chosen_cases(options: argparse.Namespace) -> Iterator[Case]:
    if options.random:
        seeds = range(options.random[0], sum(options.random))
        cases = (replace(case, name=f"{seed}: {case.name}") for seed in seeds for case in [drawn_case(seed)])
    else:
        cases = (case for family in FAMILIES for case in family())
    return (c for c in cases if not options.patterns or any(part in c.name for part in options.patterns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton", type=Path)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--random", type=int, nargs=2, metavar=("FIRST_SEED", "COUNT"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--target", default="cpu", help="Baton's; the peer always runs on the CPU")
    parser.add_argument("--seconds", type=float, default=0.1, help="how long each case is timed")
    parser.add_argument("--keep", type=Path, help="compile the cases into this folder, and time nothing")
    parser.add_argument("--kept", type=Path, help="time the cases that --keep left in this folder")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = options.keep or options.kept or Path(temporary)
        for number, case in enumerate([] if options.kept else chosen_cases(options)):
            prepare(case, options, root / f"{number:04}")
        if options.keep:
            return
        print("| Operator | First input | Baton, ms | ONNX Runtime, ms | Ratio |\n|---|---|--:|--:|--:|")
        ratios = [measure(options, folder) for folder in sorted(root.iterdir())]
    slow = sum(ratio > WORST_RATIO for ratio in ratios)
    print(
        f"\nThe median ratio is {statistics.median(ratios):.2f}, and {slow} of {len(ratios)} are over {WORST_RATIO}."
    )
    sys.exit(bool(options.random and slow))


if __name__ == "__main__":
    main()
