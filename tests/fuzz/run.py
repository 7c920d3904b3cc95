"""Builds Baton under ASan and UBSan, runs the tests with it, and fuzzes each target. See docs/fuzzing.md."""

import argparse
import hashlib
import subprocess
import sys
from pathlib import Path

from sanitizers import BUILDS, ENVIRONMENT, ROOT, add_level_option
from seeds import MAX_BYTES, SUFFIXES, seeds

BUILD = BUILDS["address"]
FINDINGS = BUILD.folder / "findings"


def sow(target: str, folders: list[Path]) -> Path:
    corpus = BUILD.folder / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds(target, folders):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    return corpus


def survives(target: str, corpus: Path, seconds: int) -> bool:
    """Works in a series of processes, so that it goes on after a finding."""
    FINDINGS.mkdir(exist_ok=True)
    limits = [f"-max_total_time={seconds}", f"-max_len={2 * MAX_BYTES}", "-timeout=20", "-rss_limit_mb=4096"]
    going_on = ["-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1"]
    command = [
        str(BUILD.folder / "baton_fuzz"),
        *limits,
        *going_on,
        f"-artifact_prefix={target}-",
        str(corpus),
    ]
    status = subprocess.call(command, cwd=FINDINGS, env={**ENVIRONMENT, "BATON_FUZZ_TARGET": target})
    return status == 0 and not any(FINDINGS.glob(f"{target}-*"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=SUFFIXES, help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--seeds", action="append", type=Path, default=[], help="another folder of seeds")
    parser.add_argument("--skip-tests", action="store_true", help="keep the seeds of an earlier run")
    add_level_option(parser)
    arguments = parser.parse_args()
    BUILD.make(arguments.level)
    failed = [] if arguments.skip_tests or BUILD.passes_tests([]) else ["the tests"]
    folders = [ROOT / "tests", ROOT / "examples", BUILD.test_files, *arguments.seeds]
    for target in arguments.target or SUFFIXES:
        if not survives(target, sow(target, folders), arguments.seconds):
            failed.append(target)
    print(f"failed: {', '.join(failed)}" if failed else "no findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
