#!/usr/bin/env python3
"""Times `check`, `fmt`, `lint` and `opt` on generated programs, from one small file to a million bindings.

    bench/front_end.py build/baton [PATTERN...] [--commands check,fmt] [--runs 3]

A PATTERN selects the cases whose name contains it. Each figure is the fastest of the runs, with the peak
resident memory.
"""

import base64
import json
import re
import struct
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from timing import measure, parse_options

VECTOR = "Tensor[(8), float32]"
IMAGE = "Tensor[(1, 16, 8, 8), float32]"
COMMANDS = {"check": ["check"], "fmt": ["fmt", "--check"], "lint": ["lint"], "opt": ["opt"]}


def bare(count: int) -> Iterator[str]:
    yield f"def @main(%x: {VECTOR}) {{\n  %0 = add(%x, %x);\n"
    yield from (f"  %{i} = add(%{i - 1}, %x);\n" for i in range(1, count))
    yield f"  %{count - 1}\n}}\n"


def lets(count: int) -> Iterator[str]:
    yield f"def @main(%v0: {VECTOR}) {{\n"
    yield from (f"  let %v{i + 1} = add(%v{i}, %v0);\n" for i in range(count))
    yield f"  %v{count}\n}}\n"


def dump(count: int) -> Iterator[str]:
    """Convolutions, biases and activations with `ty=` and `span=` comments, as TVM prints a model."""
    calls = [
        "nn.conv2d(%{}, %w, padding=[1, 1, 1, 1], channels=16, kernel_size=[3, 3])",
        "nn.bias_add(%{}, %b)",
        "nn.relu(%{})",
    ]
    yield '#[version = "0.0.5"]\n'
    yield f"def @main(%x: {IMAGE}, %w: Tensor[(16, 16, 3, 3), float32], %b: Tensor[(16), float32]) {{\n"
    for i in range(count):
        call = calls[i % 3].format(i - 1 if i else "x")
        yield f"  %{i} = {call} /* ty={IMAGE} span=/layer{i // 3}/Conv:0:0 */;\n"
    yield f"  %{count - 1}\n}}\n"


def functions(count: int) -> Iterator[str]:
    yield f"def @f0(%x: {VECTOR}) {{\n  exp(%x)\n}}\n"
    yield from (f"\ndef @f{i}(%x: {VECTOR}) {{\n  exp(@f{i - 1}(%x))\n}}\n" for i in range(1, count))
    yield f"\ndef @main(%x: {VECTOR}) {{\n  @f{count - 1}(%x)\n}}\n"


def parameters(count: int) -> Iterator[str]:
    yield "def @main(" + ", ".join(f"%p{i}: {VECTOR}" for i in range(count)) + ") {\n  %0 = exp(%p0);\n"
    yield from (f"  %{i} = add(%{i - 1}, %p{i});\n" for i in range(1, count))
    yield f"  %{count - 1}\n}}\n"


def arguments(count: int) -> Iterator[str]:
    """A call and a tuple, each of that width, and a projection of every field."""
    yield "def @f(" + ", ".join(f"%p{i}" for i in range(count)) + ") {\n  %p0\n}\n"
    yield f"def @main(%x: {VECTOR}) {{\n  %0 = (" + "%x, " * count + ");\n"
    yield "  @f(" + ", ".join(f"%0.{i}" for i in range(count)) + ")\n}\n"


def attributes(count: int) -> Iterator[str]:
    yield f"def @main(%x: {VECTOR}, " + ", ".join(f"a{i}=[{i}]" for i in range(count)) + ") {\n  %x\n}\n"


def arms(count: int) -> Iterator[str]:
    yield "type T {\n" + "".join(f"  C{i}(int32),\n" for i in range(count)) + "}\n"
    yield "def @main(%t: T) {\n  match (%t) {\n"
    yield from (f"    C{i}(%a) => %a,\n" for i in range(count))
    yield "  }\n}\n"


def unbalanced(count: int) -> Iterator[str]:
    """The `let`s, with a stray `}` after the first."""
    return (line + "}" * (number == 1) for number, line in enumerate(lets(count)))


def metadata(megabytes: int) -> Iterator[str]:
    """One constant for each megabyte of text."""
    elements = 3 << 16
    head = struct.pack("<QQiiiBBHqq", 0xDD5E40F096B4A13F, 0, 1, 0, 1, 2, 32, 1, elements, 4 * elements)
    tensor = base64.b64encode(head + struct.pack("<f", 1) * elements).decode()
    yield f"def @main(%x: Tensor[({elements}), float32]) {{\n  %0 = exp(%x);\n"
    yield from (f"  %{i + 1} = add(%{i}, meta[relay.Constant][{i}]);\n" for i in range(megabytes))
    yield f"  %{megabytes}\n}}\n\n#[metadata]\n"
    nodes: list[object] = [
        {"type_key": ""},
        {"type_key": "Map", "keys": ["relay.Constant"], "data": [2]},
        {"type_key": "Array", "data": list(range(3, 3 + megabytes))},
        *({"type_key": "relay.Constant", "attrs": {"data": str(i)}} for i in range(megabytes)),
    ]
    yield f'{{"root": 1, "nodes": {json.dumps(nodes)}, "b64ndarrays": ['
    yield from (f'{"," if i else ""}"{tensor}"' for i in range(megabytes))
    yield "]}\n"


SIZES = {"10k": 10_000, "100k": 100_000, "1M": 1_000_000}
# Each case is the number of files, and the text of each.
CASES: dict[str, tuple[int, Callable[[], Iterable[str]]]] = {
    "70 lines": (1, partial(dump, 66)),
    "1,000 files of 70 lines": (1000, partial(dump, 66)),
    **{
        f"{make.__name__} {name}": (1, partial(make, size))
        for make in (bare, lets, dump)
        for name, size in SIZES.items()
    },
    "unbalanced 1M": (1, partial(unbalanced, 1_000_000)),
    **{
        f"{make.__name__} {size // 1000}k": (1, partial(make, size))
        for make in (functions, parameters, arguments, attributes, arms)
        for size in (1_000, 10_000, 100_000)
    },
    **{f"metadata {size} MB": (1, partial(metadata, size)) for size in (10, 100, 1000)},
    "hostile: 70,000 comment lines": (1, lambda: ["// comment\n" * 70_000, "1"]),
    "hostile: 70,000 unclosed (": (1, lambda: ["(" * 70_000]),
    "hostile: 10,000 unclosed /*": (1, lambda: ["/* \n" * 10_000]),
}


def main() -> None:
    options = parse_options(__doc__, COMMANDS)
    commands = options.commands
    print(f"`git --version`: {measure(['git', '--version'], 20)}\n")
    print(f"| Case | {' | '.join(commands)} |\n|---|{'---|' * len(commands)}")
    for name, (count, make) in CASES.items():
        if options.patterns and not any(pattern in name for pattern in options.patterns):
            continue
        with tempfile.TemporaryDirectory() as folder:
            paths = [
                Path(options.keep or folder, re.sub(r"\W+", "_", f"{name} {i}") + ".relay")
                for i in range(count)
            ]
            for path in paths:
                with path.open("w") as file:
                    file.writelines(make())
            if options.keep:
                continue
            target = str(paths[0]) if count == 1 else folder
            runs = 20 if name == "70 lines" else options.runs
            cells = [
                ""
                if command == "opt" and count > 1
                else measure([options.baton, *COMMANDS[command], target], runs)
                for command in commands
            ]
        print(f"| {name} | {' | '.join(cells)} |")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
