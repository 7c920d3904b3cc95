"""Reading, formatting and linting Relay text.

A text's `name` appears in messages, and `baton.toml` is looked for from there upward.
"""

import os
from collections.abc import Sequence

from baton import _core
from baton._core import Diagnostic, IRModule


def parse(text: str, name: str = "<string>") -> IRModule:
    """Reads and type-checks a program. Raises `ProgramError` with all its errors."""
    return _core.parse(text, name)


def load(path: str | os.PathLike[str]) -> IRModule:
    """Reads and type-checks a file. Raises `ProgramError`, or `Error` if it cannot be read."""
    return _core.load(os.fspath(path))


def format(text: str, *, line_width: int | None = None, name: str = "<string>") -> str:
    """The text as `baton fmt` lays it out. Raises `ProgramError` for syntax errors."""
    return _core.format(text, name, line_width)


def lint(
    text: str, *, select: Sequence[str] | None = None, ignore: Sequence[str] = (), name: str = "<string>"
) -> list[Diagnostic]:
    """What `baton lint` reports: errors, warnings and findings, in the order of the text."""
    return _core.lint(text, name, select, ignore)
