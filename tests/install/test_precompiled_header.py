"""The precompiled header, in a small project that uses Baton's CMake file for it."""

import os
import subprocess

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(Small LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(BATON_PCH ON)
include(cmake/PrecompiledHeader.cmake)
add_executable(small main.cpp)
baton_use_pch(small)
"""


def test_it_follows_an_upgraded_header_that_has_an_old_date(baton):
    for name in ("PrecompiledHeader.cmake", "SystemFingerprint.cmake"):
        baton.write(f"cmake/{name}", (baton.root / "cmake" / name).read_text())
    baton.write("cmake/standard_headers.h", "#include <library.h>\n")
    baton.write("CMakeLists.txt", PROJECT)
    baton.write("main.cpp", "int main() { return kVersion; }\n")

    def run(*words):
        return subprocess.run(words, cwd=baton.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    flags = f"-DCMAKE_CXX_FLAGS=-isystem {baton.folder / 'system'}"
    run("cmake", "-S.", "-Bbuild", "-GNinja", "-DCMAKE_CXX_COMPILER=clang++-22", flags)
    for version in (1, 2):
        header = baton.write("system/library.h", f"constexpr int kVersion = {version};\n")
        os.utime(header, (1e9 + version, 1e9 + version))
        assert "Building" in run("cmake", "--build", "build")
        assert subprocess.call(baton.folder / "build" / "small") == version
    assert "Building" not in run("cmake", "--build", "build")
