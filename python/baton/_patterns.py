"""TVM's classes of dataflow patterns. Each holds its parts, and the matchers that the core runs for it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from baton import _op_attrs
from baton._core import Call, Expr, Function, Matcher, Op, TensorType, Type, structural_equal
from baton.errors import Error

_Test = Callable[[Any], object]


class DFPattern:
    """A pattern. One that appears twice matches one node."""

    def __init__(
        self, parts: Sequence["DFPattern"], matcher: Matcher, as_callee: Matcher | None = None
    ) -> None:
        self._parts = parts
        self._matcher = matcher
        # `is_op` stands for the operator where it is called, and for any call of the operator elsewhere.
        self._as_callee = as_callee or matcher
        # Whether it names operators, but has a test that is meant for their calls.
        self._tests_calls = False

    def __call__(self, *args: "DFPattern | None") -> "CallPattern":
        """A call with these arguments, or with any for `None`."""
        return CallPattern(self, None if args == (None,) else _patterns(args))

    def __or__(self, other: "DFPattern") -> "AltPattern":
        return AltPattern(self, other)

    def __add__(self, other: "DFPattern") -> "CallPattern":
        return ExprPattern("add")(self, other)

    def __sub__(self, other: "DFPattern") -> "CallPattern":
        return ExprPattern("subtract")(self, other)

    def __mul__(self, other: "DFPattern") -> "CallPattern":
        return ExprPattern("multiply")(self, other)

    def __truediv__(self, other: "DFPattern") -> "CallPattern":
        return ExprPattern("divide")(self, other)

    def optional(self, option_constructor: Callable[["DFPattern"], "DFPattern"]) -> "AltPattern":
        """This pattern, or else the longer one that is made of it."""
        return self | option_constructor(self)

    def dominates(self, parent: "DFPattern", path: "DFPattern | None" = None) -> "DominatorPattern":
        return DominatorPattern(parent, WildcardPattern() if path is None else path, self)

    def where(self, test: _Test) -> "DFPattern":
        """This pattern, on a node that passes the test."""
        return _TestedPattern(self, test, "")

    def has_attr(self, attrs: Mapping[str, object]) -> "AttrPattern":
        return AttrPattern(self, attrs)

    def has_type(self, ttype: Type) -> "TypePattern":
        return TypePattern(self, ttype)

    def has_dtype(self, dtype: str) -> "DataTypePattern":
        return DataTypePattern(self, dtype)

    def has_shape(self, shape: Sequence[int | str | None]) -> "ShapePattern":
        return ShapePattern(self, shape)

    def match(self, expr: Expr) -> bool:
        return (self._as_callee if isinstance(expr, Op) else self._matcher).match(expr) is not None

    def partition(
        self, expr: Expr, attrs: Mapping[str, object] | None = None, check: _Test | None = None
    ) -> Expr:
        """Wraps each match whose root passes the check in a function with these attributes."""
        return self._matcher.partition(expr, attrs, predicate(check))


def predicate(test: _Test | None = None) -> Callable[[Any], bool]:
    """The core takes only a `bool`, where Python's tests give any value."""
    return lambda expr: test is None or bool(test(expr))


def _patterns(given: Sequence[object]) -> list[DFPattern]:
    patterns = [each for each in given if isinstance(each, DFPattern)]
    if len(patterns) != len(given):
        raise TypeError("each argument must be a pattern")
    return patterns


def matchers(*patterns: DFPattern) -> list[Matcher]:
    return [pattern._matcher for pattern in _patterns(patterns)]


def parts_by_address(root: DFPattern) -> dict[int, DFPattern]:
    """The patterns within this one, under the addresses by which a match names them."""
    found: dict[int, DFPattern] = {}
    waiting = [root]
    while waiting:
        part = waiting.pop()
        if part._matcher.address not in found:
            found[part._matcher.address] = found[part._as_callee.address] = part
            waiting += part._parts
    return found


class WildcardPattern(DFPattern):
    """Any node."""

    def __init__(self) -> None:
        super().__init__((), Matcher.wildcard())


class ConstantPattern(DFPattern):
    """Any constant."""

    def __init__(self) -> None:
        super().__init__((), Matcher.constant())


