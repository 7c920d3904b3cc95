"""The C++ core. Use it through the package `baton`."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import Any, overload

version: str = "0.1.0"

class Span:
    """Byte offsets into the source; both are 0 for nowhere."""

    @property
    def begin(self) -> int: ...
    @property
    def end(self) -> int: ...

class Attrs:
    """Attributes, as `attrs.axis` or `attrs["axis"]`, with defaults."""

    def __getattr__(self, arg: str, /) -> Any: ...
    def __getitem__(self, arg: str, /) -> Any: ...
    def __contains__(self, arg: str, /) -> bool: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator: ...
    def __repr__(self) -> str: ...
    def keys(self) -> list: ...
    def items(self) -> list: ...

class Diagnostic:
    """An error, a warning or a finding of the linter."""

    @property
    def severity(self) -> str: ...
    @property
    def code(self) -> str:
        """The name that `baton explain` takes."""

    @property
    def message(self) -> str: ...
    @property
    def help(self) -> str: ...
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int | None:
        """From 1."""

    @property
    def column(self) -> int | None:
        """From 1, in characters."""

    @property
    def span(self) -> Span: ...
    def __str__(self) -> str: ...
    def __repr__(self) -> str: ...

class Type:
    """A type. Equal types compare and hash as equal."""

    def __eq__(self, other: object | None) -> bool: ...
    def __hash__(self) -> int: ...
    def __repr__(self) -> str: ...

class TensorType(Type):
    """An extent is a number, a name, or None for `?`."""

    def __init__(self, shape: Sequence, dtype: str = "float32") -> None: ...
    @property
    def shape(self) -> tuple[Any, ...]: ...
    @property
    def concrete_shape(self) -> tuple[Any, ...]: ...
    @property
    def dtype(self) -> str: ...

class TupleType(Type):
    """`(a, b)`."""

    def __init__(self, fields: Sequence[Type]) -> None: ...
    @property
    def fields(self) -> list[Type]: ...

class FuncType(Type):
    """`fn <T>(a, b) -> c`."""

    def __init__(
        self, arg_types: Sequence[Type], ret_type: Type, type_params: Sequence[str] = []
    ) -> None: ...
    @property
    def arg_types(self) -> list[Type]: ...
    @property
    def ret_type(self) -> Type: ...
    @property
    def type_params(self) -> list[str]: ...

class RefType(Type):
    """`ref(a)`."""

    def __init__(self, value: Type) -> None: ...
    @property
    def value(self) -> Type: ...

class TypeCall(Type):
    """A data type with its arguments: `List[int32]`."""

    def __init__(self, name: str, args: Sequence[Type] = []) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def args(self) -> list[Type]: ...

class TypeVar(Type):
    """A type parameter, known by its name."""

    def __init__(self, name_hint: str) -> None: ...
    @property
    def name_hint(self) -> str: ...

class Expr:
    """An immutable node. `is` and `==` compare identity."""

    @property
    def checked_type(self) -> Type:
        """The node's type, which is inferred now if it has none."""

    @property
    def span(self) -> Span: ...
    @property
    def children(self) -> list[Expr]:
        """Every subexpression, binders included, in order of evaluation."""

    def with_children(self, children: Sequence[Expr]) -> Expr:
        """
        The node itself if the children are the same, else a copy. Only a variable replaces a binder.
        """

    def same_as(self, arg: Expr, /) -> bool: ...
    def __call__(self, *args: Expr) -> Call: ...
    def __neg__(self) -> Expr: ...
    def __repr__(self) -> str: ...
    def __add__(self, arg: Expr, /) -> Expr: ...
    def __sub__(self, arg: Expr, /) -> Expr: ...
    def __mul__(self, arg: Expr, /) -> Expr: ...
    def __truediv__(self, arg: Expr, /) -> Expr: ...

