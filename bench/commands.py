#!/usr/bin/env python3
"""Times every command that does not compile, and `lint` where it has very many findings.

    bench/commands.py build/baton [--only commands|fixes|rules] [--large 100000]

Each time is the fastest of the runs, with the peak resident memory. `rules` times each rule on many copies
of its own example, and lists the slowest.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from front_end import VECTOR, dump
from timing import measure

# FILE is the program, and OTHER the same with one call changed.
ON_FILES = [
    "check FILE",
    "fmt --check FILE",
    "fmt --diff FILE",
    "lint FILE",
    "lint --select all FILE",
    "lint --select all --diff FILE",
    "opt FILE",
    "stats FILE",
    "stats --output-format json FILE",
    "diff FILE OTHER",
    "graph FILE",
]
ALONE = ["--version", "explain --all", "rule --all", "operators", "opt --list-passes", "completions man"]


def main_of(lines: Iterable[str], result: str = "%x") -> str:
    body = "".join(f"  {line}\n" for line in [*lines, result])
    return f"def @main(%x: {VECTOR}) {{\n{body}}}\n"


def previous(number: int, distance: int = 1) -> str:
    return f"%{number - distance}" if number >= distance else "%x"


def unused_lets(count: int) -> str:
    return main_of(f"let %v{i} = exp(%x);" for i in range(count))


def one_fix_refused(count: int) -> str:
    """Without the first `let`, the type of `%y` is unknown."""
    return f"def @_f(%y) {{\n  let %typed: float32 = %y;\n  exp(%y)\n}}\n{unused_lets(count)}"


def dead_recurrence(count: int) -> str:
    """Each step uses both results of the one before, as an LSTM's does."""
    steps = (i // 2 * 2 for i in range(count))
    return main_of(f"%{i} = add({previous(step)}, {previous(step, 2)});" for i, step in enumerate(steps))


def dead_functions(count: int) -> str:
    chain = "".join(f"def @f{i + 1}() {{ @f{i}() }}\n" for i in range(count))
    return f"def @f0() {{ 1 }}\n{chain}{main_of([])}"


def twin_chains(count: int) -> str:
    return main_of((f"%{i} = exp({previous(i, 2)});" for i in range(count)), f"(%{count - 2}, %{count - 1})")


def idle_reshapes(count: int) -> str:
    return main_of((f"%{i} = reshape({previous(i)}, newshape=[8]);" for i in range(count)), previous(count))


def one_name(count: int) -> str:
    return main_of("let %x = exp(%x);" for _ in range(count))


def stale_comments(count: int) -> str:
    return main_of((f"%{i} = exp({previous(i)}) /* ty=int8 */;" for i in range(count)), previous(count))


FIXES: dict[str, tuple[Callable[[int], str], str]] = {
    "Unused `let`s": (unused_lets, ""),
    "The same, after one whose fix is refused": (one_fix_refused, ""),
    "A dead recurrence": (dead_recurrence, ""),
    "A chain of dead functions": (dead_functions, "--unsafe-fixes"),
    "Two equal chains": (twin_chains, "--extend-select waste"),
    "Reshapes that change nothing": (idle_reshapes, "--extend-select waste"),
    "`let`s of one name": (one_name, ""),
    "Stale `ty=` comments": (stale_comments, ""),
}


def header(first: str, sizes: list[int], unit: str) -> str:
    return f"\n| {first} | {' | '.join(f'{size:,} {unit}' for size in sizes)} |\n|---|{'---|' * len(sizes)}"


def time_commands(baton: str, folder: Path, large: int) -> None:
    sizes = [66, large // 10, large]
    rows: dict[str, list[str]] = {command: [] for command in ON_FILES}
    alone = [f"| `{command}` | {measure([baton, *command.split()], 10)} | | |" for command in ALONE]
    for size in sizes:
        text = "".join(dump(size))
        (folder / "FILE").write_text(text)
        (folder / "OTHER").write_text(text.replace("nn.relu", "tanh", 1))
        for command, cells in rows.items():
            words = [str(folder / word) if word.isupper() else word for word in command.split()]
            cells.append(measure([baton, *words], 1 if size == large else 5))
    print(header("Command", sizes, "calls"))
    print("\n".join([*(f"| `{command}` | {' | '.join(cells)} |" for command, cells in rows.items()), *alone]))


def time_fixes(baton: str, folder: Path, large: int) -> None:
    sizes, path = [large // 10, large], folder / "fixed.relay"
    print(header("`lint --fix` on", sizes, "lines"))
    for name, (make, options) in FIXES.items():
        cells = []
        for size in sizes:
            path.write_text(make(size))
            command = [baton, "lint", str(path), *options.split()]
            cells.append(measure([*command, "--fix"], 1))
            if subprocess.run([*command, "--diff"], capture_output=True, check=False).returncode != 0:
                cells[-1] += ", unfinished"
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def copies(example: str, count: int) -> str:
    """The example's functions under new names, each with `%N`s of its own."""
    pieces = re.split(r"(?<=%)(?=\d)|(?<=@main)|(?<=@double)", example)
    return "".join(str(number).join(pieces) for number in range(1, count + 1)) + "def @main() { 1 }\n"


def time_rules(baton: str, folder: Path, large: int) -> None:
    manual = subprocess.run([baton, "rule", "--all"], capture_output=True, text=True, check=True).stdout
    sizes, path, rows = [large // 100, large // 10], folder / "copies.relay", []
    for rule, example in re.findall(r"^## ([\w-]+)$.*?^```relay\n(.*?)^```", manual, re.S | re.M):
        began, cells = time.perf_counter(), []
        for size in sizes:
            path.write_text(copies(example, size))
            cells.append(measure([baton, "lint", "--no-group", "--select", rule, str(path)], 1))
        rows.append((time.perf_counter() - began, f"| `{rule}` | {' | '.join(cells)} |"))
    print(header(f"The slowest of {len(rows)} rules", sizes, "copies"))
    print("\n".join(row for _, row in sorted(rows, reverse=True)[:5]))


def main() -> None:
    parts = {"commands": time_commands, "fixes": time_fixes, "rules": time_rules}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--large", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, part in parts.items():
            if options.only in (None, name):
                part(options.baton, Path(folder), options.large)


if __name__ == "__main__":
    main()
