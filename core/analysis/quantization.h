// How a program's integers stand for real numbers: which scale and zero point a value was made with, and
// which ones its users assume.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/analysis/calls.h"
#include "core/analysis/graph_index.h"

namespace baton {

/// The real value of `q` is `scale * (q - zero)`. A list holds one value, or one for each position on `axis`;
/// it is empty if that part is no constant.
struct Encoding {
  std::vector<double> scales;
  std::vector<double> zeros;
  int axis = 0;

  bool isKnown() const { return !scales.empty() && !zeros.empty(); }
  bool isPerAxis() const { return scales.size() > 1 || zeros.size() > 1; }
};

/// The first number in which two encodings of one value disagree.
struct EncodingMismatch {
  bool inScale;
  double made;
  double read;
  /// Set if either has a number for each channel.
  std::optional<size_t> channel;

  /// "scale 0.5 in channel 2", for one of the two numbers.
  std::string describe(double number) const;
};

/// Leaves room for the six digits that TVM prints.
std::optional<EncodingMismatch> findMismatch(const Encoding& made, const Encoding& read);

/// A tensor that a `qnn` call takes or gives, with the arguments that describe it.
struct QuantizedPort {
  const Call* call;
  /// Null for the call's result.
  Expr tensor;
  Expr scale;
  Expr zeroPoint;
  DType dtype;
  /// The axis of the tensor that a vector of scales or zero points runs along.
  int axis = 0;
};

bool isQuantizedOperator(const OpDef& op);
/// For a typed call; none unless its operator is quantised.
std::vector<QuantizedPort> portsOf(const Call& call, const GraphIndex& graph);

/// Follows values back through the operators that keep an encoding, through tuples, and through calls.
class EncodingTracer {
 public:
  struct Origin {
    /// The `qnn` call that made the value, or else the node at which the search ended.
    const ExprNode* source;
    /// Set if a `qnn` call made it.
    std::optional<Encoding> encoding;
  };

  /// `isSound` says which calls have attributes and types that can be trusted.
  EncodingTracer(const Module& module, const GraphIndex& graph, std::function<bool(const Call&)> isSound);

  /// One for each way in which the value arrives: a function's parameter has one for each call, and a
  /// `maximum` or a `concatenate` one for each operand.
  std::vector<Origin> originsOf(const ExprNode& value);
  /// What the port's call takes its tensor to be.
  Encoding encodingOf(const QuantizedPort& port) const;

 private:
  struct Parameter {
    const Function* function = nullptr;
    size_t position = 0;
  };
  /// An earlier value that has the same encoding, and what lay on the way to it.
  struct Trace {
    const ExprNode* source = nullptr;
    /// The channels may lie elsewhere, so numbers for each of them no longer apply.
    bool movesChannels = false;
    /// The source lies in a function that the value came out of.
    bool entersCall = false;

    Trace then(const Trace& further) const {
      return {further.source, movesChannels || further.movesChannels, entersCall || further.entersCall};
    }
  };

  Trace traceOf(const ExprNode& value, int depth);
  Trace stepBack(const ExprNode& node, int depth);
  Trace operandOf(const Call& call) const;
  Trace resultOf(const Apply& apply, std::optional<int64_t> field, int depth);
  Exprs branchesOf(const Trace& trace) const;
  const Function* calleeOf(const Apply& apply) const;
  std::vector<double> numbersIn(const Expr& value) const;
  bool isUnscaledProduct(const Call& call) const;
  std::optional<Encoding> encodingMadeBy(const ExprNode& source) const;

  const Module& module_;
  const GraphIndex& graph_;
  std::function<bool(const Call&)> isSound_;
  PointerMap<Trace> traces_;
  PointerMap<Parameter> parameters_;
  PointerMap<std::vector<const Apply*>> callsOf_;
};

}  // namespace baton