class Var(Expr):
    """A local variable. Its binder and its uses are one node."""

    def __init__(
        self, name_hint: str, type_annotation: Type | None = None, span: Span | None = None
    ) -> None: ...
    @property
    def name_hint(self) -> str: ...
    @property
    def type_annotation(self) -> Type | None: ...

class GlobalVar(Expr):
    """`@name`, which the module resolves by name."""

    def __init__(self, name_hint: str) -> None: ...
    @property
    def name_hint(self) -> str: ...

class Constant(Expr):
    """A scalar or a tensor. It copies its array."""

    def __init__(self, data: object, span: Span | None = None) -> None: ...
    @property
    def data(self) -> Any:
        """A read-only NumPy array; None if the file lacks its metadata."""

class Constructor(Expr):
    """A data type's constructor."""

    def __init__(self, belong_to: str, name_hint: str) -> None: ...
    @property
    def belong_to(self) -> str: ...
    @property
    def name_hint(self) -> str: ...

class ArgumentInfo:
    @property
    def name(self) -> str: ...
    @property
    def doc(self) -> str: ...

class AttributeInfo:
    @property
    def name(self) -> str: ...
    @property
    def doc(self) -> str: ...
    @property
    def required(self) -> bool: ...
    @property
    def default(self) -> object: ...

class Op(Expr):
    """An operator."""

    @staticmethod
    def get(name: str) -> Op:
        """The built-in operator of this name."""

    @staticmethod
    def list_op_names() -> list[str]: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def arguments(self) -> list[ArgumentInfo]: ...
    @property
    def attributes(self) -> list[AttributeInfo]: ...
    @property
    def variadic(self) -> bool: ...

class Call(Expr):
    """
    A call of an operator or a function. Type arguments are always inferred.
    """

    def __init__(
        self,
        op: Expr,
        args: Sequence[Expr],
        attrs: object | None = None,
        type_args: object | None = None,
        span: Span | None = None,
    ) -> None: ...
    @property
    def op(self) -> Expr: ...
    @property
    def args(self) -> list[Expr]: ...
    @property
    def attrs(self) -> Attrs: ...
    @property
    def type_args(self) -> list[Type]: ...

class Tuple(Expr):
    """`(a, b)`."""

    def __init__(self, fields: Sequence[Expr], span: Span | None = None) -> None: ...
    @property
    def fields(self) -> list[Expr]: ...

class TupleGetItem(Expr):
    """`tuple.0`."""

    def __init__(self, tuple_value: Expr, index: int, span: Span | None = None) -> None: ...
    @property
    def tuple_value(self) -> Expr: ...
    @property
    def index(self) -> int: ...

class Let(Expr):
    """`let var = value; body`."""

    def __init__(self, variable: Var, value: Expr, body: Expr, span: Span | None = None) -> None: ...
    @property
    def var(self) -> Var: ...
    @property
    def value(self) -> Expr: ...
    @property
    def body(self) -> Expr: ...

class If(Expr):
    """`if (cond) { true_branch } else { false_branch }`."""

    def __init__(
        self, cond: Expr, true_branch: Expr, false_branch: Expr, span: Span | None = None
    ) -> None: ...
    @property
    def cond(self) -> Expr: ...
    @property
    def true_branch(self) -> Expr: ...
    @property
    def false_branch(self) -> Expr: ...

class Match(Expr):
    """`match`, or if it is not complete, `match?`."""

    def __init__(self, data: Expr, clauses: Sequence, complete: bool = True) -> None: ...
    @property
    def data(self) -> Expr: ...
    @property
    def clauses(self) -> list:
        """A list of `Clause`."""

    @property
    def complete(self) -> bool: ...

class RefCreate(Expr):
    """`ref(value)`."""

    def __init__(self, value: Expr) -> None: ...
    @property
    def value(self) -> Expr: ...

class RefRead(Expr):
    """`ref_read(ref)`."""

    def __init__(self, ref: Expr) -> None: ...
    @property
    def ref(self) -> Expr: ...

