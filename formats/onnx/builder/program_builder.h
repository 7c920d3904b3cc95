// Builds the Relay program, and follows shapes and small integers through it so that they fold away.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "core/ir/module.h"
#include "core/support/function_ref.h"
#include "formats/onnx/builder/value.h"

namespace baton::onnx {

class ProgramBuilder {
 public:
  /// An input of `@main`. Extents that are not fixed must come from `newExtent`.
  Value input(const std::string& name, const TensorInfo& info, Type declared);
  /// The value that an input has unless a run gives another. It goes with the weights.
  void setDefault(const std::string& input, const Tensor& contents) { defaults_.emplace(input, contents); }
  /// A variable for an unknown extent. It is read from the first value that has it in its shape.
  Scalar newExtent();
  Value constant(Tensor contents, std::string name = "");
  Value scalar(const Scalar& number);
  Value vector(const Index& numbers, DType dtype = kInt64);
  Value tuple(const Values& fields);

  /// A call, unless its result folds. `shape` tells the result's extents where the caller knows them best.
  Value call(std::string_view name, const Values& args, const Attrs& attrs, const Index* shape = nullptr);
  /// A value for an expression that is typed already. Unknown extents in the facts become new variables.
  Value adopt(const Expr& expr, const Facts& facts);

  /// The elements of a small tensor of fixed size. Those that are not known become variables.
  Index numbers(Value value);
  Scalar simplify(const Scalar& number) { return simplifier_(number); }
  Index simplify(const Index& numbers) { return simplifier_(numbers); }
  loop::Simplifier& simplifier() { return simplifier_; }

  Expr expr(Value value);
  /// Gives the value a `let` of this name, unless it has a name already.
  void name(Value value, const std::string& name);
  /// The layer that is being converted, after which new constants and functions are named.
  void setLayer(const std::string& layer);
  Symbol newGlobalName();

  /// Everything that is made from now on has a greater stamp.
  size_t stamp() const { return values_.size(); }
  /// Whether every variable in the number was there at that time.
  bool predates(const Scalar& number, size_t stamp) const;
  /// The variables and the older nodes that `body` uses, other than `params`.
  Exprs captures(const Expr& body, const Exprs& params, size_t stamp) const;
  /// Adds a global function in which each captured node becomes one more parameter.
  void define(Symbol name, Exprs params, const Exprs& captured, const Expr& body, Type result);

  /// The module, whose `@main` gives `result`, and the weights that it takes after its inputs.
  std::pair<Module, NamedTensors> finish(Value result);

 private:
  /// Where a variable's value comes from: an extent of a value, or one of its elements.
  struct Source {
    Scalar var;
    Value value;
    int64_t position = 0;
    bool isElement = false;
    size_t stamp = 0;
  };
  struct Label {
    Expr node;
    std::string name;
    size_t stamp = 0;
  };

  Value add(Facts facts);
  Value known(const Facts& facts);
  void settleExtents(Value value);
  Value refined(Value value);
  Expr constantExpr(Value value);
  Expr spelledOut(const Facts& facts);
  Expr spelledOut(const Scalar& number);
  Expr spelledOut(const Source& source);
  std::string uniqueName(const std::string& wanted);
  Expr withLets(const Expr& body);

  loop::Simplifier simplifier_;
  std::deque<Value::Data> values_;
  PointerMap<Source> sources_;
  PointerMap<Index> runTimeNumbers_;
  PointerMap<std::pair<Scalar, Expr>> spelledNumbers_;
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

/// The Relay type of a value with these facts, in which every extent that is not fixed is `?`.
Type typeOf(const Facts& facts);
/// A new variable that has its type already.
Expr typedVar(std::string name, Type type);

}  // namespace baton::onnx