class VarPattern(DFPattern):
    """Any variable, or one of this name."""

    def __init__(self, name_hint: str = "") -> None:
        super().__init__((), Matcher.var(name_hint))
        self.name = name_hint


class ExprPattern(DFPattern):
    """A node that is structurally equal to this one. A string names an operator, which may be a vendor's."""

    def __init__(self, expr: Expr | str) -> None:
        self._given = expr.name if isinstance(expr, Op) else expr
        if isinstance(self._given, str):
            super().__init__((), Matcher.any_call_of(self._given), Matcher.operator(self._given))
        else:
            super().__init__((), Matcher.equal_to(self._given))

    @property
    def expr(self) -> Expr:
        return Op.get(self._given) if isinstance(self._given, str) else self._given


class CallPattern(DFPattern):
    """A call of what `op` matches, with these arguments or, for `None`, with any."""

    def __init__(self, op: DFPattern, args: Sequence[DFPattern] | None) -> None:
        self.op, self.args = op, None if args is None else list(args)
        operands = None if args is None else matchers(*args)
        if op._tests_calls:
            matcher = (
                op._matcher.where(predicate(), "") if operands is None else op._matcher.with_args(operands)
            )
        else:
            matcher = _call(op, operands)
        for regrouped in self._regroupings():
            matcher |= regrouped
        super().__init__([op, *(args or ())], matcher)

    def _regroupings(self) -> list[Matcher]:
        """TVM lets `a * b / c` match `a * (b / c)`, and the reverse."""
        found = []
        for first, second in _orders(_operands_of(self, "multiply")):
            if quotient := _operands_of(first, "divide"):
                above, below, factor = matchers(*quotient, second)
                found.append(_call(ExprPattern("divide"), [_call(self.op, [above, factor]), below]))
        if quotient := _operands_of(self, "divide"):
            for first, second in _orders(_operands_of(quotient[0], "multiply")):
                above, below, factor = matchers(first, quotient[1], second)
                found.append(_call(ExprPattern("multiply"), [factor, _call(self.op, [above, below])]))
        return found


def _is_operator(pattern: DFPattern, *names: str) -> bool:
    return isinstance(pattern, ExprPattern) and pattern._given in names


def _operands_of(pattern: DFPattern, name: str) -> list[DFPattern]:
    """Empty unless the pattern is a call of this operator with two arguments."""
    if isinstance(pattern, CallPattern) and _is_operator(pattern.op, name) and pattern.args:
        return pattern.args if len(pattern.args) == 2 else []
    return []


def _orders(pair: list[DFPattern]) -> list[list[DFPattern]]:
    return [pair, pair[::-1]] if pair else []


def _call(op: DFPattern, args: list[Matcher] | None) -> Matcher:
    names = op._matcher.operators
    matcher = Matcher.call(op._as_callee, args, names)
    if args and _is_operator(op, "add", "multiply"):
        matcher |= Matcher.call(op._as_callee, args[::-1], names)
    return matcher


class TuplePattern(DFPattern):
    """A tuple of these fields or, for `None`, of any."""

    def __init__(self, fields: Sequence[DFPattern] | None) -> None:
        super().__init__(
            list(fields or ()), Matcher.any_tuple() if fields is None else Matcher.tuple_of(matchers(*fields))
        )
        self.fields = None if fields is None else self._parts

    def __getitem__(self, index: int) -> DFPattern:
        return self._parts[index]

    def __len__(self) -> int:
        return len(self._parts)


class TupleGetItemPattern(DFPattern):
    """This field of a tuple, or any."""

    def __init__(self, tuple_value: DFPattern, index: int | None = None) -> None:
        self.tuple, self.index = tuple_value, -1 if index is None else index
        super().__init__(
            [tuple_value], Matcher.projection(tuple_value._matcher, None if index == -1 else index)
        )


class FunctionPattern(DFPattern):
    """A function with these parameters or, for `None`, with any."""

    def __init__(self, params: Sequence[DFPattern] | None, body: DFPattern) -> None:
        self.params, self.body = params, body
        if params is None:
            super().__init__([body], Matcher.any_function(body._matcher))
        else:
            super().__init__([*params, body], Matcher.function(matchers(*params), body._matcher))


