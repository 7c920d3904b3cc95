#!/usr/bin/env python3
"""Times `import`, `compile`, `run`, `bench` and `compare` on generated programs, at sizes ten times apart.

    bench/compiler.py build/baton [PATTERN...] [--commands compile,run] [--runs 3]

A PATTERN selects the cases whose name contains it. Each figure is the fastest of the runs, with the peak
resident memory. The last column is the size of the machine code and of the weights in the library.
"""

import json
import multiprocessing
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from front_end import VECTOR, dump, functions, parameters
from timing import measure, parse_options

Writer = Callable[[Path], None]
RUN = ["--random-inputs", "--threads", "1"]
COMMANDS = {
    "import": ["import", "{}.onnx"],
    "compile": ["compile", "{}.relay", "-o", "{}.so"],
    "run": ["run", "{}.relay", *RUN],
    "bench": ["bench", "{}.so", "--runs", "1", *RUN],
    "compare": ["compare", "{}.relay", "--b-fast-math", *RUN],
}


def one_line() -> Iterator[str]:
    yield f"def @main(%x: {VECTOR}) {{ exp(%x) }}\n"


def elementwise(count: int) -> Iterator[str]:
    """A chain in which no stretch repeats another, so that no two kernels are alike."""
    calls = ["add(%{}, %x)", "tanh(%{})", "multiply(%{}, {}f)", "clip(%{}, a_min=-{}f, a_max=9f)"]
    yield f"def @main(%x: {VECTOR}) {{\n  %0 = exp(%x);\n"
    yield from (f"  %{i} = {calls[i % 4].format(i - 1, 1 + i / count)};\n" for i in range(1, count))
    yield f"  %{count - 1}\n}}\n"


def take_and_where(steps: int) -> Iterator[str]:
    """Each step uses the last result three times, so writing it out would triple the code."""
    yield "def @main(%v0: Tensor[(64), float32], %order: Tensor[(64), int32]) {\n"
    for i in range(steps):
        yield f"  let %v{i + 1} = where(%v{i} > {i / steps}f, take(%v{i}, %order, axis=0), %v{i} + 0.5f);\n"
    yield f"  %v{steps}\n}}\n"


def full(side: int) -> Iterator[str]:
    filled = f'full(2f, shape=[{side}, {side}], dtype="float32")'
    yield f"def @main(%x: Tensor[({side}), float32]) {{ sum({filled} * %x, axis=[1]) }}\n"


def relay(make: Callable[..., Iterable[str]], *sizes: int) -> Writer:
    return partial(write_relay, partial(make, *sizes))


def write_relay(make: Callable[[], Iterable[str]], stem: Path) -> None:
    stem.with_suffix(".relay").write_text("".join(make()))


def write_onnx(layers: int, width: int, stem: Path) -> None:
    """Layers of four nodes, with a square matrix each."""
    import numpy as np
    import onnx
    from onnx import helper, numpy_helper

    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(layers):
        matrix = (random.random((width, width), "float32") - 0.5) / width
        weights += [numpy_helper.from_array(matrix, f"w{i}"), numpy_helper.from_array(matrix[0], f"b{i}")]
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"product{i}"]),
            helper.make_node("Add", [f"product{i}", f"b{i}"], [f"biased{i}"]),
            helper.make_node("Relu", [f"biased{i}"], [f"active{i}"]),
            helper.make_node("Add", [f"active{i}", f"x{i}"], [f"x{i + 1}"]),
        ]
    first, last = (
        helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [1, width]) for i in (0, layers)
    )
    model = helper.make_model(helper.make_graph(nodes, "layers", [first], [last], weights))
    onnx.save(model, stem.with_suffix(".onnx"), save_as_external_data=True)


CASES: dict[str, Writer] = {
    "One line": relay(one_line),
    **{
        f"{count:,} {title}": relay(make, count)
        for make, title, counts in (
            (elementwise, "elementwise operators", (1_000, 10_000)),
            (dump, "convolutions, biases and ReLUs", (1_000, 10_000)),
            (functions, "functions", (1_000, 10_000)),
            (parameters, "parameters", (1_000, 10_000)),
            (take_and_where, "steps of take and where", (40, 400)),
        )
        for count in counts
    },
    "full of 16384 x 16384": relay(full, 16384),
    "ONNX, 10,000 nodes": partial(write_onnx, 2_500, 8),
    "ONNX, 100,000 nodes": partial(write_onnx, 25_000, 8),
    "ONNX, 128 MiB of weights": partial(write_onnx, 8, 2048),
    "ONNX, 1 GiB of weights": partial(write_onnx, 64, 2048),
}


def library_sizes(baton: str, stem: Path) -> str:
    words = [baton, *(word.format(stem) for word in COMMANDS["compile"]), "--output-format", "json"]
    report = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    return " + ".join(f"{report[part] / 1024:,.0f}" for part in ("code_bytes", "weight_bytes"))


def time_case(baton: str, stem: Path, commands: list[str], runs: int) -> list[str]:
    cells = [
        measure([baton, *(word.format(stem) for word in COMMANDS[command])], runs)
        if command != "import" or stem.with_suffix(".onnx").exists()
        else ""
        for command in commands
    ]
    return [*cells, library_sizes(baton, stem) if "compile" in commands else ""]


def main() -> None:
    options = parse_options(__doc__, COMMANDS)
    commands = options.commands
    print(f"| Case | {' | '.join(commands)} | Code + weights, KiB |\n|---|{'---|' * (len(commands) + 1)}")
    for name, write in CASES.items():
        if options.patterns and not any(pattern in name for pattern in options.patterns):
            continue
        with tempfile.TemporaryDirectory() as folder:
            stem = Path(options.keep or folder, "_".join(name.replace(",", "").split()))
            # In another process, since a timed child starts with this one's memory.
            with multiprocessing.Pool(1) as pool:
                pool.apply(write, [stem])
            if not options.keep:
                cells = time_case(options.baton, stem, commands, options.runs)
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
