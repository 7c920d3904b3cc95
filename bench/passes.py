"""Times the -O3 pipeline, without parsing, on chains of bindings. Usage: passes.py BATON [LENGTH...]"""

import subprocess
import sys
from collections.abc import Callable

RUNS = 3
STEPS = ["add({}, %x)", "multiply({}, 2f)", "reshape({}, newshape=[4, 8])", "nn.relu({})"]


def program(first: str, bindings: list[str], result: str) -> str:
    return "\n".join(["def @main(%x: Tensor[(4, 8), float32]) {", first, *bindings, result, "}"])


def shared(length: int) -> str:
    bindings = [f"%{i} = {STEPS[i % 4].format(f'%{i - 1}')};" for i in range(1, length)]
    return program("%0 = exp(%x);", bindings, f"%{length - 1}")


def lets(length: int) -> str:
    bindings = [f"let %v{i} = {STEPS[i % 4].format(f'%v{i - 1}')};" for i in range(1, length)]
    return program("let %v0 = exp(%x);", bindings, f"%v{length - 1}")


def constants(length: int) -> str:
    return program("%0 = 1f;", [f"%{i} = add(%{i - 1}, {i}f);" for i in range(1, length)], f"%{length - 1}")


SHAPES: dict[str, Callable[[int], str]] = {"`%N` bindings": shared, "lets": lets, "constants": constants}


def milliseconds(baton: str, text: str) -> float:
    command = [baton, "opt", "-", "-O3", "--time-passes"]
    report = subprocess.run(command, input=text, text=True, capture_output=True, check=True).stderr
    return float(report.splitlines()[1].split()[0])


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| Bindings | " + " | ".join(SHAPES) + " |\n|---|" + "---|" * len(SHAPES))
    for length in [int(word) for word in sys.argv[2:]] or [10_000, 100_000, 1_000_000]:
        texts = (make(length) for make in SHAPES.values())
        best = [min(milliseconds(sys.argv[1], text) for _ in range(RUNS)) for text in texts]
        print(f"| {length:,} | " + " | ".join(f"{time:,.0f} ms" for time in best) + " |", flush=True)


if __name__ == "__main__":
    main()