class RefWrite(Expr):
    """`ref_write(ref, value)`."""

    def __init__(self, ref: Expr, value: Expr) -> None: ...
    @property
    def ref(self) -> Expr: ...
    @property
    def value(self) -> Expr: ...

class Function(Expr):
    """A Relay function."""

    def __init__(
        self,
        params: Sequence[Var],
        body: Expr,
        ret_type: Type | None = None,
        type_params: Sequence[str] | None = None,
        attrs: object | None = None,
        span: Span | None = None,
    ) -> None: ...
    @property
    def params(self) -> list[Var]: ...
    @property
    def body(self) -> Expr: ...
    @property
    def ret_type(self) -> Type | None:
        """The written result type."""

    @property
    def type_params(self) -> list[str]: ...
    @property
    def attrs(self) -> Attrs: ...
    def with_attr(self, key: str, value: object) -> Function:
        """A copy that has this attribute."""

class PrimFunc(Expr):
    """A function of loops."""

    @property
    def attrs(self) -> Attrs: ...

class ExternFunc(Expr):
    """A C function."""

    @property
    def global_symbol(self) -> str: ...
    @property
    def attrs(self) -> Attrs: ...

class IRModule:
    """Global functions and data types. Keys are names or `GlobalVar`s."""

    def __init__(self, functions: dict = {}) -> None: ...
    @staticmethod
    def from_expr(expr: Expr) -> IRModule:
        """
        A module whose `@main` is the function, or computes the expression from its free variables.
        """

    def __getitem__(self, arg: object, /) -> Any: ...
    def __setitem__(self, arg0: object, arg1: Expr, /) -> None: ...
    def __delitem__(self, arg: object, /) -> None: ...
    def __contains__(self, arg: object, /) -> bool: ...
    def __iter__(self) -> Iterator: ...
    def __copy__(self) -> IRModule: ...
    def __deepcopy__(self, arg: object, /) -> IRModule: ...
    def __str__(self) -> str: ...
    def __repr__(self) -> str: ...
    def astext(self, show_meta_data: bool = True, show_types: bool = False) -> str:
        """The module as Relay text."""

    @property
    def functions(self) -> dict:
        """A new dict from each `GlobalVar` to its function."""

    def get_global_vars(self) -> list[GlobalVar]: ...
    def get_global_var(self, name: str) -> GlobalVar: ...
    def same_as(self, arg: IRModule, /) -> bool:
        """Whether both hold the very same functions."""

def parse(arg0: str, arg1: str, /) -> IRModule: ...
def load(arg: object, /) -> IRModule: ...
def format(text: str, name: str, line_width: int | None) -> str: ...
def lint(text: str, name: str, select: Sequence[str] | None, ignore: Sequence[str]) -> list[Diagnostic]: ...
def free_vars(expr: Expr) -> list[Var]:
    """The variables that are used but not bound, in order."""

def bound_vars(expr: Expr) -> list[Var]:
    """Parameters, and the variables of lets and patterns."""

def all_vars(expr: Expr) -> list[Var]:
    """The free and the bound variables."""

@overload
def free_type_vars(expr: Expr) -> list[str]: ...
@overload
def free_type_vars(expr: Type) -> list[str]: ...
@overload
def bound_type_vars(expr: Expr) -> list[str]: ...
@overload
def bound_type_vars(expr: Type) -> list[str]: ...
@overload
def all_type_vars(expr: Expr) -> list[str]: ...
@overload
def all_type_vars(expr: Type) -> list[str]: ...
def well_formed(expr: Expr) -> bool:
    """Whether each variable is bound once, and used in scope."""

@overload
def structural_equal(lhs: Expr, rhs: Expr, map_free_vars: bool = False) -> bool:
    """Whether both are the same but for the names of bound variables."""

