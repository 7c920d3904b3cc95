#include <algorithm>

#include "core/analysis/casts.h"
#include "core/analysis/channels.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

constexpr double kMostHalfTerms = 2048;

double sizeOf(Type type) { return static_cast<double>(elementCount(type.shape()).value_or(0)); }

/// How many terms each element of the result adds up; 0 if that is not known.
double termsOf(const Call& call) {
  const Type data = call.arg(0)->type();
  if (call.op->name == "cumsum")
    return call.read().isNone("axis")
               ? sizeOf(data)
               : static_cast<double>(data.shape()[wrapAxis(call.read().integer("axis"), data.rank())]);
  if (call.args().size() == 1) return sizeOf(call.type()) > 0 ? sizeOf(data) / sizeOf(call.type()) : 0;
  const Type weight = call.arg(1)->type();
  if (!isConvolution(*call.op)) {
    const std::optional<int> depth = inputChannelAxis(call);
    return depth ? static_cast<double>(data.shape()[*depth]) : 0;
  }
  const std::optional<int> outputs = weightOutputAxis(call);
  const int64_t filters = outputs ? weight.shape()[*outputs] : 0;
  return filters > 0 ? sizeOf(weight) / static_cast<double>(filters) : 0;
}

/// The largest magnitude of one term. Wide integers rarely use their range, so they count as small.
double largestTerm(const Call& call) {
  double largest = 1;
  for (const Expr& factor : call.args().first(std::min<size_t>(2, call.args().size()))) {
    const DType dtype = factor->type().dtype();
    const bool isNarrow = dtype.bits <= 8 || call.type().dtype().bits <= 16;
    if (dtype.isInteger() && isNarrow) largest *= rangeOf(dtype).magnitude();
  }
  return largest;
}

bool canOverflow(const Call& call) {
  const DType dtype = call.type().dtype();
  const double terms = termsOf(call);
  // A product or a scan of float16 is computed in float32, and its results are rarely as large as a total.
  if (dtype == kFloat16) return call.op->name == "sum" && terms >= kMostHalfTerms;
  return dtype.isInteger() && terms > 1 && terms * largestTerm(call) > rangeOf(dtype).magnitude();
}

void check(LintContext& ctx) {
  const LintContext::OperatorNames sums = {
      "sum",       "cumsum",    "nn.dense",  "nn.matmul",        "nn.batch_matmul", "nn.conv1d",
      "nn.conv2d", "nn.conv3d", "qnn.dense", "qnn.batch_matmul", "qnn.conv2d"};
  for (const Call* call : ctx.calls(sums, canOverflow)) {
    const DType dtype = call->type().dtype();
    const DType wider = dtype.isFloat() ? kFloat32 : dtype.bits < 32 ? kInt32 : kInt64;
    ctx.report(ctx.head(*call), "`{}` adds {:.0f} terms in {}, which can overflow", call->op->name,
               termsOf(*call), dtype)
        .help(call->op->findAttr("out_dtype") ? strFormat("write `out_dtype=\"{}\"`", wider)
                                              : strFormat("cast the argument to {} first", wider));
  }
}

}  // namespace

Rule accumulator_overflow_rule() {
  return {
      .name = "accumulator-overflow",
      .group = RuleGroup::Numerics,
      .summary = "A sum has too many terms for the dtype that holds it.",
      .why =
          "A convolution or product of int8 values gives int8 unless `out_dtype` says otherwise, and wraps. "
          "Integers of 8 and 16 bits are judged by their worst case. float16 ends at 65504, so a `sum` is "
          "reported from 2048 terms.",
      .bad = R"(def @main(%x: Tensor[(1, 256), int8], %w: Tensor[(10, 256), int8]) {
  nn.dense(%x, %w)
})",
      .good = R"(def @main(%x: Tensor[(1, 256), int8], %w: Tensor[(10, 256), int8]) {
  nn.dense(%x, %w, out_dtype="int32")
})",
      .check = check,
  };
}

}  // namespace baton::rules
