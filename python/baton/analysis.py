"""Questions about expressions and modules."""

from collections.abc import Callable

from baton._core import (
    Call,
    CallGraph,
    Expr,
    Purity,
    all_type_vars,
    all_vars,
    bound_type_vars,
    bound_vars,
    diff,
    free_type_vars,
    free_vars,
    get_total_mac_number,
    post_order,
    structural_equal,
    structural_hash,
    well_formed,
)

__all__ = [
    "CallGraph", "Purity", "all_type_vars", "all_vars", "bound_type_vars", "bound_vars", "diff",
    "free_type_vars", "free_vars", "get_total_mac_number", "post_order", "post_order_visit",
    "structural_equal", "structural_hash", "well_formed",
]  # fmt: skip


def post_order_visit(expr: Expr, fvisit: Callable[[Expr], object]) -> None:
    """Calls `fvisit` on each node once, after its children. As in TVM, a call's operator is its first child."""
    seen = set()
    waiting = [(expr, False)]
    while waiting:
        node, has_been_entered = waiting.pop()
        if has_been_entered:
            fvisit(node)
        elif node not in seen:
            seen.add(node)
            children = [node.op, *node.args] if isinstance(node, Call) else node.children
            waiting += [(node, True), *((child, False) for child in reversed(children))]
