// The inputs, outputs and attributes of ONNX's operators, in every opset.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/read/model.h"

namespace baton::onnx {

/// The standard opset of a program that names none.
inline constexpr int64_t kDefaultOpset = 21;

struct OpsetRange {
  int64_t first = 1;
  int64_t last = INT64_MAX;

  bool contains(int64_t opset) const { return first <= opset && opset <= last; }
  bool isLimited() const { return first > 1 || last < INT64_MAX; }
  /// "from opset 13", "in opsets 1 to 12".
  std::string str() const;
};

struct Signature {
  struct Slot {
    std::string_view name;
    bool isOptional = false;
    bool repeats = false;
    /// The input whose element type it must have, or -1.
    int sameTypeAs = -1;
    OpsetRange opsets;
  };
  struct Setting {
    std::string_view name;
    /// `Undefined` for one that is none of the usual kinds.
    Attribute::Kind kind = Attribute::Kind::Undefined;
    bool isRequired = false;
    std::string_view fallback;
    OpsetRange opsets;
  };

  /// As nodes name it: `Conv`, `com.microsoft.QGemm`.
  std::string_view op;
  /// The opsets that introduce or change it, in order.
  std::vector<int64_t> versions;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Setting> attributes;
  std::string_view summary;

  const Setting* findAttribute(std::string_view name) const;
  /// The slot that an input at this position fills; null if there is none.
  const Slot* inputAt(size_t position) const;
};

/// Null for an operator that Baton does not know.
const Signature* findSignature(std::string_view op);
std::vector<std::string_view> operatorsWithSignatures();

/// The source of both, whose form signature_table.cpp describes.
extern const std::string_view kSignatureTable;

}  // namespace baton::onnx
