"""The wheels, the .deb and the .vsix, used outside the checkout. `make packages` builds them and runs these tests."""

import os
import subprocess
import zipfile
from pathlib import Path

import pytest

PROGRAM = "def @main(%x: Tensor[(2), float32]) { %x + %x }"
IN_EVERY_PACKAGE = "tree-sitter dagre FMT CLI11 TOMLPLUSPLUS NLOHMANN_JSON PROTOZERO FLATBUFFERS".split()
IN_NATIVE_PACKAGES = [*IN_EVERY_PACKAGE, "LLVM", "DLPACK", "libstdc++", "Zstandard"]


def package(pattern):
    if "BATON_PACKAGES" not in os.environ:
        pytest.skip("`make packages` builds the packages and tests them")
    (found,) = Path(os.environ["BATON_PACKAGES"]).glob(pattern)
    return found


def run(*words, folder):
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def assert_notices(folder, names):
    (file,) = folder.rglob("THIRD-PARTY-NOTICES.txt")
    text = file.read_text()
    assert "LICENCE NOT FOUND" not in text
    assert [name for name in names if f"=\n{name}" not in text] == []


@pytest.mark.parametrize(
    ("tag", "version"), [("cp311-cp311", "3.11"), ("cp312-abi3", "3.12"), ("cp312-abi3", "3.13")]
)
def test_wheel(baton, tag, version):
    wheel, folder = package(f"baton-*-{tag}-manylinux_*.whl"), baton.folder
    python = f"python{version}"
    if subprocess.call(f"{python} --version", shell=True) != 0:
        pytest.skip(f"Python {version} is not on the PATH")
    run(python, "-m", "venv", "environment [1]", folder=folder)
    programs = folder / "environment [1]" / "bin"
    run(programs / "python", "-m", "pip", "install", "--quiet", wheel, folder=folder)
    baton.write("model.relay", PROGRAM)
    script = "import baton, numpy; print(baton.compile(baton.load('model.relay'))(numpy.ones(2, 'float32')))"
    assert "[2. 2.]" in run(programs / "python", "-c", script, folder=folder)
    (folder / "link").symlink_to(programs / "baton")
    run(folder / "link", "compile", "model.relay", "-o", "model.so", folder=folder)
    baton.write("libm.relay", "def @main(%x: float64) { cos(%x - %x) }")
    assert "float64 = 1" in run(folder / "link", "run", "libm.relay", "--random-inputs", folder=folder)
    assert (programs / "baton").read_bytes().startswith(b"\x7fELF")
    (metadata,) = programs.parent.glob("lib/*/site-packages/baton-*.dist-info")
    assert_notices(metadata, [*IN_NATIVE_PACKAGES, "nanobind", "robin-map"])


def test_deb(baton):
    run("dpkg-deb", "--extract", package("baton_*.deb"), "root", folder=baton.folder)
    baton.write("model.relay", PROGRAM)
    run(baton.folder / "root/usr/bin/baton", "compile", "model.relay", "-o", "model.so", folder=baton.folder)
    assert_notices(baton.folder / "root", IN_NATIVE_PACKAGES)


def test_vsix(baton):
    with zipfile.ZipFile(package("*.vsix")) as archive:
        archive.extractall(baton.folder)
    baton.write("model.relay", PROGRAM)
    assert "add(%x, %x)" in run("node", "extension/dist/baton.js", "opt", "model.relay", folder=baton.folder)
    assert_notices(baton.folder, [*IN_EVERY_PACKAGE, "Emscripten", "musl", "libc++", "vscode-languageclient"])
