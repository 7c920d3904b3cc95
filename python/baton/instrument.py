"""Instruments, which a `PassContext` calls around each pass."""

import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

from baton import _core
from baton._core import Instrument, IRModule, PassInfo, PassTimingInstrument, VerifyEach

__all__ = [
    "PassInstrument", "PassTimingInstrument", "PrintAfter", "PrintBefore", "PrintChanged", "VerifyEach",
    "pass_instrument",
]  # fmt: skip

_Class = TypeVar("_Class", bound=type)
_Sink = Callable[[str], None]


class PassInstrument:
    """The methods that an instrument may have. Any object with some of them will do."""

    def enter_pass_ctx(self) -> None:
        """Called when the context is entered."""

    def exit_pass_ctx(self) -> None:
        """Called when the context is left."""

    def should_run(self, mod: IRModule, info: PassInfo) -> bool:
        """One refusal skips the pass, unless the context requires it."""
        return True

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        """Gets the pass's input."""

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        """Gets the pass's result."""


def pass_instrument(cls: _Class) -> _Class:
    """Marks a class as an instrument, as in TVM. Baton does not need the mark."""
    return cls


def _write(text: str) -> None:
    sys.stdout.write(text)


def PrintBefore(names: Iterable[str] = ("all",), sink: _Sink = _write) -> Instrument:
    """Prints the module before the named passes."""
    return _core.print_before(set(names), sink)


def PrintAfter(names: Iterable[str] = ("all",), sink: _Sink = _write) -> Instrument:
    """Prints the module after the named passes."""
    return _core.print_after(set(names), sink)


def PrintChanged(sink: _Sink = _write) -> Instrument:
    """Prints what each pass changed, as a diff."""
    return _core.print_changed(sink)
