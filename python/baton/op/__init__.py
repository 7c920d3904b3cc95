"""A constructor for each operator, made from the registry: `op.nn.conv2d(x, w, strides=(2, 2))`.

Arguments come first, then the attributes, those that are required before the others. An argument that is
a list or a tuple becomes a `Tuple`, and a number or an array a constant.
"""

import functools
import keyword
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from baton import expr as _expr
from baton._core import Call, Expr, Op, Tuple
from baton._op_attrs import OpPattern as OpPattern
from baton.op import contrib as contrib

get = Op.get


def _as_expr(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, list | tuple) and any(isinstance(field, Expr) for field in value):
        return Tuple([_as_expr(field) for field in value])
    return _expr.const(value)


def _spelling(name: str, taken: list[str]) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name in taken else name


def _describe(operator: Op) -> str:
    lines = [f"{entry.name}: {entry.doc}" for entry in operator.arguments]
    lines += [f"{entry.name}: {entry.doc}" for entry in operator.attributes]
    return "\n".join([operator.description, "", *lines])


def _constructor(operator: Op) -> Callable[..., Call]:
    either = Parameter.POSITIONAL_OR_KEYWORD
    arguments = ["args"] if operator.variadic else [_spelling(a.name, []) for a in operator.arguments]
    attributes = {
        _spelling(a.name, arguments): a for a in sorted(operator.attributes, key=lambda a: not a.required)
    }
    signature = Signature(
        [Parameter(name, Parameter.VAR_POSITIONAL if operator.variadic else either) for name in arguments]
        + [
            Parameter(
                name,
                Parameter.KEYWORD_ONLY if operator.variadic else either,
                default=Parameter.empty if attribute.required else attribute.default,
            )
            for name, attribute in attributes.items()
        ]
    )

    def construct(*args: object, **kwargs: object) -> Call:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{operator.name}: {error}") from None
        operands = args if operator.variadic else [given[name] for name in arguments]
        attrs = {attributes[name].name: value for name, value in given.items() if name in attributes}
        return Call(operator, [_as_expr(operand) for operand in operands], attrs)

    construct.__name__ = construct.__qualname__ = operator.name
    construct.__doc__ = _describe(operator)
    construct.__dict__["__signature__"] = signature
    return construct


class _Family:
    """The operators whose names start with a prefix, such as `nn.`."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def __getattr__(self, name: str) -> Any:
        return _lookup(vars(self).get("_prefix", "") + name)

    def __dir__(self) -> list[str]:
        rests = (
            name.removeprefix(self._prefix) for name in Op.list_op_names() if name.startswith(self._prefix)
        )
        return sorted({rest.partition(".")[0] for rest in rests})


@functools.cache
def _lookup(name: str) -> Any:
    names = Op.list_op_names()
    if name in names:
        return _constructor(Op.get(name))
    if any(other.startswith(f"{name}.") for other in names):
        return _Family(f"{name}.")
    raise AttributeError(f"there is no operator `{name}`")


def __getattr__(name: str) -> Any:
    return _lookup(name)


def __dir__() -> list[str]:
    return ["OpPattern", "get", *dir(_Family(""))]
