#!/usr/bin/env python3
"""Fits the costs of matrix products in compiler/schedule/gpu/tuning.h to timings on a GPU.

fit_costs.py measure build/baton timings.jsonl     # on a machine with the GPU
fit_costs.py fit timings.jsonl                     # anywhere; prints the values to put into tuning.h
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Costs = dict[str, float]
Floats = NDArray[np.float64]
# A tiling's workload as the compiler gives it, with its `layer` and its `measured` cycles.
Sample = dict[str, Any]
Shapes = dict[str, tuple[int, ...]]

# The cycles that every timing includes for a launch and a wait. They are fitted too, but are no cost of a tiling.
TYPICAL_OVERHEAD = 10_000


def current_costs() -> Costs:
    tuning = Path(__file__).resolve().parents[2] / "compiler/schedule/gpu/tuning.h"
    section = tuning.read_text().partition("namespace costs {")[2]
    return {name: float(value) for name, value in re.findall(r"(k\w+) =\s+([\d.]+)", section)}


def layers() -> Iterator[tuple[str, Shapes]]:
    """Products like those of ResNet-50, MobileNetV2 and BERT, as a call and the shapes of `%x` and `%w`."""
    for batch in (1, 32):
        for side, channels in [(56, 64), (28, 128), (14, 256), (7, 512)]:
            for size, inputs, outputs in [
                (3, channels, channels),
                (1, channels, 4 * channels),
                (1, 4 * channels, channels),
            ]:
                call = f'nn.conv2d(%x, %w, padding=[{size // 2}], data_layout="NHWC", kernel_layout="OHWI")'
                yield call, {"x": (batch, side, side, inputs), "w": (outputs, size, size, inputs)}
        for rows, depth, columns in [
            (3136, 24, 144),
            (196, 576, 96),
            (128, 768, 768),
            (128, 768, 3072),
            (128, 3072, 768),
        ]:
            yield "nn.dense(%x, %w)", {"x": (batch * rows, depth), "w": (columns, depth)}


def time_tilings(
    baton: list[str], call: str, shapes: Shapes, dtype: str, ranks: list[int]
) -> Iterator[tuple[Sample, float]]:
    """The workload and the milliseconds of the tilings that the model now puts at these ranks."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        params = ", ".join(f"%{name}: Tensor[{shape}, {dtype}]" for name, shape in shapes.items())
        Path(folder, "layer.relay").write_text(f"def @main({params}) {{ nn.relu({call}) }}")
        np.savez(Path(folder, "x.npz"), x=random.standard_normal(shapes["x"]).astype(dtype))
        np.savez(Path(folder, "w.npz"), w=random.standard_normal(shapes["w"]).astype(dtype))
        words = [
            *baton,
            "layer.relay",
            "--inputs",
            "x.npz",
            "--params",
            "w.npz",
            "--profile",
            "--output-format",
            "json",
        ]
        for rank in ranks:
            environment = os.environ | {"BATON_GPU_TILING": str(rank)}
            done = subprocess.run(
                words, cwd=folder, env=environment, capture_output=True, text=True, check=False
            )
            if done.returncode != 0:
                raise SystemExit(done.stderr)
            product = max(json.loads(done.stdout)["kernels"], key=lambda kernel: kernel["operations"])
            yield json.loads(done.stderr.splitlines()[0]), product["ms"]


def measure(options: argparse.Namespace) -> None:
    # Most ranks are near the top, where the order matters.
    ranks = sorted({round(rank) - 1 for rank in np.geomspace(1, 1000, 100)})
    baton = [str(options.baton.resolve()), "bench", "--target", "cuda"]
    with options.timings.open("a") as timings:
        for dtype in ("float32", "float16"):
            for call, shapes in layers():
                layer = f"{dtype} {shapes}"
                print(layer, flush=True)
                for workload, milliseconds in time_tilings(baton, call, shapes, dtype, ranks):
                    cycles = milliseconds * options.megahertz * 1000
                    print(json.dumps(workload | {"layer": layer, "measured": cycles}), file=timings)


