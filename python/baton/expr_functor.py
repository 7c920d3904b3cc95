"""Visitors and mutators to subclass. Each node is met once, however often it is shared.

A node's operands, and a let's value and body, are visited before its own method is called. A method that
visits them finds the answers ready, so nothing recurses along a chain. The method for a function, an `if` or
a `match` is called before the scopes within it are entered, and may leave them out.
"""

import functools
from typing import Any, Generic, TypeVar

from baton import _core
from baton._core import Call, Expr, Op

_Result = TypeVar("_Result")

_METHODS: dict[type[Expr], str] = {
    _core.Var: "visit_var",
    _core.GlobalVar: "visit_global_var",
    _core.Constant: "visit_constant",
    _core.Op: "visit_op",
    _core.Constructor: "visit_constructor",
    _core.Call: "visit_call",
    _core.Tuple: "visit_tuple",
    _core.TupleGetItem: "visit_tuple_getitem",
    _core.Let: "visit_let",
    _core.If: "visit_if",
    _core.Match: "visit_match",
    _core.RefCreate: "visit_ref_create",
    _core.RefRead: "visit_ref_read",
    _core.RefWrite: "visit_ref_write",
    _core.Function: "visit_function",
}


class ExprFunctor(Generic[_Result]):
    """A method for each kind of node. Each passes its node to `visit_children` unless it is overridden."""

    @functools.cached_property
    def _walk(self) -> _core.Walk:
        """Made on first use, so a subclass need not call `super().__init__()`."""
        return _core.Walk()

    def _dispatch(self, expr: Expr) -> Any:
        return getattr(self, _METHODS.get(type(expr), "visit_children"))(expr)

    def visit_children(self, expr: Expr) -> _Result:
        raise NotImplementedError

    def visit_var(self, expr: _core.Var) -> _Result:
        return self.visit_children(expr)

    def visit_global_var(self, expr: _core.GlobalVar) -> _Result:
        return self.visit_children(expr)

    def visit_constant(self, expr: _core.Constant) -> _Result:
        return self.visit_children(expr)

    def visit_op(self, expr: _core.Op) -> _Result:
        return self.visit_children(expr)

    def visit_constructor(self, expr: _core.Constructor) -> _Result:
        return self.visit_children(expr)

    def visit_call(self, expr: _core.Call) -> _Result:
        return self.visit_children(expr)

    def visit_tuple(self, expr: _core.Tuple) -> _Result:
        return self.visit_children(expr)

    def visit_tuple_getitem(self, expr: _core.TupleGetItem) -> _Result:
        return self.visit_children(expr)

    def visit_let(self, expr: _core.Let) -> _Result:
        return self.visit_children(expr)

    def visit_if(self, expr: _core.If) -> _Result:
        return self.visit_children(expr)

    def visit_match(self, expr: _core.Match) -> _Result:
        return self.visit_children(expr)

    def visit_ref_create(self, expr: _core.RefCreate) -> _Result:
        return self.visit_children(expr)

    def visit_ref_read(self, expr: _core.RefRead) -> _Result:
        return self.visit_children(expr)

    def visit_ref_write(self, expr: _core.RefWrite) -> _Result:
        return self.visit_children(expr)

    def visit_function(self, expr: _core.Function) -> _Result:
        return self.visit_children(expr)


class ExprVisitor(ExprFunctor[None]):
    """Looks at each node."""

    def visit(self, expr: Expr) -> None:
        """Calls the method of each node below this one, and its own, unless they were visited before."""
        self._walk.visit(expr, self._look)

    def _look(self, expr: Expr) -> Expr:
        self._dispatch(expr)
        return expr

    def visit_children(self, expr: Expr) -> None:
        if isinstance(expr, Call) and isinstance(expr.op, Op):
            self.visit(expr.op)
        for child in expr.children:
            self.visit(child)


class ExprMutator(ExprFunctor[Expr]):
    """Copy-on-write: a method gets the node as it was and returns its replacement."""

    def visit(self, expr: Expr) -> Expr:
        """The node's replacement, which is the node itself where nothing below it changed."""
        return self._walk.visit(expr, self._dispatch)

    def visit_children(self, expr: Expr) -> Expr:
        """The node with its children replaced."""
        children = [self.visit(child) for child in expr.children]
        if isinstance(expr, Call) and isinstance(expr.op, Op) and self.visit(expr.op) is not expr.op:
            return Call(self.visit(expr.op), children, expr.attrs, span=expr.span)
        return expr.with_children(children)
