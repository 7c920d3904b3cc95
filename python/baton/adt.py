"""The clauses and patterns of a `Match`."""

from collections.abc import Sequence
from dataclasses import dataclass

from baton._core import Constructor, Expr, Var


@dataclass(frozen=True)
class PatternWildcard:
    """`_`, which matches anything."""


@dataclass(frozen=True)
class PatternVar:
    """Matches anything, and binds it."""

    var: Var


@dataclass(frozen=True)
class PatternConstructor:
    """`Cons(%head, _)`."""

    constructor: Constructor
    patterns: Sequence["Pattern"] = ()


@dataclass(frozen=True)
class PatternTuple:
    """`(%a, _)`."""

    patterns: Sequence["Pattern"] = ()


Pattern = PatternWildcard | PatternVar | PatternConstructor | PatternTuple


@dataclass(frozen=True)
class Clause:
    """`lhs => rhs`."""

    lhs: Pattern
    rhs: Expr