@overload
def structural_equal(lhs: IRModule, rhs: IRModule) -> bool: ...
@overload
def structural_equal(lhs: Type, rhs: Type) -> bool: ...
@overload
def structural_hash(node: Expr) -> int: ...
@overload
def structural_hash(node: IRModule) -> int: ...
def diff(before: IRModule, after: IRModule) -> str:
    """The lines of the printed modules that differ in structure."""

def post_order(expr: Expr) -> list[Expr]:
    """Each node once, after its children."""

def bind(expr: Expr, pairs: Sequence[tuple[Expr, Expr]]) -> Expr: ...
def get_total_mac_number(expr: Expr) -> int:
    """The multiply-adds of the convolutions and matrix products."""

class Purity:
    """What evaluating the expressions of a module may do."""

    def __init__(self, mod: IRModule) -> None: ...
    def is_pure(self, expr: Expr) -> bool:
        """It may be moved, repeated, merged or dropped."""

    def can_drop(self, expr: Expr) -> bool:
        """It may be dropped if its value is not used."""

class CallGraph:
    """Which globals mention which."""

    def __init__(self, mod: IRModule) -> None: ...
    def callees(self, name: str) -> list[str]: ...
    def callers(self, name: str) -> list[str]: ...
    def is_recursive(self, name: str) -> bool: ...
    def bottom_up(self) -> list[str]:
        """Every global, with callees before their callers."""

class Walk:
    def __init__(self) -> None: ...
    def visit(self, arg0: Expr, arg1: Callable, /) -> Expr: ...

class DFPattern:
    """A pattern. One that appears twice matches one node."""

    def __call__(self, *args: DFPattern | None) -> DFPattern:
        """A call with these arguments, or with any for `None`."""

    def __or__(self, arg: DFPattern, /) -> DFPattern: ...
    def optional(self, option_constructor: Callable[[DFPattern], DFPattern]) -> DFPattern:
        """The longer pattern, or else this one."""

    def where(self, test: Callable[[Expr], bool]) -> DFPattern:
        """This pattern, on a node that passes the test."""

    def has_attr(self, attrs: dict) -> DFPattern: ...
    def has_type(self, ttype: Type) -> DFPattern: ...
    def has_dtype(self, dtype: str) -> DFPattern: ...
    def has_shape(self, shape: Sequence) -> DFPattern: ...
    def match(self, expr: Expr) -> bool: ...
    def partition(
        self, expr: Expr, attrs: object | None = None, check: Callable[[Expr], bool] | None = None
    ) -> Expr:
        """Wraps each match in a function."""

    def __add__(self, arg: DFPattern, /) -> DFPattern: ...
    def __sub__(self, arg: DFPattern, /) -> DFPattern: ...
    def __mul__(self, arg: DFPattern, /) -> DFPattern: ...
    def __truediv__(self, arg: DFPattern, /) -> DFPattern: ...

def wildcard() -> DFPattern:
    """Any node."""

def is_constant() -> DFPattern:
    """Any constant."""

def is_var(name: str = "") -> DFPattern:
    """Any variable, or one of this name."""

def is_expr(expr: Expr) -> DFPattern:
    """A node that is structurally equal to this one."""

def is_op(op_name: str) -> DFPattern:
    """A call of the operator; call the pattern to give arguments."""

def is_tuple(fields: Sequence[DFPattern]) -> DFPattern: ...
def is_tuple_get_item(tuple_value: DFPattern, index: int | None = None) -> DFPattern: ...
def is_if(cond: DFPattern, true_branch: DFPattern, false_branch: DFPattern) -> DFPattern: ...
def is_let(var: DFPattern, value: DFPattern, body: DFPattern) -> DFPattern: ...
def is_function(params: Sequence[DFPattern], body: DFPattern) -> DFPattern: ...
def dominates(parent: DFPattern, path: DFPattern, child: DFPattern) -> DFPattern:
    """
    A `child` whose operands all lead, through nodes that match `path`, to one `parent`.
    """

