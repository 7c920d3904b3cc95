"""The kinds of expression, and short ways to make them."""

from collections.abc import Mapping, Sequence

from baton import _core
from baton._arrays import as_array
from baton._core import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    RefCreate,
    RefRead,
    RefWrite,
    TensorType,
    Tuple,
    TupleGetItem,
    Type,
    Var,
)

__all__ = [
    "Call", "Constant", "Expr", "GlobalVar", "If", "Let", "RefCreate", "RefRead", "RefWrite", "Tuple",
    "TupleGetItem", "Var", "bind", "const", "var",
]  # fmt: skip


def var(
    name_hint: str,
    type_annotation: Type | str | None = None,
    shape: Sequence[int | str | None] | None = None,
    dtype: str = "float32",
) -> Var:
    """A new variable. Its type is a `Type`, a scalar's dtype, or a `shape` and a `dtype`."""
    if shape is not None:
        if type_annotation is not None:
            raise TypeError("give either a type or a shape")
        return Var(name_hint, TensorType(shape, dtype))
    if isinstance(type_annotation, str):
        return Var(name_hint, TensorType((), type_annotation))
    return Var(name_hint, type_annotation)


def const(value: object, dtype: str | None = None) -> Constant:
    """A constant from a number, a list or an array. Python's numbers become int32 and float32."""
    array = as_array(value, dtype)
    return Constant(array if dtype is None else array.astype(dtype, copy=False))


def bind(expr: Expr, binds: Mapping[Var, Expr]) -> Expr:
    """Replaces variables by expressions. A function loses the parameters that are replaced."""
    if not isinstance(expr, Function):
        return _core.bind(expr, list(binds.items()))
    params = [param for param in expr.params if param not in binds]
    body = _core.bind(expr.body, list(binds.items()))
    return Function(params, body, expr.ret_type, expr.type_params, expr.attrs, expr.span)
