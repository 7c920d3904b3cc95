"""The stub, and the command that the wheel installs."""

import ast
import os
import shutil
import subprocess
from pathlib import Path

from baton import _core

PACKAGE = Path(_core.__file__).parent


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_stub_lists_what_the_extension_has():
    """If this fails, build the target `baton_python_stub`."""
    tree = ast.parse((PACKAGE / "_core.pyi").read_text())
    definitions = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    assert set(definitions) == public(vars(_core)) - {"version"}
    for name, node in definitions.items():
        if isinstance(node, ast.ClassDef):
            members = (member.name for member in node.body if isinstance(member, ast.FunctionDef))
            assert public(members) == public(vars(getattr(_core, name)))


def test_the_command_finds_the_extension_and_needs_no_tools(baton, tmp_path):
    (tmp_path / "bin").mkdir()
    command = shutil.copy(PACKAGE.parent / "bin" / "baton", tmp_path / "bin")
    os.symlink(PACKAGE, tmp_path / "baton")
    program = baton.write("m.relay", "def @main() { 20 + 22 }")
    done = subprocess.run(
        [command, "run", program], env={"PATH": ""}, capture_output=True, text=True, check=True
    )
    assert "42" in done.stdout