class NodeMap:
    """For each part of a pattern, the list of nodes that it matched."""

    def __getitem__(self, arg: DFPattern, /) -> list[Expr]: ...
    def __contains__(self, arg: DFPattern, /) -> bool: ...

def rewrite(
    rules: Sequence[tuple[DFPattern, Callable[[Expr, Expr, NodeMap], Expr | None], bool]],
    expr: Expr,
    mod: IRModule | None,
) -> Expr: ...
def rewrite_pass(
    arg0: PassInfo, arg1: Sequence[tuple[DFPattern, Callable[[Expr, Expr, NodeMap], Expr | None], bool]], /
) -> Pass: ...

class PassContext:
    """The settings that passes run under, within a `with` block."""

    def __init__(
        self,
        opt_level: int = 2,
        required_pass: Sequence[str] | None = None,
        disabled_pass: Sequence[str] | None = None,
        instruments: Sequence | None = None,
        config: object | None = None,
    ) -> None: ...
    def __enter__(self) -> PassContext: ...
    def __exit__(self, *exception: object) -> None: ...
    @staticmethod
    def current() -> PassContext:
        """The innermost context of this thread, or a default one."""

    @property
    def opt_level(self) -> int: ...
    @property
    def required_pass(self) -> set[str]: ...
    @property
    def disabled_pass(self) -> set[str]: ...
    @property
    def config(self) -> dict:
        """Every registered option, with its value or its default."""

def register_pass_option(key: str, default: object, summary: str = "") -> None:
    """Adds an option for `config`, of the type of its default."""

class PassInfo:
    def __init__(self, name: str, opt_level: int, required: Sequence[str]) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def opt_level(self) -> int: ...
    @property
    def required(self) -> list[str]: ...
    @property
    def summary(self) -> str: ...

class Pass:
    """Maps a module to a new, typed module."""

    def __init__(self, arg: Pass, /) -> None: ...
    def __call__(self, mod: IRModule) -> IRModule:
        """Runs the pass in the current context, whatever its level."""

    def __repr__(self) -> str: ...
    @property
    def info(self) -> PassInfo: ...

def module_pass(arg0: PassInfo, arg1: Callable[[IRModule, PassContext], object], /) -> Pass: ...
def function_pass(arg0: PassInfo, arg1: Callable[[Expr, Any, PassContext], object], /) -> Pass: ...
def prim_func_pass(arg0: PassInfo, arg1: Callable[[Expr, Any, PassContext], object], /) -> Pass: ...
def sequential(arg0: Sequence[Pass], arg1: PassInfo, /) -> Pass: ...
def register_pass(arg: Pass, /) -> None: ...
def unregister_pass(name: str) -> None: ...
def get_pass(name: str) -> Pass:
    """The registered pass of this name."""

def registered_passes() -> list[Pass]:
    """Every registered pass, sorted by name."""

class Instrument:
    """An instrument that is written in C++."""

class PassTimingInstrument(Instrument):
    """Times each pass."""

    def __init__(self) -> None: ...
    def render(self) -> str:
        """An indented table of the times so far."""

def print_before(arg0: Set[str], arg1: Callable[[str], None], /) -> Instrument: ...
def print_after(arg0: Set[str], arg1: Callable[[str], None], /) -> Instrument: ...
def print_changed(arg: Callable[[str], None], /) -> Instrument: ...
def VerifyEach() -> Instrument:
    """Raises a `ProgramError` that names the pass that broke the module."""

