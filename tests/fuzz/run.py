"""Builds Baton under ASan and UBSan, runs the tests with it, and fuzzes each target. See docs/fuzzing.md."""

import argparse
import hashlib
import subprocess
import sys
from pathlib import Path

from sanitizers import ENVIRONMENT, ROOT, Build, add_build_options, built
from seeds import SUFFIXES, max_bytes, seeds


def sow(build: Build, target: str, folders: list[Path]) -> Path:
    corpus = build.folder / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds(target, folders):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    return corpus


def survives(build: Build, target: str, corpus: Path, seconds: int) -> bool:
    """Works in a series of processes, so that it goes on after a finding."""
    findings = build.folder / "findings"
    findings.mkdir(exist_ok=True)
    limits = [
        f"-max_total_time={seconds}",
        f"-max_len={2 * max_bytes(target)}",
        "-timeout=20",
        "-rss_limit_mb=4096",
    ]
    going_on = ["-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1"]
    command = [
        str(build.folder / "baton_fuzz"),
        *limits,
        *going_on,
        f"-artifact_prefix={target}-",
        str(corpus),
    ]
    status = subprocess.call(command, cwd=findings, env={**ENVIRONMENT, "BATON_FUZZ_TARGET": target})
    return status == 0 and not any(findings.glob(f"{target}-*"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=SUFFIXES, help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--seeds", action="append", type=Path, default=[], help="another folder of seeds")
    parser.add_argument("--skip-tests", action="store_true", help="keep the seeds of an earlier run")
    add_build_options(parser)
    arguments = parser.parse_args()
    build = built("address", arguments)
    failed = [] if arguments.skip_tests or build.passes_tests([]) else ["the tests"]
    folders = [ROOT / "tests", ROOT / "examples", build.test_files, *arguments.seeds]
    offered = [target for target in SUFFIXES if build.has_compiler or target != "compile"]
    for target in arguments.target or offered:
        if not survives(build, target, sow(build, target, folders), arguments.seconds):
            failed.append(target)
    print(f"failed: {', '.join(failed)}" if failed else "no findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