class IfPattern(DFPattern):
    def __init__(self, cond: DFPattern, true_branch: DFPattern, false_branch: DFPattern) -> None:
        self.cond, self.true_branch, self.false_branch = parts = cond, true_branch, false_branch
        super().__init__(parts, Matcher.branch(*matchers(*parts)))


class LetPattern(DFPattern):
    def __init__(self, var: DFPattern, value: DFPattern, body: DFPattern) -> None:
        self.var, self.value, self.body = parts = var, value, body
        super().__init__(parts, Matcher.let(*matchers(*parts)))


class DominatorPattern(DFPattern):
    """A `child` whose operands all lead, through nodes that match `path`, to one `parent`."""

    def __init__(self, parent: DFPattern, path: DFPattern, child: DFPattern) -> None:
        self.parent, self.path, self.child = parts = parent, path, child
        super().__init__(parts, Matcher.dominator(*matchers(*parts)))


class AltPattern(DFPattern):
    """The first of two patterns that lets the whole match."""

    def __init__(self, left: DFPattern, right: DFPattern) -> None:
        self.left, self.right = parts = _patterns([left, right])
        super().__init__(parts, left._matcher | right._matcher, left._as_callee | right._as_callee)
        self._tests_calls = left._tests_calls or right._tests_calls


class _TestedPattern(DFPattern):
    """`wants` says what the test asks for, in remarks on why a pattern did not match."""

    def __init__(self, pattern: DFPattern, test: _Test, wants: str, is_for_operators: bool = False) -> None:
        forms = (form.where(predicate(test), wants) for form in (pattern._matcher, pattern._as_callee))
        super().__init__([pattern], *forms)
        self.pattern = pattern
        self._tests_calls = pattern._tests_calls or (bool(self._matcher.operators) and not is_for_operators)


def _as_lists(value: object) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple) else value


def _attribute(expr: Expr, name: str) -> object:
    """`NotImplemented` if the node has none of this name, since `None` is a value."""
    if isinstance(expr, Op):
        return expr.get_attr(name) if expr.has_attr(name) else NotImplemented
    if isinstance(expr, Call | Function) and name in expr.attrs:
        return expr.attrs[name]
    return _attribute(expr.op, name) if isinstance(expr, Call) and isinstance(expr.op, Op) else NotImplemented


class AttrPattern(_TestedPattern):
    """A call or a function with these attributes, or an operator for which they are registered."""

    def __init__(self, pattern: DFPattern, attrs: Mapping[str, object]) -> None:
        self.attrs = wanted = {name: _as_lists(value) for name, value in attrs.items()}
        super().__init__(
            pattern,
            lambda expr: all(_as_lists(_attribute(expr, name)) == value for name, value in wanted.items()),
            "one with " + ", ".join(f"`{name}={value}`" for name, value in wanted.items()),
            is_for_operators=all(map(_op_attrs.is_known, wanted)),
        )


def _type_of(expr: Expr) -> Type:
    found = expr.checked_type
    if type(found) is Type:
        raise Error("a pattern tests the type of a value that has none: give the variables their types")
    return found


def _tensor_test(part: str, wanted: object) -> _Test:
    return lambda expr: isinstance(found := _type_of(expr), TensorType) and getattr(found, part) == wanted


class TypePattern(_TestedPattern):
    def __init__(self, pattern: DFPattern, ttype: Type) -> None:
        super().__init__(
            pattern, lambda expr: structural_equal(_type_of(expr), ttype), f"one of type `{ttype}`"
        )
        self.type = ttype


class DataTypePattern(_TestedPattern):
    def __init__(self, pattern: DFPattern, dtype: str) -> None:
        self.dtype = TensorType((), dtype).dtype
        super().__init__(pattern, _tensor_test("dtype", self.dtype), f"one that gives {dtype}")


class ShapePattern(_TestedPattern):
    def __init__(self, pattern: DFPattern, shape: Sequence[int | str | None]) -> None:
        self.shape = TensorType(shape).shape
        super().__init__(pattern, _tensor_test("shape", self.shape), f"one of shape {self.shape}")
