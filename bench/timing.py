"""Timing whole commands on generated programs."""

import argparse
import os
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path


def measure(words: list[str], runs: int) -> str:
    """A spawned child starts with this script's memory, so a peak below that is not shown."""
    seconds, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds.append(time.perf_counter() - start)
        child.returncode = os.waitstatus_to_exitcode(status)
        peak = usage.ru_maxrss >> 10
        if child.returncode not in (0, 1):
            return f"failed ({child.returncode})"
    best = min(seconds)
    return (f"{best:.2f} s" if best >= 1 else f"{1000 * best:.1f} ms") + (f", {peak} MB" if peak > 40 else "")


def parse_options(description: str, commands: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--commands", type=lambda names: names.split(","), default=list(commands))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="write the programs here, and time nothing")
    return parser.parse_args()
