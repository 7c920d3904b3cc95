// Builds the Relay program. Inference gives each value its type, and arithmetic on shapes folds into
// formulas.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "core/ir/module.h"
#include "core/support/function_ref.h"
#include "formats/onnx/builder/ties.h"
#include "formats/onnx/builder/value.h"

namespace baton::onnx {

class ProgramBuilder {
 public:
  explicit ProgramBuilder(Ties ties) : ties_(std::move(ties)) {}
  /// For an expression that is to go into this module. Its tensors are constants, and not weights.
  explicit ProgramBuilder(const Module* host) : host_(host) {}
  const Module* host() const { return host_; }
  Ties& ties() { return ties_; }

  /// An input of `@main`. Each name in its type must be a whole extent of some input.
  Value input(const std::string& name, Type type);
  /// The same for a value of which inference knows these elements, which may be null.
  Value standIn(const std::string& name, Type type, const FollowedValue* followed);
  /// The value that an input has unless a run gives another. It goes with the weights.
  void setDefault(const std::string& input, const Tensor& contents) { defaults_.emplace(input, contents); }
  Value constant(Tensor contents, std::string name = "");
  Value scalar(const Scalar& number);
  Value vector(const Index& numbers, DType dtype = kInt64);
  Value tuple(const Values& fields);

  /// A call, unless its result folds.
  Value call(std::string_view name, Values args, const Attrs& attrs);
  /// A value for an expression that has its type, with no `?` in it.
  Value adopt(const Expr& expr);
  /// The same tensor under a `let` with this shape in its type, which a run checks. `?` hides an extent.
  Value declared(Value value, const Index& shape) { return declared(value, typeOf({shape, value.dtype()})); }
  Value declared(Value value, Type stated);
  /// The same value as `wide`, which counts as having been widened from `narrow`.
  Value widening(Value wide, Value narrow);
  /// The value in the names that the ties so far have left.
  Value withTies(Value value);

  /// The elements of a small tensor of fixed size. Those that are not known become variables.
  Index numbers(Value value);

  Expr expr(Value value);
  Exprs exprs(const Values& values);
  /// Gives the value a `let` of this name, unless it has a name already or needs no computing. Says whether
  /// it did.
  bool name(Value value, const std::string& name);
  /// A copy of the tensor under a `let` of this name.
  Value alias(Value value, const std::string& name);
  /// The layer that is being converted, after which new constants and functions are named.
  void setLayer(const std::string& layer);
  Symbol newGlobalName();
  /// Where the calls from now on are written.
  void setRange(SourceRange range) { range_ = range; }

  /// Everything that is made from now on has a greater stamp.
  size_t stamp() const { return values_.size(); }
  /// Whether every name in the extent was there at that time.
  bool predates(Extent extent, size_t stamp) const;
  /// The variables and the older nodes that `body` uses, other than `params`.
  Exprs captures(const Expr& body, const Exprs& params, size_t stamp) const;
  /// Adds a global function in which each captured node becomes one more parameter.
  void define(Symbol name, Exprs params, const Exprs& captured, const Expr& body, Type result);

  /// The module, whose `@main` gives `result`, and the weights that it takes after its inputs.
  std::pair<Module, NamedTensors> finish(Value result, const Attrs& attrs = {});
  /// The expression for `result`. The functions that it calls are added to the module.
  Expr finishWithin(Module& module, Value result);

 private:
  /// Where a number is read from: an axis of a value, or one of its elements.
  struct Source {
    Value value;
    int64_t position = 0;
    size_t stamp = 0;
  };
  struct Label {
    Expr node;
    std::string name;
    size_t stamp = 0;
    /// If it has one, the node only stands for its argument under a `let` of this type.
    Type annotation;
  };
  struct IndexHash {
    size_t operator()(const Index& numbers) const;
  };
  struct IndexEqual {
    bool operator()(const Index& a, const Index& b) const { return same(a, b); }
  };
  using SpelledNumbers = std::unordered_map<Index, Expr, IndexHash, IndexEqual>;

  Value add(Type type);
  Value known(Type type, Index elements);
  Values tiedArguments(const OpDef& op, Values args, const Attrs& attrs);
  Expr constantExpr(Value value);
  Expr spelledOut(Type type, const Index& elements);
  Expr spelledOut(const Scalar& number);
  Expr spelledOperation(const Scalar& number);
  Expr spelledFormula(Extent formula);
  Expr spelledSum(Extent sum);
  Expr labelled(const Expr& size, const std::string& formula, const char* otherwise);
  std::string uniqueName(const std::string& wanted);
  Expr withLets(const Expr& body);

  Ties ties_;
  const Module* host_ = nullptr;
  SourceRange range_;
  std::deque<Value::Data> values_;
  std::unordered_map<Extent, Source> sourcesOfNames_;
  PointerMap<Source> sourcesOfVariables_;
  PointerMap<Index> runTimeNumbers_;
  std::unordered_map<Extent, Expr> spelledFormulas_;
  SpelledNumbers spelledScalars_;
  SpelledNumbers spelledVectors_;
  PointerMap<Expr> shapeVectors_;
  PointerMap<size_t> stamps_;
  PointerMap<Label> labels_;
  std::string layer_;
  std::set<std::string> takenNames_;
  std::unordered_map<std::string, int> nameCounts_;
  Exprs inputs_;
  NamedTensors defaults_;
  std::vector<std::pair<Expr, Tensor>> weights_;
  Module module_;
};

/// The type with a fresh name for each `?`, so that what follows from such an extent stays related.
Type withFreshNames(Type type);
/// The type as the text has it, with `?` in place of fresh names.
Type written(Type type);
/// A new variable that has its type already.
Expr variable(std::string name, Type type);

}  // namespace baton::onnx
