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
/// Undoes those two.
std::string plainText(std::string_view markdown);

/// `axis=1`, or `units=…` for an attribute that has no default.
std::string describeAttribute(const AttrSpec& attribute);
/// `nn.softmax(data, axis=-1)`.
std::string describeOperator(const OpDef& op);

/// `3 NaN, 1 infinite`; empty if there are none.
std::string describeNonFinite(const ValueRange& values);
/// `0 to 6.1`.
std::string describeExtremes(const ValueRange& values);
/// `0 to 6.1, mean 0.42, 3 NaN`.
std::string describeValues(const ValueRange& values);
std::string describeValues(const Tensor& tensor);
/// The same for the first few fields of a tuple.
std::string describeValues(std::span<const ValueRange> fields);
/// `18.8 µs`, `4.20 ms`.
std::string describeDuration(double milliseconds);
/// `4.20 ms (12%)`.
std::string describeTime(double milliseconds, double share);

}  // namespace baton::lsp
