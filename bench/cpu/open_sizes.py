"""Times ONNX models compiled with their sizes open, beside the same models compiled for each fixed size.

    open_sizes.py build/baton FOLDER [NAME...] [--threads 2]

FOLDER holds NAME.onnx, and one NAME.LABEL.npz of inputs for each size to try.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

ROUNDS = 3
MILLISECONDS_A_ROUND = 300


def baton(options: argparse.Namespace, *words: object) -> str:
    command = [options.baton, *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(options: argparse.Namespace, model: Path, library: Path) -> Path:
    source = library.with_suffix(".relay")
    baton(options, "import", model, "-o", source, "--force")
    baton(options, "compile", source, "-o", library)
    return library


def fix_sizes(model: Path, inputs: Path, fixed: Path) -> Path:
    """Writes the model with the sizes of these inputs, and without the shapes that its exporter noted."""
    proto = onnx.load(model)
    with np.load(inputs) as arrays:
        for value in proto.graph.input:
            for dim, extent in zip(value.type.tensor_type.shape.dim, arrays[value.name].shape, strict=True):
                dim.dim_value = extent
    del proto.graph.value_info[:]
    for value in proto.graph.output:
        value.type.tensor_type.ClearField("shape")
    onnx.save(proto, fixed)
    return fixed


def milliseconds(options: argparse.Namespace, library: Path, inputs: Path, runs: int) -> float:
    words = ["--inputs", inputs, "--threads", options.threads, "--runs", runs, "--output-format", "json"]
    return float(json.loads(baton(options, "bench", library, *words))["median_ms"])


def ratios(options: argparse.Namespace, model: Path, work: Path) -> Iterator[float]:
    open_library = build(options, model, work / "open.so")
    for inputs in sorted(model.parent.glob(f"{model.stem}.*.npz")):
        fixed_library = build(options, fix_sizes(model, inputs, work / "fixed.onnx"), work / "fixed.so")
        runs = max(3, int(MILLISECONDS_A_ROUND / milliseconds(options, fixed_library, inputs, 1)))
        rounds = [
            [milliseconds(options, library, inputs, runs) for library in (open_library, fixed_library)]
            for _ in range(ROUNDS)
        ]
        open_ms, fixed_ms = (statistics.median(side) for side in zip(*rounds, strict=True))
        print(
            f"{inputs.stem}: open {open_ms:.2f} ms, fixed {fixed_ms:.2f} ms, {open_ms / fixed_ms:.2f}x",
            flush=True,
        )
        yield open_ms / fixed_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_intermixed_args()
    found: list[float] = []
    for model in sorted(options.folder.glob("*.onnx")):
        if not options.names or model.stem in options.names:
            with tempfile.TemporaryDirectory() as work:
                found += ratios(options, model, Path(work))
    print(f"geometric mean {statistics.geometric_mean(found):.2f}x, worst {max(found):.2f}x")


if __name__ == "__main__":
    main()
