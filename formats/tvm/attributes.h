// How a call's attributes must change for TVM 0.19. The export makes the changes, and the linter reports
// them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/expr.h"

namespace baton::tvm {

inline constexpr const char* kClassKey = "attrs_type_key";

struct AttributeChange {
  enum class Kind : uint8_t {
    Add,
    Replace,
    Remove,
    /// The attribute goes, and an integer result may then differ by one step.
    RoundOtherwise,
    /// There is no way to say it.
    Refuse,
  };
  Kind kind;
  std::string name;
  AttrValue value;
  /// What is wrong, as a message.
  std::string problem;
};

/// For a typed call of one of TVM's operators; none for any other. How numbers are spelled is left to
/// `readableValue`.
std::vector<AttributeChange> attributeChanges(const Call& call);

/// The value with its numbers in types that TVM reads; nothing if it has no readable form.
std::optional<AttrValue> readableValue(const AttrValue& value);

}  // namespace baton::tvm
