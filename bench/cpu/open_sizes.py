"""Times ONNX models compiled with their sizes open, beside the same models compiled for each fixed size.

    open_sizes.py build/baton FOLDER [NAME...] [--threads 2]

FOLDER holds NAME.onnx, and one NAME.LABEL.npz of inputs for each size to try.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx

sys.path.append(str(Path(__file__).parent.parent))
from timing import library_ms, output_of, take_turns

MILLISECONDS_A_ROUND = 300


def build(options: argparse.Namespace, model: Path, library: Path) -> Path:
    source = library.with_suffix(".relay")
    output_of(options.baton, "import", model, "-o", source, "--force")
    output_of(options.baton, "compile", source, "-o", library)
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


def ratios(options: argparse.Namespace, model: Path, work: Path) -> Iterator[float]:
    open_library = build(options, model, work / "open.so")
    for inputs in sorted(model.parent.glob(f"{model.stem}.*.npz")):
        fixed_library = build(options, fix_sizes(model, inputs, work / "fixed.onnx"), work / "fixed.so")
        timers = [
            partial(library_ms, options.baton, library, inputs, options.threads)
            for library in (open_library, fixed_library)
        ]
        runs = max(3, int(MILLISECONDS_A_ROUND / timers[1](1)))
        open_ms, fixed_ms = take_turns([partial(timer, runs) for timer in timers])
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
