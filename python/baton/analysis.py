"""Questions about expressions and modules."""

from collections.abc import Callable

from baton._core import (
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
    """Calls `fvisit` on each node once, after its children."""
    for node in post_order(expr):
        fvisit(node)
