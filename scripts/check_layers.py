#!/usr/bin/env python3
"""Checks that every `#include` keeps to the order of the folders, and that LLVM and the system stay in theirs."""

import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

# Within each parent, a folder may include only those before it. `.` stands for the parent's own files; where it is not
# listed, they may include any subfolder and be included by any.
ORDER = {
    ".": "core project formatter formats linter compiler lsp cli python",
    "core": "support grammar syntax ir loop ops types text analysis passes",
    "core/ops": ". declared tensor nn image qnn random sparse vision",
    "core/text": ". metadata read print",
    "core/passes": "manager rewrite transforms",
    "project": "tensors .",
    "formats": "onnx tflite tvm export .",
    "formats/onnx": "read write schema builder expand verbatim lower .",
    "formats/tflite": "read convert .",
    "linter": ". rules",
    "compiler": ". runtime schedule lower codegen host driver inspect",
    "compiler/runtime": ". gpu",
    "compiler/schedule": "common cpu gpu",
    "compiler/codegen": "common llvm opencl",
    "lsp": "protocol documents refactor features graph commands session handlers server",
    "cli": ". commands",
}

LLVM_FOLDER = "compiler/codegen/llvm/"
# The runtime goes into every compiled library, which has nothing else of Baton, so it has a layer of its own.
SYSTEM_FILES = (
    "core/support/system/",
    "compiler/runtime/system.c",
    "compiler/runtime/pool.c",
    "compiler/runtime/threads.h",
    "compiler/runtime/weights.c",
    "compiler/runtime/processor.c",
    "compiler/runtime/gpu/",
    "python/command/",
)
# Any other header with `.h` in angle brackets counts as the system's. `elf.h` only describes a file format.
PORTABLE_HEADERS = re.compile(
    r"(assert|errno|float|inttypes|limits|math|std[a-z]+|string|elf|zlib)\.h"
    r"|(dlpack|flatbuffers|fmt|nanobind|toml\+\+|tree_sitter)/.*"
)
# These use Baton from outside.
UNCHECKED = ("tests", "bench", "examples", "editors", "scripts", "core/grammar/src")

INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]')


def parting(source: str, header: str) -> tuple[PurePosixPath, str, str] | None:
    """The deepest folder that holds both files, and the two of its parts that they lie in."""
    parent = PurePosixPath()
    for own, other in zip([*source.split("/")[:-1], "."], [*header.split("/")[:-1], "."]):
        if own != other:
            return parent, own, other
        parent /= own
    return None


def misplaced_header(source: str, header: str) -> str | None:
    if header.startswith("llvm"):
        return None if source.startswith(LLVM_FOLDER) else f"LLVM belongs in {LLVM_FOLDER}"
    is_system = header == "csignal" or (header.endswith(".h") and not PORTABLE_HEADERS.fullmatch(header))
    if is_system and not source.startswith(SYSTEM_FILES):
        return f"the system's headers belong in {SYSTEM_FILES[0]}"
    return None


def out_of_order(source: str, header: str) -> str | None:
    if not (parted := parting(source, header)):
        return None
    parent, own, other = parted
    order = ORDER.get(str(parent), "").split()
    if "." in (own, other) and "." not in order:
        return None
    if own not in order or other not in order:
        return f"give {parent / (other if own in order else own)} a place in ORDER"
    return f"{parent / own} comes before {parent / other}" if order.index(own) < order.index(other) else None


def faults(sources: Mapping[str, str]) -> Iterator[str]:
    """Takes each file's text by its path."""
    for source, text in sources.items():
        for number, line in enumerate(text.split("\n"), 1):
            if include := INCLUDE.match(line):
                bracket, header = include.groups()
                if bracket == '"' and header not in sources:
                    continue
                if fault := (out_of_order if bracket == '"' else misplaced_header)(source, header):
                    yield f"{source}:{number}: cannot include {header}: {fault}"


def main() -> int:
    root = Path(__file__).resolve().parent.parent
    patterns = ["*.c", "*.cpp", "*.h", "*.hpp", *(f":!{folder}" for folder in UNCHECKED)]
    paths = subprocess.check_output(["git", "ls-files", "--", *patterns], cwd=root, text=True).splitlines()
    found = list(faults({path: (root / path).read_text() for path in paths}))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
