// The wording that hover, hints, completion and signature help share.
#pragma once

#include <span>
#include <string>

#include "core/ir/operator.h"
#include "lsp/documents/measurements.h"

namespace baton::lsp {

/// Markdown that shows any text as it is.
std::string codeSpan(std::string_view text);
std::string codeBlock(std::string_view text);

/// `axis=1`, or `units=…` for an attribute that has no default.
std::string describeAttribute(const AttrSpec& attribute);
/// `nn.softmax(data, axis=-1)`.
std::string describeOperator(const OpDef& op);

/// `0 to 6.1, mean 0.42, 3 NaN`.
std::string describeValues(const ValueRange& values);
/// The same for the first few fields of a tuple.
std::string describeValues(std::span<const ValueRange> fields);
/// `18.8 µs`, `4.20 ms`.
std::string describeDuration(double milliseconds);
/// `4.20 ms (12%)`.
std::string describeTime(const KernelTime& kernel);

}  // namespace baton::lsp
