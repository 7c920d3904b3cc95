"""Builds Baton under ASan and UBSan, runs the tests with it, and fuzzes each target. See docs/fuzzing.md."""

import argparse
import hashlib
import os
import resource
import subprocess
import sys
from pathlib import Path

from seeds import MAX_BYTES, SUFFIXES, seeds

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-fuzz"
TEST_FILES = BUILD / "test-files"
SANITIZERS = "-g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function -fno-sanitize-recover=undefined"
# Registries and interned types live until the process ends. Aborting tells a finding from exit status 1.
ENVIRONMENT = {
    **os.environ,
    "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1",
    "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
}
# Instrumented frames are several times larger.
STACK_BYTES = 256 << 20


def build(level: str) -> None:
    settings = {
        "CMAKE_BUILD_TYPE": "Fuzz",
        "CMAKE_C_COMPILER": "clang-22",
        "CMAKE_CXX_COMPILER": "clang++-22",
        "CMAKE_CXX_FLAGS": f"-O{level} {SANITIZERS}",
        "CMAKE_EXE_LINKER_FLAGS": "-fuse-ld=lld",
        "BATON_TESTS": "OFF",
        "BATON_FUZZ": "ON",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", *definitions], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", "baton", "baton_fuzz"], check=True)


def tests_pass() -> bool:
    """The files that the tests write stay behind, as seeds."""
    command = [sys.executable, "-m", "pytest", f"--basetemp={TEST_FILES}"]
    environment = {**ENVIRONMENT, "BATON": str(BUILD / "baton")}
    return subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode == 0


def sow(target: str, folders: list[Path]) -> Path:
    corpus = BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds(target, folders):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    return corpus


def survives(target: str, corpus: Path, seconds: int) -> bool:
    findings = BUILD / "findings"
    findings.mkdir(exist_ok=True)
    limits = [f"-max_total_time={seconds}", f"-max_len={2 * MAX_BYTES}", "-timeout=20", "-rss_limit_mb=4096"]
    command = [str(BUILD / "baton_fuzz"), *limits, f"-artifact_prefix={target}-", str(corpus)]
    environment = {**ENVIRONMENT, "BATON_FUZZ_TARGET": target}
    return subprocess.run(command, cwd=findings, env=environment, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=SUFFIXES, help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--seeds", action="append", type=Path, default=[], help="another folder of seeds")
    parser.add_argument("--level", choices="012", default="1", help="of optimisation")
    parser.add_argument("--skip-tests", action="store_true", help="keep the seeds of an earlier run")
    arguments = parser.parse_args()
    build(arguments.level)
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    failed = [] if arguments.skip_tests or tests_pass() else ["the tests"]
    folders = [ROOT / "tests", ROOT / "examples", TEST_FILES, *arguments.seeds]
    for target in arguments.target or SUFFIXES:
        if not survives(target, sow(target, folders), arguments.seconds):
            failed.append(target)
    print(f"failed: {', '.join(failed)}" if failed else "no findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
