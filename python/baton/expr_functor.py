"""Visitors and mutators to subclass. Each node is met once, however often it is shared.

`ExprFunctor`, `ExprVisitor` and `ExprMutator` go from the top down, as TVM's do: a method that neither calls
`super()` nor visits its node's children stops there. The bottom-up forms need no stack on a long chain.
"""

import functools
import sys
from typing import Any, Generic, TypeVar

from baton import _core
from baton._core import Call, Expr, Let, Op

# TVM raises Python's limit to 10,000 frames, and takes two for each node where `ExprVisitor` takes three.
_RECURSION_LIMIT = 15_000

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
    def memo_map(self) -> dict[Expr, _Result]:
        """The answer for each node so far. It is made on first use, so `super().__init__()` is not needed."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        return {}

    def visit(self, expr: Expr) -> _Result:
        """What the node's method gives, or gave when the node was first met."""
        if expr not in self.memo_map:
            self.memo_map[expr] = self._method_for(expr)(expr)
        return self.memo_map[expr]

    def _method_for(self, expr: Expr) -> Any:
        return getattr(self, _METHODS.get(type(expr), "visit_children"))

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


def _visit_chain(functor: ExprFunctor[Any], base: type, first: Let) -> None:
    """Visits the lets below `first` in a loop, unless the subclass could tell that from a recursion.

    An imported model has a `let` for each layer, which is more than the stack holds.
    """
    hooks = ("visit", "visit_let", "visit_children")
    if any(getattr(type(functor), name) is not getattr(base, name) for name in hooks):
        return
    chain: list[Let] = []
    rest: Expr = first
    while isinstance(rest, Let) and rest not in functor.memo_map:
        chain.append(rest)
        functor.visit(rest.var)
        functor.visit(rest.value)
        rest = rest.body
    functor.visit(rest)
    for let in reversed(chain[1:]):
        functor.visit(let)


class ExprVisitor(ExprFunctor[None]):
    """Looks at each node that its methods lead to."""

    def visit_let(self, expr: Let) -> None:
        _visit_chain(self, ExprVisitor, expr)
        self.visit_children(expr)

    def visit_children(self, expr: Expr) -> None:
        if isinstance(expr, Call) and isinstance(expr.op, Op):
            self.visit(expr.op)
        for child in expr.children:
            self.visit(child)


class ExprMutator(ExprFunctor[Expr]):
    """Copy-on-write: a method gets the node as it was and returns its replacement."""

    def visit_let(self, expr: Let) -> Expr:
        _visit_chain(self, ExprMutator, expr)
        return self.visit_children(expr)

    def visit_children(self, expr: Expr) -> Expr:
        """The node with its children replaced, which is the node itself if none has changed."""
        operator = expr.op if isinstance(expr, Call) and isinstance(expr.op, Op) else None
        callee = operator and self.visit(operator)
        children = expr.children
        for position, child in enumerate(children):
            replacement = self.visit(child)
            if not isinstance(replacement, Expr):
                raise TypeError(f"a mutator's method must return an Expr, not {type(replacement).__name__}")
            if replacement != child:
                children[position] = replacement
        if isinstance(expr, Call) and callee and callee is not operator:
            return Call(callee, children, expr.attrs, span=expr.span)
        return expr.with_children(children)


class _BottomUp:
    """A node's operands, and a let's value and body, are visited before its own method is called.

    A method that visits them finds the answers ready, so nothing recurses along a chain. The method for a
    function, an `if` or a `match` is called before the scopes within it are entered, and may leave them out.
    """

    @functools.cached_property
    def _walk(self) -> _core.Walk:
        return _core.Walk()


class BottomUpVisitor(_BottomUp, ExprVisitor):
    """Meets every operand before the node that reads it, on a chain of any length."""

    def visit(self, expr: Expr) -> None:
        self._walk.visit(expr, self._look)

    def _look(self, expr: Expr) -> Expr:
        self._method_for(expr)(expr)
        return expr


class BottomUpMutator(_BottomUp, ExprMutator):
    """Replaces every operand before the node that reads it, on a chain of any length."""

    def visit(self, expr: Expr) -> Expr:
        return self._walk.visit(expr, lambda node: self._method_for(node)(node))
