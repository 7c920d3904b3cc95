#!/usr/bin/env python3
"""Imports and runs the node tests of the `onnx` package, and counts those that pass, are refused, or are wrong.

Only tests whose inputs and outputs are all numeric tensors of ordinary dtypes count. Every input is given at
run time, including shapes and axes, unless `--constants` stores all but the first in the model.
"""

import argparse
import collections
import concurrent.futures
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

ORDINARY = {
    getattr(TensorProto, name)
    for name in ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}
# The suite's relative tolerance of 1e-3 is less than one step of these types; they get two steps.
STEPS = {"float16": 2 * 2.0**-10, "bfloat16": 2 * 2.0**-7}


def is_ordinary(case: TestCase) -> bool:
    assert case.model
    graph = case.model.graph
    return all(port.type.tensor_type.elem_type in ORDINARY for port in [*graph.input, *graph.output])


def as_array(value: object) -> np.ndarray:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def portable(array: np.ndarray) -> np.ndarray:
    return array.astype("float32") if array.dtype.name == "bfloat16" else array


def difference(case: TestCase, got: np.ndarray, want: np.ndarray) -> str:
    """What is wrong with a result, or nothing."""
    rtol, want = max(case.rtol, STEPS.get(want.dtype.name, 0)), portable(want)
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"{got.dtype}{got.shape} for {want.dtype}{want.shape}"
    if want.dtype.kind == "f":
        close = np.isclose(got.astype("float64"), want.astype("float64"), rtol, case.atol, equal_nan=True)
    else:
        close = got == want
    return (
        ""
        if close.all()
        else f"{(~close).sum()} of {close.size} differ, first {got[~close][0]} for {want[~close][0]}"
    )


def judge(case: TestCase, options: argparse.Namespace, folder: Path) -> tuple[str, str]:
    """The verdict on one test, and the reason if it does not pass."""
    assert case.model and case.data_sets
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    given, wanted = case.data_sets[0]
    inputs = {port.name: as_array(value) for port, value in zip(model.graph.input, given, strict=True)}
    for name in list(inputs)[1:] if options.constants else []:
        model.graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))
    onnx.save(model, folder / "model.onnx")
    arrays: dict[str, Any] = {name: portable(array) for name, array in inputs.items()}
    np.savez(folder / "inputs.npz", **arrays)

    run = ["run", "model.relay", "--inputs", "inputs.npz", "--output", "outputs.npz", f"-O{options.O}"]
    for words in (["import", "model.onnx"], run):
        done = subprocess.run(
            [options.baton, *words], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            refused = words[0] == "import" and done.returncode == 1
            return "refused" if refused else "failed", " ".join(done.stderr.split())[:240]
    with np.load(folder / "outputs.npz") as results:
        for i, want in enumerate(wanted):
            if fault := difference(case, results[f"output_{i}"], as_array(want)):
                return "wrong", f"output {i}: {fault}"
    return "passed", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baton", type=lambda path: Path(path).resolve())
    parser.add_argument(
        "pattern", nargs="?", default="", help="a regular expression that selects tests by name"
    )
    parser.add_argument(
        "--constants", action="store_true", help="store all inputs but the first in the model"
    )
    parser.add_argument("--keep", type=Path, help="a folder to leave each test's files in")
    parser.add_argument("-O", default="3")
    options = parser.parse_intermixed_args()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [
            case
            for case in collect_testcases(None)
            if is_ordinary(case) and re.search(options.pattern, case.name)
        ]

    def judge_apart(case: TestCase) -> tuple[str, str]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / case.name
            folder.mkdir(parents=True, exist_ok=True)
            return judge(case, options, folder)

    counts: collections.Counter[str] = collections.Counter()
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for case, (verdict, reason) in zip(cases, pool.map(judge_apart, cases), strict=True):
            counts[verdict] += 1
            if reason:
                print(f"{verdict} {case.name}: {reason}", flush=True)
    print(
        f"onnx {onnx.__version__}, {len(cases)} tests:",
        ", ".join(f"{n} {verdict}" for verdict, n in counts.most_common()),
    )
    return 1 if counts["wrong"] or counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
