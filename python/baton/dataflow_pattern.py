"""Matching and rewriting graphs by pattern, as in `tvm.relay.dataflow_pattern`."""

from collections.abc import Mapping, Sequence

from baton._core import Type
from baton._patterns import (
    AltPattern,
    AttrPattern,
    CallPattern,
    ConstantPattern,
    DataTypePattern,
    DFPattern,
    DominatorPattern,
    ExprPattern,
    FunctionPattern,
    IfPattern,
    LetPattern,
    ShapePattern,
    TupleGetItemPattern,
    TuplePattern,
    TypePattern,
    VarPattern,
    WildcardPattern,
)
from baton._rewriting import DFPatternCallback, NodeMap, rewrite, rewrite_pass

__all__ = [
    "AltPattern", "AttrPattern", "CallPattern", "ConstantPattern", "DFPattern", "DFPatternCallback",
    "DataTypePattern", "DominatorPattern", "ExprPattern", "FunctionPattern", "IfPattern", "LetPattern", "NodeMap",
    "ShapePattern", "TupleGetItemPattern", "TuplePattern", "TypePattern", "VarPattern", "WildcardPattern",
    "dominates", "has_attr", "has_dtype", "has_shape", "has_type", "is_constant", "is_expr", "is_function",
    "is_if", "is_let", "is_op", "is_tuple", "is_tuple_get_item", "is_var", "match", "partition", "rewrite",
    "rewrite_pass", "wildcard",
]  # fmt: skip

wildcard = WildcardPattern
is_constant = ConstantPattern
is_expr = ExprPattern
is_tuple = TuplePattern
is_tuple_get_item = TupleGetItemPattern
is_if = IfPattern
is_let = LetPattern
is_function = FunctionPattern
dominates = DominatorPattern
match = DFPattern.match
partition = DFPattern.partition


def is_var(name: str = "") -> DFPattern:
    """Any variable, or one of this name."""
    return VarPattern(name)


def is_op(op_name: str) -> DFPattern:
    """The operator; call the pattern to give its arguments. Left uncalled, it matches any call of the operator."""
    return ExprPattern(op_name)


def _or_anything(pattern: DFPattern | None) -> DFPattern:
    return wildcard() if pattern is None else pattern


def has_attr(attrs: Mapping[str, object], pattern: DFPattern | None = None) -> DFPattern:
    return _or_anything(pattern).has_attr(attrs)


def has_type(ttype: Type, pattern: DFPattern | None = None) -> DFPattern:
    return _or_anything(pattern).has_type(ttype)


def has_dtype(dtype: str, pattern: DFPattern | None = None) -> DFPattern:
    return _or_anything(pattern).has_dtype(dtype)


def has_shape(shape: Sequence[int | str | None], pattern: DFPattern | None = None) -> DFPattern:
    return _or_anything(pattern).has_shape(shape)
