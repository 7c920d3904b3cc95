"""Binding weights, under the name that TVM has for it."""

from collections.abc import Mapping

from baton._arrays import as_weight
from baton._core import Constant, Expr, Function
from baton.errors import Error
from baton.expr import bind


def bind_params_by_name(func: Function, params: Mapping[str, object]) -> Expr:
    """The function with a constant in place of each parameter that `params` names. Other keys are ignored."""
    named = [param for param in func.params if param.name_hint in params]
    if len({param.name_hint for param in named}) < len(named):
        raise Error("two parameters have the same name, so `params` cannot tell them apart")
    return bind(func, {param: Constant(as_weight(params[param.name_hint])) for param in named})
