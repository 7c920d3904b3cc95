"""Timing whole commands on generated programs, and calls of compiled models."""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def duration_text(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.1f} ms"


def measure(words: list[str], runs: int, accepted: tuple[int, ...] = (0, 1)) -> str:
    """A spawned child starts with this script's memory, so a peak below that is not shown."""
    seconds, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds.append(time.perf_counter() - start)
        child.returncode = os.waitstatus_to_exitcode(status)
        peak = usage.ru_maxrss >> 10
        if child.returncode not in accepted:
            return f"failed ({child.returncode})"
    return duration_text(min(seconds)) + (f", {peak} MB" if peak > 40 else "")


def parse_options(description: str, commands: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--commands", type=lambda names: names.split(","), default=list(commands))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="write the programs here, and time nothing")
    return parser.parse_args()


def output_of(*words: object) -> str:
    return subprocess.run([*map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def library_ms(baton: object, library: Path, inputs: Path, threads: int, runs: int) -> float:
    """The median of whole calls of a compiled library."""
    words = ["--inputs", inputs, "--threads", threads, "--runs", runs, "--output-format", "json"]
    return float(json.loads(output_of(baton, "bench", library, *words))["median_ms"])


def call_ms(call: Callable[[], object], runs: int, warm_up: int = 3) -> float:
    """The median of whole calls of a function."""
    times = []
    for _ in range(warm_up + runs):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_up:]) * 1e3


def take_turns(timers: Sequence[Callable[[], float]], rounds: int = 3) -> list[float]:
    """The median of each timer's rounds. Taking turns spreads a slow spell of the machine over all of them."""
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(side) for side in zip(*times, strict=True)]
