// Which scale and zero point a quantised value was made with, and which ones its users assume.
#pragma once

#include <optional>
#include <vector>

#include "linter/context.h"

namespace baton {

/// A tensor that a `qnn` call takes or gives, with the arguments that describe it.
struct QuantizedPort {
  const Call* call;
  /// Null for the call's result.
  Expr tensor;
  Expr scale;
  Expr zeroPoint;
  DType dtype;

  /// Where to report on its scale or zero point: at the literal, or else at the call.
  SourceRange placeOf(const Expr& parameter, const LintContext& ctx) const {
    return parameter->is<Constant>() && call->range().contains(parameter->range().begin) ? parameter->range()
                                                                                         : ctx.head(*call);
  }
};

/// The ports of every `qnn` call in the program.
std::vector<QuantizedPort> quantizedPorts(const LintContext& ctx);

/// What is known of a value's encoding; a part that is not one constant number is absent.
struct Encoding {
  /// The `qnn` call that made the value. Otherwise the node at which the search ended, if any.
  const ExprNode* source = nullptr;
  bool isQuantized = false;
  std::optional<double> scale;
  std::optional<double> zeroPoint;
};

/// Follows values back through the operators that keep an encoding, through tuples, and through calls.
class EncodingTracer {
 public:
  explicit EncodingTracer(const LintContext& ctx);

  /// One for each way in which the value arrives: a function's parameter has one for each call.
  std::vector<Encoding> encodingsOf(const Expr& value);
  std::optional<double> numberIn(const Expr& value) const;

 private:
  struct Parameter {
    const Function* function = nullptr;
    size_t position = 0;
  };

  const ExprNode* sourceOf(const ExprNode& value, int depth);
  const ExprNode* stepBack(const ExprNode& node, int depth);
  const ExprNode* resultOf(const Apply& apply, std::optional<int64_t> field, int depth);
  const Function* calleeOf(const Apply& apply) const;
  Encoding encodingAt(const ExprNode& source) const;

  const LintContext& ctx_;
  PointerMap<const ExprNode*> sources_;
  PointerMap<Parameter> parameters_;
  PointerMap<std::vector<const Apply*>> callsOf_;
};

}  // namespace baton
