"""Reading, formatting and linting Relay text.

A text's `name` appears in messages, and `baton.toml` is looked for from there upward.
"""

import os
from collections.abc import Sequence

from baton import _core
from baton._core import Diagnostic, IRModule
from baton.errors import Error


def parse(text: str, name: str = "<string>") -> IRModule:
    """Reads and type-checks a program. Raises `ProgramError` with all its errors."""
    return _core.parse(text, name)


def load(path: str | os.PathLike[str]) -> IRModule:
    """Reads and type-checks a file. Raises `ProgramError`, or `Error` if it cannot be read."""
    return _core.load(path)


def format(text: str, *, line_width: int | None = None, name: str = "<string>") -> str:
    """The text as `baton fmt` lays it out. Raises `ProgramError` for syntax errors."""
    if line_width is not None and line_width < 1:
        raise Error(f"line_width takes a whole number from 1, not {line_width}")
    return _core.format(text, name, line_width)


def _rules(given: Sequence[str]) -> list[str]:
    """A string holds rules with commas between, as on the command line."""
    return (
        [rule.strip() for rule in given.split(",") if rule.strip()] if isinstance(given, str) else list(given)
    )


def lint(
    text: str, *, select: Sequence[str] | None = None, ignore: Sequence[str] = (), name: str = "<string>"
) -> list[Diagnostic]:
    """What `baton lint` reports: errors, warnings and findings, in the order of the text."""
    return _core.lint(text, name, None if select is None else _rules(select), _rules(ignore))
