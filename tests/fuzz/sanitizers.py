"""Builds Baton under a sanitizer and runs the tests with it. See docs/fuzzing.md."""

import argparse
import os
import resource
import shlex
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Instrumented frames are several times larger.
STACK_BYTES = 256 << 20
# Aborting tells a finding from exit status 1. Registries and interned types stay reachable, so they are no leaks.
ENVIRONMENT = {
    **os.environ,
    "ASAN_OPTIONS": "abort_on_error=1:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1",
    "TSAN_OPTIONS": "abort_on_error=1:halt_on_error=1:allocator_may_return_null=1",
}


@dataclass(frozen=True)
class Build:
    folder: Path
    flags: str
    has_fuzzer: bool
    has_compiler: bool = True

    @property
    def test_files(self) -> Path:
        """What the tests write stays behind, as seeds."""
        return self.folder / "test-files"

    def without_compiler(self) -> "Build":
        return replace(self, folder=self.folder.with_name(f"{self.folder.name}-no-llvm"), has_compiler=False)

    def program(self) -> Path:
        """Without the compiler it is a script, which leaves the commands that compile to the ordinary build."""
        if self.has_compiler:
            return self.folder / "baton"
        ordinary, own = (shlex.quote(str(folder / "baton")) for folder in (ROOT / "build", self.folder))
        script = self.folder / "mixed" / "baton"
        script.parent.mkdir(exist_ok=True)
        script.write_text(
            f'#!/bin/sh\ncase $1 in bench | compare | compile | run) exec {ordinary} "$@" ;; esac\nexec {own} "$@"\n'
        )
        script.chmod(0o755)
        return script

    def make(self, level: str, jobs: int) -> None:
        settings = {
            "CMAKE_BUILD_TYPE": "Fuzz",
            "CMAKE_C_COMPILER": "clang-22",
            "CMAKE_CXX_COMPILER": "clang++-22",
            "CMAKE_C_FLAGS": f"-O{level} -g1 {self.flags}",
            "CMAKE_CXX_FLAGS": f"-O{level} -g1 {self.flags}",
            "CMAKE_EXE_LINKER_FLAGS": "-fuse-ld=lld",
            "BATON_COMPILER": "ON" if self.has_compiler else "OFF",
            "BATON_PYTHON": "OFF",
            "BATON_FUZZ": "ON" if self.has_fuzzer else "OFF",
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        subprocess.run(["cmake", "-S", ROOT, "-B", self.folder, "-G", "Ninja", *definitions], check=True)
        subprocess.run(["cmake", "--build", self.folder, "--parallel", str(jobs)], check=True)
        resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[1]))

    def passes_tests(self, selection: list[str]) -> bool:
        # One test links a program of its own against the libraries.
        environment = {
            **ENVIRONMENT,
            "BATON": str(self.program()),
            "CXX": "clang++-22",
            "CXXFLAGS": self.flags,
        }
        commands = [
            ["ctest", "--test-dir", str(self.folder), "--output-on-failure"],
            [sys.executable, "-m", "pytest", f"--basetemp={self.test_files}", *selection],
        ]
        statuses = [subprocess.call(command, cwd=ROOT, env=environment) for command in commands]
        return not any(statuses)


BUILDS = {
    "address": Build(
        ROOT / "build-fuzz",
        "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function -fno-sanitize-recover=undefined",
        has_fuzzer=True,
    ),
    "thread": Build(ROOT / "build-thread", "-fsanitize=thread", has_fuzzer=False),
}


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--level", choices="012", default="1", help="of optimisation")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many compilers run at once")
    parser.add_argument("--no-llvm", action="store_true", help="instrument everything but the compiler")


def built(sanitizer: str, arguments: argparse.Namespace) -> Build:
    build = BUILDS[sanitizer].without_compiler() if arguments.no_llvm else BUILDS[sanitizer]
    build.make(arguments.level, arguments.jobs)
    return build


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sanitizer", choices=BUILDS)
    parser.add_argument("tests", nargs="*", help="for pytest; default: all")
    add_build_options(parser)
    arguments = parser.parse_intermixed_args()
    build = built(arguments.sanitizer, arguments)
    return 0 if build.passes_tests(arguments.tests) else 1


if __name__ == "__main__":
    sys.exit(main())
