"""Read, check, transform, compile and run Relay programs.

Names follow TVM's `relay` package, so `import baton as relay` ports most passes.
"""

from typing import Any

from baton import _core, analysis, build_module, dataflow_pattern, instrument, op, transform
from baton._core import (
    Attrs,
    Call,
    CompiledFunction,
    Constant,
    Constructor,
    Diagnostic,
    Expr,
    ExternFunc,
    Function,
    FuncType,
    GlobalVar,
    If,
    IRModule,
    Let,
    Match,
    Op,
    PassContext,
    PrimFunc,
    RefCreate,
    RefRead,
    RefType,
    RefWrite,
    Span,
    TensorType,
    Tuple,
    TupleGetItem,
    TupleType,
    Type,
    TypeCall,
    TypeVar,
    Var,
    structural_equal,
    structural_hash,
)
from baton._op_attrs import register_op_attr
from baton.adt import Clause, PatternConstructor, PatternTuple, PatternVar, PatternWildcard
from baton.compiling import compile, from_onnx, from_tflite, load_library
from baton.errors import Error, ProgramError
from baton.exporting import edit, export
from baton.expr import bind, const, var
from baton.expr_functor import BottomUpMutator, BottomUpVisitor, ExprFunctor, ExprMutator, ExprVisitor
from baton.text import format, lint, load, parse
from baton.transform import Sequential, function_pass, module_pass

__version__: str = _core.version

__all__ = [
    "Attrs", "BottomUpMutator", "BottomUpVisitor", "Call", "Clause", "CompiledFunction", "Constant",
    "Constructor", "Diagnostic", "Error", "Expr", "ExprFunctor", "ExprMutator", "ExprVisitor", "ExternFunc",
    "FuncType", "Function", "GlobalVar", "IRModule", "If", "Let", "Match", "Op", "PassContext",
    "PatternConstructor", "PatternTuple", "PatternVar", "PatternWildcard", "PrimFunc", "ProgramError",
    "RefCreate", "RefRead", "RefType", "RefWrite", "Sequential", "Span", "TensorType", "Tuple",
    "TupleGetItem", "TupleType", "Type", "TypeCall", "TypeVar", "Var", "analysis", "bind", "build_module",
    "compile", "const", "dataflow_pattern", "edit", "export", "format", "from_onnx", "from_tflite",
    "function_pass", "instrument", "lint", "load", "load_library", "module_pass", "op", "parse",
    "register_op_attr", "structural_equal", "structural_hash", "transform", "var",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """`baton.add` and `baton.nn` stand for `baton.op.add` and `baton.op.nn`."""
    if name.startswith("_") or name not in dir(op):
        raise AttributeError(f"module 'baton' has no attribute '{name}'")
    return getattr(op, name)