def predict(costs: Costs, samples: list[Sample]) -> Floats:
    """`cyclesOf` in compiler/schedule/gpu/cost_model.cpp. A test checks that the two agree."""

    def count(name: str) -> Floats:
        return np.array([sample[name] for sample in samples], np.float64)

    def by_multiplier(name: str) -> Floats:
        return np.array([costs[f"k{sample['multiplier']}{name}"] for sample in samples])

    compute = (
        count("products") / by_multiplier("ProductsPerCycle")
        + count("bytes_read") * by_multiplier("PerByteRead")
        + count("bytes_fetched") * costs["kPerByteFetched"]
        + count("elements_gathered") * costs["kPerElementGathered"]
    )
    epilogue = (
        count("sums") * costs["kPerSum"]
        + count("sums_of_peers") * costs["kPerSumOfPeer"]
        + count("results") * costs["kPerResult"]
    )
    tile_when_busy = np.hypot(compute, count("bytes_fetched") / costs["kCacheBytesPerCycle"])
    throughput = count("blocks") * (count("depth_tiles") * tile_when_busy + epilogue + costs["kPerBlock"])

    idleness = np.maximum(1, by_multiplier("BusyThreads") / count("threads"))
    tile_when_alone = (
        compute * idleness + costs["kPerDepthTile"] + costs["kFetchLatency"] / (count("stages") - 1)
    )
    joining = (
        count("joins_cluster") * costs["kToJoinCluster"] + count("launches_again") * costs["kToLaunchAgain"]
    )
    latency = count("waves") * (
        count("depth_tiles") * tile_when_alone + epilogue + costs["kPerWave"] + joining
    )
    cycles: Floats = np.hypot(throughput, latency)
    return cycles


def errors(costs: Costs, samples: list[Sample]) -> Floats:
    """Logarithms of ratios, so that a small layer counts as much as a large one."""
    measured = [sample["measured"] for sample in samples]
    logarithms: Floats = np.log((predict(costs, samples) + costs["overhead"]) / measured)
    return logarithms


def descend(start: Costs, samples: list[Sample]) -> Costs:
    """Levenberg and Marquardt's least squares, on the logarithm of a factor for each cost. So no cost changes its
    sign, and one that no sample depends on stays as it is."""

    def scaled(logarithms: Floats) -> Costs:
        return dict(zip(start, np.exp(logarithms) * list(start.values()), strict=True))

    nudge, damping, identity = 1e-5, 1.0, np.eye(len(start))
    best = np.zeros(len(start))
    for _ in range(50):
        residuals = errors(scaled(best), samples)
        slopes = (
            np.array([errors(scaled(best + nudge * axis), samples) - residuals for axis in identity]) / nudge
        )
        candidate = best - np.linalg.solve(slopes @ slopes.T + damping * identity, slopes @ residuals)
        if np.linalg.norm(errors(scaled(candidate), samples)) < np.linalg.norm(residuals):
            best, damping = candidate, max(damping / 3, 1e-4)
        else:
            damping *= 5
    return scaled(best)


def fit(start: Costs, samples: list[Sample]) -> Costs:
    # No time depends on a number of busy threads that every block exceeds, so descent alone would not raise it.
    raised = start | {name: 300 for name in start if name.endswith("BusyThreads")}
    fits = [descend(start, samples), descend(raised, samples)]
    return min(fits, key=lambda costs: float(np.linalg.norm(errors(costs, samples))))


def regret(costs: Costs, samples: list[Sample]) -> float:
    """How many times slower the model's choice is than the fastest tiling, by geometric mean over the layers."""
    ratios = []
    for layer in {sample["layer"] for sample in samples}:
        own = [sample for sample in samples if sample["layer"] == layer]
        measured = [sample["measured"] for sample in own]
        ratios.append(measured[int(predict(costs, own).argmin())] / min(measured))
    return float(np.exp(np.log(ratios).mean()))


def report(options: argparse.Namespace) -> None:
    samples = [json.loads(line) for line in options.timings.read_text().splitlines()]
    before = current_costs() | {"overhead": TYPICAL_OVERHEAD}
    after = fit(before, samples)
    for name, value in after.items():
        print(f"{name} = {float(f'{value:.2g}'):g}, was {before[name]:g}")
    for title, costs in [("before", before), ("after", after)]:
        error = np.sqrt(np.mean(errors(costs, samples) ** 2))
        print(
            f"{title}: typical error {error:.1%}; the chosen tiling takes {regret(costs, samples):.3f} times the best"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    measuring, fitting = commands.add_parser("measure"), commands.add_parser("fit")
    measuring.add_argument("baton", type=Path)
    measuring.add_argument("--megahertz", type=float, default=1755, help="the clock of the GPU's SMs")
    for command, action in [(measuring, measure), (fitting, report)]:
        command.add_argument("timings", type=Path)
        command.set_defaults(action=action)
    arguments = parser.parse_args()
    arguments.action(arguments)
