"""Timing whole commands on generated programs."""

import argparse
import os
import subprocess
import time
from collections.abc import Iterable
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
