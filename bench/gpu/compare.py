#!/usr/bin/env python3
"""Checks Baton's CUDA results against its float32 results on the CPU, and times them beside torch.compile."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from variants import MODELS, SETTINGS, Variant, write_program, write_weights

# The largest norm of the difference that passes, over the norm of the reference.
TOLERANCE = {"float32": 1e-4, "float16": 2e-2}


@dataclass
class Result:
    error: float
    milliseconds: float
    compile_seconds: float


def output_of(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout


def reference_path(variant: Variant) -> Path:
    return variant.folder / f"{variant.model}-{variant.batch}.reference.npz"


def prepare(baton: Path, models: Path, variants: list[Variant]) -> None:
    """Writes one model's files, and the CPU's answers."""
    exact = {replace(variant, dtype="float32") for variant in variants}
    for variant in {variant.params: variant for variant in [*variants, *exact]}.values():
        write_weights(variant, models)
    for variant in {*variants, *exact}:
        write_program(variant, models)
    for variant in exact:
        files = ["--params", variant.params, "--inputs", variant.inputs, "--output", reference_path(variant)]
        output_of(baton, "run", variant.program, *files)


def measure(baton: Path, variant: Variant, architecture: str) -> Result:
    library, output = variant.folder / f"{variant.name}.so", variant.folder / "output.npz"
    began = time.perf_counter()
    target = ["--target", "cuda", "--gpu-arch", architecture]
    output_of(baton, "compile", variant.program, "--params", variant.params, *target, "-o", library)
    compile_seconds = time.perf_counter() - began
    output_of(baton, "run", library, "--inputs", variant.inputs, "--output", output)
    got, wanted = (np.load(path)["output_0"].astype("float64") for path in (output, reference_path(variant)))
    timing = output_of(
        baton, "bench", library, "--inputs", variant.inputs, "--runs", 200, "--output-format", "json"
    )
    error = float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))
    return Result(error, json.loads(timing)["median_ms"], compile_seconds)


def time_peer(models: Path, model: str) -> dict[tuple[str, int], float]:
    report = output_of(sys.executable, models / "gpu_peers.py", model)
    print(report, end="", flush=True)
    lines = re.findall(r"batch=(\d+) torch\.(\w+):.* compiled ([\d.]+) ms", report)
    return {(dtype, int(batch)): float(milliseconds) for batch, dtype, milliseconds in lines}


def print_table(results: dict[Variant, Result], peers: dict[str, dict[tuple[str, int], float]]) -> None:
    print(
        "\n| Model | Type | Batch | Baton | torch.compile | Speed-up | Error | Compile |\n" + "|---" * 8 + "|"
    )
    gains: dict[tuple[str, int], list[float]] = {}
    for variant, result in results.items():
        setting, beside = (variant.dtype, variant.batch), "- | -"
        if peer := peers.get(variant.model, {}).get(setting):
            gains.setdefault(setting, []).append(peer / result.milliseconds)
            beside = f"{peer:.3f} ms | {peer / result.milliseconds:.2f}x"
        print(
            f"| {variant.model} | {variant.dtype} | {variant.batch} | {result.milliseconds:.3f} ms | {beside} "
            f"| {result.error:.1e} | {result.compile_seconds:.1f} s |"
        )
    for (dtype, batch), ratios in gains.items():
        print(f"{dtype} at batch {batch}: {statistics.geometric_mean(ratios):.2f}x by geometric mean")


def main() -> int:
    here = Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MODELS, metavar="MODEL")
    parser.add_argument("--baton", type=Path, default=here / "baton")
    parser.add_argument("--models", type=Path, default=here / "models")
    parser.add_argument("--no-peer", action="store_true", help="leave out torch.compile, which takes minutes")
    options = parser.parse_args()
    capability = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").split()[0]
    number = int(capability.replace(".", ""))
    architecture = f"sm_{number if number <= 90 else 89}"

    with tempfile.TemporaryDirectory() as folder:
        groups = [[Variant(model, *setting, Path(folder)) for setting in SETTINGS] for model in options.names]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda group: prepare(options.baton, options.models, group), groups))
        results = {
            variant: measure(options.baton, variant, architecture) for group in groups for variant in group
        }
    print_table(
        results,
        {} if options.no_peer else {model: time_peer(options.models, model) for model in options.names},
    )
    wrong = [
        variant.name for variant, result in results.items() if not result.error <= TOLERANCE[variant.dtype]
    ]
    print(f"WRONG: {', '.join(wrong)}" if wrong else "All results agree with the CPU's.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
