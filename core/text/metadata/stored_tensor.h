// A tensor as metadata holds it: TVM's binary record, in base64.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/ir/constant_data.h"

namespace baton {

/// Checks the record's header now and decodes its elements on first use. `owner` keeps the text alive.
/// Throws `Error` if the header is damaged.
std::shared_ptr<const ConstantData> readStoredTensor(std::string_view base64,
                                                     std::shared_ptr<const void> owner, std::string metaName);

}  // namespace baton
