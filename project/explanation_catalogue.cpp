// The catalogue behind `baton explain`. Tests run each example.
#include "project/explanations.h"

namespace baton {
namespace {

constexpr Explanation kExplanations[] = {
    {"argument-count", "A call has too many or too few arguments.",
     "Every argument is required. Attributes are not arguments: they follow them, and are given by name.",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.softmax(%x, 1) }",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.softmax(%x, axis=1) }"},
    {"axis-out-of-range", "An attribute names an axis that the tensor lacks.",
     "A tensor of rank r has the axes 0 to r - 1. Negative axes count from the end, down to -r.",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.softmax(%x, axis=2) }",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.softmax(%x, axis=1) }"},
    {"cannot-compile", "A program checks, but cannot be compiled.",
     "It calls an operator that has only a type or is unknown, uses a dtype that Baton cannot compute with, "
     "or lacks a value that compiling needs. The message says which. A vendor's operator runs once "
     "`baton.toml` binds it to a function."},
    {"cannot-export", "A program checks, but cannot be saved in the form that was asked for.",
     "ONNX has no data types, references or recursion beyond loops, an old opset lacks some element types, "
     "and a vendor's operator has no meaning that could be written out. The message says which. Cut the "
     "program "
     "around the place with `--from` and `--to`, or ask for a later opset."},
    {"cannot-infer", "Nothing decides the type of a variable or expression.",
     "Inference fills in a missing type from the uses of the value. Where they do not settle it, write the "
     "type. Functions without type parameters are not generic.",
     "def @main(%x) { nn.relu(%x) }", "def @main(%x: Tensor[(1, 8), float32]) { nn.relu(%x) }"},
    {"command-failed", "An editor's Compile, Run or Benchmark command failed.",
     "The message gives the cause, where it has no place in the source."},
    {"dtype-mismatch", "A value has the wrong element type.",
     "Nothing converts by itself, and a literal does not adapt to its use: `1` is int32 and `1f` is float32. "
     "Use `cast`, or another suffix.",
     "def @main(%x: Tensor[(1, 8), float32]) { %x + 1 }",
     "def @main(%x: Tensor[(1, 8), float32]) { %x + 1f }"},
    {"differs-in-tvm", "A program that is exported for TVM will not be quite the same there.",
     "TVM has fewer ways of rounding than Baton, reads fewer names, and runs open extents only in its "
     "virtual machine. The message says what differs."},
    {"duplicate-definition", "A name is defined twice.",
     "Types, the constructors of one type, parameters and the variables of one pattern need different names. "
     "A second function of the same name is only a warning: it replaces the first, as in TVM.",
     "def @main(%x: int32, %x: int32) { %x }", "def @main(%x: int32, %y: int32) { %x + %y }"},
    {"ill-formed", "A variable is bound twice, or used outside its scope.",
     "Text cannot express this. It comes from a pass or a script that builds expressions and reuses a "
     "variable."},
    {"internal-error", "One of Baton's own assumptions does not hold.",
     "No input should cause this. Please report it with the file."},
    {"invalid-argument", "An argument is not one that the operator can take.",
     "The message says what the operator requires. For a declared operator, it also means that one of its "
     "formulas cannot be worked out for this call."},
    {"invalid-attribute", "An attribute has a value that the operator cannot take.",
     "The value is of the wrong kind, is not among the choices, or contradicts the arguments. An editor "
     "shows each attribute's meaning on hover.",
     "def @main(%x: Tensor[(1, 8), float32]) { cast(%x, dtype=\"flaot16\") }",
     "def @main(%x: Tensor[(1, 8), float32]) { cast(%x, dtype=\"float16\") }"},
    {"invalid-configuration", "`baton.toml` has a fault.",
     "It is not valid TOML, or has an unknown key, an unknown rule, a value of the wrong kind or a faulty "
     "formula. The command stops with exit status 2."},
    {"invalid-encoding", "The file is not UTF-8 text.",
     "Save it as UTF-8, with LF or CRLF line ends. A byte order mark is allowed."},
    {"invalid-extern", "An extern function has no usable C name.",
     "The function is linked by its own name, or by its `symbol` attribute, which must be an identifier of "
     "C."},
    {"invalid-layout", "A layout is malformed, or does not fit the operator or the tensor.",
     "A layout has one capital letter for each axis. A number and a small letter name a block that is split "
     "off an axis, as in `NCHW4c`.",
     "def @main(%x: Tensor[(1, 3, 8, 8), float32]) { nn.global_avg_pool2d(%x, layout=\"NCHH\") }",
     "def @main(%x: Tensor[(1, 3, 8, 8), float32]) { nn.global_avg_pool2d(%x, layout=\"NCHW\") }"},
    {"invalid-literal", "A tensor literal is malformed.",
     "Its rows must have one length, and its numbers one type.", "def @main() { [1f, 2] }",
     "def @main() { [1f, 2f] }"},
    {"invalid-metadata", "The `#[metadata]` section is damaged, or lacks an entry.",
     "A file that was cut short is the usual cause. A file without any metadata is no error: its constants "
     "take their types from `ty=` comments."},
    {"invalid-pattern", "A pattern does not fit the value that is matched.",
     "A constructor pattern needs a value of its data type and one pattern for each field. A tuple pattern "
     "needs a tuple of its length.",
     "def @main(%o: Option[int32]) { match (%o) { Some(%a, %b) => %a, None => 0 } }",
     "def @main(%o: Option[int32]) { match (%o) { Some(%a) => %a, None => 0 } }"},
    {"invalid-primfunc", "A PrimFunc's body has a fault.",
     "It names an unknown function or buffer, mixes dtypes, or gives a buffer the wrong number of indices. "
     "The message says which."},
    {"invalid-projection", "A projection names a field that the value lacks.",
     "Only tuples have fields, and they count from 0.",
     "def @main(%x: Tensor[(1, 8), float32]) { (%x, %x).2 }",
     "def @main(%x: Tensor[(1, 8), float32]) { (%x, %x).1 }"},
    {"invalid-type", "A written type is malformed.",
     "A tensor type is `Tensor[(2, 3), float32]`. An extent is a whole number, a name, or `?`.",
     "def @main(%x: Tensor[(-1, 8), float32]) { %x }", "def @main(%x: Tensor[(?, 8), float32]) { %x }"},
    {"limit-exceeded", "A type or a file is larger than Baton allows.",
     "A tensor has at most 64 axes and 2^56 elements. A type nests at most 1,000 deep, and has at most "
     "2,000,000 parts when written out. Arithmetic on extents must fit in 64 bits. A file holds at most 2 "
     "GiB of text before its metadata.",
     "def @main(%x: Tensor[(1000000000, 1000000000), float32]) { %x }",
     "def @main(%x: Tensor[(1000000, 1000000), float32]) { %x }"},
    {"literal-out-of-range", "A number does not fit its suffix's type.", "Use a wider suffix.",
     "def @main() { 70000i16 }", "def @main() { 70000i32 }"},
    {"missing-attribute", "A call lacks an attribute that has no default.", "Add it after the arguments.",
     "def @main(%x: Tensor[(1, 8), float32]) { cast(%x) }",
     "def @main(%x: Tensor[(1, 8), float32]) { cast(%x, dtype=\"float16\") }"},
    {"missing-constant", "Running or compiling needs a constant that has no value.",
     "The file has no metadata for it. Give it in the weights, under the key `meta[relay.Constant][N]` or "
     "the name in its `span=` comment."},
    {"nesting-limit", "The text is nested too deeply.",
     "Brackets nest at most 2,000 deep; chains of bindings have no limit. Look for unclosed brackets, or "
     "name the inner parts."},
    {"non-exhaustive-match", "A `match` has no arm for some values.",
     "Add the arms that the message lists, or end with `_`. `match?` allows the gaps, and fails at run time "
     "if a value falls in one.",
     "def @main(%o: Option[int32]) { match (%o) { Some(%n) => %n } }",
     "def @main(%o: Option[int32]) { match (%o) { Some(%n) => %n, None => 0 } }"},
    {"non-finite-value", "`run --check-nan` found a NaN or an infinity.",
     "The error marks the first value that holds one, and gives the ranges of its operands. See "
     "[Debugging](debugging.md)."},
    {"not-a-function", "Something that is not a function is called.",
     "A missing operator or comma before a parenthesis often causes this.",
     "def @main(%x: Tensor[(1, 8), float32]) { %x(%x) }",
     "def @main(%x: Tensor[(1, 8), float32]) { %x * (%x) }"},
    {"rank-mismatch", "A tensor has the wrong number of axes.",
     "`reshape`, `squeeze` and `expand_dims` change the rank.",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.max_pool2d(%x, pool_size=[1, 2]) }",
     "def @main(%x: Tensor[(1, 1, 1, 8), float32]) { nn.max_pool2d(%x, pool_size=[1, 2]) }"},
    {"run-time-error", "A program fails while it runs.",
     "Extents that were `?` turn out not to fit, no arm of a `match?` matches, an integer is divided by "
     "zero, or an extern function reports a failure. The error marks the place in the source."},
    {"shape-mismatch", "The extents of two tensors do not fit together.",
     "The error marks the argument at fault, and where each shape came from. `?` fits any extent, and is "
     "checked at run time. Names and formulas are refused if no positive sizes make them fit. In "
     "broadcasting, shapes are aligned at the right, and two extents must be equal "
     "unless one is 1.",
     "def @main(%x: Tensor[(2, 3), float32], %w: Tensor[(8, 4), float32]) { nn.dense(%x, %w) }",
     "def @main(%x: Tensor[(2, 3), float32], %w: Tensor[(8, 3), float32]) { nn.dense(%x, %w) }"},
    {"slow-export", "An operator is saved as ONNX loops over single elements.",
     "The opset has no operator for it, and its steps depend on each other. The model gives the right "
     "answers, but slowly. A later opset may have the operator; or cut the program before it with `--to`."},
    {"syntax-error", "The text does not follow the grammar.",
     "The message says what was expected. The rest of the file is still checked.",
     "def @main(%x: Tensor[(1, 8), float32]) { %0 = nn.relu(%x) tanh(%0) }",
     "def @main(%x: Tensor[(1, 8), float32]) { %0 = nn.relu(%x); tanh(%0) }"},
    {"too-many-diagnostics", "The language server leaves out further diagnostics of a file.",
     "`baton lint` lists more of them."},
    {"type-argument-count", "A data type is given the wrong number of type arguments.",
     "It needs exactly as many as its definition has parameters.", "def @main(%items: List) { %items }",
     "def @main(%items: List[int32]) { %items }"},
    {"type-mismatch", "A value is of the wrong kind of type.",
     "For example, a tuple stands where a tensor is needed. Operators with several results give a tuple.",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.relu(nn.dropout(%x)) }",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.relu(nn.dropout(%x).0) }"},
    {"unchecked-node", "Baton cannot work out the type of a value in an ONNX model.",
     "The node uses something that Baton does not support, or an input has no shape in the file. The model "
     "may well be sound: it can be edited and saved, but not run. To have the nodes after it checked, write "
     "the input's type, or put a `ty=` comment after the call."},
    {"unknown-attribute", "An operator has no attribute of that name.",
     "If the call has a `ty=` comment this is a warning, and the call takes that type, since vendors' forks "
     "add attributes. `run` and `compile` refuse it either way.",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.softmax(%x, axes=1) }",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.softmax(%x, axis=1) }"},
    {"unknown-constructor", "A pattern names a constructor that no data type has.",
     "A variable in a pattern starts with `%`.",
     "def @main(%o: Option[int32]) { match (%o) { Sum(%n) => %n, _ => 0 } }",
     "def @main(%o: Option[int32]) { match (%o) { Some(%n) => %n, _ => 0 } }"},
    {"unknown-global", "No function has that name.",
     "If the call has a `ty=` comment this is a warning, and the call takes that type, since TVM's dumps "
     "leave out functions that are not Relay.",
     "def @main(%x: Tensor[(1, 8), float32]) { @identity(%x) }",
     "def @main(%x: Tensor[(1, 8), float32]) { @id(%x) }"},
    {"unknown-operator", "No operator has that name.",
     "If the call has a `ty=` comment this is a warning, and the call takes that type, since vendors' forks "
     "add operators. `opt` keeps such a call; `run` and `compile` refuse it. Declare the operator in "
     "`baton.toml` to have it checked.",
     "def @main(%x: Tensor[(1, 8), float32]) { relu(%x) }",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.relu(%x) }"},
    {"unknown-type", "No type or dtype has that name.",
     "A type variable must be declared in brackets after the name of its function or type.",
     "def @same(%x: A) { %x }", "def @same[A](%x: A) { %x }"},
    {"unknown-variable", "No variable of that name is in scope.",
     "A `let` or `%N` is visible only after its statement, except that a function can call itself.",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.relu(%y) }",
     "def @main(%x: Tensor[(1, 8), float32]) { nn.relu(%x) }"},
    {"unmet-expectation", "An `// expected-error:` comment names an error that does not occur.",
     "The comment covers its own line, or if it stands alone the next one; at the head of a file it covers "
     "the whole file.",
     "def @main() { 1f + 1f } // expected-error: dtype-mismatch",
     "def @main() { 1f + 1 } // expected-error: dtype-mismatch"},
    {"unsupported-version", "The header names another version of the text format.",
     "The only version is 0.0.5. The header may be left out.", "#[version = \"0.1.0\"]\ndef @main() { 1 }",
     "#[version = \"0.0.5\"]\ndef @main() { 1 }"},
    {"values-part", "`baton compare` found a value that differs by more than the tolerance.",
     "The error marks the first such value; those before it agree. See [Debugging](debugging.md)."},
};

}  // namespace

std::span<const Explanation> allExplanations() { return kExplanations; }

}  // namespace baton
