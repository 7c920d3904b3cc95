"""The exceptions that Baton raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baton._core import Diagnostic


class Error(Exception):
    """A wrong argument, or a failure of a file, a setting or a driver."""


class ProgramError(Error):
    """The Relay program has errors, or failed while it ran. The text shows each with its source."""

    def __init__(self, text: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(text)
        self.diagnostics = list(diagnostics)

    def __reduce__(self) -> tuple[type[ProgramError], tuple[str]]:
        """Only the text crosses to another process."""
        return type(self), (str(self),)
