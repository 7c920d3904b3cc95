"""Passes: writing them, ordering them, and the built-in ones.

Each registered pass has a function of its name here, such as `DeadCodeElimination()`.
"""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from baton import _core, _op_attrs
from baton._core import (
    Call,
    CombineParallelConv2D,
    CombineParallelDense,
    ConvertLayout,
    EtaExpand,
    FoldConstant,
    FuseOps,
    IRModule,
    PartitionGraph,
    Pass,
    PassContext,
    PassInfo,
    RemoveUnusedFunctions,
    StandardPipeline,
    ToMixedPrecision,
    get_pass,
    register_pass_option,
    registered_passes,
    unregister_pass,
)
from baton._patterns import DFPattern, matchers, predicate

__all__ = [
    "AnnotateTarget", "CombineParallelConv2D", "CombineParallelDense", "ConvertLayout", "EtaExpand",
    "FoldConstant", "FuseOps", "MergeComposite", "PartitionGraph", "Pass", "PassContext", "PassInfo",
    "PrintIR", "RemoveUnusedFunctions", "Sequential", "StandardPipeline", "ToMixedPrecision", "function_pass",
    "get_pass", "module_pass", "prim_func_pass", "register_pass", "register_pass_option", "registered_passes",
    "unregister_pass",
]  # fmt: skip

_Body = Callable[..., Any]
_Maker = Callable[[PassInfo, _Body], Pass]
_Check = Callable[[Any], object]


class Sequential(Pass):
    """Runs, in order, each of the passes that the context enables, after the passes that it requires."""

    def __init__(
        self,
        passes: Sequence[Pass] = (),
        opt_level: int = 0,
        name: str = "Sequential",
        required: Sequence[str] = (),
    ) -> None:
        super().__init__(_core.sequential(passes, PassInfo(name, opt_level, required)))
        self.passes = tuple(passes)


def _pass_class(cls: type, make: Callable[[_Body], Pass], method: str) -> type[Pass]:
    """A class whose instances are passes that hold an instance of `cls`, and show its attributes."""

    class Wrapper(Pass):
        def __init__(self, *args: object, **kwargs: object) -> None:
            self._instance = cls(*args, **kwargs)
            super().__init__(make(getattr(self._instance, method)))

        def __getattr__(self, name: str) -> Any:
            return getattr(vars(self).get("_instance"), name)

    functools.update_wrapper(Wrapper, cls, updated=())
    return Wrapper


def _decorator(maker: _Maker, method: str, doc: str) -> Callable[..., Any]:
    def decorate(
        pass_func: _Body | None = None,
        opt_level: int = 0,
        name: str | None = None,
        required: Sequence[str] | None = None,
    ) -> Any:
        if pass_func is None:
            return functools.partial(decorate, opt_level=opt_level, name=name, required=required)
        make = functools.partial(maker, PassInfo(name or pass_func.__name__, opt_level, required or ()))
        return _pass_class(pass_func, make, method) if isinstance(pass_func, type) else make(pass_func)

    decorate.__doc__ = doc
    return decorate


module_pass = _decorator(
    _core.module_pass,
    "transform_module",
    "Makes a pass of a function `(mod, ctx) -> mod`, or of a class with the method `transform_module`.",
)
function_pass = _decorator(
    _core.function_pass,
    "transform_function",
    "Makes a pass of a function `(func, mod, ctx) -> func`, or of a class with the method `transform_function`.",
)
prim_func_pass = _decorator(
    _core.prim_func_pass, "transform_function", "As `function_pass`, for each PrimFunc."
)


def register_pass(new: Pass) -> Pass:
    """Lets other passes name this one as `required`. It replaces any pass of its name."""
    _core.register_pass(new)
    return new


def PrintIR(header: str = "", show_meta_data: bool = False) -> Pass:
    """A pass that prints the module to standard error."""

    def show(mod: IRModule, _ctx: PassContext) -> IRModule:
        print(f"PrintIR({header}):\n{mod.astext(show_meta_data)}", file=sys.stderr)
        return mod

    return _core.module_pass(PassInfo("PrintIR", 0, ()), show)


def MergeComposite(pattern_table: Sequence[tuple[str, DFPattern] | tuple[str, DFPattern, _Check]]) -> Pass:
    """Wraps each match of `(name, pattern)` or `(name, pattern, check)` in a function marked `Composite`."""
    return _core.merge_composite(
        [(row[0], matchers(row[1])[0], predicate(*row[2:])) for row in pattern_table]
    )


def AnnotateTarget(targets: str | Sequence[str] | Mapping[str, Callable[[Call], object]]) -> Pass:
    """Marks what each target computes: its composite functions, and the calls that its test accepts.

    A target that is only named takes its test for each operator from `register_op_attr(op, "target.NAME")`.
    """
    if not isinstance(targets, Mapping):
        names = [targets] if isinstance(targets, str) else targets
        targets = {name: _op_attrs.target_test(name) for name in names}
    return _core.annotate_target([(name, predicate(supports)) for name, supports in targets.items()])


def __getattr__(name: str) -> Callable[[], Pass]:
    if name not in _registered_names():
        raise AttributeError(f"there is no pass `{name}`")
    return functools.partial(get_pass, name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_registered_names()})


def _registered_names() -> list[str]:
    return [registered.info.name for registered in registered_passes()]
