"""Matching and rewriting graphs by pattern."""

from collections.abc import Callable, Sequence

from baton import _core
from baton._core import (
    DFPattern,
    Expr,
    IRModule,
    NodeMap,
    Pass,
    PassInfo,
    dominates,
    is_constant,
    is_expr,
    is_function,
    is_if,
    is_let,
    is_op,
    is_tuple,
    is_tuple_get_item,
    is_var,
    wildcard,
)

__all__ = [
    "DFPattern", "DFPatternCallback", "NodeMap", "dominates", "is_constant", "is_expr", "is_function", "is_if",
    "is_let", "is_op", "is_tuple", "is_tuple_get_item", "is_var", "rewrite", "rewrite_pass", "wildcard",
]  # fmt: skip


class DFPatternCallback:
    """A rule. A subclass sets `pattern` and overrides `callback`.

    Nodes are always typed, whatever `require_type` says. With `rewrite_once`, the rule's own result is left
    as it is.
    """

    pattern: DFPattern
    rewrite_once = False

    def __init__(self, require_type: bool = False, rewrite_once: bool = False) -> None:
        self.rewrite_once = rewrite_once

    def callback(self, pre: Expr, post: Expr, node_map: NodeMap) -> Expr | None:
        """The replacement for `post`, which is `pre` with its operands rewritten; `post` or None declines."""
        raise NotImplementedError

    def rewrite(self, expr: Expr) -> Expr:
        """Applies this rule alone."""
        return rewrite(self, expr)


_Callbacks = DFPatternCallback | Sequence[DFPatternCallback]


def _rules(
    callbacks: _Callbacks,
) -> list[tuple[DFPattern, Callable[[Expr, Expr, NodeMap], Expr | None], bool]]:
    listed = [callbacks] if isinstance(callbacks, DFPatternCallback) else callbacks
    return [(rule.pattern, rule.callback, rule.rewrite_once) for rule in listed]


def rewrite(callbacks: _Callbacks, expr: Expr, mod: IRModule | None = None) -> Expr:
    """Applies the rules from the leaves up until none matches. A replacement of another type is ignored."""
    return _core.rewrite(_rules(callbacks), expr, mod)


def rewrite_pass(callbacks: _Callbacks, name: str, opt_level: int = 0, required: Sequence[str] = ()) -> Pass:
    """A function pass that applies the rules, after binding each step that has an effect by a `let`."""
    return _core.rewrite_pass(PassInfo(name, opt_level, required), _rules(callbacks))