def RemoveUnusedFunctions(entry_functions: Sequence[str] = ["main"]) -> Pass: ...
def EtaExpand(expand_constructor: bool = False, expand_global_var: bool = False) -> Pass: ...
def FuseOps(fuse_opt_level: int = -1) -> Pass: ...
def FoldConstant(fold_qnn: bool = False) -> Pass: ...
def CombineParallelDense(min_num_branches: int = 3) -> Pass: ...
def CombineParallelConv2D(min_num_branches: int = 3) -> Pass: ...
def PartitionGraph(mod_name: str = "default", bind_constants: bool = True) -> Pass: ...
def ConvertLayout(desired_layouts: Mapping[str, Sequence[str]]) -> Pass: ...
def ToMixedPrecision(mixed_precision_type: str = "float16") -> Pass: ...
def StandardPipeline() -> Pass:
    """The passes of `baton opt`, by level."""

def merge_composite(arg: Sequence[tuple[str, DFPattern, Callable[[Expr], bool]]], /) -> Pass: ...
def annotate_target(arg: Sequence[tuple[str, Callable[[Expr], bool]]], /) -> Pass: ...

class CompiledFunction:
    """Compiled code. Any number of threads may call it, unless it has state."""

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """
        Takes NumPy arrays or DLPack tensors, by position or by name, without copying them.

        Gives a new array, or a tuple of them for several results. Tuples are flattened.
        """

    def __getitem__(self, arg: str, /) -> CompiledFunction:
        """Another function of the same module."""

    def seed(self, seed: int) -> None:
        """
        Restarts the random numbers, which otherwise go on from call to call. They start from the seed 0.
        """

    def new_context(self) -> CompiledFunction:
        """The same code with a state of its own, which has no value yet."""

    def get_state(self) -> dict:
        """A copy of each state that has a value, by name."""

    def set_state(self, values: dict) -> None:
        """Copies arrays, by name, into the state."""

    def reset_state(self) -> None:
        """Makes the next call start as the first one did."""

    def save(self, path: object, *, force: bool = False) -> None:
        """Writes a shared library, or for `.a` a static one, and its C header."""

    @property
    def name(self) -> str: ...
    @property
    def inputs(self) -> dict:
        """Each input's type, by name and in order."""

    @property
    def states(self) -> dict:
        """The type of each tensor that is kept between calls, by name."""

    @property
    def output_names(self) -> list[str]:
        """
        The names that the model gives its outputs, in order; otherwise `output_0` and so on.
        """

    @property
    def outputs(self) -> list[Type]: ...

class CompileRequest:
    """The options of `baton.compile`."""

    def __init__(
        self,
        *,
        target: str | None,
        params: object | None,
        function: str,
        opt_level: int,
        precision: str,
        fast_math: bool,
        cpu: str,
        gpu_arch: str,
        link: Sequence,
        state: Sequence[str],
    ) -> None: ...

def compile(
    mod: IRModule, request: CompileRequest, name: str, threads: int
) -> tuple[CompiledFunction, list[str]]: ...
def load_library(arg0: object, arg1: str, arg2: int, /) -> CompiledFunction: ...
def import_onnx_file(arg0: object, arg1: Mapping[str, Sequence[int]], arg2: bool, /) -> tuple[str, dict]: ...
def import_onnx_bytes(arg0: bytes, arg1: Mapping[str, Sequence[int]], arg2: bool, /) -> tuple[str, dict]: ...
def import_tflite_file(arg0: object, arg1: Mapping[str, Sequence[int]], /) -> tuple[str, dict]: ...
def import_tflite_bytes(arg0: bytes, arg1: Mapping[str, Sequence[int]], /) -> tuple[str, dict]: ...

class ExportRequest:
    """The options of `baton.export`."""

    def __init__(
        self,
        params: object | None,
        inputs: Sequence[str],
        outputs: Sequence[str],
        shapes: Sequence[str],
        opset: int | None,
    ) -> None: ...

def export(
    source: object, request: ExportRequest, path: object, force: bool
) -> tuple[list[Diagnostic], list[str]]: ...
def edit(mod: IRModule, request: ExportRequest) -> tuple[str, dict, tuple[list[Diagnostic], list[str]]]: ...
